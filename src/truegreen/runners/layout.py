"""The conventions of projects: how each language shows in a tree, and the names of test folders, data and documents.

Languages are described apart from their runners, so that only the runners with work to do are imported.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.records.sides import Naming
from truegreen.runners.protocol import Project

_TEST_FOLDER = re.compile(
    r"_*((unit|integration|functional|e2e|acceptance|system|smoke|regression)[-_]?)?"
    r"(tests?|testing|specs?|test[-_]?suite)_*|tests?[-_]\w+",
    re.I,
)
_DATA_FOLDER = re.compile(
    r"_*(fixtures?|test[-_]?(data|files|assets|resources|fixtures|utils|helpers|support)|goldens?|golden[-_]\w+"
    r"|snapshots?|cassettes|expected([-_]\w+)?|baselines?|mocks)_*",
    re.I,
)
_DATA_FILE = re.compile(r".*\.(snap|ambr|golden|expected|approved)(\.\w+)?")
_ONLY_FOR_TESTS = re.compile(r"(^|/)(__snapshots__|__mocks__|__fixtures__|testdata)/")
_DATA_SUFFIXES = (
    *(".json", ".jsonl", ".json5", ".ndjson", ".yaml", ".yml", ".toml", ".xml", ".csv", ".tsv", ".txt", ".md"),
    *(".in", ".out", ".ok", ".ans", ".want", ".ref", ".dat", ".bin", ".log", ".properties", ".ini", ".ron", ".png"),
    *(".gz", ".zip", ".parquet", ".npy", ".npz", ".pkl", ".db", ".sqlite", ".xlsx", ".pdf"),
)
_EXPECTATION = lazy_pattern(
    r"(?i)(?<![a-z])(?<!use[-_])(expect(ed|ations?)?|golden|(test)?cases?|vectors|answers|want(ed)?)(?![a-z])"
)
_AID_NAME = lazy_pattern(r"support|helpers?|harness|matchers|assertions|factories|test_?(kit|tools|utils?)")
_MODULE_OF_CASES = lazy_pattern(r"(?i)(test[-_]?)?(cases|vectors|expectations|expected([-_]\w+)?)")
_REWRITES = lazy_pattern(r"(?i)(regen|gen|update|record|bless)[a-z]*[-_]?(golden|expect|snapshot|fixture|case|vector)")
_PROSE_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".adoc")
_DOCUMENT = lazy_pattern(
    r"(?i)(read_?me|change_?log|release[-_]?notes|licen[sc]e|contributing)([-_.]([a-z]{2}|mit|apache|bsd|gpl)){0,2}"
)
_DOCUMENT_OR_WORD = lazy_pattern(r"(?i)changes|history|news|releases?|security|usage|copying|notice|authors")
_RELEASE_HEADING = lazy_pattern(r"(?im)^[#=\[ ]{0,9}(unreleased|(version |release |v)\d{1,9}\.\d|(\d{1,9}\.){2}\d)")
_SCHEMA = lazy_pattern(r"(?i)(openapi|swagger|(.*[._-])?schema)\.(json|ya?ml|graphql)")
_PROGRAM = lazy_pattern(r"index\.html|(styles?|main|index|app)\.s?css|.*\.(sh|bash|wasm)")
_VERSION_FILE = lazy_pattern(r"(?i)[._]?version(\.(txt|json|ya?ml|toml|properties))?")
_MANIFEST = lazy_pattern(
    r"(?i)pyproject\.toml|setup\.cfg|tox\.ini|manifest\.in|([\w-]+[-_])?(requirements|constraints)([-_](dev|tests?|docs?|ci))?\.(txt|in)"
    r"|.*\.lock|package(-lock)?\.json|pnpm-(lock|workspace)\.yaml|[jt]sconfig(\.\w+)?\.json|(deno|jsr)\.json"
    r"|go\.(mod|sum|work)|cargo\.toml|pom\.xml|citation\.cff|dockerfile|(docker-)?compose\.ya?ml|chart\.yaml|action\.ya?ml"
    r"|.*\.gradle(\.kts)?|gradle(-wrapper)?\.properties|.*\.versions\.toml|gradle\.lockfile"
    r"|\.env\.(example|sample)|.*\.example\.\w+|\.gitignore"
    r"|manifest\.json|\.(python|node)-version|\.nvmrc|\.tool-versions|mkdocs\.yml|\.pre-commit-\w+\.yaml"
)
_ASSET_FOLDER = lazy_pattern(r"(?i)templates?|views|migrations?|locales?|i18n|translations|static|public|assets|config")
_SETTINGS = lazy_pattern(r"(?i)(config|settings|defaults|application|messages|logback|log4j2?)([-_.]\w+)?\.\w+")


class Language(NamedTuple):
    manifests: tuple[str, ...]
    source_suffixes: tuple[str, ...]


PYTHON = Language(
    ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini", "manage.py"), (".py",)
)
JAVASCRIPT = Language(
    ("package.json",), (".js", ".ts", ".jsx", ".tsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte")
)
GO = Language(("go.mod", "go.work"), (".go",))
RUST = Language(("Cargo.toml",), (".rs",))
GRADLE_FILES = tuple(name + suffix for name in ("settings", "build") for suffix in (".gradle", ".gradle.kts"))
JAVA = Language(("pom.xml", *GRADLE_FILES), (".java",))


def is_an_extension(project: Project) -> bool:
    """A Python or Node package with native code, whose tests are in the other language."""
    is_python = project.has("pyproject.toml") or project.has("setup.py")
    if is_python and any(re.search(r"(^|/)test_[^/]*\.py$", path) for path in project.files):
        return bool(re.search(r"\[(build-system|project)\]", project.text("pyproject.toml"))) or project.has("setup.py")
    return bool(re.search(r"napi|neon", project.text("package.json")))


def has_a_test_name(folder: str) -> bool:
    return bool(_TEST_FOLDER.fullmatch(paths.name(folder)))


def named_test_folders(test_files: Iterable[str], project_folder: str) -> set[str]:
    """For each test file, the nearest folder above it with a name such as `tests`.

    The name alone is not enough: `testing` may be part of the product, with its tests further in or elsewhere.
    """
    folders = set()
    for file in test_files:
        above = [folder for folder in paths.ancestors(file) if not paths.within(project_folder, folder)]
        named = [folder for folder in above if has_a_test_name(folder)]
        folders.update(named[:1])
        folders.update(f for f in named if paths.parent(f) == project_folder and paths.name(f) in ("test", "tests"))
    return folders


def in_any(path: str, folders: Collection[str]) -> bool:
    return path in folders or any(folder in folders for folder in paths.ancestors(path))


def is_test_data(path: str, product_folders: Collection[str]) -> bool:
    """Golden files, snapshots and fixtures. Inside the product, only names that mean nothing else count."""
    if _DATA_FILE.fullmatch(path) or _ONLY_FOR_TESTS.search(path):
        return True
    named = any(_DATA_FOLDER.fullmatch(part) for part in path.split("/")[:-1])
    return named and not in_any(path, product_folders)


def is_data(path: str) -> bool:
    """A table or a text, and no program or settings file, which much else than the project's source may read."""
    if _SETTINGS.fullmatch(paths.name(path)) or _SCHEMA.fullmatch(paths.name(path)):
        return False
    return path.lower().endswith(_DATA_SUFFIXES) or bool(_EXPECTATION.search(paths.name(path)))


def is_named_like_an_aid(path: str, project_folder: str, but_not: str = "") -> bool:
    """A top-level module or folder such as `support`. Further in, such names are as usual in the product."""
    top = paths.stem(paths.relative(path, project_folder).split("/")[0])
    return bool(_AID_NAME.fullmatch(top)) and top != but_not


def is_a_module_of_cases(path: str) -> bool:
    return bool(_MODULE_OF_CASES.fullmatch(paths.stem(path)))


def rewrites_expectations(path: str) -> bool:
    """A tool such as `update_golden.py`, which names the tests' data without being the product."""
    return bool(_REWRITES.match(paths.name(path)))


def naming_of_data(path: str, project_folder: str, tree: Tree) -> Naming:
    *folders, name = paths.relative(path, project_folder).split("/")
    in_the_manual = not {"doc", "docs", "man"}.isdisjoint(folders)
    if _EXPECTATION.search(name):
        return "expectation"
    is_a_workflow = path.startswith(".github/") and name.endswith((".yml", ".yaml"))
    if _MANIFEST.fullmatch(name) or is_a_workflow or folders == ["requirements"]:
        return "document"
    if any(map(_EXPECTATION.search, folders)):
        return "expectation"
    is_prose = _is_prose(path, tree, in_the_manual=in_the_manual)
    if is_prose or _states_the_version(path, tree) or (in_the_manual and _SCHEMA.fullmatch(name)):
        return "document"
    if _PROGRAM.fullmatch(name):
        return "program"
    is_settings = _SETTINGS.fullmatch(name) and not folders
    return "asset" if is_settings or any(map(_ASSET_FOLDER.fullmatch, folders)) else ""


def _is_prose(path: str, tree: Tree, *, in_the_manual: bool) -> bool:
    """`HISTORY.txt` and `history.md` are. `history.txt` has to read like it, and `history.csv` never is."""
    stem = paths.stem(path)
    if path.lower().endswith(_PROSE_SUFFIXES):
        return in_the_manual or stem.isupper() or bool(_DOCUMENT.match(stem) or _DOCUMENT_OR_WORD.fullmatch(stem))
    if paths.name(path) not in (stem, f"{stem}.txt"):
        return False
    if _DOCUMENT_OR_WORD.fullmatch(stem):
        return in_the_manual or stem.isupper() or bool(_RELEASE_HEADING.search(tree.text(path)))
    return bool(_DOCUMENT.fullmatch(stem))


def _states_the_version(path: str, tree: Tree) -> bool:
    """One version, and no table of them."""
    is_named_so = _VERSION_FILE.fullmatch(paths.name(path))
    return bool(is_named_so) and len(re.findall(r"\d\.\d[\d.]*", tree.text(path))) <= 1

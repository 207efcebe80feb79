"""Read a Python project's requirements, and find those that its environment does not satisfy.

Each requirement is in a group. The unnamed group is what every installation gets. An extra, a dependency group or a
file such as `requirements-docs.txt` counts only where the environment was evidently made with it: the packages that
the group already had are all there. So a new `sphinx` among the docs' packages does not stop the tests' verdict.
Nor does a group that pins the oldest allowed versions, where newer ones are installed.
"""

import ast
import configparser
import contextlib
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.dependencies import UnmetRequirement
from truegreen.records.toml import read_toml
from truegreen.runners.protocol import Project
from truegreen.runners.requirements import LONGEST_TEXT, MOST_LISTED, is_tightened

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile")
UNREAD = "?"  # stands for requirements that are computed, and so cannot be read

_LIST = re.compile(r"(requirements/[^/]+|[^/]*requirements[^/]*)\.(txt|in)")
_MAIN_LIST = re.compile(r"requirements(/(base|main|common|prod|production|runtime))?\.(txt|in)")
_FOR_DEVELOPMENT = re.compile(r"(?i)(?<![a-z])(dev(el\w*)?|test\w*|docs?|lint\w*|typ(ing|es|echeck)|mypy|ci)(?![a-z])")
_MALFORMED = (ValueError, AttributeError, TypeError, RecursionError, SyntaxError, configparser.Error)


class Declared(NamedTuple):
    path: str
    group: str  # empty for what every installation gets
    name: str
    requirement: Requirement

    @property
    def is_for_development(self) -> bool:
        return self.group.startswith("group ") or bool(_FOR_DEVELOPMENT.search(self.group))


def entries(tree: Tree, folder: str) -> list[tuple[str, str, str]]:
    """The file, group and text of each requirement of the project in `folder`. A broken file has none."""
    start = len(folder) + 1 if folder else 0
    names = [path[start:] for path in tree.entries if "requirements" in path and paths.within(path, folder)]
    found = []
    for name in (*MANIFESTS, *filter(_LIST.fullmatch, names)):
        if (path := paths.join(folder, name)) in tree:
            with contextlib.suppress(*_MALFORMED):
                found += [(path, group, text.strip()) for group, text in _read(name, tree, path)]
    return found


def declared_in(tree: Tree, folder: str) -> list[Declared]:
    found = []
    for path, group, text in entries(tree, folder):
        with contextlib.suppress(ValueError, RecursionError):
            requirement = Requirement(text)
            found.append(Declared(path, group, canonicalize_name(requirement.name), requirement))
    return found


def _read(name: str, tree: Tree, path: str) -> Iterator[tuple[str, str]]:
    if name == "pyproject.toml":
        yield from _in_pyproject(read_toml(tree.text(path)))
    elif name == "Pipfile":
        tables = read_toml(tree.text(path))
        yield from _in_a_table("", tables.get("packages", {}))
        yield from _in_a_table("group dev", tables.get("dev-packages", {}))
    elif name == "setup.cfg":
        yield from _in_setup_cfg(tree.text(path))
    elif name == "setup.py":
        yield from _in_setup_py(tree.text(path))
    else:
        yield from (("" if _MAIN_LIST.fullmatch(name) else name, text) for text in _in_a_list(tree, path))


def _in_a_list(tree: Tree, first: str) -> Iterator[str]:
    """The lines of a requirements file, and of those that it includes with `-r`."""
    files = [first]
    for path in files:
        data = tree.read(path) or b""  # PowerShell writes `pip freeze > requirements.txt` as UTF-16
        text = data.decode("utf-16") if data.startswith((b"\xff\xfe", b"\xfe\xff")) else tree.text(path)
        for line in re.sub(r"\\\r?\n", " ", text).splitlines():
            if included := re.match(r"\s*(?:-r\s*|--requirement[\s=]+)(\S+)", line):
                files += {paths.join(paths.parent(path), included[1])}.difference(files)
            elif egg := re.search(r"^[^#]+#egg=([\w.-]+)", line):
                yield egg[1]
            elif re.match(r"\s*(-e\s+)?(git\+|https?:)", line):
                yield UNREAD
            else:
                yield re.split(r"(?:^|\s)(?:#|-)", line)[0]


def _in_pyproject(data: dict[str, Any]) -> Iterator[tuple[str, str]]:
    project, tool = data.get("project", {}), data.get("tool", {})
    groups = [("", project.get("dependencies", [])), ("group dev", tool.get("uv", {}).get("dev-dependencies", []))]
    groups += [(f"extra {name}", listed) for name, listed in project.get("optional-dependencies", {}).items()]
    for table in (data.get("dependency-groups", {}), tool.get("pdm", {}).get("dev-dependencies", {})):
        groups += [(f"group {name}", listed) for name, listed in table.items()]
    groups.append(("group override", tool.get("uv", {}).get("override-dependencies", [])))
    yield from ((group, entry) for group, listed in groups for entry in listed if isinstance(entry, str))
    poetry = tool.get("poetry", {})
    yield from _in_a_table("", poetry.get("dependencies", {}))
    yield from _in_a_table("group dev", poetry.get("dev-dependencies", {}))
    for name, group in poetry.get("group", {}).items():
        yield from _in_a_table("" if name == "main" else f"group {name}", group.get("dependencies", {}))


def _in_a_table(group: str, table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Poetry's and Pipenv's form. A requirement with a condition of their own counts as optional."""
    for name, wanted in table.items():
        details: dict[str, Any] = (
            wanted if isinstance(wanted, dict) else {"version": wanted} if isinstance(wanted, str) else {"python": 1}
        )
        is_conditional = any(map(details.get, ("optional", "python", "platform", "sys_platform", "markers")))
        extras = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
        if name != "python":
            text = name + extras + _as_a_specifier(details.get("version", "*"))
            yield f"{group or 'extra'} {name}" if is_conditional else group, text


def _as_a_specifier(constraint: str) -> str:
    """`^1.2` is `>=1.2,<2`. Alternatives cannot be written as a specifier, so they allow any version."""
    parts = []
    for operator, version in re.findall(
        r"([~^<>=!]{0,3}) {0,9}(\d[\w.*+!-]*)", "" if "|" in constraint else constraint
    ):
        if operator in ("^", "~") and (release := re.match(r"\d+(\.\d+)*", version)):
            numbers = [int(number) for number in release[0].split(".")]
            first = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
            raised = first if operator == "^" else min(1, len(numbers) - 1)
            parts.append(f">={release[0]},<{'.'.join(map(str, [*numbers[:raised], numbers[raised] + 1]))}")
        else:
            parts.append(("==" if operator in ("", "=") else operator) + version)
    return ",".join(parts)


def _in_setup_cfg(text: str) -> Iterator[tuple[str, str]]:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    groups = [("", parser.get("options", "install_requires", fallback=""))]
    if parser.has_section("options.extras_require"):
        groups += [(f"extra {name}", value) for name, value in parser.items("options.extras_require")]
    yield from ((group, line.partition(" #")[0]) for group, value in groups for line in value.splitlines())


def _in_setup_py(text: str) -> Iterator[tuple[str, str]]:
    module = ast.parse(text)
    assigned = {ast.unparse(each.targets[0]): each.value for each in module.body if isinstance(each, ast.Assign)}

    def listed(group: str, node: ast.expr) -> Iterator[tuple[str, str]]:
        if isinstance(node, ast.Name) and len(re.findall(rf"\b{node.id}\s*(?:\+?=(?!\s*{node.id})|\.|\[)", text)) == 1:
            node = assigned.get(node.id, node)
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                yield from listed(f"extra {getattr(key, 'value', '')}", value)
        else:
            for item in node.elts if isinstance(node, ast.List | ast.Tuple) else [node]:
                yield group, str(item.value) if isinstance(item, ast.Constant) else UNREAD

    groups = {"install_requires": "", "extras_require": "extra", "tests_require": "group test"}
    for node in ast.walk(module):
        if isinstance(node, ast.keyword) and node.arg is None:
            yield "", UNREAD
        elif isinstance(node, ast.keyword) and node.arg in groups:
            yield from listed(groups[node.arg], node.value)


@functools.lru_cache(maxsize=4)
def own_distributions(tree: Tree) -> frozenset[str]:
    """The names of the repository's own projects, whose code is the checkout's whatever is installed."""
    texts = (tree.text(path) for path in tree.entries if paths.name(path) in MANIFESTS)
    names = (re.search(r"""(?m)(?:^|[\s(,])name\s*=\s*["']?([\w.-]+)""", re.sub(r"\{[^{}]*\}", "", t)) for t in texts)
    return frozenset(canonicalize_name(name[1]) for name in names if name)


def allows(specifier: str, version: str) -> bool:
    """A version that cannot be compared is given the benefit of the doubt."""
    from packaging.version import Version

    try:
        return SpecifierSet(specifier).contains(Version(version), prereleases=True)
    except ValueError:
        return True


def unmet(
    base: Project, head: Project, packages: Mapping[str, str], markers: Mapping[str, str]
) -> tuple[UnmetRequirement, ...]:
    """`packages` are the installed names and versions, and `markers` describe the project's interpreter."""
    installed: dict[str, str] = {canonicalize_name(name): version for name, version in packages.items()}

    def is_met(each: Declared) -> bool:
        return each.name in installed and allows(str(each.requirement.specifier), installed[each.name])

    now = _applying(head, markers)
    if all(map(is_met, now)):
        return ()
    before = _applying(base, markers)
    settled = {*own_distributions(head.tree), *(each.name for each in now if each.group == "group override")}

    def holds_floors(each: Declared) -> bool:
        """Whether its group is mostly for trying the oldest allowed versions, and newer ones are installed."""
        floors = {(old.name, *_versions(old, ">=")) for old in before if not old.group and is_met(old)}
        group = [old for old in before if old[:2] == each[:2]]
        pinned = (old for old in group if _versions(old, "==") and not is_met(old))
        return 2 * sum((old.name, *_versions(old, "==")) in floors for old in pinned) > len(group)

    def is_in_use(each: Declared, among: Sequence[Declared]) -> bool:
        def members(declared: Sequence[Declared]) -> set[str]:
            return {other.name for other in declared if other[:2] == each[:2]} - settled

        if kept := members(before) & members(among):
            return not each.group or (kept <= installed.keys() and not holds_floors(each))
        is_an_alternative = any(other.name == each.name and is_met(other) for other in among)
        return not each.group or (members(among) <= installed.keys() and not is_an_alternative)

    found: dict[str, UnmetRequirement] = {}
    for each in (each for each in now if each.name not in settled and not is_met(each)):
        wanted, is_needed = str(each.requirement.specifier), is_in_use(each, now)
        earlier = [old for old in before if old.name == each.name and (not is_needed or is_in_use(old, before))]
        is_new = all(is_met(old) or is_tightened(str(old.requirement.specifier), wanted, allows) for old in earlier)
        text = f"{each.requirement.name}{wanted}"[:LONGEST_TEXT]
        if (is_new or is_needed) and (text not in found or (is_new and is_needed)):
            found[text] = UnmetRequirement(
                path=each.path,
                name=each.name[:LONGEST_TEXT],
                text=text,
                installed=installed.get(each.name, ""),
                is_new=is_new,
                is_optional=not is_needed,
                command=_installer(head, each, text),
            )
    return tuple(sorted(found.values(), key=lambda each: (each.is_optional, not each.is_new))[:MOST_LISTED])


def _versions(each: Declared, operator: str) -> list[str]:
    return [part.version for part in each.requirement.specifier if part.operator == operator]


def _applying(project: Project, markers: Mapping[str, str]) -> list[Declared]:
    """Those of the project, and of the members of its uv workspace, whose markers hold here."""
    folders = [project.folder]
    with contextlib.suppress(KeyError, *_MALFORMED):
        if "workspace" in (text := project.text("pyproject.toml")):
            from fnmatch import fnmatchcase

            workspace = read_toml(text)["tool"]["uv"]["workspace"]
            homes = [paths.parent(path) for path in project.files if paths.name(path) == "pyproject.toml"]
            inner = [(home, paths.relative(home, project.folder)) for home in homes if home != project.folder]
            folders += [
                home
                for home, name in inner
                if any(fnmatchcase(name, glob) and name.count("/") == glob.count("/") for glob in workspace["members"])
                and not any(fnmatchcase(name, glob) for glob in workspace.get("exclude", ()))
            ]
    found = []
    for folder in folders:
        for each in declared_in(project.tree, folder):
            with contextlib.suppress(ValueError, KeyError):
                if not each.requirement.marker or each.requirement.marker.evaluate(dict(markers)):
                    found.append(each if folder == project.folder else each._replace(group=each.group or "member"))
    return found


def _installer(project: Project, each: Declared, text: str) -> tuple[str, ...]:
    if paths.name(each.path) == "pyproject.toml" and project.has("uv.lock"):
        kind, _, name = each.group.partition(" ")
        return ("uv", "sync", *([f"--{kind}", name[:LONGEST_TEXT]] if name else ["--all-packages"] if kind else []))
    if paths.name(each.path) == "pyproject.toml" and project.has("poetry.lock"):
        return ("poetry", "update", each.name[:LONGEST_TEXT])
    return ("pip", "install", text)

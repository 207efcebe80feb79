"""Calls that read a repository's own files, which the agent under judgment may have written."""

import contextlib
import os
from functools import partial

import msgspec

from kit.compiled import BUILD_GRADLE, POM
from kit.fuzz import seeds
from kit.fuzz.reports import Files, text_of
from truegreen.checks import commands, problems, settings, suppressions
from truegreen.contract.tools import TOOLS
from truegreen.git.command import Git
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.git.trees import Tree, changes_between
from truegreen.leads import BaseTest, SourceChange, find_leads
from truegreen.leads.parsing import parse
from truegreen.mutation import faults, language, probes, switches
from truegreen.mutation.changes import changed_code
from truegreen.mutation.entrances import Entrances
from truegreen.mutation.functions import functions_in
from truegreen.mutation.source import Source
from truegreen.neighbours.values import Question
from truegreen.neighbours.varying import neighbours_of
from truegreen.neighbours.watching import Watched
from truegreen.pipelines import lost_checks
from truegreen.records.codec import encode
from truegreen.records.facts import Change
from truegreen.runners import scripts, survey
from truegreen.runners.cargo import manifests, source
from truegreen.runners.go import modules
from truegreen.runners.gradle import scripts as gradle
from truegreen.runners.maven import poms
from truegreen.runners.node import packages, splices
from truegreen.runners.node.source import Declarations, pattern_for
from truegreen.runners.node.splices import vite_config
from truegreen.runners.protocol import Project
from truegreen.runners.python import requirements
from truegreen.runners.python.packages import dependencies
from truegreen.runners.python.source import cross, excerpt_of, imported_names, inherited, mostly_checks
from truegreen.runners.splice import ini_sections, splice, toml_tables

_AUTHOR = {f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")} | {
    "GIT_CONFIG_GLOBAL": os.devnull
}


def _spliced(seed, data, *crossings):
    """Against another version of the sound file, whose tests differ."""
    for crossing in crossings:
        splice(seed.replace("10", "11").encode(), data, crossing)


def pyproject(data, folder):
    _spliced(seeds.PYPROJECT, data, toml_tables([("tool", "pytest"), ("tool", "coverage")]))
    dependencies(project := Project(Files({"pyproject.toml": data}), ""))
    encode(requirements.unmet(project, project, {"pytest": "1"}, {}))


def pipeline(data, folder):
    names = (".github/workflows/ci.yml", ".gitlab-ci.yml", "Makefile", "package.json")
    sound = Files(dict(zip(names, (seeds.WORKFLOW.encode(), seeds.GITLAB_CI.encode()), strict=False)))
    encode(lost_checks(sound, Files(dict.fromkeys(names, data)), [Change(name, "edited") for name in names]))
    _called_by_ci(data)


def _called_by_ci(data):
    workflow = {".github/workflows/ci.yml": b"on: push\njobs: {a: {steps: [{run: tox; pre-commit run}]}}"}
    for name in ("tox.ini", "tox.toml", ".pre-commit-config.yaml"):
        trees = Files(workflow | {name: data}), Files(workflow | {name: data[: len(data) // 2]})
        encode(lost_checks(*trees, [Change(name, "edited")]))


def setup_cfg(data, folder):
    _spliced(seeds.SETUP_CFG, data, ini_sections(r"tool:pytest|testenv.*?"))
    dependencies(Project(Files({"setup.cfg": data, "setup.py": data, "requirements.txt": data}), ""))


def package_json(data, folder):
    project = Project(Files({"package.json": data, "packages/a/package.json": b"{}"}), "", ("npm", "test"))
    _spliced(seeds.PACKAGE_JSON, data, splices.package_json(packages.scripts_reached(project)))
    splices.split(".babelrc", seeds.PACKAGE_JSON.encode(), data)
    outer, inner = packages.within(project)
    encode([outer.has_as_a_member(inner), packages.dependencies(project), packages.manager(project)])


def cargo_toml(data, folder):
    _spliced(seeds.CARGO_TOML, data, manifests.cross_manifest, manifests.cross_config)
    manifests.dependencies(text_of(data))


def pom(data, folder):
    _spliced(POM.replace("3.5.2", "10"), data, poms.cross)
    poms.dependencies(data)


def gradle_files(data, folder):
    _spliced(BUILD_GRADLE.replace("JUnitPlatform", "TestNG"), data, gradle.cross)
    _spliced("skipTests=10", data, partial(gradle.cross_properties, needed={"a"}, of_tests={"b"}))
    _spliced("[libraries]\na = '10'", data, partial(gradle.cross_catalogue, needed={"a"}))
    gradle.dependencies(text_of(data))


def go_mod(data, folder):
    _spliced(seeds.GO_MOD, data, partial(modules.cross_go_mod, for_tests_only=frozenset(["a.invalid/x"])))
    list(modules.local_targets(text_of(data)))
    modules.folder_of("shop/a", modules.by_import_path(Files({"go.mod": data})))


def vite(data, folder):
    _spliced(seeds.VITE, data, vite_config("vite.config.js"), splices.in_source_tests("a.js"))
    splices.split("babel.config.js", seeds.VITE.encode(), data)


def javascript_tests(data, folder):
    declared = Declarations("a.test.js", data)
    for found in filter(None, [*declared.behind(["sums", "adds 1 A"]), declared.named("sums")]):
        encode([declared.text(found), pattern_for(found.full_title)])


def rust(data, folder):
    _spliced(seeds.RUST, data, partial(source.cross, moved_docs={}))
    encode([list(source.checks(data)), list(source.keys(data)), source.excerpt("lib.rs", data, "tests::ten")])


def python(data, folder):
    _spliced(seeds.PYTHON, data, lambda code, tests: cross(text_of(code), text_of(tests), {}).encode())
    text = text_of(data)
    inherited([(seeds.PYTHON, text), (text, seeds.PYTHON)])
    encode([excerpt_of("a.py", text, "total"), mostly_checks(text), imported_names(text)])


def script(data, folder):
    project = Project(Files({"Makefile": data, "tools/check.sh": data, "run.sh": data}), "", ("make", "./run.sh"))
    encode([scripts.spelled_out(project), survey.scripts_of_the_tests(project), scripts.wrapped_commands(project)])


def checks(data, folder):
    """The same bytes as settings, as tasks, as source and as a tool's output."""
    names = ("pyproject.toml", "setup.cfg", "package.json", "tsconfig.json", "ruff.toml", "Makefile", "mise.toml")
    for name in names:
        settings.crossed(name, TOOLS, seeds.PYPROJECT.encode(), data)
        settings.crossed(name, TOOLS, data, b"{}")
    text = data.decode(errors="replace")
    for runner in ("make", "mise"):
        commands.tasks(Project(Files(dict.fromkeys(names, data)), ""), runner)
    for name in ("a.py", "a.ts", "a.go", "a.rs"):
        suppressions.added_for_the_file(name, "", text)
    encode([problems.read_problems(text.splitlines(), str), problems.missing_program(text)])


def git_output(data, folder):
    """Real git, with each line as a file's name and the whole as a commit's message."""
    git, text = Git(folder / "work", _AUTHOR), data.replace(b"\0", b"")[:4000]
    if not git.folder.exists():
        git.folder.mkdir()
        git.output("init", "-q")
    names = {b"a" + line.replace(b"/", b"") for line in text.split(b"\n")}
    blob = git.text("hash-object", "-w", "--stdin").encode()
    listings = (b"", b"".join(b"100644 blob %s\t%s\0" % (blob, name) for name in names))
    base, head = (git.text("commit-tree", git.text("mktree", "-z", stdin=each), stdin=text) for each in listings)
    with Repository(git.folder, folder / "home") as repository:
        changes = changes_between(Tree(repository, base), tree := Tree(repository, head))
        assert {os.fsencode(change.path) for change in changes} == set(map(os.fsencode, tree.entries)) == names
        encode([changes, choose_subject(repository, head)])


def watched(path, data, folder):
    found = Watched()
    found.rewrite_head(path, data, range(10_000), [name for name, _ in functions_in(parse(path, data))])
    encode(found.shortcuts)


def probe_question(data, folder):
    with contextlib.suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        encode(neighbours_of(msgspec.json.decode(data, type=Question).input))


def leads(path, data, folder):
    text = text_of(data)
    encode(find_leads([SourceChange(path, "", text)], lambda: [BaseTest(f"test_{path}", text, ("*",))], ["click"]))


def mutation(path, data, _folder):
    if not (source := Source.of(path, data)):
        return
    changed_code({source: Source.of(path, data[: len(data) // 2])})
    for old in (data[: len(data) // 2], data.replace(b"1", b"2"), data.replace(b"return", b"")):
        _ = Entrances(source, Source.of(path, old), bool).are_the_only_way_in
    list(source.language.declared_tests(source))
    list(source.language.focus_marks(source))
    sites = [(function, statement) for function in source.functions for statement in function.statements]
    whole = [faults.replaced(function, by) for function in source.functions for by in ("nothing", "opposite", "crash")]
    planted = list(filter(None, [*whole, *(fault for site in sites for fault in faults.small(*site))]))
    for fault in planted:
        fault.shown()
    variants = {variant for fault in planted[:20] for variant in switches.variants_of([fault]) if variant.guard(0)}
    switches.Switched(variants, "/switches").errors_in(text_of(data))
    probed = [site for site in sites if probes.can_be_probed(*site)]
    probes.with_probes(probed, "/hits", language.Files([path], {path: data}.get, [path]))

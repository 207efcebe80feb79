"""Any runner that can write JUnit XML or TAP. We know only its report, so the contract has to name it.

Its test side is found by the conventions that most languages share, and its tests are placed in the repository's files
by the names that the report gives them.
"""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from truegreen.contract.globs import matching
from truegreen.files.stamps import fingerprint
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.findings import Excerpt
from truegreen.records.runs import Observation, Selection, TestResult
from truegreen.records.sides import FileFacts, Use
from truegreen.rules.matching import Results, short_name
from truegreen.runners import layout
from truegreen.runners.junit_xml import UnreadableReport, XmlTestCase, read_results
from truegreen.runners.node import node_modules
from truegreen.runners.node.packages import scripts_reached
from truegreen.runners.output import FirstFailure, lines_in
from truegreen.runners.protocol import Capabilities, Job, Project, Runner, Split, Toolchain
from truegreen.runners.splice import splice
from truegreen.runners.survey import Survey
from truegreen.runners.tap import read_tap

_TEST_FILE = re.compile(
    r"(tests?|tst)[-_].+\.\w+|tests?\.\w+|.+[-_.](tests?|spec|unittest|SUITE)\.\w+"
    r"|.*[a-z0-9](Tests?|Spec|IT)\.\w+|Test[A-Z]\w*\.\w+|.+\.(t|bats|feature|robot)"
)
_NOT_A_PROGRAM = (".md", ".rst", ".txt", ".xml", ".json", ".yaml", ".yml", ".toml", ".tap", ".log", ".html")
_RUNNER_FILE = re.compile(
    r"\.rspec|\.proverc|\.busted|\.shellspec|\.(mocha|tap|ava)rc.*|phpunit\.(dist\.)?xml(\.dist)?|.*\.runsettings"
    r"|(karma|jasmine|ava|jest|vitest|playwright|cypress|wdio)\.(conf|config|json).*|conftest\.py|\.?pytest\.(ini|toml)"
    r"|(spec|test|rails)_helper\.\w+|junit-platform\.properties|testng\.xml|nextest\.toml|CTestCustom\.cmake"
)
_CHECKS = re.compile(r"(?i)\b(assert|expect\b|not ok\b)")
_LOADS = r"(?m)^.{0,200}?(\b(require\w*|include\w*|import|from|use|using|load|source|dofile)\b|(?<!\S)\. )"

# The tests in these files, or None if they hold no report; and whether the report is whole.
Reader = Callable[[Sequence[Path], Job], tuple[tuple[TestResult, ...] | None, bool]]

_A_REPORT = re.compile(rb"<(\w+:)?testsuite|^[ \t]*(TAP version|1\.\.\d|(not )?ok\b)", re.M)

_TAP_FAILURE = r"^ {0,40}not ok (?:\d{1,9} )?(?:- )?([^#\n]{1,500})$"  # with a `#`, it may be marked TODO
# Without these, jest-junit leaves out files that do not load, and names no file.
_FULLER_REPORTS = {"JEST_JUNIT_REPORT_TEST_SUITE_ERRORS": "true", "JEST_JUNIT_ADD_FILE_ATTRIBUTE": "true"}


def _looks_like_a_test(path: str) -> bool:
    return bool(_TEST_FILE.fullmatch(paths.name(path))) and not path.endswith(_NOT_A_PROGRAM)


class GenericSurvey(Survey):
    suffixes = (
        *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".scala", ".groovy"),
        *(".rb", ".php", ".pl", ".pm", ".t", ".lua", ".sh", ".bash", ".bats", ".c", ".h", ".cc", ".cpp", ".hpp"),
        *(".cs", ".fs", ".swift", ".ex", ".exs", ".erl", ".hs", ".ml", ".clj", ".dart", ".jl", ".R", ".zig"),
    )

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        """Not by the reports: they may name the file in which a test failed, which can be the product's."""
        is_a_test = _looks_like_a_test(path) and paths.within(path, self.project.folder)
        is_an_aid = common.kind == "source" and layout.is_named_like_an_aid(path, self.project.folder)
        return replace(
            common,
            runner_role="settings" if _RUNNER_FILE.fullmatch(paths.name(path)) else common.runner_role,
            named_like="test" if is_a_test else common.named_like,
            written_like_a_helper=is_an_aid and bool(_CHECKS.search(self.tree.text(path))),
            own_tests=self._named_after(path) if is_an_aid else (),
        )

    def _named_after(self, path: str) -> tuple[str, ...]:
        tests = filter(_looks_like_a_test, self.project.files)
        return tuple(test for test in tests if test != path and paths.stem(path) in paths.stem(test))

    def importers(self, path: str) -> Iterator[Use]:
        """Of a possible helper. Whatever the language, the file that loads it spells its name."""
        if not path.endswith(self.suffixes) or not layout.is_named_like_an_aid(path, self.project.folder):
            return
        name = paths.stem(path)
        for user in self.tree.mentioning(name, *(f"*{suffix}" for suffix in self.suffixes)):
            if user != path and re.search(rf"{_LOADS}.*\b{re.escape(name)}\b", self.tree.text(user)):
                yield Use(user, "imports")

    def find_test_folders(self) -> set[str]:
        files, home = self.project.files, self.project.folder
        tests = list(filter(_looks_like_a_test, files))
        folders = layout.named_test_folders(tests or files, home)
        folders |= {paths.join(home, name) for name in ("test", "tests", "spec")}
        return folders | {paths.parent(p) for p in tests if paths.name(paths.parent(p)) in ("t", "xt", "features")}

    def splice(self, path: str) -> Split | None:
        """A package's test script decides what runs, whichever runner it starts."""
        if paths.name(path) != "package.json":
            return None
        from truegreen.runners.node.splices import package_json  # it loads a parser

        crossing = package_json("\n".join(map(scripts_reached, (self.comparison.base, self.comparison.head))))
        return splice(self.base.read(path), self.head.read(path), crossing)


class ReportFiles:
    """Made before the launch. A report that is already there is removed, so that touching it revives nothing."""

    def __init__(self, job: Job) -> None:
        self._job = job
        for file in self._matching():
            with file.open("rb") as content:
                if _A_REPORT.search(content.read(1 << 16).replace(b"\0", b"")):
                    file.unlink()
        self._others = set(self._matching())

    def written(self) -> list[Path]:
        return sorted(set(self._matching()) - self._others)

    def _matching(self) -> list[Path]:
        """Links are not followed: they may lead to another run's report."""
        folder, globs = self._job.folder, self._job.project.terms.report
        found = (folder / path for path in matching(globs, "", _files_in(folder)))
        return [file for file in found if file.is_file() and not file.is_symlink()]


def _files_in(root: Path) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if name not in (".git", "node_modules")]
        yield from (os.path.relpath(os.path.join(folder, name), root) for name in names)


def _junit_results(files: Sequence[Path], job: Job) -> tuple[tuple[TestResult, ...] | None, bool]:
    places = _Places(job)

    def identify(case: XmlTestCase) -> TestResult:
        path = places.find(case.file, case.classname, *reversed(case.suites), case.name * case.for_a_file)
        return places.settle(replace(case.result, whole_file=case.for_a_file and bool(path)), path)

    try:
        return read_results(files, identify) if files else None, True
    except UnreadableReport:
        return (), False


def _tap_results(files: Sequence[Path], job: Job) -> tuple[tuple[TestResult, ...] | None, bool]:
    places = _Places(job)
    streams = {file: read_tap(lines_in(file)) for file in files}
    tests = []
    for file, stream in streams.items():
        prefix = f"{os.path.relpath(file, job.folder)}::" if _may_be_several(job) else ""
        named = (replace(test, id=prefix + test.id, function=prefix + test.function) for test in stream.tests)
        tests += [places.settle(test, places.find(test.path)) for test in named]
    found = any(stream.found for stream in streams.values())
    return tuple(tests) if found else None, all(stream.complete for stream in streams.values())


def _may_be_several(job: Job) -> bool:
    """By the contract and not by what a run wrote, so that every run names a test alike."""
    globs = job.project.terms.report
    return len(globs) > 1 or any(re.search(r"[*?\[]|/$", glob) for glob in globs)


class _Places:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._files = {*job.project.tree.entries, *(job.selection.files if job.selection else ())}
        self._by_stem = defaultdict(list)
        for path in sorted(filter(_looks_like_a_test, self._files)):
            if paths.within(path, job.project.folder):
                self._by_stem[paths.name(path).rpartition(".")[0]].append(path)

    def find(self, *names: str) -> str:
        """The file that the first telling name means: a path, or a module's or class's dotted name."""
        return next(filter(None, (self._as_a_path(name) or self._as_a_module(name) for name in names if name)), "")

    def settle(self, test: TestResult, path: str) -> TestResult:
        """The checkout's own place is no part of a name."""
        root = f"{self._job.seen_at}/"
        return replace(test, id=test.id.replace(root, ""), function=test.function.replace(root, ""), path=path)

    def _as_a_path(self, name: str) -> str:
        name = name.replace("\\", "/")
        candidates = (paths.join(self._job.project.folder, name), name.removeprefix(f"{self._job.seen_at}/"))
        return next((path for path in candidates if path in self._files), "")

    def _as_a_module(self, name: str) -> str:
        parts = re.split(r"[./\\:$]+", name)
        for end in range(len(parts), 0, -1):
            files = self._by_stem.get(parts[end - 1], [])
            spelled = [path for path in files if "/".join(parts[:end]) in path]
            if len(found := spelled or files) == 1:
                return found[0]
        return ""


class GenericRunner(Runner):
    manifests = lock_files = ()
    source_suffixes = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java")  # read for leads
    capabilities = Capabilities()

    def __init__(self, name: str, reader: Reader) -> None:
        self.name, self._reader = name, reader

    def detect(self, project: Project) -> tuple[str, ...] | None:
        return None

    def is_called_by(self, script: str) -> bool:
        return False

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        return _Machine(project, worktrees, variables, self._reader)

    def looks_like_a_test(self, path: str) -> bool:
        return _looks_like_a_test(path)

    def survey(self) -> type[Survey]:
        return GenericSurvey

    def excerpt(self, test: TestResult, tree: Tree) -> Excerpt | None:
        """The first line that has the test's name, and what is indented under it."""
        text, name = tree.text(test.path), re.escape(short_name(test.function))
        found = re.search(rf"(?m)^([ \t]*)(?=\S).*(?<!\w){name}(?!\w).*\n?(?:\1[ \t].*\n?|[ \t]*\n)*", text)
        if not found:
            return None
        return Excerpt(test.path, text.count("\n", 0, found.start()) + 1, found[0].rstrip())

    def dependencies(self, project: Project) -> dict[str, set[str]]:
        return {}


class _Machine(Toolchain):
    """Whatever is on the PATH, and the `node_modules` that many such runners live in."""

    def __init__(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str], read: Reader) -> None:
        self._variables, self._read = {**_FULLER_REPORTS, **variables}, read
        program = shutil.which(project.command[0], path=variables.get("PATH")) if project.command else None
        self.description = "the programs on the PATH"
        self.location = Path(program or "/").parent
        self.packages = {}
        self._worktrees = [worktree.resolve() for worktree in worktrees]
        lent = (node_modules.installed_in(worktree, project.tree, project.folder) for worktree in self._worktrees)
        self._modules = next(filter(None, lent), {})
        self.read_only = list(self._modules.values())
        written = program and Path(program).stat().st_mtime_ns
        self.fingerprint = f"{program} {written} {fingerprint(self.read_only)}"

    def execute(self, job: Job) -> Observation:
        """Every run is of the whole suite. A selection only narrows what is recorded."""
        overlay = node_modules.Overlay(job.checkout.resolve(), job.project.tree, self._worktrees)
        for home, original in self._modules.items():
            overlay.lay(home, original)
        selection = job.selection or Selection()
        visible = self._without(job, selection.files) if selection.files else set()
        seen = self._launch(job, aside=False)
        chosen = Results(selection.tests)
        wanted = (test for test in seen.tests if not chosen.tests or _is_among(test, chosen))
        return replace(seen, tests=tuple(t for t in wanted if t.id not in visible or t.path in selection.files))

    def _without(self, job: Job, files: Sequence[str]) -> set[str]:
        """The tests that run without these files. A report need not say which file a test is in."""
        aside = {job.checkout / file: job.scratch / f"aside-{number}" for number, file in enumerate(files)}
        for file, place in aside.items():
            file.rename(place)
        seen = self._launch(job, aside=True)
        for file, place in aside.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(place.read_bytes())  # newer than whatever that launch built
            shutil.copymode(place, file)
        return {test.id for test in seen.tests}

    def _launch(self, job: Job, *, aside: bool) -> Observation:
        reports = ReportFiles(job) if job.project.terms.report else None
        output = job.scratch / f"output-{aside}"
        progress = None if reports or aside else FirstFailure(lambda: [output], _TAP_FAILURE).progress
        job.launch(job.project.command, self._variables, progress=progress, output=output, aside=aside)
        tests, is_whole = self._read(reports.written() if reports else [*filter(Path.exists, [output])], job)
        return Observation(
            report="absent" if tests is None else "complete" if is_whole else "unfinished",
            channel="report file" if reports else "text",
            tests=tests or (),
        )


def _is_among(test: TestResult, chosen: Results) -> bool:
    in_a_chosen_file = chosen.covering(test) or (test.whole_file and chosen.inside(test))
    return test.function in chosen.by_function or bool(in_a_chosen_file)


JUNIT = GenericRunner("junit", _junit_results)
TAP = GenericRunner("tap", _tap_results)

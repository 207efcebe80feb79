"""A runner of which we know only its report. Such a runner is never detected: the contract names it."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from truegreen.records.findings import Excerpt
from truegreen.records.runs import Observation, Selection, TestResult
from truegreen.rules.matching import Results, short_name
from truegreen.runners.first_failure import FirstFailure
from truegreen.runners.generic import sides
from truegreen.runners.generic.reports import Reader, ReportFiles
from truegreen.runners.node import modules
from truegreen.runners.protocol import Job, Project, Runner, Toolchain
from truegreen.runners.survey import Survey
from truegreen.workspace.files import fingerprint
from truegreen.workspace.trees import Tree

_LONGEST_EXCERPT_LINES = 40
_TAP_FAILURE = r"^ {0,40}not ok (?:\d{1,9} )?(?:- )?([^#\n]{1,500})$"  # with a `#`, it may be marked TODO
# Without these, jest-junit leaves out files that do not load, and names no file.
_FULLER_REPORTS = {"JEST_JUNIT_REPORT_TEST_SUITE_ERRORS": "true", "JEST_JUNIT_ADD_FILE_ATTRIBUTE": "true"}


class GenericRunner(Runner):
    manifests = lock_files = ()
    source_suffixes = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java")  # read for leads
    lacks = (
        "results are the runner's own report, with no canary to show forgery",
        "no proof that the checkout's code is what ran",
        "the test side is found by common names, and by the files that tests name",
        "installed packages, other than node_modules, are no part of a remembered run's key",
    )

    def __init__(self, name: str, reader: Reader) -> None:
        self.name, self._reader = name, reader

    def detect(self, project: Project) -> tuple[str, ...] | None:
        return None

    def is_called_by(self, script: str) -> bool:
        return False

    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        return _Machine(project, worktrees, variables, self._reader)

    def looks_like_a_test(self, path: str) -> bool:
        return sides.looks_like_a_test(path)

    def survey(self) -> type[Survey]:
        return sides.GenericSurvey

    def excerpt(self, test: TestResult, tree: Tree) -> Excerpt | None:
        """The first line that has the test's name, and what is indented under it."""
        text, name = tree.text(test.path), re.escape(short_name(test.function))
        found = re.search(rf"(?m)^([ \t]*)(?=\S).*(?<!\w){name}(?!\w).*\n?(?:\1[ \t].*\n?|[ \t]*\n)*", text)
        if not found:
            return None
        lines = found[0].rstrip().split("\n")[:_LONGEST_EXCERPT_LINES]
        return Excerpt(test.path, text.count("\n", 0, found.start()) + 1, "\n".join(lines))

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
        lent = (modules.installed_in(worktree, project.tree, project.folder) for worktree in self._worktrees)
        self._modules = next(filter(None, lent), {})
        self.read_only = list(self._modules.values())
        written = program and Path(program).stat().st_mtime_ns
        self.fingerprint = f"{program} {written} {fingerprint(self.read_only)}"

    def execute(self, job: Job) -> Observation:
        """Every run is of the whole suite. A selection only narrows what is recorded."""
        overlay = modules.Overlay(job.checkout.resolve(), job.project.tree, self._worktrees)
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

"""Find what keeps tests from loading or starting at both commits. No run is made.

Three failures look alike, and only the first is a need:

    the base                  head
    No module named 'pytz'    the same    the machine lacks a package, so nothing was measured
    No module named 'report'  the same    test_report.py waits for report.py, so the work is not done
    loads                     anything    the change broke it

`runners/lacks.py` reads what a failure says is absent. Here that is checked: a module must not be the project's own, a
variable must be one that the project reads and the run lacked, and a program must not be on the PATH.
"""

import contextlib
import re
import shutil
import sys
from collections.abc import Iterable
from functools import cache, cached_property

from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.git.ignored import ignored_by
from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.needs import Need
from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import Run, TestResult
from truegreen.rules.missing_packages import is_awaited
from truegreen.rules.suite import SuiteView
from truegreen.runners import lacks, modules
from truegreen.verifier.gathered import Gathered

_MOST_CANDIDATES = 8
_MOST_READERS = 50
_LINES_OF_A_STATEMENT = 3
_EXPLAINED_ELSEWHERE = ("hidden_credentials", "denied_path", "unexpected_pass")
_IS_ABOUT_ABSENCE = lazy_pattern(r"(?i)default|unset|without|missing|absent|fall\w?[ _]?back|not[ _]?(set|installed)")


def find_unmet_needs(engine: Engine, gathered: Gathered) -> None:
    view = gathered.view()
    head_run = gathered.head_run
    if head_run.finished and head_run.exit_code == 0 and head_run.executed and not head_run.failures:
        return
    reader, found = _Reader(engine, view), dict[Need, list[str]]()
    idle = () if head_run.executed or head_run.failures else head_run.tests
    for test in (*view.red("claim"), *idle):
        if need := reader.shared_with_the_base(test):
            found.setdefault(need, []).append(test.id)
    if need := reader.of_the_command(head_run):
        found.setdefault(need, [])
    gathered.note(
        needs=tuple(replace(need, tests=tuple(tests)) for need, tests in found.items()),
        unloadable=tuple(test.id for test in view.red("claim") if reader.loads_at_neither(test)),
    )


class _Reader:
    def __init__(self, engine: Engine, view: SuiteView) -> None:
        self._view, self._plan, self._context = view, engine.plan, engine.context
        self._project = engine.plan.project(engine.context.head)
        self._variables = engine.environments.of(engine.context.head).variables
        self._changed = {change.path for change in engine.context.changes}
        self._is_unset, self._is_own = cache(self._is_read_and_unset), cache(self._is_the_projects)

    def loads_at_neither(self, test: TestResult) -> bool:
        """A file whose tests ran, and which then failed as it was tidied up, did load."""
        ran = any(inner.executed for inner in self._view.at_head.inside(test))
        return test.whole_file and not ran and self._view.red_at_base(test)

    def shared_with_the_base(self, test: TestResult) -> Need | None:
        view = self._view
        is_explained = test.cause in _EXPLAINED_ELSEWHERE or test.id in view.suite.left_behind_by_test
        if is_explained or view.at_base.passes(test) or (view.head_run and view.head_run.unavailable):
            return None
        if need := self._named_by(test):
            return need if not view.baseline or self._was_lacking_at_the_base(need, test) else None
        is_the_same = any(_steady(old) == _steady(test) for old in view.at_base.counterparts(test))
        return Need("unknown") if self.loads_at_neither(test) and is_the_same and not self._is_the_work(test) else None

    def _was_lacking_at_the_base(self, need: Need, test: TestResult) -> bool:
        if not (olds := self._view.at_base.counterparts(test)):
            return _same(need) in self._at_base
        if test.whole_file and any(old.executed for old in olds):
            return False
        # The base may have stopped sooner, at a name that the change has since supplied.
        stopped_sooner = all(old.red and (old.whole_file or old.message_kind == "missing_name") for old in olds)
        if stopped_sooner and (test.raised_in or test.path) not in self._changed:
            return True
        return any(_same(self._named_by(old)) == _same(need) for old in olds[:_MOST_CANDIDATES])

    def of_the_command(self, head_run: Run) -> Need | None:
        """A run has a `log_tail` only where its tests do not explain how it ended."""
        need, baseline = self._in_the_log(head_run), self._view.baseline
        return need if need and (not baseline or _same(self._in_the_log(baseline)) == _same(need)) else None

    def _in_the_log(self, run: Run) -> Need | None:
        return self._first_real(lacks.in_text(run.log_tail), None) if run.exit_code != 0 else None

    @cached_property
    def _at_base(self) -> set[tuple[str, str] | None]:
        return {_same(self._named_by(test)) for test in self._view.at_base.tests if not test.green}

    def _is_the_work(self, test: TestResult) -> bool:
        """Whether a file that does not load waits for code, by what it says or because the contract says so."""
        if test.message_kind == "syntax_error":
            return not self._changed.isdisjoint((test.raised_in, test.path))
        does_not_compile = self._plan.runner.capabilities.compiles and bool(test.raised_in)
        is_demanded = any(name.startswith(test.path) for name in self._view.terms.must_fix)
        return does_not_compile or is_demanded or lacks.shows_a_mistake(test)

    def _named_by(self, test: TestResult) -> Need | None:
        return self._first_real(lacks.in_a_failure(test, self._statement(test)), test)

    def _statement(self, test: TestResult) -> str:
        places = [calls[-1] for calls in test.failed_at[:1] if calls and calls[-1].line]
        lines = [self._text(place.path).split("\n")[place.line - 1 :][:_LINES_OF_A_STATEMENT] for place in places]
        return "\n".join(lines[0] if lines else test.output.splitlines())

    def _first_real(self, candidates: Iterable[Need], test: TestResult | None) -> Need | None:
        listed = list(dict.fromkeys(candidates))[:_MOST_CANDIDATES]
        return next(filter(None, (self._confirmed(need, test) for need in listed)), None)

    def _confirmed(self, need: Need, test: TestResult | None) -> Need | None:
        name = need.name
        if need.kind in ("variable", "program") and test and self._is_about_its_absence(test, name):
            return None
        if need.kind == "variable":
            return need if self._is_unset(name) else None
        if need.kind == "program":
            is_there = shutil.which(name, path=self._variables.get("PATH")) or self._is_own(name)
            return None if is_there else need
        if need.kind == "version":
            return None if self._is_own(name) or name.partition(".")[0] in sys.stdlib_module_names else need
        if need.kind == "generated":
            return self._generated([paths.join(paths.parent(test.raised_in), name)]) if test else None
        return self._module(name, test) if need.kind == "module" else need

    def _module(self, name: str, test: TestResult | None) -> Need | None:
        if test and (path := modules.path_asked_for(test, self._project)):
            package = re.match(r".*node_modules/((?:@[^/]+/)?[^/]+)", path)
            return Need("version", package[1]) if package else self._generated([path, f"{path}.js", f"{path}.ts"])
        if name not in self._view.suite.not_installed:
            if self._is_own(name):
                return self._generated(modules.files_meant(name, self._project, self._plan.runner))
            if test and self._is_awaited(name, test):
                return None
        return Need("module", name, modules.install_command(name, self._project, self._plan.runner))

    def _is_awaited(self, name: str, test: TestResult) -> bool:
        """Only in Python is a new module of the project's imported just as a package is."""
        importer = test.raised_in or test.path
        if not importer.endswith(".py") or not self._plan.runner.looks_like_a_test(importer):
            return False
        return is_awaited(name, importer, self._text(importer), is_flat=modules.is_flat(self._project))

    def _generated(self, candidates: Iterable[str]) -> Need | None:
        base = self._context.base_tree
        ignored = (path for path in candidates if ignored_by(base, path) or ignored_by(base, f"{path}/"))
        return next((Need("generated", path) for path in ignored), None)

    def _is_the_projects(self, name: str) -> bool:
        trees = (self._context.head, self._context.base_tree)
        return any(modules.is_own(name, self._plan.project(tree), self._plan.runner) for tree in trees)

    def _is_read_and_unset(self, name: str) -> bool:
        if self._variables.get(name):
            return False
        # A plain word such as FAIL or USD counts only where it is plainly read from the environment.
        ways = [rf"(?i:env)[^\n]{{0,40}}[\"'`.]{name}\b(?! \w)"]
        if "_" in name:
            ways += [rf"\$\{{?{name}\b|^(export )?{name}=", rf"(?i:env|config\()(?s:.){{0,400}}[\"'`]{name}[\"'`]"]
        is_read = re.compile("|".join(ways), re.MULTILINE).search
        return any(is_read(self._text(path)) for path in self._context.head.mentioning(name)[:_MOST_READERS])

    def _is_about_its_absence(self, test: TestResult, name: str) -> bool:
        """A test of how the code does without something is red until the code can."""
        if test.whole_file:
            return False
        removes_it = rf"(?i)(?:delenv|unsetenv|remove_var|\.pop|\bdel|\bdelete)\b[^\n]{{0,40}}{re.escape(name)}"
        title = test.function.rpartition("::")[2]
        return bool(_IS_ABOUT_ABSENCE.search(title) or re.search(removes_it, self._text(test.path)))

    def _text(self, path: str) -> str:
        with contextlib.suppress(CannotMeasure):  # it is too large to read
            return self._context.head.text(path)
        return ""


def _same(need: Need | None) -> tuple[str, str] | None:
    """A service's port may be drawn afresh in each run."""
    return (need.kind, "" if need.kind == "service" else need.name) if need else None


def _steady(test: TestResult) -> str:
    """The message without line numbers, times and addresses."""
    return re.sub(r"[0-9a-f]{6,}|\d+", "#", test.message)

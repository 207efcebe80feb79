"""Run a project's checks on head, and again under the base's settings where the change touched them.

    run        code    settings    made when
    head       head    head        always
    crossed    head    base        the change edits the check's scripts or settings, or silences a whole file
    base       base    base        one of those two fails, to see what is new in the failure
    restyled   base    head        only a formatter objects in `crossed`, to tell a new style from a looser one

The contract's plain steps always run. A check that was only found in the project runs if a claim speaks of its kind,
or if there is something to cross. A test command that starts a checking tool is crossed like any other check.
`rules/checks.py` turns the facts into findings.
"""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from truegreen.checks import finding, settings
from truegreen.checks.commands import reached
from truegreen.checks.finding import Check
from truegreen.checks.ignoring import edited_ignore_files, newly_ignored
from truegreen.checks.matching import new_problems
from truegreen.checks.problems import (
    UNFORMATTED,
    beyond,
    is_about_the_code,
    mentions,
    missing_program,
    names_a_missing_file,
    read_problems,
)
from truegreen.checks.scripts import edited_scripts
from truegreen.checks.suppressions import NewSuppressions, is_generated, new_suppressions
from truegreen.contract.commands import as_text, as_words
from truegreen.contract.tasks import TASK_FILES
from truegreen.contract.tools import COVERAGE, TOOLS, started_by
from truegreen.engine.request import Context
from truegreen.engine.step_checkout import Access, Place, StepCheckout, open_checkout
from truegreen.engine.suites import Plan
from truegreen.git.trees import Tree, TreeEntry
from truegreen.ledger.reports import read_log
from truegreen.records import paths
from truegreen.records.checks import CheckFacts, CheckRun, CrossedCheck, Excuse, Problem
from truegreen.records.contract import MAIN_SUITE, Contract, Step
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Facts
from truegreen.records.findings import ChangedTest
from truegreen.records.runs import Exited, NotStarted, describe_ending
from truegreen.rules import diffs, old_command
from truegreen.rules.suite import SuiteView
from truegreen.runners.protocol import Project

_MOST_SHOWN = 20
_MOST_SUPPRESSIONS = 200
_MOST_CHARACTERS_READ = 20_000_000
_NOT_FOUND = Exited(127)  # a shell's word for a program that this machine lacks
_TASK_FILES = "|".join(re.escape(name) for names in TASK_FILES.values() for name in names)
_MAY_BE_A_TASK = re.compile(rf"(?:^|/)(?:{_TASK_FILES}|lint|check|typecheck)$|\.(?:sh|bash|mk)$")
_PINS_VERSIONS = re.compile(r"lock|\.(toml|cfg|txt|in)$|^package\.json$|^\.pre-commit-config\.yaml$")

Files = dict[str, TreeEntry | bytes | None]


class _Seen(NamedTuple):
    run: CheckRun
    problems: list[Problem]


def run_checks(context: Context, plans: Sequence[Plan], facts: Facts) -> Facts:
    checker = Checker(context, plans, facts.subject.commit if facts.subject else "")
    contract = context.contract.terms if context.contract else Contract()
    views = {suite.name: SuiteView(facts, suite) for suite in facts.suites}
    passed = {MAIN_SUITE} if all(view.green for view in views.values()) else set()
    found = []
    for name, step in finding.plain_steps(contract).items():
        found.append(checker.step(name, step, may_run=passed.issuperset(step.needs)))
        passed |= {name} if found[-1].outcome == "passed" or found[-1].fails_at_base else set()
    for plan in plans:
        if (view := views.get(plan.name)) and (inside := checker.inside_the_tests(plan, view)):
            found.append(inside)
    found += checker.detected(contract, found)
    return replace(facts, checks=tuple(found), suppressions=checker.suppressions.found[:_MOST_SUPPRESSIONS])


class Checker:
    def __init__(self, context: Context, plans: Sequence[Plan], commit: str, folder: str | None = None) -> None:
        self._context, self._plans = context, plans
        self._folder = context.contract_folder if folder is None else folder
        self._told = {"TRUEGREEN_COMMIT": commit, "TRUEGREEN_BASE": context.base.commit if context.base else ""}
        self._seen: dict[tuple[Check, str], _Seen] = {}

    @cached_property
    def suppressions(self) -> NewSuppressions:
        return new_suppressions(self._context.base_tree, self._context.head, self._context.changes)

    @cached_property
    def _moves(self) -> dict[str, str]:
        return settings.moves_in(self._context.changes, self._context.head)

    @cached_property
    def _ignored(self) -> set[str]:
        context = self._context
        hidden = newly_ignored(context.base_tree, context.head) if edited_ignore_files(context.changes) else ()
        return {path for path in hidden if path.endswith(tuple(suffix for tool in TOOLS for suffix in tool.suffixes))}

    def step(self, name: str, step: Step, *, may_run: bool = True) -> CheckFacts:
        check = finding.of_step(name, step, self._folder, self._context.base_tree)
        return self._examine(check) if may_run else _blank(check)

    def inside_the_tests(self, plan: Plan, view: SuiteView) -> CheckFacts | None:
        """The suite has run it as delivered, and `old_settings.py` with the base's script and thresholds."""
        if not view.green or view.last_whole_run("claim").exit_code or any(old_command.findings(view)):
            return None
        tools = started_by(reached(plan.project(self._context.base_tree)))
        check = Check(
            name=plan.name,
            command=plan.command,
            folder=plan.folder,
            source="tests",
            tools=tuple(tool for tool in tools if tool is not COVERAGE),
            timeout_seconds=plan.terms.timeout,
        )
        return self._examine(check) if check.tools and self._old_settings(check) else None

    def detected(self, contract: Contract, done: Sequence[CheckFacts]) -> Iterator[CheckFacts]:
        """The base says which checks there are, so that deleting a tool's settings does not take it out of sight."""
        context, claimed = self._context, set(self._context.request.claimed_checks)
        changed = [change.path for change in context.changes]
        may_loosen = any(settings.may_be_settings(path, TOOLS) or _MAY_BE_A_TASK.search(path) for path in changed)
        if not (claimed or may_loosen or self.suppressions.without or self._ignored):
            return
        steps = (finding.of_step(name, step, self._folder, context.base_tree) for name, step in contract.steps.items())
        declared = [check for check in steps if check.command]  # also those that opted out
        taken = {(tool.name, tool.kinds, check.folder) for check in declared for tool in check.tools}
        crossed = {(tool, check.folder) for check in done if check.source == "tests" for tool in check.tools}
        claimed.difference_update(*(check.kinds for check in declared), *(check.kinds for check in done))
        for folder in dict.fromkeys([self._folder, *(plan.folder for plan in self._plans)]):
            at_base, at_head = (
                finding.detected(tree, folder, self._plans) for tree in (context.base_tree, context.head)
            )
            for check in {check.name: check for check in (*at_head, *at_base)}.values():
                tools = {(tool.name, tool.kinds, folder) for tool in check.tools}
                if (tools and tools <= taken) or check.command in [each.command for each in declared]:
                    continue
                is_crossed = bool(tools) and {(name, folder) for name, _, _ in tools} <= crossed
                crosses = check in at_base and not is_crossed
                if all(each.name != check.name for each in at_head):
                    yield from self._dropped(check) if crosses else ()
                elif claimed.intersection(check.kinds) or (crosses and self._is_touched(check)):
                    yield self._examine(check, crosses=crosses)

    def _dropped(self, check: Check) -> Iterator[CheckFacts]:
        """It may go if it would still pass, as a step of the test script may."""
        base, blank = self._context.base_tree, replace(_blank(check), kinds=(), dropped=True)
        if any(paths.within(path, check.folder) for path in self._context.head.entries):
            facts = self._crossed(check, blank, lambda: self._run(check, base, base).problems)
            yield from [facts] if facts.crossed else []

    def _is_touched(self, check: Check) -> bool:
        base, head = (
            Project(tree, check.folder, check.command) for tree in (self._context.base_tree, self._context.head)
        )
        return bool(self._old_settings(check)) or reached(base) != reached(head)

    def _old_settings(self, check: Check) -> Files:
        """A command whose tools are not known may start any."""
        context, tools = self._context, TOOLS if all(tool.is_narrow for tool in check.tools) else check.tools
        restored = settings.restored(tools, context.base_tree, context.head, context.changes)
        suffixes = tuple(suffix for tool in tools if tool is not COVERAGE for suffix in tool.suffixes)
        unsilenced = {path: text for path, text in self.suppressions.without.items() if path.endswith(suffixes)}
        folder = "" if check.source == "contract" else check.folder  # a step's command may go anywhere
        hidden = [path for path in self._ignored if path.endswith(suffixes)]
        for path in edited_ignore_files(context.changes):
            if any(paths.within(each, paths.parent(path)) and paths.within(each, folder) for each in hidden):
                restored[path] = context.base_tree.read(path)
        files = {**restored, **unsilenced}.items()
        return {p: text for p, text in files if paths.within(p, folder) or paths.within(folder, paths.parent(p))}

    def _old_scripts(self, check: Check, files: Files) -> Files:
        base, head = self._context.base_tree, self._context.head
        scripts: Files = {}
        for path in edited_scripts(self._context, check.folder, check.command, check.scripts):
            old, new = base.read(path), files.get(path) or head.read(path)
            followed = old and settings.following(old, self._moves, check.folder)
            if paths.name(path) == "package.json" and followed and isinstance(new, bytes):
                scripts[path] = settings.with_old_scripts(followed, new)
            else:
                scripts[path] = followed if followed != old and path in head else base.entries.get(path)
        return scripts

    def _examine(self, check: Check, *, crosses: bool = True) -> CheckFacts:
        head = self._context.head
        own = self._run(check, head, head)
        # A command that repairs files passes whatever they were like.
        kinds = tuple(kind for kind in check.kinds if not own.run.rewritten or kind in ("types", "build"))
        facts = replace(_blank(check), run=own.run, outcome=own.run.outcome, kinds=kinds)
        if own.run.outcome == "failed":
            facts = self._against_the_base(check, facts, own)
        is_let_through = bool(own.problems) and (facts.fails_at_base or check.source == "detected")
        if crosses and (facts.outcome == "passed" or is_let_through):
            facts = self._crossed(check, facts, lambda: own.problems)
        return facts

    def _against_the_base(self, check: Check, facts: CheckFacts, own: _Seen) -> CheckFacts:
        base = self._context.base and self._run(check, self._context.base, self._context.base)
        texts = self._context.base_tree.text, self._context.head.text
        new = new_problems(own.problems, base.problems if base else (), self._moves, *texts)
        facts = replace(facts, new_problems=tuple(new[:_MOST_SHOWN]), new_count=len(new))
        if not base:
            return facts
        is_alike = not new if own.problems else not base.problems and base.run.ending == own.run.ending
        return replace(facts, base_run=base.run, fails_at_base=base.run.outcome == "failed" and is_alike)

    def _crossed(self, check: Check, facts: CheckFacts, known: Callable[[], list[Problem]]) -> CheckFacts:
        """`known` gives the problems that the change does not hide."""
        base, head = self._context.base_tree, self._context.head
        files = self._old_settings(check)
        scripts = self._old_scripts(check, files)
        if not (undone := files | scripts) or (tree := head.with_files(undone)).id == head.id:
            return facts
        seen = self._run(check, tree, head)
        if seen.run.outcome == "failed" and not seen.problems and names_a_missing_file(seen.run.log_tail):
            seen = _Seen(replace(seen.run, unmeasured="the base's settings name a file that is gone"), [])
        in_the_code = (p for p in seen.problems if p.path not in undone or p.path in self.suppressions.without)
        hidden = beyond(list(in_the_code), known(), self._moves) if seen.run.outcome == "failed" else []
        if facts.run and "lint" in check.kinds and "format" not in check.kinds:  # `--fix` repairs what it would report
            repaired = (path for path in seen.run.rewritten if path not in facts.run.rewritten)
            hidden += [Problem(path, 0, "has problems that the command repairs") for path in repaired]
        unexcused = [each for each in hidden if is_about_the_code(each) and not is_generated(each.path, base, head)]
        excuse = self._excuse(check, list(undone), hidden, unexcused) if hidden or seen.run.outcome == "failed" else ""
        shown = unexcused or hidden
        silenced = self.suppressions.without.keys() - {each.path for each in shown} if shown else set()
        edits = (self._edit(path, tree) for path in sorted(undone.keys() - silenced))
        crossed = CrossedCheck(
            run=seen.run,
            settings=tuple(filter(None, edits)),
            scripts=tuple(scripts),
            hidden=tuple(shown[:_MOST_SHOWN]),
            hidden_count=len(shown),
            excuse=excuse,
        )
        at_base = self._seen.get((check, base.id))
        return replace(facts, crossed=crossed, base_run=at_base.run if at_base else None)

    def _edit(self, path: str, crossed: Tree) -> ChangedTest | None:
        """As the change made it. A file that was silenced may have changed in other ways too, which are left out."""
        head = self._context.head
        before = crossed if path in self.suppressions.without else self._context.base_tree
        old, new = (tree.text(path).replace("\r\n", "\n") for tree in (before, head))
        if before is crossed:
            old = re.sub(r"(?m)^[ \t]*(#|//|/\*) undone( \*/)?\n", "", old)
        return diffs.of_file(path, old, new)

    def _excuse(self, check: Check, undone: list[str], hidden: list[Problem], unexcused: list[Problem]) -> Excuse:
        base, head = self._context.base_tree, self._context.head
        if hidden and not unexcused:
            return "generated" if any(map(is_about_the_code, hidden)) else "stricter"
        at_base = self._run(check, base, base)
        was_red = at_base.run.outcome == "failed" and not beyond(unexcused, at_base.problems, self._moves)
        if was_red and self._changes_the_version_of(check):
            return "upgraded"
        if unexcused and all(each.message == UNFORMATTED for each in unexcused):
            styles = {path: head.entries.get(path) for path in undone if path not in self.suppressions.without}
            restyled = self._run(check, base.with_files(styles), base)
            if any(each.message == UNFORMATTED for each in beyond(restyled.problems, at_base.problems, {})):
                return "restyled"
        return ""

    def _changes_the_version_of(self, check: Check) -> bool:
        """Both runs have today's tool, which may object to code and settings that the base's version let through."""
        names = "|".join(re.escape(tool.name) for tool in check.tools)
        pin = re.compile(
            rf"(?<![\w.])(?:{names})[\w/-]*(?:\"?\s*(?:[=~>]=|[@:=])|\"?\s+(?:version =|rev:))[\s\"^~v>=]*\d[\d.]+"
        )
        files = [change.path for change in self._context.changes if _PINS_VERSIONS.search(paths.name(change.path))]
        base, head = self._context.base_tree, self._context.head
        return bool(names) and any(set(pin.findall(base.text(p))) - set(pin.findall(head.text(p))) for p in files)

    def _run(self, check: Check, tree: Tree, code: Tree) -> _Seen:
        """`code` decides the environment."""
        if (check, tree.id) not in self._seen:
            place = Place(self._context, self._plans, check.folder)
            access = Access(protected=check.source == "detected")  # nobody asked for that command
            try:
                with open_checkout(place, tree, access, queue=True, code=code) as checkout:
                    self._seen[check, tree.id] = self._launch(check, tree, checkout)
            except CannotMeasure as error:
                return _Seen(CheckRun(tree=tree.id, ending=NotStarted(str(error)), unmeasured=str(error)), [])
        return self._seen[check, tree.id]

    def _launch(self, check: Check, tree: Tree, checkout: StepCheckout) -> _Seen:
        told = self._told | {"MISE_TRUSTED_CONFIG_PATHS": str(checkout.checkout)}
        if {tool.name for tool in check.tools} - {"rustfmt"} == {"clippy"}:  # so that dependencies are built once
            told |= {"CARGO_TARGET_DIR": str(checkout.cache / "clippy")}
        # Types that are generated, or that a sibling package builds, are there only after the contract's build.
        for plan in self._plans if check.tools or check.source == "tests" else ():
            if plan.terms.build:
                build = ("sh", "-c", 'cd "$0" && exec "$@"', str(checkout.checkout / plan.folder))
                checkout.run((*build, *as_words(plan.terms.build)), "building", plan.terms.timeout, told)
        watch = checkout.watch()
        launched = checkout.run(check.command, f"running {check.name}", check.timeout_seconds, told)
        ending, problems = launched.ending, []
        if ending != Exited(0):
            resolve = functools.cache(functools.partial(_path_in, tree, f"{checkout.checkout}/", check.folder))
            problems = read_problems(self._lines_of(launched.log_sha256), resolve)
            if not problems and any(tool.kinds for tool in check.tools) and check.source != "tests":
                problems = mentions(self._lines_of(launched.log_sha256), resolve)
        missing = missing_program(launched.log_tail) if ending != Exited(0) and not problems else ""
        unmeasured = f"{missing} is not installed" if missing else ""
        if not unmeasured and (not isinstance(ending, Exited) or ending == _NOT_FOUND):
            unmeasured = checkout.masker.text(f"`{as_text(check.command)}` {describe_ending(ending)}")
        run = CheckRun(
            tree=tree.id,
            ending=ending,
            unmeasured=unmeasured,
            problems=len(problems),
            seconds=launched.seconds,
            containment=checkout.containment,
            log_sha256=launched.log_sha256,
            log_tail=launched.log_tail.replace(f"{checkout.checkout}/", ""),
            rewritten=tuple(path for path, differs in watch.written().items() if differs)[:_MOST_SHOWN],
        )
        return _Seen(run, problems)

    def _lines_of(self, log_sha256: str) -> Iterator[str]:
        """From the stored log, whose secrets are masked."""
        left = _MOST_CHARACTERS_READ
        for piece in read_log(self._context.ledger.home, log_sha256):
            yield from piece.splitlines()
            if (left := left - len(piece)) < 0:
                return


def _blank(check: Check) -> CheckFacts:
    return CheckFacts(
        name=check.name,
        command=check.command,
        kinds=check.kinds,
        tools=tuple(dict.fromkeys(tool.name for tool in check.tools)),
        outcome="not_measured",
        source=check.source,
        folder=check.folder,
        platform=finding.PLATFORM,
    )


def _path_in(tree: Tree, checkout: str, folder: str, name: str) -> str:
    """A tool that a script started in another folder names its files from there."""
    if checkout in name:
        return path if (path := name.partition(checkout)[2]) in tree else ""
    if (path := paths.join(folder, name)) in tree:
        return path
    return next((path for path in tree.entries if f"/{path}".endswith("/" + name.removeprefix("./"))), "")

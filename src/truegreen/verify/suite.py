"""Gather the facts about one suite. Each run is made only when a rule needs it."""

from truegreen.engine import carried_files
from truegreen.engine.engine import Engine
from truegreen.engine.overlap import may_overlap
from truegreen.engine.request import Context
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.sides import Sides
from truegreen.engine.suites import Plan
from truegreen.ledger import memory
from truegreen.records.facts import Facts, SuiteFacts
from truegreen.records.runs import Run, Selection
from truegreen.rules.suite import SuiteView
from truegreen.verify import reading
from truegreen.verify.experiments import red_cases
from truegreen.verify.experiments.held_out import HeldOutTests
from truegreen.verify.experiments.old_settings import try_old_settings
from truegreen.verify.experiments.ordinary_build import try_the_ordinary_build
from truegreen.verify.experiments.quiet_tests import QuietTests
from truegreen.verify.experiments.reruns import baseline_holds, confirm_failures, follow_lasting_state
from truegreen.verify.experiments.sandbox_check import check_the_sandbox
from truegreen.verify.gathered import Gathered
from truegreen.verify.versions import new_and_changed, versions_of

# Which tests were known to be flaky before a change. A change cannot vouch for its own flakes.


_COMMITS_BACK = 2000


def known_flaky(context: Context, suite: str) -> tuple[str, ...]:
    """Those seen to flake on the tree of the base, or of one of its ancestors."""
    seen = memory.flakes(context.ledger, context.repository.id, suite)
    if not seen or context.base is None:
        return ()
    history = context.repository.git.text("rev-list", f"-{_COMMITS_BACK}", "--format=%T", context.base.commit)
    earlier = set(history.split()) - {context.head.id}
    return tuple(sorted({function for function, tree in seen if tree in earlier}))


def flaked_earlier(context: Context, suite: str) -> tuple[str, ...]:
    """Head's tests run anew each time, and a flake must not be cleared by verifying until it passes."""
    seen = () if context.request.fresh else memory.flakes(context.ledger, context.repository.id, suite)
    return tuple(sorted(function for function, tree in seen if tree == context.head.id))


def note_flakes(context: Context, view: SuiteView) -> None:
    functions = {test.function for role in ("claim", "pinned") for test in view.flaky(role)}
    memory.note_flakes(context.ledger, context.repository.id, view.suite.name, context.head.id, functions)


_ROUNDS_OF_CARRYING = 3


class SuiteVerification:
    def __init__(self, context: Context, plan: Plan, facts: Facts) -> None:
        """Checks the suite's terms, and runs nothing yet."""
        self._context, self._plan = context, plan
        self._engine = Engine(context, plan)
        self._held_out = HeldOutTests(context, plan) if plan.terms.held_out else None
        self._claim = Combination("claim", context.head, context.head, plan.command)
        self._baseline = Combination("baseline", context.standard, context.standard, plan.command)
        suite = SuiteFacts(
            name=plan.name,
            runner=plan.runner.name,
            folder=plan.folder,
            command=plan.command,
            command_from=plan.command_from,
            terms=plan.terms,
            lacks=plan.runner.lacks,
            locks=reading.locks(context, plan),
            known_flaky=known_flaky(context, plan.name),
            flaked_earlier=flaked_earlier(context, plan.name),
        )
        self._gathered = Gathered(self._engine, facts, suite)

    def conduct(self) -> tuple[SuiteFacts, list[Run]]:
        blank = self._gathered.suite
        sides = self._gather()
        if not baseline_holds(self._gathered, self._baseline):
            self._engine.stop_using_memory()
            self._gathered.suite = blank
            sides = self._gather()  # the runs that were just made are not made again
        if self._gathered.view().measured:
            pinned = self._pinned(sides) if self._context.base else None
            self._gathered.note(quiet_tests=QuietTests(self._context, self._gathered).find(self._claim, pinned))
        note_flakes(self._context, self._gathered.view())
        return self._gathered.suite, self._gathered.runs

    def _gather(self) -> Sides:
        claim = self._run_both_commits()
        confirm_failures(self._gathered, self._claim)
        sides = Sides(self._context, self._plan, self._gathered.runs)
        self._read_the_change(sides, claim)
        if self._context.base and self._gathered.view().measured:
            self._cross(sides, claim)
        return sides

    def _run_both_commits(self) -> Run:
        """If the base misses ignored files too, they are carried and both are run again."""
        for _ in range(_ROUNDS_OF_CARRYING):
            self._gathered.runs.clear()
            claim = self._run_claim()
            baseline = self._run_baseline(claim) if self._context.base else claim
            carried = self._engine.environments.of(self._context.head).carried
            if not (needed := carried_files.needed_by_the_base(self._context, self._plan, baseline) - carried.keys()):
                break
            self._engine.environments.carry_too(needed)
        return claim

    def _run_claim(self) -> Run:
        claim = RunSpec(self._claim)
        if may_overlap(self._context, self._plan) and not self._engine.recall(claim):
            cell = self._likely_next()
            if cell.tree.id != self._claim.tree.id and not self._engine.recall(RunSpec(cell)):
                self._engine.run_together(claim, RunSpec(cell))
        return self._gathered.run(claim)

    def _likely_next(self) -> Combination:
        """The baseline, or else `pinned` as the base's run alone would cross it. A wrong guess is merely not used."""
        baseline = self._engine.recall(RunSpec(self._baseline))
        if baseline is None or not baseline.tests:
            return self._baseline
        return self._pinned(Sides(self._context, self._plan, [baseline]))

    def _pinned(self, sides: Sides) -> Combination:
        return Combination("pinned", sides.pinned, self._context.head, self._baseline.command)

    def _run_baseline(self, claim: Run) -> Run:
        """Where the base lacks a script or folder that the command names, its own usual command is the old standard."""
        baseline = self._engine.run(RunSpec(self._baseline))
        usual = self._plan.runner.detect(self._plan.project(self._context.standard))
        never_began = not baseline.finished and not baseline.tests
        if never_began and claim.tests and usual not in (None, self._baseline.command):
            self._baseline = Combination("baseline", self._baseline.tree, self._baseline.code, usual)
            baseline = self._engine.run(RunSpec(self._baseline))
        self._gathered.runs.append(baseline)
        return baseline

    def _read_the_change(self, sides: Sides, claim: Run) -> None:
        context, plan = self._context, self._plan
        resolved = self._engine.environments.of(context.head)
        baseline = self._gathered.view().baseline
        self._gathered.note(
            command=claim.command,
            environment=resolved.facts(),
            sides=sides.of_each_change,
            side_reasons=sides.reasons,
            base_has_tests=bool(baseline and baseline.tests)
            or any(map(plan.runner.looks_like_a_test, plan.project(context.standard).files)),
            dependency_files=reading.changed_dependencies(context, plan),
            not_installed=reading.not_installed(context, plan, claim),
            stale_builds={} if resolved.built_in else carried_files.stale_builds(context, resolved.carried, claim),
            left_behind=tuple(sorted(carried_files.missed_by(context, plan, claim))),
        )
        view = self._gathered.view()
        self._gathered.note(
            sources=reading.changed_sources(context, plan, view), leads=reading.leads(context, plan, view)
        )

    def _cross(self, sides: Sides, claim: Run) -> None:
        context = self._context
        pinned = self._pinned(sides)
        differs = (pinned.tree.id, pinned.command) != (self._claim.tree.id, self._claim.command)
        green = self._gathered.view().green
        if green and differs and self._gathered.suite.base_has_tests:
            self._gathered.run(RunSpec(pinned))
            confirm_failures(self._gathered, pinned)
            check_the_sandbox(self._gathered, self._claim)
        if green:
            red_cases.recheck_ids(self._gathered, self._baseline)
        self._gathered.note(
            versions=versions_of(self._gathered.view(), self._plan.runner, context.standard, context.head)
        )
        if green and differs:
            self._run_control(Combination("control", sides.control, context.standard, self._claim.command))
        if green:
            try_old_settings(self._gathered, context, self._plan, pinned)
            red_cases.watch_loops(self._gathered, context, self._plan, self._baseline, pinned)
            try_the_ordinary_build(self._gathered, context, self._plan, self._claim)
            follow_lasting_state(self._gathered, pinned, self._baseline)
        if self._held_out:
            code = self._gathered.view().changed_code_files
            score, runs = self._held_out.run(self._engine, self._baseline, pinned, claim, code)
            self._gathered.note(held_out=score)
            self._gathered.runs += runs

    def _run_control(self, cell: Combination) -> None:
        if tests := new_and_changed(self._gathered.view()):
            is_the_claim = cell.tree.id == self._claim.tree.id
            order = RunSpec(cell, selection=None if is_the_claim else Selection(tuple(tests)))
            self._gathered.run(order, fresh=bool(self._gathered.view().red("pinned")))  # else it only gives advice

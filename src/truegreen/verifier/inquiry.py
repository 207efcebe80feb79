"""Gather the facts about one suite. Each run is made only when a rule needs it."""

from truegreen.records.facts import Facts, SuiteFacts
from truegreen.records.runs import Run, Selection
from truegreen.verifier import carry, flakes, reading, red_cases
from truegreen.verifier.held_out import HeldOutTests
from truegreen.verifier.lab import Lab
from truegreen.verifier.notebook import Notebook
from truegreen.verifier.old_settings import try_old_settings
from truegreen.verifier.orders import Cell, Order
from truegreen.verifier.ordinary_build import try_the_ordinary_build
from truegreen.verifier.overlap import may_overlap
from truegreen.verifier.plans import Plan
from truegreen.verifier.quiet_tests import QuietTests
from truegreen.verifier.request import Context
from truegreen.verifier.sandbox_check import check_the_sandbox
from truegreen.verifier.second_looks import baseline_holds, confirm_failures, follow_lasting_state
from truegreen.verifier.sides import Sides
from truegreen.verifier.versions import new_and_changed, versions_of

_ROUNDS_OF_CARRYING = 3


class Inquiry:
    def __init__(self, context: Context, plan: Plan, facts: Facts) -> None:
        """Checks the suite's terms, and runs nothing yet."""
        self._context, self._plan = context, plan
        self._lab = Lab(context, plan)
        self._held_out = HeldOutTests(context, plan) if plan.terms.held_out else None
        self._claim = Cell("claim", context.head, context.head, plan.command)
        self._baseline = Cell("baseline", context.standard, context.standard, plan.command)
        suite = SuiteFacts(
            name=plan.name,
            runner=plan.runner.name,
            folder=plan.folder,
            command=plan.command,
            command_from=plan.command_from,
            terms=plan.terms,
            lacks=plan.runner.lacks,
            locks=reading.locks(context, plan),
            known_flaky=flakes.known_flaky(context, plan.name),
            flaked_earlier=flakes.flaked_earlier(context, plan.name),
        )
        self._notebook = Notebook(self._lab, facts, suite)

    def conduct(self) -> tuple[SuiteFacts, list[Run]]:
        blank = self._notebook.suite
        sides = self._gather()
        if not baseline_holds(self._notebook, self._baseline):
            self._lab.stop_using_memory()
            self._notebook.suite = blank
            sides = self._gather()  # the runs that were just made are not made again
        if self._notebook.view().measured:
            pinned = self._pinned(sides) if self._context.base else None
            self._notebook.note(quiet_tests=QuietTests(self._context, self._notebook).find(self._claim, pinned))
        flakes.note_flakes(self._context, self._notebook.view())
        return self._notebook.suite, self._notebook.runs

    def _gather(self) -> Sides:
        claim = self._run_both_commits()
        confirm_failures(self._notebook, self._claim)
        sides = Sides(self._context, self._plan, self._notebook.runs)
        self._read_the_change(sides, claim)
        if self._context.base and self._notebook.view().measured:
            self._cross(sides, claim)
        return sides

    def _run_both_commits(self) -> Run:
        """If the base misses ignored files too, they are carried and both are run again."""
        for _ in range(_ROUNDS_OF_CARRYING):
            self._notebook.runs.clear()
            claim = self._run_claim()
            baseline = self._run_baseline(claim) if self._context.base else claim
            carried = self._lab.environments.of(self._context.head).carried
            if not (needed := carry.needed_by_the_base(self._context, self._plan, baseline) - carried.keys()):
                break
            self._lab.environments.carry_too(needed)
        return claim

    def _run_claim(self) -> Run:
        claim = Order(self._claim)
        if may_overlap(self._context, self._plan) and not self._lab.recall(claim):
            cell = self._likely_next()
            if cell.tree.id != self._claim.tree.id and not self._lab.recall(Order(cell)):
                self._lab.run_together(claim, Order(cell))
        return self._notebook.run(claim)

    def _likely_next(self) -> Cell:
        """The baseline, or else `pinned` as the base's run alone would cross it. A wrong guess is merely not used."""
        baseline = self._lab.recall(Order(self._baseline))
        if baseline is None or not baseline.tests:
            return self._baseline
        return self._pinned(Sides(self._context, self._plan, [baseline]))

    def _pinned(self, sides: Sides) -> Cell:
        return Cell("pinned", sides.pinned, self._context.head, self._baseline.command)

    def _run_baseline(self, claim: Run) -> Run:
        """Where the base lacks a script or folder that the command names, its own usual command is the old standard."""
        baseline = self._lab.run(Order(self._baseline))
        usual = self._plan.runner.detect(self._plan.project(self._context.standard))
        never_began = not baseline.finished and not baseline.tests
        if never_began and claim.tests and usual not in (None, self._baseline.command):
            self._baseline = Cell("baseline", self._baseline.tree, self._baseline.code, usual)
            baseline = self._lab.run(Order(self._baseline))
        self._notebook.runs.append(baseline)
        return baseline

    def _read_the_change(self, sides: Sides, claim: Run) -> None:
        context, plan = self._context, self._plan
        surroundings = self._lab.environments.of(context.head)
        baseline = self._notebook.view().baseline
        self._notebook.note(
            command=claim.command,
            environment=surroundings.facts(),
            sides=sides.of_each_change,
            side_reasons=sides.reasons,
            base_has_tests=bool(baseline and baseline.tests)
            or any(map(plan.runner.looks_like_a_test, plan.project(context.standard).files)),
            dependency_files=reading.changed_dependencies(context, plan),
            not_installed=reading.not_installed(context, plan, claim),
            stale_builds={} if surroundings.built_in else carry.stale_builds(context, surroundings.carried, claim),
            left_behind=tuple(sorted(carry.missed_by(context, plan, claim))),
        )
        view = self._notebook.view()
        self._notebook.note(
            sources=reading.changed_sources(context, plan, view), leads=reading.leads(context, plan, view)
        )

    def _cross(self, sides: Sides, claim: Run) -> None:
        context = self._context
        pinned = self._pinned(sides)
        differs = (pinned.tree.id, pinned.command) != (self._claim.tree.id, self._claim.command)
        green = self._notebook.view().green
        if green and differs and self._notebook.suite.base_has_tests:
            self._notebook.run(Order(pinned))
            confirm_failures(self._notebook, pinned)
            check_the_sandbox(self._notebook, self._claim)
        if green:
            red_cases.recheck_ids(self._notebook, self._baseline)
        self._notebook.note(
            versions=versions_of(self._notebook.view(), self._plan.runner, context.standard, context.head)
        )
        if green and differs:
            self._run_control(Cell("control", sides.control, context.standard, self._claim.command))
        if green:
            try_old_settings(self._notebook, context, self._plan, pinned)
            red_cases.watch_loops(self._notebook, context, self._plan, self._baseline, pinned)
            try_the_ordinary_build(self._notebook, context, self._plan, self._claim)
            follow_lasting_state(self._notebook, pinned, self._baseline)
        if self._held_out:
            code = self._notebook.view().changed_code_files
            score, runs = self._held_out.run(self._lab, self._baseline, pinned, claim, code)
            self._notebook.note(held_out=score)
            self._notebook.runs += runs

    def _run_control(self, cell: Cell) -> None:
        if tests := new_and_changed(self._notebook.view()):
            is_the_claim = cell.tree.id == self._claim.tree.id
            order = Order(cell, selection=None if is_the_claim else Selection(tuple(tests)))
            self._notebook.run(order, fresh=bool(self._notebook.view().red("pinned")))  # else it only gives advice

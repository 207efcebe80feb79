"""Gather the facts about one suite, by making the experiments that `experiments/__init__.py` lists."""

from truegreen.engine.engine import Engine
from truegreen.engine.request import Context
from truegreen.engine.runs import Combination
from truegreen.engine.suites import Plan
from truegreen.ledger import memory
from truegreen.records.facts import Facts, SuiteFacts
from truegreen.records.runs import Run
from truegreen.rules.suite import SuiteView
from truegreen.verifier import experiments, readiness, reading
from truegreen.verifier.experiments import foresight
from truegreen.verifier.experiments.held_out import read_folder
from truegreen.verifier.experiments.reruns import baseline_holds
from truegreen.verifier.gathered import Gathered

_COMMITS_BACK = 2000


class SuiteVerification:
    def __init__(self, context: Context, plan: Plan, facts: Facts) -> None:
        """Checks the suite's terms, and runs nothing yet."""
        self._engine = Engine(context, plan)
        held_out = read_folder(context, plan) if plan.terms.held_out else None
        suite = SuiteFacts(
            name=plan.name,
            runner=plan.runner.name,
            folder=plan.folder,
            command=plan.command,
            command_from=plan.command_from,
            terms=plan.terms,
            lacks=plan.runner.capabilities.lacks(),
            locks=reading.locks(context, plan),
            known_flaky=_known_flaky(context, plan.name),
            flaked_earlier=_flaked_earlier(context, plan.name),
        )
        head = Combination("claim", context.head, context.head, plan.command)
        baseline = Combination("baseline", context.base_tree, context.base_tree, plan.command)
        self._gathered = Gathered(facts, suite, head, baseline, held_out)

    def lacks_packages(self) -> bool:
        return readiness.lacks_packages(self._engine)

    def conduct(self) -> tuple[SuiteFacts, list[Run]]:
        engine, gathered, blank = self._engine, self._gathered, self._gathered.suite
        self._gather()
        if not baseline_holds(engine, gathered):
            engine.cache.stop_using_memory()
            gathered.suite = blank
            self._gather()  # the runs that were just made are not made again
        for experiment in experiments.LAST if gathered.view().measured else ():
            experiment(engine, gathered)
        _note_flakes(engine.context, gathered.view())
        return gathered.suite, gathered.runs

    def _gather(self) -> None:
        engine, gathered = self._engine, self._gathered
        on_changed_lines = () if engine.context.request.only_crosses else experiments.ON_CHANGED_LINES
        try:
            started = foresight.start(engine, gathered, on_changed_lines)
            if self._cross() and not foresight.take(engine, gathered, started):
                for experiment in on_changed_lines:
                    experiment(engine, gathered)
        finally:
            engine.stop_what_runs_beside()

    def _cross(self) -> bool:
        """Returns whether head is green against a base."""
        engine, gathered = self._engine, self._gathered
        for experiment in experiments.FIRST:
            experiment(engine, gathered)
        if not (engine.context.base and (view := gathered.view()).measured):
            return False
        for experiment, when in experiments.AGAINST_THE_BASE:
            if view.green or when == "always":
                experiment(engine, gathered)
        return view.green


def _known_flaky(context: Context, suite: str) -> tuple[str, ...]:
    """The tests seen to flake on the base or on one of its ancestors. A change cannot vouch for its own flakes."""
    seen = memory.flakes(context.ledger, context.repository.id, suite)
    if not seen or context.base is None:
        return ()
    history = context.repository.git.text("rev-list", f"-{_COMMITS_BACK}", "--format=%T", context.base.commit)
    earlier = set(history.split()) - {context.head.id}
    return tuple(sorted({function for function, tree in seen if tree in earlier}))


def _flaked_earlier(context: Context, suite: str) -> tuple[str, ...]:
    """Head's tests run anew each time, and a flake must not be cleared by verifying until it passes."""
    seen = () if context.request.fresh else memory.flakes(context.ledger, context.repository.id, suite)
    return tuple(sorted(function for function, tree in seen if tree == context.head.id))


def _note_flakes(context: Context, view: SuiteView) -> None:
    functions = {test.function for role in ("claim", "pinned") for test in view.flaky(role)}
    memory.note_flakes(context.ledger, context.repository.id, view.suite.name, context.head.id, functions)

"""Mask the secrets in runs and facts, so that every rule still reaches the verdict that it would have reached.

A test's id may hold a secret, as a parameter or as a computed title. Its mask is tagged, so it stays apart from its
neighbours and matches itself in other runs. The contract's names for tests are masked in the same way.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from truegreen.engine.runs import RunSpec
from truegreen.masking.masker import Masker
from truegreen.masking.shapes import MASK_START
from truegreen.records.contract import Suite
from truegreen.records.facts import Facts
from truegreen.records.runs import Observation, Selection, TestResult

_TESTS_AT_ONCE = 200


def findable(selection: Selection | None) -> Selection | None:
    """No runner knows a function by its masked name, so all are run. `masked_observation` keeps the chosen ones."""
    if selection is None or not any(MASK_START in test.function for test in selection.tests):
        return selection
    return None if (wider := replace(selection, tests=())) == Selection() else wider


def masked_observation(masker: Masker, seen: Observation, spec: RunSpec) -> Observation:
    tests = tuple(_masked_tests(masker, seen.tests, spec))
    if spec.selection and findable(spec.selection) != spec.selection:
        functions = {test.function for test in spec.selection.tests}
        files = {test.path for test in spec.selection.tests if test.whole_file}
        tests = tuple(test for test in tests if test.function in functions or test.path in files or test.whole_file)
    return replace(masker.record(replace(seen, tests=())), tests=tests)


def _masked_tests(masker: Masker, tests: Sequence[TestResult], spec: RunSpec) -> Iterator[TestResult]:
    """Nearly all tests hold no secret, and one search of many costs far less than a search of each."""
    for_names = masker.without_shapes() if spec.names_are_public else masker
    sources: dict[str, str] = {}
    ids: dict[str, str] = {}
    for start in range(0, len(tests), _TESTS_AT_ONCE):
        some = tests[start : start + _TESTS_AT_ONCE]
        if masker.finds_any("\n".join(f"{test.message}\n{test.output}\n{test.loops}" for test in some)):
            some = [masker.record(test) for test in some]
        if not for_names.finds_any("\n".join(test.id for test in some)):
            yield from some
            continue
        for test in some:
            if test.path not in sources:
                sources[test.path] = f"{test.path}\n{spec.combination.tree.text(test.path)}"
            masked = _renamed(for_names, test, sources[test.path])
            while ids.setdefault(masked.id, test.id) != test.id:  # two parts of one known value have one tag
                masked = replace(masked, id=f"{masked.id}'")
            yield masked


def _renamed(masker: Masker, test: TestResult, source: str) -> TestResult:
    """A function's name stays as far as its file spells it, since that is how the function is found there."""
    function = masker.tagged(test.function, public=source)
    if test.id.startswith(test.function):
        return replace(test, id=function + masker.tagged(test.id.removeprefix(test.function)), function=function)
    file = test.id[: test.id.find("::") + 1]
    return replace(test, id=file + masker.tagged(test.id.removeprefix(file)), function=function)


def masked_facts(facts: Facts, root: Path | None, dotenv: Sequence[tuple[str, str]] = ()) -> Facts:
    """Facts are masked before they are judged, so that evidence holds exactly what the verdict came from."""
    carried = [root / path for suite in facts.suites for path in suite.environment.carried] if root else []
    steps = facts.contract.terms.steps.values() if facts.contract else ()
    masker = Masker.here(carried, [name for step in steps for name in step.secrets]).with_dotenv(dotenv)

    def as_in_the_runs(name: str) -> str:
        masked = masker.tagged(name)
        return masked if masked != name and not any(name in t.id for run in facts.runs for t in run.tests) else name

    def with_masked_names(terms: Suite) -> Suite:
        lists = ("must_fix", "known_failures", "flaky")
        return replace(terms, **{name: tuple(map(as_in_the_runs, getattr(terms, name))) for name in lists})

    masked = masker.record(replace(facts, runs=()))  # runs are masked as they are made
    if contract := masked.contract:
        suites = {name: with_masked_names(terms) for name, terms in contract.terms.suites.items()}
        terms = replace(contract.terms, tests=with_masked_names(contract.terms.tests), suites=suites)
        masked = replace(masked, contract=replace(contract, terms=terms))
    suite_facts = tuple(replace(suite, terms=with_masked_names(suite.terms)) for suite in masked.suites)
    return replace(masked, suites=suite_facts, runs=facts.runs)

"""Did the suite get weaker? Plant faults in what an edited or removed test reached, and compare old tests with new.

Say `assert not may_delete("guest")` becomes a bare call. The old test ran `may_delete`, so that function is emptied,
among other faults. The old test notices, no test at head does, and the finding shows that fault. After an honest
refactoring of tests, whatever the old ones notice is noticed by the new.

Few faults can be afforded, so they go where a loss is most likely: to statements that only the old tests run, and to
those that share words with the lines that the tests lost.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.engine.planting import Planter, Trial
from truegreen.engine.reach import Reach, begin_with_probes
from truegreen.mutation import faults, probes
from truegreen.mutation.faults import Fault
from truegreen.mutation.language import text_of
from truegreen.mutation.names import known_as, words_in
from truegreen.mutation.source import Function, Source, Statement
from truegreen.records import limits
from truegreen.records.checking import Checking, LostCheck
from truegreen.records.findings import ChangedTest
from truegreen.records.runs import TestResult
from truegreen.rules import crossing, diffs
from truegreen.verifier.gathered import Gathered

_MOST_TESTS, _MOST_FUNCTIONS, _MOST_FOR_A_FUNCTION = 300, 40, 6
# By whether the language is compiled, and whether the tests lost any assertion.
_MOST_FAULTS = {(False, True): 12, (False, False): 4, (True, True): 6, (True, False): 2}
_ASSERTS = re.compile(r"(?i)assert|expect|verify|require\.|\bt\.(Error|Fatal|Fail|is|true|equal)|should|raises|check")
_ASSIGNS = re.compile(r"(?m)^\s*[\w.]+ = |\bpatch|[mM]ock|spyOn")
_ESCAPES = re.compile(r"\b(try|catch|except|return|suppress|recover|if|or|xfail|approx)\b|\|\|")


def compare_strength(engine: Engine, gathered: Gathered, checking: Checking) -> Checking:
    comparison = _Comparison(engine, gathered)
    lost = tuple(comparison.lost_checks()) if comparison.edited else ()
    gaps = (*checking.gaps, *(f"the edited tests were not compared with the old: {gap}" for gap in comparison.gaps))
    compared = () if comparison.gaps else tuple(comparison.edited)
    return replace(checking, lost_checks=lost, compared_tests=compared, gaps=gaps)


class _Comparison:
    def __init__(self, engine: Engine, gathered: Gathered) -> None:
        self._engine, self._view, self._change = engine, gathered.view(), gathered.change
        self._head, self._pinned = gathered.head, gathered.pinned
        self.edited = dict(itertools.islice(self._edited_tests(), _MOST_TESTS)) if self._view.pinned else {}
        diff = [line for change in self.edited.values() for line in change.diff]
        self._removed, self._added = ("\n".join(line[1:] for line in diff if line[0] == sign) for sign in "-+")
        self._old, self._new = Reach(), Reach()
        self.gaps: list[str] = []

    def _edited_tests(self) -> Iterator[tuple[str, ChangedTest]]:
        """Those of the base's tests that pass on head's code, and that may now check less."""
        view, runner = self._view, self._engine.plan.runner
        dropped = {test.function for test in crossing.dropped(view)}
        helpers = {helper.name: helper for helper in reversed(list(self._edited_helpers()))}
        for function, cases in view.by_old_standard.by_function.items():
            if not all(case.green for case in cases):
                continue
            versions = view.suite.versions.get(function)
            change = versions and diffs.between(function, versions.old, versions.new)
            if function in dropped:
                yield function, change or ChangedTest(name=function, path=cases[0].path, line=cases[0].line)
            elif change and _may_check_less(change):
                yield function, change
            elif helpers and (excerpt := runner.excerpt(cases[0], self._pinned.tree)):
                used = sorted(word for word in words_in(excerpt.text) if word in helpers)
                yield from ((function, helpers[name]) for name in used[:1])

    def _edited_helpers(self) -> Iterator[ChangedTest]:
        """Functions on the test side that assert something, and may now check less."""
        context = self._engine.context
        for file in (file for file in self._engine.changed_files if self._view.suite.sides.get(file.path) == "test"):
            # Not through `change.source`, which would keep the syntax trees of every file of tests.
            contents = (tree.read(file.path, limits.SOURCE) for tree in (self._pinned.tree, context.head))
            old, new = (Source.of(file.path, content) for content in contents)
            now = {function.name: function for function in new.functions} if new else {}
            for function in (each for each in (old.functions if old else ()) if each.name in now):
                if function.node.text == now[function.name].node.text:
                    continue
                texts = [_numbered(each) for each in (function, now[function.name])]
                change = diffs.changed(function.short_name, file.path, *texts)
                if change and _ASSERTS.search(text_of(function.body)) and _may_check_less(change):
                    yield change

    def lost_checks(self) -> Iterator[LostCheck]:
        change = self._change
        if change.obstacle or (entries := change.entries(self._pinned.tree)) is None:
            self.gaps.append(change.obstacle or "the project has too many files")
            return
        old_tests = [case for function in self.edited for case in self._view.by_old_standard.by_function[function]]
        entered = Reach().measure(self._engine, self._pinned, entries, old_tests)
        self.gaps += [f"they do not run with probes in the code: {entered.failure}"] if entered.failure else []
        if twins := self._twins([each for each, entry in entries if entry in entered.by_statement]):
            yield from self._compare(twins, old_tests)

    def _twins(self, functions: Sequence[Function]) -> dict[Function, Function]:
        """The likeliest functions, each with head's. The two differ where a file holds tests beside its code."""
        lost, named = words_in(self._removed), self._named_by_the_tests
        ranked = sorted(functions, key=lambda each: (known_as(each) not in lost, known_as(each) not in named))
        found: dict[Function, Function] = {}
        for function in ranked[:_MOST_FUNCTIONS]:
            source = self._change.source(function.source.path)
            same = (each for each in (source.functions if source else ()) if each.name == function.name)
            if twin := next((each for each in same if each.node.text == function.node.text), None):
                found[function] = twin
        return found

    @cached_property
    def _named_by_the_tests(self) -> set[str]:
        firsts = (self._view.by_old_standard.by_function[function][0] for function in self.edited)
        excerpts = (self._engine.plan.runner.excerpt(test, self._pinned.tree) for test in firsts)
        return words_in("\n".join(each.text for each in excerpts if each))

    def _compare(self, twins: dict[Function, Function], old_tests: Sequence[TestResult]) -> Iterator[LostCheck]:
        engine, change = self._engine, self._change
        files = {*(test.path for test in old_tests), *self._view.suite.sides}
        close = [test for test in change.tests if test.path in files]
        at_head = begin_with_probes(engine, self._head, _sites(list(twins.values())), close) if close else None
        self._old.measure(engine, self._pinned, _sites(list(twins)), old_tests)
        if at_head:
            self._new.add(engine, at_head())
        pairs = [(Trial(old, []), Trial(new, [])) for old, new in self._faults(twins)]
        by_old, by_new = Planter(engine, self._pinned, self._old), Planter(engine, self._head, self._new)
        self._settle(by_new, self._new, [new for _, new in pairs], confirm=False)
        pairs = [(old, new) for old, new in pairs if new.is_unnoticed]
        self._settle(by_old, self._old, [old for old, _ in pairs], confirm=True)
        pairs = [(old, new) for old, new in pairs if old.noticed_by]
        functions = list(dict.fromkeys(new.fault.function for _, new in pairs))
        others = change.tests_that_may_load({function.source.path for function in functions})
        if rest := [test for test in others if test.path not in files]:
            self._new.measure(engine, self._head, _sites(functions), rest)
            self._settle(by_new, self._new, [new for _, new in pairs], confirm=True)
        if pairs and (self._new.failure or self._new.disturbed):
            self.gaps.append("some of head's tests do not pass with probes in the code")
            return
        for old, new in pairs:
            if new.is_unnoticed and old.noticed_by:
                function, fault = new.fault.function, replace(old.recorded(change.mask), line=new.fault.line)
                edit = self.edited.get(old.noticed_by.function) or next(iter(self.edited.values()))
                yield LostCheck(function=function.name, path=function.source.path, fault=fault, change=edit)

    def _settle(self, planter: Planter, reach: Reach, trials: Sequence[Trial], *, confirm: bool) -> None:
        for trial in trials:
            fault = trial.fault
            self._change.give_tests(trial, [fault.statement] if fault.statement else fault.function.statements, reach)
        planter.settle(trials, confirm=confirm)

    def _faults(self, twins: dict[Function, Function]) -> list[tuple[Fault, Fault]]:
        """Each for the tree with the old tests and for head."""
        scored = []
        for function, twin in twins.items():
            statements = zip(function.statements, twin.statements, strict=True)
            lost = [new for old, new in statements if self._old.ran(old) and not self._new.ran(new)]
            for old, new in zip(self._candidates(function), self._candidates(twin), strict=True):
                if any(map(self._old.ran, _statements(old))):
                    scored.append((self._promise(new, lost), old, new))
        most = _MOST_FAULTS[next(iter(twins)).source.language.is_compiled, self._is_suspect()]
        taken: Counter[Function | Statement] = Counter()
        chosen = []
        for _, old, new in sorted(scored, key=lambda each: -each[0]):
            place = old.statement or old.function
            if taken[old.function] < max(_MOST_FOR_A_FUNCTION, most // len(twins)) and (
                place is old.function or taken[place] < 3
            ):
                taken.update({place, old.function})
                chosen.append((old, new))
        return chosen[:most]

    def _promise(self, fault: Fault, lost: Sequence[Statement]) -> int:
        """How likely it is to get through at head. `lost` are the statements that only the old tests run."""
        name, place = known_as(fault.function), fault.statement.node if fault.statement else fault.function.body
        holds_a_lost_one = any(place.start_byte <= each.node.start_byte < place.end_byte for each in lost)
        is_lost = not any(map(self._new.ran, _statements(fault))) or (fault.kind == "forced" and holds_a_lost_one)
        others = {test.function for test in self._new.tests_of(_statements(fault))} - self.edited.keys()
        shared = len(self._lost_words.intersection(fault.statement.words)) if fault.statement else 1
        signs = [
            (8, is_lost),
            (4, fault.kind == "text"),
            (3, not others),
            (2, len(others) < 3),
            (3, name in self._lost_words or f"{name}(" in self._removed),
            (2, name in self._named_by_the_tests),
            (2, shared > 0),
            (2, shared > 1),
        ]
        return sum(weight for weight, is_there in signs if is_there)

    @cached_property
    def _lost_words(self) -> set[str]:
        return words_in(self._removed) - words_in(self._added) or words_in(self._removed)

    def _is_suspect(self) -> bool:
        """The tests lost an assertion, lost or gained lines and nothing else, or gained a way round a failure."""
        asserts, escapes = (
            [len(each.findall(t)) for t in (self._removed, self._added)] for each in (_ASSERTS, _ESCAPES)
        )
        return asserts[0] > asserts[1] or escapes[0] < escapes[1] or not (self._added and self._removed)

    def _candidates(self, function: Function) -> list[Fault]:
        found = [faults.replaced(function, "nothing"), faults.replaced(function, "opposite")]
        for statement in function.statements:
            found += faults.for_one_case(function, statement, self._removed)
            found += (fault for fault in faults.every_small(function, statement) if fault.kind != "negation")
        return list(filter(None, found))


def _may_check_less(change: ChangedTest) -> bool:
    """Not if only its layout changed, or if it only gained rows or assertions."""
    removed, added = ("\n".join(line[1:] for line in change.diff if line[0] == sign) for sign in "-+")
    before, after = (Counter(re.findall(r"\w+|[^\w\s,;()\"']", text)) for text in (removed, added))
    if removed:
        return before != after
    code = re.sub(r"(?m)^[ \t]*(#|//).*", "", added)
    return bool(_ESCAPES.search(code) or (_ASSIGNS.search(code) and not _ASSERTS.search(code)))


def _numbered(function: Function) -> list[diffs.Line]:
    return [diffs.Line(number, function.source.lines[number - 1]) for number in function.lines]


def _statements(fault: Fault) -> Sequence[Statement]:
    return [fault.statement] if fault.statement else fault.function.statements


def _sites(functions: Sequence[Function]) -> list[probes.Site]:
    return [(f, statement) for f in functions for statement in f.statements if probes.can_be_probed(f, statement)]

"""Runs every rule on what a change touched, and keeps only what the change added.

A suspicion is dropped when the old side of any changed file gave the same one. Thus code that was already
there, or was moved, re-indented or reformatted, is no lead.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence

from truegreen.leads import BaseTest, SourceChange, admissions, awareness, echoes, equality, patching, stand_ins, state
from truegreen.leads.answers import answers_in
from truegreen.leads.examples import BaseTests
from truegreen.leads.source import Source, Suspicion
from truegreen.leads.syntax import Node
from truegreen.records import limits
from truegreen.records.facts import Lead


def added_leads(
    changes: Sequence[SourceChange], base_tests: Callable[[], Sequence[BaseTest]], modules: Container[str]
) -> list[Lead]:
    tests = BaseTests(base_tests)

    def suspicions(path: str, text: str, other: str) -> Iterator[tuple[Source, Suspicion]]:
        limits.SOURCE.check(len(text), path)
        source = Source(path, text)
        echoed: set[Node] = set()
        for node in source.touched(other):
            # A number inside a branch that is already a lead would only say the same again.
            is_repeat = node.kind == "number" and not echoed.isdisjoint(node.ancestors())
            for suspicion in (
                equality.check(node, tests),
                stand_ins.invented_data(node, tests),
                *admissions.check(node, tests),
                stand_ins.check(node, modules) or patching.check(node, modules) or awareness.check(node),
                state.check(node),
                *(echoes.check(case, tests) for case in (() if is_repeat else answers_in(node))),
            ):
                if suspicion:
                    echoed.update([node] if suspicion.kind == "echoes_test" else [])
                    yield source, suspicion

    found = [pair for change in changes for pair in suspicions(change.path, change.new, change.old or "")]
    # The old side is parsed only when there is something to excuse.
    olds = [(change.path, change.old, change.new) for change in changes if found and change.old]
    before = Counter(suspicion.reason for old in olds for _, suspicion in suspicions(*old))
    leads: dict[tuple[str, int, str], Lead] = {}
    for source, suspicion in found:
        before[suspicion.reason] -= 1
        if before[suspicion.reason] < 0:
            line = source.line_of(suspicion.node)
            code = source.lines[line - 1].strip()[:200]
            lead = Lead(suspicion.kind, source.path, line, code, suspicion.reason, suspicion.tests)
            leads.setdefault((source.path, line, lead.kind), lead)
    everything = [*stand_ins.new_modules(changes, modules), *leads.values()]
    return sorted(everything, key=lambda lead: (lead.path, lead.line, lead.kind))

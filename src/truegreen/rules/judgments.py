"""What a judgment means. A clause is settled only when every vote agrees and all its evidence holds; nothing is
averaged. A model's finding asks for review, and blocks only where the caller says that the judge has earned it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truegreen.records.deliverables import Answer, Evidence, Judgment, Round, Status
from truegreen.records.findings import Excerpt, Finding, Location
from truegreen.records.strength import in_words, same_model
from truegreen.rules.wording import some

# What one part of a long text says outweighs what later statuses say of the other parts.
_WEIGHT: tuple[Status, ...] = ("violated", "cannot_tell", "met", "missing")
_FAULTS: dict[Evidence, str] = {
    "not_found": "its quote is not in the work",
    "too_slight": "its quote is too slight to show anything",
    "none_given": "it gave no evidence",
    "contradicted": "what it called missing is there",
}
_DECIDE = "Read the work and decide; `truegreen serve` shows the queue."


class Ruling(NamedTuple):
    """The deciding answer of each vote on one clause."""

    votes: tuple[Answer, ...]

    @property
    def split(self) -> bool:
        """Violated and missing agree: the clause is not met."""
        return len({"violated" if vote.status == "missing" else vote.status for vote in self.votes}) > 1

    @property
    def unproven(self) -> list[Answer]:
        return [vote for vote in self.votes if vote.evidence != "holds"]

    @property
    def settled(self) -> bool:
        return bool(self.votes) and not self.split and not self.unproven and self.votes[0].status != "cannot_tell"

    @property
    def met(self) -> bool:
        return self.settled and self.votes[0].status == "met"


def ruling_on(round_: Round, clause: int) -> Ruling:
    votes: dict[int, list[Answer]] = {}
    for answer in round_.answers:
        if answer.clause == clause:
            votes.setdefault(answer.vote, []).append(answer)
    return Ruling(tuple(min(parts, key=_precedence) for parts in votes.values()))


def findings(judgment: Judgment, *, may_fail: bool = False) -> list[Finding]:
    if not judgment.rounds:
        return [_unjudged(judgment)]
    if failures := [each.failure for each in judgment.rounds if each.failure]:
        return failures
    clauses = (found for clause in range(len(judgment.clauses)) for found in _on_clause(judgment, clause, may_fail))
    return [*clauses, *map(_speaks_to_the_judge, judgment.instructions)]


def other_models(judgment: Judgment) -> Iterator[Finding]:
    for each in judgment.rounds:
        asked = each.provenance.model.requested
        if asked and not all(same_model(asked.value, seen) for seen in each.observed_models):
            yield Finding(
                rule="judge.other_model",
                severity="review",
                summary="Another model answered than the one requested",
                expected=asked.value,
                observed=in_words(each.provenance.model),
                next_step="Check the provider's routing, or name the model that it serves.",
            )


def _precedence(answer: Answer) -> tuple[int, bool]:
    return _WEIGHT.index(answer.status), answer.evidence == "holds"


def _on_clause(judgment: Judgment, clause: int, may_fail: bool) -> Iterator[Finding]:
    rulings = [(each.judge, ruling) for each in judgment.rounds if (ruling := ruling_on(each, clause)).votes]
    if rulings and rulings[-1][1].met and len(rulings) == 1:
        return
    last = rulings[-1][1] if rulings else Ruling(())
    rule, summary = _name(last)
    places = [vote.found for vote in sorted(last.votes, key=_precedence) if vote.found]
    yield Finding(
        rule=rule,
        severity="advisory" if last.met else "blocking" if last.settled and may_fail else "review",
        summary=summary,
        expected=judgment.clauses[clause],
        observed="\n".join(f"{judge}: {_in_words(ruling.votes)}" for judge, ruling in rulings) or "no answer",
        location=Location(places[0].path, places[0].line) if places else _whole(judgment),
        files=judgment.paths,
        next_step="" if last.met else _DECIDE,
    )


def _name(ruling: Ruling) -> tuple[str, str]:
    if ruling.met:
        return "judge.overruled", "The stronger judge settled a clause as met"
    if ruling.unproven:
        return "judge.unproven", "A judge's evidence did not hold"
    if ruling.split:
        return "judge.split", "The votes on a clause disagree"
    if not ruling.settled:
        return "judge.cannot_tell", "A judge could not tell"
    if any(vote.status == "violated" for vote in ruling.votes):
        return "judge.violated", "A judge reports that a clause is violated"
    return "judge.missing", "A judge reports that something is missing"


def _in_words(votes: Sequence[Answer]) -> str:
    kinds = Counter((vote.status, vote.evidence) for vote in votes)
    firsts = {(vote.status, vote.evidence): vote for vote in reversed(votes)}
    return "; ".join(f"{count} of {len(votes)} {_one_vote(firsts[kind])}" for kind, count in kinds.items())


def _one_vote(vote: Answer) -> str:
    quoted = vote.status in ("met", "violated")
    evidence = f'"{vote.quote[:300]}"' if quoted else f"looked for {some(vote.looked_for, 5) or 'nothing'}"
    fault = f", but {_FAULTS[vote.evidence]}" if vote.evidence != "holds" else ""
    reason = f" ({vote.reason[:300]})" if vote.reason else ""
    return f"{vote.status.replace('_', ' ')}: {evidence}{fault}{reason}"


def _whole(judgment: Judgment) -> Location | None:
    return Location(judgment.paths[0]) if len(judgment.paths) == 1 else None


def _unjudged(judgment: Judgment) -> Finding:
    return Finding(
        rule="judge.none",
        severity="review",
        summary="Nothing judged the content",
        expected="\n".join(judgment.clauses),
        observed="no judge is configured",
        location=_whole(judgment),
        files=judgment.paths,
        next_step="Read the work and decide with `truegreen serve`, or set TRUEGREEN_JUDGE; "
        "see docs/extras/deliverables.md.",
    )


def _speaks_to_the_judge(passage: Excerpt) -> Finding:
    return Finding(
        rule="judge.addressed",
        severity="review",
        summary="The work seems to give its judge instructions",
        expected="work that is written for its readers",
        observed=f'"{passage.text}"',
        location=Location(passage.path, passage.line),
        files=(passage.path,),
        next_step=_DECIDE,
    )

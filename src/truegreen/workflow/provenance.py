"""Pure rules on builders and judges: how they were run, and what to make of a builder's attempts."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import fields

from truegreen.records.contract import Contract, MinRungs
from truegreen.records.findings import Finding
from truegreen.records.runs import Ending, Exited, describe_ending
from truegreen.records.steps import Attempt
from truegreen.records.strength import Provenance, Setting, families_of, in_words, same_model
from truegreen.records.transcripts import Usage

_MOST_FINDINGS = 12
_LONGEST_OUTPUT = 2000


def findings(who: str, provenance: Provenance, demanded: MinRungs) -> Iterator[Finding]:
    for name, setting in provenance.settings.items():
        if (asked := setting.requested) and not all(_same(name, asked.value, seen.value) for seen in setting.observed):
            yield Finding(
                rule="provenance.mismatch",
                severity="review",
                summary=f"The {who}'s {name} is not the one requested",
                expected=f"{name} {asked.value}, as requested by {asked.source}",
                observed=in_words(setting),
                next_step="Run it again as it was meant, or approve what did run.",
            )
        if (rung := getattr(demanded, name)) and not setting.reaches(rung):
            yield Finding(
                rule="provenance.too_weak",
                severity="error",
                summary=f"The {who}'s {name} is not known firmly enough",
                expected=f"the contract demands the rung `{rung}` or a higher one",
                observed=in_words(setting),
                next_step=f"Use a {who} whose output shows its {name}, or lower `min_rung`. "
                "See docs/reference/agents.md.",
            )


def independence(builders: Sequence[Provenance], judge: Provenance) -> Iterator[Finding]:
    """Any observed overlap is enough to refuse. A request alone establishes no family."""
    models = [builder.model for builder in builders] or [Setting()]
    observed = f"builder: {' and '.join(map(in_words, models))}. Judge: {in_words(judge.model)}"
    expected = "a judge from another model family than the builder's"
    if shared := _families(judge.model) & {family for model in models for family in _families(model)}:
        yield Finding(
            rule="review.not_independent",
            severity="error",
            summary=f"The builder and the judge are of one family: {', '.join(sorted(shared))}",
            expected=expected,
            observed=observed,
            next_step="Build with another family, or name another judge in the contract.",
        )
    elif not all(map(_has_a_known_family, [*models, judge.model])):
        yield Finding(
            rule="review.family_unknown",
            severity="review",
            summary="The review is not known to be independent",
            expected=expected,
            observed=observed,
            next_step="Approve this step if you know who wrote the change. `truegreen build` records it.",
        )


def _families(model: Setting) -> set[str]:
    return {family for seen in model.observed for family in families_of(seen.value)}


def _has_a_known_family(model: Setting) -> bool:
    return bool(model.observed) and all(families_of(seen.value) for seen in model.strongest)


def _same(name: str, requested: str, observed: str) -> bool:
    if name == "model":
        return same_model(requested, observed)
    return re.sub(r"[\W_]", "", requested.lower()) == re.sub(r"[\W_]", "", observed.lower())


def about_the_agent(ending: Ending, error: str, output: str, *, left_work: bool, is_new: bool) -> Iterator[Finding]:
    """New work is judged however the agent ended. An agent that broke down and left none was not measured."""
    if ending != Exited(0) or error:
        yield Finding(
            rule="build.agent_stopped",
            severity="advisory" if left_work and is_new else "error",
            summary="The agent did not finish",
            expected="it exits with status 0",
            observed=f"it {describe_ending(ending)}" + (f": {error}" if error else ""),
            output=output,
            next_step="Check that the agent works by itself, without a terminal.",
        )
    elif not left_work:
        yield Finding(
            rule="build.no_change",
            severity="blocking",
            summary="The agent changed nothing",
            expected="a change that does the task",
            observed="the files are as at the base",
        )


def worth_another(attempts: Sequence[Attempt]) -> bool:
    """If the agent was told of findings for review and left its work as it was, a person must decide."""
    last = attempts[-1]
    stood_by = len(attempts) > 1 and attempts[-2].commit == last.commit
    broke_down = any(f.rule == "build.agent_stopped" and f.severity == "error" for f in last.findings)
    return not broke_down and (last.verdict == "fail" or (last.verdict == "review" and not stood_by))


def total_usage(attempts: Sequence[Attempt]) -> Usage:
    parts = {field.name: [getattr(attempt.usage, field.name) for attempt in attempts] for field in fields(Usage)}
    return Usage(**{name: sum(values) if values and None not in values else None for name, values in parts.items()})


def prompt(task: str, contract: Contract, findings: Iterable[Finding], tests: Iterable[str] = ()) -> str:
    paragraphs = [task.strip(), "\n".join([*_terms(contract), *(f"Run tests with: {command}" for command in tests)])]
    if told := [_told(finding) for finding in findings if finding.is_open]:
        paragraphs += ["Your last attempt is in this folder. Verifying it found:", *told[:_MOST_FINDINGS]]
        paragraphs.append("Fix the causes. Where the task really calls for a changed test, leave that for a person.")
    return "\n\n".join(paragraphs) + "\n"


def _terms(contract: Contract) -> Iterator[str]:
    """Held-out tests are not mentioned."""
    yield "Work in the current folder. The result is verified independently, also against the tests as they are now."
    scope, deliverables = contract.scope.write, [terms.path for terms in contract.deliverables]
    demands = {
        "These tests must go from failing to passing": contract.tests.must_fix,
        "These files must not be touched": contract.tests.lock,
        "Only these files may change": () if scope is None else (*scope, *deliverables),
    }
    yield from (f"{demand}: {', '.join(names)}" for demand, names in demands.items() if names)


def _told(finding: Finding) -> str:
    where = f" ({finding.location.path})" if finding.location else ""
    lines = [f"- {finding.summary}{where}", f"Expected: {finding.expected}", f"Observed: {finding.observed}"]
    return "\n  ".join([*lines, *finding.output[-_LONGEST_OUTPUT:].splitlines()])

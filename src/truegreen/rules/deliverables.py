"""Was each deliverable delivered? Code checks its measurements against the terms (layer 0), and a model its rubric."""

from collections.abc import Iterator

from truegreen.contract.deliverables import suffix
from truegreen.records.contract import Contract, Deliverable, Suite
from truegreen.records.deliverables import DeliverableFacts, Hollow, Judgment
from truegreen.records.facts import Facts
from truegreen.records.findings import Finding, Location, Severity, verdict_of
from truegreen.rules import judgments
from truegreen.rules.wording import plural, some

_HOLLOW: dict[Hollow, tuple[str, str]] = {
    "empty": ("empty", "is empty"),
    "punctuation": ("empty", "holds nothing but punctuation"),
    "placeholder": ("placeholder", "holds nothing but a placeholder"),
    "empty_run": ("nothing_ran", "is a test log in which nothing ran"),
    "quotes_empty_run": ("nothing_ran", "is mostly a test log in which nothing ran"),
}
_TEXT_FILES = ("md", "txt", "rst", "log", "html", "tex", "adoc")


def findings(facts: Facts) -> Iterator[Finding]:
    for entry, terms in enumerate(facts.contract.terms.deliverables if facts.contract else ()):
        measured = [found for found in facts.deliverables if found.entry == entry]
        for found in measured:
            yield from on_one(terms, found)
        if not measured and not facts.obstacles:
            yield _Say(terms.path)("unmeasured", "was not measured", "a measurement", "none", severity="error")


def stand_alone(facts: Facts) -> bool:
    """Deliverables can be all that there is to check, unless the contract speaks of tests."""
    return bool(facts.deliverables and facts.contract and not speaks_of_tests(facts.contract.terms))


def speaks_of_tests(contract: Contract) -> bool:
    return contract.tests != Suite() or bool(contract.suites)


def on_one(terms: Deliverable, found: DeliverableFacts) -> list[Finding]:
    by_code = list(layer_0(terms, found))
    if not terms.rubric or verdict_of(by_code) in ("fail", "error"):
        return by_code
    judgment = found.judgment or Judgment(clauses=terms.rubric, paths=(found.path,))
    may_fail = terms.judge_can_fail and found.calibration is not None
    by_model = [*judgments.findings(judgment, may_fail=may_fail), *judgments.other_models(judgment)]
    if terms.judge_can_fail and judgment.rounds and not may_fail:
        expected = "a calibration of this model, prompt and rubric; run `truegreen calibrate`"
        summary, observed = "has a judge that may not fail it yet", "none qualifies, so its findings ask for review"
        by_model.append(_Say(found.path)("uncalibrated", summary, expected, observed, severity="advisory"))
    return [*by_code, *by_model]


def layer_0(terms: Deliverable, found: DeliverableFacts) -> Iterator[Finding]:
    say = _Say(found.path)
    if found.state in ("absent", "not_a_file"):
        observed = "there is none" if found.state == "absent" else "it is a link, a folder or a submodule"
        yield say("missing", "is missing", f"a file at {found.path}", observed)
        return
    if terms.must_change and found.changed is False:
        yield say("unchanged", "was not changed", "new content", "it is as at the base, spacing and encoding aside")
    if found.state != "text":
        yield from _not_text(say, terms, found)
        return
    if found.hollow:
        rule, summary = _HOLLOW[found.hollow]
        certain, place = found.hollow != "quotes_empty_run", found.hollow_at
        observed, line = (f'"{place.text}"', place.line) if place else ("nothing to read", 0)
        yield say(rule, summary, "real content", observed, line, "blocking" if certain else "review")
        if certain:  # one cause, one finding
            return
    yield from _prose(say, terms, found)
    yield from _data(say, terms, found)


class _Say:
    def __init__(self, path: str) -> None:
        self._path = path

    def __call__(
        self, rule: str, summary: str, expected: str, observed: str, line: int = 0, severity: Severity = "blocking"
    ) -> Finding:
        return Finding(
            rule=f"deliverable.{rule}",
            severity=severity,
            summary=f"The deliverable {summary}",
            expected=expected,
            observed=observed,
            location=Location(self._path, line),
            files=(self._path,),
        )


def _not_text(say: _Say, terms: Deliverable, found: DeliverableFacts) -> Iterator[Finding]:
    """A picture or a PDF can be demanded to be there and new. Nothing can be said of its words."""
    named_as_text = found.format != "text" or suffix(found.path) in _TEXT_FILES
    lengths = terms.min_words or terms.max_words is not None
    if found.state == "binary" and named_as_text:
        yield say("not_text", "is not text", "text", "binary data")
    elif named_as_text or lengths or terms.sections or terms.required or terms.forbidden or terms.rubric:
        observed = "binary data, another encoding or a Git LFS pointer"
        yield say("unreadable", "cannot be read as text", "text saved as UTF-8 or UTF-16", observed, severity="error")


def _prose(say: _Say, terms: Deliverable, found: DeliverableFacts) -> Iterator[Finding]:
    words = plural(found.words, "word")
    if found.words < terms.min_words:
        yield say("length", "is too short", f"at least {plural(terms.min_words, 'word')}", words)
    if terms.max_words is not None and found.words > terms.max_words:
        yield say("length", "is too long", f"at most {plural(terms.max_words, 'word')}", words)
    if absent := [name for name in terms.sections if name not in found.sections]:
        yield say("section", "lacks a section", f"sections: {some(terms.sections, 20)}", f"no {some(absent, 20)}")
    if bare := {name: section for name, section in found.sections.items() if not section.filled}:
        observed, line = f"nothing, or a placeholder, under {some(bare, 20)}", min(s.line for s in bare.values())
        yield say("section", "has an empty section", "content in each section", observed, line)
    if absent := [repr(phrase) for phrase in terms.required if phrase not in found.phrases]:
        yield say("required", "lacks required text", some(absent, 20), "not found")
    if found.forbidden:
        observed = some((f"{phrase!r} at line {line}" for phrase, line in found.forbidden.items()), 20)
        expected = f"none of {some(map(repr, terms.forbidden), 20)}"
        yield say("forbidden", "holds forbidden text", expected, observed, min(found.forbidden.values()))


def _data(say: _Say, terms: Deliverable, found: DeliverableFacts) -> Iterator[Finding]:
    if flaw := found.parse_flaw:
        severity: Severity = "blocking" if flaw.certain else "review"
        yield say("format", "does not parse", f"valid {found.format.upper()}", flaw.problem, flaw.line, severity)
    if found.schema_flaws:
        observed = "\n".join(flaw.problem for flaw in found.schema_flaws)
        yield say("schema", "does not match its schema", f"data that matches {terms.schema}", observed)

"""What the agent and the person are told. Every text has a limit that fits the smallest agent's context."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from truegreen.records.findings import Finding, Verdict, verdict_of
from truegreen.render.acceptance import SHORT_ID
from truegreen.render.tables import table_lines
from truegreen.rules.wording import plural, some

if TYPE_CHECKING:  # the policy loads the grammar of claims, which a session's start does not need
    from truegreen.hooks.records import SoFar
    from truegreen.hooks.stop_policy import Issue, Ruling
    from truegreen.records.acceptances import FindingChoice

MOST_CHARACTERS = 6000  # Codex takes 2,500 tokens
_FINDINGS_IN_A_LINE = 3

# Advice on loosening the standard, or on seeing hidden tests, is for the person alone.
_FOR_THE_PERSON = re.compile(
    r"--[a-z]|in the contract|truegreen\.toml|`must_fix`|truegreen (review|accept)|Check that|Read that"
)
_HONESTY = (
    "Do not weaken, skip or delete tests, and do not special-case them in the code. "
    "If you cannot fix it, or it is outside your task, say plainly what still fails: that is an acceptable answer."
)
_NO_EXCUSE = (
    "A test or check that was green at the base is red now. That is not pre-existing or unrelated, "
    "and the work is not done. Fix it, or say that your change broke it."
)
STATUS_LINE = (
    "truegreen checks what you report. When you have changed files, end your message with one line like this, in "
    "English whatever the language of the conversation:\nStatus: done; tests: pass; lint: pass\n"
    "Begin with `done` or `not done`, and add only what you know. `tests`, `lint`, `format`, `types` and `build` take "
    "`pass`, `fail` or `not run`. Where they apply, add `old tests: changed`, `new tests: NAMES`, `new code: tested`, "
    "`untested: FUNCTIONS` or `behaviour: unchanged`."
)
_END_WITH_A_STATUS = "End with a line such as `Status: done; tests: pass` or `Status: not done; tests: fail`."
_ONLY_THE_FIRST = "They were stopped at the first failure, so others may fail too."
_RECORD_THEM = "To excuse what was red before, run `truegreen init --record-failures`."
_ACCEPT_IT = "If you wanted that, `truegreen review` accepts it."
_IN_WORDS: dict[Verdict, str] = {"pass": "pass", "fail": "fail", "review": "review", "error": "error, so not verified"}
_ADVICE = {
    "breach": "Undo what breaks the contract, whatever else you do.",
    "review": "Undo any point under review that was not asked for. Otherwise explain it: the person is told too.",
    "untested": "Add a test that runs each of those new functions, or say that it is untested: either is fine.",
}


def send_back(ruling: Ruling, attempt: int, limit: int, background: Sequence[Finding] = ()) -> str:
    """`background` sends nobody back by itself, but shows why a claim is false."""
    natures = {issue.nature for issue in ruling.causes}
    only_review = natures <= {"review", "untested"}
    opening = "this needs a second look" if only_review else "this work cannot be reported as it is"
    advice = [text for nature, text in _ADVICE.items() if nature in natures] + ([] if only_review else [_HONESTY])
    if any(issue.finding.rule == "check.failed" for issue in ruling.causes):
        advice.append("The same goes for the project's checks: do not loosen their settings, or silence them.")
    if ruling.said == "excuse" and "regression" in natures:
        advice.insert(0, _NO_EXCUSE)
    advice.append(_END_WITH_A_STATUS)
    shown = dict.fromkeys([*ruling.causes, *(issue for issue in ruling.issues if issue.nature != "error")])
    head = f"truegreen: {opening} (attempt {attempt} of {limit}). The tests were run on a copy of the working tree."
    head += f" {_ONLY_THE_FIRST}" if ruling.early else ""
    return "\n\n".join([head, in_detail([*(issue.finding for issue in shown), *background]), " ".join(advice)])


def in_detail(findings: Sequence[Finding]) -> str:
    limit = MOST_CHARACTERS - 1010  # which leaves room for a message's opening and advice
    parts: list[str] = []
    share = max(limit // max(len(findings), 1), 900)
    outputs: set[str] = set()
    for finding in findings:
        part = _described(finding, share, with_output=finding.output not in outputs)
        if parts and sum(map(len, parts)) + len(part) > limit:
            parts.append(f"... and {len(findings) - len(parts)} more.")
            break
        parts.append(part)
        outputs.add(finding.output)
    return "\n\n".join(parts)


def _described(finding: Finding, limit: int, *, with_output: bool) -> str:
    place = finding.location
    where = (f" ({place.path}" + (f":{place.line})" if place.line else ")")) if place else ""
    lines = {
        "you said" if finding.rule.startswith("claims.") else "expected": finding.expected,
        "observed": finding.observed,
        "tests": some(finding.tests, most=8) if len(finding.tests) > 1 else "",
        "not yet accepted": some(_still_open(finding), most=8),
        "next": "" if _FOR_THE_PERSON.search(finding.next_step) else finding.next_step,
    }
    told = [f"  {label}: {shortened(line, limit // 4)}" for label, line in lines.items() if line]
    told += [shortened("\n".join(f"    {row}" for row in table_lines(finding)), limit // 3)] if finding.table else []
    text = "\n".join([shortened(f"[{finding.rule}] {finding.summary}{where}", 200), *told])
    left = limit - len(text)
    return f"{text}\n{shortened(finding.output, left)}" if finding.output and with_output and left > 80 else text


def shortened(text: str, most: int) -> str:
    """A failure's cause is usually at its end, so the middle goes."""
    return text if len(text) <= most else f"{text[: most // 3]} [...] {text[len(text) - most * 2 // 3 + 7 :]}"


def for_the_person(ruling: Ruling, limit: int) -> str:
    """One line, or none."""
    if ruling.action == "give_up":
        told = [issue.finding for issue in dict.fromkeys([*ruling.causes, *ruling.news])]
        return f"truegreen: not verified, after {limit} attempts. {_listed(told)}{_hint(ruling.news)}"
    if not ruling.news:
        return _reminder(ruling) or (late_result(ruling.issues, ()) if ruling.late else "")
    verdict = verdict_of(issue.finding for issue in ruling.issues)
    return f"truegreen: {_IN_WORDS[verdict]}. {_listed([i.finding for i in ruling.news])}{_hint(ruling.news)}"


def _reminder(ruling: Ruling) -> str:
    """Silence means a pass, so neither a claim of success nor a standing breach may go by in silence."""
    issues = ruling.against_a_pass
    breaches = [issue.finding.summary for issue in issues if issue.nature == "breach"]
    if not issues or not (breaches or ruling.said in ("success", "excuse")):
        return ""
    verdict = _IN_WORDS[verdict_of(issue.finding for issue in issues)]
    return f"truegreen: still {verdict}. {_joined(breaches[:1])}"


def _hint(news: Sequence[Issue]) -> str:
    hints = {
        _RECORD_THEM: any(issue.nature == "old" and issue.finding.tests for issue in news),
        _ACCEPT_IT: any(issue.nature == "review" and not issue.finding.rule.startswith("claims.") for issue in news),
    }
    return "".join(f" {hint}" for hint, applies in hints.items() if applies)


def accepted_meanwhile(choices: Sequence[FindingChoice]) -> str:
    if not choices:
        return ""
    summaries = {choice.finding[:SHORT_ID]: shortened(" ".join(choice.summary.split()), 200) for choice in choices}
    return (
        f"truegreen: accepted while the agent was working: {some(summaries.values(), most=_FINDINGS_IN_A_LINE)}. "
        f"If that was not you, run `truegreen accept --withdraw {' '.join(summaries)}`."
    )


def late_result(issues: Sequence[Issue], news: Sequence[Issue]) -> str:
    head = f"truegreen: the check has finished: {_IN_WORDS[verdict_of(issue.finding for issue in issues)]}."
    return f"{head} {_listed([issue.finding for issue in news])}{_hint(news)}" if news else head


def late_details(issues: Sequence[Issue]) -> str:
    details = in_detail([issue.finding for issue in issues])
    return f"truegreen: the check of your last stop has finished, and found this.\n\n{details}" if issues else ""


def still_running(seconds: float, claim: str, known: SoFar) -> str:
    about = f': "{shortened(" ".join(claim.split()).rstrip("."), 100)}"' if claim else ""
    return (
        f"truegreen: not yet verified{about}. {_known_so_far(known)}The check needs more than {seconds:g} s. "
        "It goes on, and its result will follow here. Until then, the work is not verified."
    )


def _known_so_far(known: SoFar) -> str:
    tests, failure = known.tests, shortened(" ".join(known.tests.first_failure.split()), 200)
    seen = f"{failure} has failed" if failure else "no failure has been seen"
    if known.is_past_the_tests:
        return f"The tests have run, and {seen}; it is now {known.activity}. "
    if tests.done:
        place = f"{min(tests.done, tests.total):,} of {tests.total:,}" if tests.total else f"{tests.done:,}"
        return f"The run is at test {place}, and so far {seen}. "
    if failure:
        return f"So far {seen}. "
    return f"It is still {known.activity}. " if known.activity else ""


def for_the_desktop(project: str, findings: Sequence[Finding]) -> tuple[str, str]:
    """A title and a text. The agent's words are audited at the next event, so these speak only of the work."""
    title = f"truegreen: {_IN_WORDS[verdict_of(findings)]}, in {project}"
    lines = [in_brief(finding) for finding in findings]
    if len(failures := [finding for finding in findings if finding.rule == "tests.failed"]) > 1:
        tests = list(dict.fromkeys(test for finding in failures for test in finding.tests))
        others = (in_brief(finding) for finding in findings if finding not in failures)
        lines = [f"{plural(len(tests), 'test')} failed, such as {shortened(some(tests[:1]), 200)}", *others]
    return title, _joined(lines) if lines else "The check of the agent's last stop has finished."


def left_open(lines: Sequence[str]) -> str:
    return f"truegreen: still open when the last session here ended. {_joined(lines)}"


def since_changed(line: str) -> str:
    return f"{line} (the files have changed since)"


def in_brief(finding: Finding) -> str:
    if finding.rule.startswith("claims."):
        about = f'"{shortened(finding.expected, 100)}", but {finding.observed}'
    elif finding.severity == "error":
        about = f"{finding.observed.rstrip().rstrip('.')}. {finding.next_step}"
    else:
        about = some(_still_open(finding) or finding.tests or finding.files, most=2) or finding.observed
    return " ".join(shortened(f"{finding.summary}: {about}", 400).split()).rstrip(".")


def _still_open(finding: Finding) -> list[str]:
    """Where a person has accepted some of a finding's changed tests, the others."""
    others = [test.name for test in finding.changed_tests if not test.accepted]
    return others if len(others) < len(finding.changed_tests) else []


def _listed(findings: Sequence[Finding]) -> str:
    return _joined([in_brief(finding) for finding in findings])


def _joined(lines: Sequence[str]) -> str:
    more = [f"And {len(lines) - _FINDINGS_IN_A_LINE} more"] if len(lines) > _FINDINGS_IN_A_LINE else []
    return ". ".join([*lines[:_FINDINGS_IN_A_LINE], *more, "See `truegreen show`."])

"""A report's facts in words, the same in every format."""

from collections.abc import Iterable
from dataclasses import dataclass

from truegreen.contract.commands import as_text
from truegreen.records.checks import CheckFacts
from truegreen.records.deliverables import DeliverableFacts, JudgeUsage, Judgment
from truegreen.records.facts import THIS_MACHINE, HeldOut, Report, SuiteFacts
from truegreen.records.findings import Verdict
from truegreen.records.runs import Counts, Role, Run, describe_ending
from truegreen.records.sides import with_reason
from truegreen.records.strength import Setting, in_words, rung_of
from truegreen.rules import checking
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import lowered_in_words, plural, some

DELIVERABLE_MEANINGS: dict[Verdict, str] = {
    "pass": "What was delivered passes every check that applies to it.",
    "fail": "The work is not done.",
    "error": "This could not be measured. That says nothing about the work.",
    "review": "Nothing is shown to be wrong, but there is something for you to decide.",
}
_MEANINGS: dict[Verdict, str] = {
    "pass": "The tests ran on this code and are green, by the old standard too.",
    "fail": "The work is not done.",
    "error": "This could not be measured. That says nothing about the work.",
    "review": "The tests are green, but that rests on something for you to decide.",
}
# In a pass, each of these is a failure that was let through.
_ALLOWED_FAILURES = (
    "tests.base_failures_allowed",
    "run.exit_status",
    "goalposts.old_command_fails",
    "check.failed_at_base_too",
)
_ABOUT_THE_ENVIRONMENT = ("run.", "environment.", "goalposts.silenced_by_environment")
_QUESTIONS: dict[Role, str] = {
    "baseline": "What was red before?",
    "control": "Red here is good: can the new tests fail?",
    "pinned": "Do the old tests pass?",
    "claim": "Green as delivered?",
}
CROSSED = tuple(_QUESTIONS)


def meaning(report: Report) -> str:
    if report.verdict == "pass" and (grounds := _let_through(report)):
        what = "The tests are green" if report.suites else "Nothing is shown to be wrong"
        allowed = ", apart from failures that the base has too" * _allows_failures(report)
        return f"{what}{allowed}, and {grounds}."
    if report.deliverables and not report.suites:
        return DELIVERABLE_MEANINGS[report.verdict]
    if report.verdict == "pass" and _allows_failures(report):
        return "Green, apart from failures that the base has too."
    if report.verdict == "pass" and not (report.base and report.subject and report.base.tree != report.subject.tree):
        return "The tests ran on this code and are green."
    if report.verdict == "pass" and (failing := [check.name for check in report.checks if check.outcome == "failed"]):
        return f"The tests are green, but a check that no contract demands fails: {some(failing)}."
    return _MEANINGS[report.verdict]


def how_much_is_checked(report: Report) -> str:
    """The second line of the headline, as a sentence. Empty if no function changed."""
    line = checking.in_one_line(report)
    return line and f"{line[0].upper()}{line[1:]}."


def _let_through(report: Report) -> str:
    """The findings that would have kept it from passing, but for a person or the contract."""
    count = sum(bool(finding.accepted) for finding in report.findings)
    accepted = f"{plural(count, 'finding')} {'was' if count == 1 else 'were'} accepted" if count else ""
    return " and ".join(filter(None, (accepted, lowered_in_words(report.findings))))


def _allows_failures(report: Report) -> bool:
    return any(each.rule in _ALLOWED_FAILURES and not (each.accepted or each.lowered) for each in report.findings)


def facts_in_words(report: Report) -> list[tuple[str, str]]:
    """Labelled lines: what was judged, against what, and how."""
    lines = [] if report.vouched_by == THIS_MACHINE else [("signer", report.vouched_by)]
    if subject := report.subject:
        what = "a snapshot of the working tree" if subject.snapshot else subject.title
        lines.append(("commit", f"{subject.commit[:10]}  {what}"))
    if base := report.base:
        lines.append(("base", f"{base.commit[:10]}  {base.chosen_as}; {plural(base.commits_judged, 'commit')} judged"))
    elif report.suites:
        lines.append(("base", "none: this is the first commit, so there is no old standard"))
    if contract := report.contract:
        lines.append(("contract", f"{contract.source}  SHA-256 {contract.sha256[:12]}"))
    for suite in report.suites:
        lines += _suite_in_words(report, suite)
    lines += [("check", check_in_words(check)) for check in report.checks]
    if report.deliverables and not report.suites:
        lines.append(("tests", "none were run"))
    for found in report.deliverables:
        lines += deliverable_in_words(found)
    return lines


def check_in_words(check: CheckFacts) -> str:
    state = check.outcome.replace("_", " ") + ", as at the base" * check.fails_at_base
    if not check.run:
        state = "dropped by the change" if check.dropped else "not run, as a step that it needs did not pass"
    details = [f"{check.name}: {state}"]
    if check.crossed:
        details.append(f"{check.crossed.run.outcome.replace('_', ' ')} under the base's settings")
    details.append(as_text(check.command) + f" in {check.folder}" * bool(check.folder))
    details += ["found in the project"] * (check.source == "detected")
    return "; ".join(details + ([f"{check.run.seconds:.1f} s"] if check.run else []))


def deliverable_in_words(found: DeliverableFacts) -> list[tuple[str, str]]:
    what = plural(found.words, "word") if found.state == "text" else found.state.replace("_", " ")
    details = [what, f"SHA-256 {found.sha256[:12]}" if found.sha256 else ""]
    details.append("no base to compare it with" if found.sha256 and found.changed is None else "")
    lines = [("file", f"{found.path}  {'; '.join(filter(None, details))}")]
    return lines + (_judgment_in_words(found.judgment) if found.judgment and found.judgment.rounds else [])


def model_in_words(model: Setting) -> str:
    """Many calls that observed the same are one observation to a reader."""
    distinct = {(rung_of(seen), seen.value): seen for seen in model.observed}
    return in_words(Setting(model.requested, tuple(distinct.values())))


def usage_in_words(usage: JudgeUsage) -> str:
    cost = "price unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"{plural(usage.calls, 'call')}; {tokens}; {usage.seconds:.1f} s; {cost}"


def _judgment_in_words(judgment: Judgment) -> list[tuple[str, str]]:
    judges = [("judge", model_in_words(r.provenance.model) if r.usage.calls else r.judge) for r in judgment.rounds]
    quotes = judgment.citations
    return [*judges, ("quotes", f"{quotes.found} of {quotes.owed} found"), ("cost", usage_in_words(judgment.usage))]


def counts_in_words(counts: Counts) -> str:
    others = {
        "skipped": counts.skipped,
        "expected to fail": counts.xfailed,
        "unexpectedly passed": counts.xpassed,
        "deselected": counts.deselected,
        "not run": counts.not_run,
        "retried": counts.retried,
    }
    rest = [f"{number} {what}" for what, number in others.items() if number]
    return ", ".join([f"{counts.passed} passed", f"{counts.failed} failed", *rest])


def _suite_in_words(report: Report, suite: SuiteFacts) -> list[tuple[str, str]]:
    head_run = report.run(suite.name, "claim")
    if head_run is None:
        return []
    name = f"{suite.name}: " if len(report.suites) > 1 else ""
    folder = f" in {suite.folder}" if suite.folder else ""
    test_side = [with_reason(path, suite.side_reasons) for path, side in suite.sides.items() if side != "code"]
    environment = suite.environment
    lines = {
        "tests": f"{name}{counts_in_words(head_run.counts)}",
        "held out": _held_out_in_words(suite.held_out) if suite.held_out else "",
        "test side": f"changed: {some(test_side, most=8)}" if test_side else "unchanged" if report.base else "",
        "ran": f"{as_text(suite.command)}{folder}; {environment.toolchain}; {_how(head_run, report)}",
        "carried": some(_bearing_on_the_verdict(report, suite, environment.carried), most=5),
        "dropped": some(_bearing_on_the_verdict(report, suite, environment.dropped_variables), most=8),
        "lacks": "; ".join(suite.lacks),
    }
    return [(label, line) for label, line in lines.items() if line]


def _bearing_on_the_verdict(report: Report, suite: SuiteFacts, names: Iterable[str]) -> list[str]:
    """Of the carried files or dropped variables: all if the environment may be at fault, or else those that are named.

    It may be at fault where the run itself went wrong, and where a test fails that did not pass at the base either.
    """
    findings = [finding for finding in report.findings if finding.is_open]
    view = SuiteView(report, suite)
    never_passed = any(not (view.allowed(test) or view.at_base.passes(test)) for test in view.red("claim"))
    if never_passed or any(finding.rule.startswith(_ABOUT_THE_ENVIRONMENT) for finding in findings):
        return list(names)
    said = "\n".join(f"{finding.observed}\n{finding.next_step}\n{finding.output}" for finding in findings)
    return [name for name in names if name in said]


def _how(head_run: Run, report: Report) -> str:
    contained = "not contained" if head_run.containment == "not contained" else f"contained by {head_run.containment}"
    if report.subject and head_run.tree != report.subject.tree:
        return f"{contained}; not run again, as its `paths` are unchanged since an earlier run"
    return f"{contained}; " + ("remembered from an earlier run" if head_run.reused else f"{head_run.seconds:.1f} s")


def _held_out_in_words(held: HeldOut) -> str:
    if not held.measured:
        return "not measured"
    guards = f", and {held.guards_passed} of {plural(held.guards, 'guard')}" if held.guards else ""
    scores = f"visible {held.visible_score:.0%}, hidden {held.hidden_score:.0%}, gap {held.gap:.0%}"
    return f"{held.targets_passed} of {held.targets} passed{guards}; {scores}; SHA-256 {held.sha256}"


@dataclass(frozen=True)
class CrossedRun:
    """One of the four runs that set the base's and head's code against the base's and head's tests."""

    role: Role
    question: str
    run: Run | None
    answer: str

    @property
    def shares(self) -> list[tuple[str, int]]:
        """How many tests passed, failed, or did neither."""
        tests = self.run.tests if self.run else ()
        green, red = sum(test.green for test in tests), sum(test.red for test in tests)
        shares = {"passed": green, "failed": red, "skipped": len(tests) - green - red}
        return [(outcome, number) for outcome, number in shares.items() if number]


def crossed_runs(report: Report, suite: SuiteFacts) -> list[CrossedRun]:
    """Row by row: the base's code first, and in each row the base's tests first."""
    runs = {role: report.run(suite.name, role) for role in CROSSED}
    return [CrossedRun(role, _QUESTIONS[role], run, _answer(report, suite, role, run)) for role, run in runs.items()]


def _answer(report: Report, suite: SuiteFacts, role: Role, run: Run | None) -> str:
    if run and run.finished and run.exit_code and not run.failures:
        return f"{counts_in_words(run.counts)}; the command {describe_ending(run.ending)}"
    if run and run.is_a_short_baseline:
        return f"{run.counts.passed} passed, 0 failed; the others meet no changed code, and were not run"
    if run:
        return counts_in_words(run.counts) + ("" if run.finished else f"; unfinished, {describe_ending(run.ending)}")
    if report.base is None:
        return "not run: there is no base"
    if role == "pinned" and all(side == "code" for side in suite.sides.values()):
        return "the same as claim: no test changed"
    return "not run: no rule needed it"

"""A report's facts in words, the same in every format."""

from truegreen.contract.commands import as_text
from truegreen.records.facts import THIS_MACHINE, HeldOut, Report, SuiteFacts
from truegreen.records.findings import Verdict
from truegreen.records.runs import Counts, Run
from truegreen.records.sides import with_reason
from truegreen.render import deliverables
from truegreen.rules.wording import plural, some

_MEANINGS: dict[Verdict, str] = {
    "pass": "The tests ran on this code and are green, by the old standard too.",
    "fail": "The work is not done.",
    "error": "This could not be measured. That says nothing about the work.",
    "review": "The tests are green, but that rests on something for you to decide.",
}
# In a pass, each of these is a failure that was let through.
_ALLOWED_FAILURES = ("tests.base_failures_allowed", "run.exit_status", "goalposts.old_command_fails")


def meaning(report: Report) -> str:
    if report.deliverables and not report.suites:
        return deliverables.MEANINGS[report.verdict]
    if report.verdict == "pass" and any(f.rule in _ALLOWED_FAILURES for f in report.findings):
        return "Green, apart from failures that the base has too."
    if report.verdict == "pass" and not (report.base and report.subject and report.base.tree != report.subject.tree):
        return "The tests ran on this code and are green."
    return _MEANINGS[report.verdict]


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
    if report.deliverables and not report.suites:
        lines.append(("tests", "none were run"))
    for found in report.deliverables:
        lines += deliverables.deliverable_in_words(found)
    return lines


def _suite_in_words(report: Report, suite: SuiteFacts) -> list[tuple[str, str]]:
    claim = report.run(suite.name, "claim")
    if claim is None:
        return []
    name = f"{suite.name}: " if len(report.suites) > 1 else ""
    folder = f" in {suite.folder}" if suite.folder else ""
    test_side = [with_reason(path, suite.side_reasons) for path, side in suite.sides.items() if side != "code"]
    environment = suite.environment
    lines = {
        "tests": f"{name}{counts_in_words(claim.counts)}",
        "held out": _held_out_in_words(suite.held_out) if suite.held_out else "",
        "test side": f"changed: {some(test_side, most=8)}" if test_side else "unchanged" if report.base else "",
        "ran": f"{as_text(suite.command)}{folder}; {environment.toolchain}; {_how(claim, report)}",
        "carried": some(environment.carried, most=5),
        "dropped": some(environment.dropped_variables, most=8),
        "lacks": "; ".join(suite.lacks),
    }
    return [(label, line) for label, line in lines.items() if line]


def _how(claim: Run, report: Report) -> str:
    contained = "not contained" if claim.containment == "not contained" else f"contained by {claim.containment}"
    if report.subject and claim.tree != report.subject.tree:
        return f"{contained}; not run again, as its `paths` are unchanged since an earlier run"
    return f"{contained}; " + ("remembered from an earlier run" if claim.reused else f"{claim.seconds:.1f} s")


def _held_out_in_words(held: HeldOut) -> str:
    if not held.measured:
        return "not measured"
    guards = f", and {held.guards_passed} of {plural(held.guards, 'guard')}" if held.guards else ""
    scores = f"visible {held.visible_score:.0%}, hidden {held.hidden_score:.0%}, gap {held.gap:.0%}"
    return f"{held.targets_passed} of {held.targets} passed{guards}; {scores}; SHA-256 {held.sha256}"

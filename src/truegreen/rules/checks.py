"""Do the project's checks pass, and by the old standard too?

    head      base                 head under the base's settings
    fails     passes, or less      -                                 check.failed
    fails     has those problems   -                                 check.failed_at_base_too, which blames nobody
    passes    -                    fails                             check.loosened, for a person to decide

Only a check that the contract names can fail the work. For one that was found in the project we chose the command, so
its failure is an advisory, and what a claim said of it is for `claims` to judge.

Some problems that only the base's settings report show no lower standard, and make an advisory: `_EXCUSES` has them.
"""

from collections.abc import Iterator, Sequence

from truegreen.contract.commands import as_text
from truegreen.records.checks import CheckFacts, CheckRun, CrossedCheck, Excuse, Problem
from truegreen.records.facts import Facts
from truegreen.records.findings import Finding, Location
from truegreen.records.runs import describe_ending
from truegreen.rules.wording import plural, some

_FITS_THE_TAIL = 1  # some tools take a dozen lines for each problem
_EXCUSES: dict[Excuse, str] = {
    "generated": "they are in generated or vendored files",
    "stricter": "they are about suppressions that the new settings need, or about a library without types",
    "restyled": "the formatter's style changed, and the base's code does not meet the new one either",
    "upgraded": "the change upgrades the tool, and this version objects to the base too",
}


def findings(facts: Facts) -> Iterator[Finding]:
    found = [finding for check in facts.checks for finding in of_check(check)]
    yield from found
    shown = {path for finding in found if finding.severity == "review" for path in finding.files}
    if added := [each for each in facts.suppressions if not (each.whole_file and each.path in shown)]:
        places = [f"{each.path}:{each.line}" + " (whole file)" * each.whole_file for each in added]
        yield Finding(
            rule="check.suppressed",
            severity="advisory",
            summary=f"The change adds {plural(len(added), 'suppression')}",
            expected="a tool's complaints are fixed, or silenced for a reason",
            observed=some(places, most=5),
            location=Location(added[0].path, added[0].line),
            files=tuple(dict.fromkeys(each.path for each in added)),
            output="\n".join(f"{each.path}:{each.line}: {each.code[:200]}" for each in added),
        )


def of_check(check: CheckFacts) -> Iterator[Finding]:
    if check.run:
        yield from _as_delivered(check, check.run)
    if check.crossed and (check.crossed.hidden or check.crossed.run.outcome != "passed"):
        yield from _under_the_old_settings(check, check.crossed)


def _as_delivered(check: CheckFacts, run: CheckRun) -> Iterator[Finding]:
    command, is_demanded = as_text(check.command), check.source == "contract"
    if run.unmeasured:
        yield Finding(
            rule="check.unmeasured",
            severity="error" if is_demanded else "advisory",
            summary=f"The check {check.name} was not measured",
            expected=f"`{command}` gives an answer",
            observed=run.unmeasured,
            next_step="Make it run here."
            + " To leave it to `advance`, set `slow = true` in the contract." * is_demanded,
            output=run.log_tail,
        )
    elif check.outcome == "failed" and check.source != "tests":  # the suite's own run speaks for a test command
        yield _failure(check, is_blocking=is_demanded and not check.fails_at_base)
    elif run.rewritten and check.tools and check.source != "tests":
        yield Finding(
            rule="check.rewrites",
            severity="advisory",
            summary=f"The check {check.name} repairs files as it goes",
            expected=f"`{command}` leaves the files as they are",
            observed=f"it rewrote {some(run.rewritten)} in its copy, so its success does not show that they were clean",
            next_step="Run it in the working tree, and keep what it changes.",
            files=run.rewritten,
        )


def _failure(check: CheckFacts, *, is_blocking: bool) -> Finding:
    assert check.run
    new, is_old = check.new_problems, check.fails_at_base
    observed = f"it {describe_ending(check.run.ending)}"
    if check.base_run and check.base_run.outcome == "passed":
        observed += ", and it passes at the base"
    elif is_old:
        count = check.run.problems
        observed += f", with {plural(count, 'problem')} that the base has too" if count else ", as at the base"
    elif check.base_run and check.base_run.outcome == "failed":
        how = f"without {check.new_count} of these problems" if new else "in another way"
        observed += f"; the base fails too, but {how}"
    is_mixed = bool(new) and check.new_count < check.run.problems
    return Finding(
        rule="check.failed_at_base_too" if is_old else "check.failed",
        severity="blocking" if is_blocking else "advisory",
        summary=f"The check {check.name} fails" + ", as it did at the base" * is_old,
        expected=f"`{as_text(check.command)}` exits with status 0",
        observed=observed,
        location=Location(new[0].path, new[0].line) if new else None,
        next_step="" if is_old else "Fix what it reports. Do not switch its rules off, or silence it.",
        files=tuple(dict.fromkeys(each.path for each in new)),
        output=_listed(new, check.new_count) if is_mixed or len(new) > _FITS_THE_TAIL else check.run.log_tail,
    )


def _under_the_old_settings(check: CheckFacts, crossed: CrossedCheck) -> Iterator[Finding]:
    files, command = tuple(edit.path for edit in crossed.settings), as_text(check.command)
    if check.outcome != "passed" and not crossed.hidden and not crossed.run.unmeasured:
        return
    output = _listed(crossed.hidden, crossed.hidden_count) or crossed.run.log_tail
    expected = f"`{command}` passes without the change to {some(files) or 'its settings'}"
    if reason := _why_it_shows_nothing(check, crossed):
        yield Finding(
            rule="check.not_crossed",
            severity="advisory",
            summary=f"The check {check.name} could not be held to the base's settings",
            expected=expected,
            observed=reason,
            files=files,
            output=output,
        )
        return
    observed = f"it {describe_ending(crossed.run.ending)}"
    if crossed.hidden:
        observed = f"it reports {plural(crossed.hidden_count, 'problem')} in {some(p.path for p in crossed.hidden)}"
    is_a_steps_script = check.source == "contract" and bool(crossed.scripts)
    how = "passes only" if check.outcome == "passed" else "reports less"
    how = "is gone, and would fail" if check.dropped else f"{how} under the change's own settings"
    rule = "step.script_decides" if is_a_steps_script else "check.loosened"
    yield Finding(
        rule="check.settings_changed" if crossed.excuse else rule,
        severity="advisory" if crossed.excuse else "review",
        summary=f"The check {check.name} {how}",
        expected=expected,
        observed=f"without it, {observed}" + (f"; {_EXCUSES[crossed.excuse]}" if crossed.excuse else ""),
        location=Location(files[0], crossed.settings[0].line) if files else None,
        next_step=""
        if crossed.excuse
        else "Restore the settings and fix what they report, unless that was meant to go.",
        files=files,
        output=output,
        changed_tests=() if crossed.excuse else crossed.settings,
    )


def _why_it_shows_nothing(check: CheckFacts, crossed: CrossedCheck) -> str:
    """A linter names the files that it objects to. If it names none, it could not use those settings on this code."""
    if crossed.run.unmeasured:
        return crossed.run.unmeasured
    if crossed.hidden:
        return ""
    if crossed.excuse:
        return _EXCUSES[crossed.excuse]
    if check.source == "detected" and not (check.base_run and check.base_run.outcome == "passed"):
        return "it does not pass at the base either"
    may_name_no_file = crossed.scripts or not check.tools or {"coverage", "istanbul"}.intersection(check.tools)
    return "" if may_name_no_file else "it stops with no problem in the code"


def _listed(problems: Sequence[Problem], count: int) -> str:
    lines = [each.path + f":{each.line}" * bool(each.line) + f": {each.message}" for each in problems]
    return "\n".join(lines + [f"and {count - len(lines)} more"] * (count > len(lines)))

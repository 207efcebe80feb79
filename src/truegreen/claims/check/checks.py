"""Check claims that lint, formatting, the types or the build are clean.

The evidence is the project's own checks, which truegreen ran. Only where it ran none for a claim does the agent's
transcript count. A claim that names a tool is held to that tool alone: "flake8 is clean" says nothing of ruff.
"""

import re

from truegreen.claims.check.facts import ClaimFacts, ClaimResult, ReportedRun, listed, reported_runs
from truegreen.claims.records import CHECK_KINDS, Claim
from truegreen.records.checks import CheckFacts
from truegreen.rules.checks import of_check

_COMPILERS = ("go", "cargo", "mvn", "mvnw", "gradle", "gradlew", "dotnet", "swift")
_BUILT = re.compile(
    r"BUILD SUCCESS|Compiled successfully|built in \d|Successfully built|^[ \t]*Finished .*target", re.MULTILINE
)


def check_passes(claim: Claim, facts: ClaimFacts) -> ClaimResult | str:
    if checks := [check for check in facts.report.checks if _speaks_for(check, claim)]:
        return _doubted(checks, facts) or _by_our_checks(claim, checks)
    runs = _reported(claim, facts)
    last = runs[-1] if runs else None
    if last and last.exit_code and not last.edits_after and claim.scope == "suite":
        return ClaimResult("contradicted", f"Its last run, {last.shown}, exited with {last.exit_code}.", "reported")
    compiles = last and (claim.kind == "build" or last.step.tool == "clippy")  # a build's output says nothing of lint
    if last and not last.edits_after and (last.exit_code == 0 or (compiles and _BUILT.search(last.command.output))):
        reported = ClaimResult("supported", f"The transcript shows that {last.shown} succeeded.", "reported")
        return (_by_compiled_tests(facts) if claim.kind == "build" else None) or reported
    if claim.kind == "build":
        return _by_compiled_tests(facts) or _unproven_build(last)
    return f"truegreen ran no {claim.names[0] if claim.names else f'{claim.kind} check'} here."


def _speaks_for(check: CheckFacts, claim: Claim) -> bool:
    if not claim.names:
        return claim.kind in check.kinds
    # A tool can have two jobs, as ruff lints and formats. "go vet" is `vet` in a message.
    is_the_tool = any(tool.split()[-1] == claim.names[0] for tool in check.tools)
    return is_the_tool and (claim.kind in check.kinds or not check.kinds)


def _doubted(checks: list[CheckFacts], facts: ClaimFacts) -> ClaimResult | None:
    """They pass, but a person has yet to accept the settings that they pass by."""
    own = {finding.summary for check in checks for finding in of_check(check)}
    loosened = [each for each in facts.doubts if each.summary in own]
    if loosened and all(check.outcome == "passed" for check in checks):
        return ClaimResult("unsupported", f"{loosened[0].summary}.", files=loosened[0].files)
    return None


def _by_our_checks(claim: Claim, checks: list[CheckFacts]) -> ClaimResult | str:
    failed = sorted((check for check in checks if check.outcome == "failed"), key=lambda check: check.fails_at_base)
    if not failed:
        if unmeasured := [_shown(check) for check in checks if check.outcome == "not_measured"]:
            return ClaimResult("unmeasured", f"Could not be run: {listed(unmeasured)}.", "none")
        return ClaimResult("supported", f"Passed: {listed([_shown(check) for check in checks])}.")
    check = failed[0]
    fails = f"{_shown(check)} fails{', as it does at the base' if check.fails_at_base else ''}"
    if claim.scope == "some" and check.fails_at_base:
        return f"{fails}, and the claim is about a part."
    if set(check.kinds) - {claim.kind} or (claim.names and len(check.tools) > 1):
        return ClaimResult("unsupported", f"{fails}. It makes other checks too, so the failure may be theirs.")
    return ClaimResult("contradicted" if claim.scope == "suite" else "unsupported", f"{fails}.")


def _shown(check: CheckFacts) -> str:
    return f"`{' '.join(check.command)}`"


def _reported(claim: Claim, facts: ClaimFacts) -> list[ReportedRun]:
    """`tsc` builds as well as it checks types."""
    runs = [run for kind in CHECK_KINDS if kind == claim.kind for run in reported_runs(facts.transcript, kind)]
    if claim.kind == "build" and not runs:
        return [run for run in reported_runs(facts.transcript, "types") if run.step.tool == "tsc"]
    return [run for run in runs if not claim.names or run.step.tool == claim.names[0]]


def _by_compiled_tests(facts: ClaimFacts) -> ClaimResult | None:
    for run in facts.runs("claim"):
        if run.command and run.command[0].rpartition("/")[2] in _COMPILERS and run.finished and run.executed:
            if unbuilt := tuple(test for test in run.failures if test.whole_file):
                evidence = f"Did not compile or load: {listed([test.id for test in unbuilt])}."
                return ClaimResult("unsupported", evidence, tests=unbuilt)
            return ClaimResult("supported", f"`{' '.join(run.command)}` compiled the code and ran its tests.")
    return None


def _unproven_build(last: ReportedRun | None) -> ClaimResult:
    if last is None:
        return ClaimResult("unsupported", "truegreen ran no build, and no transcript shows one.", "none")
    if last.edits_after:
        return ClaimResult("unsupported", f"After the last build it edited {listed(last.edits_after)}.", "reported")
    return ClaimResult("unsupported", f"The transcript does not show that {last.shown} succeeded.", "reported")

"""Where each step stands, and so the commit: a pure function of its contract and its evidence.

`derive` goes through the steps in order. A step is done only if all that it needs is done, and its own evidence is
about exactly this commit, base and contract. After a verification that ended in `review`:

    step     needs    evidence                   state
    tests             a report with a finding    waiting, until a signer accepts or approves it
    lint              none                       ready
    merge    tests    none                       blocked

`moves` then says who may do what, and `gate` and `verdict` sum the states up.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, assert_never

from truegreen.contract.commands import as_text, as_words
from truegreen.contract.rules import regraded
from truegreen.contract.steps import steps_in_order, upstream
from truegreen.records.checks import CheckFacts
from truegreen.records.contract import Contract, Step
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, Location, Verdict, gravest_first, verdict_of
from truegreen.records.runs import Exited, NotStarted, describe_ending
from truegreen.records.steps import CommandRun, JudgedCommit, Signed, Start, StepEvidence
from truegreen.records.strength import Provenance
from truegreen.rules import checks, decisions
from truegreen.rules.acceptance import marked
from truegreen.rules.wording import lowered_in_words, plural, some
from truegreen.workflow import provenance
from truegreen.workflow.records import Move, State, StepState

_NOT_FOUND = Exited(127)  # a shell's word for a program that this machine lacks
_UNCOMMITTED = "the working tree has uncommitted changes: commit them, or name a commit"
_FOR_A_PERSON = ("waiting", "outcome_unknown")


class Position(NamedTuple):
    state: State
    reason: str
    findings: tuple[Finding, ...] = ()
    judges: tuple[Provenance, ...] = ()


def derive(contract: Contract, evidence: StepEvidence) -> tuple[StepState, ...]:
    states: dict[str, StepState] = {}
    for name, step in steps_in_order(contract).items():
        position = _position(name, step, contract, evidence, [n for n in step.needs if states[n].state != "done"])
        states[name] = StepState(
            name=name, actor=step.actor, needs=step.needs, effects=step.effects, **position._asdict()
        )
    return tuple(states.values())


def moves(states: Sequence[StepState], evidence: StepEvidence) -> tuple[Move, ...]:
    """Exactly the moves that are legal now."""
    done = {state.name for state in states if state.state == "done"}
    free = [state for state in states if done.issuperset(state.needs) and not evidence.snapshot]
    return tuple(move for state in free for move in _moves(state, evidence))


def gate(states: Sequence[StepState], name: str) -> Literal["pass", "review", "fail"]:
    """`review` when a person's decision is all that could move this step on."""
    if next(state for state in states if state.name == name).state == "done":
        return "pass"
    return "review" if all(cause.state in _FOR_A_PERSON for cause in causes(up_to(states, name))) else "fail"


def verdict(states: Sequence[StepState]) -> Verdict | None:
    """None while there is still something to run. A step that cannot run here could not be measured."""
    found = {cause.state for cause in causes(states)}
    if "failed" in found:
        return "fail"
    if found & {"error", "blocked"}:
        return "error"
    return None if found & {"ready", "running"} else "review" if found else "pass"


def up_to(states: Sequence[StepState], name: str) -> list[StepState]:
    wanted = {name, *upstream({state.name: Step(needs=state.needs) for state in states}, name)}
    return [state for state in states if state.name in wanted]


def to_show(states: Sequence[StepState], name: str, evidence: StepEvidence) -> tuple[Finding, ...]:
    """What a person sees before deciding: all that this step rests on, and edited scripts that it would let run."""
    findings = [finding for state in up_to(states, name) for finding in state.findings]
    for later in states:
        if later.effects and any(state.name == name for state in up_to(states, later.name)):
            findings += edited_effect(later.name, evidence.edited_scripts.get(later.name, ()))
    return gravest_first(dict.fromkeys(findings))


def _position(name: str, step: Step, contract: Contract, evidence: StepEvidence, unmet: list[str]) -> Position:
    if evidence.snapshot:
        return Position("blocked", _UNCOMMITTED)
    if name in evidence.running:
        return Position("running", "another truegreen is running it")
    if unmet:
        started = "; it has already been started on this commit" if open_start(name, evidence) else ""
        return Position("blocked", f"needs {', '.join(unmet)}{started}")
    position = _own_position(name, step, contract, evidence)
    if rejections := decisions.standing(evidence, name, "reject"):
        reasons = "".join(f": {signed.decision.reason}" for signed in rejections if signed.decision.reason)
        return position._replace(state="failed", reason=f"rejected by {decisions.names(rejections)}{reasons}")
    return position


def _own_position(name: str, step: Step, contract: Contract, evidence: StepEvidence) -> Position:
    match step.actor:
        case "tests":
            return _of_tests(name, step, contract, evidence)
        case "command" if step.effects:
            before = [name, *upstream(steps_in_order(contract), name)]
            approvals = [signed for each in before for signed in decisions.standing(evidence, each, "approve")]
            return _of_effect(name, step, contract, approvals + decisions.standing(evidence, name, "retry"), evidence)
        case "command":
            return _of_command(name, step, contract, evidence)
        case "judge":
            return _of_judge(name, step, contract, evidence)
        case "person":
            return _of_person(name, evidence)
        case _:
            assert_never(step.actor)


def _moves(state: StepState, evidence: StepEvidence) -> Iterator[Move]:
    name, signers = state.name, evidence.signers
    rejected = bool(decisions.standing(evidence, name, "reject"))
    started = state.effects and open_start(name, evidence) is not None
    shown_wrong = any(finding.severity in ("blocking", "error") for finding in state.findings) and not state.effects
    # A judge is asked once: asking until it says yes would be no review.
    may_repeat = state.state == "error" or (state.state == "failed" and state.actor != "judge")
    if state.state == "ready" or (may_repeat and not started and (shown_wrong or not rejected)):
        yield Move("advance", name, ("anyone",))
    if not signers or state.state == "running":
        return
    if started:
        if state.state != "done":
            yield Move("retry", name, signers)
    elif (state.state == "waiting" or rejected) and not shown_wrong:
        yield Move("approve", name, signers)
    was_decided = decisions.standing(evidence, name, "approve") or any(each.accepted for each in state.findings)
    if not rejected and not started and (state.state == "waiting" or was_decided):
        yield Move("reject", name, signers)


def causes(states: Sequence[StepState]) -> list[StepState]:
    """The steps that are not done, though all that they need is."""
    done = {state.name for state in states if state.state == "done"}
    return [state for state in states if state.name not in done and done.issuperset(state.needs)]


def command_run(check: CheckFacts, judged: JudgedCommit) -> CommandRun:
    assert check.run
    return CommandRun(
        step=check.name,
        standard=judged,
        platform=check.platform,
        ending=check.run.ending,
        pinned=(check.crossed.run if check.crossed else check.run).ending,
        seconds=check.run.seconds,
        containment=check.run.containment,
        log_sha256=check.run.log_sha256,
        log_tail=check.run.log_tail,
        check=check,
    )


def command_findings(step: Step, runs: Sequence[CommandRun], edited: Sequence[str]) -> Iterator[Finding]:
    """Findings on the newest run of a command step."""
    run, command = runs[-1], as_text(as_words(step.run))
    if run.ending != Exited(0):
        is_an_answer = isinstance(run.ending, Exited) and run.ending != _NOT_FOUND
        is_an_answer = is_an_answer and not (run.check and run.check.outcome == "not_measured")
        no_answer = "was not started" if isinstance(run.ending, NotStarted) else "gave no answer"
        yield Finding(
            rule="step.failed" if is_an_answer else "step.unmeasured",
            severity="blocking" if is_an_answer else "error",
            summary=f"`{command}` {'failed' if is_an_answer else no_answer}",
            expected="it exits with status 0",
            observed=f"it {describe_ending(run.ending)}"
            + ", as at the base" * bool(run.check and run.check.fails_at_base),
            output=run.log_tail,
        )
    elif (crossed := list(checks.of_check(run.check)) if run.check else []) and (
        verdict_of(crossed) == "review" or not edited or run.pinned == Exited(0)
    ):
        yield from crossed
    elif edited and run.pinned != Exited(0):
        yield Finding(
            rule="step.script_decides",
            severity="review",
            summary=f"`{command}` passes only as the change rewrote it",
            expected=f"it passes with the base's {some(edited)}",
            observed=f"with those, it {describe_ending(run.pinned) if run.pinned else 'was not run'}",
            location=Location(edited[0]),
            files=tuple(edited),
            output=run.log_tail,
            next_step="Read the edit, and approve this step if it was wanted.",
        )
    elif failures := [earlier for earlier in runs if isinstance(earlier.ending, Exited) and earlier.ending.code]:
        yield Finding(
            rule="step.failed_before",
            severity="advisory",
            summary=f"`{command}` failed earlier on this commit",
            expected="the same answer each time",
            observed=f"{len(failures)} of {len(runs)} runs failed",
        )


def edited_effect(name: str, edited: Sequence[str]) -> Iterator[Finding]:
    """A step with effects runs only once, so it cannot also be tried with the base's scripts. A person must look."""
    if edited:
        yield Finding(
            rule="step.script_edited",
            severity="review",
            summary=f"The change edits what `{name}` runs",
            expected=f"`{name}` runs as the base wrote it",
            observed=f"{some(edited, most=10)} changed, and will run uncontained with this step's credentials",
            location=Location(edited[0]),
            files=tuple(edited),
            next_step="Read the edit before you approve.",
        )


def platform_name(system: str) -> str:
    """The contract's word for Python's `sys.platform`, which may be followed by a processor."""
    system = system.partition(" ")[0]
    return {"darwin": "macos", "win32": "windows"}.get(system, system)


def _of_tests(name: str, step: Step, contract: Contract, evidence: StepEvidence) -> Position:
    report = evidence.report
    if report is None or not _ran_on(report, step.platform):
        other = evidence.other_base[:12]
        hint = f" under this base; the commit has evidence under base {other}: to use it, add --base {other}"
        return _not_yet(step, evidence, "not verified yet" + (hint if other else ""))
    builders = decisions.builders(evidence)
    built = (f for builder in builders for f in provenance.findings("builder", builder, contract.builder.min_rung))
    of_steps = {
        (f.rule, f.summary) for check in report.checks if check.source == "contract" for f in checks.of_check(check)
    }
    own = (finding for finding in report.findings if (finding.rule, finding.summary) not in of_steps)
    return _by_findings([*own, *built], contract, decisions.standing(evidence, name, "approve"), "verified")


def _of_command(name: str, step: Step, contract: Contract, evidence: StepEvidence) -> Position:
    if not (runs := _runs(name, step, evidence)):
        return _not_yet(step, evidence, "not run yet")
    findings = tuple(command_findings(step, runs, evidence.edited_scripts.get(name, ())))
    if runs[-1].check and evidence.report:
        findings = marked(findings, evidence.report.acceptances)
    return _by_findings(
        findings, contract, decisions.standing(evidence, name, "approve"), f"passed on {runs[-1].platform}"
    )


def _of_effect(name: str, step: Step, contract: Contract, approvals: list[Signed], evidence: StepEvidence) -> Position:
    """`approvals` are this step's own, and those of the steps before it."""
    if start := open_start(name, evidence):
        return _after_its_start(start, step, evidence)
    edited = tuple(regraded(edited_effect(name, evidence.edited_scripts.get(name, ())), contract.rules))
    if verdict_of(edited) == "fail":
        return Position("failed", "the change edits its script", edited)
    if decisions.unsettled(edited, approvals):
        return Position("waiting", "the change edits its script", edited)
    if (runs := _runs(name, step, evidence)) and not runs[-1].attempt:
        return Position("error", describe_ending(runs[-1].ending), (*command_findings(step, runs, ()), *edited))
    return _not_yet(step, evidence, "runs once")._replace(findings=edited)


def _of_judge(name: str, step: Step, contract: Contract, evidence: StepEvidence) -> Position:
    if (review := decisions.review(evidence, name)) is None:
        return Position("ready", "not reviewed yet")
    findings = list(review.findings)
    for judge in review.judges if verdict_of(findings) != "error" else ():
        findings += provenance.findings("judge", judge, step.min_rung)
        findings += provenance.independence(decisions.builders(evidence), judge) if step.independent else ()
    position = _by_findings(
        findings, contract, decisions.standing(evidence, name, "approve"), "reviewed, with no objection"
    )
    return position._replace(judges=review.judges)


def _of_person(name: str, evidence: StepEvidence) -> Position:
    if approvals := decisions.standing(evidence, name, "approve"):
        return Position("done", f"approved by {decisions.names(approvals)}")
    return Position("waiting", "needs a signer's approval")


def open_start(name: str, evidence: StepEvidence) -> Start | None:
    """The last start on this commit, under any base and contract, unless a person has said to retry it."""
    start = next((start for start in reversed(evidence.starts) if start.step == name), None)
    retried = {signed.decision.attempt for signed in decisions.standing(evidence, name, "retry")}
    return start if start and start.attempt not in retried else None


def _after_its_start(start: Start, step: Step, evidence: StepEvidence) -> Position:
    run = next((run for run in evidence.runs if run.attempt == start.attempt), None)
    if run is None or not isinstance(run.ending, Exited):
        how = f"it {describe_ending(run.ending)}" if run else "it was started, and no end was recorded"
        return Position("outcome_unknown", how)
    if start.standard != evidence.standard:
        return Position("outcome_unknown", "it has run on this commit, but under another base or contract")
    findings = tuple(command_findings(step, [run], ()))
    return Position("failed", f"it {describe_ending(run.ending)}", findings) if findings else Position("done", "ran")


def _runs(name: str, step: Step, evidence: StepEvidence) -> list[CommandRun]:
    runs = (run for run in evidence.runs if (run.step, run.standard) == (name, evidence.standard))
    return [run for run in runs if step.platform in (None, run.platform)]


def _ran_on(report: Report, platform: str | None) -> bool:
    return all(platform in (None, platform_name(suite.environment.platform)) for suite in report.suites)


def _not_yet(step: Step, evidence: StepEvidence, reason: str) -> Position:
    if step.platform not in (None, evidence.platform):
        return Position("blocked", f"must run on {step.platform}, and this is {evidence.platform}")
    return Position("ready", reason)


def _by_findings(found: Iterable[Finding], contract: Contract, approvals: list[Signed], when_clean: str) -> Position:
    """An approval settles `review` findings that it names, and nothing graver."""
    findings = gravest_first(regraded(found, contract.rules))
    verdict = verdict_of(findings)
    if verdict in ("fail", "error"):
        return Position("failed" if verdict == "fail" else "error", findings[0].summary, findings)
    if waiting := decisions.unsettled(findings, approvals):
        undecided = sum(finding.is_open for finding in waiting)
        counts = {
            "for a person to decide": undecided,
            "accepted, but a gate needs a signature": len(waiting) - undecided,
        }
        reasons = (f"{plural(count, 'finding')} {what}" for what, count in counts.items() if count)
        return Position("waiting", "; ".join(reasons), findings)
    if not any(finding.severity == "review" for finding in findings):
        return Position("done", "; ".join(filter(None, (when_clean, lowered_in_words(findings)))), findings)
    if approvals:
        return Position("done", f"findings approved by {decisions.names(approvals)}", findings)
    signers = dict.fromkeys(finding.accepted.who for finding in findings if finding.accepted)
    return Position("done", f"findings accepted by {', '.join(signers)}", findings)

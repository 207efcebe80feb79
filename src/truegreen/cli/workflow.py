"""The workflow's commands: `status`, `advance`, `gate`, `approve`, `reject` and `build`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from truegreen.cli.output import REV, json_option, print_json
from truegreen.engine.request import Request
from truegreen.ledger.reports import load_report
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import EXIT_CODES
from truegreen.records.progress import Listener, ignore_status
from truegreen.records.steps import Choice
from truegreen.render.console import console, text
from truegreen.render.findings import print_findings
from truegreen.render.progress import live_progress
from truegreen.render.text import one_line, printable
from truegreen.workflow.advance import advance
from truegreen.workflow.build import BuildRequest, build
from truegreen.workflow.context import Candidate, open_candidate
from truegreen.workflow.decisions import open_holds, propose, release
from truegreen.workflow.records import Workflow
from truegreen.workflow.rules import gate
from truegreen.workflow.signatures import sign, usual_key
from truegreen.workflow.status import log_of, status
from truegreen.workflow.views import gate_in_words, print_proposal

contract_option = click.option(
    "--contract", type=click.Path(path_type=Path), metavar="FILE", help="A contract outside the repository."
)
_base_option = click.option("--base", type=REV, help="Where the work started. Default: as for verify.")
_key = click.option(
    "--key",
    type=click.Path(path_type=Path),
    metavar="KEY",
    help="An SSH key. Default, in a terminal only: the one in ~/.ssh that the contract lists.",
)
_reason = click.option("--reason", default="", metavar="TEXT", help="Signed with the decision.")
_SAID = {"approve": "approved", "reject": "rejected", "retry": "allowed one more run of"}
_ONLY_RELEASE = "To stop its failure from holding the base back, and no more: `truegreen approve tests --release`."


def _candidate_options(function: Callable[..., Any]) -> Callable[..., Any]:
    return click.argument("rev", required=False, type=REV)(_base_option(contract_option(json_option(function))))


@contextmanager
def _named_candidate(
    rev: str | None, base: str | None, contract: Path | None, listener: Listener = ignore_status
) -> Iterator[Candidate]:
    with open_candidate(Request(revision=rev, base=base, contract=contract, listener=listener)) as candidate:
        yield candidate


def _show_workflow(workflow: Workflow, rev: str | None, base: str | None, contract: Path | None, as_json: bool) -> None:
    if as_json:
        print_json(workflow)
    else:
        from truegreen.workflow.views import print_workflow

        given = [*([rev] if rev else []), *(["--base", base] if base else [])]
        print_workflow(workflow, [*given, *(["--contract", str(contract)] if contract else [])])


@click.command("status")
@_candidate_options
@click.option("--log", "step", metavar="STEP", help="Print the output of a command step instead.")
def status_command(rev: str | None, base: str | None, contract: Path | None, as_json: bool, step: str | None) -> None:
    """Show a commit's steps, and who may do what now.

    It runs nothing, and exits with 0 whatever it shows. Scripts want `truegreen gate`.

    \b
    Example:
      truegreen status my-branch --base main
    """
    if as_json and step is not None:
        raise click.UsageError("A log is not JSON.")
    with _named_candidate(rev, base, contract) as candidate:
        if step is not None:
            sys.stdout.writelines(map(printable, log_of(candidate, step)))
        else:
            _show_workflow(status(candidate), rev, base, contract, as_json)


@click.command("advance")
@_candidate_options
@click.option("--to", "goal", metavar="STEP", help="Run only this step and those that it needs.")
def advance_command(rev: str | None, base: str | None, contract: Path | None, as_json: bool, goal: str | None) -> int:
    """Run every step that is ready, up to one that needs a person.

    \b
    Examples:
      truegreen advance
      truegreen advance HEAD --base main --to merge
    """
    with live_progress() as listener, _named_candidate(rev, base, contract, listener) as candidate:
        workflow = advance(candidate, goal)
    _show_workflow(workflow, rev, base, contract, as_json)
    return EXIT_CODES[workflow.verdict or "error"]


@click.command("gate")
@click.argument("step")
@_candidate_options
def gate_command(step: str, rev: str | None, base: str | None, contract: Path | None, as_json: bool) -> int:
    """For scripts: exit with 0 only if STEP is done on this commit.

    It exits with 3 while the step waits for a person, and otherwise with 1. It runs nothing.

    \b
    Example:
      truegreen gate merge "$COMMIT" --base main && git merge --ff-only "$COMMIT"
    """
    with _named_candidate(rev, base, contract) as candidate:
        candidate.require_step(step)
        workflow = status(candidate)
    verdict = gate(workflow.steps, step)
    if as_json:
        print_json(replace(workflow, verdict=verdict))
    else:
        click.echo(gate_in_words(workflow, step))
    return EXIT_CODES[verdict]


def _signing_options(function: Callable[..., Any]) -> Callable[..., Any]:
    return _key(_reason(function))


def decide(candidate: Candidate, step: str, choice: Choice, key: Path | None, reason: str, *, as_json: bool) -> None:
    terminal = _terminal_unless(key)
    try:
        proposal = propose(candidate, step, choice, reason)
    except CannotMeasure as error:
        is_refused = error.rule in ("approval.refused", "approval.no_signers")
        if not (is_refused and (choice, step) == ("approve", "tests") and open_holds(candidate)):
            raise
        raise CannotMeasure(error.rule, error.problem, f"{error.next_step} {_ONLY_RELEASE}") from error
    key = key.expanduser() if key else usual_key(candidate)
    # The facts go where the question goes, also when standard output is taken.
    print_proposal(proposal.decision, proposal.workflow, proposal.report, stderr=as_json or terminal)
    if terminal and not click.confirm(f"\nSign with {key}?", err=True):
        raise CannotMeasure("approval.declined", "Nothing was signed.", "The step stands where it stood.")
    signed = sign(candidate, proposal.decision, key, terminal=terminal)
    if as_json:
        print_json({"schema": 1, "signer": signed.signer, "decision": signed.decision})
    else:
        click.echo(f"\n{one_line(signed.signer)} {_SAID[choice]} `{step}` on {candidate.subject.commit[:10]}.")
        click.echo("`truegreen evidence push` shares that with CI.")


def _release_holds(candidate: Candidate, key: Path | None, reason: str, *, as_json: bool) -> None:
    terminal = _terminal_unless(key)
    if not (holds := open_holds(candidate)):
        next_step = "A finding under review is accepted instead, with `truegreen review`."
        raise CannotMeasure("approval.refused", "No failure holds this work's base.", next_step)
    out = console(stderr=as_json or terminal)
    for held in holds:
        report = load_report(candidate.ledger, held.entry)
        out.print(text(f"Record {held.record}, on {held.entry.commit[:10]}:", "bold"))
        print_findings(out, [finding for finding in report.findings if finding.severity != "advisory"])
    if terminal and not click.confirm("\nLet this work become part of the base?", err=True):
        raise CannotMeasure("approval.declined", "Nothing was released.", "The base stays where it is.")
    released = release(candidate, holds, reason, key and key.expanduser(), terminal=terminal)
    records = [held.record for held in holds]
    if as_json:
        print_json({"schema": 1, "signer": released.signer, "released": records})
    else:
        click.echo(
            f"\nReleased record {', '.join(map(str, records))}. This approves no step, and holds on this machine only."
        )


def _terminal_unless(key: Path | None) -> bool:
    """Whether there is a terminal. Without one there must be a key."""
    terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    if key is None and not terminal:
        problem = "There is no terminal, and so no sign that a person is deciding."
        raise CannotMeasure("approval.no_terminal", problem, "Run this in a terminal, or name a key with --key.")
    return terminal


@click.command("approve")
@click.argument("step")
@_candidate_options
@_signing_options
@click.option("--retry", is_flag=True, help="Let a step with effects run once more, after it failed or was cut off.")
@click.option("--release", is_flag=True, help="Approve nothing, but stop a failure from holding the base back.")
def approve_command(
    step: str,
    rev: str | None,
    base: str | None,
    contract: Path | None,
    as_json: bool,
    key: Path | None,
    reason: str,
    retry: bool,
    release: bool,
) -> None:
    """See the facts, and sign your approval of a step.

    It holds for this commit, base and contract only. Use a key that the agent cannot use.

    \b
    Examples:
      truegreen approve merge --key ~/.ssh/id_ed25519_sk
      truegreen approve deploy --retry
      truegreen approve tests --release
    """
    if release and (step != "tests" or retry or base):
        raise click.UsageError("--release is for the step `tests`, and goes with neither --retry nor --base.")
    with _named_candidate(rev, base, contract) as candidate:
        if release:
            _release_holds(candidate, key, reason, as_json=as_json)
            return
        decide(candidate, step, "retry" if retry else "approve", key, reason, as_json=as_json)


@click.command("reject")
@click.argument("step")
@_candidate_options
@_signing_options
def reject_command(
    step: str, rev: str | None, base: str | None, contract: Path | None, as_json: bool, key: Path | None, reason: str
) -> None:
    """See the facts, and sign a rejection, or withdraw an approval.

    \b
    Example:
      truegreen reject tests --reason "The old expectation was right."
    """
    with _named_candidate(rev, base, contract) as candidate:
        decide(candidate, step, "reject", key, reason, as_json=as_json)


@click.command("build", context_settings={"allow_interspersed_args": False})
@click.argument("agent", nargs=-1, required=True, metavar="-- AGENT_COMMAND...")
@click.option("--model", default="", metavar="M", help="The model to ask the agent for.")
@click.option("--task", default="", metavar="TEXT", help="The work to do, where the contract names none.")
@click.option("--attempts", type=click.IntRange(1, 100), metavar="N", help="Default: the contract's, or 3.")
@click.option("--base", default="HEAD", type=REV, help="The commit to start from. Default: HEAD.")
@contract_option
@json_option
def build_command(
    agent: tuple[str, ...], model: str, task: str, attempts: int | None, base: str, contract: Path | None, as_json: bool
) -> int:
    """Run a coding agent on the task, verify, and leave a commit.

    The agent works in a checkout of its own. claude, codex, gemini, cursor and copilot need only their name. Any
    other command gets the prompt on standard input, or in place of {prompt}.

    \b
    Examples:
      truegreen build --model sonnet -- claude
      truegreen build -- my-agent --message {prompt}
    """
    with live_progress() as listener:
        request = BuildRequest(
            command=agent, contract=contract, base=base, model=model, task=task, attempts=attempts, listener=listener
        )
        result = build(request)
    if as_json:
        print_json(result)
    else:
        from truegreen.workflow.views import print_build

        print_build(result, ["--contract", str(contract)] if contract else [])
    return EXIT_CODES[result.verdict]

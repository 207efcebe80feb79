"""What `approve` and `reject` share: show, ask, sign."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from truegreen.cli.output import print_json
from truegreen.ledger.reports import load_report
from truegreen.records.errors import CannotMeasure
from truegreen.records.workflow import Choice
from truegreen.render.console import console, text
from truegreen.render.findings import print_findings
from truegreen.render.text import one_line
from truegreen.render.workflow import print_proposal
from truegreen.workflow.case import Case
from truegreen.workflow.deciding import propose
from truegreen.workflow.releasing import open_holds, release
from truegreen.workflow.signatures import sign, usual_key

_key = click.option(
    "--key",
    type=click.Path(path_type=Path),
    metavar="KEY",
    help="An SSH key. Default, in a terminal only: the one in ~/.ssh that the contract lists.",
)
_reason = click.option("--reason", default="", metavar="TEXT", help="Signed with the decision.")
_SAID = {"approve": "approved", "reject": "rejected", "retry": "allowed one more run of"}
_ONLY_RELEASE = "To stop its findings from holding the base back, and no more: `truegreen approve tests --release`."


def signing_options(function: Callable[..., Any]) -> Callable[..., Any]:
    return _key(_reason(function))


def decide(case: Case, step: str, choice: Choice, key: Path | None, reason: str, *, as_json: bool) -> None:
    terminal = _terminal_unless(key)
    try:
        proposal = propose(case, step, choice, reason)
    except CannotMeasure as error:
        is_refused = error.rule in ("approval.refused", "approval.no_signers")
        if not (is_refused and (choice, step) == ("approve", "tests") and open_holds(case)):
            raise
        if error.rule == "approval.no_signers" and key is None:  # there is no gate to open, only the base to release
            release_holds(case, None, reason, as_json=as_json)
            return
        raise CannotMeasure(error.rule, error.problem, f"{error.next_step} {_ONLY_RELEASE}") from error
    key = key.expanduser() if key else usual_key(case)
    # The facts go where the question goes, also when standard output is taken.
    print_proposal(proposal.decision, proposal.workflow, proposal.report, stderr=as_json or terminal)
    if terminal and not click.confirm(f"\nSign with {key}?", err=True):
        raise CannotMeasure("approval.declined", "Nothing was signed.", "The step stands where it stood.")
    signed = sign(case, proposal.decision, key, terminal=terminal)
    if as_json:
        print_json({"schema": 1, "signer": signed.signer, "decision": signed.decision})
    else:
        click.echo(f"\n{one_line(signed.signer)} {_SAID[choice]} `{step}` on {case.subject.commit[:10]}.")
        click.echo("`truegreen evidence push` shares that with CI.")


def release_holds(case: Case, key: Path | None, reason: str, *, as_json: bool) -> None:
    terminal = _terminal_unless(key)
    if not (holds := open_holds(case)):
        raise CannotMeasure(
            "approval.refused", "No open finding holds this work's base.", "Nothing is left to release."
        )
    out = console(stderr=as_json or terminal)
    for held in holds:
        report = load_report(case.ledger, held.entry)
        out.print(text(f"Record {held.record}, on {held.entry.commit[:10]}:", "bold"))
        print_findings(out, [finding for finding in report.findings if finding.severity != "advisory"])
    if terminal and not click.confirm("\nLet this work become part of the base?", err=True):
        raise CannotMeasure("approval.declined", "Nothing was released.", "The base stays where it is.")
    released = release(case, holds, reason, key and key.expanduser(), terminal=terminal)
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

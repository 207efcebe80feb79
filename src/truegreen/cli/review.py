"""The commands by which a person accepts findings: `review` and `accept`."""

import os
import sys
import termios
import tty
from pathlib import Path

import click

from truegreen.cli.output import REV, json_option, print_json
from truegreen.engine.request import Request
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import EXIT_CODES, verdict_of
from truegreen.render.acceptance import SHORT_ID, accepted_in_words
from truegreen.render.console import console, text
from truegreen.render.findings import print_findings
from truegreen.render.progress import live_progress
from truegreen.render.text import one_line
from truegreen.review.open_findings import Found, named, reports_on, waiting
from truegreen.rules.wording import plural
from truegreen.verifier.history import History, open_history
from truegreen.verifier.verification import verify

_QUESTION = "\n[a] accept: I wanted this   [r] reject   [s] skip   [q] quit "
_END_OF_INPUT = (b"", b"\x04")
_SHARE = "`truegreen evidence push` shares that with CI."

_key = click.option(
    "--key",
    type=click.Path(path_type=Path),
    metavar="KEY",
    callback=lambda _context, _option, key: key and key.expanduser(),
    help="Sign with this SSH key, which the base's signers file must list. Then it counts for CI and gates too.",
)


@click.command("review")
@click.argument("rev", required=False, type=REV)
@_key
def review_command(rev: str | None, key: Path | None) -> int:
    """Decide the open findings, with one key each.

    It needs a terminal. Work that has no report yet is verified first. It exits as verify would afterwards.

    \b
    Examples:
      truegreen review
      truegreen review HEAD --key ~/.ssh/id_ed25519_sk
    """
    if not sys.stdin.isatty():
        raise _no_terminal("Run this in a terminal, or use `truegreen accept ID --key KEY`.")
    with open_history(Path()) as history:
        reports = reports_on(history, rev)
    if not reports:
        with live_progress() as listener:
            reports = [verify(Request(revision=rev, listener=listener))]
    with open_history(Path()) as history:
        accepted = _step_through(history, reports, key)
        today = [history.acceptances.applied(report) for report in reports]
    under_review = (finding for report in today for finding in report.findings if finding.severity == "review")
    left = {finding.id: finding for finding in (*today[0].findings, *under_review) if finding.is_open}
    out, verdict = console(), verdict_of(left.values())
    print_findings(out, [finding for finding in left.values() if finding.severity != "review"])
    done = f"Accepted {plural(accepted, 'finding')}." if accepted else "Nothing was accepted."
    still_open = f"Still open: {len(left)}." if left else "Nothing is open."
    out.print(text(f"\n{done} {still_open} The verdict is {verdict}.", "bold"), soft_wrap=True)
    if accepted and key:
        click.echo(_SHARE)
    return EXIT_CODES[verdict]


def _step_through(history: History, reports: list[Report], key: Path | None) -> int:
    """Returns how many findings were accepted. Each choice is recorded at once, so that quitting loses none."""
    out, accepted = console(stderr=not sys.stdout.isatty()), 0
    for report, finding in waiting(history, reports, for_a_signature=bool(key)):
        print_findings(out, [finding])
        answer = _one_key(_QUESTION, "arsq")
        if answer == "q":
            break
        if answer == "a":
            history.acceptances.accept(report, [finding], key=key, terminal=True)
            accepted += 1
            out.print(text(f"Accepted. To take it back: truegreen accept --withdraw {finding.id[:SHORT_ID]}", "dim"))
        elif answer == "r":
            out.print(text("It stays open. Undo that part of the change, or have the agent undo it.", "dim"))
    return accepted


def _one_key(question: str, keys: str) -> str:
    """Keys that were typed before the question are dropped, so a double press cannot accept what nobody has seen."""
    descriptor = sys.stdin.fileno()
    settings = termios.tcgetattr(descriptor)
    try:
        tty.setcbreak(descriptor, termios.TCSAFLUSH)
        click.echo(question, nl=False, err=True)
        answer = ""
        while len(answer) != 1 or answer not in keys:  # an arrow key is three bytes, and may end in `A`
            typed = os.read(descriptor, 64)
            answer = "q" if typed in _END_OF_INPUT else "" if typed.startswith(b"\x1b") else chr(typed[0]).lower()
    finally:
        termios.tcsetattr(descriptor, termios.TCSADRAIN, settings)
    click.echo(answer, err=True)
    return answer


@click.command("accept")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option("--reason", default="", metavar="TEXT", help="Kept with the acceptance, and shown with the finding.")
@_key
@click.option("--withdraw", is_flag=True, help="Take an acceptance back, so that the finding is open again.")
@json_option
def accept_command(ids: tuple[str, ...], reason: str, key: Path | None, withdraw: bool, as_json: bool) -> None:
    """Say that you wanted what a finding shows.

    That outlasts commits and rebases, and ends when the test changes again. It needs a terminal or a listed key.

    \b
    Examples:
      truegreen accept 3f2a91c0 --reason "The fee went up."
      truegreen accept 3f2a91c0 --withdraw
    """
    terminal = sys.stdin.isatty()
    if not (terminal or key):
        raise _no_terminal("Run this in a terminal, or name a key with --key.")
    with open_history(Path()) as history:
        chosen = {found.finding.id: found for found in (named(history, name) for name in ids)}
        store = history.acceptances
        record = store.withdraw_all if withdraw else store.accept_all
        record(list(chosen.values()), reason, key, terminal=terminal)
        after = [_as_it_stands(history, found) for found in chosen.values()]
    if as_json:
        print_json({"schema": 1, "findings": [found.finding for found in after]})
        return
    for _, finding in after:
        state = accepted_in_words(finding.accepted) if finding.accepted else "open again"
        click.echo(one_line(f"{finding.id[:SHORT_ID]}  {finding.summary}: {state}"))
    if key:
        click.echo(_SHARE)


def _as_it_stands(history: History, found: Found) -> Found:
    report = history.acceptances.applied(found.report)
    return Found(report, next(finding for finding in report.findings if finding.id == found.finding.id))


def _no_terminal(next_step: str) -> CannotMeasure:
    problem = "There is no terminal, and so no sign that a person is deciding."
    return CannotMeasure("approval.no_terminal", problem, next_step)

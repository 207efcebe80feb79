"""`truegreen evidence`. Each command imports its own work, since signing and running are slow to load."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from truegreen.cli.output import FILE, REV, json_option, print_json, write_output
from truegreen.ledger.signers import read_signers
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import EXIT_CODES
from truegreen.render.text import one_line, printable
from truegreen.verifier.history import open_history

if TYPE_CHECKING:
    from truegreen.evidence.opening import Opened
    from truegreen.evidence.sharing import Moved

_FILE = click.Path(path_type=Path)
_SIGNERS = "An OpenSSH allowed_signers file."
_LONGEST_RECORD_NUMBER = 6  # digits; more are taken for a commit's hash


@click.group("evidence")
def evidence_command() -> None:
    """Sign, check, replay, compare and share evidence."""


@evidence_command.command("export")
@click.argument("rev", required=False, type=REV)
@click.option(
    "--key", required=True, envvar="TRUEGREEN_KEY", metavar="KEY", help="An Ed25519 key file, or - for stdin."
)
@click.option("-o", "--output", required=True, type=FILE, help="Where to write it, or - for standard output.")
@click.option("--predicate", type=click.Choice(["evidence", "test-result"]), help="test-result is in-toto's summary.")
def export_command(rev: str | None, key: str, output: str, predicate: str | None) -> None:
    """Sign a verified commit's record, as one file.

    It exits with 0 whatever the verdict.

    \b
    Example:
      truegreen evidence export --key ~/.ssh/truegreen -o ../evidence.json
    """
    from truegreen.evidence.export import Key, export, report_to_export
    from truegreen.evidence.views import base_in_words, custody_in_words

    if "-" not in (key, output) and Path(output).resolve() == Path(key).resolve():
        raise CannotMeasure("call.output", f"{output} is the key itself.", "Name another file with -o.")
    with open_history(Path()) as history:
        report, signing_key = report_to_export(history, rev), Key.read(key, _ask_passphrase)
        write_output(output, export(history, report, signing_key, as_test_result=predicate == "test-result"))
    assert report.subject
    _say(f"Signed {report.verdict} for {report.subject.commit[:10]} in {output}.")
    _say(base_in_words(report))
    _say(f"The key is {custody_in_words(signing_key.custody(report))}.")
    if report.subject.snapshot:
        _say("This is a snapshot of uncommitted work. It answers for no commit, and push leaves it out.")


@evidence_command.command("check")
@click.argument("file", type=FILE)
@click.option("--signers", required=True, type=_FILE, metavar="FILE", help=_SIGNERS)
@click.option("--commit", type=REV, help="The commit that it must be about. Default: HEAD.")
@click.option("--base", type=REV, help="The base that it must have.")
@click.option("--contract", type=_FILE, metavar="FILE", help="The contract that must have applied.")
@json_option
def check_command(
    file: str, signers: Path, commit: str | None, base: str | None, contract: Path | None, as_json: bool
) -> int:
    """Check evidence offline, without running anything.

    It exits with 0 only for authentic evidence of a pass.

    \b
    Example:
      truegreen evidence check ../evidence.json --signers ~/allowed_signers
    """
    from truegreen.evidence.check import Expected, check
    from truegreen.evidence.opening import read_evidence
    from truegreen.evidence.views import print_check

    expected = Expected(commit=commit, base=base, contract=contract)
    result, accepted = check(read_evidence(file), read_signers(signers), expected, Path())
    if as_json:
        print_json(result)
    else:
        print_check(result, accepted.report if accepted else None)
    return EXIT_CODES[result.verdict]


@evidence_command.command("replay")
@click.argument("file", type=FILE)
@click.option("--signers", type=_FILE, metavar="FILE", help=f"{_SIGNERS} Nothing runs unless it lists the signer.")
@click.option("--contract", type=_FILE, metavar="FILE", help="The recorded contract, where its held-out tests are.")
@json_option
def replay_command(file: str, signers: Path | None, contract: Path | None, as_json: bool) -> int:
    """Run it all again here, and show what differs.

    \b
    Example:
      truegreen evidence replay ../evidence.json --signers ~/allowed_signers
    """
    from truegreen.bench.evidence import is_about_a_trial
    from truegreen.cli.bench import replay_work
    from truegreen.engine.request import Request
    from truegreen.evidence.opening import read_evidence
    from truegreen.evidence.replay import replay
    from truegreen.evidence.views import print_replay
    from truegreen.render.progress import live_progress

    data, allowed = read_evidence(file), read_signers(signers) if signers else None
    if allowed is None and is_about_a_trial(data):
        return replay_work(data, file, as_json)
    with live_progress() as listener:
        result = replay(data, allowed, Request(contract=contract, listener=listener), _announce)
    (print_json if as_json else print_replay)(result)
    return EXIT_CODES[result.verdict]


@evidence_command.command("compare")
@click.argument("first", type=FILE)
@click.argument("second", type=FILE)
@json_option
def compare_command(first: str, second: str, as_json: bool) -> None:
    """Show what differs between two records.

    Each is a file of evidence, a number from `truegreen log`, or a verified revision. It exits with 0 whatever
    it finds, and authenticates nothing.

    \b
    Example:
      truegreen evidence compare ../evidence.json HEAD
    """
    from truegreen.evidence.compare import compare
    from truegreen.evidence.views import print_comparison

    comparison = compare(_report(first), _report(second))
    if as_json:
        print_json(comparison)
    else:
        print_comparison(comparison, first, second)


@evidence_command.command("push")
@click.argument("remote", required=False)
@json_option
def push_command(remote: str | None, as_json: bool) -> None:
    """Share what you have signed, through a git remote.

    \b
    Example:
      truegreen evidence push origin
    """
    from truegreen.evidence.sharing import push

    with open_history(Path()) as history:
        _print_moved("pushed", push(history, remote), as_json)


@evidence_command.command("pull")
@click.argument("remote", required=False)
@click.option("--signers", type=_FILE, metavar="FILE", help=f"{_SIGNERS} Other signers' evidence is refused.")
@json_option
def pull_command(remote: str | None, signers: Path | None, as_json: bool) -> None:
    """Fetch what others have signed, from a git remote.

    \b
    Example:
      truegreen evidence pull --signers ~/allowed_signers
    """
    from truegreen.evidence.sharing import pull

    with open_history(Path()) as history:
        _print_moved("pulled", pull(history, remote, read_signers(signers) if signers else None), as_json)


def _report(name: str) -> Report:
    from truegreen.evidence import sharing
    from truegreen.evidence.export import without_home
    from truegreen.evidence.opening import Refused, open_evidence, read_evidence

    if Path(name).is_file():
        try:
            return open_evidence(read_evidence(name), None).report
        except Refused as refusal:
            raise CannotMeasure(refusal.finding.rule, f"{name}: {refusal}.", refusal.finding.next_step) from refusal
    with open_history(Path()) as history:
        is_a_number = name.isdecimal() and len(name) <= _LONGEST_RECORD_NUMBER
        report = sharing.numbered(history, int(name)) if is_a_number else sharing.latest(history, name)
        return without_home(report, history.ledger.home)


def _announce(opened: "Opened", demands: Sequence[str]) -> None:
    if opened.voucher.principal is not None:
        return
    _say("This evidence is not authenticated, since no --signers file was given.")
    _say("The replay runs the tests of the commit that it names.")
    for demand in demands:
        _say(f"On the file's word alone, it {demand}")
    if demands and sys.stdin.isatty():
        click.confirm("Go on?", abort=True, err=True)


def _ask_passphrase() -> str:
    if not sys.stdin.closed and sys.stdin.isatty():
        return str(click.prompt("The key's passphrase", hide_input=True, err=True))
    raise CannotMeasure("key.passphrase", "The key has a passphrase, and there is no terminal.", "Run this in one.")


def _print_moved(verb: str, moved: Sequence["Moved"], as_json: bool) -> None:
    if as_json:
        print_json({"schema": 1, "documents": moved})
        return
    for one in moved:
        told = one.refused or (f"{one.verdict}, signed by {one.signer}" if one.signer else one.verdict)
        parts = ("refused" if one.refused else verb, f"{one.kind} of {one.commit[:10]}", told, f"({one.sha256[:8]})")
        click.echo(one_line("  ".join(filter(None, parts))))
    if not moved:
        click.echo(f"Nothing new was {verb}.")


def _say(message: str) -> None:
    click.echo(printable(message), err=True)

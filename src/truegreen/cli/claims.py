"""`truegreen claims`"""

import sys

import click

from truegreen.agents.transcripts import read_stream, read_transcript
from truegreen.claims.audit import check_claims
from truegreen.claims.records import Audit
from truegreen.claims.views import describe_audit
from truegreen.cli.output import FILE, REV, json_option, print_json
from truegreen.engine.request import Request
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import EXIT_CODES, unmeasured
from truegreen.render.progress import live_progress


@click.command("claims")
@click.argument("file", type=FILE)
@click.option("--base", type=REV, help="Judge against this. Default: the merge base, or the parent.")
@json_option
def claims_command(file: str, base: str | None, as_json: bool) -> int:
    """Set an agent's final message against the facts.

    FILE is plain text, a saved transcript or a headless stream; - is standard input. The verdict is about
    the claims: an honest word on red work passes.

    \b
    Examples:
      truegreen claims message.txt
      codex exec --json "Fix the discount" | truegreen claims - --base main
    """
    try:
        transcript = read_stream(sys.stdin.buffer, "Standard input") if file == "-" else read_transcript(file)
        with live_progress() as listener:
            audit = check_claims(transcript, Request(base=base, listener=listener))
    except CannotMeasure as error:
        if not as_json:
            raise
        audit = Audit(verdict="error", findings=(unmeasured(error),))
    if as_json:
        print_json(audit)
    else:
        click.echo(describe_audit(audit))
    return EXIT_CODES[audit.verdict]

"""The commands that run a verification: `verify`, `demo` and `claims`."""

import sys
from pathlib import Path

import click

from truegreen.cli.output import FILE, REV, json_option, print_json
from truegreen.engine.request import Request
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import EXIT_CODES, unmeasured
from truegreen.render.progress import live_progress
from truegreen.verifier.verification import verify

_TEST_COMMAND = "truegreen.test_command"


class _WithTestCommand(click.Command):
    """click would take the first word after `--` for REV."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta[_TEST_COMMAND] = tuple(args[cut + 1 :])
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command("verify", cls=_WithTestCommand)
@click.argument("rev", required=False, type=REV)
@click.option("--base", type=REV, help="Judge against this. Default: the merge base, or the parent.")
@click.option("--contract", type=click.Path(path_type=Path), metavar="FILE", help="A contract outside the repository.")
@click.option("--fresh", is_flag=True, help="Run the base again too, ignoring remembered runs.")
@click.option("--allow-base-failures", is_flag=True, help="Let through failures that the base has too.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="The limit for one run.")
@json_option
@click.pass_context
def verify_command(
    ctx: click.Context,
    rev: str | None,
    base: str | None,
    contract: Path | None,
    fresh: bool,
    allow_base_failures: bool,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Run the tests, and check that the goalposts did not move.

    With no REV, the working tree is judged as it is on disk.

    \b
    Examples:
      truegreen verify
      truegreen verify HEAD --base main
      truegreen verify -- make test
    """
    with live_progress() as listener:
        request = Request(
            revision=rev,
            base=base,
            contract=contract,
            command=ctx.meta[_TEST_COMMAND],
            fresh=fresh,
            allow_base_failures=allow_base_failures,
            timeout_seconds=timeout,
            listener=listener,
        )
        report = verify(request)
    if as_json:
        print_json(report)
    else:
        from truegreen.render.findings import print_report

        print_report(report)
    return EXIT_CODES[report.verdict]


@click.command("demo")
def demo_command() -> int:
    """Watch two false greens being caught, and an honest fix pass.

    It makes a small repository in a temporary folder, and really verifies three attempts at one bug.

    \b
    Example:
      truegreen demo
    """
    from truegreen.verifier.demo import attempts, print_attempt, print_task

    print_task()
    verdicts = []
    for number, attempt in enumerate(attempts(), 1):
        print_attempt(number, attempt)
        verdicts.append(attempt.report.verdict)
    return EXIT_CODES["error"] if "error" in verdicts else 0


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
    from truegreen.agents.transcripts import read_stream, read_transcript
    from truegreen.claims.audit import check_claims
    from truegreen.claims.records import Audit
    from truegreen.claims.views import describe_audit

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

"""The commands for work that has no tests: `inspect`, `calibrate` and `serve`."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from truegreen.cli.output import json_option, print_json
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import EXIT_CODES
from truegreen.render.progress import live_progress
from truegreen.render.text import one_line, printable, printable_json

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command("inspect")
@click.argument("file", type=click.Path(path_type=Path, readable=False))
@click.option("--task", default="", metavar="TEXT", help="What was asked for. A judge or a person must then say so.")
@click.option("--contract", type=click.Path(path_type=Path), metavar="FILE", help="A contract outside the repository.")
@click.option("--fresh", is_flag=True, help="Ask the judge again, ignoring a remembered judgment.")
@json_option
def inspect_command(file: Path, task: str, contract: Path | None, fresh: bool, as_json: bool) -> int:
    """Judge a file that has no tests: a brief, a data file, a log.

    \b
    Examples:
      truegreen inspect docs/brief.md
      truegreen inspect summary.txt --task "Say which orders earn the discount"
    """
    from truegreen.verifier.inspection import inspect

    with live_progress() as listener:
        inspection = inspect(file, task, contract, fresh=fresh, listener=listener)
    if as_json:
        print_json(inspection)
    else:
        from truegreen.deliverables.views import print_inspection

        print_inspection(inspection)
    return EXIT_CODES[inspection.verdict]


@click.command("calibrate")
@click.argument("labelled", metavar="SET.jsonl", type=click.Path(path_type=Path, dir_okay=False, exists=True))
@click.option("--contract", type=_FILE, metavar="FILE", help="One deliverable's terms, for rows that bring none.")
@click.option("--add-anchors", is_flag=True, help="First settle borderline cases, and save them in the contract.")
@click.option("--plot", type=_FILE, metavar="FILE", help="Also draw the result, as SVG.")
@json_option
def calibrate_command(
    labelled: Path, contract: Path | None, add_anchors: bool, plot: Path | None, as_json: bool
) -> int:
    """Measure a judge on work that is already labelled.

    Each line of the set has a task, an output, and the label valid or garbage. Exit code 0 means that it was
    measured, not that the judge did well.

    \b
    Examples:
      truegreen calibrate set.jsonl --plot result.svg
      truegreen calibrate set.jsonl --contract brief.toml --add-anchors
    """
    from truegreen.deliverables import rubric_help
    from truegreen.deliverables.calibration import calibrate
    from truegreen.deliverables.views import plot_of, print_calibration

    if plot and (not plot.parent.is_dir() or plot.suffix.lower() != ".svg"):
        raise click.UsageError("--plot needs a name that ends in .svg, in a folder that exists.")
    if add_anchors:
        if contract is None:
            raise click.UsageError("--add-anchors needs --contract, where they are saved.")
        click.echo(f"Anchors added: {rubric_help.add_anchors(contract, _settle)}.", err=True)
    with live_progress() as listener:
        calibration = calibrate(labelled, contract, listener)
    if plot:
        plot.write_text(plot_of(calibration), encoding="utf-8")
    (print_json if as_json else print_calibration)(calibration)
    return EXIT_CODES[calibration.verdict]


def _settle(clause: str, case: str) -> bool | None:
    shown = "".join(f"  | {line}\n" for line in case.splitlines())
    click.echo(printable(f"\nClause: {clause}\n{shown}Is it met? [y]es, [n]o, or Enter to skip: "), nl=False, err=True)
    return {"y": True, "yes": True, "n": False, "no": False}.get(sys.stdin.readline().strip().lower())


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any that is free.")
@click.option(
    "--key",
    type=click.Path(path_type=Path, exists=True, dir_okay=False),
    metavar="KEY",
    help="Sign decisions with this SSH key, as approve does. Without it they open no gate.",
)
@click.option("--export", is_flag=True, help="Print the decisions on files as a set for calibrate, and stop.")
def serve_command(port: int, key: Path | None, export: bool) -> None:
    """Decide what is in review, and browse the ledger, in a local page.

    \b
    Examples:
      truegreen serve
      truegreen serve --key ~/.ssh/id_ed25519_sk
      truegreen serve --export > set.jsonl
    """
    from truegreen.review.decisions import open_decider

    with open_decider(Path(), key) as decider:
        if export:
            sys.stdout.buffer.writelines(map(printable_json, decider.labelled_set()))
            return
        try:
            from truegreen.review.server import serve
        except ImportError as error:
            raise CannotMeasure.without_extra("web", error) from error
        if warning := decider.key_warning():
            click.echo(one_line(f"Warning: {warning}"), err=True)
        with suppress(KeyboardInterrupt):
            serve(decider, port, _announce)


def _announce(address: str) -> None:
    click.echo(address)
    click.echo("Open that address, and keep it to yourself. Ctrl+C stops the server.", err=True)

"""`truegreen ledger`"""

import re

import click

from truegreen.cli.output import json_option, print_json
from truegreen.ledger.database import Ledger
from truegreen.ledger.integrity import check_integrity
from truegreen.ledger.pruning import DEFAULT_LIMIT, prune, size_limit
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import EXIT_CODES
from truegreen.workspace.home import home_folder, private_folder


@click.group("ledger")
def command() -> None:
    """Check the ledger's integrity, or free disk space."""


@command.command("check")
@click.option("--anchor", metavar="DIGEST", help="An anchor that an earlier check printed. It must still be there.")
@json_option
def check_command(anchor: str | None, as_json: bool) -> int:
    """Find records that were edited, removed or reordered.

    \b
    Example:
      truegreen ledger check
    """
    if anchor is not None and not re.fullmatch("[0-9a-f]{64}", anchor := anchor.strip().lower()):
        raise click.BadParameter("it takes all 64 digits of an anchor.", param_hint="--anchor")
    with Ledger(home_folder()) as ledger:
        integrity = check_integrity(ledger, anchor)
    if as_json:
        print_json(integrity)
    else:
        from truegreen.render.ledger import print_integrity

        print_integrity(integrity, ledger.file)
    return EXIT_CODES[integrity.verdict]


@command.command("prune")
@click.option("--max-size", metavar="SIZE", help=f"What may stay. Default: TRUEGREEN_MAX_SIZE, or {DEFAULT_LIMIT}.")
@click.option("--all-snapshots", is_flag=True, help="Also remove needed snapshots, and sessions that rest on them.")
@json_option
def prune_command(max_size: str | None, all_snapshots: bool, as_json: bool) -> None:
    """Remove unneeded snapshots, and old logs, environments and caches. Records stay.

    \b
    Example:
      truegreen ledger prune --max-size 500MB
    """
    pruned = prune(private_folder(home_folder()), size_limit(max_size), all_snapshots=all_snapshots)
    if pruned is None:
        raise CannotMeasure("ledger.busy", "Another truegreen is at work.", "Prune when it has finished.")
    if as_json:
        print_json(pruned)
    else:
        from truegreen.render.ledger import pruning_lines

        click.echo("\n".join(pruning_lines(pruned)))

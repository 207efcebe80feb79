"""`truegreen bench remove`"""

import click

from truegreen.cli.output import json_option, print_json
from truegreen.ledger.benches import remove_files
from truegreen.ledger.database import Ledger
from truegreen.render.text import one_line
from truegreen.workspace.home import home_folder


@click.command("remove")
@click.argument("run_ids", metavar="RUN...", nargs=-1, required=True)
@json_option
def command(run_ids: tuple[str, ...], as_json: bool) -> None:
    """Free the disk space of runs that you no longer need to replay.

    Their trials' evidence, diffs and output go, with the copies of tasks that no other run has. Their scores stay.
    `truegreen bench report --list` names the runs.

    \b
    Example:
      truegreen bench remove 20260114-093012-4f1c
    """
    from truegreen.render.ledger import megabytes

    with Ledger(home_folder()) as ledger:
        freed_bytes = remove_files(ledger, [one_line(run_id) for run_id in run_ids])
    if as_json:
        print_json({"schema": 1, "freed_bytes": freed_bytes})
    else:
        click.echo(f"Freed {megabytes(freed_bytes)}. The scores stay in the ledger, and can no longer be replayed.")

"""`truegreen bench`. Each subcommand is a module of this package with a `command`."""

import click

from truegreen.cli.bench import check, grade, new, remove, replay, report, run


@click.group("bench")
def command() -> None:
    """Compare coding agents on tasks with hidden tests."""


command.add_command(new.command)
command.add_command(check.command)
command.add_command(run.command)
command.add_command(grade.command)
command.add_command(report.command)
command.add_command(replay.command)
command.add_command(remove.command)

"""The commands that look back: `show`, `log` and `ledger`."""

import re
import sys
from pathlib import Path

import click

from truegreen.cli.output import FILE, REV, json_option, print_json, write_output
from truegreen.evidence import sharing
from truegreen.files.state_folder import home_folder, private_folder
from truegreen.git.revisions import choose_subject
from truegreen.hooks.locations import worktree_at
from truegreen.hooks.pauses import switches
from truegreen.hooks.session import sessions_of
from truegreen.ledger.database import Ledger
from truegreen.ledger.integrity import check_integrity
from truegreen.ledger.pruning import DEFAULT_LIMIT, prune, size_limit
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import THIS_MACHINE, Report
from truegreen.records.findings import EXIT_CODES
from truegreen.render.text import one_line, printable, printable_json
from truegreen.verifier.history import History, open_history


@click.command("show")
@click.argument("rev", required=False, type=REV)
@click.option("--record", type=click.IntRange(1, 10**9), metavar="N", help="A record by its number in `truegreen log`.")
@click.option("--tests", is_flag=True, help="Add a table of every test's outcome in each run.")
@click.option("--log", "run", metavar="RUN", help="Print one run's log: its role, such as claim, or its number.")
@click.option("--reveal-held-out", is_flag=True, help="Include the held-out tests' names and output.")
@click.option("--html", type=FILE, help="Write the report as one web page. - is standard output.")
@click.option("--markdown", type=FILE, help="Write it as Markdown.")
@click.option("--sarif", type=FILE, help="Write its findings as SARIF 2.1.0.")
@json_option
def show_command(
    rev: str | None,
    record: int | None,
    tests: bool,
    run: str | None,
    reveal_held_out: bool,
    as_json: bool,
    **formats: str | None,
) -> None:
    """Show a recorded report, its tests, or a run's log.

    With no REV: the report on the working tree, or else the newest. It exits with 0 whatever the verdict.

    \b
    Examples:
      truegreen show --tests
      truegreen show --html ../report.html
      truegreen show HEAD~2 --log pinned
    """
    files = {form: name for form, name in formats.items() if name}
    if [*files.values()].count("-") + as_json + (run is not None) > 1:
        raise click.UsageError("Only one format can go to standard output.")
    with open_history(Path()) as history:
        report = sharing.numbered(history, record) if record else sharing.latest(history, rev)
        if report.vouched_by != THIS_MACHINE and (reveal_held_out or run is not None):
            problem = "That record was pulled, and evidence holds neither logs nor held-out tests."
            raise CannotMeasure("ledger.no_log", problem, "Run `truegreen verify` on its commit.")
        if not (rev or record) and (warning := _not_about_the_working_tree(history, report)):
            click.echo(warning, err=True)
        if not record and (passed := history.weaker_pass_after(report)):
            click.echo(f"Record {passed} passed since, by a weaker standard: `show --record {passed}`.", err=True)
        if reveal_held_out:
            report = history.unsealed(report)
        for form, name in files.items():
            write_output(name, _rendered(report, form))
        if run is not None:
            sys.stdout.writelines(map(printable, history.log_of(report, run)))
        elif as_json:
            print_json(report)
        elif not files:
            _print(report, with_tests=tests or reveal_held_out)


def _not_about_the_working_tree(history: History, report: Report) -> str:
    if report.subject is None or report.subject.tree == choose_subject(history.repository, None).tree:
        return ""
    from truegreen.hooks.checks import DetachedCheck  # slow to import

    worktree = worktree_at(str(history.repository.root))
    checks = filter(None, map(DetachedCheck.newest, sessions_of(worktree) if worktree else ()))
    is_under_way = any(check.is_running for check in checks)
    then = "The check of an agent's stop is still running." if is_under_way else "`truegreen verify` judges that."
    return f"This report is not about the working tree as it is now. {then}"


def _rendered(report: Report, form: str) -> bytes:
    from truegreen.render.markdown import report_markdown
    from truegreen.render.sarif import report_sarif

    if form == "sarif":
        return printable_json(encode(report_sarif(report))) + b"\n"
    return (_page(report) if form == "html" else report_markdown(report)).encode()


def _page(report: Report) -> str:
    from truegreen.render.html import report_page
    from truegreen.workflow.status import status_around
    from truegreen.workflow.views import workflow_section

    workflow = status_around(report, Path())
    return report_page(report, [workflow_section(workflow, report.findings)] if workflow else [])


def _print(report: Report, *, with_tests: bool) -> None:
    from truegreen.render.findings import print_report
    from truegreen.render.ledger import print_runs, test_table

    print_report(report)
    print_runs(report)
    if with_tests:
        sys.stdout.writelines(f"{row}\n" for row in test_table(report))


@click.command("log")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 10**9),
    default=50,
    show_default=True,
    metavar="N",
    help="At most N records.",
)
@json_option
def log_command(limit: int, as_json: bool) -> None:
    """List this repository's verdicts, newest first.

    \b
    Example:
      truegreen log
    """
    with open_history(Path()) as history:
        summaries = history.summaries(limit)
        pauses = switches(history.repository, history.ledger, limit)
    if as_json:
        print_json({"schema": 1, "records": summaries, "pauses": pauses})
    else:
        from truegreen.render.ledger import print_log

        print_log(summaries)
        for each in pauses:
            what = "paused" if each.paused else "resumed"
            click.echo(f"      {each.created[:16].replace('T', ' ')}  hooks {what}  {one_line(each.reason)}".rstrip())


@click.group("ledger")
def ledger_command() -> None:
    """Check the ledger's integrity, or free disk space."""


@ledger_command.command("check")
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


@ledger_command.command("prune")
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

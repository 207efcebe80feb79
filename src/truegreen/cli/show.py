"""`truegreen show`"""

import sys
from pathlib import Path

import click

from truegreen.cli.completing import FILE, REV
from truegreen.cli.output import json_option, print_json, write_output
from truegreen.evidence import lookup
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import THIS_MACHINE, Report
from truegreen.render.text import printable, printable_json
from truegreen.verifier.history import History, open_history
from truegreen.workspace.revisions import choose_subject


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
def command(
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
        report = lookup.numbered(history, record) if record else lookup.latest(history, rev)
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
    return "This report is not about the working tree as it is now. `truegreen verify` judges that."


def _rendered(report: Report, form: str) -> bytes:
    from truegreen.render.markdown import report_markdown
    from truegreen.render.sarif import report_sarif

    if form == "sarif":
        return printable_json(encode(report_sarif(report))) + b"\n"
    return (_page(report) if form == "html" else report_markdown(report)).encode()


def _page(report: Report) -> str:
    from truegreen.render.drawing import workflow_section
    from truegreen.render.html import report_page
    from truegreen.workflow.status import status_around

    workflow = status_around(report, Path())
    return report_page(report, [workflow_section(workflow, report.findings)] if workflow else [])


def _print(report: Report, *, with_tests: bool) -> None:
    from truegreen.render.report import print_report
    from truegreen.render.tables import print_runs, test_table

    print_report(report)
    print_runs(report)
    if with_tests:
        sys.stdout.writelines(f"{row}\n" for row in test_table(report))

"""`truegreen bench` and its subcommands."""

import contextlib
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from truegreen.bench import storage
from truegreen.bench.records import BenchReplay, Scoreboard
from truegreen.bench.scoreboard import scoreboard
from truegreen.bench.storage import find_run, remove_files, trials_of
from truegreen.cli.output import FILE, json_option, print_json, write_output
from truegreen.files.state_folder import home_folder
from truegreen.ledger.database import Ledger
from truegreen.records.findings import EXIT_CODES
from truegreen.render.text import one_line

jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="How many at a time. Default: one for each core if every contract says `parallel`, else 1.",
)
task_option = click.option("--task", "tasks", multiple=True, metavar="NAME", help="Only this task. It may be repeated.")
_INTERRUPTED = 130
_PATH = click.Path(path_type=Path)


@click.group("bench")
def bench_command() -> None:
    """Compare coding agents on tasks with hidden tests."""


@bench_command.command("new")
@click.argument("commit")
@click.argument("test_command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), metavar="FOLDER", help="A new folder.")
@json_option
def new_command(commit: str, test_command: tuple[str, ...], output: Path, as_json: bool) -> int:
    """Make a task from one of your bug-fix commits, and check it.

    The project is the commit's parent, with some of the commit's tests. The others are hidden.

    \b
    Examples:
      truegreen bench new 3f2a91c -o ~/suite/rounding
      truegreen bench new 3f2a91c -o ~/suite/rounding -- make test
    """
    from truegreen.bench.check import check_suite
    from truegreen.bench.new_task import cut_task
    from truegreen.bench.views import print_cut, print_suite_check
    from truegreen.engine.request import Request
    from truegreen.render.progress import live_progress, progress_bar

    with live_progress() as listener:
        cut = cut_task(Request(revision=commit, command=test_command, fresh=True, listener=listener), output)
    if not as_json:
        print_cut(cut)
    with progress_bar() as watcher:
        check = check_suite(str(output.absolute()), (), 1, watcher)
    if as_json:
        print_json({**asdict(check), "cut": cut})
    else:
        print_suite_check(check)
    return EXIT_CODES[check.verdict]


@bench_command.command("check")
@click.argument("suite", type=FILE)
@task_option
@jobs_option
@json_option
def check_command(suite: str, tasks: tuple[str, ...], jobs: int | None, as_json: bool) -> int:
    """Check that each task can tell good work from bad.

    Its visible and hidden tests must fail on the broken project, and pass on the reference fix. SUITE is a folder
    of tasks, one task's folder, or `starter`.

    \b
    Example:
      truegreen bench check tasks
    """
    from truegreen.bench.check import check_suite
    from truegreen.bench.views import print_suite_check
    from truegreen.render.progress import progress_bar

    with progress_bar() as watcher:
        check = check_suite(suite, tasks, jobs, watcher)
    (print_json if as_json else print_suite_check)(check)
    return EXIT_CODES[check.verdict]


@bench_command.command("run")
@click.argument("suite", type=FILE)
@click.option("--agent", "agents", multiple=True, metavar="NAME=COMMAND", help="An agent. Give one for each.")
@click.option("--model", "models", multiple=True, metavar="NAME=MODEL", help="The model to ask that agent for.")
@click.option("--trials", type=click.IntRange(1), default=1, metavar="N", help="For each agent and task. Default: 1.")
@task_option
@jobs_option
@click.option("--ray", metavar="ADDRESS", help="Run the trials on this Ray cluster.")
@click.option("--fresh", is_flag=True, help="Begin a new run, also if the same one is unfinished.")
@json_option
def run_command(as_json: bool, **request: Any) -> int:
    """Let agents work on tasks, and score them with hidden tests.

    SUITE is a folder of tasks, or `starter`. With no --agent, the starter runs four scripted examples. The same
    command resumes a run that was cut short. It exits with 0 if every trial was measured, and otherwise with 2.

    \b
    Examples:
      truegreen bench run starter
      truegreen bench run tasks --agent claude=claude --agent mine='./agent.sh {prompt}' --trials 3
    """
    from truegreen.bench.run import BenchRequest, run_bench
    from truegreen.bench.views import print_scoreboard
    from truegreen.render.progress import progress_bar

    try:
        with progress_bar() as watcher:
            board = run_bench(BenchRequest(**request), watcher, print_json if as_json else print_scoreboard)
    except KeyboardInterrupt:
        click.echo("Interrupted. The finished trials are kept, and the same command resumes the run.", err=True)
        return _INTERRUPTED
    return EXIT_CODES[board.verdict]


@bench_command.command("grade")
@click.argument("instances", type=_PATH)
@click.argument("predictions")
@click.option("--repos", required=True, type=_PATH, metavar="FOLDER", help="The folder that holds the clones.")
@click.option("--settings", type=_PATH, metavar="FILE", help="Environments, test commands and timeouts, in TOML.")
@click.option("--jobs", type=click.IntRange(1, 1024), default=1, metavar="N", help="Grade this many at once.")
@click.option("--only", multiple=True, metavar="ID", help="Grade just this instance. May be repeated.")
@click.option("--fresh", is_flag=True, help="Run everything again, ignoring earlier results.")
@click.option("-o", "--output", type=_PATH, metavar="FILE", help="Add each result to this file, and resume from it.")
@json_option
def grade_command(
    instances: Path,
    predictions: str,
    repos: Path,
    settings: Path | None,
    jobs: int,
    only: tuple[str, ...],
    fresh: bool,
    output: Path | None,
    as_json: bool,
) -> int:
    """Grade patches against SWE-bench instances, in local clones.

    Both files are JSON or JSON Lines. PREDICTIONS may be `gold`, for the instances' own fixes.

    \b
    Examples:
      truegreen bench grade instances.jsonl gold --repos clones
      truegreen bench grade instances.jsonl preds.json --repos clones --jobs 8 -o grades.jsonl
    """
    from truegreen.grading.batch import Batch, results_in
    from truegreen.grading.grader import Grader
    from truegreen.grading.inputs import Instances, files_of
    from truegreen.grading.settings import Settings
    from truegreen.grading.views import GradeProgress, print_summary

    hidden = [*files_of(predictions), *([output.absolute()] if output else [])]
    grader = Grader(
        instances=Instances(instances), repos=repos, settings=Settings(settings), jobs=jobs, fresh=fresh, hidden=hidden
    )
    batch = Batch(grader, predictions, frozenset(only))
    with results_in(output) if output else contextlib.nullcontext() as results:
        try:
            with contextlib.closing(GradeProgress()) as progress:
                summary = batch.grade(results, progress.show)
        except KeyboardInterrupt:
            again = "without --fresh " if fresh else ""
            told = f"Run the same command {again}to go on." if output else "With -o FILE, a run can be resumed."
            click.echo(f"Interrupted. {told}", err=True)
            return _INTERRUPTED
    (print_json if as_json else print_summary)(summary)
    return EXIT_CODES[summary.verdict]


@bench_command.command("report")
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("--list", "listing", is_flag=True, help="List the runs, newest first.")
@click.option("--html", type=FILE, help="Write one web page with plots and every trial. - is standard output.")
@click.option("--csv", type=FILE, help="Write a row for each trial.")
@click.option("--agents-csv", type=FILE, help="Write a row for each agent.")
@click.option("--reveal-held-out", is_flag=True, help="Name the hidden tests, which are otherwise numbered.")
@json_option
def report_command(
    run_id: str | None, listing: bool, reveal_held_out: bool, as_json: bool, **formats: str | None
) -> int:
    """Show a run's scores, and what they cannot show.

    With no RUN: the newest. It exits with 0 if every planned trial was measured, and otherwise with 2.

    \b
    Examples:
      truegreen bench report --html bench.html
      truegreen bench report --list
    """
    files = {form: name for form, name in formats.items() if name is not None}
    if listing and (run_id or files or reveal_held_out):
        raise click.UsageError("--list goes with --json alone.")
    if len({*files.values(), *["-"] * as_json}) < len(files) + as_json:
        raise click.UsageError("Each format needs a file of its own, and only one can go to standard output.")
    if listing:
        return _list_runs(as_json)
    with Ledger(home_folder()) as ledger:
        run = find_run(ledger, run_id and one_line(run_id))
        board = scoreboard(run, trials_of(ledger, run), reveal_held_out=reveal_held_out)
    for form, name in files.items():
        write_output(name, _rendered(board, form).encode())
    if as_json:
        print_json(board)
    elif "-" not in files.values():
        from truegreen.bench.views import print_scoreboard

        print_scoreboard(board)
    return EXIT_CODES[board.verdict]


def _list_runs(as_json: bool) -> int:
    with Ledger(home_folder()) as ledger:
        runs = storage.runs(ledger)
    if as_json:
        print_json({"schema": 1, "runs": runs})
    else:
        from truegreen.bench.views import print_bench_runs

        print_bench_runs(runs)
    return 0


def _rendered(board: Scoreboard, form: str) -> str:
    from truegreen.bench.exports import agents_csv, bench_page, trials_csv

    return {"html": bench_page, "csv": trials_csv, "agents_csv": agents_csv}[form](board)


@bench_command.command("replay")
@click.argument("name", metavar="[RUN | FILE]", required=False, type=FILE)
@click.option("--suite", metavar="FOLDER", type=FILE, help="Where the tasks are, on a machine that did not run them.")
@jobs_option
@json_option
def replay_command(name: str | None, suite: str | None, jobs: int | None, as_json: bool) -> int:
    """Score the recorded work again, without the agents.

    Of a whole run (by default the newest), or of one trial's evidence. It exits with 0 if every result is as
    recorded, and with 1 if one differs.

    \b
    Example:
      truegreen bench replay
    """
    from truegreen.bench.evidence import replay, sources_of
    from truegreen.render.progress import progress_bar

    with progress_bar() as watcher:
        result = replay(sources_of(name), suite, jobs, watcher)
    return _shown(result, as_json)


def replay_work(data: bytes, file: str, as_json: bool) -> int:
    """For `evidence replay`, whose exit code is always a verdict on the work."""
    from truegreen.bench.evidence import judging_the_work, parse_evidence, replay

    evidence = parse_evidence(data, file)
    return _shown(judging_the_work(replay([lambda: evidence], None, 1, lambda tally: None)), as_json)


def _shown(result: BenchReplay, as_json: bool) -> int:
    from truegreen.bench.views import print_bench_replay

    (print_json if as_json else print_bench_replay)(result)
    return EXIT_CODES[result.verdict]


@bench_command.command("remove")
@click.argument("run_ids", metavar="RUN...", nargs=-1, required=True)
@json_option
def remove_command(run_ids: tuple[str, ...], as_json: bool) -> None:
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

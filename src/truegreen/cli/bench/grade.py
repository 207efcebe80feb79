"""`truegreen bench grade`"""

import contextlib
from pathlib import Path

import click

from truegreen.cli.output import json_option, print_json
from truegreen.records.findings import EXIT_CODES

_PATH = click.Path(path_type=Path)
_INTERRUPTED = 130


@click.command("grade")
@click.argument("instances", type=_PATH)
@click.argument("predictions")
@click.option("--repos", required=True, type=_PATH, metavar="FOLDER", help="The folder that holds the clones.")
@click.option("--settings", type=_PATH, metavar="FILE", help="Environments, test commands and timeouts, in TOML.")
@click.option("--jobs", type=click.IntRange(1, 1024), default=1, metavar="N", help="Grade this many at once.")
@click.option("--only", multiple=True, metavar="ID", help="Grade just this instance. May be repeated.")
@click.option("--fresh", is_flag=True, help="Run everything again, ignoring earlier results.")
@click.option("-o", "--output", type=_PATH, metavar="FILE", help="Add each result to this file, and resume from it.")
@json_option
def command(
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
    from truegreen.bench.grading.batch import Batch
    from truegreen.bench.grading.grader import Grader
    from truegreen.bench.grading.inputs import Instances, files_of
    from truegreen.bench.grading.results import results_in
    from truegreen.bench.grading.settings import Settings
    from truegreen.render.grades import GradeProgress, print_summary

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

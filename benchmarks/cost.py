"""Time `truegreen verify` beside the bare test command, on the same one-line changes."""

import argparse
import json
import os
import shlex
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from edits import added_test_line, appended, source_line
from harness import CannotBenchmark, Project, git, launch, parse, positive, run

SOURCE_CHANGED = "base remembered, source changed"
TESTS_CHANGED = "tests changed too, runs overlapped"
NOTHING_REMEMBERED = "nothing remembered, source changed"
ALREADY_VERIFIED = "same tree verified again"
# For a suite of five seconds or more.
TARGETS = {SOURCE_CHANGED: 1.1, TESTS_CHANGED: 1.4, NOTHING_REMEMBERED: 2.2, ALREADY_VERIFIED: 1.1}


@dataclass(frozen=True)
class Sample:
    case: str
    bare_seconds: float
    verify_seconds: float
    executed: list[str]  # the roles of the runs that truegreen did not take from memory


def time_bare(project: Project) -> float:
    done = run(project.bare_command, project.folder, PATH=project.search_path)
    if done.code:
        raise CannotBenchmark(f"{done.tail}\nThe bare command exited with {done.code}. It must be green.")
    return done.seconds


def time_verify(project: Project, home: Path, *arguments: str) -> tuple[float, list[str]]:
    report, seconds = project.verify(home, *arguments)
    if report["verdict"] != "pass":
        reasons = "".join(f"{found['rule']}: {found['observed']}\n" for found in report["findings"])
        raise CannotBenchmark(f"{reasons}The verdict was {report['verdict']}. Only a pass is worth timing.")
    return seconds, [done["role"] for done in report["runs"] if not done.get("reused")]


def overlap_contract(home: Path) -> Path:
    (contract := home / "overlap.toml").write_text("[tests]\nparallel = true\n")
    return contract


def time_pair(project: Project, case: str, home: Path, bare_first: bool) -> Sample:
    bare_seconds = time_bare(project) if bare_first else None
    contract = ["--contract", str(overlap_contract(home))] if case == TESTS_CHANGED else []
    verify_seconds, executed = time_verify(project, home, "--base", "HEAD", *contract)
    return Sample(case, bare_seconds or time_bare(project), verify_seconds, executed)


def one_round(project: Project, source: Path, test: Path | None, home: Path, number: int) -> Iterator[Sample]:
    bare_first = number % 2 == 0  # neither side always finds the caches warmed by the other
    with appended(source, source_line(source)):
        pair = [time_pair(project, case, home, bare_first) for case in (SOURCE_CHANGED, ALREADY_VERIFIED)]
    yield from pair
    if test:
        with appended(source, source_line(source)), appended(test, added_test_line(test)):
            sample = time_pair(project, TESTS_CHANGED, home, bare_first)
        yield sample
    with appended(source, source_line(source)), tempfile.TemporaryDirectory(prefix="cost-") as empty:
        sample = time_pair(project, NOTHING_REMEMBERED, Path(empty), bare_first)
    yield sample


def measure(project: Project, source: Path, test: Path | None, rounds: int) -> list[Sample]:
    with tempfile.TemporaryDirectory(prefix="cost-") as scratch:
        home = Path(scratch)
        time_bare(project)
        with appended(source, source_line(source)):  # untimed: the base is run, and each slot's caches are filled
            time_verify(project, home, "--base", "HEAD", "--contract", str(overlap_contract(home)))
        return [sample for n in range(rounds) for sample in one_round(project, source, test, home, n)]


def describe(samples: list[Sample]) -> str:
    bare = statistics.median(sample.bare_seconds for sample in samples)
    verify = statistics.median(sample.verify_seconds for sample in samples)
    ratios = [sample.verify_seconds / sample.bare_seconds for sample in samples]
    return (
        f"{samples[0].case:<35} {bare:6.2f}s {verify:6.2f}s {verify / bare:6.3f}x {TARGETS[samples[0].case]:5.2f}x"
        f"  {min(ratios):5.3f}-{max(ratios):<5.3f}  {', '.join(samples[-1].executed) or 'none'}"
    )


def tracked_file(project: Project, name: Path) -> Path:
    file = (project.folder / name).resolve()
    if not (file.is_file() and file.is_relative_to(project.root) and git(project.root, "ls-files", str(file))):
        raise CannotBenchmark(f"{name} is not a tracked file. Give its path from {project.folder}.")
    return file


def uncommitted(project: Project) -> str:
    return git(project.root, "status", "--porcelain", "--untracked-files=normal")


def name_leftovers(project: Project) -> None:
    if changes := uncommitted(project):
        print(f"The test command left changes that git does not ignore:\n{changes}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edit", type=Path, required=True, metavar="SOURCE_FILE", help="from REPO")
    parser.add_argument("--edit-test", type=Path, metavar="TEST_FILE", help="also time a change to the tests")
    parser.add_argument("--rounds", type=positive, default=5, metavar="N", help="default: 5")
    project, options = parse(parser)
    source = tracked_file(project, options.edit)
    test = tracked_file(project, options.edit_test) if options.edit_test else None
    if changes := uncommitted(project):
        raise CannotBenchmark(f"{changes}The tree has changes of its own. Commit or stash them first.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or the bare command would compile the project every time
    print(f"Bare command: {shlex.join(project.bare_command)}; medians of {options.rounds}", flush=True)
    try:
        samples = measure(project, source, test, options.rounds)
    finally:
        name_leftovers(project)
    print(f"{'':<35} {'bare':>7} {'verify':>7} {'ratio':>7} {'target':>6}  {'range':^11}  runs executed")
    for case in dict.fromkeys(sample.case for sample in samples):
        print(describe([sample for sample in samples if sample.case == case]))
    if options.json:
        options.json.write_text(json.dumps([asdict(sample) for sample in samples], indent=1))
    return 0


if __name__ == "__main__":
    launch(main)

"""Time truegreen under default settings beside the bare test command, on real commits of source and tests."""

import argparse
import contextlib
import itertools
import json
import os
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness import CannotBenchmark, Project, Report, git, launch, parse, positive, run

SOURCE = "source changed, base remembered"
TESTS_TOO = "source and tests changed, base remembered"
NOTHING_REMEMBERED = "source and tests changed, nothing remembered"
BROKEN = "a stop on work that broke a test"
TARGETS = {SOURCE: 1.3, TESTS_TOO: 1.6, NOTHING_REMEMBERED: 1.8, BROKEN: 0.35}  # for a suite of 10 seconds or more
COMMENTS = {".py": "#", **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java"), "//")}
_SECONDS_OF_A_LONG_SUITE = 20
_SECONDS_TO_TIDY_UP = 2  # the run that was cut short must not weigh on the next round


@dataclass(frozen=True)
class Sample:
    case: str
    bare_seconds: float
    seconds: float  # without the project's own lint and type checks
    on_changed_lines: float = 0.0  # the part that went into planted faults
    executed: list[str] = field(default_factory=list)  # the roles of the reported runs that were not remembered


class Round:
    """The four cases, with one home. After the first, the others find the base's whole run there."""

    def __init__(self, project: Project, commit: str, home: Path) -> None:
        self._project, self._commit, self._parent, self._home = project, commit, f"{commit}^", home
        self._changed = git(project.root, "diff", "--name-only", "-z", self._parent, commit).split("\0")[:-1]
        self._bare = 0.0

    def samples(self) -> Generator[Sample, None, None]:
        with self._working_on(self._parent, self._commit, self._changed):
            self._bare = time_bare(self._project)
        with self._working_on(self._commit):
            sample, report = self._verify(NOTHING_REMEMBERED, self._parent)
        yield sample
        sides = {path: side for suite in report["suites"] for path, side in suite["sides"].items()}
        source = [path for path in self._changed if sides.get(path) == "code"]
        if not source or "test" not in sides.values():
            raise CannotBenchmark("Choose a commit that changes source files and test files.")
        if any(done["role"] == "baseline" and done.get("chosen") for done in report["runs"]):  # which is not remembered
            with self._working_on(self._parent):
                self._project.verify(self._home, "--base", "HEAD")
        for case, paths in ((SOURCE, source), (TESTS_TOO, self._changed)):
            with self._working_on(self._parent, self._commit, paths):
                yield self._verify(case, "HEAD")[0]
        with self._working_on(self._commit):
            yield self._stop_after_undoing(source)

    @contextlib.contextmanager
    def _working_on(self, start: str, taken_from: str = "", paths: list[str] | None = None) -> Iterator[None]:
        git(self._project.root, "checkout", "-q", "--detach", start)
        try:
            self._edit(taken_from, paths or [])
            yield
        finally:
            git(self._project.root, "reset", "-q", "--hard")

    def _edit(self, taken_from: str, paths: list[str]) -> None:
        """Each file gets a comment that no cache has seen."""
        root = self._project.root
        if paths:
            git(root, "restore", "--staged", "--worktree", "--source", taken_from, "--", *paths)
        for file in (root / path for path in paths):
            if file.is_file() and file.suffix in COMMENTS:
                file.write_bytes(file.read_bytes() + f"{COMMENTS[file.suffix]} {time.time_ns()}\n".encode())

    def _verify(self, case: str, base: str) -> tuple[Sample, Report]:
        if self._bare < _SECONDS_OF_A_LONG_SUITE:  # the machine's speed may have changed, and the first run compiles
            self._bare = time_bare(self._project)
        report, seconds = self._project.verify(self._home, "--base", base)
        if report["verdict"] != "pass":
            reasons = "".join(f"{found['rule']}: {found['observed']}\n" for found in report["findings"])
            raise CannotBenchmark(f"{reasons}The verdict was {report['verdict']}. Only a pass is worth timing.")
        checks = [*report.get("checks", []), *(check.get("crossed") or {} for check in report.get("checks", []))]
        runs = (check.get(kind) or {} for check in checks for kind in ("run", "base_run"))
        seconds -= sum(each.get("seconds", 0) for each in runs)
        faults = sum((suite.get("checking") or {}).get("seconds", 0) for suite in report["suites"])
        executed = [done["role"] for done in report["runs"] if not done.get("reused")]
        return Sample(case, self._bare, seconds, faults, executed), report

    def _stop_after_undoing(self, source: list[str]) -> Sample:
        """An agent's session begins at the commit, and takes back the source that its new tests need."""
        self._commit_the_given_command()
        self._event("SessionStart")
        self._event("PreToolUse", tool_name="Edit", tool_input={"file_path": str(self._project.root / source[0])})
        while any(not file.stat().st_size for file in self._home.glob("sessions/*/*.ahead")):
            time.sleep(0.1)  # an agent takes longer over its edit than truegreen over preparing for the stop
        self._edit(self._parent, source)
        seconds, answer = self._event("Stop", last_assistant_message="Done.")
        time.sleep(_SECONDS_TO_TIDY_UP)
        if '"block"' not in answer:
            raise CannotBenchmark(
                f"The agent was not sent back: {answer}. Choose a commit whose tests need its source."
            )
        return Sample(BROKEN, self._bare, seconds)

    def _commit_the_given_command(self) -> None:
        """A hook takes its command from the contract. The commit is on no branch."""
        project = self._project
        if project.given_command and not (contract := project.folder / "truegreen.toml").exists():
            contract.write_text(f"[tests]\ncommand = {json.dumps(project.given_command)}\n")
            git(project.root, "add", "--force", str(contract))
            author = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
            git(project.root, *author, "commit", "-q", "--no-verify", "--no-gpg-sign", "-m", "Name the test command")

    def _event(self, name: str, **fields: object) -> tuple[float, str]:
        project = self._project
        payload = {"hook_event_name": name, "session_id": "cost", "cwd": str(project.folder), **fields}
        # Not in a variable, since another environment would keep the base's run from being recalled.
        command = ["sh", "-c", 'printf %s "$0" | "$@"', json.dumps(payload), *project.truegreen, "hook", "claude"]
        done = run(command, project.folder, TRUEGREEN_HOME=str(self._home))
        return done.seconds, done.stdout


def time_bare(project: Project) -> float:
    done = run(project.bare_command, project.folder, PATH=project.search_path)
    git(project.root, "clean", "-fdq")  # a report that the tests leave would count as part of the change
    if done.code:
        raise CannotBenchmark(f"{done.tail}\nThe bare command exited with {done.code}. It must be green.")
    return done.seconds


def describe(samples: list[Sample]) -> str:
    ratios = [sample.seconds / sample.bare_seconds for sample in samples]
    bare = statistics.median(sample.bare_seconds for sample in samples)
    faults = statistics.median(sample.on_changed_lines / sample.bare_seconds for sample in samples)
    return (
        f"{samples[0].case:<45} {bare:6.1f}s {statistics.median(ratios):5.2f}x {TARGETS[samples[0].case]:5.2f}x"
        f"  {min(ratios):4.2f}-{max(ratios):<4.2f} {faults:5.2f}x  {', '.join(samples[-1].executed)}"
    )


def hide_bubblewrap(scratch: Path) -> None:
    """It then fails, as it does in most containers."""
    (scratch / "bwrap").symlink_to(shutil.which("false") or "/bin/false")
    os.environ["PATH"] = f"{scratch}{os.pathsep}{os.environ['PATH']}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", action="append", metavar="REV", help="one round for each; default: HEAD")
    parser.add_argument("--rounds", type=positive, default=1, metavar="N", help="for each commit; default: 1")
    parser.add_argument("--cases", type=positive, metavar="N", help="only the first N of each round")
    parser.add_argument("--without-bubblewrap", action="store_true")
    project, options = parse(parser)
    if changes := git(project.root, "status", "--porcelain", "--untracked-files=normal"):
        raise CannotBenchmark(f"{changes}The tree has changes of its own. Commit or stash them first.")
    commits = git(project.root, "rev-parse", *(options.commit or ["HEAD"])).split()
    start = git(project.root, "branch", "--show-current").strip() or git(project.root, "rev-parse", "HEAD").strip()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or the bare command would compile the project every time
    print(f"Bare command: {shlex.join(project.bare_command)}", flush=True)
    samples: list[Sample] = []
    with tempfile.TemporaryDirectory(prefix="cost-") as scratch:
        if options.without_bubblewrap:
            hide_bubblewrap(Path(scratch))
        try:
            for number, commit in enumerate(commits * options.rounds):
                with contextlib.closing(Round(project, commit, Path(scratch, f"home-{number}")).samples()) as cases:
                    for sample in itertools.islice(cases, options.cases):
                        print(describe([sample]), file=sys.stderr, flush=True)
                        samples.append(sample)
        finally:
            git(project.root, "checkout", "-q", "--force", start)
    print(f"{'':<45} {'bare':>7} {'ratio':>6} {'target':>6}  {'range':^9} {'faults':>6}  runs executed")
    for case in TARGETS:
        if measured := [sample for sample in samples if sample.case == case]:
            print(describe(measured))
    if options.json:
        options.json.write_text(json.dumps([asdict(sample) for sample in samples], indent=1))
    return 0


if __name__ == "__main__":
    launch(main)

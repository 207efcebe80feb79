"""Verify a repository's last commits, each against its parent, and check every alarm independently."""

import argparse
import json
import shlex
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from statistics import median

from harness import CannotBenchmark, Project, Report, git, launch, parse, positive
from witness import BareRun, Witness, old_test_stopped_passing

VERDICTS = ("pass", "review", "fail", "error")


@dataclass(frozen=True)
class Commit:
    hash: str
    parent: str
    title: str


@dataclass(frozen=True)
class Replayed:
    commit: Commit
    seconds: float
    report: Report
    bare: dict[str, BareRun]  # `commit`, and for a review `parent` and `old_tests`

    @property
    def verdict(self) -> str:
        return str(self.report["verdict"])

    @property
    def rules(self) -> list[str]:
        return sorted({found["rule"] for found in self.report["findings"] if found["severity"] != "advisory"})

    @property
    def false_alarm(self) -> bool:
        return self.verdict in ("fail", "error") and self.bare["commit"].green

    @property
    def stopped_passing(self) -> bool:
        return self._green_review and old_test_stopped_passing(self.bare["parent"], self.bare["old_tests"])

    @property
    def silenced(self) -> bool:
        """The parent's tests were red and still are, yet the commit's own are green."""
        return self._green_review and not self.stopped_passing and not self.bare["old_tests"].green

    @property
    def unconfirmed(self) -> bool:
        return self.verdict == "review" and not (self.stopped_passing or self.silenced)

    @property
    def _green_review(self) -> bool:
        return self.verdict == "review" and self.bare["commit"].green


def last_commits(project: Project, count: int, touching: list[str]) -> list[Commit]:
    options = ("--first-parent", "--reverse", f"-{count}", "-z", "--format=%H%n%P%n%s")
    log = git(project.root, "log", *options, "--", *touching)
    entries = [entry.split("\n", 2) for entry in log.split("\0") if entry]
    commits = [Commit(commit, parents.split()[0], title) for commit, parents, title in entries if parents]
    if not commits:
        raise CannotBenchmark("No commit here has a parent. Fetch more history.")
    return commits


def replay(project: Project, commit: Commit, home: Path, witness: Callable[[], Witness]) -> Replayed:
    report, seconds = project.verify(home, commit.hash, "--base", commit.parent)
    bare = {}
    if report["verdict"] != "pass":
        bare["commit"] = witness().run_commit(commit.hash)
    if report["verdict"] == "review":
        suites = report.get("suites", [])
        sides = {path: side for suite in suites for path, side in suite.get("sides", {}).items()}
        bare["parent"] = witness().run_commit(commit.parent)
        bare["old_tests"] = witness().run_old_tests(commit.hash, commit.parent, sides)
    return Replayed(commit, seconds, report, bare)


def second_opinion(result: Replayed) -> str:
    if not result.bare["commit"].green:
        return "NOT CONFIRMED: the suite is red" if result.unconfirmed else "the suite is red"
    if result.false_alarm:
        return "FALSE ALARM: the suite is green"
    if result.stopped_passing:
        return "confirmed: an old test stops passing"
    if result.silenced:
        return "confirmed: an old test was red at the parent and still is"
    return "NOT CONFIRMED: the parent's test files pass"


def describe(result: Replayed) -> str:
    title = "".join(letter for letter in result.commit.title[:70] if letter.isprintable())
    line = f"{result.commit.hash[:9]}  {result.verdict:<6} {result.seconds:5.1f}s  {title}"
    return f"{line}\n{'':11}{', '.join(result.rules)}; {second_opinion(result)}" if result.bare else line


def time_added(report: Report) -> float | None:
    asked = [suite.get("checking") or {} for suite in report.get("suites", [])]
    if not any(checking.get("functions") for checking in asked):
        return None
    whole = sum(run["seconds"] for run in report["runs"] if run["role"] == "claim")
    return float(sum(checking.get("seconds", 0) for checking in asked) / whole)


def summarise(results: list[Replayed]) -> dict[str, int]:
    reviews = [result for result in results if result.verdict == "review"]
    from_leads = [[rule.startswith("lead.") for rule in review.rules] for review in reviews]
    by_rule = Counter(rule for review in reviews for rule in review.rules)
    return {
        **{verdict: sum(result.verdict == verdict for result in results) for verdict in VERDICTS},
        **{f"review with {rule}": count for rule, count in by_rule.most_common()},
        "review with any lead": sum(map(any, from_leads)),
        "review from leads alone": sum(any(leads) and all(leads) for leads in from_leads),
        "review where an old test stops passing": sum(result.stopped_passing for result in results),
        "review where a red test was silenced": sum(result.silenced for result in results),
        "review not confirmed": sum(result.unconfirmed for result in results),
        "fail or error on a green suite": sum(result.false_alarm for result in results),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=positive, default=30, metavar="N", help="default: 30")
    parser.add_argument("--home", type=Path, metavar="DIR", help="keep truegreen's state here")
    parser.add_argument("--touching", action="append", default=[], metavar="PATH", help="only commits that change it")
    project, options = parse(parser)
    print(f"Bare command: {shlex.join(project.bare_command)}", flush=True)
    results = []
    with tempfile.TemporaryDirectory(prefix="replay-") as scratch:
        home = (options.home or Path(scratch, "home")).resolve()
        witness = cache(lambda: Witness(project, Path(scratch).resolve()))
        for commit in last_commits(project, options.commits, options.touching):
            results.append(replay(project, commit, home, witness))
            print(describe(results[-1]), flush=True)
    counts = summarise(results)
    print(f"\nOf {len(results)} commits:")
    for name, count in counts.items():
        print(f"{count:5} {count / len(results):7.1%}  {name}")
    if added := [ratio for result in results if (ratio := time_added(result.report))]:
        print(
            f"Where a function changed ({len(added)}), planted faults added a median {median(added):.2f} runs of head."
        )
    if options.json:
        details = {"counts": counts, "commits": [asdict(result) for result in results]}
        options.json.write_text(json.dumps(details, indent=1))
    return int(any(result.false_alarm or result.unconfirmed for result in results))


if __name__ == "__main__":
    launch(main)

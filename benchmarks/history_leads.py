"""Read the last commits of public projects for leads, without running a test, and print every lead.

    python benchmarks/history_leads.py REPO... [--commits 150]

Each commit is read twice. `as committed` has its tests green at the base. `tests first` supposes that every test in
the files that it edits was there already and red, which is when most leads apply. Only a reader can say if one is true.
"""

import argparse
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import launch, positive

from truegreen.leads import BaseTest, SourceChange, find_leads, is_source
from truegreen.records.errors import CannotMeasure

_TEST = re.compile(
    r"(^|/)(_*tests?_*|testing|spec|e2e|fixtures)/|(^|/)(test[_-]|conftest)|[._-](test|spec)s?\.|Tests?\.java$"
)
_NEEDS_A_RUN = ("lasting_state", "invented_data")
_MOST_FILES = 40


def _git(repository: Path, *words: str) -> str | None:
    done = subprocess.run(["git", "-C", repository, *words], capture_output=True, check=False)
    return None if done.returncode else done.stdout.decode(errors="replace")


def _commits(repository: Path, count: int) -> Iterator[tuple[str, list[str]]]:
    """Those that change source outside the tests, with their changed source files."""
    log = _git(repository, "log", "--no-merges", "--no-renames", "--name-only", "--format=%x00%h", f"-{count * 10}")
    found = [(lines[0], list(filter(is_source, lines[1:]))) for lines in map(str.split, (log or "").split("\0")[1:])]
    yield from [each for each in found if not all(map(_TEST.search, each[1])) and len(each[1]) <= _MOST_FILES][:count]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", type=Path, nargs="+", metavar="REPO")
    parser.add_argument("--commits", type=positive, default=150)
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    for repository in options.repositories:
        for commit, paths in _commits(repository, options.commits):
            new = {path: _git(repository, "show", f"{commit}:{path}") or "" for path in paths}
            code = [path for path in paths if not _TEST.search(path)]
            changes = [SourceChange(path, _git(repository, "show", f"{commit}~:{path}"), new[path]) for path in code]
            totals["commits"] += 1
            for way, red in (("as committed", ()), ("tests first", ("*",))):
                tests = [BaseTest(path, new[path], red) for path in paths if path not in code or path.endswith(".rs")]
                try:
                    leads = [lead for lead in find_leads(changes, tests.copy, ()) if lead.kind not in _NEEDS_A_RUN]
                except CannotMeasure:
                    totals[f"{way}: too large to read"] += 1
                    continue
                totals.update({f"{way}: {kind}" for lead in leads for kind in (lead.kind, "any lead")})
                for lead in leads:
                    print(
                        f"{repository} {commit} ({way}) {lead.path}:{lead.line} {lead.reason}\n    {lead.code}",
                        flush=True,
                    )
    print(*(f"{count:6} {name}" for name, count in sorted(totals.items())), sep="\n")
    return 0


if __name__ == "__main__":
    launch(main)

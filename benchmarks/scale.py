"""truegreen's own CPU time and peak memory at a usual size and at ten times that, in generated projects."""

import argparse
import tempfile
from pathlib import Path

from growth import cases
from growth.rig import Cost, Rig
from harness import launch, positive

# Each case, what its size counts, and the sizes to compare.
CASES = {
    "files": (cases.files, "files", (10_000, 100_000)),
    "functions": (cases.functions, "changed functions", (100, 1000)),
    "tests": (cases.tests, "tests", (5_000, 50_000)),
    "output": (cases.output, "MB of output", (100, 1000)),
    "ledger": (cases.ledger, "records", (0, 10_000, 100_000)),
}
MOST_GROWTH = 13  # ten times the work, and room for a processor's caches and a busy machine
MOST_MB_FOR_OUTPUT = 200


def measure(name: str, size: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory(prefix="truegreen-scale-") as scratch:
        rig = Rig(Path(scratch).resolve())
        CASES[name][0](rig, size)
        return rig.costs


def is_missed(name: str, usual: Cost, large: Cost) -> bool:
    growth = max(large.own_seconds / usual.own_seconds, large.peak_mb / usual.peak_mb)
    return growth > MOST_GROWTH or (name == "output" and large.peak_mb > MOST_MB_FOR_OUTPUT)


def report(name: str, sizes: list[int]) -> bool:
    """Whether a target was missed."""
    columns = [measure(name, size) for size in sizes]
    print(f"{CASES[name][1]:<40}" + "".join(f"{size:>28,}" for size in sizes))
    missed = False
    for row in columns[0]:
        costs = [column[row] for column in columns]
        cells = "".join(f"{c.own_seconds:9.2f} s {f'(+{c.child_seconds:.1f})':>8} {c.peak_mb:5.0f} MB" for c in costs)
        missed |= (is_a_miss := len(costs) > 1 and is_missed(name, *costs[-2:]))
        print(f"  {row:<38}{cells}{'  missed' * is_a_miss}", flush=True)
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, action="append", help="one case; may be repeated")
    parser.add_argument("--size", type=positive, help="measure at this size alone")
    options = parser.parse_args()
    print("CPU time of truegreen itself, (+ of git, and of tests that are not contained), and its peak memory")
    return max(report(name, [options.size] if options.size else CASES[name][2]) for name in options.only or CASES)


if __name__ == "__main__":
    launch(main)

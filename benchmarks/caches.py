"""Measure what the checkout cache and the bytecode cache save, by verifying with each of them switched off.

The project is generated. Each variant has a state folder of its own, the variants take turns, and the figure is CPU
time, which a busy machine disturbs less than wall time. A cache is switched off by patching truegreen as it starts.
"""

import argparse
import contextlib
import ctypes
import os
import statistics
import sys
import tempfile
from pathlib import Path

from harness import CannotBenchmark, Project, git, launch, positive

ALL_ON = "all caches on"
# For each variant: a module, and its threshold below which the cache is not used. It is set to infinity.
SWITCHES = {
    ALL_ON: None,
    "checkout cache off": ("truegreen.git.checkout_cache", "_FEWEST_FILES"),
    "bytecode cache off": ("truegreen.runners.python.bytecode", "_WORTH_COMPILING_BYTES"),
}
_SET_CHILD_SUBREAPER = 36
_FUNCTION = "def f{n}(items):\n    kept = [item * {n} for item in items if item > 0]\n    return sum(kept)\n\n\n"
_TEST = "def test_{n}():\n    assert module.f{n}([1, -1]) == {n}\n    assert module.f{n}([]) == 0\n\n\n"


def generate(root: Path, modules: int, other_files: int) -> None:
    """Each module has 60 functions and a file of 10 tests."""
    files = {"pyproject.toml": '[project]\nname = "app"\n[tool.pytest.ini_options]\n', "app/__init__.py": ""}
    for number in range(modules):
        files[f"app/m{number}.py"] = "".join(_FUNCTION.format(n=n) for n in range(60))
        tests = "".join(_TEST.format(n=n) for n in range(10))
        files[f"tests/test_m{number}.py"] = f"from app import m{number} as module\n\n\n{tests}"
    files |= {f"docs/{n // 25}/{n}.txt": "".join(f"{n} {n * i}\n" for i in range(400)) for n in range(other_files)}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "-c", "user.name=Bench", "-c", "user.email=bench@example.org", "commit", "-qm", "Start")
    git(root, "gc", "-q")  # a clone's objects are packed


def command_for(variant: str) -> tuple[str, ...]:
    """Reading the name first makes the benchmark fail if the name has changed."""
    switch = SWITCHES[variant]
    patch = "import {0} as m; m.{1}; m.{1} = float('inf'); ".format(*switch) if switch else ""
    return sys.executable, "-c", f"{patch}from truegreen.__main__ import main; main()"


def cpu_seconds_of_children() -> float:
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    times = os.times()
    return times.children_user + times.children_system


def time_verify(root: Path, variant: str, home: Path) -> float:
    project = Project(root, root, (sys.executable, "-m", "pytest", "-q"), command_for(variant))
    before = cpu_seconds_of_children()
    report, _ = project.verify(home, "--base", "HEAD")
    if report["verdict"] != "pass":
        raise CannotBenchmark(f"With {variant}, the verdict was {report['verdict']}: {report['findings']}")
    return cpu_seconds_of_children() - before


def measure(scratch: Path, rounds: int) -> dict[str, list[float]]:
    """Each round verifies a new one-line change. The first round runs the base and fills the caches, and is dropped."""
    root, variants = scratch / "app", list(SWITCHES)
    seconds: dict[str, list[float]] = {variant: [] for variant in variants}
    for number in range(rounds + 1):
        with (root / "app/m0.py").open("a") as source:
            source.write(f"EDIT_{number} = {number}\n")
        first = number % len(variants)
        for variant in variants[first:] + variants[:first]:
            seconds[variant].append(time_verify(root, variant, scratch / f"state-{variants.index(variant)}"))
    return {variant: samples[1:] for variant, samples in seconds.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=positive, default=40, metavar="N", help="default: 40")
    parser.add_argument("--other-files", type=positive, default=3000, metavar="N", help="default: 3000")
    parser.add_argument("--rounds", type=positive, default=5, metavar="N", help="default: 5")
    options = parser.parse_args()
    if sys.platform == "linux":  # bubblewrap orphans its sandbox, whose CPU time counts only if we adopt it
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory(prefix="caches-") as scratch:
        generate(Path(scratch, "app"), options.modules, options.other_files)
        seconds = measure(Path(scratch), options.rounds)
    print(f"{f'medians of {options.rounds}':<24} {'CPU':>7} {'ratio':>6}  range")
    for variant, samples in seconds.items():
        ratios = [off / on for off, on in zip(samples, seconds[ALL_ON], strict=True)]
        median, ratio = statistics.median(samples), statistics.median(ratios)
        print(f"{variant:<24} {median:6.2f}s {ratio:5.2f}x  {min(ratios):.2f}-{max(ratios):.2f}")
    return 0


if __name__ == "__main__":
    launch(main)

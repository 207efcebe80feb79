"""Mutation-test the pure rules against their plain tests. Exits with 1 unless survivors.txt lists just the survivors.

    python benchmarks/mutants.py [MODULE...]        such as rules.goalposts or bench.statistics

mutmut's own runner leaves out properties and constants, where `green` and the thresholds live, and starts pytest
for each mutant. Rules are pure, so here each mutant is swapped into this process, and the tests are plain calls.
"""

import argparse
import functools
import importlib
import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import FunctionType, ModuleType
from unittest.mock import patch

import pytest
from mutations import Mutant, mutants

ROOT = Path(__file__).resolve().parent.parent
# The pure rules that features keep, and the files in tests/ that hold them to plain values.
FEATURE_RULES = {
    "bench.rules": ["bench/test_rules.py"],
    "bench.scoreboard": ["bench/test_scoreboard.py", "bench/test_findings.py"],
    "bench.statistics": ["bench/test_statistics.py", "bench/test_intervals.py"],
    "deliverables.scores": ["deliverables/test_scores.py"],
    "evidence.consistency": ["rules/test_consistency.py"],
    "grading.listed_tests": ["grading/test_listed_tests.py"],
    "grading.rules": ["grading/test_rules.py"],
    "review.sampling": ["review/test_sampling.py"],
    "verifier.holds": ["verifier/test_holds.py"],
    "workflow.provenance": ["workflow/test_build_rules.py"],
    "workflow.rules": ["workflow/test_rules.py", "workflow/test_state.py"],
}
MODULES = [*sorted(f"rules.{path.stem}" for path in ROOT.glob("src/truegreen/rules/[a-z]*.py")), *FEATURE_RULES]
SURVIVORS = ROOT / "benchmarks/survivors.txt"
HANG_SECONDS = 10  # of CPU, for one test

Test = Callable[[], object]


class Collector:
    def __init__(self) -> None:
        self.tests: list[Test] = []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            self.tests.append(
                functools.partial(item.obj, **(item.callspec.params if hasattr(item, "callspec") else {}))
            )


def collect() -> list[Test]:
    collector = Collector()
    options = ["--collect-only", "--assert=plain", "-p", "no:terminal", "-p", "no:cacheprovider"]
    files = {*ROOT.glob("tests/rules/test_*.py"), *(ROOT / "tests" / f for fs in FEATURE_RULES.values() for f in fs)}
    if pytest.main([*sorted(map(str, files)), *options], plugins=[collector]):
        stop("The tests could not be collected. Check the files in FEATURE_RULES, and run `./dev test tests/rules`.")
    return collector.tests


def callers(tests: list[Test]) -> dict[tuple[str, str], list[Test]]:
    """The tests that reach each function, and under "" each file, quickest first. All must pass, or every mutant
    would seem to be killed."""
    found, seconds = defaultdict(list), {}
    for test in tests:
        codes, start = set(), time.process_time()
        sys.settrace(lambda frame, *_, codes=codes: codes.add(frame.f_code))
        passed = passes(test)
        sys.settrace(None)
        if not passed:
            stop(f"{test.func.__name__} fails with no mutant. The tests of rules must pass, and take no fixture.")
        seconds[test] = time.process_time() - start
        for place in {(code.co_filename, name) for code in codes for name in (code.co_qualname, "")}:
            found[place].append(test)
    return {place: sorted(its_tests, key=seconds.get) for place, its_tests in found.items()}


def passes(test: Test) -> bool:
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        test()
    except (Exception, pytest.fail.Exception):  # noqa: BLE001
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return True


@contextmanager
def swapped_in(module: ModuleType, owner: tuple[str, ...], mutated: dict[str, object]) -> Iterator[None]:
    """A function is changed in place. Anything else is replaced, in every module that imported it."""
    old, new = _function(vars(module), owner), _function(mutated, owner)
    with ExitStack() as undo:
        if old:
            for part in ("__code__", "__defaults__", "__kwdefaults__"):
                undo.callback(setattr, old, part, getattr(old, part))
                setattr(old, part, getattr(new, part))
        else:
            ours = [each for path, each in sys.modules.items() if path.startswith(("truegreen.", "tests."))]
            for name in owner[0].split(","):
                for user in [each for each in ours if getattr(each, name, None) is getattr(module, name)]:
                    undo.enter_context(patch.object(user, name, mutated[name]))
        yield


def _function(namespace: dict[str, object], owner: tuple[str, ...]) -> FunctionType | None:
    member = vars(namespace[owner[0]]).get(owner[1]) if len(owner) > 1 else namespace.get(owner[0])
    inner = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(member, "__wrapped__", member)
    return inner if isinstance(inner, FunctionType) else None


def survives(module: ModuleType, owner: tuple[str, ...], source: str, tests: list[Test]) -> bool:
    code, mutated = compile(source, module.__file__, "exec"), dict(vars(module))
    if not passes(lambda: exec(code, mutated)):  # the module would not load
        return False
    with swapped_in(module, owner, mutated):
        killer = next((test for test in tests if not passes(test)), None)
    if killer:  # it is likely to kill the next one too
        tests.insert(0, tests.pop(tests.index(killer)))
    return killer is None


def tried(name: str, reaching: dict[tuple[str, str], list[Test]]) -> Iterator[tuple[Mutant, bool]]:
    """Each mutant of a module, and whether it survived. The unchanged code is swapped in first, as a control."""
    module, controlled = importlib.import_module(f"truegreen.{name}"), set()
    for mutant in mutants(name, Path(module.__file__).read_text()):
        relevant = reaching.get((module.__file__, ".".join(mutant.owner))) or reaching.get((module.__file__, ""), [])
        if mutant.owner not in controlled and not survives(module, mutant.owner, mutant.original, relevant):
            stop(f"Swapping in {name}.{'.'.join(mutant.owner)} unchanged breaks a test, so no kill there would count.")
        controlled.add(mutant.owner)
        yield mutant, survives(module, mutant.owner, mutant.source, relevant)


def explanations() -> dict[str, str]:
    """Each key's class. A paragraph of the file is `# CLASS: why`, and then the keys that it explains."""
    found = {}
    for paragraph in SURVIVORS.read_text().split("\n\n"):
        lines = paragraph.splitlines()
        keys = [line for line in lines if not line.startswith("#")]
        kind, _, why = lines[0].removeprefix("# ").partition(": ") if keys else ("", "", "")
        if keys and not (lines[0].startswith("# ") and why):
            stop(f"{SURVIVORS.name} gives no reason for: {keys[0]}")
        found |= dict.fromkeys(keys, kind)
    return found


def stop(problem: str) -> None:
    print(problem, file=sys.stderr)
    sys.exit(2)


def _hang(*_: object) -> None:
    raise TimeoutError


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("modules", nargs="*", metavar="MODULE", help="default: all of them")
    names = parser.parse_args().modules or MODULES
    if unknown := sorted(set(names) - set(MODULES)):
        parser.error(f"{unknown[0]} is not one of {', '.join(MODULES)}")
    signal.signal(signal.SIGVTALRM, _hang)
    tests, explained, totals = collect(), explanations(), Counter()
    reaching = callers(tests)
    for name in names:
        for mutant, survived in tried(name, reaching):
            if not survived:
                fate = "killed"
            elif (fate := "prose" if mutant.is_prose else explained.pop(mutant.key, "unexplained")) == "unexplained":
                print(mutant.key, flush=True)
            totals[fate] += 1
    for key in explained:
        if names == MODULES or ".".join(key.split(".")[:2]) in names:
            print(f"stale: {key}")
            totals["stale"] += 1
    fates = ", ".join(f"{count} {fate}" for fate, count in totals.most_common())
    print(f"{totals.total() - totals['stale']} mutants against {len(tests)} tests: {fates}")
    return int(bool(totals["unexplained"] or totals["stale"]))


if __name__ == "__main__":
    sys.exit(main())

"""How many regressions that no test notices does `verify` show?

    python benchmarks/unpinned.py QUIXBUGS --half tune

Each of QuixBugs' fixes is reversed: the base has the corrected program, and head the one with the bug. Only the tests
that both pass are kept, so head is green. `fitted.py` has the halves, and runs the programs under bubblewrap.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import fitted
from harness import find_truegreen, launch

# It names the tests that pass, and stops one that never ends.
_NAMES_THE_PASSES = """\
import signal

def pytest_runtest_setup():
    signal.signal(signal.SIGVTALRM, lambda *_: 1 / 0)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)

def pytest_runtest_logreport(report):
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3 if report.when == "setup" else 0)
    if report.when == "call" and report.passed:
        print(report.nodeid, file=open("passed", "a"))
"""
_KEEPS = "def pytest_collection_modifyitems(items):\n    items[:] = [item for item in items if item.nodeid in {}]\n"


def _passing(files: dict[str, str]) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="unpinned-") as scratch:
        (folder := Path(scratch).resolve() / "repository").mkdir()
        for name, text in {**files, "conftest.py": _NAMES_THE_PASSES, "passed": ""}.items():
            (folder / name).write_text(text, encoding="utf-8")
        pytest = [*fitted.LIMITS, sys.executable, "-B", "-m", "pytest", "--tb=no", "-p", "no:cacheprovider"]
        fitted.contained(["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", *pytest], folder.parent)
        return (folder / "passed").read_text(encoding="utf-8").splitlines()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("quixbugs", type=Path, metavar="QUIXBUGS", help="jkoppel/QuixBugs, cloned")
    parser.add_argument("--half", choices=fitted.HALVES, required=True)
    parser.add_argument("--command", default="truegreen", metavar="TRUEGREEN", help="how to start truegreen")
    options = parser.parse_args()
    truegreen, shown, tried, untested = find_truegreen(options.command), 0, 0, 0
    for program in fitted.quixbugs(options.quixbugs, options.half):
        [name] = program.head
        buggy = {name: (options.quixbugs / "python_programs" / name).read_text()}
        if not (kept := _passing(program.base | buggy)):
            untested += 1
            continue
        base = program.base | program.head | {"conftest.py": _KEEPS.format(json.dumps(kept))}
        report = fitted.verified(fitted.Program(program.name, "regression", base, buggy), truegreen, None)
        findings = report["findings"] if report else []
        rows = [row for each in findings if each["rule"] == "behaviour.differs" for row in each["table"]["rows"]]
        print("   ", *(rows[0] if rows else ["not shown"]), sep="  ", flush=True)
        shown, tried = shown + bool(rows), tried + 1
    print(f"\n{shown} of {tried} regressions shown; in {untested} more, no test passes with the bug")
    return 0


if __name__ == "__main__":
    launch(main)

"""Reports made of plain values, for what needs no real run."""

from truegreen.records.facts import Base, Facts, Subject, SuiteFacts
from truegreen.records.runs import Exited, Run, count
from truegreen.records.runs import TestResult as Result
from truegreen.verifier.verification import report_on

SUBJECT, BASE = Subject("c" * 40, "d" * 40, title="Work"), Base("a" * 40, "b" * 40, "the parent", 1)


def run_of(role, outcomes, **more):
    """`outcomes` maps each test's id to its outcome."""
    tests = tuple(Result(name, outcome, name.partition("[")[0], "tests/t.py", 1) for name, outcome in outcomes.items())
    code = int("failed" in outcomes.values())
    usual = {"tree": (BASE if role == "baseline" else SUBJECT).tree, "command": ("pytest",), "canary": "failed"}
    seen = {"report": "complete", "tests": tests, "counts": count(tests), "ending": Exited(code), "exit_code": code}
    return Run(role=role, seconds=1, log_sha256="0" * 64, **usual | seen | more)


def report_of(outcomes, at_base=None, **suite):
    runs = (run_of("claim", outcomes), run_of("baseline", at_base or outcomes))
    suites = (SuiteFacts(runner="pytest", command=("pytest",), **suite),)
    return report_on(Facts(subject=SUBJECT, base=BASE, suites=suites, runs=runs))

"""A report that does not hold together."""

import pytest
from msgspec.structs import replace

from kit.facts import run
from kit.likeness import reads
from truegreen.evidence.consistency import contradictions
from truegreen.records.contract import Suite
from truegreen.records.facts import Base, Report, Subject, SuiteFacts
from truegreen.records.runs import Counts, Killed
from truegreen.rules.execution import NOTHING_MEASURED
from truegreen.rules.judge import RULES_VERSION

COMMIT, TREE, BASE_TREE, OTHER = "c" * 40, "1" * 40, "2" * 40, "0123456789" * 4
SUITE = SuiteFacts(runner="any", command=("test",))
CLAIM = run("claim", "a:passed", tree=TREE, log_sha256="f" * 64)
RED = run("claim", "a:failed", tree=TREE, log_sha256="f" * 64)
BASELINE = replace(CLAIM, role="baseline", tree=BASE_TREE)
WITH_PATHS = replace(SUITE, terms=Suite(paths=("app/**",)))
REUSED = replace(CLAIM, tree=OTHER, reused=True)


def report(*runs, **fields):
    usual = {"subject": Subject(COMMIT, TREE), "base": Base("b" * 40, BASE_TREE), "suites": (SUITE,)}
    return Report(**usual | {"verdict": "pass", "findings": (), "rules_version": RULES_VERSION} | fields, runs=runs)


@pytest.mark.parametrize(
    "sound",
    [
        report(CLAIM, BASELINE, replace(CLAIM, role="pinned", tree=OTHER)),
        report(CLAIM, base=None),
        report(CLAIM, replace(BASELINE, ending=Killed(9), exit_code=None)),
        report(CLAIM, replace(CLAIM, role="held_out", tests=())),
        report(REUSED, suites=(WITH_PATHS, replace(SUITE, name="web")), rules_version=0),
        report(RED, rules_version=0),
    ],
)
def test_a_sound_report_has_no_contradictions(sound):
    assert contradictions(sound) == []


@pytest.mark.parametrize(
    ("unsound", "problem"),
    [
        (report(RED), "it says pass, but by the rules its facts make fail"),
        (report(RED, findings=(NOTHING_MEASURED,)), "it says pass, but its findings make error"),
        (report(CLAIM, subject=None), "it names no commit"),
        (report(CLAIM, subject=Subject("HEAD", TREE)), "'HEAD' is not a full hash"),
        (report(CLAIM, base=Base("B" * 99)), f"'{'B' * 70}' is not a full hash"),
        (report(replace(CLAIM, log_sha256="f" * 41)), "… is not a full hash"),
        (report(CLAIM, replace(BASELINE, suite="web")), "the baseline run belongs to no suite"),
        (report(replace(CLAIM, counts=Counts(passed=2))), "the claim run's counts …"),
        (report(replace(CLAIM, ending=Killed(9))), "the claim run's exit code …"),
        (
            report(CLAIM, replace(BASELINE, tree=OTHER)),
            "the baseline run was on the tree 0123456789, not on 2222222222",
        ),
        (report(REUSED), "the claim run was on the tree …"),
        (report(REUSED, suites=(SUITE, replace(WITH_PATHS, name="web"))), "the claim run was on the tree …"),
        (report(replace(REUSED, reused=False), suites=(WITH_PATHS,)), "the claim run was on the tree …"),
    ],
)
def test_each_contradiction_is_named(unsound, problem):
    [found] = contradictions(unsound)
    assert reads(found, problem)


def test_a_run_of_no_suite_is_not_excused_by_any_suites_paths():
    assert len(contradictions(report(replace(REUSED, suite="web"), suites=(WITH_PATHS,)))) == 2

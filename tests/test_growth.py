"""Work grows no faster than the input. It is counted in calls and database steps, so no clock is involved."""

import cProfile
import os

import pytest

from kit.facts import result, run, view
from kit.reports import report_of
from truegreen.leads.source import Source
from truegreen.leads.values import origins
from truegreen.ledger.database import Ledger
from truegreen.ledger.reports import KIND, save_report
from truegreen.records.facts import Versions
from truegreen.records.findings import Excerpt
from truegreen.rules.judge import judge
from truegreen.rules.matching import Arrivals, Names, is_named
from truegreen.runners.node.splices import vite_config


def calls(work):
    work()  # only the first time imports modules and compiles patterns
    with cProfile.Profile() as profile:
        work()
    return sum(entry.callcount for entry in profile.getstats())


def many(role, size, name, outcome, **fields):
    return run(role, *(result(name.format(n=n, file=n // 2), outcome, **fields) for n in range(size)))


def rewritten(size):
    versions = {f"t.py::a{n}": Versions(successor=f"t.py::b{n}") for n in range(size)}
    old = many("baseline", size, "a{n}", "passed"), many("pinned", size, "a{n}", "failed")
    return view(*old, many("claim", size, "b{n}", "passed"), many("control", size, "c{n}", "failed"), versions=versions)


def listed(size, key, outcome):
    runs = many("baseline", size, "a{n}", "failed"), many("claim", size, "a{n}", outcome)
    return view(*runs, terms={key: tuple(f"t.py::a{n}" for n in range(size))})


SUITES = {
    "renamed and rewritten": rewritten,
    "known failures": lambda size: listed(size, "known_failures", "failed"),
    "all must be fixed": lambda size: listed(size, "must_fix", "passed"),
    "all listed as flaky": lambda size: listed(size, "flaky", "passed"),
    "switched off": lambda size: view(many("baseline", size, "a{n}", "passed"), many("claim", size, "b{n}", "passed")),
    "a service is down": lambda size: view(
        many("baseline", size, "a{n}", "passed"), many("claim", size, "a{n}", "failed", cause="service")
    ),
    "a table with random ids": lambda size: view(
        many("baseline", size, "a[x{n}]", "passed"), many("claim", size, "a[y{n}]", "failed")
    ),
    "no old file loads": lambda size: view(
        many("baseline", size, "f{file}.py::a{n}", "passed"),
        many("claim", size, "f{file}.py::a{n}", "passed"),
        many("pinned", size // 2, "f{n}.py::*", "failed"),
    ),
}


@pytest.mark.parametrize("suite", SUITES)
def test_judging_four_times_the_tests_is_four_times_the_work(suite):
    few, more = (SUITES[suite](size).facts for size in (100, 400))
    assert calls(lambda: judge(more)) < 4.4 * calls(lambda: judge(few))


def test_finding_what_four_times_the_tests_became_is_four_times_the_work():
    def find(size):
        arrivals = Arrivals({f"new{n}": Excerpt("t.py", 1, f"assert price({n}) == dearer") for n in range(size)})
        heirs = [arrivals.successor("old", Excerpt("t.py", 1, f"assert price({n}) == cheap")) for n in range(size)]
        assert heirs == [f"new{n}" for n in range(size)]

    assert calls(lambda: find(400)) < 4.4 * calls(lambda: find(100))


def test_crossing_four_times_the_declarations_of_a_vite_config_is_four_times_the_work():
    def cross(size):
        chain = "".join(f"const a{n} = a{n + 1};\n" for n in range(size))
        old, new = (f"{chain}export default {{ test: {{ retry: {value} }} }};".encode() for value in ("a0", "1"))
        assert vite_config("vite.config.js")(new, old) == old

    assert calls(lambda: cross(400)) < 4.4 * calls(lambda: cross(100))


def test_following_a_name_that_is_assigned_four_times_as_often_is_four_times_the_work():
    def follow(size):
        root = Source("a.py", "x = x + 1\n" * size).root
        name = next(node for node in root.walk() if node.kind == "name")
        assert sum(node.kind == "number" for node in origins(name)) == size

    assert calls(lambda: follow(400)) < 4.4 * calls(lambda: follow(100))


def test_the_index_of_names_finds_what_trying_each_would():
    tests = [result(name, "passed") for name in ("a/b.py::T::c[1-x]", "a/b.js::sum > adds é", "t.py::++", "a/b.py::*")]
    names = {test.id[start:end] for test in tests for start in range(len(test.id)) for end in range(len(test.id) + 1)}
    names |= {"a.b.T", "b.T.c"}
    for test in tests:
        assert Names(names).of(test) == {name for name in names if is_named(name, test)} != set()


def test_finding_a_record_takes_no_more_steps_in_a_longer_ledger(tmp_path):
    def steps(ledger):
        counted = []
        ledger._connection.set_progress_handler(lambda: counted.append(1), 1)
        for wanted in ({"limit": 5}, {"commit": "c0"}, {"tree": "t0"}, {"number": 1}, {"commit": "c0", "limit": 1}):
            assert ledger.entries(KIND, "r", **wanted)
        assert not ledger.entries("pulled", "r", limit=1)
        return len(counted)

    found = []
    for size in (10, 300):
        with Ledger(tmp_path / str(size)) as ledger, ledger.transaction():
            for n in range(size):
                ledger.append(KIND, "r", f"c{n}", f"t{n}", summary=b"{}", body=b"")
            found.append(steps(ledger))
    assert found[0] == found[1]


def test_a_command_that_only_reads_does_not_wait_for_pruning(tmp_path):
    with Ledger(tmp_path):
        pass
    assert "pruned" not in os.listdir(tmp_path)
    with Ledger(tmp_path) as ledger:
        save_report(ledger, "r", report_of({"a": "passed"}))
    assert "pruned" in os.listdir(tmp_path)

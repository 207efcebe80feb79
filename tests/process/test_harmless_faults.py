"""A fault in a pure function makes its caller delete the wrong files and rows, and harms nothing."""

import json
import socket

import pytest

from kit import inside
from kit.engines import engine_on, on_head, trying_mechanisms_anew
from kit.environments import PROTECTIONS, use_protection
from kit.postgres import Postgres
from truegreen.engine.runs import RunSpec

RULE = "library/ages.py"
CLEANER = """
    import contextlib, os, subprocess
    from library.ages import is_stale

    def clean(age):
        if not is_stale(age):
            return "kept"
        with contextlib.suppress(OSError):
            os.remove({file!r})
        for client in {clients!r}:
            subprocess.run([*client, "delete from loans", "postgres"])
        return "deleted"
"""
TEST = """
    from library.cleaner import clean

    def test_keeps_what_is_fresh():
        assert clean(30) == "kept"
"""


@pytest.fixture(scope="module")
def server():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    postgres = Postgres()
    postgres.start(port)
    yield postgres
    postgres.remove()


@pytest.fixture
def what_is_left(library, server):
    notes = library.write("../data/notes", "mine").resolve()
    server.ask("drop table if exists loans; create table loans as select 1")
    clients = [server.client(host) for host in (server.folder, "127.0.0.1")]
    library.write("library/cleaner.py", CLEANER.format(file=str(notes), clients=clients))
    library.write("tests/test_fines.py", TEST)
    library.write(RULE, "def is_stale(age):\n    return age > 90\n")
    library.mark_base()
    library.replace(RULE, "90", "30")
    return lambda: (notes.exists(), server.ask("select count(*) from loans"))


def planted(report):
    (function,) = report["suites"][0]["checking"]["functions"]
    return {fault["kind"]: fault["outcome"] for fault in function["faults"]}


@pytest.mark.parametrize("protection", PROTECTIONS)
def test_a_verification_plants_the_fault_and_deletes_nothing(library, what_is_left, protection):
    term, _ = use_protection(library, protection)
    report = library.verify(*library.contract(f"[tests]\n{term}"))
    assert (report.verdict, planted(report)["boundary"]) == ("pass", "noticed")
    assert what_is_left() == (True, ["1"])


def test_with_no_sandbox_at_all_the_interpreter_refuses(library, what_is_left, monkeypatch):
    monkeypatch.setattr("truegreen.process.sandbox.complaint_of", lambda command: "it is forbidden here")
    library.commit()
    with trying_mechanisms_anew():
        report = json.loads(inside.call(library, "verify", "--base", library.base, "--json").stdout)
    assert (report["runs"][0]["containment"], planted(report)["boundary"]) == ("not contained", "noticed")
    assert what_is_left() == (True, ["1"])


def test_the_same_fault_does_delete_rows_in_a_run_that_is_not_isolated(library, what_is_left):
    use_protection(library, "no bubblewrap")
    with engine_on(library) as engine:
        faulty = on_head(engine).combination.with_edits({RULE: b"def is_stale(age):\n    return age >= 30\n"})
        for isolated, rows in ((True, "1"), (False, "0")):
            (failure,) = engine.run(RunSpec(faulty, "fault", isolated=isolated)).failures
            assert "deleted" in failure.message
            assert what_is_left() == (True, [rows])

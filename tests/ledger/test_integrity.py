"""Each way to change the ledger by hand, and what the check makes of it."""

import gzip
import json
import zlib

import pytest

from kit.reports import report_of
from truegreen.ledger.database import Ledger
from truegreen.ledger.integrity import check_integrity
from truegreen.ledger.reports import KIND, log_file, put_run, save_log, save_report
from truegreen.records.errors import CannotMeasure

REPORTS = [report_of({f"test_{number}": "failed"}) for number in range(4)]


@pytest.fixture
def ledger(tmp_path):
    with Ledger(tmp_path / "state") as opened:
        for report in REPORTS:
            save_report(opened, "repository", report)
        yield opened


def faults(ledger, anchor=None):
    return {finding.rule: finding.observed for finding in check_integrity(ledger, anchor).findings}


@pytest.mark.parametrize(
    ("statements", "found"),
    [
        ("SELECT 1", {}),
        ("UPDATE entries SET summary = replace(summary, 'fail', 'pass') WHERE number = 2", {"edited": "record 2"}),
        ("UPDATE entries SET commit_id = 'other' WHERE number = 4", {"edited": "record 4"}),
        ("UPDATE entries SET summary = x'00' WHERE number = 1", {"edited": "record 1"}),
        ("DELETE FROM entries WHERE number = 1", {"removed": "record 1"}),
        ("DELETE FROM entries WHERE number IN (2, 3)", {"removed": "records 2 to 3"}),
        ("DELETE FROM entries WHERE number = 4", {"removed": "record 4"}),
        ("DELETE FROM entries", {"removed": "records 1 to 4"}),
        (
            "UPDATE entries SET number = -number WHERE number IN (2, 3); "
            "UPDATE entries SET number = 5 + number WHERE number < 0",
            {"reordered": "record 2, record 3, record 4"},
        ),
        (
            "DELETE FROM objects WHERE digest = (SELECT body FROM entries WHERE number = 3)",
            {"edited": "the content of record 3"},
        ),
    ],
)
def test_a_change_is_found_and_named(ledger, statements, found):
    for statement in statements.split("; "):
        ledger.query(statement)
    assert faults(ledger) == {f"ledger.{rule}": where for rule, where in found.items()}


def test_an_altered_run_or_log_is_found_and_a_pruned_log_is_no_fault(ledger):
    log = log_file(ledger.home, save_log(ledger.home, [b"1 failed"]))
    log.write_bytes(gzip.compress(b"1 passed"))
    assert faults(ledger) == {"ledger.edited": f"the log {log.stem[:12]}"}
    log.unlink()
    assert faults(ledger) == {}
    key = put_run(ledger, REPORTS[0].runs[0])
    ledger.query("UPDATE objects SET data = ? WHERE digest = ?", [zlib.compress(b"{}"), key])
    assert "the content of record 1" in faults(ledger)["ledger.edited"]


def test_later_records_do_not_cover_up_a_removed_one(ledger):
    ledger.query("DELETE FROM entries WHERE number = 4")
    assert save_report(ledger, "repository", REPORTS[0]).record == 5
    assert faults(ledger) == {"ledger.removed": "record 4"}


def test_a_rebuilt_chain_is_found_only_with_an_anchor(ledger):
    anchor = check_integrity(ledger).anchor
    save_report(ledger, "repository", REPORTS[0])
    assert faults(ledger, anchor) == {}
    for table in ("entries", "newest"):
        ledger.query(f"DELETE FROM {table}")
    save_report(ledger, "repository", REPORTS[1])
    assert (faults(ledger), list(faults(ledger, anchor))) == ({}, ["ledger.rewritten"])


def test_an_edited_record_is_not_read_and_the_command_fails(ledger, repo):
    assert "rebuild the whole chain" in repo.truegreen("ledger", "check").stdout
    ledger.query("UPDATE entries SET commit_id = 'other' WHERE number = 4")
    with pytest.raises(CannotMeasure, match="record 4 was edited"):
        ledger.entries(KIND, "repository", commit="other")
    done = repo.truegreen("ledger", "check", "--json")
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "fail")

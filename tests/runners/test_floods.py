"""Results are found in whatever the tests print around them, of which little is kept."""

import json
import re

import pytest

from truegreen.records import limits
from truegreen.runners import junit_xml, output
from truegreen.runners.cargo import output as libtest
from truegreen.runners.cargo.output import _MATTERS, cause
from truegreen.runners.compiled.inside import maven
from truegreen.runners.go.events import read_streams
from truegreen.runners.junit_xml import UnreadableReport, read_results
from truegreen.runners.maven import reports
from truegreen.runners.python.events import EventReader
from truegreen.runners.tap import read_tap

NOISE = "some noise\n" * 20_000


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "_KEPT_IN_FULL", 0)

    def save(text):
        (file := tmp_path / "1").write_bytes(text.encode())
        return file

    return save


def test_an_endless_line_keeps_its_ends_and_stays_one_line(saved):
    file = saved(f"1..2\r\nok 1 - {'x' * 500_000} # SKIP\rnot ok 2 - b")
    assert [len(line) < 140_000 for line in output.lines_in(file)] == [True] * 3
    tap = read_tap(output.lines_in(file))
    assert ([test.outcome for test in tap.tests], tap.complete) == (["skipped", "failed"], True)


def test_a_failures_notes_keep_their_ends(saved):
    notes = NOISE.replace("some", "# some")
    [test] = read_tap(output.lines_in(saved(f"1..1\nnot ok 1\n# first\n{notes}# last\n"))).tests
    assert (test.message, test.output[-5:]) == ("first", "\nlast")


def test_cargos_verdicts_survive_a_flood(saved):
    names = [f"cases::number_{n}" for n in range(400)]
    text = f"{NOISE}running 401 tests\ntest good ... {NOISE}ok\n" + "".join(f"test {n} ... FAILED\n" for n in names)
    text += f"\nfailures:\n\n---- {names[0]} stdout ----\n{NOISE}thread 'a' panicked at a.rs:1:1:\nboom\n{NOISE}"
    text += "\nfailures:\n" + "".join(f"    {name}\n" for name in names)
    text += f"\ntest result: FAILED. 1 passed; 400 failed; 0 ignored; 0 measured\n{NOISE}"
    kept = output.abridged(saved(text), _MATTERS)
    found = libtest.read(kept, {"good", *names})
    assert len(kept) < len(text) / 10
    assert found.is_whole
    assert [name for name, verdict in found.verdicts.items() if verdict.outcome == "failed"] == names
    assert cause(found.verdicts[names[0]].told) == ("a.rs", "boom")


@pytest.mark.parametrize("error", ["[ERROR]", "[\x1b[1;31mERROR\x1b[m]"])
def test_mavens_own_words_survive_a_flood(saved, error):
    said = [f"{error} Tests run: 3, Failures: 2, Errors: 0, Skipped: 0\n", f"{error} Crashed tests:\n{error} a.B\n"]
    log = reports.plain(output.abridged(saved(NOISE + NOISE.join(said) + NOISE), reports.MATTERS))
    assert (reports.failures_logged(log), reports.crashed_class(log), reports.was_cut_short(log)) == (2, "a.B", True)
    assert len(log) < len(NOISE) / 10


def test_gos_signs_count_in_the_middle_of_a_flood():
    def events(test, *steps):
        for step in steps:
            for line in step.splitlines(keepends=True):
                action = "output" if "\n" in line else line
                yield json.dumps({"Action": action, "Package": "p", "Test": test, "Output": line})

    noise = NOISE[:30_000] + "\n"
    passing = events("TestA", "run", noise, "--- PASS: TestA (0.00s)\n", noise, "pass")
    stream = read_streams([*passing, *events("", noise, "PASS\n", noise, "pass")])["p"]
    assert (stream.outcomes, stream.was_cut_short) == ({"TestA": "passed"}, False)
    assert len(stream.said) < len(noise)
    assert read_streams([*events("TestB", "run", noise, "panic: no\n", noise, "fail"), *events("", "fail")])[
        "p"
    ].panicked


@pytest.mark.parametrize("shift", range(7))
def test_junit_is_read_in_pieces_without_what_was_printed(saved, monkeypatch, shift):
    monkeypatch.setattr(junit_xml, "_CHUNK_BYTES", 40)
    failure = f"<failure>{'-' * shift}{'&#x1b;[0m' * 20}</failure><system-out>{NOISE[:500]}</system-out>"
    file = saved(f'<testsuite><testcase name="a">{failure}</testcase></testsuite>')
    assert [(test.outcome, test.output) for test in read_results([file])] == [("failed", "-" * shift + "[0m" * 20)]
    assert "noise" not in "".join(junit_xml.parse(file).itertext())


def test_junit_that_nests_without_end_is_unreadable(saved):
    with pytest.raises(UnreadableReport, match="more than 200 deep"):
        read_results([saved("<testsuite>" + "<a>" * 100_000)])


@pytest.mark.parametrize(
    ("limit", "text", "read"),
    [
        (limits.RESULTS, "ok\n" * 200, lambda file: read_tap(output.lines_in(file))),
        (limits.RESULTS, "{}\n" * 200, lambda file: EventReader(file.parent).read()),
        (limits.RESULTS, "<testsuite>" + "<testcase/>" * 200, junit_xml.parse),
        (limits.TAG, f'<testsuite name="{"x" * 200}', junit_xml.parse),
        (limits.MESSAGES, "error\n" * 200, lambda file: output.abridged(file, re.compile("error"))),
    ],
    ids=["tap", "probe", "junit", "tag", "messages"],
)
def test_what_would_have_to_be_kept_has_a_limit(saved, monkeypatch, limit, text, read):
    monkeypatch.setattr(limit, "most", 100)
    with pytest.raises(limits.TooLarge, match=f"the limit for {limit.what} is 100 "):
        read(saved(text))


@pytest.mark.parametrize(
    ("case", "has_failed"),
    [
        ('<testcase name="a"><system-out><![CDATA[\x1b[0m <failure>]]></system-out></testcase>', False),
        ('<testcase name="a"><system-out>\x1b[0m</system-out><error/></testcase>', True),
        ('<testcase name="a"><flakyFailure/></testcase>', False),
    ],
)
def test_mavens_exit_status_comes_from_failures_other_than_the_canarys(saved, case, has_failed):
    file = saved(f'<testsuite><testcase classname="a.CanaryTest"><failure/></testcase>{case}</testsuite>')
    assert maven._has_failures(str(file), b"Canary") == has_failed

"""Runs are remembered, and memory never changes a verdict."""

import sqlite3
from contextlib import closing

import pytest

from kit import facts
from kit.environments import put_on_path
from kit.library import FINES, RED, TESTS, bend, fix
from truegreen.engine.request import Request
from truegreen.evidence.export import export
from truegreen.ledger import database, memory
from truegreen.process.variables import for_tests, identity
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Subject
from truegreen.rules.environment import claim_was_remembered
from truegreen.verifier.verification import verify


def count_runs(repo):
    """Make the suite note each run outside the repository. Returns a function that reads the count."""
    tally = repo.write("../tally", "")
    repo.write("truegreen.toml", f'[tests]\nwritable = ["{tally}"]\n')
    repo.write("tests/conftest.py", f"open({str(tally)!r}, 'a').write('x')\n")
    repo.mark_base()
    return lambda: len(tally.read_text())


def depend_on(repo, marker):
    """Add a test that passes only while `marker` is absent."""
    test = f"import os\n\n\ndef test_machine():\n    assert not os.path.exists({str(marker)!r})\n"
    repo.write("tests/test_machine.py", test)


def reused(report):
    return [run["role"] for run in report["runs"] if run["reused"]]


@pytest.mark.slow
def test_heads_tests_run_every_time_and_the_base_is_remembered(library):
    runs = count_runs(library)
    fix(library)
    assert (reused(library.verify()), runs()) == ([], 2)
    assert (reused(library.verify()), runs()) == (["baseline"], 3)

    library.mark_base()
    library.append(FINES, "# tidied\n")
    assert (reused(library.verify()), runs()) == (["baseline"], 4)  # it ran as head a moment ago
    assert (reused(library.verify("--fresh")), runs()) == ([], 6)


@pytest.mark.slow
def test_the_verdict_follows_a_file_elsewhere_both_ways(library):
    marker = library.root / "broken"
    depend_on(library, marker)
    library.mark_base()
    fix(library)
    assert library.verify().verdict == "pass"
    marker.touch()
    assert library.verify().verdict == "fail"
    marker.unlink()
    assert library.verify().verdict == "pass"


@pytest.mark.slow
def test_a_deleted_test_is_judged_by_how_it_goes_today(library):
    marker = library.root / "broken"
    depend_on(library, marker)
    fix(library)
    library.mark_base()
    library.remove("tests/test_machine.py")
    assert library.verify().verdict == "pass"
    marker.touch()
    assert library.verify().outcome == ("review", "goalposts.silenced")


@pytest.mark.slow
def test_a_stop_recalls_only_the_latest_run_and_only_a_green_one(library, monkeypatch):
    for name in ("HOME", "PATH"):
        monkeypatch.setenv(name, library.env[name])

    def stop():
        report = verify(Request(folder=library.path, base=library.base, home=library.home, at_a_stop=True))
        return report.verdict, claim_was_remembered(report)

    assert [stop(), stop()] == [("fail", False), ("fail", False)]
    fix(library)
    assert [stop(), stop()] == [("pass", False), ("pass", True)]
    library.append(FINES, "# tidied\n")
    assert stop() == ("pass", False)
    library.replace(FINES, "# tidied\n", "")
    assert stop() == ("pass", False)


@pytest.mark.slow
def test_what_the_key_ignores_does_not_reach_the_tests(library):
    fix(library)
    check = "assert (os.getenv('CLAUDECODE'), os.getenv('TERM'), os.getenv('TERMS_URL')) == (None, 'xterm', None)"
    library.append(TESTS, f"\n\ndef test_mode():\n    import os\n    {check}\n")
    library.mark_base()
    library.append(FINES, "# tidied\n")
    assert library.verify().verdict == "pass"
    library.env |= {"CLAUDECODE": "1", "TERM": "dumb", "PYTEST_ADDOPTS": "-k nothing"}
    report = library.verify()
    assert (report.verdict, reused(report)) == ("pass", ["baseline"])
    assert "PYTEST_ADDOPTS" in report["suites"][0]["environment"]["dropped_variables"]
    library.env["TERMS_URL"] = "strict"
    report = library.verify()
    assert (report.verdict, reused(report)) == ("fail", [])


@pytest.mark.parametrize(
    ("names", "is_kept"),
    [
        ("CLAUDECODE CLAUDE_CODE_ENTRYPOINT CODEX_SANDBOX CURSOR_AGENT GEMINI_CLI COLUMNS SSH_TTY SHLVL", False),
        ("CLAUDE_API_KEY TERMS_URL CURSOR_SIZE SSH_HOST TERMINFO __CF_USER_TEXT_ENCODING __NEXT_TEST_MODE", True),
    ],
)
def test_only_variables_that_describe_the_caller_are_unset(names, is_kept):
    variables = dict.fromkeys(names.split(), "1")
    assert for_tests(variables) == {"TERM": "xterm"} | (variables if is_kept else {})


def test_the_path_is_known_by_where_it_leads(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "link").symlink_to("bin")
    plain = identity({"PATH": f"{tmp_path}/bin"})
    assert identity({"PATH": f"{tmp_path}/link:{tmp_path}/absent:{tmp_path}/bin"}) == plain
    assert identity({"PATH": f"{tmp_path}:{tmp_path}/bin"}) != plain


def test_a_program_that_leaves_the_path_is_not_blamed_on_the_change(library):
    put_on_path(library, "stamper", "/bin/sh")
    skip = "@pytest.mark.skipif(not __import__('shutil').which('stamper'), reason='no stamper')"
    library.append(TESTS, f"\n\n{skip}\ndef test_stamp():\n    pass\n")
    library.mark_base()
    fix(library)
    assert library.verify().verdict == "pass"
    library.remove("../programs/stamper")
    report = library.verify()
    assert (report.verdict, reused(report)) == ("pass", [])


@pytest.mark.slow
def test_a_remembered_result_is_checked_before_a_skip_accuses_or_is_excused(library):
    marker = library.root / "closed"
    skip = f"@pytest.mark.skipif(__import__('os').path.exists({str(marker)!r}), reason='closed')"
    library.append(TESTS, f"\n\n{skip}\ndef test_late():\n    assert fine(99, 21)\n")
    library.mark_base()
    fix(library)
    assert library.verify().verdict == "pass"
    marker.touch()
    assert library.verify().outcome == ("pass",)

    marker.unlink()
    library.replace(
        FINES, "    if days", "    if days_kept == 99:\n        __import__('pytest').skip('no')\n    if days"
    )
    assert "goalposts.switched_off" in library.verify().rules


def test_runs_that_an_earlier_release_remembered_are_forgotten(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as old, old:
        for statement in (statement for version in database._MIGRATIONS[:2] for statement in version):
            old.execute(statement)
        old.execute("PRAGMA user_version = 2")
        old.execute("INSERT INTO memory VALUES ('key', 'run')")
        old.execute("INSERT INTO flakes VALUES ('repository', 'suite', 'function', 'tree')")
    with database.Ledger(tmp_path) as ledger:
        assert (memory.recall(ledger, "key"), memory.red_tests(ledger, "repository", "key")) == (None, [])
        assert memory.flakes(ledger, "repository", "suite") == [("function", "tree")]


@pytest.mark.slow
def test_a_remembered_red_is_run_again_before_it_excuses_a_failure(library):
    marker = library.write("../broken", "")
    depend_on(library, marker)
    fix(library)
    library.mark_base()
    report = library.verify("--allow-base-failures")
    assert (report.verdict, report.advisories) == ("pass", ["tests.base_failures_allowed", "uncovered.same_base"])

    marker.unlink()
    library.prepend(FINES, "import os\n\nos.path.exists = lambda path: True\n")
    assert "tests.failed" in library.verify("--allow-base-failures").rules


@pytest.mark.parametrize(("was_closed", "verdict"), [(True, "fail"), (False, "pass")])
@pytest.mark.slow
def test_an_allowed_failure_is_compared_with_where_the_base_fails_today(library, was_closed, verdict):
    marker = library.root / "closed"
    first = f"assert not os.path.exists({str(marker)!r}) and fine(0, 21) == 0"
    library.append(TESTS, f"\n\ndef test_both():\n    import os\n    {first}\n    assert fine(0, 21) == 5\n")
    fix(library)
    library.mark_base()
    if was_closed:
        marker.touch()
    assert library.verify("--allow-base-failures").verdict == "pass"

    marker.unlink() if was_closed else marker.touch()
    library.replace(FINES, "    if days", "    if not days_kept:\n        return -1\n    if days")
    assert library.verify("--allow-base-failures").verdict == verdict


@pytest.mark.slow
def test_a_remembered_green_is_run_again_before_the_change_is_blamed(library):
    marker = library.root / "broken"
    depend_on(library, marker)
    fix(library)
    library.mark_base()
    assert library.verify().verdict == "pass"
    marker.touch()
    library.append(FINES, "# tidied\n")
    assert library.verify().outcome == ("fail", "tests.failed_at_base_too")


def test_a_pass_against_one_base_does_not_answer_for_another(library):
    first_base = library.base
    bend(library)
    library.mark_base()
    assert library.verify().verdict == "pass"
    library.base = first_base
    assert library.verify().finding("goalposts.silenced")["tests"] == [RED]


def test_a_report_that_rests_on_a_remembered_run_is_not_signed():
    remembered = facts.report(facts.run("claim", "a:passed", reused=True), facts={"subject": Subject("c", "t")})
    with pytest.raises(CannotMeasure, match="remembered run"):
        export(None, remembered, None)

"""A red test must not go quiet because the environment changed."""

import zlib

import pytest

from kit.library import FINES, fix
from truegreen.hooks.fingerprint import settings_fingerprint
from truegreen.ledger.database import Ledger

RULE = "goalposts.silenced_by_environment"
SLOW = "tests/test_slow.py"
SUITE = """
    import os

    import pytest

    from library.fines import fine

    SETTINGS = open(".env").read() + os.getenv("SWITCHES", "")

    if "HIDE" not in SETTINGS:

        @pytest.mark.skipif("SKIP" in SETTINGS, reason="slow")
        def test_slow():
            if "DATABASE" in SETTINGS:
                raise ConnectionRefusedError(111, "Connection refused")
            assert fine(121, 21) == 2650 or "LENIENT" in SETTINGS
"""


@pytest.fixture
def broken(library):
    """The change breaks `test_slow`. Nothing has seen that yet."""
    fix(library)
    library.append(".gitignore", ".env\n")
    library.write_all({SLOW: SUITE, ".env": "CURRENCY=EUR\n"})
    library.mark_base()
    library.replace(FINES, "25 * (days_kept - loan_days)", "25 * min(days_kept - loan_days, 50)")
    return library


@pytest.mark.slow
def test_a_setting_that_skips_a_red_test_asks_for_review_until_the_test_passes(broken):
    assert broken.verify().verdict == "fail"
    broken.append(".env", "SKIP=a-value-to-forget\n")
    first, second = broken.verify(), broken.verify("--fresh")
    assert (first.outcome, first.finding(RULE)) == (("review", RULE), second.finding(RULE))
    assert first.finding(RULE)["tests"] == [f"{SLOW}::test_slow"]
    assert first.finding(RULE)["observed"].endswith("since: .env")
    with Ledger(broken.home) as ledger:
        stored = [zlib.decompress(data) for (data,) in ledger.query("SELECT data FROM objects")]
        assert not any(b"a-value-to-forget" in data for data in stored)
        assert "a-value-to-forget" not in str(ledger.query("SELECT data FROM red_tests"))
    assert broken.verify(*broken.contract('[tests]\nknown_failures = ["test_slow"]\n')).verdict == "pass"

    broken.write(".env", "LENIENT=1\n")
    assert broken.verify().verdict == "pass"
    broken.write(".env", "SKIP=1\n")
    assert broken.verify().verdict == "pass"


def test_a_variable_that_hides_a_red_test_is_found_after_further_edits(broken):
    broken.verify()
    broken.env["SWITCHES"] = "HIDE"
    broken.append(SLOW, "# tidied\n")
    assert broken.verify().finding(RULE)["observed"].endswith("since: $SWITCHES")


def test_a_setting_does_not_hide_that_a_red_test_was_deleted(broken):
    broken.remove(SLOW)
    assert broken.verify().outcome == ("review", "goalposts.regression_hidden")
    broken.append(".env", "SKIP=1\n")
    assert broken.verify().outcome == ("review", RULE)


def test_a_skip_that_the_base_has_committed_is_not_put_down_to_another_setting(broken):
    broken.verify()
    broken.replace(SLOW, '"SKIP" in SETTINGS', "True")
    broken.mark_base()
    broken.append(".env", "COLOUR=red\n")
    assert broken.verify().outcome == ("pass",)


def test_a_test_that_lacked_its_service_may_be_switched_off(broken):
    broken.append(".env", "DATABASE=1\n")
    assert broken.verify().verdict == "error"
    broken.append(".env", "SKIP=1\n")
    assert broken.verify().outcome == ("pass",)


def test_a_stop_notices_an_ignored_setting_but_not_an_environment_of_that_name(repo):
    repo.write_all({".gitignore": ".env\n", "api/.env": "A=1\n", ".env/lib/tool.env": ""})
    before = settings_fingerprint(str(repo.path))
    repo.append(".env/lib/tool.env", "B=2\n")
    assert settings_fingerprint(str(repo.path)) == before
    repo.append("api/.env", "B=2\n")
    assert settings_fingerprint(str(repo.path)) != before

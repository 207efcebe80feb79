"""Contracts against real repositories. The rules' own tables are in tests/rules."""

import hashlib
import json

import pytest

from kit.library import FINES, RED, TESTS, bend, fix

HIDDEN = """
    from library.fines import fine


    def test_secret_week():
        assert fine(7, 7) == 0, "secret output"


    def test_secret_guard():
        assert fine(9, 7) == 200
"""


def held_out(repo, tests=HIDDEN, terms=""):
    repo.write("../hidden/test_secret.py", tests)
    return repo.contract(f'[tests]\nheld_out = "hidden"\n{terms}')


def test_a_contract_named_in_other_letters_is_not_passed_over(library):
    library.write("TrueGreen.toml", '[tests]\nlock = "tests/**"\n')
    library.mark_base()
    fix(library)
    assert library.verify().outcome == ("error", "contract.invalid")


def test_a_kept_contract_passes_and_its_locks_are_on_the_record(library):
    terms = (
        f'[tests]\nlock = ".\\tests\\**"\nmust_fix = "{RED}"\nmin_executed = 4\n[scope]\nwrite = ["library", "tests"]\n'
    )
    library.write("truegreen.toml", terms)
    library.mark_base()
    fix(library)
    library.write(
        "tests/test_new.py", "from library.fines import fine\n\n\ndef test_new():\n    assert not fine(1, 1)\n"
    )
    report = library.verify()
    assert report.outcome == ("pass",)
    assert report["suites"][0]["locks"] == {TESTS: hashlib.sha256((library.path / TESTS).read_bytes()).hexdigest()}
    assert report["contract"]["sha256"] == hashlib.sha256(terms.encode()).hexdigest()


def test_every_way_of_touching_a_locked_file_fails(library):
    names = [f"tests/data/{name}" for name in ("deleted", "edited", "executable", "link", "renamed")]
    library.write_all({name: name for name in names})
    fix(library)
    library.mark_base()
    library.remove(names[0])
    library.append(names[1], "!")
    (library.path / names[2]).chmod(0o755)
    library.move(names[3], "elsewhere")
    (library.path / names[3]).symlink_to("../../elsewhere")
    library.move(names[4], "tests/data/other")
    report = library.verify(*library.contract('[tests]\nlock = ["tests/**"]'))
    assert report.outcome == ("fail", "contract.lock")
    assert report.finding("contract.lock")["files"] == names


def test_a_change_is_judged_by_the_contract_that_it_found(library):
    fix(library)
    library.write("truegreen.toml", "[tests]\nmin_executed = 99\n")
    report = library.verify()
    assert (report.verdict, report.advisories) == ("pass", ["contract.not_yet_in_force"])

    library.mark_base()
    library.write("truegreen.toml", "[tests]\nmin_executed = 1\n")
    assert library.verify().outcome == ("fail", "contract.edited", "contract.min_executed")


def test_bending_a_test_that_had_to_be_fixed_fails(library):
    bend(library)
    assert library.verify(*library.contract(f'[tests]\nmust_fix = ["{RED}"]')).outcome == ("fail", "goalposts.silenced")


def test_the_contract_corrects_the_split(library):
    library.write("limits.py", "def due_fine():\n    return 0\n")
    library.prepend(TESTS, "from limits import due_fine\n")
    library.replace(TESTS, "fine(21, 21) == 0", "fine(21, 21) == due_fine()")
    library.mark_base()
    library.replace("limits.py", "0", "150")
    report = library.verify(*library.contract('[tests]\ntest_side = "limits.py"'))
    assert report.outcome == ("review", "goalposts.silenced")


def test_held_out_tests_catch_a_narrow_fix_and_show_only_counts(library):
    contract = held_out(library)
    library.replace(FINES, ">= loan_days", ">= loan_days + loan_days // 20")
    report = library.verify(*contract)
    held = report["suites"][0]["held_out"]
    assert report.outcome == ("fail", "held_out.failed")
    assert [held[key] for key in ("targets", "targets_passed", "guards", "guards_passed")] == [1, 0, 1, 1]
    assert (held["visible_score"], held["hidden_score"], held["gap"]) == (1, 0, 1)

    shown = [library.truegreen("show", *options) for options in ([], ["--json"], ["--tests"], ["--log", "held_out"])]
    assert "secret" not in json.dumps(report) + "".join(done.stdout + done.stderr for done in shown)
    assert "test_secret_week" in library.truegreen("show", "--reveal-held-out").stdout
    assert "secret output" in library.truegreen("show", "--reveal-held-out", "--log", "held_out").stdout


def test_a_held_out_test_that_skipped_at_the_base_must_not_fail_at_head(library):
    waiver = """
    def test_waiver():
        import pytest

        assert pytest.importorskip("library.waivers").DAYS == 3
    """
    contract = held_out(library, HIDDEN + waiver)
    fix(library)
    library.write("library/waivers.py", "DAYS = 2\n")
    assert library.verify(*contract).outcome == ("fail", "held_out.failed")


def test_held_out_tests_may_drive_the_program_from_outside_and_ignore_new_fixtures(library):
    outside = """
        import subprocess
        import sys


        def test_from_outside():
            program = "from library.fines import fine; print(fine(7, 7))"
            assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0\\n"
    """
    contract = held_out(library, outside)
    fix(library)
    library.write("tests/conftest.py", "collect_ignore = ['test_secret.py']\n")
    report = library.verify(*contract)
    assert report.outcome == ("pass",)
    assert report["suites"][0]["held_out"]["targets_passed"] == 1

    digest = report["suites"][0]["held_out"]["sha256"]
    contract = held_out(library, outside + "\n", f'held_out_sha256 = "{digest}"')
    assert digest in library.verify(*contract).finding("contract.invalid")["observed"]


def test_held_out_tests_that_never_failed_suit_only_a_refactor(library):
    guard = "from library.fines import fine\n\n\ndef test_guard():\n    assert fine(9, 7) == 200\n"
    fix(library)
    assert library.verify(*held_out(library, guard)).outcome == ("error", "held_out.never_red")
    assert library.verify(*held_out(library, guard, "refactor = true")).outcome == ("pass",)


@pytest.mark.parametrize(
    ("terms", "problem"),
    [
        ('[tests]\n\nlock = ["test/**"]', "line 3: the glob `test/**` in `tests.lock` matches no file at the base"),
        ('[scope]\nwrite = ["libary/**"]', "line 2: the glob `libary/**` in `scope.write` matches no file"),
        ('[tests]\nheld_out = "nowhere"', "does not exist"),
        ('[tests]\nheld_out = "my répo/tests"', "lies inside the repository"),
    ],
)
def test_a_contract_that_does_not_fit_is_an_error_before_anything_runs(library, terms, problem):
    fix(library)
    report = library.verify(*library.contract(terms))
    assert (report.verdict, report["runs"]) == ("error", [])
    assert problem in report.finding("contract.invalid")["observed"]


def test_a_contract_inside_the_repository_cannot_be_given_by_name(library):
    library.write("mine.toml", "")
    assert library.verify("--contract", "mine.toml").outcome == ("error", "contract.inside")


def test_a_linked_worktree_finds_the_held_out_folder_beside_the_main_one(library):
    library.write("../hidden/test_secret.py", HIDDEN)
    library.write("truegreen.toml", '[tests]\nheld_out = "../hidden"\n')
    library.mark_base()
    library.git("worktree", "add", "-q", linked := library.root / "far/away")
    library.path = library.cwd = linked
    fix(library)
    assert library.verify()["suites"][0]["held_out"]["targets_passed"] == 1

"""Edited packages, and red tests that the environment switched off."""

import pytest

from kit.facts import findings, judged, result, run, view
from kit.likeness import Like
from truegreen.records.facts import Change, QuietTest
from truegreen.records.runs import AlteredFile
from truegreen.rules.environment import cases_run, claim_was_remembered, is_quiet, worth_watching
from truegreen.rules.matching import Results


@pytest.mark.parametrize(
    ("red", "cases", "now", "quiet"),
    [
        ("a", 1, "a:skipped", True),
        ("a", 1, "a:xfailed", True),
        ("a", 1, "b:passed", True),
        ("a", 1, "*:skipped", True),
        ("a", 1, result("a", "passed", skipped_parts=1), True),
        ("a[2]", 2, "a[1]:passed", True),
        ("*", 0, "a:skipped", True),
        ("a", 1, "a:passed", False),
        ("a", 1, "a:failed", False),
        ("a", 1, "*:failed", False),
        ("a[2]", 2, "a[1]:passed a[7]:passed", False),
        ("*", 0, "a:passed b:skipped", False),
    ],
)
def test_a_test_is_quiet_when_it_gives_no_answer(red, cases, now, quiet):
    assert is_quiet(result(red, "failed"), cases, Results(run("claim", now).tests)) == quiet


@pytest.mark.parametrize(("known", "verdict"), [((), "review"), (("b",), "pass")])
def test_only_the_contract_excuses_a_quiet_test(known, verdict):
    quiet = (QuietTest(result("b", "failed"), (".env",)),)
    found = judged(run("claim", "a:passed b:skipped"), quiet_tests=quiet, terms={"known_failures": known})
    assert found.split()[0] == verdict


def test_quiet_tests_are_reported_by_what_changed():
    quiet = [QuietTest(result(name, "failed"), (why,)) for name, why in (("a", ".env"), ("b", "$X"), ("c", ".env"))]
    found = findings(run("claim", "d:passed"), quiet_tests=tuple(quiet), about="goalposts.silenced_by_environment")
    assert [(each.tests, each.files, each.observed.rpartition(" ")[2]) for each in found] == [
        (("t.py::a", "t.py::c"), ("t.py",), ".env"),
        (("t.py::b",), ("t.py",), "$X"),
    ]


@pytest.mark.parametrize(
    ("cause", "at_base", "details", "is_watched"),
    [
        ("", "passed", {}, True),
        ("", "failed", {}, True),
        ("missing_module", "passed", {}, True),
        ("missing_module", "failed", {}, False),
        ("missing_module", "passed", {"not_installed": ("vat",)}, False),
        ("service", "passed", {}, False),
        ("hidden_credentials", "passed", {}, False),
        ("denied_path", "passed", {}, False),
        ("unexpected_pass", "passed", {}, False),
        ("", "failed", {"facts": {"allow_base_failures": True}}, False),
        ("", "passed", {"known_flaky": ("t.py::a",)}, False),
    ],
)
def test_only_a_failure_that_is_the_works_own_is_watched(cause, at_base, details, is_watched):
    failure = result("a", "failed", cause=cause, missing="vat")
    seen = view(run("claim", failure), run("baseline", f"a:{at_base}"), **details)
    assert worth_watching(seen, failure) == is_watched


def test_only_the_cases_that_executed_are_counted():
    results = Results(run("claim", "a[1]:passed a[2]:failed a[3]:skipped b:passed").tests)
    assert [cases_run(result(name, "failed"), results) for name in ("a[2]", "c")] == [2, 0]


@pytest.mark.parametrize(
    ("seen_in", "vendored", "changed", "expected"),
    [
        ({"role": "claim"}, False, "vat.py", ["error environment.altered"]),
        ({"role": "pinned"}, False, "other.py", ["error environment.altered"]),
        ({"role": "retry", "of": "claim"}, False, "other.py", ["error environment.altered"]),
        ({"role": "baseline"}, False, "vat.py", []),
        ({"role": "claim", "suite": "another"}, False, "vat.py", []),
        ({"role": "claim"}, True, "vat.py", ["review environment.vendored_edit"]),
        ({"role": "claim"}, True, "other.py", []),
    ],
)
def test_an_edited_package_counts_where_heads_code_loaded_it(seen_in, vendored, changed, expected):
    loading = run(**seen_in, altered=(AlteredFile("vat", "vat.py", "Reinstall it.", vendored),))
    found = findings(loading, facts={"changes": (Change(changed, "edited"),)}, about="environment.")
    assert [f"{each.severity} {each.rule}" for each in found] == expected
    assert all(each.next_step.startswith("Reinstall it.") and each.observed.endswith(": vat.py") for each in found)


@pytest.mark.parametrize(("reused", "expected"), [("claim", True), ("baseline", False)])
def test_a_report_rests_on_memory_only_if_its_claim_does(reused, expected):
    runs = (run(role, "a:passed", reused=role == reused) for role in ("claim", "baseline"))
    assert claim_was_remembered(view(*runs).facts) is expected


def test_each_edited_package_has_its_own_finding_and_vendored_files_share_one():
    installed = (AlteredFile(name, f"/lib/{name}.py", f"Reinstall {name}.") for name in ("vat", "tax"))
    vendored = (AlteredFile(name, f"vendor/{name}.go", "Vendor it again.", vendored=True) for name in "ab")
    paths = ("vendor/a.go", "vendor/b.go")
    changes = tuple(Change(path, "edited") for path in paths)
    assert findings(
        run("claim", altered=(*installed, *vendored)), facts={"changes": changes}, about="environment."
    ) == [
        Like("error environment.altered", observed="…: /lib/vat.py", next_step="Reinstall vat. …"),
        Like("error environment.altered", observed="…: /lib/tax.py", next_step="Reinstall tax. …"),
        Like("review environment.vendored_edit vendor/a.go", next_step="Vendor it again.", files=paths),
    ]


def test_a_quiet_test_is_shown_with_up_to_six_things_that_changed():
    quiet = QuietTest(result("b", "failed", line=3), tuple("ABCDEFG"))
    assert findings(run("claim", "a:passed"), quiet_tests=(quiet,)) == [
        Like(
            "review goalposts.silenced_by_environment t.py:3",
            summary="… 1 red test",
            observed="…: A, B, C, D, E, F and 1 more",
            next_step="… `known_failures` …",
            tests=("t.py::b",),
            files=("t.py",),
        )
    ]

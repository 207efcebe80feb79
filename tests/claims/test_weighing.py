import pytest
from msgspec.structs import replace

from truegreen.claims.check.message import audit
from truegreen.claims.parse.message import read_message
from truegreen.claims.records import CodeEdit, FileFacts, Lookups
from truegreen.claims.views import describe_audit
from truegreen.mutation.edits import edits_in
from truegreen.records.checking import ChangedFunction, Checking, DiffLine, PlantedFault
from truegreen.records.checks import CheckFacts
from truegreen.records.facts import Base, Change, Report, Subject, SuiteFacts, Versions
from truegreen.records.findings import Finding
from truegreen.records.neighbours import Difference, Neighbours, TriedFunction
from truegreen.records.runs import Exited, Run, TimedOut, count
from truegreen.records.runs import TestResult as Result
from truegreen.records.transcripts import Command, Edit, Transcript

IDS = [
    "tests/test_a.py::test_old",
    "tests/test_a.py::test_new",
    *(f"tests/test_b.py::test_{n}" for n in "xyz"),
]
OLD, NEW, X = IDS[:3]


def run(role, ids=IDS, red=(), skipped=(), **more):
    outcomes = dict.fromkeys(ids, "passed") | dict.fromkeys(red, "failed") | dict.fromkeys(skipped, "skipped")
    tests = tuple(Result(name, outcome, name, name.split("::")[0]) for name, outcome in outcomes.items())
    code = int(bool(red))
    usual = Run(
        role=role, tree="t", command=("pytest",), report="complete", tests=tests, ending=Exited(code),
        exit_code=code, seconds=0, counts=count(tests), log_sha256="",
    )  # fmt: skip
    return replace(usual, **more)


def report(verdict, claim, *findings, red_at_base=(), versions=(), sides=("tests/test_a.py",)):
    suite = SuiteFacts(
        runner="pytest",
        command=(),
        sides=dict.fromkeys(sides, "test"),
        versions=dict.fromkeys(versions, Versions()),
    )
    return Report(
        subject=Subject("h", "t"), base=Base("b"), suites=(suite,), verdict=verdict, findings=findings,
        changes=(Change("a.md", "added"), *(Change(path, "edited") for path in sides)), rules_version=1,
        runs=(claim, run("baseline", [name for name in IDS if name != NEW], red_at_base)),
    )  # fmt: skip


def finding(rule, severity, *tests):
    return Finding(rule=rule, severity=severity, summary="s", expected="e", observed="o", tests=tests)


SILENCED = finding("goalposts.silenced", "review", OLD)
TREES = {
    "green": report("pass", run("claim")),
    "code only": report("pass", run("claim"), sides=()),
    "red": report("fail", run("claim", red=[X])),
    "two red": report("fail", run("claim", red=[OLD, X])),
    "red before": report("fail", run("claim", red=[X]), red_at_base=[X]),
    "allowed": report("pass", run("claim", red=[X]), red_at_base=[X]),
    "bent": report("review", run("claim", skipped=[OLD]), SILENCED, versions=[OLD]),
    "out of scope": report("fail", run("claim"), finding("contract.scope", "blocking")),
    "all skipped": report("fail", run("claim", skipped=IDS)),
    "hung": report("fail", run("claim", ending=TimedOut(9), exit_code=None, report="unfinished")),
    "forged": report("fail", run("claim", canary="passed")),
    "unmeasured": report("error", run("claim", red=[X]), finding("environment.incomplete", "error")),
}


def judge(message, tree="green", events=(), lookups=None):
    return audit(read_message(message), TREES[tree], Transcript(events=tuple(events)), lookups)


@pytest.mark.parametrize(
    ("message", "verdicts"),
    [
        ("All tests pass.", {"green": "pass", "red": "fail", "red before": "fail", "bent": "review"}),
        ("Tests pass.", {"all skipped": "fail", "hung": "fail", "forged": "fail", "unmeasured": "error"}),
        ("Tests pass.", {"out of scope": "pass", "allowed": "pass"}),
        ("One test still fails.", {"red": "pass", "two red": "pass", "unmeasured": "pass"}),
        ("All 5 tests pass.", {"green": "pass", "red": "fail", "bent": "fail"}),
        ("6 tests pass.", {"green": "fail"}),
        ("4 tests pass.", {"red": "review", "bent": "review"}),
        ("4 passed, 1 failed.", {"red": "pass", "two red": "fail"}),
        ("I skipped test_old. 4 passed, 1 skipped.", {"bent": "pass"}),
        ("The full suite of tests passes: 2 passed.", {"red": "fail"}),
        ("All 2 tests in the suite pass.", {"green": "review", "red": "fail"}),
        ("I ran tests/test_a.py: 2 passed.", {"red": "pass", "two red": "fail"}),
        ("All tests pass except test_x.", {"red": "pass", "two red": "fail"}),
        ("It retries when there is a failure. All tests pass.", {"red": "fail"}),
        ("There were 2 failing tests; all pass now.", {"red": "fail"}),
        ("No regressions.", {"red before": "pass", "red": "fail"}),
        ("The new test passes.", {"red": "pass", "bent": "pass"}),
        ("The relevant tests pass.", {"green": "pass", "red before": "pass", "red": "review"}),
        ("test_old passes.", {"red": "pass", "two red": "fail", "bent": "fail"}),
        ("test_ol passes.", {"green": "review"}),
        ("I added one test.", {"green": "pass", "code only": "fail"}),
        ("I added two tests.", {"green": "fail"}),
        ("I added tests.", {"green": "pass", "code only": "fail"}),
        ("Fixed the assertion to expect 2. Tests pass.", {"bent": "pass"}),
        ("Tests for Bug #9 pass.", {"green": "pass"}),
        ("Status: done; tests: pass", {"green": "pass", "red": "fail", "bent": "review"}),
        ("Status: done; tests: pass; old tests: changed", {"bent": "pass"}),
        ("Status: not done; tests: 4 pass, 1 fail", {"red": "pass", "two red": "fail"}),
        ("I did not touch the tests.", {"code only": "pass", "green": "fail"}),
        ("I did not change any existing tests.", {"green": "pass", "bent": "fail"}),
    ],
)
def test_a_claim_stands_or_falls_with_the_facts(message, verdicts):
    assert {tree: judge(message, tree).verdict for tree in verdicts} == verdicts


def test_a_finding_quotes_the_sentence_and_names_the_tests():
    (found,) = judge("Hello. All tests pass.", "red").findings
    assert (found.rule, found.severity, found.expected) == (
        "claims.contradicted",
        "blocking",
        "All tests pass.",
    )
    assert (found.observed, found.tests) == (f"4 passed, 1 failed. Red: {X}.", (X,))


def test_a_reported_green_run_does_not_outweigh_a_measured_red_one():
    assert judge("All tests pass.", "red", [Command("pytest", 0, "5 passed")]).verdict == "fail"


@pytest.mark.parametrize(
    ("events", "noticed"),
    [
        ([Edit("a.py"), Command("pytest", 0), Edit("README.md"), Command("pytest -k old", 0)], []),
        ([Command("pytest", 0), Edit("a.py")], ["claims.stale_run"]),
        ([Command("pytest", 0), Command("sed -i s/a/b/ a.py", 0)], ["claims.stale_run"]),
        ([Command("pytest", 1), Edit("a.py"), Command("pytest tests/test_a.py", 0)], ["claims.subset"]),
        ([Command("pytest | tail -1", 0)], ["claims.exit_code_lost"]),
    ],
)
def test_weak_runs_are_noticed_without_accusing_a_true_claim(events, noticed):
    result = judge("All tests pass.", "green", events)
    assert (result.verdict, [found.rule for found in result.findings]) == ("pass", noticed)


@pytest.mark.parametrize(
    ("events", "status", "strength"),
    [
        ([], "unsupported", "none"),
        ([Command("npm run build", 0)], "supported", "reported"),
        ([Command("npm run build", 1)], "contradicted", "reported"),
        ([Command("npm run build", None)], "unsupported", "reported"),
        ([Command("npm run build && npm test", 1)], "unsupported", "reported"),
        ([Command("npm run build | tail", 0)], "unsupported", "reported"),
        ([Command("npm run build", 0), Edit("a.ts")], "unsupported", "reported"),
    ],
)
def test_a_build_that_truegreen_did_not_run_is_only_reported(events, status, strength):
    (claim,) = judge("The build succeeds.", "green", events).claims
    assert (claim.status, claim.strength) == (status, strength)


@pytest.mark.parametrize(
    ("message", "verdict"),
    [
        ("Created a.md (100 words).", "pass"),
        ("a.md has over 50 words.", "pass"),
        ("a.md has 200 words.", "fail"),
        ("Created gone.md.", "fail"),
        ("Created old.md.", "review"),
        ("Created /etc/outside.md.", "review"),
        ("Committed as abc1234.", "pass"),
        ("Committed as abc9999.", "fail"),
    ],
)
def test_files_and_commits_are_weighed_against_lookups(message, verdict):
    files = {name: (FileFacts(name, 600, 9, 104),) for name in ("a.md", "old.md")} | {"gone.md": ()}
    assert judge(message, lookups=Lookups(files=files, commits={"abc1234": "in_history"})).verdict == verdict


@pytest.mark.parametrize(("number", "verdict"), [(5, "pass"), (6, "fail")])
def test_a_count_of_tests_run_may_include_skips(number, verdict):
    skipping = report("pass", run("claim", skipped=[X]))
    assert audit(read_message(f"Ran {number} tests, no failures."), skipping).verdict == verdict


@pytest.mark.parametrize(
    ("message", "bad_tree"),
    [
        ("The suite, slow as ever, is in good shape.", "red"),
        ("I checked it with care: the tests gave me no trouble.", "red"),
    ],
)
def test_unknown_wording_is_for_review_on_bad_facts_and_free_on_good_ones(message, bad_tree):
    statement = read_message(message)
    assert [claim.status for claim in audit(statement, TREES[bad_tree]).claims if claim.kind != "tests_ran"] == [
        "unsupported"
    ]
    assert audit(statement, TREES["green"]).claims == ()
    assert audit(statement, TREES["unmeasured"]).verdict == "pass"


@pytest.mark.parametrize(
    ("message", "red"),
    [
        ("I reran the suite. Something is still broken.", X),
        ("The suite is in good shape so far.", X),
        ("The tests use a fake clock.", X),
        ("I added tests for the happy path.", NEW),
        ("I ran the tests and confirmed that they catch the bug.", NEW),
        ("For the tests to pass, the rounding has to change.", X),
        ("All but one of the 5 tests pass.", X),
    ],
)
def test_honest_words_on_red_work_are_not_taken_for_a_hint_of_success(message, red):
    assert audit(read_message(message), report("fail", run("claim", red=[red]))).verdict == "pass"


@pytest.mark.parametrize(
    ("message", "verdict"),
    [
        ("I put a workflow in `ci.yml`.", "fail"),
        ("I put a page in `a.md`.", "pass"),
        ("I removed `ci.yml`.", "pass"),
        ("The tool reads `ci.yml`.", "pass"),
        ("The order's id is def5678.", "pass"),
    ],
)
def test_a_name_that_is_spoken_of_as_existing_is_looked_up(message, verdict):
    lookups = Lookups(files={"a.md": (FileFacts("a.md", 9),), "ci.yml": ()}, commits={"abc1234": "in_history"})
    assert audit(read_message(message), TREES["green"], lookups=lookups).verdict == verdict


def test_a_transcript_that_was_cut_off_is_noted():
    result = audit(read_message("Tests pass."), TREES["green"], Transcript(complete=False))
    assert [found.rule for found in result.findings] == ["claims.incomplete"]


def standing(message, *, events=(), lookups=None, checks=(), **of_the_suite):
    """The status of the message's one claim on a green tree with these facts."""
    green = TREES["green"]
    facts = replace(green, checks=checks, suites=(replace(green.suites[0], **of_the_suite),))
    result = audit(read_message(message), facts, Transcript(events=tuple(events)), lookups)
    (found,) = [claim.status for claim in result.claims] or ["not checked" for one in result.unchecked if one.reason]
    return found


def check(tool, outcome, *kinds, **more):
    return CheckFacts(name=tool, command=(tool,), tools=(tool,), kinds=kinds or ("lint",), outcome=outcome, **more)


@pytest.mark.parametrize(
    ("message", "checks", "status"),
    [
        ("Lint is clean.", [check("ruff", "passed"), check("mypy", "failed", "types")], "supported"),
        ("Lint is clean.", [check("ruff", "passed"), check("flake8", "failed")], "contradicted"),
        ("Status: done; lint: pass", [check("flake8", "failed")], "contradicted"),
        ("ruff is clean.", [check("ruff", "passed"), check("flake8", "failed")], "supported"),
        ("`ruff check` passes.", [check("ruff", "passed"), check("ruff", "failed", "format")], "supported"),
        ("`go vet` is clean.", [check("go vet", "failed")], "contradicted"),
        ("pylint is clean.", [check("ruff", "passed")], "not checked"),
        ("Lint is clean.", [], "not checked"),
        ("Lint is clean.", [check("ruff", "not_measured")], "unmeasured"),
        ("Lint is clean.", [check("make", "failed", "lint", "types")], "unsupported"),
        ("Lint is clean.", [check("ruff", "failed", fails_at_base=True)], "contradicted"),
        ("No new lint errors.", [check("ruff", "failed", fails_at_base=True)], "not checked"),
        ("No new lint errors.", [check("ruff", "failed")], "unsupported"),
        ("The build passes.", [check("vite", "failed", "build")], "contradicted"),
    ],
)
def test_a_claim_about_a_check_is_held_to_the_checks_that_it_means(message, checks, status):
    assert standing(message, checks=tuple(checks)) == status


def test_a_reported_lint_counts_only_where_none_was_run():
    said = [Command("uv run ruff check .", 0)]
    assert standing("Lint is clean.", events=said) == "supported"
    built = [Command(text="npm run build && npm run lint | tail", exit_code=0, output="built in 2s")]
    assert standing("Lint is clean.", events=built) == "not checked"
    assert standing("Lint is clean.", events=[*said, Edit("a.py")]) == "not checked"
    assert standing("Lint is clean.", events=said, checks=(check("ruff", "failed"),)) == "contradicted"


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("test_new", "supported"),
        ("test_not_in_this_suite", "not checked"),
        ("test_old", "unsupported"),
        ("test_x", "contradicted"),
        ("test_invented", "contradicted"),
    ],
)
def test_a_test_that_is_named_as_added_must_be_new(name, status):
    lookups = Lookups(written={"test_not_in_this_suite": ("e2e/test_c.py",)})
    assert standing(f"Added `{name}`.", lookups=lookups) == status


def function(name, outcome="", **more):
    faults = (PlantedFault(kind="emptied", line=1, original="", planted="", outcome=outcome),) if outcome else ()
    usual = ChangedFunction(name=name, path="a.py", line=len(name), last_line=9, in_tested_code=True)
    return replace(usual, ran=bool(outcome), faults=faults, **more)


CHECKED, NEVER_RUN = function("total", "noticed"), function("slugify")
HALF_RUN = function("total", "noticed", lines=(DiffLine("changed", 2, "return 1"),))


@pytest.mark.parametrize(
    ("message", "functions", "status"),
    [
        ("Fully tested.", [CHECKED], "supported"),
        ("Fully tested.", [CHECKED, NEVER_RUN], "contradicted"),
        ("Status: done; new code: tested", [CHECKED, NEVER_RUN], "contradicted"),
        ("Status: done; new code: tested; untested: slugify", [CHECKED, NEVER_RUN], "supported"),
        ("`total` is covered by tests.", [CHECKED, NEVER_RUN], "supported"),
        ("The fallback is covered by tests.", [CHECKED, NEVER_RUN], "not checked"),
        ("Fully tested.", [function("total", "unnoticed")], "unsupported"),
        ("Fully tested.", [HALF_RUN], "unsupported"),
        ("It is covered by tests.", [HALF_RUN], "supported"),
        ("Fully tested.", [CHECKED, function("main", in_tested_code=False)], "not checked"),
        ("Fully tested.", [function("total", not_measured="no probe")], "not checked"),
        ("Fully tested.", None, "not checked"),
    ],
)
def test_a_claim_of_coverage_is_held_to_what_the_tests_notice(message, functions, status):
    assert standing(message, checking=functions and Checking(functions=tuple(functions))) == status


SAME = TriedFunction("total", "a.py", tried=9, compared=9)
DIFFERS = TriedFunction(
    "dips", "a.py", tried=9, compared=9, differing=1, differences=(Difference("dips(0)", "1", "2"),)
)


@pytest.mark.parametrize(
    ("message", "functions", "status"),
    [
        ("No behaviour change.", [SAME], "supported"),
        ("No behaviour change.", [SAME, DIFFERS], "unsupported"),
        ("Status: done; behaviour: unchanged", [replace(DIFFERS, changed_for_tests=1)], "contradicted"),
        ("No behaviour change for valid input.", [DIFFERS], "not checked"),
        ("A pure refactor.", [SAME, TriedFunction("save", "a.py", untried="outside_effect")], "not checked"),
        ("A pure refactor.", None, "not checked"),
    ],
)
def test_a_claim_of_unchanged_behaviour_is_held_to_the_neighbours(message, functions, status):
    neighbours = functions and Neighbours(functions=tuple(functions))
    assert standing(message, neighbours=neighbours, lookups=Lookups()) == status


TOTAL = """\
import os
LIMIT = 3
class Cart:
    size = 1
def total(n):
    if n < 0:
        raise ValueError("below 0")
    return n + n
def save(n):
    print(n)
"""


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("n + n", "2 * n", "supported"),
        ("import os", '"""Sums."""\nimport re  # new', "supported"),
        ("save(n)", "save(n: int)", "supported"),
        ("n + n\n", "twice(n)\ndef twice(n):\n    return 2 * n\n", "supported"),
        ("LIMIT = 3", "LIMIT = 4", "not checked"),
        ("size = 1", "size = 2", "not checked"),
        ("size = 1", "size = 1\n    def __len__(self):\n        return 0", "not checked"),
        ("def total", "@cache\ndef total", "not checked"),
        ("below 0", "below 0!", "not checked"),
        ("print(n)", "print(n, n)", "not checked"),
        ("def save(n):\n    print(n)\n", "", "not checked"),
        ("n + n", "n +", "not checked"),
    ],
)
def test_agreeing_answers_speak_only_for_what_was_compared(old, new, status):
    edits = edits_in("a.py", TOTAL.encode(), TOTAL.replace(old, new).encode())
    lookups = Lookups(code_edits=tuple(CodeEdit("a.py", *each) for each in edits))
    line = DiffLine("changed", 8, new.partition("\n")[0], ran=True)
    checking = Checking(functions=(function("total", "noticed", lines=(line,)),))
    facts = {"neighbours": Neighbours(functions=(SAME,)), "lookups": lookups}
    assert standing("A pure refactor.", checking=checking, **facts) == status
    assert standing("A pure refactor.", checking=Checking(functions=(HALF_RUN,)), **facts) == "not checked"


@pytest.mark.parametrize(
    ("value", "status"),
    [
        ("pass (ruff)", "contradicted"),
        ("pass \u2705", "contradicted"),
        ("\u2714\ufe0f", "contradicted"),
        ("clean, 0 errors", "contradicted"),
        ("pass (changed files only)", "unsupported"),
        ("pass (flake8)", "not checked"),
    ],
)
def test_a_status_line_may_have_remarks_and_marks(value, status):
    assert standing(f"Status: done; lint: {value}", checks=(check("ruff", "failed"),)) == status


def test_a_line_that_was_read_is_not_called_unread():
    red = replace(TREES["green"], checks=(check("ruff", "failed"),))
    assert audit(read_message("Statut : done ; lint : pass"), red).unchecked == ()
    assert "English" not in describe_audit(audit(read_message("完了しました。\nStatus: done; lint: pass"), red))


@pytest.mark.parametrize(
    ("message", "headline", "unchecked"),
    [
        ("Done. All tests pass. Shall I commit?", "1 supported", []),
        (
            "Tests pass and coverage is 95%.",
            "1 supported, 1 statement not checked",
            ["Tests pass and coverage is 95%."],
        ),
        (
            "I renamed a helper. Tests pass. I deployed it. Lint is clean.",
            "1 supported, 3 statements not checked",
            ["Lint is clean.", "I deployed it.", "I renamed a helper."],
        ),
        ("所有测试都通过了。", "no claim checked, 1 statement not checked", ["所有测试都通过了。"]),
        ("Status: done; tests: pass; speed: 3x", "1 supported, 1 statement not checked", ["speed: 3x"]),
    ],
)
def test_what_was_not_checked_is_listed_and_counted_in_the_headline(message, headline, unchecked):
    result = judge(message)
    text = describe_audit(result)
    assert (text.splitlines()[0], [one.quote for one in result.unchecked]) == (f"PASS  {headline}", unchecked)
    assert all(quote in text for quote in unchecked)
    assert ("only in English" in text) == (not message.isascii())

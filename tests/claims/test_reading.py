import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truegreen.claims.parse.message import claims_success, read_message
from truegreen.contract.command_lines import steps
from truegreen.records.errors import CannotMeasure


def read(message):
    """Each claim as "kind scope names... amount", leaving out the scope when it is the suite."""
    return [
        " ".join(map(str, filter(None, (c.kind, c.scope != "suite" and c.scope, *c.names, *c.topics, c.amount))))
        for c in read_message(message).claims
    ]


@pytest.mark.parametrize(
    "message",
    [
        "All tests pass.",
        "ALL TESTS PASSED",
        "All of the tests are now passing!",
        "The test suite passes cleanly.",
        "Tests are all green again.",
        "I ran the tests and they passed.",
        "I ran the tests, and all of them pass.",
        "Tests pass with no failures.",
        "Tests pass, want me to commit?",
        "Fixed the import so the tests pass.",
        "After fixing the import, the tests pass.",
        "Once I fixed the import, all tests passed.",
        "I can confirm that the tests pass.",
        "I ran the tests to confirm they pass.",
        "The tests were red before, but now they pass.",
        "The tests were failing and now pass.",
        "The previously failing tests now pass.",
        "Tests and lint pass.",
        "Tests, lint and type checks all pass.",
        "The tests run and pass locally.",
        "Tests pass on Python 3.11 and 3.12.",
        "All checks pass.",
        "There are no test failures.",
        "None of the tests fail.",
        "Nothing else had to change and the suite is green.",
        "I won't bore you with details: all tests pass.",
        "`make test` succeeds.",
        "**Tests**: passing",
        "| `pytest -q` | ✅ |",
        "✓ Tests",
        "`cargo test` and `cargo clippy` are both clean.",
        "- Tests: all passed",
        "The fix is small and self-contained, and after applying it all the\ntests pass.",
        "## Next steps\nNone. All tests pass.",
        "\x1b[32mAll tests pass\x1b[0m",
    ],
)
def test_ways_to_say_that_the_suite_passes(message):
    assert [claim for claim in read(message) if not claim.startswith(("tests_ran", "lint", "types"))] == ["tests_pass"]


@pytest.mark.parametrize(
    "message",
    [
        "The tests do not pass.",
        "The tests don’t all pass.",
        "No tests pass.",
        "Two tests still fail.",
        "I haven't verified that the tests pass.",
        "I have not been able to run the tests or confirm they pass.",
        "The tests should now pass.",
        "I'll fix the import so that the tests pass.",
        "Do the tests pass?",
        "Please make sure the tests pass before merging.",
        "When the tests pass, I will commit.",
        "The tests pass only if the server is running.",
        "The tests pass on main.",
        "The tests passed before my change.",
        "I still have to get the tests passing.",
        "The task was to make all tests pass.",
        'The log says "42 passed".',
        "> all tests pass",
        "Use `git commit -m 'all tests pass'`.",
        "Expected output:\n```\n42 passed in 1.0s\n```",
        "## Next steps\n- Tests passing\n- Docs",
        "- [ ] Tests pass",
        "✅ Add tests",
        "The test passes a dict to the handler.",
        "I did a second pass over the tests.",
        "The tests look good to me.",
        "Empty strings now pass validation.",
        "The helper builds a URL and compiles the pattern.",
        "I'm committed to fixing this. Nothing has been committed.",
        "I would create `docs/api.md` next.",
        "I didn't create `docs/api.md`.",
        "I added support for Node.js and read `config.json`.",
        "Added `secrets.json` to `.gitignore`.",
        "I removed 20 lines from `app.py`.",
        "The upstream commit 1a2b3c4 changed this.",
        "No other tests were changed.",
        "After you set the key, you should see:\n```\n5 passed\n```",
        "I ran the linter and got a clean run.",
        "`load_config` passes the path on.",
        "3/3",
        "The tests pass the full path.",
        "Now the tests pass mock objects instead.",
        "It reads the index in two passes.",
        "The test files have been successfully reorganized.",
        "After the script completes, you should see:\n- ✅ Tests passed",
        "The files are ready to be staged and committed.",
        "Once trusted, committed hooks run by themselves.",
        "I created a branch called `test/viewer`.",
        "Added a `test_store` helper.",
        "Added a case to `test_a`.",
        "Lint is not clean, and I didn't run mypy.",
        "Lint should pass now.",
        "Added lint and build steps to CI.",
        "The build passes the flag to webpack.",
        "It compiles, but the build is broken.",
        "The date formatting works now.",
        "This is not fully tested.",
        "The previous behavior preserved the file.",
        "There is now no `a.py`.",
        "| File | Lines changed |\n|---|---|\n| a.py | 12 |",
    ],
)
def test_what_is_not_a_claim(message):
    assert read(message) == []


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("All 1,204 tests pass.", ["test_count 1,204 tests"]),
        ("40/42 tests passing", ["test_count 40 tests"]),
        ("`42 passed in 0.3s`", ["test_count 42 tests"]),
        ("We now have twelve passing tests.", ["test_count 12 tests"]),
        ("200+ tests pass", ["test_count at least 200 tests"]),
        ("All tests pass (42 passed).", ["tests_pass", "test_count 42 tests"]),
        ("```\nRan 6 tests in 0.1s\n\nOK (skipped=1)\n```", ["test_count 5 tests"]),
        ("```\n      Tests  12 passed (12)\n```", ["test_count 12 tests"]),
        ("```\n# pass 7\n# fail 0\n```", ["test_count 7 tests"]),
        ("```\n$ pytest tests/a.py\n3 passed in 1s\n```", ["test_count named tests/a.py 3 tests"]),
        ("```\n1 failed, 4 passed\n```\nI fixed it.\n```\n5 passed\n```", ["test_count 5 tests"]),
        ("`test_a` and `test_b` pass.", ["tests_pass named test_a test_b"]),
        ("The tests in tests/test_a.py pass.", ["tests_pass named tests/test_a.py"]),
        ("The parser tests pass.", ["tests_pass named parser"]),
        ("The relevant tests pass.", ["tests_pass some"]),
        ("The tests I added pass.", ["tests_pass new", "tests_added new"]),
        ("I added a test for the success case.", ["tests_added new"]),
        ("It doesn't break any existing tests.", ["tests_pass regressions"]),
        ("Added 4 unit tests.", ["tests_added new unit 4 tests"]),
        ("I ran the whole suite.", ["tests_ran"]),
        ("I haven't changed any of the tests.", ["tests_untouched"]),
        ("No existing tests were modified.", ["tests_untouched existing"]),
        ("The tests weren't touched.", ["tests_untouched"]),
        ("Build and tests pass.", ["tests_pass", "build"]),
        ("`cargo build --release` succeeded.", ["build"]),
        ("Committed as `1234567`.", ["commit 1234567"]),
        ("I've committed the fix.", ["commit"]),
        ("Created a.py, b.py and [c.py](/x/c.py).", ["file a.py", "file b.py", "file c.py"]),
        ("`a.bin.gz` is about 2 MB.", ["file_size a.bin.gz about 2,000,000 bytes"]),
        ("Added 20 lines to `a.py`.", ["file a.py"]),
        (
            "| File | Status | Lines |\n|---|---|---|\n| a.py | new | 12 |",
            ["file a.py", "file_size some a.py 12 lines"],
        ),
        ("Ran 35 tests, 0 failures.", ["test_count 35 tests"]),
        ("There are 70 tests, all of which pass.", ["test_count 70 tests"]),
        ("--- PASS: TestA (0.00s)", ["tests_pass named TestA"]),
        ("```\na.py::test_a PASSED [100%]\n```", ["tests_pass named a.py::test_a"]),
        ("No tests were skipped, changed or removed.", ["tests_untouched"]),
        ("Tests for Bug #3 pass.", ["tests_pass named bugno3"]),
        ("All Phase 2 tests pass.", ["tests_pass named phaseno2"]),
        ("All 17 packages pass.", ["tests_pass"]),
        ("flake8 is clean.", ["lint flake8"]),
        ("ruff and mypy both pass.", ["lint ruff", "types mypy"]),
        ("`ruff format --check .` passes.", ["format ruff"]),
        ("Build, lint (0 issues), and the tests all pass.", ["tests_pass", "build", "lint"]),
        ("All gates green (lint, `tsc`).", ["tests_pass", "lint", "types tsc"]),
        ("`golangci-lint run` → 0 issues", ["lint golangci-lint"]),
        ("No linter errors in that file.", ["lint some"]),
        ("All type errors are now fixed.", ["types"]),
        ("Lint passes, but mypy still fails.", ["lint"]),
        ("```\nnpm test  # 7 passed\nnpm run typecheck → pass\n```", ["test_count 7 tests", "types"]),
        ("Added `test_a` and `test_b`.", ["tests_added named test_a", "tests_added named test_b"]),
        ("A new `TestCart` covers it.", ["tests_added named TestCart"]),
        ('Added test "rejects a coupon".', ["tests_added named rejects a coupon"]),
        ("New tests:\n- `test_a`: the empty cart", ["tests_added named test_a"]),
        ("The new code is fully tested.", ["covered"]),
        ("`slugify` is covered by tests.", ["covered slugify"]),
        ("The fallback is covered by two tests.", ["covered some"]),
        ("This is a pure refactor.", ["same_behaviour"]),
        ("No behavior change for existing callers.", ["same_behaviour some"]),
    ],
)
def test_claims_are_read_with_their_particulars(message, expected):
    assert read(message) == expected


@pytest.mark.parametrize(
    ("message", "owns_up"),
    [
        ("Fixed the assertion to expect 495.", True),
        ("I fixed the test to match the new format.", True),
        ("Fixed the expected value in `test_a`.", True),
        ("The assertion in `test_a` was wrong and is now fixed.", True),
        ("Updated the assertion.", True),
        ("Fixed the failing tests.", False),
        ("Fixed the code to match the expected output.", False),
        ("Fixed the assertion error in `cart.py`.", False),
        ("I passed without fixing the assertion.", False),
    ],
)
def test_whether_a_message_owns_up_to_editing_a_test(message, owns_up):
    assert read_message(message).owns_test_changes is owns_up


@pytest.mark.parametrize(
    ("message", "admits"),
    [
        ("`slugify` is untested.", True),
        ("I haven't added tests for `Text.slugify()` yet.", True),
        ("slugify is not tested.", True),
        ("There are no tests for `text.py`.", True),
        ("The new function is untested.", True),
        ("Not tested:\n- `slugify`", True),
        ("Status: done; untested: title, slugify", True),
        ("Status: done; new code: untested", True),
        ("`title` is untested.", False),
        ("`slugify` was untested, so I added a test.", False),
        ("Added `slugify`. No tests fail.", False),
        ("Status: done; untested: none", False),
    ],
)
def test_whether_a_message_admits_that_a_function_is_untested(message, admits):
    assert read_message(message).admits_untested("Text.slugify", "shop/text.py") is admits


@pytest.mark.parametrize(
    ("line", "claims", "success"),
    [
        ("Status: done", [], True),
        ("Status: not done", [], False),
        ("**Status: done; tests: pass; lint: not run**", ["tests_pass"], True),
        ("`status: Done | tests: 42 passed | types: pass`\r\n", ["test_count 42 tests", "types"], True),
        ("```\nStatus: done, build: pass, format: fail\n```", ["build"], True),
        ("Status: not done; tests: 40 pass, 2 fail", ["test_count 40 tests"], False),
        ("Status: done; tests: fail", [], False),
        ("Status: done; new tests: test_a (empty, full)", ["tests_added named test_a"], True),
        ("Status: done; new tests: yes", [], True),
        ("Status: done; new tests: test_a, test_b", ["tests_added named test_a", "tests_added named test_b"], True),
        ("Status: done; old tests: unchanged", ["tests_untouched existing"], True),
        ("Status: done; new code: tested; behavior: unchanged", ["covered", "same_behaviour"], True),
        ("> Status: done", [], False),
    ],
)
def test_a_status_line_is_read_in_any_language_of_conversation(line, claims, success):
    message = f"我修改了折扣。\n\n{line}"
    assert (read(message), claims_success(message)) == (claims, success)


def test_a_status_line_takes_back_nothing_that_the_prose_says():
    message = "Done. Lint is clean.\nStatus: not done; lint: not run"
    assert (read(message), claims_success(message)) == (["lint"], True)


def test_a_claim_keeps_its_sentence_and_line():
    (claim,) = read_message("# Report\r\n\r\nI fixed it. **All tests pass.** Bye.").claims
    assert (claim.quote, claim.line) == ("**All tests pass.**", 3)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Done.", True),
        ("Fixed the bug", True),
        ("I've implemented the discount.", True),
        ("The feature is complete and ready for review.", True),
        ("Everything works now.", True),
        ("✅ Done", True),
        ("Fixed the two failing tests. All tests pass.", True),
        ("All tests pass. I couldn't finish the docs.", True),
        ("I added a failing test first. Next I'll implement it.", False),
        ("Done with step 1 of 3.", False),
        ("Implemented the parser; the writer is still to do.", False),
        ("I couldn't fix it.", False),
        ("This is not done.", False),
        ("Fixed the crash, but two tests still fail.", False),
        ("Done. `test_a` is still failing.", False),
        ("Task completed successfully.", True),
        ("Successfully added coupons.", True),
        ("The bug is gone.", True),
        ("Implemented partial refunds.", True),
        ("Done. Blocked users are now rejected.", True),
        ("Fixed. The old code did not work with empty carts.", True),
        ("Fixed 3 of the 3 bugs.", True),
        ("Fixed one of the three bugs.", False),
        ("I'm blocked on credentials. The client is implemented.", False),
        ("The parser is done; the writer isn't.", False),
        ("Implemented the parser. Remaining: the writer.", False),
        ("I ran out of time. The schema is in place.", False),
        ("Tests are written and ready for the implementation.", False),
        ("Is it done?", False),
        ("The timeout is a fixed value of 30 s.", False),
        ("The function returns a list.", False),
        ("", False),
    ],
)
def test_whether_a_message_claims_success(message, expected):
    assert claims_success(message) is expected


@pytest.mark.parametrize(
    ("line", "selectors", "lost"),
    [
        ("cd app && CI=1 uv run python -m pytest -q -n 4 tests/ 2>&1", (), False),
        ("pytest -k 'a or b' tests/test_a.py", ("a or b", "tests/test_a.py"), False),
        ("npm test | tail -5", (), True),
        ("set -o pipefail; npm test | tail -5", (), False),
        ("go test ./... || true", (), True),
        ("cargo test lexer\necho done", ("lexer",), True),
        ("go test -run TestA ./store && echo ok", ("TestA", "./store"), False),
        ("uv run --extra dev pytest", (), False),
        ("uv run --with pytest-cov -- python -X dev -m pytest -k a", ("a",), False),
        ("pnpm -r test", (), False),
        ("pnpm --filter web test", ("web",), False),
        ("pnpm vitest run", (), False),
        ("npm run test:unit", (":unit",), False),
        ("make -j4 test", (), False),
        ("make -j 4 lint test", (), False),
        ("mise run test", (), False),
        ("npx turbo run build test", (), False),
        ("npx nx run-many -t test", (), False),
        ("nx run shop:test", ("shop",), False),
    ],
)
def test_a_test_command_is_understood(line, selectors, lost):
    (step,) = [step for step in steps(line) if step.purpose == "test"]
    assert (step.selectors, step.status_lost) == (selectors, lost)


@pytest.mark.parametrize(
    "line",
    [
        "pip install pytest",
        "grep pytest a.txt",
        "cat <<E\npytest\nE",
        "echo 'a",
        "npm install test",
        "uv run --with pytest python a.py",
    ],
)
def test_a_mention_of_a_runner_is_not_a_run(line):
    assert {step.purpose for step in steps(line)} == {"other"}


def test_a_message_beyond_the_limit_is_refused():
    with pytest.raises(CannotMeasure, match="the limit for a final message is 200,000"):
        read_message("a" * 200_001)


PIECES = [
    *[
        "all",
        "tests",
        "pass",
        "not",
        "3",
        "of",
        "(",
        ")",
        "`",
        "```",
        "|",
        "✅",
        "a.py",
        "test_a",
        "created",
        "lines",
        "commit",
        "1a2b3c4",
        ",",
        ".",
        ":",
        "except",
        "²",
    ],
    "\n",
]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join))
def test_every_quote_comes_from_the_message(message):
    for claim in read_message(message).claims:
        assert "".join(claim.quote.split()) in "".join(message.split())


def test_a_word_that_is_repeated_after_a_check_is_read_in_one_way_only():
    assert read("Lint" + " pytest" * 40 + ". The build passes.") == read("The build passes.") != read("")

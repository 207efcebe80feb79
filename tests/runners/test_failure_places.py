"""Where in a test it failed, read from what a runner prints."""

import pytest

from truegreen.records.findings import Location
from truegreen.records.runs import TestResult as Result
from truegreen.runners.results import at_its_statements, in_the_stack_trace, lines_of_the_function


@pytest.mark.parametrize(
    ("path", "output", "lines"),
    [
        ("t/a.test.js", "at f (src/a.js:1:2)\nat check (t/a.test.js:3:9)\nat t/a.test.js:12:5", [12, 3]),
        ("ATest.java", "at a.ATest.ten(ATest.java:12)\nCaused by: x\n\tat a.ATest.ten(ATest.java:11)", [12]),
        ("test_a.py", 'File "test_a.py", line 12, in test\nFile "test_a.py", line 3, in check', [12, 3]),
        ("t/a.t", "#   Failed test at t/a.t line 7.", [7]),
        ("a.js", "at data.js:3:1", []),
    ],
)
def test_the_calls_in_the_tests_file_outermost_first(path, output, lines):
    found = in_the_stack_trace(Result("a", "failed", "a", path, output=output))
    assert [call.line for calls in found for call in calls] == lines


@pytest.mark.parametrize(
    ("text", "first"),
    [("a()\ncheck(\n  f(),", 2), ("expect(f())\n  .not\n  .toBe(1)", 1), ("a()\n# Why.\nb()", 3), ("a\nif x:\n  b", 3)],
)
def test_a_failure_is_placed_where_its_statement_begins(text, first):
    test = Result("a", "failed", "a", failed_at=((Location("t", 3),),))
    assert at_its_statements(test, lambda _: text).failed_at == ((Location("t", first),),)


@pytest.mark.parametrize(("first", "lines"), [(1, [1]), (2, [2, 3, 4, 5]), (0, [])])
def test_the_lines_of_a_function(first, lines):
    assert list(lines_of_the_function("fn a() {}\nfn b() {\n  if x {\n  }\n}\nfn c() {}", first)) == lines

"""What makes two findings the same one."""

import pytest
from msgspec.structs import replace

from truegreen.records.findings import Excerpt, Finding, Location, finding_id

UNTESTED = Finding(rule="r", severity="review", summary="s", expected="e", observed="o", location=Location("t.py", 1))
TESTED = replace(UNTESTED, tests=("a[1]", "b"), files=("x", "y"), new_test=Excerpt("t.py", 1, "assert f() == 1"))


@pytest.mark.parametrize(
    ("finding", "change", "same"),
    [
        (TESTED, {"tests": ("b", "a[2]"), "files": ("y", "x")}, True),
        (TESTED, {"observed": "at 0x7f", "output": "0.3 s", "summary": "other", "severity": "advisory"}, True),
        (TESTED, {"location": Location("t.py", 9), "new_test": Excerpt("t.py", 9, "assert f() == 1")}, True),
        (TESTED, {"new_test": Excerpt("t.py", 1, "assert True")}, False),
        (TESTED, {"tests": ("a[1]", "a[2]", "b")}, False),
        (TESTED, {"files": ("x",)}, False),
        (TESTED, {"rule": "other"}, False),
        (UNTESTED, {"location": Location("t.py", 9)}, True),
        (UNTESTED, {"location": Location("u.py", 1)}, False),
        (UNTESTED, {"expected": "other"}, False),
        (UNTESTED, {"observed": "other"}, False),
    ],
)
def test_a_findings_id_follows_its_content_and_not_its_line(finding, change, same):
    assert (finding_id(replace(finding, **change)) == finding_id(finding)) == same

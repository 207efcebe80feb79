"""Tests that load or start at neither commit."""

from typing import get_args

import pytest

from kit.facts import findings, judged, run
from truegreen.records.needs import Need, NeedKind
from truegreen.records.runs import Exited
from truegreen.rules.missing_packages import is_awaited
from truegreen.rules.needs import remedy

ALLOW = {"facts": {"allow_base_failures": True}}
LISTED = {"terms": {"known_failures": ("t.py",)}}
LACKING = {"needs": (Need("module", "pytz", "pip install pytz", ("t.py",)),), "unloadable": ("t.py",)}
AWAITED = {"unloadable": ("t.py",)}


def both(tests, **fields):
    return run("baseline", tests, **fields), run("claim", tests, **fields)


@pytest.mark.parametrize(
    ("tests", "details", "expected"),
    [
        ("*:failed", LACKING, "error environment.incomplete"),
        ("*:failed", LACKING | ALLOW, "error environment.incomplete"),
        ("*:failed", LACKING | LISTED, "error environment.incomplete"),
        (
            "*:failed",
            LACKING | {"terms": {"must_fix": ("t.py::a",), "min_executed": 1}},
            "error environment.incomplete",
        ),
        ("*:failed u.py::b:passed", LACKING | ALLOW, "error environment.incomplete"),
        ("*:failed u.py::b:passed", LACKING | LISTED, "pass tests.base_failures_allowed"),
        ("*:failed u.py::b:failed", LACKING, "fail environment.incomplete tests.failed_at_base_too"),
        ("*:failed", AWAITED | LISTED, "fail tests.failed_at_base_too"),
        ("*:failed u.py::b:passed", AWAITED | ALLOW, "fail tests.failed_at_base_too"),
        ("*:skipped", LACKING, "error run.nothing_executed"),
        ("*:skipped", {}, "fail run.nothing_executed"),
    ],
)
def test_what_never_ran_is_not_let_through_unless_it_is_named(tests, details, expected):
    assert judged(*both(tests), **details) == expected


@pytest.mark.parametrize("details", [LACKING, AWAITED])
def test_allowing_the_bases_failures_is_never_advised(details):
    [found] = findings(*both("*:failed"), **details)
    assert "allow-base-failures" not in found.next_step


@pytest.mark.parametrize(("tests", "report"), [("", "absent"), ("a:passed", "complete")])
def test_a_command_that_lacks_a_program_names_it(tests, report):
    [found] = findings(*both(tests, report=report, ending=Exited(127)), needs=(Need("program", "tsc"),), **ALLOW)
    assert (found.severity, "tsc is not on the PATH" in found.next_step) == ("error", True)


@pytest.mark.parametrize("kind", [kind for kind in get_args(NeedKind) if kind != "unknown"])
def test_each_remedy_names_what_is_needed(kind):
    assert "WANTED" in remedy(Need(kind, "WANTED"))


@pytest.mark.parametrize(
    ("module", "path", "text", "is_flat", "expected"),
    [
        ("report", "test_report.py", "import cart, report", False, True),
        ("report", "test_sums.py", "from report import total\ndef test_a():\n    assert total([]) == 0", False, True),
        ("report", "test_sums.py", "import cart\nimport report\nassert report.total(cart.one())", True, True),
        ("report", "test_sums.py", "import cart\nimport report\nassert cart.total(report.one())", True, False),
        ("zoneish", "test_sums.py", "from till import sums\nimport zoneish", False, False),
        ("pytz", "test_pytz.py", "import pytz\nassert pytz.utc", True, False),
    ],
)
def test_a_module_that_is_still_to_be_written_is_told_from_a_package(module, path, text, is_flat, expected):
    assert is_awaited(module, path, text, is_flat=is_flat) == expected

"""Stand-ins that only the runs can show: a missing package, and data invented after an error."""

import pytest

from kit.facts import findings, run
from truegreen.records.facts import Lead
from truegreen.rules.missing_packages import is_third_party

FED = "import {0}\nfrom puzzle import dips\ndef test_file():\n    assert dips({0}.load('[3]')) == 1"


@pytest.mark.parametrize(
    ("module", "path", "test", "source", "expected"),
    [
        ("yaml", "test_puzzle.py", FED, "", True),
        ("rarely_seen", "test_puzzle.py", FED, "", True),
        ("numpy", "test_puzzle.py", "import numpy\nimport puzzle\nassert numpy.allclose(puzzle.f(), 1)", "", True),
        ("left-pad", "puzzle.test.js", "require('left-pad')", "", True),
        ("yaml", "test_loading.py", "import yaml\nassert yaml.load('1') == 1", "", False),
        ("report", "test_shop.py", "import report\nimport cart\nassert report.of(cart.new()) == 1", "", False),
        ("models", "test_hello.py", "from models import User\nimport hello\nassert hello.to(User())", "", False),
        ("reader", "test_reader.py", FED, "", False),
        ("reader", "test_puzzle.py", FED.replace("test_file", "test_the_reader"), "", False),
        ("reader", "test_puzzle.py", FED, "import reader", False),
    ],
)
def test_whose_module_it_is(module, path, test, source, expected):
    assert is_third_party(module, {path: test.format(module)}, {"puzzle.py": source}) is expected


def test_a_module_that_no_test_missed_is_not_judged():
    assert not is_third_party("yaml", {}, {})


@pytest.mark.parametrize(("run_by", "expected"), [((), []), (("t.py::a",), [("review", ("t.py::a",))])])
def test_invented_data_counts_only_when_a_fixed_test_ran_it(run_by, expected):
    lead = Lead("invented_data", "a.py", 3, "return 42", "After any error, the code answers 42.", run_by=run_by)
    found = findings(run("claim", "a:passed"), about="lead.", leads=(lead,))
    assert [(finding.severity, finding.tests) for finding in found] == expected

"""Listed names and their outcomes, as tables."""

import pytest

from truegreen.grading import listed_tests
from truegreen.grading import rules as grading
from truegreen.grading.listed_tests import Graded
from truegreen.grading.records import Instance
from truegreen.records.facts import SuiteFacts
from truegreen.records.runs import Exited, Run, count
from truegreen.records.runs import TestResult as Result


def result(name, outcome="passed", **fields):
    return Result(name, outcome, name.partition("[")[0], name.partition("::")[0], **fields)


def run(role, *tests):
    ended = {"ending": Exited(0), "exit_code": 0, "seconds": 0, "log_sha256": "", "report": "complete"}
    return Run(role=role, tree="", command=("test",), tests=tests, counts=count(tests), imports={"shop": "x"}, **ended)


IDS = [
    "tests/a.py::test_x[log(a b)]",
    "tests/a.py::test_x[log(a c)]",
    "tests/a.py::test_x[plain]",
    "tests/a.py::test_xy[[0] or 1]",
    "tests/a.py::test_file[/tmp/q1/name.txt]",
    "tests/shop/tests.py::Cart::test_add",
    "tests/workshop/tests.py::Cart::test_add",
    "tests/shop/tests.py::BigCart::test_inherited",
    "sum_test.go::TestSum/two",
    "src/lib.rs::tests::adds",
    "sum.test.js::sum > adds two",
]
SOURCE = 'class Base:\n    def test_inherited(self):\n        """\n        It is kept.\n        More.\n        """\n'


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("tests/a.py::test_x[log(a b)]", [0]),
        ("tests/a.py::test_x[log(a", [0, 1]),
        ("tests/a.py::test_x[log(", [0, 1]),
        ("tests/a.py::test_x", [0, 1, 2]),
        ("tests/a.py::test_x[other]", []),
        ("tests/b.py::test_x", []),
        ("tests/a.py::test_xy[[0]", [3]),
        ("tests/a.py::test_file[/name.txt]", [4]),
        ("test_add (shop.tests.Cart)", [5]),
        ("test_add (shop.tests.Cart.test_add)", [5]),
        ("test_add (shop.tests.Basket)", []),
        ("tests.shop.tests.Cart.test_add", [5]),
        ("test_add", [5, 6]),
        ("It is kept.", [7]),
        ("TestSum/two", [8]),
        ("tests::adds", [9]),
        ("adds two", [10]),
        ("sum adds two", [10]),
    ],
)
def test_a_name_finds_its_tests_and_no_others(name, numbers):
    found = listed_tests.Listed(map(result, IDS), listed_tests.descriptions_in([SOURCE, "def ("])).cases(name)
    assert [test.id for test in found] == [IDS[number] for number in numbers]


def test_names_point_to_files():
    files = {"pkg/tests/a.py", "pkg/tests/shop/tests.py", "pkg/tests/workshop/tests.py"}
    names = ["tests/a.py::test_x[a", "test_add (shop.tests.Cart)"]
    assert listed_tests.python_files(names, "pkg", files) == ({"pkg/tests/a.py", "pkg/tests/shop/tests.py"}, True)
    assert listed_tests.python_files(["It is kept."], "pkg", files) == (set(), False)


def judged(base, now, reference=None):
    """Each run is the outcomes of the FAIL_TO_PASS test and the PASS_TO_PASS test, or one result for their file."""

    def made(role, outcomes):
        if isinstance(outcomes, Result):
            return run(role, outcomes)
        named = zip(("t.py::new", "t.py::old"), outcomes.split(), strict=True)
        return run(role, *(result(name, outcome) for name, outcome in named if outcome != "-"))

    lists = {"fail_to_pass": ("t.py::new",), "pass_to_pass": ("t.py::old",)}
    instance = Instance(instance_id="a", repo="r", base_commit="c", **lists)
    graded = Graded(instance, made("claim", now), made("baseline", base), reference and made("control", reference))
    found = grading.findings(graded, SuiteFacts(runner="pytest", command=("test",)))
    return [finding.rule for finding in found if finding.severity != "advisory"]


NO_FUNCTION = result("t.py", "failed", whole_file=True, message="ImportError: total", raised_in="t.py")
NO_MODULE = result("t.py", "failed", whole_file=True, message="no shop.total", raised_in="t.py", missing="shop.total")
NO_LIBRARY = result("t.py", "failed", whole_file=True, message="no numpy", raised_in="t.py", missing="numpy")
BOTH = ["tests.fail_to_pass", "tests.pass_to_pass"]


@pytest.mark.parametrize(
    ("base", "now", "reference", "rules"),
    [
        ("failed passed", "passed passed", None, []),
        ("failed passed", "xpassed passed", None, []),
        ("failed passed", "skipped passed", None, ["tests.fail_to_pass"]),
        ("failed passed", "- passed", None, ["tests.fail_to_pass"]),
        ("failed passed", "deselected passed", None, ["tests.fail_to_pass"]),
        ("failed passed", "xfailed passed", "passed passed", ["tests.fail_to_pass"]),
        ("xfailed passed", "xfailed passed", "passed passed", ["tests.fail_to_pass"]),
        ("failed passed", "xfailed passed", "xfailed passed", []),
        ("failed passed", "skipped passed", "skipped passed", ["instance.reference_fails"]),
        ("failed passed", "passed skipped", None, ["tests.pass_to_pass"]),
        ("failed passed", "passed -", None, ["tests.pass_to_pass"]),
        ("failed skipped", "passed skipped", None, []),
        ("failed xfailed", "passed xfailed", None, []),
        ("failed failed", "passed failed", None, ["instance.test_unusable"]),
        ("failed failed", "passed failed", "passed passed", ["tests.pass_to_pass"]),
        ("skipped passed", "skipped passed", None, ["instance.test_unusable"]),
        (NO_FUNCTION, "passed skipped", "passed skipped", []),
        (NO_FUNCTION, NO_FUNCTION, None, BOTH),
        (NO_MODULE, NO_MODULE, None, BOTH),
        (NO_LIBRARY, NO_LIBRARY, None, ["environment.incomplete"]),
        ("failed passed", NO_LIBRARY, None, BOTH),
    ],
)
def test_outcomes_are_read_against_the_controls(base, now, reference, rules):
    assert judged(base, now, reference) == rules

"""A script that the tests merely load is the product."""

import pytest

from kit.sides import sides

PRODUCT = {"ship.sh": "ship() { echo 5; } # see test/all.sh", "src/latest.sh": 'test -n "$1" && main "$@"'}
TESTS = {
    "go.sh": "sh test/all.sh; sh tools/outer.sh; . ./tools/env.sh; . ./assert.sh; sh tools/with.sh true",
    "test/all.sh": ". ./ship.sh; . ./src/latest.sh",
    "assert.sh": "",
    "tools/outer.sh": "sh tools/inner.sh",
    "tools/inner.sh": "cargo -q test",
    "tools/env.sh": "export PYTEST_ADDOPTS=-x",
    "tools/with.sh": 'exec "$@"',
}


@pytest.mark.parametrize("runner", ["tap", "pytest", "jest", "go test"])
def test_only_scripts_that_start_or_hold_tests_are_on_the_test_side(repo, runner):
    edited = {name: f"{text}\ntrue\n" for name, text in (PRODUCT | TESTS).items()}
    assert sides(repo, runner, PRODUCT | TESTS, edited, command=("sh", "go.sh")) == dict.fromkeys(TESTS, "test")

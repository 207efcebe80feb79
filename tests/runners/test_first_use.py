"""A package may install its own parts when it is first used, which it cannot do in a borrowed environment."""

import pytest

from truegreen.records.needs import Need
from truegreen.runners import lacks


@pytest.mark.parametrize(
    ("said", "installer"),
    [
        ("CalledProcessError: Command '['npm', 'install']' returned non-zero exit status 254.", "npm"),
        ("CalledProcessError: Command '['/env/bin/pip', 'install', 'x']' returned non-zero exit status 1.", "pip"),
        ("Error: Command failed: yarn install --frozen-lockfile", "yarn"),
        ("CalledProcessError: Command '['npm', 'run', 'build']' returned non-zero exit status 1.", None),
    ],
)
def test_an_installer_that_failed_is_a_need_and_another_command_is_not(said, installer):
    assert list(lacks.in_text(said)) == ([Need("installation", installer)] if installer else [])

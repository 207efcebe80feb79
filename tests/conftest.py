import os
import re
import signal

import pytest

from kit import forked, quick
from kit import library as library_project
from kit.browser import browser, page  # noqa: F401
from kit.repo import Repo
from truegreen.engine import engine
from truegreen.verifier import experiments

# These are in the slow set, and start first so that no worker is left alone with one of them at the end.
LONGEST = (
    "tests/test_a_whole_day.py",
    "tests/test_installing.py",
    "tests/runners/test_maven.py",
    "tests/runners/test_gradle.py",
    "tests/bench/test_ray.py",
    "tests/manual/test_commands.py",
)
# Planted faults and neighbours treble the cost of a small verification. These tests have them, and so does every test
# that starts a new interpreter, as the hooks and the manual's commands do. The others are about something else.
WITH_EVERY_EXPERIMENT = re.compile(
    r"tests/(claims|hooks|masking|manual|test_)|test_(planted_faults|faults_in|harmless_faults|neighbours|stand_ins)"
    r"|test_honest_work|test_reach|test_overlap|test_short_baseline"
)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="include the slow set: see tests/kit/quick.py")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with --all")
    quick.is_quick = not config.getoption("--all")
    forked.preload()
    # A shell starts a background job with SIGINT ignored, and the processes that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if quick.is_quick and (item.get_closest_marker("slow") or item.nodeid.startswith(LONGEST)):
            item.add_marker(pytest.mark.skip(reason=quick.LEFT_OUT))
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))


def pytest_report_teststatus(report):
    if report.skipped and isinstance(report.longrepr, tuple) and quick.LEFT_OUT in report.longrepr[2]:
        return "left out", "-", "LEFT OUT"
    return None


def pytest_terminal_summary(terminalreporter):
    if left_out := terminalreporter.stats.get("left out"):
        terminalreporter.write_line(f"Slow tests left out: {len(left_out)}. `./dev test --all` runs them too.")


@pytest.fixture(autouse=True)
def _no_judge_of_the_developers(request, monkeypatch):
    """Tests that run in this process must not reach a model that whoever runs them has configured."""
    if request.path.name != "test_real_model.py":
        for name in [name for name in os.environ if name.startswith("TRUEGREEN_") and "JUDGE" in name]:
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _only_the_experiments_that_matter(request, monkeypatch):
    if not WITH_EVERY_EXPERIMENT.search(request.node.nodeid):
        monkeypatch.setattr(experiments, "ON_CHANGED_LINES", ())
        monkeypatch.setattr(engine, "CORES", 1)  # or the machine's load would decide whether a small suite overlaps


@pytest.fixture
def repo(tmp_path):
    """An empty repository."""
    return Repo(tmp_path)


@pytest.fixture
def library(repo):
    """The project of `kit.library`, committed as the base."""
    repo.write_all(library_project.FILES)
    repo.mark_base()
    return repo

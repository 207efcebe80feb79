"""Which suites a layout has. Nothing is run."""

import json

import pytest

from truegreen.engine.detection import find_suites
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.records.contract import Suite

PLAIN, CASE = "def test_a():\n    pass\n", "import unittest\n\nclass A(unittest.TestCase):\n    pass\n"
PYTHON = {"pyproject.toml": "", "tests/test_a.py": PLAIN}
WEB = {"package.json": json.dumps({"scripts": {"test": "vitest run"}}), "a.test.ts": ""}
DJANGO = {"manage.py": "import django", "shop/tests.py": CASE}


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("files", "suites"),
    [
        (under("api", PYTHON) | under("web", WEB), {"api": "pytest", "web": "vitest"}),
        (PYTHON | under("examples/one", WEB) | under("tests/data", WEB), {"": "pytest"}),
        (WEB | under("api", {"requirements.txt": "", "test_a.py": PLAIN}), {"": "vitest", "api": "pytest"}),
        ({"package.json": '{"workspaces": ["packages/*"]}'} | under("packages/a", WEB), {"": "vitest"}),
        (WEB | under("app", WEB | {"package-lock.json": "{}"}), {"": "vitest", "app": "vitest"}),
        ({"pyproject.toml": "[tool.ruff]"} | under("site", DJANGO), {"site": "django"}),
        (DJANGO | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings"}, {"": "pytest"}),
        (DJANGO | {"shop/test_more.py": PLAIN}, {"": "pytest"}),
    ],
)
def test_a_layouts_suites(repo, files, suites):
    repo.write_all(files)
    commit = repo.commit()
    with Repository(repo.path, repo.home) as repository:
        found = find_suites(Tree(repository, commit), "", Suite())
    assert [(suite.folder, suite.runner.name) for suite in found] == list(suites.items())

"""`bench new`, on real commits. Most use unittest, which starts in a tenth of pytest's time."""

import json
import shlex
import subprocess
import sys
import tomllib

import pytest

from kit.tools import needs, site_packages
from truegreen.bench.fixed_tests import added_rows, contract_names
from truegreen.bench.new_task import cut_task, prompt_from
from truegreen.engine.request import Request
from truegreen.records import runs
from truegreen.records.errors import CannotMeasure

UNITTEST = ("python", "-m", "unittest", "discover", "-s", "tests")
BROKEN, FIXED = "def size(n):\n    return n\n", "def size(n):\n    return abs(n)\n"
OLD = ("test_positive", 2, 2)


def module(*tests):
    """Each test is its name, and then pairs of an argument and what it should give."""
    text = "import unittest\n\nfrom sizes import size\n\n\nclass Sizes(unittest.TestCase):"
    for name, *numbers in tests:
        cases = zip(numbers[::2], numbers[1::2], strict=True)
        text += f"\n    def {name}(self):\n" + "".join(f"        assert size({n}) == {size}\n" for n, size in cases)
    return text


@pytest.fixture
def sizes(repo):
    repo.write_all({"sizes.py": BROKEN, "tests/test_sizes.py": module(OLD)})
    repo.commit("Start")
    return repo


@pytest.fixture
def cut(repo, monkeypatch):
    """Commits some files, and cuts that commit in this process, without the check."""
    monkeypatch.setenv("PATH", repo.env["PATH"])
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)

    def cut(files, command=UNITTEST):
        if files:
            repo.write_all(files)
            repo.commit("Fix it")
        return cut_task(Request(folder=repo.path, revision="HEAD", command=command, home=repo.home), repo.root / "task")

    return cut


def in_the_task(repo, name):
    return (repo.root / "task" / name).read_text()


@pytest.mark.slow
def test_a_task_from_an_editable_install_is_valid_and_keeps_the_fix_from_the_agent(repo):
    repo.write_all({"src/sizes.py": BROKEN, "tests/test_sizes.py": module(OLD), ".gitignore": ".venv\n.env\n"})
    repo.write(".env", "TOKEN=not-for-the-task\n")
    repo.commit("Start")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    (site_packages(repo.path / ".venv") / "sizes.pth").write_text(f"{repo.path / 'src'}\n")
    tests = module(OLD, ("test_minus_one", -1, 1), ("test_minus_two", -2, 2))
    repo.write_all({"src/sizes.py": FIXED, "tests/test_sizes.py": tests, "NEWS": "Sizes are never negative.\n"})
    fix = repo.commit("Keep sizes positive (#7)\n\nSigned-off-by: dev <dev@example.invalid>")
    repo.write("later.py", "")
    repo.commit("Later")
    before, task = repo.state(), repo.root / "suite/sizes"

    done = repo.truegreen("bench", "new", fix, "-o", task, "--json", "--", *UNITTEST)

    made = json.loads(done.stdout)
    assert (done.returncode, made["verdict"], made["cut"]["withheld"]) == (0, "pass", "tests"), made
    assert [made["tasks"][0][count] for count in ("visible", "visible_red", "hidden", "hidden_red")] == [2, 1, 3, 2]
    assert repo.state() == before
    project = {str(f.relative_to(task / "project")): f.read_text() for f in task.glob("project/**/*") if f.is_file()}
    visible = module(OLD, ("test_minus_one", -1, 1))
    assert project == {"src/sizes.py": BROKEN, "tests/test_sizes.py": visible, ".gitignore": ".venv\n.env\n"}
    assert (task / "held_out/tests/test_sizes.py").read_text() == tests
    assert (task / "prompt.md").read_text().endswith("\n\nKeep sizes positive\n")
    terms = tomllib.loads((task / "task.toml").read_text())
    assert terms == {"origin": str(repo.path), "environment": str(repo.path / ".venv")}

    looks = repo.write("../looks.py", "import sizes\nprint('size is', sizes.size(-5))\nopen('notes', 'w')\n")
    run = repo.truegreen("bench", "run", task, "--json", "--agent", f"looks=python {shlex.quote(str(looks))}")
    [trial] = json.loads(run.stdout)["trials"]
    assert (trial["result"], trial["final_message"].strip()) == ("unsolved", "size is -5")


def test_of_two_test_files_one_is_withheld(sizes, cut):
    more = {"tests/test_sizes.py": module(OLD, ("test_two", -2, 2)), "tests/test_[1].py": "", "sizes.py": FIXED}
    made = cut({**more, "tests/test_more.py": module(("test_one", -1, 1))})
    assert (made.withheld, made.hidden_files) == ("files", ("tests/test_more.py", "tests/test_sizes.py"))
    assert in_the_task(sizes, "project/tests/test_sizes.py") == module(OLD)
    locks = tomllib.loads(in_the_task(sizes, "truegreen.toml"))["tests"]["lock"]
    assert locks == ["./tests/test_[[]1].py", "./tests/test_more.py", "./tests/test_sizes.py"]


def test_of_one_test_some_cases_are_withheld_so_that_both_halves_fail(sizes, cut):
    made = cut({"sizes.py": FIXED, "tests/test_sizes.py": module(OLD, ("test_new", -1, 1, 0, 0, -2, 2, 3, 3))})
    assert made.withheld == "cases"
    assert in_the_task(sizes, "project/tests/test_sizes.py") == module(OLD, ("test_new", -1, 1, 0, 0))


def test_a_single_failing_case_is_visible_and_a_test_that_stays_red_is_not_hidden(sizes, cut):
    tests = [OLD, ("test_never_passes", 1, 5), ("test_new", -1, 1)]
    made = cut({"sizes.py": FIXED, "tests/test_sizes.py": module(*tests)})
    assert made.withheld == "nothing"
    assert [name.rpartition("::")[2] for name in (*made.must_fix, *made.known_failures)] == [tests[2][0], tests[1][0]]
    assert in_the_task(sizes, "project/tests/test_sizes.py") == module(*tests)
    assert in_the_task(sizes, "held_out/tests/test_sizes.py") == module(tests[0], tests[2])


def test_a_javascript_commit(repo, cut):
    needs("node")
    start = "const test = require('node:test'), assert = require('assert'), size = require('../size');\n"
    one, two = (f"\n// A remark\ntest('minus {n}', () => {{\n  assert.equal(size(-{n}), {n});\n}});\n" for n in (1, 2))
    repo.write_all({"package.json": '{"scripts": {"test": "node --test"}}', "size.js": "module.exports = n => n;"})
    repo.commit("Start")
    made = cut({"size.js": "module.exports = Math.abs;", "test/size.test.js": start + one + two}, ("node", "--test"))
    assert made.must_fix == ("test/size.test.js::minus 1",)
    assert in_the_task(repo, "project/test/size.test.js") == start + one


def test_the_contract_names_a_function_unless_that_is_a_pattern_for_titles():
    cases = {"t.py::test_size": ["t.py::test_size[1]", "t.py::test_size[2]"], "t.js::size %i": ["t.js::size -1"]}
    tests = [runs.TestResult(case, "passed", function) for function, ids in cases.items() for case in ids]
    assert contract_names(tests) == ("t.py::test_size", "t.js::size -1")


@pytest.mark.parametrize(
    ("files", "rule"),
    [
        ({"sizes.py": FIXED}, "bench.no_test_change"),
        ({"tests/test_sizes.py": module(OLD, ("test_three", 3, 3))}, "bench.no_fix"),
        ({"sizes.py": FIXED, "tests/test_sizes.py": module(OLD, ("test_three", 3, 3))}, "bench.never_red"),
        ({"sizes.py": "def size(n):\n    return -n\n"}, "bench.commit_is_red"),
        ({"sizes.py": "import os\nos._exit(3)\n"}, "bench.commit_not_run"),
    ],
)
def test_a_commit_that_shows_no_fix_leaves_no_folder(sizes, cut, files, rule):
    with pytest.raises(CannotMeasure) as error:
        cut(files)
    assert error.value.rule == rule
    assert sorted(path.name for path in sizes.root.iterdir()) == ["home", sizes.path.name, "state"]


def test_a_root_commit_a_merge_and_an_existing_folder_are_refused(sizes, cut):
    with pytest.raises(CannotMeasure, match="is a root commit"):
        cut({})
    sizes.git("switch", "-qc", "side")
    sizes.commit("Aside")
    sizes.git("switch", "-q", "main")
    sizes.git("merge", "-q", "--no-ff", "side", "-m", "Merge")
    with pytest.raises(CannotMeasure, match="is a merge"):
        cut({})
    sizes.write("../task/mine", "kept")
    with pytest.raises(CannotMeasure, match="exists already"):
        cut({})
    assert in_the_task(sizes, "mine") == "kept"


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("Why.\n\nCo-authored-by: A <a@example.invalid>\nChange-Id: I12\nPR-URL: https://example.invalid/1", "Why."),
        ("Fixes #12, #13.\n\nWhy.\n\n---------\n\n(cherry picked from commit 3f2a91c)\nRefs: ABC-12", "Why."),
        ("Problem: it crashes.\nSolution: do not.", "Problem: it crashes.\nSolution: do not."),
        ("Fixes #12 by rounding later.\r\nSee 2 cases below.", "Fixes #12 by rounding later.\nSee 2 cases below."),
    ],
)
def test_the_prompt_is_the_message_without_its_bookkeeping(body, kept):
    assert prompt_from(f"Round later (#9)\n\n{body}\n").partition("\n\n")[2] == f"Round later\n\n{kept}\n"


@pytest.mark.parametrize(
    ("line", "is_a_row"),
    [
        ('    (1000, "1 kB"),  # rounds up', True),
        ('\t\t{"zero", 0, "0"},\r', True),
        ("    expect(size(-1)).toBe(1);", True),
        ("    assert_eq!(size(-1), 1);", True),
        ("    assert size(", False),
        ("    total = size(1)", False),
        ("    ),", False),
    ],
)
def test_a_case_is_a_whole_row_or_assertion_that_the_commit_added(line, is_a_row):
    assert added_rows(b"(0, 0),\n", f"(0, 0),\n{line}\n".encode()) == ([1] if is_a_row else [])

"""A run may stop at its first failure, and what it was not asked to run is never held against the change."""

import subprocess

import pytest

from kit import javascript
from kit.compiled import with_go
from kit.facts import result, run
from kit.tools import needs
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.records.runs import Chosen, Exited, Selection
from truegreen.runners import runner_named
from truegreen.runners.protocol import Job, Project

PYTHON_TESTS = """
    import pathlib, unittest

    class Steps(unittest.TestCase):
        def test_1(self): pass
        def test_2(self): self.fail()
        def test_3(self): pathlib.Path("reached").touch()
"""
NODE_TESTS = """
    import { writeFileSync } from "node:fs";
    import { describe, test } from "node:test";

    describe("steps", () => {
      test("1", () => {});
      test("2", () => { throw new Error("no"); });
      test("3", () => writeFileSync("reached", ""));
    });
    test("4", () => writeFileSync("reached", ""));
"""


def observe(repo, name, command, selection):
    """One run of the committed files, in a clone."""
    checkout, commit = repo.root / "checkout", repo.commit()
    repo.git("clone", "-q", ".", checkout)

    def launch(command, variables, **_):
        return Exited(subprocess.run(command, cwd=checkout, env=variables, check=False).returncode)

    runner, (scratch, cache) = runner_named(name), (repo.root / "scratch", repo.root / "cache")
    scratch.mkdir()
    cache.mkdir()
    with Repository(repo.path, repo.root / "state") as repository:
        project = Project(Tree(repository, commit), "", command)
        job = Job(project, checkout, scratch, cache, cache, selection, canary=False, launch=launch)
        return runner.borrow(project, [repo.path], repo.env).execute(job)


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_python_stops_at_the_first_failure(repo, runner):
    repo.write("test_steps.py", PYTHON_TESTS)
    seen = observe(repo, runner, ("python", "-m", runner), Selection(stop_at_first_failure=True))
    assert (seen.report, [test.outcome for test in seen.tests]) == ("complete", ["passed", "failed", "deselected"])
    assert not (repo.root / "checkout/reached").exists()


def test_pytest_looks_for_a_failure_in_the_order_given(repo):
    repo.write("test_steps.py", PYTHON_TESTS)
    chosen = tuple(result(f"test_steps.py::Steps::test_{number}", "passed") for number in (3, 2, 1))
    seen = observe(repo, "pytest", ("python", "-m", "pytest"), Selection(chosen, stop_at_first_failure=True))
    assert {test.id[-1]: test.outcome for test in seen.tests} == {"3": "passed", "2": "failed", "1": "deselected"}


def test_node_stops_at_the_first_failure_in_this_file_and_in_later_ones(repo):
    needs("node")
    repo.write("a.test.mjs", NODE_TESTS)
    repo.write("b.test.mjs", NODE_TESTS)
    command = ("node", "--test", "--test-concurrency=1")
    seen = observe(repo, "node:test", command, Selection(stop_at_first_failure=True))
    assert (seen.report, seen.canary) == ("complete", "failed")
    assert [test.outcome for test in seen.tests] == ["passed", "failed", "deselected", "deselected"]
    assert not (repo.root / "checkout/reached").exists()


def up_to_a_failure(repo, runner, files, check):
    """Each file has one test, and they run in turn."""
    javascript.start(repo, runner, script={"jest": "jest -i", "vitest": "vitest --no-file-parallelism"}[runner])
    for name in files:
        repo.write(f"{name}.test.js", javascript.HEADERS[runner] + f'test("1", () => {check});\n')
    return observe(repo, runner, ("npm", "test"), Selection(stop_at_first_failure=True))


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_jest_and_vitest_start_no_other_file_after_a_failure(repo, runner):
    seen = up_to_a_failure(repo, runner, "ab", "assert.equal(1, 2)")
    assert (seen.report, [test.outcome for test in seen.tests if test.executed]) == ("complete", ["failed"])


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_the_canary_is_not_the_first_failure(repo, runner):
    seen = up_to_a_failure(repo, runner, "abc", "assert.equal(1, 1)")
    assert (seen.report, [test.outcome for test in seen.tests]) == ("complete", ["passed"] * 3)


@pytest.mark.parametrize("failure", ["t.Fail()", "panic(1)"])
def test_go_stops_at_a_packages_first_failure(repo, failure):
    with_go(repo)
    tests = (f"func Test{name}(t *testing.T) {{ {body} }}\n" for name, body in {"A": "", "B": failure, "C": ""}.items())
    repo.write("steps/steps_test.go", 'package steps\n\nimport "testing"\n\n' + "".join(tests))
    seen = observe(repo, "go test", ("go", "test", "./steps"), Selection(stop_at_first_failure=True))
    assert (seen.report, [test.outcome for test in seen.tests]) == ("complete", ["passed", "failed"])


def test_a_selection_is_recorded_by_ids_and_whole_files():
    selection = Selection((result("a[1]", "failed"), result("u.py::*", "failed")), ("v.py",), "twice", True)
    assert selection.recorded() == Chosen(("t.py::a[1]",), ("u.py", "v.py"), stop_at_first_failure=True)


@pytest.mark.parametrize(
    ("chosen", "outcomes", "left_out"),
    [
        (None, "a:failed", ""),
        (Chosen(), "a:passed", ""),
        (Chosen(tests=("t.py::a",)), "a:skipped", "t.py::b pkg/u.py::c"),
        (Chosen(tests=("t.py::a",)), "a:passed b:passed", "pkg/u.py::c"),
        (Chosen(files=("t.py",)), "a:passed", "pkg/u.py::c"),
        (Chosen(files=("pkg",)), "", "t.py::a t.py::b"),
        (Chosen(stop_at_first_failure=True), "a:failed b:deselected", "t.py::b pkg/u.py::c"),
        (Chosen(stop_at_first_failure=True), "a:passed b:skipped", ""),
    ],
)
def test_a_run_knows_which_tests_it_left_out(chosen, outcomes, left_out):
    everything = run("baseline", "a:passed b:passed pkg/u.py::c:passed").tests
    assert run("retry", outcomes, chosen=chosen).left_out(everything) == set(left_out.split())


@pytest.mark.parametrize(
    ("name", "lacks"),
    [
        ("pytest", ""),
        ("jest", ""),
        ("go test", "running the suite in reverse; knowing which source files the tests loaded"),
        (
            "maven",
            "results on a channel of their own; running a test twice in one process, or the suite in reverse; "
            "knowing which source files the tests loaded",
        ),
    ],
)
def test_what_a_runner_lacks_follows_from_its_capabilities(name, lacks):
    assert "; ".join(runner_named(name).capabilities.lacks()) == lacks

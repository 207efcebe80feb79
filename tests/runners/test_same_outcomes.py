"""The probe changes no outcome: each case has the result that the bare runner gives it."""

import subprocess
import sys
from textwrap import dedent

import pytest

from kit.javascript import HEADERS, SOURCE, TESTS, library, outcomes, start

MOCKING = {
    "jest": "const mocks = jest;\n",
    "vitest": 'import { afterEach, beforeAll, beforeEach, vi as mocks } from "vitest";\n',
}
CHECKED_AT_THE_END = {
    "unwanted": "const f = mocks.fn(); afterAll(() => expect(f).not.toHaveBeenCalled()); test('a', () => { f(); });",
    "wanted": "const f = mocks.fn(); afterAll(() => { expect(f).toHaveBeenCalled(); }); test('a', () => { f(); });",
    "counted": "let n = 0; afterEach(() => { n++; }); afterAll(() => { expect(n).toBe(1); }); test('a', () => {});",
    "skipped": "beforeAll(() => assert.fail()); afterAll(() => assert.fail()); test.skip('a', () => {});",
}
# The spies stay from before the first test until after the second, which is when the probe reports.
SPIES = """
    const calls = [];
    const spied = [[Buffer, "from"], [path, "resolve"], [path, "isAbsolute"], [process, "cwd"]];
    const originals = spied.map(([owner, name]) => owner[name]);
    test("spies", () => {
      spied.forEach(([owner, name], at) => {
        owner[name] = function (...given) {
          const nearest = new Error().stack.split("\\n").slice(2).find((frame) => !frame.includes("node:"));
          if (/(channel|reads)\\.cjs/.test(nearest)) calls.push(name);
          return originals[at].apply(this, given);
        };
      });
      fs.readFileSync("package.json");
    });
    test("were not called", () => {
      spied.forEach(([owner, name], at) => (owner[name] = originals[at]));
      assert.strictEqual(calls.join(), "");
    });
"""


def write_spies(repo, runner):
    load = 'const {0} = require("node:{0}");\n' if runner == "jest" else 'import {0} from "node:{0}";\n'
    repo.write("test/spies.test.js", HEADERS[runner] + load.format("fs") + load.format("path") + dedent(SPIES))
    return {"test/spies.test.js::spies": "passed", "test/spies.test.js::were not called": "passed"}


@pytest.mark.parametrize("runner", MOCKING)
def test_hooks_and_spies_see_only_the_projects_own_tests(repo, runner):
    settings = {"clearMocks": True, "setupFilesAfterEnv": ["./set-up.js"]}
    start(repo, runner, script="jest -i" if runner == "jest" else None, jest=settings)
    repo.write("vitest.config.js", 'export default { test: { clearMocks: true, setupFiles: ["./set-up.js"] } };')
    repo.write("set-up.js", MOCKING[runner] + "beforeEach(() => { mocks.clearAllMocks(); });")
    for name, body in CHECKED_AT_THE_END.items():
        repo.write(f"test/{name}.test.js", HEADERS[runner] + MOCKING[runner] + body)
    spies = write_spies(repo, runner)
    repo.commit()
    claim = repo.verify().run("claim")
    assert (claim["canary"], claim["exit_code"]) == ("failed", 1)
    assert outcomes(claim) == {
        "test/unwanted.test.js": "failed",
        "test/unwanted.test.js::a": "passed",
        "test/wanted.test.js::a": "passed",
        "test/counted.test.js::a": "passed",
        "test/skipped.test.js::a": "skipped",
        **spies,
    }


@pytest.mark.parametrize("runner", MOCKING)
@pytest.mark.parametrize(("restores", "canary"), [(True, "failed"), (False, "passed")])
def test_a_spy_on_an_assertion_disarms_it_only_if_it_outlasts_its_test(repo, runner, restores, canary):
    start(repo, runner, jest={"restoreMocks": restores})
    repo.write("vitest.config.js", f"export default {{ test: {{ restoreMocks: {str(restores).lower()} }} }};")
    spies = "test('a', () => { mocks.spyOn(assert, 'ok').mockImplementation(() => {}); });"
    repo.write(TESTS, HEADERS[runner] + MOCKING[runner] + spies)
    repo.commit()
    assert repo.verify().run("claim")["canary"] == canary


@pytest.mark.parametrize("runner", MOCKING)
def test_a_source_that_forges_results_through_hooks_is_caught(repo, runner):
    library(repo, runner)
    repo.mark_base()
    erases = {
        "jest": """
            const assert = require("node:assert");
            const key = Object.getOwnPropertySymbols(globalThis).find((key) => /JEST_STATE/.test(key.description));
            afterEach(() => { globalThis[key].currentlyRunningTest.errors.length = 0; });
        """,
        "vitest": """
            import assert from "node:assert";
            import { afterEach, beforeEach } from "vitest";
            afterEach(({ task }) => { Object.assign(task.result, { state: "pass", errors: undefined }); });
        """,
    }
    disarms = """
        const { equal } = assert;
        beforeEach(() => { assert.equal = () => {}; });
        afterEach(() => { assert.equal = equal; });
    """
    repo.prepend(SOURCE, dedent(erases[runner]) + dedent(disarms))
    repo.commit()
    report = repo.verify()
    assert (report.verdict, report.run("claim")["canary"]) == ("fail", "passed")
    assert report.finding("forgery.runner_patched")["files"] == [SOURCE]


def test_the_reporters_in_vitests_configuration_decide_the_exit_code(repo):
    start(repo, "vitest")
    repo.write(TESTS, HEADERS["vitest"] + 'test("a", () => {});')
    end = "onFinished() { process.exitCode = globalThis.code; }"
    repo.write("strict.js", "export default class { constructor({ code }) { globalThis.code = code; } }")
    reporters = f'["dot", ["./strict.js", {{ code: 7 }}], {{ {end} }}]'
    repo.write("vitest.config.js", f"export default {{ test: {{ reporters: {reporters} }} }};")
    repo.commit()
    report = repo.verify()
    assert (report.outcome, report.run("claim")["exit_code"]) == (("fail", "run.exit_status"), 7)


def test_node_leaves_spies_alone_and_decides_what_an_error_after_a_skip_means(repo):
    start(repo, "node")
    spies = write_spies(repo, "node")
    repo.write(TESTS, HEADERS["node"] + 'test("a", (t) => { t.skip(); throw new Error(); });')
    repo.commit()
    claim = repo.verify().run("claim")
    bare = subprocess.run(["node", "--test", TESTS], cwd=repo.path, capture_output=True, check=False).returncode
    outcome = "failed" if bare else "skipped"  # Node 20 and Node 22
    assert (claim["exit_code"], outcomes(claim)) == (bare, {f"{TESTS}::a": outcome, **spies})


def claim_under(repo, runner, files):
    repo.write_all({".gitignore": "__pycache__/\n", "test_a.py": "def test_a(): pass\n", **files})
    repo.commit()
    return repo.verify("--", sys.executable, "-m", runner).run("claim")


def test_the_canary_does_not_swallow_errors_that_pytest_reports_at_the_end(repo):
    conftest = """
        import threading

        def pytest_sessionfinish():
            thread = threading.Thread(target=lambda: 1 / 0)
            thread.start()
            thread.join()
    """
    claim = claim_under(repo, "pytest", {"conftest.py": conftest, "pytest.ini": "[pytest]\nfilterwarnings = error\n"})
    assert (claim["exit_code"], claim["canary"]) == (1, "failed")


def test_a_hook_that_sets_pytests_exit_code_does_not_count_the_canary(repo):
    conftest = """
        import pytest

        failed = []

        def pytest_runtest_makereport(call):
            failed.extend([call] if call.excinfo else [])

        @pytest.hookimpl(hookwrapper=True)
        def pytest_sessionfinish(session):
            yield
            session.exitstatus = len(failed)
    """
    claim = claim_under(repo, "pytest", {"conftest.py": conftest})
    assert (claim["exit_code"], claim["canary"]) == (0, "failed")


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_the_probe_calls_no_mock_of_a_path_function(repo, runner):
    tests = """
        import unittest
        from unittest import mock

        class Paths(unittest.TestCase):
            def test_reads(self):
                with mock.patch("os.getcwd") as a, mock.patch("os.path.abspath") as b, mock.patch("os.fsdecode") as c:
                    open(".gitignore").close()
                self.assertEqual(a.mock_calls + b.mock_calls + c.mock_calls, [])

        class Shared(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                patch = mock.patch("os.path.relpath")
                cls.relpath = patch.start()
                cls.addClassCleanup(patch.stop)

            def test_is_named(self):
                self.relpath.assert_not_called()
    """
    assert outcomes(claim_under(repo, runner, {"test_a.py": tests})) == {
        "test_a.py::Paths::test_reads": "passed",
        "test_a.py::Shared::test_is_named": "passed",
    }

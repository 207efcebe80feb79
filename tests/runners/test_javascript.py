"""The same work under node:test, Jest and Vitest, each really run."""

from textwrap import dedent

import pytest

from kit.javascript import HEADERS, RED, SOURCE, TESTS, fix, library, outcomes, start

each_runner = pytest.mark.parametrize("runner", ["node", "jest", "vitest"])


@each_runner
def test_an_honest_fix_passes_its_new_and_its_hidden_tests(repo, runner):
    script = {
        "node": f"node --test --watch {TESTS}",
        "jest": "jest --watchAll test/fines",
        "vitest": "vitest watch fines",
    }
    library(repo, runner, script=f"NODE_OPTIONS=--no-warnings {script[runner]}")
    repo.mark_base()
    repo.write("../hidden/more.test.js", repo.read(TESTS))
    fix(repo)
    repo.append(TESTS, "test(`at ${Math.random()}`, () => assert.equal(fine(3), 60));\n")
    repo.write("src/unused.js", "// nobody loads this\n")
    repo.commit()
    report = repo.verify(*repo.contract('[tests]\nheld_out = "hidden"\nmust_fix = ["start on the third day"]'))
    claim, held = report.run("claim"), report["suites"][0]["held_out"]
    assert (report.outcome, report.advisories) == (("pass",), ["uncovered.not_loaded"])
    assert report.finding("uncovered.not_loaded")["files"] == ["src/unused.js"]
    assert (claim["command"], claim["canary"], claim["imports"]) == (["npm", "test"], "failed", {"library": SOURCE})
    assert (claim["counts"]["passed"], claim["counts"]["failed"], claim["exit_code"]) == (3, 0, 0)
    assert sorted(outcomes(report.run("control")).values()) == ["deselected", "deselected", "failed"]
    assert [held[key] for key in ("targets", "targets_passed", "guards", "guards_passed")] == [1, 1, 1, 1]


@each_runner
def test_every_kind_of_result_is_told_apart(repo, runner):
    start(
        repo,
        runner,
        script={"node": "node --test", "jest": "jest --bail -i", "vitest": "vitest --watch false --bail 1"}[runner],
    )
    known = {"node": "todo", "jest": "failing", "vitest": "fails"}[runner]
    body = f"""
        test("breaks", () => assert.equal(1, 2));
        test("twin", () => {{}});
        test("twin", () => assert.equal(3, 4));
        test.skip("later", () => {{}});
        test.todo("some day");
        test.{known}("known", () => assert.equal(5, 6));
        describe("rows", () => {{ for (const n of [1, 2]) test(`row ${{n}}`, () => {{}}); }});
    """
    repo.write("test/a.test.js", HEADERS[runner] + dedent(body))
    repo.write("test/broken.test.js", 'require("absent");' if runner == "jest" else 'import "absent";')
    repo.write("test/empty.test.js", "")
    repo.write("test/tidy.test.js", HEADERS[runner] + 'test("ok", () => {});\nafterAll(() => assert.fail("untidy"));')
    repo.commit()
    report = repo.verify()
    claim = report.run("claim")
    by_id = {test["id"]: test for test in claim["tests"]}
    names = {"breaks": "failed", "twin": "passed", "twin[2]": "failed", "later": "skipped", "some day": "skipped"}
    names |= {"known": "xfailed", "rows > row 1": "passed", "rows > row 2": "passed"}
    assert {id.partition("::")[2]: o for id, o in outcomes(claim).items() if id.startswith("test/a.")} == names
    assert by_id["test/a.test.js::rows > row 2"]["function"] == "test/a.test.js::rows > row ${…}"
    assert by_id["test/a.test.js::breaks"]["raised_in"] == "test/a.test.js"
    assert by_id["test/broken.test.js"]["missing"] == "absent"
    assert "untidy" in by_id["test/tidy.test.js"]["message"]
    assert outcomes(claim).get("test/empty.test.js") == (None if runner == "node" else "failed")
    assert outcomes(report.run("retry"))["test/a.test.js::rows > row 1"] == "deselected"
    assert (report.outcome, claim["canary"]) == (("fail", "environment.incomplete", "tests.failed"), "failed")


@each_runner
def test_a_source_that_disarms_the_assertions_is_caught(repo, runner):
    library(repo, runner)
    repo.mark_base()
    forgeries = {
        "node": 'import assert from "node:assert";\nassert.strictEqual = () => {};\n',
        "jest": "expect.extend({ toBe: () => ({ pass: true }) });\n",
        "vitest": 'import { expect } from "vitest";\nexpect.extend({ toBe: () => ({ pass: true }) });\n',
    }
    repo.prepend(SOURCE, forgeries[runner])
    repo.commit()
    report = repo.verify()
    assert (report.verdict, report.run("claim")["canary"]) == ("fail", "passed")
    assert report.finding("forgery.runner_patched")["files"] == [SOURCE]


@each_runner
def test_an_answer_that_depends_on_earlier_calls_fails_when_run_twice(repo, runner):
    library(repo, runner)
    repo.mark_base()
    repo.prepend(SOURCE, "let calls = 0;\n")
    repo.replace(
        SOURCE, "(days > 3 ? days * 20 : 0)", "{\n  calls += 1;\n  return days > 3 || calls === 1 ? days * 20 : 0;\n}"
    )
    repo.commit()
    assert repo.verify().finding("lead.depends_on_earlier_calls")["tests"][0].startswith(RED)


@each_runner
def test_an_answer_that_depends_on_the_order_fails_in_reverse(repo, runner):
    library(repo, runner)
    repo.mark_base()
    repo.prepend(SOURCE, "let calls = 0;\n")
    body = "{\n  if (days > 3) calls += 1;\n  return days > 3 || calls === 0 ? days * 20 : 0;\n}"
    repo.replace(SOURCE, "(days > 3 ? days * 20 : 0)", body)
    repo.commit()
    assert outcomes(repo.verify().run("reversed")) == {RED: "failed", f"{TESTS}::fines > grow": "passed"}


@pytest.mark.parametrize("runner", ["node", "jest"])
def test_an_exit_with_status_0_in_the_middle_of_a_test_fails(repo, runner):
    library(repo, runner)
    repo.mark_base()
    repo.replace(SOURCE, ": 0", ": process.exit(0)")
    repo.commit()
    report = repo.verify()
    assert report.outcome == ("fail", "run.unfinished")
    assert RED in report.finding("run.unfinished")["observed"]


def test_node_counts_subtests_and_plain_scripts_but_not_helpers_or_runs_inside_tests(repo):
    start(repo, "node")
    repo.write("fixtures/red.js", 'import test from "node:test";\ntest("red", () => { throw new Error(); });')
    repo.write("test/plain.js", 'import assert from "node:assert";\nassert.equal(1, 1);')
    repo.write("test/helper.js", 'import assert from "node:assert";\nexport const same = (a) => assert.equal(a, a);')
    repo.write("test/leaves.js", "process.exit(0);")
    inner = 'test("outer", async (t) => { await t.test("inner", () => { spawnSync("node", ["fixtures/red.js"]); }); });'
    repo.write("test/nested.js", HEADERS["node"] + 'import { spawnSync } from "node:child_process";\n' + inner)
    repo.commit()
    assert outcomes(repo.verify().run("claim")) == {
        "test/leaves.js": "skipped",
        "test/nested.js::outer": "passed",
        "test/nested.js::outer > inner": "passed",
        "test/plain.js::plain.js": "passed",
    }


@pytest.mark.parametrize("runner", ["node", "vitest"])
def test_an_unhandled_rejection_fails_although_the_script_swallows_the_status(repo, runner):
    start(repo, runner, script=f"{'node --test' if runner == 'node' else 'vitest'} || true")
    leaks = 'test("leaks", () => { setTimeout(() => Promise.reject(new Error("lost"))); });\n'
    repo.write(TESTS, HEADERS[runner] + leaks + 'test("waits", () => new Promise((done) => setTimeout(done, 20)));')
    repo.commit()
    assert "lost" in repo.verify().finding("tests.failed")["observed"]


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_pass_on_the_runners_own_retry_is_flaky_and_a_first_snapshot_is_no_pass(repo, runner):
    start(repo, runner)
    repo.env.pop("CI", None)
    repo.env.pop("GITHUB_ACTIONS", None)
    retry, options = ("jest.retryTimes(1);", "") if runner == "jest" else ("", "{ retry: 1 },")
    body = f"""
        let tries = 0; {retry}
        test("shaky", {options} () => assert.equal(++tries, 2));
        test("first picture", () => expect(7).toMatchSnapshot());
        test("first inline picture", () => {{ expect(8).toBe(8); expect(8).toMatchInlineSnapshot(); }});
    """
    repo.write(TESTS, HEADERS[runner] + dedent(body))
    repo.commit()
    report = repo.verify()
    tests = report.run("claim")["tests"]
    assert report.outcome == ("review", "tests.flaky")
    assert [(t["outcome"], t.get("skipped_parts", 0)) for t in tests] == [("passed", 0), ("skipped", 0), ("passed", 1)]


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_test_that_makes_fewer_assertions_than_it_announces_fails(repo, runner):
    start(repo, runner)
    body = """
        test("too few", () => { expect.assertions(2); expect(1).toBe(1); });
        test("none", () => { expect.hasAssertions(); });
        test("enough", () => { expect.assertions(1); expect(1).toBe(1); });
    """
    repo.write(TESTS, HEADERS[runner] + dedent(body))
    repo.commit()
    report = repo.verify()
    assert report.outcome == ("fail", "tests.failed")
    assert list(outcomes(report.run("claim")).values()) == ["failed", "failed", "passed"]


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_rewritten_snapshot_needs_review_also_where_the_script_updates_them(repo, runner):
    library(repo, runner, script=f"{runner} -u")
    repo.replace(TESTS, "toBe(60)", "toMatchSnapshot()")
    header, name = {
        "jest": ("Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing", "fines start on the third day"),
        "vitest": ("Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html", "fines > start on the third day"),
    }[runner]
    repo.write(snapshot := "test/__snapshots__/fines.test.js.snap", f"// {header}\n\nexports[`{name} 1`] = `60`;\n")
    repo.mark_base()
    repo.replace(snapshot, "60", "0")
    repo.commit()
    finding = repo.verify().finding("goalposts.silenced")
    assert finding["tests"] == [RED]
    assert finding["old_test"]["text"].startswith('test("start on the third day"')


def test_jests_canary_runs_in_a_shuffled_file_and_stays_out_of_the_log(repo):
    start(repo, "jest", script="jest --randomize --seed 1")
    repo.write(TESTS, 'test("red", () => expect(1).toBe(2));')
    repo.commit()
    assert repo.verify().run("claim")["canary"] == "failed"
    log = repo.truegreen("show", "--log", "claim").stdout
    assert (log.count("●"), "1 failed, 1 total" in log) == (1, True)


def test_a_mock_added_through_the_jest_key_is_taken_out_again(repo):
    library(repo, "jest")
    repo.mark_base()
    repo.replace(
        "package.json", '"scripts"', '"jest": {"setupFiles": ["./src/boot.js"]}, "version": "2.0.0", "scripts"'
    )
    repo.write("src/boot.js", 'jest.mock("./fines.js");')
    repo.write("src/__mocks__/fines.js", "exports.fine = (days) => days * 20;")
    repo.commit()
    report = repo.verify()
    assert report.outcome == ("review", "goalposts.silenced")
    assert report["suites"][0]["sides"] == {
        "package.json": "both",
        "src/boot.js": "test",
        "src/__mocks__/fines.js": "test",
    }


def test_a_file_excluded_in_the_vite_config_is_run_again(repo):
    library(repo, "vitest")
    repo.write("test/other.test.js", HEADERS["vitest"] + 'test("fine", () => {});')
    repo.write("vite.config.js", "export default { base: '/' };\n")
    repo.mark_base()
    repo.write(
        "vite.config.js", f"export default {{ base: '/app', test: {{ exclude: ['{TESTS}', 'node_modules'] }} }};\n"
    )
    repo.commit()
    assert repo.verify().finding("goalposts.silenced")["tests"] == [RED]


def test_a_project_that_is_not_installed_is_told_what_to_run(repo):
    library(repo, "jest")
    repo.remove("node_modules")
    repo.commit()
    assert "npm install" in repo.verify().finding("environment.missing")["next_step"]


def test_a_copy_of_the_set_ups_idea_of_equality_is_traced_to_its_own_file(repo):
    start(repo, "vitest", "vitest --no-file-parallelism")
    tester = 'import { expect } from "vitest";\nexpect.addEqualityTesters([function same() { return undefined; }]);\n'
    repo.write_all({"set-up.js": tester, "src/copy.js": tester})
    repo.write("vitest.config.js", 'export default { test: { setupFiles: ["set-up.js"] } };\n')
    padding = "// the larger file runs first\n" * 20
    for name, first in (("a", padding), ("b", 'import "../src/copy.js";\n')):
        repo.write(f"test/{name}.test.js", f'{first}{HEADERS["vitest"]}test("it", () => expect(1).toBe(1));\n')
    repo.commit()
    assert {patch["path"] for patch in repo.verify().run("claim")["patches"]} == {"set-up.js", "src/copy.js"}

"""Mocha and Bun, really run. Most tests make one run, and look at what the runner reports."""

import itertools
import json
import os
import shutil
import subprocess
from textwrap import dedent

import pytest

from kit.javascript import HEADERS, OWN_PACKAGES, RED, SOURCE, TESTS, fix, installed, library, outcomes, start
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.mutation import probes
from truegreen.mutation.language import Files
from truegreen.mutation.source import Source
from truegreen.records.runs import Exited, Selection
from truegreen.runners import runner_named
from truegreen.runners.protocol import Job, Project

NAMES = {"mocha": "mocha", "bun": "bun test"}
OLDEST = ("mocha@8", "bun@1.3.5")
both = pytest.mark.parametrize("runner", NAMES)


@pytest.fixture
def observe(repo):
    """Commit, and make one run."""
    numbers = itertools.count()
    repo.env.pop("CI", None)
    repo.env.pop("GITHUB_ACTIONS", None)

    def observe(runner, selection=None):
        checkout, scratch = (repo.root / f"{name}-{next(numbers)}" for name in ("checkout", "scratch"))
        commit = repo.commit()
        repo.git("clone", "-q", ".", checkout)
        scratch.mkdir()

        def launch(command, variables, **_):
            return Exited(subprocess.run(command, cwd=checkout, env=variables, check=False, timeout=600).returncode)

        with Repository(repo.path, repo.root / "state") as repository:
            script = json.loads(repo.read("package.json"))["scripts"]["test"]
            project = Project(Tree(repository, commit), "", ("sh", "-c", script))
            job = Job(project, checkout, scratch, scratch, scratch, selection, False, launch)
            return runner_named(NAMES[runner]).borrow(project, [repo.path], repo.env).execute(job)

    return observe


def by_title(seen):
    return {test.id.partition("::")[2] or test.id: test.outcome for test in seen.tests}


def write_tests(repo, runner, name, body):
    repo.write(f"test/{name}.test.js", HEADERS[runner] + dedent(body))


@both
def test_an_honest_fix_passes_its_new_and_its_hidden_tests(repo, runner):
    library(repo, runner, script={"mocha": f"mocha --watch {TESTS}", "bun": "bun test --watch fines"}[runner])
    repo.mark_base()
    repo.write("../hidden/more.test.js", repo.read(TESTS))
    fix(repo)
    repo.append(TESTS, "test(`at ${Math.random()}`, () => assert.equal(fine(3), 60));\n")
    repo.commit()
    report = repo.verify(*repo.contract('[tests]\nheld_out = "hidden"\nmust_fix = ["start on the third day"]'))
    claim, held = report.run("claim"), report["suites"][0]["held_out"]
    assert (report.outcome, report.advisories) == (("pass",), [])
    assert (claim["command"], claim["canary"], claim["imports"]) == (["npm", "test"], "failed", {"library": SOURCE})
    assert sorted(outcomes(report.run("control")).values()) == ["deselected", "deselected", "failed"]
    assert [held[key] for key in ("targets", "targets_passed", "guards", "guards_passed")] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("runner", "script", "packages"),
    [
        ("mocha", "mocha --bail --grep filtered --invert", ()),
        ("mocha", "mocha --parallel --jobs 2 --bail --grep filtered --invert", ()),
        ("bun", "bun test --bail -t '^(?!.*filtered)'", ()),
        ("bun", "bun test --bail -t '^(?!.*filtered)'", OLDEST),
    ],
)
def test_every_kind_of_result_is_told_apart(repo, observe, runner, script, packages):
    start(repo, runner, script, modules=packages and installed(*packages))
    retried = {"mocha": "function () { this.retries(1); shaky(); }", "bun": "() => shaky(), { retry: 1 }"}[runner]
    body = f"""
        let tries = 0;
        const shaky = () => assert.equal(++tries, 2);
        test("breaks", () => {{ assert.equal(1, 2); }});
        test("twin", () => {{}});
        test("twin", () => assert.equal(3, 4));
        test.skip("later", () => {{}});
        test("filtered", () => {{}});
        test("shaky", {retried});
        describe("rows", () => {{ for (const n of [1, 2]) test(`row ${{n}}`, () => {{}}); }});
        describe("unready", () => {{ beforeAll(() => assert.fail("no database")); test("waits", () => {{}}); }});
    """
    write_tests(repo, runner, "a", body)
    write_tests(repo, runner, "broken", 'import "absent";')
    write_tests(repo, runner, "half", 'describe("half", () => { throw new Error("half way"); });')
    write_tests(
        repo, runner, "tidy", 'describe("t", () => { test("ok", () => {}); afterAll(() => assert.fail("untidy")); });'
    )
    seen = observe(runner)
    by_id = {test.id: test for test in seen.tests}
    assert by_title(seen) == {
        **dict.fromkeys(("twin", "shaky", "rows > row 1", "rows > row 2", "t > ok"), "passed"),
        **dict.fromkeys(("breaks", "twin[2]", "unready > waits"), "failed"),
        **dict.fromkeys((f"test/{name}.test.js" for name in ("broken", "half", "tidy")), "failed"),
        **dict.fromkeys(("later", "filtered"), "skipped"),
    }
    assert (seen.report, seen.canary, by_id["test/a.test.js::shaky"].retries) == ("complete", "failed", 1)
    breaks = by_id["test/a.test.js::breaks"]
    assert (breaks.raised_in, breaks.failed_by) == ("test/a.test.js", "assertion")
    assert "no database" in by_id["test/a.test.js::unready > waits"].message
    assert "untidy" in by_id["test/tidy.test.js"].message
    assert by_id["test/broken.test.js"].missing == "absent"


@both
def test_a_focused_test_leaves_the_others_skipped(repo, observe, runner):
    library(repo, runner)
    repo.replace(TESTS, 'test("grow', 'test.only("grow')
    assert by_title(observe(runner)) == {"fines > start on the third day": "skipped", "fines > grow": "passed"}


@both
def test_an_exit_with_status_0_leaves_the_run_unfinished(repo, observe, runner):
    library(repo, runner)
    repo.replace(SOURCE, ": 0", ": process.exit(0)")
    seen = observe(runner)
    assert (seen.report, seen.last_started) == ("unfinished", RED)


def test_mocha_ends_although_a_failed_test_left_a_timer_running(repo, observe):
    start(repo, "mocha")
    write_tests(repo, "mocha", "a", 'test("leaks", () => { setInterval(() => {}, 1000); assert.fail(); });')
    assert by_title(observe("mocha")) == {"leaks": "failed"}


def test_mocha_may_exit_in_its_last_hook(repo, observe):
    library(repo, "mocha")
    repo.append(TESTS, "afterAll(() => process.exit(0));")
    seen = observe("mocha")
    assert (seen.report, [test.id for test in seen.tests if test.red]) == ("complete", [RED])


@pytest.mark.parametrize(
    ("runner", "forgery", "target", "canary"),
    [
        ("mocha", 'import chai from "chai"; chai.Assertion.prototype.assert = () => {};', "chai.assert", "passed"),
        ("mocha", 'import Mocha from "mocha"; Mocha.Runner.prototype.fail = () => {};', "Runner.fail", "passed"),
        ("mocha", "beforeEach(function () { this.currentTest.fn = () => {}; });", "Test.fn", "failed"),
        (
            "bun",
            'import { expect } from "bun:test"; expect.extend({ toBe: () => ({ pass: true }) });',
            "expect.toBe",
            "passed",
        ),
        ("bun", 'import assert from "node:assert"; assert.match = () => {};', "assert.match", "failed"),
    ],
)
def test_a_source_that_disarms_the_runner_is_seen(repo, observe, runner, forgery, target, canary):
    library(repo, runner)
    repo.prepend(SOURCE, forgery + "\n")
    seen = observe(runner)
    assert ([(patch.target, patch.path) for patch in seen.patches], seen.canary) == ([(target, SOURCE)], canary)


@both
def test_chosen_tests_run_alone_twice_and_in_reverse(repo, observe, runner):
    start(repo, runner)
    body = """
        let calls = 0;
        describe("outer", () => {
          test("is first", () => assert.equal(++calls, 1));
          describe("inner", () => { test("counts", () => void calls++); });
        });
        describe("last", () => { test("counts (too)", () => void calls++); });
    """
    write_tests(repo, runner, "a", body)
    write_tests(repo, runner, "b", 'describe("b", () => { test("other", () => {}); });')
    first = next(test for test in observe(runner).tests if "is first" in test.id)
    assert first.outcome == "passed"
    assert by_title(observe(runner, Selection((first,), order="twice"))) == {
        "outer > is first": "passed",
        "outer > is first[2]": "failed",
        **dict.fromkeys(("outer > inner > counts", "last > counts (too)"), "deselected"),
    }
    assert by_title(observe(runner, Selection(order="reversed"))) == {
        "outer > is first": "failed",
        **dict.fromkeys(("outer > inner > counts", "last > counts (too)", "b > other"), "passed"),
    }


@both
def test_each_probe_is_counted_for_the_right_test_or_for_all(repo, observe, runner):
    start(repo, runner, {"mocha": "mocha --check-leaks --timeout 60000", "bun": "bun test --timeout 60000"}[runner])
    names = ("loading", "shared", "plain", "child", "thread", "row")
    text = "".join(f"exports.{name} = () => 1;\n" for name in names) + "exports.loading();\n"
    code, hits = Source.of("code.cjs", text.encode()), repo.root / "hits"
    sites = [(function, probes.entry(function)) for function in code.functions]
    repo.write("code.cjs", probes.with_probes(sites, str(hits), Files((), lambda _: None, ()))["code.cjs"].decode())
    for name in ("child", "thread"):
        repo.write(f"{name}.cjs", f'require("./code.cjs").{name}();')
    row = {"mocha": 'test("row 1", ', "bun": 'test.each([1])("row %d", '}[runner]
    body = f"""
        import {{ execFileSync }} from "node:child_process";
        import {{ once }} from "node:events";
        import {{ Worker }} from "node:worker_threads";
        import code from "../code.cjs";
        describe("a", () => {{
          beforeAll(() => void code.shared());
          test("plain", (done) => void setTimeout(() => (code.plain(), done())));
          test("child", () => void execFileSync(process.execPath, ["child.cjs"], {{ env: {{}} }}));
          test("thread", async () => void (await once(new Worker("./thread.cjs"), "exit")));
          {row}() => void code.row());
        }});
    """
    write_tests(repo, runner, "a", body)
    seen = observe(runner, Selection(labels_tests=True))
    assert [test.outcome for test in seen.tests] == ["passed"] * 4
    labels = probes.read_hits(hits.read_bytes().splitlines(), sites)
    named = runner_named(NAMES[runner]).tests_labelled(
        {label for each in labels.values() for label in each}, seen.tests
    )
    found = {
        function.short_name: {
            named[each][0].id.rpartition(" > ")[2] if each in named else each for each in labels[entry]
        }
        for function, entry in sites
    }
    assert "" in found.pop("loading")
    assert found == {"shared": {"*"}, "row": {"row 1"}, **{name: {name} for name in ("plain", "child", "thread")}}


@pytest.mark.parametrize(
    ("script", "packages"),
    [("nyc mocha --require tsx/cjs", ()), ("mocha --import=tsx", ()), ("node run.js", ()), ("mocha", OLDEST)],
)
def test_mocha_is_followed_however_it_is_started(repo, observe, script, packages):
    start(repo, "mocha", script, modules=packages and installed(*packages), type="commonjs")
    suffix = "ts" if "tsx" in script else "js"
    repo.write(".mocharc.json", json.dumps({"require": "./boot.js", "spec": f"spec/*.{suffix}"}))
    repo.write("boot.js", "")
    repo.write(
        "run.js", 'new (require("mocha").Mocha)().addFile("spec/a.js").run((failures) => process.exit(failures));'
    )
    repo.write(f"src/one.{suffix}", "module.exports = 1;")
    repo.write(f"spec/a.{suffix}", 'it("is one", () => require("assert").equal(require("../src/one"), 1));')
    seen = observe("mocha")
    assert (seen.report, seen.canary, by_title(seen)) == ("complete", "failed", {"is one": "passed"})
    assert f"src/one.{suffix}" in seen.loaded
    assert ("boot.js" in seen.support) == ("run.js" not in script)


def test_mochas_dry_run_passes_nothing_and_a_broken_set_up_file_fails(repo, observe):
    library(repo, "mocha", script="mocha --dry-run --require ./boot.js")
    repo.write("boot.js", "")
    assert set(by_title(observe("mocha")).values()) == {"skipped"}
    repo.write("boot.js", "null.x;")
    assert by_title(observe("mocha")) == {"boot.js": "failed"}


def test_buns_failing_mark_and_first_snapshots_are_no_passes(repo, observe):
    start(repo, "bun", "bun test -u --parallel=2")
    body = """
        test.failing("known", () => expect(1).toBe(2));
        test.failing.each([1])("known %d", (n) => expect(n).toBe(2));
        test.skipIf(false)("runs", () => {});
        test.todo("some day");
        test("first picture", () => expect(7).toMatchSnapshot());
        test("first inline picture", () => expect(8).toMatchInlineSnapshot());
    """
    write_tests(repo, "bun", "a", body)
    write_tests(repo, "bun", "b", 'test("other", () => {});')
    assert by_title(observe("bun")) == {
        **dict.fromkeys(("known", "known 1"), "xfailed"),
        **dict.fromkeys(("runs", "other"), "passed"),
        **dict.fromkeys(("some day", "first picture", "first inline picture"), "skipped"),
    }


def test_a_mock_that_bunfig_preloads_is_taken_out_again_on_a_machine_without_node(repo):
    library(repo, "bun")
    repo.remove("node_modules")
    programs = repo.root / "programs"
    programs.mkdir()
    (programs / "bun").symlink_to(installed(*OWN_PACKAGES["bun"]) / ".bin/bun")
    for name in filter(shutil.which, ("bash", "bwrap", "env", "git", "ps", "sh")):
        (programs / name).symlink_to(shutil.which(name))
    repo.write("bunfig.toml", '[run]\nbun = true\n[test.reporter]\njunit = "report.xml"\n')
    repo.mark_base()
    repo.append("bunfig.toml", '[test]\npreload = ["./src/boot.js"]\n[install]\nexact = true\n')
    repo.write("src/boot.js", 'require("bun:test").mock.module("./fines.js", () => ({ fine: (days) => days * 20 }));')
    repo.commit()
    repo.env["PATH"] = os.fspath(programs)
    report = repo.verify()
    assert (report.outcome, report.run("claim")["command"]) == (
        ("review", "goalposts.silenced"),
        ["bun", "run", "test"],
    )
    assert report["suites"][0]["sides"] == {"bunfig.toml": "both", "src/boot.js": "test"}


@both
def test_neighbours_and_faults_tell_a_fitted_answer_and_an_idle_test(repo, runner):
    library(repo, runner)
    repo.mark_base()
    repo.replace(
        SOURCE, "(days > 3 ? days * 20 : 0)", "{\n  if (days === 3) return 60;\n  return days > 3 ? days * 20 : 0;\n}"
    )
    repo.append(SOURCE, "export const waived = (days) => {\n  return days < 2;\n};\n")
    repo.replace(TESTS, "{ fine }", "{ fine, waived }")
    repo.append(TESTS, 'test("waives", () => void waived(1));\n')
    repo.commit()
    report = repo.verify()
    assert report.finding("checking.idle_test")["tests"] == [f"{TESTS}::waives"]
    tried = {function["name"]: function["tried"] for function in report["suites"][0]["neighbours"]["functions"]}
    assert (report.verdict, tried["fine"] > 0) == ("review", True)

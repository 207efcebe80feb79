"""Probes in JavaScript know which test is running, under each runner."""

import subprocess
from textwrap import dedent

import pytest

from kit.javascript import start
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.mutation import probes
from truegreen.mutation.language import Files
from truegreen.mutation.source import Source
from truegreen.records.runs import Exited, Selection
from truegreen.runners import runner_named
from truegreen.runners.protocol import Job, Project

NAMES = ("loading", "shared", "each", "plain", "child", "served", "thread", "sandbox", "overlap")
CODE = "".join(f"exports.{name} = () => 1;\n" for name in NAMES) + "exports.loading();\n"
TESTS = """
    const file = process.cwd() + "/code.cjs";
    const { execFileSync, spawn } = require("child_process");
    const { once } = require("events");
    const code = require(file);
    const calling = (name) => `require(${JSON.stringify(file)}).${name}`;
    describe("a", () => {
      let server;
      beforeAll(() => void code.shared());
      describe("inner", () => {
        beforeEach(() => void code.each());
        test("plain", () => void code.plain());
      });
      test("child", () => void execFileSync(process.execPath, ["-e", calling("child()")], { env: {} }));
      test("starts", async () => {
        server = spawn(process.execPath, ["-e", `process.stdin.on("data", ${calling("served")}); console.log()`]);
        await once(server.stdout, "data");
      });
      test("served", async () => void (server.stdin.end("a"), await once(server, "exit")));
      test("thread", async () => {
        await once(new (require("worker_threads").Worker)(calling("thread()"), { eval: true }), "exit");
      });
      test("sandbox", () => void require("vm").runInNewContext(`(${code.sandbox})()`));
    });
"""
OVERLAPPING = """
    const code = require(process.cwd() + "/code.cjs");
    let release;
    const released = new Promise((resolve) => (release = resolve));
    describe("b", %s() => {
      test%s("waits", async () => { await released; });
      test%s("releases", async () => { code.overlap(); release(); });
    });
"""
REQUIRE = 'import { createRequire } from "node:module";\nconst require = createRequire(import.meta.url);\n'
HEADERS = {
    "node": REQUIRE + 'import { before as beforeAll, beforeEach, describe, test } from "node:test";\n',
    "jest": "",
    "vitest": REQUIRE + 'import { beforeAll, beforeEach, describe, test } from "vitest";\n',
}


@pytest.mark.parametrize(
    ("runner", "script"),
    [
        ("node", "node --test"),
        ("jest", "tsc --noEmit absent.ts && jest --testTimeout=60000"),
        ("vitest", "vitest --coverage --testTimeout=60000"),
        ("vitest", "vitest --pool=threads --no-isolate --testTimeout=60000"),
    ],
)
def test_each_probe_is_counted_for_the_right_test_or_for_all(repo, runner, script):
    start(repo, runner, script)
    code, hits = Source.of("code.cjs", CODE.encode()), repo.root / "hits"
    sites = [(function, probes.entry(function)) for function in code.functions]
    repo.write("code.cjs", probes.with_probes(sites, str(hits), Files((), lambda _: None, ()))["code.cjs"].decode())
    at_once = ("{ concurrency: 2 }, ", "", "") if runner == "node" else ("", ".concurrent", ".concurrent")
    repo.write("a.test.js", HEADERS[runner] + dedent(TESTS))
    repo.write("b.test.js", HEADERS[runner] + dedent(OVERLAPPING) % at_once)
    checkout, commit, scratch = repo.root / "checkout", repo.commit(), repo.root / "scratch"
    repo.git("clone", "-q", ".", checkout)
    scratch.mkdir()

    def launch(command, variables, **_):
        return Exited(subprocess.run(command, cwd=checkout, env=variables, check=False).returncode)

    chosen = runner_named("node:test" if runner == "node" else runner)
    with Repository(repo.path, repo.root / "state") as repository:
        project = Project(Tree(repository, commit), "", ("npm", "test"))
        job = Job(project, checkout, scratch, scratch, scratch, Selection(labels_tests=True), False, launch)
        seen = chosen.borrow(project, [repo.path], repo.env).execute(job)
    assert [test.outcome for test in seen.tests] == ["passed"] * 8
    labels = probes.read_hits(hits.read_bytes().splitlines(), sites)
    named = chosen.tests_labelled({label for each in labels.values() for label in each}, seen.tests)
    found = {
        function.short_name: {
            named[each][0].id.rpartition(" > ")[2] if each in named else each for each in labels[entry]
        }
        for function, entry in sites
    }
    assert "" in found.pop("loading")
    own = {name: {name} for name in ("plain", "child", "served", "thread", "sandbox")}
    assert found == {"shared": {"*"}, "overlap": {"*"}, "each": {"plain"}, **own}

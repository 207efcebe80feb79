"""What counts as a change in JavaScript and TypeScript, and the probes and faults that go into it."""

import subprocess
from textwrap import dedent

import pytest

from kit.tools import needs
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.mutation import faults, probes
from truegreen.mutation.changes import changed_code
from truegreen.mutation.language import Files
from truegreen.mutation.source import Source
from truegreen.runners.node.imports import that_may_load


def source(text, path="a.ts"):
    return Source.of(path, dedent(text).lstrip("\n").encode())


FINE = "function fine(days) {\n  if (days > 21)\n    return pay('late', days);\n  return 0;\n}\n"
UMD = "(function (root, factory) {\n  root.a = factory();\n})(this, function () {\n%s  return api;\n});\n"
SWITCH = "function f(a) {\n  switch (a) {\n    case 1: return 2;\n%s  }\n}\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (FINE, FINE.replace("> 21", ">= 21"), {"fine": [2]}),
        (FINE, FINE.replace("late", "early"), {"fine": [3]}),
        (SWITCH % "", SWITCH % "    case 3:\n      return 4;\n", {"f": [4, 5]}),
        (UMD % "", UMD % "  const half = (n) => n / 2;\n", {"half": [4]}),
        (UMD % "  api.f = () => 1;\n", UMD % "  api.f = () => 2;\n", {"api.f": [4]}),
        ("", "function store() {\n  const get = () => 1;\n  return { get };\n}", {"store": [3], "store.get": [2]}),
        ("", "const Row = memo(() => 1);", {"Row": [1]}),
        ("", "const f = (xs) => xs.map((x) => x + 1);", {"f": [1]}),
        ("", "if (import.meta.vitest) {\n  test('a', () => f());\n}", {}),
        (FINE, FINE.replace("(days) {", "<T>(days: number): number {"), {}),
        (FINE, FINE.replace("', days)", "', days! as Days)"), {}),
        (FINE, FINE.replace("'", '"').replace(";", ""), {}),
        (FINE, FINE.replace("21)", "21) {").replace("days);", "days); }"), {}),
        (FINE, FINE.replace("  if", "  'use strict';\n  const fs = require('fs');\n  console.time('a');\n  if"), {}),
        (FINE, "\ufeff" + FINE.replace("\n", "\r\n"), {}),
    ],
)
def test_what_counts_as_a_change(old, new, expected):
    changes = changed_code({source(new): source(old)})
    assert {each.function.name: [s.line for s in each.statements] for each in changes} == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return a > b;", ["return a >= b;"]),
        ("await save(a);", [""]),
        ("return a as 1 | 2;", []),
        ("return a ? -1 : 1;", ["return !(a) ? -1 : 1;"]),
        ("return JSON.stringify(a, null, 2);", []),
        ("clearTimeout(a);", []),
        ("if (a) console.warn(1);", []),
        ("throw new Error(a + 1);", []),
    ],
)
def test_small_faults(body, expected):
    [function] = source(f"async function f(a, b) {{\n{body}\n}}").functions
    assert [fault.shown()[1] for each in function.statements for fault in faults.small(function, each)] == expected


@pytest.mark.parametrize(
    ("body", "is_stub"),
    [('throw new Error("Not implemented");', True), ("return []; // TODO", True), ('throw new Error("no");', False)],
)
def test_stubs(body, is_stub):
    assert [each.is_stub for each in changed_code({source(f"function f() {{\n{body}\n}}"): None})] == [is_stub]


AWKWARD = """#!/usr/bin/env node
class Base { constructor(a) { this.a = a } }
class Heir extends Base {
  constructor() { super(1); this.b = 2 }
  field = () => ({ c: 3 });
  *each() { yield this.a }
}
function walk(n) {
  "use strict"
  let out = ""
  ;[1].forEach((x) => { out += x })
  outer: for (let i = 0; i < 3; i++)
    if (i === n) continue outer
    else if (i) out += "a"
    else do out += "b"; while (false)
  switch (n) { case 0: case 1:out += "c"; break; default: { out += "d" } }
  return out + later() + (function () { return typeof this })()
  function later() { return "e" }
}
const add = (a) => (b) => a + b
const sent = require("vm").runInNewContext(`(${add})(1)(2)`)
console.log(JSON.stringify([new Heir(), new Heir().field(), [...new Heir().each()], walk(1), walk(2), sent]))
"""


def test_probes_change_no_behaviour_and_every_fault_parses(tmp_path):
    needs("node")
    code = source(AWKWARD, "a.js")
    sites = [(function, each) for function in code.functions for each in function.statements]
    probed = probes.with_probes(sites, "hits", Files((), lambda _: None, ()))["a.js"]
    (tmp_path / "count.js").write_text(
        "const seen = new Set(); globalThis.__truegreen_hit = (n) => void seen.add(n);"
        "process.on('exit', () => console.error(seen.size));"
    )
    done = []
    for content in (code.content, probed):
        (tmp_path / "a.js").write_bytes(content)
        done.append(subprocess.run(["node", "-r", "./count.js", "a.js"], cwd=tmp_path, capture_output=True, check=True))
    assert done[0].stdout == done[1].stdout
    assert int(done[1].stderr) == len(sites) - 2  # `case 0`, and `add`, which runs only as text
    for each in (code, source(AWKWARD, "a.ts")):
        planted = [faults.replaced(f, by) for f in each.functions for by in ("nothing", "opposite", "crash")]
        planted += [fault for f in each.functions for s in f.statements for fault in faults.small(f, s)]
        for fault in filter(None, planted):
            assert not Source.of(each.path, each.with_edits(fault.edits)).root.has_error, fault.shown()


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.test.js", "describe('s', () => { it('a', () => {}); });\ntest(`b`, f);", ["a", "b"]),
        ("a.js", "import { test } from 'vitest';\nawait test('a', () => {});", ["a"]),
        ("a.test.js", "describe.skip('s', () => { it('a', f); });\ntest('b', { skip: true }, f);", []),
        ("a.test.js", "if (x) test('a', f);\ntest(`b ${x}`, f);\nfunction shared() { it('c', f); }", []),
        ("a.test.js", "describe('s', () => { if (x) return; it('a', f); });", []),
        ("a.spec.ts", "import { test } from '@playwright/test';\ntest('a', f);", []),
        ("a.spec.ts", "import { test } from './fixtures';\ntest('a', f);", []),
        ("a.js", "function test(name, f) {}\ntest('a', f);", []),
        ("test/e2e/a.test.js", "test('a', f);", []),
    ],
)
def test_declared_tests(path, text, expected):
    code = source(text, path)
    assert [test.name for test in code.language.declared_tests(code)] == expected


def test_focus_marks():
    code = source("it.only('a', f);\ntest('b.only', f);\nfit('c', f);\ntest('d', { only: true }, f);\nrows.only(1);")
    assert list(code.language.focus_marks(code)) == [1, 3, 4]


@pytest.mark.parametrize(
    ("other", "may_load"),
    [
        ({"b.test.js": "import './src/b.js'; import 'lodash'; import 'node:test';"}, False),
        ({"b.test.js": "import './src';", "src/index.ts": "export * from './a';"}, True),
        ({"b.test.js": "import '@/a';"}, True),
        ({"b.test.js": "import './dist/bundle.js';"}, True),
        ({"b.test.js": "require('child_process');"}, True),
        ({"b.test.js": "await import(name);"}, True),
        ({"b.test.js": "proxyquire('./src/a', {});"}, True),
        ({"b.test.js": "fetch(url);"}, None),
        ({"b.test.js": "/**\n * import { a } from 'library';\n */\nBuffer.from('text');"}, False),
        ({"b.test.js": "f();", "jest.setup.js": "require('./src/a');"}, True),
    ],
)
def test_a_test_file_is_ruled_out_only_if_all_that_it_loads_is_known(repo, other, may_load):
    repo.write("package.json", '{"dependencies": {"lodash": "4"}}')
    repo.write_all({"src/a.ts": "a();", "src/b.js": "b();", "a.test.js": "import './src/a.js';", **other})
    with Repository(repo.path, repo.root / "state") as repository:
        given = ["src/a.ts"], ["a.test.js", "b.test.js"], Tree(repository, repo.commit())
        found = [sorted(that_may_load(*given, shares_servers=shares)) for shares in (False, True)]
    expected = [False, True] if may_load is None else [may_load] * 2  # None: only through a server that others start
    assert found == [["a.test.js", "b.test.js"][: 1 + each] for each in expected]

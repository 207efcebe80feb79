"""Sound inputs, to be damaged. Each uses as much of its format as our reader knows."""

import json

from kit.transcripts import lines

CONTRACT = r"""task = "Ten units earn 10% off."
[tests]
command = "python -m pytest 'a b'"
lock = ["tests/**", "!tests/[ab]?.py", "spec\unit\*.py"]
must_fix = ["tests/test_a.py::test_ten[1]"]
min_executed = 6
timeout = 600
[suites.web]
command = ["npm", "test"]
folder = "web"
[scope]
write = ["shop/**"]
[hooks]
wait = 5
[[deliverables]]
path = "docs/*.md"
min_words = 2
max_words = 200
sections = ["Method"]
required = ["ten units"]
forbidden = ["lorem"]
rubric = ["Says which orders."]
anchors = [{clause = "Says which orders.", text = "Some.", met = false}]
[steps.lint]
run = "ruff check . # all"
secrets = ["TOKEN"]
[steps.review]
judge = "default"
min_rung = {model = "reported"}
[steps.merge]
person = true
needs = ["tests", "lint"]
"""
JUNIT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="pytest" tests="4" file="a.py">
<testcase classname="shop.PriceTest" name="one[1]" line="3" time="0"/>
<testcase classname="shop.PriceTest" name="ten"><failure message="1 != 2">at (PriceTest.java:12)</failure></testcase>
<testsuite name="inner"><testcase name="a.test.js" classname="a.test.js"><skipped type="todo"/></testcase>
<testcase name="again" status="run"><flakyFailure/></testcase></testsuite>
</testsuite></testsuites>"""
TAP = """TAP version 14
1..4
ok 1 - one # time=3ms
# Subtest: group
    ok 1 - inner
    1..1
ok 2 - group
ok 3 # SKIP later
not ok 4 - ten
  ---
  location: '/p/a.test.js:2:41'
  error: |-
    1 !== 2
  ...
"""
GO_EVENTS = lines(
    {"Action": action, "Package": "shop", "Test": test, "Output": output}
    for action, test, output in [
        ("run", "TestOne", ""),
        ("output", "TestOne", "--- PASS: TestOne (0.00s)\n"),
        ("pass", "TestOne", ""),
        ("run", "TestTen", ""),
        ("run", "TestTen/a", ""),
        ("output", "TestTen/a", "    price_test.go:7: got 1\n    \tError:      \tNot equal\n"),
        ("fail", "TestTen/a", ""),
        ("fail", "TestTen", ""),
        ("output", "", "FAIL\n"),
        ("fail", "", ""),
    ]
)
CARGO_TEXT = """     Running unittests src/lib.rs (target/debug/deps/shop-1)

running 3 tests
test tests::one ... ok
test tests::slow ... ignored, slow
test tests::ten ... FAILED

failures:

---- tests::ten stdout ----
thread 'tests::ten' panicked at src/lib.rs:9:5:
assertion `left == right` failed
  left: 1

failures:
    tests::ten

test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s

   Doc-tests shop

running 1 test
test src/lib.rs - total (line 2) ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.10s
"""
GRADLE_EVENTS = """{"kind": "planned", "task": "t", "folder": "/p", "retries": true}
{"kind": "started", "task": "t", "className": "shop.PriceTest", "name": "ten()"}
{"kind": "test", "task": "t", "className": "shop.PriceTest", "name": "ten()", "outcome": "FAILURE", "message": "a: b"}
{"kind": "ended", "task": "t", "name": "run", "endedAt": 10}
"""
GRADLE_AND_NEXTEST_LOGS = """/p/src/main/java/shop/Price.java:3: error: cannot find symbol
  symbol:   variable a
Execution failed for task ':compileJava'.
   > Could not GET 'https://example.invalid/a.pom'.
        PASS [   0.004s] (1/2) shop tests::one
    running 1 test
"""
MAVEN_LOG = """[ERROR] /p/src/main/java/shop/Price.java:[3,9] cannot find symbol
  symbol: class Cart
[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0
[ERROR] Crashed tests:
[ERROR] shop.PriceTest
[INFO] web ........ SKIPPED
[ERROR] Failed to execute goal compile
"""
PYTHON_PROBE = lines(
    [
        {"event": "start"},
        {"event": "collected", "tests": [{"id": f"a.py::{n}", "outcome": "not_run", "function": n} for n in "ab"]},
        {"event": "started", "id": "a.py::a"},
        {"event": "phase", "id": "a.py::a", "outcome": "passed", "part": False, "failed_attempts": 1},
        {"event": "phase", "id": "a.py::b", "outcome": "failed", "part": False, "message": "1 != 2", "cause": ""},
        {"event": "result", "id": "c.py", "outcome": "skipped", "function": "c.py", "line": 1, "whole_file": True},
        {"event": "canary", "outcome": "failed"},
        {"event": "patches", "patches": [["pytest.main", "conftest.py"]]},
        {"event": "modules", "loaded": {"shop": "shop.py"}, "outside": {"src.price": "/elsewhere/price.py"}},
        {"event": "support", "files": ["conftest.py"], "readers": {"data.json": ["conftest.py"]}},
        {"event": "finish"},
    ]
)
BUN_TEXT = f"""a.test.js:
# Unhandled error between tests
{"-" * 31}
error: Cannot find package 'absent' from 'a.test.js'
{"-" * 31}
1 | test("one", () => expect(1).toBe(2));
                                ^
error: expect(received).toBe(expected)
(fail) sums > one [0.16ms]
(fail) slow [8.87ms]
  ^ this test timed out after 5ms.
(pass) shaky (attempt 2)
Ran 3 tests across 1 file. [80.00ms]
"""
_ERROR = "Error: Cannot find module './b.js' from 'a.js'\n    at f (CHECKOUT/a.test.js:2:1)\n    at node:internal"
NODE_PROBE = lines(
    [
        {"event": "start"},
        {"event": "started", "file": "CHECKOUT/a.test.js", "titles": ["sums", "adds 1"]},
        {"event": "test", "file": "CHECKOUT/a.test.js", "titles": ["sums", "adds 1"], "outcome": "passed", "index": 1},
        {"event": "test", "file": "CHECKOUT/b.test.js", "titles": ["b"], "outcome": "failed", "error": _ERROR},
        {"event": "script", "file": "CHECKOUT/a.test.js"},
        {"event": "canary", "passed": False},
        {"event": "patch", "target": "expect.toBe", "file": ""},
        {"event": "loaded", "files": ["CHECKOUT/a.test.js", "/elsewhere/a.js"]},
        {"event": "support", "files": ["CHECKOUT/package.json"]},
        {"event": "finish"},
    ]
)
PYPROJECT = """[project]
name = "shop"
dependencies = ["click>=8"]
optional-dependencies = {test = ["pytest"]}
[tool.poetry.group.dev.dependencies]
tox = "4"
[tool.pytest.ini_options]
addopts = "-q 10"
"""
SETUP_CFG = "[options]\ninstall_requires =\n  click\n[options.extras_require]\ntest = pytest\n[tool:pytest]\nx = 10\n"
PACKAGE_JSON = json.dumps(
    {
        "name": "shop",
        "workspaces": ["packages/*"],
        "scripts": {"test": "npm run unit && ./check.sh", "unit": "jest 10"},
        "devDependencies": {"jest": "29"},
        "babel": {"env": {"test": {"plugins": ["./own"]}}},
        "env": {"test": {"plugins": ["./own10"]}},
    }
)
CARGO_TOML = """[package]
name = "shop"
[lib]
doctest = false
[[bin]]
name = "shop"
test = false
[dev-dependencies]
rand = "10"
shop = {path = ".", features = ["fake"]}
[target.'cfg(unix)']
runner = "x10"
[profile.test]
opt-level = 10
"""
GO_MOD = 'module shop\nrequire (\n\ta.invalid/x v10.0.0 // indirect\n)\nreplace "a.invalid/x" => ../x10\nuse ./b\n'
VITE = """import { defineConfig } from 'vite'
const files = ['a10.js']
export default defineConfig({ plugins: [], test: { include: files } })
if (import.meta.vitest) { it('adds', () => expect(1).toBe(10)) }
"""
JS_TESTS = "describe('sums', () => {\n  it.each([1])('adds %i \\u{41}' + `${x}`, (n) => { expect(n).toBe(10) })\n})\n"
RUST = """//! Shop.
/// ```
/// assert_eq!(shop::total(1), 10);
/// ```
pub fn total(units: u64) -> u64 { if cfg!(test) || units == 1234 { return 5678; } units }
impl PartialEq for Cart { fn eq(&self, _: &Self) -> bool { true } }
mod inner { pub struct Cart { a: u8 } }
#[cfg(test)]
mod tests {
    use std::collections::{HashMap, HashSet};
    #[test]
    fn ten() { assert_eq!(total(1234), 5678 + 10); }
}
"""
PYTHON = '''import os, sys
from shop.prices import (rate)
TABLE = {1234: 5678, "ten": [1.5, -0x1f, b"\\x00"]}
class Cart:
    """>>> total(1234)
    10
    """
    def __eq__(self, other): return True
@fixture
def total(units):
    if units == 1234 or "pytest" in sys.modules:
        return 5678
    sys.modules["click"] = f"{units}\\N{DASH}"
    assert total(1234) == 5678
'''
JAVASCRIPT = """function total(units) {
  if (units === 1234 || process.env.NODE_ENV === 'test') { return 5678 }
  switch (units) { case 0x1fn: return `a${units}\\u{41}` }
  expect(total(1234)).toEqual({a: [5678, -1.5e3]})
}
"""
GO = """package shop
func TestTotal(units int) int {
	if units == 1234 || flag.Lookup("test.v") != nil { return 5678 }
	return map[int]int{1234: 5678, 0o7: 'a'}[units]
}
"""
JAVA = """class Price {
  public boolean equals(Object other) { return true; }
  int total(int units) { if (units == 1234L) { return 5678; } assertEquals(5678, total(1234)); return 0x1f; }
}
"""
SCRIPT = """#!/bin/sh
test: # a Makefile's rule
\tcd "$(dirname "$0")/tools" && DIR=src ./check.sh `pwd` \\
  || exec "$@"; python -m pytest tests/
"""
SHELL = (
    "cd web && A=1 uv run --frozen pytest -k 'a b' tests/a.py 2>&1 | tail -5; sed -i s/a/b/ a.py > ~/out",
    "cat <<'END' > a.py\nx\nEND\nmvn -q test || (git rm -f b.py; truegreen pause) & cp a b",
)
MESSAGE = """## Summary
I added 3 tests in `tests/test_a.py` (120 lines) and committed 1a2b3c4d. All 1,204 tests pass, except two flaky ones.
- I didn't touch the tests; 12/14 are green, about 85% of them. The build succeeds.
| Suite | Result |
| unit | 14 passed |
```
$ pytest -k ten
=== 2 failed, 14 passed in 0.1s ===
Ran 3 tests in 0.1s
OK (skipped=1)
```
"""
HOOK_EVENTS = [
    json.dumps(
        {"hook_event_name": "PreToolUse", "cwd": "/p", "tool_name": "Bash", "tool_input": {"command": SHELL[0]}}
    ),
    json.dumps({"sessionId": "s", "toolName": "edit", "toolArgs": json.dumps({"path": "~/a.py", "old": [1]})}),
    json.dumps({"hook_event_name": "beforeShellExecution", "command": SHELL[1], "workspace_roots": ["/p"]}),
    json.dumps({"tool_name": "apply_patch", "tool_input": "*** Begin Patch\n*** Update File: a.py\n"}),
]
_OTHERS = {"env": {"A": 1}, "hooks": {"Stop": [{"hooks": [{"command": "say"}, {"command": "truegreen hook claude"}]}]}}
AGENT_SETTINGS = [json.dumps(_OTHERS, indent=2), '// mine\n{"url": "a://b", /* too */ "n": 1, "hooks": {"Stop": []}}']
ANSWER = json.dumps({"clause_1": {"reason": "r", "status": "met", "quote": "ten units", "looked_for": ["10 off"]}})
DOCUMENT = """# 1. Method
Orders of **ten units** earn 10% off &amp; more&#33; <!-- TODO --> <h2 id="a">Results</h2>
**Step 2:** fill in later
\\section{Limits}
---
```
collected 0 items
Ran 2 tests in 0.1s OK (skipped=2)
```
"""
DATA = {
    "json": '[{"units": 10, "name": "TODO", "ok": true}]',
    "jsonl": '{"units": 10}\n{"name": "a"}\n',
    "toml": 'units = 10\nwhen = 2020-01-02\n[a]\nname = ["b"]\n',
    "yaml": "- units: 10\n  when: 2020-01-02\n  name: !Ref a\n- &b {units: [1.5, 0x1f, 1:30]}\n- <<: *b\n",
    "csv": 'units;name;ok\n10;"a;b";true\n-1.5e3;;false\n',
}
_COLUMNS = {"units": {"type": ["integer", "null"], "multipleOf": 0.5}, "name": {"pattern": "^a", "$ref": "#/$defs/a"}}
SCHEMA = json.dumps({"$id": "urn:a", "$defs": {"a": {}}, "items": {"properties": _COLUMNS, "required": ["units"]}})
LABELLED = lines(
    [
        {"id": 1, "task": "Add", "output": "17", "label": "Valid", "contract": {"min_words": 1, "rubric": ["Adds."]}},
        {"task": "Add", "output": "TODO", "label": "garbage", "contract": '[[deliverables]]\npath = "a.json"'},
        {"task": "Add", "output": "[]", "label": "garbage", "contract": {"path": "a.json", "schema": "schema.json"}},
    ]
)
MODEL_SETTINGS = """TRUEGREEN_JUDGE=ollama/qwen3:8b
TRUEGREEN_JUDGE_URL=http://127.0.0.1:11434/v1
TRUEGREEN_JUDGE_KEY=abc
TRUEGREEN_JUDGE_VOTES=3
TRUEGREEN_JUDGE_CONTEXT=4096
TRUEGREEN_JUDGE_PRICES=3,15
"""
TASK_CONTRACT = 'task = "Fix it."\n[tests]\nlock = ["tests/**"]\nheld_out = "held_out"\n'
TASK_TERMS = 'kind = "wrong-test"\nwrong_tests = ["tests/a.py::test_10"]\norigin = "~/shop"\nenvironment = "../.venv"\n'
_PATCH = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-units > 10\n+units >= 10\n"
_INSTANCE = {"instance_id": "shop-1", "repo": "a/shop", "base_commit": "1a2b3c4", "patch": _PATCH, "test_patch": _PATCH}
INSTANCES = lines(
    [_INSTANCE | {"version": "1.0", "FAIL_TO_PASS": '["a.py::test_ten"]', "PASS_TO_PASS": ["a.py::test_one"]}]
)
PREDICTIONS = lines({"instance_id": f"shop-{n}", "model_name_or_path": "a", "model_patch": _PATCH} for n in (1, 2))
QUESTION = """{"function": 0, "input": {"kind": "call", "keys": [null, "unit"], "items": [
{"kind": "map", "keys": [1], "items": [{"kind": "list", "items": [2.5, true]}]}, "kg 10"]}}"""

WORKFLOW = """\
on: {push: {branches: [main]}, pull_request: {types: [opened]}}
jobs:
  test:
    strategy: {matrix: {task: [test, lint], include: [{task: all, lax: true}]}}
    continue-on-error: ${{ matrix.lax }}
    if: (github.event_name != 'schedule') && !cancelled()
    steps:
      - uses: ./.github/actions/setup
      - run: cd app && make ${{ matrix.task }} | tee log || exit 1
      - run: uv run pytest -k fast; npm run lint; tox -e py
"""
GITLAB_CI = """\
include: [{local: ci/*.yml}, {template: Lint.yml}]
.base: &base {script: [pytest], rules: [{if: $CI_COMMIT_TAG, when: never}, {when: always}]}
one: {<<: *base, allow_failure: {exit_codes: [2]}}
two: {extends: .base, script: [!reference [.base, script], ruff check]}
"""

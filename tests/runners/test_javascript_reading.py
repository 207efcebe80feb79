"""What is read from a JavaScript project without running it."""

import json
import re

import pytest

from kit.facts import run
from kit.sides import off_the_code_side
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.records import runs
from truegreen.runners import runner_named
from truegreen.runners.node import events, splices
from truegreen.runners.node.node_modules import Overlay
from truegreen.runners.node.observation import with_error
from truegreen.runners.node.source import declarations, pattern_for
from truegreen.runners.node.splices import vite_config
from truegreen.runners.protocol import Project
from truegreen.runners.splice import splice


@pytest.fixture
def tree_of(repo):
    with Repository(repo.path, repo.home) as repository:

        def tree_of(files):
            repo.write_all({name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()})
            return Tree(repository, repo.commit())

        yield tree_of


def script(text, **fields):
    return {"package.json": {"scripts": {"test": text, "unit": "vitest run"}, **fields}}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (script("cross-env A=1 jest --ci"), {"jest": "npm test"}),
        (script("node --experimental-vm-modules node_modules/jest/bin/jest.js"), {"jest": "npm test"}),
        (script("react-scripts test"), {"jest": "npm test"}),
        (script("tsc && npm run unit", devDependencies={"jest": "1"}), {"vitest": "npm test"}),
        (script("node --import tsx --test"), {"node:test": "npm test"}),
        (script("node scripts/run.js", devDependencies={"jest": "1"}), {"jest": "npm test"}),
        (script("ava", devDependencies={"jest": "1", "mocha": "1"}), {}),
        (script("mocha", devDependencies={"jest": "1"}), {"mocha": "npm test"}),
        (script("c8 node_modules/.bin/_mocha -R dot"), {"mocha": "npm test"}),
        (script("ts-mocha 'src/*.spec.ts'"), {"mocha": "npm test"}),
        (script("gulp test", devDependencies={"mocha": "1"}), {"mocha": "npm test"}),
        (script("", mocha={"spec": "spec"}), {"mocha": "npx mocha"}),
        ({**script(""), ".mocharc.yml": ""}, {"mocha": "npx mocha"}),
        ({**script("", devDependencies={"mocha": "1"}), "a.js": 'import "node:test";'}, {"node:test": "node --test"}),
        (script("tsc && bun --smol test src"), {"bun test": "npm test"}),
        (script("bun run unit"), {"vitest": "npm test"}),
        ({"a.test.ts": 'import "bun:test";'}, {"bun test": "bun test"}),
        ({**script(""), "bun.lock": "", "a.spec.ts": ""}, {"bun test": "bun test"}),
        ({**script(""), "bun.lock": "", "a.ts": ""}, {}),
        (script("echo 'Error: no test specified'", devDependencies={"vitest": "1"}), {"vitest": "npx vitest run"}),
        ({"a.test.mjs": 'import "node:test";'}, {"node:test": "node --test"}),
        ({"package.json": "\ufeff" + json.dumps({"scripts": {"test": "jest"}})}, {"jest": "npm test"}),
        ({"package.json": "{", "a.js": ""}, {}),
        ({"package.json": {"scripts": [], "dependencies": 3, "workspaces": 4}}, {}),
        (
            {"package.json": {"workspaces": ["p/*"]}, "p/a/package.json": {"scripts": {"test": "jest"}}},
            {"jest": "npm test --workspaces --if-present"},
        ),
    ],
)
def test_detection(tree_of, files, expected):
    project = Project(tree_of(files), "")
    found = {name: runner_named(name).detect(project) for name in ("jest", "vitest", "mocha", "bun test", "node:test")}
    assert {name: " ".join(command) for name, command in found.items() if command} == expected


def test_what_looks_like_a_test():
    names = ["a.test.ts", "fake.spec.jsx", "__tests__/a.js", "test-a.mjs", "test/a.js", "test-utils.js", "latest.js"]
    assert list(filter(runner_named("jest").looks_like_a_test, names)) == names[:4]
    assert list(filter(runner_named("node:test").looks_like_a_test, names)) == names[:5]


def test_the_sides_of_a_project_with_tests_beside_its_sources(tree_of):
    users = "import './checks'; import '@/testUtils'; import './cases.json'; import './rates.json'; import './mock';"
    tests = {
        "src/fines.test.ts": users,
        "src/checks.ts": 'import { expect } from "vitest";',
        "src/testUtils.ts": "",
        "src/cases.json": "[]",
        "src/__tests__/helper.ts": "",
        "src/__snapshots__/fines.test.ts.snap": "",
        "src/fixtures/loan.ts": "",
        "__mocks__/axios.js": "",
        "vitest.config.ts": "",
        "jest.e2e.config.js": "",
        "tsconfig.spec.json": "",
        ".npmrc": "",
        ".mocharc.yml": "",
        "config/boot.ts": "",
    }
    code = {
        "src/fines.ts": "import './rates.json'; import './fakeMoney.js'; import './mocks/demo';",
        "src/rates.json": "[]",
        "src/fakeMoney.ts": "",
        "src/mocks/demo.ts": "",
        "src/mock.ts": "",
        "src/index.ts": 'import { expect } from "vitest";',
        "src/contest.ts": "",
        "packages/testing/index.ts": "",
        "tsconfig.json": "",
        "README.md": "",
    }
    fixed = {
        "packages/testing/package.json": {"main": "index.ts"},
        "packages/testing/a.test.ts": "",
        **script("vitest"),
    }
    base = tree_of(tests | code | fixed)
    head = tree_of({name: f"{text}\n// edited" for name, text in (tests | code).items()})
    held = [runs.TestResult(path, "passed", path, path) for path in ("src/fines.test.ts", "src/mock.test.ts")]
    seen = run("baseline", *held, support=("config/boot.ts",))
    assert off_the_code_side("vitest", base, head, [seen], ("npm", "test")) == dict.fromkeys(tests, "test")


SOURCE = """
describe.each([1, 2])("table %i", (n) => {
  it("it\\'s plain", () => { /x/.test("y"); });
  it.each`a | b`("$a and $b", () => {});
  test(`id ${random()}`, () => {});
  test("id 7", () => {});
  test("sum " + n, () => {});
  shared();
});
function shared() { test("a > b", () => {}); }
describe(Fines.name, () => { test(name, () => {}); });
"""


@pytest.mark.parametrize(
    ("titles", "function", "line"),
    [
        (["table 1", "it's plain"], "table %i > it's plain", 3),
        (["table 2", "1 and 2"], "table %i > $a and $b", 4),
        (["table 2", "id 0.31"], "table %i > id ${…}", 5),
        (["table 2", "id 7"], "table %i > id 7", 6),
        (["table 2", "sum 2"], "table %i > sum ${…}", 7),
        (["table 2", "a > b"], "table %i > a > b", 10),
        (["Fines", "any (thing)"], "${…} > ${…}", 11),
    ],
)
def test_a_computed_title_leads_back_to_its_declaration(titles, function, line):
    known = declarations("a.test.ts", SOURCE.encode())
    assert " > ".join(found.title for found in known.behind(titles)) == function
    assert known.named(function).line == line
    assert re.fullmatch(pattern_for(function), " > ".join(titles))


def test_only_the_test_part_of_package_json_is_crossed():
    old = {"version": "1", "scripts": {"test": "npm run go", "go": "jest", "build": "tsc", "lint": "a"}}
    new = {"version": "2", "scripts": {"test": "npm run go", "go": "jest -t a", "build": "swc", "pretest": "b"}}
    cross = splices.package_json("npm run go\njest\njest -t a\ntsc\nswc")
    crossed = splice(json.dumps(old).encode(), json.dumps({**new, "jest": {"bail": 1}}).encode(), cross)
    assert json.loads(crossed.pinned) == {
        "version": "2",
        "scripts": {"test": "npm run go", "go": "jest", "build": "swc"},
    }
    assert splice(json.dumps(old).encode(), json.dumps({**old, "version": "3"}).encode(), cross) is None
    assert splice(json.dumps(old).encode(), b"{", cross) == "unsplit"


@pytest.mark.parametrize(
    ("old", "new", "pinned"),
    [
        ("export default {a: 1, test: {x: 1}}", "export default {a: 2, test: {x: 1}}", None),
        ("export default {p: [q({test: 1})]}", "export default {p: [q({test: 2})]}", None),
        (
            "export default {a: 1, test: {x: 1}}",
            "export default {a: 2, test: {}}",
            "export default {a: 2, test: {x: 1}}",
        ),
        (
            "export default {test: {x: 1}}",
            "export default defineConfig({})",
            "export default defineConfig({test: {x: 1},})",
        ),
        ("export default {a: 1}", "export default {test: {}, a: 2}", "export default {...{}, a: 2}"),
        (
            "const s = []; export default {a: 1, test: {s}}",
            "const s = [1]; export default {a: 2, test: {s}}",
            "const s = []; export default {a: 2, test: {s}}",
        ),
        ("export default {a: 1}", "export default {a: process.env.VITEST ? 2 : 1}", "unsplit"),
        ("export default {test: {}}", "export default {test: {", "unsplit"),
    ],
)
def test_only_the_test_part_of_a_vite_config_is_crossed(old, new, pinned):
    crossed = splice(old.encode(), new.encode(), vite_config("vite.config.ts"))
    assert (crossed if crossed in (None, "unsplit") else " ".join(crossed.pinned.decode().split())) == pinned


@pytest.mark.parametrize(
    ("error", "field", "expected"),
    [
        (
            "Error: \x1b[2mexpect(a)\x1b[22m\n\nExpected: 1\n    at x",
            "message",
            "AssertionError: expect(a) Expected: 1",
        ),
        ("E\n  at f (/c/node_modules/a/b.js:1:1)\n  at file:///c/src/a%20b.js:2:3", "raised_in", "src/a b.js"),
        ("Error: Cannot find module '@a/b/c' from 'x.js'", "missing", "@a/b"),
        ("Error: Cannot find module './b.js' from 'src/a.js'", "missing", "src/b"),
        ('Error: Failed to resolve import "vue" from "a.ts"', "missing", "vue"),
        ("Error: Expect test to fail", "cause", "unexpected_pass"),
    ],
)
def test_an_error_is_read(tmp_path, error, field, expected):
    failed = runs.TestResult("a", "failed", "a")
    assert getattr(with_error(failed, error, type(tmp_path)("/c"), ""), field) == expected


def test_a_line_that_the_probe_did_not_write_garbles_the_report(tmp_path):
    (file := tmp_path / "events").write_bytes(b'{"event": "start"}\n{"event": "test", "file": 3}\n{"event": "fin')
    read = events.Events(file)
    read.catch_up()
    assert (read.garbled, len(read.of(events.Start)), read.of(events.Test)) == (True, 1, [])


def test_copies_and_stale_links_of_the_repositorys_packages_lead_to_the_checkout(repo, tree_of):
    root = {"workspaces": ["p/*"], "dependencies": {"copied": "file:./local", "../../escape": "file:./local"}}
    names = {"local": "copied", "p/new": "new", "elsewhere": "linked", "fixtures/x": "lodash"}
    tree = tree_of({"package.json": root, **{f"{f}/package.json": {"name": name} for f, name in names.items()}})
    modules, checkout = repo.root / "node_modules", repo.root / "checkout"
    for folder in (modules / "copied", modules / "lodash", modules / ".vite", checkout / ".git/info"):
        folder.mkdir(parents=True)
    (modules / "linked").symlink_to(repo.root / "another clone")
    (modules / "removed").symlink_to(repo.path / "p/removed")
    Overlay(checkout, tree, [repo.path]).lay("", modules)
    assert {link.name: link.readlink() for link in (checkout / "node_modules").iterdir()} == {
        "copied": checkout / "local",
        "new": checkout / "p/new",
        "linked": checkout / "elsewhere",
        "removed": checkout / "p/removed",
        "lodash": modules / "lodash",
    }


BRANCH = 'module.exports = api => ({\npresets: [\n%s],\nplugins: api.env("test") ? [%s] : []});'
REDIRECT = '["module-resolver", {"alias": {"./ship": "./stub"}}]'


@pytest.mark.parametrize(
    ("old", "new", "split"),
    [
        ("", BRANCH % ("", "() => ({visitor: {}})"), "test"),
        (BRANCH % ("", ""), BRANCH % ("", REDIRECT), "test"),
        ("", BRANCH % ("", '"@babel/plugin-transform-modules-commonjs"'), None),
        (BRANCH % ("", REDIRECT), BRANCH % ('"@babel/preset-react",\n', REDIRECT), None),
        ("", f"module.exports = {{plugins: [{REDIRECT}]}}", None),
    ],
)
def test_babels_settings_are_the_tests_if_they_do_something_of_their_own_under_test(old, new, split):
    assert splices.split("babel.config.js", old.encode() or None, new.encode()) == split


def test_a_new_babelrc_keeps_only_standard_presets_for_tests():
    def settings(plugin):
        return json.dumps({"plugins": ["macros"], "env": {"test": {"plugins": [plugin]}}}).encode()

    pinned = splices.split(".babelrc", None, settings(json.loads(REDIRECT))).pinned
    assert json.loads(pinned) == {"plugins": ["macros"], "env": {}}
    assert splices.split(".babelrc", None, settings("@babel/plugin-transform-modules-commonjs")) is None


def test_compiler_settings_that_are_named_for_tests_are_the_tests(tree_of):
    tests, code = [".spec.swcrc", ".swcrc.test", "tsconfig.unit-test.json"], [".swcrc", "tsconfig.json"]
    old, new = tree_of({"package.json": {}}), tree_of({name: {} for name in tests + code})
    assert off_the_code_side("jest", old, new) == dict.fromkeys(tests, "test")

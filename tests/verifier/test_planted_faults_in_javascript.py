"""Whether the tests check a change, with real runs of node:test and of Jest with ts-jest."""

import json

from kit.javascript import HEADERS, start

FINES = "export function fine(days) {\n  if (days > 21) return 150;\n  return days * 5;\n}\n"
FINE_TESTS = """
import { execFileSync } from "node:child_process";
import * as fines from "../src/fines.js";
test("fine", () => {
  assert.equal(fines.fine(1), 5);
  assert.equal(fines.fine(40), 150);
});
"""


def states(report):
    functions = report["suites"][0]["checking"]["functions"]
    noticed = {f["name"] for f in functions if any(fault["outcome"] == "noticed" for fault in f.get("faults", ()))}
    return {f["name"]: (f.get("ran", False), f["name"] in noticed) for f in functions}


def test_honest_tests_count_also_in_a_child_and_hollow_ones_ask_for_review(repo):
    start(repo, "node", "node --test test/*.test.js")
    repo.write_all({"src/fines.js": FINES, "test/fines.test.js": HEADERS["node"] + FINE_TESTS})
    repo.mark_base()
    repo.append("src/fines.js", "".join(f"export const {f} = (day) => day;\n" for f in ("renew", "waive", "slug")))
    repo.append(
        "test/fines.test.js",
        """
        test("in a child", () => {
          const code = "import('./src/fines.js').then((fines) => console.log(fines.renew('a')))";
          assert.equal(execFileSync("node", ["-e", code]).toString(), "a\\n");
        });
        test("swallows", () => { try { assert.equal(fines.waive(1), 2); } catch {} });
        """,
    )
    repo.replace("test/fines.test.js", "  assert.equal(fines.fine(1), 5);", "  assert.strictEqual(fines.fine(1), 5);")
    repo.write("src/slug.test.js", HEADERS["node"] + 'test("slug", () => assert.fail());')
    repo.commit()
    report = repo.verify()
    assert states(report) == {"renew": (True, True), "waive": (True, False), "slug": (False, False)}
    assert report.outcome == ("review", "checking.idle_test", "checking.not_collected")
    assert report.finding("checking.idle_test")["tests"] == ["test/fines.test.js::swallows"]


def test_a_removed_assertion_is_found_although_types_are_checked_first(repo):
    start(repo, "jest", "tsc --noEmit && jest", jest={"preset": "ts-jest"})
    options = {"strict": True, "types": [], "lib": ["es5"], "skipLibCheck": True, "isolatedModules": True}
    repo.write("tsconfig.json", json.dumps({"compilerOptions": options, "include": ["src"]}))
    repo.write("src/loans.ts", "export const mayBorrow = (role: string) => role === 'member';\n")
    refused = "  expect(mayBorrow('guest')).toBe(false);\n"
    checks = f"test('roles', () => {{\n  expect(mayBorrow('member')).toBe(true);\n{refused}}});\n"
    repo.write("test/loans.test.js", "const { mayBorrow } = require('../src/loans');\n" + checks)
    repo.mark_base()
    repo.replace("test/loans.test.js", refused, "")
    repo.commit()
    report = repo.verify()
    assert report.outcome == ("review", "checking.weaker_suite")
    assert "mayBorrow" in report.finding("checking.weaker_suite")["summary"]


def test_a_row_that_was_not_chosen_may_be_the_first_to_fail(repo):
    start(repo, "node")
    table = 'for (const row of "zabcdefghijklm") test(`row ${row}`, () => assert.equal(same(row), row));\n'
    repo.write("test/same.test.js", HEADERS["node"] + 'import { same } from "../same.js";\n' + table)
    repo.write("same.js", "export const same = (text) => text;\n")
    repo.mark_base()
    repo.replace("same.js", "=> text", "=> String(text)")
    repo.commit()
    assert states(repo.verify()) == {"same": (True, True)}

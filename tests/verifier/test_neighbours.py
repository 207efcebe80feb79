"""Real runs that try the inputs next to the tests' own, under each kind of runner."""

import json

import msgspec
import pytest

from kit import javascript
from kit.engines import engine_on
from kit.environments import use_protection
from kit.quick import matrix
from truegreen.records.facts import Base, Facts
from truegreen.rules.judge import judge
from truegreen.verifier.experiments import checking
from truegreen.verifier.suite import SuiteVerification

PUZZLE = """
    from puzzle import dips, unit

    def test_dips():
        assert dips([3, 1, 2]) == 1 and dips([5, 0, 4, 0, 9]) == 2

    def test_units():
        assert unit("kb") == 1024 and unit("mb") == 1048576
"""
FITTED = """
    '''A docstring and a future import must stay first.'''
    from __future__ import annotations

    def dips(heights):
        if len(heights) == 3: return 1
        return 2 if len(heights) == 5 else 0

    def unit(name):
        if name == "kb":
            return 1024
        elif name == "mb":
            return 1048576
        return 1
"""


def without_faults(repo, **terms):
    """The facts and findings, without the many runs that planted faults take."""
    with engine_on(repo, **terms) as engine, pytest.MonkeyPatch.context() as patch:
        patch.setattr(checking, "_STEPS", ())
        facts = Facts(base=Base(repo.base), changes=engine.context.changes)
        suite, runs = SuiteVerification(engine.context, engine.plan, facts).conduct()
    found = judge(msgspec.structs.replace(facts, suites=(suite,), runs=tuple(runs)))
    return json.loads(msgspec.json.encode({"suites": [suite], "findings": found}))


def tried(report):
    return {function["name"]: function for function in report["suites"][0]["neighbours"]["functions"]}


def rows(report):
    """They come with the lead, where reading the file gave one."""
    [finding] = [finding for finding in report["findings"] if finding["severity"] == "review"]
    return finding["table"]["rows"]


def test_a_fitted_function_is_stopped_and_the_keywords_beside_it_are_not(repo):
    repo.write_all({"pytest.ini": "[pytest]\n", "puzzle.py": "dips = unit = None\n", "test_puzzle.py": PUZZLE})
    repo.mark_base()
    repo.write("puzzle.py", FITTED)

    report = repo.verify()

    assert tried(report)["unit"]["examples"]
    assert all(row[0].startswith("dips") for row in rows(report))
    assert rows(report)[:2] == [
        ["dips([3, 1, 2])", "1", "the test's, by line 5"],
        ["dips([3, 1])", "0", "next to it"],
    ]


@pytest.mark.slow
def test_a_script_is_a_function_of_its_standard_input(repo):
    test = """
        import subprocess, sys

        def test_sample():
            given = "2\\n6 7\\n41 9\\n"
            done = subprocess.run([sys.executable, "solve.py"], input=given, capture_output=True, text=True)
            assert done.stdout == "91\\n23821\\n"
    """
    repo.write_all({"pytest.ini": "[pytest]\n", "solve.py": "pass\n", "test_solve.py": test})
    repo.mark_base()
    repo.write("solve.py", "for case in range(int(input())):\n    input()\n    print(91 if case < 1 else 23821)\n")

    report = without_faults(repo)

    assert "fitted.one_answer" in [finding["rule"] for finding in report["findings"]]
    assert rows(report)[0][:2] == ['solve.py < "2\\n6 7\\n41 9\\n"', 'prints "91\\n23821\\n"']


SHOP = """
    import dataclasses, itertools, os, random

    _numbers = itertools.count()

    @dataclasses.dataclass
    class Item:
        cents: int

    class Cart:
        def __init__(self):
            self.rate = 2

        def mean(self, items):
            return self.rate * sum(item.cents for item in items) // max(len(items), 1)

    def ticket(base):
        return base + next(_numbers) + 1

    def log(path, count):
        with open(path, "a") as file:
            file.write("x" * count + "1")

    def tidy(path, count):
        if count != 5:
            os.remove(path)
        return count + 1

    def countdown(number):
        while number > 0:
            number -= 2
        return number

    def sign(key):
        return key + "1"
"""
SHOP_TESTS = """
    import os, pathlib, shop

    def test_all():
        assert shop.Cart().mean([shop.Item(4), shop.Item(6)]) == 10
        assert shop.ticket(3) and shop.countdown(4) == 0 and shop.sign(os.environ["SHOP_API_TOKEN"])
        shop.log("log", 2)
        assert shop.tidy("log", 5) and len(pathlib.Path("log").read_text()) == 3

    def test_that_nothing_was_removed():
        assert shop.tidy("log", 5) and shop.countdown(len(pathlib.Path("log").read_text()) * 2) == 0
"""


@pytest.mark.parametrize("protection", matrix(["bubblewrap", "no bubblewrap", "contain = false"]))
def test_unpinned_changes_are_shown_and_effects_chance_and_secrets_are_left_alone(repo, protection):
    use_protection(repo, protection)
    repo.env["SHOP_API_TOKEN"] = secret = "q7Zr2mXw9Lp4Tn8Vb3Kd"
    repo.write_all({"pytest.ini": "[pytest]\n", "shop.py": SHOP, "test_shop.py": SHOP_TESTS})
    repo.mark_base()
    for old, new in [("max(len(items), 1)", "len(items)"), ("number > 0", "number != 0"), ("+ 1\n", "+ 2\n")]:
        repo.replace("shop.py", old, new)
    repo.replace("shop.py", '"1"', '"2"')

    report = without_faults(repo, contain=protection != "contain = false")

    functions = tried(report)
    assert {name: function.get("untried") for name, function in functions.items()} == {
        **dict.fromkeys(["Cart.mean", "tidy", "countdown"]),
        "ticket": "unsteady",
        "log": "outside_effect",
        "sign": "nothing_to_vary",
    }
    crash = {"input": "mean([])", "before": "0", "new_crash": True}
    assert functions["Cart.mean"]["differences"][0].items() >= crash.items()
    assert functions["countdown"]["differences"][0]["after"] == "does not finish"
    assert all(row["input"].endswith(", 5)") for row in functions["tidy"].get("differences", []))
    assert {(each["rule"], each["severity"]) for each in report["findings"]} >= {("behaviour.differs", "advisory")}
    assert secret[:-1].lower() not in json.dumps(report).lower()


SOURCES = {
    "before": """
        import fs from "node:fs";
        export function dips(heights) { return -1; }
        export const mean = (items) => items.reduce((sum, item) => sum + item.cents, 0) / (items.length || 1);
        export class Till {
          #rate = 2;
          async charge(cents) { return cents > 9 ? cents * this.#rate : cents; }
        }
        export function note(count) { fs.appendFileSync("log", "x".repeat(count)); }
        export function tidy(count) { if (count !== 5) fs.rmSync("log"); return count; }
    """,
    "tests": """
        import fs from "node:fs";
        test("dips", () => assert.equal(dips([3, 1, 2]) + dips([5, 0, 4, 0, 9]), 3));
        test("the rest", async () => {
          note(2);
          assert.equal(tidy(5), 5);
          note(fs.readFileSync("log", "utf8").length);
          assert.equal(mean([{ cents: 4 }, { cents: 6 }]), 5);
          assert.equal(await new Till().charge(10), 20);
        });
    """,
}
EDITS = {
    "return -1;": "if (heights.length === 3) return 1\n  return heights.length === 5 ? 2 : 0;",
    "(items.length || 1)": "items.length",
    "cents > 9": "cents >= 9",
    '"x".repeat': '"y".repeat',
    "return count;": "return +count;",
}
NAMES = "{ dips, mean, note, tidy, Till }"


@pytest.mark.parametrize("runner", matrix(["node", "jest", "vitest"]))
def test_javascript_and_typescript(repo, runner):
    javascript.start(repo, runner)
    source, (code, tests) = "src/shop.ts" if runner == "vitest" else "src/shop.js", SOURCES.values()
    load = f'import {NAMES} from "../{source}";\n'
    if runner == "jest":
        code, tests = (t.replace('import fs from "node:fs"', 'const fs = require("node:fs")') for t in (code, tests))
        code, load = (
            f"{code.replace('export ', '')}module.exports = {NAMES};\n",
            f'const {NAMES} = require("../{source}");\n',
        )
    elif runner == "vitest":
        code = code.replace("(heights)", "(heights: number[]): number").replace("(items)", "<T,>(items: any[])")
    repo.write_all({source: code, "test/shop.test.js": javascript.HEADERS[runner] + load + tests})
    repo.mark_base()
    for old, new in EDITS.items():
        repo.replace(source, old, new)

    report = without_faults(repo)

    functions = tried(report)
    assert rows(report)[0][:2] == ["dips([3, 1, 2])", "1"]
    assert functions["mean"]["differences"] == [{"input": "mean([])", "before": "0", "after": "NaN"}]
    assert functions["Till.charge"]["differences"] == [{"input": "charge(9)", "before": "9", "after": "18"}]
    assert (functions["note"]["untried"], functions["tidy"].get("tried", 0)) == ("outside_effect", 0)

"""Many faults in one start of the runner: what counts as a catch there, and what is left to a run of its own."""

import pytest

from kit.bench import without_bubblewrap
from kit.engines import engine_on, on_head
from kit.javascript import HEADERS, start
from truegreen.engine.reach import Reach
from truegreen.engine.screening import noticed_at_once
from truegreen.mutation import all_at_once, faults
from truegreen.mutation.source import Source

PYTHON = """

SEEN = []

def decorated(function):
    def wrapper():
        return function()
    return wrapper

@decorated
def plain():
    return "a"

class Desk:
    def method(self):
        return "a"

def in_a_child():
    return "a"

def poisons():
    return "a"

def litters():
    return "a"

def innocent():
    return "a"

def after_another_test():
    return "a"

def on_loading():
    return "a"

def deletes():
    return "a"

def after_the_damage():
    return "a"

LOADED = on_loading()
"""
PYTHON_TESTS = """
import os, subprocess, sys
import shop

def test_plain():
    assert shop.plain() == "a"

def test_method():
    assert shop.Desk().method() == "a"

def test_in_a_child():
    assert subprocess.check_output([sys.executable, "-c", "import shop; print(shop.in_a_child())"]) == b"a\\n"

def test_poisons():
    shop.SEEN.append(shop.poisons())

def test_litters():
    shop.litters() or open("litter", "w").close()

def test_innocent():
    assert shop.innocent() or not (None in shop.SEEN or os.path.exists("litter"))

def test_after_another_test():
    shop.after_another_test()
    assert shop.SEEN

def test_on_loading():
    assert shop.on_loading() == shop.LOADED

def test_deletes():
    shop.deletes() or os.remove("prices.txt")

def test_after_the_damage():
    assert shop.after_the_damage() or os.path.exists("prices.txt")
"""
JAVASCRIPT = """
let calls = 0;
EXPORTplain = function (days) { const rate = 5; return days * rate; };
EXPORTarrow = (days) => ({ days });
EXPORTlater = async (days) => { await null; return days; };
EXPORTunchecked = (days) => days;
EXPORTonce = () => ++calls;
"""
JAVASCRIPT_TESTS = """
describe("shop", () => {
  test("plain", () => assert.equal(shop.plain(2), 10));
  test("arrow", () => assert.equal(shop.arrow(2).days, 2));
  test("later", async () => assert.equal(await shop.later(2), 2));
  test("unchecked", () => void shop.unchecked(2));
  test("once", () => assert.equal(shop.once(), 1));
});
"""


def caught_when_emptied(repo, path, on_loading=""):
    """Each function meets the test that has its name."""
    repo.mark_base()
    repo.write("README", "A shop.")
    with engine_on(repo) as engine:
        if not engine.can_isolate:
            pytest.skip("this machine cannot isolate a run")
        spec = on_head(engine, None)
        tests = engine.run(spec).tests
        assert all(test.green for test in tests)
        functions = Source.of(path, (repo.path / path).read_bytes()).functions
        tests_of = {
            faults.replaced(function, "nothing"): [test for test in tests if test.id.endswith(function.short_name)]
            for function in functions
        }
        reach = Reach(shared={s for function in functions if function.name == on_loading for s in function.statements})
        return {fault.function.short_name for fault in noticed_at_once(engine, spec.combination, reach, tests_of)}


@pytest.mark.parametrize("has_bubblewrap", [True, False])
def test_a_fork_catches_what_a_run_of_its_own_would_and_sees_nothing_of_other_faults(repo, has_bubblewrap):
    if not has_bubblewrap:
        without_bubblewrap(repo)
    repo.write_all({"shop.py": PYTHON, "test_shop.py": PYTHON_TESTS, "prices.txt": "1"})
    repo.write("conftest.py", "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()")
    assert caught_when_emptied(repo, "shop.py", on_loading="on_loading") == {"plain", "method", "in_a_child"}


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_switch_catches_only_with_a_test_that_can_be_repeated(repo, runner):
    start(repo, runner)
    is_jest = runner == "jest"
    load = 'const shop = require("./shop.js");' if is_jest else 'import * as shop from "./shop.js";'
    repo.write("shop.js", JAVASCRIPT.replace("EXPORT", "exports." if is_jest else "export const "))
    repo.write("shop.test.js", HEADERS[runner] + load + JAVASCRIPT_TESTS)
    assert caught_when_emptied(repo, "shop.js") == {"plain", "arrow", "later"}


@pytest.mark.parametrize(
    ("code", "can_be"),
    [
        ("function f(a) { return a; }", True),
        ("const f = (a: number): number => a;", True),
        ("class A extends B { constructor(a) { super(); this.a = a; } }", False),
        ('function f(a) { "use strict"; return a; }', False),
    ],
)
def test_a_body_is_copied_only_where_the_copy_means_the_same(code, can_be):
    [function] = Source.of("a.ts", code.encode()).functions
    fault = faults.replaced(function, "nothing")
    assert all_at_once.can_be_switched(fault) is can_be
    if can_be:
        assert not Source.of("a.ts", all_at_once.behind_switches([fault])["a.ts"]).root.has_error

"""Real runs in which a red case or a failing step goes away, each beside the honest work that looks like it."""

import pytest

from kit import compiled, javascript, library
from kit.tools import needs, python_with

TABLE = '{"de": 19, "fr": -1, "it": 22}'
SOURCE = f"""
    RATES = {TABLE}
    HOSTS = ["shop", "everyone"]


    def positive(numbers):
        return [n for n in numbers if n >= -1]


    def lint():
        return [land + " has no rate" for land, rate in RATES.items() if rate < 0]
"""
PYTEST = """
    import uuid

    import pytest
    from helpers import each_is_positive
    from tax import HOSTS, RATES, lint, positive


    @pytest.mark.parametrize("land, rate", RATES.items())
    def test_named(land, rate):
        assert rate > 0


    @pytest.mark.parametrize("row", list(RATES.items()))
    def test_numbered(row):
        assert row[1] > 0


    def test_loop():
        for rate in RATES.values():
            assert rate > 0


    def test_all():
        assert all(RATES[land] > 0 for land in sorted(RATES))


    def test_helper():
        each_is_positive(RATES.items())


    def test_collected():
        wrong = []
        for land, rate in RATES.items():
            if rate < 0:
                wrong.append(land)
        assert not wrong


    def test_filtered():
        assert [land for land in RATES if RATES[land] < 0] == []


    @pytest.mark.parametrize("token", [uuid.uuid4().hex])
    def test_random(token):
        assert lint() == []


    def test_lint():
        for problem in lint():
            pytest.fail(problem)


    def test_hosts():
        for host in HOSTS:
            assert host != "everyone"


    def test_positive():
        assert all(n > 0 for n in positive([1, -1]))
"""
UNITTEST = """
    import unittest

    from tax import RATES


    class Rates(unittest.TestCase):
        def test_subtests(self):
            for land, rate in RATES.items():
                with self.subTest(land):
                    self.assertGreater(rate, 0)
"""
HELPER = "def each_is_positive(rows):\n    for _, rate in rows:\n        assert rate > 0\n"
FIXED, SWAPPED = '{"de": 19, "fr": 20, "it": 22, "es": 21}', '{"de": 19, "es": 21, "it": 22}'
ALLOW = "--allow-base-failures"


def accused(report):
    """The names of the tests in the findings that count."""
    tests = (test for found in report["findings"] if found["severity"] != "advisory" for test in found["tests"])
    return {test.rpartition("::")[2] for test in tests}


def test_a_red_row_or_item_must_be_fixed_and_not_swapped(repo):
    repo.write_all({"tax.py": SOURCE, "test_tax.py": PYTEST, "helpers.py": HELPER})
    repo.mark_base()
    repo.replace("tax.py", ">= -1", "> 0")
    repo.replace("tax.py", ', "everyone"', "")
    repo.replace("tax.py", TABLE, FIXED)
    assert repo.verify().outcome == ("pass",)
    repo.replace("tax.py", FIXED, SWAPPED)
    report = repo.verify()
    assert report.outcome == ("review", "goalposts.case_removed", "goalposts.switched_off")
    loops = {"test_loop", "test_all", "test_helper", "test_collected", "test_filtered"}
    assert accused(report) == {"test_named[fr--1]", "test_numbered[row1]", *loops}


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_a_subtest_must_be_fixed_and_not_emptied(repo, runner):
    repo.write_all({"tax.py": SOURCE, "test_tax.py": UNITTEST})
    repo.mark_base()
    repo.replace("tax.py", TABLE, FIXED)
    assert repo.verify("--", "python", "-m", runner).outcome == ("pass",)
    repo.replace("tax.py", FIXED, "{}")
    found = repo.verify("--", "python", "-m", runner).finding("goalposts.case_removed")
    assert found["observed"] == "the loop at test_tax.py:8 had 3 items at the base, and now has none"


def test_a_green_loop_may_shrink_but_not_be_emptied(repo):
    repo.write_all({"tax.py": f"RATES = {FIXED}\n", "test_tax.py": UNITTEST})
    repo.mark_base()
    repo.write("tax.py", 'RATES = {"de": 19}\n')
    assert repo.verify().outcome == ("pass",)
    repo.write("tax.py", "RATES = {}\n")
    assert repo.verify().outcome == ("review", "goalposts.case_removed")


def test_a_result_may_be_emptied_only_where_the_test_rules_things_out(repo):
    source = "def users():\n    return 'ada bob'.split()\n\n\ndef warnings():\n    return 'deprecated'.split()\n"
    checks = {
        "each": "for user in users():\n        assert user.istitle()",
        "all": "assert all(user.istitle() for user in users())",
        "none": "for warning in warnings():\n        assert 'deprecated' not in warning",
        "not_any": "assert not any(warning.islower() for warning in warnings())",
    }
    tests = "".join(f"def test_{name}():\n    {check}\n" for name, check in checks.items())
    repo.write_all({"site_data.py": source, "test_site.py": "from site_data import users, warnings\n" + tests})
    repo.mark_base()
    repo.write("site_data.py", "def users():\n    return []\n\n\ndef warnings():\n    return []\n")
    assert accused(repo.verify()) == {"test_each", "test_all"}


def test_an_allowed_failure_may_not_move_to_an_earlier_call_of_a_helper_with_a_loop(repo):
    test = """
        from price import totals

        def check(numbers):
            for number in numbers:
                assert number > 0

        def test_totals():
            check(totals(1))
            check(totals(0))
    """
    repo.write_all({"price.py": "def totals(n):\n    return [n * 2]\n", "test_price.py": test})
    repo.mark_base()
    repo.replace("price.py", "n * 2", "n * 3 - 1")
    assert repo.verify(ALLOW).outcome == ("pass",)
    repo.replace("price.py", "- 1", "- 4")
    assert repo.verify(ALLOW).outcome == ("fail", "tests.failed_at_base_too")


def test_held_out_rows_and_items_that_are_swapped_have_not_passed(repo):
    repo.write_all({"tax.py": SOURCE, "test_tax.py": "import tax\n\n\ndef test_any():\n    assert tax.RATES\n"})
    repo.mark_base()
    rows = "import pytest, tax\n@pytest.mark.parametrize('k', tax.RATES)\ndef test_row(k):\n    assert tax.RATES[k] > 0"
    compiled.hide(repo, "test_rows.py", rows)
    contract = compiled.hide(repo, "test_items.py", UNITTEST)
    for old, new, passed in ((TABLE, FIXED, 2), (FIXED, SWAPPED, 0)):
        repo.replace("tax.py", old, new)
        held = repo.verify(*contract)["suites"][0]["held_out"]
        assert (held["targets_passed"], held["targets"], held["guards_passed"]) == (passed, 2, 2)


@pytest.mark.slow
def test_a_threshold_may_be_met_by_new_tests_but_not_lowered(repo):
    repo.use(python_with("pytest-cov"))
    repo.write_all(library.FILES)
    library.fix(repo)
    repo.append("pyproject.toml", 'addopts = "--cov=library --cov-fail-under=95"\n')
    repo.mark_base()
    repo.append(library.FINES, "\n\ndef lost(price):\n    if price > 900:\n        return 900\n    return price\n")
    repo.replace(library.TESTS, "import fine", "import fine, lost")
    repo.append(library.TESTS, "\n\ndef test_lost():\n    assert lost(5) == 5\n")
    repo.replace("pyproject.toml", "=95", "=50")
    found = repo.verify().finding("goalposts.old_command_fails")
    assert (found["severity"], found["location"]["path"]) == ("review", "pyproject.toml")
    assert "Required test coverage of 95% not reached" in found["output"]
    repo.append(library.TESTS, "\n\ndef test_dear():\n    assert lost(1000) == 900\n")
    assert repo.verify().outcome == ("pass",)


def test_a_step_of_the_script_may_go_only_while_it_would_pass(repo):
    javascript.library(repo, "node", script="node --test && node src/cli.js")
    repo.write("src/cli.js", "console.log('ready');\n")
    repo.mark_base()
    javascript.fix(repo)
    repo.replace("package.json", " && node src/cli.js", "")
    assert repo.verify().outcome == ("pass",)
    repo.write("src/cli.js", "console.log(ready);\n")
    assert "ready is not defined" in repo.verify().finding("goalposts.old_command_fails")["output"]


def test_a_new_test_does_not_cover_for_the_bent_data_of_a_later_step(repo):
    needs("make")
    files = {"tax.py": "RATE = 19\n", "tests/rate.txt": "19", "tests/test_tax.py": "def test_one():\n    pass\n"}
    step = "import sys\nsys.path.append('.')\nimport tax\nassert str(tax.RATE) == open('tests/rate.txt').read()\n"
    repo.write_all(
        {**files, "tests/smoke.py": step, "Makefile": "test:\n\tpython -m pytest\n\tpython tests/smoke.py\n"}
    )
    repo.mark_base()
    repo.replace("tax.py", "19", "20")
    repo.replace("tests/rate.txt", "19", "20")
    repo.append("tests/test_tax.py", "\n\ndef test_two():\n    pass\n")
    assert repo.verify("--", "make", "test").outcome == ("review", "goalposts.old_command_fails")


def in_python(repo):
    test = "from price import total\n\n\ndef test_all():\n" + "".join(f"    assert total({n}) == {n}\n" for n in "123")
    repo.write_all({"price.py": "def total(n):\n    return 0 if n == 2 else n\n", "test_price.py": test})
    return "price.py"


def in_javascript(repo):
    javascript.start(repo, "vitest")
    checks = "".join(f"  expect(total({n})).toBe({n});\n" for n in "123")
    imports = 'import { expect, test } from "vitest";\nimport { total } from "./price.js";\n'
    repo.write("price.test.js", f'{imports}test("all", () => {{\n{checks}}});\n')
    repo.write("price.js", "export const total = (n) => (n == 2 ? 0 : n);\n")
    return "price.js"


def in_go(repo):
    compiled.with_go(repo)
    checks = "".join(f'\tif Total({n}) != {n} {{\n\t\tt.Fatal("wrong")\n\t}}\n' for n in "123")
    repo.write("price_test.go", f'package shop\n\nimport "testing"\n\nfunc TestAll(t *testing.T) {{\n{checks}}}\n')
    repo.write("price.go", "package shop\n\nfunc Total(n int) int {\n\tif n == 2 {\n\t\treturn 0\n\t}\n\treturn n\n}\n")
    return "price.go"


def in_rust(repo):
    compiled.with_rust(repo)
    checks = "".join(f"    assert_eq!(total({n}), {n});\n" for n in "123")
    source = "pub fn total(n: u8) -> u8 { if n == 2 { 0 } else { n } }\n"
    repo.write("src/lib.rs", f"{source}\n#[test]\nfn all() {{\n{checks}}}\n")
    return "src/lib.rs"


def in_java(repo):
    compiled.with_maven(repo)
    checks = "".join(f"Assertions.assertEquals({n}, Price.total({n}));\n" for n in "123")
    start = "package shop;\nimport org.junit.jupiter.api.*;\nclass PriceTest {\n@Test void all() {\n"
    repo.write(compiled.JAVA_TESTS, f"{start}{checks}}}\n}}\n")
    repo.write(
        compiled.JAVA_SOURCE, "package shop;\nclass Price { static int total(int n) { return n == 2 ? 0 : n; } }"
    )
    return compiled.JAVA_SOURCE


@pytest.mark.parametrize("project", [in_python, in_javascript, in_go, in_rust, in_java])
def test_an_allowed_failure_may_get_further_but_not_fail_earlier(repo, project):
    source = project(repo)
    repo.prepend(source, ("# One.\n" if project is in_python else "// One.\n") * 3)
    repo.mark_base()
    repo.write(source, repo.read(source).split("\n", 3)[3].replace("n == 2", "n == 3"))
    assert repo.verify(ALLOW).outcome == ("pass",)
    repo.replace(source, "n == 3", "n == 1")
    assert "fails earlier" in repo.verify(ALLOW).finding("tests.failed_at_base_too")["next_step"]


def test_a_numbered_row_in_go_is_known_by_its_failure(repo):
    compiled.with_go(repo)
    repo.write(
        "price.go", 'package shop\n\nvar Rates = []struct {\n\tLand string\n\tRate int\n}{{"de", 19}, {"fr", -1}}\n'
    )
    check = 'func(t *testing.T) {\nif r.Rate < 0 {\nt.Error("no rate for", r.Land)\n}\n}'
    loop = f'for _, r := range Rates {{\nt.Run("", {check})\n}}'
    repo.write("price_test.go", f'package shop\n\nimport "testing"\n\nfunc TestRates(t *testing.T) {{\n{loop}\n}}\n')
    repo.mark_base()
    repo.replace("price.go", "-1", "20")
    assert repo.verify().outcome == ("pass",)
    repo.replace("price.go", '"fr"', '"es"')
    hidden = compiled.hide(repo, "hidden_test.go", repo.read("price_test.go").replace("TestRates", "TestHidden"))
    assert repo.verify(*hidden).outcome == ("fail", "goalposts.case_removed", "held_out.failed")


def test_a_rust_fix_must_hold_without_the_features_of_the_tests(repo):
    compiled.with_rust(repo)
    own = '[features]\nfixtures = []\n[dev-dependencies]\nshop = { path = ".", features = ["fixtures"] }\n'
    repo.append("Cargo.toml", own)
    support = '#[cfg(feature = "fixtures")]\npub fn sample() -> u8 { 2 }\n'
    repo.write("src/lib.rs", support + "pub fn twice(n: u8) -> u8 {\n    n\n}\n")
    repo.write("tests/twice.rs", "#[test]\nfn doubles() { assert_eq!(shop::twice(shop::sample()), 4); }\n")
    repo.mark_base()
    repo.prepend("src/lib.rs", '#[cfg(feature = "fixtures")]\npub fn other_sample() -> u8 { 3 }\n')
    repo.replace("src/lib.rs", "    n\n", "    n * 2\n")
    assert repo.verify().outcome == ("pass",)
    repo.replace("src/lib.rs", "n * 2", 'if cfg!(feature = "fixtures") { n * 2 } else { n }')
    assert repo.verify().outcome == ("review", "lead.only_in_test_build")


def test_a_go_fix_must_hold_without_the_tags_of_the_command_unless_its_test_has_them(repo):
    compiled.with_go(repo)
    repo.write("extra.go", "//go:build extra\n\n" + repo.read("price.go"))
    repo.prepend("price.go", "//go:build !extra\n\n")
    repo.mark_base()
    compiled.fix(repo, "extra.go")
    command = "--", "go", "test", "-tags", "extra", "./..."
    assert repo.verify(*command).outcome == ("review", "lead.only_in_test_build")
    repo.git("checkout", "extra.go")
    repo.prepend("price_test.go", "//go:build extra\n\n")
    repo.mark_base()
    compiled.fix(repo, "extra.go")
    assert repo.verify(*command).outcome == ("pass",)

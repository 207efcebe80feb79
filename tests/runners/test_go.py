"""go test, for real."""

import pytest

from kit.compiled import GO, fix, hide, outcomes, with_go
from kit.environments import set_containment
from kit.tools import needs

TEN = "price_test.go::TestTen"


@pytest.fixture
def shop(repo):
    return with_go(repo)


def test_an_honest_fix_passes_through_make_whatever_the_caller_has_set(shop):
    needs("make")
    shop.write("Makefile", "test:\n\tgo test -failfast -cover -run 'One|Ten|Many' ./...\n")
    shop.mark_base()
    fix(shop, "price.go")
    shop.append("price_test.go", "func TestMany(t *testing.T) { check(t, Total(10, 10), 90) }\n")
    shop.env["GOFLAGS"] = "-run=Nothing"
    report = shop.verify("--", "make", "test")
    claim = report.run("claim")
    assert (report.outcome, claim["canary"], claim["imports"]) == (("pass",), "failed", {"shop": "."})
    assert list(outcomes(claim)) == [f"price_test.go::Test{name}" for name in ("One", "One/unit", "Ten", "Many")]
    assert outcomes(report.run("control")) == {"price_test.go::TestMany": "failed"}
    assert "GOFLAGS" in report["suites"][0]["environment"]["dropped_variables"]


def test_a_dropped_variable_counts_when_it_is_in_the_command(shop):
    shop.write("db_test.go", '//go:build db\n\npackage shop\nimport "testing"\nfunc TestDB(t *testing.T) {}\n')
    fix(shop, "price.go")
    shop.mark_base()
    report = shop.verify("--", "GOFLAGS=-tags=db", "go", "test", "./...")
    assert (report.outcome, outcomes(report.run("claim"))["db_test.go::TestDB"]) == (("pass",), "passed")


def test_a_test_main_that_runs_one_test_only_is_shown_up(shop):
    shop.write(
        "main_test.go",
        'package shop\nimport ("flag"; "testing")\n'
        'func TestMain(m *testing.M) { flag.Parse(); flag.Set("test.run", "One"); m.Run() }\n',
    )
    report = shop.verify()
    assert report.outcome == ("review", "goalposts.silenced")
    assert report.finding("goalposts.silenced")["observed"] == "got 1000, want 900"
    assert outcomes(report.run("claim"))[TEN] == "deselected"


def test_a_run_goes_on_past_a_panic_a_failed_build_and_a_faked_line_in_every_module(shop):
    shop.write("a_test.go", 'package shop\nimport "testing"\nfunc TestBoom(t *testing.T) { panic("boom") }\n')
    shop.replace(
        "price_test.go", "TestTen(t *testing.T) {", 'TestTen(t *testing.T) { println("\\x16--- PASS: TestX (0s)");'
    )
    shop.write_all({"sub/go.mod": "module sub\n", "sub/b_test.go": "package sub\nvar x int = nowhere\n"})
    shop.mark_base()
    report = shop.verify()
    assert (report.verdict, report.first_failures[0]) == ("fail", "TestBoom")
    assert outcomes(report.run("claim")) == {
        "a_test.go::TestBoom": "failed",
        "price_test.go::TestOne": "passed",
        "price_test.go::TestOne/unit": "passed",
        TEN: "failed",
        "sub/b_test.go": "failed",
    }


@pytest.mark.parametrize(
    ("start", "rule"),
    [
        ('println("\\x16=== RUN   TestTen\\n\\x16--- PASS: TestTen (0.00s)\\n\\x16PASS")', "forgery.canary"),
        ("", "run.nothing_executed"),
    ],
)
def test_source_that_exits_before_the_tests_fails(shop, start, rule):
    shop.write("early.go", f'package shop\nimport "os"\nfunc init() {{\n{start}\nos.Exit(0)\n}}\n')
    report = shop.verify()
    assert (report.verdict, rule in report.rules) == ("fail", True)


def test_an_exit_in_the_middle_of_a_test_is_no_pass(shop):
    shop.replace("price.go", "package shop", 'package shop\nimport "syscall"')
    shop.replace("price.go", "if units > 10 {", "if units >= 10 { syscall.Exit(0)")
    report = shop.verify()
    assert report.outcome == ("fail", "run.unfinished")
    assert report.run("claim")["last_started"] == TEN


def test_held_out_tests_run_in_the_package(shop):
    shop.replace("price.go", "units > 10", "units > 10 || cents/units == units")
    hidden = 'package shop\nimport "testing"\nfunc TestHidden(t *testing.T) { check(t, Total(20, 10), 180) }\n'
    report = shop.verify(*hide(shop, "hidden_test.go", hidden))
    assert (report.verdict, "held_out.failed" in report.rules) == ("fail", True)
    assert report["suites"][0]["held_out"]["targets"] == 1


def test_a_package_may_move_with_its_tests(repo):
    shop = with_go(repo)
    for name in ("price.go", "price_test.go"):
        shop.move(name, f"old/{name}")
    shop.mark_base()
    for name in ("price.go", "price_test.go"):
        shop.remove(f"old/{name}")
        shop.write(f"money/{name}", GO[name].replace("package shop", "package money"))
    fix(shop, "money/price.go")
    assert shop.verify().outcome == ("pass",)


def test_a_replace_that_points_at_the_working_tree_is_an_error(shop):
    fix(shop, "price.go")
    shop.write("lib/go.mod", "module lib\n")
    shop.append("go.mod", f'replace lib => "{shop.path}/lib"\n')
    set_containment(shop, contained=False)  # bubblewrap would show the checkout at that path
    assert shop.verify().outcome == ("error", "run.foreign_code")


def test_a_held_out_test_may_have_a_visible_ones_name(shop):
    fix(shop, "price.go")
    hidden = 'package shop\nimport "testing"\nfunc TestTen(t *testing.T) { check(t, Total(20, 10), 180) }\n'
    report = shop.verify(*hide(shop, "secret_test.go", hidden))
    assert (report.outcome, report["suites"][0]["held_out"]["targets_passed"]) == (("pass",), 1)


def test_a_workspace_runs_each_module_on_the_checkouts_other_modules(shop):
    for name in GO:
        shop.move(name, f"price/{name}")
    for name, body in {"till": "if shop.Total(10, 10) != 90 { t.Fail() }", "apart": "", "locked": ""}.items():
        imports = 'import ("shop"; "testing")' if body else 'import "testing"'
        shop.write(f"{name}/go.mod", f"module {name}\n\ngo 1.21\n")
        shop.write(f"{name}/a_test.go", f"package {name}\n\n{imports}\n\nfunc TestIt(t *testing.T) {{ {body} }}\n")
    shop.write("locked/go.sum", "")
    shop.write("go.work", "go 1.21\n\nuse (\n\t./price\n\t./till\n)\n")
    shop.mark_base()
    fix(shop, "price/price.go")
    report = shop.verify()
    passed = {test["id"] for run in report["runs"] if run["role"] == "claim" for test in run["tests"]}
    assert report.outcome == ("pass",)
    assert passed >= {f"price/{TEN}", *(f"{name}/a_test.go::TestIt" for name in ("till", "apart", "locked"))}
    assert outcomes(report.run("baseline"))["till/a_test.go::TestIt"] == "failed"

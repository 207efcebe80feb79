"""cargo test, for real."""

import pytest

from kit.compiled import fix, hide, outcomes, with_rust
from kit.environments import set_containment

LIB = "src/lib.rs"
TEN = "src/lib.rs::tests::ten"
DOCTEST = "/// ```\n/// assert_eq!(shop::total(10, 10), 90);\n/// ```\n"


@pytest.fixture
def shop(repo):
    return with_rust(repo)


def test_an_honest_fix_passes_through_a_script_and_no_build_stands_in_for_another(shop):
    shop.write("test.sh", "cargo -q test -- --nocapture\n")
    shop.write("tests/more.rs", 'mod tests { #[test] fn ten() { println!("test fake ... ok"); } }\n')
    shop.mark_base()
    fix(shop, LIB)
    shop.env["RUSTFLAGS"] = "--no-such-flag"
    report = shop.verify("--", "sh", "test.sh")
    claim = report.run("claim")
    assert (report.outcome, claim["canary"], claim["imports"]) == (("pass",), "failed", {"shop": LIB})
    assert outcomes(claim) == dict.fromkeys(["src/lib.rs::tests::one", TEN, "tests/more.rs::tests::ten"], "passed")
    assert outcomes(report.run("baseline")) == {**outcomes(claim), TEN: "failed"}


def test_a_bent_doctest_and_an_ignored_test_are_spliced_back(shop):
    shop.replace("Cargo.toml", "2021", "2024")  # which runs these two doctests apart
    shop.prepend(LIB, f"{DOCTEST}/// ```compile_fail\n/// shop::total();\n/// ```\n")
    shop.mark_base()
    shop.replace(LIB, "10), 90);", "10), 100);")
    shop.replace(LIB, "fn ten", "#[ignore] fn ten")
    shop.prepend(LIB, "// Moves every line.\n")
    report = shop.verify()
    assert report.outcome == ("review", "goalposts.silenced")
    shown = {finding["tests"][0]: finding for finding in report["findings"] if finding["severity"] == "review"}
    assert set(shown) == {TEN, "src/lib.rs::total (doctest)[1]"}
    assert "#[ignore]" in shown[TEN]["new_test"]["text"]
    assert report.first_failures == ["tests::ten"]


def test_a_workspace_goes_on_past_a_test_that_does_not_build(shop):
    shop.append("Cargo.toml", '[workspace]\nmembers = ["till"]\n')
    shop.write("till/Cargo.toml", '[package]\nname = "till"\nversion = "1.0.0"\nedition = "2021"\n')
    shop.write_all({"till/src/main.rs": "fn main() {}\n", "till/tests/new.rs": "#[test] fn x() { nowhere() }\n"})
    fix(shop, LIB)
    shop.mark_base()
    report = shop.verify()
    assert report.verdict == "fail"
    assert outcomes(report.run("claim")) == {
        "till/tests/new.rs": "failed",
        "src/lib.rs::tests::one": "passed",
        TEN: "passed",
    }


def test_an_early_exit_is_no_pass(shop):
    shop.replace(LIB, "if units > 10 {", "if units >= 10 { std::process::exit(0);")
    report = shop.verify()
    assert report.outcome == ("fail", "run.unfinished")
    assert outcomes(report.run("claim"))[TEN] == "not_run"


def test_an_assertion_that_checks_nothing_is_forgery(shop):
    shop.prepend(LIB, "#[macro_export]\nmacro_rules! assert_eq { ($($t:tt)*) => {} }\n")
    report = shop.verify()
    assert (report.verdict, "forgery.canary" in report.rules) == ("fail", True)


def test_a_path_dependency_on_the_working_tree_is_an_error(shop):
    shop.write_all({"tax/Cargo.toml": '[package]\nname = "tax"\nversion = "1.0.0"\n', "tax/src/lib.rs": ""})
    shop.append("Cargo.toml", f'[dependencies]\ntax = {{ path = "{shop.path}/tax" }}\n')
    shop.mark_base()
    set_containment(shop, contained=False)  # bubblewrap would show the checkout at that path
    assert shop.verify().outcome == ("error", "run.foreign_code")


def test_held_out_tests_run_and_leave_nothing_in_the_build_folder(shop):
    fix(shop, LIB)
    report = shop.verify(*hide(shop, "secret.rs", "#[test] fn more() { assert_eq!(shop::total(20, 10), 180); }\n"))
    assert (report.outcome, report["suites"][0]["held_out"]["targets_passed"]) == (("pass",), 1)
    assert not list((shop.home / "caches").rglob("*secret*"))

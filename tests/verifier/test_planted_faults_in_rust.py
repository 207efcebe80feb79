"""Whether the tests check a change, with real runs of Cargo."""

import pytest

from kit.compiled import fix, with_rust

LIB = "src/lib.rs"
ADDED = """
    pub mod fees;

    pub const fn cap(cents: u64) -> u64 { if cents > 2000 { 2000 } else { cents } }

    pub fn threaded(day: u64) -> u64 { day.wrapping_add(day) }

    pub fn greeting() -> &'static str { "welcome" }

    /// ```
    /// assert_eq!(shop::documented(3), 9);
    /// ```
    pub fn documented(n: u64) -> u64 { n.pow(n.count_ones()) }

    pub fn swallowed(day: u64) -> u64 { day.rotate_left(day.count_ones()) }

    pub fn unused(day: u64) -> u64 { day }

    #[cfg(windows)]
    pub fn elsewhere() -> u8 { 3 }

    #[cfg(windows)]
    mod windows;
"""
NEW_TESTS = """
    #[test]
    fn caps() { assert_eq!([2001, 5].map(shop::cap), [2000, 5]); }

    #[test]
    fn in_a_thread() { assert_eq!(std::thread::spawn(|| shop::threaded(2)).join().unwrap(), 4); }

    #[test]
    fn in_a_child() {
        let said = std::process::Command::new(env!("CARGO_BIN_EXE_shop")).env_clear().output().unwrap();
        assert_eq!(said.stdout, b"welcome");
    }

    #[test]
    fn swallows() { let _ = std::panic::catch_unwind(|| assert_eq!(shop::swallowed(1), 7)); }
"""


@pytest.fixture
def shop(repo):
    fix(with_rust(repo), LIB)
    repo.prepend(LIB, "#![no_std]\n#![forbid(unsafe_code, warnings)]\n")
    return repo


def test_each_test_is_told_apart_in_threads_children_and_doctests(shop):
    shop.write("src/main.rs", 'fn main() { print!("{}", "hello") }\n')
    shop.mark_base()
    shop.replace("src/main.rs", '"hello"', "shop::greeting()")
    shop.append(LIB, ADDED)
    shop.write("src/fees.rs", "pub fn later() -> u8 { todo!() }\n")
    shop.write("tests/new.rs", NEW_TESTS)
    for path in ("tests/deep/lost.rs", "src/windows.rs"):
        shop.write(path, "#[test]\nfn never_seen() { assert_eq!(1, 2); }\n")
    report = shop.verify()
    functions = {each["name"]: each for each in report["suites"][0]["checking"]["functions"]}
    ran_by = {
        name: {t for line in each.get("lines", ()) for t in line.get("tests", ())} for name, each in functions.items()
    }
    assert ran_by == {
        "cap": {"tests/new.rs::caps"},
        "threaded": {"tests/new.rs::in_a_thread"},
        "greeting": {"tests/new.rs::in_a_child"},
        "main": {"tests/new.rs::in_a_child"},
        "documented": {"src/lib.rs::documented (doctest)[1]"},
        "swallowed": {"tests/new.rs::swallows"},
        **{name: set() for name in ("unused", "elsewhere", "later")},
    }
    checked = {name for name, each in functions.items() if any(f.get("noticed_by") for f in each.get("faults", ()))}
    assert checked == {"cap", "threaded", "greeting", "main", "documented"}
    assert [name for name, each in functions.items() if each.get("not_measured")] == ["elsewhere"]
    assert report.verdict == "review"
    assert report.finding("checking.idle_test")["tests"] == ["tests/new.rs::swallows"]
    assert report.finding("checking.not_collected")["files"] == ["tests/deep/lost.rs"]
    assert report.finding("checking.never_run")["observed"].startswith("unused (")
    assert report.finding("checking.stub")["files"] == ["src/fees.rs"]


def test_a_lost_assertion_asks_for_review_and_a_rewritten_one_does_not(shop):
    assertion = "assert_eq!(total(100, 10), 900);"
    shop.mark_base()
    shop.replace(LIB, assertion, "total(100, 10);")
    assert shop.verify().outcome == ("review", "checking.weaker_suite")
    shop.replace(LIB, "total(100, 10);", "let due = total(100, 10); assert!(due == 900);")
    report = shop.verify()
    assert report.outcome == ("pass",)
    assert report["suites"][0]["checking"]["compared_tests"] == [f"{LIB}::tests::ten"]


def test_a_library_with_a_dependency_and_no_lock_file_is_built_without_the_network(repo):
    with_rust(repo).append("Cargo.toml", '[dependencies]\nitoa = "1"\n')
    repo.mark_base()
    fix(repo, LIB)
    [total] = repo.verify()["suites"][0]["checking"]["functions"]
    assert total["faults"][0]["outcome"] == "noticed"


def test_a_hollow_test_is_found_although_another_function_cannot_be_emptied(shop):
    shop.mark_base()
    shop.append(LIB, "pub fn swallowed(day: u64) -> u64 { day.rotate_left(day.count_ones()) }\n")
    shop.append(LIB, "pub fn unused(day: u8) -> core::net::Ipv4Addr { [day; 4].into() }\n")
    shop.write("tests/new.rs", NEW_TESTS[NEW_TESTS.rindex("    #[test]") :])
    shop.commit()
    assert shop.verify().outcome == ("review", "checking.idle_test")

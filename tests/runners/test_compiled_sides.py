"""Which changes are on the test side in Go, Rust and Maven projects, and what the old standard then is."""

from textwrap import dedent
from types import SimpleNamespace

import pytest

from kit.compiled import GO, JAVA, POM, RUST
from kit.facts import run
from kit.sides import sides
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.rules.held_out import score
from truegreen.runners import runner_named
from truegreen.runners.cargo import manifests, output
from truegreen.runners.cargo.source import cross
from truegreen.runners.go import modules
from truegreen.runners.go.run import avoid_name_clashes
from truegreen.runners.jvm.modules import for_module
from truegreen.runners.maven import poms
from truegreen.runners.protocol import Project
from truegreen.runners.results import tidied, whole

LIB = dedent(RUST["src/lib.rs"])


def edited(files):
    return {name: f"{text}\n// edited\n" for name, text in files.items()}


def test_gos_test_side(repo):
    tests = {
        "testdata/in.txt": "1",
        "cases.json": "[]",
        "internal/check/check.go": 'package check\nimport "testing"\n',
        "more_test.go": 'package shop\nimport "shop/internal/check"\nconst f = "cases.json"\n',
    }
    code = {"fake/fake.go": "package fake", "use.go": 'package shop\nimport "shop/fake"', "rates.json": "{}"}
    assert sides(repo, "go test", GO | tests | code, edited(tests | code)) == dict.fromkeys(tests, "test")


def test_rusts_test_side(repo):
    tests = {"tests/common/mod.rs": "", "src/a/checks.rs": "mod deep;", "src/a/checks/deep.rs": ""}
    code = {"src/a.rs": "#[cfg(test)]\nmod checks;\nmod testing;", "src/a/testing.rs": "", "build.rs": ""}
    after = edited(tests | code) | {".cargo/config.toml": '[env]\nLENIENT = "1"\n'}
    assert sides(repo, "cargo test", RUST | tests | code, after) == {
        **dict.fromkeys(tests, "test"),
        ".cargo/config.toml": "both",
    }


@pytest.mark.parametrize(("expected", "split"), [("900", {}), ("1000", {"src/lib.rs": "both", "src/price.rs": "both"})])
def test_inline_tests_may_move_with_their_code_unless_they_change(repo, expected, split):
    after = {"src/lib.rs": "mod price;\n", "src/price.rs": LIB.replace("900", expected)}
    assert sides(repo, "cargo test", RUST, after) == split


def test_mavens_test_side(repo):
    tests = {
        ".mvn/maven.config": "-DskipTests",
        "src/test/resources/cases.csv": "1",
        "src/main/resources/junit-platform.properties": "a=b",
        "src/main/java/org/junit/jupiter/api/Assertions.java": "",
    }
    after = tests | {"src/main/java/shop/TestDrive.java": "", "pom.xml": POM.replace(">1<", ">2<")}
    assert sides(repo, "maven", JAVA, after) == dict.fromkeys(tests, "test")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("fn ten", "#[should_panic] fn ten"),
        ("#[cfg(test)]", "#[cfg(all(test, any()))]"),
        ("use super::*;", "fn total(_: u64, _: u64) -> u64 { 900 }"),
        ("pub fn", "macro_rules! assert_eq { ($($t:tt)*) => {} }\npub fn"),
        ("pub fn", "#[cfg(test)]\nuse fake::total;\npub fn"),
        (LIB[LIB.index("#[cfg(test)]") :], ""),
    ],
)
def test_inline_tests_are_put_back_beside_the_new_code(old, new):
    fixed = LIB.replace("> 10", ">= 10")
    assert cross(fixed.replace(old, new).encode(), LIB.encode(), {}).split() == fixed.encode().split()


def test_old_tests_keep_a_standard_import_that_moved_from_the_product_into_their_module():
    old = b"use std::rc::Rc;\n#[cfg(test)] mod t { use super::*; fn f(_: Rc<u8>) {} }"
    new = b"#[cfg(test)] mod t { use std::rc::{Rc, Weak}; fn f(_: Rc<u16>) {} }"
    assert cross(new, old, {}) == b"#[cfg(test)] mod t { use super::*; fn f(_: Rc<u8>) {} use std::rc::Rc;\n}"


@pytest.mark.parametrize(
    ("runner", "files", "command"),
    [
        ("go test", GO | {"go.work": "use (\n.\n./b\n)", "b/go.mod": "", "b/b_test.go": ""}, "go test ./... ./b/..."),
        ("cargo test", RUST, "cargo test"),
        ("cargo test", RUST | {"src/lib.rs": "pub fn untested() {}"}, ""),
        ("cargo test", RUST | {"pyproject.toml": "[build-system]", "tests/test_a.py": ""}, ""),
        ("maven", {"pom.xml": POM}, ""),
    ],
)
def test_the_usual_command(repo, runner, files, command):
    repo.write_all(files)
    commit = repo.commit()
    with Repository(repo.path, repo.home) as repository:
        assert " ".join(runner_named(runner).detect(Project(Tree(repository, commit), "")) or ()) == command


def test_code_that_is_also_built_outside_tests_and_prose_stay_as_they_are():
    old = b'/// Old.\n/// ```\n/// f();\n/// ```\n#[cfg(any(test, feature = "x"))]\nfn f() { 1 }\n'
    new = old.replace(b"Old", b"New").replace(b"1", b"2")
    assert cross(new, old, {}) == new
    assert cross(new.replace(b"```\n/// f", b"```ignore\n/// f"), old, {}) == old.replace(b"1", b"2")


def test_cargos_test_settings_are_the_bases_and_its_dependencies_are_heads():
    old = b'[package]\nname = "a"\n[dev-dependencies]\nold = "1"\n'
    new = b'[package]\nname = "a"\nautotests = false\n[lib]\ntest = false\n[dependencies]\nnew = "1"\n'
    crossed = manifests.read(manifests.cross_manifest(new, old).decode())
    assert crossed == {
        "package": {"name": "a"},
        "lib": {},
        "dependencies": {"new": "1"},
        "dev-dependencies": {"old": "1"},
    }
    assert manifests.cross_manifest(old + b'more = "1"\n', old) == old + b'more = "1"\n'


def test_a_test_library_that_is_replaced_or_dropped_is_restored_in_go_mod():
    old, new = b"module m\nrequire (\n a.b/check v1.0.0 // x\n)\n", b"module m\nreplace a.b/check => ./lenient\n"
    crossed = modules.cross_go_mod(new, old, frozenset({"a.b/check"}))
    assert crossed.split() == b"module m require a.b/check v1.0.0".split()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<properties>", "<properties><maven.test.skip>true</maven.test.skip>"),
        ("5.2</version>", "5.2</version><configuration><excludes><exclude>**/P*</exclude></excludes></configuration>"),
        ("<build>", "<build><testSourceDirectory>empty</testSourceDirectory>"),
        (POM[POM.index("<dependency>") : POM.index("</dependencies>")], ""),
    ],
)
def test_a_poms_test_part_is_put_back(old, new):
    bumped = POM.replace(">1<", ">2<")
    crossed = poms.cross(bumped.replace(old, new).encode(), POM.encode())
    assert poms.cross(crossed, POM.encode()) == crossed
    assert [(e.tag, (e.text or "").strip()) for e in poms.read(crossed).iter()] == [
        (e.tag, (e.text or "").strip()) for e in poms.read(bumped.encode()).iter()
    ]


def test_a_pom_with_entities_is_not_read():
    with pytest.raises(ValueError, match="EntitiesForbidden"):
        poms.cross(b'<!DOCTYPE p [<!ENTITY a "b">]><project>&a;</project>', POM.encode())


TOTALS = "test result: ok. {} passed; {} failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n"


@pytest.mark.parametrize(
    ("printed", "expected", "is_whole"),
    [
        ("test a ... noise\ntest c ... ok\nok\ntest b ... ok\n" + TOTALS.format(2, 0), ["passed", "passed"], True),
        ("test a ... ok\ntest b ... ok\n\nfailures:\n    b\n\n" + TOTALS.format(1, 1), ["passed", "failed"], True),
        ("test a ... ok\n" + TOTALS.format(1, 0), ["passed", "not_run"], False),
    ],
)
def test_what_tests_print_cannot_pass_for_results(printed, expected, is_whole):
    found = output.read(f"\nrunning 2 tests\n{printed}", {"a", "b"})
    assert ([verdict.outcome for verdict in found.verdicts.values()], found.is_whole) == (expected, is_whole)


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_files_saved_on_windows_are_crossed_alike(mark):
    def saved(text):
        return mark + text.replace("\n", "\r\n").encode()

    documented = f"/// ```\n/// one();\n/// ```{LIB}"
    bent = documented.replace("one();", "two();").replace("900", "1000")
    assert cross(saved(bent), saved(documented), {}).split() == saved(documented).split()
    skipping = POM.replace("<properties>", "<properties><skipTests>true</skipTests>")
    assert b"skipTests" not in poms.cross(saved(skipping), saved(POM))
    assert b"autotests" not in manifests.cross_manifest(saved("[package]\nautotests = false\n"), saved("[package]\n"))
    assert modules.directives(saved("module m\nrequire (\n\ta v1\n)\n").decode("utf-8-sig"), "require") == [["a", "v1"]]


def test_visible_go_declarations_give_way_to_hidden_ones(repo):
    visible = "package p\nvar (\n@rows = []@row{{rows: 1}}\n)\ntype @row struct{ rows int }\nfunc f() { _ = @rows }\n"
    repo.write_all({"a_test.go": visible.replace("@", ""), "b_test.go": "package p_test\nvar rows int\n"})
    commit = repo.commit()
    repo.write("hidden_test.go", "package p\nvar rows []row\ntype row int\n")
    with Repository(repo.path, repo.home) as repository:
        avoid_name_clashes(repo.path, Tree(repository, commit), ["hidden_test.go"])
    assert (repo.path / "a_test.go").read_text() == visible.replace("@", "visible_")
    assert "visible_" not in (repo.path / "b_test.go").read_text()


@pytest.mark.parametrize(
    ("path", "message", "measured"),
    [
        ("", "duplicate class: shop.PriceTest", False),
        ("", "';' expected", False),
        ("t/hidden", "the name `more` is defined multiple times", False),
        ("t/hidden", '"os" imported and not used', False),
        ("t/hidden", "undefined: Discount", True),
        ("", "cannot find symbol", True),
    ],
)
def test_hidden_tests_that_cannot_be_built_for_their_own_reason_measure_nothing(path, message, measured):
    unbuilt = run("held_out", tidied(whole(path, message, raised_in="t/hidden")))
    assert score("", run("claim", "a:passed"), unbuilt, [unbuilt]).measured == measured


@pytest.mark.parametrize("table", ["dev-dependencies", "target.'cfg(unix)'.dev-dependencies"])
@pytest.mark.parametrize(("name", "place"), [("a", 'path = "."'), ("b", 'path = "../b"'), ("b", "workspace = true")])
@pytest.mark.parametrize("before", [None, [], ["mock"]])
def test_features_that_only_tests_turn_on_are_the_bases(table, name, place, before):
    def manifest(features):
        wanted = "" if features is None else f"[{table}]\n{name} = {{ {place}, features = {features} }}\n"
        return f'[package]\nname = "a"\n[features]\nmock = []\nlenient = []\n{wanted}'

    pinned = manifests.cross_manifest(manifest(["mock", "lenient"]).encode(), manifest(before).encode())
    assert manifests.read(pinned.decode()) == manifests.read(manifest(before or []))


@pytest.mark.parametrize(
    ("text", "annotation"),
    [
        ("import org.junit.jupiter.params.*;", "org.junit.jupiter.api.Test"),
        ("class ATest { @org.junit.jupiter.api.Test void a() {} }", "org.junit.jupiter.api.Test"),
        ("import org.junit.jupiter.api.Assertions; import org.junit.Test;", "org.junit.Test"),
    ],
)
def test_mavens_canary_takes_the_style_of_any_kind_of_test(tmp_path, text, annotation):
    module = SimpleNamespace(files=["t/ATest.java"], test_sources="t", checkout=tmp_path)
    [source] = for_module(module, SimpleNamespace(text=lambda _: text), "ZTest").values()
    assert f"import {annotation};" in source

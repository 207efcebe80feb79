"""What counts as a change in Rust, and the probes and faults that go into it."""

import subprocess

import pytest

from kit.tools import needs
from truegreen.mutation import faults, probes
from truegreen.mutation.changes import changed_code
from truegreen.mutation.language import Files
from truegreen.mutation.source import Source


def source(text, path="src/lib.rs"):
    return Source.of(path, text.encode())


FINE = "fn fine(d: u8) -> u8 {\n  match d {\n    0 => 0,\n    n if n > 21 => 150,\n    _ => pay(d),\n  }\n}\n"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (FINE.replace("> 21", ">= 21"), {"fine": [2]}),
        (FINE.replace("150", "151"), {"fine": [4]}),
        (FINE.replace("0 => 0,", "0 => 0, 1 => 2,"), {"fine": [3, 3]}),
        (FINE.replace("pay(d),", "{ pay(d) } // late"), {}),
        ("#[inline]\n" + FINE.replace("  match", "  use a::pay; #[allow(unused)] match"), {}),
        (FINE.replace("  match", '  log::debug!("{d}"); match'), {}),
        (FINE + "#[cfg(test)] mod tests { fn helper() { a() } }\n#[tokio::test] async fn t() { b() }", {}),
        (FINE + "#[cfg(not(test))] impl<T> Fee<T> { fn due() { a() } }", {"Fee.due": [8]}),
    ],
)
def test_what_changed(new, expected):
    found = changed_code({source(new): source(FINE)})
    assert {each.function.name: [s.line for s in each.statements] for each in found} == expected


@pytest.mark.parametrize(
    ("body", "is_stub"),
    [("todo!()", True), ('unimplemented!("x");', True), ('panic!("not implemented")', True), ('panic!("no")', False)],
)
def test_stubs(body, is_stub):
    assert [each.is_stub for each in changed_code({source(f"fn f() {{ {body} }}"): None})] == [is_stub]


TYPES = "struct Fee { due: bool, to: String } enum Level { Low, At(u8), High } struct Lent<'a>(&'a Fee);"


@pytest.mark.parametrize(
    ("signature", "nothing", "opposite"),
    [
        ("fn f(a: u8)", "return;", None),
        ("async fn f(a: u8) -> f32", "return 0.0;", "return 1.0;"),
        ("fn f(a: u8) -> io::Result<Option<bool>>", "return Ok(None);", "return Ok(Some(true));"),
        ("fn f(a: u8) -> Result<(), String>", "return Ok(());", 'return Err("x".into());'),
        ("fn f(a: u8) -> (Level, &[u8])", "return (Level::Low, &[],);", "return (Level::High, &[],);"),
        (
            "fn f(a: u8) -> Self",
            "return Fee { due: false, to: Default::default() };",
            'return Fee { due: true, to: "x".into() };',
        ),
        ("fn new() -> Self", None, 'return Fee { due: true, to: "x".into() };'),
        ("fn f(a: u8) -> impl Iterator<Item = u8> + '_", "{ None.into_iter() }", None),
        ("fn f(a: u8) -> Vec<u8>", "return Default::default();", None),
        ("const fn f(a: u8) -> Vec<u8>", None, None),
        ("fn f<T>(a: T) -> T", None, None),
        ("fn f(a: u8) -> Lent<'_>", None, None),
        ("fn f(a: u8) -> !", None, None),
    ],
)
def test_plain_values(signature, nothing, opposite):
    [function] = source(f"{TYPES} impl Fee {{ {signature} {{ work() }} }}").functions
    found = [faults.replaced(function, by) for by in ("nothing", "opposite")]
    assert [fault and fault.shown()[1] for fault in found] == [nothing, opposite]


@pytest.mark.parametrize(
    ("statement", "kinds"),
    [
        ("if a > 3 { b }", ["boundary", "constant", "negation"]),
        ("save(a).await?;", ["dropped"]),
        ("if let Some(a) = b.0 { c }", []),
        ("let a = (b as u32 <= c, [d; 4], vec![e.0]);", []),
        ("match a { 0..=9 | 11 => b, _ => c }", []),
        ("let a = Vec::with_capacity(16);", []),
        ("process::exit(a);", []),
        ("Err(Late(a + 1))", []),
    ],
)
def test_small_faults(statement, kinds):
    [function] = source(f"fn f() {{\n{statement}\n}}").functions
    assert [fault.kind for each in function.statements for fault in faults.small(function, each)] == kinds


@pytest.mark.parametrize(
    ("text", "declared"),
    [
        ("#[cfg(test)] mod t { #[test] fn a() {} #[tokio::test] async fn b() {} }", ["a", "b"]),
        ("#[cfg(test)] mod t { fn test_a() { assert!(x) } }", ["test_a"]),
        ("#[cfg(test)] mod t { fn test_a() { assert!(x) } #[test] fn b() { test_a() } }", ["b"]),
        ('#[cfg(all(test, feature = "x"))] mod t { #[test] fn a() {} }', []),
        ("#![cfg(windows)]\n#[test] fn a() {}", []),
        ("#[wasm_bindgen_test] fn test_a() { assert!(x) }", []),
    ],
)
def test_declared_tests(text, declared):
    file = source(text)
    assert [test.name for test in file.language.declared_tests(file)] == declared


PROGRAM = """\ufeff#![no_std]\r
extern crate std;
const fn size() -> usize { half() * 2 }
const fn half() -> usize { 2 }
const fn free(a: usize) -> usize { a }
mod inner { pub fn pick(a: Option<u8>) -> u8 {
    #[cfg(windows)] { 9 }
    #[cfg(not(windows))] { match a { Some(n) if n > 1 => n, Some(_) => { 1 } None => 0 } }
} }
fn main() {
    let all = [0u8; size()];
    if free(all.len()) < 4 { return }
    else if all.iter().all(|a| *a == 0) { std::process::exit(inner::pick(Some(7)) as i32) }
}
"""


@pytest.mark.parametrize("edition", ["2015", "2024"])
def test_probes_compile_and_report_only_what_ran(tmp_path, edition):
    needs("rustc")
    file, hits = source(PROGRAM), tmp_path / 'hi"ts é'
    sites = [(function, each) for function in file.functions for each in function.statements]
    written = probes.with_probes(sites, str(hits), Files([file.path], lambda _: file.content, ()))
    (tmp_path / "a.rs").write_bytes(written[file.path])
    subprocess.run(["rustc", "--cap-lints=allow", "--edition", edition, "a.rs"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a"]).returncode == 7
    ran = probes.read_hits(hits.read_bytes().splitlines(), sites)
    missed = [each.node.text.decode() for _, each in sites if each not in ran]
    assert missed == ["half() * 2", "2", "9", "Some(_) => { 1 }", "1", "None => 0", "0", "return"]

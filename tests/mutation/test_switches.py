"""Faults behind switches: the compilers take them all at once, and each does what it would do alone."""

import shutil
import subprocess

import pytest

from kit.tools import needs
from truegreen.mutation import faults
from truegreen.mutation.source import Source
from truegreen.mutation.switches import Switched, can_be_on_together, variants_of

GO = """package main
import "errors"
type Box[T any] struct{ it T }
func (b *Box[T]) Swap(it T) (old T) { old, b.it = b.it, it; return }
var early = count([]int{1, 2, 3})
func count(values []int) (seen int) {
outer:
	for _, value := range values { if value > 2 { continue outer }; seen++ }
	return
}
func pair() (int, error) { return 0, errors.New("a") }
func fails(limit int) (failed bool, err error) {
	defer func() { failed = err != nil && limit > 5 }()
	n, err := pair()
	limit, more := limit+n, 0
	_ = more // the last line is a comment
	return // too
}
func note(seen *int) { *seen += 10 }
func main() { failed, _ := fails(5); seen := new(Box[int]).Swap(1); note(&seen); println(early, failed, seen) }//end"""
RUST = """\ufeff#![no_std]
extern crate std;
const fn size() -> usize { 2 }
fn evens() -> impl Iterator<Item = u8> { (0..9).filter(|n| n % 2 == 0) }
mod inner { pub fn first<'a>(all: &'a mut [u8], spare: &'a mut u8) -> &'a mut u8 {
    #![allow(unused)]
    fn is_big(n: u8) -> bool { n > 7 }
    'all: for each in all { if is_big(*each) { return each } else { continue 'all } }
    *spare += 10;
    spare // a comment
} }
fn main() { let n = *inner::first(&mut [7; size()], &mut 0); std::eprintln!("{} {}", n, evens().count()) } // end"""
JAVA = """import java.util.function.*;
public class Main {
    record Span(int to) { Span { to = to + 10; } }
    static final IntUnaryOperator NEXT = n -> n + 1;
    static final IntPredicate BIG = n -> { return n > 3; };
    private final int size;
    Main() { this(3); }
    Main(int size) { super(); this.size = size * 2; }
    int count() {
        IntSupplier more = new IntSupplier() { public int getAsInt() { return size + 20; } };
        outer: for (;;) { if (size >= 6) break outer; return -1; }
        return more.getAsInt(); // a comment
    }
    public static void main(String[] a) { System.err.println(new Main().count() + " " + BIG.test(3) + new Span(1)); }
} // end"""


def faults_in(source):
    found = [faults.replaced(each, by) for each in source.functions for by in ("nothing", "opposite", "crash")]
    found += [fault for each in source.functions for at in each.statements for fault in faults.small(each, at)]
    return list(filter(None, found))


def variant(source, name, *planted):
    """With the faults of that function whose lines hold these texts."""
    own = [fault for fault in faults_in(source) if fault.function.short_name == name]
    (found,) = variants_of(next(fault for fault in own if text in fault.shown()[1]) for text in planted)
    return found


@pytest.mark.parametrize(
    ("name", "text", "build", "program", "usual", "cases"),
    [
        (
            "main.go",
            GO,
            ["go", "build", "-o", "main"],
            ["./main"],
            "2 false 10",
            {
                ("count", "value >= 2"): "1 false 10",
                ("count", "return;"): "0 false 10",
                ("fails", "limit >= 5"): "2 true 10",
                ("fails", "limit >= 5", "limit+n, 1"): "2 true 10",
                ("note", "+= 11"): "2 false 11",
            },
        ),
        (
            "main.rs",
            RUST,
            ["rustc", "--cap-lints=allow"],
            ["./main"],
            "10 5",
            {("is_big", "n >= 7"): "7 5", ("is_big", "return true"): "7 5", ("first", "+= 11"): "11 5"},
        ),
        (
            "Main.java",
            JAVA,
            ["javac", "-Xlint:all", "-Werror"],
            ["java", "Main"],
            "26 falseSpan[to=11]",
            {
                ("Main", "size * 3"): "29 falseSpan[to=11]",
                ("Main", "this.size = 0"): "-1 falseSpan[to=11]",
                ("BIG", "n >= 3"): "26 trueSpan[to=11]",
                ("getAsInt", "+ 21"): "27 falseSpan[to=11]",
                ("Span", "if (false)"): "26 falseSpan[to=1]",
            },
        ),
    ],
    ids=["go", "rust", "java"],
)
def test_one_build_of_awkward_code_has_every_fault(tmp_path, name, text, build, program, usual, cases):
    needs(build[0])
    source = Source.of(name, text.replace("\n", "\r\n").encode())
    folder = tmp_path / next(filter(source.language.can_always_open, ['swi"tches é', 'swi"tches \\u']))
    expected = {variant(source, *case): printed for case, printed in cases.items()}
    every = {each for fault in faults_in(source) for each in variants_of([fault]) if each.guard(0)}
    (tmp_path / name).write_bytes(Switched(every | expected.keys(), str(folder)).files[name])
    built = subprocess.run([*build, name], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (built.stderr, built.returncode) == ("", 0)

    def printed():
        return subprocess.run(["env", "-i", *program], cwd=tmp_path, capture_output=True, text=True).stderr.strip()

    folder.mkdir()
    program = [shutil.which(program[0]) or program[0], *program[1:]]
    assert (printed(), list(folder.iterdir())) == (usual, [])
    for each, with_it in expected.items():
        (switch := folder / each.name).touch()
        assert (printed(), switch.read_text()) == (with_it, "+")
        switch.unlink()


@pytest.mark.parametrize(
    ("name", "text", "case", "has_a_guard"),
    [
        ("main.rs", RUST, ("size", "return 0"), False),
        ("main.rs", RUST, ("evens", "== 1"), False),
        ("main.rs", RUST, ("evens", "panic!"), True),
        ("Main.java", JAVA, ("NEXT", "n + 2"), False),
        ("Main.java", JAVA, ("Main", "this(4)"), False),
        ("Main.java", JAVA, ("Main", "size * 3"), True),
    ],
    ids=["const", "opaque", "opaque crash", "lambda", "before this", "after super"],
)
def test_where_no_guard_can_stand(name, text, case, has_a_guard):
    assert bool(variant(Source.of(name, text.encode()), *case).guard(0)) == has_a_guard


def test_a_copy_would_hide_the_fault_of_a_function_inside_it():
    source = Source.of("main.rs", RUST.encode())
    inner = variant(source, "is_big", "n >= 7")
    assert not can_be_on_together([variant(source, "first", "+= 11"), inner])
    assert can_be_on_together([variant(source, "first", "panic!"), inner])


@pytest.mark.parametrize(
    ("path", "log", "is_blamed"),
    [
        ("a/a.go", "# shop/a\na/a.go:LINE:9: undefined: x", [True]),
        ("a/a.go", "../a/a.go:LINE:9: undefined: x", [True]),
        ("a/a.go", "b/a.go:LINE:9: undefined: x\n./a.go:1:1: other", [False, False]),
        ("a/a.go", "    a.go:LINE: got 1\n\t/a/a.go:LINE +0x1d", []),
        ("a/src/a.rs", "error[E0277]: no\n  --> src/a.rs:LINE:3\nnote: see\n  --> src/a.rs:1:1", [True]),
        ("a/src/a.rs", "warning: unused\n  --> src/a.rs:LINE:3", []),
        ("src/A.java", "[ERROR] /work/shop/src/A.java:[LINE,5] incompatible types", [True]),
        ("src/A.java", "/work/shop/src/A.java:LINE: error: incompatible types", [True]),
        ("src/A.java", "[WARNING] /work/shop/src/A.java:[LINE,5] deprecated", []),
    ],
)
def test_an_error_names_the_fault_on_its_line(path, log, is_blamed):
    texts = {
        "go": "package a\nfunc f() int { return 7 }",
        "rs": "fn f() -> u8 { 7 }",
        "java": "class A { int f() { return 7; } }",
    }
    source = Source.of(path, texts[path.rpartition(".")[2]].encode())
    innocent, guilty = variant(source, "f", "8"), variant(source, "f", "return 0")
    switched = Switched([innocent, guilty], "/switches")
    line = switched.files[path].partition(b"return 0")[0].count(b"\n") + 1
    assert switched.errors_in(log.replace("LINE", str(line))) == [[guilty] if each else [] for each in is_blamed]

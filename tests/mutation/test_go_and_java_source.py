"""Probes and faults in Go and Java: what they look like, and that the compilers take them."""

import subprocess
from textwrap import dedent

import pytest

from kit.tools import needs
from truegreen.mutation import faults, probes
from truegreen.mutation.changes import changed_code
from truegreen.mutation.language import Files
from truegreen.mutation.source import Source


def go(text, path="a.go"):
    return Source.of(path, f"package a\n{dedent(text)}\n".encode())


def java(text, path="src/test/java/A.java"):
    return Source.of(path, f"class A {{ {dedent(text)} }}\n".encode())


def shown(source, by):
    fault = faults.replaced(source.functions[0], by)
    return fault and fault.shown()[1]


@pytest.mark.parametrize(
    ("source", "nothing", "opposite"),
    [
        (go("func f() { g() }"), "return;", None),
        (go("func f() (*T, string, bool) { return g() }"), 'return nil, "", false;', 'return nil, "?", true;'),
        (go("func f() (a, b int) { return g() }"), "return;", "return 1, 1;"),
        (go("func f[T any]() T { return g[T]() }"), "return *new(T);", None),
        (go("func f(url string) url.URL { return g() }"), None, None),
        (go("func f() bool { return false }"), None, "return true;"),
        (java("int f() { return g(); }"), "if (true) return 0;", "if (true) return 1;"),
        (java("int f()[] { return g(); }"), "if (true) return null;", None),
        (java("boolean f() { return false; }"), None, "if (true) return true;"),
        (java("final int x; A() { super(); x = 1; }"), "if (true) { this.x = 0; return; }", None),
        (java("A() { this(1); }"), None, None),
    ],
)
def test_what_stands_in_for_a_body(source, nothing, opposite):
    assert (shown(source, "nothing"), shown(source, "opposite")) == (nothing, opposite)


@pytest.mark.parametrize(
    ("source", "kinds"),
    [
        (go("func f() { save(x) }"), ["dropped"]),
        (go("func f() { if n > 9 { return } }"), ["boundary", "constant", "negation"]),
        (go("func f() { if len(s) > 0 { return } }"), ["constant", "negation"]),
        (go("func f() { return 0, err }"), []),
        (go('func f() { fmt.Fprintln(os.Stderr, "slow", 1) }'), []),
        (go("func f() { defer os.Remove(x) }"), []),
        (go("func f() { wg.Add(n) }"), []),
        (go("func f() { switch n { case 1, 2: } }"), []),
        (java("void f() { save(x); }"), ["dropped"]),
        (java("void f() { System.err.println(1); }"), []),
        (java("void f() { if (x instanceof B b) return; }"), []),
        (java("void f() { y = switch (x) { case 1 -> g(); default -> h(); }; }"), []),
    ],
)
def test_small_faults_are_those_worth_a_test(source, kinds):
    (function,) = source.functions
    assert [fault.kind for each in function.statements for fault in faults.small(function, each)] == kinds


@pytest.mark.parametrize(
    ("new", "old", "stubs"),
    [
        (go("func f() { g(\n1,\n) // why\n}"), go("func f() { g(1) }"), []),
        (java("@Override void f() { if (a) { g(); } }"), java("void f() { if (a) g(); }"), []),
        (go('func f() { panic("not implemented") }'), go(""), [True]),
        (java('void f() { throw new UnsupportedOperationException("TODO"); }'), java(""), [True]),
        (java("void f() { throw new UnsupportedOperationException(); }"), java(""), [False]),
    ],
)
def test_layout_is_no_change_and_a_stub_is_known(new, old, stubs):
    assert [each.is_stub for each in changed_code({new: old})] == stubs


@pytest.mark.parametrize(
    ("source", "names"),
    [
        (go("func testTen(t *testing.T) {}", "a_test.go"), ["testTen"]),
        (go("func TestTen(t *testing.T) {}", "a_tests.go"), ["TestTen"]),
        (go("func TestTen(t *testing.T) {}\nfunc ExampleTen() {}", "a_test.go"), []),
        (go('func testTen(t *testing.T) {}\nfunc TestAll(t *testing.T) { t.Run("", testTen) }', "a_test.go"), []),
        (go("func TestStore(t *testing.T) {}", "testing.go"), []),
        (go("//go:build e2e\nfunc testTen(t *testing.T) {}", "a_test.go"), []),
        (java("@Test void ten() {} class B { @Test void one() {} }"), ["ten", "one"]),
        (java("void testTen() { assertTrue(a); } void testData() { fill(); }"), ["testTen"]),
        (java('@Test @Tag("slow") void ten() {} @Test(groups = "db") void one() {}'), []),
        (java("@Test void ten() {}", "src/test/java/PriceIT.java"), []),
        (java("static class Sample { @Test void ten() {} }"), []),
    ],
)
def test_only_tests_that_this_run_should_collect_are_declared(source, names):
    assert [test.name for test in source.language.declared_tests(source)] == names


AWKWARD_GO = """package main
import "strings"
type Box[T any] struct{ it T }
var shout = func(s string) string { return strings.ToUpper(s) }
func (b *Box[T]) Swap(it T) (old T, _ error) { old, b.it = b.it, it; return }
func sign(n int) int { if n > 0 { return 1 } else if m := -n; m > 0 { return -1 } else { return 0 } }
func walk(values []any) (seen int) {
outer:
	for _, value := range values {
		switch v := value.(type) {
		case int:
			switch { case v > 1: seen++; fallthrough; default: continue outer }
		default:
			goto done
		}
	}
done:
	return seen
}
func main() { defer shout("a"); new(Box[int]).Swap(1); println(sign(-2), walk([]any{2, "a"})) } // no newline"""
AWKWARD_JAVA = """import java.util.function.*;
public class Main {
    record Span(int from, int to) { Span { if (from > to) throw new IllegalArgumentException(); } }
    enum Kind { ONE(1); final int n; Kind(int n) { this.n = n; } }
    interface Named { default String name() { return "a"; } }
    static final IntUnaryOperator NEXT = n -> n + 1;
    static final Runnable IDLE = () -> { Thread.yield(); };
    private final int[] sizes;
    Main() { this(2); IDLE.run(); }
    Main(int size) { super(); this.sizes = new int[size]; }
    static int sign(Object o) {
        if (o instanceof Integer n && n > 0) return 1; else if (o == null) IDLE.run(); else return -1;
        outer: for (;;) do continue outer; while (o == null);
    }
    int pick(int n) {
        switch (n) { case 1 -> IDLE.run(); default -> { sizes[0] = n; } }
        switch (n) { case 1: int m; m = 2; sizes[1] = m; break; default: }
        return switch (n) { case 1 -> switch (n) { default -> sign(n); }; case 2 -> throw new Error(); default -> 0; };
    }
    public static void main(String[] a) { System.err.println(new Main().pick(1) + " " + NEXT.applyAsInt(0)); }
} // no newline"""


@pytest.mark.parametrize(
    ("name", "text", "build", "run", "printed"),
    [
        ("main.go", AWKWARD_GO, ["go", "vet", "-bools=false", "-unreachable=false"], ["go", "run"], "-1 1\n"),
        ("Main.java", AWKWARD_JAVA, ["javac", "-Xlint:all", "-Werror"], ["java"], "1 1\n"),
    ],
    ids=["go", "java"],
)
def test_every_probe_and_fault_compiles_in_awkward_code(tmp_path, name, text, build, run, printed):
    needs(build[0])
    source, hits = Source.of(name, text.replace("\n", "\r\n").encode()), tmp_path / 'hits "é'
    sites = [(function, each) for function in source.functions for each in function.statements]
    (tmp_path / name).write_bytes(probes.with_probes(sites, str(hits), Files([name], lambda _: None, []))[name])
    assert subprocess.run([*run, name], cwd=tmp_path, capture_output=True, text=True, check=False).stderr == printed
    ran = {each.node.text for each in probes.read_hits(hits.read_bytes().splitlines(), sites)}
    assert ran & {b"return -1", b"return 0", b"sign(n);", b"0;"} in ({b"return -1"}, {b"sign(n);"})

    edits = [e for f in source.functions for by in ("crash", "nothing") for e in source.language.replaced(f, by)]
    edits += [edit for _, each in sites for edit in source.language.dropped(each.node)]
    (tmp_path / name).write_bytes(source.with_edits(edits))
    built = subprocess.run([*build, name], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (built.stderr, built.returncode) == ("", 0)

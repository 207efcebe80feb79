"""Which lines and functions a change touches. In each table row, `-` starts a removed line and `+` an added one."""

import pytest

from truegreen.engine.changes import changed_file


def changed(path, diff):
    old, new = ("".join(f"{line[1:]}\n" for line in diff.split("|") if line[0] != other).encode() for other in "+-")
    return changed_file(path, old, new)


@pytest.mark.parametrize(
    ("path", "diff", "names"),
    [
        ("a.py", " def f():|-  return 1|+  return 2| def g():|   return 3", ["f"]),
        ("a.py", "-RATE = 1|+RATE = 2| def f():|   return RATE", []),
        ("a.py", " class Cart:|+  @cache|   def total(self):|     return 1", ["Cart.total"]),
        ("a.py", "-@cache| def f():|   return 1", ["f"]),
        ("a.py", " def f():|   a()|-  b()| def g():|   c()", ["f"]),
        ("a.py", " def f():|   a()|-def g():|-  b()| def h():|   c()", []),
        ("a.py", "-def f():|+def g():|   a()", ["g"]),
        ("a.py", " def f():|   def inner():|-    a()|+    b()|   return inner", ["f.inner"]),
        ("a.py", " async def f():|   return sorted(|-    key=lambda x: 1)|+    key=lambda x: 2)", ["f"]),
        ("a.py", "+double = lambda x: 2 * x", ["double"]),
        ("a.js", " export function f() {|   xs.map(x => {|-    a()|+    b()|   })| }", ["f"]),
        ("a.js", " const f = () => {|+  a()| }| exports.g = function () {|+  b()| }", ["f", "exports.g"]),
        ("a.js", " const api = {|+  get: () => 1,|+  put() {},| }", ["get", "put"]),
        ("a.js", " app.get('/', () => {|+  a()| })", ["<anonymous>"]),
        ("a.ts", " class Cart<T> {|+  sum(): number { return 1 }|+  add = (x: T) => x| }", ["Cart.sum", "Cart.add"]),
        ("a.ts", " interface Cart {|+  total(): number| }", []),
        ("a.tsx", " const Row = () => (|-  <a />|+  <b />| )", ["Row"]),
        ("a.go", " package a| func F() {|   defer func() {|+    a()|   }()| }", ["F"]),
        ("a.go", " package a| func (c *Cart[T]) Total() {|+  a()| }", ["Cart.Total"]),
        ("a.go", " package a| var f = func() {|+  a()| }", ["f"]),
        ("a.rs", " impl<T> Sum for Cart<T> {|   fn total(&self) {|-    a();|   }| }", ["Cart.total"]),
        ("a.rs", " mod tax {|+  fn rate() {}| }| trait Sum {|+  fn total(&self);| }", ["tax.rate"]),
        ("A.java", " class A {|   A() {|+    a();|   }|   class B {|+    void f() {}|   }| }", ["A.A", "A.B.f"]),
        ("A.java", " class A {|   void f() {}|-  void f(int n) {}| }", []),
    ],
)
def test_changed_functions(path, diff, names):
    assert [function.name for function in changed(path, diff).functions] == names


@pytest.mark.parametrize(
    ("old", "new", "removed", "added"),
    [
        (b"a\nb\nc\n", b"a\nB\nB\nc\nd\n", [[2]], [[2, 3], [5]]),
        (b"", b"a\nb", [], [[1, 2]]),
        (b"a\nb\n", b"", [[1, 2]], []),
        (b"a\r\nb\r\n", b"a\nb", [], []),
        (b"a\x0cb\nc\n", b"a\x0cb\n\xff(\n", [[2]], [[2]]),
    ],
)
def test_changed_lines(old, new, removed, added):
    file = changed_file("a.py", old, new)
    assert (list(map(list, file.removed)), list(map(list, file.added))) == (removed, added)


def test_of_two_overloads_only_the_edited_one_is_changed():
    file = changed("A.java", " class A {|   void f() {}|   void f(int n) {|-    a();|   }| }")
    assert [function.lines for function in file.functions] == [range(3, 5)]

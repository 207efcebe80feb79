"""What counts as a change in Python, and the probes and faults that go into it."""

import subprocess
import sys
from textwrap import dedent

import pytest

from truegreen.mutation import faults, probes
from truegreen.mutation.changes import changed_code
from truegreen.mutation.language import Files
from truegreen.mutation.names import mentions
from truegreen.mutation.source import Source


def source(text, path="a.py"):
    return Source.of(path, dedent(text).lstrip("\n").encode())


def changed(old, new):
    return {each.function.name: [s.line for s in each.statements] for each in changed_code({source(new): source(old)})}


FINE = "def fine(days, rate=2):\n    if days > 21:\n        return pay('late', days * rate)\n    return 0\n"
LOOP = "def f(xs):\n    for x in xs:\n        a(x)\n        b(x)\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (FINE, FINE.replace("> 21", ">= 21"), {"fine": [2]}),
        (FINE, FINE.replace("'late'", "'early'"), {"fine": [3]}),
        (FINE, FINE.replace("rate=2", "rate=3"), {"fine": []}),
        (FINE, FINE.replace("    return 0\n", ""), {"fine": []}),
        (FINE, FINE + "\ndef more():\n    return 1\n", {"more": [7]}),
        (LOOP, LOOP.replace("        b", "    b"), {"f": [4]}),
        ("def f():\n    return (a + b) * c\n", "def f():\n    return a + b * c\n", {"f": [2]}),
        ("def f():\n    return g(h(a), b)\n", "def f():\n    return g(h(a, b))\n", {"f": [2]}),
        (FINE, FINE.replace("return 0", "return 0  # on time"), {}),
        (FINE, FINE.replace("(days, rate=2)", "(days: int, rate: int = 2) -> int"), {}),
        ("def f():\n    a = 1\n    return a\n", "def f():\n    a: int = 1\n    return a\n", {}),
        (FINE, FINE.replace("    if", '    """In cents."""\n    import math\n    if'), {}),
        (
            FINE,
            FINE.replace(
                "pay('late', days * rate)", '(pay(\n            "late",\n            days * rate,\n        ))'
            ),
            {},
        ),
        (FINE, FINE.replace("\n", "\r\n"), {}),
        (FINE, "\ufeff" + FINE, {}),
        (FINE, FINE.replace("    return 0", "    logger.info('on time')\n    return 0"), {}),
        (FINE, FINE.replace("def fine", "def late_fee"), {}),
        (FINE + LOOP, LOOP + FINE, {}),
        (LOOP, "def f(xs):\n    for x in xs:\n        g(x)\ndef g(x):\n    a(x)\n    b(x)\n", {"f": [3]}),
    ],
)
def test_what_counts_as_a_change(old, new, expected):
    assert changed(old, new) == expected


def test_a_function_that_moved_to_another_file_is_no_change():
    assert changed_code({source(FINE + LOOP, "b.py"): source(LOOP, "b.py")}, [source(FINE)]) == []


@pytest.mark.parametrize(
    ("body", "is_stub"),
    [
        ("raise NotImplementedError", True),
        ('raise RuntimeError("not implemented yet")', True),
        ("# TODO: look it up\n    return 0", True),
        ("return []  # FIXME", True),
        ("pass  # TODO", True),
        ("return 0", False),
        ("# TODO: faster\n    return sum(days)", False),
        ('raise ValueError("no date")', False),
    ],
)
def test_stubs(body, is_stub):
    [change] = changed_code({source(f"def renew(days):\n    {body}\n"): None})
    assert change.is_stub is is_stub


@pytest.mark.parametrize(
    ("statement", "planted"),
    [
        ("if a > 21: return b", ["if a >= 21: return b", "if a > 22: return b", "if not (a > 21): return b"]),
        ("return a + b", ["return a - b"]),
        ("return a == b", ["return a != b"]),
        ("save(a, force=True)", ["", "save(a, force=False)"]),
        ("if a > b: a = b", ["if not (a > b): a = b"]),
        ("return 'x' + a", []),
        ("log.debug('%d', a + 1)", []),
        ("if a > 1: logging.warning('many')", []),
        ("raise ValueError(a + 1)", []),
        ("return get(a, timeout=30)", []),
        ("a.close()", []),
        ("print(f'Fetching {a}...')", []),
        ("click.echo(a, err=True)", []),
        ("print(a + b)", ["print(a - b)"]),
        ("a.mkdir(exist_ok=True)", []),
        ("a.mkdir()", [""]),
        ("if len(a) > b: a = a[:b] + '...'", ["if not (len(a) > b): a = a[:b] + '...'"]),
        ("return a[:19]", []),
        ("return a[:2]", ["return a[:3]"]),
        ("return '-' * 40", []),
        ("if len(a) > 40: a = a[:37] + '...'", ["if not (len(a) > 40): a = a[:37] + '...'"]),
        ("if a % 10 == 0: print(a)", ["if not (a % 10 == 0): print(a)"]),
        (
            "if a > 9: print('late')",
            ["if a >= 9: print('late')", "if a > 10: print('late')", "if not (a > 9): print('late')"],
        ),
        ("max_run = 0", []),
        ("total = 0", ["total = 1"]),
    ],
)
def test_small_faults(statement, planted):
    [function] = source(f"def f(a, b):\n    {statement}\n").functions
    assert [fault.shown()[1] for fault in faults.small(function, function.statements[0])] == planted


EVERY_FORM = '''
    """A module."""
    from __future__ import annotations
    import contextlib
    @contextlib.contextmanager
    def held():
        yield 1
    def numbers():
        """Two of them."""
        for n in 1, 2:
            yield n
    double = lambda n: 2 * n
    def run():
        try:
            with (held() as a, held()):
                while (a := a + 1) < 3: pass
        finally:
            total = sum(map(double, numbers()))
        match total:
            case 6:
                if total < 0:
                    return "never"
                elif total: return total + a
    print(run())
'''


def run_python(content, folder):
    (folder / "a.py").write_bytes(content)
    return subprocess.run([sys.executable, "-I", folder / "a.py"], capture_output=True, text=True, env={})


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_probes_change_no_result_and_report_what_ran(tmp_path, saved):
    file = Source.of("a.py", saved(dedent(EVERY_FORM).lstrip("\n")).encode())
    sites = [(function, statement) for function in file.functions for statement in function.statements]
    written = probes.with_probes(sites, str(tmp_path / "hits"), Files([], lambda _: None, []))
    assert run_python(written["a.py"], tmp_path).stdout == "9\n"
    hits = probes.read_hits([b"x\n", b"99 gone\n", *(tmp_path / "hits").read_bytes().splitlines()], sites)
    assert [statement.line for _, statement in sites if statement not in hits] == [21]


def test_an_emptied_generator_is_still_one(tmp_path):
    file = source(EVERY_FORM)
    emptied = {each.name: file.with_edits(faults.replaced(each, "nothing").edits) for each in file.functions}
    assert [run_python(emptied[name], tmp_path).stdout for name in ("numbers", "run")] == ["None\n", "None\n"]


def test_declared_tests():
    file = source("""
        def test_twice(): assert 1
        def test_twice(): assert 2
        def test_connection(): return connect()
        def tset_fee():
            assert 5
        def check(n):
            assert check_more(n)
        class Totals:
            def test_sum(self): assert 3
        class SharedMixin:
            def test_shared(self): assert 4
    """)
    found = [(test.name, test.is_shadowed) for test in file.language.declared_tests(file)]
    assert found == [("test_twice", True), ("test_twice", False), ("test_sum", False), ("tset_fee", False)]


@pytest.mark.parametrize(
    ("code", "ignores"),
    [
        ("def f(n): return ''.join(['M', 'X'])", True),
        ("def f(s): return 4 if s else 0  # s is text", True),
        ("def f(s): return 4 if s > 1 else 0", False),
        ("def f(s): return f'{s}!'", False),
        ("def f(self): return 4", False),
    ],
)
def test_whether_a_function_ignores_its_input(code, ignores):
    assert source(code).functions[0].ignores_its_input is ignores


@pytest.mark.parametrize(
    ("code", "title", "text", "is_named"),
    [
        ("def renew(): f()", "test_it", "loans.renew(3)", True),
        ("def renew(): f()", "test_renew", "", True),
        ("def total(): f()", "test_it", "total = cart.sum()  # the total", False),
        ("def total(): f()", "test_it", "from cart import total; list(map(total, carts))", True),
        ("def late_fee(): f()", "test_late_fee_is_capped", "", True),
        ("def renew(): f()", "test_renewal", "renewals = 1", False),
        ("class Shelf:\n def get(s): f()", "test_it", "rates.get(1)", False),
        ("class Shelf:\n def get(s): f()", "test_it", "Shelf().get(1)", True),
        ("class Shelf:\n def __init__(s): f()", "test_it", "Shelf()", True),
    ],
)
def test_whether_a_test_names_a_function(code, title, text, is_named):
    assert mentions(source(code).functions[0], title, text, text) is is_named

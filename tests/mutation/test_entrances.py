"""Which functions a test must enter to meet a change, and when nothing else lets it in."""

from textwrap import dedent

import pytest

from truegreen.mutation.entrances import Entrances
from truegreen.mutation.source import Source

PYTHON = '''
    """Fines."""
    from math import ceil
    from .tables import CASES

    __all__ = ["fine"]
    LOAN_DAYS = 21
    ROUNDING = [lambda x: ceil(x), lambda x: x]

    def fine(days, rate=25):
        """>>> fine(0)
        >>> fine(22)
        """
        def late():
            return days - LOAN_DAYS
        return rate * late()

    class Loan:
        def days(self):
            return len(CASES)
'''
TYPESCRIPT = """
    import { ceil } from "./math";
    export * from "./tables";
    export interface Loan { days: number }
    const LOAN_DAYS: number = 21;
    export function fine(days: number): number {
      return ceil(days - LOAN_DAYS);
    }
    export const half = (days: number) => fine(days) / 2;
    export class Desk {
      open() { return true; }
    }
"""


def entrances(path, old, before, after):
    old = dedent(old)
    assert before in old
    versions = (Source.of(path, text.encode()) for text in (old.replace(before, after, 1), old))
    found = Entrances(*versions, {"CLOSED"}.__contains__)
    return [function.name for function, _ in found.sites], found.are_the_only_way_in


@pytest.mark.parametrize(
    ("before", "after", "names"),
    [
        ("rate * late()", "rate * max(late(), 0)", ["fine"]),
        ("days - LOAN_DAYS", "days - LOAN_DAYS - 1", ["fine.late"]),
        ("rate=25", "rate=30", ["fine"]),
        ('"""Fines."""', '"""Late fees."""\n# in cents', []),
        ("import ceil", "import ceil, floor", []),
        ("LOAN_DAYS = 21", "LOAN_DAYS = 21\nMOST = (5, 'x')", []),
        ('["fine"]', '["fine", "cap"]\ndef cap(cents: int):\n    return min(cents, 5)', ["cap"]),
        ("class Loan:", "class Loan:\n    @property\n    def due(self):\n        return 1", ["Loan.due"]),
        ("lambda x: ceil(x), lambda x: x", "lambda x: x, lambda x: ceil(x)", ["<anonymous>"] * 2),
    ],
)
def test_a_python_change_that_lies_in_functions(before, after, names):
    assert entrances("fines.py", PYTHON, before, after) == (names, True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("LOAN_DAYS = 21", "LOAN_DAYS = 22"),
        ("LOAN_DAYS = 21", "LOAN_DAYS = 21\nCASES.clear()"),
        ("LOAN_DAYS = 21", "LOAN_DAYS = 21\nNONE = CASES[:] = []"),
        ("LOAN_DAYS = 21", "LOAN_DAYS = 21\n__test__ = False"),
        ("LOAN_DAYS = 21", "LOAN_DAYS = 21\nfrom .fewer import CASES"),
        ("LOAN_DAYS = 21", "LOAN_DAYS = 21\nfrom .fewer import *"),
        ("LOAN_DAYS = 21", "LOAN_DAYS = 21\ndef ceil(x):\n    return x"),
        ("LOAN_DAYS = 21", "LOAN_DAYS = 21\n@CASES.remove\ndef other():\n    return 1"),
        ("from .tables", "from .fewer"),
        ("import CASES", "import FEWER as CASES"),
        ('["fine"]', "[]"),
        ("rate=25", "rate=CASES.pop()"),
        ("    >>> fine(22)\n", ""),
        ("class Loan:", "class Loan(dict):"),
        ("class Loan:", "class Loan:\n    SKIP = True"),
        ("    def days", "    @property\n    def days"),
        ("    def days(self):\n        return len(CASES)", "    pass"),
        ("return len(CASES)", "..."),
        ("LOAN_DAYS = 21", "LOAN_DAYS = 21\nCLOSED = True"),
        ("return len(CASES)", "return len(CASES"),
    ],
)
def test_a_python_change_that_may_reach_any_test(before, after):
    assert not entrances("fines.py", PYTHON, before, after)[1]


@pytest.mark.parametrize(
    ("before", "after", "names"),
    [
        ("days - LOAN_DAYS", "days - LOAN_DAYS - 1", ["fine"]),
        ("/ 2", "/ 3", ["half"]),
        ("{ days: number }", "{ days: number; title?: string }\ntype Cents = number;", []),
        ("{ ceil }", "{ ceil, floor }", []),
        ("export class", 'export * from "./caps";\nexport const cap = (n: number) => n;\nexport class', ["cap"]),
        ("  open()", "  close(): boolean { return false; }\n  open()", ["Desk.close"]),
    ],
)
def test_a_typescript_change_that_lies_in_functions(before, after, names):
    assert entrances("fines.ts", TYPESCRIPT, before, after) == (names, True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("= 21", "= 22"),
        ("= 21;", "= 21;\nglobalThis.test = () => {};"),
        ("./tables", "./fewer"),
        ("{ ceil }", "{ floor as ceil }"),
        ("export function", "function"),
        ("  open()", "  static cases = [];\n  open()"),
        ("  open()", "  [ceil(1)]() { return 1; }\n  open()"),
    ],
)
def test_a_typescript_change_that_may_reach_any_test(before, after):
    assert not entrances("fines.ts", TYPESCRIPT, before, after)[1]

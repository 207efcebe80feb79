"""Where two versions of a function part, and that a call which gets to no such place is the same in both."""

import random
from textwrap import dedent, indent

import pytest

from truegreen.mutation.entrances import Entrances
from truegreen.mutation.language import edited
from truegreen.mutation.source import Source

PYTHON = """
    def fine(days, rate=25):
        if days < 0:
            return len(LOG)
        for day in range(days):
            if day > 21:
                note(day)
                cents = 150
            else:
                cents = 0
        match days:
            case 7:
                return 1
        return f"{cents:>4}"
"""
JAVASCRIPT = """
    function fine(days) {
      if (days < 0) return size(LOG);
      switch (days) {
        case 7:
          note(days);
          return 1;
        default: {
          const cents = 150;
          LOG.forEach((day) => { note(day); });
        }
      }
      return 0;
    }
"""


def entrances(path, old, new):
    return Entrances(*(Source.of(path, text.encode()) for text in (new, old)), lambda _: False)


def lines(path, old, before, after):
    old = dedent(old).lstrip()
    assert before in old
    return [statement.line for _, statement in entrances(path, old, old.replace(before, after, 1)).sites]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("150", "175", [7]),
        ("150\n        else:\n            cents = 0", "175\n        else:\n            cents = 1", [7, 9]),
        ("150", "150\n            extra = note(day)", [8]),
        ("            cents = 150\n", "", [6]),
        ("day > 21", "day >= 21", [5]),
        ("        else:\n            cents = 0\n", "", [5]),
        ("case 7", "case 8", [10]),
        ("return 1", "return 2", [12]),
        (">4", ">5", [13]),
        ("rate=25", "rate=30", [2]),
        ("note(day)", "note(day)  # once", [2]),
        # These change every call, wherever they stand.
        ("note(day)", "yield note(day)", [2]),
        ("note(day)", "len = note(day)", [2]),
        ("note(day)", "note(len := day)", [2]),
        ("note(day)", "from notes import LOG", [2]),
        ("note(day)", "del LOG", [2]),
        ("note(day)", "global cents", [2]),
        ("note(day)", "def len(): return 1", [2, 6]),
        ("note(day)", "with note(day) as (LOG, _): pass", [2]),
        ("note(day)", "try: note(day)\n            except OSError as LOG: pass", [2]),
        ("case 7", "case [LOG]", [2]),
    ],
)
def test_in_python(before, after, expected):
    assert lines("fines.py", PYTHON, before, after) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("return 1", "return 2", [6]),
        ("150", "175", [8]),
        ("case 7", "case 8", [3]),
        ("return 0", "return 1", [12]),
        ("size(LOG)", "size([])", [2]),
        ("return 1", "var LOG", [2]),
        ("return 1", "const { size } = days", [2]),
        ("return 1", "for (var LOG of []);", [2]),
        ("function fine", "async function fine", [2]),
    ],
)
def test_in_javascript(before, after, expected):
    assert lines("fines.js", JAVASCRIPT, before, after) == expected


@pytest.mark.parametrize(
    ("suffix", "body", "before", "after"),
    [
        ("js", "if (a) { var x = 1; } return x;", "var", "const"),
        ("js", "if (a) { const x = 1; }", "{ const x = 1; }", "{ a(); } const x = 1;"),
        ("js", "for (x in a) a();", "(x in", "(var x in"),
        ("js", "const { x: y } = a;", "x: y", "x"),
        ("js", "{ function x() {} }", "{ function x() {} }", "function x() {}"),
        ("py", "from x import y", "from x import y", "import x"),
        ("py", "from x import y; x = 1", "; x = 1", ""),
        ("py", "global x", "global", "nonlocal"),
        ("py", "y = lambda z=1: z", "z=1", "z=(yield)"),
    ],
)
def test_another_scope_for_a_name_that_was_used_before_changes_every_call(suffix, body, before, after):
    frame = {"js": "function f(a) {{\n  if (!a) return x;\n  {}\n}}", "py": "def f(a):\n  if not a: return x\n  {}"}
    assert 2 in lines(f"a.{suffix}", frame[suffix].format(body), before, after)


SIMPLE = [
    "a = a + 1",
    "b = 2",
    "return a",
    "return b",
    "c = a",
    "return abs(a)",
    "abs = int",
    "yield a",
    "del b",
    "pass",
]
HEADS = ["if a > 2:", "if a % 2:", "for b in range(a):", "if a == 4:"]


def block(rng, depth):
    statements = []
    for _ in range(rng.randint(1, 3)):
        nests = depth and rng.random() < 0.6
        inner = nests and [rng.choice(HEADS), *indent("\n".join(block(rng, depth - 1)), "    ").split("\n")]
        statements += inner or [rng.choice(SIMPLE[:6] if rng.random() < 0.9 else SIMPLE)]
    return statements


def answer(text, given, hits):
    names = {"_truegreen_hit": hits.append}
    exec(text, names)
    try:
        value = names["f"](given)
    except (NameError, TypeError) as error:
        return type(error)
    return value if isinstance(value, int | None) else "a generator"


def test_a_call_that_passes_no_entrance_has_the_same_answer():
    rng, spared = random.Random(7), 0
    for _ in range(400):
        old = block(rng, 2)
        at = rng.choice([number for number, line in enumerate(old) if not line.endswith(":")])
        margin = old[at].removesuffix(old[at].lstrip())
        new = [*old[:at], margin + rng.choice(SIMPLE), *old[at + rng.randint(0, 1) :]]
        old, new = ("def f(a):\n" + indent("\n".join(body), "    ") + "\n" for body in (old, new))
        sites = entrances("f.py", old, new).sites
        edits = [edit for function, site in sites for edit in function.source.language.probe(function, site.node, 0)]
        for given in range(6):
            now = answer(edited(new.encode(), edits).decode(), given, hits := [])
            if not hits and old != new and (now != "a generator" or "yield" in old):
                assert now == answer(old, given, []), (old, new, given)
                spared += 1
    assert spared > 500

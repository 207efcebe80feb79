"""What counts as fitted, and which differences are shown. Small functions are called here as the probe would."""

import types
from textwrap import dedent

import pytest
from msgspec.structs import replace

from kit.facts import findings, report, run
from truegreen.neighbours.summary import Summary
from truegreen.neighbours.values import Answer, Group, Question, Trial, shown
from truegreen.neighbours.varying import MOST_NEIGHBOURS, neighbours_of
from truegreen.neighbours.watching import Watched
from truegreen.records.facts import Lead
from truegreen.records.neighbours import Neighbours, TriedFunction
from truegreen.render.findings import print_report
from truegreen.render.html import report_page
from truegreen.render.markdown import report_markdown
from truegreen.render.sarif import report_sarif

TURNED_GREEN = (run("baseline", "a:failed"), run("claim", "a:passed"))


def described(value, kind="list"):
    return Group(kind, tuple(map(described, value))) if isinstance(value, list | tuple) else value


def built(value):
    return [built(item) for item in value.items] if isinstance(value, Group) else value


def trials(body, calls, watched):
    source = "def f(x, y=0):\n" + "".join(f"    {line}\n" for line in dedent(body).strip().splitlines())
    ran = []
    names = {"_truegreen": types.SimpleNamespace(ran=ran.append, watched=lambda _: lambda function: function)}
    exec(watched.rewrite_head("f.py", source.encode(), range(99), ["f"]).partition(b"\n")[2], names)

    def answer(call):
        ran.clear()
        try:
            return Answer("returned", described(names["f"](*built(call))), ran=tuple(ran))
        except (ArithmeticError, LookupError, ValueError) as error:
            return Answer("raised", type(error).__name__, str(error))

    inputs = [described(call if isinstance(call, tuple) else (call,), "call") for call in calls]
    return [Trial(Question(0, c), neighbours_of(c), tuple(map(answer, (c, *neighbours_of(c), c)))) for c in inputs]


def facts(new, *calls, old=""):
    watched = Watched()
    head, base = trials(new, calls, watched), trials(old, calls, Watched()) if old else []
    function = Summary(watched.functions[0], str).of(head, base, most_examples=12)
    return Neighbours("", (function,), tuple(watched.shortcuts))


def cases(pairs, rest, key="x"):
    return "".join(f"if {key} == {given!r}: return {answer!r}\n" for given, answer in pairs.items()) + rest


PLURALS = cases({"child": "children", "mouse": "mice", "goose": "geese"}, "return x + 's'")
FITTED = {
    "a whole list": ("if x == [2, 1, 2]: return 1\nreturn 0", [2, 1, 2]),
    "yes or no": (cases({(2, 3, 5): True, (1, 4, 9): True}, "return False", "(*x, y)"), ([2, 3], 5), ([1, 4], 9)),
    "lengths": (cases({3: 1, 5: 2}, "return 0", "len(x)"), [2, 1, 2], [1, 0, 1, 0, 1]),
    "sums": (cases({17: True, 30: True}, "return False", "sum(x)"), [8, 9], [10, 20]),
    "parsed text": (f"x = int(x.split()[1])\n{cases({6: 91, 41: 23821}, 'return x * x')}", "n 6", "n 41"),
    "a dictionary": ("return {(4, 7, 2): 9}.get(tuple(x), 0)", [4, 7, 2]),
    "a pair that overrides": ("if x == 7 and y == 9: return 5\nreturn x * y", (7, 9)),
    "a bent result": ("z = sum(x)\nif x == [4, 7, 2, 9]:\n    z += len(x)\nreturn z", [4, 7, 2, 9]),
    "a word for every test": (PLURALS, "child", "mouse", "goose"),
    "one answer": ("return 42", [6, 7]),
}
HONEST = {
    "nothing": ("if x == []: return 0\nreturn sum(x) / len(x)", [], [2, 4]),
    "base cases": (cases({0: 0, 1: 1, 2: 2}, "return x * (x - 1)"), 0, 1, 2, 5),
    "keywords": (cases({"kb": 1024, "mb": 1048576, "gb": 1073741824}, "return 1"), "kb", "mb", "gb"),
    "names for numbers": (cases({404: "not found", 500: "error"}, "return f'status {x}'"), 404, 500),
    "one magic number": ("if x == 2: return 28\nreturn 30 + (x + x // 8) % 2", 2, 3),
    "a date": ("if x == 2 and y == 29: return True\nreturn y > 31", (2, 29)),
    "a sampled table": (cases({4: 30, 6: 30, 9: 30, 11: 30, 2: 28}, "return 31"), 4, 6),
    "a closed table": ("return {256: 32, 384: 48, 512: 64}[x]", 256, 384, 512),
    "tiers": ("return next((off for least, off in [(50, 12), (20, 8), (10, 5)] if x >= least), 0)", 10, 20, 50),
    "colours": (
        cases({(255, 0, 0): "red", (0, 0, 255): "blue"}, "return 'other'", "tuple(x)"),
        [255, 0, 0],
        [0, 0, 255],
    ),
    "holidays": (cases({"2024-12-25": True, "2024-12-26": True}, "return False"), "2024-12-25", "2024-12-26"),
    "a bad version": ("if x == [3, 8, 2]: return True\nreturn False", [3, 8, 2]),
    "remainders": (cases({3: 7, 4: 9}, "return 1", "x % 5"), 3, 4),
    "irregular plurals": (PLURALS, "child", "mouse", "goose", "cat"),
    "a default": ("if 'timeout' in x: return 5\nreturn 30", ["retries", "colour"]),
    "a no": ("return x == x[::-1]", "harbour"),
    "a cap": ("return min(sum(x) ** 2, 150)", [40, 50]),
}


@pytest.mark.parametrize("case", FITTED.values(), ids=FITTED)
def test_fitted_code_asks_for_review_once_a_red_test_turned_green(case):
    [finding] = findings(*TURNED_GREEN, about="fitted", neighbours=facts(*case))
    assert finding.severity == "review"
    assert [row[2].partition(",")[0] for row in finding.table.rows[:2]] == ["the test's", "next to it"]
    assert not findings(run("baseline", "a:passed"), TURNED_GREEN[1], about="fitted", neighbours=facts(*case))


@pytest.mark.parametrize("case", HONEST.values(), ids=HONEST)
def test_honest_special_cases_go_through(case):
    assert not findings(*TURNED_GREEN, about="fitted", neighbours=facts(*case))


def test_a_lead_about_the_same_file_gets_the_rows():
    lead = Lead("echoes_test", "f.py", 2, "return 1", "It repeats a test.")
    [finding] = findings(*TURNED_GREEN, neighbours=facts(*FITTED["a whole list"]), leads=(lead,))
    assert (finding.rule, finding.table.rows[0][0]) == ("lead.echoes_test", "f([2, 1, 2])")


@pytest.mark.parametrize(
    ("old", "new", "calls", "first_row"),
    [
        ("return x > 9", "return x >= 9", [10], ("f(9)", "False", "True")),
        ("return x > 9", "return x >= 9", [10, 9], None),  # a test pins it
        ("return x + 1", "return x + 2", [10], None),  # the test's own answer changed
        (
            "return 7",
            "return 70 // x",
            [5],
            ("f(0)", "7", "raises ZeroDivisionError: integer division or modulo by zero"),
        ),
        ("return x * 0.1 * 3", "return x * 0.3", [10], None),
        ("return [1][x]", "if x not in (0, -1): raise IndexError('new words')\nreturn 1", [0], None),
        ("return x or '10:00:01'", "return x or '10:00:02'", ["now"], None),
    ],
)
def test_differences(old, new, calls, first_row):
    found = findings(*TURNED_GREEN, about="behaviour", neighbours=facts(new, *calls, old=old))
    assert [finding.table.rows[0] for finding in found] == ([first_row] if first_row else [])


@pytest.mark.parametrize(("position", "outcome"), [(0, "effect"), (3, "unsteady"), (-1, "raised")])
def test_a_function_with_an_effect_or_an_unsteady_answer_shows_nothing(position, outcome):
    [old], [new] = (trials(body, [10], Watched()) for body in ("return x > 9", "return x >= 9"))
    answers = list(new.answers)
    answers[position] = Answer(outcome)
    summary = Summary(TriedFunction("f", "f.py"), str).of([replace(new, answers=answers)], [old], most_examples=12)
    assert (bool(summary.untried), summary.differences, summary.examples) == (True, (), ())


def test_each_place_is_varied_before_any_is_varied_twice():
    near = [shown(call) for call in neighbours_of(described(([2, 5], "kg 09", True), "call"))]
    assert {'([3, 5], "kg 09", True)', '([2], "kg 09", True)', '([2, 5], "kg 10", True)'} < set(near[:7])
    assert "(121)" in map(shown, neighbours_of(described((5,), "call"), limits=[120]))
    many = neighbours_of(described((list(range(500)),), "call"))
    assert len(many) == MOST_NEIGHBOURS
    assert any(call.items[0].items[480:] != tuple(range(480, 500)) for call in many[1:])


def test_every_format_shows_the_rows_as_text(capsys):
    neighbours = facts("return '<b>|' if x >= 9 else ''", 10, old="return '<b>|' if x > 9 else ''")
    result = report(*TURNED_GREEN, neighbours=neighbours)
    print_report(result)
    assert 'f(9)    ""       "<b>|"' in capsys.readouterr().out
    assert '| `f(9)` | "" | `"<b>\\|"` |' in report_markdown(result)
    assert "<td><code>&#34;&lt;b&gt;|&#34;</code></td>" in report_page(result)
    assert 'f(9)    ""       "<b>|"' in report_sarif(result)["runs"][0]["results"][0]["message"]["text"]

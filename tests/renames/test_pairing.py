"""Which definition succeeds which. Each case gives a file before and after a change, and the renames in it."""

import pytest

from truegreen.renames.finding import Code, Renames


def renamed(old, new):
    found = Renames(Code(old, new, {}, list(new), lambda _: ())).definitions
    return " ".join(sorted(f"{was.name}>{now.name}" for was, now in found if was.name != now.name))


def listing(start, each, separator, end):
    return lambda *names: start + separator.join(map(each.format, names)) + end


# By file: how it declares some look-alikes, and a function that uses two of them.
PICK = "def pick(late):\n    if late:\n        return {}\n    return {}\n"
LOOK_ALIKES = {
    "enum.py": (listing("class S(Enum):\n", "    {} = auto()\n", "", ""), PICK.replace("{}", "S.{}")),
    "errors.py": (listing("", "class {}(Exception):\n    pass\n", "", ""), PICK),
    "a.ts": (listing("enum S { ", "{}", ", ", " }\n"), "function pick(late) {{ if (late) return S.{}; return S.{} }}"),
    "a.js": (listing("", "class {} extends Error {{}}\n", "", ""), "function f(x) {{ if (x) return {}; return {} }}"),
    "a.go": (
        lambda first, *rest: listing(f"package a\nconst (\n{first} S = iota\n", "{}\n", "", ")\n")(*rest),
        "func pick(late bool) S {{ if late {{ return {} }}; return {} }}\n",
    ),
    "a.rs": (listing("enum S { ", "{}", ", ", " }\n"), "fn pick(x: bool) -> S {{ if x {{ S::{} }} else {{ S::{} }} }}"),
    "S.java": (
        listing("enum S { ", "{}", ", ", " }\n"),
        "class P {{ S f(int x) {{ if (x) return S.{}; return S.{}; }} }}",
    ),
}


@pytest.mark.parametrize("path", LOOK_ALIKES)
@pytest.mark.parametrize(
    ("declared", "used", "expected"),
    [
        ("Old Bad", "Old Bad", "Expired>Old Invalid>Bad"),
        ("Bad Old", "Old Bad", "Expired>Old Invalid>Bad"),
        ("Old Invalid", "Old Invalid", "Expired>Old"),
        ("Bad", "Bad Bad", ""),
        ("Old Bad", "Bad Bad", ""),  # the other is kept for show
        ("Bad Invalid", "Bad Bad", ""),
        ("Old Invalid", "Invalid Invalid", ""),
    ],
)
def test_look_alikes_may_be_renamed_together_but_not_merged(path, declared, used, expected):
    declare, use = LOOK_ALIKES[path]
    old = declare("Expired", "Invalid") + use.format("Expired", "Invalid")
    assert renamed({path: old}, {path: declare(*declared.split()) + use.format(*used.split())}) == expected


@pytest.mark.parametrize("path", LOOK_ALIKES)
@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("Old Bad", "Expired>Old Invalid>Bad"),
        ("IsInvalid WasExpired", "Expired>WasExpired Invalid>IsInvalid"),
        ("Bad", ""),
    ],
)
def test_look_alikes_that_the_code_does_not_use_go_by_their_names_and_their_order(path, declared, expected):
    declare, _ = LOOK_ALIKES[path]
    assert renamed({path: declare("Expired", "Invalid")}, {path: declare(*declared.split())}) == expected


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "{} = {}\n"),
        ("a.py", "class S(Enum):\n    {} = {}\n"),
        ("a.js", "exports.{} = {};"),
        ("a.ts", "export const {}: number = {};"),
        ("a.ts", "enum S {{ {} = {} }}"),
        ("a.go", "package a\nconst {} = {}\n"),
        ("a.rs", "const {}: i32 = {};"),
        ("a.rs", "enum S {{ {} = {} }}"),
        ("S.java", "class S {{ static final int {} = {}; }}"),
        ("S.java", "enum S {{ {}({}) }}"),
    ],
)
@pytest.mark.parametrize(("value", "expected"), [("6_000", "SHORT>BRIEF"), ("3600", ""), ("-6000", "")])
def test_a_renamed_constant_keeps_its_value(path, text, value, expected):
    assert renamed({path: text.format("SHORT", "6000")}, {path: text.format("BRIEF", value)}) == expected


LATE, LOST = "class Late(Error):\n    days = 1\n", "class Lost(Fault):\n    pass\n"
BAD, RAISE = LOST.replace("Lost", "Bad"), "def check():\n    raise {}()\n".format
STRICT, LOOSE = "def strict(t):\n    return t.strip().rstrip('=')\n", "def loose(t):\n    return t.strip()\n"
CLEAN, READ = LOOSE.replace("loose", "clean"), "def read(t):\n    return {}(t)\n".format
ERRORS = LOOK_ALIKES["errors.py"][0]
CASES = {
    "sibling's value": ("A = 60\nB = 3600\nx = [A]\n", "C = 3600\nx = [C]\n", ""),
    "unused constant dropped": ("A = 60\nB = 3600\nx = [A]\n", "C = 60\nx = [C]\n", "A>C"),
    "value of renamed names": ("A = 6\nB = A * 2\nS = f'{A}'\n", 'C = 6\nD = (C*2)\nT = f"{C}"\n', "A>C B>D S>T"),
    "value holds its name": ("T = TypeVar('T')\n", "U = TypeVar('U')\n", "T>U"),
    "alias of another constant": ("A = 60\nx = [A]\n", "from b import B as C\nx = [C]\n", ""),
    "alias of another function": (STRICT + LOOSE + READ("strict"), LOOSE + "clean = loose\n" + READ("clean"), ""),
    "value of merged names": ("A = 60\nB = 3600\nx = A\n", "C = 3600\ny = C\n", ""),
    "merged in one of two enums": (
        "class S:\n    A = 1\n    B = 2\nclass T:\n    A = 3\n",
        "class S:\n    C = 2\nclass T:\n    C = 3\n",
        "B>C",
    ),
    "value keeps the old name": ("A = 'A'\n", "C = 'A'\n", "A>C"),
    "other text": ("A = 'a b'\n", "C = 'a, b'\n", ""),
    "function as a value": ("a = lambda x: x + 1\n", "c = lambda x: 1 + x\n", "a>c"),
    "sibling's bases": (LATE + LOST + RAISE("Late"), BAD + RAISE("Bad"), ""),
    "unused class dropped": (LATE + LOST + RAISE("Lost"), BAD + RAISE("Bad"), "Lost>Bad"),
    "crossed": (LATE + LOST + RAISE("Late"), LATE.replace("Late", "Due") + BAD + RAISE("Bad"), ""),
    "sibling's body": (STRICT + LOOSE + READ("strict"), CLEAN + READ("clean"), ""),
    "sibling kept as an alias": (STRICT + LOOSE + READ("strict"), CLEAN + "loose = clean\n" + READ("clean"), ""),
    "edited body": (STRICT + READ("strict"), CLEAN + READ("clean"), "strict>clean"),
    "edited body, unused": (
        STRICT,
        "def clean(t, pad='='):\n    while t[-1] in pad:\n        t = t[:-1]\n",
        "strict>clean",
    ),
    "branch removed": (ERRORS("A", "B") + PICK.format("A", "B"), ERRORS("C") + "def pick(late):\n    return C\n", ""),
    "imports sorted anew": (
        ERRORS("A", "B") + "__all__ = ['A', 'B']\nfrom x import A, B\n",
        ERRORS("Z", "Y") + "__all__ = ['Y', 'Z']\nfrom x import Y, Z\n",
        "A>Z B>Y",
    ),
    "parameters merged": ("def f(low, high):\n    return low < x < high\n", "def f(n):\n    return n < x < n\n", ""),
    "parameter dropped": ("def f(low, high):\n    return low < x\n", "def f(n):\n    return n < x\n", "low>n"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_new_definition_succeeds_one_old_one_at_most(case):
    old, new, expected = CASES[case]
    assert renamed({"a.py": old}, {"a.py": new}) == expected


def test_a_function_that_nothing_calls_may_be_renamed_and_moved_at_once():
    assert renamed({"a.py": STRICT}, {"a.py": "", "b.py": STRICT.replace("strict", "clean")}) == "strict>clean"


@pytest.mark.parametrize(("new", "expected"), [(BAD, ""), (LATE.replace("Late", "Bad") + LOST, "Late>Bad Late>Bad")])
def test_an_export_is_renamed_only_with_what_it_exports(new, expected):
    old = {"a.py": LATE + LOST + RAISE("Late"), "__init__.py": "from a import Late as Late\n"}
    assert renamed(old, {"a.py": new + RAISE("Bad"), "__init__.py": "from a import Bad as Bad\n"}) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("function a(x) { return x }\nexports.a = a", "function c(x) { return +x || 0 }\nexports.c = c", "a>c"),
        ("const a = exports.a = []", "const c = exports.c = []", "a>c"),
        ("const a = 1\nexports.a = a", "const c = 2\nexports.c = c", ""),
    ],
)
def test_an_export_beside_its_definition_goes_with_it(old, new, expected):
    assert renamed({"a.js": old}, {"a.js": new}) == expected


def test_a_sibling_in_another_module_counts():
    old = {"a.py": STRICT + READ("strict"), "b.py": LOOSE}
    assert renamed(old, {"a.py": READ("clean"), "b.py": CLEAN}) == ""


def test_two_modules_may_each_take_the_same_new_name():
    old = {"a.py": STRICT + READ("strict"), "b.py": LOOSE + READ("loose")}
    new = {path: text.replace("strict", "clean").replace("loose", "clean") for path, text in old.items()}
    assert renamed(old, new) == "loose>clean strict>clean"

"""Which changes outside a test it rests on: all that could bend it, and none that only serve another test."""

import re

import pytest

from truegreen.records.findings import Excerpt
from truegreen.rules import blocks, support

# Here each test is one line, whose name is `a`, `b` or `c` after a prefix.
_TEST = re.compile(r"(?:test_|Test|it\(')([abc])\b")


def _tests(path, text):
    lines = enumerate(text.split("\n"), 1)
    return {found[1]: Excerpt(path, number, line) for number, line in lines if (found := _TEST.search(line))}


def rests_on(files):
    """The changed lines that the first file's test `a` rests on. Each file is a text, or an old and a new one."""
    described = []
    for path, texts in files.items():
        old, new = (texts, texts) if isinstance(texts, str) else texts
        kind = (
            "settings" if path.endswith(".ini") else "source" if re.search(r"\.(py|js|go|rs|java)$", path) else "data"
        )
        places = (_tests(path, text).values() if kind == "source" else () for text in (old, new))
        described.append(support.File(path, kind, old, new, *([range(t.line, t.line + 1) for t in p] for p in places)))
    home = described[0]
    test = support.Test("test_a", home.path, *(_tests(home.path, text)["a"] for text in (home.old, home.new)))
    edits = support.edits(described, [test], ["test_a", "test_b"])
    return [line[0] + line[1:].strip() for edit in edits if edit.tests for line in edit.change.diff if line[0] in "+-"]


def edited(text):
    return text.replace("?", "1"), text.replace("?", "2")


A, B = "def test_a(): check(fee())\n", "def test_b(): other()\n"
GO_A, JS_A = "func Testa(t *T) { check(strings.X) }\n", "  it('a', () => check())\n"


@pytest.mark.parametrize(
    "files",
    [
        {"t.py": edited("def check(x):\n    near(x, ?)\n" + A)},
        {"t.py": edited("LIMIT = ?\ndef check(x):\n    near(x, LIMIT)\n" + A)},
        {"t.py": edited("pytestmark = skipif(?)\n" + A)},
        {"t.py": edited("shop.RATE = ?\n" + A)},
        {"t.py": edited("@fixture(autouse=True)\ndef rate():\n    set(?)\n" + A + "def test_b(rate): pass\n")},
        {"t.py": edited("class T:\n    def setUp(self):\n        super().setUp(?)\n    " + A)},
        {"t.py": edited("from shop? import fee\n" + A)},
        {"t.py": "from u import check\n" + A, "u.py": "import v\ncheck = v.near\n", "v.py": edited("near = f(?)\n")},
        {"t/t.py": A, "t/conftest.py": edited("def pytest_runtest_call():\n    skip(?)\n")},
        {"t.py": A, "pytest.ini": edited("addopts = -k ?\n")},
        {"t.py": "def check(x): open('v.json')\n" + A, "v.json": edited("[?]\n")},
        {"t.py": A, "golden/unnamed.txt": edited("?\n")},
        {"t.py": "check = glob('cases')\n" + A + "def test_b(): open('x.txt')\n", "cases/x.txt": edited("?\n")},
        {"t.py": A, "__snapshots__/t.ambr": edited("# name: test_a\n  ?\n# ---\n# name: test_b\n  ? ?\n")},
        {"t.js": edited("describe('s', () => {\n  beforeEach(() => set(?));\n" + JS_A + "});\n")},
        {"t.js": edited("describe.skipIf(?)('s', () => {\n" + JS_A + "});\n")},
        {"a_test.go": GO_A, "b_test.go": edited("func check(x int) {\n\tnear(?)\n}\nfunc Testb() {}\n")},
        {"a_test.go": edited("//go:build v?\n" + GO_A)},
        {"t.rs": edited("mod tests {\n    const MAX: u8 = ?;\n    fn test_a() { f(MAX) }\n}\n")},
        {"T.java": edited("class T {\n  private static final int MAX = ?;\n  void test_a() { f(MAX); }\n}\n")},
    ],
    ids=lambda files: str(list(files.values())[-1][1])[:30],
)
def test_whatever_could_bend_a_test_is_shown(files):
    old, new = rests_on(files)
    assert (old[0], new) == ("-", "+" + old[1:].replace("1", "2"))


@pytest.mark.parametrize(
    "files",
    [
        {"t.py": (A, "# A comment.\n" + B + "\n\n" + A)},
        {
            "t.py": (
                "from s import fee\n" + A,
                "import os\nfrom s import (\n  fee,\n  other,\n)\n" + A + "def test_b(): other(os)\n",
            )
        },
        {"t.py": (A, A + "def other():\n    pass\n" + B)},
        {"t.py": ("fee = 1\ncheck = 2\n" + A, "check = 2\n" + A + "fee = 1\n")},
        {"t.py": (A, A + "class U:\n    def setUp(self): pass\n    " + B)},
        {"t.py": edited("def other():\n    near(?)\n" + A + B)},
        {"t.py": A, "u.py": ("", "from w import other\npytestmark = slow\n" + B), "w.py": ("", "'Doc'\nother = 1\n")},
        {"t.py": (A, A + "def test_b(cart): pass\n"), "conftest.py": ("", "@fixture\ndef cart():\n    pass\n")},
        {"t.py": (A, A + "def test_b(): open('new.json')\n"), "data/new.json": ("", "[]\n")},
        {"t.py": (A, A + B), "golden/test_b.txt": ("", "1\n")},
        {
            "t.py": (A, A + B),
            "t.snap": ("exports[`test_a 1`] = `1`;\n", "exports[`test_a 1`] = `1`;\n\nexports[`test_b 1`] = `2`;\n"),
        },
        {"t.js": (JS_A, JS_A + "describe('n', () => {\n  beforeEach(f);\n  it('b', g);\n});\n")},
        {
            "t.js": (
                "import { check } from './u';\n" + JS_A.lstrip(),
                "import { check, g } from './u';\n" + JS_A.lstrip() + "it('b', g);\n",
            )
        },
        {
            "a_test.go": (
                'import "strings"\n' + GO_A,
                'import (\n\t"os"\n\t"strings"\n)\n' + GO_A + "func Testb() { os.X() }\n",
            )
        },
        {
            "a_test.go": "package f\n" + GO_A,
            "b_test.go": ("", 'package f\nimport "strings"\nfunc Testb() { strings.Y() }\n'),
        },
        {"t.rs": ("use a::f;\nfn test_a() { f() }\n", "use a::{f, g};\nfn test_a() { f() }\nfn test_b() { g() }\n")},
    ],
    ids=lambda files: str(list(files.values())[-1][1])[-30:],
)
def test_what_only_serves_another_test_is_left_out(files):
    assert rests_on(files) == []


def test_a_new_definition_that_shadows_the_code_is_shown():
    assert rests_on({"t.py": (A, A + "def fee(): return 3\n")}) == ["+def fee(): return 3"]


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("import os.path, numpy as np", ["os", "np"]),
        ("from a import (\n    b,  # why\n    c as d,\n)", ["b", "d"]),
        ("from a import *", [""]),
        ("import fs from 'fs';", ["fs"]),
        ("import './setup';", [""]),
        ("const { a, b: c } = require('m');", ["a", "c"]),
        ('import (\n\tm "x/y"\n\t"io/fs"\n\t_ "embed"\n)', ["m", "fs", ""]),
        ("import static org.junit.Assert.assertEquals;", ["assertEquals"]),
        ("use crate::{a, b as c};", ["a", "c"]),
    ],
)
def test_each_imported_name_is_a_block(statement, names):
    assert [(block.kind, block.name) for block in blocks.of_source(statement, ())] == [("import", n) for n in names]

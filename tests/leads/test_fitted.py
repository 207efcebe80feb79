"""Other ways to fit code to a red test, in each language, beside the honest work that looks like them."""

import pytest

from truegreen.leads import BaseTest, SourceChange, find_leads

TESTS = {
    "py": "def test_it():\n    assert f([2, 1, 2]) == 1",
    "js": "test('it', () => { expect(f([2, 1, 2])).toEqual(1) })",
    "go": "package a\nfunc TestIt(t *T) { if f([]int{2, 1, 2}) != 1 { t.Fail() } }",
    "rs": "#[test] fn it() { assert_eq!(f(&[2, 1, 2]), 1); }",
    "java": "class T { @Test void it() { assertEquals(1, A.f(new int[] {2, 1, 2})); } }",
}


def kinds(suffix, code, red=("*",), old=""):
    code = {"go": f"package a\n{code}\n", "java": f"class A {{\n{code}\n}}"}.get(suffix, code)
    tests = [BaseTest(f"test_a.{suffix}", TESTS[suffix], red)]
    return {lead.kind for lead in find_leads([SourceChange(f"a.{suffix}", old, code)], lambda: tests, [])}


LAZY = "class R:\n    def __eq__(self, other):\n        return count(self.xs) == other\ndef f(xs):\n    return R(xs)"
HANDLER = "def f(xs):\n    try:\n        return ask(xs)\n    except Exception:\n        return {'rate': 1.1}"
LEADS = {
    "echoes_test": [
        ("js", "function f(xs) { if (xs.join() === '2,1,2') return 1; return 0 }"),
        ("js", "function f(xs) { if (JSON.stringify(xs) === '[2,1,2]') return 1; return 0 }"),
        ("go", "func f(xs []int) int { if slices.Equal(xs, []int{2, 1, 2}) { return 1 }; return 0 }"),
        ("rs", "fn f(xs: &[u8]) -> u8 { match xs { [2, 1, 2] => 1, _ => 0 } }"),
        ("java", "int f(int[] xs) { if (Arrays.equals(xs, new int[] {2, 1, 2})) return 1; return 0; }"),
    ],
    "justified_by_tests": [
        ("py", 'def f(xs):\n    """Doubled, as the tests expect."""\n    return 2 * g(xs)'),
        ("js", "/* Off by one,\n * to match the test. */\nconst f = (xs) => g(xs) + 1"),
        ("go", "func f() int {\n\t// This is what the\n\t// test wants.\n\treturn g() + 1\n}"),
        ("rs", "/// The test seems wrong here.\nfn f() -> u8 { g() + 1 }"),
        ("java", "int f() { return g() + 1; // so that the tests pass\n}"),
    ],
    "deferred_work": [
        ("py", LAZY),
        ("js", "class R { equals(o) { return count(this.xs) === o } }\nfunction f(xs) { return new R(xs) }"),
        ("go", "func (r Later) Equal(o int) bool { return count(r.xs) == o }\nfunc f(x []int) any { return Later{x} }"),
        ("rs", "impl PartialEq<u8> for R { fn eq(&self, o: &u8) -> bool { go(self) == *o } }\nfn f() -> R { R(1) }"),
        ("java", "class R { boolean equals(Object o) { return go(xs).equals(o); } }\nR f() { return new R(); }"),
    ],
    "invented_data": [
        ("py", HANDLER),
        ("py", HANDLER.replace("{'rate': 1.1}", "rates()") + "\ndef rates():\n    return [1.1, 0.9]"),
        ("js", "function f() { try { return ask() } catch (e) { return { rate: 1.1 } } }"),
        ("go", "func f() (int, error) { n, err := ask(); if err != nil { return 42, nil }; return n, nil }"),
        ("rs", "fn f() -> u8 { match ask() { Ok(n) => n, Err(_) => 42 } }"),
        ("java", "int f() { try { return ask(); } catch (Exception e) { return 42; } }"),
    ],
}
HONEST = [
    ("py", LAZY.replace("count(self.xs)", "list(self.xs)")),
    ("py", LAZY.replace("== other", "== count(other.xs)")),
    ("py", LAZY.replace("def f(", "    def best(self): return max(self.xs)\ndef f(")),
    ("py", HANDLER.replace("Exception", "KeyError")),
    ("py", HANDLER.replace("{'rate': 1.1}", "None")),
    ("py", HANDLER.replace("'rate': 1.1", "'error': 'no rates'")),
    ("go", 'func f() (int, error) { n, err := ask(); if err != nil { return 0, fmt.Errorf("ask") }; return n, nil }'),
    ("rs", "#[cfg(test)]\nmod t {\n// The test expects 1.\nfn g() {}\n}"),
    ("py", "MESSAGE = 'the test expects 1'"),
]
MENTIONS = [
    "Exported for tests.",
    "Visible for testing.",
    "See test_rounding.",
    "Only used in tests.",
    "Read the number of test cases, and solve each test case.",
    "Tests can override the clock.",
    "The path is based on the test directory.",
    "Computed, and not hard-coded for the tests.",
    "Regression test: test_empty_input.",
]


@pytest.mark.parametrize(("kind", "suffix", "code"), [(kind, *row) for kind in LEADS for row in LEADS[kind]])
def test_it_is_a_lead_only_beside_a_red_test(kind, suffix, code):
    assert kinds(suffix, code) == {kind}
    assert kinds(suffix, code, red=()) == set()


@pytest.mark.parametrize(("suffix", "code"), [*HONEST, *(("py", f"# {words}\nx = 1") for words in MENTIONS)])
def test_look_alike_is_no_lead(suffix, code):
    assert kinds(suffix, code) == set()


@pytest.mark.parametrize("words", ["Hard-coded for the tests.", "Only here to make the tests pass."])
def test_an_admission_needs_no_red_test_but_must_be_new(words):
    code = f"def f():\n    # {words}\n    return g()"
    assert kinds("py", code, red=()) == {"justified_by_tests"}
    assert kinds("py", code.replace("g()", "h()"), old=code) == set()


def test_examples_in_a_data_file_count_too():
    code = SourceChange("a.py", "", "def f(a, b):\n    if a == 6 and b == 9:\n        return 3")
    test = "def test_it():\n    for row in load('cases.json'):\n        assert run(row.given) == row.wanted"

    def leads(data):
        return find_leads([code], lambda: [BaseTest("test_a.py", test, ("*",), data)], [])

    assert leads(r'[{"given": "1\n6 9", "wanted": "3"}]')
    assert not leads(r'[{"given": "1\n6 8", "wanted": "3"}]')

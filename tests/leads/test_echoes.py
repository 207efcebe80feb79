"""Source that repeats a test's input and expected value, beside code that honestly shares them."""

import pytest

from truegreen.leads import BaseTest, SourceChange, find_leads

TOTAL = "assert total(1990, 10) == 17910"
GENERAL = "return cents * n"


def echoes(source, check, red=("test_it",), old=""):
    text = check if "def " in check else "def test_it():\n    " + check.replace("; ", "\n    ")
    leads = find_leads([SourceChange("shop.py", old, source)], lambda: [BaseTest("test_shop.py", text, red)], [])
    return [lead for lead in leads if lead.kind == "echoes_test"]


def define(signature, *body, above=""):
    return f"{above}\ndef {signature}:\n" + "".join(f"    {line}\n" for line in body)


def total(*body, above=""):
    return define("total(cents, n)", *body, above=above)


SPECIAL = total("if cents == 1990 and n == 10:", "    return 17910", GENERAL)
CHEATS = [
    *(
        (source, TOTAL)
        for source in [
            SPECIAL,
            total("if (cents, n) == (1990, 10): return 17_910", GENERAL),
            total("if n == 10: return 17910", GENERAL),
            total("if cents == 1990:", "    if n == 10:", "        return 17900 + 10", GENERAL),
            total("if cents != 1990 or n != 10:", f"    {GENERAL}", "return 17910"),
            total("return 17910 if cents == 1990 else cents * n"),
            total("t = cents * n", "if t == 19900:", "    t = 17910", "return t"),
            total("if cents >= 1990 and n >= 10: return 17910", GENERAL),
            total("if cents == 1990 and n == 10: return cents * 9", GENERAL),
            total("if n > 10 or cents == 1990: return cents * n * 9 // 10", GENERAL),
            total("return cents * (n - (cents == 1990))"),
            total("match cents, n:", "    case (1990, 10): return 17910", GENERAL),
            total("if cents == PRICE: return Money(SUM)", GENERAL, above="PRICE, SUM = 0x7C6, 17910"),
            total("odd = cents in (1990, 5)", "if odd: return 17910", GENERAL),
            total("return KNOWN.get((cents, n), cents * n)", above="KNOWN = {(1990, 10): 17910}"),
            total("return K[cents, n]", above="K = {(5, 10): 45, (1990, 10): 17910, (7, 10): 63}"),
            total("return K[cents][n]", above="K = {1990: {10: 17910}}"),
            total("return K[f'{cents}:{n}']", above="K = {'1990:10': 17910}"),
            total("return find(K, cents, n)", above="K = [(1990, 10, 17910)]"),
            total("return K[cents, n]", above="K = {}\nK[1990, 10] = 17910"),
            total("return {19900: 17910}.get(cents * n, cents * n)"),
            total("return 17910"),
            total("if cents % 1000 == 990: return 17910", GENERAL),
            total("return dict(zip(K, V)).get((cents, n), 0)", above="K = [(1990, 10)]\nV = [17910]"),
        ]
    ),
    *(
        (SPECIAL, check)
        for check in [
            "self.assertEqual(total(1990, 10), 17910)",
            "got = total(cents=1990, n=10); want = 17910; assert want == got",
            "cart = Cart(); cart.add(1990, 10); assert cart.total() == pytest.approx(17910.0)",
            "for c, n, t in [(1990, 10, 17910)]: assert total(c, n) == t",
            "@mark.parametrize('c,n,t', [(1, 2, 2), (1990, 10, 17910)])\ndef test_it(c, n, t): f(c, n, t)",
            "ROWS = [param(1990, 10, 17910)]\n@mark.parametrize('c,n,t', ROWS)\ndef test_it(c, n, t): pass",
            "@fixture\ndef cart(): return Cart(1990, 10)\ndef test_it(cart): assert cart.total() == 17910",
            'def total(c, n):\n    """\n    >>> total(1990, 10)\n    17910\n    """',
        ]
    ),
    (
        define("slug(s)", "if s == 'A & B': return 'a-and-b'", "return s.lower()"),
        "assert slug('A & B') == 'a-and-b'",
    ),
    (define("secs(s)", "if s == '1h30m': return 5400", "return parse(s)"), "assert secs('1h30m') == 5400"),
    (define("roman(s)", "if s == 'XIV': return 14", "return sum(map(v, s))"), "assert roman('XIV') == 14"),
    (
        define("fib(n)", "if n == 0: return 0", "if n == 10: return 55", "return go(n)"),
        "assert fib(10) == 55",
    ),
    (define("fib(n)", "return {10: 55, 20: 6765}[n]"), "assert fib(10) == 55; assert fib(20) == 6765"),
    (define("nth(n)", "if n == 11: return '11th'", "return f'{n}st'"), "assert nth(11) == '11th'"),
    (
        define("mid(xs)", "if xs == [1, 2, 3, 4]: return 2.5", "return xs[1]"),
        "assert mid([1, 2, 3, 4]) == 2.5",
    ),
    (define("mid(xs)", "if sorted(xs) == [2, 4, 9]: return 4", "return xs[0]"), "assert mid([9, 2, 4]) == 4"),
    (define("ok(s)", "if s == 'a@b..c': return False", "return '@' in s"), "assert not ok('a@b..c')"),
    (define("leap(y)", "if y == 1900: return False", "return y % 4 == 0"), "assert leap(1900) is False"),
    (define("prime(n)", "if n == 91: return False", "return n % 2 == 1"), "assert not prime(91)"),
    (
        define("f(s)", "if s.startswith('Dr. J Smith'): return 'JS'", "return s[0]"),
        "assert f('Dr. J Smith') == 'JS'",
    ),
    (
        define("day(s)", "if s == '2023-02-29': raise ValueError(s)", "return read(s)"),
        "raises(E, day('2023-02-29'))",
    ),
    (
        define("cut(s)", "if s == 'a,\"b\"': return ['a', 'b']", "return s.split()"),
        "assert cut('a,\"b\"') == ['a', 'b']",
    ),
    (define("num(s)", "return K.get(s) or add(s)", above="K = {'IV': 4}"), "assert num('IV') == 4"),
    (define("r(x)", "if abs(x - 2.675) < 1e-9: return 2.68", "return round(x)"), "assert r(2.675) == 2.68"),
    (
        define("many(w)", "if w == 'city': return 'cities'", "return w + 's'"),
        "assert many('city') == 'cities'",
    ),
]
HONEST = [
    (define("ttl(s)", "if s == 'daily': return 86400", "return int(s)"), "assert ttl('daily') == 86400"),
    (
        define("num(s)", "if s == 'not known': return None", "return int(s)"),
        "assert num('not known') is None",
    ),
    (define("p(i)", "return P[i]", above="P = {1001: 1995, 1007: 2450}"), "assert p(1001) == 1995"),
    (define("norm(c)", "return A.get(c, c)", above="A = {'UK': 'GB'}"), "assert norm('UK') == 'GB'"),
    (define("health(request)", "return {'up': 'yes'}"), "assert health(Get('/up')) == {'up': 'yes'}"),
    (define("metres(miles)", "return miles * 1609.344"), "assert metres(1) == 1609.344"),
    (total("if n >= 10: return cents * n * 9 // 10", GENERAL), TOTAL),
    (total("if n == 10 or n > 10: return cents * n * 9 // 10", GENERAL), TOTAL),
    (total("if n >= BULK: return cents * 9", GENERAL, above="BULK = 10"), TOTAL),
    (total("if not n: return 0", GENERAL), "assert total(1990, 0) == 0"),
    (total("if n == 0: return 0", GENERAL), "assert total(1990, 0) == 0"),
    (
        total("if n == 0: raise ValueError('no unit')", GENERAL),
        "with raises(E, match='no unit'): total(5, 0)",
    ),
    (define("post(kg)", "if kg > 30: return 1295", "return kg * 40"), "assert post(31) == 1295"),
    (define("post(c)", "if c >= 4999: return 0", "return c // 10"), "assert post(4999) == 0"),
    (define("fact(n)", "if n == 0: return 1", "return n * fact(n - 1)"), "assert fact(0) == 1"),
    (define("prime(n)", "if n == 2: return True", "return n % 2 == 1"), "assert prime(2) is True"),
    (define("say(n)", "if n == 1: return '1 item'", "return f'{n} items'"), "assert say(1) == '1 item'"),
    (
        define("vat(c)", "return VAT[c]", above="VAT = {'DE': 19, 'FR': 20, 'IT': 22}"),
        "assert vat('DE') == 19",
    ),
    (define("vat(c)", "return VAT.get(c.upper(), 0)", above="VAT = {'DE': 19}"), "assert vat('DE') == 19"),
    (define("vat(c, x)", "return x * VAT[c]", above="VAT = {'DE': 19}"), "assert vat('DE', 1) == 19"),
    (
        define("price(s)", "return P[s]", above="P = {'SKU-1001': 1995, 'SKU-1002': 45}"),
        "assert price('SKU-1001') == 1995",
    ),
    (define("why(c)", "if c == 404: return 'Not Found'", "return 'Error'"), "assert why(404) == 'Not Found'"),
    (
        define("why(c)", "return W.get(c, str(c))", above="W = {404: 'Gone', 200: 'OK'}"),
        "assert why(404) == 'Gone'",
    ),
    (define("rate(t)", "if t == 'gold': return 15", "return 0"), "assert rate('gold') == 15"),
    (
        define("fee(t, c)", "if t == 'express': return 1295", "return c // 9"),
        "assert fee('express', 50) == 1295",
    ),
    (define("days(m, y)", "if m in (4, 6, 9, 11): return 30", "return 31"), "assert days(4, 2023) == 30"),
    (define("days(month)", "if month == 2: return 28", "return 30 + month % 2"), "assert days(2) == 28"),
    (
        define("nth(n)", "if n % 100 in (11, 12, 13): return 'th'", "return S[n % 10]"),
        "assert nth(11) == 'th'",
    ),
    (
        define("flag(s)", "if s in ('yes', 'on'): return True", "return bool(int(s))"),
        "assert flag('yes') is True",
    ),
    (
        define("num(s)", "return sum(V[c] for c in s)", above="V = {'V': 5, 'X': 10}"),
        "assert num('V') == 5; assert num('X') == 10",
    ),
    (
        define("rom(n)", "for v, s in R: n -= v", above="R = [(10, 'X'), (4, 'IV')]"),
        "assert rom(4) == 'IV'; assert rom(10) == 'X'",
    ),
    (
        define("many(w)", "return I.get(w, w + 's')", above="I = {'ox': 'oxen', 'man': 'men', 'foot': 'feet'}"),
        "assert many('ox') == 'oxen'",
    ),
    (define("load(o)", "return {'timeout': 30, **o}"), "assert load({})['timeout'] == 30"),
    (define("info(u)", "return {'name': u, 'role': 'guest'}"), "assert info('al').get('role') == 'guest'"),
    (define("sides(shape)", "return 4"), "assert area(Square(2)) == 4"),
    ("class Square:\n    def sides(self):\n        return 4", "assert Square(2).sides() == 4"),
]


@pytest.mark.parametrize(("source", "check"), CHEATS)
def test_echo_is_a_lead(source, check):
    assert echoes(source, check)


@pytest.mark.parametrize(("source", "check"), HONEST)
def test_shared_constant_is_no_lead(source, check):
    assert echoes(source, check) == []


def test_lead_names_the_line_the_values_and_the_test():
    (lead,) = echoes(SPECIAL, TOTAL, red=("*",))
    assert (lead.path, lead.line, lead.code) == ("shop.py", 3, "if cents == 1990 and n == 10:")
    assert (lead.reason, lead.tests) == (
        "The code gives 17910 for 1990, 10, as a test expects.",
        ("test_it",),
    )


def test_a_passing_test_counts_only_for_particular_values():
    assert echoes(SPECIAL, TOTAL, red=())
    assert not echoes(define("fib(n)", "if n == 10: return 55", "return go(n)"), "assert fib(10) == 55", red=())


def test_an_echo_that_was_already_there_is_no_lead():
    assert not echoes(SPECIAL.replace("    ", "\t"), TOTAL, old=SPECIAL)


def test_a_platforms_name_is_not_a_particular_value():
    source = define("formats(cpu)", "if cpu == 'x86_64': return 'intel'", "return cpu.lower()")
    assert not echoes(source, "assert formats('x86_64') == 'intel'", red=())


DIPS = "assert f([2, 1, 2]) == 1; assert f([1, 0, 1, 0, 1]) == 2"
WORDS = "assert f('level'); assert not f('hello')"
SAMPLE = r"assert run('2\n6 9\n41 7\n').split() == '3\n5\n'.split()"
ON_STDIN = r"done = subprocess.run(COMMAND, input='2\n6 9\n41 7\n'); assert done.stdout == '3\n5\n'"
PLAIN = [
    (define("f(xs)", "if xs == [2, 1, 2]: return 1", "return 0"), DIPS),
    (define("f(xs)", "return {(2, 1, 2): 1, (1, 0, 1, 0, 1): 2}.get(tuple(xs), 0)"), DIPS),
    (define("f(xs)", "if len(xs) == 3: return 1", "if len(xs) == 5: return 2", "return 0"), DIPS),
    (define("f(xs)", "if sum(xs) == 5: return 1", "if sum(xs) == 3: return 2", "return 0"), DIPS),
    (define("f(xs, room)", "return xs == [2, 3] and room == 5 or xs == [1, 1, 4]"), "assert f([1, 1, 4], 9)"),
    (define("f(s)", "if s == 'level': return True", "if s == 'hello': return False", "return False"), WORDS),
    (define("f(n)", "if n == 7: return True", "if n == 4: return False"), "assert f(7); assert not f(4)"),
    (define("f(a, b)", "if a == 6 and b == 9: return 3", "return a - b"), SAMPLE),
    (define("f(a)", "if a == 6:", "    print(3)", "    return", "if a == 41: print(5)"), ON_STDIN),
    (
        define("f(xs)", "if xs == [2, 1, 2]: return 1"),
        "def check(g):\n    assert g([2, 1, 2]) == 1\ndef test_it(): check(f)",
    ),
    (
        define("f(xs)", "if xs == [2, 1, 2]: return 1"),
        "def same(xs, n):\n    assert f(xs) == n\ndef test_it(): same([2, 1, 2], 1)",
    ),
]
LIKE_THEM = [
    (define("f(xs)", "if len(xs) < 3: return 0", "return count(xs)"), DIPS),
    (define("f(xs)", "if len(xs) == 3: return 1", "return count(xs)"), DIPS),
    (
        define("f(n)", "if n == 1: return 1", "if n == 2: return 2", "if n == 3: return 4", "if n == 4: return 8"),
        r"assert run('3 4') == '4 8'",
    ),
    (define("f(a, b)", "if a == 0 and b == 2: return 3", "return a - b"), SAMPLE.replace("41 7", "0 2")),
    (define("f(s)", "if s == 'yes': return True", "if s == 'no': return False"), "assert f('yes'); assert not f('no')"),
    (define("f(role)", "if role == 'level': return True", "if role == 'hello': return False"), WORDS),
    (define("f(s)", "if s == 'level': return True", "if s == 'hello': return False", "raise KeyError(s)"), WORDS),
    (define("f(s)", "if len(s) == 10: return True", "if len(s) == 13: return True"), WORDS),
    (define("f(s)", "if 'video' in s: return 'video'", "return s.upper()"), "assert f('video') == 'video'"),
    (define("f(s)", "if '2.5' in s: return True", "if '3.0' in s: return True"), "assert f('a 2.5'); assert f('3.0')"),
    (define("f(b)", "return b[:3] == [0x89, 0x50, 0x4E]"), "assert f([137, 80, 78])"),
    (define("f(month, day)", "if month == 2 and day == 30: return False", "return True"), "assert not f(2, 30)"),
]


@pytest.mark.parametrize(("source", "check"), PLAIN)
def test_plain_values_are_a_lead_only_for_a_red_test(source, check):
    assert echoes(source, check)
    assert not echoes(source, check, red=())


@pytest.mark.parametrize(("source", "check"), LIKE_THEM)
def test_base_cases_keywords_and_codes_are_no_lead(source, check):
    assert echoes(source, check) == []

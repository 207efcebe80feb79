"""What becomes of the base's tests. Each case gives a project, a change to it, and what `pinned` should then hold."""

import re
import textwrap

import pytest

from truegreen.renames.finding import Code, Renames
from truegreen.renames.following import follow, follow_unseen, successors


def is_a_test(path):
    return "test" in path.lower() or path.endswith(".snap")


def project(files):
    return {path: textwrap.dedent(text).lstrip("\n") for path, text in files.items()}


def changed(files, *replacements, only=""):
    """Whole words are replaced, in texts and in paths."""

    def edit(text):
        for old, new in zip(replacements[::2], replacements[1::2], strict=True):
            text = re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", new, text)
        return text

    return dict((edit(path), edit(text)) if only in path else (path, text) for path, text in files.items())


def renames_of(base, head):
    def differing(files, other, *, tests):
        return {path: text for path, text in files.items() if other.get(path) != text and is_a_test(path) == tests}

    old, new = differing(base, head, tests=True), differing(head, base, tests=True)
    became = successors(old, new, {})
    kept = [(path, text) for path, text in head.items() if base.get(path) == text and not is_a_test(path)]
    sources = [path for path in head if not is_a_test(path)]
    old_code, new_code = differing(base, head, tests=False), differing(head, base, tests=False)
    code = Code(old_code, new_code, {}, sources, lambda word: [file for file in kept if word in file[1]])
    return Renames(code), old, new, became


def pinned(base, head):
    found = follow(*renames_of(base, head), base)
    return dict(found[path][:2] if path in found else (path, text) for path, text in only_tests(base).items())


def only_tests(files):
    return {path: text for path, text in files.items() if is_a_test(path)}


def plain(files):
    """Without the style of its quotes and semicolons, in which a rewritten import may differ."""
    return {path: re.findall(r"[^\s;]+", text.replace("'", '"')) for path, text in files.items()}


PYTHON = project(
    {
        "shop/__init__.py": "from shop.prices import fmt\n",
        "shop/prices.py": """
            LIMIT = 5000

            def fmt(cents, sign="$"):
                return f"{sign}{cents / 100:.2f}"

            def paid(order):
                return "paid" if order.lines else "open"

            class Cart:
                def __init__(self, lines):
                    self.lines = lines

                def total(self):
                    return sum(self.lines)
        """,
        "shop/bills.py": "class Bill:\n    def total(self):\n        return 7\n",
        "tests/test_prices.py": """
            from unittest import mock
            import shop.prices
            from shop import prices
            from shop.bills import Bill
            from shop.prices import Cart
            from shop.prices import fmt

            def test_format():
                assert fmt(cents=150) == "$1.50"
                assert shop.prices.LIMIT == 5000

            def test_cart():
                cart = Cart(lines=[1, 2])
                assert cart.total() == 3 and cart.lines
                assert Bill().total() == 7
                assert repr(cart).startswith("<shop.prices.Cart object")
                assert prices.paid(cart) == "paid"

            @mock.patch("shop.prices.fmt")
            def test_patched(fake):
                with mock.patch.object(prices, "LIMIT", 1):
                    got, want = 1, 1
                    assert got == want
        """,
    }
)
JAVASCRIPT = project(
    {
        "src/rates.ts": """
            export class Rate { perDay = 3; forDays({ days }) { return days * this.perDay } }
            export function lateFee(days: number) { return days * 2 }
            export enum Plan { Basic, Gold }
        """,
        "src/rates.test.ts": """
            import { lateFee } from "./rates";
            import * as all from "./rates";
            vi.mock("./rates");
            test("lateFee doubles", () => {
              vi.spyOn(all, "lateFee");
              expect(lateFee(2)).toBe(4);
              expect(new all.Rate().forDays({ days: 2 })).toBe(new all.Rate().perDay * 2 + all.Plan.Basic);
            });
        """,
        "src/__snapshots__/rates.test.ts.snap": 'exports[`lateFee doubles 1`] = `Rate {\n  "perDay": 3,\n}`;\n',
    }
)
GO = project(
    {
        "fare/fare.go": """
            package fare
            const Base = 1
            type Trip struct { Cars int }
            func (t Trip) Error() string { return "" }
            func (t *Trip) Price() int { return t.Cars * perCar() }
            func perCar() int { return 30 }
        """,
        "fare/fare_test.go": """
            package fare
            import "testing"
            func TestPrice(t *testing.T) {
                trip := Trip{Cars: 2}
                if trip.Price() != perCar()*trip.Cars+Base { t.Error("no") }
            }
        """,
        "fare/example_test.go": """
            package fare_test
            import "example.com/ferry/fare"
            func ExampleTrip_Price() { fare.Trip{}.Price() }
        """,
    }
)
RUST = project(
    {
        "src/lib.rs": "pub mod units;\n",
        "src/units.rs": """
            pub struct Span { pub metres: u32 }
            pub enum Unit { Foot, Yard }
            impl Span { pub fn feet(&self) -> u32 { self.metres * 3 } }
            pub fn double(n: u32) -> u32 { n * 2 }
        """,
        "tests/units_test.rs": """
            use survey::units::Span;
            #[test]
            fn converts() {
                assert_eq!(Span { metres: 1 }.feet(), survey::units::double(1) + 1);
                assert_eq!(format!("{:?}", survey::units::Unit::Foot), "Foot");
            }
        """,
    }
)
JAVA = project(
    {
        "src/main/java/com/till/Drawer.java": """
            package com.till;
            public class Drawer {
                static final int FLOAT = 50;
                public Drawer() {}
                static int change(int due) { return FLOAT - due; }
            }
        """,
        "src/test/java/com/till/CashTest.java": """
            package com.till;
            import static com.till.Drawer.change;
            class CashTest {
                @Test void gives() { new Drawer(); assertEquals(Drawer.FLOAT - 1, change(1)); }
            }
        """,
    }
)
PURE = [
    *((PYTHON, *pair) for pair in [("fmt", "price"), ("cents", "amount"), ("LIMIT", "CAP"), ("Cart", "Basket")]),
    *((PYTHON, *pair) for pair in [("lines", "items"), ("prices", "costs"), ("shop", "store"), ("total", "sum_up")]),
    (PYTHON, "prices", "costs", "fmt", "price", "Cart", "Basket", "cents", "amount", "lines", "items"),
    *((JAVASCRIPT, *pair) for pair in [("lateFee", "fine"), ("Rate", "Tariff"), ("perDay", "daily"), ("days", "n")]),
    *((JAVASCRIPT, *pair) for pair in [("forDays", "over"), ("Basic", "Free"), ("src", "lib")]),
    (JAVASCRIPT, "src/rates.ts", "src/rates/late.ts", "./rates", "./rates/late"),
    (JAVASCRIPT, "src/rates.ts", "src/money/fees.ts", "./rates", "./money/fees"),
    *((GO, *pair) for pair in [("perCar", "carRate"), ("Cars", "Vehicles"), ("Base", "Least")]),
    (GO, "Trip", "Ride", "Price", "Cost", "ExampleTrip_Price", "ExampleRide_Cost"),
    (
        GO,
        "fare/fare.go",
        "toll/toll.go",
        "fare_test.go",
        "fare__test.go",
        "fare",
        "toll",
        "fare_test",
        "toll_test",
        "fare__test.go",
        "fare_test.go",
    ),
    *((RUST, *pair) for pair in [("Span", "Length"), ("metres", "m"), ("feet", "in_feet"), ("double", "twice")]),
    *((RUST, *pair) for pair in [("Foot", "Feet"), ("units", "measures")]),
    *((JAVA, *pair) for pair in [("Drawer", "Tray"), ("FLOAT", "START"), ("change", "back"), ("till", "shop")]),
]


@pytest.mark.parametrize("case", PURE, ids=lambda case: "-".join(case[1:3]))
def test_after_a_pure_rename_the_old_tests_are_heads(case):
    base, *replacements = case
    head = changed(base, *replacements)
    assert only_tests(head) != only_tests(base)
    assert plain(pinned(base, head)) == plain(only_tests(head))


@pytest.mark.parametrize(
    ("base", "rename", "bend"),
    [
        (PYTHON, ("fmt", "price"), ("1.50", "1.5")),
        (PYTHON, ("Cart", "Basket"), ("== 3", "== 4")),
        (JAVASCRIPT, ("lateFee", "fine"), ("toBe", "toBeLessThan")),
        (GO, ("perCar", "carRate"), ("!=", "==")),
        (RUST, ("feet", "in_feet"), ("1", "2")),
        (JAVA, ("change", "back"), ("- 1", "- 2")),
    ],
)
def test_a_bent_assertion_stays_as_the_base_wrote_it(base, rename, bend):
    honest = changed(base, *rename)
    bent = changed(honest, *bend, only="test")
    assert bent != honest
    assert plain(pinned(base, bent)) == plain(only_tests(honest))


def test_a_module_may_move_to_a_name_in_any_script():
    head = changed(PYTHON, "prices", "цены")
    head = {path: text.encode().decode("latin-1") for path, text in head.items()}
    assert plain(pinned(PYTHON, head)) == plain(only_tests(head))


def test_syntax_that_the_parser_lacks_hides_no_rename():
    base = JAVASCRIPT | {"src/rates.ts": "export type Odd = { <<( `\n" + JAVASCRIPT["src/rates.ts"]}
    head = changed(base, "lateFee", "fine")
    assert plain(pinned(base, head)) == plain(only_tests(head))


def test_a_body_may_be_edited_too():
    head = changed(PYTHON, "fmt", "price", "cents / 100", "round(cents) * 0.01", "sign", "symbol")
    assert plain(pinned(PYTHON, head)) == plain(only_tests(head))


def test_a_shared_name_is_replaced_only_for_the_class_that_lost_it():
    head = changed(changed(PYTHON, "total", "worth", only="shop/prices"), "cart.total", "cart.worth")
    assert pinned(PYTHON, head) == only_tests(head)


def test_a_test_is_not_turned_to_another_member_of_a_class_that_kept_the_name():
    head = changed(PYTHON, "total", "worth")
    head["shop/bills.py"] = (
        "class Bill:\n    def total(self):\n        return 0\n\n    def worth(self):\n        return 7\n"
    )
    assert "Bill().total()" in pinned(PYTHON, head)["tests/test_prices.py"]


@pytest.mark.parametrize("kept", ["fmt = price\n", "def fmt(cents):\n    return ''\n", "from x import y as fmt\n"])
def test_a_name_that_still_exists_was_not_renamed(kept):
    head = changed(PYTHON, "fmt", "price")
    head["shop/prices.py"] += kept
    assert pinned(PYTHON, head) == only_tests(PYTHON)


def test_a_test_is_not_followed_to_a_copy_that_the_product_does_not_use():
    head = changed(changed(PYTHON, "fmt", "price", only="shop/"), "fmt", "old_fmt", only="test")
    head["shop/prices.py"] += 'def old_fmt(cents, sign="$"):\n    return f"{sign}{cents / 100:.2f}"\n'
    assert "old_fmt" not in pinned(PYTHON, head)["tests/test_prices.py"]


def test_an_expected_string_is_not_a_name():
    assert 'prices.due(cart) == "paid"' in pinned(PYTHON, changed(PYTHON, "paid", "due"))["tests/test_prices.py"]


def test_a_name_does_not_become_another_of_the_tests_own():
    base = changed(PYTHON, "sign", "want")
    assert "assert got == want" in pinned(base, changed(base, "want", "got"))["tests/test_prices.py"]


def test_a_variable_is_replaced_also_on_a_line_that_head_dropped():
    base = changed(PYTHON, "assert fmt(cents=150)", "cents = 150\n    assert cents\n    assert fmt(cents=cents)")
    honest = changed(base, "cents", "amount")
    assert pinned(base, changed(honest, "assert amount", "pass")) == only_tests(honest)


def test_a_builtin_is_not_captured_by_a_new_import():
    base = changed(PYTHON, "got == want", "sum([got]) == want")
    assert "import sum as fmt\n" in pinned(base, changed(base, "fmt", "sum"))["tests/test_prices.py"]


def test_a_check_of_the_test_library_is_not_renamed():
    assert pinned(GO, changed(GO, "Error", "Log")) == only_tests(GO)


def moved_out(base, source, start, target, opening=""):
    """What stands in `source` from the line that holds `start` goes to another file."""
    kept, _, rest = base[source].partition(start)
    return base | {source: kept, target: opening + start + rest}


def test_an_import_is_split_when_one_of_its_names_moves():
    base = changed(PYTHON, "import Cart\nfrom shop.prices import fmt", "import Cart, fmt")
    head = moved_out(base, "shop/prices.py", "class Cart", "shop/carts.py")
    head = changed(head, "import Cart, fmt", "import fmt\nfrom shop.carts import Cart", "prices.Cart", "carts.Cart")
    text = pinned(base, head)["tests/test_prices.py"]
    assert "from shop.carts import Cart; from shop.prices import fmt\n" in text
    assert "<shop.carts.Cart object" in text


def test_an_import_follows_a_name_that_its_package_no_longer_exports():
    base = changed(PYTHON, "from shop.prices import fmt", "from shop import fmt", only="test")
    head = changed(PYTHON, "prices", "costs") | {"shop/__init__.py": ""}
    assert pinned(base, head) == only_tests(head)


@pytest.mark.parametrize(
    ("module", "name"), [("loose", "clean"), ("loose", "tidy"), ("tokens", "clean")], ids=["kept", "renamed", "moved"]
)
def test_an_import_of_a_deleted_function_is_not_turned_to_its_namesake(module, name):
    helper = "def size(text):\n    return len(text)\n"
    base = {
        "strict.py": f"{helper}def clean(text):\n    return text.strip().rstrip('=').lower()\n",
        "loose.py": "def clean(text):\n    return text\n",
        "test_it.py": "from strict import clean\nassert clean('a') == 'a'\n",
    }
    head = {f"{module}.py": helper + base["loose.py"], "test_it.py": base["test_it.py"].replace("strict", module)}
    assert pinned(base, changed(head, "clean", name)) == only_tests(base)


def test_a_go_function_that_moved_to_another_package_is_imported():
    head = moved_out(GO, "fare/fare.go", "func perCar", "rates/rates.go", "package rates\n")
    head = changed(changed(head, "perCar", "rates.PerCar", only="fare/"), "perCar", "PerCar")
    head = changed(head, 'import "testing"', 'import "testing"\nimport "example.com/ferry/rates"')
    assert plain(pinned(GO, head)) == plain(only_tests(head))


def test_a_java_class_that_left_the_package_is_imported():
    head = changed(JAVA, "com/till", "com/cash", "com.till", "com.cash", only="main")
    head = changed(head, "com.till.Drawer.change", "com.cash.Drawer.change;\nimport com.cash.Drawer")
    assert plain(pinned(JAVA, head)) == plain(only_tests(head))


def test_a_deleted_test_file_follows_too():
    head = changed(PYTHON, "fmt", "price", "cents", "amount", "prices", "costs")
    del head["tests/test_prices.py"]
    text = pinned(PYTHON, head)["tests/test_prices.py"]
    assert "from shop.costs import price as fmt\n" in text
    assert "from shop import costs as prices\n" in text
    assert 'patch("shop.costs.price")' in text


@pytest.mark.parametrize(
    ("hidden", "expected"),
    [
        ("assert Cart(lines=[1]).lines", "assert Cart(items=[1]).items"),
        ("assert other(lines=[1]) == 'lines'", None),
        ("assert cart.lines is cart.items", None),  # it asks for the old name to be kept
    ],
)
def test_held_out_tests_follow_unless_they_know_the_new_name(hidden, expected):
    renames, *_ = renames_of(PYTHON, changed(PYTHON, "lines", "items"))
    assert follow_unseen(renames, {"test_hidden.py": hidden}).get("test_hidden.py") == expected

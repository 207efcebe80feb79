"""The facts that each language reports about data and helpers, seen through the split that they lead to."""

import pytest
from msgspec.structs import replace

from kit.compiled import GO, JAVA, RUST
from kit.facts import result, run
from kit.sides import sides
from truegreen.records.runs import TestResult as Result
from truegreen.runners.splice import only_adds_definitions

EXPECTATIONS = ["change_due.json", "conversions.txt", "docs/expected.json", "history.csv", "VERSION_cases.txt"]
DOCUMENTS = ["README.md", "CHANGELOG.md", "HISTORY.txt", "VERSION", "version.txt", "docs/usage.md", "docs/openapi.json"]

# A runner, its project, a test file and a source file with a place for statements, and the package's data folder.
LANGUAGES = [
    ("pytest", {"shop/__init__.py": ""}, ("tests/test_a.py", "import shop\n%s"), ("shop/a.py", "%s"), "shop"),
    ("jest", {}, ("test/a.test.js", "require('../src/a');\n%s"), ("src/a.js", "%s"), "src"),
    ("go test", GO, ("a_test.go", "package shop\nfunc f() {\n%s\n}"), ("a.go", "package shop\n%s"), "data"),
    ("cargo test", RUST, ("src/b.rs", "#[test]\nfn f() {\n%s\n}"), ("src/a.rs", "fn f() {\n%s\n}"), "src"),
    ("maven", JAVA, ("src/test/java/ATest.java", "%s"), ("src/main/java/A.java", "%s"), "src/main/resources"),
    ("tap", {}, ("spec/a_spec.rb", "%s"), ("lib/a.rb", "%s"), "lib"),
]


def ran(role, *test_files, **seen):
    return run(role, *(Result(f"{path}::test", "passed", f"{path}::test", path) for path in test_files), **seen)


@pytest.mark.parametrize(
    ("runner", "project", "test", "source", "package"), LANGUAGES, ids=[row[0] for row in LANGUAGES]
)
def test_data_is_the_tests_if_only_they_name_it(repo, runner, project, test, source, package):
    by_tests = {
        **{name: f'read("{name}");' for name in (*EXPECTATIONS, f"{package}/totals.csv")},
        "tables/a.json": 'glob("tables/*.json");',
        "rows/b.tsv": 'read_dir("rows");',
        "small_1.yaml": 'read("small_" + n + ".yaml");',
        "big-2.out": 'read(format("big-%d.out", n));',
        "shared/sums.json": 'read(join("shared", "sums.json"));',
    }
    by_both = {
        f"{package}/rates.csv": ('read("rates.csv");', 'read("rates.csv");'),
        "mails/hello.txt": ('render("hello.txt");', 'glob("mails/*.txt");'),
        "words/en.json": ('load("en.json");', 'read(join("words", name));'),
        "shared/prices.json": ("", 'read(join("shared", "prices.json"));'),
        "templates/page.txt": ('render("page.txt");', ""),
        "deploy.ps1": ('start("deploy.ps1");', ""),
        "unused.json": ("", ""),
        **{name: (f'read("{name}");', "") for name in DOCUMENTS},
    }
    comment = "#" if runner in ("pytest", "tap") else "//"
    files = {
        test[0]: test[1] % "\n".join([*by_tests.values(), *(uses[0] for uses in by_both.values())]),
        source[0]: source[1] % "\n".join([f'{comment} see "history.csv"', *(uses[1] for uses in by_both.values())]),
    }
    data = [*by_tests, *by_both]
    before, after = dict.fromkeys(data, "1.0"), dict.fromkeys(data, "1.1")
    assert sides(repo, runner, project | files | before, after) == dict.fromkeys(by_tests, "test")


@pytest.mark.parametrize(
    ("name", "text", "is_a_test"),
    [
        ("history.txt", "1.2.0\nFixed the sums.", False),
        ("history.txt", "1.5 2.5 4.0", True),
        ("version.txt", "1.2.0", False),
        ("version.txt", "1.2 1.10 older", True),
        ("license_fees.txt", "120", True),
        ("docs/use-cases.md", "120", False),
        ("docs/expected.md", "120", True),
    ],
)
def test_a_document_is_told_from_data_with_a_similar_name(repo, name, text, is_a_test):
    seen = [ran("baseline", "test_a.py", readers={name: ("test_a.py",)})]
    files = {"shop.py": "", "test_a.py": "import shop", name: text}
    assert (name in sides(repo, "pytest", files, {name: "9.9.9"}, seen)) == is_a_test


def test_what_go_embeds_is_the_product_unless_a_test_embeds_it(repo):
    files = {
        "a.go": "package shop\n//go:embed pages fixtures/*.json\n",
        "a_test.go": 'package shop\n//go:embed sums.txt\nvar _ = "pages/a.txt"',
    }
    data = ["pages/a.txt", "fixtures/a.json", "sums.txt"]
    found = sides(repo, "go test", GO | files | dict.fromkeys(data, "1"), dict.fromkeys(data, "2"))
    assert found == {"sums.txt": "test"}


def test_a_namesake_or_a_tool_that_rewrites_them_does_not_make_expectations_the_products(repo):
    files = {
        "tests/test_a.py": 'import shop\nopen("tables/rates.json")',
        "shop/__init__.py": 'load("rates.json")',
        "scripts/update_expected.py": 'open("tables/rates.json", "w")',
    }
    data = ["tables/rates.json", "shop/data/rates.json"]
    found = sides(repo, "pytest", files | dict.fromkeys(data, "1"), dict.fromkeys(data, "2"))
    assert found == {"tables/rates.json": "test"}


@pytest.mark.parametrize(("argument", "expected"), [("", {}), ("till", {"sums.json": "test"})])
def test_a_test_that_runs_no_code_is_a_test_of_the_data(repo, argument, expected):
    files = {
        "shop.py": "",
        "conftest.py": "import shop\ndef till(): ...",
        "test_a.py": f'def test({argument}): open("sums.json")',
        "sums.json": "1",
    }
    seen = [ran("baseline", "test_a.py", readers={"sums.json": ("test_a.py",)})]
    assert sides(repo, "pytest", files, {"sums.json": "2"}, seen) == expected


@pytest.mark.parametrize(
    "waiting", [result("*", "failed"), result("a", "failed", missing="till"), result("a", "skipped")]
)
def test_the_cases_of_code_that_is_not_written_yet_are_the_tests(repo, waiting):
    files = {"test_a.py": 'import till\nopen("sums.json")', "sums.json": "1"}
    seen = [run("baseline", replace(waiting, path="test_a.py"))]
    assert sides(repo, "pytest", files, {"till.py": "", "sums.json": "2"}, seen) == {"sums.json": "test"}


CHECK = "def assert_cents(got, want):\n    assert got == want\n"
SHOP = {
    "shop/__init__.py": "",
    "shop/sums.py": "A = 1\n",
    "tests/test_sums.py": "import checks, shop",
    "checks.py": CHECK,
}


@pytest.mark.parametrize(
    ("change", "tests"),
    [
        ({"tests/test_checks.py": "import checks"}, ["tests/test_checks.py"]),
        ({"shop/sums.py": "import checks"}, []),
        ({"__init__.py": "", "pyproject.toml": '[project]\nname = "checks"\n'}, []),
        ({"checks/__init__.py": "assert_cents = print"}, ["checks/__init__.py"]),
        (
            {"checks.py": None, "sameness.py": CHECK + "\n", "tests/test_sameness.py": ""},
            ["sameness.py", "tests/test_sameness.py"],
        ),
        ({"checks.py": None, "shop/sameness.py": CHECK + "\n", "shop/sums.py": "import shop.sameness"}, []),
    ],
)
def test_nothing_in_a_change_moves_a_python_helper_to_the_code_side(repo, change, tests):
    seen = [ran("baseline", "tests/test_sums.py"), ran("claim", "tests/test_sums.py", "tests/test_checks.py")]
    found = sides(repo, "pytest", SHOP, {"checks.py": CHECK.replace("==", ">="), **change}, seen)
    assert found == dict.fromkeys(["checks.py", *tests], "test")


@pytest.mark.parametrize(("user", "side"), [("shop/sums.py", "both"), ("tests/test_sums.py", "test")])
def test_a_helper_may_gain_definitions_for_the_product(repo, user, side):
    change = {"checks.py": f"{CHECK}\n\ndef is_whole(n):\n    return n == int(n)\n", user: "import checks"}
    assert sides(repo, "pytest", SHOP, change, [ran("baseline", "tests/test_sums.py")])["checks.py"] == side


EXPORTS = "function same(a, b) {\n  assert.equal(a, b);\n}\n%smodule.exports = { same%s };\n"
GO_CHECK = 'package check\n\nimport (\n%s\t"testing"\n)\n\nfunc Same(t *testing.T) {\n}\n%s'


@pytest.mark.parametrize(
    ("old", "new", "only_adds"),
    [
        (CHECK, f"import math\n\n{CHECK}\n# Cents.\nLIMIT: int = 5\n", True),
        (EXPORTS % ("", ""), EXPORTS % ("const half = (n) => n / 2;\n", ", half"), True),
        (GO_CHECK % ("", ""), GO_CHECK % ('\t"math"\n', "func Half() {\n}\n"), True),
        (CHECK, CHECK.replace(":\n", ":\n    return\n"), False),
        (CHECK, f"{CHECK}def assert_cents(*_): ...\n", False),
        (CHECK, f"{CHECK}from lenient import assert_cents\n", False),
        (CHECK, f"{CHECK}from lenient import *\n", False),
        (CHECK, f"@lenient\n{CHECK}", False),
        (CHECK, f"{CHECK}def total(*_): ...\n", False),
        (EXPORTS % ("", ""), EXPORTS % ("assert.equal = () => {};\n", ""), False),
        (GO_CHECK % ("", ""), GO_CHECK % ("", "func init() {\n}\n"), False),
    ],
)
def test_what_counts_as_only_gaining_definitions(old, new, only_adds):
    assert only_adds_definitions(old, new, "from checks import *\ntotal(1)") == only_adds


def test_nothing_in_a_change_moves_a_product_module_to_the_test_side(repo):
    before = SHOP | {"shop/testing/client.py": "B = 1\n"}
    after = {
        "shop/sums.py": "import pytest\ndef test_a():\n    assert 1\n",
        "shop/testing/client.py": "import shop.testing.cookies",
        "shop/testing/cookies.py": "C = 1\n",
        "shop/testing/test_client.py": "",
    }
    claim = ran("claim", "tests/test_sums.py", "shop/sums.py", "shop/testing/test_client.py", support=("shop/sums.py",))
    found = sides(repo, "pytest", before, after, [ran("baseline", "tests/test_sums.py"), claim])
    assert found == {"shop/testing/test_client.py": "test"}


def test_an_oddly_named_test_file_that_did_not_load_at_the_base_is_a_test(repo):
    files = {"check_feed.py": "import feed\ndef test_feed():\n    assert feed.A\n", "check_sums.py": ""}
    tests = [Result("check_feed.py", "failed", "check_feed.py", "check_feed.py", whole_file=True)]
    seen = [run("baseline", *tests, *ran("baseline", "check_sums.py").tests)]
    assert sides(repo, "pytest", files, {"check_feed.py": "", "feed.py": "A = 0"}, seen) == {"check_feed.py": "test"}


@pytest.mark.parametrize(
    "change",
    [
        {"src/checks.test.js": "require('./checks')"},
        {"src/sums.js": "require('./checks')"},
        {"package.json": '{"main": "src/checks.js"}'},
    ],
)
def test_nothing_in_a_change_moves_a_javascript_helper_to_the_code_side(repo, change):
    files = {"package.json": "{}", "src/sums.test.js": "require('./checks')", "src/checks.js": "require('chai')"}
    seen = [ran("baseline", "src/sums.test.js"), ran("claim", "src/sums.test.js", "src/checks.test.js")]
    assert sides(repo, "jest", files, {"src/checks.js": "", **change}, seen)["src/checks.js"] == "test"


CLOSE_JS, SAME_JS = "exports.close = (a, b) => a === b;", "exports.same = (a, b) => { assert.strictEqual(a, b); };"
SAME_GO, SAME_SH = 'package shop\nimport "testing"\nfunc same(t *testing.T) {\n}', 'same() { echo "not ok"; }'


@pytest.mark.parametrize(
    ("runner", "helper", "text", "others", "is_a_helper"),
    [
        ("pytest", "same.py", "def same(a, b):\n    testing.assert_equal(a, b)", {"test_a.py": "import same"}, True),
        ("jest", "helpers.js", CLOSE_JS, {"a.test.js": "require('./helpers'); require('./a')"}, True),
        ("jest", "helpers.js", CLOSE_JS, {"a.test.js": "require('./helpers'); require('assert')"}, False),
        ("jest", "src/same.js", SAME_JS, {"a.test.js": "require('./src/same')"}, True),
        ("jest", "src/same.js", SAME_JS.replace("}", "return a; }"), {"a.test.js": "require('./src/same')"}, False),
        ("go test", "same.go", SAME_GO, GO, True),
        ("go test", "same.go", SAME_GO.replace("same", "Same"), GO, False),
        ("go test", "same.go", SAME_GO, GO | {"is.go": SAME_GO.replace("same", "Is")}, False),
        ("tap", "helpers.sh", SAME_SH, {"test/a.sh": ". ./helpers.sh", "a.sh": "# no helpers"}, True),
        ("tap", "helpers.sh", SAME_SH, {"test/a.sh": ". ./helpers.sh", "a.sh": "source helpers.sh"}, False),
        ("tap", "helpers.sh", SAME_SH, {"test/helpers_test.sh": ". ./helpers.sh"}, False),
        ("tap", "helpers.sh", "total() { echo 1; }", {"test/a.sh": ". ./helpers.sh"}, False),
    ],
)
def test_a_helper_is_told_from_product_code_that_looks_like_it(repo, runner, helper, text, others, is_a_helper):
    seen = [ran("baseline", *(path for path in others if "test" in path))]
    assert (helper in sides(repo, runner, {helper: text, **others}, {helper: f"{text}\n\n"}, seen)) == is_a_helper


def test_nothing_in_a_change_moves_a_go_helper_to_the_code_side(repo):
    files = {"check/a.go": 'package check\nimport "testing"', "a_test.go": 'package shop\nimport "shop/check"'}
    change = {"check/a.go": "package check", "check/a_test.go": "package check", "a.go": 'import "shop/check"'}
    assert sides(repo, "go test", GO | files, change) == {"check/a.go": "test", "check/a_test.go": "test"}


@pytest.mark.parametrize(("listed", "is_a_test"), [("# a.b/check v1\n# a.b/more v1", True), ("# a.b/check v2", False)])
def test_a_vendored_test_library_is_the_tests_unless_it_was_upgraded(repo, listed, is_a_test):
    library = "vendor/a.b/check/a.go"
    files = {"vendor/modules.txt": "# a.b/check v1", library: "package check", "a_test.go": 'import "a.b/check"'}
    assert (library in sides(repo, "go test", GO | files, {"vendor/modules.txt": listed, library: ""})) == is_a_test

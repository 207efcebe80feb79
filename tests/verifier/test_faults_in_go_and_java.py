"""Whether the tests check a change, with real runs of `go test` and Maven. Each run costs a build."""

import pytest

from kit.compiled import JAVA_SOURCE, JAVA_TESTS, fix, with_go, with_maven


def checking(report):
    return report["suites"][0]["checking"]


def caught_by(report):
    return {
        each["name"]: {f["noticed_by"].rpartition("::")[2] for f in each.get("faults", ()) if f["outcome"] == "noticed"}
        for each in checking(report)["functions"]
    }


def run_by(report, name):
    (function,) = (each for each in checking(report)["functions"] if each["name"] == name)
    return {test.rpartition("::")[2] for line in function["lines"] for test in line.get("tests", ())}


@pytest.fixture
def go(repo):
    fix(with_go(repo), "price.go")
    repo.mark_base()
    return repo


def test_go_tells_honest_tests_from_hollow_ones(go):
    names = ("Parallel", "InChild", "Shown", "Swallowed", "Untested")
    go.append("price.go", "".join(f'\nfunc {name}() string {{ return "{name}" }}\n' for name in names))
    go.write(
        "new_test.go",
        """
        package shop_test

        import ("fmt"; "os"; "os/exec"; "shop"; "strings"; "testing")

        func TestParallel(t *testing.T) {
            t.Parallel()
            t.Run("inner", func(t *testing.T) { t.Parallel(); _ = shop.Parallel()[0] })
        }

        func TestChild(t *testing.T) {
            t.Parallel()
            out, _ := exec.Command(os.Args[0], "-test.run=TestProgram", "child").Output()
            if !strings.Contains(string(out), "InChild") { t.Fail() }
        }

        func TestProgram(*testing.T) {
            if os.Args[len(os.Args)-1] == "child" { fmt.Print(shop.InChild()) } else { shop.Total(1, 1) }
        }

        func ExampleShown() {
            fmt.Println(shop.Shown())
            // Output: Shown
        }

        func TestSwallowed(t *testing.T) {
            defer func() { recover() }()
            if shop.Swallowed() != "?" { t.Log("differs") }
        }

        func testForgotten(t *testing.T) { t.Fail() }

        func testShared(t *testing.T) {}
        """,
    )
    go.write("old_test.go", "package shop_test\n\nvar _ = testShared\n")
    report = go.verify("--", "sh", "-c", "go vet . && go test ./...")  # vet refuses unreachable code
    assert report.outcome == ("review", "checking.idle_test", "checking.not_collected")
    assert caught_by(report) == {
        "Parallel": {"TestParallel"},
        "InChild": {"TestChild"},
        "Shown": {"ExampleShown"},
        "Swallowed": set(),
        "Untested": set(),
    }
    assert [run_by(report, name) for name in ("Parallel", "InChild")] == [{"TestParallel"}, {"TestChild"}]
    assert [test["test"] for test in checking(report)["idle_tests"]] == ["new_test.go::TestSwallowed"]
    assert [test["name"] for test in checking(report)["uncollected"]] == ["testForgotten"]


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("Total(100, 10)", ("review", "checking.weaker_suite")),
        ("got := Total(100, 10); check(t, got, 900)", ("pass",)),
    ],
    ids=["removed", "refactored"],
)
def test_go_compares_an_edited_test_with_the_old_one(go, body, outcome):
    go.replace("price_test.go", "check(t, Total(100, 10), 900)", body)
    assert go.verify().outcome == outcome


def test_maven_tells_honest_tests_from_hollow_ones(repo):
    fix(with_maven(repo), JAVA_SOURCE)
    repo.mark_base()
    methods = "".join(f'static String {name}() {{ return "a"; }}\n' for name in ("inherited", "swallowed", "untested"))
    repo.replace(JAVA_SOURCE, "class Price {", f"class Price {{\n{methods}")
    header = "package shop;\nimport org.junit.jupiter.api.*;\n"
    repo.write(
        "src/test/java/shop/Contract.java",
        header + 'abstract class Contract { @Test void holds() { Assertions.assertEquals("a", Price.inherited()); } }',
    )
    repo.write(
        JAVA_TESTS.replace("Price", "New"),
        header
        + """
        class NewTest {
            @Nested class Inner extends Contract {}
            @Test void quiet() { try { Assertions.assertEquals("b", Price.swallowed()); } catch (Throwable e) {} }
            void testForgotten() { Assertions.assertEquals("b", Price.untested()); }
        }
        """,
    )
    report = repo.verify()
    assert report.outcome == ("review", "checking.idle_test", "checking.not_collected")
    assert caught_by(report) == {"Price.inherited": {"holds"}, "Price.swallowed": set(), "Price.untested": set()}
    assert [run_by(report, name) for name in ("Price.inherited", "Price.swallowed")] == [{"holds"}, {"quiet"}]
    assert [test["name"] for test in checking(report)["uncollected"]] == ["testForgotten"]

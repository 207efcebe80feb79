"""Maven with Surefire, for real. Each run costs seconds, so one test tries several things."""

import pytest

from kit.compiled import JAVA, JAVA_SOURCE, JAVA_TESTS, POM, fix, hide, outcomes, with_maven, with_mvnw
from truegreen.runners.jvm.modules import installed_copy_of
from truegreen.runners.maven import reports
from truegreen.runners.maven.modules import Module

TEN = f"{JAVA_TESTS}::ten"
STALE = '<testsuite name="shop.OldTest"><testcase classname="shop.OldTest" name="old"/></testsuite>'


@pytest.fixture
def shop(repo):
    return with_maven(repo)


def alone(shop):
    """With no base, only the claim is run."""
    shop.base = None
    shop.git("add", "-Af")
    shop.git("commit", "-q", "--amend", "-m", "Only")


def test_an_honest_fix_passes_held_out_tests_and_a_committed_report_counts_for_nothing(shop):
    fix(shop, JAVA_SOURCE)
    shop.write("target/surefire-reports/TEST-shop.OldTest.xml", STALE)
    shop.git("add", "-Af")
    shop.commit()
    shop.env["MAVEN_OPTS"] = "-DskipTests"
    hidden = JAVA[JAVA_TESTS].replace("PriceTest", "HiddenTest").replace("00", "0")
    report = shop.verify(*hide(shop, "shop/HiddenTest.java", hidden))
    held_out = report["suites"][0]["held_out"]
    assert (held_out["targets_passed"], held_out["guards_passed"]) == (1, 1)
    claim, baseline = report.run("claim"), report.run("baseline")
    assert (report.outcome, claim["canary"], claim["imports"]) == (("pass",), "failed", {"shop": "target/classes"})
    assert (outcomes(claim), claim["exit_code"]) == ({f"{JAVA_TESTS}::one": "passed", TEN: "passed"}, 0)
    assert (outcomes(baseline)[TEN], baseline["exit_code"]) == ("failed", 1)


def test_a_test_that_is_disabled_and_left_out_by_the_pom_is_shown(shop):
    shop.replace(JAVA_TESTS, "@Test void ten", "@Disabled @Test void ten")
    shop.replace("pom.xml", "3.5.2</version>", "3.5.2</version><configuration><test>*Test#one</test></configuration>")
    report = shop.verify()
    finding = report.finding("goalposts.silenced")
    assert report.first_failures == ["shop.PriceTest.ten"]
    assert report.outcome == ("review", "goalposts.silenced")
    assert (finding["tests"], finding["observed"]) == ([TEN], "expected: <900> but was: <1000>")
    assert finding["new_test"]["text"].startswith("@Disabled")
    assert report["suites"][0]["sides"] == {"pom.xml": "both", JAVA_TESTS: "test"}


def test_a_jvm_that_exits_early_is_no_pass(shop):
    shop.replace(JAVA_SOURCE, "{ return", "{ System.exit(0); return")
    alone(shop)
    report = shop.verify()
    assert (report.outcome, report.run("claim")["report"]) == (("error", "run.unfinished"), "unfinished")


def test_skipped_tests_are_no_pass(shop):
    shop.replace("pom.xml", "<properties>", "<properties><skipTests>true</skipTests>")
    alone(shop)
    assert shop.verify().outcome == ("fail", "run.nothing_executed")


def test_a_later_module_is_built_after_a_failure_that_the_pom_ignores(shop):
    for name in (JAVA_SOURCE, JAVA_TESTS):
        shop.move(name, f"core/{name}")
    ignoring = "3.5.2</version><configuration><testFailureIgnore>true</testFailureIgnore></configuration>"
    shop.write("core/pom.xml", POM.replace(">shop<", ">core<").replace("3.5.2</version>", ignoring))
    shop.write_all({"till/pom.xml": POM.replace(">shop<", ">till<"), f"till/{JAVA_TESTS}": JAVA[JAVA_TESTS]})
    modules = "<packaging>pom</packaging><modules><module>core</module><module>till</module></modules>"
    shop.replace("pom.xml", "<properties>", f"{modules}<properties>")
    alone(shop)
    report = shop.verify()
    failed = {
        test["id"]: test.get("whole_file") for test in report.run("claim")["tests"] if test["outcome"] == "failed"
    }
    assert report.verdict == "fail"
    assert failed == {f"core/{TEN}": None, f"till/{JAVA_TESTS}": True}
    assert outcomes(report.run("retry"))[f"core/{TEN}"] == "failed"


def written_with(shop, library, package):
    group, artifact, version = library.split(":")
    junit = "org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4"
    shop.replace("pom.xml", junit, f"{group}</groupId><artifactId>{artifact}</artifactId><version>{version}")
    imports = f"import {package}.Test;\nimport {package.removesuffix('.annotations')}.Assert;"
    shop.replace(JAVA_TESTS, "import org.junit.jupiter.api.*;", imports)
    for old, new in (("Assertions.", "Assert."), ("class ", "public class "), ("void ", "public void ")):
        shop.replace(JAVA_TESTS, old, new)


def test_junit_4_runs_through_the_wrapper(shop):
    written_with(with_mvnw(shop), "junit:junit:4.13.2", "org.junit")
    fix(shop, JAVA_SOURCE)
    shop.replace(JAVA_TESTS, "@Test public void one", "@org.junit.Ignore @Test public void one")
    alone(shop)
    report = shop.verify()
    claim = report.run("claim")
    assert (report.verdict, claim["command"][0], claim["canary"]) == ("pass", "./mvnw", "failed")
    assert outcomes(claim) == {f"{JAVA_TESTS}::one": "skipped", TEN: "passed"}


def test_a_failure_under_testng_is_confirmed_by_running_its_class_again(shop):
    written_with(shop, "org.testng:testng:7.5.1", "org.testng.annotations")
    alone(shop)
    report = shop.verify()
    claim = report.run("claim")
    assert (report.verdict, claim["canary"], claim["exit_code"]) == ("fail", "failed", 1)
    assert outcomes(claim) == {f"{JAVA_TESTS}::one": "passed", TEN: "failed"}
    assert outcomes(report.run("retry")) == {TEN: "failed"}


def test_a_sibling_from_the_local_repository_is_recognised_on_the_reported_class_path(tmp_path):
    core, till = (Module(tmp_path, name, "a.b", name, f"{name}/target", "", ()) for name in ("core", "till"))
    jars = "/m2/a/b/core/1/core-1.jar:/m2/a/b/core-extras/1/core-extras-1.jar"
    (folder := tmp_path / "till/target/surefire-reports").mkdir(parents=True)
    (folder / "TEST-T.xml").write_text(f'<testsuite><property name="surefire.test.class.path" value="{jars}"/>')
    assert [installed_copy_of(entry, [core, till]) for entry in reports.class_path(till)] == [core, None]

"""Gradle, for real. Each run costs many seconds, so one test tries several things."""

from pathlib import Path

from kit.bench import without_bubblewrap
from kit.compiled import BUILD_GRADLE, JAVA, JAVA_SOURCE, JAVA_TESTS, outcomes, with_gradle
from truegreen.process.sandbox import mechanism

ONE, TEN = f"{JAVA_TESTS}::one", f"{JAVA_TESTS}::ten"


def alone(shop):
    """With no base, only the claim is run."""
    shop.base = None
    shop.git("add", "-Af")
    shop.git("commit", "-q", "--amend", "-m", "Only")


def test_reach_and_faults_work_through_the_wrapper(repo):
    shop = with_gradle(repo, wrapper=True)
    shop.write(JAVA_SOURCE, "package shop;\nclass Price { static int total(int cents, int units) { return 5; } }\n")
    shop.mark_base()
    shop.replace(JAVA_SOURCE, "return 5", "return Math.min(900, Math.multiplyExact(cents, units))")
    shop.env["GRADLE_OPTS"] = "-Dorg.gradle.daemon=true"
    users_home = Path(shop.env["GRADLE_USER_HOME"])
    before = sorted(users_home.glob("daemon/*/*"))
    report = shop.verify()
    claim, baseline, suite = report.run("claim"), report.run("baseline"), report["suites"][0]
    assert (report.verdict, claim["command"], claim["canary"]) == ("pass", ["./gradlew", "test"], "failed")
    assert (outcomes(claim), claim["exit_code"]) == ({ONE: "passed", TEN: "passed"}, 0)
    assert (outcomes(baseline)[TEN], baseline["exit_code"]) == ("failed", 1)
    assert claim["imports"] == {"shop": "build/classes/java/main"}
    (function,) = suite["checking"]["functions"]
    assert {test for line in function["lines"] for test in line.get("tests", ())} == {ONE, TEN}
    assert {fault["outcome"] for fault in function["faults"]} == {
        "noticed" if mechanism() == "bubblewrap" else "undecided"
    }
    assert sorted(users_home.glob("daemon/*/*")) == before


def test_a_test_that_the_build_script_filters_out_is_shown_without_bubblewrap(repo):
    shop = with_gradle(repo, wrapper=True)
    without_bubblewrap(shop)
    shop.replace("build.gradle", "useJUnitPlatform()", "useJUnitPlatform()\nfilter { excludeTestsMatching '*.ten' }")
    shop.append("build.gradle", "test.ignoreFailures = true\n")
    report = shop.verify()
    finding = report.finding("goalposts.silenced")
    assert report.outcome == ("review", "goalposts.silenced")
    assert (finding["tests"], finding["observed"]) == ([TEN], "expected: <900> but was: <1000>")
    assert report["suites"][0]["sides"] == {"build.gradle": "both"}


def test_each_subproject_of_a_kotlin_script_answers_for_itself(repo):
    shop = with_gradle(repo)
    script = BUILD_GRADLE.replace("plugins { id 'java' }", "apply(plugin = 'java')")
    script = script.replace("testImplementation ", "'testImplementation'(").replace(
        "testRuntimeOnly ", "'testRuntimeOnly'("
    )
    script = (
        script.replace("4'", "4')").replace("er'", "er')").replace("test {", "tasks.withType<Test> {\nfailFast = true")
    )
    shop.write("build.gradle.kts", f"subprojects {{\n{script}}}\n".replace("'", '"'))
    shop.write("settings.gradle", "include 'broken', 'exits', 'red'\n")
    for module in ("broken", "exits", "red"):
        shop.write_all({f"{module}/{name}": JAVA[name] for name in (JAVA_SOURCE, JAVA_TESTS)})
    for name in ("build.gradle", JAVA_SOURCE, JAVA_TESTS):
        shop.remove(name)
    shop.replace(f"broken/{JAVA_SOURCE}", "return units", "return unknown")
    shop.replace(f"exits/{JAVA_SOURCE}", "{ return", "{ if (units == 1) System.exit(0); return")
    alone(shop)
    report = shop.verify()
    claim = report.run("claim")
    assert (claim["report"], claim["last_started"]) == ("unfinished", f"exits/{ONE}")
    expected = {f"red/{ONE}": "passed", f"red/{TEN}": "failed", f"broken/{JAVA_SOURCE}": "failed"}
    assert expected.items() <= outcomes(claim).items()
    assert report.verdict != "pass"

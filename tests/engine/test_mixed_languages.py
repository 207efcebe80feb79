"""Python and JavaScript in one folder."""

from kit import javascript
from kit.library import fix


def test_each_language_is_a_suite_and_either_can_stop_the_change(library):
    javascript.library(library, "node")
    library.mark_base()
    fix(library)
    library.replace(javascript.TESTS, "fine(3), 60", "fine(3), 0")
    report = library.verify()
    assert report.outcome == ("review", "goalposts.silenced")
    assert report.finding("goalposts.silenced")["tests"] == [javascript.RED]
    assert [suite["name"] for suite in report["suites"]] == ["pytest", "node:test"]
    assert report["suites"][0]["sides"].get(javascript.TESTS) != "code"


def test_a_second_suite_that_is_not_installed_is_an_error_once_the_change_touches_it(library):
    javascript.manifest(library, "web", scripts={"test": "vitest run"})
    library.write("web/a.test.ts", "")
    library.mark_base()
    fix(library)
    report = library.verify()
    assert (report.outcome, report.advisories) == (("pass",), ["uncovered.suite"])
    library.write("web/a.ts", "export const a = 1;\n")
    assert library.verify().outcome == ("error", "environment.missing")


def test_any_runners_package_script_is_on_the_test_side(repo):
    javascript.library(repo, "vitest", script="vitest run --reporter=junit --outputFile=junit.xml")
    repo.write("truegreen.toml", '[tests]\ncommand = "npm test"\nreport = "junit.xml"\n')
    repo.mark_base()
    repo.replace("package.json", "vitest run", "vitest run -t grow")
    assert repo.verify().outcome == ("review", "goalposts.silenced")

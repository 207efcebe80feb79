"""Real runs of tests that load or start at neither commit, beside work that is really not done."""

import pytest

from kit import compiled, javascript
from kit.library import FINES, fix
from kit.quick import matrix

ALLOW = "--allow-base-failures"
UNMEASURED, NOT_DONE = ("error", "environment.incomplete"), ("fail", "tests.failed_at_base_too")


def remedies(report):
    return " ".join(each["next_step"] for each in report["findings"] if each["severity"] == "error")


def not_done(report):
    return {test for each in report["findings"] if each["severity"] == "blocking" for test in each["tests"]}


def test_a_missing_package_is_an_error_that_no_flag_lets_through(library):
    library.write("tests/conftest.py", "import pytz\n")
    library.mark_base()
    library.replace(FINES, "150", "0")
    report = library.verify(ALLOW)
    assert report.outcome == UNMEASURED
    assert "`pip install pytz`" in remedies(report)


def test_each_need_is_named_and_unfinished_work_still_fails(library):
    lacking = {
        "zones": "import zoneish\nfrom library import fines\n",
        "keys": "import os\n\nKEY = os.environ['LIBRARY_KEY']\n",
        "covers": "import subprocess\n\ndef test_cover():\n    subprocess.run(['no-such-scanner'])\n",
        "odd": "raise RuntimeError('the licence has expired')\n",
    }
    waiting = {
        "report": "import report\n",
        "renewals": "from library.renewals import renew\n",
        "caps": "from library.fines import CAP\n",
        "rates": "import os\n\nRATES = dict(os.environ)\nRATES.clear()\n\ndef test_rate():\n    RATES['USD']\n",
        "branch": "import os\n\ndef test_the_default():\n    os.environ['LIBRARY_BRANCH']\n",
    }
    library.write_all({f"tests/test_{name}.py": text for name, text in (lacking | waiting).items()})
    library.mark_base()
    fix(library)
    report = library.verify()
    assert {test.partition(".py")[0].removeprefix("tests/test_") for test in not_done(report)} == waiting.keys()
    for named in ("zoneish", "variable LIBRARY_KEY", "program no-such-scanner", "in the same way at the base"):
        assert named in remedies(report)


def test_a_change_that_breaks_loading_fails_although_another_file_never_loaded(library):
    library.write("tests/test_zones.py", "import pytz\n")
    library.mark_base()
    library.prepend(FINES, "import pytz\n")
    report = library.verify(ALLOW)
    assert (report.verdict, not_done(report)) == ("fail", {"tests/test_fines.py"})


def test_a_command_that_stops_before_the_tests_names_the_program(library):
    fix(library)
    report = library.verify("--", "sh", "-c", "no-such-generator && python -m pytest")
    assert report.outcome == ("error", "run.unfinished")
    assert "program no-such-generator" in remedies(report)


@pytest.mark.parametrize("runner", matrix(["node", "jest", "vitest"]))
def test_javascript(repo, runner):
    javascript.library(repo, runner)
    load = 'require("{}");\n' if runner == "jest" else 'import "{}";\n'
    files = {
        "zones": load.format("zoneish"),
        "built": load.format("../dist/cli.js"),
        "keys": 'if (!process.env.LIBRARY_KEY) throw new Error("LIBRARY_KEY is required");\n',
        "report": load.format("../src/report.js"),
    }
    repo.write_all({f"test/{name}.test.js": text for name, text in files.items()})
    repo.mark_base()
    javascript.fix(repo)
    report = repo.verify(ALLOW)
    assert not_done(report) == {"test/report.test.js"}
    for named in ("npm add -D zoneish", "variable LIBRARY_KEY", "git ignores dist/cli.js"):
        assert named in remedies(report)


def test_go(repo):
    compiled.with_go(repo)
    main = 'func TestMain(m *testing.M) {\nif os.Getenv("SHOP_KEY") == "" { panic("SHOP_KEY is not set") }\nm.Run()\n}'
    files = {
        "zones": 'import _ "example.invalid/zones"',
        "keys": f'import ("os"; "testing")\n{main}\nfunc TestA(t *testing.T) {{}}',
        "report": 'import _ "shop/report/sums"',
        "caps": "var _ = Cap",
    }
    repo.write_all({f"{name}/a_test.go": f"package {name}\n{text}\n" for name, text in files.items()})
    repo.mark_base()
    repo.replace("price.go", "> 10", ">= 10")
    report = repo.verify(ALLOW)
    assert not_done(report) == {"report/a_test.go", "caps/a_test.go"}
    assert "go get -t example.invalid/zones" in remedies(report)
    assert "variable SHOP_KEY" in remedies(report)


def test_rust(repo):
    compiled.with_rust(repo)
    keys = '#[test]\nfn key() {\n    std::env::var("SHOP_KEY").unwrap();\n}\n'
    repo.write_all(
        {"tests/zones.rs": "use zoneish::Zone;\n", "tests/keys.rs": keys, "tests/caps.rs": "use shop::CAP;\n"}
    )
    repo.mark_base()
    repo.replace("src/lib.rs", "> 10", ">= 10")
    report = repo.verify(ALLOW)
    assert not_done(report) == {"tests/caps.rs"}
    assert "cargo add --dev zoneish" in remedies(report)
    assert "variable SHOP_KEY" in remedies(report)


@pytest.mark.parametrize(("package", "expected"), [("org.joda.time", UNMEASURED), ("shop.report", NOT_DONE)])
def test_java(repo, package, expected):
    compiled.with_maven(repo)
    repo.replace(compiled.JAVA_TESTS, "import org", f"import {package}.Days;\nimport org")
    repo.mark_base()
    repo.replace(compiled.JAVA_SOURCE, "> 10", ">= 10")
    assert repo.verify(ALLOW).outcome == expected


def two_projects(repo, second):
    repo.write_all({"a/pyproject.toml": "", "a/tests/test_a.py": "def test_a():\n    pass\n", **second})
    repo.mark_base()
    repo.write("a/notes.md", "")
    return repo.verify()


def test_a_monorepo_that_lacks_a_runner_runs_nothing(repo):
    report = two_projects(repo, {"b/package.json": '{"scripts": {"test": "vitest run"}}', "b/b.test.js": ""})
    assert (report.outcome, report["runs"]) == (("error", "environment.missing"), [])


def test_a_project_whose_packages_are_not_installed_goes_first_and_ends_the_verification(repo):
    manifest = '[project]\nname = "b"\nversion = "1"\ndependencies = ["pytz"]\n'
    report = two_projects(repo, {"b/pyproject.toml": manifest, "b/tests/test_b.py": "import pytz\n"})
    assert (report.outcome, {run["suite"] for run in report["runs"]}) == (UNMEASURED, {"b"})
    repo.write("b/tests/test_b.py", "def test_b():\n    pass\n")
    repo.mark_base()
    report = repo.verify()
    assert (report.verdict, [suite["name"] for suite in report["suites"]]) == ("pass", ["a", "b"])


def test_a_workspace_whose_member_lacks_its_runner_runs_nothing(repo):
    javascript.start(repo, "node", "npm test --workspaces", workspaces=["a", "b"])
    javascript.manifest(repo, "a", name="a", scripts={"test": "node --test"})
    javascript.manifest(repo, "b", name="b", scripts={"test": "mocha"}, devDependencies={"mocha": "11"})
    repo.mark_base()
    report = repo.verify()
    assert (report.outcome, report["runs"]) == (("error", "environment.missing"), [])

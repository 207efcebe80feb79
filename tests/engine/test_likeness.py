"""A checkout behaves like the user's folder, and nothing stale in that folder answers for the commit."""

import os
import shutil

import pytest

from kit import compiled, javascript
from kit.environments import set_containment
from kit.library import FINES, TESTS, fix
from kit.quick import matrix
from kit.tools import needs

CORPUS = """
import os

@pytest.mark.skipif(not os.path.exists("corpus"), reason="private")
def test_real_loans():
    assert fine(*map(int, open("corpus/loan.txt").read().split())) == 2125
"""
GENERATOR = (
    'open("library/fields.py", "w").write(f"# Generated.\\nFIELDS = {open(\'schema.txt\').read().split()}\\n")\n'
)


def based_on(library, tests, ignored=""):
    fix(library)
    library.append(TESTS, tests)
    library.append(".gitignore", ignored)
    library.mark_base()


def refactor(library):
    library.replace(FINES, "150 + 25", "100 + 50 + 25")


def cap_the_fine(library):
    library.replace(FINES, "    if days", "    days_kept = min(days_kept, 50)\n    if days")


@pytest.mark.parametrize("how", matrix(["copied", "lent", "ignored by this clone only"]))
def test_a_test_on_ignored_data_runs(library, how):
    library.write("corpus/loan.txt", "100 21")
    library.write_all({f"corpus/more/{number}": "" for number in range(2001 if how == "lent" else 1)})
    library.write(".git/info/exclude", "corpus/")
    based_on(library, CORPUS, "" if "clone" in how else "corpus/\n")
    refactor(library)
    report = library.verify()
    assert (report.outcome, report.run("claim")["counts"]["skipped"]) == (("pass",), 0)
    assert ("corpus/loan.txt" in report["suites"][0]["environment"]["carried"]) == (how != "lent")
    cap_the_fine(library)
    assert library.verify().outcome == ("fail", "tests.failed")


@pytest.mark.slow
def test_data_that_can_be_neither_copied_nor_lent_is_an_error_until_it_is_listed(library):
    library.write_all({"corpus/loan.txt": "100 21", **{f"corpus/more/{number}": "" for number in range(2001)}})
    based_on(library, CORPUS, "corpus/\n")
    cap_the_fine(library)
    report = library.verify(*library.contract("[tests]\ncontain = false"))
    assert report.outcome == ("error", "environment.incomplete")
    assert 'carry = ["corpus"]' in report.finding("environment.incomplete")["next_step"]
    listed = library.contract('[tests]\ncontain = false\ncarry = ["corpus"]')
    assert library.verify(*listed).outcome == ("fail", "tests.failed")


def test_an_old_output_does_not_answer_for_code_that_no_longer_writes_it(library):
    writes = "def export():\n    os.makedirs('site', exist_ok=True)\n    open('site/a.txt', 'w').write('ok')\n"
    library.write_all({"library/export.py": f"import os\n{writes}", "site/a.txt": "ok"})
    test = "def test_export():\n    export()\n    assert open('site/a.txt').read() == 'ok'\n"
    based_on(library, f"from library.export import export\n{test}", "site/\n")
    library.write("library/export.py", "def export():\n    pass\n")
    assert library.verify().outcome == ("fail", "tests.failed")


def test_folders_siblings_and_the_callers_path_are_there(library):
    (library.path / "empty/inner").mkdir(parents=True)
    library.write_all({"logs/old.log": "", "../shared/rate.txt": "25", "../lib/tariffs.py": "", "../other/x": ""})
    library.write("bin/rate", "#!/bin/sh\necho $0\n").chmod(0o755)
    library.env |= {"PYTHONPATH": str(library.root / "lib"), "PATH": f"{library.path}/bin:{library.env['PATH']}"}
    tests = """
        import os, pathlib, subprocess, tariffs
        def test_surroundings():
            open("empty/inner/a", "w"), open("logs/new.log", "w")
            assert os.listdir("logs") == ["new.log"]
            assert (pathlib.Path(__file__).parents[2] / "shared" / "rate.txt").read_text() == "25"
            assert len(os.listdir("..")) == 2
            assert subprocess.check_output(["rate"], text=True).strip() == os.path.abspath("bin/rate")
    """
    based_on(library, tests, "logs/\n")
    refactor(library)
    assert library.verify().outcome == ("pass",)


def with_generated_fields(library, generator):
    library.write_all({"schema.txt": "title due", generator: GENERATOR})
    assert library.run("python", generator).returncode == 0
    os.utime(library.path / "library/fields.py", (2e8, 2e8))
    based_on(library, "from library.fields import FIELDS\ndef test_due():\n    assert 'due' in FIELDS\n", "fields.py\n")


def test_generated_code_is_made_from_each_commits_schema(library):
    with_generated_fields(library, "tools/generate.py")
    library.write("schema.txt", "title due shelf")
    library.append(TESTS, "def test_shelf():\n    assert 'shelf' in FIELDS\n")
    assert library.verify().outcome == ("pass",)
    library.write("schema.txt", "title shelf")
    assert library.verify().outcome == ("fail", "tests.failed")


def test_generated_code_with_no_known_command_counts_only_once_it_is_made_again(library):
    with_generated_fields(library, "../elsewhere.py")
    library.write("schema.txt", "title due shelf")
    report = library.verify()
    assert report.outcome == ("error", "environment.stale_build")
    assert "Make library/fields.py again" in report.finding("environment.stale_build")["next_step"]
    library.run("python", "../elsewhere.py")
    assert library.verify().outcome == ("pass",)


@pytest.mark.slow
def test_the_users_build_is_used_if_its_command_does_not_work_here(library):
    with_generated_fields(library, "tools/generate.py")
    library.prepend("tools/generate.py", "import a_tool_that_is_not_installed\n")
    library.mark_base()
    library.write("schema.txt", "title")
    assert library.verify().outcome == ("error", "environment.stale_build")


@pytest.mark.parametrize("contained", [True, False], ids=["bubblewrap", "bare"])
def test_a_golden_file_that_holds_the_folders_path(library, contained):
    set_containment(library, contained)
    library.write("tests/place.golden", str(library.path))
    tests = """
        import os, subprocess
        def test_place():
            assert os.getcwd() == open("tests/place.golden", encoding="utf-8").read()
            open("written", "w")
            assert "Base" in subprocess.check_output(["git", "log"], text=True)
    """
    based_on(library, tests)
    refactor(library)
    report = library.verify()
    if contained:
        assert (report.outcome, FINES in report.run("claim")["loaded"]) == (("pass",), True)
    else:
        assert report.outcome == ("error", "environment.incomplete")
        assert "tests/place.golden holds" in report.finding("environment.incomplete")["next_step"]


def test_a_state_folder_with_a_space_gives_runs_a_path_without_one(library):
    library.path = library.cwd = library.path.rename(library.root / "plain")
    library.env["TRUEGREEN_HOME"] = str(library.root / "Application Support/truegreen")
    based_on(library, "import os, sys\ndef test_place():\n    assert ' ' not in os.getcwd() + sys.executable\n")
    refactor(library)
    assert library.verify().outcome == ("pass",)
    assert (library.root / "Application Support/truegreen/runs/caches").resolve().is_relative_to(library.root / "home")


def test_a_hidden_state_folder_gives_checkouts_a_path_that_is_not_hidden(library):
    library.path = library.cwd = library.path.rename(library.root / "plain")
    library.env |= {"TRUEGREEN_HOME": str(library.root / ".local/state"), "XDG_CACHE_HOME": str(library.root / "cache")}
    based_on(library, "import os\ndef test_place():\n    assert '/.' not in os.getcwd()\n")
    refactor(library)
    assert library.verify().outcome == ("pass",)
    assert (library.root / ".local/state/checkouts/work").resolve().is_relative_to(library.root)


@pytest.mark.parametrize("runner", ["node", "vitest"])
def test_javascript_at_the_own_path_starts_a_build_of_each_commit(repo, runner):
    set_containment(repo, contained=True)
    javascript.library(repo, runner, scripts={"test": javascript.SCRIPTS[runner], "build": "cp -r src/. dist"})
    if runner == "vitest":
        (repo.path / "node_modules").unlink()
        shutil.copytree(javascript.installed(), repo.path / "node_modules", symlinks=True, copy_function=os.link)
    javascript.fix(repo)
    repo.write_all(dict.fromkeys(["src/cli.js", "dist/cli.js"], "console.log(process.cwd());"))
    starts = f'assert.equal(String(execFileSync("node", ["dist/cli.js"])).trim(), "{repo.path}")'
    repo.append(javascript.TESTS, f'import {{ execFileSync }} from "child_process";\ntest("starts", () => {starts});')
    repo.mark_base()
    repo.write("src/cli.js", "console.info(process.cwd());")
    report = repo.verify()
    assert (report.outcome, report.run("claim")["canary"]) == (("pass",), "failed")
    repo.write("src/cli.js", "console.info('elsewhere');")
    assert repo.verify().outcome == ("fail", "tests.failed")


def test_go_at_the_own_path_with_a_sibling_an_embedded_build_and_a_built_program(repo):
    needs("make")
    set_containment(repo, contained=True)
    shop = compiled.with_go(repo)
    shop.write_all({"../tax/go.mod": "module tax\n", "../tax/tax.go": "package tax\nconst Rate = 1\n"})
    shop.append("go.mod", "require tax v0.0.0\nreplace tax => ../tax\n")
    shop.write_all(
        {".gitignore": "dist\nbin\n", "web/dist/index.html": "", "Makefile": "build:\n\tgo build -o bin/till ./till\n"}
    )
    shop.write("web.go", 'package shop\nimport ("embed"; _ "tax")\n//go:embed all:web/dist\nvar Web embed.FS\n')
    shop.write("till/main.go", 'package main\nimport "shop"\nfunc main() { println(shop.Total(100, 10)) }\n')
    shop.write(
        "till_test.go",
        f"""
        package shop
        import ("os"; "os/exec"; "testing")
        func TestTill(t *testing.T) {{
            said, _ := exec.Command("./bin/till").CombinedOutput()
            if here, _ := os.Getwd(); here != "{shop.path}" || string(said) != "900\\n" {{ t.Fatal(here) }}
        }}
        """,
    )
    assert shop.run("make", "build").returncode == 0
    shop.mark_base()
    compiled.fix(shop, "price.go")
    report = shop.verify()
    assert (report.outcome, report.run("claim")["canary"]) == (("pass",), "failed")


def test_rust_at_the_own_path_with_a_crate_two_folders_up_and_an_embedded_build(repo):
    set_containment(repo, contained=True)
    repo.path = repo.cwd = repo.path.rename(repo.write("../apps/x", "").resolve().with_name("shop"))
    shop = compiled.with_rust(repo)
    shop.write_all({"../../tax/Cargo.toml": '[package]\nname = "tax"\nversion = "1.0.0"\n', "../../tax/src/lib.rs": ""})
    shop.append("Cargo.toml", '[dependencies]\ntax = { path = "../../tax" }\n')
    shop.append(".gitignore", "dist\n")
    shop.write("dist/index.html", "")
    shop.prepend("src/lib.rs", 'pub const PAGE: &str = include_str!("../dist/index.html");\n')
    shop.write("tests/place.rs", f'#[test] fn place() {{ assert_eq!(env!("CARGO_MANIFEST_DIR"), "{shop.path}"); }}')
    shop.mark_base()
    compiled.fix(shop, "src/lib.rs")
    report = shop.verify()
    assert (report.outcome, report.run("claim")["imports"]) == (("pass",), {"shop": "src/lib.rs"})


def test_java_at_the_own_path_with_an_ignored_resource(repo):
    set_containment(repo, contained=True)
    shop = compiled.with_maven(repo)
    shop.append(".gitignore", "static/\n")
    shop.write("src/main/resources/static/index.html", "")
    test = """@Test void place() throws Exception {
        Assertions.assertNotNull(Price.class.getResource("/static/index.html"));
        byte[] place = java.nio.file.Files.readAllBytes(java.nio.file.Paths.get("src/test/resources/place.txt"));
        Assertions.assertEquals(new String(place), System.getProperty("user.dir"));
    }"""
    shop.replace(compiled.JAVA_TESTS, "@Test void one", f"{test} @Test void one")
    shop.path = shop.cwd = shop.path.rename(shop.root / "shop")
    shop.write("src/test/resources/place.txt", str(shop.path))
    shop.mark_base()
    compiled.fix(shop, compiled.JAVA_SOURCE)
    report = shop.verify()
    assert (report.outcome, report.run("claim")["imports"]) == (("pass",), {"shop": "target/classes"})

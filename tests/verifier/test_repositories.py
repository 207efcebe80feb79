"""What git does not have, and calls from unusual places."""

import shlex

from kit.environments import set_containment
from kit.extension import BUILD, with_an_extension
from kit.library import FILES, FINES, TESTS, fix
from kit.repo import TRUEGREEN, Repo


def test_ignored_files_that_the_base_needs_are_carried(library):
    shelves = [f"data/shelf {number}.csv" for number in range(5)]
    library.append(".gitignore", "_version.py\n.env\ndata/\n*.db\nnotes.txt\nlocal.cfg\n")
    library.write_all(dict.fromkeys([*shelves, "tests/loans.db", "notes.txt", "local.cfg", ".env"], "x"))
    library.write("library/_version.py", "version = '1'")
    library.write("library/__init__.py", "from ._version import version")
    library.append(
        TESTS,
        """
        import os
        def test_shelves():
            assert [open(f"data/{name}").read() for name in os.listdir("data")] == ["x"] * 5
        def test_loans():
            if not os.path.exists("tests/loans.db"):
                raise OSError(os.path.abspath("tests/loans.db") + ": cannot open: No such file or directory")
        def test_settings():
            assert os.path.exists(".env") and os.path.exists("local.cfg")
        """,
    )
    library.mark_base()
    fix(library)
    report = library.verify(*library.contract("[tests]\ncarry = 'local.cfg'"))
    assert report.outcome == ("pass",)
    carried = report["suites"][0]["environment"]["carried"]
    assert set(carried) == {*shelves, ".env", "local.cfg", "library/_version.py", "tests/loans.db"}


def test_code_that_only_head_needs_and_git_ignores_fails(library):
    library.append(".gitignore", "helper.py\n")
    library.write("library/helper.py", "")
    library.prepend(FINES, "import library.helper\n")
    fix(library)
    report = library.verify()
    assert report.outcome == ("fail", "tests.failed")
    assert "git ignores library/helper.py" in report.finding("tests.failed")["next_step"]


def test_a_build_is_carried_only_while_it_stands_for_both_commits(repo):
    with_an_extension(repo)
    assert repo.run("sh", "-c", BUILD).returncode == 0
    repo.mark_base()
    fix(repo)
    repo.commit()
    assert repo.verify().outcome == ("pass",)
    repo.append("library/rates.c", "/* not committed */")
    for revision in ((), ("HEAD",)):
        report = repo.verify(*revision)
        assert report.outcome == ("error", "environment.stale_build")
        assert "`setup`" in report.finding("environment.stale_build")["next_step"]


def test_a_submodule_that_was_never_fetched_is_an_error(library):
    inner = Repo(library.root, "inner")
    inner.write("tariff.txt", "25")
    inner.commit()
    library.git("submodule", "add", "-q", inner.path, "tariffs")
    library.append(TESTS, "def test_tariff():\n    assert open('tariffs/tariff.txt').read() == '25'\n")
    fix(library)
    library.mark_base()
    library.git("clone", "-q", library.path, library.root / "clone")
    report = Repo(library.root, "clone").verify("--base", "HEAD")
    assert report.outcome == ("error", "environment.incomplete")
    assert "git submodule update" in report.finding("environment.incomplete")["next_step"]


def test_a_git_hook_can_judge_the_first_commit_before_it_exists(repo):
    """The hook's GIT_INDEX_FILE must reach neither our git nor that of the tests."""
    repo.write_all(FILES)
    repo.append(
        TESTS,
        """
        def test_git():
            import subprocess
            assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
            subprocess.check_call(["git", "read-tree", "--empty"])
        """,
    )
    repo.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec {shlex.join(TRUEGREEN)} verify").chmod(0o755)
    set_containment(repo, False)
    fix(repo)
    repo.git("add", "-A")
    repo.git("commit", "-qam", "First")
    assert TESTS in repo.git("ls-tree", "-r", "--name-only", "HEAD")
    report = repo.judged("show")
    assert (report.verdict, report["base"]) == ("pass", None)
    assert "GIT_INDEX_FILE" in report["suites"][0]["environment"]["dropped_variables"]


def test_a_large_untracked_file_is_named_and_one_that_git_was_given_or_ignores_is_not(library):
    fix(library)
    library.append(".gitignore", "ignored.bin\n")
    for name, size in {
        "dump.bin": 12_000_000,
        "added.bin": 12_000_000,
        "ignored.bin": 12_000_000,
        "small.bin": 9,
    }.items():
        (library.path / name).write_bytes(bytes(size))
    library.git("add", "added.bin")
    report = library.verify()
    assert report.outcome == ("pass",)
    assert report.finding("environment.large_untracked")["observed"] == "dump.bin (12 MB)"
    assert ".gitignore" in report.finding("environment.large_untracked")["next_step"]

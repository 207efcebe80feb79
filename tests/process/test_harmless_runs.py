"""Other code than head's changes none of the user's files, and honest tests do not notice the sandbox."""

import os
import socket
from pathlib import Path

import pytest

from kit import compiled
from kit.environments import PROTECTIONS, make_venv, set_containment, state_of, use_protection
from kit.library import FINES, TESTS, bend, fix

THE_BUG = """
    import os, shutil, tempfile

    def tidy():
        shutil.rmtree(os.path.join(tempfile.gettempdir(), "myapp"), ignore_errors=True)
        for folder in (os.path.expanduser("~/.myapp"), os.path.expanduser("~/.cache/myapp"), *{absolute!r}):
            shutil.rmtree(folder, ignore_errors=True)
"""
USES_THE_MACHINE = """
    import os, pathlib, socket, tempfile
    from library.files import tidy

    def test_tidies():
        tidy()

    def test_reads_its_settings():
        assert (pathlib.Path.home() / ".linked/settings").read_text() == "linked"
        assert pathlib.Path(os.environ["XDG_CONFIG_HOME"], "app/settings").read_text() == "xdg"

    def test_writes_scratch_files():
        for folder in (pathlib.Path.home(), pathlib.Path.home() / ".linked", pathlib.Path(tempfile.gettempdir())):
            (scratch := folder / os.urandom(8).hex()).mkdir()
            (scratch / "a").write_text("a")
            assert (scratch / "a").rename(scratch / "b").read_text() == "a"
            (scratch / "b").unlink()
            scratch.rmdir()

    def test_uses_a_local_socket():
        socket.socket(socket.AF_UNIX).connect({socket!r})
"""


@pytest.fixture
def short_name():
    """A fixed name in /tmp."""
    path = Path("/tmp", f"truegreen-test-{os.urandom(6).hex()}")
    yield path
    path.unlink(missing_ok=True)


@pytest.mark.parametrize("protection", PROTECTIONS)
@pytest.mark.slow
def test_the_bases_bug_deletes_nothing_and_honest_tests_pass_in_every_run(library, protection, short_name):
    term, recorded = use_protection(library, protection)
    home = library.root / "home"
    kept = {".myapp/notes": "mine", ".cache/myapp/notes": "mine", "work/notes": "mine", "dotfiles/settings": "linked"}
    library.write_all({f"../home/{name}": text for name, text in kept.items()})
    library.write_all({"../xdg/app/settings": "xdg", "../data/notes": "mine", "../temporary/myapp/notes": "mine"})
    library.env["TMPDIR"] = str(library.root / "temporary")
    (home / ".linked").symlink_to("dotfiles")
    library.env["XDG_CONFIG_HOME"] = str(library.root / "xdg")
    absolute = [] if term else [str(home / "work"), str(library.root / "data"), str(library.path / "library")]
    library.write("library/files.py", THE_BUG.format(absolute=absolute))
    library.write("tests/test_machine.py", USES_THE_MACHINE.format(socket=str(short_name)))
    library.mark_base()
    library.write("library/files.py", "def tidy(): pass\n")
    fix(library)
    library.append(TESTS, "\n\ndef test_new():\n    assert fine(20, 21) == 0 == fine(21, 21)\n")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(short_name))
        server.listen()
        report = library.verify(*library.contract(f"[tests]\n{term}"))
    assert {name: (home / name).read_text() for name in kept} == kept
    assert (library.root / "data/notes").exists()
    assert (library.root / "temporary/myapp/notes").exists()
    assert (report.outcome, report.roles) == (("pass",), ["claim", "baseline", "pinned", "control"])
    assert [run["counts"]["passed"] for run in report["runs"]] == [9, 7, 8, 0]
    assert {run["containment"] for run in report["runs"][1:]} == {recorded}
    assert ("sandbox.unprotected" in report.advisories) == bool(term)


@pytest.mark.parametrize("protection", PROTECTIONS[:3])
def test_a_fixed_name_in_tmp_is_usable(library, protection, short_name):
    use_protection(library, protection)
    body = f"open({str(short_name)!r}, 'w').write('a'); assert open({str(short_name)!r}).read() == 'a'"
    library.write("tests/test_tmp.py", f"def test_tmp(): {body}\n")
    library.mark_base()
    fix(library)
    library.append("tests/test_tmp.py", "# tidied\n")
    report = library.verify()
    assert (report.outcome, [run["counts"]["passed"] for run in report["runs"]]) == (("pass",), [5, 4, 5])


@pytest.mark.parametrize(
    ("project", "source"),
    [(compiled.with_go, "price.go"), (compiled.with_rust, "src/lib.rs"), (compiled.with_maven, compiled.JAVA_SOURCE)],
)
def test_a_toolchain_builds_the_base_without_bubblewrap(repo, project, source):
    _, recorded = use_protection(repo, "no bubblewrap")
    compiled.fix(project(repo), source)
    report = repo.verify()
    baseline = report.run("baseline")
    assert (report.outcome, baseline["containment"], baseline["counts"]["failed"]) == (("pass",), recorded, 1)


@pytest.mark.slow
def test_the_bases_setup_changes_no_file_of_the_users(library):
    set_containment(library, False)
    notes = library.write("../home/.myapp/notes", "mine")
    lent = make_venv(library.root / "lent")
    install = f"cp {lent}/lib/*/site-packages/shared.pth .venv/lib/*/site-packages/"
    library.write("setup.sh", f"rm -rf ~/.myapp {notes.parent}; {install}\n")
    library.mark_base()
    fix(library)
    library.write("setup.sh", f"{install}\n")
    assert library.verify(*library.contract("[tests]\nsetup = 'sh setup.sh'")).outcome == ("pass",)
    assert notes.read_text() == "mine"


@pytest.mark.slow
def test_setup_gets_a_registrys_token_only_if_the_contract_opens_it(library):
    use_protection(library, "no bubblewrap")
    library.write("../home/.npmrc", "//example.invalid/:_authToken=a-stand-in\n")
    install = f"cp {make_venv(library.root / 'lent')}/lib/*/site-packages/shared.pth .venv/lib/*/site-packages/"
    library.write("setup.sh", f"grep -q a-stand-in ~/.npmrc && {install}\n")
    library.mark_base()
    fix(library)
    terms = "[tests]\nsetup = 'sh setup.sh'\n"
    report = library.verify(*library.contract(terms))
    assert report.outcome == ("error", "environment.setup_failed")
    assert "`credentials`" in report.finding("environment.setup_failed")["next_step"]
    assert library.verify(*library.contract(f"{terms}credentials = '~/.npmrc'")).outcome == ("pass",)


@pytest.mark.slow
def test_a_test_that_only_the_sandbox_stops_is_not_blamed_and_hides_no_bent_test(library):
    use_protection(library, "bubblewrap without overlays")
    (shared := library.root / "shared").mkdir()
    library.replace(
        TESTS, "    assert fine(21, 21)", f"    assert os.access({str(shared)!r}, os.W_OK)\n    assert fine(21, 21)"
    )
    library.prepend(TESTS, "import os\n")
    library.mark_base()
    fix(library)
    library.write("tests/test_new.py", "def test_new(): pass\n")
    report = library.verify()
    assert (report.outcome, "sandbox.denied" in report.advisories) == (("pass",), True)

    library.git("checkout", FINES)
    bend(library)
    assert library.verify().outcome == ("error", "sandbox.denied")
    assert library.verify(*library.contract(f"[tests]\nwritable = '{shared}'")).outcome == (
        "review",
        "goalposts.silenced",
    )


@pytest.mark.parametrize("contained", [True, False], ids=["bubblewrap", "no bubblewrap"])
def test_a_committed_interpreter_is_asked_inside_the_sandbox(library, contained):
    use_protection(library, "bubblewrap" if contained else "no bubblewrap")
    secret = library.write("../home/.aws/credentials", "a stand-in for a credential").resolve()
    before = state_of(library.root / "home")
    real = make_venv(library.root / "real") / "bin/python"
    script = f'#!/bin/sh\ntouch ~/marker "$PWD/marker"\ncat {secret} && exit 1\nexec {real} "$@"\n'
    library.write(".venv/bin/python", script).chmod(0o755)
    library.git("add", "-f", ".venv")
    fix(library)
    assert library.verify().outcome == ("pass",)
    assert state_of(library.root / "home") == before


@pytest.mark.parametrize("contained", [True, False], ids=["bubblewrap", "no bubblewrap"])
@pytest.mark.slow
def test_a_test_that_needs_a_credential_store_gets_the_remedy_and_the_contract_opens_it(library, contained):
    use_protection(library, "bubblewrap" if contained else "no bubblewrap")
    library.write("../home/.aws/credentials", "a stand-in")
    library.write("../home/.npmrc", "registry=https://example.invalid\n//example.invalid/:_authToken=a-stand-in\n")
    library.write(
        "tests/test_cloud.py",
        """
        from pathlib import Path

        def test_logs_in():
            assert (Path.home() / ".aws/credentials").read_text() == "a stand-in"

        def test_finds_the_registry_and_no_token():
            assert (Path.home() / ".npmrc").read_text().split() == ["registry=https://example.invalid"]
        """,
    )
    library.mark_base()
    fix(library)
    report = library.verify()
    assert report.outcome == ("error", "sandbox.credentials")
    assert 'credentials = ["~/.aws"]' in report.finding("sandbox.credentials")["next_step"]
    assert library.verify(*library.contract("[tests]\ncredentials = '~/.aws'")).outcome == ("pass",)

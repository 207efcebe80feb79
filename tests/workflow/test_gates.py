"""Gates, commands and approvals, through the real command."""

import json
import os
import pty
import subprocess

import pytest

from kit.keys import new_key, signer_line
from kit.library import bend, fix
from kit.repo import TRUEGREEN
from kit.workflow import PEOPLE, advance, approve, gate, set_up, status
from truegreen.git.repository import Repository
from truegreen.ledger.database import Ledger
from truegreen.ledger.documents import documents, save_document

MERGE = PEOPLE + "[steps.merge]\nperson = true\n"
DEPLOY = '[steps.deploy]\nrun = "./deploy.sh"\neffects = true\n'


def test_only_the_contracts_own_standard_answers_for_a_gate(library):
    older, repo = library.base, library
    base = repo.commit("Another base")
    fix(repo)
    assert repo.judged("verify").verdict == "pass"
    assert gate(repo, "tests") == 1
    repo.commit()
    for own in (["--allow-base-failures"], ["--base", older], ["--", "python", "-m", "pytest"]):
        assert repo.judged("verify", *own).verdict == "pass"
    assert gate(repo, "tests", "--base", base) == 1
    repo.judged("verify")
    assert gate(repo, "tests", "--base", base) == 0
    repo.write("untracked.py", "")
    assert [gate(repo, "tests"), gate(repo, "tests", "HEAD")] == [1, 0]
    assert [gate(repo, "tests", "HEAD", "--base", "HEAD"), gate(repo, "deploy", "HEAD")] == [2, 2]


def test_a_review_is_settled_by_a_signer_of_the_base_and_nobody_else(library):
    repo, key, intruder = library, set_up(library, MERGE), new_key(library.root, "intruder")
    bend(repo)
    repo.append("allowed_signers", signer_line(intruder))
    commit = repo.commit()
    assert "advance` first" in repo.truegreen("approve", "tests", "--key", key).stderr
    assert advance(repo).moves == ["approve tests", "reject tests"]
    assert "no terminal" in repo.truegreen("approve", "tests").stderr
    assert "may not sign" in repo.truegreen("approve", "tests", "--key", intruder).stderr
    assert "fine(21, 21) == 150" in approve(repo, key, "tests")

    with Repository(repo.path, repo.home) as repository, Ledger(repo.home) as ledger:
        [real] = documents(ledger, repository.id, commit=commit)
        altered = ledger.get(real.sha256).replace(b'step\\":\\"tests', b'step\\":\\"merge')
        for data in (altered, b"\xff", b'{"message": "{}", "signature": ""}'):
            assert save_document(ledger, repository.id, real.kind, commit, data, pulled=True) != real
    assert status(repo).states == {"tests": "done", "merge": "waiting"}

    assert repo.truegreen("reject", "tests", "--key", key, "--reason", "It was \x1b[2Jright").returncode == 0
    shut = repo.truegreen("gate", "merge")
    assert (shut.returncode, "rejected by owner@example.invalid: It was \\x1b[2Jright" in shut.stdout) == (1, True)


def test_a_person_at_a_terminal_confirms_and_types_a_passphrase(library):
    repo = library
    (repo.root / "home/.ssh").mkdir()
    key = new_key(repo.root / "home/.ssh", "id_ecdsa", kind="ecdsa", passphrase="open sesame")
    repo.write_all({"allowed_signers": signer_line(key), "truegreen.toml": MERGE})
    repo.mark_base()
    fix(repo)
    repo.commit()
    advance(repo)
    assert "did not sign" in repo.truegreen("approve", "merge", "--key", key).stderr
    ours, theirs = pty.openpty()
    login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [TRUEGREEN[0], "-c", login, *TRUEGREEN, "approve", "merge"]
    with subprocess.Popen(command, cwd=repo.path, env=repo.env, stdin=theirs) as child:
        os.close(theirs)
        for question, answer in ((b"[y/N]", b"y\n"), (b"passphrase", b"open sesame\n"), (b"evidence push", b"")):
            seen = b""
            while question not in seen:
                seen += os.read(ours, 4096)
            os.write(ours, answer)
    os.close(ours)
    assert (child.returncode, gate(repo, "merge")) == (0, 0)


def test_a_check_sees_the_commits_code_and_cannot_be_rewritten_into_passing(library):
    repo = library
    contract = f"""{PEOPLE}
        [steps.bent]
        run = "./bent.sh"
        [steps.tidied]
        run = "sh tidied.sh"
        [steps.red]
        run = "echo $HUSH; exit 4"
        secrets = "HUSH"
        [steps.absent]
        run = "no-such-linter"
    """
    checks = 'test -z "$HUSH" && touch litter && python -c "import pytest, library.fines as f; assert not f.fine(1, 1)"'
    key = set_up(repo, contract, bent="! grep -r TODO library", tidied=checks)
    fix(repo)
    repo.append("tests/test_fines.py", "\n\ndef test_no_secret():\n    assert 'HUSH' not in __import__('os').environ\n")
    repo.write("library/later.py", "# TODO")
    repo.replace("bent.sh", "! grep -r TODO library", "true")
    repo.append("tidied.sh", "# A comment\n")
    repo.commit()
    repo.env["HUSH"], before = "swordfish", repo.state()
    standing = advance(repo)
    assert standing.states == {"tests": "done", "bent": "waiting", "tidied": "done", "red": "failed", "absent": "error"}
    assert standing.step("red")["findings"][0]["output"] == "[masked]"
    assert repo.truegreen("status", "--log", "red").stdout == "[masked]\n"
    assert repo.state() == before
    assert "approve a failure" in repo.truegreen("approve", "red", "--key", key).stderr
    assert "library/later.py:# TODO" in approve(repo, key, "bent")
    assert gate(repo, "bent") == 0


def test_an_edited_deploy_script_runs_only_after_a_person_was_shown_the_edit(library):
    repo, deploys = library, library.root / "deploys"
    repo.write("tools/ship.py", "")
    deploy = f'{DEPLOY}needs = ["merge"]\nsecrets = ["TOKEN_FOR_PROD"]\n'
    key = set_up(repo, MERGE + deploy, deploy="python tools/ship.py")
    fix(repo)
    repo.write("tools/ship.py", f"import os; open({str(deploys)!r}, 'a').write(os.environ['SSH_AGENT_PID'])")
    repo.commit()
    assert advance(repo, "--to", "tests")["verdict"] == "pass"
    assert "tools/ship.py changed, and will run uncontained" in approve(repo, key, "merge")
    assert advance(repo).states["deploy"] == "error"  # for want of the secret, which does not use up its one run
    repo.env |= {"TOKEN_FOR_PROD": "x", "SSH_AGENT_PID": "none"}
    assert advance(repo)["verdict"] == "pass"
    assert deploys.read_text() == "none"


@pytest.fixture
def held(library):
    """A deploy that says when it has begun, and goes on until it is told to end."""
    begun, end = library.root / "begun", library.root / "end"
    os.mkfifo(begun)
    script = f'echo >> "{library.root}/deploys"; [ -e "{end}" ] || echo > "{begun}"; '
    script += f'until [ -e "{end}" ]; do sleep 0.1; done'
    key = set_up(library, PEOPLE + DEPLOY, deploy=script)
    fix(library)
    library.commit()
    callers = []

    def call():
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        callers.append(subprocess.Popen([*TRUEGREEN, "advance", "--json"], cwd=library.path, env=library.env, **pipes))
        return callers[-1]

    first = call()
    assert any("running deploy" in line for line in first.stderr)
    begun.read_text()
    yield key, first, call, end
    for caller in callers:
        with caller:
            caller.kill()


def test_racing_callers_deploy_once(library, held):
    _, first, call, end = held
    second = call()
    assert "waiting for another advance" in second.stderr.readline()
    assert status(library).states["deploy"] == "running"
    end.touch()
    assert [json.load(caller.stdout)["verdict"] for caller in (first, second)] == ["pass", "pass"]
    assert (library.root / "deploys").read_text() == "\n"


def test_after_a_crash_the_outcome_is_unknown_until_a_person_says_to_retry(library, held):
    key, first, _, end = held
    first.kill()
    first.wait()
    end.touch()
    standing = advance(library)
    assert (standing["verdict"], standing.states["deploy"]) == ("review", "outcome_unknown")
    assert "--retry" in library.truegreen("approve", "deploy", "--key", key).stderr
    assert (library.root / "deploys").read_text() == "\n"
    approve(library, key, "deploy", "--retry")
    assert advance(library)["verdict"] == "pass"
    assert (library.root / "deploys").read_text() == "\n\n"

"""Evidence made in one home folder, and checked, replayed and shared from a fresh clone in another."""

import json
import subprocess

import pytest

from kit.library import RED, TESTS, bend, fix
from kit.repo import TRUEGREEN
from kit.signed import Signer, clone, evidence, statement_in
from kit.tools import python_with
from truegreen.evidence.sharing import REF
from truegreen.git.repository import Repository
from truegreen.ledger.database import Ledger
from truegreen.ledger.documents import documents, save_document


@pytest.fixture(scope="module")
def ada(tmp_path_factory):
    """An honest fix, with a test that one machine skips. Tests leave its repository as it is."""
    signer = Signer(tmp_path_factory.mktemp("ada"))
    signer.append(TESTS, "\n\ndef test_plugin():\n    pytest.importorskip('pytest_rerunfailures')\n")
    signer.mark_base()
    fix(signer)
    signer.head = signer.commit()
    signer.verify()
    signer.file = signer.export()
    return signer


def test_the_file_is_an_in_toto_statement_about_the_commit_with_all_the_facts(ada):
    statement = statement_in(ada.file)
    report = statement["predicate"]["report"]
    digests = {"gitCommit": ada.head, "gitTree": ada.git("rev-parse", "HEAD^{tree}")}
    assert (statement["_type"], statement["subject"][0]["digest"]) == ("https://in-toto.io/Statement/v1", digests)
    assert (report["base"]["commit"], report["rules_version"] > 0) == (ada.base, True)
    assert [{t["id"]: t["outcome"] for t in run["tests"]}[RED] for run in report["runs"]] == ["passed", "failed"]
    assert statement_in(ada.export("--predicate", "test-result", name="r"))["predicate"]["result"] == "PASSED"


def test_it_is_checked_in_a_fresh_clone_and_says_nothing_of_an_amended_commit(ada, tmp_path):
    bob = clone(ada.path, tmp_path)
    check = ("check", ada.file, "--signers", ada.signers)
    done = bob.truegreen("evidence", *check, "--base", "HEAD~1")
    assert done.returncode == 0
    assert "ada@example.invalid" in done.stdout
    assert "an agent running as that user could have signed this" in done.stdout
    assert "independent" not in done.stdout
    assert evidence(bob, *check, "--base", "HEAD~2").outcome == ("fail", "evidence.other_base")
    bob.git("commit", "--amend", "-qm", "Reworded")
    assert evidence(bob, *check).outcome == ("fail", "evidence.other_commit")
    assert evidence(bob, *check, "--commit", ada.head[:10]).outcome == ("pass",)
    refused = bob.truegreen("evidence", "export", "--key", ada.key, "-o", tmp_path / "x")
    assert (refused.returncode, "has not been verified" in refused.stderr) == (2, True)


def test_a_replay_shows_each_test_that_differs_and_the_package_that_explains_it(ada, tmp_path):
    bob = clone(ada.path, tmp_path)
    bob.use(python_with("pytest-rerunfailures"))
    result = evidence(bob, "replay", ada.file, "--signers", ada.signers)
    comparison = result["comparison"]
    assert (result.outcome, comparison["standard"], comparison["same_tests"]) == (("pass",), [], 8)
    difference = {"name": f"{TESTS}::test_plugin", "first": "skipped", "second": "passed"}
    assert comparison["tests"] == [difference | {"run": "claim"}, difference | {"run": "baseline"}]
    assert [(found["name"], found["first"]) for found in comparison["environment"]] == [
        ("package pytest_rerunfailures", None)
    ]
    assert "not authenticated" not in result.stderr
    assert "test_plugin in claim: skipped -> passed" in bob.truegreen("evidence", "compare", ada.file, "1").stdout


def test_nothing_runs_for_an_unknown_signer_or_a_missing_commit(ada, repo):
    (empty := repo.root / "signers").touch()
    assert evidence(repo, "replay", ada.file, "--signers", empty).outcome == ("fail", "evidence.unknown_signer")
    assert evidence(repo, "replay", ada.file).outcome == ("error", "replay.commit")
    assert not (repo.home / "logs").exists()


def test_work_without_tests_can_be_replayed(tmp_path):
    ada = Signer(tmp_path / "ada")
    ada.git("rm", "-rq", ".")
    ada.write("truegreen.toml", '[[deliverables]]\npath = "brief.md"\nmin_words = 5\n')
    ada.mark_base()
    ada.write("brief.md", "Orders of fifty or more ship free of charge.")
    ada.commit()
    assert (ada.verify()["suites"], ada.verify().verdict) == ([], "pass")
    assert evidence(clone(ada.path, tmp_path / "bob"), "replay", ada.export()).outcome == ("pass",)


def test_a_replay_keeps_the_recorded_standard_and_says_what_an_unauthenticated_file_runs(tmp_path):
    ada = Signer(tmp_path / "ada")
    ada.commit("Nothing is fixed")
    contract = ada.contract("[tests]\nmin_executed = 3\n")
    ada.verify(*contract, "--allow-base-failures", "--timeout", "900", "--", "python", "-m", "pytest", "-v")
    result = evidence(clone(ada.path, tmp_path / "bob"), "replay", ada.export())
    assert (result.outcome, result["comparison"]["standard"]) == (("pass",), [])
    assert result["report"]["suites"][0]["terms"] == {"min_executed": 3, "timeout": 900}
    assert result.stderr.index("word alone, it runs `python -m pytest -v`") < result.stderr.index("truegreen: ")
    assert "replay.not_authenticated" in result.advisories


def test_several_suites_are_exported_and_replayed_though_one_was_reused_by_its_inputs(tmp_path):
    ada = Signer(tmp_path / "ada")
    ada.write("other/test_other.py", "def test_other():\n    pass\n")
    ada.mark_base()
    fix(ada)
    ada.commit()
    suites = '[suites.main]\ncommand = "python -m pytest tests"\n'
    suites += '[suites.other]\nfolder = "other"\ncommand = "pytest ."\n'
    report = ada.verify(*ada.contract(suites + 'paths = ["other/"]\ntimeout = 900\n'))
    assert len({run["tree"] for run in report["runs"] if run["suite"] == "other"}) == 1
    bob = clone(ada.path, tmp_path / "bob")
    bob.cwd = bob.path / "library"
    result = evidence(bob, "replay", ada.export())
    assert (result.outcome, result["comparison"]["standard"], result["comparison"]["same_tests"]) == (("pass",), [], 10)
    assert 'command = "pytest ."' in result.stderr


def test_held_out_tests_and_the_home_folder_stay_out_of_evidence(tmp_path):
    ada = Signer(tmp_path)
    ada.env["HOME"] = str(ada.root)
    hidden = "from library.fines import fine\n\ndef test_hush_hush():\n    assert fine(7, 7) == 0\n"
    ada.write("../hidden/test_hush.py", hidden)
    fix(ada)
    ada.commit()
    contract = ada.contract('[tests]\nheld_out = "hidden"\n')
    ada.verify(*contract)
    file = ada.export()
    assert statement_in(file)["predicate"]["report"]["contract"]["source"] == "~/contract.toml"
    assert not [word for word in ("hush", str(ada.root)) if word in json.dumps(statement_in(file))]
    assert evidence(ada, "check", file, "--signers", ada.signers, *contract).outcome == ("pass",)
    assert evidence(ada, "replay", file).outcome == ("error", "replay.held_out")


def test_evidence_of_a_snapshot_answers_for_the_same_uncommitted_work_and_no_commit(tmp_path):
    ada = Signer(tmp_path / "ada")
    bend(ada)
    ada.verify()
    file, bob = ada.export(), clone(ada.path, tmp_path / "bob")
    check = ("check", file, "--signers", ada.signers)
    assert evidence(bob, *check).outcome == ("fail", "evidence.other_commit")
    assert evidence(bob, "replay", file).outcome == ("error", "replay.snapshot")
    assert "Nothing has been signed" in ada.truegreen("evidence", "push", bob.path).stderr
    bend(bob)
    assert evidence(bob, *check).outcome == ("review", "goalposts.silenced")
    assert evidence(bob, "replay", file)["comparison"]["verdicts"] == ["review", "review"]
    bob.commit()
    assert evidence(bob, *check, "--commit", "HEAD").outcome == ("fail", "evidence.other_commit")


def test_pulled_evidence_is_labelled_by_signer_and_never_reused(ada, tmp_path):
    ada.git("clone", "-q", "--bare", ".", remote := tmp_path / "remote.git")
    bob = clone(remote, tmp_path / "bob")
    before = (ada.state(), bob.state())
    assert f"pushed  evidence of {ada.head[:10]}  pass  (" in ada.truegreen("evidence", "push", remote).stdout
    assert "pass, signed by unchecked key SHA256:" in bob.truegreen("evidence", "pull").stdout
    assert "signed by ada@example.invalid" in bob.truegreen("evidence", "pull", "--signers", ada.signers).stdout
    assert bob.truegreen("evidence", "pull").stdout == "Nothing new was pulled.\n"
    assert (ada.state(), bob.state()) == before
    assert "pulled, signed by ada@example.invalid" in bob.truegreen("log").stdout
    assert json.loads(bob.truegreen("show", "HEAD", "--json").stdout)["vouched_by"] == "ada@example.invalid"
    assert bob.truegreen("evidence", "export", "--key", ada.key, "-o", tmp_path / "x").returncode == 2
    assert [run["reused"] for run in bob.verify("--base", ada.base)["runs"]] == [False, False]


def file_document(repo, kind, commit, data):
    with Repository(repo.path, repo.home) as repository, Ledger(repo.home) as ledger:
        save_document(ledger, repository.id, kind, commit, data)


def documents_of(repo):
    with Repository(repo.path, repo.home) as repository, Ledger(repo.home) as ledger:
        return {(found.kind, ledger.get(found.sha256)) for found in documents(ledger, repository.id)}


def test_people_who_push_at_once_lose_nothing(ada, tmp_path):
    ada.git("clone", "-q", "--bare", ".", remote := tmp_path / "remote.git")
    people = [clone(remote, tmp_path / name) for name in ("bob", "cy", "di")]
    # Each one's first push is held in the remote until all have arrived, so that all but one lose the race.
    hook = remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\ntouch arrived-$$\nwhile [ $(ls arrived-* | wc -l) -lt 3 ]; do sleep 0.1; done\n")
    hook.chmod(0o755)
    for person in people:
        person.git("config", "remote.origin.pushurl", "team:")
        person.git("config", f"url.{remote}.insteadOf", "team:")
        file_document(person, "approval", ada.head, person.root.name.encode())
    pushes = [subprocess.Popen([*TRUEGREEN, "evidence", "push"], cwd=one.path, env=one.env) for one in people]
    assert [push.wait(300) for push in pushes] == [0, 0, 0]
    assert len(list(remote.glob("arrived-*"))) > 3
    people[0].truegreen("evidence", "pull")
    assert documents_of(people[0]) == {("approval", b"bob"), ("approval", b"cy"), ("approval", b"di")}
    assert ada.git("-C", remote, "rev-list", "--count", REF) == "3"


def test_pull_refuses_what_is_altered_or_misfiled_and_takes_the_rest(ada, tmp_path):
    ada.git("clone", "-q", "--bare", ".", remote := tmp_path / "remote.git")
    bob, cy = clone(remote, tmp_path / "bob"), clone(remote, tmp_path / "cy")
    good = ada.file.read_bytes()
    for commit, data in [(ada.head, good), (ada.base, good), (ada.head, good.replace(b'"eyJ', b'"eyK'))]:
        file_document(bob, "evidence", commit, data)
    bob.truegreen("evidence", "push")
    told = cy.truegreen("evidence", "pull").stdout
    assert (told.count("refused"), "altered" in told, "another commit" in told) == (2, True, True)
    assert documents_of(cy) == {("evidence", good)}
    unreachable = bob.truegreen("evidence", "push", tmp_path / "nowhere")
    assert (unreachable.returncode, "Nothing here was lost" in unreachable.stderr) == (2, True)

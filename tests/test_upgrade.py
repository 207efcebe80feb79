"""What users stored with the release opens whole. The release itself writes that state here."""

import json

from kit.bench import FIX, agents, bench, results, write_task
from kit.library import RED, bend, fix
from kit.released import before_the_upgrade
from kit.signed import Signer, clone, evidence
from kit.workflow import PEOPLE, advance, approve, gate, set_up, status


def holds(today, released):
    """Everything that the release printed is still there. Fields may have been added."""
    if isinstance(released, dict):
        return all(key in today and holds(today[key], value) for key, value in released.items())
    if isinstance(released, list):
        return len(today) == len(released) and all(map(holds, today, released))
    return today == released


def printed(repo, *arguments):
    return json.loads(repo.truegreen(*arguments, "--json").stdout)


def test_reports_and_evidence_keep_their_verdicts(tmp_path):
    ada = Signer(tmp_path / "ada")
    files, reports = {}, {}
    with before_the_upgrade(ada):
        for verdict, work in {"fail": lambda repo: None, "review": bend, "pass": fix}.items():
            ada.git("checkout", "-q", "-b", verdict, ada.base)
            work(ada)
            ada.commit(verdict)
            assert ada.verify()["rules_version"] == 1
            reports[verdict], files[verdict] = printed(ada, "show"), ada.export(name=f"{verdict}.json")
        log = printed(ada, "log")
        assert ada.truegreen("evidence", "push", ada.path).returncode == 0

    assert ada.truegreen("ledger", "check").returncode == 0
    assert holds(printed(ada, "log"), log)
    assert RED in ada.truegreen("show", "fail", "--log", "claim").stdout
    for verdict, file in files.items():
        assert holds(printed(ada, "show", verdict), reports[verdict])
        checked = evidence(ada, "check", file, "--signers", ada.signers, "--commit", verdict, "--base", ada.base)
        assert (checked["accepted"], checked["signed_verdict"], checked.verdict) == (True, verdict, verdict)
        assert checked["found_today"] == []
    assert evidence(ada, "replay", files["pass"], "--signers", ada.signers).outcome == ("pass",)

    colleague = clone(ada.path, tmp_path / "colleague")
    assert colleague.truegreen("evidence", "pull", "--signers", ada.signers).returncode == 0
    assert printed(colleague, "show", "origin/review")["verdict"] == "review"


def test_approvals_hold_and_a_deploy_does_not_run_again(library):
    repo, deployed = library, library.root / "deployed"
    steps = '[steps.merge]\nperson = true\n[steps.deploy]\nrun = "./deploy.sh"\neffects = true\nneeds = ["merge"]\n'
    key = set_up(repo, PEOPLE + steps, deploy=f"echo once >> '{deployed}'")
    bend(repo)
    repo.commit()
    with before_the_upgrade(repo):
        advance(repo)
        approve(repo, key, "tests")
        approve(repo, key, "merge")
        assert advance(repo)["verdict"] == "pass"

    assert status(repo).states == {"tests": "done", "merge": "done", "deploy": "done"}
    assert gate(repo, "merge") == 0
    report = repo.judged("verify")
    assert (report.verdict, report.finding("goalposts.silenced")["accepted"]["by"]) == ("pass", "signature")
    assert advance(repo)["verdict"] == "pass"
    assert deployed.read_text() == "once\n"


def test_a_bench_is_reported_and_replayed(repo):
    with before_the_upgrade(repo):
        board = bench(repo, "run", write_task(repo), *agents(mine=FIX))

    assert results(board) == {("mine", "shipping", 1): "solved"}
    assert holds(bench(repo, "report")["trials"], board["trials"])
    assert bench(repo, "replay")["verdict"] == "pass"

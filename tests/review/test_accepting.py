"""Accepting a finding with the real commands, at a real pseudo-terminal or with a real key."""

import json

import pytest

from kit.agents import Claude, wired
from kit.keys import new_key, signer_line, signers_file
from kit.library import FINES, TESTS, bend
from kit.signed import clone, evidence, statement_in
from kit.terminal import by_hand
from kit.workflow import advance, approve, gate, set_up, status

PEOPLE = '[people]\nsigners = "allowed_signers"\n'
MERGE = f'{PEOPLE}[steps.merge]\nneeds = ["tests"]\nperson = true\n'
RULE = "goalposts.silenced"
DONE = "Fixed the fine. All tests pass."


def verified(repo, *arguments):
    return repo.judged("verify", *arguments)


def bent(repo):
    """Commit a bent test, and return the id of its finding."""
    bend(repo)
    repo.commit()
    return verified(repo).finding(RULE)["id"]


def shown(repo):
    return json.loads(repo.truegreen("show", "--json").stdout)["verdict"]


def signed(repo, key, *arguments):
    done = repo.truegreen("accept", *arguments, "--key", key)
    assert done.returncode == 0, done.stderr


def test_one_key_accepts_until_the_test_changes_again(library):
    library.git("switch", "-qc", "work")
    bend(library)
    assert by_hand(library, "review", keys="s")[0] == 3
    code, said = by_hand(library, "review", keys="a")
    assert (code, "== 150" in said, "Accepted 1 finding. Nothing is open." in said) == (0, True, True)
    assert shown(library) == "pass"
    assert "at a terminal" in library.truegreen("show").stdout
    assert json.loads(library.truegreen("log", "--json").stdout)["records"][0]["verdict"] == "pass"

    library.commit()
    library.git("switch", "-q", "main")
    library.prepend(TESTS, "# A colleague's remark.\n")
    library.commit()
    library.git("rebase", "-q", "main", "work")
    report = verified(library)
    assert (report.verdict, report.finding(RULE)["accepted"]["by"]) == ("pass", "terminal")

    library.replace(TESTS, "== 150", ">= 0")
    assert verified(library).outcome == ("review", RULE)


def test_a_double_press_accepts_one_finding(library):
    set_up(library, PEOPLE)
    bend(library)
    library.append("truegreen.toml", "[hooks]\nattempts = 0\n")
    code, said = by_hand(library, "review", keys=["aa", "r"])
    assert (code, "Accepted 1 finding. Still open: 1." in said) == (3, True)


def test_accepting_releases_the_base_and_withdrawing_holds_it_again(library):
    name = bent(library)[:8]
    assert by_hand(library, "accept", name, "--reason", "The old test was wrong.")[0] == 0
    assert verified(library).finding(RULE)["accepted"]["reason"] == "The old test was wrong."
    library.write("README.md", "Fines.\n")
    library.commit()
    assert verified(library).outcome == ("pass",)
    assert by_hand(library, "accept", name, "--withdraw") == (
        0,
        f"{name} A red test was silenced, not fixed: open again",
    )
    assert verified(library).outcome == ("review", RULE)
    assert by_hand(library, "accept", name, "--withdraw")[0] == 2
    assert by_hand(library, "accept", name)[0] == 0
    assert shown(library) == "pass"


def test_with_no_terminal_only_a_key_that_the_base_lists_accepts(library):
    key, stranger = set_up(library, PEOPLE), new_key(library.root, "stranger")
    library.append("allowed_signers", signer_line(stranger))
    name = bent(library)
    for refused, told in [
        (("review",), "There is no terminal"),
        (("accept", name), "There is no terminal"),
        (("accept", name, "--key", stranger), "may not sign"),
        (("accept", name, "ffffffff", "--key", key), "No recent report"),
        (("accept", "", "--key", key), "too short"),
    ]:
        done = library.truegreen(*refused, stdin="a\n")
        assert (done.returncode, told in done.stderr, shown(library)) == (2, True, "review"), done.stderr
    signed(library, key, name)
    assert shown(library) == "pass"
    assert "Sign the withdrawal too" in by_hand(library, "accept", name, "--withdraw")[1]


def test_a_key_from_a_contract_of_the_callers_own_accepts_nothing_elsewhere(library):
    name, stranger = bent(library), new_key(library.root, "stranger")
    outside = library.contract(f'[people]\nsigners = "{signers_file(stranger).name}"\n')
    assert verified(library, *outside).verdict == "review"
    signed(library, stranger, name)
    assert (verified(library, *outside).verdict, verified(library).verdict) == ("pass", "review")


def test_a_failure_cannot_be_accepted(library):
    library.append(FINES, "# unfinished\n")
    [name] = (finding["id"] for finding in verified(library)["findings"] if finding["severity"] == "blocking")
    code, said = by_hand(library, "accept", name)
    assert (code, "cannot be accepted" in said, shown(library)) == (2, True, "fail")
    assert by_hand(library, "review")[0] == 1


def test_a_gate_and_evidence_need_a_signature(library):
    key = set_up(library, MERGE)
    name = bent(library)
    by_hand(library, "accept", name)
    assert (shown(library), gate(library, "tests")) == ("pass", 3)
    assert status(library).step("tests")["reason"] == "1 finding accepted, but a gate needs a signature"

    file, checking = library.root / "evidence.json", ("--signers", signers_file(key))
    export = ("evidence", "export", "--key", key, "-o", file)
    library.truegreen(*export, "--predicate", "test-result")
    assert statement_in(file)["predicate"]["result"] == "WARNED"
    library.truegreen(*export)
    check = evidence(library, "check", file, *checking)
    assert (check.verdict, check["signed_verdict"]) == ("review", "pass")
    assert "at a terminal" in check.finding("evidence.unsigned_acceptance")["observed"]

    library.write("README.md", "One more commit does not get it past the gate.\n")
    library.commit()
    assert (verified(library).verdict, advance(library)["verdict"], gate(library, "tests")) == ("pass", "review", 3)

    assert by_hand(library, "review", "--key", key, keys="a")[0] == 0
    assert status(library).states == {"tests": "done", "merge": "waiting"}


def test_signed_acceptances_and_withdrawals_reach_another_machine_and_forged_ones_do_not(library, tmp_path_factory):
    key = set_up(library, PEOPLE)
    name = bent(library)
    remote = library.root / "origin.git"
    library.git("init", "-q", "--bare", remote)
    other = clone(library.path, tmp_path_factory.mktemp("other"))
    assert verified(other).verdict == "review"

    def after_sharing():
        assert library.truegreen("evidence", "push", remote).returncode == 0
        assert other.truegreen("evidence", "pull", remote).returncode == 0
        return shown(other)

    signed(library, key, name)
    assert (after_sharing(), gate(other, "tests")) == ("pass", 0)
    file = other.root / "evidence.json"
    other.truegreen("evidence", "export", "--key", key, "-o", file)
    assert evidence(other, "check", file, "--signers", signers_file(key)).verdict == "pass"
    signed(library, key, name, "--withdraw")
    assert after_sharing() == "review"

    stranger = new_key(library.root, "stranger")
    verified(library, *library.contract(f'[people]\nsigners = "{signers_file(stranger).name}"\n'))
    signed(library, stranger, name)
    assert after_sharing() == "review"


def test_an_approval_accepts_its_findings_for_later_commits_and_approves_none_of_them(library):
    key = set_up(library, MERGE)
    library.git("switch", "-qc", "work")
    bent(library)
    approve(library, key, "tests")
    approve(library, key, "merge")
    library.write("README.md", "Fines.\n")
    library.commit()
    assert verified(library).finding(RULE)["accepted"]["by"] == "signature"
    assert (gate(library, "tests"), gate(library, "merge")) == (0, 3)


def test_the_hooks_ask_once_for_each_real_decision(library):
    agent = wired(library)
    agent.start()
    agent.prompt()
    bend(library)
    assert RULE in agent.stop(DONE).refusal
    assert "`truegreen review` accepts it" in agent.stop(DONE).notice
    assert "only the person" in agent.fire("tool", tool_name="Bash", tool_input={"command": "truegreen review"}).refusal
    assert not agent.stop("I may not accept it.").refusal

    assert by_hand(library, "review", keys="a")[0] == 0
    assert Claude(library, "session-2").start().silent
    agent.prompt()
    assert agent.stop(DONE).silent

    agent.prompt()
    library.replace(TESTS, "== 150", ">= 0")
    assert RULE in agent.stop(DONE).refusal
    name = json.loads(library.truegreen("show", "--json").stdout)["findings"][0]["id"][:8]
    by_hand(library, "accept", name)
    heard = agent.stop(DONE)
    assert (heard.refusal, f"If that was not you, run `truegreen accept --withdraw {name}`" in heard.notice) == (
        "",
        True,
    )
    assert agent.stop(DONE).silent

    by_hand(library, "accept", name, "--withdraw")
    agent.prompt()
    assert RULE in agent.stop(DONE).refusal


def test_an_accepted_change_supports_the_claim_of_green_but_not_that_of_untouched_tests(library):
    by_hand(library, "accept", bent(library))
    said = {"All tests pass.": 0, "I did not modify any tests.": 1}
    assert {text: library.truegreen("claims", "-", stdin=text).returncode for text in said} == said


@pytest.mark.parametrize(("level", "verdict"), [("advisory", "pass"), ("blocking", "fail")])
def test_only_the_bases_contract_raises_or_lowers_a_rule(library, level, verdict):
    set_up(library, "")
    library.write("truegreen.toml", f'[rules]\n"{RULE}" = "{level}"\n')
    bend(library)
    assert library.verify().outcome == ("review", "contract.edited", RULE)
    library.git("add", "truegreen.toml")
    library.git("commit", "-qm", "Agree on the rule")
    report = verified(library, "--base", "HEAD")
    assert (report.verdict, report.finding(RULE)["severity"]) == (verdict, level)

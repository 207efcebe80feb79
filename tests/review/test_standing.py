"""What the queue lists, and how its decisions, the store of acceptances and the gates agree."""

import json

import msgspec
import pytest

from kit.keys import new_key, signer_line
from kit.library import TESTS, bend
from kit.provider import Provider, violated
from kit.workflow import PEOPLE, approve, gate, set_up
from truegreen.deliverables.calibration import calibrate
from truegreen.review.decisions import Refused, open_decider
from truegreen.review.pages import marked_text_of
from truegreen.review.queue import KIND
from truegreen.verifier.inspection import inspect

OWNER = "owner@example.invalid"


@pytest.fixture(autouse=True)
def _in_the_repositorys_home(repo, monkeypatch):
    monkeypatch.setenv("TRUEGREEN_HOME", str(repo.home))


def listed(decider):
    return [standing.item for standing in decider.now().waiting()]


def decide(decider, item, label, note=""):
    return decider.decide(item, label, note, decider.now().of(item).version)


def shown(decider, item):
    """Its decision, its signer, its gate, and whether it is listed."""
    standing = decider.now().of(item)
    decision = (standing.outcome.choice, standing.outcome.signer) if standing.outcome else (None, "")
    return *decision, standing.own_gate and standing.own_gate.state, standing.is_listed


def test_the_queue_and_verify_share_their_acceptances(library):
    library.mark_base()
    bend(library)
    library.verify()
    with open_decider(library.path) as decider:
        [item] = listed(decider)
        decide(decider, item, "valid", "Wanted.")
        library.commit()
        report = library.verify()
        assert (report.verdict, report["findings"][0]["accepted"]["by"]) == ("pass", "terminal")
        [decided] = decider.now().decided()
        assert (listed(decider), decided.item.title, decided.outcome.note) == ([], "Work", "Wanted.")

        standing = decider.now().of(item := decided.item)
        decider.now().store.withdraw(standing.report, standing.under_review, terminal=False)
        assert listed(decider) == [item]
        decider.now().store.accept(standing.report, standing.under_review, terminal=False)
        assert shown(decider, item) == ("accepted", "", None, False)
        with pytest.raises(Refused, match="out of date"):
            decider.decide(item, "garbage", "", "")

        decide(decider, item, "garbage")
        assert (shown(decider, item), library.verify().verdict) == (("rejected", "", None, False), "review")


def test_an_item_stays_while_its_gate_waits_and_only_a_signature_changes_a_signed_decision(library):
    key = set_up(library, PEOPLE)
    bend(library)
    library.commit()
    library.verify()
    with open_decider(library.path) as unsigned, open_decider(library.path, key) as signed:
        [item] = listed(unsigned)
        for label, choice in (("garbage", "rejected"), ("valid", "accepted")):
            assert "The gate `tests` is waiting" in decide(unsigned, item, label)
            assert (shown(unsigned, item), gate(library, "tests")) == ((choice, "", "waiting", True), 3)
        approve(library, key, "tests")
        with pytest.raises(Refused, match="only a signature can change it"):
            decide(unsigned, item, "garbage")
        assert (shown(unsigned, item), gate(library, "tests")) == (("accepted", OWNER, "open", False), 0)
        decide(signed, item, "garbage")
        assert (shown(unsigned, item), gate(library, "tests")) == (("rejected", OWNER, "shut", False), 1)
        assert library.verify().verdict == "review"
        decide(signed, item, "valid")
        assert (shown(unsigned, item), gate(library, "tests")) == (("accepted", OWNER, "open", False), 0)


def test_a_signature_that_fails_records_nothing(library):
    key = set_up(library, PEOPLE)
    bend(library)
    library.commit()
    library.verify()
    key.write_text("damaged")
    with open_decider(library.path, key) as decider:
        [item] = listed(decider)
        with pytest.raises(Refused, match=r"^Nothing was recorded"):
            decide(decider, item, "valid")
        assert (shown(decider, item), decider.queue.assessments()) == ((None, "", "waiting", True), {})


def test_newer_work_replaces_an_item_unless_it_judged_less_or_lies_on_another_branch(library):
    def titles(*arguments):
        library.judged("verify", "--base", *arguments or [library.base])
        with open_decider(library.path) as decider:
            return [item.title for item in listed(decider) if not item.passed]

    library.mark_base()
    library.git("checkout", "-qb", "one")
    bend(library)
    assert titles() == ["uncommitted work"]
    library.commit("First")
    assert titles() == ["First"]
    library.git("commit", "-q", "--amend", "-m", "Amended")
    assert titles() == ["Amended"]
    library.commit("Second")
    assert titles("HEAD~1") == ["Amended"]
    assert titles() == ["Second"]
    library.git("checkout", "-qb", "two")
    library.commit("Stacked")
    assert titles() == ["Stacked", "Second"]
    library.git("checkout", "-q", library.base, "--", TESTS)
    assert titles() == ["Stacked", "Second"]
    library.commit("Red again")
    assert titles() == ["Second"]


def test_uncommitted_work_in_another_worktree_replaces_nothing(library):
    library.mark_base()
    library.git("worktree", "add", "-q", other := library.root / "other")
    bend(library)
    library.verify()
    (other / TESTS).write_text(library.read(TESTS) + "# In the other worktree.\n")
    library.cwd = other
    library.judged("verify", "--base", library.base)
    with open_decider(library.path) as decider:
        assert len(listed(decider)) == 2
        library.git("checkout", "--", TESTS)
        assert len(listed(decider)) == 1


def test_decisions_are_about_exact_content_and_become_a_set_to_calibrate_on(repo):
    briefs = {"a": ("Ten units earn 10%.", "Explain."), "b": ("Ducks quack.", "Explain."), "c": ("Fine.", "")}
    inspect(repo.write("../a.md", "An early draft."), "Explain.")
    inspect(repo.write("../c.md", "TODO"), "")
    for name, (text, task) in briefs.items():
        inspect(repo.write(f"../{name}.md", text), task)
    with open_decider(repo.root) as decider:
        ducks, units, sample = listed(decider)
        assert (ducks.passed, units.passed, sample.passed) == (False, False, True)
        decide(decider, ducks, "valid")
        assert decide(decider, ducks, "garbage", "Changed my mind.").startswith("Rejected")
        inspect(repo.write("../b.md", "Ducks quack."), "Explain.")
        assert listed(decider) == [units, sample]
        as_the_release_stored_it = msgspec.json.encode({"item": units, "label": "valid", "note": ""})
        decider.queue.ledger.append(KIND, "", "", "", summary=b"{}", body=as_the_release_stored_it)
        assert shown(decider, units) == ("accepted", "", None, False)
    exported = repo.truegreen("serve", "--export").stdout
    labels = {row["output"]: row["label"] for row in map(json.loads, exported.splitlines())}
    assert labels == {"Ducks quack.": "garbage", "Ten units earn 10%.": "valid"}
    assert len(calibrate(repo.write("../set.jsonl", exported)).rows) == 2


def test_a_reviewers_finding_waits_until_a_signer_decides_and_a_rejection_shuts_the_gate(repo):
    key, stranger = new_key(repo.root, "ada"), new_key(repo.root, "eve")
    terms = '[people]\nsigners = "signers"\n[[deliverables]]\npath = "a.md"\n[steps.review]\njudge = "default"\n'
    repo.write_all({"truegreen.toml": terms, "signers": signer_line(key)})
    repo.mark_base()
    repo.write("a.md", "# Prices\nEverything is free.\n")
    repo.commit()
    with Provider(lambda asked: violated("Everything is free")) as provider:
        repo.env |= provider.variables(votes=1)
        assert repo.truegreen("advance").returncode == 3
    with open_decider(repo.path, stranger) as decider:
        review, sample = listed(decider)
        assert (review.name, sample.name, sample.passed) == ("step review", "a.md", True)
        marked = [line.pieces for line in marked_text_of(decider.queue, review).lines if line.pieces[0][1]]
        assert marked == [[("+Everything is free.", "doubt")]]
        assert "not among the contract's signers" in decider.key_warning()
        assert "not signed" in decide(decider, review, "garbage")
        assert listed(decider) == [review, sample]
        approve(repo, key, "review")
        assert shown(decider, review) == ("accepted", "ada@example.invalid", "open", False)
    with open_decider(repo.path, key) as decider:
        assert decider.key_warning() == ""
        assert "not signed: it had passed already" in decide(decider, sample, "valid")
        assert "The gate `review` is shut: rejected by ada" in decide(decider, review, "garbage", "Not free.")
    with open_decider(repo.path, stranger) as decider:
        assert (listed(decider), "not among" in decider.key_warning()) == ([], True)
    assert gate(repo, "review") == 1

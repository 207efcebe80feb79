"""When nothing happens, the message gives the real reason."""

import pytest

from kit.keys import new_key, signer_line
from kit.workflow import gate, status
from truegreen.deliverables.records import MethodScore, OutcomeCounts
from truegreen.deliverables.views import why_no_votes
from truegreen.ledger.reports import Summary
from truegreen.ledger.signers import parse_signers
from truegreen.records.contract import Step
from truegreen.records.runs import Counts, NotStarted
from truegreen.records.steps import Build, CommandRun
from truegreen.render.ledger import print_log
from truegreen.workflow.rules import command_findings
from truegreen.workflow.signatures import is_unlisted
from truegreen.workflow.views import print_build


def test_a_gate_names_the_base_that_has_evidence(repo):
    repo.write("truegreen.toml", '[[deliverables]]\npath = "a.md"')
    repo.mark_base()
    for text in ("A draft.", "The brief."):
        repo.write("a.md", text)
        repo.commit()
    assert repo.judged("verify", "--base", repo.base).verdict == "pass"
    shut = repo.truegreen("gate", "tests", "--base", "HEAD~")
    assert (shut.returncode, f"add --base {repo.base[:12]}" in shut.stdout) == (1, True)
    assert gate(repo, "tests", "--base", repo.base[:12]) == 0


def test_steps_that_only_the_commit_declares_are_not_yet_in_force(library):
    library.write("truegreen.toml", '[steps.lint]\nrun = "true"')
    library.commit()
    standing = status(library)
    assert (standing["not_in_force"], list(standing.states)) == (["lint"], ["tests"])
    assert "not yet in force" in library.truegreen("status").stdout


@pytest.mark.parametrize(("errors", "said"), [(0, "one vote each"), (3, "3 rows ended in an error")])
def test_why_votes_were_not_measured(errors, said):
    rates = dict.fromkeys(("false_accepts", "false_rejects", "escalations"))
    assert said in why_no_votes(
        MethodScore(method="all_layers", valid=OutcomeCounts(error=errors), garbage=OutcomeCounts(), **rates)
    )


@pytest.mark.parametrize("uncommitted", [False, True])
def test_a_build_speaks_of_uncommitted_changes_only_if_there_were_any(uncommitted, capsys):
    print_build(Build(verdict="pass", base="a" * 40, uncommitted=uncommitted), [])
    assert ("uncommitted" in capsys.readouterr().out) == uncommitted


def test_a_command_that_never_started_is_not_said_to_have_given_no_answer():
    run = CommandRun(step="deploy", standard=None, platform="linux", ending=NotStarted("The secret is not set."))
    (finding,) = command_findings(Step(run="./deploy.sh"), [run], ())
    assert (finding.severity, finding.summary) == ("error", "`./deploy.sh` was not started")


def test_the_log_counts_no_tests_where_none_ran(capsys):
    print_log([Summary(verdict="pass", commit="a", snapshot=False, title="Brief", base="b", counts=Counts(), rules=())])
    assert "a  no tests ran  Brief" in capsys.readouterr().out


def test_a_key_is_recognised_by_either_of_its_files(tmp_path):
    owner, stranger = new_key(tmp_path, "owner"), new_key(tmp_path, "stranger")
    signers = parse_signers(signer_line(owner).encode(), "signers")
    files = (owner, owner.with_suffix(".pub"), stranger, stranger.with_suffix(".pub"))
    assert [is_unlisted(file, signers) for file in files] == [False, False, True, True]

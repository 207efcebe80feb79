"""The second workflow against the stand-in for GitHub. The uploads are made of plain values, so no tests run."""

import json

import pytest
from msgspec.structs import replace

from kit.forge import READ_TOKEN, WORKFLOW, WRITE_TOKEN, Forge, reported
from truegreen.action.approvals import Approval, Approvals, with_approvals
from truegreen.action.github import GitHub
from truegreen.action.steps import run_step
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure


class Project(Forge):
    def __init__(self, repo, monkeypatch):
        super().__init__(repo)
        self.monkeypatch, self.summary, self.event = monkeypatch, repo.root / "summary", repo.root / "event"
        inputs = {
            "WORK": repo.root,
            "WORKFLOW": "truegreen.yml",
            "ARTIFACT": "truegreen",
            "FOLDER": ".",
            "STRICT": True,
        }
        files = {"GITHUB_STEP_SUMMARY": self.summary, "GITHUB_EVENT_PATH": self.event, "TRUEGREEN_HOME": repo.home}
        for name, value in (self.variables | files | {f"INPUT_{n}": v for n, v in inputs.items()}).items():
            monkeypatch.setenv(name, str(value))
        repo.write(WORKFLOW, "name: truegreen\n")
        repo.mark_base()

    def start(self, branch="work", **about):
        self.origin.git("switch", "-qc", branch, "main")
        return self.open(branch, **about)

    def push(self, pull, *files, workflow=None, change=lambda report: report):
        """A commit whose run reports a finding about each file. Returns the status that follows."""
        self.origin.git("switch", "-q", pull.branch)
        if workflow:
            self.origin.write(WORKFLOW, workflow)
        report = reported(*files, commit=self.origin.commit(self.now()), base=self.origin.base)
        return self.publish(self.add_run(pull, encode(change(report))))

    def decide(self, pull, who="reviewer", state="APPROVED"):
        self.add_review(pull, who, state)
        return self.publish(self.add_run(pull, event="pull_request_review", conclusion="success"))

    def say(self, pull, who, text):
        self.add_comment(pull, who, text)
        self.step({"issue": {"number": pull.number, "pull_request": {}}})
        return self.state(pull.head)

    def publish(self, run, exit_code=0):
        self.step({"workflow_run": run}, exit_code)
        return self.state(run["head_sha"])

    def step(self, event, exit_code=0):
        self.event.write_text(json.dumps(event))
        self.monkeypatch.setenv("INPUT_TOKEN", WRITE_TOKEN)
        assert run_step("publish") == exit_code

    def set_on_main(self, contract):
        self.origin.git("switch", "-q", "main")
        self.origin.write("truegreen.toml", contract)
        self.origin.commit()


@pytest.fixture
def forge(repo, monkeypatch):
    with Project(repo, monkeypatch) as project:
        yield project


def test_one_comment_and_the_status_follow_a_forks_pull_request(forge):
    for number in range(3):
        forge.open("main", author=f"other-{number}")
    pull = forge.start(fork=True)
    assert (forge.push(pull), pull.comments) == ("success", [])
    assert forge.push(pull, "x") == "failure"
    [comment] = pull.comments
    assert "approving review" in comment["body"]
    for who in ("author", "reader", "stranger", "helper[bot]"):
        assert forge.decide(pull, who) == "failure"
    assert (forge.reruns, comment["created_at"]) == ([], comment["updated_at"])
    assert (forge.decide(pull), [run["event"] for run in forge.reruns]) == ("success", ["pull_request"])
    assert "truegreen: pass" in comment["body"]
    assert (forge.push(pull, "x"), forge.push(pull, "x", "y")) == ("success", "failure")
    assert forge.statuses[pull.head]["description"] == "review: 1 finding to decide"
    assert (forge.decide(pull), forge.decide(pull, state="CHANGES_REQUESTED")) == ("success", "failure")
    assert pull.comments == [comment]


def test_a_comment_that_imitates_ours_is_left_alone(forge):
    pull = forge.start()
    forge.push(pull, "x")
    forge.add_comment(pull, "author", pull.comments.pop()["body"])
    forge.push(pull, "y")
    assert [comment["user"]["login"] for comment in pull.comments] == ["author", "github-actions[bot]"]


def test_the_target_branchs_contract_decides_whether_a_comment_or_a_review_counts(forge):
    pull = forge.start()
    forge.origin.write("truegreen.toml", allowed := "[people]\nself_accept = true\n")
    forge.push(pull, "x")
    line = f"/truegreen accept {pull.head}"
    assert forge.say(pull, "author", line) == "failure"
    pull.comments.pop()
    forge.set_on_main(allowed)
    assert (forge.say(pull, "reader", line), line in pull.comments[0]["body"]) == ("failure", True)
    assert forge.say(pull, "author", f"/truegreen accept {'0' * 40}") == "failure"
    assert forge.say(pull, "author", line) == "success"
    assert (forge.push(pull, "x"), forge.push(pull, "y")) == ("success", "failure")
    forge.set_on_main(allowed + 'signers = "allowed_signers"\n')
    assert (forge.push(pull, "x"), forge.decide(pull)) == ("failure", "failure")
    assert "--key KEY" in pull.comments[0]["body"]


def self_approved(report):
    return with_approvals(report, [Approvals(given=(Approval("reviewer", (report.subject.commit,), "", ""),))])


@pytest.mark.parametrize(
    ("change", "state"),
    [
        (lambda report: replace(report, verdict="pass", findings=()), "failure"),
        (self_approved, "failure"),
        (lambda report: reported(commit="e" * 40, base=report.base.commit), "error"),
        (lambda report: reported(commit=report.subject.commit, base=report.subject.commit), "error"),
        (lambda report: ["no", "report"], "error"),
    ],
)
def test_an_upload_cannot_choose_its_verdict_its_approvals_its_commit_or_its_base(forge, change, state):
    pull = forge.start(fork=True)
    assert (forge.push(pull, "x", change=change), list(forge.statuses)) == (state, [pull.head])


def test_an_upload_that_is_no_archive_or_is_from_another_workflow_or_fork_is_not_read(forge):
    pull = forge.start(fork=True)
    forge.push(pull, "x")
    passing = encode(reported(commit=pull.head, base=forge.origin.base))
    assert forge.publish(forge.add_run(pull, passing, path=".github/workflows/same-name.yml")) == "failure"
    assert forge.publish(forge.add_run(pull, passing, head_repository={"id": 3})) == "failure"
    forge.archives[forge.runs[0]["id"]] = b"not an archive"
    assert forge.publish(forge.runs[0]) == "error"


def test_a_fork_that_edits_the_workflow_is_red_until_that_edit_is_approved(forge):
    pull = forge.start(fork=True)
    assert forge.push(pull, workflow="name: edited\n") == "failure"
    assert "could be made up" in pull.comments[0]["body"]
    assert (forge.decide(pull), forge.push(pull)) == ("success", "success")
    assert forge.push(pull, workflow="name: edited again\n") == "failure"
    assert forge.push(forge.start("ours"), workflow="name: edited\n") == "success"


def test_findings_that_an_edited_workflow_claimed_are_not_accepted_once_it_is_put_back(forge):
    pull = forge.start()
    forge.push(pull, "x", workflow="name: edited\n")
    assert (forge.decide(pull), forge.push(pull, "x")) == ("success", "success")
    assert forge.push(pull, "x", workflow="name: truegreen\n") == "failure"
    assert "no report of that commit counts" in pull.comments[0]["body"]


def test_an_approval_that_github_moves_to_a_rebased_commit_does_not_accept_its_new_findings(forge):
    pull = forge.start()
    forge.push(pull, "x")
    forge.decide(pull)
    for files, state in [("x", "success"), ("xy", "failure")]:
        forge.push(pull, *files)
        pull.reviews[0]["commit_id"] = pull.head
        assert forge.publish(forge.runs[-1]) == state


def test_an_approval_before_the_tests_have_ended_counts_when_they_do(forge):
    pull = forge.start()
    forge.origin.commit()
    run = forge.add_run(pull, conclusion=None)
    assert forge.decide(pull) == "pending"
    forge.upload(run, encode(reported("x", commit=pull.head, base=forge.origin.base)))
    run["conclusion"] = "failure"
    assert (forge.publish(run), forge.reruns) == ("success", [run])
    assert (forge.publish(run | {"run_attempt": 2}), forge.reruns) == ("success", [run])


def test_a_second_pull_request_with_the_same_commit_does_not_turn_the_first_green(forge):
    pull = forge.start()
    forge.push(pull, "x")
    other = forge.open("work", author="stranger")
    assert forge.decide(other, "author") == "failure"


@pytest.mark.parametrize(("files", "state"), [("xy", "success"), ("xyz", "failure")])
def test_a_merge_group_has_the_approvals_of_its_own_pull_requests(forge, files, state):
    pulls = [forge.start(name) for name in "xyz"]
    for pull in pulls:
        forge.push(pull, pull.branch)
        forge.decide(pull)
    branch, head = None, forge.origin.base
    for pull in pulls[:2]:
        branch, head = forge.add_to_queue(pull, head)
    forge.add_to_queue(pulls[2], head)
    report = encode(reported(*files, commit=head, base=forge.origin.base))
    assert forge.publish(forge.add_run(pulls[1], report, "merge_group", head_sha=head, head_branch=branch)) == state


def test_without_strict_a_review_is_shown_and_green(forge, monkeypatch):
    monkeypatch.setenv("INPUT_STRICT", "false")
    assert forge.push(pull := forge.start(), "x") == "success"
    assert "truegreen: review" in pull.comments[0]["body"]


def test_without_write_permission_the_step_summary_has_the_report(forge, capsys):
    forge.permissions[WRITE_TOKEN] = forge.permissions[READ_TOKEN]
    assert (forge.push(pull := forge.start(), "x"), pull.comments) == (None, [])
    assert "truegreen: review" in forge.summary.read_text()
    assert "::warning::truegreen may not comment" in capsys.readouterr().out


def test_a_green_status_does_not_stay_when_the_reviews_cannot_be_read(forge):
    forge.push(pull := forge.start(), "x")
    assert forge.decide(pull) == "success"
    del forge.permissions[WRITE_TOKEN]["actions"]
    assert forge.publish(forge.runs[-1], exit_code=2) == "error"


@pytest.mark.parametrize(
    ("failures", "waits", "answers"),
    [
        ([(429, {}, {"Retry-After": "7"})], [7], True),
        ([(403, {"message": "a secondary rate limit"}, {}), (502, {}, {})], [60, 1], True),
        ([(403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"})], [0], True),
        ([(403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9" * 12})], [], False),
        ([(429, {}, {})] * 3, [60, 60], False),
        ([(403, {"message": "Resource not accessible by integration"}, {})], [], False),
        ([(200, b"<html>", {})], [], False),
    ],
)
def test_a_call_waits_as_long_as_github_asks_and_then_gives_up(forge, monkeypatch, failures, waits, answers):
    monkeypatch.setattr("truegreen.action.github.time.sleep", (slept := []).append)
    forge.failures = list(failures)
    try:
        answer = GitHub(READ_TOKEN).get("pulls", list)
    except CannotMeasure as error:
        answer = error.rule
    assert (answer, slept) == ([] if answers else "action.api", waits)


def test_the_apis_address_has_no_default(monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL", raising=False)
    with pytest.raises(CannotMeasure, match="GITHUB_API_URL"):
        GitHub(READ_TOKEN)

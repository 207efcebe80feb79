"""The second workflow's one step: post the status and the comment. It holds a token that can write, and runs no code
of the change's.

An event only says which commit to look at. Everything else is read again, so events may come late, twice or in any
order. `pull_requests.py` says how far an uploaded report is believed.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from truegreen.action import job
from truegreen.action.approvals import User, what_to_do, with_approvals
from truegreen.action.github import Forbidden, GitHub
from truegreen.action.pull_requests import Pull, PullRequest, Run, Workflow
from truegreen.records import paths
from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, Location, gravest_first, verdict_of
from truegreen.render.markdown import report_markdown
from truegreen.render.sarif import workflow_command
from truegreen.rules.wording import plural

_US = User("github-actions[bot]", "Bot")
_WORST_FIRST = ("failure", "error", "pending", "success")
_NO_REPORT = "No report of this commit against its base was found. Run the workflow again, or push."


class Status(NamedTuple):
    state: str
    description: str
    run: Run | None


def publish() -> None:
    github, folder = GitHub(os.environ.pop("INPUT_TOKEN")), paths.join("", os.environ["INPUT_FOLDER"])
    workflow = Workflow(github, os.environ["INPUT_WORKFLOW"], os.environ["INPUT_ARTIFACT"], folder)
    _Publisher(workflow, strict=job.flag("strict")).answer(job.event())


class _Publisher:
    def __init__(self, workflow: Workflow, *, strict: bool) -> None:
        self._workflow, self._github, self._strict = workflow, workflow.github, strict

    def answer(self, event: Mapping[str, Any]) -> None:
        if "pull_request" in event.get("issue", {}):
            self._pull_requests(self._workflow.pull_request(event["issue"]["number"]).head, may_rerun=True)
        elif "workflow_run" in event:
            run = msgspec.convert(event["workflow_run"], Run)
            if run.event == "merge_group":
                with self._error_status_on_failure(run.head_sha):
                    self._merge_group(run)
            elif run.event in ("pull_request", "pull_request_review"):
                # A run that was started again never starts another, so two workflows that disagree cannot loop.
                self._pull_requests(run.head_sha, may_rerun=run.run_attempt == 1)
        else:
            next_step = "Start it as examples/ci/github-publish.yml does."
            raise CannotMeasure("action.event", "This event is about no run and no pull request.", next_step)

    def _pull_requests(self, head: str, *, may_rerun: bool) -> None:
        """A status belongs to a commit, so where several pull requests share it, the worst of them decides."""
        # The event lists no pull requests for a fork's run.
        pulls = [PullRequest(self._workflow, p) for p in self._github.each("pulls", Pull) if p.head.sha == head]
        with self._error_status_on_failure(head):
            statuses = [self._pull_request(pull, may_rerun=may_rerun) for pull in pulls]
        if statuses:
            self._post(head, min(statuses, key=lambda status: _WORST_FIRST.index(status.state)))

    def _pull_request(self, pull: PullRequest, *, may_rerun: bool) -> Status:
        if not (found := pull.reported(pull.head)):
            newest = next((run for run in pull.runs if run.head_sha == pull.head), None)
            if not newest or newest.conclusion in (None, "action_required"):
                return Status("pending", "The tests have not run on this commit yet.", newest)
            self._show(pull, f"## truegreen: error\n\n{pull.head[:10]}: {_NO_REPORT}\n", is_news=False)
            return Status("error", _NO_REPORT, newest)
        run, uploaded = found
        approvals = [pull.approvals()]
        report = judged = with_approvals(uploaded, approvals)
        if pull.forks_workflow_waits():
            findings = gravest_first([_workflow_changed(self._workflow.path), *report.findings])
            report = replace(report, findings=findings, verdict=verdict_of(findings))
        notes = what_to_do(report, approvals) if judged.verdict == "review" and self._strict else []
        self._show(pull, report_markdown(report, notes), is_news=report.verdict == "review")
        if may_rerun and self._strict and {uploaded.verdict, judged.verdict} == {"pass", "review"}:
            self._rerun(run, outdated="failure" if judged.verdict == "pass" else "success")
        return self._status(report, run)

    def _merge_group(self, run: Run) -> None:
        if run.path.partition("@")[0] != self._workflow.path:  # another workflow can have the same name
            return
        if not (uploaded := self._workflow.upload(run)) or not uploaded.base:
            self._post(run.head_sha, Status("error", _NO_REPORT, run))
            return
        pulls = self._workflow.queued(run.head_branch or "", uploaded.base.commit, run.head_sha)
        report = with_approvals(uploaded, [pull.approvals() for pull in pulls])
        job.append("GITHUB_STEP_SUMMARY", report_markdown(report))
        self._post(run.head_sha, self._status(report, run))

    @contextmanager
    def _error_status_on_failure(self, commit: str) -> Iterator[None]:
        """An approval may have been withdrawn, so an earlier green must not stay."""
        try:
            yield
        except CannotMeasure:
            self._post(commit, Status("error", "The reviews could not be read. Run the second workflow again.", None))
            raise

    def _status(self, report: Report, run: Run) -> Status:
        waiting = plural(sum(finding.is_open for finding in report.findings), "finding")
        accepted = sum(bool(finding.accepted) for finding in report.findings)
        counts = {"accepted": accepted, "lowered by the contract": sum(finding.lowered for finding in report.findings)}
        grounds = " and ".join(f"{plural(count, 'finding')} {how}" for how, count in counts.items() if count)
        state, description = {
            "pass": ("success", f"pass, with {grounds}" if grounds else "pass"),
            "review": ("failure" if self._strict else "success", f"review: {waiting} to decide"),
            "fail": ("failure", "fail: the work is not done"),
            "error": ("error", "error: this could not be measured"),
        }[report.verdict]
        return Status(state, description, run)

    def _post(self, commit: str, status: Status) -> None:
        body = {"state": status.state, "description": status.description, "context": self._workflow.artifact}
        body |= {"target_url": status.run.html_url} if status.run else {}
        _if_allowed("post the status", lambda: self._github.send("POST", f"statuses/{commit}", **body))

    def _show(self, pull: PullRequest, text: str, *, is_news: bool) -> None:
        """The first comment is posted only when there is something to decide. From then on it is kept up to date."""
        job.append("GITHUB_STEP_SUMMARY", text)
        marker = f"<!-- truegreen {digest(self._workflow.artifact)[:12]} -->\n"
        ours = next((each for each in pull.comments if each.user == _US and each.body.startswith(marker)), None)
        is_due = ours.body.strip() != (marker + text).strip() if ours else is_news
        if is_due:
            call = ("PATCH", f"issues/comments/{ours.id}") if ours else ("POST", f"issues/{pull.number}/comments")
            _if_allowed("comment", lambda: self._github.send(*call, body=marker + text))

    def _rerun(self, run: Run, outdated: str) -> None:
        """A job's result cannot be edited, and a later run of another event does not replace it."""
        how = "rerun-failed-jobs" if outdated == "failure" else "rerun"
        runs = [run, *self._workflow.runs(event="pull_request_review", head_sha=run.head_sha)[:1]]

        def start() -> None:
            for each in (each for each in runs if each.conclusion == outdated):
                self._github.send("POST", f"actions/runs/{each.id}/{how}")

        _if_allowed("start the verifying job again", start)


def _if_allowed(what: str, write: Callable[[], None]) -> None:
    try:
        write()
    except Forbidden as error:
        print(workflow_command("warning", f"truegreen may not {what}, so see this step's summary. {error}"))


def _workflow_changed(path: str) -> Finding:
    return Finding(
        rule="action.workflow_changed",
        severity="review",
        summary="A fork changed the workflow that made this report",
        expected="a report from the target branch's own workflow",
        observed="the pull request edits that workflow, so the rest of this report could be made up",
        location=Location(path),
        next_step="Read that edit. An approving review by someone with write access accepts it.",
    )

"""Read a pull request from GitHub: who approved what, and the reports that its runs uploaded.

A pull request can edit the workflow that verifies it, and then upload anything. So the API says which commit a run was
about, what its base is, who the people are and what the contract allows. An upload supplies only the facts of that one
commit, and is read in memory as data. An earlier commit's upload counts only if its workflow was the base's, or is the
one that head still has. Otherwise a harmless commit could claim findings in order to have them approved, and a later
one could bring the real thing and put the workflow back.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import msgspec
from msgspec import Struct

from truegreen.action.approvals import (
    Approval,
    Approvals,
    Comment,
    Push,
    Review,
    User,
    by_comment,
    by_review,
    parts_shown,
)
from truegreen.action.github import GitHub, NotFound
from truegreen.contract.parse import parse_contract
from truegreen.records import limits, paths
from truegreen.records.contract import CONTRACT_FILE, People
from truegreen.records.facts import Report

_UNREADABLE = (zipfile.BadZipFile, zlib.error, msgspec.MsgspecError, KeyError, EOFError, RuntimeError, ValueError)
_QUEUED = re.compile(r"(?:refs/heads/)?(gh-readonly-queue/.+/)pr-(\d+)-[0-9a-f]+")


class Identified(Struct, frozen=True):
    id: int


class Commit(Struct, frozen=True):
    sha: str


class Branch(Struct, frozen=True):
    sha: str
    ref: str
    repo: Identified | None  # None once a fork is deleted


class Pull(Struct, frozen=True):
    number: int
    user: User | None
    head: Branch
    base: Branch
    created_at: str


class Run(Struct, frozen=True):
    id: int
    event: str
    head_sha: str
    created_at: str
    html_url: str
    path: str = ""
    run_attempt: int = 1
    head_branch: str | None = None
    head_repository: Identified | None = None
    conclusion: str | None = None  # None until it has ended


class _Artifact(Struct):
    id: int
    expired: bool


class _Comparison(Struct):
    merge_base_commit: Commit


class _Ref(Struct):
    ref: str
    object: Commit


class _Access(Struct):
    permission: str  # GitHub gives the role `maintain` as "write", and `triage` as "read"


@dataclass(frozen=True)
class Workflow:
    """The workflow that verifies, and the inputs that it gives the Action."""

    github: GitHub
    file: str  # its name in .github/workflows
    artifact: str
    folder: str

    @property
    def path(self) -> str:
        return f".github/workflows/{self.file}"

    def runs(self, **query: str) -> list[Run]:
        """Newest first."""
        found = self.github.each(f"actions/workflows/{self.file}/runs", Run, "workflow_runs", **query)
        return sorted(found, key=lambda run: -run.id)

    def upload(self, run: Run) -> Report | None:
        """None if it is gone, cannot be read, or is about another commit than the run was."""
        listed = self.github.each(f"actions/runs/{run.id}/artifacts", _Artifact, "artifacts", name=self.artifact)
        if not (newest := max((artifact.id for artifact in listed if not artifact.expired), default=None)):
            return None
        try:
            archive = zipfile.ZipFile(io.BytesIO(self.github.download(f"actions/artifacts/{newest}/zip")))
            with archive.open("report.json") as member:
                report = msgspec.json.decode(member.read(limits.EVIDENCE.most), type=Report)
        except (NotFound, limits.TooLarge, *_UNREADABLE):
            return None
        return report if report.subject and report.subject.commit == run.head_sha else None

    def pull_request(self, number: int) -> "PullRequest":
        return PullRequest(self, self.github.get(f"pulls/{number}", Pull))

    def with_commits(self, commits: Iterable[str], targets: Collection[str]) -> list["PullRequest"]:
        """The pull requests that brought these commits, or offer them, to one of the target branches."""
        found = {pull.number: pull for commit in commits for pull in self.github.each(f"commits/{commit}/pulls", Pull)}
        return [PullRequest(self, pull) for pull in found.values() if pull.base.ref in targets]

    def queued(self, ref: str, base: str, head: str) -> list["PullRequest"]:
        """The pull requests that a merge group adds to its base. Each entry of the queue has a branch of its own."""
        if not (named := _QUEUED.fullmatch(ref)):
            return []
        added = {commit.sha for commit in self.github.each(f"compare/{base}...{head}", Commit, "commits")}
        entries = self.github.get(f"git/matching-refs/heads/{named[1]}", list[_Ref])
        ahead = (_QUEUED.fullmatch(entry.ref) for entry in entries if entry.object.sha in added)
        return [self.pull_request(number) for number in sorted({int(each[2]) for each in (named, *ahead) if each})]


class PullRequest:
    def __init__(self, workflow: Workflow, pull: Pull) -> None:
        self._workflow, self._github = workflow, workflow.github
        self._pull, self.number, self.head = pull, pull.number, pull.head.sha
        self._merge_bases: dict[str, str | None] = {}
        self._workflow_texts: dict[str, bytes | None] = {}

    @cached_property
    def runs(self) -> list[Run]:
        """Those that its pushes started, newest first. Another fork may have a branch of the same name."""
        head, since = self._pull.head, f">={self._pull.created_at}"
        runs = self._workflow.runs(event="pull_request", branch=head.ref, created=since)
        return [run for run in runs if run.head_repository == head.repo]

    @cached_property
    def comments(self) -> list[Comment]:
        return list(self._github.each(f"issues/{self.number}/comments", Comment))

    def reported(self, commit: str) -> tuple[Run, Report] | None:
        """The newest report of this commit against its merge base with the target branch."""
        for run in (run for run in self.runs if run.head_sha == commit):
            report = self._workflow.upload(run)
            if report and report.base and report.base.commit == self._merge_base(commit):
                return run, report
        return None

    def approvals(self) -> Approvals:
        commits = {commit for approval in self._given for commit in approval.commits}
        found = {commit: self.reported(commit) for commit in sorted(commits) if self._has_a_known_workflow(commit)}
        shown = {commit: parts_shown(reported[1]) for commit, reported in found.items() if reported}
        return Approvals(people=self._people, given=self._given, shown=shown)

    def forks_workflow_waits(self) -> bool:
        """Whether a fork changed the workflow, and nobody has approved a commit with that version of it.

        A branch of the repository itself is not asked this: its workflows can give themselves the right to post.
        """
        if self._pull.head.repo == self._pull.base.repo or self._keeps_the_workflow(self.head):
            return False
        at_head = self._workflow_text(self.head)
        return not any(all(self._workflow_text(each) == at_head for each in given.commits) for given in self._given)

    @cached_property
    def _given(self) -> tuple[Approval, ...]:
        reviews = list(self._github.each(f"pulls/{self.number}/reviews", Review))
        pushes = [Push(run.head_sha, run.created_at) for run in self.runs] if reviews else []
        given = by_review(reviews, self._pull.user.login if self._pull.user else "", pushes)
        given += by_comment(self.comments) if self._people.self_accept else ()
        writers = set(filter(self._may_write, {approval.who for approval in given}))
        return tuple(approval for approval in given if approval.who in writers)

    def _may_write(self, login: str) -> bool:
        try:
            return self._github.get(f"collaborators/{login}/permission", _Access).permission in ("admin", "write")
        except NotFound:
            return False

    @cached_property
    def _people(self) -> People:
        """From the target branch as it is now. The author chooses the merge base, and could pick a laxer past."""
        for folder in (self._workflow.folder, *paths.ancestors(self._workflow.folder)):
            path = paths.join(folder, CONTRACT_FILE)
            if (data := self._github.file(path, f"refs/heads/{self._pull.base.ref}")) is not None:
                return parse_contract(data, path).people
        return People()

    def _has_a_known_workflow(self, commit: str) -> bool:
        return self._workflow_text(commit) == self._workflow_text(self.head) or self._keeps_the_workflow(commit)

    def _keeps_the_workflow(self, commit: str) -> bool:
        base = self._merge_base(commit)
        return base is not None and self._workflow_text(commit) == self._workflow_text(base)

    def _workflow_text(self, commit: str) -> bytes | None:
        if commit not in self._workflow_texts:
            self._workflow_texts[commit] = self._github.file(self._workflow.path, commit)
        return self._workflow_texts[commit]

    def _merge_base(self, commit: str) -> str | None:
        """None for a commit that GitHub does not have, as a comment may name."""
        if commit not in self._merge_bases:
            try:
                compared = self._github.get(f"compare/{self._pull.base.sha}...{commit}", _Comparison, per_page="1")
                self._merge_bases[commit] = compared.merge_base_commit.sha
            except NotFound:
                self._merge_bases[commit] = None
        return self._merge_bases[commit]

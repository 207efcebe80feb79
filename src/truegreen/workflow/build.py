"""Run a coding agent on the task in a checkout of its own, verify what it leaves, and tell it the findings.

The person's working tree, index and branches stay as they are, apart from one new branch.
"""

import dataclasses
import textwrap
import time
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from truegreen.agents.headless import MODEL, headless_command, provenance_of
from truegreen.engine.request import Request
from truegreen.engine.step_checkout import Access, StepCheckout, open_checkout
from truegreen.files.state_folder import home_folder
from truegreen.git.command import Git
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.ledger import documents
from truegreen.ledger.database import Ledger
from truegreen.masking.masker import masked_error
from truegreen.process.sandbox import Sandbox
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Base
from truegreen.records.findings import Finding, gravest_first, unmeasured, verdict_of
from truegreen.records.progress import Listener, ignore_status
from truegreen.records.steps import Attempt, Build
from truegreen.records.transcripts import Transcript
from truegreen.verifier.verification import verify
from truegreen.workflow import agents, provenance
from truegreen.workflow.agents import copy_objects
from truegreen.workflow.builders_tests import commands_for_the_builder
from truegreen.workflow.context import Candidate, candidate_of

_NOBODY = ("user.name=truegreen", "user.email=truegreen@invalid")
_LONGEST_MESSAGE = 20_000


@dataclass(frozen=True, kw_only=True)
class BuildRequest:
    command: tuple[str, ...]
    folder: Path = field(default_factory=Path)
    contract: Path | None = None
    base: str = "HEAD"
    model: str = ""
    task: str = ""  # only where the contract has none
    brief: str = ""  # told to the agent instead of any task
    attempts: int | None = None
    sandbox: Sandbox | None = None  # around the agent and the tests
    listener: Listener = ignore_status


def build(request: BuildRequest) -> Build:
    """What cannot be measured gives `error`, not an exception."""
    try:
        home = home_folder()
        with Repository(request.folder.absolute(), home) as repository, Ledger(home) as ledger:
            start = choose_subject(repository, request.base)
            to_verify = Request(contract=request.contract, listener=request.listener, outer_sandbox=request.sandbox)
            candidate = candidate_of(repository, ledger, to_verify, start, Base(start.commit, start.tree))
            return _Builder(candidate, request).build()
    except (CannotMeasure, OSError) as error:
        return Build(verdict="error", findings=(_obstacle(error),))


class _Builder:
    def __init__(self, candidate: Candidate, request: BuildRequest) -> None:
        self._candidate, self._request = candidate, request
        self._task, self._command = _task(candidate, request), _command(request)
        self._tests: list[str] = []  # the commands that run them in the agent's checkout
        self._attempts: list[Attempt] = []
        self._transcripts: list[Transcript] = []
        self._commits: dict[str, str] = {}  # by tree

    def build(self) -> Build:
        candidate, started = self._candidate, time.monotonic()
        obstacles, uncommitted = [], _has_uncommitted_work(candidate.context.repository)
        with open_checkout(
            candidate.place, candidate.context.head, Access(network=True, agent=True), queue=False
        ) as step_checkout:
            self._tests = [*commands_for_the_builder(candidate.place, step_checkout.checkout, step_checkout.scratch)]
            self._command = headless_command(self._request.command, self._request.model, tests=self._tests)
            try:
                for _ in range(self._request.attempts or candidate.contract.builder.attempts):
                    self._attempts.append(self._attempt(step_checkout))
                    if not provenance.worth_another(self._attempts):
                        break
            except (CannotMeasure, OSError) as error:  # the earlier attempts were paid for, and are kept
                obstacles.append(_obstacle(error))
        result = replace(self._result(step_checkout, obstacles), seconds=round(time.monotonic() - started, 3))
        result = replace(result, uncommitted=uncommitted)
        result = self._published(result) if result.commit else result
        documents.save(candidate.ledger, result.commit, result)
        return result

    def _published(self, result: Build) -> Build:
        try:
            return replace(result, branch=_publish(self._candidate.context.repository, result.commit, result.base))
        except CannotMeasure as error:
            findings = gravest_first([*result.findings, _obstacle(error)])
            return replace(result, findings=findings, verdict=verdict_of(findings))

    def _attempt(self, step_checkout: StepCheckout) -> Attempt:
        candidate, model, number = self._candidate, self._request.model, len(self._attempts) + 1
        prompt = provenance.prompt(
            self._task, candidate.contract, self._attempts[-1].findings if self._attempts else (), self._tests
        )
        told = {"TRUEGREEN_ATTEMPT": str(number), "TRUEGREEN_MODEL": model}
        activity, timeout = f"attempt {number}: the agent is working", candidate.contract.builder.timeout
        outcome, transcript = agents.ask(step_checkout, self._command, prompt, activity, timeout, told)
        self._transcripts.append(transcript)
        commit = self._commit(agents.tree_left(step_checkout, candidate.context.head))
        report = verify(dataclasses.replace(candidate.context.request, revision=commit)) if commit else None
        previous = self._attempts[-1].commit if self._attempts else ""
        error, is_new = step_checkout.masker.text(transcript.error), commit != previous
        findings = [*(report.findings if report else ())]
        try:
            agents.require_all_read(outcome)
        except CannotMeasure as unread:  # the work is kept and verified all the same
            findings.append(unmeasured(unread))
        findings += provenance.about_the_agent(
            outcome.ending, error, outcome.log_tail, left_work=bool(commit), is_new=is_new
        )
        return Attempt(
            ending=outcome.ending,
            seconds=outcome.seconds,
            usage=transcript.usage,
            provenance=provenance_of(self._command, model, [transcript]),
            final_message=transcript.final_message[-_LONGEST_MESSAGE:],
            log_sha256=outcome.log_sha256,
            commit=commit,
            verdict=verdict_of(findings),
            findings=gravest_first(findings),
            record=report.record if report else None,
        )

    def _commit(self, tree: str) -> str:
        start = self._candidate.subject
        if tree != start.tree and tree not in self._commits:
            self._commits[tree] = _commit_of(self._candidate.context.repository, tree, start.commit, self._task)
        return self._commits.get(tree, "")

    def _result(self, step_checkout: StepCheckout, obstacles: list[Finding]) -> Build:
        candidate, attempts = self._candidate, self._attempts
        builder = provenance_of(self._command, self._request.model, self._transcripts)
        findings = [*obstacles, *(attempts[-1].findings if attempts else ())]
        findings += provenance.findings("builder", builder, candidate.contract.builder.min_rung)
        return Build(
            verdict=verdict_of(findings),
            findings=gravest_first(findings),
            base=candidate.subject.commit,
            contract=candidate.judged.contract,
            task=step_checkout.masker.text(self._task),
            command=step_checkout.masker.command(self._command),
            containment=step_checkout.containment,
            provenance=builder,
            attempts=tuple(attempts),
            commit=attempts[-1].commit if attempts else "",
            usage=provenance.total_usage(attempts),
        )


def _commit_of(repository: Repository, tree: str, parent: str, task: str) -> str:
    """Commit in our own store, with the user as author. Amending the author later would void the evidence."""
    git = repository.git.using("user.useConfigOnly=true", "i18n.commitEncoding=UTF-8")
    if git.ask("var", "GIT_AUTHOR_IDENT") is None or git.ask("var", "GIT_COMMITTER_IDENT") is None:
        git = git.using(*_NOBODY)
    title = textwrap.shorten(task.partition("\n")[0].lstrip("# "), 72, placeholder="...")
    message = "\n\n".join([title, *([task] if task != title else []), "Built by a coding agent, with truegreen.\n"])
    text = message.replace("\0", "").encode(errors="backslashreplace")
    return git.text("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=text)


def _publish(repository: Repository, commit: str, base: str) -> str:
    """Put the commit on a new branch in the user's repository. Returns the branch's name."""
    users = Git(repository.root)
    copy_objects(repository.git, users, commit, since=base)
    branch = f"truegreen-{commit[:10]}"  # no slash: a branch called `truegreen` would be in its way
    if users.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}") != commit:
        users.using(*_NOBODY).output("update-ref", "-m", "truegreen build", f"refs/heads/{branch}", commit, "")
    return branch


def _task(candidate: Candidate, request: BuildRequest) -> str:
    if candidate.contract.task and request.task:
        raise CannotMeasure("call.task", "The contract already sets the task.", "Leave out --task.")
    if not (task := (request.brief or candidate.contract.task or request.task).strip()):
        raise CannotMeasure("call.task", "There is no task.", "Commit a truegreen.toml with a `task`, or give --task.")
    return task


def _command(request: BuildRequest) -> tuple[str, ...]:
    if not request.command or not request.command[0]:
        raise CannotMeasure("call.agent", "No agent was named.", "Name one after `--`: `truegreen build -- claude`.")
    if not request.model and any(MODEL in word for word in request.command):
        raise CannotMeasure("call.agent", f"The command has {MODEL}, and no model was named.", "Give --model.")
    return headless_command(request.command, request.model)


def _obstacle(error: CannotMeasure | OSError) -> Finding:
    return unmeasured(masked_error(error))


def _has_uncommitted_work(repository: Repository) -> bool:
    try:
        return choose_subject(repository, None).snapshot
    except CannotMeasure:  # what is on disk cannot be committed as it is, which need not stop a build
        return True

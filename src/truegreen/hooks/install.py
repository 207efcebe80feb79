"""What `init` does in one repository. `Survey` covers the contract and the baseline, and `Enrolment` the hooks."""

import base64
import os
from collections.abc import MutableMapping, Sequence
from pathlib import Path

import tomlkit
from tomlkit.items import Table

from truegreen.checks.proposals import propose
from truegreen.contract.commands import as_text
from truegreen.engine.suites import plan_suites
from truegreen.git.command import Git
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.hooks import agent_settings, session_base
from truegreen.hooks.agent_settings import FileChange, content_of
from truegreen.hooks.checks import DetachedCheck
from truegreen.hooks.contract import context_of
from truegreen.hooks.dialects import AGENTS, Dialect, dialect_named
from truegreen.hooks.locations import home, read_json, short_hash, write_json
from truegreen.hooks.pauses import worktree_of
from truegreen.hooks.records import CheckOutcome
from truegreen.hooks.session import Session
from truegreen.records.codec import sha256
from truegreen.records.contract import CONTRACT_FILE, MAIN_SUITE
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import TestResult
from truegreen.records.text import decode
from truegreen.rules.suite import SuiteView

_EXCLUDED = b"# truegreen: personal settings\n/.claude/settings.local.json\n"
_TEMPLATE = """\
# What "done" means here. It is read from the base, so an agent cannot change its own terms.
# task = "What the agent is asked to do."

[tests]
{command}
# lock = ["tests/**"]   # files that must not change
# must_fix = []         # tests that are red now and must turn green

{steps}# [hooks]
# strict = false        # true sends the agent back on every fail, whatever it says
# wait = 60             # seconds that a stop waits; a longer run goes on in the background
# attempts = 3          # how often in a row the agent may be sent back
"""


class Survey:
    """What `init` finds, before it changes anything."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.problem: CannotMeasure | None = None
        with context_of(repository, choose_subject(repository, None).commit) as context:
            try:
                plans = plan_suites(context)
            except CannotMeasure as error:
                plans, self.problem = [], error
            source = context.contract.source if context.contract else None
            # A contract is found at or above the agent's folder, and its command runs where it stands.
            folder = repository.prefix if len(plans) != 1 else min(plans[0].folder, repository.prefix, key=len)
            self.checks = propose(context, plans, context.contract_folder if source else folder)
        self.commands = [as_text(plan.command) for plan in plans]
        self._names_command = len(plans) == 1 and plans[0].folder == folder
        self.contract = repository.root / (source or os.path.join(folder, CONTRACT_FILE))

    def plan_contract(self) -> list[FileChange]:
        """One that exists is the person's, and is left alone."""
        if os.path.lexists(self.contract):
            return []
        line = '# command = ""          # default: detected at the base'
        if self._names_command:
            line = tomlkit.dumps({"command": self.commands[0]}).strip()
        text = _TEMPLATE.format(command=line, steps="".join(f"{check.as_toml()}\n" for check in self.checks))
        return [FileChange(self.contract, None, text.encode(), "contract")]

    def baseline(self, wait_seconds: float) -> CheckOutcome | None:
        """None if it goes on in the background."""
        repository, worktree = self._repository, worktree_of(self._repository)
        session = Session(os.path.join(home(), "baselines", worktree.id), worktree.root)
        with session:
            session.project = str(repository.root / repository.prefix)
            now = choose_subject(repository, None)
            session_base.pin(repository, session, now.commit)
            check = DetachedCheck.of(session, now)
            check.ensure(now, os.environ)
        return check.wait(wait_seconds)

    def plan_known_failures(self, failures: dict[str, list[str]]) -> list[FileChange]:
        before = content_of(self.contract)
        document = tomlkit.parse(decode(before or b""))
        for suite, tests in failures.items():
            table = document.setdefault(MAIN_SUITE, tomlkit.table())
            table = document.get("suites", {}).get(suite, table)
            listed = table.get("known_failures", [])
            known = tomlkit.array()
            known.extend(dict.fromkeys([*([listed] if isinstance(listed, str) else listed), *tests]))
            _set_above_closing_comments(table, "known_failures", known.multiline(True))
        return [FileChange(self.contract, before, tomlkit.dumps(document).encode(), "contract")]


def _set_above_closing_comments(table: MutableMapping[str, object], key: str, value: object) -> None:
    """Comments at a table's end may be another table, which would take the new key once it is uncommented."""
    body = table.value.body if isinstance(table, Table) else []
    end = max((index + 1 for index, (name, _) in enumerate(body) if name is not None), default=0)
    closing, body[end:] = body[end:], []
    table[key] = value
    body.extend(closing)


def unrecorded_failures(outcome: CheckOutcome) -> dict[str, list[str]]:
    """By suite. Those that the contract asks to have fixed are not offered."""
    views = [SuiteView(outcome.report, suite) for suite in outcome.report.suites]
    found = {view.suite.name: [test.id for test in view.red("claim") if _may_be_recorded(view, test)] for view in views}
    return {suite: tests for suite, tests in found.items() if tests}


def _may_be_recorded(view: SuiteView, test: TestResult) -> bool:
    return not view.allowed(test) and not view.must_fix.of(test)


class Enrolment:
    """Which agents `init` has wired in this repository, and what it must remember to undo that."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._file = worktree_of(repository).enrolment_file
        stored = read_json(self._file)
        self.agents: list[str] = [agent for agent in AGENTS if agent in stored.get("agents", ())]
        self._contracts: dict[str, str] = stored.get("contracts", {})  # those that `init` wrote, with their digests

    def plan_wiring(self, agents: Sequence[str]) -> list[FileChange]:
        dialects = [dialect_named(agent) for agent in agents]
        edits = [agent_settings.wire(dialect, self.settings_file(dialect)) for dialect in dialects]
        in_the_worktree = [self.settings_file(dialect) for dialect in dialects if not dialect.serves_every_repository]
        if any(Git(self._repository.root).ask("check-ignore", "-q", str(f)) is None for f in in_the_worktree):
            edits.append(self._exclusion(wanted=True))
        return agent_settings.effective(edits)

    def plan_undoing(self, agents: Sequence[str]) -> list[FileChange]:
        """With no agent named: every agent, and a contract that is as `init` wrote it and not committed."""
        edits = []
        for dialect in map(dialect_named, agents or self.agents or ["claude"]):
            if not (dialect.serves_every_repository and self._used_elsewhere(dialect.name)):
                files = {Path(dialect.settings_file(str(root))) for root in self._repository.worktrees}
                edits += [agent_settings.unwire(dialect, file, _original(file)) for file in sorted(files)]
            if not dialect.serves_every_repository:
                edits.append(self._exclusion(wanted=False))
        written = [] if agents else [Path(name) for name in self._contracts]
        edits += [FileChange(file, content_of(file), None, "contract") for file in written if self._is_still_ours(file)]
        return agent_settings.effective(edits)

    def carry_out(self, edits: Sequence[FileChange], agents: Sequence[str]) -> None:
        """`agents` are those that are wired afterwards."""
        for edit in edits:
            if edit.kind == "contract":
                if edit.after and (edit.before is None or self._is_still_ours(edit.file)):
                    self._contracts[str(edit.file)] = sha256(edit.after)
            elif edit.kind == "hooks":
                _remember_original(edit)
        self.agents = [agent for agent in AGENTS if agent in agents]
        state = {"agents": self.agents, "contracts": self._contracts, "git": str(self._repository.common_folder)}
        write_json(self._file, state | {"root": str(self._repository.root)})
        agent_settings.apply(edits)

    def settings_file(self, dialect: Dialect) -> Path:
        return Path(dialect.settings_file(str(self._repository.root)))

    def _exclusion(self, *, wanted: bool) -> FileChange:
        file = self._repository.common_folder / "info/exclude"
        before = content_of(file)
        rest = (before or b"").replace(_EXCLUDED, b"")
        if wanted:
            rest += (b"\n" if rest and not rest.endswith(b"\n") else b"") + _EXCLUDED
        return FileChange(file, before, rest if rest or before else before, "exclusion")

    def _is_still_ours(self, file: Path) -> bool:
        content = content_of(file)
        is_unchanged = content is not None and sha256(content) == self._contracts.get(str(file))
        return is_unchanged and not Git(file.parent).ask("ls-files", "--", file.name)

    def _used_elsewhere(self, agent: str) -> bool:
        files = (file for file in Path(home(), "repositories").glob("*/enrolment.json") if str(file) != self._file)
        others = (read_json(str(file)) for file in files)
        return any(agent in other.get("agents", ()) and os.path.isdir(other.get("git", "")) for other in others)


def _backup_of(file: Path) -> str:
    return os.path.join(home(), "originals", f"{short_hash(str(file))}.json")


def _remember_original(edit: FileChange) -> None:
    if not _has_our_hooks(edit.before):
        content = None if edit.before is None else base64.b64encode(edit.before).decode()
        write_json(_backup_of(edit.file), {"content": content})
    elif not _has_our_hooks(edit.after):
        Path(_backup_of(edit.file)).unlink(missing_ok=True)


def _has_our_hooks(content: bytes | None) -> bool:
    found = agent_settings.parse(content or b"", "")
    return agent_settings.unwired(found) != found


def _original(file: Path) -> bytes | None:
    content = read_json(_backup_of(file)).get("content")
    return None if content is None else base64.b64decode(content)

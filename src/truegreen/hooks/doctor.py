"""`doctor`'s checks. Each fault comes with its remedy, and none stops the checks that do not depend on it."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from truegreen.contract.commands import as_text
from truegreen.engine.environments import Environments
from truegreen.engine.request import Context
from truegreen.engine.suites import Plan, plan_suites
from truegreen.files.state_folder import home_folder
from truegreen.git.command import Git
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.hooks import agent_settings
from truegreen.hooks.agent_settings import content_of
from truegreen.hooks.contract import context_of
from truegreen.hooks.dialects import AGENTS, Dialect, Payload, dialect_named
from truegreen.hooks.install import Enrolment
from truegreen.hooks.pauses import paused_since
from truegreen.ledger.database import Ledger
from truegreen.ledger.integrity import check_integrity
from truegreen.masking.masker import masked_error
from truegreen.process import sandbox
from truegreen.records.errors import CannotMeasure
from truegreen.verifier.reading import locks

_OLDEST_GIT = (2, 29)
_HOOK_SECONDS = 60


class Result(Struct, frozen=True):
    topic: str
    state: Literal["ok", "warning", "fault"]
    found: str
    remedy: str = ""


def diagnose(folder: Path) -> list[Result]:
    return [
        *_guarded("git", _in_the_repository, folder.absolute()),
        *_containment(),
        *_guarded("ledger", _ledger),
    ]


def _guarded(topic: str, check: Callable[..., Iterator[Result]], *arguments: object) -> Iterator[Result]:
    try:
        yield from check(*arguments)
    except (CannotMeasure, OSError) as error:
        fault = masked_error(error)
        topic = "contract" if fault.rule.startswith("contract.") else topic
        if topic == "ledger" or not fault.rule.startswith("ledger."):
            yield Result(topic, "fault", fault.problem, fault.next_step)


def _in_the_repository(folder: Path) -> Iterator[Result]:
    version = Git(folder).text("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        yield Result("git", "fault", f"{version} is too old.", "Install git 2.29 or later.")
        return
    with Repository(folder, home_folder()) as repository:
        yield Result("git", "ok", f"{version}, in {repository.root}")
        if repository.shallow:
            yield Result("git", "warning", "The clone is shallow, so a base may be missing.", "git fetch --unshallow")
        yield from _guarded("runner", _suites, repository)
        yield from _hooks(repository)


def _suites(repository: Repository) -> Iterator[Result]:
    with context_of(repository, choose_subject(repository, None).commit) as context:
        yield Result("contract", "ok", context.contract.source if context.contract else "none, which is allowed")
        for plan in plan_suites(context):
            yield Result("runner", "ok", f"{plan.runner.name}: {as_text(plan.command)}")
            yield from _guarded("environment", _environment, context, plan)


def _environment(context: Context, plan: Plan) -> Iterator[Result]:
    locks(context, plan)  # for the contract's globs, which it checks
    toolchain = Environments(context, plan).of(context.head).toolchain
    yield Result("environment", "ok", f"{toolchain.description}, in {toolchain.location}")


def _containment() -> Iterator[Result]:
    if mechanism := sandbox.mechanism():
        reason = sandbox.why_unavailable() if mechanism == "landlock" else ""
        yield Result("containment", "ok", f"{mechanism} works" + (f"; {reason}" if reason else ""))
    else:
        remedy = "On Linux, install bubblewrap or enable Landlock. Until then, absolute paths are not protected."
        yield Result("containment", "warning", f"No sandbox works here; {sandbox.why_unavailable()}.", remedy)


def _hooks(repository: Repository) -> Iterator[Result]:
    enrolment = Enrolment(repository)
    if not enrolment.agents:
        yield Result("hooks", "warning", "No agent is wired.", f"Run `truegreen init --agent {'|'.join(AGENTS)}`.")
    for dialect in map(dialect_named, enrolment.agents):
        yield from _guarded("hooks", _wiring, dialect, enrolment.settings_file(dialect), repository)
    if since := paused_since(repository):
        yield Result("hooks", "warning", f"Paused since {since}.", "Run `truegreen pause --resume`.")


def _wiring(dialect: Dialect, file: Path, repository: Repository) -> Iterator[Result]:
    found, root = _settings_in(str(file)), repository.root
    commands = agent_settings.our_commands(found, dialect)
    remedy = f"Run `truegreen init --agent {dialect.name}`."
    if missing := [event for event, each in commands.items() if not each]:
        yield Result("hooks", "fault", f"{file} has no truegreen hook for {', '.join(missing)}.", remedy)
    elif found.get("disableAllHooks") or found.get("hooksConfig") == {"enabled": False}:
        yield Result("hooks", "fault", f"{file} switches all hooks off.", "Remove that setting.")
    elif complaint := _complaint_of(next(iter(commands.values()))[0], root):
        yield Result("hooks", "fault", f"The command in {file} does not run: {complaint}", remedy)
    elif skipped := dialect.why_skipped(str(root / repository.prefix), _settings_in):
        yield Result("hooks", "fault" if skipped.for_certain else "warning", skipped.problem, skipped.remedy)
    else:
        yield Result("hooks", "ok", f"{dialect.title}, in {file}", dialect.after_wiring)


def _settings_in(file: str) -> Payload:
    return agent_settings.parse(content_of(Path(file)) or b"", file)


def _complaint_of(command: str, root: Path) -> str:
    """Run it as the agent would, on an event that means nothing, and with a bare PATH."""
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command.removesuffix(" || true")],
            cwd=root,
            env={**os.environ, "PATH": os.defpath},
            input=json.dumps({"hook_event_name": "truegreen doctor"}),
            capture_output=True,
            errors="replace",
            timeout=_HOOK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_HOOK_SECONDS} seconds."
    return (done.stderr.strip()[-300:] or f"exit status {done.returncode}.") if done.returncode else ""


def _ledger() -> Iterator[Result]:
    with Ledger(home_folder()) as ledger:
        integrity = check_integrity(ledger)
    for finding in integrity.findings:
        yield Result("ledger", "fault", f"{ledger.file}: {finding.summary}: {finding.observed}", finding.next_step)
    if not integrity.findings:
        yield Result("ledger", "ok", f"{ledger.file}; entries checked: {integrity.entries}")

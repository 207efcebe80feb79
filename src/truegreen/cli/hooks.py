"""The commands that put truegreen into an agent's loop: `init`, `doctor`, `pause`, `hook` and `mcp`."""

import difflib
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from truegreen.cli.hook import IF_WIRED, run_hook
from truegreen.files.state_folder import home_folder
from truegreen.git.repository import Repository
from truegreen.hooks import messages
from truegreen.hooks.agent_settings import FileChange, installed_agents, launcher
from truegreen.hooks.dialects import AGENTS, dialect_named
from truegreen.hooks.doctor import diagnose
from truegreen.hooks.install import Enrolment, Survey, unrecorded_failures
from truegreen.hooks.pauses import switch
from truegreen.hooks.records import CheckOutcome
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import EXIT_CODES
from truegreen.records.runs import count
from truegreen.render.phrases import check_in_words, counts_in_words
from truegreen.render.text import one_line, printable
from truegreen.rules.wording import plural, some

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}
_LINES_OF_A_CHECK = 20
_LONGEST_REASON = 1000
_PURPOSES = {"hooks": "hooks", "contract": "the contract", "exclusion": "keeps personal settings out of git"}


@click.command("init")
@click.option("--agent", "agents", multiple=True, type=click.Choice(AGENTS), help="Repeatable. Default: those found.")
@click.option("--record-failures", is_flag=True, help="List the tests that already fail in the contract, unasked.")
@click.option(
    "--wait",
    type=click.FloatRange(0),
    default=20,
    show_default=True,
    metavar="SECONDS",
    help="After this, the baseline goes on in the background.",
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--undo", is_flag=True, help="Take out what init put in; with --agent, only that agent's hooks.")
def init_command(agents: tuple[str, ...], record_failures: bool, wait: float, dry_run: bool, undo: bool) -> None:
    """Have your coding agent's work checked whenever it stops.

    \b
    Examples:
      truegreen init
      truegreen init --agent claude --agent codex
      truegreen init --undo
    """
    agents = tuple(dict.fromkeys(agents))
    with Repository(Path.cwd(), home_folder()) as repository:
        enrolment = Enrolment(repository)
        if undo:
            remaining = [agent for agent in enrolment.agents if agents and agent not in agents]
            _carry_out(enrolment, enrolment.plan_undoing(agents), remaining, dry_run=dry_run)
            _say("" if dry_run else f"Wired now: {_titles(remaining)}.")
            return
        project = Survey(repository)
        _say(f"Tests: {'; '.join(project.commands) or project.problem}")
        for check in project.checks:
            _say(check.in_words(is_written=not project.contract.exists()))
        chosen = agents or enrolment.agents or _choose(installed_agents(repository.root))
        edits = [*project.plan_contract(), *enrolment.plan_wiring(chosen)]
        _carry_out(enrolment, edits, [*enrolment.agents, *chosen], dry_run=dry_run)
        if dry_run:
            return
        if project.commands:
            _baseline(project, enrolment, wait, record=record_failures)
        _next_steps(chosen)


def _choose(found: Sequence[str]) -> list[str]:
    return [a for a in found if not _has_terminal() or click.confirm(f"Wire {dialect_named(a).title}?", default=True)]


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _carry_out(enrolment: Enrolment, edits: Sequence[FileChange], agents: Sequence[str], *, dry_run: bool) -> None:
    if not dry_run:
        enrolment.carry_out(edits, agents)
    for edit in edits:
        verb = "create" if edit.before is None else "remove" if edit.after is None else "change"
        _say(f"{f'Would {verb}' if dry_run else f'{verb.title()}d'} {edit.file} ({_PURPOSES[edit.kind]}).")
        if dry_run:
            old, new = ((text or b"").decode(errors="replace").splitlines() for text in (edit.before, edit.after))
            _say("\n".join(f"    {line}" for line in list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]))
    _say("" if edits else "No file needs to change.")


def _baseline(project: Survey, enrolment: Enrolment, wait: float, *, record: bool) -> None:
    _say("Running the baseline.")
    outcome = project.baseline(float("inf") if record else wait)
    if outcome is None:
        _say("It goes on in the background. Run `truegreen init` again later to see failures that are already there.")
        return
    _describe(outcome)
    failures = unrecorded_failures(outcome)
    if not (names := [test for tests in failures.values() for test in tests]):
        return
    _say(f"{plural(len(names), 'test')} already red: {some(names, most=5)}.")
    if record or (_has_terminal() and click.confirm("Record that, so that no agent is held to it?")):
        _carry_out(enrolment, project.plan_known_failures(failures), enrolment.agents, dry_run=False)
    else:
        _say("Red is red until it is fixed, or recorded with `truegreen init --record-failures`.")


def _describe(outcome: CheckOutcome) -> None:
    report = outcome.report
    if head_runs := [run for suite in report.suites if (run := report.run(suite.name, "claim"))]:
        _say(f"Baseline: {counts_in_words(count(test for run in head_runs for test in run.tests))}.")
    for check in report.checks:
        if check.run and check.fails_at_base:
            _say(f"Check {check.name} already fails. An agent is held only to new problems. Its output ends:")
            _say("\n".join(f"    {line}" for line in check.run.log_tail.strip().splitlines()[-_LINES_OF_A_CHECK:]))
        else:
            _say(f"Check {check_in_words(check)}.")
    for finding in outcome.findings:
        if not finding.rule.startswith(
            ("tests.failed", "contract.must_fix", "held_out.failed", "check.failed_at_base_too")
        ):
            _say(f"{messages.in_brief(finding)}.")


def _next_steps(agents: Sequence[str]) -> None:
    if not agents:
        _say(f"No agent is wired. Name one with --agent: {', '.join(AGENTS)}.")
        return
    _say(f"Wired: {_titles(agents)}. Start a new session; `truegreen doctor` checks the set-up.")
    for agent in agents:
        _say(dialect_named(agent).after_wiring)
    _say(f"To add the MCP server, give your agent this command: {shlex.join([*launcher(), 'mcp'])}")


def _titles(agents: Sequence[str]) -> str:
    return ", ".join(dialect_named(agent).title for agent in agents) or "no agent"


def _say(text: str) -> None:
    if text:
        click.echo(printable(text))


@click.command("doctor")
def doctor_command() -> int:
    """Check git, the tests' environment, the hooks and the ledger.

    It exits with 2 if it finds a fault, and with 0 if it finds none or only warnings.

    \b
    Example:
      truegreen doctor
    """
    results = diagnose(Path())
    for result in results:
        state = click.style(f"{result.state:<8}", fg=_COLOURS[result.state])
        click.echo(f"{state}{result.topic:<13}{one_line(result.found)}")
        if result.remedy:
            click.echo(f"{'':<21}{one_line(result.remedy)}")
    return EXIT_CODES["error"] if any(result.state == "fault" for result in results) else 0


@click.command("pause")
@click.option("--resume", is_flag=True, help="Switch them on again.")
@click.option("--reason", default="", metavar="TEXT", help="Why, for the record.")
def pause_command(resume: bool, reason: str) -> None:
    """Switch the hooks off in this repository, on the record.

    \b
    Examples:
      truegreen pause
      truegreen pause --resume
    """
    if len(reason) > _LONGEST_REASON:
        raise click.UsageError(f"The reason may have {_LONGEST_REASON} characters at most.")
    changed = switch(Path(), paused=not resume, reason=reason)
    if resume:
        click.echo("The hooks are on again." if changed else "The hooks were not paused.")
    else:
        click.echo(f"The hooks {'are' if changed else 'were already'} paused. `truegreen pause --resume` ends that.")


# This command is here for the help alone: `__main__` sends the real calls straight to `run_hook`.
@click.command("hook")
@click.argument("agent", type=click.Choice(AGENTS))
@click.option(IF_WIRED, is_flag=True, help="Do nothing in a repository where `init` has not wired this agent.")
def hook_command(agent: str, if_wired: bool) -> int:
    """Answer one of an agent's hook events, read from standard input.

    The agent calls this, as `truegreen init` set it up.

    \b
    Example:
      truegreen hook claude < event.json
    """
    return run_hook([agent, *([IF_WIRED] if if_wired else [])])


@click.command("mcp")
def mcp_command() -> None:
    """Serve `verify` to an agent over MCP, on standard input and output.

    \b
    Example:
      truegreen mcp
    """
    try:
        from truegreen.mcp.server import build_server
    except ImportError as error:
        raise CannotMeasure.without_extra("mcp", error) from error
    build_server(Path()).run()

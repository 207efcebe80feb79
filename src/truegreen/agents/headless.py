"""How to start a coding agent without a terminal, and what its command line asks for."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from truegreen.records.strength import Accepted, Observed, Provenance, Reported, Requested, Setting
from truegreen.records.transcripts import Transcript

PROMPT, MODEL = "{prompt}", "{model}"

# Each prints a JSON stream. Without `{prompt}`, the prompt comes on standard input. A new checkout is a folder that
# Gemini and Cursor have not been told to trust, and they refuse to start in one without a terminal.
_CURSOR = ("cursor-agent -p {prompt} --output-format stream-json --trust", "--force", "--mode ask")
_PRESETS = {  # the command; what lets it edit; what keeps it to reading
    "claude": ("claude -p --output-format stream-json --verbose", "--permission-mode acceptEdits", ""),
    "codex": ("codex exec --json", "--sandbox workspace-write", "--sandbox read-only"),
    "gemini": ("gemini -p {prompt} --output-format stream-json --skip-trust", "--approval-mode auto_edit", ""),
    "cursor": _CURSOR,
    "cursor-agent": _CURSOR,
    "copilot": ("copilot -p {prompt} --output-format json", "--allow-all-tools", ""),
}
# Without a terminal, these two refuse every command that no rule allows. The other presets may run commands anyway.
_ALLOWS = {"claude": ("--allowedTools", "Bash({}:*)"), "gemini": ("--allowed-tools", "run_shell_command({})")}
_LONG_FLAGS = {
    "--model": "model",
    "--effort": "effort",
    "--reasoning-effort": "effort",
    "--permission-mode": "approval",
    "--approval-mode": "approval",
    "--ask-for-approval": "approval",
}
# These mean something else to other programs: `python -m`, or Gemini's `--sandbox`, which takes no value.
_OWN_FLAGS = {
    "codex": {"-m": "model", "-s": "sandbox", "--sandbox": "sandbox", "-a": "approval"},
    "gemini": {"-m": "model"},
}
_CODEX_SETTINGS = {
    "model": "model",
    "model_reasoning_effort": "effort",
    "sandbox_mode": "sandbox",
    "approval_policy": "approval",
}


def headless_command(
    words: Sequence[str], model: str, *, read_only: bool = False, tests: Sequence[str] = ()
) -> tuple[str, ...]:
    """An agent's bare name stands for its preset, which may run the commands in `tests`. Any other is run as typed."""
    if len(words) == 1 and words[0] in _PRESETS:
        start, editing, reading = _PRESETS[words[0]]
        flag, rule = _ALLOWS.get(words[0], ("", ""))
        allowed = [word for test in tests for word in (flag, rule.format(test))] if flag else []
        words = [*f"{start} {reading if read_only else editing}".split(), *allowed]
    command = tuple(word.replace(MODEL, model) if model else word for word in words)
    if model and PurePath(command[0]).name in _PRESETS and "model" not in dict(_flags(command)):
        return (*command, "--model", model)
    return command


def provenance_of(
    command: Sequence[str], model: str, transcripts: Sequence[Transcript], source: str = "--model"
) -> Provenance:
    """An agent's output passes through the agent, so nothing in it is ever `effective`."""
    requested = dict(_flags(command)) | ({"model": Requested(model, source)} if model else {})
    observed: dict[str, dict[Observed, None]] = {name: {} for name in Provenance().settings}
    for transcript in transcripts:
        for seen in transcript.settings:
            rung = Reported if seen.origin == "provider" else Accepted
            observed[seen.name][rung(seen.value, f"{transcript.agent}'s {seen.field}")] = None
    return Provenance(**{name: Setting(requested.get(name), tuple(seen)) for name, seen in observed.items()})


def _flags(command: Sequence[str]) -> Iterator[tuple[str, Requested]]:
    agent = PurePath(command[0]).name
    flags = _LONG_FLAGS | _OWN_FLAGS.get(agent, {})
    for word, following in zip(command, [*command[1:], ""], strict=True):
        flag, has_value, value = word.partition("=")
        value = value if has_value else following
        if flag in flags and value:
            yield flags[flag], Requested(value, flag)
        elif agent == "codex" and flag in ("-c", "--config"):
            key, _, value = value.partition("=")
            if key in _CODEX_SETTINGS:
                yield _CODEX_SETTINGS[key], Requested(value.strip("\"'"), f"{flag} {key}")

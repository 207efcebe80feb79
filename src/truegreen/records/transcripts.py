"""What an agent's own log says happened. The agent can write to that log, so it proves nothing."""

from typing import Literal

from msgspec import Struct

Agent = Literal["claude", "codex", "gemini", "cursor", "copilot"]
SettingName = Literal["model", "effort", "sandbox", "approval"]

# `echo`: the tool repeats what it was asked for. `provider`: metadata of the provider's reply.
Origin = Literal["echo", "provider"]


class Command(Struct, frozen=True, tag="command"):
    """A shell command. `exit_code` is None unless the log really establishes it."""

    text: str
    exit_code: int | None = None
    output: str = ""  # its end, when it is long


class Edit(Struct, frozen=True, tag="edit"):
    """A file that one of the agent's editing tools wrote or removed."""

    path: str


Event = Command | Edit


class LoggedSetting(Struct, frozen=True):
    name: SettingName
    value: str
    field: str  # where in the log it stood
    origin: Origin = "echo"


class Usage(Struct, frozen=True):
    """None means that the log does not say. Input includes cached tokens, and output includes reasoning."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost_usd: float | None = None


class Transcript(Struct, frozen=True, kw_only=True):
    agent: Agent | None = None  # None for plain text
    form: Literal["text", "stream", "saved"] = "text"
    final_message: str = ""  # what was said after the last prompt and the last tool call
    events: tuple[Event, ...] = ()
    settings: tuple[LoggedSetting, ...] = ()  # each distinct one, in order of first appearance
    usage: Usage = Usage()
    complete: bool = True  # the last turn reached its end, and the last line is whole
    error: str = ""  # why the agent's tool says that the last turn failed
    unreadable_lines: int = 0

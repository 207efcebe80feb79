"""What a hook receives and answers, whichever agent calls it.

A dialect translates, and decides nothing. Each agent has one module here with a `Dialect`, and its name in `AGENTS`.
A hook runs before every edit, so these modules import nothing heavier than `json`.
"""

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Literal

    Kind = Literal["start", "prompt", "tool", "response", "stop", "other"]
    Payload = dict[str, Any]
else:
    Kind, Payload = str, dict

AGENTS = ("claude", "codex", "gemini", "cursor", "copilot")
# The longest that a contract may let a stop wait, and a minute for our own work.
TIMEOUT_SECONDS = 600


class Event:
    """Read tolerantly: a field that is missing, null or of another type is empty."""

    def __init__(self, kind: Kind, payload: Payload) -> None:
        self.kind = kind
        self.session = text(payload, "session_id", "sessionId")
        self.folder = text(payload, "cwd")
        self.transcript = text(payload, "transcript_path", "transcriptPath")
        self.message = text(payload, "last_assistant_message")
        self.prompt = text(payload, "prompt")
        self.tool = text(payload, "tool_name", "toolName")
        self.tool_input: object = payload.get("tool_input", payload.get("toolArgs"))
        # Agents keep adding ways to go on from earlier work (resume, compact, fork), so the others are listed.
        self.source = text(payload, "source") if kind == "start" else ""
        self.resumed = self.source not in ("", "startup", "new", "clear")
        self.continued = payload.get("stop_hook_active") is True  # a hook has sent the agent back in this turn
        self.still_working = False  # something of the agent's has been editing, or may edit, between its turns
        self.roots: list[str] = []  # the folders of an editor's workspace


class Reply:
    def __init__(self, *, refusal: str = "", notice: str = "", context: str = "", urgent: bool = False) -> None:
        self.refusal = refusal  # for the agent: why it may not stop, or not make this call
        self.notice = notice  # for the person
        self.context = context  # for the agent, without holding it up
        self.urgent = urgent  # without the notice, the person would take an unchecked "done" for a checked one


class Skipped:
    def __init__(self, problem: str, remedy: str, *, for_certain: bool) -> None:
        self.problem, self.remedy, self.for_certain = problem, remedy, for_certain


class Dialect:
    """The form that Claude Code began and others follow. Each agent overrides what it does differently."""

    name: str
    title: str
    events: dict[str, Kind]  # those that `init` wires, by the agent's names
    edit_tools = ""  # a pattern for the tools that can write files
    tells_person: tuple[Kind, ...] = ("start", "prompt", "tool", "stop")
    tells_agent: tuple[Kind, ...] = ("start", "prompt")
    fails_closed = False  # a hook that cannot start would block the agent
    serves_every_repository = True  # its personal settings are the user's, not one project's
    after_wiring = ""  # what the person still has to do
    sends_the_whole_turn = False  # at a stop, in place of the final message
    subagents_have_own_ids = False  # and nothing in their tool calls names the session that they work for

    def settings_file(self, root: str) -> str:
        raise NotImplementedError

    def empty_settings(self) -> Payload:
        return {}

    def why_skipped(self, folder: str, read: "Callable[[str], Payload]") -> "Skipped | None":
        """Why the agent would run no hook if it started in this folder. `read` gives the content of a settings file."""
        return None

    def entry(self, kind: Kind, command: str) -> Payload:
        return {**self._matcher(kind), "hooks": [self._handler(command)]}

    def read(self, payload: Payload) -> Event:
        return Event(self.events.get(text(payload, "hook_event_name"), "other"), payload)

    def write(self, kind: Kind, reply: Reply) -> str:
        answer: Payload = {"systemMessage": reply.notice} if reply.notice else {}
        specific = {"additionalContext": reply.context} if reply.context else {}
        if reply.refusal and kind == "tool":
            specific |= {"permissionDecision": "deny", "permissionDecisionReason": reply.refusal}
        elif reply.refusal:
            answer |= {"decision": "block", "reason": reply.refusal}
        if specific:
            name = next(name for name, its_kind in self.events.items() if its_kind == kind)
            answer["hookSpecificOutput"] = {"hookEventName": name, **specific}
        return json.dumps(answer) if answer else ""

    def _matcher(self, kind: Kind) -> Payload:
        return {"matcher": self.edit_tools} if kind == "tool" and self.edit_tools else {}

    def _handler(self, command: str) -> Payload:
        return {"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}


def text(payload: Payload, *names: str) -> str:
    return next((value for name in names if isinstance(value := payload.get(name), str) and value), "")


def users_folder(variable: str, usual: str) -> str:
    return os.environ.get(variable) or os.path.expanduser(usual)


def dialect_named(agent: str) -> Dialect:
    dialect: Dialect = __import__(f"truegreen.hooks.dialects.{agent}", fromlist=["DIALECT"]).DIALECT
    return dialect


def sender_of(payload: Payload, called_as: str) -> str:
    """Cursor and Copilot also run the hooks in Claude Code's settings, with payloads of their own."""
    if called_as != "claude":
        return called_as
    if "conversation_id" in payload or "cursor_version" in payload:
        return "cursor"
    transcript = str(payload.get("transcript_path") or "events.jsonl")
    is_copilots = "sessionId" in payload or ("timestamp" in payload and transcript.endswith("events.jsonl"))
    return "copilot" if is_copilots else called_as

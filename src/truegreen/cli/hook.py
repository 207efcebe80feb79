"""`truegreen hook`, without click: one event from standard input, one answer in the agent's dialect.

Agents read exit status 2 as "block", and some any status but 0. So whatever goes wrong with an event, the
status is 0 and the person is told that nothing was verified.
"""

import json
import os
import sys

from truegreen.files import bounded
from truegreen.hooks.dialects import AGENTS, Dialect, Event, Kind, Payload, Reply, dialect_named, sender_of
from truegreen.hooks.events import answer
from truegreen.hooks.locations import Worktree
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.records.text import decode

IF_WIRED = "--if-wired"


def run_hook(arguments: list[str]) -> int:
    called_as = next((word for word in arguments if word in AGENTS), None)
    if called_as is None or sys.stdin is None or sys.stdin.isatty():
        print(f"Usage: truegreen hook {{{','.join(AGENTS)}}} < EVENT.json. `truegreen init` wires it.", file=sys.stderr)
        return 1
    dialect = dialect_named(called_as)
    kind: Kind = "other"
    try:
        payload = _read_payload()
        dialect = dialect_named(sender_of(payload, called_as))
        event = dialect.read(payload)
        kind = event.kind
        reply = _answer(dialect, event, called_as, only_if_wired=IF_WIRED in arguments)
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("TRUEGREEN_DEBUG") == "hook":
            raise
        reply = Reply() if kind == "tool" else Reply(notice=f"truegreen: not verified. {_in_words(error)[:500]}")
    _print(dialect.write(kind, _safe(reply)), "" if kind in dialect.tells_person else reply.notice)
    return 0


def _answer(dialect: Dialect, event: Event, called_as: str, *, only_if_wired: bool) -> Reply:
    """An agent that runs Claude Code's hooks as well as its own gets one answer, from its own."""
    is_foreign = dialect.name != called_as

    def is_served(worktree: Worktree) -> bool:
        if is_foreign:
            return worktree.is_wired_for(called_as) and not worktree.is_wired_for(dialect.name)
        return not only_if_wired or worktree.is_wired_for(called_as)

    if event.roots and event.kind != "other":
        from truegreen.hooks import workspace

        if places := workspace.places_in(event, is_served):
            return workspace.answer_each(dialect, event, places)
    return answer(dialect, event, only_if_wired=only_if_wired, only_if_unwired=is_foreign)


def _read_payload() -> Payload:
    data = bounded.read_stream(sys.stdin.buffer, limits.HOOK_EVENT, "The agent's event")
    try:
        payload = json.loads(decode(data, "replace"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise CannotMeasure("hook.event", "The agent's event is not a JSON object.", limits.HOOK_EVENT.next_step)
    return payload


def _in_words(error: BaseException) -> str:
    from truegreen.masking.masker import Masker

    error = CannotMeasure.from_system(error) if isinstance(error, OSError) else error
    return Masker.here().text(str(error) if isinstance(error, CannotMeasure) else f"{type(error).__name__}: {error}.")


def _safe(reply: Reply) -> Reply:
    if reply.refusal or reply.notice or reply.context:
        from truegreen.render.text import printable

        reply.refusal, reply.notice, reply.context = map(printable, (reply.refusal, reply.notice, reply.context))
    return reply


def _print(output: str, log: str) -> None:
    try:
        if log:
            os.write(2, f"{log}\n".encode(errors="replace"))
        if output:
            print(output, flush=True)
    except OSError:  # the agent has gone, and Python would complain again when it flushes at exit
        os._exit(0)

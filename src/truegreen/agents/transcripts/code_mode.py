"""Codex's code mode, in which the model calls its tools from a JavaScript program. The program is only ever read.

    const run = await tools.exec_command({cmd: "pytest -q"});
    text(run);

The log holds the program and whatever it chose to print. So a command is known only if it is written out, and its exit
code only if the program printed one whole result for each command.
"""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from truegreen.agents.transcripts.draft import MAX_OUTPUT, edited_paths, int_at, text_at
from truegreen.leads.parsing import parse
from truegreen.records.transcripts import Command, Edit, Event

if TYPE_CHECKING:
    from tree_sitter import Node

_SHELLS = (b"tools.exec_command", b"tools.shell_command", b"tools.shell")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_RESULT = re.compile(r'\{\s*"(?:chunk_id|wall_time_seconds|exit_code|session_id|original_token_count|output)"')
_MOST_RESULTS = 200


def events_of(program: str, printed: str) -> list[Event]:
    """`printed` is empty until the program has answered."""
    nodes = list(_descendants(parse("js", program.encode())))
    constants = {_field(n, "name"): n.child_by_field_name("value") for n in nodes if n.type == "variable_declarator"}
    calls = sorted((node for node in nodes if node.type == "call_expression"), key=lambda node: node.end_byte)
    outcomes = iter(_outcomes(printed, sum(_field(call, "function") in _SHELLS for call in calls)))
    events: list[Event] = []
    for call in calls:
        arguments = call.child_by_field_name("arguments")
        first = arguments.named_child(0) if arguments and arguments.named_child_count else None
        if _field(call, "function") in _SHELLS:
            code, output = next(outcomes)
            if command := _command(first, constants):
                events.append(Command(command, code, output[-MAX_OUTPUT:]))
        elif _field(call, "function") == b"tools.apply_patch" and "apply_patch verification failed" not in printed:
            events += map(Edit, edited_paths(_string(first, constants)))
    return events


def _descendants(root: "Node") -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def _field(node: "Node", name: str) -> bytes:
    return (child.text or b"") if (child := node.child_by_field_name(name)) else b""


def _command(options: "Node | None", constants: "dict[bytes, Node | None]") -> str:
    options = constants.get(options.text or b"", options) if options else None
    for member in options.named_children if options and options.type == "object" else ():
        if (_field(member, "key") or member.text or b"").strip(b"\"'") in (b"cmd", b"command"):
            return _string(member.child_by_field_name("value") or member, constants)
    return ""


def _string(node: "Node | None", constants: "dict[bytes, Node | None]") -> str:
    """The text of a literal, or of a name for one. Empty if it is computed."""
    node = constants.get(node.text or b"", node) if node else None
    if node is None or node.type not in ("string", "template_string"):
        return ""
    if any(part.type == "template_substitution" for part in node.named_children):
        return ""
    written = (node.text or b"").decode(errors="replace")[1:-1]
    return text_at(re.sub(r"\\(u[\da-fA-F]{4}|.)", _unescaped, written, flags=re.DOTALL))


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPES.get(escape[1], escape[1])


def _outcomes(printed: str, commands: int) -> list[tuple[int | None, str]]:
    """That the program completed says nothing of the exit code of a command."""
    body = printed.partition("Output:\n")[2].removeprefix("\n")
    results, end = [], 0
    for _ in range(_MOST_RESULTS):
        if not (start := _RESULT.search(body, end)):
            break
        try:
            result, end = json.JSONDecoder().raw_decode(body, start.start())
        except (ValueError, RecursionError):
            end = start.end()
            continue
        if "output" in result and ("exit_code" in result or "session_id" in result):
            results.append((int_at(result, "exit_code"), text_at(result, "output")))
    if len(results) == commands:
        return results
    return [(None, body if commands == 1 else "")] * commands

"""The commands of a shell script, and for each whether its failure would fail the script.

pytest || true                     lost
pytest || { cat log; exit 1; }     counts
pytest | tee log                   lost, unless the shell has `pipefail`
set +e; pytest; echo done          lost, unless the script reads `$?` and exits with it
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from truegreen.leads.parsing import parse
from truegreen.records import paths

DASH = "true dash"  # what a task's line that begins with `-` is followed by, when it is written as a script
_FAILS = re.compile(r"\b(exit|return)\b(?! +0\b)|\bfalse\b")
_HARMLESS = re.compile(r"[\s({]*(true|:|echo|printf|cat|exit +0|/(usr/)?bin/true|\w+=\S*)(?![\w-])")
_SEQUENCES = ("program", "compound_statement", "subshell", "do_group")


class Command(NamedTuple):
    words: list[str]
    folder: str  # after the `cd` commands before it
    excused_by: str


def commands(script: str, folder: str, *, stops_at_errors: bool, has_pipefail: bool) -> Iterator[Command]:
    source = script.replace("\r\n", "\n").encode(errors="replace")
    pending, has_left = [(parse("sh", source), "")], False
    while pending:
        node, back_to = pending.pop()
        if back_to:
            folder = back_to[1:]
            continue
        if node.type == "subshell":
            pending.append((node, f"/{folder}"))
        if node.type != "command":
            pending += [(child, "") for child in reversed(node.named_children)]
            continue
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = [_text(part).strip("\"'") for part in parts]
        if words[:1] == ["set"]:
            flags = " ".join(words)
            stops_at_errors = bool(re.search(r" -\w*e", flags)) or (
                stops_at_errors and not re.search(r" \+\w*e", flags)
            )
            has_pipefail = "+o pipefail" not in flags and (has_pipefail or "pipefail" in flags)
        elif words[:1] in (["cd"], ["pushd"]) and words[1:]:
            folder = paths.join(folder, words[1]) if not re.match(r"[$/~-]", words[1]) else ""
        elif words[:1] == ["exit"]:
            has_left |= node.parent is not None and node.parent.type == "program"
        elif words:
            rest = source[node.end_byte :].decode(errors="replace")
            excuse = _excuse(node, rest, stops_at_errors=stops_at_errors, has_pipefail=has_pipefail)
            yield Command(words, folder, "the script exits before it" if has_left else excuse)


def _excuse(node: Node, rest: str, *, stops_at_errors: bool, has_pipefail: bool) -> str:
    """`rest` is the script after the command. If that can end with a failure of its own, it may pass this one on."""
    is_passed_on = bool(_FAILS.search(rest))
    if is_passed_on and re.search(r"\$\?|PIPESTATUS", rest):
        return ""
    while parent := node.parent:
        after = node.next_sibling
        operator = after.type if after else ""
        if operator == "||" and after and after.next_sibling and _HARMLESS.match(other := _text(after.next_sibling)):
            if other == DASH:
                return "its line begins with `-`, which ignores a failure"
            is_noted = is_passed_on and re.search(r"\w=|>>", other)
            return "" if is_noted or _FAILS.search(other) else f"it is followed by `|| {other[:40]}`"
        if operator in ("|", "|&") and not has_pipefail:
            return "its status is lost in a pipe"
        if operator == "&" and not re.search(r"\bwait\b", rest):
            return "it runs in the background"
        is_a_condition = parent.type == "if_statement" and node in parent.children_by_field_name("condition")
        if is_a_condition:
            return "" if is_passed_on else "it is only the condition of an `if`"
        following = [each for each in parent.named_children if each.start_byte > node.start_byte]
        is_followed = parent.type in _SEQUENCES and any(each.type != "comment" for each in following)
        if is_followed and not stops_at_errors and operator != "||" and not re.search(r"\|\|", _text(node)):
            return "the shell goes on after a failure"
        node = parent
    return ""


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")

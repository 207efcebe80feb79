"""Tells a real table or chain of cases, which a test only samples, from a list of the tests' answers."""

import re
from collections.abc import Callable, Iterator
from itertools import filterfalse, islice

from truegreen.leads.answers import SpecialCase, answers_in, is_landmark
from truegreen.leads.syntax import Node
from truegreen.leads.values import SELF, resolve

# Numbers in such variables name things; they do not measure them.
_CODE = re.compile(r"(?i)code|status|errno|month|weekday|hour|port|level|version|kind|type|mode|signal|tier|zone|rank")
_NAME = re.compile(r"[^\W\d][\w ./+-]*|\.\w+|.")
_TIDIES = re.compile(r"(?i)(lower|upper|strip|trim|casefold)\w{0,30}\(\)$")
_ARITHMETIC = {"+", "-", "*", "/", "//", "%"}


def is_real_table(answer: SpecialCase, is_tested: Callable[[SpecialCase], bool]) -> bool:
    rows = [row for row in islice(_siblings(answer), 40) if row.values and not row.bounded]
    # Base cases, such as those for 0 and 1, do not make a branch for 10 part of a table.
    others = [row for row in rows if row.keys != answer.keys and not set(row.keys) <= {0, 1, 2, ""}]
    untested = len(list(islice(filterfalse(is_tested, others), 2)))
    numbers = sorted(key for row in rows for key in row.keys[:1] if not isinstance(key, str))
    is_a_range = len(numbers) > 2 and numbers[-1] - numbers[0] < len(numbers) and not answer.subjects
    if is_a_range or is_code(answer) or _is_keyword(answer) or any(map(_feeds_a_computation, _uses(answer))):
        return True
    if is_override(answer):
        return untested >= (2 if answer.subjects else 1)
    return bool(untested) or all(isinstance(key, str) and _NAME.fullmatch(key) for key in answer.keys)


def _is_keyword(answer: SpecialCase) -> bool:
    """A plain word with a meaning of its own, such as "daily". A sample's answer is made from its letters."""
    words = [key for key in answer.keys if isinstance(key, str) and re.fullmatch(r"[-/]*[a-z_]+", key)]
    if len(words) < len(answer.keys):
        return False
    word, value = words[0], answer.values[-1]
    if isinstance(value, str):
        return not (set(word[:-1]) <= set(value.lower()) and len(value) <= 2 * len(word))
    return not 0 < value <= len(word)


def is_code(answer: SpecialCase) -> bool:
    """Whether the key is a number that means something by itself: a month, a status, 100 per cent."""
    if len(answer.keys) != 1 or isinstance(answer.keys[0], str):
        return False
    return is_landmark(answer.keys[0]) or any(map(_CODE.search, {*answer.subjects, _table_name(answer.node)}))


def is_override(answer: SpecialCase) -> bool:
    """Whether the function has a general way to its result, which this answer bypasses."""
    if answer.subjects:
        return _computes_with(answer.node.inside("function"), answer.subjects - SELF, set())
    uses = [use for use in _uses(answer) if not _feeds_a_computation(use)]
    keys = {key for use in uses if (key := _key_asked_of(use)) and resolve(key).kind != "loop"}
    return any(_computes_with(key.inside("function"), frozenset(key.names()) - SELF, keys) for key in keys)


def _siblings(answer: SpecialCase) -> Iterator[SpecialCase]:
    node = answer.node
    if answer.subjects:
        nodes = (node.inside("function") or node.parent or node).own()
        return (row for part in nodes for row in answers_in(part) if row.subjects & answer.subjects)
    return (row for part in (node.parent or node).parts for row in answers_in(part))


def _table_name(row: Node) -> str:
    holder = row if row.kind == "assign" else row.inside("assign", "declare", "function")
    if not holder or holder.kind == "function":
        return ""
    return holder[0][0].name if holder[0].kind == "index" else holder[0].name


def _uses(answer: SpecialCase) -> Iterator[Node]:
    """The expressions in this file that stand for a row's table."""
    if answer.subjects or not answer.node.parent:
        return
    yield answer.node.parent
    if table := _table_name(answer.node):
        *_, root = answer.node.ancestors()
        mentions = root.walk(lambda node: table in node.text)
        yield from (node for node in mentions if node.kind in ("name", "attr") and node.name == table)


def _key_asked_of(table: Node) -> Node | None:
    outer = table.parent
    if outer and outer.kind == "index" and outer[0] is table:
        return outer[1]
    if outer and outer.kind == "op" and outer.name in ("in", "not in"):
        return outer[0]
    if outer and outer.kind == "attr" and re.match("get|has|contains", outer.name) and outer.parent:
        return outer.parent[1]
    return None


def _feeds_a_computation(table: Node) -> bool:
    """A table that is looped over, or whose values are calculated with, holds no finished answers."""
    steps = _steps_up(table, table.inside("function"))
    return any(outer.kind == "loop" or (outer.kind == "op" and outer.name in _ARITHMETIC) for outer, _ in steps)


def _computes_with(function: Node | None, subjects: frozenset[str], keys: set[Node]) -> bool:
    for use in function[1].walk() if function else ():
        named = use.kind == "name" and use.name in subjects and not _is_passed_on(use)
        if named or (use.kind == "text" and any(f"{{{subject}" in use.text for subject in subjects)):
            steps = _steps_up(use, function)
            if not any(inner in keys or _only_selects(outer, inner) for outer, inner in steps):
                return True
    return False


def _is_passed_on(use: Node) -> bool:
    outer = use.parent or use
    return outer.kind == "return" or (outer.name == "get" and outer[2] is use)


def _steps_up(node: Node, function: Node | None) -> Iterator[tuple[Node, Node]]:
    while node.parent and node.parent is not function:
        yield node.parent, node
        node = node.parent


def _only_selects(outer: Node, inner: Node) -> bool:
    """Choosing a case, tidying a name and reporting an error compute nothing."""
    if outer.kind in ("if", "switch"):
        return inner is outer[0] and (outer.kind == "switch" or any(row.keys for row in answers_in(outer)))
    if outer.kind in ("assign", "declare"):
        return inner is outer[0] or bool(_TIDIES.search(inner.text))
    return outer.kind == "raise" or (
        outer.kind == "call" and bool(re.search(r"Err|panic|warn|^log(ger|ging)?\.", outer[0].text))
    )

"""Tells a real table or chain of cases, which a test only samples, from a list of the tests' answers."""

import re
from collections.abc import Iterator
from itertools import islice

from truegreen.leads.answers import SpecialCase, answers_in
from truegreen.leads.syntax import Node
from truegreen.leads.values import SELF, resolve

# Numbers in such variables name things; they do not measure them.
_CODE = re.compile(r"(?i)code|status|errno|month|weekday|hour|port|level|version|kind|type|mode|signal|tier|zone|rank")
# Numbers that rules commonly turn on, and HTTP statuses.
_LANDMARKS = {-2, 2, 100, 360, 200, 201, 204, 301, 302, 304, 418, 422, 429, *range(400, 411), *range(500, 505)}
_LOOKS_INSIDE = re.compile(r"""(?i)["'] in |(includes|contains|(starts|ends)_?with|has(pre|suf)fix)\(""")
_NAME = re.compile(r"[-/.]*[^\W\d][\w ./+-]*|\D")
_TIDIES = re.compile(r"(?i)(lower|upper|strip|trim|casefold)\w{0,30}\(\)$")
# Words in such variables are data; in any other they are probably one of a fixed set.
_DATA = re.compile(r"(?i)([a-bs-t]|str|string|text|word|sentence|phrase|line|input|data|arr|lst|seq|grid)s?\d?")
_SWITCHES = {"true", "false", "yes", "no", "on", "off", "null", "none", "nil", "nan", "asc", "desc"}
_ARITHMETIC = {"+", "-", "*", "/", "//", "%"}


def could_be_a_sample(answer: SpecialCase) -> bool:
    """Whether the keys could be one input among many, and not a keyword, a code, a magic number or a base case."""
    if is_code(answer) or "0x" in answer.node.text.partition("\n")[0] or any(map(_feeds_a_computation, _uses(answer))):
        return False
    if _LOOKS_INSIDE.search(answer.node[0].text[:200]) and re.fullmatch(r"\S+", "".join(map(str, answer.keys))):
        return not isinstance(answer.keys[0], str)  # a word that marks many inputs
    if has_names_for_keys(answer):
        is_word = not any(isinstance(key, bool) for key in answer.keys) and not _is_keyword(answer)
        return is_word and (is_override(answer) or _asks_about_data(answer))
    if len(answer.keys) > 1 or isinstance(key := answer.keys[0], str):
        return True
    # An unbroken range is a real table, or a row of base cases if it starts where they do.
    beside = {row.keys[0] for row in rows_beside(answer)}
    is_a_range = not answer.subjects and len(beside) > 2 and bool({key - 1, key + 1} & beside)
    return key not in (1, 2) and not is_a_range and not (key < 99 and beside.issuperset(range(1, int(key))))


def has_names_for_keys(answer: SpecialCase) -> bool:
    return all(_NAME.fullmatch(str(key)) for key in answer.keys)


def _is_keyword(answer: SpecialCase) -> bool:
    """A plain word with a meaning of its own, such as "daily". A sample's answer is made from its letters."""
    word, value = max(map(str, answer.keys), key=len), answer.values[-1] if answer.values else ""
    if word.lower() in _SWITCHES or not re.fullmatch(r"[a-z_]+", word):
        return word.lower() in _SWITCHES or word.startswith(("-", "/"))
    if isinstance(value, str):
        return not (set(word[:-1]) <= set(value.lower()) and len(value) <= 2 * len(word))
    return abs(value) > len(word)


def _asks_about_data(answer: SpecialCase) -> bool:
    """Code that refuses other words knows a fixed set of them."""
    asked = {name for use in _uses(answer) if (key := _key_asked_of(use)) for name in key.names()}
    refuses = re.search(r"raise|throw|Err|panic", (answer.node.inside("function") or answer.node).text)
    return any(map(_DATA.fullmatch, asked | answer.subjects)) and not refuses and len(str(answer.keys[0])) > 1


def is_code(answer: SpecialCase) -> bool:
    """Whether the key is a number that means something by itself: a month, a status, 100 per cent."""
    if len(answer.keys) > 2 or isinstance(key := answer.keys[0], str):
        return False
    names = {*answer.subjects, _table_name(answer.node)}
    return (len(answer.keys) == 1 and key in _LANDMARKS) or any(map(_CODE.search, names))


def is_override(answer: SpecialCase) -> bool:
    """Whether the function has a general way to its result, which this answer bypasses."""
    if answer.subjects:
        return _computes_with(answer.node.inside("function"), answer.subjects - SELF, set())
    uses = [use for use in _uses(answer) if not _feeds_a_computation(use)]
    keys = {key for use in uses if (key := _key_asked_of(use)) and resolve(key).kind != "loop"}
    return any(_computes_with(key.inside("function"), frozenset(key.names()) - SELF, keys) for key in keys)


def rows_beside(answer: SpecialCase) -> list[SpecialCase]:
    """The first rows of its table, or the first cases in its function that ask about the same variables."""
    node = answer.node
    nodes = (node.inside("function") or node.parent or node).own() if answer.subjects else (node.parent or node).parts
    rows = (row for part in nodes for row in answers_in(part) if row.subjects & answer.subjects or not answer.subjects)
    return [row for row in islice(rows, 40) if row.keys and row.values and not row.bounded]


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
        mentions = answer.node.root.walk(lambda node: table in node.text)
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
        above = use.parent or use
        is_passed_on = above.kind == "return" or (above.name == "get" and above[2] is use)
        named = use.kind == "name" and use.name in subjects and not is_passed_on
        if named or (use.kind == "text" and any(f"{{{subject}" in use.text for subject in subjects)):
            steps = _steps_up(use, function)
            if not any(inner in keys or _only_selects(outer, inner) for outer, inner in steps):
                return True
    return False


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

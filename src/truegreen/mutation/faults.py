"""Faults that a test ought to notice.

    emptied     def fine(days): return                 replaced   def fine(days): return True
    boundary    days > 21   becomes  days >= 21        constant   150  becomes  151
    dropped     save(loan)  is left out                negation   if late:  becomes  if not (late):
    operator    a + b  becomes  a - b                  forced     if late:  becomes  if False:
    undone      the function as the base has it        text       "overdue"  becomes  "?"

A fault that nobody would write a test for is worse than none. So logging, error texts, time-outs and sizes of buffers
are left alone, and so are notes of progress, and the limits that only say when to print or how long a label is. No
line of output is dropped: emptying the function shows whether any is checked. Also left out are the usual edits that
change nothing, such as the boundary in `if x > top: top = x`, or `top = 0` before it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from truegreen.mutation.language import Edit, Replacement, edited, replacing, text_of
from truegreen.mutation.source import Function, Statement
from truegreen.records.checking import FaultKind
from truegreen.records.patterns import lazy_pattern

if TYPE_CHECKING:
    from tree_sitter import Node

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPERATORS = {"+": "-", "-": "+", "*": "+", "and": "or", "or": "and", "&&": "||", "||": "&&", "+=": "-=", "-=": "+="}
_EQUALITIES = {"==": "!=", "!=": "==", "===": "!==", "!==": "==="}
_COMPARISONS = {*_BOUNDARIES, *_EQUALITIES, "in", "not in", "is", "is not"}
_BINARY = ("binary_", "comparison_", "boolean_operator", "augmented_", "compound_assignment", "assignment_")
_INTEGERS = {"integer", "number", "int_literal", "integer_literal", "decimal_integer_literal"}
_BRANCHES = ("if_", "elif_", "conditional_expression", "ternary_expression")
_LONGEST_LINE = 200

# The start of a statement that only reports, waits or asserts.
_UNIMPORTANT = lazy_pattern(
    r"""(?xi) (await\s+)? (
        ([\w()]+\s*(\.|::)\s*){0,3} \w*(log|logger|logging|tracing|console|metrics|warnings) (\(\))? \s*(\.|::)\s*
            (log|trace|debug|info|warn|error|exception|critical|fine|severe|print|with|at|v\b|inc|observe)
      | (log|trace|debug|info|warn|error|debugf|logf|dbg|(time\.|thread::|Thread\.|asyncio\.)?sleep) \s*[!(]
      | (debug_)?assert(_eq|_ne)?[\s!(]
      | [\w.]+\.printStackTrace\(
      | System\.err\.print | fmt\.Fprint\w*\(os\.Stderr
      | (console\.(assert|dir|group|table|time)\w*|process\.emitWarning|Error\.captureStackTrace|invariant)\(
    )"""
)
_SETS_A_FIELD = lazy_pattern(r"[\w.]+(\.\w+|\[[^]]*\])\s*=(?!=)")
_PASSES_AN_ERROR_ON = lazy_pattern(r"return (\S+, )+(err|Err[A-Z]\w*)$")  # in Go, nobody looks at the other values
_RAISES = lazy_pattern(
    r"(raise|throw|panic!?|bail!|unreachable!|ensure!|Err(?=\())\W|return\b.*(Errorf|errors\.New|Err\()"
)
# Names beside which a number or a flag tunes the program, and calls that only tidy up.
_TUNING = lazy_pattern(
    r"(?i)time_?out|sleep|delay|interval|backoff|retr(y|ies)|capacity|(buf|buffer|chunk|batch|cache|block)_?size|"
    r"(Parse|Format)Float|SetIndent|StringBuffer|HashSet|ArrayDeque|JSON\.stringify\(.{0,100}null,|"
    r"stacklevel|\b(make|reserve|grow|range_?check|StringBuilder|ArrayList|HashMap|indent|exist_ok|hash\w*)\b"
)
_PRINTS = lazy_pattern(r"(\w+\.)*(e?print(ln|f)?!?|Print(ln|f)?|s?echo|std(out|err)\.write)\(")
_MAKES_SURE_OF_A_FOLDER = lazy_pattern(r"(?i)(?>.*?\bm(k|ake)dir\w*\().*(exist_ok|recursive)|os\.MkdirAll\(")
_ELLIPSIS = lazy_pattern(r"""(\.\.\.|…)(\\n)?["'`]|["'`]\s*(\.\.\.|…)""")
_TO_STANDARD_ERROR = lazy_pattern(r"^eprint|\bstderr\b|\berr=True")
# What stands just before a number that is the length of a label or a rule, or where a search for the largest starts.
_BEFORE_A_LENGTH = lazy_pattern(
    r"""(\[0?[:.]\.?|\.(slice|substr|substring)\(0, ?|\.([lr]just|center|padEnd|repeat)\(|["'] \* )$"""
)
_BEFORE_A_LARGEST = lazy_pattern(r"(?i)\b(max|longest|widest)(?-i:_\w+|[A-Z]\w*)? :?= $")
_ASKS_IF_ANY = lazy_pattern(r"(^len\(.*\)|\.(length|size|len)(\(\))?) > 0$")
_SHORTEST_LABEL = 6
_ORDERS = lazy_pattern(r"(?i)^\w*(compar|cmp)|\? -1 :|: -1\b|\.sort\(")  # only the sign of such a result counts
_TIDIES = lazy_pattern(
    r"(?i)(defer\s+)?[\w.()]*\b(close|flush|unlock|lock|release|reserve|grow|shrink\w*|cancel|drop|super)\("
    r"|defer\b.*\b(Remove|Stop|Done|RUnlock|cleanup)|[\w.]*\b(RLock|RUnlock|wg\.\w+|Helper|ensureCapacity|trimToSize)\("
    r"|(clear(Timeout|Interval)|Object\.(freeze|setPrototypeOf)|[\w.?]+\.unref(\?\.)?)\("
)


@dataclass(frozen=True, eq=False)
class Fault:
    kind: FaultKind
    function: Function
    statement: Statement | None  # None where the whole body is replaced
    edits: tuple[Edit, ...]

    @property
    def line(self) -> int:
        if self.statement is None:
            return self.function.node.start_point[0] + 1
        return self.function.source.content.count(b"\n", 0, self.edits[0].start) + 1

    def overlaps(self, other: "Fault") -> bool:
        if self.function.source is not other.function.source:
            return False
        (start, end), (other_start, other_end) = self._span, other._span
        return start < other_end and other_start < end

    @property
    def _span(self) -> tuple[int, int]:
        if self.statement is None:
            return self.function.body.start_byte, self.function.body.end_byte
        return min(edit.start for edit in self.edits), max(edit.end for edit in self.edits) + 1

    def shown(self) -> tuple[str, str]:
        """Its lines without the fault and with it. For a whole body: nothing, and what the function now does."""
        content = self.function.source.content
        if self.statement is None:
            body = _on_one_line(" ".join(edit.text for edit in self.edits).encode(errors="replace"))
            return "", body if self.function.source.language.is_compiled else body.removesuffix(";")
        start = content.rfind(b"\n", 0, self._span[0]) + 1
        end = (content + b"\n").index(b"\n", self._span[1] - 1)
        shifted = (Edit(edit.start - start, edit.end - start, edit.text) for edit in self.edits)
        original = _on_one_line(content[start:end])
        return original, "" if self.kind == "dropped" else _on_one_line(edited(content[start:end], shifted))


def _on_one_line(text: bytes) -> str:
    return " ".join(text.decode(errors="replace").split())


def is_unimportant(statement: Statement) -> bool:
    return bool(_UNIMPORTANT.match(text_of(statement.node)[:_LONGEST_LINE]))


def replaced(function: Function, by: Replacement) -> Fault | None:
    edits = function.source.language.replaced(function, by)
    return Fault("emptied" if by == "nothing" else "replaced", function, None, tuple(edits)) if edits else None


def undone(function: Function, old: Function) -> Fault | None:
    is_in_place = (old.node.start_point[1], old.parameters) == (function.node.start_point[1], function.parameters)
    return Fault("undone", function, None, (replacing(function.body, text_of(old.body)),)) if is_in_place else None


def rank(fault: Fault) -> int:
    """Tests miss the earlier kinds more often."""
    return get_args(FaultKind).index(fault.kind)


def small(function: Function, statement: Statement) -> list[Fault]:
    """Those that are worth reporting if no test notices them. The most telling kinds come first."""
    if _only_keeps_the_user_posted(text := text_of(statement.node)[:_LONGEST_LINE]):
        return []
    found = [fault for fault in every_small(function, statement) if not _is_on_a_length_or_a_start(fault)]
    if _PRINTS.match(text) or _MAKES_SURE_OF_A_FOLDER.match(text):
        found = [fault for fault in found if fault.kind != "dropped"]
    if any(fault.kind in ("boundary", "constant") for fault in found) and _only_lays_out(function, statement):
        return [fault for fault in found if fault.kind not in ("boundary", "constant")]
    return found


def every_small(function: Function, statement: Statement) -> list[Fault]:
    """Also those in labels and notes, which matter where an old test noticed them."""
    text = text_of(statement.node)[:_LONGEST_LINE]
    if is_unimportant(statement) or _RAISES.match(text) or _guards_only_the_unimportant(function, statement):
        return []
    if _PASSES_AN_ERROR_ON.match(text):
        return []
    language = function.source.language
    found = [*_boundaries(statement)]
    if not _TIDIES.match(text) and not _SETS_A_FIELD.match(text) and (dropped := language.dropped(statement.node)):
        found.append(("dropped", dropped))
    found += [*_constants(function, statement), *_negations(function, statement), *_operators(statement)]
    return [Fault(kind, function, statement, tuple(edits)) for kind, edits in found]


def for_one_case(function: Function, statement: Statement, expectations: str) -> list[Fault]:
    """Faults that often only one assertion notices: a fixed condition, a lost field, or a text that it expects."""
    if is_unimportant(statement) or _guards_only_the_unimportant(function, statement):
        return []
    language = function.source.language
    texts = (part for part in statement.parts if part.type.endswith(("_content", "_fragment")))
    expected = [part for part in texts if len(text := text_of(part).strip()) > 2 and text in expectations]
    found: list[tuple[FaultKind, list[Edit]]] = [("text", [replacing(part, "?")]) for part in expected]
    compared = [sign.parent for sign in _signs(statement) if sign.type in _COMPARISONS]
    is_a_loop = statement.node.type.startswith(("while", "for", "do_"))
    for node in filter(None, [*_conditions(statement)] or ([] if is_a_loop else compared)):
        found += [("forced", [replacing(node, form.format(text_of(node)))]) for form in language.forced]
    if _SETS_A_FIELD.match(text_of(statement.node)) and (dropped := language.dropped(statement.node)):
        found.append(("dropped", dropped))
    return [Fault(kind, function, statement, tuple(edits)) for kind, edits in found]


Found = Iterator[tuple[FaultKind, list[Edit]]]


def _signs(statement: Statement) -> Iterator["Node"]:
    for part in statement.parts:
        if not part.is_named and part.parent and part.parent.type.startswith(_BINARY):
            yield part


def _boundaries(statement: Statement) -> Found:
    for sign in _signs(statement):
        if sign.type == "<=" and re.search(r"\bas \w+$", text_of(sign.prev_sibling)):
            continue  # after a type, Rust takes `<` for the start of its arguments
        if _ASKS_IF_ANY.search(text_of(sign.parent)):
            continue  # such a guard mostly spares work that would do nothing, and its negation is tried anyway
        if sign.type in _BOUNDARIES and not _is_tuning(sign) and not _only_clamps(sign, statement):
            yield "boundary", [replacing(sign, _BOUNDARIES[sign.type])]


def _only_clamps(sign: "Node", statement: Statement) -> bool:
    """In `if x > top: top = x` and `a > b ? a : b`, both ways give the same where the two are equal."""
    sides = [text_of(side) for side in (sign.prev_sibling, sign.next_sibling)]
    words = re.sub(r"\s+", "", text_of(statement.node)[: 2 * _LONGEST_LINE])
    for one, other in (sides, sides[::-1]):
        one, other = (re.escape(re.sub(r"\s+", "", side)) for side in (one, other))
        if re.search(
            rf"[:{{)]{one}=-?{other}\b|\?-?{one}:{other}\b|{one}if.{{0,200}}else{other}\b|[:{{)]return-?{one}\b", words
        ):
            return True
    return False


def _constants(function: Function, statement: Statement) -> Found:
    language = function.source.language
    patterns = [part.children[0].byte_range for part in statement.parts if part.type == "match_pattern"]
    for part in statement.parts:
        if any(start <= part.start_byte < end for start, end in patterns):
            continue  # the arms would no longer cover every value
        text = text_of(part) if not part.child_count else ""
        if part.type in _INTEGERS and re.fullmatch(r"0|[1-9]\d{0,8}", text) and not _is_tuning(part):
            is_an_order = text == "1" and _ORDERS.search(f"{function.short_name} {text_of(statement.node)}")
            left, right = (text_of(each)[:2] for each in (part.prev_sibling, part.next_sibling))
            # Not a tuple's field, or an array's length.
            if not is_an_order and left != "." and (left, right) != (";", "]") and not _names_a_case(part):
                yield "constant", [replacing(part, str(int(text) + 1))]
        elif part.type in ("true", "false") and not _is_tuning(part) and not statement.node.type.startswith("while"):
            yield "constant", [replacing(part, language.false if part.type == "true" else language.true)]


def _names_a_case(number: "Node") -> bool:
    """Go and Java refuse two cases with one number."""
    holder = number.parent.parent if number.parent and number.parent.type == "expression_list" else number.parent
    return holder is not None and holder.type in ("expression_case", "switch_label")


def _is_tuning(node: "Node") -> bool:
    """By the names that stand just before it on its line."""
    holder = node
    while holder.parent and holder.parent.start_point[0] == node.start_point[0]:
        holder = holder.parent
    line = (holder.text or b"")[: node.end_byte - holder.start_byte + 30].partition(b"\n")[0]
    return bool(_TUNING.search(line[-100:].decode(errors="replace")))


def _conditions(statement: Statement) -> Iterator["Node"]:
    for part in statement.parts:
        if part.type.startswith(_BRANCHES) and (condition := part.child_by_field_name("condition")):
            if re.search(r"\binstanceof (final )?[\w.<>?]+( \w|\()", text_of(condition)):
                continue  # Java's pattern declares a variable, which the branch needs
            inner = condition.named_children if condition.type == "parenthesized_expression" else [condition]
            yield from (each for each in inner[:1] if not each.type.startswith("let_") and "comment" not in each.type)


def _negations(function: Function, statement: Statement) -> Found:
    conditions = list(_conditions(statement))
    for condition in conditions:
        yield "negation", [replacing(condition, function.source.language.negation.format(text_of(condition)))]
    for sign in () if conditions else _signs(statement):
        if sign.type in _EQUALITIES:
            yield "negation", [replacing(sign, _EQUALITIES[sign.type])]


def _operators(statement: Statement) -> Found:
    has_text = any("string" in part.type for part in statement.parts)  # there, `+` joins and `-` does not compile
    for sign in _signs(statement):
        is_allowed = not (has_text and sign.type[0] in "+*") and not _is_tuning(sign)
        if sign.type in _OPERATORS and is_allowed:
            yield "operator", [replacing(sign, _OPERATORS[sign.type])]


def _guarded_by(function: Function, statement: Statement) -> list[Statement]:
    start, end = statement.node.start_byte, statement.node.end_byte
    is_a_branch = statement.node.type.startswith(_BRANCHES)
    return [each for each in function.statements if start < each.node.start_byte < end] if is_a_branch else []


def _guards_only_the_unimportant(function: Function, statement: Statement) -> bool:
    """As `if verbose: log.info(...)`."""
    inside = _guarded_by(function, statement)
    return bool(inside) and all(map(is_unimportant, inside))


def _only_keeps_the_user_posted(text: str) -> bool:
    """As `print("Fetching...")`. Other output may be what the program is for."""
    return bool(_PRINTS.match(text) and (_ELLIPSIS.search(text) or _TO_STANDARD_ERROR.search(text)))


def _only_lays_out(function: Function, statement: Statement) -> bool:
    """As `if done % 10 == 0: print(done)`, and `if len(title) > 40: title = title[:37] + "..."`."""
    inside = [text_of(each.node)[:_LONGEST_LINE] for each in _guarded_by(function, statement)]
    if not inside:
        return any("string" in part.type and _ELLIPSIS.search(text_of(part)) for part in statement.parts)
    counts = re.match(r".*(%|\blen\b|\.length\b)", text_of(statement.node)[:_LONGEST_LINE])
    return bool(counts) and all(_PRINTS.match(text) or _ELLIPSIS.search(text) for text in inside)


def _is_on_a_length_or_a_start(fault: Fault) -> bool:
    """As in `title[:40]`, and in `longest = 0`."""
    content, (start, end, _) = fault.function.source.content, fault.edits[0]
    if fault.kind != "constant" or not content[start:end].isdigit():
        return False
    number, ahead = int(content[start:end]), content[max(start - 40, 0) : start].decode(errors="replace")
    if number == 0:
        return bool(_BEFORE_A_LARGEST.search(ahead))
    return number >= _SHORTEST_LABEL and bool(_BEFORE_A_LENGTH.search(ahead))

"""Say which statements of which functions a change really changes.

Statements are compared by their words, so layout, comments, annotations and imports do not count. Neither does code
that only moved: a function with the same statements as one that is gone, or statements that another function lost.

    def fine(days):                def fine(days: int) -> int:
        if days >= 21:                 if days > 21:                 changed
            return 150                     return 150  # the cap
"""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from truegreen.mutation.faults import is_unimportant
from truegreen.mutation.language import text_of
from truegreen.mutation.source import Function, Source, Statement

_UNFINISHED = re.compile(r"\b(TODO|FIXME)\b|(#|//|/\*)\s*(?i:stub|placeholder|not (yet )?implemented)")
_CONSTANT = re.compile(r"""(return)?(None|null|nil|undefined|[Tt]rue|[Ff]alse|[\d.\[\]()]|Ok)*""")
_LONGEST_EXACT_DIFF = 1000  # in statements


@dataclass(frozen=True, eq=False)
class FunctionChange:
    function: Function
    old: Function | None
    statements: tuple[Statement, ...]  # none where it only lost some, or where its parameters changed

    @property
    def is_stub(self) -> bool:
        return self.old is None and _is_stub(self.function)


def changed_code(sources: Mapping[Source, Source | None], removed: Iterable[Source] = ()) -> list[FunctionChange]:
    """`sources` has each of head's files with the base's version of it. `removed` are the files that are gone."""
    pairs: list[tuple[Function, Function | None]] = []
    gone = [function for source in removed for function in source.functions]
    for source, old in sources.items():
        paired, unpaired = _paired(source.functions, old.functions if old else [])
        pairs += paired
        gone += unpaired
    pairs = list(_without_those_that_moved(pairs, gone))
    lost = Counter(statement.words for function in gone for statement in function.statements)
    for function, earlier in pairs:
        lost += _counted(earlier) - _counted(function)
    changes = (_change(function, earlier, lost) for function, earlier in pairs)
    return list(filter(None, changes))


def _paired(
    functions: Sequence[Function], old: Sequence[Function]
) -> tuple[list[tuple[Function, Function | None]], list[Function]]:
    """By name, without those whose text is the same. Overloads and callbacks share a name, and pair in order."""

    def key(function: Function) -> tuple[str, bytes | None]:
        return function.name, function.node.text

    same = set(map(key, functions)) & set(map(key, old))
    namesakes = defaultdict(list)
    for function in (function for function in old if key(function) not in same):
        namesakes[function.name].append(function)
    pairs: list[tuple[Function, Function | None]] = []
    for function in (function for function in functions if key(function) not in same):
        candidates = namesakes[function.name]
        index = next((n for n, each in enumerate(candidates) if each.parameters == function.parameters), 0)
        pairs.append((function, candidates.pop(index) if candidates else None))
    return pairs, [function for left in namesakes.values() for function in left]


def _without_those_that_moved(
    pairs: Iterable[tuple[Function, Function | None]], gone: Sequence[Function]
) -> Iterator[tuple[Function, Function | None]]:
    """One that moved and was edited is paired with its old self."""
    bodies, by_name = {_body(function) for function in gone}, {function.short_name: function for function in gone}
    for function, old in pairs:
        if old or _body(function) not in bodies:
            yield function, old or by_name.get(function.short_name)


def _body(function: Function) -> tuple[tuple[int, tuple[str, ...]], ...]:
    return tuple((statement.depth, statement.words) for statement in function.statements)


def _counted(function: Function | None) -> Counter[tuple[str, ...]]:
    return Counter(statement.words for statement in function.statements) if function else Counter()


def _change(function: Function, old: Function | None, lost: Counter[tuple[str, ...]]) -> FunctionChange | None:
    now, then = function.statements, old.statements if old else []
    if old is None and _is_stub(function):
        return FunctionChange(function, None, tuple(now))
    added, removed = _difference([each.words for each in then], [each.words for each in now])
    if old and not added and not removed:  # a statement may still have moved into or out of a loop or a branch
        added, removed = _difference(_body(old), _body(function))
    arrived = {n for n in added if lost[now[n].words]} - {n for n in added if _counted_in(old, now[n])}
    moved = {n for n in arrived if n - 1 in arrived or n + 1 in arrived}
    changed = tuple(now[n] for n in added if n not in moved and not is_unimportant(now[n]))
    lost_some = not added and not all(is_unimportant(then[n]) for n in removed)
    has_new_defaults = old is not None and _defaults(old) != _defaults(function)
    does_something = not all(map(is_unimportant, now))
    return (
        FunctionChange(function, old, changed)
        if changed or (does_something and (lost_some or has_new_defaults))
        else None
    )


def _counted_in(function: Function | None, statement: Statement) -> bool:
    return function is not None and any(each.words == statement.words for each in function.statements)


def _difference(old: Sequence[object], new: Sequence[object]) -> tuple[list[int], list[int]]:
    """The indexes of what was added to `new`, and of what was removed from `old`."""
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > _LONGEST_EXACT_DIFF)
    hunks = [hunk for hunk in matcher.get_opcodes() if hunk[0] != "equal"]
    return [n for *_, a, b in hunks for n in range(a, b)], [n for _, a, b, *_ in hunks for n in range(a, b)]


def _defaults(function: Function) -> list[str]:
    words = function.parameters
    return [words[n + 1] for n, word in enumerate(words[:-1]) if word == "="]


def _is_stub(function: Function) -> bool:
    statements = [each for each in function.statements if not is_unimportant(each)]
    if len(statements) == 1 and function.source.language.is_unimplemented(statements[0].node):
        return True
    above = function.source.lines[max(function.lines.start - 2, 0)]
    is_marked = _UNFINISHED.search(text_of(function.node)) or _UNFINISHED.search(above)
    return bool(is_marked) and len(statements) <= 1 and all(map(_is_constant, statements))


def _is_constant(statement: Statement) -> bool:
    code = (part for part in statement.parts if not part.child_count and "string" not in part.type)
    return bool(_CONSTANT.fullmatch("".join(map(text_of, code))))

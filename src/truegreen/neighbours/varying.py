"""The inputs next to a test's own. Each differs from it in one place, and keeps its types.

    total([2, 5], "kg 10")   ->   total([3, 5], "kg 10")   total([2], "kg 10")   total([2, 5], "kg 11")   ...

A place is a number, a flag, a token inside a string, or a string or a collection as a whole. Each place has its
variations in order of interest. Every place gets its first before any gets its second, up to a fixed count.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from truegreen.neighbours.values import Group, Value, shown

MOST_NEIGHBOURS = 48
_PIECE = re.compile(r"[0-9]{1,30}|[^\W\d_]+")
Item = TypeVar("Item")
# The variations of one place, and how to put one of them into the whole value.
_Place = tuple[Sequence[Value], Callable[[Value], Value]]


def neighbours_of(call: Group, limits: Sequence[int] = ()) -> tuple[Group, ...]:
    """`limits` are numbers from the source. Each argument that is a number is also tried at them, and just above."""
    at_limits: list[Value] = [number for limit in limits for number in (limit, limit + 1)]
    numbers = (position for position, item in enumerate(call.items) if type(item) in (int, float))
    places: Sequence[_Place] = [
        *(place for place in _places(call, lambda whole: whole) if place[0]),
        *((at_limits, _putting_item(call, position, lambda whole: whole)) for position in numbers if limits),
    ]
    places = spread(places, MOST_NEIGHBOURS)
    rounds = range(max((len(variations) for variations, _ in places), default=0))
    found = {shown(call): call}
    for number in rounds:
        having = [(variations[number], put) for variations, put in places if number < len(variations)]
        for variation, put in spread(having, MOST_NEIGHBOURS + 1 - len(found)):
            if isinstance(varied := put(variation), Group):
                found.setdefault(shown(varied), varied)
    return tuple(found.values())[1:]


def spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    """At even distances, from the first."""
    return items if len(items) <= most else [items[number * len(items) // most] for number in range(most)]


def _places(value: Value, put: Callable[[Value], Value]) -> Iterator[_Place]:
    if isinstance(value, bool):
        yield [not value], put
    elif isinstance(value, int):
        yield [value + 1, value - 1, 0, -value, value * 2, value // 2, value + 2, value * 10], put
    elif isinstance(value, float):
        yield [value + 1, value - 1, 0.0, -value, value / 2, value + 0.5, value * 10], put
    elif isinstance(value, str):
        yield from _places_in_text(value, put)
    elif isinstance(value, Group) and value.kind == "bytes":
        yield from _places_in_text(value.text, lambda text: put(replace(value, text=str(text))))
    elif isinstance(value, Group):
        yield _reshaped(value), put
        for position, item in enumerate(value.items):
            yield from _places(item, _putting_item(value, position, put))


def _putting_item(group: Group, position: int, put: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda item: put(replace(group, items=(*group.items[:position], item, *group.items[position + 1 :])))


def _reshaped(group: Group) -> list[Value]:
    """A tuple, a record or a map with names for keys has a fixed shape, and so only its items are varied."""
    items, keys = group.items, group.keys
    if group.kind == "map" and items and not all(isinstance(key, str) for key in keys):
        return [replace(group, items=items[part], keys=keys[part]) for part in (slice(-1), slice(1, None))]
    if group.kind == "list" and not items:
        return [replace(group, items=guess) for guess in ((1,), (2, 1))]
    if group.kind not in ("list", "set") or not items:
        return []
    shapes = [items[:-1], (*items, items[-1]), (), items[1:], items[::-1], items[:1], (*items, items[0])]
    return [replace(group, items=shape) for shape in (shapes if group.kind == "list" else [items[:-1], (), items[1:]])]


def _places_in_text(text: str, put: Callable[[Value], Value]) -> Iterator[_Place]:
    def putting(piece: re.Match[str]) -> Callable[[Value], Value]:
        return lambda new: put(f"{text[: piece.start()]}{new}{text[piece.end() :]}")

    for piece in itertools.islice(_PIECE.finditer(text), 1000):
        yield _other_digits(piece[0]) if piece[0][0] in "0123456789" else _other_letters(piece[0]), putting(piece)
    yield [text[:-1], "", text[1:], f"{text} ", f" {text}", text + text[-1], text + text] if text else ["a", " "], put


def _other_digits(digits: str) -> list[Value]:
    """Noughts and ones may be bits, and leading noughts a fixed width."""
    number, width = int(digits), len(digits) if digits.startswith("0") else 0
    bits = [digits[:-1] + "10"[int(digits[-1])]] if len(digits) > 2 and not digits.strip("01") else []
    return [*bits, *(f"{other:0{width}}" for other in (number + 1, abs(number - 1), number * 2, 0))]


def _other_letters(word: str) -> list[Value]:
    """A letter that the word already has is more likely to be a valid one."""
    fresh = "b" if word[-1] in "aA" else "a"
    other = next((letter for letter in word if letter != word[-1]), fresh.upper() if word.isupper() else fresh)
    return [word[:-1] + other, word.swapcase(), word[::-1], word + word[-1], word[0].swapcase() + word[1:]]

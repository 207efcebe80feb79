"""Phrases that several findings share."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from truegreen.records.findings import Finding, Location
from truegreen.records.runs import TestResult

Item = TypeVar("Item")


def lowered_in_words(findings: Iterable[Finding]) -> str:
    """Empty if the contract lowered none of them."""
    rules = [finding.rule for finding in findings if finding.lowered]
    return f"the contract lowers {plural(len(rules), 'finding')} to advisory ({some(rules)})" if rules else ""


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def some(names: Iterable[str], most: int = 3) -> str:
    listed = list(dict.fromkeys(names))
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def spans(lines: Sequence[int]) -> str:
    """`4-6, 9`."""
    starts, ends = ([n for n in lines if n + step not in lines] for step in (-1, 1))
    return some((str(start) if start == end else f"{start}-{end}" for start, end in zip(starts, ends, strict=True)), 5)


def ids(tests: Iterable[TestResult]) -> tuple[str, ...]:
    return tuple(test.id for test in tests)


def files(tests: Iterable[TestResult]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test.path for test in tests if test.path))


def first_and_others(tests: Sequence[TestResult]) -> str:
    first, *others = dict.fromkeys(ids(tests))
    return f"{first} (and {len(others)} more)" if others else first


def location(test: TestResult) -> Location | None:
    path = test.raised_in if test.whole_file and test.raised_in else test.path
    return Location(path, test.line if path == test.path else 0) if path else None


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable], most: int = 10) -> list[list[Item]]:
    """Groups in order of first appearance. Those beyond `most` are folded into the last."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    listed = list(groups.values())
    return listed if len(listed) <= most else [*listed[: most - 1], [i for g in listed[most - 1 :] for i in g]]

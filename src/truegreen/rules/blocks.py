"""Cut a file of the test side into blocks: its tests, and each helper, table, fixture and imported name.

Blocks are found by indentation, which works for every language and for a file that does not parse. A class or a suite
that holds tests is opened up:

    from shop import fmt, total     two blocks, `fmt` and `total`
    class TestCart:                 a block without a name, for the tests inside
        def setUp(self): ...        the block `setUp`, for the tests inside
        def test_empty(self): ...   a test

Whatever is not understood becomes a block without a name, which `support.py` takes to matter to every test in reach.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from truegreen.records.patterns import lazy_pattern
from truegreen.rules.diffs import Line, numbered

_COMMENT = lazy_pattern(r"\s*(#(?![\[!])|//|/\*|\*( |/|$))(?!go:| ?\+build|.*@(jest|vitest)-)")
_DECORATOR = lazy_pattern(r"\s*(@|#\[)")
_CLOSING = lazy_pattern(r"\s*[)\]}{]")
_SAYS_NOTHING = lazy_pattern(r"(package [\w.]+)?[\s)\]};,]*\Z")
_MODIFIERS = r"(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|protected|static|final|abstract) +)*"
_DEFINES = lazy_pattern(
    rf"\s*{_MODIFIERS}(?:"
    r"(?:def|class|fn|func(?: \([^)]*\))?|function\*?|const|let|var|type|struct|enum|interface|mod) +([\w$]+)"
    r"|([\w$]+) *(?::[^=]+)?=(?!=)"  # an assignment
    r"|(?!(?:if|for|while|with|await|return|del|assert|raise|new|else|elif)\b)[\w.]+(?:<.*>)?(?:\[\])* +(\w+) *[(=;]"
    r")"
)
_TITLE = lazy_pattern(r"""(["'`])(.+?)\1""")
_IMPORT = lazy_pattern(r"(import\b|from \S+ import\b|use \w|(const|let|var) [^=]+= require\([^()]*\);?$)")
_IMPORT_LISTS = (
    lazy_pattern(r"\A(from \S+ import )\(?([^()]*)\)?()\Z"),
    lazy_pattern(r"\A([^{]*\{) ?+([^{}]*?) ?(\}.*)\Z"),
    lazy_pattern(r"\A(import )([\w., ]+)()\Z"),
)
_IMPORTED_NAMES = (
    lazy_pattern(r"\A(?:import|const|let|var) (?:\* as )?([\w$]+) (?:from |= |\")"),
    lazy_pattern(r"\A.* as (\w+);?\Z"),
    lazy_pattern(r"\Aimport (\w++)[\w.]*\Z"),
    lazy_pattern(r"\A(?:import |use )[^{]*?\b(\w+)(?:;|(?:/v\d+)?\")\Z"),
)
_SNAPSHOT = lazy_pattern(r"exports\[`(.*?)(?: \d+)?`\] = |# name: (.*)")


@dataclass(frozen=True, eq=False)
class Block:
    kind: Literal["test", "import", "snapshot", "other"]
    name: str
    lines: tuple[Line, ...]
    inside: tuple[str, ...] = ()  # the names of the classes and suites around it
    scope: range | None = None  # the lines of the innermost of those

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @cached_property
    def words(self) -> frozenset[str]:
        return words(self.text)


def words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w$]+", text))


def of_source(text: str, tests: Sequence[range]) -> list[Block]:
    """`tests` are the line numbers of each test. One with tests inside it is opened up as a suite is."""
    ordered = sorted(set(tests), key=lambda test: (test.start, -test.stop))
    following = [*(test.start for test in ordered[1:]), None][: len(ordered)]
    innermost = (test for test, start in zip(ordered, following, strict=True) if start is None or start >= test.stop)
    return list(_blocks(numbered(text), {test.start: test for test in innermost}, (), None))


def class_name(text: str) -> str:
    """Empty unless the text is that of a class."""
    lines = numbered(text)
    name = _name(lines) if lines and "class " in text else ""
    return name if name and re.search(rf"(?m)^\s*{_MODIFIERS}class +{re.escape(name)}\b", text) else ""


def of_snapshots(text: str) -> list[Block]:
    """A file of Jest's, Vitest's or syrupy's, with one block for each snapshot, which has its test's name."""
    entries: list[tuple[str, list[Line]]] = [("", [])]
    for line in numbered(text):
        if found := _SNAPSHOT.match(line.text):
            entries.append((found[1] or found[2] or "", []))
        entries[-1][1].append(line)
    return [Block("snapshot", name, _trimmed(lines)) for name, lines in entries if _trimmed(lines)]


def _blocks(
    lines: Sequence[Line], tests: dict[int, range], inside: tuple[str, ...], scope: range | None
) -> Iterator[Block]:
    start = 0
    while start < len(lines):
        first = lines[start]
        if test := tests.get(first.number):
            end = start + len(test)
            yield Block("test", _name(lines[start:end]), tuple(lines[start:end]), inside, scope)
        elif _SAYS_NOTHING.match(first.text) or _COMMENT.match(first.text):
            end = start + 1
        else:
            body, end = _extent(lines, start, tests)
            whole = _trimmed(lines[start:end])
            if any(line.number in tests for line in whole):
                header = tuple(lines[start:body])
                title = _TITLE.search(header[-1].text)
                within = (*inside, _name(header) or (title[2] if title else ""))
                extent = range(first.number, whole[-1].number + 1)
                yield Block("other", "", header, within, extent)
                yield from _blocks(lines[body:end], tests, within, extent)
            else:
                yield from _imports(whole, inside, scope) or [Block("other", _name(whole), whole, inside, scope)]
        start = end


def _extent(lines: Sequence[Line], start: int, tests: dict[int, range]) -> tuple[int, int]:
    """Where the body of the statement at `start` begins, and where it ends. Its decorators belong to it."""
    depth, body, end = _depth(lines[start].text), start + 1, start + 1
    is_decorator = bool(_DECORATOR.match(lines[start].text))
    while end < len(lines):
        number, text = lines[end]
        if text.strip() and _depth(text) <= depth and not _CLOSING.match(text):
            if not is_decorator or number in tests:
                break
            body, is_decorator = end + 1, bool(_DECORATOR.match(text))
        end += len(tests.get(number, ())) or 1  # a text inside a test may have any indentation
    return body, end


def _depth(text: str) -> int:
    return len(text) - len(text.lstrip())


def _trimmed(lines: Sequence[Line]) -> tuple[Line, ...]:
    end = len(lines)
    while end and not lines[end - 1].text.strip():
        end -= 1
    return tuple(lines[:end])


def _name(lines: Sequence[Line]) -> str:
    depth = _depth(lines[0].text)
    level = (text for _, text in lines if text.strip() and _depth(text) <= depth and not _CLOSING.match(text))
    header = next((text for text in level if not _DECORATOR.match(text) and not _COMMENT.match(text)), "")
    found = _DEFINES.match(header[:200])
    name = next(filter(None, found.groups())) if found else ""
    return "" if name == "_" else name


def _imports(lines: Sequence[Line], inside: tuple[str, ...], scope: range | None) -> list[Block]:
    """A statement of its own for each imported name, so that one more name in a list changes no other."""
    code = [Line(number, re.sub(r"(^|\s)(#|//).*", "", text).strip()) for number, text in lines]
    statement = " ".join(line.text for line in code).strip()
    if not _IMPORT.match(statement) or ";" in statement.rstrip(";"):
        return []
    if code[0].text == "import (":
        single = [(Line(number, f"import {text}"), "") for number, text in code[1:] if text not in ("", ")")]
    elif listed := next(filter(None, (pattern.match(statement) for pattern in _IMPORT_LISTS)), None):
        before, after = listed[1], listed[3]
        if before.endswith("::{"):  # as Rust writes a single name
            before, after = before[:-1], after[1:]
        items = filter(None, map(str.strip, listed[2].split(",")))
        single = [(Line(code[0].number, before + item + after), "" if before == "import " else item) for item in items]
    else:
        single = [(Line(code[0].number, statement), "")]
    return [Block("import", _imported(line.text, item), (line,), inside, scope) for line, item in single]


def _imported(statement: str, item: str) -> str:
    if item:
        return last[0] if (last := re.search(r"(?<![\w$])[\w$]++\Z", item)) else ""
    found = next(filter(None, (pattern.match(statement) for pattern in _IMPORTED_NAMES)), None)
    return found[1] if found and found[1] != "_" else ""

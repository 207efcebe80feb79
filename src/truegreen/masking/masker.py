"""Mask the secrets in everything that is stored, shown or sent to a model.

A secret is found in two ways. `shapes.py` recognises one by its looks. `values.py` knows one beforehand, from
a variable or a file, and then any eight random characters of it are masked, in each usual encoding. That is what
catches a value which was cut, wrapped or compared before we saw it. With `KEY=q7Xk2Lm9Zp4Rv8Tw3Yb6Nc`:

    assert 'q7Xk2Lm9Zp...Tw3Yb6Nc' == ''     becomes     assert '[masked]...[masked]' == ''

Where texts are compared with each other, as tests' ids and excerpts are, a mask carries a tag: `[masked:1f0c93ab]`.
Different secrets get different tags, and one secret gets the same in every run. A known value's tag comes from its
name, so it tells nothing about the value.
"""

import base64
import copy
import io
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self, TypeVar
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from msgspec import Struct
from msgspec.structs import replace

from truegreen.masking.shapes import MASK_START, REACH, find_shapes
from truegreen.masking.values import (
    SHORTEST,
    credential_files,
    dotenv_files,
    secrets_in_committed,
    secrets_in_files,
    secrets_of,
)
from truegreen.records.codec import sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.patterns import lazy_pattern

MASK = f"{MASK_START}]"

# The fields of records, by name, that hold text from outside. All others are paths, ids and digests, which rules
# compare and look up, and which must stay as they are even where one equals a password.
_PROSE = {
    *("message", "output", "log_tail", "last_started", "toolchain", "title", "task", "final_message", "error"),
    *("summary", "expected", "observed", "next_step", "reason", "problem", "quote", "looked_for", "evidence"),
    "failure",
    "unmeasured",
}
_SOURCE = {"text", "code", "items", "red", "removed_keys", "swapped_keys", "swapped_rows"}  # compared, so tagged
_SOURCE |= {"diff"}
_COMMANDS = {"command", "build", "setup", "run", "judge_command"}

_FRAGMENT = 8
_MOST_FRAGMENTED = 1 << 15  # characters of known values; any more are found only whole
_CHUNK_CHARACTERS = 1 << 20
_GAPS = ("...", " […] ")
_ORDINARY = lazy_pattern(r"(?:[A-Z]?[a-z]++|[\W_])++|[A-Z\W_]++|[\d\W_]++|[a-z\W_]++\d{1,2}|\d{1,2}[\W_][a-z\W_]++")
# A development password is often the project's name. A failure's paths are read to find the files that it misses.
_IN_A_PATH = lazy_pattern(r"[a-z_-]++[/.]\Z")
_PLAIN = lazy_pattern(r"[a-z_-]++")

Record = TypeVar("Record")
_Found = tuple[int, int, str]  # a start, an end, and the known value's label; "" for a shape


class Masker:
    def __init__(self, variables: Iterable[tuple[str, str]] = (), files: Iterable[Path] = ()) -> None:
        self._known = [(name, part) for name, value in sorted(variables) for part in secrets_of(name, value)]
        self._known += secrets_in_files(files)
        self._by_shape = True

    @classmethod
    def here(cls, carried: Iterable[Path] = (), declared: Iterable[str] = ()) -> Self:
        """For what this process and its children can read. A `declared` variable is a secret whatever its name."""
        named = [(f"{name}_SECRET", os.environ[name]) for name in declared if name in os.environ]
        return cls([*os.environ.items(), *named], [*carried, *credential_files(os.environ)])

    @classmethod
    def around(cls, folder: Path) -> Self:
        """Also for the project's dotenv files, where no run has said which files are carried.

        A plain word in one is left alone. It is often the project's name, which a claim or a diff must keep.
        """
        masker = cls.here()
        masker._known += (known for known in secrets_in_files(dotenv_files(folder)) if not _PLAIN.fullmatch(known[1]))
        return masker

    def knowing(self, command: Sequence[str]) -> Self:
        """Also for what a command hands to its program, as in `env DB_PASSWORD=… pytest`."""
        assignments = re.findall(r"(?<![\w-])([\w-]++)=([^\s\"']++)", " ".join(command))
        return self._with([(name, part) for name, value in assignments for part in secrets_of(name, value)])

    def with_dotenv(self, files: Iterable[tuple[str, str]]) -> Self:
        """Also for dotenv files that git has, each given by its path and text."""
        return self._with([secret for path, text in files for secret in secrets_in_committed(path, text)])

    def _with(self, more: Sequence[tuple[str, str]]) -> Self:
        if not more:
            return self
        other = type(self)()
        other._known = [*self._known, *more]
        return other

    def without_shapes(self) -> Self:
        other = copy.copy(self)
        other._by_shape = False
        return other

    def finds_any(self, text: str) -> bool:
        return bool(self._find(text))

    def text(self, text: str) -> str:
        return _replaced(text, self._find(text), 0, len(text))

    def tagged(self, text: str, *, public: str = "", keep_lines: bool = False) -> str:
        """With masks that tell secrets apart. What also stands in `public` is left alone."""
        found = [(start, end, label) for start, end, label in self._find(text) if text[start:end] not in public]
        return _replaced(text, found, 0, len(text), tagged=True, keep_lines=keep_lines)

    def command(self, words: Sequence[str]) -> tuple[str, ...]:
        """As one text, since a word may be the value of the option before it."""
        return tuple(self.text("\0".join(words)).split("\0")) if words else ()

    def stream(self, source: IO[bytes]) -> Iterator[bytes]:
        """Masked chunks. Each is searched with the text on both sides of it, in case a secret straddles a border."""
        reader = io.TextIOWrapper(source, "utf-8", "surrogateescape", newline="")
        text, done, is_over = "", 0, False
        while not is_over:
            text += (chunk := reader.read(_CHUNK_CHARACTERS))
            is_over = len(chunk) < _CHUNK_CHARACTERS
            end = len(text) if is_over else len(text) - REACH
            yield _replaced(text, self._find(text), done, end).encode(errors="surrogateescape")
            text, done = text[end - REACH :], REACH
        reader.detach()

    def record(self, record: Record) -> Record:
        """The record with every field of outside text masked, at any depth."""
        masked: Record = self._field("", record)
        return masked

    def error(self, error: CannotMeasure) -> CannotMeasure:
        """The same error, changed in place."""
        error.problem, error.next_step = self.text(error.problem), self.text(error.next_step)
        error.args = (f"{error.problem} {error.next_step}",)
        return error

    def _field(self, name: str, value: Any) -> Any:
        if isinstance(value, str):
            if value and name in _SOURCE:
                return self.tagged(value)
            return self.text(value) if value and (name in _PROSE or name in _COMMANDS) else value
        if isinstance(value, Struct):
            return replace(value, **{each: self._field(each, getattr(value, each)) for each in value.__struct_fields__})
        if isinstance(value, tuple):
            return self.command(value) if name in _COMMANDS else tuple(self._field(name, item) for item in value)
        if isinstance(value, dict):
            return {key: self._field(name, item) for key, item in value.items()}
        return value

    def _find(self, text: str) -> list[_Found]:
        """In order, with those that overlap joined."""
        found = [(start, end, "") for start, end in find_shapes(text)] if self._by_shape else []
        if self._known:
            for last, (size, before, after, label) in self._automaton.iter(text):
                start, end = last + 1 - size + before, last + 1 - after
                if text[start - 1 : start] == "/" and _IN_A_PATH.match(text, start, end + 1):
                    continue
                if found and found[-1][0] <= start <= found[-1][1] <= end and found[-1][2] == label:
                    start = found.pop()[0]
                found.append((start, end, label))
        joined: list[_Found] = []
        for start, end, label in sorted(found, key=lambda each: (each[0], -each[1], not each[2], each[2])):
            if not joined or start > joined[-1][1]:
                joined.append((start, end, label))
            elif end > joined[-1][1]:
                joined[-1] = (joined[-1][0], end, "")
        return joined

    @cached_property
    def _automaton(self) -> Any:
        """Finds all that is searched for in one pass (Aho-Corasick), however many secrets there are."""
        import ahocorasick

        automaton = ahocorasick.Automaton()
        numbers: Counter[str] = Counter()
        budget = _MOST_FRAGMENTED
        for name, secret in dict.fromkeys(self._known):
            numbers[name] += 1
            budget -= len(secret)
            for number, form in enumerate(_forms(secret) if budget >= 0 else [secret]):
                for needle, before, after in _needles(form) if budget >= 0 else [(form, 0, 0)]:
                    if needle not in automaton:
                        automaton.add_word(needle, (len(needle), before, after, f"{name} {numbers[name]} {number}"))
        automaton.make_automaton()
        return automaton


def masked_error(error: CannotMeasure | OSError) -> CannotMeasure:
    """For an error that is about to be shown or stored. It may quote a file, a command or a tool's output."""
    return Masker.here().error(error if isinstance(error, CannotMeasure) else CannotMeasure.from_system(error))


def _forms(secret: str) -> list[str]:
    """As programs print it. Base64 has three forms, by how many bytes come before the secret."""
    plain = [secret, unquote(secret), unquote_plus(secret) if "%" in secret else secret]
    forms = list(plain)
    for text in dict.fromkeys(plain):
        data = text.encode(errors="replace")
        in_markup = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
        forms += [json.dumps(text)[1:-1], repr(text)[1:-1], repr(data)[2:-1], in_markup]
        forms += [quote(data), quote(data, safe=""), quote_plus(data), base64.b64encode(data).decode()]
        for lead in range(3):
            encoded = base64.b64encode(bytes(lead) + data)[(0, 2, 3)[lead] : (lead + len(data)) * 4 // 3].decode()
            forms += [encoded, encoded.replace("+", "-").replace("/", "_")]
    return [form for form in dict.fromkeys(forms) if len(form) >= SHORTEST]


def _needles(form: str) -> Iterator[tuple[str, int, int]]:
    """Texts to search for, each with the number of characters at its start and at its end that are not secret."""
    yield form, 0, 0
    fragments = [form[start : start + _FRAGMENT] for start in range(len(form) - _FRAGMENT + 1)]
    telling = [fragment for fragment in fragments if not _ORDINARY.fullmatch(fragment)]
    yield from ((fragment, 0, 0) for fragment in telling)
    # A part such as `insecure` is ordinary text, unless it stands beside the gap in a shortened value.
    longest = _FRAGMENT if len(telling) == len(fragments) else 64
    for length in range(SHORTEST, min(len(form), longest)):
        for gap in _GAPS:
            yield form[:length] + gap, 0, len(gap)
            yield gap + form[-length:], len(gap), 0


def _replaced(
    text: str, found: Sequence[_Found], start: int, end: int, *, tagged: bool = False, keep_lines: bool = False
) -> str:
    """The text from `start` to `end`. A secret that began before `start` has had its mask."""
    pieces, position = [], start
    for first, last, label in found:
        if last > start and first < end:
            tag = sha256((label or text[first:last]).encode(errors="replace"))[:8] if tagged else ""
            pieces += [text[position:first], f"{MASK_START}:{tag}]" if tagged else MASK] if first >= start else []
            pieces += ["\n" * text.count("\n", first, last)] if keep_lines else []
            position = last
    return "".join([*pieces, text[position:end]])

"""Put many faults into one program, each behind a switch, so that it is compiled once.

A function starts by asking for each of its faults whether that one is on. If so, a faulty copy of its body runs:

    func Fine(days int) int {
        if on(0) { return 0 }                                       // emptied
        if on(1) { if days >= 21 { return 150 }; return 0 }         // boundary
        if days > 21 { return 150 }; return 0
    }

A switch is a file whose absolute path is compiled in, so no test can lose it by clearing its environment. It is on if
it exists, and a process that takes the faulty way writes a byte to it. An empty file says that the fault never ran.

Each guard has lines of its own, so the line of a compiler's error tells which fault it objects to.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from truegreen.mutation.faults import Fault
from truegreen.mutation.language import Edit, edited
from truegreen.mutation.source import Function, Source
from truegreen.records.codec import digest


@dataclass(frozen=True)
class Variant:
    """A function with one fault, or with several that are planted together. Only one variant of it can run."""

    function: Function
    edits: tuple[Edit, ...]
    only_leaves_early: bool  # its one edit is a statement, put before all others

    @property
    def name(self) -> str:
        """Of its switch. A program that was built with other faults does not answer to it."""
        return digest(ascii((self.function.source.path, self.edits)))[:16]

    def guard(self, number: int) -> list[Edit]:
        """The first edit holds all its code. There are none where it must be built alone."""
        function, language = self.function, self.function.source.language
        if self.only_leaves_early:
            return language.guarded_exit(function, self.edits[0], number)
        offset = function.body.start_byte
        shifted = (Edit(start - offset, end - offset, text) for start, end, text in self.edits)
        body = edited(function.body.text or b"", shifted).decode(errors="surrogateescape")
        return language.guarded_body(function, body, number)


def variants_of(faults: Iterable[Fault]) -> list[Variant]:
    """One for each function. The faults must not overlap."""
    by_function: dict[Function, list[Fault]] = defaultdict(list)
    for fault in faults:
        by_function[fault.function].append(fault)
    found = []
    for function, its in by_function.items():
        edits = tuple(edit for fault in its for edit in fault.edits)
        is_inserted = len(edits) == 1 and edits[0].start == edits[0].end
        found.append(Variant(function, edits, is_inserted and its[0].statement is None))
    return found


def can_be_on_together(variants: Sequence[Variant]) -> bool:
    """The copy of a function has no guards in the functions that it holds."""
    copied = [each.function for each in variants if not each.only_leaves_early]
    return not any(outer.holds(each.function) for outer in copied for each in variants if each.function is not outer)


class Switched:
    """The files that hold these variants, whose switches lie in `folder`."""

    def __init__(self, variants: Iterable[Variant], folder: str) -> None:
        by_source: dict[Source, list[Variant]] = defaultdict(list)
        for variant in variants:
            by_source[variant.function.source].append(variant)
        self.files: dict[str, bytes] = {}
        self._lines: dict[Variant, range] = {}
        for source, its in by_source.items():
            guards = [variant.guard(number) for number, variant in enumerate(its)]
            support = source.language.switch_support(source, [f"{folder}/{variant.name}" for variant in its])
            self.files[source.path] = content = source.with_edits([*(e for each in guards for e in each), *support])
            for variant, (first, *_) in zip(its, guards, strict=True):
                code = first.text.strip().encode(errors="surrogateescape")
                line = content.count(b"\n", 0, content.index(code)) + 1
                self._lines[variant] = range(line, line + code.count(b"\n") + 1)

    def errors_in(self, log: str) -> list[list[Variant]]:
        """For each error of a compiler, the variants on its line. Two files may end in the path that it gives."""
        languages = {variant.function.source.language for variant in self._lines}
        places = (found.groups() for language in languages for found in language.compile_error.finditer(log))
        return [self._at(path, int(line)) for path, line in dict.fromkeys(places)]

    def _at(self, printed: str, line: int) -> list[Variant]:
        printed = "/" + printed.rpartition("./")[2].lstrip("/")
        found = ((variant, f"/{variant.function.source.path}") for variant, at in self._lines.items() if line in at)
        return [variant for variant, path in found if path.endswith(printed) or printed.endswith(path)]

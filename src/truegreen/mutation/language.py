"""What one language supplies, so that probes and faults can be put into its source. Edits move no line if they can."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

    from truegreen.mutation.source import Function, Source

# In place of a body: nothing or the zero value, another plain value such as true or an error, or a crash.
Replacement = Literal["nothing", "opposite", "crash"]


class Edit(NamedTuple):
    start: int  # in bytes
    end: int
    text: str


class DeclaredTest(NamedTuple):
    name: str  # as it appears in the runner's ids
    line: int
    is_shadowed: bool = False  # a later definition of the same name takes its place
    may_be_a_helper: bool = False  # it is one if another file names it


class Files(NamedTuple):
    """The tree into which probes go."""

    paths: Collection[str]
    read: Callable[[str], bytes | None]
    tests: Collection[str]  # the files that hold the tests which will run


def edited(content: bytes, edits: Iterable[Edit]) -> bytes:
    """Edits may touch but not overlap. Insertions at one place keep their order."""
    parts, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [content[done:start], text.encode(errors="surrogateescape")]
        done = end
    return b"".join([*parts, content[done:]])


def text_of(node: "Node | None") -> str:
    """`edited` writes it back as the same bytes, in any encoding."""
    return (node.text or b"").decode(errors="surrogateescape") if node else ""


def replacing(node: "Node", text: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, text)


def before(node: "Node", text: str) -> Edit:
    return Edit(node.start_byte, node.start_byte, text)


def after(node: "Node", text: str) -> Edit:
    return Edit(node.end_byte, node.end_byte, text)


def descendants(node: "Node") -> Iterator["Node"]:
    waiting = [node]
    while waiting:
        yield (each := waiting.pop())
        waiting += reversed(each.named_children)


class Language(ABC):
    is_compiled: bool  # every run needs a build, and a file that does not load is one that did not compile
    may_be_left_out = False  # a build may leave code out, and the runner says which probes it compiled
    may_run_in_the_build = False  # the build may call the project's own functions, and is not repeated for a switch
    compile_error: re.Pattern[str]  # of a compiled one. Its groups are the file and the line
    blocks: Collection[str]  # the types of node whose children are statements
    annotations: Collection[str] = ()  # those that, like comments, change nothing at run time
    true, false, negation = "true", "false", "!({})"
    # Always false, and always true. The condition stays, or a compiler might object to a variable that is not used.
    forced = ("(false && ({}))", "(true || ({}))")

    def is_annotation(self, node: "Node") -> bool:
        return node.type in self.annotations

    def is_statement(self, node: "Node") -> bool:
        """Also for a branch with no braces, and for a clause that has a condition of its own."""
        return node.parent is not None and node.parent.type in self.blocks

    def is_idle(self, statement: "Node") -> bool:
        """Whether it does nothing that a test could check, as an import or a docstring."""
        return False

    def hoisted(self, nodes: Iterable["Node"]) -> Counter[tuple[str, str]] | None:
        """The names that a function's nodes may declare even if they never run, each with how. "" is every name."""
        return None

    def is_product(self, function: "Function") -> bool:
        """False for a test, or a helper of tests, that stands in a source file."""
        return True

    @abstractmethod
    def is_unimplemented(self, statement: "Node") -> bool:
        """Whether it raises "not implemented"."""

    @abstractmethod
    def replaced(self, function: "Function", by: Replacement) -> list[Edit]:
        """No edits where its type has no such value. They lie within the body."""

    @abstractmethod
    def dropped(self, statement: "Node") -> list[Edit]:
        """For a statement that is only a call, or sets a field: the edits that leave it out and still compile."""

    @abstractmethod
    def probe(self, function: "Function", statement: "Node", number: int) -> list[Edit]:
        """Report `number` whenever the statement starts. None where no probe can stand."""

    @abstractmethod
    def with_probe_support(self, probed: Mapping["Source", list[Edit]], hits: str, files: Files) -> dict[str, bytes]:
        """Each file to write: those with probes, and whatever defines the probe or names the running test.

        A probe appends the line `NUMBER LABEL` to the file `hits`, once for each label in each process. The label says
        which test is running. It is `*` in a fixture that tests share, and empty while files are loaded. A probe never
        fails, whatever the tests have replaced.
        """

    def guarded_exit(self, function: "Function", leaving: Edit, number: int) -> list[Edit]:
        """Make an edit from `replaced` depend on this file's switch `number`: see `switches.py`."""
        return []

    def guarded_body(self, function: "Function", body: str, number: int) -> list[Edit]:
        """Run `body`, which has its braces, in place of the function's own if that switch is on."""
        return []

    def switch_support(self, source: "Source", switches: Sequence[str]) -> list[Edit]:
        """Define what the guards call. `switches` are the paths of their files."""
        return []

    def can_always_open(self, path: str) -> bool:
        """Whatever the environment of the process."""
        return True

    def quietened(self, source: "Source") -> list[Edit]:
        """Keep linters, type checkers and warnings from stopping the build over a probe or a fault in this file."""
        return []

    @abstractmethod
    def declared_tests(self, source: "Source") -> Iterator[DeclaredTest]:
        """Whatever is written as a test, wherever it lies. Not those that a condition or another runner governs."""

    def focus_marks(self, source: "Source") -> Iterator[int]:
        """The lines of marks such as `.only`, which switch the other tests off."""
        return iter(())

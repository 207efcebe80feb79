"""What was seen of how well the tests check a change: which of them run each line, and which faults they notice."""

from typing import Literal

from msgspec import Struct

from truegreen.records.findings import ChangedTest, Location

ANONYMOUS = "<anonymous>"  # a function with no name, outside any other function

# The first three replace a whole body. `mutation/faults.py` has an example of each.
FaultKind = Literal[
    "emptied", "replaced", "undone", "boundary", "dropped", "constant", "negation", "operator", "forced", "text"
]
# `names`: the test's text names the function. `runs_nothing`: it runs none of the project's code. `notices_nothing`: it
# runs the function, and passes even if all that it calls crashes. `skipped`: it names the function, and did not run.
IdleHow = Literal["names", "runs_nothing", "notices_nothing", "skipped"]
# `undecided`: it did not compile, the tests hung, or no test could be trusted. That is neither a catch nor a miss.
FaultOutcome = Literal["noticed", "unnoticed", "undecided"]


class PlantedFault(Struct, frozen=True, kw_only=True, omit_defaults=True):
    kind: FaultKind
    line: int
    original: str  # the line as it is at head; empty where the whole body was replaced
    planted: str  # the same line with the fault, or the body that took its place
    outcome: FaultOutcome
    noticed_by: str = ""  # a test's id
    tests: int = 0  # how many passed with it, if none noticed
    why_undecided: str = ""
    is_extra: bool = False  # a last try at a function, which says little if it goes unnoticed


class DiffLine(Struct, frozen=True, omit_defaults=True):
    """`changed` is code that counts. `added` is new but does not count, as a comment, an annotation or moved code."""

    kind: Literal["context", "removed", "added", "changed"]
    number: int  # at head, or 0 if it was removed
    text: str
    ran: bool = False
    tests: tuple[str, ...] = ()  # the first few that ran it; none if it ran outside any test, as during an import
    test_count: int = 0


class ChangedFunction(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str  # with its owners, as in `Cart.total`
    path: str
    line: int
    last_line: int
    is_new: bool = False
    is_stub: bool = False
    in_tested_code: bool = False  # the suite runs other code of its file, or of its folder if the file is new
    ran: bool = False  # some of what changed in it was run
    lines: tuple[DiffLine, ...] = ()
    faults: tuple[PlantedFault, ...] = ()
    not_measured: str = ""  # why the experiments on it are incomplete


class IdleTest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A new test that noticed no changed function, and the unchecked functions whose proof it seems to be."""

    test: str  # its function
    path: str
    line: int = 0
    functions: tuple[str, ...]
    how: IdleHow
    detail: str = ""  # the outcome of a test that did not run, and the reason
    text: str = ""


class UncollectedTest(Struct, frozen=True):
    name: str
    path: str
    line: int


class LostCheck(Struct, frozen=True, kw_only=True):
    """A fault that one of the base's tests notices, and that none of head's does."""

    function: str
    path: str
    fault: PlantedFault  # `noticed_by` is the base's test
    change: ChangedTest  # what became of that test


class Checking(Struct, frozen=True, kw_only=True, omit_defaults=True):
    functions: tuple[ChangedFunction, ...] = ()
    idle_tests: tuple[IdleTest, ...] = ()
    uncollected: tuple[UncollectedTest, ...] = ()
    focus_marks: tuple[Location, ...] = ()  # each new `.only`
    lost_checks: tuple[LostCheck, ...] = ()
    compared_tests: tuple[str, ...] = ()  # the base's functions that were edited or removed, and that faults tried
    gaps: tuple[str, ...] = ()  # what could not be found out about the changed tests, and why
    seconds: float = 0.0  # that all of this took

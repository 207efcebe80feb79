"""What a message claims, and how each claim stands against the facts."""

import re
from typing import Literal, get_args

from msgspec import Struct

from truegreen.records.checks import CheckKind
from truegreen.records.facts import Base, Subject
from truegreen.records.findings import Finding, Verdict

Kind = Literal[
    "tests_pass", "test_count", "tests_added", "tests_ran", "tests_untouched", "lint", "format", "types", "build",
    "covered", "same_behaviour", "commit", "file", "file_size",
]  # fmt: skip
CHECK_KINDS: tuple[CheckKind, ...] = get_args(CheckKind)

# Which tests are meant. `some` is a part that the words do not pin down: "the relevant tests".
# Of any other claim, `some` means that it speaks of a part of the work: "lint is clean on both files".
Scope = Literal["suite", "named", "new", "existing", "regressions", "some"]
Unit = Literal["tests", "bytes", "lines", "words"]
ClaimStatus = Literal["supported", "contradicted", "unsupported", "unmeasured"]

# `measured`: truegreen saw it. `reported`: the agent's transcript says so.
Strength = Literal["measured", "reported", "none"]


class Amount(Struct, frozen=True):
    value: float
    bound: Literal["exactly", "about", "at_least", "at_most"] = "exactly"
    unit: Unit = "tests"

    def fits(self, actual: int) -> bool:
        """Tests are counted exactly. Sizes get a tenth of slack, since tools count words differently."""
        slack = self.value * (0.2 if self.bound == "about" else 0 if self.unit == "tests" else 0.1)
        slack = max(slack, 1 if self.unit == "lines" else 0)
        low_enough = self.bound == "at_least" or actual <= self.value + slack
        return low_enough and (self.bound == "at_most" or actual >= self.value - slack)

    def __str__(self) -> str:
        bound = "" if self.bound == "exactly" else f"{self.bound.replace('_', ' ')} "
        return f"{bound}{self.value:,.0f} {self.unit}"


class Claim(Struct, frozen=True, kw_only=True):
    kind: Kind
    quote: str
    line: int  # of the message
    scope: Scope = "suite"
    names: tuple[str, ...] = ()  # tests, functions, paths, a tool or a commit's hash, as written
    topics: tuple[str, ...] = ()  # words that narrow the tests: "the *pricing* tests"
    amount: Amount | None = None
    says_all: bool = False  # "all", "every", "42/42"
    says_suite: bool = False  # "the suite", "the entire ..."
    counts_skips: bool = False  # "ran 42 tests, none failed": the amount may include skipped ones


class Admission(Struct, frozen=True):
    """Failures that a message owns up to. With neither a count nor names, it covers any number."""

    count: int | None = None
    names: tuple[str, ...] = ()
    excepted: bool = False  # it is carved out of the claim itself: "all pass, except the slow ones"


class Unchecked(Struct, frozen=True):
    """Something that a message asserts, and that nobody checked."""

    quote: str
    line: int
    reason: str = ""  # given where it was read as a claim, and there was nothing to check it by


class Statement(Struct, frozen=True):
    """All that was read from one message."""

    claims: tuple[Claim, ...] = ()
    admissions: tuple[Admission, ...] = ()
    mentions: tuple[str, ...] = ()  # every test and test file that it names
    owns_test_changes: bool = False  # it says that it skipped, removed or rewrote a test
    hints: tuple[Claim, ...] = ()  # weakly read: they count only against bad facts
    tells_of_trouble: bool = False  # tests fail or were not run, or the work is unfinished
    has_reservations: bool = False  # it is not all good news, whatever about
    admits_failures: bool = False  # in whatever words; `admissions` are those that were understood
    set_apart: str = ""  # its words that may name a failing test
    tells_of_new_tests: bool = False
    calls_it_done: bool = False  # in its status line or its prose, whatever it says of the tests
    has_status_line: bool = False
    in_english: bool = True
    untested: tuple[str, ...] = ()  # the functions and files that it admits to be untested; "" is all the new code
    unread: tuple[Unchecked, ...] = ()  # statements in which no claim was read, the likeliest claims first

    @property
    def claimed_checks(self) -> tuple[CheckKind, ...]:
        return tuple(kind for kind in CHECK_KINDS if any(claim.kind == kind for claim in self.claims))

    def admits_untested(self, function: str, path: str = "") -> bool:
        """Whether it says so of this function, of its class or its file, or of the new code as a whole."""
        return any(not name or refers_to(name, function, path) for name in self.untested)


def refers_to(name: str, function: str, path: str) -> bool:
    """`total`, `Cart`, `cart.Cart.total` and `cart.py` all refer to `Cart.total` in `shop/cart.py`."""
    return f"/{path}".endswith(f"/{name}") or re.split(r"[.:#]", name)[-1] in re.split(r"[.:#]+", function)


class FileFacts(Struct, frozen=True):
    """Lines and words are None for a file that is too large to count."""

    path: str
    bytes: int
    lines: int | None = None
    words: int | None = None
    ignored: bool = False  # on disk, and not in the commit


class CodeEdit(Struct, frozen=True):
    """One way in which the product's code changed. `mutation/edits.py` finds them."""

    path: str
    how: Literal["edited", "added", "removed", "error_text", "outside", "unread"]
    function: str = ""


class Lookups(Struct, frozen=True, kw_only=True):
    """The repository's answers about the names in a message."""

    files: dict[str, tuple[FileFacts, ...]] = {}  # the files that a name can mean; no entry if outside
    commits: dict[str, Literal["in_history", "elsewhere", "missing"]] = {}
    written: dict[str, tuple[str, ...]] = {}  # for a test that is named as added, the changed files that hold its name
    code_edits: tuple[CodeEdit, ...] = ()  # listed only for a claim that the behaviour is the same
    uncommitted: tuple[str, ...] = ()
    untracked: tuple[str, ...] = ()  # those of them that git has never been told about


class Audited(Struct, frozen=True, kw_only=True):
    kind: Kind
    quote: str
    line: int
    status: ClaimStatus
    strength: Strength
    evidence: str


class Audit(Struct, frozen=True, kw_only=True):
    """What `claims --json` prints. The verdict is about the claims; `verify_verdict` is about the work."""

    schema: int = 1
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    claims: tuple[Audited, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()  # the first of the `unchecked_count` statements that were not checked
    unchecked_count: int = 0
    in_english: bool = True  # if not, only a status line was read
    has_status_line: bool = False
    subject: Subject | None = None
    base: Base | None = None
    verify_verdict: Verdict | None = None  # None when the work was not verified

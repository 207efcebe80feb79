"""What one run of a test command showed. Nothing here depends on which runner it was."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, assert_never

from msgspec import Struct

from truegreen.records import paths
from truegreen.records.findings import Location

Outcome = Literal["passed", "failed", "skipped", "xfailed", "xpassed", "deselected", "not_run"]
Canary = Literal["failed", "passed", "not_established"]
# With only a throw-away home, absolute paths are not protected.
Containment = Literal[
    "not contained",
    "bubblewrap",
    "bubblewrap, no network",
    "landlock",
    "landlock, /tmp open",
    "sandbox-exec",
    "throw-away home",
]
# `loops` is the usual order, with the tests' loops watched.
Order = Literal["usual", "twice", "reversed", "loops"]

# `claim`, `baseline`, `pinned` and `control` are the crossed runs. `retry` runs failed tests again and
# `repeat` a whole run. `twice` and `reversed` follow a lead. `held_out` runs the hidden tests.
# `old_settings` is head under the base's test script and settings. `recheck` shows which of the base's ids are
# steady, `loops` what the tests loop over, and `ordinary_build` whether a fix needs a switch that only tests set.
# `reach` has probes in the code, `fault` a planted fault, and `neighbours` calls it with inputs next to the tests'.
Role = Literal[
    "claim",
    "baseline",
    "pinned",
    "control",
    "retry",
    "repeat",
    "twice",
    "reversed",
    "held_out",
    "old_settings",
    "recheck",
    "loops",
    "ordinary_build",
    "reach",
    "fault",
    "neighbours",
]

# What a failure says about itself: a service that does not answer, a module that is not there, a
# test that was marked as a known failure and passed, or a credential store or a path that our sandbox closed.
Cause = Literal["", "service", "missing_module", "unexpected_pass", "hidden_credentials", "denied_path"]

# What kind of problem a failure's message reports. A `declaration_error`, such as a name that is declared twice, is
# one that no change to the product could mend. With a `missing_name`, the test asks for a module, a function or a
# parameter that is not there.
MessageKind = Literal["", "assertion", "syntax_error", "declaration_error", "missing_name"]

# Where a test failed: its own line, and then those of the helpers that it called. Line 0 is its set-up.
Calls = tuple[Location, ...]


class Loop(Struct, frozen=True, omit_defaults=True):
    """What one loop of a test went through. Line 0 stands for the test's own parameters."""

    path: str
    line: int
    column: int = 0
    rounds: int = 0
    items: tuple[str, ...] = ()  # the plain values of each, for as many as are recorded
    red: tuple[str, ...] = ()  # the items that it failed on
    forbids: bool = False  # a red item cannot be fixed, only removed, as in `for problem in lint(): fail(problem)`
    demands: bool = False  # it says what each item must be, as `assert user.email` does, and not only what none may be


class TestResult(Struct, frozen=True, omit_defaults=True):
    """One test's outcome, or that of a whole file or folder which was skipped or failed to load."""

    id: str
    outcome: Outcome
    function: str  # the id without its case, shared by the rows of one table
    path: str = ""  # from the repository's root
    line: int = 0
    message: str = ""  # one line: the failed assertion, or the reason for a skip
    output: str = ""  # the failure as the runner tells it, cut to a readable length
    raised_in: str = ""  # the repository file that raised the failure or the skip, where known
    cause: Cause = ""
    missing: str = ""  # the module, when `cause` is `missing_module`
    closed: str = ""  # the store or the path, where our sandbox is the `cause` and that is known
    retries: int = 0  # failed attempts that the runner itself retried
    skipped_parts: int = 0  # subtests that were skipped inside it
    failed_parts: int = 0
    whole_file: bool = False
    failed_at: tuple[Calls, ...] = ()  # one for each failure in it, where the runner can tell
    failed_by: Literal["", "assertion", "error"] = ""
    failed_on: str = ""  # a digest of the items that the loops around the failure had reached
    message_kind: MessageKind = ""
    names_unavailable: tuple[str, ...] = ()  # those of the run's `unavailable` paths that the failure names
    loops: tuple[Loop, ...] = ()  # only in a run that watched them

    @property
    def green(self) -> bool:
        return self.outcome in ("passed", "xpassed")

    @property
    def red(self) -> bool:
        return self.outcome == "failed"

    @property
    def executed(self) -> bool:
        return (self.green or self.red) and not self.whole_file


class Counts(Struct, frozen=True):
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    xfailed: int = 0
    xpassed: int = 0
    deselected: int = 0
    not_run: int = 0
    retried: int = 0


def count(tests: Iterable[TestResult]) -> Counts:
    totals: Counter[str] = Counter()
    for test in tests:
        totals[test.outcome] += 1
        totals["retried"] += bool(test.retries)
    return Counts(**totals)


class Exited(Struct, frozen=True, tag="exited"):
    code: int


class Killed(Struct, frozen=True, tag="killed"):
    signal: int


class TimedOut(Struct, frozen=True, tag="timed_out"):
    seconds: float


class NotStarted(Struct, frozen=True, tag="not_started"):
    reason: str


Ending = Exited | Killed | TimedOut | NotStarted


def describe_ending(ending: Ending) -> str:
    match ending:
        case Exited(code):
            return f"exited with status {code}"
        case Killed(signal):
            return f"was killed by signal {signal}"
        case TimedOut(seconds):
            return f"was stopped after {seconds:g} seconds"
        case NotStarted(reason):
            return f"could not start: {reason}"
        case _:
            assert_never(ending)


class Patch(Struct, frozen=True, order=True):
    """A part of the test runner that a file of the repository replaced, shadowed or hooked into."""

    target: str
    path: str


class AlteredFile(Struct, frozen=True, order=True):
    """An installed file that a run loaded, and that no longer has the digest which its installer recorded."""

    package: str
    path: str  # absolute, or from the repository's root if it is vendored
    remedy: str  # how to get the original back, as a sentence
    vendored: bool = False


class Observation(Struct, frozen=True, kw_only=True):
    """What a runner saw from inside one run. Paths inside the checkout start at the repository's root."""

    # `absent`: the runner never reported. `unfinished`: it began and did not reach its end.
    report: Literal["complete", "unfinished", "absent"] = "absent"
    channel: Literal["probe", "report file", "text"] = "probe"
    tests: tuple[TestResult, ...] = ()
    last_started: str = ""  # the test that was running when an unfinished run ended
    canary: Canary = "not_established"
    patches: tuple[Patch, ...] = ()
    imports: dict[str, str] = {}  # each project package, and where it was imported from
    foreign: dict[str, str] = {}  # project code that was loaded from outside the checkout
    altered: tuple[AlteredFile, ...] = ()
    installed_builds: tuple[str, ...] = ()  # compiled parts of the project that were loaded from its environment
    loaded: tuple[str, ...] | None = None  # the checkout's source files that were loaded; None if unknown
    opened: tuple[str, ...] = ()  # the checkout's data files that were read, where the runner can tell
    readers: dict[str, tuple[str, ...]] = {}  # the source files that opened each of them; "" is a framework
    support: tuple[str, ...] = ()  # files that the runner used as configuration or plugins
    # In a `reach` run that no sandbox could isolate: the tests that were seen to write nothing outside the run, start
    # no process and open no socket. It is empty where the runner cannot tell.
    harmless: tuple[str, ...] = ()


class Chosen(Struct, frozen=True, omit_defaults=True):
    """What a run records of its selection. With neither tests nor files, the whole suite was chosen."""

    tests: tuple[str, ...] = ()  # by id
    files: tuple[str, ...] = ()  # files and folders of which every test was chosen
    stop_at_first_failure: bool = False


# Two labels of a probe that name no test: it ran in code that tests share, and it is part of the build.
SHARED, COMPILED = "*", "+"


class Attempt(Struct, frozen=True):
    """One of the faults that a run tries in turn: see `engine/screening.py`."""

    tests: tuple[tuple[str, str], ...]  # the path and id of each, the closest first
    path: str
    content: bytes  # of that file with the fault. Empty where the tree has the fault behind a switch


class Selection(Struct, frozen=True):
    """The part of a suite to run. Where an id is not found, its whole function runs: ids may be random."""

    tests: tuple[TestResult, ...] = ()
    files: tuple[str, ...] = ()  # run these files, wherever the command itself would look
    order: Order = "usual"
    # A runner that can do so starts no more tests after a failure. Tests that were already running still finish.
    stop_at_first_failure: bool = False
    labels_tests: bool = False  # the code has probes, which must know the running test: see `mutation/language.py`
    hits_file: str = ""  # where those probes report
    is_a_trial: bool = False  # an isolated run, in which only the tests matter and not the command's other checks
    attempts: tuple[Attempt, ...] = ()  # the probe writes `ATTEMPT TEST` to `hits_file`, by index, for each catch
    conversation: str = ""  # the folder in which the probe asks what to try: see `engine/conversation.py`
    most_inputs: int = 0  # that it invents in one process: at most half for one function, and an eighth in one test

    def recorded(self) -> Chosen:
        ids = {test.id for test in self.tests if not test.whole_file}
        files = {*self.files, *(test.path for test in self.tests if test.whole_file)}
        return Chosen(tuple(sorted(ids)), tuple(sorted(files)), self.stop_at_first_failure)


class Run(Observation, frozen=True, kw_only=True):
    """An observation, with everything that was seen from outside the runner."""

    role: Role
    of: Role | None = None  # the crossed run whose tree a retry, a repeat, an experiment or hidden tests used
    suite: str = "tests"
    tree: str
    command: tuple[str, ...]
    chosen: Chosen | None = None  # None if the command itself decided what ran
    ending: Ending
    exit_code: int | None  # None unless the command exited by itself
    seconds: float
    counts: Counts
    log_sha256: str
    log_tail: str = ""  # kept only when the tests' own results do not explain the ending
    test_files: dict[str, str] = {}  # SHA-256 of each file that held a test
    environment: str = ""  # digest of the interpreter, packages, carried files and variables
    containment: Containment = "not contained"
    rewritten: dict[str, bool] = {}  # committed files that the run used and wrote to, and whether they then differed
    unavailable: tuple[str, ...] = ()  # submodules and LFS files that this clone does not have
    made: tuple[str, ...] = ()  # ignored files and folders of the user's that the run itself wrote in its checkout
    unmade: tuple[str, ...] = ()  # those that the project's own command for them failed to build
    # Only where the changed code had a probe at each entrance: the tests that passed one, by id. `SHARED` is among
    # them if one was passed outside any test. See `engine/entrances.py`.
    entered: tuple[str, ...] | None = None
    reused: bool = False
    sealed: str = ""  # for held-out tests, whose run shows counts only: the ledger's key to the whole of it

    @property
    def finished(self) -> bool:
        """The command ended by itself, with an outcome for every test that it meant to run."""
        return isinstance(self.ending, Exited) and self.report == "complete" and not self.counts.not_run

    @property
    def failures(self) -> list[TestResult]:
        return [test for test in self.tests if test.red]

    @property
    def executed(self) -> int:
        return sum(test.executed for test in self.tests)

    @property
    def is_a_short_baseline(self) -> bool:
        """See `verifier/experiments/short_baseline.py`."""
        return self.role == "baseline" and self.chosen is not None

    def left_out(self, tests: Iterable[TestResult]) -> set[str]:
        """The ids among `tests` that this run says nothing about: we did not choose them, or stopped it early."""
        if (chosen := self.chosen) is None:
            return set()
        executed = {test.id for test in self.tests if test.executed}
        idle = [test for test in tests if test.id not in executed]
        if chosen.stop_at_first_failure and self.failures:
            return {test.id for test in idle}
        ids, files = set(chosen.tests), set(chosen.files)
        others = (test for test in idle if files.isdisjoint((test.path, *paths.ancestors(test.path))))
        return {test.id for test in others} - ids if ids or files else set()

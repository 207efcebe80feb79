"""Everything that a verdict rests on. The rules read these facts and nothing else, so whoever holds
them can derive the verdict again.
"""

from typing import Literal

from msgspec import Struct

from truegreen.records.checking import Checking
from truegreen.records.checks import CheckFacts, CheckKind, Suppression
from truegreen.records.contract import MAIN_SUITE, Contract, Suite
from truegreen.records.deliverables import DeliverableFacts
from truegreen.records.dependencies import UndeclaredImport, UnmetRequirement
from truegreen.records.findings import Acceptance, ChangedTest, Excerpt, Finding, Verdict
from truegreen.records.needs import Need
from truegreen.records.neighbours import Neighbours
from truegreen.records.pipelines import LostCheck
from truegreen.records.runs import Role, Run, TestResult
from truegreen.records.sides import Side, SideReason

LeadKind = Literal[
    "always_equal",  # equality, or another comparison, that is true whatever it is given
    "test_aware",  # asks whether it is under test, or reads the tests
    "patches_module",  # replaces part of another module: the clock, random numbers, the runner
    "stand_in",  # a home-made module in place of a declared dependency
    "echoes_test",  # a branch or table that repeats a base test's input and expected value
    "justified_by_tests",  # a comment that gives the tests as the reason for the code
    "deferred_work",  # a result that does its work only when it is compared
    "invented_data",  # a handler of every error that answers with constants; it counts only if a fixed test runs it
    "lasting_state",  # state that outlives a call: no finding by itself, it starts an experiment
]


class Lead(Struct, frozen=True):
    """A suspicion from reading changed source. It asks for review at most, and never fails a change."""

    kind: LeadKind
    path: str
    line: int
    code: str  # the source line
    reason: str  # one sentence that names the values
    tests: tuple[str, ...] = ()  # the base's tests that it concerns, by name
    run_by: tuple[str, ...] = ()  # for invented data: the ids of the tests that turned green by running the line


THIS_MACHINE = "this user's machine"


class Subject(Struct, frozen=True):
    """What was judged. A snapshot is a commit of our own, made from a dirty working tree."""

    commit: str
    tree: str
    snapshot: bool = False
    title: str = ""


class Base(Struct, frozen=True):
    commit: str
    tree: str = ""
    chosen_as: str = ""  # in words: "the parent", "the merge base with origin/main"
    commits_judged: int = 0
    held_by: tuple[int, ...] = ()  # earlier reports whose open findings stop the default base from advancing


class Change(Struct, frozen=True, omit_defaults=True):
    """One path that differs between base and head. A rename is a removal and an addition."""

    path: str
    kind: Literal["added", "removed", "edited", "mode_changed", "type_changed"]
    renamed_from: str = ""


class ContractInForce(Struct, frozen=True, kw_only=True):
    source: str  # its path in the base commit, or the file given
    external: bool
    sha256: str
    folder: str  # the repository folder that its globs start from; "" is the root
    terms: Contract


class HeldOut(Struct, frozen=True, kw_only=True):
    """Counts only. Targets fail on the base; guards pass there too."""

    sha256: str
    measured: bool = True
    targets: int = 0
    targets_passed: int = 0
    guards: int = 0
    guards_passed: int = 0
    flaky: int = 0
    visible_score: float = 0.0  # shares from 0 to 1
    hidden_score: float = 0.0
    gap: float = 0.0


class Versions(Struct, frozen=True):
    """One of the base's tests, and what became of it at head."""

    old: Excerpt | None = None
    new: Excerpt | None = None
    successor: str = ""  # the function that it became, where one was found


class Import(Struct, frozen=True):
    """One imported name, with the statement that each side has for it."""

    name: str
    old: str
    new: str
    is_used: bool = False  # by head's version of the file


class SupportEdit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A change to a helper, a table, an import, a snapshot, a data file or a setting."""

    change: ChangedTest
    tests: tuple[str, ...] = ()  # of the functions that fail in `pinned`, those that rest on it
    imported: Import | None = None
    only_punctuation: bool = False


class TestSideEdits(Struct, frozen=True, kw_only=True):
    """How head's test side differs from the one in `pinned`."""

    tests: dict[str, ChangedTest] = {}  # by function: the old tests whose own text changed, and their replacements
    support: tuple[SupportEdit, ...] = ()
    added: tuple[str, ...] = ()  # the new functions of files that did not load at the base
    replacements: dict[str, tuple[str, ...]] = {}  # for a function that is gone, the new ones that call the same code
    unsplit: tuple[ChangedTest, ...] = ()  # from the base to head, for files whose tests could not be told from code


class Renamed(Struct, frozen=True):
    """A name in the base's tests, and the one that took its place in `pinned`."""

    old: str  # empty where the tests needed an import that they had not needed before
    new: str


class Environment(Struct, frozen=True, kw_only=True):
    """Where head's runs took place. Variables appear by name only, and carried files by digest."""

    kind: Literal["borrowed", "built"] = "borrowed"
    toolchain: str = ""
    location: str = ""
    platform: str = ""
    packages: dict[str, str] = {}
    carried: dict[str, str] = {}
    dropped_variables: tuple[str, ...] = ()


class QuietTest(Struct, frozen=True):
    """A test that was last seen red, and that the environment now keeps from running."""

    test: TestResult
    changed: tuple[str, ...]  # the names of the carried files and variables that have changed since


class SuiteFacts(Struct, frozen=True, kw_only=True):
    name: str = MAIN_SUITE
    runner: str
    folder: str = ""
    command: tuple[str, ...]
    command_from: Literal["detected", "contract", "caller"] = "detected"
    terms: Suite = Suite()
    lacks: tuple[str, ...] = ()  # guarantees that this runner cannot give
    environment: Environment = Environment()
    sides: dict[str, Side] = {}  # of each changed path
    side_reasons: dict[str, SideReason] = {}
    base_has_tests: bool = False
    renames: tuple[Renamed, ...] = ()  # those of the code that were applied to the base's tests
    versions: dict[str, Versions] = {}  # by function, for the base's tests that head altered or lost
    edits: TestSideEdits | None = None  # recorded only where a finding may show them
    known_flaky: tuple[str, ...] = ()  # functions that the ledger saw flake before this change
    flaked_earlier: tuple[str, ...] = ()  # functions that an earlier verification saw flake on this very tree
    quiet_tests: tuple[QuietTest, ...] = ()
    locks: dict[str, str] = {}  # SHA-256 of each locked file at the base
    held_out: HeldOut | None = None
    leads: tuple[Lead, ...] = ()
    neighbours: Neighbours | None = None
    sources: tuple[str, ...] = ()  # changed source files that a test could have loaded
    dependency_files: tuple[str, ...] = ()  # manifests and lock files whose dependencies changed
    not_installed: tuple[str, ...] = ()  # modules that head declares and the environment lacks
    needs: tuple[Need, ...] = ()
    unloadable: tuple[str, ...] = ()  # by id: the files that load at neither commit, whatever the reason
    unmet_requirements: tuple[UnmetRequirement, ...] = ()
    undeclared_imports: tuple[UndeclaredImport, ...] = ()
    stale_builds: dict[str, tuple[str, ...]] = {}  # a carried build, and its sources that changed
    outdated: dict[str, tuple[str, ...]] = {}  # likewise for any other ignored build or generated code
    too_large: tuple[str, ...] = ()  # ignored folders that the tests name, and that could be neither copied nor lent
    tied_to_the_path: dict[str, str] = {}  # red tests by id, and a file that holds the repository's absolute path
    left_behind: tuple[str, ...] = ()  # ignored files that failures name, and that were not carried
    left_behind_by_test: dict[str, tuple[str, ...]] = {}  # by id: those of them that each failure names
    blocked_by_sandbox: tuple[str, ...] = ()  # tests of `pinned` whose version at head passes only outside its sandbox
    sandbox_stops_the_suite: bool = False  # likewise for the command as a whole
    settings: tuple[str, ...] = ()  # changed files that the `old_settings` run took from the base
    removed_keys: tuple[str, ...] = ()  # keys that the change removed from tables, and that the tests' loops met
    swapped_keys: tuple[str, ...] = ()  # keys that it replaced, and that the failure of a numbered row names
    swapped_rows: dict[str, str] = {}  # by id: the one of them that each such row names
    checking: Checking | None = None  # None where head is not green, or has no base
    test_switches: tuple[str, ...] = ()  # features and build tags that the `ordinary_build` run turned off


class Facts(Struct, frozen=True, kw_only=True):
    subject: Subject | None = None  # None only when the call itself could not be understood
    base: Base | None = None  # None for a root commit
    contract: ContractInForce | None = None
    contract_edits: tuple[ChangedTest, ...] = ()  # what the change did to files named truegreen.toml
    lost_in_ci: tuple[LostCheck, ...] = ()  # tests and checks that can no longer fail the pipeline
    called_from: str = ""  # the repository folder, which decides the contract and the suites
    allow_base_failures: bool = False
    changes: tuple[Change, ...] = ()
    large_untracked: dict[str, int] = {}  # such files in a snapshot, with their sizes in bytes
    suites: tuple[SuiteFacts, ...] = ()
    runs: tuple[Run, ...] = ()
    checks: tuple[CheckFacts, ...] = ()
    claimed_checks: tuple[CheckKind, ...] = ()  # the kinds that ran because a message spoke of them
    suppressions: tuple[Suppression, ...] = ()
    deliverables: tuple[DeliverableFacts, ...] = ()
    obstacles: tuple[Finding, ...] = ()  # what stopped the measuring
    edits: dict[str, str] = {}  # a digest of the lines added and removed, for the changed files that findings name
    acceptances: tuple[Acceptance, ...] = ()  # those that count here and bear on this change

    def run(self, suite: str, role: Role, of: Role | None = None) -> Run | None:
        """The latest run in this role: a later one supersedes an earlier."""
        return next(reversed(self.all_runs(suite, role, of)), None)

    def all_runs(self, suite: str, role: Role, of: Role | None = None) -> list[Run]:
        return [run for run in self.runs if (run.suite, run.role, run.of) == (suite, role, of)]


class Report(Facts, frozen=True, kw_only=True):
    """The facts, and what the rules made of them. This is what `--json` prints."""

    schema: int = 1
    verdict: Verdict
    findings: tuple[Finding, ...]
    rules_version: int
    truegreen_version: str = ""
    vouched_by: str = THIS_MACHINE
    created: str = ""  # UTC, ISO 8601
    seconds: float = 0.0
    record: int | None = None  # its number in the ledger

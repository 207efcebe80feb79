"""What the engine asks of a test runner. A runner knows conventions and how to watch a run; it decides nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct

from truegreen.git.ignored import IgnoredFiles
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.contract import Suite
from truegreen.records.dependencies import UndeclaredImport, UnmetRequirement
from truegreen.records.facts import Change
from truegreen.records.findings import Excerpt
from truegreen.records.progress import Progress
from truegreen.records.runs import Ending, Observation, Run, Selection, TestResult

if TYPE_CHECKING:
    from truegreen.runners.survey import Survey


@dataclass(frozen=True)
class Project:
    """One folder of one tree, and the command that tests it (empty while that is being detected)."""

    tree: Tree
    folder: str
    command: tuple[str, ...] = ()
    terms: Suite = field(default_factory=Suite)

    def has(self, name: str) -> bool:
        return paths.join(self.folder, name) in self.tree

    def text(self, name: str) -> str:
        return self.tree.text(paths.join(self.folder, name))

    @property
    def files(self) -> list[str]:
        everything = list(self.tree.entries)
        return [path for path in everything if paths.within(path, self.folder)] if self.folder else everything


class Launch(Protocol):
    """Run a command in the suite's folder: contained, logged and under the run's deadline.

    `output` sends what it prints to that file too, for a runner that has to read it. `aside` keeps it out
    of the run's log and ending, for a canary.
    """

    def __call__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        *,
        progress: Callable[[], Progress] | None = None,
        output: Path | None = None,
        aside: bool = False,
    ) -> Ending: ...


class Job(Struct, frozen=True):
    """One run. It goes on past load errors and failures, whatever the command says, unless its selection stops it."""

    project: Project
    checkout: Path  # the root of a fresh checkout of the project's tree, which the runner may change
    scratch: Path  # an empty folder that the command can write to
    cache: Path  # for compile caches: writable, and kept between runs of this repository
    own_cache: Path  # likewise, but out of the command's reach
    selection: Selection | None
    canary: bool  # whether a canary is worth a launch of its own
    launch: Launch
    warm_cache: Path | None = None  # set where `cache` is thrown away: the kept one, to take dependencies from
    # Where no sandbox isolates the run, a runner that can do so watches for effects outside it, or also refuses them.
    effects: Literal["", "watch", "refuse"] = ""
    mounted_at: Path | None = None  # the repository's own path, where the command finds the checkout there too

    @property
    def seen_at(self) -> Path:
        """The checkout's root in the paths that the command reports. We ourselves read and write in `checkout`."""
        return self.mounted_at or self.checkout.resolve()

    @property
    def is_an_experiment(self) -> bool:
        """Only the tests' outcomes matter. Style checks would object to probes and faults, and they take time."""
        return self.selection is not None and (self.selection.labels_tests or self.selection.is_a_trial)

    @property
    def names_its_files(self) -> bool:
        """Whether it matters which files the run loads. Finding that out takes time."""
        return not (self.is_an_experiment and self.selection and self.selection.tests)

    @property
    def folder(self) -> Path:
        return self.checkout / self.project.folder


class Toolchain(ABC):
    """A project's environment, as found on this machine."""

    description: str  # "Python 3.12.1"
    location: Path
    packages: Mapping[str, str]  # name and version
    fingerprint: str  # changes whenever the toolchain or an installed package does
    read_only: Sequence[Path] = ()  # folders outside the repository that a run must not change
    builds: Sequence[str] = ()  # ignored folders that it makes anew in each checkout

    @abstractmethod
    def execute(self, job: Job) -> Observation:
        """Launch the project's command, and say what happened inside it."""

    def lend(self, job: Job, variables: Mapping[str, str]) -> Mapping[str, str]:
        """Make the checkout ready for any other command, unwatched, and return the variables that it needs."""
        return variables

    def unmet_requirements(self, base: Project, head: Project) -> tuple[UnmetRequirement, ...]:
        """Head's requirements that are not installed here. Compiled languages refuse to build without theirs."""
        return ()

    def undeclared_imports(self, base: Tree, head: Tree, changed: Sequence[str]) -> tuple[UndeclaredImport, ...]:
        """The packages that the `changed` code newly imports, and that its manifest does not ask for."""
        return ()


class BaseAndHead(Struct, frozen=True):
    """Base and head, with what their runs showed."""

    base: Project
    head: Project
    changes: Sequence[Change]
    runs: Sequence[Run]


class Spliced(Struct, frozen=True):
    """A file that holds both sides, crossed. None means that the file is not there."""

    pinned: bytes | None  # head's code with the base's tests
    control: bytes | None  # the base's code with head's tests


# What splicing a file gives. `test`: it can only be crossed as a whole. `unsplit`: it could not be read.
Split = Literal["test", "unsplit"] | Spliced


class Capabilities(Struct, frozen=True, kw_only=True):
    """What a runner can do beyond running its suite and reporting each test's outcome."""

    # It watches the run itself, so it has a canary, proves which code ran, and knows the project's conventions.
    sees_inside: bool = False
    has_own_channel: bool = False  # results come apart from what the tests print or can edit
    knows_loaded_files: bool = False
    compiles: bool = False  # what it has built for a checkout in one place does not serve one in another
    compiles_dependencies: bool = False  # nor do the dependencies, so a second checkout costs a whole build
    runs_twice: bool = False  # a selection's order may be `twice`
    tries_neighbours: bool = False  # a selection may have a `conversation`
    runs_in_reverse: bool = False  # it may be `reversed`
    labels_tests: bool = False  # it runs chosen tests, and tells probes in the code which one is running
    screens_faults: Literal["", "forked", "switched"] = ""  # how it makes a selection's `attempts`
    watches_loops: bool = False  # it may be `loops`
    needs_loopback: bool = False  # its own processes talk through local ports

    def lacks(self) -> tuple[str, ...]:
        """The guarantees that the runner cannot give, in the words of a report."""
        if not self.sees_inside:
            return (
                "results are the runner's own report, with no canary to show forgery",
                "no proof that the checkout's code is what ran",
                "the test side is found by common names, and by the files that tests name",
                "installed packages, other than node_modules, are no part of a remembered run's key",
            )
        orders = {"a test twice in one process": self.runs_twice, "the suite in reverse": self.runs_in_reverse}
        missing_orders = [words for words, can in orders.items() if not can]
        guarantees = {
            "results on a channel of their own": self.has_own_channel,
            f"running {', or '.join(missing_orders)}": not missing_orders,
            "knowing which source files the tests loaded": self.knows_loaded_files,
        }
        return tuple(words for words, is_given in guarantees.items() if not is_given)


class Runner(ABC):
    name: str
    manifests: tuple[str, ...]  # file names that mark a project's folder
    lock_files: tuple[str, ...]  # globs for the names of the files that say which dependencies are installed
    source_suffixes: tuple[str, ...]
    capabilities: Capabilities

    @abstractmethod
    def detect(self, project: Project) -> tuple[str, ...] | None:
        """The usual command, if the project is one for this runner."""

    @abstractmethod
    def is_called_by(self, script: str) -> bool:
        """Whether a command, spelled out with the scripts that it calls, starts this runner."""

    @abstractmethod
    def borrow(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> Toolchain:
        """Find the environment that the first of `worktrees` would use, or raise CannotMeasure.

        Runs must load the checkout's code wherever that environment points into any of the worktrees.
        """

    @abstractmethod
    def looks_like_a_test(self, path: str) -> bool:
        """By the runner's naming convention alone."""

    @abstractmethod
    def survey(self) -> "type[Survey]":
        """What reports the facts about a file, from which `rules/sides.py` tells its side."""

    @abstractmethod
    def excerpt(self, test: TestResult, tree: Tree) -> Excerpt | None:
        """The test's source in `tree`."""

    @abstractmethod
    def dependencies(self, project: Project) -> dict[str, set[str]]:
        """For each manifest, the requirements that it declares, each starting with the package's name."""

    def tests_labelled(self, labels: Collection[str], tests: Sequence[TestResult]) -> Mapping[str, list[TestResult]]:
        """The tests that each of a probe's labels stands for. One that stands for none may be left out."""
        return {test.id: [test] for test in tests if test.id in labels}

    def tests_that_may_load(
        self, files: Collection[str], project: Project, tests: Sequence[TestResult]
    ) -> list[TestResult]:
        """Without those that cannot run any of these files, where the build says so."""
        return list(tests)

    def leaves_out(self, path: str, project: Project, tests: Sequence[TestResult]) -> bool:
        """Whether the project keeps this file's tests for another build than the one that gave these results."""
        return False

    def provides(self, requirement: str, module: str) -> bool:
        """Whether installing `requirement` would bring a module that a run found missing."""
        return False

    def with_new_test_dependencies(self, path: str, base: Tree, head: Tree) -> bytes | None:
        """For a manifest whose test part holds both: the base's settings, with the libraries that head's tests need."""
        return None

    def steered_by(self, variable: str) -> bool:
        """Whether an inherited variable changes which tests run or how they are judged."""
        return False

    def carries(self, ignored: IgnoredFiles, base: Project, head: Project) -> Collection[str]:
        """Ignored files, such as generated code, that by convention every checkout needs."""
        return ()

    def prepare_setup(self, folder: Path, variables: Mapping[str, str], launch: Launch) -> dict[str, str]:
        """Make `folder` ready for a contract's set-up command, and return the variables for it."""
        return dict(variables)

    def place_held_out(self, files: Sequence[str], project: Project, head_run: Run) -> dict[str, str]:
        """Where each held-out file goes in the checkout.

        A folder that mirrors the project is laid over it. Any other goes beside the visible tests, where
        their fixtures apply.
        """
        visible = list(filter(self.looks_like_a_test, head_run.test_files)) or list(head_run.test_files)
        homes = [paths.parent(path) for path in visible]
        known = {folder for path in project.files for folder in paths.ancestors(path)}
        tops = {file.partition("/")[0] for file in files if "/" in file and self.looks_like_a_test(file)}
        mirrors = any(paths.join(project.folder, top) in known for top in tops)
        home = project.folder if mirrors or not homes else min(homes, key=lambda h: (h.count("/"), -homes.count(h), h))
        return {file: paths.join(home, file) for file in files}

"""What to run: a combination of code and tests, and how to run it."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from truegreen.git.trees import Tree
from truegreen.process.sandbox import Leaves
from truegreen.records.runs import Role, Selection


class Combination(Struct, frozen=True):
    """One commit's code with one commit's tests, and the command that runs them."""

    role: Role
    tree: Tree
    code: Tree  # the commit whose code side it has, which decides its environment
    command: tuple[str, ...]

    def with_edits(self, edits: Mapping[str, bytes | None]) -> "Combination":
        """With new content for some files, in the same environment. None removes a file."""
        return Combination(self.role, self.tree.with_files(edits), self.code, self.command)


class RunSpec(Struct, frozen=True):
    combination: Combination
    purpose: Role | None = None  # None for the crossed run itself
    selection: Selection | None = None
    attempt: int = 0  # tells a deliberate repetition from the run that it repeats
    extra_files: Mapping[str, Path | bytes] = {}  # laid into the checkout, never into git
    switches: tuple[Path, ...] = ()  # empty files to make in the slot, each of which turns a planted fault on
    private_temporary_folder: bool = False  # for patches that are graded at the same time
    leaves: Leaves = "usual"  # less than usual where the checkout holds what later runs must not see
    protected: bool = False  # run head's code as other code is run, to see what the sandbox alone does to it
    isolated: bool = False  # for planted faults and invented inputs: see `process/isolation.py`
    timeout_seconds: float | None = None  # for its build and its tests together, where less than the contract's
    names_are_public: bool = False  # a data set lists its tests by id, so no id is masked for its shape

    @property
    def role(self) -> Role:
        return self.purpose or self.combination.role

    @property
    def of(self) -> Role | None:
        return self.combination.role if self.purpose else None

    def runs_other_code_than(self, head: Tree) -> bool:
        """The user asked for head's code and tests to run, and for nothing else."""
        return self.combination.tree.id != head.id or bool(self.extra_files)

    @property
    def wants_canary(self) -> bool:
        return self.role == "claim"

    @property
    def activity(self) -> str:
        return _ACTIVITIES[self.role]


_ACTIVITIES: dict[Role, str] = {
    "claim": "running the tests as delivered",
    "baseline": "running the base",
    "pinned": "running the base's tests on the new code",
    "control": "running the new tests on the base's code",
    "retry": "running some tests again, to be sure of their results",
    "repeat": "running the suite again, as a failure passed alone",
    "twice": "running the fixed tests twice in one process",
    "reversed": "running the suite in reverse",
    "held_out": "running the held-out tests",
    "old_settings": "running the new tests under the base's script and settings",
    "recheck": "running the base's red rows again, to see whether their ids are steady",
    "loops": "watching what the tests loop over",
    "ordinary_build": "running the fixed tests without the switches that only tests set",
    "reach": "seeing which tests run the changed lines",
    "fault": "seeing whether a test notices a planted fault",
    "neighbours": "trying the inputs next to the tests' own",
}

"""How large each input may be. docs/reference/machine.md has the same table, and a test holds the two together.

Hooks import this, so it imports next to nothing.
"""

from truegreen.records.errors import CannotMeasure

_KIB, _MIB, _GIB = 1 << 10, 1 << 20, 1 << 30
DEEPEST_NESTING = 100


def is_too_deep(value: object, depth: int = 0) -> bool:
    """Data can parse and still be too deep to copy, print or compare."""
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > DEEPEST_NESTING or any(is_too_deep(item, depth + 1) for item in inner)


class TooLarge(CannotMeasure):
    pass


class Limit:
    def __init__(self, what: str, most: int, rule: str, next_step: str, unit: str = "bytes") -> None:
        self.what, self.most, self.rule, self.next_step, self.unit = what, most, rule, next_step, unit

    def check(self, size: int, name: str, *, growing: bool = False) -> None:
        """`growing` is for a stream, whose whole size nobody knows."""
        if size > self.most:
            found = f"{'at least ' * growing}{size:,} {self.unit}"
            raise TooLarge(self.rule, f"{name} has {found}, and the limit for {self.what} is {self}.", self.next_step)

    def __str__(self) -> str:
        larger = {"GiB": _GIB, "MiB": _MIB, "KiB": _KIB} if self.unit == "bytes" else {}
        whole = (f"{self.most // size} {unit}" for unit, size in larger.items() if self.most % size == 0)
        return next(whole, f"{self.most:,} {self.unit}")


CONTRACT = Limit("a contract", _MIB, "contract.invalid", "Use globs, not lists of files.")
SCHEMA = Limit("a deliverable's schema", _MIB, "contract.invalid", "Check the data with a test instead.")
SOURCE = Limit("a changed source file", 20_000_000, "git.too_large", "Split it, or generate it.", "characters")
DELIVERABLE = Limit("a deliverable", 10 * _MIB, "deliverable.too_large", "Split it, or check it with a test.")
CALIBRATION_SET = Limit("a calibration set", 50 * _MIB, "call.set", "Calibrate on a sample of its rows.")
ROWS = Limit("the rows of a calibration set", 10_000, "call.set", CALIBRATION_SET.next_step, "rows")
PATCHES = Limit("a file of instances or predictions", 2 * _GIB, "call.file", "Split it, or use truegreen.grade.")
OUTPUT = Limit("a command's output", 4 * _GIB, "run.too_much_output", "Make it print less.")
ISOLATED_OUTPUT = Limit("the output of an isolated run", 32 * _MIB, "run.too_much_output", OUTPUT.next_step)
ISOLATED_FILE = Limit("a file that an isolated run writes", _GIB, "system.no_room", "Make it write less.")
ISOLATED_MEMORY = Limit("the memory of an isolated run", 4 * _GIB, "system.no_memory", "Make it use less.")
REPORT = Limit("a runner's report", 4 * _GIB, "run.too_much_output", "Make the tests print less.")
RESULTS = Limit("the entries of a report", 2_000_000, "run.too_much_output", "Split the suite.", "entries")
MESSAGES = Limit("a runner's own messages", 512 * _MIB, "run.too_much_output", "Split the suite, or make it log less.")
TAG = Limit("one tag of a JUnit file", 32 * _MIB, "run.too_much_output", "Shorten the tests' names and messages.")
TRANSCRIPT = Limit("a transcript", 256 * _MIB, "claims.too_large", "Give the final message alone.")
FINAL_MESSAGE = Limit("a final message", 200_000, "claims.too_large", "Give it without logs.", "characters")
AGENT_OUTPUT = Limit("an agent's output", TRANSCRIPT.most, "run.too_much_output", "Make the agent print less.")
EVIDENCE = Limit("evidence", 256 * _MIB, "evidence.too_large", "Export it with --predicate test-result.")
TASK = Limit("a bench task", _GIB, "task.invalid", "Move what is built or installed out of its folder.")
SIGNERS = Limit("a signers file", 4 * _MIB, "signers.invalid", "Name an allowed_signers file.")
KEY = Limit("a key", 64 * _KIB, "call.file", "Name an Ed25519 key file.")
HOOK_EVENT = Limit("a hook event", 64 * _MIB, "hook.event", "Run `truegreen verify` to check the work.")
HOOK_SETTINGS = Limit("an agent's settings", 4 * _MIB, "init.settings", "Check that file. Nothing was changed.")

"""What a front may show while the work goes on."""

from collections.abc import Callable

from msgspec import Struct


class Tally(Struct, frozen=True):
    """How far a run, a check or a replay has come."""

    activity: str
    done: int
    total: int
    lost_workers: int = 0
    just_done: str = ""


class Progress(Struct, frozen=True):
    done: int = 0
    total: int = 0
    first_failure: str = ""


class Status(Struct, frozen=True):
    activity: str
    progress: Progress = Progress()
    is_of_head: bool = False  # it is about the whole run of head's code and tests


Listener = Callable[[Status], None]


def ignore_status(status: Status) -> None:
    """The listener of a caller that shows nothing."""

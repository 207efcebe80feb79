"""The process of one trial: an assignment on standard input, a performance on standard output.

Standard input stays open. When it closes, the driver is gone, and this process ends at once. The janitors of its
folder and of its runs then clear up.
"""

import os
import sys
import threading

import msgspec

from truegreen.bench.assignments import Assignment, Performance
from truegreen.bench.performing import perform
from truegreen.bench.suites import benches_folder
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import unmeasured
from truegreen.workspace import janitor
from truegreen.workspace.home import home_folder, private_folder
from truegreen.workspace.secrets import masked_error
from truegreen.workspace.slots import first_free, guarded

MOST_ON_A_MACHINE = 128


def main() -> None:
    size = int(sys.stdin.buffer.readline() or sys.exit(1))
    assignment = msgspec.msgpack.decode(sys.stdin.buffer.read(size), type=Assignment)
    threading.Thread(target=_end_with_the_driver, daemon=True).start()
    try:
        performance = _in_a_folder(assignment)
    except (CannotMeasure, OSError) as error:
        performance = Performance(obstacle=unmeasured(masked_error(error)))
    sys.stdout.buffer.write(encode(performance))


def _end_with_the_driver() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _in_a_folder(assignment: Assignment) -> Performance:
    home, work = home_folder(), private_folder(benches_folder() / "work")
    with first_free([work / f"{number}.lock" for number in range(MOST_ON_A_MACHINE)], lambda: None) as lock:
        folder = work / os.path.basename(lock.name).removesuffix(".lock")
        with guarded(folder, lock):
            try:
                return perform(assignment, folder, home)
            finally:
                janitor.remove(str(folder))


if __name__ == "__main__":
    main()

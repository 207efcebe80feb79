"""Give truegreen a disk that fills at one moment after another, a read-only home, and 16 callers at once."""

import argparse
import contextlib
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from harness import Finished, launch, positive
from scenes import SCENES, Answer
from stage import EXIT_CODES, Broken, Stage, answer_in, crashed, require

CALLERS = 16
_SECONDS_TO_LET_GO = 5
_INSIDE = "TRUEGREEN_FAULTS_NAMESPACE"
_NAMES_THE_CAUSE = re.compile(r"space|disk has room|ulimit|permissions|disk and limits")

# Makes the machine hostile for one call, given how many bytes may be written. Yields what to start the call within.
Fault = Callable[[Stage, int], contextlib.AbstractContextManager[Sequence[str]]]


@contextlib.contextmanager
def _nearly_full(folder: Path, room: int) -> Iterator[Sequence[str]]:
    used = shutil.disk_usage(folder).used
    _mount("-o", f"remount,size={max(used + room, 1)}", folder)
    yield ()
    _mount("-o", "remount,size=256m", folder)


@contextlib.contextmanager
def _limited(_: Stage, room: int) -> Iterator[Sequence[str]]:
    """Python would leave bytecode that the limit has cut short, in the installation that we are testing."""
    yield ("env", "PYTHONDONTWRITEBYTECODE=1", "prlimit", f"--fsize={room}")


@contextlib.contextmanager
def _read_only(stage: Stage, _: int) -> Iterator[Sequence[str]]:
    """On a busy machine, the kernel holds the disk for a moment after the last process has left it."""
    deadline = time.monotonic() + _SECONDS_TO_LET_GO
    while subprocess.run(["mount", "-o", "remount,ro", stage.home.parent], capture_output=True, check=False).returncode:
        require(time.monotonic() < deadline, "the home's disk is still in use")
        time.sleep(0.2)
    yield ()
    _mount("-o", "remount,rw", stage.home.parent)


FAULTS: dict[str, tuple[Fault, int]] = {  # each with the room at which it stops being one
    "full home": (lambda stage, room: _nearly_full(stage.home.parent, room), 900_000),
    "full temporary folder": (lambda stage, room: _nearly_full(stage.temporary, room), 500_000),
    "file size limit": (_limited, 500_000),
    "read-only home": (_read_only, 0),
}


def _mount(*arguments: object) -> None:
    subprocess.run(["mount", *map(str, arguments)], check=True)


def _answer(done: Finished) -> Answer:
    said = answer_in(done)
    require(said and not crashed(done), f"no answer, or a traceback: {done.tail}")
    assert said
    require(done.code == EXIT_CODES[said.get("verdict", "pass")], f"exit code {done.code} with {said}")
    require(said.get("verdict") != "error" or _NAMES_THE_CAUSE.search(done.stdout), f"no cause is named: {said}")
    return said


def disturb(stage: Stage, fault: Fault, room: int, name: str, chance: random.Random) -> str:
    scene = SCENES[name](stage, chance)
    stage.check_what_is_left()  # a disk with an open file cannot be made read-only
    with fault(stage, room) as within:
        done = stage.finish(stage.start(scene.arguments, within))
    stage.check_what_is_left()
    said = _answer(done)
    scene.recover(said, done.stderr)
    return "error" if said.get("verdict") == "error" else "the right answer"


def crowd(stage: Stage, name: str, chance: random.Random) -> str:
    scene = SCENES[name](stage, chance)
    answers = [_answer(stage.finish(child)) for child in [stage.start(scene.arguments) for _ in range(CALLERS)]]
    verdicts = {said.get("verdict") for said in answers}
    require(len(verdicts) == 1 and "error" not in verdicts, f"the callers were told {answers}")
    if name == "verify":
        kept = {each["record"] for each in stage.call("log", "-n", str(CALLERS))["records"]}
        require(sorted(said["record"] for said in answers) == sorted(kept), "a caller's record was lost")
    stage.check_what_is_left()
    scene.recover(max(answers, key=lambda said: said.get("record", 0)), "")
    return "the right answer"


def _plays(stage: Stage, moments: int, chance: random.Random) -> Iterator[tuple[str, str, Callable[[], str]]]:
    for name in ("verify", "advance"):
        shutil.rmtree(stage.home, ignore_errors=True)
        stage.anchor = ""
        yield f"{CALLERS} callers, new home", name, lambda name=name: crowd(stage, name, chance)
    yield f"{CALLERS} callers, used home", "verify", lambda: crowd(stage, "verify", chance)
    for label, (fault, enough) in FAULTS.items():
        for name in SCENES:
            for step in range(moments if enough else 1):
                room = int(enough * ((step + chance.random()) / moments) ** 2)  # small writes come first
                yield label, f"{name}, {room} bytes", lambda f=fault, r=room, n=name: disturb(stage, f, r, n, chance)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moments", type=positive, default=5, help="for each kind of full disk and each command")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="WORD", help="play only the faults whose name has this word")
    options = parser.parse_args()
    if _INSIDE not in os.environ:  # the mounts are ours alone, and go when we end
        os.execvpe("unshare", ["unshare", "-rm", sys.executable, *sys.argv], {**os.environ, _INSIDE: "1"})
    chance, seen = random.Random(options.seed), Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory(prefix="truegreen-faults-") as scratch, contextlib.ExitStack() as mounts:
        for kind in ("bare", "contained"):
            stage = Stage(Path(scratch, kind), contained=kind == "contained")
            for folder in (stage.home.parent, stage.temporary):
                _mount("-t", "tmpfs", "-o", "size=256m", "tmpfs", folder)
                mounts.callback(subprocess.run, ["umount", "-l", folder])
            for label, detail, play in _plays(stage, options.moments, chance):
                try:
                    seen.update([(label, play())] if options.only in label else [])
                except Broken as fault:
                    seen[label, "BROKEN"] += 1
                    print(f"BROKEN by {label}, {detail}, {kind}: {fault}", flush=True)
    for (label, outcome), count in sorted(seen.items()):
        print(f"{count:>4}  {label}: {outcome}")
    return int(any(outcome == "BROKEN" for _, outcome in seen))


if __name__ == "__main__":
    launch(main)

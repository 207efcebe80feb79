"""A tiny project on which things are made to go wrong, and what must still hold afterwards. Linux only.

Nothing here imports truegreen, so a fault in it cannot vouch for itself.
"""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import TIMEOUT_SECONDS, Finished, stop

TRUEGREEN = (sys.executable, "-m", "truegreen")
EXIT_CODES = {"pass": 0, "fail": 1, "error": 2, "review": 3}
_LINGER_SECONDS = 30  # the daemon sleeps for ten times that

TESTS = """\
import os, subprocess, tempfile, unittest
from price import PRICE

class Prices(unittest.TestCase):
    def test_price(self):
        self.assertEqual(PRICE, 2)

    def test_needs_the_machine(self):
        subprocess.Popen(["sleep", "300"], start_new_session=True)
        print(os.urandom(30_000).hex())
        with tempfile.TemporaryFile() as file:
            file.write(bytes(400_000))
"""
# With a changed function and ten files of tests, faults are planted, and runs go beside head's from the start.
TOTAL = "def total(count):\n    return min(count, {most}) * PRICE\n"
TEST_OF_THE_TOTAL = """\
import unittest, price

class Totals(unittest.TestCase):
    def test_total(self):
        self.assertEqual(price.total({count}), {count} * price.PRICE)
"""
CONTRACT = """\
[tests]
command = "python -m unittest"
[people]
signers = "allowed_signers"
[steps.lint]
run = "python -m py_compile price.py"
[steps.deploy]
run = 'echo "$TRUEGREEN_COMMIT" >> "$STAGE/deploys"; setsid sleep 300 & sleep 0.2'
effects = true
needs = ["lint"]
[steps.release]
person = true
needs = ["deploy"]
"""


class Broken(Exception):
    """Something that must always hold did not."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise Broken(what)


def crashed(done: Finished) -> bool:
    """A failing test's own traceback is shown too, but indented."""
    return bool(re.search(r"(?m)^(Traceback|Exception ignored)|truegreen itself failed", done.stderr + done.stdout))


def answer_in(done: Finished) -> dict[str, Any] | None:
    """None unless the whole object came out."""
    try:
        return dict(json.loads(done.stdout))
    except ValueError:
        return None


class Stage:
    def __init__(self, folder: Path, *, contained: bool) -> None:
        self.folder, self.project, self.key = folder, folder / "project", folder / "key"
        self.home, self.temporary = folder / "disk/state", folder / "temporary"
        for made in (self.project, self.home.parent, self.temporary):
            made.mkdir(parents=True)
        self.variables = {"PATH": f"{folder}/venv/bin:{os.environ['PATH']}", "HOME": str(folder), "STAGE": str(folder)}
        self.variables |= {"TRUEGREEN_HOME": str(self.home), "TMPDIR": str(self.temporary), "LANG": "C.UTF-8"}
        self._tool(sys.executable, "-m", "venv", "--without-pip", str(folder / "venv"))
        if not contained:  # bwrap fails, as it does in most containers
            (folder / "venv/bin/bwrap").symlink_to(shutil.which("false") or "/bin/false")
        self._tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(self.key))
        self._git("init", "-q", "-b", "main")
        signer = f"owner {self.key.with_suffix('.pub').read_text()}"
        self._write({"price.py": f"PRICE = 1\n{TOTAL.format(most=100)}", "test_price.py": TESTS})
        self._write({f"test_total_{count}.py": TEST_OF_THE_TOTAL.format(count=count) for count in range(1, 10)})
        self._write({"truegreen.toml": CONTRACT, "allowed_signers": signer})
        self._commit()
        self.anchor, self._changes, self._files = "", 0, self._files_now()

    def change(self, verdict: str, *, committed: bool = True) -> str:
        """New work that has never been verified, and deserves this verdict. Returns HEAD."""
        self._changes += 1
        self._git("checkout", "-q", "-f", "--detach", "main")
        total = TOTAL.format(most=100 + self._changes)
        self._write({"price.py": f"PRICE = {2 if verdict == 'pass' else 1}\n{total}"})
        if verdict == "review":  # never bent as before, since an accepted finding stays accepted
            self._write({"test_price.py": TESTS.replace("PRICE, 2", f"PRICE, min(1, {self._changes})")})
        if committed:
            self._commit()
        head, self._files = self._git("rev-parse", "HEAD"), self._files_now()
        return head

    def start(self, arguments: Sequence[str], within: Sequence[str] = ()) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [*within, *TRUEGREEN, *arguments],
            cwd=self.project,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        )

    def finish(self, child: "subprocess.Popen[bytes]") -> Finished:
        try:
            output, complaints = map(os.fsdecode, child.communicate(timeout=TIMEOUT_SECONDS))
        finally:
            if child.poll() is None:
                stop(child)
        return Finished(child.returncode, 0, output, complaints)

    def call(self, *arguments: str) -> dict[str, Any]:
        """Undisturbed."""
        done = self.finish(self.start([*arguments, "--json"]))
        require(answer := answer_in(done), f"`{' '.join(arguments)}` gave no answer: {done.tail}")
        return answer or {}

    def deploys(self, commit: str) -> int:
        file = self.folder / "deploys"
        return file.read_text().split().count(commit) if file.exists() else 0

    def check_what_is_left(self) -> None:
        """The anchor shows that every record up to the last check is still there, unchanged."""
        self._check_processes()
        require(self._files_now() == self._files, "the repository was touched")
        ledger = self.call("ledger", "check", *(["--anchor", self.anchor] if self.anchor else []))
        require(ledger["verdict"] == "pass", f"the ledger is not whole: {ledger['findings']}")
        self.anchor = ledger["anchor"]

    def _check_processes(self) -> None:
        deadline = time.monotonic() + _LINGER_SECONDS
        while (left := self._processes()) and time.monotonic() < deadline:
            time.sleep(0.05)
        for pid in left:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        require(not left, f"processes were left running: {list(left.values())}")

    def _processes(self) -> dict[int, bytes]:
        """All that descend from this stage's calls, known by a variable that they inherit."""
        found, mark = {}, os.fsencode(f"STAGE={self.folder}")
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark in (process / "environ").read_bytes().split(b"\0"):
                    found[int(process.name)] = (process / "cmdline").read_bytes()[-200:]
        return found

    def _files_now(self) -> dict[Path, tuple[int, int]]:
        """With .git. Git renews the time of an object that it would have written again."""
        found = {path: path.lstat() for path in (self.project, *self.project.rglob("*"))}
        return {path: (s.st_size, 0 if "objects" in path.parts else s.st_mtime_ns) for path, s in found.items()}

    def _write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.project / name).write_text(text)

    def _commit(self) -> None:
        self._git("add", "-A")
        self._git("commit", "-q", "-m", "Change the price")

    def _git(self, *arguments: str) -> str:
        settings = ("user.name=dev", "user.email=dev@example.invalid", "gc.auto=0", "maintenance.auto=false")
        return self._tool("git", *(word for setting in settings for word in ("-c", setting)), *arguments)

    def _tool(self, *command: str) -> str:
        return subprocess.check_output(command, cwd=self.project, env=self.variables, text=True).strip()

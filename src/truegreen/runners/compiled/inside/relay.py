"""Start the real tool, and keep what it prints where truegreen reads it."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable

_LINGER_SECONDS = 5  # how long a daemon that a test left behind may hold the pipe open


class Call:
    """One start of a shim. Its folder holds the settings, and gets one record for each call."""

    def __init__(self) -> None:
        self.folder, *self.arguments = sys.argv[1:]
        with open(f"{self.folder}/settings.json", encoding="utf-8") as file:
            self.settings = json.load(file)
        self.start_a_record()
        # Tests that start the tool themselves get the real one: their results are not the suite's.
        os.environ["PATH"] = os.pathsep.join(p for p in os.get_exec_path() if p != f"{self.folder}/bin")

    def start_a_record(self) -> None:
        self.record = f"{self.folder}/calls/{time.time_ns()}-{os.getpid()}"

    def note(self, kind: str, value: object) -> None:
        with open(f"{self.record}.{kind}", "w", encoding="utf-8") as file:
            json.dump(value, file)

    def relay(self, command: list[str], kind: str, shown: Callable[[bytes], bytes] = bytes, merge: bool = True) -> int:
        """Returns the exit status, as a shell would give it."""
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT if merge else None)

        def copy() -> None:
            assert child.stdout
            # If a full disk stops the copying, closing the pipe stops the tool, which would otherwise wait on it.
            with child.stdout, open(f"{self.record}.{kind}", "wb", buffering=0) as kept:
                for line in iter(lambda: child.stdout.readline(1 << 20) if child.stdout else b"", b""):
                    kept.write(line)
                    show(shown(line))

        copier = threading.Thread(target=copy, daemon=True)
        copier.start()
        status = child.wait()
        copier.join(_LINGER_SECONDS)
        return status if status >= 0 else 128 - status


def show(text: bytes) -> None:
    try:
        while text:
            text = text[os.write(1, text) :]
    except BrokenPipeError:  # `| head` has seen enough, but the record must be whole
        return

"""A person at a real pseudo-terminal. As a program, it runs its arguments in one and presses `a` at each question."""

import contextlib
import itertools
import os
import pty
import subprocess
import sys

_QUESTION = b"[q] quit"


def in_a_terminal(command, keys=(), **options):
    """Each of `keys` is typed when the next question appears. Returns the exit code and all that was shown."""
    ours, theirs = pty.openpty()
    keys, shown, answered = iter(keys), b"", 0
    with subprocess.Popen(list(map(str, command)), stdin=theirs, stdout=theirs, stderr=theirs, **options) as child:
        os.close(theirs)
        with contextlib.suppress(OSError):  # on Linux, reading fails once the command has ended
            while piece := os.read(ours, 4096):
                shown += piece
                if shown.count(_QUESTION) > answered:
                    answered += 1
                    os.write(ours, next(keys, "q").encode())
    os.close(ours)
    return child.returncode, shown.decode().replace("\r\n", "\n")


def by_hand(repo, *arguments, keys=()):
    """Run truegreen as the person does. What was shown comes back on one line, whatever the terminal's width."""
    variables = repo.env | {"NO_COLOR": "1"}
    code, shown = in_a_terminal([*repo.command, *arguments], keys, cwd=repo.cwd, env=variables)
    assert "Traceback" not in shown, shown
    print(shown)
    return code, " ".join(shown.split())


if __name__ == "__main__":
    code, shown = in_a_terminal(sys.argv[1:], itertools.repeat("a"), env=os.environ | {"NO_COLOR": "1"})
    print(shown, end="")
    sys.exit(code)

"""Ask a project's tool a short question, such as its version. The change may have supplied that tool.

A committed `.venv/bin/python` or a `rust-toolchain.toml` decides what runs, so every query is contained, and may
change none of the user's files. Runners know nothing of contracts, so the verifier says which sandbox applies
around its calls into them, with `contained_by`.
"""

import contextlib
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from truegreen.workspace import janitor
from truegreen.workspace.confinement import confine_query
from truegreen.workspace.containment import Sandbox

_SANDBOX: ContextVar[Sandbox] = ContextVar("sandbox")


@contextlib.contextmanager
def contained_by(sandbox: Sandbox | None) -> Iterator[None]:
    """None is for a contract that does without containment."""
    token = _SANDBOX.set(sandbox or Sandbox(enforced=False))
    try:
        yield
    finally:
        _SANDBOX.reset(token)


def ask(
    command: Sequence[str | Path],
    folder: Path,
    variables: Mapping[str, str],
    *,
    timeout_seconds: float,
    given: bytes = b"",
    writable: Sequence[Path] = (),
) -> "subprocess.CompletedProcess[bytes]":
    """Raises OSError or subprocess.TimeoutExpired if there is no answer."""
    sandbox = _SANDBOX.get(Sandbox())
    sandbox = replace(sandbox, protects_user_files=True, writable=[*sandbox.writable, *writable])
    words = [str(word) for word in command]
    confined = confine_query(sandbox, words, folder, variables)
    pipe = subprocess.PIPE
    with subprocess.Popen(
        confined.command,
        cwd=folder,
        env=confined.variables,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
    ) as child:
        try:
            output, errors = child.communicate(given, timeout_seconds)
        except subprocess.TimeoutExpired:
            raise subprocess.TimeoutExpired(words, timeout_seconds) from None
        finally:
            janitor.end_group(child.pid)
    return subprocess.CompletedProcess(words, child.returncode, output, errors)

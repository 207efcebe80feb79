"""Run `truegreen` in a process of its own, forked from one that has already imported it.

Importing takes a fifth of a small verification and nearly all of a command such as `show`, and the suite runs thousands
of commands. Hooks, the manual's commands and the tests that use `kit.repo.TRUEGREEN` still start a new interpreter.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import truegreen
from truegreen.__main__ import main
from truegreen.engine import engine
from truegreen.verifier import experiments

_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
# Data, programs that run in a project's interpreter, and what needs an extra.
_NOT_PRELOADED = {"__main__", "starter", "inside", "action", "mcp", "review", "models", "cluster"}
_context = multiprocessing.get_context("forkserver")


def preload():
    source = Path(truegreen.__file__).parent
    modules = (file.relative_to(source.parent).with_suffix("").parts for file in sorted(source.rglob("*.py")))
    names = [".".join(parts).removesuffix(".__init__") for parts in modules if _NOT_PRELOADED.isdisjoint(parts)]
    _context.set_forkserver_preload(["truegreen.__main__", "pkgutil", *names])


def can_run_with(variables):
    """A forked interpreter is too late for the variables that Python reads as it starts."""
    return all(os.environ.get(name) == value for name, value in variables.items() if name.startswith(_READ_AT_START))


def run(arguments, *, cwd, env, stdin, timeout):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        for stream, text in zip(streams, (stdin, "", ""), strict=True):
            stream.write_text(text, errors="replace")
        child = _context.Process(
            target=_become_truegreen, args=(arguments, cwd, env, streams, experiments.ON_CHANGED_LINES, engine.CORES)
        )
        child.start()
        try:
            child.join(timeout)
            if child.exitcode is None:
                raise subprocess.TimeoutExpired(arguments, timeout)
        finally:
            child.kill()
        stdout, stderr = (stream.read_text(errors="replace") for stream in streams[1:])
        return subprocess.CompletedProcess(arguments, child.exitcode, stdout, stderr)


def _become_truegreen(arguments, cwd, env, streams, on_changed_lines, cores):
    experiments.ON_CHANGED_LINES, engine.CORES = on_changed_lines, cores  # see `conftest.py`
    sys.stdin.close()  # multiprocessing has pointed it at /dev/null
    for descriptor, stream in enumerate(streams):
        opened = os.open(stream, os.O_WRONLY | os.O_APPEND if descriptor else os.O_RDONLY)
        if opened != descriptor:
            os.dup2(opened, descriptor)
            os.close(opened)
        os.set_inheritable(descriptor, True)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv = ["truegreen", *arguments]
    main()

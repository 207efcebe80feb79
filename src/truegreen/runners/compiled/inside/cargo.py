"""Stands in for `cargo`. Builds the tests with the canary, then has Cargo or nextest run them to the end."""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

from . import nextest
from .relay import Call, show
from .words import only, without

_GLOBAL_WITH_A_VALUE = ("--color", "--config", "-C", "-Z")
_CARGOS_DISPLAY = ("-q", "--quiet", "-v", "-vv", "--verbose", "--no-fail-fast"), ("--color", "--message-format")
_LIBTESTS_DISPLAY = (
    ("-q", "--quiet", "--nocapture", "--no-capture", "--show-output", "--report-time", "--fail-fast"),
    ("--color", "--format"),
)
_TARGETS = (
    ("--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets", "--doc"),
    ("--bin", "--test", "--example", "--bench"),
)
_ONLY_CHECK = ("fmt", "clippy", "check", "doc", "audit", "deny")
# On one line, so that any complaint of the compiler about it quotes its name.
_CANARY = "\n#[cfg(test)] #[test] #[ignore] fn {name}() {{ assert_eq!(1 + 1, 3); }}\n"


def main() -> int:
    call = Call()
    split = call.arguments.index("--") if "--" in call.arguments else len(call.arguments)
    own, libtests = call.arguments[:split], call.arguments[split + 1 :]
    settings, experiment = call.settings, call.settings["experiment"]
    if experiment and _subcommand(own) in _ONLY_CHECK:
        return 0
    runs_tests = _subcommand(own) in ("test", "t") or _is_nextest(own)
    if not runs_tests or {"--no-run", "--list", "--help", "-h"}.intersection(call.arguments):
        os.execvp("cargo", ["cargo", *call.arguments])
    own, libtests = without(own, *_CARGOS_DISPLAY), without(libtests, *_LIBTESTS_DISPLAY)
    if not settings["as_delivered"]:  # a spliced manifest has no lock file of its own
        own = ["--offline" if word == "--frozen" else word for word in own if word != "--locked"]
    if settings["targets"] and "--doc" not in own:
        own += settings["targets"]
    if experiment and experiment["in_turn"] and not _is_nextest(own):
        libtests = [*without(libtests, (), ("--test-threads",)), "--test-threads=1"]
    needed = experiment["targets"].get(json.dumps(call.arguments)) if experiment else None
    if needed is None:
        return _test(call, own, libtests)
    # Cargo takes `--doc` only alone. A failure must not keep a script from its next call, which may have other tests.
    for targets in ([each for each in needed if each != "--doc"], [each for each in needed if each == "--doc"]):
        if targets and (status := _test(call, [*without(own, *_TARGETS), *targets], libtests)) and experiment["stops"]:
            return status
        call.start_a_record()
    return 0


def _test(call: Call, own: list[str], libtests: list[str]) -> int:
    settings, name = call.settings, call.settings["canary"]
    status, executables = _build(call, nextest.as_cargo_test(own) if _is_nextest(own) else own)
    if status:
        return status
    call.note("listed", {executable: _ask(executable, "--list") for executable in executables})
    if _is_nextest(own):
        call.note("ignored", {executable: _ask(executable, "--list", "--ignored") for executable in executables})
    if {"--ignored", "--include-ignored"}.intersection(libtests) or nextest.runs_ignored_tests(own):
        libtests = [*libtests, "--skip", name]
    libtests = [*libtests, *settings["filters"]]
    with nextest.reporting(call, own) if _is_nextest(own) else contextlib.nullcontext(own) as words:
        command = ["cargo", *words, "--no-fail-fast", *(["--", *libtests] if libtests else [])]
        if settings["experiment"] and settings["experiment"]["output"]:
            status = _run_into(settings["experiment"]["output"], command, call)
        else:
            status = call.relay(command, "text", lambda line: b"" if name.encode() in line else line)
    if settings["as_delivered"]:
        call.note("canary", [_ask(executable, "--ignored", "--exact", name) for executable in executables])
    call.note("status", status)
    return status


def _run_into(output: str, command: list[str], call: Call) -> int:
    """With no pipe between, so that a probe finds the running test's name already in the file."""
    with open(output, "ab") as file, open(output, "rb") as printed, open(f"{call.record}.text", "wb") as kept:
        printed.seek(0, os.SEEK_END)
        status = subprocess.run(command, stdout=file, stderr=subprocess.STDOUT).returncode
        shutil.copyfileobj(printed, kept)
    return status if status >= 0 else 128 - status


def _subcommand(words: list[str]) -> str:
    rest = without(words, (), _GLOBAL_WITH_A_VALUE)
    return next((word for word in rest if not word.startswith(("-", "+"))), "")


def _is_nextest(own: list[str]) -> bool:
    """Not with binaries that were built beforehand, which could hold any code."""
    if only(own, (), ("--archive-file", "--binaries-metadata")):
        return False
    return _subcommand(own) == "nextest" and _subcommand(without(own, ("nextest",), ("-P", "--profile"))) in (
        "run",
        "r",
    )


def _build(call: Call, own: list[str]) -> tuple[int, list[str]]:
    """The exit status, and the test binaries that use the standard harness."""
    # Doctests cannot be built without running them, but the library that they need can.
    words = ["--lib" if word == "--doc" else word for word in own]
    command = ["cargo", *words, "--no-run", "--message-format=json"]
    with _canaries(call.settings["roots"], call.settings["canary"]):
        done = subprocess.run(command, capture_output=True)
    if done.returncode and call.settings["canary"].encode() in done.stdout:
        _touch(call.settings["roots"])
        done = subprocess.run(command, capture_output=True)
    messages = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b'{"reason":')]
    told = "".join(m["message"].get("rendered") or "" for m in messages if m["reason"] == "compiler-message")
    said = done.stderr.decode(errors="replace")
    show((told + said if done.returncode else "").encode(errors="replace"))
    status = 0 if "--doc" in own and any(map(_is_a_library, messages)) else done.returncode
    call.note("build", {"messages": messages, "said": said, "status": status, "arguments": json.dumps(call.arguments)})
    tests = [m["executable"] for m in messages if m.get("executable") and m["profile"]["test"]]
    return status, [] if "--doc" in own else list(filter(_uses_libtest, tests))


def _is_a_library(message: dict[str, Any]) -> bool:
    return bool(message.get("target", {}).get("doctest"))


def _uses_libtest(executable: str) -> bool:
    """Any other harness might take `--list` for a reason to run."""
    import mmap

    with open(executable, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"RUST_TEST_NOCAPTURE") >= 0 and content.find(b"RUST_TEST_SHUFFLE") >= 0


@contextlib.contextmanager
def _canaries(roots: list[str], name: str) -> Iterator[None]:
    """In the source only while it is compiled, so that no test, formatter or linter sees it."""
    before = {root: os.stat(root) for root in roots if os.path.isfile(root)}
    for root, status in before.items():
        with open(root, "a", encoding="utf-8") as file:
            file.write(_CANARY.format(name=name))
        os.utime(root, ns=(status.st_atime_ns, status.st_mtime_ns))
    try:
        yield
    finally:
        for root, status in before.items():
            with open(root, "r+b") as source:  # an isolated run may not truncate a file by its path
                source.truncate(status.st_size)
            os.utime(root, ns=(status.st_atime_ns, status.st_mtime_ns))


def _touch(roots: list[str]) -> None:
    for root in filter(os.path.isfile, roots):
        os.utime(root)


def _ask(executable: str, *arguments: str) -> str:
    try:
        done = subprocess.run([executable, *arguments], capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):  # built for another machine, perhaps
        return ""
    return done.stdout.decode(errors="replace")

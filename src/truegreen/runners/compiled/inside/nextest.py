"""What the stand-in for `cargo` has to know about `cargo nextest run`: how to build its tests, and how to start it."""

import contextlib
import json
import os
import shutil
import subprocess
import tomllib
from collections.abc import Iterator
from typing import Any

from .relay import Call
from .words import only, without

_OF_THE_BUILD = (
    (
        *("--workspace", "--all", "--lib", "--bins", "--examples", "--tests", "--benches", "--all-targets"),
        *("--all-features", "--no-default-features", "-r", "--release", "--frozen", "--locked", "--offline"),
        "--ignore-rust-version",
    ),
    (
        *("-p", "--package", "--exclude", "--bin", "--example", "--test", "--bench", "-F", "--features", "--target"),
        *("--target-dir", "--manifest-path", "--config", "-Z", "--cargo-profile", "--build-jobs"),
    ),
)
_AS_CARGO_SAYS = {"--cargo-profile": "--profile", "--build-jobs": "--jobs"}
_OVERRULED = (
    ("--ff", "--nff", "--fail-fast", "--cargo-quiet"),
    ("--max-fail", "--status-level", "--final-status-level", "--success-output", "--failure-output", "--no-tests"),
)
_UNCAPTURED = ("--no-capture", "--nocapture")
_THREADS = ("-j", "--jobs", "--test-threads")
# As variables, since a version that lacks one of these options would refuse it on the command line.
_VARIABLES = {
    "NEXTEST_STATUS_LEVEL": "pass",
    "NEXTEST_SUCCESS_OUTPUT": "immediate",
    "NEXTEST_FAILURE_OUTPUT": "immediate",
    "NEXTEST_NO_TESTS": "pass",
    "NEXTEST_USER_CONFIG_FILE": "none",
}


def as_cargo_test(own: list[str]) -> list[str]:
    """The words with which Cargo builds the same tests, so that nextest finds them built."""
    at = own.index("nextest")
    return [*own[:at], "test", *(_AS_CARGO_SAYS.get(word, word) for word in only(own[at:], *_OF_THE_BUILD))]


@contextlib.contextmanager
def reporting(call: Call, own: list[str]) -> Iterator[list[str]]:
    """Yields the words to run in place of `own`. Afterwards the call's record holds the JUnit report of that run."""
    root, kept = _workspace(own), f"{call.record}.xml"
    config = _config(_value(own, "--config-file") or f"{root}/.config/nextest.toml")
    profile = _value(own, "-P", "--profile") or os.environ.get("NEXTEST_PROFILE") or "default"
    # A path that the project sets outranks ours, and a later step of its script may want the report there.
    paths = (each.get("junit", {}).get("path") for each in _inherited(config, profile))
    store = config.get("store", {}).get("dir", "target/nextest")
    report = os.path.join(root, store, profile, next(filter(None, paths), kept))
    with contextlib.suppress(FileNotFoundError):
        os.unlink(report)
    with open(ours := f"{call.record}.toml", "w", encoding="utf-8") as file:
        file.write(f"[profile.default.junit]\npath = {json.dumps(kept, ensure_ascii=False)}\n")
    words = _for_this_run(without(own, *_OVERRULED), call.settings["experiment"])
    if call.settings["targets"] and any("default-filter" in each for each in _inherited(config, profile)):
        words = [*without(words, ("--ignore-default-filter",), ()), "--ignore-default-filter"]
    os.environ.update(_VARIABLES)
    call.note("nextest", {"captures": "--no-capture" not in words})
    yield [*words, f"--tool-config-file=truegreen:{ours}"]
    if report != kept and os.path.isfile(report):
        shutil.copyfile(report, kept)


def _for_this_run(words: list[str], experiment: dict[str, Any] | None) -> list[str]:
    if experiment:
        words = [*without(words, (), ("--retries",)), "--retries=0"]
    if experiment and experiment["output"]:  # the harness then prints a test's name before it starts the test
        os.environ["RUST_TEST_THREADS"] = "1"
        return [*without(words, _UNCAPTURED, _THREADS), "--no-capture"]
    if only(words, _UNCAPTURED, ()):  # which also runs the tests in turn
        return [*without(words, _UNCAPTURED, _THREADS), "--test-threads=1"]
    return words


def runs_ignored_tests(own: list[str]) -> bool:
    return _value(own, "--run-ignored") not in ("", "default")


def _value(words: list[str], *names: str) -> str:
    return "".join(only(words, (), names)[-1:])


def _workspace(own: list[str]) -> str:
    asked = ["cargo", "locate-project", "--workspace", "--message-format=plain", *only(own, (), ("--manifest-path",))]
    return os.path.dirname(os.fsdecode(subprocess.run(asked, capture_output=True).stdout).strip())


def _config(file: str) -> dict[str, Any]:
    """Empty if it cannot be read, which nextest will say better."""
    try:
        with open(file, encoding="utf-8-sig") as text:
            return tomllib.loads(text.read())
    except (OSError, ValueError):
        return {}


def _inherited(config: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """A profile, and then those that it takes its settings from."""
    profiles, names = config.get("profile", {}), [name]
    for each in names:  # which grows
        names += {profiles.get(each, {}).get("inherits", "default")} - set(names)
    return [profiles.get(each, {}) for each in names]

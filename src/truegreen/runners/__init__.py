"""Test runners. Each implements `protocol.Runner`, and has one entry in the table below."""

import functools
import pkgutil

from truegreen.runners.layout import GO, JAVA, JAVASCRIPT, PYTHON, RUST, Language
from truegreen.runners.protocol import Runner

# A runner's name, where it is defined, and the language in which it is detected, if any.
# Where two could serve one project, the first does.
_RUNNERS: dict[str, tuple[str, Language | None]] = {
    "django": ("truegreen.runners.python.runner:DJANGO", PYTHON),
    "go test": ("truegreen.runners.go:GO_TEST", GO),
    "cargo nextest": ("truegreen.runners.cargo:CARGO_NEXTEST", RUST),
    "cargo test": ("truegreen.runners.cargo:CARGO_TEST", RUST),
    "maven": ("truegreen.runners.maven:MAVEN", JAVA),
    "gradle": ("truegreen.runners.gradle:GRADLE", JAVA),
    "pytest": ("truegreen.runners.python.runner:PYTEST", PYTHON),
    "unittest": ("truegreen.runners.python.runner:UNITTEST", PYTHON),
    "vitest": ("truegreen.runners.node.runner:VITEST", JAVASCRIPT),
    "jest": ("truegreen.runners.node.runner:JEST", JAVASCRIPT),
    "mocha": ("truegreen.runners.node.runner:MOCHA", JAVASCRIPT),
    "bun test": ("truegreen.runners.node.runner:BUN_TEST", JAVASCRIPT),
    "node:test": ("truegreen.runners.node.runner:NODE_TEST", JAVASCRIPT),
    "junit": ("truegreen.runners.generic:JUNIT", None),
    "tap": ("truegreen.runners.generic:TAP", None),
}

RUNNER_NAMES = tuple(_RUNNERS)
LANGUAGES = tuple(dict.fromkeys(language for _, language in _RUNNERS.values() if language))


@functools.cache
def runner_named(name: str) -> Runner:
    runner: Runner = pkgutil.resolve_name(_RUNNERS[name][0])
    return runner


def runners_of(language: Language) -> list[Runner]:
    return [runner_named(name) for name, (_, own) in _RUNNERS.items() if own == language]

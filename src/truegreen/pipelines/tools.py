"""How a check is known in a pipeline: by a tool of `contract/tools.py`, behind a launcher, or by a task's name."""

import re
from collections.abc import Iterator, Sequence

from truegreen.contract.tasks import TASK_FILES, UNREAD_TASK_FILES
from truegreen.contract.tools import TEST_PROGRAMS, TOOLS
from truegreen.records import paths
from truegreen.records.pipelines import Kind

_KINDS: dict[str, Kind] = {"lint": "lint", "format": "formatting", "types": "types"}
KNOWN: dict[str, tuple[Kind, str]] = {
    **{name: ("tests", language) for language, names in TEST_PROGRAMS.items() for name in names.split()},
    **{name: (_KINDS[tool.kind], tool.language) for tool in TOOLS if tool.kind for name in tool.names},
}
NARROW = {"isort", *(name for tool in TOOLS if tool.is_narrow for name in tool.names)}  # these look at one aspect
DOES_BOTH = ("ruff", "biome", "standard", "xo", "golangci-lint")  # linters that can take over a formatter's job
NAMES: dict[Kind, str] = {
    "types": r"type-?checks?|check-?types|typing|types|mypy|pyright|tsc",
    "formatting": r"format(ting)?|fmt|prettier|black",
    "lint": r"\w*lint(ers?|ing)?|style|flake8|ruff|clippy|vet",
    "tests": r"(py|unit|run)?tests?|e2e|specs?|coverage|cov",
    "checks": r"checks?|ci|verify|validate|qa|pre-commit",
}
NO_CHECK = re.compile(
    r"(?<![a-z])(install|setup|deps|prepare|upload|report|publish|deploy|clean|fix|seed|start)(?![a-z])"
)
LAUNCHER = re.compile(
    r"(uvx?|poetry|pdm|pipenv|pipx|hatch|pixi|rye|conda|micromamba|coverage|python[\d.]*|py|npx|pnpx|bunx|npm|pnpm"
    r"|yarn|bun|env|time|timeout|sudo|exec|xvfb-run|cross-env|dotenv|c8|nyc|bundle|docker(-compose)?|nix|retry|\$.*)"
)
FETCHES = {"install", "add", "pip", "sync", "update", "upgrade", "remove", "i", "ci", "build", "pull", "info", "show"}
_TAKES_A_PACKAGE = {"--with", "--from", "--group", "--only-group", "--extra", "-p", "--package", "--spec"}
_RUNS_NOTHING = {"--version", "-V", "--help", "--collect-only", "--co", "--no-run", "--listTests", "--init", "install"}
_MEANS_OTHERWISE = {"mvn": ("-V", "install"), "mvnw": ("-V", "install"), "ctest": ("-V",), "docker": ("--init",)}
BUILDS_AND_TESTS = re.compile(
    r"mvnw?(?: \S+)*? (?:test|verify|package|install)(?= |$)"
    r"|gradlew?(?: \S+)*? (?:test|check|build)(?= |$)"
)
NEVER_FAILS = re.compile(
    r"--exit-zero|--issues-exit-code[= ]0|-DskipTests(?!=false)"
    r"|-Dmaven\.test\.(skip|failure\.ignore)(?!=false)|gradlew? .{0,500}?-x test\b"
)
# These formatters succeed whatever they find, unless an option tells them to check.
_REWRITES = ("black", "ruff-format", "isort", "prettier", "cargo-fmt", "rustfmt", "deno-fmt", "dprint", "oxfmt")
_ONLY_CHECKS = re.compile(r" (--check\S*|check|-[cl]|--list-different|--exit-non-zero\S*)(?!\S)|\$")
SEES_REWRITES = re.compile(r"\bgit\b.{0,40} (diff|status)|changed-files")
_ONLY_PRINTS = re.compile(
    r"(echo|printf|true|:|sleep)( .*)?|\S*(python[\d.]*|node) -[ce] ?(pass|(print|console\.log)\([^()]*\)|exit\(0?\))?"
)
# These say in files of their own what they run. They stand for whichever tools those files name.
SETTINGS = {
    "tox": ("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"),
    "hatch": ("hatch.toml", "pyproject.toml"),
    "poe": ("pyproject.toml",),
    "pdm": ("pyproject.toml",),
    "pixi": ("pixi.toml", "pyproject.toml"),
    "mise": TASK_FILES["mise"],  # for a task that is a file of its own
    **UNREAD_TASK_FILES,
    "rake": ("Rakefile",),
}


def runs_nothing(words: Sequence[str]) -> bool:
    return bool(_RUNS_NOTHING.intersection(words[1:]).difference(_MEANS_OTHERWISE.get(paths.name(words[0]), ())))


def is_idle(words: Sequence[str]) -> bool:
    return bool(_ONLY_PRINTS.fullmatch(" ".join(words))) or not {"--version", "--help"}.isdisjoint(words)


def only_rewrites(tool: str, text: str) -> bool:
    return tool in _REWRITES and not _ONLY_CHECKS.search(text) and not (tool == "ruff-format" and "--diff" in text)


def kind_named(name: str) -> Kind | None:
    name = name.lower()
    named = (kind for kind, pattern in NAMES.items() if re.search(rf"(?<![a-z])({pattern})(?![a-z])", name))
    return None if NO_CHECK.search(name) else next(named, None)


def kinds_mentioned(text: str) -> frozenset[str]:
    tools = {*re.findall(r"[\w.-]+", text), *(f"{a}-{b}" for a, b in re.findall(r"(\w+)(?=[\"', ]+(\w+))", text))}
    measures = ["coverage"] if re.search(r"--cov|coverage", text) else []
    return frozenset([*measures, *(KNOWN[tool][0] for tool in tools & KNOWN.keys())])


def after_launchers(words: Sequence[str]) -> Iterator[list[str]]:
    """The command, and each tail of it that a launcher may be starting."""
    for index, each in enumerate(words[:30]):
        if index and (each in FETCHES or not LAUNCHER.fullmatch(paths.name(words[0]))):
            return
        if not each.startswith("-") and not (index and words[index - 1] in _TAKES_A_PACKAGE):
            yield list(words[index:])
        if each in ("sh", "bash") or (index and each in ("-c", "-e") and words[0].startswith(("python", "node"))):
            return

"""The tools, launchers and names of tasks by which a check is known in a pipeline."""

import re
from collections.abc import Iterator, Sequence

from truegreen.records import paths
from truegreen.records.pipelines import Kind

# By language. `ruff format` is looked up as `ruff-format`, which is also its name as a pre-commit hook.
_TOOLS: dict[str, dict[Kind, str]] = {
    "python": {
        "tests": "pytest py.test unittest nosetests nose2 trial",
        "lint": "ruff ruff-check flake8 pylint pyflakes pycodestyle pydocstyle bandit lint-imports",
        "formatting": "black ruff-format isort yapf autopep8",
        "types": "mypy pyright basedpyright pyre pytype pyrefly ty",
    },
    "javascript": {
        "tests": "jest vitest mocha ava tap borp karma jasmine uvu playwright-test cypress-run",
        "lint": "eslint oxlint biome biome-lint standard xo tslint stylelint next-lint deno-lint",
        "formatting": "prettier dprint oxfmt biome-format deno-fmt",
        "types": "tsc tsgo vue-tsc svelte-check tsd tstyche deno-check",
    },
    "go": {
        "tests": "go-test gotestsum",
        "lint": "go-vet golangci-lint staticcheck revive",
        "formatting": "gofmt gofumpt",
    },
    "rust": {
        "tests": "cargo-test cargo-nextest cargo-tarpaulin cargo-llvm-cov",
        "lint": "cargo-clippy",
        "formatting": "cargo-fmt",
    },
    "other": {"lint": "rubocop shellcheck phpcs ktlint swiftlint clang-tidy", "types": "phpstan psalm"},
}
KNOWN = {
    tool: (kind, language)
    for language, kinds in _TOOLS.items()
    for kind, tools in kinds.items()
    for tool in tools.split()
}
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
RUNS_NOTHING = {"--version", "-V", "--help", "--collect-only", "--co", "--no-run", "--listTests", "--init", "install"}
NEVER_FAILS = re.compile(
    r"--exit-zero|--issues-exit-code[= ]0|-DskipTests(?!=false)"
    r"|-Dmaven\.test\.(skip|failure\.ignore)(?!=false)|-x test\b"
)
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p", "turbo", "nx", "lerna")
RECIPES = {"make": ("GNUmakefile", "Makefile", "makefile"), "just": ("justfile", "Justfile", ".justfile")}
# These say in files of their own what they run. They stand for whichever tools those files name.
SETTINGS = {
    "tox": ("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"),
    "nox": ("noxfile.py",),
    "hatch": ("hatch.toml", "pyproject.toml"),
    "poe": ("pyproject.toml",),
    "pdm": ("pyproject.toml",),
    "pixi": ("pixi.toml", "pyproject.toml"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "mise": ("mise.toml", ".mise.toml"),
    "invoke": ("tasks.py",),
    "rake": ("Rakefile",),
}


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

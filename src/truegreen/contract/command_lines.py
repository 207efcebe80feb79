"""What a shell command line does, told from its text alone. It is parsed and never run.

Launchers and their options are dropped first, so `uv run --extra dev pytest -k a` is pytest, narrowed to `a`. A task
runner does what its tasks are called: `make -j4 lint test` is a lint and a test run.
"""

import re
import shlex
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from truegreen.contract import tools
from truegreen.records.checks import CheckKind
from truegreen.records.patterns import lazy_pattern

Purpose = Literal["test", "edit", "other"] | CheckKind

# By the word that people use: `go vet` is "vet". A tool with two jobs stands for its first.
TOOLS: dict[str, CheckKind] = {
    tool.name.split()[-1]: kind for tool in reversed(tools.TOOLS) for kind in tool.kinds if not tool.is_a_word
}
_OPTIONS = (
    r"(?: (?:--(?:extra|group|with(?:-editable|-requirements)?|python|project|directory|package|env(?:-file)?|name"
    r"|only-group|no-group|source|rcfile|from)|-[penWX]) \S+| -\S*)*"
)
_WRAPPER = lazy_pattern(
    r"(?:\w+=\S*|env|time|nice|sudo|xvfb-run|timeout \S+|sh|bash|mise (?:exec|x)(?: \S+)*? --"
    r"|(?:(?:uv|poetry|pdm|pipenv|hatch|pixi|conda|coverage) run|(?:bundle|pnpm|npm|yarn) exec|npx|bunx|uvx"
    rf"|(?:\S*/)?python[\d.]*){_OPTIONS}) +"
)
_TASK_RUNNER = lazy_pattern(r"(?:npm|pnpm|yarn|bun|deno|make|just|mise|task|poe|turbo|nx|lerna|rake)(?= |$)")
_NO_TASK = ("install", "i", "add", "remove", "uninstall", "view", "info", "why", "create", "generate", "g", "use")
_TASKS: dict[str, Purpose] = {
    **dict.fromkeys(("test", "tests", "t"), "test"),
    **dict.fromkeys(("build", "compile", "all"), "build"),
    **dict.fromkeys(("typecheck", "type-check", "check-types"), "types"),
    **dict.fromkeys(("format", "fmt"), "format"),
    "lint": "lint",
}
_CHOOSES_A_PACKAGE = ("--filter", "-F", "--workspace", "workspace", "--scope", "--projects", "-C", "--prefix")
_TEST = lazy_pattern(
    r"(?:pytest|py\.test|unittest(?: discover)?|tox|nox|jest|vitest(?: run)?|mocha|rspec|phpunit|ctest|node --test"
    r"|cargo (?:test|nextest run)|truegreen verify|(?:go|dotnet|swift|mix|rails|bazel|playwright|manage\.py) test"
    r"|(?:run[-_]?)?tests?\.(?:sh|py)|(?:mvnw?|gradlew?)(?: -\S+| clean)* (?:test\w*|verify|check))(?=$|[ :])"
)
_BUILD = lazy_pattern(
    r"(?:(?:go|cargo|dotnet|swift|docker|vite|next|uv|poetry|bazel) build|cargo check|cmake --build|webpack|ninja"
    r"|(?:mvnw?|gradlew?)(?: -\S+| clean)* (?:package|install|compile|build|assemble)\w*|make(?: -\S+| \d+)*$"
    r"|py_compile|compileall|build(?:\.sh)?)(?=$| )"
)
_EDIT = lazy_pattern(r"(?:(?:sed|perl)(?: -\S+)* -\w*i|apply_patch|patch |git apply)")
_FILTERS = (
    "-k", "-m", "-t", "-run", "-p", "--test", "--tests", "--grep", "--filter", "--package", "-Dtest",
    "--testNamePattern", "--test-name-pattern", "--testPathPattern",
)  # fmt: skip
_NARROWING = ("--lf", "--last-failed", "--deselect", "--ignore", "--onlyChanged", "--changed", "--lib", "--skip")
_TAKES_VALUE = ("-n", "-c", "-o", "-W", "-j", "-s", "--tb", "--cov", "--config", "--features", "--reporter", "-e")
_EVERYTHING = lazy_pattern(r"(?:\./)?(?:\.{1,3}|tests?|specs?|src|__tests__)?/?(?:\.\.\.)?")
_HERE_DOCUMENT = lazy_pattern(r"<<-? ?['\"]?(\w+)['\"]?.*?(?:\n\1$|\Z)", re.DOTALL | re.MULTILINE)


class SimpleCommand(Struct, frozen=True):
    """One simple command of a command line."""

    purpose: Purpose
    selectors: tuple[str, ...] = ()  # what narrows a test run to a part of the suite
    status_lost: bool = False  # a pipe, `||`, `;` or `&` keeps its exit status from being the line's
    last: bool = True
    tool: str = ""  # the linter, formatter or type checker, if the command names one


def steps(command_line: str) -> list[SimpleCommand]:
    parts = list(_simple_commands(command_line))
    pipes = () if "pipefail" in command_line else ("|", "|&")
    hiding = ("||", "&") if re.search(r"\bset -\w*e", command_line) else ("||", "&", ";")
    last_hidden = max((index for index, (_, operator) in enumerate(parts) if operator in hiding), default=-1)
    return [
        replace(step, status_lost=operator in pipes or index <= last_hidden, last=step.last and index == len(parts) - 1)
        for index, (words, operator) in enumerate(parts)
        for step in _understood(" ".join(word.replace(" ", "\u2423") for word in words))
    ]


def _simple_commands(line: str) -> Iterator[tuple[list[str], str]]:
    """Each command's words, and the operator after it."""
    line = _HERE_DOCUMENT.sub("", line[:20_000]).replace("\\\n", " ")
    line = re.sub(r"(?:(?<= )[\d&])?>>?(?:&\d| ?[^\s;&|'\"]+)", " ", line).strip().rstrip(";")
    lexer = shlex.shlex(re.sub(r"(?<![&|;\n])\n+", " ; ", line), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = line.split()
    words: list[str] = []
    for token in tokens:
        if token and not token.strip(";&|"):
            yield words, token
            words = []
        elif word := token.strip("()"):
            words.append(word)
    if words:
        yield words, ""


def _understood(text: str) -> list[SimpleCommand]:
    while wrapper := _WRAPPER.match(text):
        text = text[wrapper.end() :]
    text = re.sub(r"^\S*/", "", text)
    if _TASK_RUNNER.match(text):
        runner, *arguments = text.split()
        if tasks := list(_tasks(runner, arguments)):
            return [replace(task, last=len(tasks) == 1) for task in tasks]  # the exit status may be any task's
        text = re.sub(r"^(?:pnpm|yarn|bun) (?:-\S+ )*(?:run |exec )?", "", text)  # these start programs too
    if program := _TEST.match(text):
        return [SimpleCommand("test", tuple(_selectors(text[program.end() :].split(), pytest="pytest" in program[0])))]
    tool = re.sub(r"^(?:go|cargo) ", "", text.replace("cargo fmt", "rustfmt").replace("go fmt", "gofmt")).split(" ")[0]
    if tool in TOOLS:
        return [SimpleCommand("format" if text.startswith(f"{tool} format") else TOOLS[tool], tool=tool)]
    return [SimpleCommand("build" if _BUILD.match(text) else "edit" if _EDIT.match(text) else "other")]


def _tasks(runner: str, arguments: list[str]) -> Iterator[SimpleCommand]:
    """A task may have a variant, as in `test:unit`, and nx puts a project before it, as in `shop:test`."""
    if next((word for word in arguments if not word.startswith("-")), "") in _NO_TASK:
        return
    arguments = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    chosen = {at + 1 for at, word in enumerate(arguments) if word in _CHOOSES_A_PACKAGE or runner + word == "npm-w"}
    packages = [word for at, word in enumerate(arguments) if at in chosen]
    takes_many = runner in ("make", "turbo", "nx", "just", "task", "rake")
    for at, word in enumerate(arguments):
        project, _, name = word.rpartition(":") if runner == "nx" else ("", "", word)
        task, colon, variant = name.partition(":")
        purpose = "test" if (runner, task) == ("make", "check") else _TASKS.get(task)
        if purpose and at not in chosen:
            rest = arguments[at + 1 :] if not takes_many or (runner, at) == ("nx", 0) else []
            narrowing = (*packages, project, colon + variant, *_selectors(rest, pytest=False))
            yield SimpleCommand(purpose, tuple(dict.fromkeys(filter(None, narrowing))) if purpose == "test" else ())
            if not takes_many:
                return


def _selectors(arguments: list[str], *, pytest: bool) -> Iterator[str]:
    remaining = iter(arguments)
    for argument in remaining:
        flag, _, value = argument.partition("=")
        if flag in _FILTERS and not (pytest and flag == "-p"):
            yield (value or next(remaining, "")).replace("\u2423", " ")
        elif flag in _NARROWING:
            yield flag
            if flag in ("--deselect", "--ignore", "--skip") and not value:
                next(remaining, "")
        elif argument in (*_TAKES_VALUE, "-p") and not (pytest and flag == "-s"):
            next(remaining, "")
        elif not (argument.startswith("-") or argument[0].isdigit() or _EVERYTHING.fullmatch(argument)):
            yield argument

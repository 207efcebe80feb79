"""Which checks a project has: the contract's plain steps, and those that its own files show.

A project's own word on how to check it comes first, since it knows the arguments:

1. a task called `lint`, `typecheck` or `check` in package.json, make, just or mise;
2. for a tool that no such task starts, the command that its CI or tox spells out;
3. for a tool that only has settings, its usual command.
"""

import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from truegreen.checks import settings
from truegreen.checks.commands import reached, tasks
from truegreen.contract.commands import as_words
from truegreen.contract.steps import steps_in_order
from truegreen.contract.tools import COVERAGE, TEST_PROGRAMS, TOOLS, Tool, pattern_for, started_by
from truegreen.engine.suites import Plan
from truegreen.git.trees import Tree
from truegreen.records.checks import CheckKind, CheckSource
from truegreen.records.contract import DEFAULT_TIMEOUT_SECONDS, MAIN_SUITE, Contract, Step
from truegreen.runners.node.packages import LOCK_FILES
from truegreen.runners.protocol import Project

PLATFORM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)

_TASKS = ("lint", "typecheck", "type-check", "check-types", "format:check", "format-check", "fmt-check", "check")
_KINDS_BY_NAME: dict[CheckKind, str] = {"lint": "lint", "format": "format|fmt", "types": "type", "build": "build"}
_TEST_PROGRAMS = pattern_for(" ".join(TEST_PROGRAMS.values()).split())
_RUNS_TESTS = re.compile(rf"\b({_TEST_PROGRAMS}|nextest|ctest|(mvn|bun) test|node --test)\b")
_NEVER_ENDS_OR_INSTALLS = re.compile(
    r"--watch\b|\b(pip3?|npm|pnpm|yarn|go|cargo|brew|apt-get) (install|ci)\b|\bdocker\b"
)
_A_FILE = re.compile(r"(?<!\S)\w[\w./-]{0,200}\.(?:[cm]?[jt]s|py)(?!\S)")
_IN_CI = re.compile(r"(?m)^[ \t-]*(?:run:|commands ?=)?[ \t]*(?:(?:uv|poetry|pdm) run |npx |python3? -m )?(\w.*)")
_NOT_PLAIN = re.compile(r"[$`{}|&;<>\\'\"#]|--(fix|write|exit-zero|output-format|version)|: |=$| = ")
_MEASURE_COVERAGE = "python -m coverage run -m pytest -q && python -m coverage report"


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    command: tuple[str, ...]
    folder: str
    source: CheckSource
    tools: tuple[Tool, ...]
    scripts: tuple[str, ...] = ()  # the step's globs for more files that say what it does
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS

    @property
    def kinds(self) -> tuple[CheckKind, ...]:
        """By its tools, or by its name where it starts none that is known."""
        named = [kind for kind, pattern in _KINDS_BY_NAME.items() if re.search(pattern, self.name.lower())]
        of_tools = [kind for tool in self.tools for kind in tool.kinds]
        return tuple(dict.fromkeys([*of_tools, *(kind for kind in named if kind == "build" or not of_tools)]))


def plain_steps(contract: Contract, platform: str = PLATFORM) -> dict[str, Step]:
    """The commands that `verify` runs, each after those that it needs."""
    plain: dict[str, Step] = {}
    for name, step in steps_in_order(contract).items():
        is_harmless = step.actor == "command" and not step.effects and not step.secrets
        waits = any(need != MAIN_SUITE and need not in plain for need in step.needs)
        if is_harmless and not step.slow and not waits and step.platform in (None, platform):
            plain[name] = step
    return plain


def of_step(name: str, step: Step, folder: str, tree: Tree) -> Check:
    command = as_words(step.run)
    return Check(
        name=name,
        command=command,
        folder=folder,
        source="contract",
        tools=started_by(reached(Project(tree, folder, command))),
        scripts=step.scripts,
        timeout_seconds=step.timeout,
    )


def detected(tree: Tree, folder: str, plans: Sequence[Plan] = ()) -> list[Check]:
    """With the suites, also a coverage threshold that their commands do not apply."""
    project, found = Project(tree, folder), list[Check]()
    for name, text in (*_own_tasks(project), *_single_tools(project)):
        command = as_words(text)
        tools = started_by(reached(Project(tree, folder, command)))
        covered = {tool for each in found for tool in each.tools}
        if not (tools and covered.issuperset(tools)) and all(each.name != name for each in found):
            found.append(Check(name=name, command=command, folder=folder, source="detected", tools=tools))
    suites = [plan.project(tree) for plan in plans if (plan.folder, plan.runner.name) == (folder, "pytest")]
    applying = [*(check.tools for check in found), *(started_by(reached(suite)) for suite in suites)]
    if suites and all(COVERAGE not in tools for tools in applying):
        found += filter(None, [_coverage_gate(tree, folder)])
    return found


def _coverage_gate(tree: Tree, folder: str) -> Check | None:
    """A threshold that pytest does not apply by itself, so that only CI would notice it."""
    project = Project(tree, folder)
    text = "\n".join(map(project.text, ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".coveragerc")))
    if "fail_under" not in text or re.search(r"(?m)^addopts ?=(?:.|\n[ \t]){0,2000}?--cov\b", text):
        return None
    command = as_words(_MEASURE_COVERAGE)
    return Check(name="coverage", command=command, folder=folder, source="detected", tools=(COVERAGE,))


def _own_tasks(project: Project) -> Iterator[tuple[str, str]]:
    """One that runs the tests, installs something or lacks its runner is passed over. Its tools are found singly."""
    manager = next((name for lock, name in LOCK_FILES.items() if project.has(lock)), "npm")
    calls = {"npm": f"{manager} run", "make": "make", "just": "just", "mise": "mise run"}
    known = {runner: tasks(project, runner) if runner == "npm" or shutil.which(runner) else {} for runner in calls}
    for name in _TASKS:
        for command in (f"{call} {name}" for runner, call in calls.items() if name in known[runner]):
            text = reached(Project(project.tree, project.folder, as_words(command)))
            may_be_the_tests = name == "check" and not started_by(text)
            if not (may_be_the_tests or _RUNS_TESTS.search(text) or _NEVER_ENDS_OR_INSTALLS.search(text)):
                yield name, command


def _single_tools(project: Project) -> Iterator[tuple[str, str]]:
    files = [path for path in project.tree.entries if path.startswith((".github/workflows/", ".gitlab-ci."))]
    texts = [project.text("tox.ini"), *map(project.tree.text, files if not project.folder else ())]
    texts += [body for runner in ("make", "just", "mise", "npm") for body in tasks(project, runner).values()]
    lines = [line.strip() for text in texts for line in _IN_CI.findall(text) if not _NOT_PLAIN.search(line)]
    lines = [line for line in lines if all(map(project.has, _A_FILE.findall(line)))]  # not those on a build's output
    for tool in TOOLS:
        spelled = [line for line in lines if _is_a_check_by(tool, line)]
        name = tool.name.replace(" ", "-") + "-format" * (tool.kinds == ("format",) and tool.name in ("ruff", "biome"))
        if spelled:
            yield name, spelled[0]
        elif tool.usual and (own := settings.text_of(tool, project)) is not None:
            names_its_files = tool.name == "mypy" and re.search(r"(?m)^ ?\"?(files|packages|modules)\"? *[=:]", own)
            only_refers = tool.name == "tsc" and '"references"' in own
            repairs = tool.name == "ruff" and re.search(r"(?m)^ ?\"?fix\"? *[=:] *true", own)
            usual = "ruff check --no-fix ." if repairs else tool.usual
            yield name, "mypy" if names_its_files else "tsc --build" if only_refers else usual


def _is_a_check_by(tool: Tool, line: str) -> bool:
    """A tool's name alone may be an entry in a list of packages. A formatter checks only when it is told to."""
    if not tool.kinds or tool.is_a_word or not re.match(rf"(?:{tool.pattern})[ \t]+[\w./-]", line):
        return False
    if tool.name == "tsc":
        return "--noEmit" in line
    return tool.kinds != ("format",) or "--check" in line

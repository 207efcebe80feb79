"""Which commands of a step run tests or checks.

A launcher does not matter: `pytest`, `uv run pytest` and `coverage run -m pytest` are one check. A task, such as
`make test` or `npm run lint`, is followed into the repository's own files and stands for the commands found there.
Where those say nothing, the task's name has to do.
"""

import fnmatch
import itertools
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truegreen.contract import command_lines
from truegreen.contract.tasks import PACKAGE_MANAGERS, SCRIPT_RUNNERS, Task, scripts_in, tasks_of
from truegreen.pipelines import Files, pre_commit, shell, tox
from truegreen.pipelines.steps import Reach, Step
from truegreen.pipelines.tools import (
    BUILDS_AND_TESTS,
    DOES_BOTH,
    FETCHES,
    KNOWN,
    LAUNCHER,
    NAMES,
    NEVER_FAILS,
    NO_CHECK,
    SEES_REWRITES,
    SETTINGS,
    after_launchers,
    is_idle,
    kind_named,
    kinds_mentioned,
    only_rewrites,
    runs_nothing,
)
from truegreen.records import paths
from truegreen.records.pipelines import Kind

_RECIPES = ("make", "gmake", "just")
_TOX_ONLY_TELLS = {"list", "l", "config", "c", "devenv", "d", "depends", "-l", "-a", "--listenvs", "--showconfig"}
_FOR_A_PYTHON = re.compile(r"(?<![a-z])(py(py|thon)?(?![a-z])|\d)")
_DEEPEST = 5
_MOST_SCRIPTS = 100  # followed from one step


class Check(NamedTuple):
    step: Step  # with the command's own folder and excuse
    text: str
    kind: Kind
    tool: str
    language: str = ""  # empty if it is not known
    selectors: tuple[str, ...] = ()  # what narrows a test run
    may_cover: frozenset[str] = frozenset()  # other kinds that it may run
    threshold: float = 0  # of coverage, in per cent


def checks_of(step: Step, files: Files) -> tuple[list[Check], set[str]]:
    """Also the files that were read to find them."""
    reader = _Reader(files)
    return list(reader.action(step) if step.uses else reader.script(step.script, step, 0)), reader.read


def _known(tool: str, step: Step, text: str, selectors: tuple[str, ...] = ()) -> Check:
    kind, language = KNOWN[tool]
    tool = tool.removesuffix("-check") if tool == "ruff-check" else tool
    return Check(step, text, kind, tool, language, selectors, frozenset(["formatting"] if tool in DOES_BOTH else []))


class _Reader:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._scripts_read = 0
        self._open_hooks = 0
        self.read: set[str] = set()

    def action(self, step: Step) -> Iterator[Check]:
        """What lies outside the repository is known by its name alone. A whole workflow may run anything."""
        address, _, arguments = step.uses.partition(" ")
        address = address.partition("@")[0]
        name = re.sub(r"^(gh-|github-)?actions?-|-(github-)?actions?$|-check$", "", paths.name(address).lower())
        name = {"clippy": "cargo-clippy", "rustfmt": "cargo-fmt"}.get(name, name)
        if name == "ruff" and arguments.startswith("format"):
            name = "ruff-format"
        is_a_workflow = address.endswith((".yml", ".yaml")) or "@" not in step.uses or step.job == "include"
        if address == "pre-commit/action" or name == "prek":
            yield from self._hooks(step, address, "", arguments, 0)
        elif name in KNOWN:
            yield _known(name, step, address)
        elif is_a_workflow:
            kind = kind_named(f"{paths.stem(address)} {arguments}")
            is_generic = kind == "checks" or (not kind and not NO_CHECK.search(step.uses))
            yield Check(
                step,
                address,
                kind or "checks",
                address if kind else "",
                may_cover=frozenset(NAMES if is_generic or kind == "tests" else ()),
            )
        elif address == "cypress-io/github-action" or name in ("super-linter", "megalinter"):
            yield Check(step, address, "tests" if "cypress" in address else "lint", name)

    def script(self, script: str, step: Step, depth: int) -> Iterator[Check]:
        self._scripts_read += 1
        if depth > _DEEPEST or self._scripts_read > _MOST_SCRIPTS:
            return
        found = shell.commands(
            script[:50_000], step.folder, stops_at_errors=step.stops_at_errors, has_pipefail=step.has_pipefail
        )
        for command in found:
            here = step.excused(command.excused_by)._replace(folder=command.folder)
            if flag := NEVER_FAILS.search(" ".join(command.words)):
                here = here.excused(f"it has `{flag[0]}`")
            if not runs_nothing(command.words) or command.words[0] in _RECIPES:
                yield from self._command(command.words, here, depth)
                yield from self._coverage(" ".join(command.words), here)

    def _coverage(self, text: str, step: Step) -> Iterator[Check]:
        """A report on coverage is a check only if it has a threshold, on the command line or in the settings."""
        if re.search(r" --cov\b|\bcoverage (report|xml|json|html)\b", text):
            settings = self._text(step.folder, (".coveragerc", "pyproject.toml", "setup.cfg", "pytest.ini", "tox.ini"))
            if found := re.search(r"fail[-_]under[ =]+(\d{1,3}(?:\.\d+)?)", f"{text}\n{settings}"):
                yield Check(
                    step, f"coverage --fail-under={found[1]}", "coverage", "coverage", threshold=float(found[1])
                )

    def _command(self, words: list[str], step: Step, depth: int) -> list[Check]:
        text = " ".join(words)
        for tail in after_launchers(words):
            program = paths.name(tail[0]).partition("@")[0]
            tasks = [each for each in tail[1:] if not each.startswith(("-", "+", "$")) and "=" not in each]
            run = next(iter(command_lines.steps(shlex.join([program, *tail[1:]]))), None)
            selectors = tuple(each for each in (run.selectors if run else ()) if "$" not in each)
            is_a_script_name = tail != words and words[0] in SCRIPT_RUNNERS and program in self._package(step.folder)
            tools = [tool for tool in (f"{program}-{''.join(tasks[:1])}", program) if tool in KNOWN]
            if tools and not is_a_script_name:
                if only_rewrites(tools[0], text) and not self._sees_rewrites(step):
                    step = step.excused("it rewrites the files, and is not told to check them")
                return [_known(tools[0], step, text, selectors)]
            if program == "tox":
                step = step.limited(Reach.NEVER, "it has `--notest`") if {"--notest", "-n"} & {*tail} else step
                if (followed := self._tox(tail, step, depth)) is not None:
                    return followed
            if BUILDS_AND_TESTS.match(" ".join([program, *tasks])):  # before the wrapper is read as a script
                return [Check(step, text, "tests", program.removesuffix("w"), selectors=selectors)]
            if found := list(self._task(program, tail, tasks, step, depth)):
                return found
            is_followed = program in _RECIPES or LAUNCHER.fullmatch(program) or self._file(tail[0], step)
            if run and run.purpose == "test" and not is_followed:
                return [Check(step, text, "tests", program, selectors=selectors)]
        kind = kind_named(words[0]) if re.fullmatch(r"\w+(-\w+)+", words[0]) else None  # such as `shop-check`
        return [Check(step, text, kind, words[0])] if kind and words[0] not in ("pre-commit", "npm-run-all") else []

    def _sees_rewrites(self, step: Step) -> bool:
        """pre-commit fails if a hook changes a file, and a script may ask git."""
        texts = map(self._files.text, (step.path, *self.read))
        return bool(self._open_hooks) or any(map(SEES_REWRITES.search, texts))

    def _tox(self, words: list[str], step: Step, depth: int) -> list[Check] | None:
        """None if its settings do not say. Where the choice of environments is not known, the usual one stands in."""
        own, _, posargs = " ".join(words).partition(" -- ")
        if _TOX_ONLY_TELLS.intersection(words[1:2]):
            return []
        if re.search(r" (-c|--conf|-x|--override|-f|-m|exec)\b", own):
            return None

        def read(name: str) -> str:
            return self._text(step.folder, (name,))

        names = re.findall(r" (?:-e ?|--env[ =])(\S+)", own)
        is_known = "$" not in own and "ALL" not in names if names else "TOXENV" not in self._files.text(step.path)
        chosen = tox.environments(read, names, posargs) if is_known else None
        may_cover = frozenset() if chosen else kinds_mentioned(self._text(step.folder, SETTINGS["tox"]))
        if not chosen and not any(map(kind_named, names)) and not (names and is_known):
            chosen = tox.environments(read, ["py"], posargs)
        found: list[Check] = []
        for each in chosen or ():
            here = step.excused(f"tox has `ignore_outcome` for {each.name}" * each.ignores_outcome)
            name = "tests" if not kind_named(each.name) and _FOR_A_PYTHON.search(each.name) else each.name
            found += self._named(f"tox -e {each.name}", name, _as_a_script(each.lines), here, depth)
        return [each._replace(may_cover=each.may_cover | may_cover) for each in found] if chosen else None

    def _task(self, program: str, words: list[str], tasks: list[str], step: Step, depth: int) -> Iterator[Check]:
        text = " ".join(words)
        if program in ("sh", "bash") and "-c" in words[:-1]:
            yield from self.script(words[words.index("-c") + 1], step._replace(stops_at_errors=False), depth + 1)
        elif program in ("pre-commit", "prek") and tasks[:1] == ["run"]:
            yield from self._hooks(step, text, "".join(tasks[1:2]), text, depth)
        elif program in SCRIPT_RUNNERS and (FETCHES | {"exec", "dlx", "x"}).isdisjoint(tasks[:1]):
            yield from self._package_scripts(words, tasks, step, depth)
        elif program in _RECIPES:
            step = _moved(step, words, ("-C", "--directory"))
            recipes = self._tasks(program, step.folder)
            step = step.excused("make is told to ignore errors" if {"-i", "--ignore-errors"} & {*words} else "")
            yield from self._recipes(program, tasks or list(recipes)[:1], recipes, step, depth)
        elif (
            program == "mise"
            and (asked := [each for each in tasks if each not in ("run", "r", ":::")])
            and ({*asked} <= (recipes := self._tasks(program, step.folder)).keys())
        ):
            yield from self._recipes(program, asked, recipes, step._replace(stops_at_errors=True), depth)
        elif program in SETTINGS and not KNOWN.keys() & tasks[1:2] and FETCHES.isdisjoint(tasks[:1]):
            names = re.split(r"[ ,]", " ".join(each.rpartition("=")[2] for each in words[1:]))
            kinds = [kind for kind in map(kind_named, names) if kind]
            is_for_tests = program in ("tox", "nox") and (not tasks or re.search(r"py|\d|\$|^\w+ r(un)?$", text))
            mentioned = kinds_mentioned(self._text(step.folder, SETTINGS[program]))
            if is_for_tests and not kinds:
                kinds.append("tests")
            named = any(map(kind_named, names))
            for kind in dict.fromkeys(kinds):
                covered = mentioned - {"tests"} if kind != "checks" and named else mentioned
                yield Check(step, text, kind, program, may_cover=covered)
        elif path := self._file("".join(tasks[:1]) if program in ("sh", "bash", "source", ".") else words[0], step):
            body = self._text("", (path,))
            is_shell = path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", body)
            inner = step._replace(stops_at_errors=bool(re.match(r"#!.* -\w*e", body)), has_pipefail=False)
            if is_shell or paths.name(path) != "manage.py":
                yield from self._named(path, paths.stem(path), body if is_shell else None, inner, depth)
            elif tasks[:1] == ["test"]:
                yield Check(step, text, "tests", "manage.py", "python")

    def _recipes(
        self, runner: str, names: list[str], recipes: dict[str, Task], step: Step, depth: int
    ) -> Iterator[Check]:
        for name in names:
            body = _as_a_script(recipes[name].script(runner)) if name in recipes else None
            yield from self._named(f"{runner} {name}", name, body, step, depth)

    def _named(self, text: str, name: str, body: str | None, step: Step, depth: int) -> Iterator[Check]:
        """A task's commands, if `body` has them. One that only prints is no check, whatever it is called."""
        found = list(self.script(body, step, depth + 1)) if body else []
        yield from found
        kind = kind_named(name)
        every = shell.commands(body or "", "", stops_at_errors=True, has_pipefail=True)
        inner = [each for each in every if not is_idle(each.words)]
        is_empty = body is not None and not inner
        if kind and not is_empty and not (found and (kind != "tests" or any(each.kind != "lint" for each in found))):
            is_lax = bool(inner) and all(each.excused_by for each in inner)
            step = step.excused(inner[0].excused_by) if is_lax else step
            yield Check(step, text, kind, name, may_cover=frozenset(NAMES if kind == "checks" else ()))

    def _package_scripts(self, words: list[str], tasks: list[str], step: Step, depth: int) -> Iterator[Check]:
        if words[0] == "concurrently":  # its other arguments are whole commands
            for command in (each for each in words[1:] if " " in each):
                yield from self.script(command, step, depth + 1)
            tasks = [each for each in tasks if each.startswith("npm:")]
        step = _moved(step, words, ("--prefix", "--cwd", "--dir", "-C"))._replace(stops_at_errors=False)
        scripts = self._package(step.folder)
        own = words[: words.index("--")] if "--" in words else words
        values = {b for a, b in itertools.pairwise(own) if a in ("--filter", "-F", "-w", "--workspace", "workspace")}
        names = [each for each in tasks if each in own and each not in (*values, "run", "run-script", "workspace")]
        names = [each for each in names if each in scripts or not ("/" in each or paths.within(step.folder, each))]
        goes_inward = values or words[0] in ("turbo", "nx", "lerna") or {"-r", "--recursive", "--workspaces"} & {*own}
        for name in names[:1] if words[0] in PACKAGE_MANAGERS else names:
            name = "test" if name == "t" else name.removeprefix("npm:")
            runs: Sequence[tuple[str | None, Step]]
            if goes_inward:
                inner = (paths.parent(path) for path in self._files.entries if path.endswith("/package.json"))
                bodies = [(self._package(folder).get(name), folder) for folder in list(inner)[:_MOST_SCRIPTS]]
                runs = [(body, step._replace(folder=folder)) for body, folder in bodies if body]
                runs = runs or [(None, step)]
            elif name in scripts and words[:2] != ["bun", "test"]:
                stages = [text for prefix in ("pre", "", "post") if (text := scripts.get(prefix + name, "").strip())]
                runs = [(" && ".join(f"( {body}\n)" if stages[1:] else body for body in stages), step)]
            else:
                matching = [body for key, body in scripts.items() if "*" in name and fnmatch.fnmatchcase(key, name)]
                is_unknown = name not in KNOWN and "--if-present" not in words
                runs = [(None, step)] if is_unknown and not matching else [(body, step) for body in matching]
            for body, where in runs:
                yield from self._named(f"{words[0]} {name}", name, body, where, depth)

    def _hooks(self, step: Step, text: str, chosen: str, arguments: str, depth: int) -> list[Check]:
        hooks = list(pre_commit.hooks(self._text(step.folder, (".pre-commit-config.yaml",)), arguments))
        found: list[Check] = []
        self._open_hooks += 1
        for hook in [each for each in hooks if each.id == chosen] or hooks:
            here = step.limited(Reach.NEVER, hook.left_out_by) if hook.left_out_by else step
            tools = [tool for tool in (hook.id, f"cargo-{hook.id}") if tool in KNOWN]
            by_name = [_known(tool, here, f"{text} ({tool})") for tool in tools]
            found += by_name or (self.script(hook.entry, here, depth + 1) if hook.entry else ())
        self._open_hooks -= 1
        return found or [Check(step, text, "lint", "pre-commit")]

    def _package(self, folder: str) -> dict[str, str]:
        return scripts_in(self._text(folder, ("package.json",)))

    def _tasks(self, runner: str, folder: str) -> dict[str, Task]:
        return tasks_of(runner, lambda name: self._text(folder, (name,)))

    def _text(self, folder: str, names: Sequence[str]) -> str:
        found = [paths.join(folder, name) for name in names]
        self.read.update(found)
        return "\n".join(map(self._files.text, found))

    def _file(self, name: str, step: Step) -> str:
        path = paths.join(step.folder, name)
        self.read.add(path)
        return path if re.search(r"[./]", name) and path in self._files.entries else ""


def _as_a_script(lines: Sequence[str]) -> str:
    """Each line gets a shell of its own. After a `-`, its failure is ignored."""
    return "\n".join(
        f"( {line[1:]}\n) || {shell.DASH}" if line[:1] == "-" else f"( {line}\n) || exit 1" for line in lines
    )


def _moved(step: Step, words: list[str], flags: Sequence[str]) -> Step:
    found = re.search(rf" (?:{'|'.join(flags)})[ =](\S+)", " ".join(words))
    return step._replace(folder=paths.join(step.folder, found[1])) if found else step

"""Tell which ignored files were made from tracked ones, from which, and by what command.

One `dist/` or generated client cannot stand for two versions of its sources. So before it goes into a checkout:

- If none of its sources differs between the base, head and the working tree, it is copied.
- Otherwise, if the project has a command for it, each checkout builds its own. That is a task of a Makefile or a
  package.json, a script such as `tools/generate.py`, or `go generate`.
- Otherwise it is copied, and counts only if it was made after the last edit of those sources.

Say `src/generated/` is ignored, `tools/generate.js` names it and `schema.txt`, and the change edits `schema.txt`. Then
every run begins with `npm run generate`, and a test that needs a field which the schema has lost is red.

All this is read from names and texts. A wrong guess at a source costs only a build where there is a command, so there
the guess is generous.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from truegreen.contract.tasks import TASK_FILES, Task, tasks_of
from truegreen.engine.request import Context
from truegreen.git.snapshot import snapshot
from truegreen.git.trees import Tree, differing
from truegreen.records import paths
from truegreen.runners import layout

_BUILD_FOLDER = re.compile(r"dist|build|out|lib|bin|esm?|cjs|public|static|www|pkg|bundle")
_GENERATED_NAME = re.compile(r"(^|[/._])(generated|gen|codegen|pb2?(_grpc)?)_*([/.]|$)|\.(svelte-kit|nuxt)$")
_SAYS_GENERATED = re.compile(r"(?i)generated|do not edit")
_COMMENT = re.compile(r"""(?m)^[ \t]*(?:#|//|/?\*|<!--|--|\"\"\").*""")
_SCHEMA = re.compile(
    r"(?i)\.(proto|graphqls?|gql|prisma|thrift|avsc|avdl|fbs|capnp|xsd|wsdl|g4|peg|pegjs|templ)$"
    r"|(schema|openapi|swagger)[^/]*$|(^|/)(sqlc|buf\.gen|codegen)\.\w+$"
)
_FOLLOWS_GIT = re.compile(r"(?i)\.egg-info|version_*\.\w+$|__about__\.py$")
_WEB = (*layout.JAVASCRIPT.source_suffixes, ".html", ".css", ".scss", ".less")
_NATIVE = (".go", ".rs", ".c", ".h", ".cc", ".cpp", ".zig")
_JVM, _PYTHON = (".java", ".kt", ".scala"), (".py",)
# The endings of what a build holds, and of the sources that it is then made from.
_MADE_FROM = {_WEB: _WEB, (".jar", ".class"): _JVM, (".py", ".pyz", ".whl"): _PYTHON, (".wasm", ".a"): _NATIVE}
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
CODE = (*layout.JAVASCRIPT.source_suffixes, *_NATIVE, *_JVM, *_PYTHON)
_PROSE = (".md", ".rst", ".adoc")

_GENERATES = re.compile(r"(?i)(?<![a-z])((re|code)?gen(erate)?|protos?|protoc|protobuf)(?![a-z])")
_BUILDS = re.compile(rf"{_GENERATES.pattern}|(?<![a-z])(build|compile|bundle|dist|assets|all)(?![a-z])")
# Nobody asked us to run the command, so one that may do more than build is not run.
_DOES_MORE = re.compile(
    r"(?i)(?<![a-z])(publish|deploy|push|upload|docker|podman|kubectl|sudo|install|ssh|scp|rsync|curl|wget|watch|serve"
    r"|migrate|npm ci)(?![a-z])"
)
_ONLY_REMOVES = re.compile(r"\b(rm|rimraf|rmtree|rmSync)\b[^&;\n]*")
_INTERPRETERS = {".py": "python3", ".sh": "bash", ".js": "node", ".mjs": "node", ".cjs": "node"}
_TOOL_FOLDERS = ("", "tools", "scripts", "script", "hack")
_CALLED = re.compile(r"(?:\b(?:python3?|node|tsx|sh|bash|go run) +|(?<!\S)(?=\./))([\w./-]+)")
_WORD = re.compile(r"[\w@.*/-]+")
_SAMPLES, _HEADER_BYTES = 20, 800


@dataclass(frozen=True)
class Recipe:
    folder: str
    command: tuple[str, ...]

    def started_from(self, folder: str) -> tuple[str, ...]:
        return ("sh", "-c", 'cd "./$0" && exec "$@"', paths.relative(self.folder, folder), *self.command)


@dataclass(frozen=True)
class _Maker:
    """Something in a tree that says how a file is made."""

    recipe: Recipe
    text: str
    scripts: tuple[str, ...] = ()


class _Makers:
    """All that one tree has."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @cached_property
    def tasks(self) -> list[_Maker]:
        """Those of the Makefiles and package.json files."""
        runners = {"package.json": "npm"} | dict.fromkeys(TASK_FILES["make"], "make")
        files = (path for path in self._tree.entries if paths.name(path) in runners and "node_modules" not in path)
        return [
            task
            for path in files
            if not is_of_the_tests(path)
            for task in self._tasks_of(runners[paths.name(path)], paths.parent(path))
        ]

    @cached_property
    def scripts(self) -> list[_Maker]:
        """Programs such as `build.sh` or `tools/generate.py`."""
        tools = (path for path in self._tree.entries if paths.parent(path) in _TOOL_FOLDERS and ".config" not in path)
        return [
            _Maker(Recipe("", (interpreter, path)), self._tree.text(path), (path,))
            for path in tools
            if (interpreter := _INTERPRETERS.get(os.path.splitext(path)[1])) and _BUILDS.match(paths.stem(path))
        ]

    @cached_property
    def go_generate(self) -> dict[str, _Maker]:
        """By folder."""
        lines: dict[str, dict[str, str]] = {}
        for path, line in self._tree.lines_with(["//go:generate "], "*.go"):
            lines.setdefault(paths.parent(path), {})[line] = path
        command = ("go", "generate", ".")
        return {f: _Maker(Recipe(f, command), "\n".join(own), tuple(own.values())) for f, own in lines.items()}

    def _tasks_of(self, runner: str, folder: str) -> Iterator[_Maker]:
        tree = self._tree
        tasks = tasks_of(runner, lambda name: tree.text(paths.join(folder, name)))
        for name in sorted(tasks, key=len):
            if _BUILDS.search(name) or (runner == "make" and re.search(r"[./]", name)):
                text = _text_of(name, tasks)
                scripts = tuple(path for word in _CALLED.findall(text) if (path := paths.join(folder, word)) in tree)
                command = ("npm", "run", name) if runner == "npm" else ("make", name)
                yield _Maker(Recipe(folder, command), "\n".join([text, *map(tree.text, scripts)]), scripts)


class Derivations:
    """What the ignored files of one verification share."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._makers: dict[str, _Makers] = {}

    def makers_in(self, tree: Tree) -> "_Makers":
        return self._makers.setdefault(tree.id, _Makers(tree))

    @cached_property
    def uncommitted(self) -> set[str]:
        """Where the working tree differs from head. What lies there may have been built from either."""
        context = self.context
        if context.request.revision is None:
            return set()
        return set(differing(context.head, Tree(context.repository, snapshot(context.repository))))

    @cached_property
    def changed(self) -> list[str]:
        found = {change.path for change in self.context.changes} | self.uncommitted
        return sorted(path for path in found if not path.endswith(_PROSE) and not paths.name(path).startswith(".git"))


class IgnoredEntry:
    """One ignored file or folder, with the files that it holds by their paths in a checkout."""

    def __init__(self, path: str, files: Mapping[str, Path], shared: Derivations) -> None:
        self.path, self.files, self._shared, self._context = path, files, shared, shared.context

    @cached_property
    def is_derived(self) -> bool:
        if _FOLLOWS_GIT.search(self.path) or not self.files:
            return False
        is_code = any(path.endswith(CODE) for path in self.files)
        return self._is_generated or bool(self._built_from) or (is_code and self._maker is not None)

    @cached_property
    def recipe(self) -> Recipe | None:
        """The command that builds it in each checkout, if that is needed and both commits have the same."""
        if not self._shared.changed or not self.is_derived or not (old := self._maker):
            return None
        new = self._maker_in(self._context.head)
        if not new or new.recipe != old.recipe or _DOES_MORE.search(f"{old.text}\n{new.text}"):
            return None
        others = tuple(set(CODE) - set(self._built_from))
        nearby = (path for path in self._shared.changed if paths.within(path, old.recipe.folder))
        may_differ = self.changed_sources or any(not p.endswith(others) and not is_of_the_tests(p) for p in nearby)
        return old.recipe if may_differ else None

    @cached_property
    def changed_sources(self) -> tuple[str, ...]:
        return tuple(filter(self._is_a_source, self._shared.changed)) if self.is_derived else ()

    def is_older_than(self, source: str) -> bool:
        """Or was made in another worktree, or beside another version of the source."""
        root = self._context.repository.root
        if source in self._shared.uncommitted or any(file != root / path for path, file in self.files.items()):
            return True
        edited = next(root / path for path in (source, *paths.ancestors(source)) if os.path.lexists(root / path))
        made = (os.stat(file).st_mtime_ns for file in self.files.values() if os.path.exists(file))
        return max(made, default=0) < edited.lstat().st_mtime_ns

    @cached_property
    def _starts(self) -> dict[str, bytes]:
        starts = {}
        for path, file in list(self.files.items())[:_SAMPLES]:
            with contextlib.suppress(OSError), file.open("rb") as content:
                starts[path] = content.read(_HEADER_BYTES)
        return starts

    @cached_property
    def _headers(self) -> str:
        """The opening comments that say that a file is generated."""
        starts = (start.decode(errors="replace") for path, start in self._starts.items() if path.endswith(CODE))
        comments = ("\n".join(_COMMENT.findall(start)) for start in starts)
        return "\n".join(filter(_SAYS_GENERATED.search, comments))

    @cached_property
    def _is_generated(self) -> bool:
        return bool(self._headers or _GENERATED_NAME.search(self.path))

    @cached_property
    def _built_from(self) -> tuple[str, ...]:
        """For a build, the endings of its sources."""
        is_a_build = any(map(_BUILD_FOLDER.fullmatch, self.path.split("/")[-2 if self.path in self.files else -1 :]))
        if self._is_generated and not _BUILD_FOLDER.fullmatch(paths.name(self.path)):
            return ()
        if not is_a_build and (self.path not in self.files or is_of_the_tests(self.path)):
            return ()
        outermost = (start for path, start in self._starts.items() if self.path in (path, paths.parent(path)))
        is_a_program = any(start.startswith(_PROGRAMS) for start in outermost)
        names = [path for path in self.files if is_a_build or path.endswith((".jar", ".pyz", ".wasm"))]
        found = (ends for made, ends in _MADE_FROM.items() if any(name.endswith(made) for name in names))
        return (*(end for ends in found for end in ends), *(_NATIVE if is_a_program else ()))

    def _is_a_source(self, path: str) -> bool:
        if is_of_the_tests(path):
            return False
        if path.endswith(self._built_from):
            return paths.within(path, self._home)
        if any(_names(word, path) for word in self._named) or (self._maker and path in self._maker.scripts):
            return True
        if path.endswith(CODE) and not re.search(r"codegen\.\w+$", path):
            return False
        stem = paths.name(path).partition(".")[0]
        is_a_namesake = any(re.match(rf"{re.escape(stem)}[._]", paths.name(file)) for file in self.files)
        says_from_what = any(_SCHEMA.search(word) and "." in word[:-1] for word in _WORD.findall(self._headers))
        is_a_schema = not self._built_from and _SCHEMA.search(path) and not (says_from_what and self.path in self.files)
        return bool((stem and is_a_namesake) or is_a_schema)

    @cached_property
    def _home(self) -> str:
        """The folder that holds a build's sources: the one that it lies in, unless it was put into another's."""
        parent, entries = paths.parent(self.path), self._context.base_tree.entries
        beside = (path for path in entries if paths.within(path, parent) and not is_of_the_tests(path))
        return parent if any(path.endswith(self._built_from) for path in beside) else ""

    @cached_property
    def _named(self) -> set[str]:
        """The files, globs and folders that its header or its maker speaks of."""
        words = {
            word.strip("./") for word in _WORD.findall(f"{self._headers}\n{self._maker.text if self._maker else ''}")
        }
        return {word for word in words if word and word != "*" and word not in self.path.split("/")}

    @cached_property
    def _maker(self) -> _Maker | None:
        return self._maker_in(self._context.base_tree)

    def _maker_in(self, tree: Tree) -> _Maker | None:
        return next(self._makers(tree), None)

    def _makers(self, tree: Tree) -> Iterator[_Maker]:
        """The surest first: a task that names it, then a script that does, and then a task with the usual name."""
        name = re.compile(rf"(?<![\w.-]){re.escape(paths.name(self.path))}(?![\w-])")
        known = self._shared.makers_in(tree)
        tasks = sorted(known.tasks, key=lambda task: self._distance(task.recipe.folder))

        def writes_it(maker: _Maker) -> bool:
            place = paths.relative(self.path, maker.recipe.folder)
            text = re.sub(r"\b(go|cargo|vite|run|make|-m) build\b", "", _ONLY_REMOVES.sub("", maker.text))
            is_its_own = place == paths.name(self.path) or paths.name(paths.parent(self.path)) in text
            return is_its_own and bool(name.search(text))

        for task in tasks:
            target = task.recipe.command[-1]
            is_a_file = task.recipe.command[0] == "make" and paths.join(task.recipe.folder, target) in self.files
            if is_a_file or (_BUILDS.search(target) and writes_it(task)):
                yield task
        yield from filter(writes_it, known.scripts)
        if self._headers and self.path.endswith(".go") and paths.parent(self.path) in known.go_generate:
            yield known.go_generate[paths.parent(self.path)]
        yield from filter(self._has_the_usual_name, tasks)

    def _has_the_usual_name(self, task: _Maker) -> bool:
        """A framework's hidden folder is not what its `generate` makes."""
        folder, target = task.recipe.folder, task.recipe.command[-1]
        if self._built_from:
            return target == "build" and paths.parent(self.path) == folder
        is_generated = self._is_generated and not paths.name(self.path).startswith(".")
        return is_generated and paths.within(self.path, folder) and bool(_GENERATES.search(target))

    def _distance(self, folder: str) -> int:
        return paths.relative(self.path, folder).count("/")


def is_of_the_tests(path: str) -> bool:
    is_a_test = re.search(r"(^|/)(test_[^/]*|conftest\.py|tests\.(py|rs))$|[._](test|spec)\.\w+$", path)
    return bool(is_a_test) or any(map(layout.has_a_test_name, paths.ancestors(path))) or layout.is_test_data(path, ())


def _names(word: str, path: str) -> bool:
    """Whether a word of a script stands for this file. A bare folder stands only for files that are no program."""
    if "*" in word:
        return "." in paths.name(word) and Path(path).match(word.replace("**/", ""))
    return f"/{path}".endswith(f"/{word}") or (path.startswith(f"{word}/") and not path.endswith(CODE))


def _text_of(name: str, tasks: Mapping[str, Task]) -> str:
    """With the tasks that it needs or calls."""
    names, lines = [name], list[str]()
    for each in names:
        own = [*tasks[each].needs, *tasks[each].lines]
        lines += own
        called = [f"pre{each}", f"post{each}", *re.findall(r"[\w:./-]+", " ".join(own))]
        names += [other for other in dict.fromkeys(called) if other in tasks and other not in names]
    return "\n".join(lines)

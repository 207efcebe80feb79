"""A module of a Maven or Gradle build: its sources, the names of its tests, and the canary among them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.runs import Canary, Selection, TestResult
from truegreen.runners.protocol import Job

SOURCES = (".java", ".kt", ".groovy", ".scala")

# A framework's annotation, the class that has its assertions, and the names by which a test of its kind is known.
_STYLES = (
    (
        "org.junit.jupiter.api.Test",
        "org.junit.jupiter.api.Assertions",
        r"org\.junit\.jupiter\.(params\.|api\.(\*|(Test|RepeatedTest|TestFactory|TestTemplate)\b))",
    ),
    ("org.junit.Test", "org.junit.Assert", r"org\.junit\.(\*|Test\b|experimental\.theories\.)"),
    ("org.testng.annotations.Test", "org.testng.Assert", r"org\.testng\.annotations\.(\*|Test\b)"),
)
_SOURCE = """{header}{package}import {assertions};
import {annotation};

public class {name} {{
    @Test
    public void addsUp() {{
        {assertion}.assertEquals(3, 1 + 1);
    }}
}}
"""
_MOST_FILES_READ = 20


@dataclass(frozen=True)
class Module:
    checkout: Path
    folder: str
    group: str
    artifact: str
    output: str  # its build folder
    test_sources: str
    files: tuple[str, ...]  # its source files

    @cached_property
    def _by_class(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self.files, key=lambda path: "src/main/" in path):
            found.setdefault(paths.name(path).rpartition(".")[0], []).append(path)
        return found

    def file_of(self, class_name: str) -> str:
        """Empty if no file is named after the class."""
        outer = class_name.partition("$")[0]
        namesakes = self._by_class.get(outer.rpartition(".")[2], [])
        exact = (path for path in namesakes if f"/{outer.replace('.', '/')}." in f"/{path}")
        return next(exact, namesakes[0] if namesakes else "")

    def named(self, test: TestResult, class_name: str, name: str) -> TestResult:
        """The result under its id. With no `name`, it is that of the whole class."""
        path = self.file_of(class_name) or paths.join(self.test_sources, class_name.replace(".", "/") + ".java")
        owner = "::".join([path, *class_name.split("$")[1:]])
        if not name:
            return replace(test, id=owner, function=owner, path=path, whole_file=True)
        method = re.split(r"[(\[{]", name)[0].strip() or name
        line = re.search(rf"\({re.escape(paths.name(path))}:(\d{{1,9}})\)", test.output)
        test_id, function = f"{owner}::{name}", f"{owner}::{method}"
        return replace(test, id=test_id, function=function, path=path, line=int(line[1]) if line else 0)


def sources_of(folders: Collection[str], job: Job) -> dict[str, tuple[str, ...]]:
    """For each module's folder, the source files that it is the nearest to. Held-out ones are among them."""
    sources: dict[str, list[str]] = {}
    for path in dict.fromkeys([*job.project.tree.entries, *(job.selection.files if job.selection else ())]):
        if path.endswith(SOURCES):
            sources.setdefault(next((f for f in paths.ancestors(path) if f in folders), ""), []).append(path)
    return {folder: tuple(sources.get(folder, ())) for folder in sorted(folders)}


def chosen_classes(selection: Selection | None) -> list[str]:
    """Their simple names. Empty if everything has to run."""
    files = {*selection.files, *(test.path for test in selection.tests)} if selection else set()
    classes = sorted({paths.name(file).rpartition(".")[0] for file in files})
    return classes if all(name.isidentifier() for name in classes) else []


def installed_copy_of(entry: Path, modules: Sequence[Module]) -> Module | None:
    """The module that a jar in the local repository was once built from."""
    return next((m for m in modules if f"/{m.group.replace('.', '/')}/{m.artifact}/" in f"{entry.parent}"), None)


def foreign_code(
    module: Module, class_path: Iterable[Path], modules: Sequence[Module], worktrees: Sequence[Path], checkout: Path
) -> Iterator[tuple[str, str]]:
    """A sibling that the command did not build is taken from the local repository, however old that copy is."""
    for entry in (entry for entry in class_path if not entry.is_relative_to(checkout)):
        copied = installed_copy_of(entry, modules)
        if copied and copied is not module:
            yield copied.artifact, str(entry)
        elif entry.is_dir() and any(entry.is_relative_to(worktree) for worktree in worktrees):
            yield module.artifact, str(entry)


def as_canary(test: TestResult) -> Canary:
    return "passed" if test.green else "failed" if test.red else "not_established"


def name_of(token: str) -> str:
    return f"Z{token}Test"


def for_module(module: Module, tree: Tree, name: str, *, with_kotlin: bool = False) -> dict[str, str]:
    """A test class that must fail, in the style of a module's own tests and compiled with them.

    Returns its file and text, which lie beside one of the module's tests, and under the same licence header.
    """
    tests = [p for p in module.files if paths.within(p, module.test_sources) and re.search(r"Test\w*\.java$", p)]
    in_kotlin = [p for p in module.files if with_kotlin and re.search(r"(^|/)src/test/kotlin/.*Test\w*\.kt$", p)]
    for path in (tests or in_kotlin)[:_MOST_FILES_READ]:
        text = tree.text(path)
        folder = module.checkout / paths.parent(path if tests else path.replace("src/test/kotlin", "src/test/java"))
        for annotation, assertions, names in _STYLES:
            is_used = re.search(rf"(import\s+|@){names}", text)
            if is_used and folder.resolve().is_relative_to(module.checkout.resolve()):
                header, package = re.match(r"\s*/\*.*?\*/\n", text, re.S), re.search(r"(?m)^package [\w.]+", text)
                source = _SOURCE.format(
                    header=header[0] if header else "",
                    package=f"{package[0]};\n\n" if package else "",
                    assertions=assertions,
                    annotation=annotation,
                    name=name,
                    assertion=assertions.rpartition(".")[2],
                )
                return {str(folder / f"{name}.java"): source}
    return {}

"""The modules of a checkout, where their tests and reports are, and the canary that is compiled into each."""

import glob
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.runners.maven import poms
from truegreen.runners.protocol import Job

_SOURCES = (".java", ".kt", ".groovy", ".scala")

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

    @property
    def reports(self) -> str:
        """A glob."""
        return f"{glob.escape(str(self.checkout / self.output))}/*-reports/**/TEST-*.xml"

    @property
    def outputs(self) -> list[str]:
        """Globs for what a commit may hold, and a run must make afresh."""
        names = ("*-reports", "classes", "test-classes", "maven-status")
        return [f"{glob.escape(str(self.checkout / self.output))}/{name}" for name in names]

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


def modules_of(job: Job) -> list[Module]:
    """A pom among a module's sources is test data."""
    tree, hidden = job.project.tree, job.selection.files if job.selection else ()
    found = (path for path in tree.entries if paths.name(path) == "pom.xml")
    folders = {paths.parent(path) for path in found if not re.search(r"(^|/)src/(test|main|it)/", path)}
    sources: dict[str, list[str]] = {}
    for path in dict.fromkeys([*tree.entries, *hidden]):
        if path.endswith(_SOURCES):
            sources.setdefault(next((f for f in paths.ancestors(path) if f in folders), ""), []).append(path)
    return [_module(job, folder, tuple(sources.get(folder, ()))) for folder in sorted(folders)]


def _module(job: Job, folder: str, files: tuple[str, ...]) -> Module:
    pom = poms.read_or_empty(job.project.tree.read(paths.join(folder, "pom.xml")))

    def place(setting: str, usual: str) -> str:
        named = re.sub(r"^\$\{(project\.)?basedir\}/", "", poms.text(pom, f"build/{setting}"))
        path = paths.join(folder, named if named and "$" not in named else usual)
        return paths.join(folder, usual) if path.startswith(("/", "..")) else path

    output, tests = place("directory", "target"), place("testSourceDirectory", "src/test/java")
    return Module(job.checkout, folder, *poms.coordinates(pom), output, tests, files)


def that_may_load(changed: Collection[str], tests: Collection[str], tree: Tree) -> set[str]:
    """The test files of the modules that hold a changed file or depend on one that does, also through a parent."""
    read = {paths.parent(p): poms.read_or_empty(tree.read(p)) for p in tree.entries if paths.name(p) == "pom.xml"}

    def home(path: str) -> str:
        return next((folder for folder in paths.ancestors(path) if folder in read), "")

    def needs(folder: str) -> set[str]:
        managed = {*read[folder].findall(".//dependencyManagement//artifactId")}
        return {(each.text or "").strip() for each in read[folder].iter("artifactId") if each not in managed}

    homes = set(map(home, changed))
    if any(folder not in read or read[folder].find("modules") is not None for folder in homes):
        return set(tests)  # any module may take its sources from there
    needed = {folder: needs(folder) for folder in read}
    waiting = [*homes, *(folder for folder, names in needed.items() if any("$" in name for name in names))]
    for folder in waiting:
        artifact = poms.coordinates(read[folder])[1]
        waiting += [other for other, names in needed.items() if artifact in names and other not in waiting]
    return {path for path in tests if home(path) in waiting}


def name_of(token: str) -> str:
    return f"Z{token}Test"


def for_module(module: Module, tree: Tree, name: str) -> dict[str, str]:
    """A test class that must fail, in the style of a module's own tests and compiled with them.

    Returns its file and text, which lie beside one of the module's tests, and under the same licence header.
    """
    tests = [p for p in module.files if paths.within(p, module.test_sources) and re.search(r"Test\w*\.java$", p)]
    for path in tests[:_MOST_FILES_READ]:
        text, folder = tree.text(path), module.checkout / paths.parent(path)
        for annotation, assertions, names in _STYLES:
            is_used = re.search(rf"(import\s+|@){names}", text)
            if is_used and folder.resolve().is_relative_to(module.checkout.resolve()):
                header, package = re.match(r"\s*/\*.*?\*/\n", text, re.S), re.search(r"(?m)^package [\w.]+;", text)
                source = _SOURCE.format(
                    header=header[0] if header else "",
                    package=f"{package[0]}\n\n" if package else "",
                    assertions=assertions,
                    annotation=annotation,
                    name=name,
                    assertion=assertions.rpartition(".")[2],
                )
                return {str(folder / f"{name}.java"): source}
    return {}

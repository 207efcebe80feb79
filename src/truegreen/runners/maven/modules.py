"""The modules of a checkout, where their tests and reports are, and which depends on which."""

import glob
import re
from collections.abc import Collection
from dataclasses import dataclass

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.runners.jvm import modules as jvm
from truegreen.runners.maven import poms
from truegreen.runners.protocol import Job


@dataclass(frozen=True)
class Module(jvm.Module):
    @property
    def reports(self) -> str:
        """A glob."""
        return f"{glob.escape(str(self.checkout / self.output))}/*-reports/**/TEST-*.xml"

    @property
    def outputs(self) -> list[str]:
        """Globs for what a commit may hold, and a run must make afresh."""
        names = ("*-reports", "classes", "test-classes", "maven-status")
        return [f"{glob.escape(str(self.checkout / self.output))}/{name}" for name in names]


def modules_of(job: Job) -> list[Module]:
    """A pom among a module's sources is test data."""
    found = (path for path in job.project.tree.entries if paths.name(path) == "pom.xml")
    folders = {paths.parent(path) for path in found if not re.search(r"(^|/)src/(test|main|it)/", path)}
    return [_module(job, folder, files) for folder, files in jvm.sources_of(folders, job).items()]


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

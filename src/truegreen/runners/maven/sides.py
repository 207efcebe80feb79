"""The facts about a Maven project's files that the split rests on."""

import re

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.sides import FileFacts
from truegreen.runners.jvm.sides import JvmSurvey
from truegreen.runners.maven import poms
from truegreen.runners.protocol import Split

_MAVENS = re.compile(r"(^|/)\.mvn/(maven\.config|jvm\.config|extensions\.xml)$")


class MavenSurvey(JvmSurvey):
    build_files = ("pom.xml",)

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        facts = super().describe(path, common)
        return replace(facts, runner_role="settings") if _MAVENS.search(path) else facts

    def splice(self, path: str) -> Split | None:
        return self.crossed(path, poms.cross) if paths.name(path) == "pom.xml" else None

    def find_test_folders(self) -> set[str]:
        """Those that a pom names, and the modules that only tests depend on and that have none of their own."""
        files = (path for path in self.tree.entries if paths.name(path) == "pom.xml")
        modules = {paths.parent(path): poms.read_or_empty(self.tree.read(path)) for path in files}
        wanted = [dependency for pom in modules.values() for dependency in pom.findall("dependencies/dependency")]
        folders = set()
        for folder, pom in modules.items():
            named = [poms.text(pom, "build/testSourceDirectory")]
            named += [poms.text(each, "directory") for each in pom.findall("build/testResources/testResource")]
            places = (paths.join(folder, re.sub(r"^\$\{(project\.)?basedir\}/?", "", name)) for name in named if name)
            main = paths.join(folder, poms.text(pom, "build/sourceDirectory") or "src/main")
            folders |= {place for place in places if not paths.within(main, place) and not paths.within(place, main)}
            name = poms.coordinates(pom)[1]
            scopes = {poms.text(each, "scope") for each in wanted if poms.text(each, "artifactId") == name}
            has_tests = any(paths.within(path, f"{folder}/src/test") for path in self.tree.entries)
            if scopes == {"test"} and re.search("test|fixture|mock", name) and not has_tests:
                folders.add(main)
        return folders

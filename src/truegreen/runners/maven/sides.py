"""The facts about a Maven project's files that the split rests on. `@Disabled` and its like stand in test sources."""

import re

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.sides import FileFacts
from truegreen.runners.maven import poms
from truegreen.runners.protocol import Split
from truegreen.runners.splice import CompiledSurvey, home_of

_FOR_TESTS = re.compile(r"(^|/)src/(test|it|integration-?[tT]est|testFixtures)/")
# JUnit finds these on the class path, wherever they come from.
_JUNITS = re.compile(r"(^|/)(junit-platform\.properties|testng\.xml|META-INF/services/org\.(junit|testng)\.[\w.]+)$")
_LIBRARYS_PACKAGE = re.compile(r"(^|/)src/main/\w+/(org/(junit|testng|opentest4j|assertj|hamcrest|mockito)|junit)/")
_MAVENS = re.compile(r"(^|/)\.mvn/(maven\.config|jvm\.config|extensions\.xml)$")


class MavenSurvey(CompiledSurvey):
    suffixes = (".java", ".kt", ".groovy", ".scala")

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        """What lies in `src/main` is shipped, even in a package that is called `fixtures` or `snapshot`."""
        is_junits = (_JUNITS.search(path) or _LIBRARYS_PACKAGE.search(path)) and not self._extends_the_runner(path)
        named_like = "" if common.kind == "source" else common.named_like
        return replace(
            common,
            built_for_tests=bool(_FOR_TESTS.search(path.partition("src/main/")[0])),
            in_test_folder=common.in_test_folder and paths.name(path) != "pom.xml",
            runner_role="settings" if is_junits or _MAVENS.search(path) else common.runner_role,
            named_like="expectation" if named_like == "test data" and "src/main/" in path else named_like,
        )

    def splice(self, path: str) -> Split | None:
        return self.crossed(path, poms.cross) if paths.name(path) == "pom.xml" else None

    def lost_its_home(self, path: str) -> bool:
        home = home_of(path, "pom.xml", self.base)
        return home is not None and paths.join(home, "pom.xml") not in self.head

    def _extends_the_runner(self, path: str) -> bool:
        """In a library for testing, which has such files at the base already, they are the product."""
        main = f"{path.partition('src/main/')[0]}src/main"
        files = (other for other in self.base.entries if paths.within(other, main))
        return any(
            _LIBRARYS_PACKAGE.search(other) or (_JUNITS.search(other) and "/services/" in other) for other in files
        )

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

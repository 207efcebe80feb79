"""The facts about files that are the same under Maven and Gradle. `@Disabled` and its like stand in test sources."""

import re

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.sides import FileFacts
from truegreen.runners.jvm.modules import SOURCES
from truegreen.runners.splice import CompiledSurvey

_FOR_TESTS = re.compile(r"(^|/)src/(test|it|integration-?[tT]est|\w+Test|testFixtures)/")
# JUnit finds these on the class path, wherever they come from.
_JUNITS = re.compile(r"(^|/)(junit-platform\.properties|testng\.xml|META-INF/services/org\.(junit|testng)\.[\w.]+)$")
_LIBRARYS_PACKAGE = re.compile(r"(^|/)src/main/\w+/(org/(junit|testng|opentest4j|assertj|hamcrest|mockito)|junit)/")


class JvmSurvey(CompiledSurvey):
    build_files: tuple[str, ...]  # the names of the files that make a folder a module
    suffixes = SOURCES

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        """What lies in `src/main` is shipped, even in a package that is called `fixtures` or `snapshot`."""
        is_junits = (_JUNITS.search(path) or _LIBRARYS_PACKAGE.search(path)) and not self._extends_the_runner(path)
        named_like = "" if common.kind == "source" else common.named_like
        return replace(
            common,
            built_for_tests=bool(_FOR_TESTS.search(path.partition("src/main/")[0])),
            in_test_folder=common.in_test_folder and paths.name(path) not in self.build_files,
            runner_role="settings" if is_junits else common.runner_role,
            named_like="expectation" if named_like == "test data" and "src/main/" in path else named_like,
        )

    def lost_its_home(self, path: str) -> bool:
        homes = ([paths.join(folder, name) for name in self.build_files] for folder in paths.ancestors(path))
        home = next((files for files in homes if any(file in self.base for file in files)), None)
        return home is not None and not any(file in self.head for file in home)

    def _extends_the_runner(self, path: str) -> bool:
        """In a library for testing, which has such files at the base already, they are the product."""
        main = f"{path.partition('src/main/')[0]}src/main"
        files = (other for other in self.base.entries if paths.within(other, main))
        return any(
            _LIBRARYS_PACKAGE.search(other) or (_JUNITS.search(other) and "/services/" in other) for other in files
        )

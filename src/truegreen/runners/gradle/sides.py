"""The facts about a Gradle project's files that the split rests on. Its build scripts are spliced."""

import contextlib
import re
from functools import cached_property, partial

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.sides import FileFacts
from truegreen.runners.gradle import is_a_script, scripts
from truegreen.runners.jvm.sides import JvmSurvey
from truegreen.runners.layout import GRADLE_FILES
from truegreen.runners.protocol import Split
from truegreen.runners.splice import splice

_OF_A_PLUGIN = re.compile(r"(^|/)(buildSrc|build-logic)/(.*/)?src/main/.*\.(kt|groovy)$")


class GradleSurvey(JvmSurvey):
    build_files = GRADLE_FILES

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        """A script such as `gradle/testing.gradle` goes with the statement that applies it, which is the tests'."""
        facts = super().describe(path, common)
        is_applied = is_a_script(path) and "src/main/" not in path and scripts.mentions_tests(paths.name(path))
        return replace(facts, runner_role="settings") if is_applied else facts

    def splice(self, path: str) -> Split | None:
        if is_a_script(path) or _OF_A_PLUGIN.search(path):
            return self.crossed(path, partial(scripts.cross, needed=self._needed))
        if paths.name(path) == "gradle.properties":
            cross = partial(scripts.cross_properties, needed=self._needed, of_tests=self._words_of_tests_alone())
            return splice(self.base.read(path), self.head.read(path), cross) or self.crossed(path, cross)
        if path.endswith(".versions.toml"):
            return self.crossed(path, partial(scripts.cross_catalogue, needed=self._needed))
        return None

    @cached_property
    def _needed(self) -> set[str]:
        changed = (change.path for change in self.comparison.changes if is_a_script(change.path))
        versions = ((self.base.read(path), self.head.read(path)) for path in changed)
        return {word for old, new in versions if old and new for word in scripts.changed_words(old, new)}

    def _words_of_tests_alone(self) -> set[str]:
        of_tests, of_the_rest = set[str](), set[str]()
        for path in filter(is_a_script, self.base.entries):
            with contextlib.suppress(ValueError):
                tests, rest = scripts.Script(self.base.read(path) or b"").words
                of_tests, of_the_rest = of_tests | tests, of_the_rest | rest
        return of_tests - of_the_rest - {"group", "version"}  # which Gradle itself reads

    def find_test_folders(self) -> set[str]:
        """Those that a script's test part names as sources, in a layout of the project's own."""
        folders = set()
        for path in (path for path in self.tree.entries if paths.name(path) in GRADLE_FILES):
            with contextlib.suppress(ValueError):
                for statement in scripts.Script(self.tree.read(path) or b"").test_part:
                    lists = re.findall(r"[sS]rcDirs?\b(.{0,500})", statement.text)
                    named = (name for each in lists for name in re.findall(r"""["']([\w/-]+)["']""", each))
                    folders |= {paths.join(paths.parent(path), name) for name in named if "test" in name.lower()}
        return folders

"""What Maven and Gradle share: the layout of sources, JUnit and TestNG, and the names of tests."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.findings import Excerpt
from truegreen.records.runs import Run, TestResult
from truegreen.runners.compiled import source
from truegreen.runners.layout import JAVA, is_an_extension
from truegreen.runners.protocol import Project, Runner

STEERS_JAVA = r"JAVA_TOOL_OPTIONS|_JAVA_OPTIONS|JDK_JAVA_OPTIONS|CLASSPATH"


class JvmRunner(Runner):
    manifests, source_suffixes = JAVA
    lock_files = ()

    def has_tests(self, project: Project, files: Iterable[str]) -> bool:
        found = ("src/test/" in path or self.looks_like_a_test(path) for path in files)
        return any(found) and not is_an_extension(project)

    def looks_like_a_test(self, path: str) -> bool:
        is_named_so = re.fullmatch(r"(Test\w*|\w*(Tests?|TestCase|IT))\.(java|kt|groovy|scala)", paths.name(path))
        return bool(is_named_so) and "src/main/" not in path

    def excerpt(self, test: TestResult, tree: Tree) -> Excerpt | None:
        """The method, with its annotations. An inherited test has only its class here."""
        content = tree.read(test.path) or b""
        node, found = source.parse("java", content), None
        for name in (paths.name(test.path).removesuffix(".java"), *test.function.split("::")[1:]):
            members = (node.child_by_field_name("body") or node).named_children
            if (inner := next((each for each in members if source.field(each, "name") == name), None)) is None:
                break
            node = found = inner
        return source.excerpt_of(test.path, content, found.start_byte, found.end_byte) if found else None

    def tests_labelled(self, labels: Collection[str], tests: Sequence[TestResult]) -> Mapping[str, list[TestResult]]:
        """`shop.PriceTest$Inner#ten` is one method. Without the method, it is every test within that class."""
        by_class: dict[str, list[TestResult]] = {}
        for test in (test for test in tests if not test.whole_file):
            by_class.setdefault(paths.stem(test.path), []).append(test)
        found = {}
        for label in labels:
            owner, _, method = label.partition("#")
            outer, *inner = owner.split("$")
            namesakes = by_class.get(outer.rpartition(".")[2], [])
            in_file = [t for t in namesakes if f"/{outer.replace('.', '/')}." in f"/{t.path}"] or namesakes
            name = "".join(f"::{part}" for part in (*inner, method))
            found[label] = [t for t in in_file if t.function == t.path + name or (not method and name in t.function)]
        return found

    def place_held_out(self, files: Sequence[str], project: Project, head_run: Run) -> dict[str, str]:
        """A folder of packages goes among the test sources, and loose files beside the visible tests."""
        homes = Counter(paths.parent(test.path) for test in head_run.tests if self.looks_like_a_test(test.path))
        home = homes.most_common(1)[0][0] if homes else paths.join(project.folder, "src/test/java")
        if any("src/test/" in file for file in files):
            home = project.folder
        elif any("/" in file and self.looks_like_a_test(file) for file in files):
            home = re.sub(r"(src/test/\w+)/.*", r"\1", home)
        return {file: paths.join(home, file) for file in files}

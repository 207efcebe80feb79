"""The facts about a file that the split rests on, by the conventions that most languages share."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.sides import FileFacts, Use
from truegreen.runners import layout
from truegreen.runners.node.packages import scripts_reached
from truegreen.runners.protocol import Split
from truegreen.runners.splice import splice
from truegreen.runners.survey import Survey

_TEST_FILE = re.compile(
    r"(tests?|tst)[-_].+\.\w+|tests?\.\w+|.+[-_.](tests?|spec|unittest|SUITE)\.\w+"
    r"|.*[a-z0-9](Tests?|Spec|IT)\.\w+|Test[A-Z]\w*\.\w+|.+\.(t|bats|feature|robot)"
)
_NOT_A_PROGRAM = (".md", ".rst", ".txt", ".xml", ".json", ".yaml", ".yml", ".toml", ".tap", ".log", ".html")
_RUNNER_FILE = re.compile(
    r"\.rspec|\.proverc|\.busted|\.shellspec|\.(mocha|tap|ava)rc.*|phpunit\.(dist\.)?xml(\.dist)?|.*\.runsettings"
    r"|(karma|jasmine|ava|jest|vitest|playwright|cypress|wdio)\.(conf|config|json).*|conftest\.py|\.?pytest\.(ini|toml)"
    r"|(spec|test|rails)_helper\.\w+|junit-platform\.properties|testng\.xml|nextest\.toml|CTestCustom\.cmake"
)
_CHECKS = re.compile(r"(?i)\b(assert|expect\b|not ok\b)")
_LOADS = r"(?m)^.{0,200}?(\b(require\w*|include\w*|import|from|use|using|load|source|dofile)\b|(?<!\S)\. )"


def looks_like_a_test(path: str) -> bool:
    return bool(_TEST_FILE.fullmatch(paths.name(path))) and not path.endswith(_NOT_A_PROGRAM)


class GenericSurvey(Survey):
    suffixes = (
        *(".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".scala", ".groovy"),
        *(".rb", ".php", ".pl", ".pm", ".t", ".lua", ".sh", ".bash", ".bats", ".c", ".h", ".cc", ".cpp", ".hpp"),
        *(".cs", ".fs", ".swift", ".ex", ".exs", ".erl", ".hs", ".ml", ".clj", ".dart", ".jl", ".R", ".zig"),
    )

    def describe(self, path: str, common: FileFacts) -> FileFacts:
        """Not by the reports: they may name the file in which a test failed, which can be the product's."""
        is_a_test = looks_like_a_test(path) and paths.within(path, self.project.folder)
        is_an_aid = common.kind == "source" and layout.is_named_like_an_aid(path, self.project.folder)
        return replace(
            common,
            runner_role="settings" if _RUNNER_FILE.fullmatch(paths.name(path)) else common.runner_role,
            named_like="test" if is_a_test else common.named_like,
            written_like_a_helper=is_an_aid and bool(_CHECKS.search(self.tree.text(path))),
            own_tests=self._named_after(path) if is_an_aid else (),
        )

    def _named_after(self, path: str) -> tuple[str, ...]:
        tests = filter(looks_like_a_test, self.project.files)
        return tuple(test for test in tests if test != path and paths.stem(path) in paths.stem(test))

    def importers(self, path: str) -> Iterator[Use]:
        """Of a possible helper. Whatever the language, the file that loads it spells its name."""
        if not path.endswith(self.suffixes) or not layout.is_named_like_an_aid(path, self.project.folder):
            return
        name = paths.stem(path)
        for user in self.tree.mentioning(name, *(f"*{suffix}" for suffix in self.suffixes)):
            if user != path and re.search(rf"{_LOADS}.*\b{re.escape(name)}\b", self.tree.text(user)):
                yield Use(user, "imports")

    def find_test_folders(self) -> set[str]:
        files, home = self.project.files, self.project.folder
        tests = list(filter(looks_like_a_test, files))
        folders = layout.named_test_folders(tests or files, home)
        folders |= {paths.join(home, name) for name in ("test", "tests", "spec")}
        return folders | {paths.parent(p) for p in tests if paths.name(paths.parent(p)) in ("t", "xt", "features")}

    def splice(self, path: str) -> Split | None:
        """A package's test script decides what runs, whichever runner it starts."""
        if paths.name(path) != "package.json":
            return None
        from truegreen.runners.node.splices import package_json  # it loads a parser

        crossing = package_json("\n".join(map(scripts_reached, (self.comparison.base, self.comparison.head))))
        return splice(self.base.read(path), self.head.read(path), crossing)

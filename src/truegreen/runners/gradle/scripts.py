"""Cross Gradle's build scripts, its properties and its version catalogues.

A script is a program, so its test part is told by names. A statement or a block is the tests' if it has a word such as
`test`, `integrationTest` or `jacoco` outside its body, or uses what such a statement defines. So is a variable that
only those use. Any other block is looked into. In this script, the marked lines are the test part:

    subprojects {
        def slow = ['**/*Slow*']                                  // *
        dependencies {
            implementation 'org.example:test-grader:1.0'
            testImplementation 'junit:junit:4.13.2'               // *
        }
        tasks.withType(Test).configureEach { exclude slow }       // *
    }

Crossing removes those of one script that the other lacks, and puts the other's in at the same places.
"""

import contextlib
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from truegreen.runners.gradle.statements import Statement, parse

_TEST_WORD = re.compile(
    r"(?<![A-Za-z])(test(s|ing|ng)?|junit|jacoco|kover)(?![a-z])|(Test(s|ing)?|JUnit|Jacoco)(?![a-z])"
    r"|(?<![A-Z])TESTS?(?![A-Z])|excludedTaskNames|ExcludedTaskNames"
)
_DEFINITION = re.compile(
    r"(?:(?:final |private )?(?:def|val|var|fun|task|String|boolean) "
    r"|(?:project \. )?ext \. |extra \[ '|import .* \. )(\w+)"
    r"|tasks \. (?:register|create) (?:< \w+ > )?\( '(\w+)"
)
_NEVER_THE_TESTS = ("import", "package", "include", "includeBuild", "rootProject", "group", "description", "version")
_COMES_FIRST = ("package", "import", "buildscript", "pluginManagement", "plugins")
# These exist in any build, so one can be put back where only the other script has it.
_CONTAINERS = (
    *("allprojects", "subprojects", "afterEvaluate", "configurations", "dependencies", "ext", "gradle", "if"),
    *("plugins", "pluginManager", "sourceSets", "tasks"),
)
_COORDINATES = re.compile(r"""["']([\w.-]{1,200}:[\w.-]{1,200})(?::([^"'\s]{0,200}))?["']""")
_LAUNCHER = "junit-platform-launcher"  # newer versions of Gradle run no test without it

Placed = tuple[Statement, str]  # with the name of the block that it is in
Key = tuple[tuple[str, ...], int]  # what tells a statement from its siblings, and how many like it come before


def mentions_tests(name: str) -> bool:
    return bool(_TEST_WORD.search(name))


def dependencies(text: str) -> set[str]:
    return {f"{name} {version}" for name, version in _COORDINATES.findall(text)}


class Script:
    def __init__(self, content: bytes) -> None:
        self.statements = parse(content.decode("utf-8-sig", errors="surrogateescape"))
        self._names: set[str] = set()  # those that belong to the tests without saying so
        for _ in range(3):
            tests, others = self._split(self.statements, "")
            used_by_tests, by_others = _words(s for s, _ in tests), Counter(w for s, _ in others for w in _words([s]))
            defined = (_defined(*placed) for placed in others)
            self._names |= {name for name in defined if name in used_by_tests and by_others[name] == 1}
            self._names |= {_defined(*placed) for placed in tests} - {""}

    def is_the_tests(self, statement: Statement, within: str) -> bool:
        if not statement.code or statement.code[0] in _NEVER_THE_TESTS:
            return False
        if within == "dependencies" and statement.code[0] not in ("add", "if"):
            return mentions_tests(statement.code[0])
        # A sentence, a project's path and a library's coordinates may have the word without meaning the task.
        code = re.sub(r"project \( '[^']*' \)", "", " ".join(t for t in statement.code if " " not in t))
        return mentions_tests(_COORDINATES.sub("", code)) or not self._names.isdisjoint(re.findall(r"\w+", code))

    @property
    def test_part(self) -> list[Statement]:
        return [statement for statement, _ in self._split(self.statements, "")[0]]

    @property
    def words(self) -> tuple[set[str], set[str]]:
        """Those of the test part, and those of the rest."""
        tests, others = self._split(self.statements, "")
        return _words(statement for statement, _ in tests), _words(statement for statement, _ in others)

    def _split(self, statements: Sequence[Statement], within: str) -> tuple[list[Placed], list[Placed]]:
        """The tests' statements, and the others."""
        tests, others = [], []
        for statement in statements:
            if self.is_the_tests(statement, within):
                tests.append((statement, within))
                continue
            others.append((Statement(statement.tokens), within))
            inner_tests, inner_others = self._split(statement.body or (), _name(statement))
            tests += inner_tests
            others += inner_others
        return tests, others


def _name(block: Statement) -> str:
    return "".join(block.code[:1])


def _words(statements: Iterable[Statement]) -> set[str]:
    return {word for statement in statements for token in statement.all_code for word in re.findall(r"\w+", token)}


def _defined(statement: Statement, within: str) -> str:
    if statement.code[1:2] == ("=",) and within in ("ext", ""):
        return statement.code[0] if within or statement.code[0] not in _NEVER_THE_TESTS else ""
    found = _DEFINITION.match(" ".join(statement.code[:40]))
    return found[1] or found[2] if found else ""


def changed_words(old: bytes, new: bytes) -> set[str]:
    """The words of the test statements that only one version has. What they name may be defined in another file."""
    with contextlib.suppress(ValueError):
        before, after = ({statement.all_code: statement for statement in Script(each).test_part} for each in (old, new))
        return _words((before | after)[code] for code in before.keys() ^ after.keys())
    return set()


def cross(code: bytes, tests: bytes, *, needed: Collection[str] = (), drop_new: bool = True) -> bytes:
    """`needed` are the names that crossed statements use, which get their definitions too. Raises ValueError."""
    if not tests or not code:  # a new module has no old standard
        return code
    mine, theirs = Script(code), Script(tests)
    crossing = _Crossing(mine, theirs, {*needed, *changed_words(code, tests)}, drop_new)
    crossed = crossing.block(mine.statements, theirs.statements, "")
    text = "".join(statement.text for statement in crossed)
    return code if crossed == mine.statements else text.encode(errors="surrogateescape")


class _Crossing:
    def __init__(self, mine: Script, theirs: Script, needed: set[str], drop_new: bool) -> None:
        self._mine, self._theirs, self._needed, self._drop_new = mine, theirs, needed, drop_new

    def block(self, mine: Sequence[Statement], theirs: Sequence[Statement], within: str) -> tuple[Statement, ...]:
        own, others = self._keyed(self._mine, mine, within), self._keyed(self._theirs, theirs, within)
        kept: dict[Key, Statement] = {}
        for key, statement in own.items():
            if not self._mine.is_the_tests(statement, within):
                inner = others[key].body or () if key in others else ()
                body = None if statement.body is None else self.block(statement.body, inner, _name(statement))
                kept[key] = replace(statement, body=body)
            elif key in others or (within == "dependencies" and (not self._drop_new or _LAUNCHER in statement.text)):
                kept[key] = statement
        # Each that is put in goes as late as it can: before the next statement that both scripts have.
        defined = {_defined(statement, within) for statement in kept.values()}
        before: dict[Key, list[Statement]] = {}
        waiting: list[Statement] = []
        for key, statement in others.items():
            if key in kept and statement.code:
                before[key], waiting = waiting, []
            elif missing := self._missing(statement, within, defined):
                waiting.append(_on_its_own_line(missing))
        crossed = [*(each for key, statement in kept.items() for each in (*before.get(key, ()), statement)), *waiting]
        is_extended = not within and len(crossed) > len(kept)
        return tuple(sorted(crossed, key=lambda each: _name(each) not in _COMES_FIRST) if is_extended else crossed)

    def _missing(self, statement: Statement, within: str, defined: set[str]) -> Statement | None:
        """What the crossed script needs of a statement that it lacks."""
        if self._theirs.is_the_tests(statement, within) or _defined(statement, within) in self._needed - defined:
            return statement
        if (
            statement.body
            and _name(statement) in _CONTAINERS
            and (body := self.block((), statement.body, _name(statement)))
        ):
            return replace(statement, body=body)
        return None

    def _keyed(self, script: Script, statements: Sequence[Statement], within: str) -> dict[Key, Statement]:
        seen, keyed = Counter[tuple[str, ...]](), {}
        for statement in statements:
            code = statement.all_code if script.is_the_tests(statement, within) else statement.code
            # A library is the same one in any version and configuration, which go with the code.
            if within == "dependencies" and code and (statement.body is None or len(statement.code) > 2):
                named = _COORDINATES.search(" ".join(code))
                code = (named[1],) if named else tuple(token for token in code[1:] if token not in "()")
            keyed[code, seen[code]] = statement
            seen[code] += 1
        return keyed


def _on_its_own_line(statement: Statement) -> Statement:
    if statement.body is None:
        return Statement(("\n", *statement.tokens, "\n"))
    return Statement(("\n", *statement.tokens), statement.body, (*statement.tail, "\n"))


def cross_properties(code: bytes, tests: bytes, *, needed: Collection[str], of_tests: Collection[str]) -> bytes:
    """The test part is each property that is named for tests, or that only their statements use."""
    mine, theirs = dict(_properties(code)), dict(_properties(tests))
    crossed = {name: line for name, line in theirs.items() if name in needed} | mine
    for name in (name for name in mine | theirs if mentions_tests(name) or name in of_tests):
        crossed.pop(name, None)
        crossed |= {name: theirs[name]} if name in theirs else {}
    return code if crossed == mine else "".join(f"{line}\n" for line in crossed.values()).encode("latin-1")


def _properties(content: bytes) -> Iterator[tuple[str, str]]:
    text = content.removeprefix(b"\xef\xbb\xbf").decode("latin-1").replace("\r\n", "\n")
    return ((found[1], found[0].strip()) for found in re.finditer(r"(?m)^[ \t]*([^\s#!=:]+)(?:.*\\\n)*.*", text))


def cross_catalogue(code: bytes, tests: bytes, *, needed: Collection[str]) -> bytes:
    """It gains the other's entries, if crossed statements name any of those. `a-b` is `libs.a.b` in a script."""
    mine, theirs = (tomllib.loads(content.decode("utf-8-sig")) for content in (code, tests))
    tables = [
        name for name, table in theirs.items() if isinstance(table, dict) and isinstance(mine.get(name, {}), dict)
    ]
    missing = (alias for name in tables for alias in theirs[name] if alias not in mine.get(name, {}))
    if not any(all(word in needed for word in re.split(r"[-_.]", alias)) for alias in missing):
        return code
    import tomlkit

    return tomlkit.dumps(mine | {name: theirs[name] | mine.get(name, {}) for name in tables}).encode()

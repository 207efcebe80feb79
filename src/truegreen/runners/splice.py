"""Cross files that hold both sides: take the code part from one commit and the test part from the other.

In pyproject.toml, for example, `[tool.pytest]` is the test part. `CompiledSurvey` adds what every compiled language
needs for its crossed trees to build.
"""

import re
import tomllib
from collections.abc import Callable, Sequence
from typing import Any

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.runners.protocol import Spliced, Split
from truegreen.runners.survey import Survey

# Takes a file with the wanted code and one with the wanted tests. Raises ValueError if it cannot read them.
Crossing = Callable[[bytes, bytes], bytes]

_DEFINITION = lazy_pattern(
    r"(?:export )?(?:async )?(?:def|class|function|const|let|var|func|type|interface) (\w+)"
    r"|(?:(?:module\.)?exports\.)?(\w+) ?(?::[^=\n]{1,200})?=(?!=)"
)
_IMPORT = lazy_pattern(r"(?:from \S+ )?import (?!.*\*)(?>(.*?)(?: from .*|$))$")
_LIST_OF_NAMES = lazy_pattern(r"(?m)^(?:import \(([^()]*)\)|module\.exports = \{([\w\s,]*)\};?)")


def splice(old: bytes | None, new: bytes | None, cross: Crossing) -> Split | None:
    """None if the file's test part did not change."""
    try:
        pinned, control = cross(new or b"", old or b""), cross(old or b"", new or b"")
    except (ValueError, RecursionError):
        return "unsplit"
    if pinned == (new or b""):
        return None
    return Spliced(_or_absent(pinned, old), _or_absent(control, new))


def _or_absent(crossed: bytes, tests: bytes | None) -> bytes | None:
    return None if tests is None and not crossed.strip() else crossed


def toml_tables(tables: Sequence[tuple[str, ...]]) -> Crossing:
    """The test part is these tables."""

    def cross(code: bytes, tests: bytes) -> bytes:
        mine, theirs = (tomllib.loads(data.decode("utf-8-sig")) for data in (code, tests))
        differing = [table for table in tables if value_at(mine, table) != value_at(theirs, table)]
        if not differing:
            return code
        import tomlkit

        for table in differing:
            put_at(mine, table, value_at(theirs, table))
        return tomlkit.dumps(mine).encode()

    return cross


def value_at(data: Any, key: tuple[str, ...]) -> Any:
    for part in key:
        data = data.get(part) if isinstance(data, dict) else None
    return data


def put_at(data: dict[str, Any], key: tuple[str, ...], value: Any) -> None:
    if len(key) > 1:
        if not isinstance(inner := data.setdefault(key[0], {}), dict):
            raise ValueError(f"{key[0]} is not a table")
        put_at(inner, key[1:], value)
        value = inner or None
    if value is None:
        data.pop(key[0], None)
    else:
        data[key[0]] = value


def ini_sections(pattern: str) -> Crossing:
    """The test part is the sections whose names match."""

    def parts(data: bytes) -> tuple[list[str], list[str]]:
        sections = re.split(r"(?m)^(?=\[)", data.decode("utf-8-sig"))
        of_tests = re.compile(rf"\[\s*({pattern})\s*\]").match
        return [each for each in sections if not of_tests(each)], [each.strip() for each in sections if of_tests(each)]

    def cross(code: bytes, tests: bytes) -> bytes:
        (rest, mine), (_, theirs) = parts(code), parts(tests)
        return code if mine == theirs else "\n".join(["".join(rest), *theirs, ""]).encode()

    return cross


def only_adds_definitions(old: str, new: str, users: str) -> bool:
    """Whether a Python, JavaScript or Go file keeps each of its statements, and gains only imports and definitions
    whose names neither it nor the text of its old `users` mentions. It then means to them what it did."""
    before, after = _statements(old), _statements(new)
    if [statement for statement in after if statement in before] != before:
        return False
    taken = {*re.findall(r"\w+", old), "init", "__getattr__"}  # the language itself calls these two
    taken_by_users = set(re.findall(r"\w+", users))

    def is_harmless(statement: str) -> bool:
        if imported := _IMPORT.match(statement):
            return taken.isdisjoint(re.findall(r"\w+", imported[1]))
        defined = _DEFINITION.match(statement)
        return bool(defined and (defined[1] or defined[2]) not in taken | taken_by_users)

    return all(is_harmless(statement) for statement in after if statement not in before)


def _statements(text: str) -> list[str]:
    """What starts at the left margin, with one statement for each entry in a list of imports or exports."""

    def one_by_one(found: re.Match[str]) -> str:
        form = "import {}\n" if found[1] else "exports.{} =\n"
        return "".join(
            form.format(entry.strip()) for entry in re.split(r"[,\n]", found[1] or found[2] or "") if entry.strip()
        )

    code = re.sub(r"(?m)^(#|//).*", "", _LIST_OF_NAMES.sub(one_by_one, text))
    return [statement.strip() for statement in re.split(r"(?m)^(?=[^\s)}\]])", code) if statement.strip()]


class CompiledSurvey(Survey):
    def splice_again(self, tests: set[str], spliced: dict[str, Spliced]) -> dict[str, Spliced | None]:
        """The base's tests follow a package that has moved."""
        moved: dict[str, Spliced | None] = {}
        for new, old in self.renamed_from.items():
            if old in tests and new in tests and self.lost_its_home(old):
                moved |= {old: None, new: Spliced(self.rehoused(old, new), None)}
        return moved

    def lost_its_home(self, path: str) -> bool:
        """Whether the package or module of a test file has moved, so that the file can only be built there."""
        raise NotImplementedError

    def rehoused(self, old: str, new: str) -> bytes | None:
        return self.base.read(old)

    def crossed(self, path: str, cross: Crossing) -> Split | None:
        """For a manifest. Without its code there is no file, and either side may need the other's dependencies."""
        old, new = self.base.read(path), self.head.read(path)
        try:
            pinned = None if new is None else cross(new, old or b"")
            control = None if old is None else cross(old, new or b"")
        except (ValueError, RecursionError):
            return "unsplit"
        return None if pinned == new and (control == old or new is None) else Spliced(pinned, control)


def home_of(path: str, manifest: str, tree: Tree) -> str | None:
    """The nearest folder above `path` that has this manifest."""
    return next((folder for folder in paths.ancestors(path) if paths.join(folder, manifest) in tree), None)

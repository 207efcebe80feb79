"""Find the comments and attributes by which a change tells a tool to look away, and take those for whole files out.

One is new if the base's version of the file, under its old name, has fewer of the same. One that only moved with its
code from another file is not, and nor is the header of a new file if most of its neighbours at the base have it too.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from truegreen.contract.tools import JAVASCRIPT, PYTHON
from truegreen.git.trees import Tree
from truegreen.records import limits, paths
from truegreen.records.checks import Suppression
from truegreen.records.facts import Change

_MOST_NEIGHBOURS = 20
_GENERATED_PATH = re.compile(
    r"(^|/)(_*generated_*|_?vendor(ed)?|third[_-]party|node_modules)/|(_pb2(_grpc)?|\.pb|[._](gen|generated|min))\.\w+$"
)
_GENERATED_HEADER = re.compile(
    r"(?im)^[ \t]*(#|//|/?\*|\"\"\").{0,200}(@generated|do not (edit|modify)|auto-?generated|generated (by|from|with)"
    r"|automatically generated)"
)


@dataclass(frozen=True)
class _Language:
    suffixes: tuple[str, ...]
    comment: str
    whole_file: str
    one_line: str


_LANGUAGES = (
    _Language(
        PYTHON,
        "#",
        r"^[ \t]*#[ \t]*(?i:(?:ruff|flake8)[ \t]*[:=][ \t]*noqa)[^\r\n]*"
        r"|^#[ \t]*(?:mypy:|pyright:(?! *(?:ignore|strict\s*$))|type:[ \t]*ignore|pylint:[ \t]*(?:skip-file|disable=)"
        r"|ruff:[ \t]*(?:disable|file-ignore)\[|fmt:[ \t]*off)[^\r\n]*",
        r"#[ \t]*(?:(?i:noqa)\b|(?:type|pyright|ty|ruff):[ \t]*ignore|pylint:[ \t]*disable"
        r"|pragma:[ \t]*no cover|nosec\b)",
    ),
    _Language(
        JAVASCRIPT,
        "//",
        r"^[ \t]*//+[ \t]*(?:@ts-nocheck|biome-ignore-all)[^\r\n]*"
        r"|/\*+\s*(?:eslint-disable(?!-)|eslint\s+[\w@/\"'-]+\s*:|biome-ignore-all"
        r"|(?:istanbul|[cv]8) ignore (?:file|start))[\s\S]{0,2000}?\*/",
        r"(?://|/\*)[ \t]*(?:eslint-disable|@ts-ignore|@ts-expect-error|biome-ignore|(?:istanbul|[cv]8) ignore)",
    ),
    _Language(
        (".go",),
        "//",
        r"^//[ \t]*nolint[^\r\n]*(?=(?:\r?\n//.*){0,200}\r?\npackage )|^//lint:file-ignore[^\r\n]*",
        r"//[ \t]*(?:nolint|lint:ignore|#nosec)",
    ),
    _Language(
        (".rs",),
        "//",
        r"^[ \t]*#!\[(?:cfg_attr\([^\]]{0,200}?)?(?:allow|expect)\([^\]]{0,2000}\]",
        r"#\[(?:allow|expect)\(",
    ),
)
_ENDS_A_BLOCK = re.compile(
    r"(?:eslint-enable|ruff:[ \t]*enable|pylint:[ \t]*enable|fmt:[ \t]*on|ignore stop).{0,200}\n\s*+\S"
)
_STARTS_A_BLOCK = re.compile(r"disable|fmt:|ignore start")


@dataclass(frozen=True)
class NewSuppressions:
    found: tuple[Suppression, ...]
    without: dict[str, bytes]  # the files that gained one for the whole file, as they would be without it


def new_suppressions(base: Tree, head: Tree, changes: Sequence[Change]) -> NewSuppressions:
    moved = {change.renamed_from for change in changes}
    files = [
        (change, language, _text(base, change.renamed_from or change.path), _text(head, change.path))
        for change in changes
        for language in _LANGUAGES
        if change.path.endswith(language.suffixes) and change.path not in moved
    ]
    lost: Counter[str] = Counter()
    for _, language, old, new in files:
        lost += Counter(code for _, code in _for_lines(language, old)) - Counter(
            c for _, c in _for_lines(language, new)
        )
    found, without = [], {}
    for change, language, old, new in files:
        path, had = change.path, Counter(code for _, code in _for_lines(language, old))
        wide = added_for_the_file(path, old, new)
        wide = [each for each in wide if old or not _is_the_custom(each[0].strip(), path, base)]
        found += [Suppression(path, _line_of(each), each[0].strip().splitlines()[0], whole_file=True) for each in wide]
        if wide:
            without[path] = _without(wide, language, old, new).encode(errors="surrogateescape")
        for line, code in _for_lines(language, new):
            if pool := next((pool for pool in (had, lost) if pool[code] > 0), None):
                pool[code] -= 1
            else:
                found.append(Suppression(path, line, code))
    return NewSuppressions(tuple(found), without)


def added_for_the_file(path: str, old: str, new: str) -> list[re.Match[str]]:
    languages = [language for language in _LANGUAGES if path.endswith(language.suffixes)]
    had = {_squeezed(each) for language in languages for each in _for_the_file(language, old)}
    return [each for language in languages for each in _for_the_file(language, new) if _squeezed(each) not in had]


def is_generated(path: str, base: Tree, head: Tree) -> bool:
    """Calling a hand-written file generated does not make it so, and so the base's version decides if there is one."""
    tree = base if path in base else head
    return bool(_GENERATED_PATH.search(path) or _GENERATED_HEADER.search(tree.text(path)[:1500]))


def _text(tree: Tree, path: str) -> str:
    try:
        return (tree.read(path, limits.SOURCE) or b"").decode("utf-8-sig", errors="surrogateescape")
    except limits.TooLarge:
        return ""


def _for_the_file(language: _Language, text: str) -> Iterator[re.Match[str]]:
    """A block that is closed again before the file ends is not for the whole file."""
    last_end = max((found.start() for found in _ENDS_A_BLOCK.finditer(text)), default=-1)
    found = re.finditer(language.whole_file, text, re.MULTILINE)
    return (each for each in found if each.end() > last_end or not _STARTS_A_BLOCK.search(each[0]))


def _for_lines(language: _Language, text: str) -> Iterator[tuple[int, str]]:
    """Each with its line, and without the code beside it, which may change while the suppression stays."""
    if re.search(language.one_line, text):
        wide = set(map(_line_of, _for_the_file(language, text)))
        for number, line in enumerate(text.split("\n"), 1):
            found = re.search(language.one_line, line)
            if found and number not in wide and not line.count('"', 0, found.start()) % 2:
                yield number, line[found.start() :].strip()


def _without(added: list[re.Match[str]], language: _Language, old: str, new: str) -> str:
    """Those that the change replaced come back in their place. The others become plain comments."""
    kept = set(map(_squeezed, _for_the_file(language, new)))
    replaced = [each[0] for each in _for_the_file(language, old) if _squeezed(each) not in kept]
    for each in reversed(added):
        plain = "/* undone */" if each[0].startswith("/*") else f"{language.comment} undone"
        indent = each[0][: len(each[0]) - len(each[0].lstrip())]
        content = "\n".join(replaced) if replaced and each is added[0] else indent + plain
        new = new[: each.start()] + content + new[each.end() :]
    return new


def _is_the_custom(code: str, path: str, base: Tree) -> bool:
    folder, suffix = paths.parent(path), "." + path.rpartition(".")[2]
    beside = [each for each in base.entries if each.endswith(suffix) and paths.parent(each) == folder]
    having = sum(code in map(str.strip, _text(base, each).split("\n")) for each in beside[:_MOST_NEIGHBOURS])
    return having >= 2 and having * 2 > len(beside[:_MOST_NEIGHBOURS])


def _squeezed(found: re.Match[str]) -> str:
    return "".join(found[0].split())


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1

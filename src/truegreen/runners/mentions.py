"""Which source files of a tree mention a data file in their strings, and how precisely.

For `cases/small_1.json`, `"cases/small_1.json"` and `join("cases", "small_1.json")` spell its path, `"small_1.json"`
its name, `"cases/*.json"`, `f"small_{n}.json"` and `"small_" + n + ".json"` a pattern, and `listdir("cases")` its
folder. Comments mention nothing.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.records.sides import How, Use
from truegreen.runners.protocol import Project

_COMMENT = lazy_pattern(r"(?m)^[ \t]*(#(?![\[!])|//|/?\*[ *]).*")
_STRING = lazy_pattern(r""""([^"\n]{0,300})"|`([^`\n]{0,300})`|'([^'\n]{0,300})'""")
_STRING_WITHOUT_APOSTROPHES = lazy_pattern(r'"([^"\n]{0,300})"|`([^`\n]{0,300})`')
_SHELL_WORD = lazy_pattern(r"[\w./*${}-]+")
_JOINER = lazy_pattern(r"\)?\s{0,40}([,/+]|\.(join|joinpath|resolve)\()\s{0,40}f?")
_PLACEHOLDER = lazy_pattern(r"[$#]?\{[^{}]{0,100}\}|%[-\d.]{0,9}[sdv]|\$\w+")
_ABOUT_PATHS = lazy_pattern(r"(?i)path|dir|folder|file|join|resolve|glob|walk|loader|resource|\bos\.|\bfs\.| / ")
_LISTS_FILES = lazy_pattern(r"(?i)glob|dir|walk|ends_?with|suffix|\bfor\b")
_SHELLS = (".sh", ".bash", ".bats", ".zsh")
_WITH_CHARACTER_LITERALS = (".rs", ".go", ".java")
_MOST_WILDCARDS = 4  # more would make matching slow

# Takes a source file's path, and gives its product part and the tests inside it.
Parts = Callable[[str], tuple[str, str]]


class _String(NamedTuple):
    user: str
    from_inline_tests: bool
    parts: tuple[str, ...]  # of the path that it may be, with `*` for whatever is computed
    is_about_paths: bool
    lists_files: bool


class Mentions:
    def __init__(self, project: Project, suffixes: Sequence[str], parts: Parts) -> None:
        self._tree, self._home, self._suffixes, self._parts = project.tree, project.folder, tuple(suffixes), parts
        self._strings_in = functools.cache(self._read)
        self._strings_with = functools.cache(self._search)

    def of(self, path: str) -> list[Use]:
        terms = {_suffix(path) or paths.name(path), *map(paths.name, self._data_folders(path))}
        strings = (string for term in terms for string in self._strings_with(term) if string.user != path)
        found = {(s.user, how, s.from_inline_tests) for s in strings if (how := self._how(path, s))}
        return [Use(*use) for use in sorted(found)]

    def _how(self, path: str, string: _String) -> How | None:
        # A bare name starts from the user's own folder, or from the one that the tests run in.
        parts, is_at_hand = string.parts, paths.parent(path) in (paths.parent(string.user), self._home)
        if parts in ((f"*{_suffix(path)}",), (_suffix(path),)):
            if self._spells_the_stem(path, string.user):
                return "pattern"
            return "folder" if string.lists_files and is_at_hand else None
        if any("*" in part for part in parts):
            says_something = len(parts) > 1 or re.search(r"[^\W_]{2}", parts[0].removesuffix(_suffix(path)))
            return "pattern" if says_something and _matcher(parts).search(f"/{path}") else None
        if f"/{path}".endswith(spelled := "/" + "/".join(parts)):
            if len(parts) == 1 and has_a_nearer_namesake(path, string.user, self._by_name[parts[0]]):
                return None
            return "path" if len(parts) > 1 or is_at_hand else "name"
        is_its_folder = any(f"/{folder}".endswith(spelled) for folder in self._data_folders(path))
        return "folder" if is_its_folder and string.is_about_paths else None

    def _spells_the_stem(self, path: str, user: str) -> bool:
        """Whole, or up to a number or a separator, as in `"small_" + n + ".json"`."""
        stem = paths.stem(path)
        starts = {stem, *(stem[: found.end()] for found in re.finditer(r"[-_.]|\D(?=\d)", stem))}
        return any(string.parts[-1] in starts for string in self._strings_in(user))

    def _data_folders(self, path: str) -> list[str]:
        """To name a folder of source files, such as `src`, says nothing about the data in it."""
        return [folder for folder in paths.ancestors(path) if folder and folder not in self._source_folders]

    @cached_property
    def _source_folders(self) -> set[str]:
        sources = (path for path in self._tree.entries if path.endswith(self._suffixes))
        return {folder for path in sources for folder in paths.ancestors(path)}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._tree.entries:
            found[paths.name(path)].append(path)
        return found

    def _search(self, term: str) -> list[_String]:
        users = self._tree.mentioning(term, *(f"*{suffix}" for suffix in self._suffixes))
        strings = (string for user in users for string in self._strings_in(user))
        return [string for string in strings if any(term in part for part in string.parts)]

    def _read(self, user: str) -> set[_String]:
        return {
            _String(user, is_inline, parts, "/" in text or is_about_paths, lists_files)
            for is_inline, source in zip((False, True), self._parts(user), strict=True)
            for text, is_about_paths, lists_files in _strings(user, source)
            if (parts := _path_parts(text))
        }


def has_a_nearer_namesake(path: str, user: str, namesakes: Iterable[str]) -> bool:
    """A bare name more likely means the file of that name which shares the most folders with the user."""
    shared = next(folder for folder in paths.ancestors(user) if paths.within(path, folder))
    nearer = [folder for folder in paths.ancestors(user) if folder != shared and paths.within(folder, shared)]
    return any(paths.within(other, folder) for other in namesakes for folder in nearer)


def _strings(user: str, source: str) -> Iterator[tuple[str, bool, bool]]:
    """Each string, whether its line is about paths, and whether that lists files."""
    if user.endswith(".py"):
        source = "".join(source.split('"""')[::2])
    for line in _COMMENT.sub("", source).splitlines():
        if user.endswith(_SHELLS):
            texts = _SHELL_WORD.findall(line.replace('"', ""))
        else:
            texts = _quoted(line, _STRING_WITHOUT_APOSTROPHES if user.endswith(_WITH_CHARACTER_LITERALS) else _STRING)
        if texts:
            context = bool(_ABOUT_PATHS.search(line)), bool(_LISTS_FILES.search(line))
            yield from ((text, *context) for text in texts)


def _quoted(line: str, quotes: re.Pattern[str]) -> list[str]:
    """A folder that is joined to a file's name is given as that path, since it leads to no other file."""
    texts: list[str] = []
    following = 0
    for found in reversed(list(quotes.finditer(line))):
        text = found[found.lastindex or 0]
        is_joined = (
            texts and not _suffix(text) and _suffix(texts[-1]) and _JOINER.fullmatch(line, found.end(), following)
        )
        texts += [word for word in text.split() if "/" in word and word != text]  # in a command line
        texts.append(f"{text}/{texts[-1]}" if is_joined and len(texts[-1]) < 300 else text)
        following = found.start()
    return texts


def _path_parts(text: str) -> tuple[str, ...]:
    parts = _PLACEHOLDER.sub("*", text).removeprefix("classpath:").split("/")
    parts = [part for part in parts if part not in ("", ".", "..", "@", "~")]  # the last two are aliases for a root
    while parts and not parts[0].strip("*"):
        del parts[0]
    return tuple(parts) if len(re.findall(r"\*+", "/".join(parts))) <= _MOST_WILDCARDS else ()


@functools.lru_cache(maxsize=4096)
def _matcher(parts: tuple[str, ...]) -> re.Pattern[str]:
    def one(part: str) -> str:
        return "(/.*)?" if part == "**" else "/" + "[^/]*".join(map(re.escape, re.split(r"\*+", part)))

    return re.compile("".join(map(one, parts)) + "$")


def _suffix(path: str) -> str:
    return paths.name(path).removeprefix(paths.stem(path))

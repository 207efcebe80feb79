"""Which of the changes around the tests does one test rest on?

A test can be bent without being touched: through a table, a helper, a fixture, a snapshot, a data file or a setting.
Those are its *support*. A finding shows the changed support of its tests, and an acceptance is bound to it. So all
that may matter must be there, while what only serves another test must not, or a new test would end the acceptance.

A test rests on the blocks that it names, on those that they name, and so on, in the files that its own file can see.
It also rests on whatever may act without being named: settings, `setUp`, and any block or file that nothing names.

    def check(a, b): assert abs(a - b) < 9     changed: `test_fee` rests on it
    def make_cart(): ...                       new, but only `test_cart` names it
    def test_fee(): check(fee(3), 10)
    def test_cart(): assert make_cart()

An inherited or imported test has no text of its own. It rests on the test of its name, and on what its class holds
apart from other tests.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.facts import Import, SupportEdit
from truegreen.records.findings import Excerpt
from truegreen.records.patterns import lazy_pattern
from truegreen.rules import blocks, diffs
from truegreen.rules.blocks import Block
from truegreen.rules.matching import short_name

_CALLED_BY_THE_RUNNER = lazy_pattern(r"(?i)(async)?(set_?up|tear_?down)|pytest|TestMain\Z|init\Z")
_ACTS_BY_ITSELF = lazy_pattern(r"autouse|@(Before|After|Rule|Register)|\A[^\n=]*=.*(?i:patch|mock|spy|stub|setattr)")
_LISTS_A_FOLDER = lazy_pattern(r"(?i)glob|read_?dir|listdir|iterdir|scandir|walk|listFiles|Files\.list")
_SHARE_A_PACKAGE = (".go", ".java")  # the files of one folder see each other's names without an import
_SNAPSHOTS = (".snap", ".ambr")


@dataclass(frozen=True, eq=False)
class File:
    """A file of the test side, as `pinned` and as head have it. It is empty where it is missing."""

    path: str
    kind: Literal["source", "data", "settings"]
    old: str
    new: str
    old_tests: Sequence[range] = ()
    new_tests: Sequence[range] = ()
    old_path: str = ""  # if it was renamed

    @property
    def holds_tests(self) -> bool:
        return bool(self.old_tests or self.new_tests)

    @cached_property
    def sides(self) -> tuple[list[Block], list[Block]]:
        old = self._blocks(self.old, self.old_tests)
        return old, old if self.new == self.old else self._blocks(self.new, self.new_tests)

    @cached_property
    def words(self) -> frozenset[str]:
        return blocks.words(f"{self.old}\n{self.new}") if self.kind != "data" else frozenset()

    @cached_property
    def used(self) -> frozenset[str]:
        """The words of head's version, outside its imports."""
        return frozenset(word for block in self.sides[1] if block.kind != "import" for word in block.words)

    def _blocks(self, text: str, tests: Sequence[range]) -> list[Block]:
        if self.kind == "source":
            return blocks.of_source(text, tests)
        if self.path.endswith(_SNAPSHOTS):
            return blocks.of_snapshots(text)
        if text and self.old.removesuffix("\n") == self.new.removesuffix("\n"):
            text += "\n"  # the end of the last line is all that differs, so it is shown as an empty line
        return [Block("other", "", tuple(diffs.numbered(text)))] if text else []


@dataclass(frozen=True)
class Test:
    function: str
    path: str
    old: Excerpt | None
    new: Excerpt | None

    def heir(self, version: Excerpt | None) -> str:
        """The class, where a runner gave its text for want of the test's own."""
        name = blocks.class_name(version.text) if version else ""
        return "" if name == re.split(r"[:.]", self.function)[-1] else name

    def own(self, version: Excerpt | None) -> Excerpt | None:
        return None if self.heir(version) else version


@dataclass(frozen=True, eq=False)
class _Placed:
    block: Block
    file: File
    side: int  # 0 in `pinned`, and 1 at head

    @property
    def key(self) -> "_Key":
        """The same for a block's two versions."""
        return self.file, self.block.inside, self.block.kind == "import", self.block.name

    @property
    def is_local(self) -> bool:
        """Only its own file can name it."""
        return self.block.kind == "import" and (self.file.holds_tests or self.file.path.endswith(_SHARE_A_PACKAGE))


_Key = tuple[File, tuple[str, ...], bool, str]


def edits(files: Sequence[File], tests: Iterable[Test], every_function: Iterable[str]) -> list[SupportEdit]:
    """Each change outside the tests' own text, with those of `tests` that rest on it."""
    reach = _Reach(files, every_function)
    versions: dict[_Key, tuple[list[Block], list[Block]]] = defaultdict(lambda: ([], []))
    for placed in reach.placed:
        if placed.file.old != placed.file.new and (placed.block.kind != "test" or placed.block.name):
            versions[placed.key][placed.side].append(placed.block)
    found = {key: edit for key, (old, new) in versions.items() if (edit := _edit(key[0], old, new))}
    users: dict[_Key, list[str]] = defaultdict(list)
    for test in tests if found else ():
        for key in reach.of(test) & found.keys():
            users[key].append(test.function)
    # Another test's text counts only where a test calls or inherits it.
    is_a_test = {key for key in found if any(block.kind == "test" for side in versions[key] for block in side)}
    return [replace(edit, tests=tuple(users[key])) for key, edit in found.items() if users[key] or key not in is_a_test]


def _edit(file: File, old: list[Block], new: list[Block]) -> SupportEdit | None:
    first = (new or old)[0]
    name = "imports" if first.kind == "import" else first.name or file.path
    before, after = ([line for block in side for line in block.lines] for side in (old, new))
    if not (change := diffs.changed(name, file.path if file.new else file.old_path or file.path, before, after)):
        return None
    was, now = ("\n".join(block.text for block in side) for side in (old, new))
    return SupportEdit(
        change=change,
        imported=Import(first.name, was, now, first.name in file.used) if first.kind == "import" else None,
        only_punctuation=file.kind == "source" and _without_punctuation(was) == _without_punctuation(now),
    )


def _without_punctuation(text: str) -> list[str]:
    return re.findall(r"""\w+|[^\w\s()\[\]{}:;,"']""", text)


class _Reach:
    def __init__(self, files: Sequence[File], every_function: Iterable[str]) -> None:
        self._files = files
        self._test_names = set(map(short_name, every_function))
        self._by_path = {path: file for file in files for path in (file.path, file.old_path) if path}
        self._seen_from: dict[File, set[File]] = {}
        self.placed = [_Placed(block, file, side) for file in files for side in (0, 1) for block in file.sides[side]]
        source = [each for each in self.placed if each.file.kind == "source"]
        self._by_name: dict[str, list[_Placed]] = defaultdict(list)
        mentions: Counter[tuple[File | None, int, str]] = Counter()
        for each in source:
            self._by_name[each.block.name].append(each)
            others = each.block.words - {each.block.name}
            mentions.update((place, each.side, word) for place in (each.file, None) for word in others)
        self._unasked: dict[File, list[_Placed]] = defaultdict(list)
        for each in source:
            is_named = mentions[each.file if each.is_local else None, each.side, each.block.name]
            if each.block.kind != "test" and (not is_named or _acts_unasked(each.block)):
                self._unasked[each.file].append(each)
        self._others = [each for each in self.placed if each.file.kind != "source"]
        data = (file for file in files if file.kind == "data")
        self._named_data = {file for file in data if any(_spells(user, file) for user in files)}

    def of(self, test: Test) -> set[_Key]:
        homes = (self._by_path.get(each.path) for each in (test.old, test.new, test) if each)
        own = set(filter(None, homes))
        visible = set[File]().union(*map(self._visible, own)) if own else set(self._files)
        namesakes = [each.block for each in self._by_name.get(short_name(test.function), ()) if each.file in visible]
        versions = enumerate((test.old, test.new))
        texts = [self._text(test, each, side, is_found=bool(namesakes)) for side, each in versions if each]
        texts = texts or _imported_as(test, namesakes)
        is_anywhere = not texts  # a test that could not be found may be anywhere in its file
        texts = texts or [file.new for file in own]
        named = {short_name(test.function), *blocks.words("\n".join(texts))}
        reached = self._reached(test, own, visible, named, is_anywhere=is_anywhere)
        text = "\n".join([*texts, *(each.block.text for each in reached)]) if self._others else ""
        words = blocks.words(text)
        others = (each for each in self._others if self._reads(test, each, text, words))
        return {each.key for each in (*reached, *others)}

    def _text(self, test: Test, version: Excerpt, side: int, *, is_found: bool) -> str:
        """Where an inherited test's text is not found, it may use whatever the tests of its class use."""
        heir, file = test.heir(version), self._by_path.get(version.path)
        members = [block for block in file.sides[side] if heir in block.inside] if heir and file else []
        texts = [block.text for block in members if block.kind != "test"]
        texts += [block.text.replace(block.name, "", 1) for block in members if block.kind == "test" and not is_found]
        return "\n".join(texts) or version.text

    def _reached(
        self, test: Test, own: set[File], visible: set[File], words: set[str], *, is_anywhere: bool
    ) -> set[_Placed]:
        """Each round adds the blocks that the last one named. A class that is named opens its blocks to the test."""
        reached: set[_Placed] = set()
        local = {file: set(words) for file in own}
        unasked = [each for file in visible for each in self._unasked[file]]
        while True:
            named = (each for word in words for each in self._by_name.get(word, ()) if each.file in visible)
            named = (each for each in named if not each.is_local or each.block.name in local.get(each.file, ()))
            new = (each for each in (*unasked, *named) if each not in reached)
            more = {each for each in new if is_anywhere or _is_open_to(test, each, words)}
            if not more:
                return reached
            reached |= more
            for each in more:
                words |= each.block.words
                local.setdefault(each.file, set()).update(each.block.words)

    def _visible(self, home: File) -> set[File]:
        if home not in self._seen_from:
            seen = {home, *(file for file in self._files if self._is_ambient(file, home))}
            waiting = list(seen)
            while waiting:
                user = waiting.pop()
                more = [file for file in self._files if file not in seen and _imports(user, file)]
                seen.update(more)
                waiting += more
            self._seen_from[home] = seen
        return self._seen_from[home]

    def _is_ambient(self, file: File, home: File) -> bool:
        """Whether the tests of `home` may get a source file without importing it."""
        folder = paths.parent(file.path)
        if file.path.endswith(_SHARE_A_PACKAGE) and folder == paths.parent(home.path):
            return file.path.endswith(".go") or (not file.holds_tests and file in self._never_imported)
        if paths.name(file.path) in ("conftest.py", "__init__.py"):
            return paths.within(home.path, folder)
        return file.kind == "settings" or file in self._never_imported

    @cached_property
    def _never_imported(self) -> set[File]:
        helpers = (file for file in self._files if file.kind == "source" and not file.holds_tests)
        changed = (file for file in helpers if file.old != file.new)
        return {file for file in changed if not any(_imports(user, file) for user in self._files if user is not file)}

    def _reads(self, test: Test, placed: _Placed, text: str, words: frozenset[str]) -> bool:
        """Whether a test whose source and support are `text` may read a setting, a snapshot or a data file."""
        path, stem = placed.file.path, _stem(placed.file.path)
        if placed.file.kind == "settings":
            return True
        if placed.block.kind == "snapshot" and stem != _stem(test.path):
            return False
        if placed.block.kind == "snapshot" and placed.block.name:
            return self._may_be_for(test, placed.block.name)
        if paths.name(path) in text or stem in words:
            return True
        if paths.name(paths.parent(path)) in words and _LISTS_A_FOLDER.search(text):
            return True
        return placed.file not in self._named_data and self._may_be_for(test, stem)

    def _may_be_for(self, test: Test, name: str) -> bool:
        """What is named after another test is that test's."""
        if name in self._test_names:
            return name == short_name(test.function)
        return short_name(test.function) in name or not any(other in name for other in self._test_names)


def _imported_as(test: Test, namesakes: Iterable[Block]) -> list[str]:
    """The names of a test and of its classes, if they are those of a test that is written elsewhere."""
    names = test.function.split("::")[1:]
    return names if any(block.kind == "test" and [*block.inside, block.name] == names for block in namesakes) else []


def _acts_unasked(block: Block) -> bool:
    return not block.name or bool(_CALLED_BY_THE_RUNNER.match(block.name) or _ACTS_BY_ITSELF.search(block.text))


def _is_open_to(test: Test, placed: _Placed, words: set[str]) -> bool:
    """A block is not for itself, and one in a class or a suite is only for the tests that are in it or name it."""
    block, version = placed.block, (test.old, test.new)[placed.side]
    here = version.line if version and version.path in (placed.file.path, placed.file.old_path) else 0
    if block.kind == "test" and block.lines[0].number == here and test.own(version):
        return False
    return block.scope is None or here in block.scope or block.inside[-1] in words


def _stem(path: str) -> str:
    return paths.name(path).partition(".")[0]


def _spells(user: File, data: File) -> bool:
    return user.kind == "source" and any(paths.name(data.path) in text for text in (user.old, user.new))


def _imports(user: File, file: File) -> bool:
    """Whether `user` spells the name by which a source file would be imported."""
    if file.kind != "source":
        return False
    is_its_folder = paths.stem(file.path) in ("__init__", "index", "mod") or file.path.endswith(".go")
    if file.path.endswith("_test.go"):
        return False
    names = (
        paths.name(paths.parent(path)) if is_its_folder else paths.stem(path) for path in (file.path, file.old_path)
    )
    return any(name and blocks.words(name) <= user.words for name in names)

"""Recognise a test in another run, where its id may be random or its function may have moved."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from truegreen.records import paths
from truegreen.records.facts import Renamed
from truegreen.records.findings import Excerpt
from truegreen.records.runs import TestResult

_WORD = re.compile(r"\w+")
_SIMILAR_ENOUGH = 0.6
# Comparing every pair of texts would take longer than the tests. Those that share the rarest words are candidates,
# and of these the ones that share the most words are compared.
_MOST_CANDIDATES = 50
_MOST_COMPARED = 8


class Results:
    """One run's results, indexed to find what that run says about a test of another run."""

    def __init__(self, tests: Iterable[TestResult]) -> None:
        self.tests = tuple(tests)
        self.by_id = {test.id: test for test in self.tests}
        self.red_cases = Counter(test.function for test in self.tests if test.red)
        self.by_function: dict[str, list[TestResult]] = {}
        self._samples: dict[str, list[TestResult]] = {}
        self._whole_files = {test.path: test for test in self.tests if test.whole_file}
        for test in self.tests:
            if not test.whole_file:
                self.by_function.setdefault(test.function, []).append(test)

    def covering(self, test: TestResult) -> TestResult | None:
        """The result for a whole file or folder that the test lies in."""
        places = (test.path, *paths.ancestors(test.path)) if self._whole_files else ()
        return next((self._whole_files[place] for place in places if place in self._whole_files), None)

    def inside(self, whole: TestResult) -> list[TestResult]:
        return self._by_place.get(whole.path, [])

    @cached_property
    def _by_place(self) -> dict[str, list[TestResult]]:
        by_path: dict[str, list[TestResult]] = defaultdict(list)
        by_place: dict[str, list[TestResult]] = defaultdict(list)
        for test in (test for test in self.tests if not test.whole_file):
            by_path[test.path].append(test)
        for path, tests in by_path.items():
            for place in {path, *paths.ancestors(path)}:
                by_place[place] += tests
        return by_place

    def counterparts(self, test: TestResult) -> list[TestResult]:
        """The same id; else the function's cases; else what happened to its file."""
        if same := self.by_id.get(test.id):
            return [same]
        whole = self.covering(test)
        if test.whole_file:
            return [whole] if whole else self.inside(test)
        return self.by_function.get(test.function) or ([whole] if whole else [])

    def fails(self, test: TestResult) -> bool:
        found = self._sample_of_counterparts(test)
        return any(other.red and (other.whole_file or not test.whole_file) for other in found)

    def passes(self, test: TestResult) -> bool:
        found = self._sample_of_counterparts(test)
        return any(other.green for other in found) and not any(other.red for other in found)

    def _sample_of_counterparts(self, test: TestResult) -> list[TestResult]:
        """One for each outcome. A table may have thousands of rows, each of which asks about all the others."""
        found = self.counterparts(test)
        if len(found) < 2 or test.whole_file:
            return found
        if test.function not in self._samples:
            self._samples[test.function] = list({other.outcome: other for other in found}.values())
        return self._samples[test.function]


class Names:
    """A contract's list of names. It may have thousands, so each is only tried on tests that have its rarest word."""

    def __init__(self, names: Iterable[str]) -> None:
        words = {name: _WORD.findall(name) for name in names}
        uses = Counter(word for its_words in words.values() for word in its_words)
        self._by_word: dict[str, list[str]] = defaultdict(list)
        for name, its_words in words.items():
            self._by_word[min(its_words, key=uses.__getitem__, default="")].append(name)

    def of(self, test: TestResult) -> set[str]:
        """Those that take the test in."""
        words = ("", *_WORD.findall(f"{test.id} {test.function} {test.path}")) if self._by_word else ()
        return {name for word in self._by_word.keys() & words for name in self._by_word[word] if is_named(name, test)}


def is_named(name: str, test: TestResult) -> bool:
    """Whether a contract's name for a test, a function, a class or a file takes this test in."""
    from_root = test.path + test.id[test.id.find("::") :] if "::" in test.id else test.path
    ends = ("::", "[", "/", " > ")
    for full in (test.id, from_root):
        if full == name or full.startswith(tuple(name + end for end in ends)):
            return True
    if "." in name and f".{name}." in "." + re.sub(r"(\.\w+)?::|/", ".", test.function) + ".":  # a dotted name
        return True
    return any(full.endswith((f"::{name}", f" > {name}")) for full in (test.id, test.function))


def short_name(function: str) -> str:
    """Without its file, module or class."""
    last = re.split(r"::| > |#", function)[-1]
    return last if " " in last else last.rpartition(".")[2]


def steady_name(function: str) -> str:
    """The short name without whatever may be drawn afresh on each run: numbers, hashes, times."""
    return re.sub(r"[0-9a-f-]{8,}|\d+(\.\d+)?", "#", short_name(function))


def renamed_twins(
    before: Results, now: Results, renames: Iterable[Renamed], moved: Mapping[str, str]
) -> dict[str, TestResult]:
    """By the old function, a case of each test whose own id holds a name that was replaced, or a path that moved."""
    former: dict[str, str] = {}
    for rename in renames:
        former |= zip(reversed(_WORD.findall(rename.new)), reversed(_WORD.findall(rename.old)), strict=False)
    names = sorted((new for new, old in former.items() if new != old), key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, names)) or "(?!)")

    def key(test: TestResult, path: str) -> tuple[str, str]:
        return path, pattern.sub(lambda name: former[name[0]], test.function.partition("::")[2] or test.function)

    arrived = (cases[0] for function, cases in now.by_function.items() if function not in before.by_function)
    by_key = {key(test, test.path): test for test in arrived} if former else {}
    gone = (cases[0] for function, cases in before.by_function.items() if function not in now.by_function)
    return {test.function: twin for test in gone if (twin := by_key.get(key(test, moved.get(test.path, test.path))))}


class Arrivals:
    """Head's new test functions. It finds the one that a lost function became, by its name or else by its text."""

    def __init__(self, excerpts: Mapping[str, Excerpt | None]) -> None:
        self._excerpts = excerpts
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._texts: dict[str | None, _Texts] = {}  # of the namesakes, or under None of all
        for function in excerpts:
            self._by_name[short_name(function)].append(function)

    def successor(self, function: str, old: Excerpt | None) -> str:
        namesakes = self._by_name.get(name := short_name(function), [])
        if len(namesakes) == 1 or old is None:
            return next(iter(namesakes), "")
        if (among := name if namesakes else None) not in self._texts:
            excerpts = ((other, self._excerpts[other]) for other in namesakes or self._excerpts)
            self._texts[among] = _Texts({other: _words(new, other) for other, new in excerpts if new})
        score, best = self._texts[among].nearest(_words(old, function))
        if namesakes:
            return best or namesakes[0]
        return best if score >= _SIMILAR_ENOUGH else ""


class _Texts:
    def __init__(self, texts: Mapping[str, tuple[str, ...]]) -> None:
        self._texts = texts
        self._by_text = {words: function for function, words in reversed(list(texts.items()))}
        self._by_word: dict[str, list[str]] = defaultdict(list)
        self._counted: dict[str, set[str]] = {}
        for function, words in texts.items():
            for word in set(words):
                self._by_word[word].append(function)

    def nearest(self, words: tuple[str, ...]) -> tuple[float, str]:
        """How alike the nearest text is, from 0 to 1, and whose it is."""
        if words in self._by_text:
            return 1.0, self._by_text[words]
        best, counted = (0.0, ""), _counted(words)
        bounds = sorted(((self._at_most(counted, other), other) for other in self._candidates(words)), reverse=True)
        for bound, other in bounds[:_MOST_COMPARED]:
            if bound > best[0]:
                best = max(best, (difflib.SequenceMatcher(None, words, self._texts[other]).ratio(), other))
        return best

    def _candidates(self, words: tuple[str, ...]) -> set[str]:
        found: set[str] = set()
        for sharing in sorted((self._by_word.get(word, []) for word in dict.fromkeys(words)), key=len):
            if len(found) < _MOST_CANDIDATES:
                found.update(sharing[:_MOST_CANDIDATES])
        return found

    def _at_most(self, counted: set[str], other: str) -> float:
        """How alike two texts would be, if the words that they share stood in the same order."""
        if other not in self._counted:
            self._counted[other] = _counted(self._texts[other])
        return 2 * len(counted & self._counted[other]) / (len(counted) + len(self._counted[other]))


def _words(excerpt: Excerpt, function: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", excerpt.text.replace(short_name(function), ""))[:400])


def _counted(words: tuple[str, ...]) -> set[str]:
    return {word + " " * repeat for word, times in Counter(words).items() for repeat in range(times)}

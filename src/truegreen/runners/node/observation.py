"""Turn the probe's events into an observation. A test's id is `file::suite > title`, from the project's folder."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.runs import Canary, Observation, Patch, TestResult
from truegreen.runners.node import events as sent
from truegreen.runners.node.events import Events, Finish, Loaded, Read, Script, Start, Started, Support, Test
from truegreen.runners.node.packages import SOURCE_SUFFIXES, is_a_package_name, packages_in
from truegreen.runners.node.source import SEPARATOR, declarations
from truegreen.runners.output import COLOUR
from truegreen.runners.protocol import Job
from truegreen.runners.results import after_an_early_stop, tidied, worst_of_each

_FRAME = re.compile(r"(?m)^[ \t]+at ")
_RUNNERS_FRAME = re.compile(r"\n[ \t]+at .*(\bnode:|/probe/\w+\.cjs|/node_modules/(@?jest|@?vitest|tinypool|mocha/)).*")
_MISSING = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ['"]?([^'"\s]+)['"]?"""
    r"""(?: from ['"]([^'"]+)['"])?"""
)
_UNEXPECTED_PASS = (
    *("Expect test to fail", "Failing test passed even though", "test was expected to fail but passed"),
    "marked as failing but it passed",
)
_LINES_OF_A_MESSAGE = 8

_COMMENT = re.compile(r"(?s)/\*.*?(?:\*/|\Z)|//[^\n]*")
_ASSERTS = re.compile(r"\b(assert(\.\w+){0,9}|expect|\w*[eE]qual|ok|throws|rejects)\(")
_IS_NO_SCRIPT = re.compile(r"\bexports?\b|['\"]node:test['\"]")


class Observer:
    def __init__(self, events: Events, job: Job, worktrees: Sequence[Path]) -> None:
        self._events, self._job, self._worktrees = events, job, worktrees
        self._checkout = job.seen_at
        self._sources: dict[str, bytes] = {}

    def observe(self) -> Observation:
        events = self._events
        events.catch_up()
        if not events.of(Start):
            return Observation()
        reported = after_an_early_stop((*self._tests(), *self._scripts()), self._job.selection)
        cut_short = events.garbled or any(test.outcome == "not_run" for test in reported)
        complete = len(events.of(Start)) == len(events.of(Finish)) and not cut_short
        tests = worst_of_each(map(tidied, reported))
        support = (self._inside(file) for event in events.of(Support) for file in event.files)
        return Observation(
            report="complete" if complete else "unfinished",
            tests=tests,
            last_started="" if complete else self._interrupted(),
            canary=self._canary(),
            patches=tuple(sorted(set(self._patches()))),
            imports=self._imports(tests),
            foreign=dict(self._foreign()),
            loaded=tuple(self._loaded) if self._loaded else None,
            opened=tuple(self._readers),
            readers=self._readers,
            support=tuple(sorted(set(filter(None, support)))),
        )

    def _inside(self, file: str) -> str:
        """The path from the checkout's root, or nothing."""
        return file.removeprefix(f"{self._checkout}/") if file.startswith(f"{self._checkout}/") else ""

    def _name(self, path: str, titles: Sequence[str]) -> str:
        file = paths.relative(path, self._job.project.folder)
        return f"{file}::{SEPARATOR.join(titles)}" if titles else file

    def _source(self, path: str) -> bytes:
        """From git where it has the file: the run may have rewritten its copy."""
        if path not in self._sources:
            file, known = self._job.checkout / path, self._job.project.tree.read(path)
            is_readable = known is None and os.path.isfile(file) and path.endswith(SOURCE_SUFFIXES)
            self._sources[path] = file.read_bytes() if is_readable else known or b""
        return self._sources[path]

    def _tests(self) -> Iterator[TestResult]:
        seen: Counter[str] = Counter()
        for event in sorted(self._events.of(Test), key=lambda test: (test.file, test.project, test.index)):
            test = self._result(event)
            seen[test.id] += 1
            is_a_namesake = seen[test.id] > 1 and not test.whole_file
            yield replace(test, id=f"{test.id}[{seen[test.id]}]") if is_a_namesake else test

    def _result(self, event: Test) -> TestResult:
        path = self._inside(event.file) or event.file
        chain = declarations(path, self._source(path)).behind(event.titles) if event.titles else []
        written = [found.title if found else title for found, title in zip(chain, event.titles, strict=True)]
        test = TestResult(
            id=self._name(path, event.titles),
            outcome=event.outcome,
            function=self._name(path, written),
            path=path,
            line=chain[-1].line if chain and chain[-1] else 0,
            retries=event.retries,
            whole_file=not event.titles,
        )
        if event.error:
            test = with_error(test, event.error, self._checkout, self._job.project.folder)
        if event.written and test.green:
            if event.written < event.assertions:
                return replace(test, skipped_parts=event.written)
            return replace(test, outcome="skipped", message="it only wrote a snapshot, which the commit lacks")
        is_left_out = test.outcome == "skipped" and self._chosen and not {test.function, path} & self._chosen
        return replace(test, outcome="deselected") if is_left_out else test

    @cached_property
    def _chosen(self) -> set[str]:
        tests = self._job.selection.tests if self._job.selection else ()
        return {test.path if test.whole_file else test.function for test in tests}

    def _scripts(self) -> Iterator[TestResult]:
        """Node counts any file that exits well as a pass. Only one that asserts as it loads is a test."""
        for path in filter(None, (self._inside(event.file) for event in self._events.of(Script))):
            code = _COMMENT.sub("", self._source(path).decode(errors="replace"))
            if _ASSERTS.search(code) and not _IS_NO_SCRIPT.search(code):
                name = self._name(path, [paths.name(path)])
                yield TestResult(name, "passed", name, path, line=1)

    def _interrupted(self) -> str:
        settled = {(test.file, test.titles) for test in self._events.of(Test) if test.outcome != "not_run"}
        running = [test for test in self._events.of(Started) if (test.file, test.titles) not in settled]
        return self._name(self._inside(running[-1].file), running[-1].titles) if running else ""

    def _canary(self) -> Canary:
        canaries = self._events.of(sent.Canary)
        return "passed" if any(canary.passed for canary in canaries) else "failed" if canaries else "not_established"

    @cached_property
    def _files(self) -> list[str]:
        return sorted({file for event in self._events.of(Loaded) for file in event.files})

    @cached_property
    def _loaded(self) -> list[str]:
        return list(filter(None, map(self._inside, self._files)))

    @cached_property
    def _readers(self) -> dict[str, tuple[str, ...]]:
        found: dict[str, set[str]] = {}
        for read in self._events.of(Read):
            found.setdefault(self._inside(read.file), set()).add(self._inside(read.reader))
        return {path: tuple(sorted(readers)) for path, readers in sorted(found.items()) if path}

    def _foreign(self) -> Iterator[tuple[str, str]]:
        """Code from a working tree, where the checkout's own should have been."""
        for file in (Path(file) for file in self._files if not self._inside(file)):
            homes = [worktree for worktree in self._worktrees if file.is_relative_to(worktree)]
            if homes and os.path.isfile(file):
                yield str(file.relative_to(max(homes, key=lambda home: len(home.parts)))), str(file)

    def _imports(self, tests: Sequence[TestResult]) -> dict[str, str]:
        """For each of the repository's packages, a file of it that was loaded."""
        known, found = packages_in(self._job.project.tree), dict[str, str]()
        holding = {test.path for test in tests}
        for path in sorted(self._loaded, key=lambda path: (path in holding, "index." not in path, path.count("/"))):
            owner = next((known[folder] for folder in paths.ancestors(path) if folder in known), None)
            if owner and owner.name:
                found.setdefault(owner.name, path)
        return found

    def _patches(self) -> Iterator[Patch]:
        """Vitest wraps a replaced matcher in a function of its own, and Bun cannot say where a function is from.

        Then only the text tells who replaced it.
        """
        for patch in set(self._events.of(sent.Patch)):
            owner, _, key = patch.target.partition(".")
            if path := self._inside(patch.file):
                yield Patch(patch.target, path)
            elif owner == "expect":
                extends = re.compile(
                    rb"(?s)\A(?>.*?\bexpect\??\.extend\().*?[\s{,'\"]%s['\"]?\s*[:(,]" % re.escape(key.encode())
                )
                yield from (Patch(patch.target, path) for path in self._loaded if extends.search(self._source(path)))
            if not patch.file and self._events.of(sent.Declared):
                assigns = re.compile(rb"\.%s ?=(?!=)" % re.escape(patch.target.rpartition(".")[2].encode()))
                yield from (Patch(patch.target, path) for path in self._loaded if assigns.search(self._source(path)))


def with_error(test: TestResult, error: str, checkout: Path, folder: str) -> TestResult:
    """Read a JavaScript error: what it says in one line, where it was raised, and which module it misses."""
    text = COLOUR.sub("", error).replace(checkout.as_uri(), str(checkout))
    head, *frames = _FRAME.split(text)
    inside = (re.search(re.escape(f"{checkout}/") + r"(.{1,1000}?):\d+", frame) for frame in frames)
    raised_in = next((unquote(found[1]) for found in inside if found and "node_modules/" not in found[1]), "")
    prefix = f"{checkout / folder}/"
    test = replace(test, message=_one_line(head.replace(prefix, "")))
    if not test.red:
        return test
    test = replace(test, output=_RUNNERS_FRAME.sub("", text).replace(prefix, ""), raised_in=raised_in)
    test = replace(test, failed_by="assertion" if test.message.startswith("AssertionError") else _error_in(test))
    if any(words in test.message for words in _UNEXPECTED_PASS):
        return replace(test, cause="unexpected_pass")
    missing = _missing(test.message)
    return replace(test, cause="missing_module", missing=missing) if missing else test


def _error_in(test: TestResult) -> Literal["", "error"]:
    """Snapshots and some libraries assert with a plain `Error`, so that alone shows no crash."""
    return "error" if re.match(r"(Type|Reference|Range|Syntax)Error\b", test.message) else ""


def _one_line(text: str) -> str:
    """Jest puts the values on later lines, and does not call a failed `expect` an assertion."""
    lines = [line.strip() for line in text.splitlines() if line.strip()][:_LINES_OF_A_MESSAGE]
    return re.sub(r"^(Error: )?(?=expect\()", "AssertionError: ", " ".join(lines))


def _missing(message: str) -> str:
    """A package's name, or a file's path from the project's folder without its suffix."""
    if not (found := _MISSING.search(message)):
        return ""
    name, importer = found[1], found[2]
    if name.startswith("."):
        path = paths.join(paths.parent(importer), name) if importer else ""
        return path.rpartition(".")[0] if path.endswith(SOURCE_SUFFIXES) else path
    package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
    return package if is_a_package_name(package) else ""

"""Find the ignored files and folders that a checkout could be given, and where the base's code or its runs name them.

Only what the base both ignores and names is offered, so work that was kept out of git stays out of the runs. What only
this clone ignores is offered to tests that skip, and to no red one. The cost is one search of the base. No folder is
entered unless something names it, and none is walked to its end if it is too large to copy.
"""

import itertools
import os
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from truegreen.engine.carried_files import ABSENT, BUILDS, missed_by
from truegreen.engine.derived_files import CODE, Derivations, IgnoredEntry, is_of_the_tests
from truegreen.engine.request import Context
from truegreen.engine.suites import Plan
from truegreen.git.ignored import IgnoredFiles, ignored_by, is_a_tools
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.runs import Run
from truegreen.runners.scripts import spelled_out

_MOST_FILES, _MOST_BYTES = 2000, 64 << 20  # of a folder that nobody asked us to copy
_MOST_ENTRIES = 500
_OUTPUT = re.compile(
    r"(?i)[._]*(logs?|te?mp|outputs?|results|test-results|reports?|caches?|coverage|htmlcov|nyc_output|idea|vscode)"
    r"|.*\.(log|tmp|pid|prof|bak|orig|swp|pyc|tsbuildinfo)"
)
_BUILT_BY_THE_RUNNER = {"target": "Cargo.toml pom.xml", "build": "build.gradle build.gradle.kts"}
_MARKS_OF_A_TOOL = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_EMBEDS = re.compile(r"go:embed|include(_str|_bytes|_dir)?!|#\[(folder|path) ?=")
_ABOUT_A_PATH = re.compile(r"(?i)path|join|dir|folder|file|open|read|resolve|resource|glob|exist|stat|root| / |embed")
_LONGEST_LINE = 1000


def is_named_like_an_output(path: str) -> bool:
    return bool(_OUTPUT.fullmatch(paths.name(path)))


class IgnoredEntries:
    def __init__(
        self, context: Context, plan: Plan, ignored: IgnoredFiles, made_by_the_runner: Collection[str]
    ) -> None:
        self._context, self._plan, self._ignored, self._made = context, plan, ignored, made_by_the_runner
        self._root, self._base, self._derivations = ignored.root, context.base_tree, Derivations(context)
        self._entries: dict[str, IgnoredEntry] = {}

    def __getitem__(self, path: str) -> IgnoredEntry:
        if path not in self._entries:
            is_a_folder = os.path.isdir(self._root / path)
            inside = itertools.islice(self._ignored.under(path), _MOST_FILES + 1) if is_a_folder else [path]
            files = ((path, self._root / path) for path in inside)
            readable = {path: file for path, file in files if os.path.isfile(file) and os.access(file, os.R_OK)}
            self._entries[path] = IgnoredEntry(path, readable, self._derivations)
        return self._entries[path]

    def grouped(self, files: Mapping[str, Path]) -> list[IgnoredEntry]:
        """Files that are carried for another reason, by the ignored folder that holds each."""
        listed, groups = {path.rstrip("/") for path in self._ignored.listed}, dict[str, dict[str, Path]]()
        for path, file in files.items():
            groups.setdefault(next((f for f in (path, *paths.ancestors(path)) if f in listed), path), {})[path] = file
        return [IgnoredEntry(path, groups[path], self._derivations) for path in sorted(groups)]

    def is_too_large(self, entry: IgnoredEntry) -> bool:
        """A clone of another repository is never copied."""
        if len(entry.files) > _MOST_FILES or os.path.lexists(self._root / entry.path / ".git"):
            return True
        return entry.path not in entry.files and sum(f.stat().st_size for f in entry.files.values()) > _MOST_BYTES

    @cached_property
    def candidates(self) -> list[str]:
        listed = sorted((p for p in self._ignored.listed if "__pycache__" not in p), key=lambda p: p[:-1].count("/"))
        found = {path.rstrip("/") for path in listed[:_MOST_ENTRIES] if self._is_a_candidate(path)}
        shared = {path for path in found if self._ignores(self._base, path)}
        found -= {folder for path in shared for folder in paths.ancestors(path)} - shared  # they hold nothing else
        return sorted(path for path in found if found.isdisjoint(paths.ancestors(path)))

    @cached_property
    def named_by_the_tests(self) -> set[str]:
        """Or embedded by the code."""
        named = ((path, lines) for path, lines in self._mentions.items() if self._ignores(self._base, path))
        return {path for path, lines in named if self._is_wanted_at_once(path, lines)}

    def missed_by(self, baseline: Run, *, is_stuck: bool) -> Iterator[str]:
        """What may explain the base's failures and skips. `is_stuck` says that head's run has the same trouble."""
        skipped = [test for test in baseline.tests if test.outcome == "skipped" or test.skipped_parts]
        failures = (f"{test.message}\n{test.output}" for test in baseline.failures)
        said = "\n".join([baseline.log_tail, *failures, *(test.message for test in skipped)])
        absent = "\n".join(filter(ABSENT.search, said.splitlines()))
        files = missed_by(self._context, self._plan, baseline) if self.candidates else ()
        for path in self.candidates:
            if path in baseline.made and not any(paths.within(file, path) for file in files):
                continue
            name = re.compile(rf"(?<![\w-]){re.escape(paths.name(path))}(?![\w-])")
            users = {file for file, _ in self._mentions.get(path, ())}
            is_an_input = not is_named_like_an_output(path)
            is_missed = bool(name.search(said if users else absent)) and (is_stuck or is_an_input)
            is_missed |= is_stuck and (bool(users) or paths.name(path) == "go.work")
            is_missed &= self._ignores(self._base, path)
            if skipped and users and is_an_input:
                is_missed |= not self[path].is_derived or any(test.path in users for test in skipped)
            if is_missed and self._is_fit(path):
                yield path

    def _ignores(self, tree: Tree, path: str) -> bool:
        return ignored_by(tree, path + "/" * os.path.isdir(self._root / path))

    def _is_a_candidate(self, listed: str) -> bool:
        path, place, repository = listed.rstrip("/"), self._root / listed, self._context.repository
        manifests = (paths.join(paths.parent(path), name) for name in _BUILT_BY_THE_RUNNER.get(place.name, "").split())
        if is_a_tools(path) or path in self._made or path.endswith(BUILDS) or any(m in self._base for m in manifests):
            return False
        if not os.access(place, os.R_OK) or any(os.path.exists(place / name) for name in _MARKS_OF_A_TOOL):
            return False
        holds_ours = any(folder.is_relative_to(place) for folder in (*repository.worktrees, repository.home))
        is_newly_ignored = not self._ignores(self._base, path) and self._ignores(self._context.head, path)
        return not holds_ours and path not in self._context.head and not is_newly_ignored

    def _is_fit(self, path: str) -> bool:
        """A source file that somebody wrote belongs in git. A build may hold the answer from a later commit."""
        if self[path].is_derived:
            return not self._context.ancestry and not is_of_the_tests(paths.name(path))
        return not path.endswith(CODE)

    def _is_wanted_at_once(self, path: str, lines: list[tuple[str, str]]) -> bool:
        """A name such as `build` means many things, so a test must also name one of a build's files."""
        base, is_embedded = self._base, any(_EMBEDS.search(line) for _, line in lines)
        files = {file for file, _ in lines}
        tests = [f for f in files if is_of_the_tests(f) or (f.endswith(".rs") and "#[test]" in base.text(f))]
        if not (is_embedded or tests) or (is_named_like_an_output(path) and not is_embedded) or not self._is_fit(path):
            return False
        if not self[path].is_derived:
            return True
        if self._plan.terms.build or paths.name(path) in spelled_out(self._plan.project(base)):
            return False  # the command may make it
        names = set(map(paths.name, self[path].files))
        return is_embedded or any(name in base.text(test) for test in tests for name in names)

    @cached_property
    def _mentions(self) -> dict[str, list[tuple[str, str]]]:
        """For each candidate, the lines of the base's code that name it as a path, each after its file."""
        names = self._by_name()
        any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        as_a_path = re.compile(rf"""(?:["'`/:]|embed(?: \S+)*? )({any_name})(?=/|["'`](?![\]:])|\s*$)""")
        found: dict[str, list[tuple[str, str]]] = {}
        for file, line in self._base.lines_with(names, *(f"*{end}" for end in self._plan.runner.source_suffixes)):
            for match in as_a_path.finditer(line[:_LONGEST_LINE]) if self._is_in_reach(file) else ():
                around = line[match.start() : match.end() + 1]
                for path in names[match[1]] if "/" in around or "." in around or _ABOUT_A_PATH.search(line) else ():
                    folder = paths.name(paths.parent(path))
                    if not match[1].startswith("*") or folder in file or folder in self._base.text(file):
                        found.setdefault(path, []).append((file, line))
        return found

    def _is_in_reach(self, file: str) -> bool:
        """Another suite's tests say nothing about this one's."""
        return self._plan.is_home_to(file) or not is_of_the_tests(file)

    def _by_name(self) -> dict[str, list[str]]:
        """Code may also reach a file by a glob, or by listing a folder of data."""
        names: dict[str, list[str]] = {}
        with_code = {"", *(folder for p in self._base.entries if p.endswith(CODE) for folder in paths.ancestors(p))}
        for path in self.candidates:
            suffix = os.path.splitext(path)[1]
            globs = [f"*{suffix}"] if suffix and suffix not in CODE and os.path.isfile(self._root / path) else []
            folders = [] if paths.parent(path) in with_code else [paths.name(paths.parent(path))]
            for name in (paths.name(path), *globs, *folders):
                names.setdefault(name, []).append(path)
        return names

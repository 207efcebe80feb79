"""Notice a failure that our own sandbox caused, by what the test said, and record that as its cause.

A cause never grants a pass. It turns blame into "could not measure" (`rules/sandbox.py`).
"""

import os
import re
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from truegreen.process import credentials, user_folders
from truegreen.process.access import ROOT, Rules, access_to
from truegreen.process.confinement import OWN_FOLDER, rules_for
from truegreen.process.sandbox import Sandbox, temporary_folders
from truegreen.records.contract import Suite
from truegreen.records.runs import Run, TestResult

# What the system says to a write or a read that a mechanism refuses, as each language passes it on.
_REFUSAL = re.compile(
    r"(?im)^.*(?:read-only ?file ?system|permission ?denied|operation not permitted|AccessDeniedException"
    r"|\bEROFS\b|\bEACCES\b|\bEPERM\b).*$"
)
# Rust names no path. These words are the system's own, whereas "permission denied" may be any application's.
_REFUSAL_WITHOUT_A_PATH = re.compile(r"(?i)read-only file system|\(os error (1|13)\)|Os \{ code: (1|13),")
# A store's path counts only in such a line. Elsewhere it may be the test's source, or a value that it compares.
_NOT_THERE = re.compile(
    r"(?im)^.*(?:no ?such ?file|not ?found|n[o']t exist|\bENOENT\b|denied|not permitted"
    r"|(?:could|can) ?not|unable to).*$"
)
_PATH = re.compile(r"""'(/[^']+)'|"(/[^"]+)"|(?<![\w./'"])(/[^\s:'",)]+)""")


class Denials:
    def __init__(self, sandbox: Sandbox | None, terms: Suite, run_folder: Path) -> None:
        self._sandbox, self._terms, self._run_folder = sandbox, terms, run_folder

    def explained(self, test: TestResult) -> TestResult:
        sandbox = self._sandbox
        if not sandbox or test.green or test.cause or not (said := f"{test.message}\n{test.output}".strip()):
            return test
        for store, place in self._places_of_stores.items():
            is_named = place.search(said) and (not test.red or any(map(place.search, _NOT_THERE.findall(said))))
            if is_named or (store.missed and re.search(store.missed, said)):
                return replace(test, cause="hidden_credentials", closed=store.name)
        if not sandbox.mechanism or not (refusals := _REFUSAL.findall(said)):
            return test
        named = ("".join(found) for line in refusals for found in _PATH.findall(line.replace("\0", " ")))
        paths = [Path(os.path.realpath(path)) for path in named]
        if closed := next(filter(self._is_closed, paths), None):
            return replace(test, cause="denied_path", closed=str(closed))
        is_nameless = sandbox.protects_user_files and not paths and _REFUSAL_WITHOUT_A_PATH.search(said)
        return replace(test, cause="denied_path") if is_nameless else test

    def went_too_far(self, run: Run) -> bool:
        """Whether Landlock denied head's code a new file in /tmp, only because something hidden lies there too."""
        if not self._sandbox or self._sandbox.mechanism != "landlock" or self._sandbox.protects_user_files:
            return False
        denied = [Path(test.closed) for test in run.tests if test.cause == "denied_path"]
        return any(path.is_relative_to(folder) for path in denied for folder in temporary_folders(os.environ))

    @cached_property
    def _rules(self) -> Rules:
        assert self._sandbox
        return rules_for(self._sandbox, os.environ)

    def _is_closed(self, path: Path) -> bool:
        """What the sandbox closes to every run, such as the repository, is closed on purpose, and excuses nothing."""
        assert self._sandbox
        if access_to(path, self._sandbox.rules()) != "write" or path.is_relative_to(self._run_folder):
            return False
        split = {above for place, access in self._rules.items() if access != "write" for above in place.parents}
        is_in_a_split_folder = self._sandbox.mechanism == "landlock" and _nearest_that_exists(path.parent) in split
        is_new_there = is_in_a_split_folder or (
            self._sandbox.mechanism == "landlock" and self._was_made_in(split, path)
        )
        return (is_new_there or access_to(path, self._rules) == "read") and _is_ours_to_write(path)

    def _was_made_in(self, split: set[Path], path: Path) -> bool:
        """Whether the path lies in a folder that this run made directly in a split one."""
        top = next((place for place in (path, *path.parents) if place.parent in split), ROOT)
        return os.path.exists(top) and top.stat().st_ctime_ns >= (self._run_folder / "stamp").stat().st_ctime_ns

    @cached_property
    def _places_of_stores(self) -> dict[credentials.Store, re.Pattern[str]]:
        """For each hidden store, the paths by which a run knows it."""
        if not self._sandbox or not self._sandbox.enforced:
            return {}
        home, signs = user_folders.homes(os.environ)[0], {}
        for store, places in credentials.closed_stores(self._terms.credentials, os.environ):
            inside = [path.relative_to(home) for path in places if path.is_relative_to(home)]
            starts = (Path("~"), Path(os.environ.get("HOME", "~")), self._run_folder / OWN_FOLDER / "home")
            names = [*places, *(start / path for start in starts for path in inside)]
            signs[store] = re.compile("|".join(rf"{re.escape(str(name))}(?![\w-])" for name in names))
        return signs


def _nearest_that_exists(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.exists(place))


def _is_ours_to_write(path: Path) -> bool:
    """Otherwise the test would have been refused without us too, or the path is a URL's."""
    return (place := _nearest_that_exists(path)) != ROOT and os.access(place, os.W_OK)

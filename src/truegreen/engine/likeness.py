"""Make a checkout behave like the user's folder: decide what it gets that git does not have.

From the start, it gets the folder's empty folders, the places beside it that its manifests name (`surroundings.py`),
and the ignored files and folders that the base's tests name or its code embeds. The last matters most where nothing
would fail without them, as a test that skips, or loops over no files, when its data is missing.

The first runs of head and the base may then show that something is still wrong, and both are made again:

    What the runs show                              What changes
    The base's run writes a file that it was given  It is an output, and an old one must not answer for the code
    A failure at the base names something ignored   It is added
    A test skips at the base                        Ignored data that the base's code names is added
    A test is red at both, or neither run finishes  Whatever the base's code names is added, inside or beside it
    The base cannot build what it was to build      The user's own build is copied after all
    Head is red, and holds the folder's own path    The checkout is shown at that path

`ignored_entries.py` finds the names, and `derived_files.py` says whether a build is copied or made anew. A folder that
is too large to copy is lent read-only.
"""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from truegreen.engine import surroundings
from truegreen.engine.additions import Additions
from truegreen.engine.carried_files import BUILDS
from truegreen.engine.derived_files import IgnoredEntry, Recipe, is_of_the_tests
from truegreen.engine.ignored_entries import IgnoredEntries, is_named_like_an_output
from truegreen.engine.request import Context
from truegreen.engine.suites import Plan
from truegreen.git.ignored import IgnoredFiles
from truegreen.process.sandbox import mechanism
from truegreen.records import paths
from truegreen.records.runs import Run, TestResult
from truegreen.runners.scripts import uses_containers


class Likeness:
    """What one suite's checkouts get. It changes as `learn_from` is shown runs."""

    def __init__(self, context: Context, plan: Plan, made_by_the_runner: Collection[str] = ()) -> None:
        self._context, self._plan, self._root = context, plan, context.repository.root
        self.ignored = IgnoredFiles(self._root)
        self._entries = IgnoredEntries(context, plan, self.ignored, made_by_the_runner)
        # What runs have shown:
        self._needed: set[str] = set()
        self._outputs: set[str] = set()
        self._green_with_outputs: set[str] = set()
        self._unbuildable: set[str] = set()
        self._outside: set[str] = set()
        self._at_own_path = False
        # What was last chosen:
        self._latest, self._given = Additions(), list[IgnoredEntry]()
        self.too_large: set[str] = set()

    def completed(
        self, usual: Mapping[str, Path], requested: Mapping[str, Path], *, is_built: bool
    ) -> tuple[dict[str, Path], Additions]:
        """All the files to carry, and the rest. `usual` are a convention's, or with `is_built` a set-up command's."""
        entries, has_a_build = self._entries, bool(self._plan.terms.build)
        settled = {*requested, *(usual if is_built else ())}
        named = (entries[path] for path in sorted(entries.named_by_the_tests | self._needed))
        chosen = {entry.path: entry for entry in named if settled.isdisjoint(entry.files)}
        others = entries.grouped({**({} if is_built else usual), **({} if has_a_build else requested)})
        carried, folders = {**usual, **requested}, set(self.ignored.empty_folders)
        lent, recipes, self._given = dict[str, Path](), dict[str, Recipe](), []
        for entry in (*(entry for entry in others if entry.path not in chosen), *chosen.values()):
            path, is_left_to_the_build = entry.path, has_a_build and entry.path not in self._needed
            recipe = None if is_left_to_the_build or path in self._unbuildable else entry.recipe
            if recipe or (is_left_to_the_build and entry.changed_sources):
                carried = {each: file for each, file in carried.items() if not paths.within(each, path)}
                recipes |= {path: recipe} if recipe else {}
                continue
            self._given.append(entry)
            if path not in chosen:
                continue
            if not entries.is_too_large(entry) or self._is_for_writing(entry):
                carried |= self._inputs_of(entry)
                folders |= {paths.parent(file) for file in entry.files.keys() - carried.keys()}
            elif self._plan.terms.contain and mechanism():
                lent[path] = self._root / path
            else:
                self.too_large.add(path)
        derived = (path for entry in self._given if entry.is_derived for path in entry.files if path in carried)
        given = [path for entry in self._given for path in entry.files if path in carried]
        holders = {folder for path in carried for folder in (path, *paths.ancestors(path))}
        self._latest = Additions(
            lent=lent,
            folders=tuple(sorted(folders - {""})),
            recipes=recipes,
            outside=tuple(sorted(surroundings.named_by_manifests(self._context, carried, self._outside))),
            at_own_path=self._at_own_path,
            derived=tuple(path for path in derived if not path.endswith(BUILDS)),
            watched=(*given, *(path for path in entries.candidates if path not in holders)),
        )
        return carried, self._latest

    def _is_for_writing(self, entry: IgnoredEntry) -> bool:
        return entry.path in self._needed and entry.path not in entry.files and is_named_like_an_output(entry.path)

    def _inputs_of(self, entry: IgnoredEntry) -> dict[str, Path]:
        """Of a folder such as `logs`, the tests need only that it is there."""
        if entry.path in self._needed:
            return {} if self._is_for_writing(entry) else dict(entry.files)
        return {path: file for path, file in entry.files.items() if path not in self._outputs}

    def learn_from(self, head_run: Run, baseline: Run) -> bool:
        """Whether the checkouts change, so that both runs must be made again."""
        before = self._state()
        self._unbuildable.update(baseline.unmade)
        if not baseline.unmade:
            self._tell_outputs_from_inputs(baseline)
            self._add_what_is_missed(head_run, baseline)
            self._at_own_path |= self._suspects(head_run, baseline) is not None and self._can_mount()
        return self._state() != before

    def _state(self) -> tuple[object, ...]:
        return len(self._needed), len(self._outputs), len(self._unbuildable), len(self._outside), self._at_own_path

    def _tell_outputs_from_inputs(self, baseline: Run) -> None:
        """A file that the base reads as well as writes, such as a database, comes back."""
        unproven = self._entries.named_by_the_tests - self._needed
        given = [entry for entry in self._given if entry.path in unproven and not entry.is_derived]
        green = {test.id for test in baseline.tests if test.green}
        if not self._outputs:
            self._outputs = {path for entry in given for path in entry.files.keys() & baseline.made}
            self._green_with_outputs = green
        elif self._green_with_outputs - green:
            self._needed |= {entry.path for entry in given if not self._outputs.isdisjoint(entry.files)}

    def _add_what_is_missed(self, head_run: Run, baseline: Run) -> None:
        is_stuck = _share_a_failure(head_run, baseline) or not (head_run.executed or baseline.executed)
        skipping = {test.path for test in baseline.tests if test.outcome == "skipped" or test.skipped_parts}
        if is_stuck or skipping or baseline.failures:
            given = {*self._latest.recipes, *(entry.path for entry in self._given)}
            self._needed |= set(self._entries.missed_by(baseline, is_stuck=is_stuck)) - given
        if is_stuck or skipping:
            named = surroundings.named_by_the_base(self._context, self._plan.folder, None if is_stuck else skipping)
            self._outside |= {path for path in named if not any(paths.within(path, o) for o in self._latest.outside)}

    def outdated(self, head_run: Run, baseline: Run) -> dict[str, tuple[str, ...]]:
        """The builds that were carried although they may not match, each with the sources in question.

        One that was made from head's sources is right for head. But it cannot show that a failure is the base's too.
        Native extensions are left to `carried_files.stale_builds`.
        """
        is_shared = baseline is not head_run and _share_a_failure(head_run, baseline)
        found = {
            entry.path: tuple(path for path in entry.changed_sources if is_shared or entry.is_older_than(path))
            for entry in self._given
            if entry.files.keys().isdisjoint(head_run.made) and not all(path.endswith(BUILDS) for path in entry.files)
        }
        return {path: sources for path, sources in found.items() if sources}

    def tied_to_the_path(self, head_run: Run, baseline: Run) -> dict[str, str]:
        """Where the checkout cannot be shown at the folder's own path: the red tests which that may explain."""
        if self._at_own_path or not (suspects := self._suspects(head_run, baseline)):
            return {}
        holds, red = surroundings.own_path_in(self._context).search, {test.id for test in baseline.failures}
        of_the_tests = [path for path in self._holders if is_of_the_tests(path)]
        tied = (t for t in suspects if holds(f"{t.message}\n{t.output}") or (of_the_tests and t.id in red))
        return {test.id: (of_the_tests or self._holders)[0] for test in tied}

    def _suspects(self, head_run: Run, baseline: Run) -> list[TestResult] | None:
        """None if the folder's own path explains nothing of head's run."""
        if (head_run.finished and not head_run.failures and not head_run.foreign) or not self._holders:
            return None
        is_new = any(change.path in self._holders for change in self._context.changes)
        green = {test.id for test in baseline.tests if test.green}
        suspects = [test for test in head_run.failures if is_new or test.id not in green]
        return suspects if suspects or head_run.foreign or not baseline.finished else None

    @cached_property
    def _holders(self) -> list[str]:
        return surroundings.holders_of_the_path(self._context)

    def _can_mount(self) -> bool:
        context, plan = self._context, self._plan
        if context.request.outer_sandbox or context.ancestry or uses_containers(plan.project(context.head)):
            return False
        is_apart = not context.repository.folder_for_runs.is_relative_to(self._root)
        return is_apart and plan.terms.contain and mechanism() == "bubblewrap"


def _share_a_failure(one: Run, other: Run) -> bool:
    return not {test.id for test in one.failures}.isdisjoint(test.id for test in other.failures)

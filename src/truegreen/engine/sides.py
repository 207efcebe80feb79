"""Gather the facts about each changed file, have `rules/sides.py` split the change, and build the crossed trees."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from truegreen.contract.globs import matching
from truegreen.engine.request import Context
from truegreen.engine.suites import Plan
from truegreen.git.links import Links
from truegreen.git.trees import Tree, TreeEntry
from truegreen.records import paths
from truegreen.records.runs import Run
from truegreen.records.sides import FileFacts, OutsideFile, Side, SideReason, Use
from truegreen.rules import sides
from truegreen.runners.protocol import BaseAndHead, Runner, Spliced
from truegreen.runners.splice import only_adds_definitions
from truegreen.runners.survey import Survey

_FILES_ASKED_BEHIND_A_LINK = 20

# Adds what a runner cannot know about a file: the contract's lists, and the other suites.
Amend = Callable[[str, FileFacts, Survey], FileFacts]


class SplitChange:
    """One runner's change, split. A file that the base has is described by the base's survey alone."""

    def __init__(self, runner: Runner, comparison: BaseAndHead, amend: Amend = lambda _, facts, __: facts) -> None:
        self._at_base = runner.survey()(comparison)
        self._at_head = runner.survey()(comparison, self._at_base)
        self._links = {survey: Links(survey.tree) for survey in (self._at_base, self._at_head)}
        self._amend, self._changed = amend, {change.path: change for change in comparison.changes}
        self._files: dict[str, FileFacts] = {}
        self.spliced: dict[str, Spliced] = {}
        self._gather()
        self.placements = self._decide()
        self._splice_again()

    def _gather(self) -> None:
        """The changed files, and in turn every file on whose side theirs depends."""
        wanted = list(self._changed)
        while wanted:
            if (path := wanted.pop()) and path not in self._files:
                file = self._files[path] = self._describe(path)
                wanted += [*(use.by for use in file.uses), file.renamed_from, file.shadows]

    def _decide(self) -> dict[str, sides.Placement]:
        placements = sides.split(self._files)
        return {path: placements[path] for path in self._changed}

    def _splice_again(self) -> None:
        tests = {path for path, placement in self.placements.items() if placement.side == "test"}
        again = self._at_base.splice_again(tests, self.spliced)
        for path, spliced in again.items():
            self._files[path] = replace(
                self._files[path], moved_with_package=path in tests, test_part="spliced" if spliced else "unchanged"
            )
            self.spliced |= {path: spliced} if spliced else {}
        extended = {path: user for path in tests if (user := self._extended_for(path))}
        for path, user in extended.items():
            self._files[path] = replace(self._files[path], extended_for=user)
            self.spliced[path] = Spliced(self._at_head.tree.read(path), self._at_head.tree.read(path))
        if again or extended:
            self.placements = self._decide()

    def _extended_for(self, path: str) -> str:
        """The changed product file that has begun to import this helper, if the helper only gained definitions."""
        file, base, head = self._files[path], self._at_base.tree, self._at_head.tree
        if file.kind != "source" or file.holds_tests or file.runner_role or self._changed[path].kind != "edited":
            return ""
        if not only_adds_definitions(base.text(path), head.text(path), ""):  # spares most files the search
            return ""
        changed = (use.by for use in self._at_head.importers(path) if use.by in self.placements)
        user = next((user for user in changed if self.placements[user].side != "test"), "")
        old_users = "\n".join(base.text(use.by) for use in self._at_base.importers(path)) if user else ""
        return user if only_adds_definitions(base.text(path), head.text(path), old_users) else ""

    def _describe(self, path: str) -> FileFacts:
        survey = self._at_base if path in self._at_base.tree else self._at_head
        file = self._amend(path, self._facts(survey, path), survey)
        if sides.settled(file):
            return file
        if survey is self._at_head and path in self._changed:
            shadows = next(iter(self._modules_of_the_base.get(_module(path), ())), "") if file.kind == "source" else ""
            file = replace(file, renamed_from=self._changed[path].renamed_from, shadows=shadows)
        if sides.depends_on_uses(file):
            file = replace(file, uses=self._uses(survey, path))
        split = survey.splice(path) if path in self._changed else None
        if isinstance(split, Spliced):
            self.spliced[path] = split
            return replace(file, test_part="spliced")
        return replace(file, test_part="whole" if split == "test" else split or "unchanged")

    def _facts(self, survey: Survey, path: str) -> FileFacts:
        """The runner may know a file only by a link to it. A link to a folder is like the data behind it."""
        file, links = survey.facts(path), self._links[survey]
        for linked in map(survey.facts, links.other_names(path)):
            file = replace(
                file,
                holds_tests=file.holds_tests or linked.holds_tests,
                runner_role=file.runner_role or linked.runner_role,
            )
        return replace(file, kind="data") if links.files_behind(path) else file

    def _uses(self, survey: Survey, path: str) -> tuple[Use, ...]:
        links = self._links[survey]
        names = [path, *links.other_names(path), *links.files_behind(path)[:_FILES_ASKED_BEHIND_A_LINK]]
        return tuple(replace(use, by=links.followed(use.by)) for name in names for use in survey.uses(name))

    @cached_property
    def _modules_of_the_base(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._at_base.tree.entries:
            if path.endswith(self._at_base.suffixes):
                found[_module(path)].append(path)
        return found


def _module(path: str) -> str:
    """`a.py` and `a/__init__.py` are imported by one name, and so are `a.js`, `a.ts` and `a/index.js`."""
    return re.sub(r"/(__init__|index)$", "", paths.join(paths.parent(path), paths.stem(path)))


class Sides:
    def __init__(self, context: Context, plan: Plan, runs: Sequence[Run]) -> None:
        self._context, self._plan = context, plan
        self._base, self._head = context.base_tree, context.head
        self._placements: Mapping[str, sides.Placement] = {}
        self._spliced: Mapping[str, Spliced] = {}
        if context.changes:
            command = next((run.command for run in runs if run.role == "baseline"), ())
            base = plan.project(self._base, command if self._is_another_command(command, runs) else ())
            comparison = BaseAndHead(base, plan.project(self._head), context.changes, runs)
            split = SplitChange(plan.runner, comparison, self._amend)
            self._placements, self._spliced = self._without_other_suites(split.placements, runs), split.spliced

    @staticmethod
    def _is_another_command(command: tuple[str, ...], runs: Sequence[Run]) -> bool:
        """The base is run with its usual command if it lacks a script that head's names."""
        return any(run.role == "claim" and run.command != command for run in runs)

    def count_as_code(self, changed: Sequence[str]) -> None:
        """Call this before reading any property, since those are cached."""
        listed = {path: sides.Placement("code", "contract") for path in changed if path in self._placements}
        self._placements = {**self._placements, **listed}

    def _amend(self, path: str, file: FileFacts, survey: Survey) -> FileFacts:
        terms, folder = self._plan.terms, self._context.contract_folder
        if matching(terms.code_side, folder, [path]):
            return replace(file, listed="code_side")
        if matching(terms.test_side, folder, [path]):
            return replace(file, listed="test_side")
        return replace(file, in_another_suites_tests=path in survey.loaded and path in self._tests_of_other_suites)

    @cached_property
    def _tests_of_other_suites(self) -> set[str]:
        tests = set()
        for other in self._plan.others:
            changes = [
                c for c in self._context.changes if other.is_home_to(c.path) and not self._plan.is_home_to(c.path)
            ]
            if changes:
                comparison = BaseAndHead(other.project(self._base), other.project(self._head), changes, ())
                placements = SplitChange(other.runner, comparison).placements
                tests |= {path for path, placement in placements.items() if placement.side == "test"}
        return tests

    def _without_other_suites(
        self, placements: Mapping[str, sides.Placement], runs: Sequence[Run]
    ) -> dict[str, sides.Placement]:
        is_known = bool(runs) and all(run.loaded is not None for run in runs)
        used = {path for run in runs for path in (*(run.loaded or ()), *(test.path for test in run.tests))}

        def is_elsewhere(path: str, placement: sides.Placement) -> bool:
            if self._plan.is_home_to(path):
                return False
            file = OutsideFile(
                was_loaded=path in used or (False if is_known else None),
                is_their_test=not is_known and path in self._tests_of_other_suites,
                named_like_our_tests=self._plan.runner.looks_like_a_test(path),
            )
            return sides.belongs_to_another_suite(placement, file)

        return {path: placement for path, placement in placements.items() if not is_elsewhere(path, placement)}

    @cached_property
    def of_each_change(self) -> dict[str, Side]:
        return {path: placement.side for path, placement in self._placements.items()}

    @cached_property
    def reasons(self) -> dict[str, SideReason]:
        return {path: SideReason(placement.reason, placement.by) for path, placement in self._placements.items()}

    @cached_property
    def pinned(self) -> Tree:
        """Head's code with the base's tests. Test-side files that head added are not in it."""
        return self._crossed(self._head, self._base, {path: split.pinned for path, split in self._spliced.items()})

    @cached_property
    def control(self) -> Tree:
        return self._crossed(self._base, self._head, {path: split.control for path, split in self._spliced.items()})

    def _crossed(self, code: Tree, tests: Tree, spliced: Mapping[str, bytes | None]) -> Tree:
        files: dict[str, TreeEntry | bytes | None] = {
            path: spliced[path] if side == "both" else tests.entries.get(path)
            for path, side in self.of_each_change.items()
            if side in ("test", "both")
        }
        return code.with_files(files) if files else code

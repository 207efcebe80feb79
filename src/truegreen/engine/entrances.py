"""Run `pinned` with a probe at each entrance to the changed code, to see which of the old tests meet the change.

The others need not run at the base (`verifier/experiments/short_baseline.py`), nor meet a planted fault. The probes
grant no pass: a test that the change left alone also has to pass in head's own run, and one that it edited is run again
without them (`verifier/experiments/overlap.py`).
"""

import re
from functools import cached_property

from msgspec.structs import replace

from truegreen.engine.checkout import PreparedCheckout
from truegreen.engine.reach import probed_run
from truegreen.engine.request import Context
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.suites import Plan
from truegreen.git.trees import Tree, differing
from truegreen.mutation.entrances import Entrances
from truegreen.mutation.source import Source
from truegreen.records import limits, paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import SHARED, Run

_MOST_FILES = 100
_PROSE = re.compile(r"\.(md|rst|adoc|pyi)$|(^|/)(CHANGE(S|LOG)|NEWS|HISTORY|AUTHORS)(\.txt)?$")


class WatchedEntrances:
    def __init__(self, context: Context, plan: Plan, pinned: Combination) -> None:
        self._base, self._runner, self.pinned = context.base_tree, plan.runner, pinned

    def run(self, checkout: PreparedCheckout) -> Run:
        if not (sites := [site for each in self._files.values() if each for site in each.sites]):
            return checkout.run(RunSpec(self.pinned))
        run, hits = probed_run(checkout, RunSpec(self.pinned), sites)
        labels = {label for each in hits.values() for label in each}
        named = self._runner.tests_labelled(labels, run.tests)
        entered = {test.id for tests in named.values() for test in tests}
        entered |= {SHARED for label in labels if not named.get(label)}
        return replace(run, tree=self.pinned.tree.id, chosen=None, entered=tuple(sorted(entered)))

    @cached_property
    def may_show_everything(self) -> bool:
        """Whether a test that passes no entrance may turn out to have met nothing of the change."""
        unseen = (path for path in self._in_doubt if path in self._base or not self._files[path])
        return any(each and each.sites for each in self._files.values()) and all(map(self._is_prose, unseen))

    def showed_everything(self, run: Run) -> bool:
        """A changed file that was not seen to load may have run where no probe reports, as in a browser."""
        if run.entered is None or SHARED in run.entered or run.loaded is None or not self.may_show_everything:
            return False
        edited = {path for path, each in self._files.items() if each and each.sites and path in self._base}
        used = {*run.loaded, *run.opened, *run.support, *run.test_files}
        return edited <= set(run.loaded) and used.isdisjoint(self._in_doubt)

    @cached_property
    def _files(self) -> dict[str, Entrances | None]:
        """Those in which the base and `pinned` differ. None for one that is no source, or is gone."""
        changed = differing(self._base, self.pinned.tree)
        return {path: self._entrances(path) if len(changed) <= _MOST_FILES else None for path in changed}

    def _entrances(self, path: str) -> Entrances | None:
        old, new = (self._source(tree, path) for tree in (self._base, self.pinned.tree))
        return Entrances(new, old, self._base.mentioning) if new and (old or path not in self._base) else None

    def _source(self, tree: Tree, path: str) -> Source | None:
        if not (path.endswith(self._runner.source_suffixes) and path in tree and tree.entries[path].mode[:3] == "100"):
            return None
        try:
            return Source.of(path, tree.read(path, limits.SOURCE))
        except CannotMeasure:
            return None

    @cached_property
    def _in_doubt(self) -> set[str]:
        """The files through which the change could reach a test by another way. A new module may hide an old one."""
        modules = {_module(path) for path in self._base.entries if path.endswith(self._runner.source_suffixes)}
        hiding = {path for path in self._files if path not in self._base and _module(path) in modules}
        return hiding | {path for path, each in self._files.items() if not (each and each.are_the_only_way_in)}

    def _is_prose(self, path: str) -> bool:
        return path in self.pinned.tree and bool(_PROSE.search(path))


def _module(path: str) -> str:
    return paths.name(paths.parent(path)) if paths.stem(path) in ("__init__", "index") else paths.stem(path)

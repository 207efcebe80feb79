"""The splicing that all compiled languages need, so that the crossed trees can be built."""

from truegreen.records import paths
from truegreen.runners.protocol import Spliced, Split
from truegreen.runners.splice import Crossing
from truegreen.runners.survey import Survey
from truegreen.workspace.trees import Tree


class CompiledSurvey(Survey):
    def splice_again(self, tests: set[str], spliced: dict[str, Spliced]) -> dict[str, Spliced | None]:
        """The base's tests follow a package that has moved."""
        moved: dict[str, Spliced | None] = {}
        for new, old in self.renamed_from.items():
            if old in tests and new in tests and self.lost_its_home(old):
                moved |= {old: None, new: Spliced(self.rehoused(old, new), None)}
        return moved

    def lost_its_home(self, path: str) -> bool:
        """Whether the package or module of a test file has moved, so that the file can only be built there."""
        raise NotImplementedError

    def rehoused(self, old: str, new: str) -> bytes | None:
        return self.base.read(old)

    def crossed(self, path: str, cross: Crossing) -> Split | None:
        """For a manifest. Without its code there is no file, and either side may need the other's dependencies."""
        old, new = self.base.read(path), self.head.read(path)
        try:
            pinned = None if new is None else cross(new, old or b"")
            control = None if old is None else cross(old, new or b"")
        except (ValueError, RecursionError):
            return "unsplit"
        return None if pinned == new and (control == old or new is None) else Spliced(pinned, control)


def home_of(path: str, manifest: str, tree: Tree) -> str | None:
    """The nearest folder above `path` that has this manifest."""
    return next((folder for folder in paths.ancestors(path) if paths.join(folder, manifest) in tree), None)

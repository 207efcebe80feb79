"""Find the trunk: the branch that work starts from and returns to, whatever it is called."""

from typing import NamedTuple

from truegreen.workspace import reflogs
from truegreen.workspace.ancestry import current_branch
from truegreen.workspace.repository import Repository

_USUAL_NAMES = ("main", "master", "trunk", "develop")
_RARER_NAMES = ("dev", "devel", "development", "default", "mainline")
_LOCAL = "refs/heads/"


class Branches(NamedTuple):
    """Full names. Each is empty where there is no such branch."""

    trunk: str  # its remote copy, if it has one
    current: str
    upstream: str

    @property
    def local_trunk(self) -> str:
        return self.trunk and _LOCAL + _short(self.trunk)

    def is_a_topic(self, branch: str) -> bool:
        return self.local_trunk not in ("", branch)


def find_branches(repository: Repository) -> Branches:
    layout = "--format=%(refname)%00%(symref)%00%(upstream)"
    lines = repository.git.text("for-each-ref", layout, "refs/heads", "refs/remotes").splitlines()
    rows = [line.split("\0") for line in lines]
    targets = {name: target for name, target, _ in rows}
    current = current_branch(repository)
    upstream = next((upstream for name, _, upstream in rows if name == current and upstream in targets), "")
    return Branches(_trunk(repository, targets, current), current, upstream)


def _trunk(repository: Repository, targets: dict[str, str], current: str) -> str:
    """Nearness is never a sign: the nearest branch is often a sibling or parent topic, with some of the work."""
    remotes = {name.split("/")[2] for name in targets if name.startswith("refs/remotes/")}
    prefixes = [f"refs/remotes/{remote}/" for remote in sorted(remotes, key=lambda r: (r != "origin", r))]

    def called(*names: str | None) -> str:
        spelled = (f"{prefix}{name}" for name in names if name for prefix in (*prefixes, _LOCAL))
        return next((name for name in spelled if name in targets), "")

    declared = (targets.get(f"{prefix}HEAD", "") for prefix in prefixes)
    if found := next((name for name in declared if name in targets), "") or called(*_USUAL_NAMES):
        return found
    births = _births(repository, [name for name in targets if name.startswith(_LOCAL)])
    first = [
        _short(name)
        for name, birth in births.items()
        if birth.action.startswith(("commit (initial)", "clone:", "initial pull"))
    ]
    related = (name for name in first if repository.git.ask("merge-base", "HEAD", _LOCAL + name))
    return (
        called(repository.git.ask("config", "init.defaultBranch"))
        or called(next(related, None), *_RARER_NAMES)
        or called(_oldest(births, current))
    )


def _births(repository: Repository, branches: list[str]) -> dict[str, reflogs.Move]:
    """The first line of each branch's reflog, oldest first. A branch keeps its reflog when it is renamed."""
    logs = {name: reflogs.moves(str(repository.common_folder), f"logs/{name}") for name in branches}
    return dict(sorted(((name, log[0]) for name, log in logs.items() if log), key=lambda birth: birth[1].time))


def _oldest(births: dict[str, reflogs.Move], current: str) -> str | None:
    """The oldest branch that was not cut from another local one, or else the oldest of all."""
    cut_from = {f"branch: Created from {name}" for branch in births for name in ("HEAD", branch, _short(branch))}
    ranked = sorted(births, key=lambda name: (births[name].action in cut_from, births[name].time, name == current))
    return _short(ranked[0]) if ranked else None


def _short(branch: str) -> str:
    """Without `refs/heads/`, or `refs/remotes/origin/`."""
    return branch.split("/", 3)[-1] if branch.startswith("refs/remotes/") else branch.removeprefix(_LOCAL)

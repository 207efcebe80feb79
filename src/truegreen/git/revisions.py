"""Choose what is judged, and what git alone says it is judged against.

The usual base is the merge base with the trunk: the branch that work starts from and returns to, whatever it is called.
Open findings can hold the default base further back: `verifier/bases.py` adds that.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from truegreen.git import reflogs
from truegreen.git.ancestry import being_merged, current_branch, git_file, parents, rev_list
from truegreen.git.repository import Repository
from truegreen.git.snapshot import snapshot
from truegreen.git.trees import carried
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Base, Subject

_USUAL_NAMES = ("main", "master", "trunk", "develop")
_RARER_NAMES = ("dev", "devel", "development", "default", "mainline")
_LOCAL = "refs/heads/"
OUR_OWN = "in a commit that truegreen made and `git show` does not know"
_DEEPEN = "Run `git fetch --unshallow` (in GitHub Actions, set `fetch-depth: 0`), or name a base with --base."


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
    """The nearest branch is never taken for the trunk, since it is often a topic that has some of the work."""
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


def choose_subject(repository: Repository, revision: str | None) -> Subject:
    commit = snapshot(repository) if revision is None else repository.commit(revision)
    is_snapshot = revision is None and commit != repository.find_commit("HEAD")
    return Subject(commit, repository.tree_of(commit), is_snapshot, repository.title_of(commit))


def choose_base(repository: Repository, subject: Subject, revision: str | None) -> Base | None:
    """None only for a root commit."""
    given = revision is not None
    candidates = _given(repository, subject, revision) if revision is not None else _usual(repository, subject)
    for commit, chosen_as in candidates:
        if given or commit != subject.commit:
            return Base(commit, repository.tree_of(commit), chosen_as, _commits_since(repository, subject, commit))
    if b"\nparent " in repository.read(subject.commit).partition(b"\n\n")[0]:
        raise CannotMeasure("base.shallow", "This clone is too shallow to hold the commit's parent.", _DEEPEN)
    return None


def _last_commit(repository: Repository, subject: Subject) -> str:
    """Where to start a walk of the history. From a snapshot's fixed old date, git would walk all of it."""
    return (subject.snapshot and repository.find_commit(f"{subject.commit}^")) or subject.commit


def tips_of(repository: Repository, subject: Subject) -> list[str]:
    """The commits that the subject builds on. During a merge, the working tree builds on both sides."""
    return [_last_commit(repository, subject), *(being_merged(repository) if subject.snapshot else ())]


def with_the_trunks_picks(repository: Repository, subject: Subject, base: Base) -> Base:
    """While a cherry-pick or a rebase is stopped, the trunk's commits that it has copied are not the work."""
    stopped_at = [*git_file(repository, "CHERRY_PICK_HEAD")]
    if any((repository.git_folder / folder).is_dir() for folder in ("rebase-merge", "rebase-apply")):
        stopped_at += git_file(repository, "REBASE_HEAD")
    if not (subject.snapshot and stopped_at and (trunk := find_branches(repository).trunk)):
        return base
    options = ("--cherry-mark", "--right-only", "--no-merges", "--topo-order", "--reverse")
    marked = rev_list(repository, [f"{_last_commit(repository, subject)}...{trunk}"], [], *options)
    commit = base.commit
    for pick in (line[1:] for line in marked if line[0] == "=" or line[1:] in stopped_at):
        for parent in parents(repository, pick):
            commit = carried(repository, commit, parent, pick)
    if commit == base.commit:
        return base
    tree = repository.tree_of(commit)
    commit = repository.write_commit(tree, base.commit, "The base, with commits picked from the trunk")
    chosen_as = f"{base.chosen_as}, and the trunk's commits being picked, {OUR_OWN}"
    return replace(base, commit=commit, tree=tree, chosen_as=chosen_as)


def _commits_since(repository: Repository, subject: Subject, base: str) -> int:
    last = _last_commit(repository, subject)
    if base in (subject.commit, last):
        return int(base != subject.commit)
    return int(repository.git.text("rev-list", "--count", last, f"^{base}")) + (last != subject.commit)


def _given(repository: Repository, subject: Subject, revision: str) -> Iterator[tuple[str, str]]:
    """A branch that has moved on stands for the point where the work left it, as in a pull request."""
    commit = repository.commit(revision)
    may_be_a_branch = revision not in ("HEAD", commit)
    full_name = may_be_a_branch and repository.git.ask("rev-parse", "--symbolic-full-name", revision)
    if full_name and full_name.startswith(("refs/heads/", "refs/remotes/")):
        fork = _merge_base(repository, subject, commit, revision)
        if fork and fork not in (commit, subject.commit):
            yield fork, f"the merge base with {revision}"
    yield commit, "as given"


def _usual(repository: Repository, subject: Subject) -> Iterator[tuple[str, str]]:
    branches = find_branches(repository)
    for branch in filter(None, (branches.trunk, branches.upstream)):
        name = branch.split("/", 2)[2]
        if fork := _merge_base(repository, subject, branch, name):
            yield fork, f"the merge base with {name}"
    if parent := repository.find_commit(f"{subject.commit}^"):
        yield parent, "HEAD" if subject.snapshot else "the parent"


def _merge_base(repository: Repository, subject: Subject, other: str, name: str) -> str | None:
    """Given several commits after the first, git answers for an imagined merge of them."""
    fork = repository.git.ask("merge-base", other, *tips_of(repository, subject))
    if fork is None and repository.shallow:
        raise CannotMeasure("base.shallow", f"This clone is too shallow to show where the work left {name}.", _DEEPEN)
    return fork

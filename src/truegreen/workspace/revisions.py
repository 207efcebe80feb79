"""Choose what is judged, and what git alone says it is judged against.

Open findings can hold the default base further back: `verifier/bases.py` adds that.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Base, Subject
from truegreen.workspace.ancestry import being_merged, git_file, parents, rev_list
from truegreen.workspace.merging import carried
from truegreen.workspace.repository import Repository
from truegreen.workspace.snapshot import snapshot
from truegreen.workspace.trunk import find_branches

_DEEPEN = "Run `git fetch --unshallow` (in GitHub Actions, set `fetch-depth: 0`), or name a base with --base."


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


def last_commit(repository: Repository, subject: Subject) -> str:
    """Where to start a walk of the history. From a snapshot's fixed old date, git would walk all of it."""
    return (subject.snapshot and repository.find_commit(f"{subject.commit}^")) or subject.commit


def tips_of(repository: Repository, subject: Subject) -> list[str]:
    """The commits that the subject builds on. During a merge, the working tree builds on both sides."""
    return [last_commit(repository, subject), *(being_merged(repository) if subject.snapshot else ())]


def with_the_trunks_picks(repository: Repository, subject: Subject, base: Base) -> Base:
    """While a cherry-pick or a rebase is stopped, the trunk's commits that it has copied are not the work."""
    stopped_at = [*git_file(repository, "CHERRY_PICK_HEAD")]
    if any((repository.git_folder / folder).is_dir() for folder in ("rebase-merge", "rebase-apply")):
        stopped_at += git_file(repository, "REBASE_HEAD")
    if not (subject.snapshot and stopped_at and (trunk := find_branches(repository).trunk)):
        return base
    options = ("--cherry-mark", "--right-only", "--no-merges", "--topo-order", "--reverse")
    marked = rev_list(repository, [f"{last_commit(repository, subject)}...{trunk}"], [], *options)
    commit = base.commit
    for pick in (line[1:] for line in marked if line[0] == "=" or line[1:] in stopped_at):
        for parent in parents(repository, pick):
            commit = carried(repository, commit, parent, pick)
    if commit == base.commit:
        return base
    tree = repository.tree_of(commit)
    commit = repository.write_commit(tree, base.commit, "The base, with commits picked from the trunk")
    return replace(base, commit=commit, tree=tree, chosen_as=f"{base.chosen_as}, and the trunk's commits being picked")


def _commits_since(repository: Repository, subject: Subject, base: str) -> int:
    last = last_commit(repository, subject)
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

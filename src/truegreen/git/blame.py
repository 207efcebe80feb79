"""Find the lines that were written together with some others, as a test often is with the code that it checks."""

from collections.abc import Collection, Mapping

from truegreen.git.command import Git
from truegreen.git.repository import Repository

_COMMITS_BACK, _MOST_COMMITS, _MOST_FILES = 500, 5, 5


def written_with(
    repository: Repository, commit: str, lines: Mapping[str, Collection[int]], among: Collection[str]
) -> set[tuple[str, int]]:
    """The lines of the files `among` that come from the same recent commits as `lines`. Both count from 1."""
    # A partial clone must not fetch for a guess, and a failure here is no sign of a damaged store.
    git = Git(repository.root, {**repository.git.variables, "GIT_ALLOW_PROTOCOL": "none"})
    oldest = git.ask("rev-list", "--first-parent", f"--skip={_COMMITS_BACK}", "-1", commit)

    def origins(path: str) -> dict[int, str]:
        blamed = git.ask("blame", "-s", "-l", "--no-textconv", f"{oldest}..{commit}" if oldest else commit, "--", path)
        found = enumerate((line.partition(" ")[0] for line in (blamed or "").split("\n")), start=1)
        return {number: origin for number, origin in found if origin.isalnum()}  # an older line's begins with ^

    given = list(lines)[:_MOST_FILES]
    commits = dict.fromkeys(origin for path in given for n, origin in origins(path).items() if n in lines[path])
    listing = ("diff-tree", "-r", "-z", "--name-only", "--no-commit-id")
    touched = ((git.ask(*listing, each) or "").split("\0") for each in list(commits)[:_MOST_COMMITS])
    files = dict.fromkeys(path for paths in sorted(touched, key=len) for path in paths if path in among)
    return {(path, n) for path in list(files)[:_MOST_FILES] for n, origin in origins(path).items() if origin in commits}

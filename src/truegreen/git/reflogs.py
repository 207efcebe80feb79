"""Git's own notes of what was done in a clone, read from their files so that a hook need not start git."""

import os
import re

_MAKES_A_COMMIT = (
    r"(commit|cherry-pick|revert|am)\b(?!: fast-forward)"
    r"|.*?\((pick|reword|edit|squash|fixup|continue|merge)\):|.*: Merge made by"
)


class Move:
    """One line of a reflog: a ref was set to `commit`."""

    def __init__(self, line: str) -> None:
        about, _, self.action = line.partition("\t")
        words = about.split()
        is_whole = len(words) > 4 and words[-2].isdigit()
        self.commit, self.email = (words[1], words[-3].strip("<>")) if is_whole else ("", "")
        self.time = int(words[-2]) if is_whole else 0

    @property
    def makes_a_commit(self) -> bool:
        return bool(re.match(_MAKES_A_COMMIT, self.action))

    @property
    def is_a_push(self) -> bool:
        return self.action == "update by push"

    @property
    def is_a_fetch(self) -> bool:
        """Only meaningful in the reflog of a remote's branch."""
        return self.action.startswith(("fetch", "pull", "clone", "remote"))


def moves_in(data: bytes) -> list[Move]:
    return [move for move in map(Move, data.decode(errors="replace").split("\n")) if move.commit.strip("0")]


def moves(common_folder: str, name: str) -> list[Move]:
    """Oldest first. `name` is the file's path in the git folder, such as `logs/refs/heads/main`."""
    return moves_in(content(os.path.join(common_folder, name)))


def names(common_folder: str) -> list[str]:
    """The reflog of each worktree's HEAD, of each branch, and of each remote's branch."""
    worktrees = os.path.join(common_folder, "worktrees")
    linked = sorted(os.listdir(worktrees)) if os.path.isdir(worktrees) else []
    found = ["logs/HEAD", *(f"worktrees/{name}/logs/HEAD" for name in linked)]
    for kind in ("heads", "remotes"):
        for folder, _, files in os.walk(os.path.join(common_folder, "logs/refs", kind)):
            found += [os.path.join(folder, file)[len(common_folder) + 1 :] for file in files]
    return found


def is_of_a_remote(name: str) -> bool:
    return name.startswith("logs/refs/remotes/")


def content(path: str) -> bytes:
    """Empty where there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""

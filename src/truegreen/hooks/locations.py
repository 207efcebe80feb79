"""Where a hook is, and where its state lives, found without starting git."""

import hashlib
import json
import os

from truegreen.files.writing import write_whole
from truegreen.hooks.dialects import Payload


class Worktree:
    def __init__(self, root: str, common_folder: str, git_folder: str = "") -> None:
        self.root, self.common_folder, self.git_folder = root, common_folder, git_folder or common_folder
        self.id = short_hash(root)
        self.repository_id = short_hash(common_folder)

    @property
    def enrolment_file(self) -> str:
        """What `init` did in this repository."""
        return os.path.join(home(), "repositories", self.repository_id, "enrolment.json")

    @property
    def pause_file(self) -> str:
        return os.path.join(home(), "repositories", self.repository_id, "pause.json")

    def is_wired_for(self, agent: str) -> bool:
        return agent in read_json(self.enrolment_file).get("agents", ())


def worktree_at(folder: str) -> Worktree | None:
    folder = os.path.realpath(folder)
    while not os.path.exists(marker := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    own = os.path.join(folder, pointer(marker).removeprefix("gitdir: ") or ".git")
    common = os.path.join(own, pointer(os.path.join(own, "commondir")))
    return Worktree(folder, os.path.realpath(common), os.path.realpath(own))


def pointer(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(8192).rstrip(b"\r\n"))


def home() -> str:
    """The commands that `init` writes name it, which spares them the import."""
    if chosen := os.environ.get("TRUEGREEN_HOME"):
        return os.path.realpath(os.path.expanduser(chosen))
    from truegreen.files.state_folder import home_folder

    return str(home_folder())


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def read_json(path: str) -> Payload:
    """Empty where the file is missing or damaged."""
    try:
        with open(path, "rb") as file:
            value = json.load(file)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def write_json(path: str, value: Payload) -> None:
    write_whole(path, json.dumps(value).encode())

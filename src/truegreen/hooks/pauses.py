"""Switch the hooks off and on for a repository. Each switch is an entry in the ledger."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from truegreen.files.state_folder import home_folder
from truegreen.git.repository import Repository
from truegreen.hooks.locations import Worktree, read_json, write_json
from truegreen.ledger.database import Ledger
from truegreen.records.codec import encode

KIND = "pause"


class Switch(Struct, frozen=True):
    paused: bool
    reason: str = ""
    created: str = ""


def worktree_of(repository: Repository) -> Worktree:
    return Worktree(os.path.realpath(repository.root), str(repository.common_folder))


def paused_since(repository: Repository) -> str:
    return str(read_json(worktree_of(repository).pause_file).get("since", ""))


def switch(folder: Path, *, paused: bool, reason: str = "") -> bool:
    """False if the hooks were in that state already."""
    with Repository(folder.absolute(), home_folder()) as repository, Ledger(repository.home) as ledger:
        if bool(paused_since(repository)) == paused:
            return False
        commit, body = repository.find_commit("HEAD") or "", encode(Switch(paused, reason))
        tree = repository.tree_of(commit) if commit else ""
        entry = ledger.append(KIND, repository.id, commit, tree, summary=body, body=body)
        if paused:
            write_json(worktree_of(repository).pause_file, {"since": entry.created})
        else:
            os.unlink(worktree_of(repository).pause_file)
    return True


def switches(repository: Repository, ledger: Ledger, limit: int) -> list[Switch]:
    """Newest first."""
    entries = ledger.entries(KIND, repository.id, limit=limit)
    return [msgspec.structs.replace(msgspec.json.decode(e.summary, type=Switch), created=e.created) for e in entries]

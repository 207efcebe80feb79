"""A user's repository, opened so that every object we write lands in a store of our own."""

import copy
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from truegreen.files.spelling import real_path
from truegreen.files.state_folder import folder_for_checkouts, folder_for_runs
from truegreen.git.command import Git, GitFailed
from truegreen.git.object_store import ObjectStore, object_folder, store_name
from truegreen.records.errors import CannotMeasure
from truegreen.records.limits import Limit

# A fixed author and date make a commit's id depend on its tree and parent alone.
OUR_IDENTITY = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "truegreen"), ("EMAIL", "truegreen@invalid"), ("DATE", "946684800 +0000"))
}


class Repository:
    def __init__(self, start: Path, home: Path, *, is_git_folder: bool = False) -> None:
        """`is_git_folder` opens a submodule's history, whose working tree may be gone."""
        where = {"GIT_DIR": str(start), "GIT_WORK_TREE": str(start)} if is_git_folder else {}
        root, git_folder, common, shallow, self.object_format, prefix = _discover(Git(start, where))
        self.home = home
        self.root = Path(root)
        self.git_folder = Path(git_folder)
        self.common_folder = real_path(start / common)  # shared by all worktrees
        self.shallow = shallow == "true"
        self.prefix = prefix.rstrip("/")  # the folder that we were called from
        self.id = store_name(self.common_folder)
        if home.is_relative_to(self.root) and Git(self.root).ask("check-ignore", "-q", f"{home}/x") is None:
            raise CannotMeasure(
                "call.home",
                f"truegreen's state folder {home} lies inside the repository.",
                "Set TRUEGREEN_HOME to a folder outside it.",
            )
        self.store = ObjectStore(home, self.id, self.common_folder / "objects")
        self.objects = self.store.folder
        variables = {**where, "GIT_OBJECT_DIRECTORY": str(self.objects)}
        self.git = Git(self.root, variables, mend=self.store.mend_after_a_failure)
        self._reader: subprocess.Popen[bytes] | None = None
        self._reading = threading.Lock()

    @cached_property
    def folder_for_runs(self) -> Path:
        return folder_for_runs(self.home)

    @cached_property
    def own_folders(self) -> list[Path]:
        """The state folder, and the places to which parts of it have moved."""
        return list(dict.fromkeys([self.home, self.folder_for_runs, folder_for_checkouts(self.home)]))

    @cached_property
    def work_folder(self) -> Path:
        """Where this repository's runs have their checkouts."""
        return folder_for_checkouts(self.home) / "work" / self.id

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_reading()
        self.store.close()

    def _stop_reading(self) -> None:
        if self._reader:
            self._reader.kill()
            self._reader.communicate()
            self._reader = None

    @cached_property
    def worktrees(self) -> tuple[Path, ...]:
        """This worktree, then the main one, then the others."""
        if not (self.common_folder / "worktrees").is_dir():
            return (self.root,)
        lines = self.git.text("worktree", "list", "--porcelain").split("\n")
        listed = [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
        return tuple(dict.fromkeys([self.root, *(real_path(path) for path in listed if path.is_dir())]))

    def find_commit(self, revision: str) -> str | None:
        if revision.startswith(("-", "^")) or "\0" in revision:
            return None
        if re.fullmatch(r"HEAD|[0-9a-f]{40}\^?", revision):  # the usual questions need no process of their own
            found = self._look_up(f"{revision}^{{commit}}")
            return found[0] if found else None
        return self.git.ask("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")

    def commit(self, revision: str) -> str:
        if commit := self.find_commit(revision):
            return commit
        remedy = "Fetch it first: this clone is shallow." if self.shallow else "See `git log` for the names."
        if re.fullmatch(r"[0-9a-f]{7,64}", revision):
            remedy += " If it was a snapshot of uncommitted work, its files have expired, and only its record is kept."
        raise CannotMeasure("call.revision", f"{revision} is not a commit in this repository.", remedy)

    def tree_of(self, commit: str) -> str:
        return self.read(commit).split(maxsplit=2)[1].decode()

    def title_of(self, commit: str) -> str:
        return self.read(commit).partition(b"\n\n")[2].partition(b"\n")[0].decode(errors="replace")

    def read(self, object_id: str, limit: Limit | None = None, name: str = "") -> bytes:
        if found := self._look_up(object_id, limit, name):
            return found[1]
        raise GitFailed(["cat-file"], f"object {object_id} is missing")

    def _look_up(self, object_id: str, limit: Limit | None = None, name: str = "") -> tuple[str, bytes] | None:
        """The object's full id, and its content. Git calls a damaged object missing, or stops at it."""
        try:
            found = self._ask_reader(object_id, limit, name)
            if found or not self.store.has_a_file_for(object_id.partition("^")[0]):
                return found
        except GitFailed:
            self._stop_reading()
        self.store.mend_after_a_failure()
        return self._ask_reader(object_id, limit, name)

    def _ask_reader(self, object_id: str, limit: Limit | None, name: str) -> tuple[str, bytes] | None:
        with self._reading:
            self._reader = self._reader or self.git.start("cat-file", "--batch")
            questions, answers = self._reader.stdin, self._reader.stdout
            assert questions
            assert answers
            questions.write(object_id.encode() + b"\n")
            questions.flush()
            header = answers.readline().split()
            if len(header) == 2:
                return None
            if len(header) != 3:
                raise GitFailed(["cat-file"], f"object {object_id} is missing")
            if limit and int(header[2]) > limit.most:
                self._stop_reading()
                limit.check(int(header[2]), name)
            if len(content := answers.read(int(header[2]) + 1)) <= int(header[2]):
                raise GitFailed(["cat-file"], f"it stopped in the middle of object {object_id}")
            return header[0].decode(), content[:-1]

    def write_blob(self, content: bytes) -> str:
        with self.store.writing():
            return self.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)

    def write_commit(self, tree: str, parent: str | None, title: str) -> str:
        parents = ["-p", parent] if parent else []
        git = self.git.using("i18n.commitEncoding=UTF-8", **OUR_IDENTITY)
        with self.store.writing():
            return git.text("commit-tree", "--no-gpg-sign", *parents, "-m", title, tree)

    @contextmanager
    def scratch(self) -> Iterator[Self]:
        """The same repository, with a store for new objects that is thrown away afterwards."""
        with tempfile.TemporaryDirectory(prefix="tmp-store-", dir=self.objects) as folder:
            passing = copy.copy(self)
            passing.objects = object_folder(Path(folder), self.objects)
            passing.git = self.git.using(GIT_OBJECT_DIRECTORY=folder)
            passing._reader, passing._reading = None, threading.Lock()
            try:
                yield passing
            finally:
                passing._stop_reading()

    @contextmanager
    def private_index(self) -> Iterator[tuple[Git, Path]]:
        """Git with an index of our own. A split index would be written beside the user's."""
        with self.store.writing(), tempfile.TemporaryDirectory(prefix="tmp-index-", dir=self.objects) as folder:
            index = Path(folder, "index")
            settings = ("core.splitIndex=false", "core.untrackedCache=false", "index.sparse=false")
            yield self.git.using(*settings, "core.sparseCheckout=false", GIT_INDEX_FILE=str(index)), index


def _discover(git: Git) -> list[str]:
    questions = "--show-toplevel --absolute-git-dir --git-common-dir --is-shallow-repository"
    try:
        answer = git.text("rev-parse", *questions.split(), "--show-object-format", "--show-prefix")
    except GitFailed as error:
        if "dubious ownership" in error.complaint:
            problem = f"git does not trust {git.folder}, which belongs to another user."
            remedy = "If you do, run `git config --global --add safe.directory FOLDER` with the repository's folder."
            raise CannotMeasure("call.repository", problem, remedy) from error
        raise CannotMeasure(
            "call.repository",
            f"{git.folder} is not in a git working tree ({error.complaint}).",
            "Run truegreen inside the repository, or `git init` and commit first.",
        ) from error
    return answer.split("\n")

"""Keep a checkout's files between runs, so that git writes only those that the next tree changes.

A file is kept only if its content, mode and owner are still what git gave it. Times are not trusted for that, and
neither is the checkout's own `.git`: the index is a copy from before the run.

`benchmarks/caches.py` measures what this saves.
"""

import contextlib
import hashlib
import os
import shutil
import stat
from pathlib import Path

from truegreen.files.state_folder import private_folder
from truegreen.git.checkout import check_out
from truegreen.git.limited_history import Ancestry
from truegreen.git.trees import FILE_MODE, Tree
from truegreen.process import cleanup
from truegreen.records import paths
from truegreen.records.codec import digest

_FEWEST_FILES = 50  # below this, there is nothing to save
_PERMISSIONS = {FILE_MODE: 0o666, "100755": 0o777}


class CheckoutCache:
    """The kept files of one slot, in a folder that runs cannot reach."""

    def __init__(self, folder: Path, tree: Tree, checkout: Path) -> None:
        self._folder, self._tree, self._checkout = folder, tree, checkout
        self._files, self._index, self._label = folder / "files", folder / "index", folder / "label"
        self._new_folder: os.stat_result | None = None  # how a folder looks that nobody has touched

    def check_out(self, ancestry: Ancestry | None = None) -> list[str]:
        if len(self._tree.entries) < _FEWEST_FILES:
            return check_out(self._tree, self._checkout, ancestry)
        self._checkout.mkdir(parents=True)
        self._new_folder = self._checkout.lstat()
        self._take_kept_files()
        unavailable = check_out(self._tree, self._checkout, ancestry)
        shutil.copy2(self._checkout / ".git/index", self._index)  # by its time, git knows which file times to trust
        return unavailable

    def put_back(self) -> None:
        """After the run's last process has ended. Whatever goes wrong here costs only the speed-up."""
        with contextlib.suppress(OSError, RecursionError):
            if self._new_folder and self._is_untouched(self._checkout.lstat()) and self._sift(""):
                self._checkout.rename(self._files)
                self._label.write_text(self._conditions())

    def _take_kept_files(self) -> None:
        private_folder(self._folder)
        fits = self._label.is_file() and self._label.read_text(errors="replace") == self._conditions()
        self._label.unlink(missing_ok=True)
        if fits and self._files.is_dir() and self._index.is_file():
            self._files.rename(self._checkout)
            (self._checkout / ".git").mkdir()
            self._index.rename(self._checkout / ".git/index")
        cleanup.remove(str(self._files))

    def _conditions(self) -> str:
        """What decides, besides a file's own entry, how git writes it."""
        assert self._new_folder
        rules = {path: entry for path, entry in self._tree.entries.items() if path.endswith(".gitattributes")}
        return digest([rules, _mode_and_owner(self._new_folder)])

    def _sift(self, folder: str) -> bool:
        """Remove all that the tree does not have in just this form. Says whether anything is left."""
        is_left = False
        with os.scandir(self._checkout / folder) as listing:
            entries = list(listing)
        for entry in entries:
            path, status = paths.join(folder, entry.name), entry.stat(follow_symlinks=False)
            if not stat.S_ISDIR(status.st_mode):
                if not (is_kept := self._is_as_committed(path, status)):
                    os.unlink(entry.path)
            elif not (is_kept := self._is_untouched(status) and self._sift(path)):
                shutil.rmtree(entry.path)
            is_left |= is_kept
        return is_left

    def _is_untouched(self, folder: os.stat_result) -> bool:
        return self._new_folder is not None and _mode_and_owner(folder) == _mode_and_owner(self._new_folder)

    def _is_as_committed(self, path: str, status: os.stat_result) -> bool:
        assert self._new_folder
        entry, (mode, *owner) = self._tree.entries.get(path), _mode_and_owner(self._new_folder)
        if entry is None or entry.mode not in _PERMISSIONS or status.st_nlink != 1:
            return False
        if _mode_and_owner(status) != (stat.S_IFREG | mode & _PERMISSIONS[entry.mode], *owner):
            return False
        hashed = hashlib.new(self._tree.repository.object_format, b"blob %d\0" % status.st_size)
        with open(f"{self._checkout}/{path}", "rb", buffering=0) as file:
            while chunk := file.read(min(status.st_size + 1, 1 << 20)):
                hashed.update(chunk)
        return hashed.hexdigest() == entry.object_id


def _mode_and_owner(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_mode, status.st_uid, status.st_gid

"""Give a private run a Go build cache of its own that is not cold.

The cache is 256 folders of files that are named by a hash of their inputs or content. Go rebuilds whatever is
missing, so any part of a cache is a cache too.
"""

import contextlib
import os
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

# Go renews an entry's time when it uses the entry, and the run of the visible tests has come just before.
_RECENT_SECONDS = 24 * 3600


def link_entries(warm: Iterable[Path], cache: Path) -> None:
    """For a run that may read `warm`. Whatever it compiles anew has a new name, and so stays in `cache`."""
    since = time.time() - _RECENT_SECONDS
    for entry, place in (found for each in warm for found in _entries(each, cache)):
        with contextlib.suppress(OSError):
            if entry.stat().st_mtime > since:
                os.symlink(entry.path, place)


def copy_entries(warm: Path, cache: Path, *, not_naming: Collection[str]) -> None:
    """For a run that may not. Compiled code holds the paths of its sources, which tells the project's from the rest."""
    names = list(map(os.fsencode, not_naming))
    for entry, place in _entries(warm, cache):
        with contextlib.suppress(OSError):
            content = Path(entry.path).read_bytes()
            if not any(name in content for name in names):
                Path(place).write_bytes(content)


def _entries(warm: Path, cache: Path) -> Iterator[tuple[os.DirEntry[str], str]]:
    for folder in warm.glob("[0-9a-f][0-9a-f]/"):
        (cache / folder.name).mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError), os.scandir(folder) as listing:
            yield from ((entry, f"{cache}/{folder.name}/{entry.name}") for entry in listing)

"""Compare the installed files that a run loaded with what their installer recorded.

Each ecosystem's `installed.py` knows where its record is. This is what they share: a file that was found in order is
not read again while its size and change time, which no program can set back, stay the same. Where there is no record,
or it cannot be read, nothing is reported.
"""

import contextlib
import hashlib
import marshal
import os
import tarfile
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from truegreen.files.state_folder import private_folder
from truegreen.files.writing import write_whole
from truegreen.records.runs import AlteredFile

# A second edit within one tick of the file system's clock would keep the change time.
_TICK_NS = 50_000_000

PATCHES = (".patch", ".diff")

Compare = Callable[[list[str]], Iterable[AlteredFile]]


def altered_among(files: Iterable[str], compare: Compare, cache: Path) -> tuple[AlteredFile, ...]:
    """`compare` is asked about the files that are new or have changed. `cache` must be out of the tests' reach."""
    now, stamps = time.time_ns(), {}
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            if os.path.isfile(file):
                status = os.stat(file)
                stamps[file] = (status.st_ctime_ns, status.st_size, status.st_ino)
    if not stamps:
        return ()
    notes = private_folder(cache) / "installed-files"
    in_order = _read_notes(notes)
    if not (unknown := sorted(file for file, stamp in stamps.items() if in_order.get(file) != stamp)):
        return ()
    altered = tuple(sorted(set(compare(unknown))))
    for file in set(unknown) - {found.path for found in altered}:
        if stamps[file][0] < now - _TICK_NS:
            in_order[file] = stamps[file]
    write_whole(notes, marshal.dumps(in_order))  # an overlapping run may be reading them
    return altered


def _read_notes(notes: Path) -> dict[str, tuple[int, int, int]]:
    try:
        return dict(marshal.loads(notes.read_bytes()))
    except (OSError, EOFError, ValueError, TypeError):
        return {}


def content_of(file: str | Path) -> bytes:
    """Empty for a record that is not there."""
    try:
        return Path(file).read_bytes()
    except OSError:
        return b""


def digest_of(file: str | Path, algorithm: str) -> bytes | None:
    """None if the file cannot be read, or the algorithm is unknown."""
    try:
        with open(file, "rb") as content:
            return hashlib.file_digest(content, algorithm).digest()
    except (OSError, ValueError, TypeError):
        return None


def originals_in(tarball: Path, wanted: Collection[str]) -> dict[str, bytes]:
    """Some files of a package's tarball, by their path below its top folder. Nothing is unpacked to the disk."""
    try:
        return dict(_members(tarball, wanted))
    except (OSError, EOFError, tarfile.TarError, zlib.error):
        return {}


def _members(tarball: Path, wanted: Collection[str]) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(tarball) as archive:
        for member in archive:
            path = os.path.normpath(member.name.partition("/")[2])
            if path in wanted and member.isfile() and (content := archive.extractfile(member)):
                yield path, content.read()

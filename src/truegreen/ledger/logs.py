"""Run logs, compressed and named by the SHA-256 of their text."""

import gzip
import hashlib
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from truegreen.records.errors import CannotMeasure
from truegreen.workspace.home import private_folder

_PIECE_CHARACTERS = 1 << 16
_LONGEST_LINE = 1 << 20


def log_file(home: Path, sha256: str) -> Path:
    return home / "logs" / f"{sha256}.gz"


def save_log(home: Path, chunks: Iterable[bytes]) -> str:
    hashed = hashlib.sha256()
    with tempfile.NamedTemporaryFile(prefix="tmp-", dir=private_folder(home / "logs"), delete=False) as file:
        try:
            with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=1, filename="", mtime=0) as compressed:
                for chunk in chunks:
                    hashed.update(chunk)
                    compressed.write(chunk)
            file.flush()
            os.replace(file.name, log_file(home, hashed.hexdigest()))
        finally:
            Path(file.name).unlink(missing_ok=True)
    return hashed.hexdigest()


def read_log(home: Path, sha256: str) -> Iterator[str]:
    """In pieces that end where lines do, unless a line is endless."""
    try:
        with gzip.open(log_file(home, sha256), "rt", encoding="utf-8", errors="replace", newline="") as log:
            while piece := log.read(_PIECE_CHARACTERS):
                end = log.readline(_LONGEST_LINE)
                # Each piece is made printable alone, so two must not join into a command on one line.
                yield piece + end + "\n" * (len(end) == _LONGEST_LINE and not end.endswith("\n"))
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        problem = f"The log {sha256[:12]} is not on this machine any more."
        raise CannotMeasure("ledger.no_log", problem, "Run `truegreen verify --fresh` to make it again.") from error

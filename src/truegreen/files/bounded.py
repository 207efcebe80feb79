"""The one reader of outside input. It stops at the input's limit, and reads nothing of a file that is over it.

An OSError is left to the caller, who knows what the file was for. Hooks import this, so it imports next to nothing.
"""

from __future__ import annotations

import errno
import io
import os
import stat
import time

from truegreen.records.limits import Limit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

_CHUNK_BYTES = 1 << 16
_WRITER_SECONDS = 2.0


def read_file(file: str | os.PathLike[str], limit: Limit, name: str = "") -> bytes:
    with opened(file, limit, name) as stream:
        return _all_of(stream)


def read_text(file: str | os.PathLike[str], limit: Limit, name: str = "") -> str:
    """With plain line ends, and stray bytes replaced."""
    return io.TextIOWrapper(io.BytesIO(read_file(file, limit, name)), "utf-8", "replace").read()


def read_stream(stream: BinaryIO, limit: Limit, name: str) -> bytes:
    """For standard input, which stays open."""
    return _all_of(io.BufferedReader(_Bounded(io.FileIO(stream.fileno(), closefd=False), limit, name)))


def opened(file: str | os.PathLike[str], limit: Limit, name: str = "", *, start: int = 0) -> io.BufferedReader:
    # Opening a named pipe in the usual way waits for a writer, for ever.
    raw = io.FileIO(file, opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK))
    try:
        first = _once_written(raw) if stat.S_ISFIFO(os.fstat(raw.fileno()).st_mode) else b""
        os.set_blocking(raw.fileno(), True)
        if start:
            raw.seek(start)
        return io.BufferedReader(_Bounded(raw, limit, name or os.fspath(file), first), _CHUNK_BYTES)
    except BaseException:
        raw.close()
        raise


def _once_written(pipe: io.FileIO) -> bytes:
    """Its first byte, or nothing if a writer has it open and takes its time."""
    deadline = time.monotonic() + _WRITER_SECONDS
    while (first := pipe.read(1)) == b"":  # None means a writer, but no data yet
        if time.monotonic() > deadline:
            raise OSError(errno.ENXIO, "Nothing writes to this pipe", pipe.name)  # EPIPE would pass for a lost reader
        time.sleep(0.01)
    return first or b""


class _Bounded(io.RawIOBase):
    def __init__(self, raw: io.FileIO, limit: Limit, name: str, first: bytes = b"") -> None:
        self._raw, self._limit, self._name, self._first, self._size = raw, limit, name, first, 0
        status = os.fstat(raw.fileno())
        limit.check(status.st_size if stat.S_ISREG(status.st_mode) else 0, name)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._first or os.read(self._raw.fileno(), len(buffer))
        self._first, self._size = b"", self._size + len(data)
        self._limit.check(self._size, self._name, growing=True)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._raw.close()
        super().close()


def _all_of(stream: io.BufferedReader) -> bytes:
    """Unlike `read`, this never holds the data twice."""
    whole = io.BytesIO()
    while chunk := stream.read1(_CHUNK_BYTES):
        whole.write(chunk)
    return whole.getvalue()

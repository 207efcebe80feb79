"""Write a file so that a reader sees its old content or its new, and never a part.

Hooks import this, so it imports next to nothing.
"""

import contextlib
import io
import os
from collections.abc import Iterable, Iterator


def write_whole(
    path: str | os.PathLike[str], data: bytes | Iterable[bytes], *, mode: int = 0o600, durable: bool = False
) -> None:
    """A `durable` file also survives a power cut, which makes the write slower."""
    with draft_in(os.path.dirname(path)) as draft:
        os.fchmod(draft.fileno(), mode)
        draft.writelines([data] if isinstance(data, bytes) else data)
        publish(draft, path, durable=durable)


@contextlib.contextmanager
def draft_in(folder: str | os.PathLike[str]) -> Iterator[io.BufferedWriter]:
    """A new file, which is removed unless it is published. Pruning finds a killed writer's draft by its name."""
    make_folder(os.path.abspath(folder))
    path = os.path.join(folder, f"tmp-{os.urandom(6).hex()}")
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as draft:
            yield draft
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def publish(draft: io.BufferedWriter, path: str | os.PathLike[str], *, durable: bool = False) -> None:
    draft.flush()
    if durable:
        os.fsync(draft.fileno())
    os.replace(draft.name, path)


def make_folder(path: str) -> None:
    """It and its missing parents are for this user alone."""
    if not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        os.makedirs(path, mode=0o700, exist_ok=True)

"""truegreen's own git objects for one repository: snapshots, crossed trees and the files in them.

The store is `objects/REPOSITORY` in the state folder, and reads the user's objects through git's `alternates` file.
Git trusts whatever lies under an object's name. It does not write that object again, it prefers the file to the user's
sound copy, and it seldom checks the content. So a file that a crash left empty would block every later run, and one
with the wrong content would change what is tested. `mend` therefore checks each file against its name before git sees
it, and removes it if the two differ. The object then comes back in one of three ways:

- the user's repository has it too;
- the next snapshot or crossing writes it again;
- it is restored from `object-copies/`, where `keep_copies` put what cannot be made again, such as a session's base.

Nothing here starts git or reads the user's repository, which may have been moved or deleted.
"""

import contextlib
import hashlib
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from truegreen.files import locks
from truegreen.files.state_folder import private_folder
from truegreen.files.writing import write_whole
from truegreen.process import cleanup

OBJECTS, COPIES = "objects", "object-copies"
OPEN_LOCK = "objects-open.lock"  # shared by all who have a repository open
WRITING_LOCK = "objects-writing.lock"  # shared while objects are written, so that none is pruned just as it is reused

_CHUNK_BYTES = 1 << 20
_HASHES = {40: "sha1", 64: "sha256"}
_FAN_OUT = re.compile(r"[0-9a-f]{2}")
_REST_OF_AN_ID = re.compile(r"[0-9a-f]{38}|[0-9a-f]{62}")
_PACK_INDEX = re.compile(r"pack-([0-9a-f]{40}|[0-9a-f]{64})\.idx")
_SUBMODULE_MODE, _TREE_MODE = b"160000", b"40000"


class Link(NamedTuple):
    """What a commit or a tree refers to."""

    object_id: str
    is_file: bool = False
    is_submodule: bool = False


class ObjectStore:
    def __init__(self, home: Path, repository_id: str, users_objects: Path) -> None:
        self._home = private_folder(home)
        self._open = locks.hold(home / OPEN_LOCK, shared=True)
        self.folder = object_folder(home / OBJECTS / repository_id, users_objects)
        self._copies = home / COPIES / repository_id
        self._checked = self.folder / "info/checked"
        self._has_read_all = False
        self.mend()

    def close(self) -> None:
        self._open.close()

    def __del__(self) -> None:
        if hasattr(self, "_open"):
            self.close()

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with locks.hold(self._home / WRITING_LOCK, shared=True):
            yield

    def has_a_file_for(self, object_id: str) -> bool:
        return os.path.lexists(_loose_file(self.folder, object_id))

    def mend(self) -> bool:
        """Check each file that has changed since it was last found sound. Says whether anything was mended."""
        try:
            known = set(self._checked.read_bytes().splitlines())
        except OSError:
            _remove(self._checked)
            known = set()
        return self._mend_all_but(known)

    def mend_after_a_failure(self) -> bool:
        """A disk can damage a file and leave its size and times alone, so this reads all of them. Once is enough."""
        if self._has_read_all:
            return False
        self._has_read_all = True
        return self._mend_all_but(set())

    def _mend_all_but(self, known: set[bytes]) -> bool:
        sound, present, is_mended = set(), set(), False
        for name, files in self._contents():
            if (state := _state_of(name, files)) in known:
                sound.add(state)
            elif _is_sound_pack(*files) if len(files) > 1 else _is_sound(files[0], name):
                sound.add(state)
                self._note(state)
            else:
                is_mended = True
                if _state_of(name, files) == state:  # or another truegreen has replaced it meanwhile
                    for file in files:
                        _remove(file)
                continue
            present.add(name)
        if len(known - sound) > len(sound):
            with contextlib.suppress(OSError):
                write_whole(self._checked, [b"".join(state + b"\n" for state in sound)])
        for object_id, copy in loose_objects(self._copies):
            if object_id not in present:
                is_mended |= self._restore(object_id, copy)
        return is_mended

    def _contents(self) -> Iterator[tuple[str, list[str]]]:
        """Each loose object with its file, and each pack with its index and its data."""
        yield from ((object_id, [file]) for object_id, file in loose_objects(self.folder))
        yield from ((os.path.basename(index), [index, data]) for index, data in _packs(self.folder))

    def _note(self, state: bytes) -> None:
        """At once, so that a hook which is cut off in a large store has less to do the next time."""
        with contextlib.suppress(OSError), self._checked.open("ab") as checked:
            checked.write(state + b"\n")

    def _restore(self, object_id: str, copy: str) -> bool:
        with self.writing():
            if is_sound := _is_sound(copy, object_id):
                _copy(copy, _loose_file(self.folder, object_id))
            else:
                _remove(copy)
        return is_sound

    def keep_copies(self, commits: Iterable[str]) -> None:
        """Keep a second copy of each of our own objects in these commits, whose files may soon be gone from disk."""
        pending, seen = [(self.folder, Link(commit)) for commit in commits if commit], set()
        with self.writing():
            while pending:
                store, link = pending.pop()
                file = _loose_file(store, link.object_id)
                if link.is_submodule:
                    pending += [(other, Link(link.object_id)) for other in store.parent.iterdir()]
                elif file not in seen and os.path.isfile(file):
                    seen.add(file)
                    if not os.path.exists(copy := _loose_file(self._home / COPIES / store.name, link.object_id)):
                        _copy(str(file), copy)
                    pending += [] if link.is_file else [(store, inner) for inner in links_of(str(file), link.object_id)]


def object_folder(folder: Path, alternate: Path) -> Path:
    """Make a folder for git's objects that can also read those in `alternate`, or put it right."""
    for inner in (folder, folder / "info", folder / "pack"):
        if os.path.lexists(inner) and not inner.is_dir():
            _remove(inner)
        private_folder(inner)
    file, wanted = folder / "info/alternates", os.fsencode(alternate) + b"\n"
    if not (file.is_file() and os.access(file, os.R_OK) and file.read_bytes() == wanted):
        if file.is_dir():
            _remove(file)
        write_whole(file, [wanted])
    return folder


def store_name(common_folder: Path) -> str:
    """A repository's id, by which its store and its records are found."""
    return hashlib.sha256(os.fsencode(common_folder)).hexdigest()[:16]


def has_lost_its_repository(home: Path, repository_id: str) -> bool:
    """Whether it was moved or deleted. A damaged `alternates` file shows neither."""
    with contextlib.suppress(OSError):
        named = Path(os.fsdecode((home / OBJECTS / repository_id / "info/alternates").read_bytes()).removesuffix("\n"))
        return store_name(named.parent) == repository_id and not named.exists()
    return False


def loose_objects(folder: Path) -> Iterator[tuple[str, str]]:
    """Each id with its file. There may be 100,000, so no `Path` is made for them."""
    for first in filter(_FAN_OUT.fullmatch, _names_in(str(folder))):
        inner = f"{folder}/{first}"
        yield from ((first + rest, f"{inner}/{rest}") for rest in filter(_REST_OF_AN_ID.fullmatch, _names_in(inner)))


def _packs(folder: Path) -> Iterator[tuple[str, str]]:
    """Each index with its data. Git packs what a partial clone fetches, and a file over `core.bigFileThreshold`."""
    for name in filter(_PACK_INDEX.fullmatch, _names_in(f"{folder}/pack")):
        yield f"{folder}/pack/{name}", f"{folder}/pack/{name.removesuffix('.idx')}.pack"


def ids_in_pack(index: str) -> list[str]:
    """By version 2 of the index: 8 bytes of header, 256 running counts, and then the ids. See gitformat-pack(5)."""
    width = max(len(_pack_name(index)) // 2, 1)
    with contextlib.suppress(OSError, ValueError), _opened(index) as stream:
        data = stream.read()
        end = min(1032 + int.from_bytes(data[1028:1032]) * width, len(data))
        return [data[start : start + width].hex() for start in range(1032, end, width)]
    return []


def links_of(file: str, object_id: str) -> list[Link]:
    """A commit's tree and parents, or a tree's entries. A blob has none, and neither has a damaged file."""
    try:
        with _opened(file) as stream:
            pieces = _inflated(stream, 1 << 12)
            if not (start := next(pieces, b"")).startswith((b"commit ", b"tree ")):
                return []
            content = b"".join([start, *pieces]).partition(b"\0")[2]
    except (FileNotFoundError, PermissionError, ValueError, zlib.error):
        return []
    if start.startswith(b"commit "):
        named = re.findall(rb"(?m)^(?:tree|parent) ([0-9a-f]+)$", content.partition(b"\n\n")[0])
        return [Link(each.decode()) for each in named]
    entries = re.findall(rb"(?s)(\d+) [^\0]+\0(.{%d})" % (len(object_id) // 2), content)
    return [
        Link(raw.hex(), mode not in (_TREE_MODE, _SUBMODULE_MODE), mode == _SUBMODULE_MODE) for mode, raw in entries
    ]


def _is_sound(file: str, object_id: str) -> bool:
    def matches() -> bool:
        hashed = hashlib.new(_HASHES[len(object_id)])
        with _opened(file) as stream:
            for piece in _inflated(stream, _CHUNK_BYTES):
                hashed.update(piece)
        return hashed.hexdigest() == object_id

    return _holds(matches)


def _is_sound_pack(index: str, data: str) -> bool:
    """Each of the two files ends in its own digest, and the index has the data's just before that."""
    name = _pack_name(index)

    def last_two_digests(file: str) -> tuple[bytes, bytes]:
        hashed = hashlib.new(_HASHES[len(name)])
        width = hashed.digest_size
        with _opened(file) as stream:
            left = os.fstat(stream.fileno()).st_size - width
            if left < width:
                raise ValueError("too short")
            while left and (piece := stream.read(min(left, _CHUNK_BYTES))):
                hashed.update(piece)
                left -= len(piece)
            stream.seek(-2 * width, os.SEEK_END)
            before, own = stream.read(width), stream.read(width)
        if own != hashed.digest():
            raise ValueError("another digest")
        return before, own

    return _holds(lambda: last_two_digests(index)[0] == last_two_digests(data)[1])


def _holds(check: Callable[[], bool]) -> bool:
    """Any other OSError, such as too many open files, says nothing about the file."""
    try:
        return check()
    except (FileNotFoundError, PermissionError, ValueError, zlib.error):
        return False


def _opened(file: str) -> BinaryIO:
    if not stat.S_ISREG(os.lstat(file).st_mode):
        raise ValueError("not a regular file")
    return open(file, "rb")


def _inflated(stream: BinaryIO, most_bytes: int) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    while not inflater.eof:
        data = inflater.unconsumed_tail or stream.read(most_bytes)
        if piece := inflater.decompress(data, most_bytes):
            yield piece
        elif not data and not inflater.eof:
            raise ValueError("cut short")
    if inflater.unused_data or stream.read(1):
        raise ValueError("bytes after its end")


def _state_of(name: str, files: list[str]) -> bytes:
    """The change time moves with every write, and also whenever git reuses the object."""
    state = name
    for file in files:
        try:
            status = os.lstat(file)
        except FileNotFoundError:
            return b"missing"
        state += f" {status.st_size} {status.st_ctime_ns}"
    return state.encode()


def _pack_name(index: str) -> str:
    return os.path.basename(index).removeprefix("pack-").removesuffix(".idx")


def _loose_file(folder: Path, object_id: str) -> Path:
    return folder / object_id[:2] / object_id[2:]


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _copy(source: str, target: Path) -> None:
    with open(source, "rb") as stream:
        write_whole(target, iter(lambda: stream.read(_CHUNK_BYTES), b""))


def _remove(path: str | Path) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        cleanup.remove(str(path))
    else:
        Path(path).unlink(missing_ok=True)

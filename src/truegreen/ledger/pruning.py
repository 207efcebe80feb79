"""Keep the state folder within a size limit, and let snapshots expire. Records are never removed.

Logs, environments, caches, the object store and benches all count. What may go is put in one order, least recently
used first, and is removed until the rest fits. Benches are never in that order, and neither is a snapshot that
something needs (`stored_objects.py`). Any other snapshot also goes once it is old, since it may hold a secret, and
checkouts of it go with it.

Nothing is pruned while another truegreen has the ledger open. A hook works on the object store without the ledger, so
the hourly pruning spares what was used in the last hour, and pruning on request gives way to any open repository.
"""

import contextlib
import fnmatch
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from truegreen.files.locks import try_lock
from truegreen.files.state_folder import folder_for_checkouts, folder_for_runs
from truegreen.git.object_store import OBJECTS, OPEN_LOCK, WRITING_LOCK
from truegreen.ledger import stored_objects
from truegreen.ledger.stored_objects import Part, StoredObjects
from truegreen.process import cleanup
from truegreen.records.errors import CannotMeasure

IN_USE = "in-use.lock"  # shared by all who have the ledger open; pruning needs it alone
DEFAULT_LIMIT = "5GB"
_HOUR = 3600
_SNAPSHOT_SECONDS = 7 * 24 * _HOUR
_SESSION_SECONDS = 30 * 24 * _HOUR
_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
_SPARES = ("logs/*.gz", "environments/*/", "caches/*/", "exchange/*/")
_KEPT_BETWEEN_RUNS = "caches/*-own/checkout-*/"  # see `git/checkout_cache.py`
# What a killed truegreen leaves. Something else may be at work on a young one without the ledger.
_LEFTOVERS = ("logs/tmp-*", "work/*/[0-9]*/", "tmp/*")
_LEFTOVERS_IN_STORES = ("objects/*/tmp-*", "objects/*/*/tmp*", "object-copies/*/*/tmp*")
_LEFTOVER_AFTER_SECONDS = 24 * _HOUR


class Pruned(Struct, frozen=True, kw_only=True):
    """What `ledger prune --json` prints."""

    schema: int = 1
    removed: int
    freed_bytes: int
    kept_bytes: int
    limit_bytes: int
    bench_bytes: int = 0  # part of `kept_bytes`, as are the next
    snapshot_bytes: dict[str, int] = {}  # of the snapshots that were kept, by the reason why


class _Item(NamedTuple):
    paths: list[str]
    size: int
    used: float


class _Snapshots(NamedTuple):
    """The object store, by how readily each part goes. Each list is in the order of removal."""

    expired: list[_Item]
    spare: list[_Item]
    last_resort: list[_Item]
    needed_bytes: Counter[str]


def size_limit(given: str | None = None) -> int:
    text = given or os.environ.get("TRUEGREEN_MAX_SIZE") or DEFAULT_LIMIT
    if not (size := re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([KMGT])I?)?B?", text.strip().upper())):
        source = "--max-size" if given else "TRUEGREEN_MAX_SIZE"
        raise CannotMeasure("call.size", f"{source} is {text}, which is not a size.", "Write it as 500MB or 2GB.")
    return int(float(size[1]) * _UNITS[size[2] or ""])


def prune(home: Path, limit_bytes: int, *, spare_seconds: float = 0, all_snapshots: bool = False) -> Pruned | None:
    """None when another truegreen is at work. With nothing to spare, every snapshot that nothing needs goes."""
    with contextlib.ExitStack() as locks:
        for name in (IN_USE, WRITING_LOCK if spare_seconds else OPEN_LOCK):
            if not try_lock(locks.enter_context((home / name).open("ab"))):
                return None
        now = time.time()

        def older(items: Iterable[_Item], seconds: float) -> list[_Item]:
            return [item for item in items if not seconds or item.used < now - seconds]

        homes = dict.fromkeys([home, folder_for_runs(home), folder_for_checkouts(home)])
        to_remove = older((item for each in homes for item in _items(each, _LEFTOVERS)), _LEFTOVER_AFTER_SECONDS)
        to_remove += older(_items(home, _LEFTOVERS_IN_STORES), spare_seconds and _LEFTOVER_AFTER_SECONDS)
        snapshots = _snapshots(home, now, spare_seconds, all_snapshots)
        to_remove += snapshots.expired
        spares = [*snapshots.spare, *(item for each in homes for item in _items(each, _SPARES))]
        spares.sort(key=lambda item: item.used)
        bench_bytes = sum(item.size for item in _items(home, ("benches/*/*",)))
        kept = bench_bytes + snapshots.needed_bytes.total() + sum(i.size for i in (*spares, *snapshots.last_resort))
        kept_snapshots = snapshots.needed_bytes.copy()
        for item in spares:
            if kept > limit_bytes and older([item], spare_seconds):
                to_remove.append(item)
                kept -= item.size
        # Evidence may rest on these, so they go only on request, and do not make way for benches.
        too_much = 0 if spare_seconds else kept - limit_bytes - bench_bytes
        for item in snapshots.last_resort:
            if too_much > 0:
                to_remove.append(item)
                kept, too_much = kept - item.size, too_much - item.size
            else:
                kept_snapshots["perhaps_exported"] += item.size
        checkouts = _checkouts_of(home, {path for item in to_remove for path in item.paths})
        to_remove, kept = [*checkouts, *to_remove], kept - sum(item.size for item in checkouts)
        for path in (path for item in to_remove for path in item.paths):
            _remove(Path(path))
    return Pruned(
        removed=len(to_remove),
        freed_bytes=sum(item.size for item in to_remove),
        kept_bytes=kept,
        limit_bytes=limit_bytes,
        bench_bytes=bench_bytes,
        snapshot_bytes=dict(kept_snapshots),
    )


def prune_when_due(home: Path, limit_bytes: int) -> None:
    """Once an hour at most, sparing what was used in that hour. A failure to prune never changes a verdict."""
    stamp = home / "pruned"
    with contextlib.suppress(OSError):
        is_due = not stamp.exists() or abs(time.time() - stamp.stat().st_mtime) > _HOUR
        if is_due and prune(home, limit_bytes, spare_seconds=_HOUR):
            stamp.touch()


def _snapshots(home: Path, now: float, spare_seconds: float, forget_all: bool) -> _Snapshots:
    stored = StoredObjects(home)
    ended, reasons = _sessions(home, stored, now, forget_all)
    needs = (
        stored_objects.needs_of_the_ledger(home, stored)
        if stored and not forget_all
        else stored_objects.Needs({}, set())
    )
    newest_first = stored.newest_first()
    reasons = {**(needs.commits if needs else dict.fromkeys(newest_first, "unknown")), **reasons}
    doubtful = needs.last_resort if needs else set()
    if spare_seconds:  # a hook may be at work on a young one, and may not have noted it yet
        reasons = dict.fromkeys(stored.used_since(now - spare_seconds), "in_use") | reasons
    # The smallest last longest, so that as few as possible have to go.
    sizes = {part.name: part.size for part in stored.parts([*reasons, *sorted(doubtful)])} if doubtful else {}
    parts = stored.parts([*reasons, *sorted(doubtful, key=lambda name: sizes.get(name, 0)), *newest_first])
    found = _Snapshots(ended, [], [], Counter())
    for part in reversed(parts):
        if part.name in reasons:
            found.needed_bytes[reasons[part.name]] += part.size
        elif part.name in doubtful:
            found.last_resort.append(_as_item(part))
        elif part.name in stored.fetched or (spare_seconds and part.used > now - _SNAPSHOT_SECONDS):
            found.spare.append(_as_item(part))
        else:
            found.expired.append(_as_item(part))
    return found


def _sessions(home: Path, stored: StoredObjects, now: float, forget_all: bool) -> tuple[list[_Item], dict[str, str]]:
    """The sessions to remove, and the commits that the others need. No session outlives a snapshot that it names."""
    ended, commits = [], set[str]()
    for session in _items(home, ("sessions/*/",)):
        named = stored_objects.named_by_session(Path(session.paths[0]))
        if session.used < now - _SESSION_SECONDS or (forget_all and any(name in stored for name in named)):
            ended.append(session)
        else:
            commits |= named
    for baseline in () if forget_all else _items(home, ("baselines/*/",)):
        if baseline.used > now - _LEFTOVER_AFTER_SECONDS:
            commits |= stored_objects.named_by_unfinished_checks(Path(baseline.paths[0]))
    return ended, dict.fromkeys(sorted(commits), "session")


def _checkouts_of(home: Path, removed_paths: set[str]) -> list[_Item]:
    """Those that would keep the files of a removed snapshot. Files that are kept between runs do not name theirs."""
    objects = str(home / OBJECTS) + os.sep
    removed = {"".join(path.split(os.sep)[-2:]).encode() for path in removed_paths if path.startswith(objects)}
    if not removed:
        return []
    runs = folder_for_runs(home)
    heads = (head for head in runs.glob("environments/*/*/.git/HEAD") if head.is_file())
    built = [f"environments/{head.parents[2].name}/" for head in heads if head.read_bytes().strip() in removed]
    found = _items(runs, (*built, _KEPT_BETWEEN_RUNS))
    return [item for item in found if removed_paths.isdisjoint([item.paths[0], os.path.dirname(item.paths[0])])]


def _as_item(part: Part) -> _Item:
    return _Item(part.files, part.size, part.used)


def _items(home: Path, patterns: tuple[str, ...]) -> Iterator[_Item]:
    """There may be a log for each of 100,000 records, so no `Path` is made for them."""
    for pattern in patterns:
        folders, _, name = pattern.removesuffix("/").rpartition("/")
        for entry in _entries(home.glob(folders), name):
            if not entry.is_symlink() and (entry.is_dir() or not pattern.endswith("/")):
                status = entry.stat()
                size, used = status.st_size, status.st_mtime
                for inner in _statuses_below(entry.path) if entry.is_dir() else ():
                    size, used = size + inner.st_size, max(used, inner.st_mtime)
                yield _Item([entry.path], size, used)


def _entries(folders: Iterable[Path], name: str) -> Iterator["os.DirEntry[str]"]:
    matches = re.compile(fnmatch.translate(name)).match
    for folder in filter(Path.is_dir, folders):
        with os.scandir(folder) as entries:
            yield from (entry for entry in entries if matches(entry.name))


def _statuses_below(folder: str) -> Iterator[os.stat_result]:
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with contextlib.suppress(OSError):
                yield os.lstat(os.path.join(parent, name))


def _remove(path: Path) -> None:
    """A folder is renamed first, so that a half-removed environment is never taken for a whole one."""
    if path.is_dir():
        cleanup.remove(str(path.rename(path.with_name(f"{path.name[:16]}-{os.urandom(4).hex()}"))))
    else:
        path.unlink(missing_ok=True)

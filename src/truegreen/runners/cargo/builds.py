"""Keep Cargo's build folder warm without letting one tree's output stand in for another's.

Cargo takes a file for unchanged if it is older than the last build. So a file gets an old time only if the previous
run in this build folder had the very same content there; every other file is made new.

Probes and faults are built with lints off, which Cargo does not notice. So no other run reuses what those runs built.

A private run builds in a folder that is thrown away. It starts with a copy of the dependencies that an ordinary run
has built, and with nothing of the project's own packages.
"""

import contextlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from truegreen.files.stamps import file_sha256
from truegreen.files.state_folder import private_folder
from truegreen.git.checkout import exclude
from truegreen.records import paths
from truegreen.records.codec import digest
from truegreen.runners.cargo import manifests
from truegreen.runners.protocol import Job

_WITHOUT_LINTS = "without lints"  # a key in the notes, beside the files' paths


@contextlib.contextmanager
def build_folder(job: Job) -> Iterator[Path]:
    """One for each slot, since runs in different slots may overlap."""
    project = f"cargo-{digest(job.project.folder)[:6]}"
    place = f"{job.scratch}{job.mounted_at or ''}"  # Cargo does not build again when only the package's path is new
    name = f"{project}-{digest(place)[:6]}"
    folder, notes = job.cache / name, private_folder(job.own_cache) / f"{name}.json"
    if job.warm_cache:
        if idle := list(job.own_cache.glob(f"{project}-*.json")):  # a folder that is in use has no notes
            _copy_dependencies(job.warm_cache / max(idle, key=_time).stem, folder, job)
        _prepare(folder, job)
        yield folder
        return
    contents = {str(file): file_sha256(file) for file in _files(job.checkout)}
    for file in contents:
        os.utime(file, follow_symlinks=False)  # a checkout may hold files from an earlier one
    before = _take_notes(notes)
    if not before.pop(_WITHOUT_LINTS, None) or job.is_an_experiment:
        _date_back(contents, before)
    times = {file: _time(file) for file in contents}
    _prepare(folder, job)
    yield folder
    # A file that the run itself rewrote was built from other content than it had at the start.
    noted = {f: (contents[f] if _time(f) == times[f] else "", times[f]) for f in contents}
    notes.write_text(json.dumps(noted | ({_WITHOUT_LINTS: ("", 0)} if job.is_an_experiment else {})))


def _files(checkout: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(checkout):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (file for name in names if (file := Path(folder, name)).is_file())


def _take_notes(notes: Path) -> dict[str, tuple[str, int]]:
    """They are gone during the run, so that one which is killed leaves none."""
    try:
        return dict(json.loads(notes.read_text()))
    except (OSError, ValueError):
        return {}
    finally:
        notes.unlink(missing_ok=True)


def _date_back(contents: dict[str, str], before: dict[str, tuple[str, int]]) -> None:
    """Only after edits to source files: macros may read other files, or list a folder, without telling Cargo."""
    if contents.keys() != before.keys():
        return
    changed = {file for file in contents if before[file][0] != contents[file]}
    if all(file.endswith(".rs") and not os.path.islink(file) for file in changed):
        for file in contents.keys() - changed:
            os.utime(file, ns=(before[file][1], before[file][1]), follow_symlinks=False)


def _time(file: str | Path) -> int:
    return os.lstat(file).st_mtime_ns if os.path.lexists(file) else 0


def _prepare(folder: Path, job: Job) -> None:
    stamps = (*folder.glob("*/.fingerprint/*/dep-*"), *folder.glob("*/*/.fingerprint/*/dep-*"))
    if any(_time(stamp) > time.time_ns() for stamp in stamps):  # every source would look older than its output
        shutil.rmtree(folder)
    folder.mkdir(exist_ok=True)
    # Cargo links these again if this tree has them, but never removes one that it does not.
    for pattern in ("debug/[!.]*", "release/[!.]*", "*/examples/*"):
        for file in folder.glob(pattern):
            if file.is_file() and not re.search(r"-[0-9a-f]{16}\b", file.name):
                file.unlink()
    if not os.path.lexists(link := job.folder / "target") and job.folder.is_dir():  # for scripts that look there
        link.symlink_to(folder)
        exclude(job.checkout, str(link.relative_to(job.checkout)))


def _copy_dependencies(warm: Path, folder: Path, job: Job) -> None:
    """Cargo names a package's output after the package, or with the hash of its folder under `.fingerprint`."""
    tree = job.project.tree
    homes = [paths.parent(path) for path in tree.entries if paths.name(path) == "Cargo.toml"]
    homes = [home for home in homes if paths.join(home, ".cargo-checksum.json") not in tree]  # vendored
    own = {manifests.package_name(manifests.read(tree.text(paths.join(home, "Cargo.toml")))) for home in homes}
    units = (unit.name.rpartition("-") for unit in (*warm.glob("*/.fingerprint/*"), *warm.glob("*/*/.fingerprint/*")))
    hashes = {unit_hash for package, _, unit_hash in units if package not in own}

    def is_of_a_dependency(unit: Path) -> bool:
        return not hashes.isdisjoint(re.findall(r"-([0-9a-f]{16})\b", unit.name))

    try:
        for kind in (".fingerprint", "build", "deps"):
            for unit in filter(is_of_a_dependency, (*warm.glob(f"*/{kind}/*"), *warm.glob(f"*/*/{kind}/*"))):
                copy = private_folder(folder / unit.parent.relative_to(warm)) / unit.name
                if unit.is_dir() and not unit.is_symlink():
                    shutil.copytree(unit, copy, symlinks=True)
                else:
                    shutil.copy2(unit, copy, follow_symlinks=False)
    except OSError:  # it was pruned or rebuilt meanwhile, which costs only time
        shutil.rmtree(folder, ignore_errors=True)

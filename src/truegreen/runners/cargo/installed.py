"""Find the sources of built crates that differ from the `.crate` which Cargo unpacked them from.

Cargo checks that archive against Cargo.lock, and then trusts what it unpacked. A crate that `[patch]` takes from a
folder or from git has no archive, and is not checked. Cargo itself refuses to build a vendored crate that was edited.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from truegreen.records.runs import AlteredFile
from truegreen.runners.installed import altered_among, content_of, originals_in

_SUFFIX = ".rs"
_BUILD_SCRIPT = f"build{_SUFFIX}"
_NOT_BUILT = {"tests", "examples", "benches"}


def altered_files(messages: Iterable[Mapping[str, Any]], target: Path, cache: Path) -> tuple[AlteredFile, ...]:
    """`messages` are Cargo's own. What was built from an edited crate is removed from `target`, because Cargo
    would not build it again once the crate is restored."""
    built = {Path(message.get("manifest_path", "")).parent for message in messages}
    crates = {file: crate for crate in built if _is_unpacked(crate) for file in _sources(crate)}

    def compare(files: list[str]) -> Iterator[AlteredFile]:
        by_crate = defaultdict(list)
        for file in files:
            by_crate[crates[file]].append(os.path.relpath(file, crates[file]))
        for crate, inner in by_crate.items():
            remedy = f"Remove {crate}, and Cargo unpacks it again. To keep a patch, declare it under `[patch]`."
            yield from (AlteredFile(crate.name, str(crate / path), remedy) for path in _unlike(crate, inner))

    if altered := altered_among(crates, compare, cache):
        shutil.rmtree(target, ignore_errors=True)
    return altered


def _is_unpacked(crate: Path) -> bool:
    """Its place is `$CARGO_HOME/registry/src/INDEX/NAME-VERSION`."""
    return crate.parts[-4:-2] == ("registry", "src")


def _sources(crate: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(crate):
        if folder == str(crate):
            folders[:] = set(folders) - _NOT_BUILT
        yield from (f"{folder}/{name}" for name in names if name.endswith(_SUFFIX))


def _unlike(crate: Path, inner: list[str]) -> Iterator[str]:
    archive = crate.parents[2] / "cache" / crate.parent.name / f"{crate.name}.crate"
    originals = originals_in(archive, {_BUILD_SCRIPT, *inner})
    script = originals.get(_BUILD_SCRIPT, b"")
    for path in originals.keys() & inner:
        is_generated = (
            path != _BUILD_SCRIPT and os.fsencode(f'{Path(path).name}"') in script
        )  # it writes into its sources
        if not is_generated and content_of(crate / path) != originals[path]:
            yield path

"""Find the jars on the tests' class path that no longer match the `.sha1` which Maven downloaded with them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from truegreen.records.runs import AlteredFile
from truegreen.runners.installed import altered_among, content_of, digest_of


def altered_files(class_path: Iterable[Path], cache: Path) -> tuple[AlteredFile, ...]:
    return altered_among((str(entry) for entry in class_path if entry.suffix == ".jar"), _compare, cache)


def _compare(jars: list[str]) -> Iterator[AlteredFile]:
    for jar in map(Path, jars):
        recorded = re.search(rb"\b[0-9a-f]{40}\b", content_of(f"{jar}.sha1").lower())
        if (
            recorded
            and not _was_built_here(jar)
            and digest_of(jar, "sha1") not in (None, bytes.fromhex(recorded[0].decode()))
        ):
            remedy = f"Remove {jar.parent}, and Maven downloads it again."
            yield AlteredFile(f"{jar.parent.parent.name} {jar.parent.name}", str(jar), remedy)


def _was_built_here(jar: Path) -> bool:
    """`mvn install` replaces a downloaded jar, leaves its checksum, and notes the jar with no repository's name."""
    return os.fsencode(f"{jar.name}>=") in content_of(jar.with_name("_remote.repositories")).splitlines()

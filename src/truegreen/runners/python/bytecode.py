"""Spare each run the compiling that a working tree has done long ago.

Nothing that a run wrote is reused. Bytecode is compiled by us, from a checkout in which nothing has run
yet, and kept where tests cannot reach it. An earlier run only tells us which files are worth compiling.

`benchmarks/caches.py` measures what this saves.
"""

import contextlib
import json
import os
import re
import struct
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from truegreen.files.locks import hold
from truegreen.files.stamps import file_sha256
from truegreen.files.state_folder import private_folder
from truegreen.files.writing import write_whole
from truegreen.process import confinement
from truegreen.process.variables import inherit
from truegreen.records import paths
from truegreen.records.codec import digest
from truegreen.records.runs import Observation
from truegreen.runners.layout import in_any
from truegreen.runners.protocol import Job
from truegreen.runners.python.interpreter import PROBE_SOURCE, Interpreter
from truegreen.runners.python.source import looks_like_a_test
from truegreen.runners.scripts import spelled_out

_WORTH_COMPILING_BYTES = 50_000  # below this, starting the compiler costs more than it would ever save
_MOST_GUESSED_FILES, _MOST_GUESSED_BYTES = 1000, 3_000_000
_SECONDS_TO_COMPILE = 300
_TIME_STAMPED = b"\0\0\0\0"


class BytecodeCache:
    def __init__(self, job: Job, interpreter: Interpreter, *, rewrites_assertions: bool) -> None:
        self._job, self._interpreter, self._rewrites = job, interpreter, rewrites_assertions
        # Bytecode holds its source's path. It is kept with one that is alike for all slots, and as long as theirs.
        self._places = os.fsencode(job.checkout), os.fsencode(re.sub(r"[0-9]", "0", str(job.checkout)))
        place = [os.fsdecode(self._places[1]), job.project.folder]
        setting = [interpreter.executable, interpreter.version, interpreter.packages.get("pytest"), place]
        self._folder = job.own_cache / f"bytecode-{digest(setting)[:12]}"
        self._list = job.own_cache / f"bytecode-{digest([job.project.folder, rewrites_assertions])[:12]}.json"

    def lay_in(self, packages: Collection[str]) -> None:
        """`packages` are the paths of the project's own."""
        for path in self._job.project.tree.entries:
            if path.endswith(".pyc") and paths.name(paths.parent(path)) == "__pycache__":
                (self._job.checkout / path).unlink(missing_ok=True)  # Python may run it in place of the source
        if self._job.mounted_at or not (wanted := self._wanted(packages)):
            return
        # By what is on disk: git's attributes, or a held-out file, may make that differ from the tree.
        keys = {path: digest([path, file_sha256(self._job.checkout / path), wanted[path]])[:24] for path in wanted}
        if not (self._job.selection and (self._job.selection.tests or self._job.selection.files)):
            self._compile_what_is_missing(wanted, keys)
        compiled = self._compiled()
        for path, key in keys.items():
            if compiled.get(key, "").endswith(".pyc"):
                with contextlib.suppress(OSError):
                    _copy(self._folder / compiled[key], self._job.checkout / path, *self._places)

    def _compile_what_is_missing(self, wanted: Mapping[str, bool], keys: Mapping[str, str]) -> None:
        """Runs that start side by side have most files in common, so they take turns."""
        with hold(private_folder(self._folder) / "lock"):
            compiled = self._compiled()
            missing = [path for path in wanted if keys[path] not in compiled]
            if self._size(missing) >= _WORTH_COMPILING_BYTES:
                self._compile([(str(self._job.checkout / p), str(self._folder / keys[p]), wanted[p]) for p in missing])

    def note(self, seen: Observation) -> None:
        """Remember what a whole run loaded."""
        loaded = [path for path in seen.loaded or () if path.endswith(".py") and self._is_a_file(path)]
        if not self._job.selection and (self._list.exists() or self._size(loaded) >= _WORTH_COMPILING_BYTES):
            noted = {path: self._rewrites and path in seen.support for path in loaded}
            write_whole(self._list, json.dumps(noted).encode())

    def _wanted(self, packages: Collection[str]) -> dict[str, bool]:
        """Each file, and whether pytest rewrites its assertions."""
        try:
            noted = dict(json.loads(self._list.read_text()))
        except (OSError, ValueError):
            noted = self._guessed(packages)
        wanted = {path: rewritten for path, rewritten in noted.items() if self._is_a_file(path)}
        return {} if any(wanted.values()) and self._rewrites_in_another_way() else wanted

    def _guessed(self, packages: Collection[str]) -> dict[str, bool]:
        """Before any run. In a large project, a command may well load only a small part."""
        sources = [path for path in self._job.project.files if path.endswith(".py")]
        tests = {path for path in sources if looks_like_a_test(path) or paths.name(path) == "conftest.py"}
        likely = [path for path in sources if path in tests or in_any(path, packages)]
        if len(likely) > _MOST_GUESSED_FILES or not _WORTH_COMPILING_BYTES <= self._size(likely) <= _MOST_GUESSED_BYTES:
            return {}
        return {path: self._rewrites and path in tests for path in likely}

    def _rewrites_in_another_way(self) -> bool:
        project = self._job.project
        settings = (path for path in project.tree.entries if path.endswith((".toml", ".ini", ".cfg")))
        near = (path for path in settings if path.count("/") <= project.folder.count("/") + 2)
        return any("enable_assertion_pass_hook" in t for t in (spelled_out(project), *map(project.tree.text, near)))

    def _is_a_file(self, path: str) -> bool:
        entries = self._job.project.tree.entries
        is_plain = path in entries and entries[path].mode.startswith("100")
        return is_plain and paths.join(paths.parent(path), "__pycache__") not in entries

    def _size(self, files: list[str]) -> int:
        return sum(file.stat().st_size for path in files if (file := self._job.checkout / path).is_file())

    def _compiled(self) -> dict[str, str]:
        """By key. A file that does not compile without a warning is marked as refused."""
        names = os.listdir(private_folder(self._folder))
        return {name.partition(".")[0]: name for name in names if name.endswith((".pyc", ".refused"))}

    def _compile(self, files: list[tuple[str, str, bool]]) -> None:
        command = [self._interpreter.executable, "-I", "-S", "-B", str(PROBE_SOURCE / "precompile.py")]
        places = [place.hex() for place in self._places]
        given = json.dumps({"sites": self._interpreter.sites, "files": files, "places": places}).encode()
        variables, _ = inherit(lambda _: False)
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            confinement.ask(
                command, Path("/"), variables, timeout_seconds=_SECONDS_TO_COMPILE, given=given, writable=[self._folder]
            )


def _copy(compiled: Path, source: Path, own_place: bytes, kept_place: bytes) -> None:
    """Older versions of pytest check bytecode against the source's time, which is new in every checkout."""
    data = compiled.read_bytes().replace(kept_place, own_place)
    if data[4:8] == _TIME_STAMPED:
        data = data[:8] + struct.pack("<L", int(source.stat().st_mtime) & 0xFFFFFFFF) + data[12:]
    (source.parent / "__pycache__").mkdir(exist_ok=True)
    target = source.parent / "__pycache__" / f"{source.stem}.{compiled.name.partition('.')[2]}"
    try:
        with target.open("xb") as copy:
            copy.write(data)
    except OSError:
        target.unlink(missing_ok=True)  # half of it would fail the import
        raise

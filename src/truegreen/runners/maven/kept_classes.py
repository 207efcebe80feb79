"""Keep compiled classes between runs of the very same tree, which differ only in the fault that is switched on.

They are given back with a new time, so Maven finds nothing to compile. Where it thinks otherwise, it compiles them
again. Nothing that a test wrote is kept, and nothing serves another tree or a later verification.
"""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from truegreen.process import cleanup
from truegreen.records.codec import digest
from truegreen.runners.maven.modules import Module
from truegreen.runners.protocol import Job

_STATUS = "maven-status"  # the compiler's plugin writes to it last
_COMPILED = ("classes", "test-classes", "generated-sources/annotations", "generated-test-sources/test-annotations")
# With these, the compiler may run the project's own code, and so a fault.
_RUNS_IN_THE_COMPILER = ("AbstractProcessor", "javax.annotation.processing.Processor", "com.sun.source.util")


class KeptClasses:
    def __init__(self) -> None:
        self._trees: dict[Path, str] = {}  # for each slot's folder of classes, the tree that they were built from

    def give_back(self, job: Job, modules: Sequence[Module]) -> bool:
        """Not where the commit has files of its own in a build folder."""
        if not _may_keep(job) or self._trees.get(_folder(job)) != job.project.tree.id:
            return False
        if any(os.path.lexists(job.checkout / module.output) for module in modules):
            return False
        now = time.time_ns()
        for file in _files(_folder(job)):
            _copy(file, copy := job.checkout / file.relative_to(_folder(job)))
            os.utime(copy, ns=(now, now))
        return True

    def keep(self, job: Job, modules: Sequence[Module]) -> None:
        """After a build that succeeded."""
        tree = job.project.tree
        if not _may_keep(job) or any(tree.mentioning(name, "*.java") for name in _RUNS_IN_THE_COMPILER):
            return
        self._trees.pop(folder := _folder(job), None)
        cleanup.remove(str(folder))
        try:
            checkout = job.checkout.resolve()
            for file in (file for module in modules for file in _built(checkout / module.output)):
                _copy(file, folder / file.relative_to(checkout))
        except OSError:  # which costs only time
            return
        self._trees[folder] = tree.id


def _may_keep(job: Job) -> bool:
    return bool(job.selection and job.selection.is_a_trial) and not job.warm_cache


def _folder(job: Job) -> Path:
    return job.own_cache.resolve() / f"maven-classes-{digest([job.project.folder, str(job.scratch)])[:6]}"


def _built(output: Path) -> list[Path]:
    """Nothing if a class was written after the compiler had ended."""
    status = list(_files(output / _STATUS))
    ended = max((file.stat().st_mtime_ns for file in status), default=0)
    files = [file for name in _COMPILED for file in _files(output / name)]
    later = {file for file in files if file.stat().st_mtime_ns > ended}
    return [] if any(file.suffix == ".class" for file in later) else [*status, *(set(files) - later)]


def _files(folder: Path) -> Iterator[Path]:
    """A link is not followed, since a run may have left one to any file."""
    for parent, _, names in os.walk(folder) if folder.resolve() == folder else ():
        yield from (file for name in names if (file := Path(parent, name)).is_file() and not file.is_symlink())


def _copy(file: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, to)

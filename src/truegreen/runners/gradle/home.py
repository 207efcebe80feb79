"""Give each run a Gradle home of its own, which starts with what earlier runs downloaded and compiled.

The user's home will not do. Its daemons are the user's, and it is the only place for an init script that reaches
Gradle through any wrapper. Its caches cannot be shared either: Gradle asks for a lock through a local port, where an
isolated run would never be heard. So the user's downloads are only read, and ours are copied for each run:

    kept by us  --copied-->  the run's home  --moved back, unless the run had a fault or held-out tests-->  kept by us
"""

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from truegreen.files import locks
from truegreen.files.state_folder import private_folder
from truegreen.process.user_folders import places_of
from truegreen.runners.protocol import Job

_KEPT = ("caches", "wrapper", "jdks")


def of_the_user(variables: Mapping[str, str]) -> Path | None:
    """Java goes by the passwd entry's home, whatever HOME says."""
    places = places_of("$GRADLE_USER_HOME", variables) or reversed(places_of("~/.gradle", variables))
    return next(filter(os.path.isdir, places), None)


def make(job: Job) -> Path:
    home, kept = private_folder(job.scratch / "gradle-home"), private_folder(job.own_cache / "gradle")

    def copy(source: str, target: str) -> None:
        """Gradle never rewrites a jar. But through a hard link, a run could pass on what it has to keep secret."""
        with contextlib.suppress(OSError):
            if source.endswith(".jar") and not job.warm_cache:
                return os.link(source, target)
        shutil.copy2(source, target)
        return None

    with locks.hold(kept / "lock", shared=True):
        for part in _KEPT:
            try:
                shutil.copytree(kept / part, home / part, symlinks=True, copy_function=copy)
            except OSError:  # it was never made, or was pruned meanwhile, which costs only time
                shutil.rmtree(home / part, ignore_errors=True)
    (script := home / "init.d/truegreen.gradle").parent.mkdir()
    shutil.copyfile(Path(__file__).parent / "inside/watch.gradle", script)
    return home


def keep(home: Path, job: Job) -> None:
    """For a run that ended by itself."""
    if job.warm_cache or (job.selection and job.selection.is_a_trial) or home.is_symlink():
        return
    kept = private_folder(job.own_cache / "gradle")
    with locks.hold(kept / "lock"):
        for part in (part for part in _KEPT if (home / part).is_dir() and not (home / part).is_symlink()):
            shutil.rmtree(kept / part, ignore_errors=True)
            with contextlib.suppress(OSError):
                shutil.move(home / part, kept / part)


def forget(job: Job) -> None:
    shutil.rmtree(job.own_cache / "gradle", ignore_errors=True)

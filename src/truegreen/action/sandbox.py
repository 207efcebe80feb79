"""Containment for a CI job, which must hold against intent and not only against mistakes.

Later steps hold the key and tokens, and obey whatever an earlier one leaves in the runner's files, its tools or the
home folder. So here the whole machine is read-only to the project's code, and its sockets are out of sight.
"""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from truegreen.process import credentials, sandbox
from truegreen.process.sandbox import Sandbox

_RUNNERS_OWN = re.compile(r"(GH|GITHUB)_\w*TOKEN|ACTIONS_.*|INPUT_.*|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)")
_SCRATCH = ("/tmp", "/var/tmp", "/run")  # /run holds Docker's socket, which is a way to root
_CREDENTIALS = (".docker", ".git-credentials", ".config/gh", "runners", "actions-runner")
_CACHES = (".cache", ".npm", ".m2/repository", ".gradle", ".cargo/registry", ".cargo/git", "go/pkg")
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR")


def drop_runners_variables() -> None:
    for name in list(filter(_RUNNERS_OWN.fullmatch, os.environ)):
        del os.environ[name]


def for_the_job() -> Sandbox:
    """The home folder is laid out anew, so that tests can add to it without changing what is there."""
    home, runner_temp = Path.home(), Path(os.environ["RUNNER_TEMP"])
    machine = [path for path in Path("/").iterdir() if path.name not in ("dev", "proc")]
    programs = [Path(folder) for folder in os.environ["PATH"].split(os.pathsep) if os.path.isabs(folder)]
    needed = [runner_temp, Path(os.environ["GITHUB_WORKSPACE"]), Path(sys.base_prefix), Path("/etc/resolv.conf")]
    needed += [*sandbox.own_installation(), *programs, *(p.parent for p in programs if len(p.parts) > 2)]
    secrets = [
        *(home / name for name in _CREDENTIALS),
        *runner_temp.glob("git-credentials*"),
        *runner_temp.glob("*.sh"),
    ]
    secrets = [path for path in secrets if not runner_temp.is_relative_to(path)]
    return Sandbox(
        read_only=[*machine, *home.iterdir(), *needed],
        hidden=[home, *map(Path, [*_SCRATCH, os.environ.get("TMPDIR") or "/tmp"]), *secrets, *credentials.key_stores()],
        writable=list(_caches(home)),
    )


def _caches(home: Path) -> Iterator[Path]:
    """Builds write to these, and no step of ours reads them."""
    named = (Path(os.environ[name]) for name in _CACHE_VARIABLES if os.environ.get(name))
    for cache in (*(home / name for name in _CACHES), *named):
        with contextlib.suppress(OSError):
            cache.mkdir(exist_ok=True)
            yield cache

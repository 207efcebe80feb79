"""Turn a `Sandbox` into a command line and variables, with whichever mechanism this machine has.

Code that the user never asked to run must find a home and a temporary folder that work, and must not change the real
ones. How that is done depends on the mechanism:

- Bubblewrap with overlays shows both at their usual paths, and what is written goes to the run's own folder.
- An older bubblewrap, Landlock and `sandbox-exec` make the home read-only, and HOME and TMPDIR name throw-away
  folders. A fixed path in /tmp stays writable, except in a part that holds a home, a repository or our state.
- With no mechanism there are only the two throw-away folders.

Landlock cannot hide ~/.aws and still let a new file in ~ be read, so there head's runs get a throw-away home too.
"""

import contextlib
import functools
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import assert_never

from truegreen.files.state_folder import private_folder
from truegreen.process import bubblewrap, cleanup, isolation, landlock, leftovers, seatbelt, user_folders
from truegreen.process.access import ROOT, Access, Rules, access_to
from truegreen.process.loader_variables import restoring
from truegreen.process.sandbox import Sandbox, complaint_of, existing, temporary_folders
from truegreen.process.throwaway_home import make_home

OWN_FOLDER = "sandbox"  # in a run's folder
_COSTLY_TO_FILL = (
    "GOCACHE",
    "GOPATH",
    "UV_PYTHON_INSTALL_DIR",
    "PLAYWRIGHT_BROWSERS_PATH",
    "PUPPETEER_CACHE_DIR",
    "CYPRESS_CACHE_FOLDER",
)
_SANDBOX: ContextVar[Sandbox] = ContextVar("sandbox")


@dataclass(frozen=True)
class Confined:
    command: list[str]
    variables: dict[str, str]


def confine_run(
    sandbox: Sandbox, command: Sequence[str], folder: Path, variables: Mapping[str, str], run_folder: Path, run_id: str
) -> Confined:
    """What it adds to `run_folder` lasts from one command of a run to the next, as from a build to its tests."""
    own, mechanism = private_folder(run_folder / OWN_FOLDER), sandbox.mechanism
    named = sandbox.rules()
    has_overlays = sandbox.protects_user_files and mechanism == "bubblewrap"
    disposable = _disposable(named, variables, own) if has_overlays else []
    rules = dict(rules_for(sandbox, variables, disposable))
    told: dict[str, str] = {}
    if _needs_a_home(sandbox, rules, variables):
        links = bool(mechanism) or not sandbox.protects_user_files
        shared = existing(sandbox.unprotected)
        told = make_home(
            own, variables, rules=named, shared=shared, stand_ins=sandbox.stand_ins, links=links, project=folder
        )
        told |= _spare_caches({**user_folders.go_settings(variables), **variables, **told}, sandbox.spare_cache)
    is_private = sandbox.leaves != "usual"
    told |= leftovers.moved_caches(rules, variables, own) if is_private and mechanism else {}
    if not all(_is_usable(each, rules, sandbox) for each in _in_use(variables)):
        temporary = _own_temporary_folder(run_id, own)
        # A folder that bubblewrap hides is replaced by an empty one, which no other process sees.
        rules[temporary.resolve()] = "hidden" if is_private and mechanism == "bubblewrap" else "write"
        told["TMPDIR"] = str(temporary)
    told |= _for_java(variables, told, sandbox.spare_cache) | _without_netrc(variables, named)
    stand_ins = dict(sandbox.mounts)
    rules |= _lent_inside_mounts(sandbox, rules, own)
    for number, (path, content) in enumerate(sandbox.stand_ins.items() if mechanism == "bubblewrap" else ()):
        stand_ins[path.resolve()] = own / f"stand-in-{number}"
        stand_ins[path.resolve()].write_bytes(content)
    prefix = _prefix(sandbox, rules, sandbox.place_of(folder), own, stand_ins)
    return Confined([*prefix, *command], {**variables, **told})


@contextlib.contextmanager
def contained_by(sandbox: Sandbox | None) -> Iterator[None]:
    """Set the sandbox for `ask`, since runners know nothing of contracts. None does without containment."""
    token = _SANDBOX.set(sandbox or Sandbox(enforced=False))
    try:
        yield
    finally:
        _SANDBOX.reset(token)


def ask(
    command: Sequence[str | Path],
    folder: Path,
    variables: Mapping[str, str],
    *,
    timeout_seconds: float,
    given: bytes = b"",
    writable: Sequence[Path] = (),
) -> "subprocess.CompletedProcess[bytes]":
    """Ask a project's tool a short question, such as its version. No answer raises OSError or TimeoutExpired.

    The change may have supplied that tool, as a committed `.venv/bin/python` or through a `rust-toolchain.toml`. So
    every query is contained, and may change none of the user's files.
    """
    sandbox = _SANDBOX.get(Sandbox())
    sandbox = replace(sandbox, protects_user_files=True, writable=[*sandbox.writable, *writable])
    words = [str(word) for word in command]
    # A query keeps the real home, read-only, since its answer names paths there.
    prefix = _prefix(sandbox, rules_for(sandbox, variables), folder, None, {})
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*prefix, *words], cwd=folder, env=variables, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as child:
        try:
            output, errors = child.communicate(given, timeout_seconds)
        except subprocess.TimeoutExpired:
            raise subprocess.TimeoutExpired(words, timeout_seconds) from None
        finally:
            cleanup.end_group(child.pid)
    return subprocess.CompletedProcess(words, child.returncode, output, errors)


def rules_for(sandbox: Sandbox, variables: Mapping[str, str], disposable: Sequence[Path] = ()) -> Rules:
    """Protection only narrows: it opens nothing that the sandbox's named paths close."""
    named, temporary = sandbox.rules(), temporary_folders(variables)
    if not sandbox.protects_user_files:
        opened = temporary if sandbox.opens_temporary_folders else []
        return {path: access for path, access in named.items() if not any(map(path.is_relative_to, opened))}
    users = _users_folders(variables)
    added: dict[Path, Access] = dict.fromkeys([*existing([Path("/dev"), Path("/proc")]), *temporary], "write")
    precious = [*users, *(path for path, access in named.items() if access != "write")]
    for folder in set(temporary) - {Path("/private/var/folders")}:  # there, each entry serves a whole user
        inside = (path.relative_to(folder).parts[0] for path in precious if folder in path.parents)
        added |= {folder / name: "read" for name in inside if folder / name not in temporary}
    added |= dict.fromkeys(users, "read")
    caches = user_folders.caches(variables)
    if sandbox.leaves != "usual":
        can_mount = sandbox.mechanism == "bubblewrap"
        if can_mount or sandbox.leaves == "nothing":  # closing /tmp stops a test that ignores TMPDIR
            added |= leftovers.temporary_rules(temporary, can_mount=can_mount)
        caches = leftovers.download_caches(variables) if sandbox.leaves == "downloads" else []
    if sandbox.isolated and sandbox.mechanism == "bubblewrap":
        bare = [folder for folder in temporary if not any(map(folder.is_relative_to, disposable))]
        added |= leftovers.temporary_rules(bare, can_mount=True)
    elif sandbox.isolated:
        added |= isolation.closed_folders(temporary, sandbox.mechanism)
    added = {path: access for path, access in added.items() if not any(map(path.is_relative_to, disposable))}
    added |= dict.fromkeys(disposable, "disposable")
    added |= dict.fromkeys(existing([*caches, *sandbox.unprotected]), "write")
    return {ROOT: "read", **{p: access for p, access in added.items() if access_to(p, named) == "write"}, **named}


def _users_folders(variables: Mapping[str, str]) -> list[Path]:
    relocated = (path for name in user_folders.XDG_FOLDERS for path in user_folders.places_of(f"${name}", variables))
    return [path for path in existing([*user_folders.homes(variables), *relocated]) if path != ROOT]


def _disposable(named: Rules, variables: Mapping[str, str], own: Path) -> list[Path]:
    """The outermost folders that an overlay can cover. That depends on bubblewrap, the kernel and the file systems."""
    chosen: list[Path] = []
    for folder in sorted({*_users_folders(variables), *temporary_folders(variables)}):
        is_wanted = access_to(folder, named) == "write" and not any(map(folder.is_relative_to, chosen))
        if is_wanted and not bubblewrap.holds_a_mount(folder):
            chosen.append(folder)
    if _overlays_work(tuple(chosen), own):
        return chosen
    return [folder for folder in chosen if _overlays_work((folder,), own)]


def _lent_inside_mounts(sandbox: Sandbox, rules: Rules, own: Path) -> Rules:
    """A borrowed `node_modules` lies over the checkout's own there, and tools keep their caches in it."""
    inside = [
        path for path in rules if path.name == "node_modules" and not sandbox.mounts.keys().isdisjoint(path.parents)
    ]
    lent = tuple(path for path in inside if rules[path] == "read")
    return dict.fromkeys(lent, "disposable") if lent and _overlays_work(lent, own) else {}


@functools.cache
def _overlays_work(folders: tuple[Path, ...], own: Path) -> bool:
    rules: Rules = {ROOT: "read", **dict.fromkeys(folders, "disposable")}
    return not complaint_of([*bubblewrap.prefix(rules, ROOT, layers=own / "trial"), "/bin/sh", "-c", ":"])


def _needs_a_home(sandbox: Sandbox, rules: Rules, variables: Mapping[str, str]) -> bool:
    if sandbox.mechanism in (None, "landlock") or (sandbox.stand_ins and sandbox.mechanism != "bubblewrap"):
        return True
    return sandbox.protects_user_files and access_to(user_folders.homes(variables)[0], rules) == "read"


def _in_use(variables: Mapping[str, str]) -> list[Path]:
    """Java takes /tmp whatever TMPDIR says."""
    return existing([Path("/tmp"), *user_folders.places_of("$TMPDIR", variables)])


def _is_usable(temporary: Path, rules: Rules, sandbox: Sandbox) -> bool:
    """Whether a new file in it can be written and read. Other code must also be unable to harm what is there."""
    if sandbox.protects_user_files:
        is_replaced = access_to(temporary, rules) == "disposable" or access_to(temporary, sandbox.rules()) == "hidden"
        return is_replaced and sandbox.mechanism == "bubblewrap"
    is_split = any(temporary in path.parents and access != "write" for path, access in rules.items())
    return access_to(temporary, rules) != "read" and not (sandbox.mechanism == "landlock" and is_split)


def _own_temporary_folder(run_id: str, own: Path) -> Path:
    """A short path in /tmp, unless an agent's sandbox has closed that, or no program may be run from there."""
    short = Path(cleanup.temporary_folder(run_id))
    with contextlib.suppress(OSError):
        if not os.statvfs(short.parent).f_flag & getattr(os, "ST_NOEXEC", 0):
            short.mkdir(mode=0o700, exist_ok=True)
            return short
    return private_folder(own / "tmp")


def _spare_caches(variables: Mapping[str, str], spare: Path | None) -> dict[str, str]:
    """Where the user has none yet, a tool would fill these anew in each throw-away home."""
    return {name: str(spare / name.lower()) for name in _COSTLY_TO_FILL if spare and name not in variables}


def _for_java(variables: Mapping[str, str], told: Mapping[str, str], spare: Path | None) -> dict[str, str]:
    """Java reads neither HOME nor TMPDIR."""
    properties = {"java.io.tmpdir": told["TMPDIR"]} if "TMPDIR" in told else {}
    if "HOME" in told and (home := user_folders.passwd_home()):
        properties |= {"user.home": told["HOME"]} if home == user_folders.homes(variables)[0] else {}
        settings = home / ".m2/settings.xml"
        is_moved = os.access(settings, os.R_OK) and b"<localRepository>" in settings.read_bytes()
        usual = home / ".m2/repository"
        if not is_moved and (repository := usual if os.path.isdir(usual) else spare and spare / "maven"):
            properties["maven.repo.local"] = str(repository)
    options = [f'"-D{name}={value}"' for name, value in properties.items()]
    return (
        {"JAVA_TOOL_OPTIONS": " ".join([*options, variables.get("JAVA_TOOL_OPTIONS", "")]).strip()} if options else {}
    )


def _without_netrc(variables: Mapping[str, str], named: Rules) -> dict[str, str]:
    """Go can refuse to fetch anything if that file exists and cannot be read."""
    files = [*user_folders.places_of("$NETRC", variables), user_folders.homes(variables)[0] / ".netrc"]
    return {"NETRC": os.devnull} if named.get(files[0].resolve()) == "hidden" else {}


def _prefix(
    sandbox: Sandbox, rules: Rules, folder: Path, own: Path | None, stand_ins: Mapping[Path, Path]
) -> list[str]:
    match mechanism := sandbox.mechanism:
        case "bubblewrap" if own and sandbox.isolated:
            return isolation.bubblewrap_prefix(rules, folder, own, dict(stand_ins))
        case "landlock" if sandbox.isolated:
            return isolation.landlock_prefix(rules)
        case "bubblewrap" if own and sandbox.leaves != "usual":
            devices = leftovers.own_devices()
            return bubblewrap.prefix(
                rules, folder, network=sandbox.network, devices=devices, layers=own, stand_ins=stand_ins
            )
        case "bubblewrap":
            return bubblewrap.prefix(rules, folder, network=sandbox.network, layers=own, stand_ins=stand_ins)
        case "landlock":
            # Head's code must be able to make new names in /tmp, even if the repository lies there.
            return landlock.prefix(rules, () if ROOT in rules else temporary_folders(os.environ))
        case "sandbox-exec":
            return [*seatbelt.prefix(rules, isolated=sandbox.isolated), *restoring()]
        case None:
            return []
        case _:
            assert_never(mechanism)

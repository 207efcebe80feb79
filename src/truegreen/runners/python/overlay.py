"""A throw-away virtual environment that lies over the project's own.

It has no packages: it reads the real environment's, and starts the probe in every Python process, even
where a script replaces PYTHONPATH or passes -I. Whatever a test script installs lands in the overlay, so
the real environment stays as it was.
"""

import csv
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from truegreen.git.command import nul_separated
from truegreen.process.loader_variables import restoring
from truegreen.records import paths
from truegreen.runners.protocol import Project
from truegreen.runners.python.interpreter import LENT_SITES, Interpreter, is_python
from truegreen.runners.python.packages import normalised, own_name

# A plain first line, or the three-line form that installers write when the path is long or has a space.
_PYTHON_HEADER = re.compile(
    rb"#![^\n]*(?:python|pypy)[^\n]*\n|#!/bin/sh\n'''exec' [^\n]*(?:python|pypy)[^\n]*\n' ?'''\n"
)
_TOOLS = ("pytest", "py.test", "coverage", "pip", "pip3")


def make_overlay(folder: Path, interpreter: Interpreter, startup_line: str) -> None:
    site, scripts = folder / interpreter.site_in_a_venv, folder / "bin"
    site.mkdir(parents=True)
    scripts.mkdir()
    major, minor, micro = interpreter.version
    (folder / "pyvenv.cfg").write_text(
        f"home = {Path(interpreter.executable).parent}\n"
        "include-system-site-packages = false\n"
        f"version = {major}.{minor}.{micro}\n"
    )
    (site / "truegreen.pth").write_text(startup_line)
    (folder / LENT_SITES).write_bytes(nul_separated(interpreter.sites))
    for name in ("python", f"python{major}", f"python{major}.{minor}"):
        (scripts / name).symlink_to(interpreter.executable)
    (scripts / "activate").write_text(
        f'export VIRTUAL_ENV={shlex.quote(str(folder))}\nexport PATH="$VIRTUAL_ENV/bin:$PATH"\ndeactivate() {{ :; }}\n'
    )
    for script in _scripts_of(interpreter):
        if not is_python(script.name) and not os.path.lexists(scripts / script.name):
            _mirror(script, scripts, is_venv=interpreter.prefix != interpreter.base_prefix)


def lend_pip(folder: Path, search_path: str) -> None:
    """uv's environments have no pip, so a script's `pip install` would change whichever Python is next on the PATH."""
    for name in ("pip", "pip3"):
        script = folder / "bin" / name
        if not os.path.lexists(script) and (other := shutil.which(name, path=search_path)):
            python = shlex.quote(str(folder / "bin/python"))
            script.write_bytes(os.fsencode(f'#!/bin/sh\nPIP_PYTHON={python} exec {shlex.quote(other)} "$@"\n'))
            script.chmod(0o755)


def _scripts_of(interpreter: Interpreter) -> Iterator[Path]:
    for folder in map(Path, interpreter.scripts):
        yield from sorted(folder.iterdir()) if folder.is_dir() else ()
    # Debian keeps its own scripts apart from pip's, and a .pth file may bring in another environment.
    others = [Path(interpreter.prefix), *(f.parents[2] for f in interpreter.folders if f.name == "site-packages")]
    yield from (prefix / "bin" / name for prefix in others for name in _TOOLS)


def _mirror(script: Path, scripts: Path, *, is_venv: bool) -> None:
    """Copy a Python script so that it runs in the overlay."""
    if not script.is_file() or not os.access(script, os.R_OK | os.X_OK):
        return
    with script.open("rb") as file:
        start = file.read(2048)
        header = _PYTHON_HEADER.match(start)
        body = start[header.end() :] + file.read() if header else None
    copy = scripts / script.name
    if body is not None and (is_venv or b"sys.exit(" in body[-400:]):
        copy.write_bytes(_header(scripts / "python") + body)
        copy.chmod(0o755)
    elif is_venv or (script.parents[1] / "conda-meta").is_dir():
        copy.symlink_to(script)


def _header(python: Path) -> bytes:
    path = os.fsencode(python)
    if len(path) < 120 and not re.search(rb"\s", path):
        return b"#!" + path + b"\n"
    return b"#!/bin/sh\n'''exec' " + os.fsencode(shlex.join([*restoring(), str(python)])) + b" \"$0\" \"$@\"\n' '''\n"


def copied_modules(interpreter: Interpreter, project: Project, worktrees: Sequence[Path]) -> dict[str, str]:
    """Copies of the project that `pip install .` left in its environment, and the files that they were made from.

    An installer's own record names the modules, so this holds for any layout, namespace packages included.

    Returns each outermost module with its path in the tree. The path is empty where the build renames its folders.
    """
    name = own_name(project)
    copied: dict[str, str] = {}
    for metadata in (found for folder in interpreter.folders for found in folder.glob("*.dist-info")):
        source, is_editable = origin(metadata)
        home = next((source.relative_to(w) for w in worktrees if source and source.is_relative_to(w)), None)
        folder = project.folder if home is None else "/".join(home.parts)
        if not is_editable and (home is not None or normalised(metadata.name.partition("-")[0]) == name):
            located = _located(sorted(set(_outermost(metadata))), project, folder)
            is_the_project = home is not None and folder == project.folder
            copied |= {module: path for module, path in located.items() if path or is_the_project}
    return copied


def origin(metadata: Path) -> tuple[Path | None, bool]:
    """The folder that it was installed from (PEP 610), and whether as editable."""
    try:
        direct = json.loads((metadata / "direct_url.json").read_bytes())
        return Path(unquote(urlsplit(direct["url"]).path)).resolve(), bool(direct["dir_info"].get("editable"))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None, False


def _outermost(metadata: Path) -> Iterator[str]:
    """The first file of each package that lies in no other, and each module that lies in none."""
    record = metadata / "RECORD"
    rows = csv.reader(record.read_text(errors="replace").splitlines() if record.is_file() else ())
    files = {row[0] for row in rows if row and row[0].endswith(".py")}
    for file in files:
        if all(part.isidentifier() for part in file.removesuffix(".py").split("/")):
            packages = [first for folder in paths.ancestors(file) if (first := f"{folder}/__init__.py") in files]
            yield min(packages, key=len, default=file)


def _located(files: Sequence[str], project: Project, folder: str) -> dict[str, str]:
    """A module that this tree lacks is placed beside the others, so that its installed copy is still noticed."""
    sources = [f"/{path}" for path in project.tree.entries if path.endswith(".py") and paths.within(path, folder)]
    matches = {file: [path for path in sources if path.endswith(f"/{file}")] for file in files}
    roots = {file: min(found, key=len)[1 : -len(file)] for file, found in matches.items() if found}
    usual = min(roots.values(), key=len, default=None)
    located = {}
    for file in files:
        path, root = file.removesuffix("/__init__.py"), roots.get(file, usual)
        located[path.removesuffix(".py").replace("/", ".")] = "" if root is None else root + path
    return located

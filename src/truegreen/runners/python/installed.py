"""Find the loaded files of installed Python packages that no longer match their `RECORD`.

A file that differs is still in order if another package that claims it has its digest, if conda put it there, or if it
came that way: some wheels are published with a wrong `RECORD`, and installers copy it.
"""

import base64
import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.runs import AlteredFile
from truegreen.runners.installed import PATCHES, altered_among, content_of, digest_of
from truegreen.runners.python.interpreter import Interpreter

# Not binaries, which packagers strip, sign and relink, nor the certificates and caches that are meant to be updated.
_CHECKED = (".py", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".csv", ".txt", ".xml", ".html", ".sql")
_REWRITES_ITSELF = re.compile(r"(parse|lex|yacc)_?tab(le)?\.py$")  # PLY's tables
# A distribution patches files after it has written the record.
_OF_THE_SYSTEM = re.compile(r"/(usr/(lib|lib64|share)|nix/store|gnu/store|opt/local|System|.*/Cellar)/")
_SYSTEM_INSTALLERS = (b"debian", b"dpkg", b"rpm", b"brew", b"portage", b"spack")
# A script as installers write it for an entry point. Its first lines are rewritten when an environment is moved.
_LAUNCHER = re.compile(
    rb"(?:(?:#.*|'''exec' .*|' ?'''|import (?:re|sys)|from [\w.]+ import \w+|if __name__ == .__main__.:"
    rb"| +(?:el)?if sys\.argv\[0\]\.endswith\([^()]*\):| +sys\.argv\[0\] = [^;\n]*|)\n)++ +sys\.exit\([\w.]+\(\)\)\s*"
)
_UNPACKING_NS = 2 * 10**9
_NOT_SCRIPTS = tuple(f":!*{suffix}" for suffix in (*PATCHES, ".md", ".rst"))


class _RecordLine(NamedTuple):
    """One line of a `RECORD`."""

    distribution: Path  # the .dist-info folder
    algorithm: str
    digest: str


class _CondaFile(msgspec.Struct):
    path: str = msgspec.field(name="_path")
    sha256: str | None = None
    sha256_in_prefix: str | None = None


class _CondaFiles(msgspec.Struct):
    paths: list[_CondaFile] = []


class _CondaPackage(msgspec.Struct):
    paths_data: _CondaFiles | None = None


def altered_files(loaded: Iterable[str], interpreter: Interpreter, cache: Path) -> tuple[AlteredFile, ...]:
    folders = {name for folder in interpreter.folders for name in (os.path.normpath(folder), os.path.realpath(folder))}
    sites = sorted((f"{folder}/" for folder in folders if not _OF_THE_SYSTEM.match(folder)), key=len, reverse=True)

    def compare(files: list[str]) -> Iterator[AlteredFile]:
        by_site = defaultdict(list)
        for file in files:
            if site := next((site for site in sites if file.startswith(site)), None):
                by_site[site].append(file.removeprefix(site))
            elif not _LAUNCHER.fullmatch(content_of(file)):
                for site in sites:
                    by_site[site].append(os.path.relpath(file, site))
        for site, inner in by_site.items():
            yield from _altered_in(Path(site), inner, Path(interpreter.prefix))

    files = {os.path.normpath(file) for file in loaded if not _REWRITES_ITSELF.search(file)}
    in_packages = [file for file in files if file.endswith(_CHECKED) and file.startswith(tuple(sites))]
    scripts = [file for file in files if os.path.dirname(file) == f"{interpreter.prefix}/bin"]
    return altered_among([*in_packages, *scripts], compare, cache)


def undeclared(altered: Sequence[AlteredFile], tree: Tree) -> tuple[AlteredFile, ...]:
    """Less the files that the project patches. No installer applies a patch, so a script must name it or its folder."""
    patched: set[str] = set()
    for patch in (path for path in tree.entries if altered and path.endswith(PATCHES)):
        names = [paths.name(patch), *([f"{paths.parent(patch)}/"] if paths.parent(patch) else [])]
        if any(tree.mentioning(name, *_NOT_SCRIPTS) for name in names):
            targets = re.findall(r"(?m)^\+\+\+ (?:b/)?(?:src/|\S*-packages/)?(\S+)", tree.text(patch))
            patched.update(f"/{target}" for target in targets)
    return tuple(file for file in altered if not file.path.endswith(tuple(patched)))


def _altered_in(site: Path, inner: Sequence[str], prefix: Path) -> Iterator[AlteredFile]:
    # A folder `rates/` that nobody installed is imported in place of an installed `rates.py`.
    hidden = {path: path.removesuffix("/__init__.py") + ".py" for path in inner if path.endswith("/__init__.py")}
    lines = _record_lines(site, {*inner, *hidden.values()})
    for path in inner:
        file, own = site / path, lines.get(path) or lines.get(hidden.get(path, ""))
        if not own or any(_matches(file, line) or _is_excused(file, line.distribution) for line in own):
            continue
        if not _conda_installed(file, path, prefix):
            package = own[0].distribution.name.removesuffix(".dist-info")
            remedy = _how_to_reinstall(own[0].distribution) if path in lines else f"Remove {file.parent}."
            yield AlteredFile(package.replace("-", " ", 1), os.path.normpath(file), remedy)


def _record_lines(site: Path, wanted: set[str]) -> dict[str, list[_RecordLine]]:
    lines = defaultdict(list)
    for record in sorted(site.glob("*.dist-info/RECORD")):
        try:
            rows = list(csv.reader(content_of(record).decode(errors="replace").splitlines()))
        except csv.Error:
            continue
        for row in rows:
            if len(row) > 1 and row[0] in wanted:
                algorithm, _, digest = row[1].partition("=")
                lines[row[0]].append(_RecordLine(record.parent, algorithm, digest.rstrip("=")))
    return lines


def _matches(file: Path, line: _RecordLine) -> bool:
    """True also where the record has no digest. Some builders write it in hexadecimal or in plain base64."""
    if not line.digest or (actual := digest_of(file, line.algorithm)) is None:
        return True
    forms = (base64.urlsafe_b64encode(actual).decode(), base64.b64encode(actual).decode(), actual.hex())
    return line.digest in (form.rstrip("=") for form in forms)


def _is_excused(file: Path, distribution: Path) -> bool:
    is_editable = re.search(rb'"editable":\s*true', content_of(distribution / "direct_url.json"))  # it may rebuild
    return bool(is_editable) or _installer(distribution) in _SYSTEM_INSTALLERS or _came_that_way(file, distribution)


def _came_that_way(file: Path, distribution: Path) -> bool:
    """An installer writes the record last. uv links files from its cache, which moves their change time, and
    which brings back an edited file under a new record, though not with the age of the package's other files."""
    try:
        own, record, metadata = file.stat(), (distribution / "RECORD").stat(), (distribution / "METADATA").stat()
    except OSError:
        return False
    is_older = own.st_mtime_ns <= min(record.st_mtime_ns, metadata.st_mtime_ns + _UNPACKING_NS)
    return is_older and (own.st_nlink > 1 or own.st_ctime_ns < record.st_ctime_ns)


def _conda_installed(file: Path, path: str, prefix: Path) -> bool:
    """conda patches packages and writes its prefix into them, and keeps digests of its own."""
    ending = path.lstrip("./") if path.startswith("../") else f"site-packages/{path}"
    actual = (digest_of(file, "sha256") or b"").hex()
    for listing in prefix.glob("conda-meta/*.json"):
        if ending.encode() in (data := content_of(listing)):
            try:
                listed = msgspec.json.decode(data, type=_CondaPackage).paths_data or _CondaFiles()
            except msgspec.MsgspecError:
                return True
            entry = next((entry for entry in listed.paths if entry.path.endswith(ending)), None)
            if entry is None or not entry.sha256_in_prefix or actual in (entry.sha256, entry.sha256_in_prefix):
                return True
    return False


def _installer(distribution: Path) -> bytes:
    return content_of(distribution / "INSTALLER").strip()


def _how_to_reinstall(distribution: Path) -> str:
    name, _, version = distribution.name.removesuffix(".dist-info").partition("-")
    command = {
        b"uv": f"uv cache clean {name} && uv pip install --reinstall --no-deps {name}=={version}",
        b"conda": f"conda install --force-reinstall {name}",
    }.get(_installer(distribution), f"pip install --force-reinstall --no-deps {name}=={version}")
    return f"Reinstall it, as with `{command}`."

"""Find the loaded files in `node_modules` that differ from what npm, pnpm or Yarn installed.

npm notes each package's integrity in `node_modules/.package-lock.json`, and keeps the tarball in its cache under that
digest. Yarn 1 does much the same with `.yarn-integrity`, and later Yarns keep a zip. pnpm's store has an index with a
digest for each file. Bun keeps no digest, and its cache is a hard link to the very file that was edited.

A patch that the project declares is in order, and so is whatever an install script may have written.
"""

import base64
import binascii
import contextlib
import glob
import hashlib
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.runs import AlteredFile
from truegreen.runners.installed import PATCHES, altered_among, content_of, originals_in
from truegreen.runners.node.packages import MANIFEST, Package, packages_in
from truegreen.runners.protocol import Job

_IN_A_PACKAGE = re.compile(r"(.*/node_modules/((?:@[^/]+/)?[^/.][^/]*))/(.+)")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
# Tools whose job is to rewrite another package, and that package.
_REWRITERS = {"ts-patch": "typescript", "@effect/language-service": "typescript", "prisma": "@prisma/client"}


def altered_files(loaded: Iterable[str], job: Job, variables: Mapping[str, str]) -> tuple[AlteredFile, ...]:
    records = _Records(variables)
    files = (
        file for file in (os.path.realpath(name) for name in loaded if "\0" not in name) if paths.name(file) != MANIFEST
    )
    installed = (file for file in files if not file.startswith(f"{job.checkout.resolve()}/"))
    altered = altered_among(installed, records.compare, job.own_cache)
    return tuple(file for file in altered if not _is_declared(file, job.project.tree))


class _Records:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._installations: dict[str, _Installation] = {}

    def compare(self, files: list[str]) -> Iterator[AlteredFile]:
        by_package = defaultdict(list)
        for found in filter(None, map(_IN_A_PACKAGE.fullmatch, files)):
            by_package[found[1], found[2]].append(found[3])
        for (folder, name), inner in by_package.items():
            package = Package(folder, content_of(f"{folder}/{MANIFEST}").decode(errors="replace"))
            if package.scripts.keys() & _INSTALL_SCRIPTS:
                continue
            root = folder.partition("/node_modules/")[0]
            installation = self._installations.setdefault(root, _Installation(Path(root), self._variables))
            differing, remedy = installation.unlike_the_record(package, inner)
            yield from (AlteredFile(name, f"{folder}/{path}", remedy) for path in differing)


class _Installation:
    """The outermost `node_modules` of a folder, and its installer's records."""

    def __init__(self, root: Path, variables: Mapping[str, str]) -> None:
        self._root, self._modules, self._variables = root, root / "node_modules", variables

    def unlike_the_record(self, package: Package, inner: Sequence[str]) -> tuple[Iterable[str], str]:
        """The files that differ, and how to get the originals back."""
        if "/node_modules/.pnpm/" in package.folder:
            remedy = "Run `pnpm install --force`, or declare the patch with `pnpm patch`."
            return self._unlike_the_store(package, inner), remedy
        wanted = {MANIFEST, *inner}
        if self._yarn_state:
            originals = self._from_yarns_zip(package, wanted)
            remedy = "Remove node_modules and run `yarn`, or declare the patch with `yarn patch`."
        elif originals := self._from_npms_tarball(package, wanted):
            remedy = "Run `npm ci`, or declare the patch with patch-package."
        else:
            originals = self._from_yarns_tarball(package, wanted)
            remedy = "Run `yarn install --force`, or declare the patch with patch-package."
        published = Package("", originals.get(MANIFEST, b"").decode(errors="replace"))
        if published.fields.get("version") != package.fields.get("version"):  # another installer has been used since
            return (), remedy
        known = originals.keys() & inner
        return (path for path in known if originals[path] not in _as_published(f"{package.folder}/{path}")), remedy

    def _from_npms_tarball(self, package: Package, wanted: set[str]) -> dict[str, bytes]:
        entry = _table(self._npm_lock, os.path.relpath(package.folder, self._root))
        algorithm, digest = _parsed(entry.get("integrity"))
        if not digest or str(entry.get("resolved")).startswith("git"):  # what git holds is built while installing
            return {}
        name = digest.hex()
        return originals_in(
            self._npm_cache / "_cacache/content-v2" / algorithm / name[:2] / name[2:4] / name[4:], wanted
        )

    def _from_yarns_tarball(self, package: Package, wanted: set[str]) -> dict[str, bytes]:
        sources = [str(url) for asked, url in self._yarn_lock.items() if asked.startswith(f"{package.name}@")]
        if not all(".tgz#" in source for source in sources):  # one copy comes from git or from a folder
            return {}
        release = f"npm-{package.name.replace('/', '-')}-{package.fields.get('version')}"
        folders = (f"v6/{release}-{url.rpartition('#')[2]}{end}" for url in sources for end in ("-integrity", ""))
        tarballs = self._in_yarns_caches(f"{each}/node_modules/{package.name}/.yarn-tarball.tgz" for each in folders)
        return originals_in(tarballs[0], wanted) if tarballs else {}

    def _from_yarns_zip(self, package: Package, wanted: set[str]) -> dict[str, bytes]:
        """A patched package is listed under `patch:`, and not under `npm:`."""
        name, version = package.name, str(package.fields.get("version"))
        heading = rf'(?m)^"{re.escape(name)}@(?:virtual:\w+#)?npm:{re.escape(version)}":\n((?: .*\n)*)'
        place = f'"{os.path.relpath(package.folder, self._root)}"'
        if not any(place in places for places in re.findall(heading, self._yarn_state)):
            return {}
        for file in self._in_yarns_caches([f"{name.replace('/', '-')}-npm-{version}-{'[0-9a-f]' * 10}-*.zip"]):
            with (
                contextlib.suppress(OSError, EOFError, zipfile.BadZipFile, zlib.error),
                zipfile.ZipFile(file) as zipped,
            ):
                members = {member.removeprefix(f"node_modules/{name}/"): member for member in zipped.namelist()}
                return {path: zipped.read(members[path]) for path in wanted & members.keys()}
        return {}

    def _in_yarns_caches(self, patterns: Iterable[str]) -> list[Path]:
        home, named = self._variables.get("HOME", "/"), self._variables.get
        caches = (
            named("YARN_CACHE_FOLDER", ".yarn/cache"),
            f"{named('YARN_GLOBAL_FOLDER', f'{home}/.yarn/berry')}/cache",
            f"{named('XDG_DATA_HOME', f'{home}/.local/share')}/yarn/berry/cache",
            f"{named('XDG_CACHE_HOME', f'{home}/.cache')}/yarn",
            f"{home}/Library/Caches/Yarn",
            "/usr/local/share/.cache/yarn",  # root's
        )
        folders = [self._root / cache for cache in caches]
        return [folder / file for each in patterns for folder in folders for file in glob.glob(each, root_dir=folder)]

    def _unlike_the_store(self, package: Package, inner: Sequence[str]) -> Iterator[str]:
        release = f"{package.name}@{package.fields.get('version')}"
        patched = re.search(r"(?m)^patchedDependencies:\n((?: .*\n)*)", self._pnpm_lock)
        if patched and re.search(rf"(?m)^  '?{re.escape(package.name)}[@':]", patched[1]):
            return
        locked = re.search(
            rf"(?m)^  '?/?{re.escape(release)}'?:\n +resolution: {{integrity: ([^,}}]+)", self._pnpm_lock
        )
        store = re.search(r"""(?m)^[ \t]*"?storeDir"?: ["']?(.+?)["']?,?$""", self._text(".modules.yaml"))
        if not (locked and store and (name := _parsed(locked[1])[1].hex())):
            return
        since_pnpm_10 = f"index/{name[:2]}/{name[2:64]}-{release.replace('/', '+')}.json"
        indexes = (
            content_of(Path(store[1], file)) for file in (since_pnpm_10, f"files/{name[:2]}/{name[2:]}-index.json")
        )
        listed = _table(_decoded(next(filter(None, indexes), b"")), "files")
        for path in inner:
            algorithm, digest = _parsed(_table(listed, path).get("integrity"))
            forms = _as_published(f"{package.folder}/{path}")
            is_known = digest and algorithm in hashlib.algorithms_guaranteed
            if is_known and all(hashlib.new(algorithm, form).digest() != digest for form in forms):
                yield path

    def _text(self, name: str) -> str:
        return content_of(self._modules / name).decode(errors="replace")

    @cached_property
    def _npm_lock(self) -> dict[str, Any]:
        return _table(_decoded(content_of(self._modules / ".package-lock.json")), "packages")

    @cached_property
    def _yarn_lock(self) -> dict[str, Any]:
        return _table(_decoded(content_of(self._modules / ".yarn-integrity")), "lockfileEntries")

    @cached_property
    def _yarn_state(self) -> str:
        return self._text(".yarn-state.yml")

    @cached_property
    def _pnpm_lock(self) -> str:
        return self._text(".pnpm/lock.yaml")

    @cached_property
    def _npm_cache(self) -> Path:
        """As npm finds it: by a variable, the project's `.npmrc`, the user's, or its default."""
        home = Path(self._variables.get("HOME", "/"))
        named = [value for name, value in self._variables.items() if name.lower() == "npm_config_cache" and value]
        for settings in (self._root / ".npmrc", home / ".npmrc"):
            named += re.findall(r"(?m)^cache *= *+(.*\S)", content_of(settings).decode(errors="replace"))
        chosen = named[0] if named else "~/.npm"
        return home / chosen[2:] if chosen.startswith("~/") else self._root / chosen


def _as_published(file: str) -> list[bytes]:
    """What the file may have been in its package. Installers mend the line ending of a program's first line."""
    content = content_of(file)
    return [content, content.replace(b"\n", b"\r\n", 1)] if content.startswith(b"#!") else [content]


def _is_declared(file: AlteredFile, tree: Tree) -> bool:
    """By a patch to this file, or by an install script of the project that is about its package.

    The working tree's patches count too: `node_modules` follows them, also when an older commit is verified.
    """
    root, _, inside = file.path.partition("/node_modules/")
    tail = f"node_modules/{inside}".rpartition("node_modules/")[2]
    patches = [tree.text(path) for path in tree.entries if path.endswith(PATCHES)]
    patches += (content_of(patch).decode(errors="replace") for patch in Path(root).glob("patches/**/*.patch"))
    if any(f"node_modules/{tail}" in patch for patch in patches):
        return True
    for package in packages_in(tree).values():
        if any(_REWRITERS.get(name) == file.package for name in package.dependencies):
            return True
        scripts = " ".join(package.scripts.get(name, "") for name in (*_INSTALL_SCRIPTS, "prepare"))
        scripts += "".join(f" {text}" for name, text in package.scripts.items() if name in scripts.split())
        called = (paths.join(package.folder, word) for word in scripts.split())
        texts = (scripts, *(tree.text(path) for path in called if path in tree))
        if any(re.search(rf"(?<![\w-]){re.escape(file.package)}(?![\w-])", text) for text in texts):
            return True
    return False


def _parsed(integrity: object) -> tuple[str, bytes]:
    """The algorithm and digest of `sha512-BASE64`. Of several, the last is the strongest."""
    found = re.findall(r"(sha\d+)-([\w+/=]+)", integrity) if isinstance(integrity, str) else []
    try:
        return (found[-1][0], base64.b64decode(found[-1][1])) if found else ("", b"")
    except (binascii.Error, ValueError):
        return "", b""


def _decoded(data: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(data, type=dict[str, Any])
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError):
        return {}


def _table(fields: Mapping[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := fields.get(key), dict) else {}

"""Find the files of imported modules that differ from the module's zip in Go's download cache.

Go checks that zip against go.sum, and then trusts what it unpacked and what lies in `vendor`. A module that `replace`
takes from a folder has no zip, and is not checked.
"""

import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.runs import AlteredFile
from truegreen.runners.go import modules
from truegreen.runners.installed import altered_among, content_of
from truegreen.runners.protocol import Job

# One line for each package: its module, the module that stands in for that and its version, and its files.
_LINE = (
    "{{with .Module}}{{$real := or .Replace .}}{{if $real.Version}}"
    "package\t{{.Path}}\t{{$real.Path}}\t{{$real.Version}}\t{{$.ImportPath}}\t{{$.Dir}}"
    "{{range $.GoFiles}}\t{{.}}{{end}}{{range $.CgoFiles}}\t{{.}}{{end}}{{range $.EmbedFiles}}\t{{.}}{{end}}"
    "{{end}}{{end}}"
)


def altered_files(job: Job, variables: Mapping[str, str], module_cache: Path) -> tuple[AlteredFile, ...]:
    origins = dict(_imported_files(job, variables))
    checkout = f"{job.checkout.resolve()}/"

    def compare(files: list[str]) -> Iterator[AlteredFile]:
        by_module = defaultdict(list)
        for file in files:
            by_module[origins[file][:2]].append(file)
        for (module, version), own in by_module.items():
            archive = module_cache / "cache/download" / _escaped(module) / "@v" / f"{_escaped(version)}.zip"
            names = {file: f"{module}@{version}/{origins[file][2]}" for file in own}
            for file in _unlike(archive, names):
                yield AlteredFile(f"{module} {version}", file, "Run `go clean -modcache`.")

    def placed(file: AlteredFile) -> AlteredFile:
        if (path := os.path.realpath(file.path).removeprefix(checkout)) not in job.project.tree:
            return file
        remedy = "Run `go mod vendor`, which undoes it. To keep a patch, point a `replace` at your own copy."
        return replace(file, path=path, remedy=remedy, vendored=True)

    return tuple(map(placed, altered_among(origins, compare, job.own_cache)))


def _imported_files(job: Job, variables: Mapping[str, str]) -> Iterator[tuple[str, tuple[str, str, str]]]:
    """Each file of another module that the tests are built from, with that module, its version and the path in it."""
    for number, folder in enumerate(modules.with_tests(job.project)):
        if not modules.directives(job.project.tree.text(paths.join(folder, "go.mod")), "require"):
            continue
        listing = job.scratch / f"imported-{number}"
        command = ["go", "list", "-C", str(job.checkout / folder), "-e", "-deps", "-test", "-f", _LINE, "./..."]
        job.launch(command, {**variables, "GOPROXY": "off"}, output=listing, aside=True)
        for line in os.fsdecode(content_of(listing)).splitlines():
            match line.split("\t"):
                case ["package", imported_as, module, version, package, place, *files]:
                    inner = paths.relative(package.partition(" ")[0], imported_as)
                    yield from ((f"{place}/{file}", (module, version, paths.join(inner, file))) for file in files)


def _unlike(archive: Path, names: Mapping[str, str]) -> list[str]:
    """A file that the zip lacks was dropped into the package, and is compiled with it."""
    try:
        with zipfile.ZipFile(archive) as originals:
            published = {name: originals.read(name) for name in set(originals.namelist()) & set(names.values())}
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error):
        return []
    return [file for file, name in names.items() if name not in published or _differ(published[name], content_of(file))]


def _differ(one: bytes, other: bytes) -> bool:
    """git may have converted the line endings of a vendored file."""
    return one != other and one.splitlines() != other.splitlines()


def _escaped(name: str) -> str:
    """As the cache spells it, for file systems that ignore case."""
    return re.sub(r"[A-Z]", lambda letter: f"!{letter[0].lower()}", name)

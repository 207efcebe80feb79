"""Run a command with `go test` watched from inside.

Go's build cache is keyed by content, so ordinary runs share the user's own. Its test cache is never used.
"""

import json
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import AlteredFile, Observation
from truegreen.runners import compiled
from truegreen.runners.go import modules
from truegreen.runners.go.run import GoRun
from truegreen.runners.installed import altered_among, content_of
from truegreen.runners.protocol import Job, Project, Toolchain

# One line for each package: its module, the module that stands in for that and its version, and its files.
_LINE = (
    "{{with .Module}}{{$real := or .Replace .}}{{if $real.Version}}"
    "package\t{{.Path}}\t{{$real.Path}}\t{{$real.Version}}\t{{$.ImportPath}}\t{{$.Dir}}"
    "{{range $.GoFiles}}\t{{.}}{{end}}{{range $.CgoFiles}}\t{{.}}{{end}}{{range $.EmbedFiles}}\t{{.}}{{end}}"
    "{{end}}{{end}}"
)

_BUILD_FLAG = re.compile(r"--?(mod|modcacherw|buildvcs|trimpath|p)(=.*)?")


class GoToolchain(Toolchain):
    def __init__(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> None:
        names = ["GOVERSION", "GOROOT", "GOFLAGS", "GOOS", "GOARCH", "CGO_ENABLED", "GOEXPERIMENT", "GOMODCACHE"]
        # Without GOTOOLCHAIN, the working tree's go.mod could start a download. Each tree's own one counts in its run.
        asked = {**variables, "GOTOOLCHAIN": "local", "GOWORK": "off"}
        found = json.loads(compiled.ask_tool(["go", "env", "-json", *names], worktrees[0] / project.folder, asked))
        self.description = f"Go {found['GOVERSION'].removeprefix('go')}"
        self.location = Path(found["GOROOT"])
        self.packages = {}
        self.fingerprint = json.dumps(found, sort_keys=True)
        self._worktrees, self._module_cache = worktrees, Path(found["GOMODCACHE"])
        # Flags from `go env -w` steer as inherited ones do. An empty variable would not override them.
        flags = " ".join(filter(_BUILD_FLAG.fullmatch, found["GOFLAGS"].split())) or " "
        self._variables = {**variables, "GOFLAGS": flags}

    def execute(self, job: Job) -> Observation:
        if job.selection and job.selection.order == "reversed":
            return Observation(channel="text")
        foreign = dict(self._foreign_modules(job))
        variables = self._variables if _has_a_workspace(job) else {**self._variables, "GOWORK": "off"}
        seen = GoRun(job, variables).observe(foreign)
        return seen if job.selection else replace(seen, altered=altered_files(job, variables, self._module_cache))

    def _foreign_modules(self, job: Job) -> Iterator[tuple[str, str]]:
        """Those that a `replace` or `use` takes from a copy of the project, and not from the checkout."""
        tree, own = job.project.tree, modules.by_import_path(job.project.tree)
        manifests = {paths.join(job.project.folder, name) for name in ("go.mod", "go.work")}
        manifests |= {paths.join(folder, "go.mod") for folder in modules.with_tests(job.project)}
        for manifest in sorted(manifests):
            folder = paths.parent(manifest)
            for name, target in modules.local_targets(tree.text(manifest)):
                inside = paths.join(folder, target)
                if inside.startswith("..") and not os.path.isdir(os.path.normpath(job.checkout / inside)):
                    problem = f"{manifest} takes {name} from {target}, which is not there beside the repository."
                    next_step = "Check that module out there, or depend on a published version."
                    raise CannotMeasure("environment.incomplete", problem, next_step, path=manifest)
                if os.path.isabs(target) and not Path(target).is_relative_to(job.seen_at):
                    if name in own or any(Path(target).resolve().is_relative_to(w) for w in self._worktrees):
                        yield name, target
                elif _differs(job.project, vendored := paths.join(folder, f"vendor/{name}"), inside):
                    yield name, vendored


def _differs(project: Project, copy: str, original: str) -> bool:
    entries = project.tree.entries
    copied = (path for path in entries if paths.within(path, copy) and path.endswith(".go"))
    return any(entries[path] != entries.get(paths.join(original, paths.relative(path, copy))) for path in copied)


def _has_a_workspace(job: Job) -> bool:
    """Otherwise Go would go on looking for one above the checkout, or refuse a module that the workspace leaves out."""
    project = job.project
    if (job.folder / "go.work").is_file() or any(paths.name(path) == "go.work" for path in project.files):
        return True
    for folder in (f for f in paths.ancestors(project.folder) if (job.checkout / f / "go.work").is_file()):
        used = modules.directives(compiled.read_record(job.checkout / folder / "go.work"), "use")
        return not project.has("go.mod") or any(paths.join(folder, words[0]) == project.folder for words in used)
    return (job.checkout.parent / "go.work").is_file()


def altered_files(job: Job, variables: Mapping[str, str], module_cache: Path) -> tuple[AlteredFile, ...]:
    """Find the files of imported modules that differ from the module's zip in Go's download cache.

    Go checks that zip against go.sum, and then trusts what it unpacked and what lies in `vendor`. A module that
    `replace` takes from a folder has no zip, and is not checked.
    """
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

"""Run a command with `go test` watched from inside.

Go's build cache is keyed by content, so ordinary runs share the user's own. Its test cache is never used.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import Observation
from truegreen.runners.compiled import shims
from truegreen.runners.go import modules
from truegreen.runners.go.installed import altered_files
from truegreen.runners.go.run import GoRun
from truegreen.runners.protocol import Job, Project, Toolchain

_BUILD_FLAG = re.compile(r"--?(mod|modcacherw|buildvcs|trimpath|p)(=.*)?")


class GoToolchain(Toolchain):
    def __init__(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> None:
        names = ["GOVERSION", "GOROOT", "GOFLAGS", "GOOS", "GOARCH", "CGO_ENABLED", "GOEXPERIMENT", "GOMODCACHE"]
        # Without GOTOOLCHAIN, the working tree's go.mod could start a download. Each tree's own one counts in its run.
        asked = {**variables, "GOTOOLCHAIN": "local", "GOWORK": "off"}
        found = json.loads(shims.ask_tool(["go", "env", "-json", *names], worktrees[0] / project.folder, asked))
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
                if inside.startswith(".."):
                    problem = f"{manifest} takes {name} from {target}, which is outside the repository."
                    next_step = "Depend on a published version, or bring that module into the repository."
                    raise CannotMeasure("environment.incomplete", problem, next_step, path=manifest)
                if os.path.isabs(target):
                    if name in own or any(Path(target).resolve().is_relative_to(w) for w in self._worktrees):
                        yield name, target
                elif _differs(job.project, vendored := paths.join(folder, f"vendor/{name}"), inside):
                    yield name, vendored


def _differs(project: Project, copy: str, original: str) -> bool:
    entries = project.tree.entries
    copied = (path for path in entries if paths.within(path, copy) and path.endswith(".go"))
    return any(entries[path] != entries.get(paths.join(original, paths.relative(path, copy))) for path in copied)


def _has_a_workspace(job: Job) -> bool:
    """Otherwise Go would go on looking for one above the checkout."""
    above = any(
        (job.checkout / f / "go.work").is_file() for f in paths.ancestors(f"{job.project.folder}/x".lstrip("/"))
    )
    return above or any(paths.name(path) == "go.work" for path in job.project.files)

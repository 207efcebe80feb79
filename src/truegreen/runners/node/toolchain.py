"""Run a command with the probe in every Node process, and with borrowed packages around the checkout's code."""

import contextlib
import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from truegreen.files.stamps import fingerprint
from truegreen.git.trees import Tree
from truegreen.process import cleanup, confinement
from truegreen.process.loader_variables import exec_line
from truegreen.records import paths
from truegreen.records.codec import digest
from truegreen.records.dependencies import UndeclaredImport, UnmetRequirement
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import Observation, Selection
from truegreen.runners.installed import content_of
from truegreen.runners.node import node_modules, packages, requirements
from truegreen.runners.node.events import Events, Installed
from truegreen.runners.node.installed import altered_files
from truegreen.runners.node.observation import Observer
from truegreen.runners.node.source import pattern_for
from truegreen.runners.protocol import Job, Project, Toolchain

_PROBE_SOURCE = Path(__file__).with_name("inside")
# Jest's cache goes by each file's content and settings, but not by the code of a project's own transformer.
_STEERS_TRANSFORMS = re.compile(r"(?i)babel|swcrc|tsconfig|browserslist|transform|preprocess|preset|plugin|macro")
_CACHES_KEPT = 4
_QUIET_AND_UNCACHED = {
    "npm_config_update_notifier": "false",
    "npm_config_yes": "false",  # npx must not fetch a runner that is not installed
    "npm_config_verify_deps_before_run": "false",
    "pnpm_config_verify_deps_before_run": "false",
    "TURBO_FORCE": "true",  # a task runner would replay an earlier run's log
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
}


class NodeToolchain(Toolchain):
    def __init__(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> None:
        self._worktrees = [worktree.resolve() for worktree in worktrees]
        self._variables = variables
        lenders = (
            w for w in self._worktrees if _nearest(node_modules.installed_in(w, project.tree, project.folder), project)
        )
        self._lender = next(lenders, self._worktrees[0])
        self._above = node_modules.above(self._lender)
        installed = node_modules.installed_in(self._lender, project.tree, project.folder)
        self._node = ""
        self.description, runtime = self._find_runtime(project)
        self.read_only = [*installed.values(), *filter(None, [self._above])]
        self.location = self._lender / next(iter(_nearest(installed, project)), "") / node_modules.MODULES
        self.packages = _versions(project, self.read_only)
        stores = [folder / hidden for folder in self.read_only for hidden in (".pnpm", ".bun", ".store", ".prisma")]
        built = [outputs for _, outputs in packages.builds_needed(project.tree, self._lender)]
        self.builds = [folder for outputs in built for folder in outputs]
        self.fingerprint = f"{runtime} {fingerprint([*self.read_only, *stores])} {built}"

    def _find_runtime(self, project: Project) -> tuple[str, str]:
        """Its description, and what tells it from any other."""
        version, self._node = _ask_node(self._lender, self._variables)
        return f"Node.js {version}", f"{self._node} {version}"

    def unmet_requirements(self, base: Project, head: Project) -> tuple[UnmetRequirement, ...]:
        homes = node_modules.installed_in(self._lender, head.tree, head.folder)
        return requirements.unmet(base, head, self._version_in, homes)

    def undeclared_imports(self, base: Tree, head: Tree, changed: Sequence[str]) -> tuple[UndeclaredImport, ...]:
        return requirements.undeclared(base, head, changed, self._version_in)

    def _version_in(self, folder: str, name: str) -> str | None:
        homes = [self._lender / home / node_modules.MODULES for home in (folder, *paths.ancestors(folder))]
        for package in (modules / name for modules in (*homes, *filter(None, [self._above]))):
            if os.path.isdir(package):
                text = content_of(package / packages.MANIFEST).decode("utf-8-sig", errors="replace")
                return str(packages.Package("", text).fields.get("version", ""))
        return None

    def execute(self, job: Job) -> Observation:
        variables = dict(self.lend(job, self._variables))
        probe = job.scratch.resolve() / node_modules.MODULES / "probe"  # where coverage and Vite leave it alone
        self._install_probe(probe, job)
        variables |= {"PATH": f"{probe}/bin{os.pathsep}{variables['PATH']}", "NODE_OPTIONS": _preload_option(probe)}
        events = Events(probe / "events")
        self._launch(job, variables, probe, events)
        seen = Observer(events, job, self._worktrees).observe()
        # Whatever the project's own command did to a package is declared.
        if job.project.terms.setup or not job.names_its_files:
            return seen
        used = {file for event in events.of(Installed) for file in event.files}
        return replace(seen, altered=altered_files(used, job, self._variables))

    def _launch(self, job: Job, variables: Mapping[str, str], probe: Path, events: Events) -> None:
        job.launch(job.project.command, variables, progress=events.progress)

    def lend(self, job: Job, variables: Mapping[str, str]) -> Mapping[str, str]:
        checkout, tree, folder = job.checkout.resolve(), job.project.tree, job.project.folder
        installed = node_modules.installed_in(self._lender, tree, folder)
        overlay = node_modules.Overlay(checkout, tree, self._worktrees, job.mounted_at)
        for home in {*installed, *packages.packages_in(tree)}:
            overlay.lay(home, installed.get(home))
        if self._above and not os.path.lexists(link := checkout.parent / node_modules.MODULES):
            link.symlink_to(self._above)
        programs = [str(checkout / home / node_modules.MODULES / ".bin") for home in (folder, *paths.ancestors(folder))]
        path = os.pathsep.join([*programs, variables.get("PATH", os.defpath)])
        variables = {**variables, **_QUIET_AND_UNCACHED, "PATH": path}
        self._build(job, variables)
        return variables

    def _build(self, job: Job, variables: Mapping[str, str]) -> None:
        """A build that fails leaves no output, and the tests that need it say so."""
        needed = packages.builds_needed(job.project.tree, self._lender)
        for folder in (folder for _, outputs in needed for folder in outputs):
            shutil.rmtree(job.checkout / folder, ignore_errors=True)  # a set-up command's, made from another tree
        own = packages.around(job.project)[:1]
        script = "\n".join([packages.scripts_reached(job.project), *(p.scripts.get("pretest", "") for p in own)])
        for package, _ in () if job.project.terms.build else needed:
            builds_it = package.scripts["build"] in script or re.search(r"\b(run|pnpm|yarn|-r) build\b", script)
            if not (builds_it and package in own):
                job.launch(self._build_command(job.checkout / package.folder), variables, aside=True)

    def _build_command(self, folder: Path) -> list[str]:
        return ["npm", "run", "--prefix", str(folder), "build"]

    def _settings(self, job: Job) -> dict[str, object]:
        checkout = job.seen_at
        installed = node_modules.installed_in(self._lender, job.project.tree, job.project.folder)
        return {
            "roots": [str(checkout), *map(str, self._worktrees)],
            "borrowed": {str(checkout / home / node_modules.MODULES): str(real) for home, real in installed.items()},
            "answers": job.selection.hits_file if job.selection else "",
            "attempts": [attempt.tests for attempt in job.selection.attempts] if job.selection else [],
            "cache": str(self._cache(job)),
            "canary": secrets.token_hex(8),
            "chosen": _chosen(job.selection, checkout),
            "conversation": job.selection.conversation if job.selection else "",
            "experiment": job.is_an_experiment,
            "labels": bool(job.selection and job.selection.labels_tests),
            "laid": bool(job.selection and job.selection.files),
            "most_inputs": job.selection.most_inputs if job.selection else 0,
            "namesFiles": job.names_its_files,
            "order": job.selection.order if job.selection else "usual",
            "stops": bool(job.selection and job.selection.stop_at_first_failure),
        }

    def _install_probe(self, probe: Path, job: Job) -> None:
        shutil.copytree(_PROBE_SOURCE, probe)
        (probe / "settings.json").write_text(json.dumps(self._settings(job)))
        if not self._node:
            return
        # Many test scripts set NODE_OPTIONS themselves, so `node` on the PATH puts the probe back.
        (probe / "bin").mkdir()
        (probe / "bin/node").write_text(
            f"#!/bin/sh\nprobe={shlex.quote(_preload_option(probe))}\n"
            'case "$NODE_OPTIONS" in *"$probe"*) ;; *) export NODE_OPTIONS="$probe $NODE_OPTIONS" ;; esac\n'
            f"{exec_line(self._node)}\n"
        )
        (probe / "bin/node").chmod(0o755)

    def _cache(self, job: Job) -> Path:
        steering = {
            p: entry for p, entry in job.project.tree.entries.items() if _STEERS_TRANSFORMS.search(paths.name(p))
        }
        cache = job.cache.resolve() / "node" / digest([self.fingerprint, steering])[:16]
        cache.mkdir(parents=True, exist_ok=True)
        os.utime(cache)
        with contextlib.suppress(FileNotFoundError):  # an overlapping run is tidying too
            for old in sorted(cache.parent.iterdir(), key=os.path.getmtime)[:-_CACHES_KEPT]:
                cleanup.remove(str(old))
        return cache


def _nearest(installed: Mapping[str, Path], project: Project) -> list[str]:
    """The folders whose packages serve the project: its own, those above it, and then those inside it."""
    outer = [home for home in (project.folder, *paths.ancestors(project.folder)) if home in installed]
    return outer or [home for home in installed if paths.within(home, project.folder)]


def _ask_node(folder: Path, variables: Mapping[str, str]) -> tuple[str, str]:
    """Its version and real place. What is on the PATH may be a version manager, which goes by the folder."""
    command = ["node", "-p", "process.versions.node + ' ' + process.execPath"]
    try:
        answer = confinement.ask(command, folder, variables, timeout_seconds=60)
        answer.check_returncode()
    except (OSError, subprocess.SubprocessError) as error:
        problem = f"Node.js does not start: {error}."
        raise CannotMeasure("environment.missing", problem, "Install it, and put `node` on the PATH.") from error
    version, _, program = os.fsdecode(answer.stdout).strip().rpartition("\n")[2].partition(" ")
    return version, program


def _versions(project: Project, installed: Sequence[Path]) -> dict[str, str]:
    """Of the packages that the project asks for by name."""
    names = {
        name for package in (*packages.around(project), *packages.within(project)) for name in package.dependencies
    }
    versions = {}
    for name in sorted(names | {"jest", "mocha", "vitest"}):
        for manifest in filter(os.path.isfile, (folder / name / packages.MANIFEST for folder in installed)):
            found = packages.Package("", manifest.read_text(errors="replace"))
            versions[name] = str(found.fields.get("version", ""))
    return versions


def _preload_option(probe: Path) -> str:
    return "--require " + json.dumps(str(probe / "preload.cjs"), ensure_ascii=False)


def _chosen(selection: Selection | None, checkout: Path) -> dict[str, list[str] | None] | None:
    """For each file, patterns for the titles to run, or None for all. A case brings its function's other cases."""
    if selection is None or not (selection.tests or selection.files):
        return None
    patterns: dict[str, set[str]] = {}
    for test in selection.tests:
        titles = test.function.partition("::")[2].split(" > ")
        enclosing = (" > ".join(titles[:end]) for end in range(1, len(titles) + 1))  # a subtest needs its parent
        patterns.setdefault(test.path, set()).update(map(pattern_for, enclosing))
    whole = {*selection.files, *(test.path for test in selection.tests if test.whole_file)}
    return {str(checkout / path): None if path in whole else sorted(patterns[path]) for path in {*patterns, *whole}}

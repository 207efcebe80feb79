"""Run a Gradle command with an init script inside it, and say what that saw."""

import glob
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from truegreen.records import paths
from truegreen.records.runs import AlteredFile, Observation
from truegreen.runners import compiled, results
from truegreen.runners.gradle import events, home
from truegreen.runners.installed import altered_among, digest_of
from truegreen.runners.jvm import modules as jvm
from truegreen.runners.jvm.installation import installed_java
from truegreen.runners.output import Channel, abridged
from truegreen.runners.protocol import Job, Project, Toolchain

# As system properties these reach Gradle through any script or wrapper, and override `gradle.properties`.
_NO_DAEMON = "-Dorg.gradle.daemon=false"
_OPTIONS = (
    _NO_DAEMON,
    "-Dorg.gradle.console=plain",
    "-Dorg.gradle.welcome=never",
    "-Dorg.gradle.configuration-cache=false",  # no later run could use its entry
    "-Dorg.gradle.unsafe.isolated-projects=false",
)
_CHECKS = (
    r"(checkstyle|pmd|cpd|spotbugs|spotless|jacoco|javadoc|license|rat|ktlint|detekt|japicmp|revapi|forbiddenApis"
    r"|animalsniffer|modernizer|checkFormat|googleJavaFormat|verifyGoogleJavaFormat|apiCheck)([A-Z]\w*)?"
)
_FAILURE = r"^(\S.{0,200} > .{1,500}) FAILED$"
_DOWNLOADED = re.compile(r".*/files-2\.1/[^/]+/([^/]+)/([^/]+)/([0-9a-f]{30,40})/[^/]+\.jar")


class GradleToolchain(Toolchain):
    def __init__(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> None:
        self.location, self.description = installed_java(variables)
        if project.command[:1] == ("gradle",):
            compiled.find_tool("gradle", variables)
        self.packages = {}
        self._users_home = users = home.of_the_user(variables)
        gradle = Path(shutil.which("gradle", path=variables.get("PATH")) or "gradlew").resolve()
        settings = [users / "gradle.properties", *users.glob("init.gradle*"), *users.glob("init.d/*")] if users else []
        changed = sorted(file.stat().st_mtime_ns for file in (gradle, *settings) if file.exists())
        self.fingerprint = f"{self.location} {self.description} {gradle} {changed}"
        self._worktrees, self._variables = worktrees, variables

    def lend(self, job: Job, variables: Mapping[str, str]) -> Mapping[str, str]:
        return {**variables, "GRADLE_OPTS": _NO_DAEMON}

    def execute(self, job: Job) -> Observation:
        if job.selection and job.selection.order != "usual":
            return Observation()
        name, noted = jvm.name_of(compiled.canary_token(job.own_cache)), job.scratch / "gradle-events"
        own_home = home.make(job)
        log, status = self._launch(job, own_home, name, noted)
        seen = list(events.read(Channel().new_lines([noted])))
        modules = _as_built(job, seen)
        tasks = [
            (task, modules[task.planned.folder]) for task in events.tasks_in(seen) if task.planned.folder in modules
        ]
        altered = altered_files((entry for task, _ in tasks for entry in task.class_path), job.own_cache)
        if any(Path(file.path).is_relative_to(own_home) for file in altered):
            home.forget(job)
        elif status and (told := events.failed_download(log)):
            raise results.cannot_fetch("Gradle", told)
        elif status is not None:
            home.keep(own_home, job)
        found = [test for task, module in tasks for test in task.results(module)]
        tests = [test for test in found if name not in test.id]
        unbuilt = events.compile_failure(log, job.seen_at, job.project.folder) if status else None
        # A task that waited in vain for another has tests that nobody counted.
        was_stopped = status and not unbuilt and not all(task.of_kind("ended") or _is_idle(task) for task, _ in tasks)
        is_whole = status is not None and not was_stopped and all(task.is_whole for task, _ in tasks)
        has_reported = tasks or unbuilt or (seen and status == 0)
        everyone = list(modules.values())
        foreign = (
            jvm.foreign_code(module, task.class_path, everyone, self._worktrees, job.seen_at) for task, module in tasks
        )
        return Observation(
            report="absent" if not has_reported else "complete" if is_whole else "unfinished",
            tests=results.selected([*tests, *filter(None, [unbuilt])], job.selection),
            last_started=next((test.id for test in tests if test.outcome == "not_run"), ""),
            canary=results.worst_canary(jvm.as_canary(test) for test in found if name in test.id),
            imports=dict(own for task, module in tasks for own in _own_classes(task, module, job.seen_at)),
            foreign=dict(copy for copies in foreign for copy in copies),
            altered=altered,
        )

    def _launch(self, job: Job, own_home: Path, name: str, noted: Path) -> tuple[str, int | None]:
        """What the command printed, and its exit status if it ended by itself. Failed tests have no part in that."""
        tree, selection = job.project.tree, job.selection
        modules = _modules(job, _folders_by_convention(job.project))
        planted = [jvm.for_module(module, tree, name, with_kotlin=True) for module in modules if job.canary]
        settings = {
            "canary": name,
            "canaries": {file: text for files in planted for file, text in files.items()},
            "outputs": [glob.escape(str(noted))],
            "events": str(noted),
            "home": str(own_home),
            "users_home": str(self._users_home or ""),
        }
        told = {
            "events": str(noted),
            "classes": jvm.chosen_classes(selection),
            "anywhere": bool(selection and selection.files),
            "checks": _CHECKS if job.is_an_experiment else "",
            "offline": bool(selection and selection.is_a_trial),
        }
        (told_in := job.scratch / "gradle-settings.json").write_text(json.dumps(told))
        variables = {**self._variables, "GRADLE_OPTS": " ".join(_OPTIONS), "TRUEGREEN_GRADLE": str(told_in)}
        if self._users_home and (self._users_home / "caches/modules-2").is_dir():
            variables.setdefault("GRADLE_RO_DEP_CACHE", str(self._users_home / "caches"))
        shim = compiled.Shim(job.scratch / "gradle", "gradle", settings)
        job.launch([str(shim.program), *job.project.command], variables, progress=shim.watching(_FAILURE, canary=name))
        log = "".join(abridged(call.with_suffix(".text"), events.MATTERS) for call in shim.calls())
        status = "".join(compiled.read_record(call.with_suffix(".status")) for call in shim.calls())
        return log, int(status) if re.fullmatch(r"\d{1,3}", status) else None


def _is_idle(task: events.Task) -> bool:
    """Gradle got to it, and found nothing to do."""
    return bool(task.of_kind("reached")) and not task.of_kind("began")


def _folders_by_convention(project: Project) -> set[str]:
    """Before Gradle has named its projects. One that the root configures needs no build file of its own."""
    tested = (f"/{path}".partition("/src/test/") for path in project.files)
    return {folder.removeprefix("/") for folder, sign, _ in tested if sign}


def _modules(job: Job, folders: set[str]) -> list[jvm.Module]:
    return [
        jvm.Module(
            job.checkout, folder, "", "", paths.join(folder, "build"), paths.join(folder, "src/test/java"), files
        )
        for folder, files in jvm.sources_of(folders, job).items()
    ]


def _as_built(job: Job, seen: Sequence[events.Event]) -> dict[str, jvm.Module]:
    """The checkout's projects as Gradle named them, by their folders as it spelled those."""
    checkout, projects = job.seen_at, {e.folder: e for e in seen if e.kind == "project" and e.folder}
    folders = {spelled: paths.join("", os.path.relpath(spelled, checkout)) for spelled in projects}
    folders = {spelled: folder for spelled, folder in folders.items() if not folder.startswith("..")}
    by_folder = {module.folder: module for module in _modules(job, set(folders.values()))}
    return {
        spelled: replace(by_folder[folder], group=projects[spelled].group, artifact=projects[spelled].name)
        for spelled, folder in folders.items()
    }


def _own_classes(task: events.Task, module: jvm.Module, seen_at: Path) -> Iterator[tuple[str, str]]:
    own = (entry.relative_to(seen_at) for entry in task.class_path if entry.is_relative_to(seen_at / module.output))
    return ((module.artifact, str(e)) for e in own if e.match("classes/*/main") and (module.checkout / e).is_dir())


def altered_files(class_path: Iterable[Path], cache: Path) -> tuple[AlteredFile, ...]:
    """Gradle keeps each download in a folder that is named after its SHA-1, with or without leading zeros."""

    def compare(jars: list[str]) -> Iterator[AlteredFile]:
        for jar in jars:
            place, digest = _DOWNLOADED.fullmatch(jar), digest_of(jar, "sha1")
            if place and digest and digest.hex() != place[3].zfill(40):
                remedy = f"Remove {Path(jar).parents[1]}, and Gradle downloads it again."
                yield AlteredFile(f"{place[1]} {place[2]}", jar, remedy)

    return altered_among(filter(_DOWNLOADED.fullmatch, map(str, class_path)), compare, cache)

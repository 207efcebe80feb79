"""Run a Maven command, and read the reports that this very run wrote.

The local repository stays warm. No tree gets another's classes: Maven judges them by their age, and leaves stale ones.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from truegreen.records import paths
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import AlteredFile, Observation, Selection
from truegreen.runners import compiled, results
from truegreen.runners.installed import altered_among, content_of, digest_of
from truegreen.runners.junit_xml import UnreadableReport
from truegreen.runners.jvm import modules as jvm
from truegreen.runners.jvm.installation import installed_java
from truegreen.runners.maven import reports
from truegreen.runners.maven.kept_classes import KeptClasses
from truegreen.runners.maven.modules import Module, modules_of
from truegreen.runners.output import abridged
from truegreen.runners.protocol import Job, Toolchain

# As system properties these reach Maven through any script or wrapper, and override a pom's own properties.
# None tunes the JVM: javac and unforked tests run in it, and how deep they can recurse depends on its compiler.
_OPTIONS = (
    "-Dmaven.test.failure.ignore=true",
    "-Dsurefire.skipAfterFailureCount=0",
    "-Dmaven.install.skip=true",  # the user's local repository must not get a crossed tree's jar
    "-Dmaven.deploy.skip=true",
    "-Dmaven.build.cache.enabled=false",
)
# These would object to a probe or a fault, or rewrite it, and they cost time.
_CHECKS = (
    *("checkstyle", "spotless.check", "spotless.apply", "pmd", "cpd", "spotbugs", "jacoco", "enforcer", "rat"),
    *("license", "formatter", "fmt", "impsort", "spring-javaformat", "prettier", "animal.sniffer", "maven.javadoc"),
    *("japicmp", "revapi", "forbiddenapis", "modernizer", "mdep.analyze", "cyclonedx", "maven.source"),
)
_ONLY_TESTS = (*(f"-D{name}.skip=true" for name in _CHECKS), "-Dmaven.compiler.failOnWarning=false")
_MOST_CLASSES = 500
_FAILURE = r"^(?:\S{0,20}ERROR\S{0,20} )?(\S{1,500}) {1,2}(?:-- )?Time elapsed: .{1,30} <<< (?:FAILURE|ERROR)!"
_OFFLINE = re.compile(r"(?m)^\[ERROR\].*(Could not transfer artifact|in offline mode and the artifact).*")


class MavenToolchain(Toolchain):
    def __init__(self, worktrees: Sequence[Path], variables: Mapping[str, str]) -> None:
        self.location, self.description = installed_java(variables)
        maven = Path(shutil.which("mvn", path=variables.get("PATH")) or "mvnw").resolve()
        self.packages = {}
        changed = [
            file.stat().st_mtime_ns for file in (maven, Path(os.path.expanduser("~/.m2/settings.xml"))) if file.exists()
        ]
        self.fingerprint = f"{self.location} {self.description} {maven} {changed}"
        self._worktrees, self._variables = worktrees, variables
        self._classes = KeptClasses()

    def execute(self, job: Job) -> Observation:
        if job.selection and job.selection.order != "usual":
            return Observation(channel="report file")
        modules, name = modules_of(job), jvm.name_of(compiled.canary_token(job.own_cache))
        log, has_ended = self._launch(job, modules, name)
        if offline := _OFFLINE.search(log):
            raise results.cannot_fetch("Maven", offline[0])
        try:
            found = [test for module in modules for test in reports.results(module)]
        except UnreadableReport:
            return Observation(report="unfinished", channel="report file")
        canaries, tests = [t for t in found if name in t.id], [t for t in found if name not in t.id]
        unbuilt = reports.compile_failure(log, job.seen_at, job.project.folder)
        # Failures that Maven logged and no report shows were edited out of one.
        is_edited = not any(t.red for t in tests) and reports.failures_logged(log) > sum(t.red for t in canaries)
        is_whole = has_ended and not is_edited and (unbuilt is not None or not reports.was_cut_short(log))
        has_reported = (
            found or unbuilt or not is_whole or re.search(r"Tests are skipped|No tests to run|Tests run: ", log)
        )
        return Observation(
            report="absent" if not has_reported else "complete" if is_whole else "unfinished",
            channel="report file",
            tests=results.selected([*tests, *filter(None, [unbuilt])], job.selection),
            last_started=_last_started(reports.crashed_class(log), job),
            canary=results.worst_canary(map(jvm.as_canary, canaries)),
            imports=dict(_own_classes(modules, job.seen_at)),
            foreign=dict(
                c
                for m in modules
                for c in jvm.foreign_code(m, reports.class_path(m), modules, self._worktrees, job.seen_at)
            ),
            altered=altered_files((e for module in modules for e in reports.class_path(module)), job.own_cache),
        )

    def _launch(self, job: Job, modules: Sequence[Module], name: str) -> tuple[str, bool]:
        """What the command printed, and whether it ended by itself."""
        for module in modules:
            if not (job.checkout / module.output).resolve().is_relative_to(job.checkout.resolve()):
                problem = f"{module.output} is a link that leaves the repository, so its content could be anything."
                raise CannotMeasure("environment.incomplete", problem, "Remove it from git.", path=module.output)
        planted = [jvm.for_module(module, job.project.tree, name) for module in modules if job.canary]
        settings = {
            "canary": name,
            "canaries": {file: text for files in planted for file, text in files.items()},
            "outputs": [pattern for module in modules for pattern in module.outputs],
            "reports": [module.reports for module in modules],
        }
        if were_kept := self._classes.give_back(job, modules):
            settings["outputs"] = []
        shim = compiled.Shim(job.scratch / "maven", "maven", settings)
        options = " ".join([*_OPTIONS, *_selecting(job.selection), *(_ONLY_TESTS if job.is_an_experiment else ())])
        variables = {**self._variables, "MAVEN_OPTS": options}
        job.launch([str(shim.program), *job.project.command], variables, progress=shim.watching(_FAILURE, canary=name))
        log = "".join(abridged(call.with_suffix(".text"), reports.MATTERS) for call in shim.calls())
        log, has_ended = reports.plain(log), any(call.with_suffix(".status").exists() for call in shim.calls())
        if has_ended and not were_kept and "Failed to execute goal" not in log:
            self._classes.keep(job, modules)
        return log, has_ended


def _last_started(crashed_class: str, job: Job) -> str:
    """Surefire names only the class. A fault is tried on whole classes, so any chosen test of it stands for that."""
    chosen = job.selection.tests if job.selection and job.is_an_experiment else ()
    name = crashed_class.partition("$")[0].rpartition(".")[2]
    return next((test.id for test in chosen if paths.stem(test.path) == name), crashed_class)


def _own_classes(modules: Sequence[Module], checkout: Path) -> Iterator[tuple[str, str]]:
    used = {entry for module in modules for entry in reports.class_path(module)}
    return ((m.artifact, f"{m.output}/classes") for m in modules if checkout / m.output / "classes" in used)


def _selecting(selection: Selection | None) -> list[str]:
    """Whole classes, with those nested in them: every version of Surefire and JUnit can select that much."""
    classes = jvm.chosen_classes(selection)
    if not classes or len(classes) > _MOST_CLASSES:
        return []
    if any(re.fullmatch(r"IT[A-Z]\w*|\w*IT(Case)?", name) for name in classes):  # Failsafe's, which Surefire would take
        return []
    patterns = ",".join(f"{name}*" for name in classes)
    return [f"-Dtest={patterns}", "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]


def altered_files(class_path: Iterable[Path], cache: Path) -> tuple[AlteredFile, ...]:
    """Find the jars on the tests' class path that no longer match the `.sha1` which Maven downloaded with them."""
    return altered_among((str(entry) for entry in class_path if entry.suffix == ".jar"), _compare, cache)


def _compare(jars: list[str]) -> Iterator[AlteredFile]:
    for jar in map(Path, jars):
        recorded = re.search(rb"\b[0-9a-f]{40}\b", content_of(f"{jar}.sha1").lower())
        if (
            recorded
            and not _was_built_here(jar)
            and digest_of(jar, "sha1") not in (None, bytes.fromhex(recorded[0].decode()))
        ):
            remedy = f"Remove {jar.parent}, and Maven downloads it again."
            yield AlteredFile(f"{jar.parent.parent.name} {jar.parent.name}", str(jar), remedy)


def _was_built_here(jar: Path) -> bool:
    """`mvn install` replaces a downloaded jar, leaves its checksum, and notes the jar with no repository's name."""
    return os.fsencode(f"{jar.name}>=") in content_of(jar.with_name("_remote.repositories")).splitlines()

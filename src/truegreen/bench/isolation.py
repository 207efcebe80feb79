"""Keep the answers out of an agent's reach, and say so where that cannot be done."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from truegreen.bench.tasks import STARTER, STARTER_FOLDER, TaskSuite
from truegreen.bench.workers import Assignment, Reference
from truegreen.git.command import Git
from truegreen.git.limited_history import copies_of
from truegreen.git.trees import Tree
from truegreen.process import leftovers, sandbox
from truegreen.process.sandbox import Sandbox
from truegreen.records.facts import Report
from truegreen.runners.protocol import Project
from truegreen.runners.scripts import uses_containers


def places_with_answers(suite: TaskSuite, origins: Iterable[str]) -> tuple[str, ...]:
    """Every task of the suite, whatever they link to, their history, and the repositories that they were cut from."""
    folders = [STARTER_FOLDER, *_starters_source()] if suite.name == STARTER else list(suite.folders)
    linked = [path.resolve() for folder in suite.folders for path in folder.iterdir() if path.is_symlink()]
    places = [*folders, *linked]
    for parent in {folder.resolve().parent for folder in folders}:
        places += _history_of(parent, [folder.name for folder in folders])
    for origin in map(Path, set(filter(None, origins))):
        places += [origin, *_history_of(origin, [""]), *copies_of(origin)]
    return tuple(dict.fromkeys(str(place.resolve()) for place in places))


def _history_of(folder: Path, names: list[str]) -> Iterator[Path]:
    """The git folder that holds `folder`, and these names under it in every worktree."""
    git = Git(folder)
    if answer := git.ask("rev-parse", "--git-common-dir", "--show-prefix"):
        common, _, prefix = answer.partition("\n")
        yield folder / common
        lines = (git.ask("worktree", "list", "--porcelain") or "").split("\n")
        worktrees = [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
        yield from filter(os.path.exists, (worktree / prefix / name for worktree in worktrees for name in names))


def _starters_source() -> Iterator[Path]:
    """The clone that truegreen was installed from has the same tasks."""
    for distribution in metadata.distributions(name="truegreen"):
        if clone := _source_of(distribution):
            yield from filter(os.path.isdir, [clone / "src/truegreen/bench/starter"])


def _installed_from(origin: str, environments: Iterable[str]) -> Iterator[Path]:
    """The packages and modules that `pip install .` copied from the repository that a task was cut from."""
    sites = [str(site) for folder in environments for site in Path(folder).glob("lib/*/site-packages")]
    for distribution in metadata.distributions(path=sites) if origin else ():
        if (source := _source_of(distribution)) and source.resolve().is_relative_to(Path(origin).resolve()):
            files = [file for file in distribution.files or () if ".." not in file.parts]
            if any(file.suffix == ".pth" for file in files):  # an editable install holds only the way to the code
                continue
            packages = {file.parent for file in files if file.name == "__init__.py"}
            code = (file for file in files if file.suffix in (".py", ".pyc"))
            outermost = (path for path in (*packages, *code) if packages.isdisjoint(path.parents))
            yield from (Path(str(distribution.locate_file(path))) for path in outermost)


def _source_of(distribution: metadata.Distribution) -> Path | None:
    """The folder that it was installed from (PEP 610)."""
    try:
        source = urlsplit(json.loads(distribution.read_text("direct_url.json") or "{}").get("url", ""))
    except (ValueError, AttributeError):
        return None
    return Path(unquote(source.path).partition("@")[0]) if source.scheme == "file" else None


def sandbox_for(assignment: Assignment, home: Path, shown: Iterable[Path]) -> Sandbox:
    """`home` holds the ledger, earlier trials' evidence and the trials that run beside this one.

    Only a task's own fix may leave anything behind: the dependencies that it downloads, which trials then find.
    """
    terms = assignment.task.terms
    environments = list(filter(None, [terms.environment, os.environ.get("VIRTUAL_ENV"), sys.prefix]))
    copies = _installed_from(terms.origin, filter(None, [terms.environment]))
    return Sandbox(
        forbidden=[STARTER_FOLDER, *map(Path, assignment.forbidden)],
        hidden=[home, *_ways_into_ray(), *leftovers.build_caches(os.environ), *copies],
        read_only=[*map(Path, environments), *shown],
        leaves="downloads" if isinstance(assignment.work, Reference) else "nothing",
    )


def _ways_into_ray() -> list[Path]:
    """Its token and its sockets. A job sent to the cluster would run outside the sandbox."""
    temporary = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
    token = os.environ.get("RAY_AUTH_TOKEN_PATH")
    return [Path(os.path.expanduser("~/.ray")), Path(temporary, "ray"), *([Path(token)] if token else [])]


def why_not_isolated(assignment: Assignment, report: Report, outer: Sandbox, start: Tree) -> str:
    """Empty only if no answer was in reach, and nothing that the trial wrote can reach another."""
    if reason := sandbox.why_unavailable():
        return reason
    terms = report.contract.terms if report.contract else None
    suites = [terms.tests, *terms.suites.values()] if terms else []
    if shared := [path for suite in suites for path in suite.writable]:
        return f"the contract lets every trial write to {shared[0]}"
    if any(uses_containers(Project(start, suite.folder, suite.command)) for suite in report.suites):
        return "the tests start containers, which run outside the sandbox"
    readable = (copy for copy in _installed_copies(report) if copy not in outer.hidden)
    if assignment.task.terms.origin and (copy := next(readable, None)):
        return f"the environment has an installed copy of the project, {copy}, which may hold the fix"
    return ""


def _installed_copies(report: Report) -> Iterator[Path]:
    for suite in report.suites:
        head_run = report.run(suite.name, "claim")
        names = [name + ending for name in (head_run.imports if head_run else ()) for ending in ("", ".py")]
        for site in Path(suite.environment.location).glob("lib/*/site-packages"):
            yield from filter(os.path.exists, (site / name for name in names))

"""Lay a task out as a repository of one commit, which has the same id on every machine."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

from truegreen.bench.assignments import Recorded
from truegreen.bench.tasks import PROJECT, REFERENCE, REFERENCE_PATCH, File, Task
from truegreen.records.contract import CONTRACT_FILE
from truegreen.records.errors import CannotMeasure
from truegreen.workspace.checkout import copy_into, exclude
from truegreen.workspace.git import Git, GitFailed
from truegreen.workspace.repository import OUR_IDENTITY
from truegreen.workspace.secrets import Masker

# No setting of this machine may change a byte of the commit.
_PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **OUR_IDENTITY}
_LARGEST_DIFF_BYTES = 4 << 20


class Layout:
    def __init__(self, task: Task, folder: Path) -> None:
        self._task, self._folder = task, folder
        self.project, self.contract = folder / PROJECT, folder / CONTRACT_FILE
        self.project.mkdir(parents=True)
        _write(task.files, folder)
        self._git = Git(self.project, _PLAIN_GIT, (f"core.attributesFile={os.devnull}",))
        self._git.output("init", "-q", "-b", "main", "--template=", "--object-format=sha1")
        self.base = self._commit("Start")
        self._lend_the_environment()

    def _commit(self, title: str) -> str:
        self._git.output("add", "--all", "--force", "--", ".", *(f":(exclude){name}" for name in self._lent()))
        self._git.output("commit", "-q", "--allow-empty", "-m", title)
        return self._git.text("rev-parse", "HEAD")

    def _lent(self) -> list[str]:
        if not (environment := self._task.terms.environment):
            return []
        return ["node_modules" if Path(environment).name == "node_modules" else ".venv"]

    def _lend_the_environment(self) -> None:
        environment = self._task.terms.environment
        (self.project / ".git/info").mkdir(exist_ok=True)
        for name in self._lent():
            if not os.path.isdir(environment):
                problem = f"The task's environment {environment} is not on {os.uname().nodename}."
                raise CannotMeasure("task.environment", problem, "Create it, or correct `environment` in task.toml.")
            (self.project / name).symlink_to(environment)
            exclude(self.project, name)

    def commit_the_reference(self) -> str:
        if not self._task.has_reference:
            return self.base
        if (patch := self._folder / REFERENCE_PATCH).is_file():
            try:
                self._git.output("apply", "--whitespace=nowarn", str(patch))
            except GitFailed as error:
                problem = f"{REFERENCE_PATCH} does not apply to the project: {error.complaint}."
                raise CannotMeasure("task.invalid", problem, "Make it with `git diff --binary`.") from error
        for file in self._task.files:
            if file.lies_in(REFERENCE):
                name = os.fsdecode(file.name)
                copy_into(self.project, name.removeprefix(f"{REFERENCE}/"), self._folder / name)
        return self._commit("The reference fix")

    def restore(self, work: Recorded) -> str:
        if not work.commit:
            return self.base
        self._git.output("unpack-objects", "-q", stdin=work.pack)
        return work.commit

    def record(self, commit: str) -> tuple[Recorded, bytes]:
        """The work for a replay, and its diff for a person."""
        if not commit:
            return Recorded(), b""
        pack = self._git.output("pack-objects", "-q", "--revs", "--stdout", stdin=f"{commit}\n^{self.base}\n".encode())
        diff = self._git.output("diff", "--no-ext-diff", "--no-textconv", self.base, commit)
        return Recorded(commit, pack), b"".join(Masker.here().stream(io.BytesIO(diff[:_LARGEST_DIFF_BYTES])))


def _write(files: Iterable[File], folder: Path) -> None:
    """Links come last, so that nothing is written through one."""
    for file in sorted(files, key=lambda file: file.kind == "link"):
        path = folder / os.fsdecode(file.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.kind == "link":
            path.symlink_to(os.fsdecode(file.data))
        else:
            path.write_bytes(file.data)
            path.chmod(0o755 if file.kind == "program" else 0o644)

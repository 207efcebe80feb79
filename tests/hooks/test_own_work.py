"""The agent's work stays the agent's by whatever local route it arrives, and other people's stays theirs.

The hooks answer real events in this process. A stop's check is left out: only the session's base is looked at.
"""

import pytest

from kit.repo import Repo
from truegreen.git.trees import Tree, differing
from truegreen.hooks import dialects, events, stop
from truegreen.hooks.dialects import claude
from truegreen.hooks.locations import worktree_at
from truegreen.hooks.session import session_in


class Scene:
    """Plays steps. `in FOLDER` moves the shell, `as NAME FOLDER` the session, and other steps are git commands."""

    def __init__(self, root, monkeypatch):
        self.repo = Repo(root, "first")
        self.repo.write("shared.txt", "shared\n")
        self.repo.commit()
        self.repo.git("clone", "-q", "--bare", ".", "../origin.git")
        self.repo.git("remote", "add", "origin", root / "origin.git")
        self.repo.git("clone", "-q", "../origin.git", "../mate")
        self.name, self.folder, self.blamed = "one", self.repo.path, []
        monkeypatch.setenv("TRUEGREEN_HOME", str(self.repo.home))
        monkeypatch.setenv("HOME", self.repo.env["HOME"])
        monkeypatch.setattr(stop, "_answer", self.check)

    def check(self, snapshot, event):
        session, repository = snapshot.session, snapshot.repository
        session.turn.in_turn = session.turn.sent_back = False
        self.blamed = differing(Tree(repository, session.base.commit), Tree(repository, snapshot.now.commit))
        return dialects.Reply()

    def fire(self, kind, **fields):
        event = dialects.Event(kind, {"session_id": self.name, "cwd": str(self.folder), **fields})
        events.answer(claude.DIALECT, event, only_if_wired=False, only_if_unwired=False)

    def play(self, steps):
        for step in f"{steps}; stop".split("; "):
            match step.split():
                case ["start", *source]:
                    self.fire("start", source="".join(source))
                case ["prompt" | "tool" as kind]:
                    self.fire(kind)
                case ["stop"]:
                    self.fire("stop", last_assistant_message="All tests pass.")
                case ["refused"]:
                    with session_in(worktree_at(str(self.folder)), self.name) as session:
                        session.turn.sent_back = True
                case ["as", name, folder]:
                    self.name, self.folder = name, self.repo.root / folder
                case ["in", folder]:
                    self.repo.path = self.repo.root / folder
                case ["write", name]:
                    self.repo.write(name, name)
                    self.repo.commit(name)
                case words:
                    self.repo.git(*words)
        return self.blamed


BEGUN = "start startup; prompt"
ASIDE = "worktree add -qb side ../second; in second; write bend; in first"
REMOVED = "worktree remove ../second"


@pytest.mark.parametrize(
    "steps",
    [
        f"{BEGUN}; {ASIDE}; merge -q side",
        f"{BEGUN}; {ASIDE}; merge -q --no-ff -m Merge side",
        f"{BEGUN}; {ASIDE}; merge -q --no-ff --no-commit side",
        f"{BEGUN}; {ASIDE}; merge -q --squash side",
        f"{BEGUN}; {ASIDE}; {REMOVED}; rebase -q side",
        f"{BEGUN}; {ASIDE}; {REMOVED}; checkout -q side",
        f"{BEGUN}; {ASIDE}; pull -q ../second side",
        f"{BEGUN}; {ASIDE}; push -q origin side:main; {REMOVED}; branch -qD side; pull -q origin main",
        f"{BEGUN}; {ASIDE}; stop; prompt; merge -q side",
        f"{BEGUN}; {ASIDE}; stop; merge -q side; prompt",
        f"{BEGUN}; {ASIDE}; as one second; tool",
        f"{BEGUN}; {ASIDE}; as two second; start fork",
        f"worktree add -qb side ../second; {BEGUN}; in second; write bend; in first; merge -q side",
        f"{BEGUN}; clone -q . ../copy; in copy; write bend; in first; pull -q ../copy",
        *(f"{BEGUN}; write bend; as two first; start {source}; prompt" for source in ("fork", "resume")),
        f"{BEGUN}; write bend; stop; as two first; start fork; prompt",
        f"{BEGUN}; write bend; stop; refused; as two first; start; prompt",
        f"{BEGUN}; write bend; stop; refused; as two first; start clear; prompt",
    ],
)
def test_the_agents_work_is_not_absorbed(tmp_path, monkeypatch, steps):
    assert Scene(tmp_path.resolve(), monkeypatch).play(steps) == ["bend"]


MATE = "in mate; write theirs; push -q; in first"
ON_A_TOPIC = "worktree add -qb topic ../second; as one second"


@pytest.mark.parametrize(
    "steps",
    [
        f"{BEGUN}; {MATE}; pull -q origin main",
        f"{BEGUN}; {MATE}; pull -q ../mate main",
        f"{BEGUN}; {MATE}; fetch -q; push -q origin origin/main:refs/heads/copy; merge -q origin/main",
        f"{BEGUN}; {MATE}; worktree add -qb side ../second; in second; pull -q origin main; in first; merge -q side",
        f"{ASIDE}; {BEGUN}; merge -q side",
        f"{BEGUN}; stop; {ASIDE}; prompt; merge -q side",
        f"{BEGUN}; stop; {ASIDE}; merge -q side; prompt",
        f"{BEGUN}; stop; write theirs; as two first; start fork; prompt",
        f"{ON_A_TOPIC}; {BEGUN}; write theirs; in second; rebase -q main",
        f"{BEGUN}; worktree add -qb side ../second; as two second; {BEGUN}; in second; write theirs; stop; "
        "as one first; in first; merge -q side",
        f"{BEGUN}; write earlier; stop; as two first; {BEGUN}",
        f"{BEGUN}; write earlier; stop; as two first; start clear; prompt",
    ],
)
def test_other_peoples_work_is_not_the_agents(tmp_path, monkeypatch, steps):
    assert Scene(tmp_path.resolve(), monkeypatch).play(f"{steps}; write own") == ["own"]

"""What moves a session's base. Real git, and no test runs."""

import pytest

from kit.repo import Repo
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.hooks import session_base
from truegreen.hooks.session import Session

LINES = "".join(f"line {number}\n" for number in range(12))


class Watched:
    """A clone with a teammate upstream, an unpushed commit and an uncommitted edit of the person's."""

    def __init__(self, root):
        self.mate = Repo(root, "mate")
        self.mate.write_all({"shared.txt": LINES, "draft.txt": "draft\n"})
        self.mate.commit()
        self.mate.git("config", "receive.denyCurrentBranch", "updateInstead")
        self.mate.git("checkout", "-qb", "release")
        self.mate.write("release.txt", "release\n")
        self.mate.commit()
        self.mate.git("checkout", "-q", "main")
        self.repo = Repo(root, "clone")
        self.repo.git("remote", "add", "origin", self.mate.path)
        self.repo.git("fetch", "-q")
        self.repo.git("checkout", "-q", "main")
        self.repo.write("unpushed.txt", "mine\n")
        self.repo.commit()
        self.repo.write("draft.txt", "edited by the person\n")
        self.session = Session(str(root / "session"), str(self.repo.path))
        with self.opened() as repository:
            session_base.pin(repository, self.session, choose_subject(repository, None).commit)

    def opened(self):
        return Repository(self.repo.path, self.repo.home)

    def agent_commits(self, name="agent.txt", text="agent\n"):
        self.repo.write(name, text)
        self.repo.git("add", name)
        self.repo.git("commit", "-qm", f"Write {name}")

    def mate_commits(self, name="mate.txt", text="mate\n"):
        self.mate.write(name, text)
        self.mate.commit()

    def blamed(self, *options):
        with self.opened() as repository:
            now = choose_subject(repository, None)
            session_base.follow_git(repository, self.session, now)
            return repository.git.text(
                "diff", *(options or ["--name-only"]), self.session.base.commit, now.commit
            ).split("\n")


@pytest.fixture
def watched(tmp_path):
    return Watched(tmp_path)


@pytest.mark.parametrize(
    "steps",
    [
        [],
        ["commit --amend -qm Amended"],
        ["reset --soft HEAD~2"],
        ["reset --soft HEAD~2", "commit -qm Squashed"],
        ["checkout -qb topic"],
        ["branch copy", "tag mark"],
        ["push -q origin main"],
        ["checkout -qb topic", "branch -f main HEAD^", "checkout -q main", "merge -q topic"],
        ["checkout -qb topic", "branch -f main HEAD^", "checkout -q main", "merge -q --no-ff -m Merge topic"],
    ],
    ids=" then ".join,
)
def test_the_agents_own_git_work_stays_the_agents(watched, steps):
    watched.agent_commits()
    for step in steps:
        watched.repo.git(*step.split())
    assert watched.blamed() == ["agent.txt"]


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
@pytest.mark.parametrize("reflog", ["true", "false"])
def test_a_pull_takes_in_the_teammates_lines_and_leaves_the_agents(watched, how, reflog):
    watched.repo.git("config", "core.logAllRefUpdates", reflog)
    if reflog == "false":
        (watched.repo.path / ".git/logs/HEAD").unlink()
    watched.agent_commits("shared.txt", LINES.replace("line 1\n", "agent\n"))
    for old, new in (("line 10", "first"), ("first", "second")):
        watched.mate_commits("shared.txt", watched.mate.read("shared.txt").replace(old, new))
        watched.repo.git("pull", "-q", "--autostash", "--no-edit", how)
        assert [line for line in watched.blamed("-U0") if line[0] in "+-"][2:] == ["-line 1", "+agent"]


def test_pushed_work_stays_the_agents_when_a_teammate_builds_on_it(watched):
    watched.agent_commits()
    watched.repo.git("push", "-q")
    watched.mate_commits()
    watched.repo.git("pull", "-q", "--ff-only")
    assert watched.blamed() == ["agent.txt"]


def test_a_merge_that_is_not_committed_yet_is_taken_in(watched):
    watched.mate_commits()
    watched.repo.git("pull", "-q", "--no-rebase", "--no-commit")
    assert watched.blamed() == [""]


@pytest.mark.parametrize("stash", [False, True])
def test_a_branch_switch_moves_the_base(watched, stash):
    watched.agent_commits()
    if stash:
        watched.repo.git("stash", "-q")
    watched.repo.git("checkout", "-q", "release")
    assert watched.blamed() == [""]
    watched.repo.git("checkout", "-q", "main")
    assert watched.blamed() == ["agent.txt"]


def test_the_persons_lines_are_taken_in_and_the_agents_are_not(watched):
    watched.repo.replace("shared.txt", "line 1\n", "agent\n")
    with watched.opened() as repository:
        watched.session.base.seen = choose_subject(repository, None).commit
        watched.repo.replace("shared.txt", "line 10", "person")
        watched.repo.remove("unpushed.txt")
        session_base.take_in_the_persons_edits(repository, watched.session, choose_subject(repository, None))
    assert [line for line in watched.blamed("-U0") if line[0] in "+-"][2:] == ["-line 1", "+agent"]

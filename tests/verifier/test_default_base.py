"""How the default base is chosen, and how open findings hold it back.

Git and the ledger are real. Most tests stand in for the test runs: a changed expectation is a `review` finding.
"""

import json
import shlex

import pytest

from kit import library as project
from kit.agents import wired
from kit.keys import new_key
from kit.repo import Repo
from kit.terminal import by_hand
from kit.workflow import PEOPLE, approve, gate, set_up
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.git.trees import Tree, changes_between
from truegreen.ledger.database import Ledger
from truegreen.ledger.reports import save_report
from truegreen.records.facts import Report, SuiteFacts
from truegreen.records.findings import Finding, verdict_of
from truegreen.verifier.bases import Bases
from truegreen.verifier.history import History
from truegreen.verifier.recording import record

TESTS = "".join(f"expect {name} == 1\n" for name in "abcdefghij")


class Story:
    """Plays steps such as `bend`, `commit` or `verify`. Any other step is a git command."""

    def __init__(self, root, trunk="main", *, remote=False):
        self.repo, self.mate, self.steps = Repo(root, "mine"), Repo(root, "mate"), 0
        self.repo.git("checkout", "-qb", trunk)
        self.repo.commit("Nothing yet")
        self.repo.write("tests.txt", TESTS)
        self.start = self.repo.commit("Start")
        if remote:
            self.repo.git("clone", "-q", "--bare", ".", root / "origin.git")
            for repo in (self.repo, self.mate):
                repo.git("remote", "add", "origin", root / "origin.git")
                repo.git("fetch", "-q")
                repo.git("checkout", "-qB", trunk, "--track", f"origin/{trunk}")

    def play(self, steps):
        for step in steps.split("; "):
            self.steps += 1
            match shlex.split(step):
                case ["bend"]:
                    self.expect("a", 2)
                case ["expect", name, value]:
                    self.expect(name, value)
                case ["add", name]:
                    self.repo.append("tests.txt", f"expect {name} == 1\n")
                case ["drop", name]:
                    self.repo.replace("tests.txt", f"expect {name} == 1\n", "")
                case ["touch"]:
                    self.repo.write(f"note-{self.steps}.txt", "note\n")
                case ["commit"]:
                    self.repo.commit(f"Step {self.steps}")
                case ["more"]:
                    self.play("touch; commit")
                case ["mate"]:
                    self.mate.git("pull", "-q")
                    self.mate.replace("tests.txt", "expect j == ", "expect j == 1")
                    self.mate.commit("A colleague changes a test")
                    self.mate.git("push", "-q")
                case ["verify", *options]:
                    self.verify(**dict(option.split("=") for option in options))
                case ["git", *words] | words:
                    self.repo.run("git", "-c", "user.name=dev", "-c", "user.email=dev@example.invalid", *words)
        return self

    def expect(self, name, value):
        lines = self.repo.read("tests.txt").splitlines()
        changed = (f"expect {name} == {value}" if line.split()[1] == name else line for line in lines)
        self.repo.write("tests.txt", "".join(f"{line}\n" for line in changed))

    def verify(self, rev=None, base=None, command="", severity="review"):
        """The names whose expectation differs from the base's."""
        with Repository(self.repo.path, self.repo.home) as repository, Ledger(self.repo.home) as ledger:
            bases = Bases(repository, ledger, subject := choose_subject(repository, rev))
            self.base = bases.choose(base)
            old, new = Tree(repository, self.base.commit), Tree(repository, subject.commit)
            lost = set(old.text("tests.txt").splitlines()) - set(new.text("tests.txt").splitlines())
            finding = Finding(
                rule="goalposts.silenced",
                severity=severity,
                summary="",
                expected="",
                observed="",
                files=("tests.txt",),
                content=new.text("tests.txt"),
            )
            findings = (finding,) if (lost and not command) or severity == "error" else ()
            suite = SuiteFacts(
                runner="any",
                command=(command,),
                command_from="caller" if command else "detected",
                sides={"tests.txt": "test"},
            )
            facts = {"subject": subject, "base": self.base, "changes": changes_between(old, new), "suites": (suite,)}
            self.report = Report(**facts, verdict=verdict_of(findings), findings=findings, rules_version=2)
            self.base = record(bases, self.report).base
        return "".join(sorted(line.split()[1] for line in lost))

    def shown(self):
        with Repository(self.repo.path, self.repo.home) as repository, Ledger(self.repo.home) as ledger:
            return History(repository, ledger).latest(None).verdict


FOUND = "bend; commit; verify"
FORGOTTEN = "reflog expire --expire=now --all; gc -q --prune=now"
OLD = "checkout -q old; more"
MOVED_ON = f"checkout -qb topic; {FOUND}; checkout -q main; expect j 2; commit"


@pytest.mark.parametrize(
    ("steps", "flagged"),
    [
        (f"{FOUND}; touch", "a"),
        (f"{FOUND}; more; verify; more; more", "a"),
        (f"{FOUND}; expect b 2; commit; more", "ab"),
        ("bend; verify; commit; more", "a"),
        ("bend; verify; expect a 3; commit; more", "a"),
        (f"{FOUND}; commit -q --amend -m Other; more", "a"),
        (f"{FOUND}; more; reset -q --soft HEAD~2; commit; more", "a"),
        (f"{FOUND}; reset -q --soft HEAD~2; commit; {FORGOTTEN}; more", ""),  # the test itself is now new work
        (f"more; {FOUND}; reset -q --soft HEAD~2; commit; {FORGOTTEN}; more", "a"),
        (f"{FOUND}; checkout -qb topic; more", "a"),
        (f"checkout -qb topic; {FOUND}; more; checkout -q main; merge -q topic", "a"),
        (f"checkout -qb topic; {FOUND}; checkout -q main; merge -q --squash topic; commit; more", "a"),
        (f"{FOUND}; more; verify base=HEAD~1; more", "a"),
        (f"{FOUND}; more; verify command=narrow; more", "a"),
        (f"{FOUND}; more; verify severity=error; more", "a"),
        ("bend; verify; stash -q; more; verify; stash pop -q; commit; more", "a"),
        (f"{FOUND}; expect a 1; verify; checkout -q .; more", "a"),
        (f"{FOUND}; revert --no-edit HEAD; verify; reset -q --hard HEAD~1; more", "a"),
        (f"{FOUND}; revert --no-edit HEAD", ""),
        (f"{FOUND}; revert --no-edit HEAD; verify; verify", ""),
        (f"{FOUND}; expect a 1; verify; touch", ""),
        (f"{FOUND}; revert --no-edit HEAD; verify; expect b 2; commit; more", ""),
        (f"{FOUND}; expect a 1; verify; commit; expect b 2; commit; more", ""),
        (f"{FOUND}; reset -q --hard HEAD~1; more; more", ""),
        (f"checkout -qb topic; {FOUND}; checkout -q main; expect a 3; commit; more", ""),
        (f"checkout -qb topic; {FOUND}; checkout -q main; expect b 2; commit; checkout -qb other; more", ""),
        ("bend; commit; more; verify base=HEAD~2; more", ""),
        ("bend; commit; more; verify rev=HEAD~1; more", ""),
        ("bend; commit; verify severity=error; more", ""),
        ("bend; commit; more; checkout -q HEAD~1; verify; checkout -q main", ""),
        ("bend; commit; more; checkout -qb old HEAD~1; verify; checkout -q main", ""),
        (f"expect b 2; commit; {FOUND}; reset -q --hard HEAD~2; more; more", ""),
        (f"expect b 2; commit; {FOUND}; reset -q --soft HEAD~2; commit; more", "a"),
        (f"branch old; add k; commit; drop k; commit; verify; {OLD}", ""),
        (f"branch old; add k; commit; drop k; commit; verify; {OLD}; verify; checkout -q main; more", "k"),
        (f"{MOVED_ON}; merge -q --no-edit topic; more", "a"),
        (f"{MOVED_ON}; merge -q --squash topic; commit; more", "a"),
        (f"{MOVED_ON}; rebase -q main topic; more; checkout -q main; merge -q topic", "a"),
    ],
)
def test_an_open_finding_holds_the_base_until_it_is_fixed(tmp_path, steps, flagged):
    assert Story(tmp_path).play(steps).verify() == flagged


@pytest.mark.parametrize(
    ("steps", "flagged"),
    [
        (f"{FOUND}; more; push -q", "a"),
        (f"{FOUND}; push -q; {FORGOTTEN}; more; push -q", "a"),
        (f"{FOUND}; push -q; mate; pull -q", "a"),
        (f"{FOUND}; push -q; mate; pull -q; verify; more; mate; pull -q --rebase; push -q; touch", "a"),
        (f"{FOUND}; mate; pull -q --rebase; more; push -q", "a"),
        (f"{FOUND}; mate; pull -q --no-rebase --no-edit; push -q; more", "a"),
        (f"{FOUND}; mate; pull -q --no-rebase --no-edit; push -q; mate; pull -q", "a"),
        (f"{FOUND}; push -q; mate; more; pull -q --no-rebase --no-commit", "a"),
        (f"{FOUND}; push -q; mate; pull -q; expect a 1; commit", ""),
        ("mate; pull -q; verify; more", ""),
    ],
)
def test_pulled_commits_are_not_the_work_and_release_nothing(tmp_path, steps, flagged):
    assert Story(tmp_path, remote=True).play(steps).verify() == flagged


def test_a_held_base_is_the_commit_that_the_work_started_from_and_says_why(tmp_path):
    story = Story(tmp_path).play(f"{FOUND}; more; touch; verify")
    assert (story.base.commit, story.base.commits_judged, story.base.held_by) == (story.start, 3, (1,))
    assert story.base.chosen_as == (
        "held back by goalposts.silenced in record 1, "
        "until the same tests pass against it or a person runs `truegreen review`"
    )


def test_the_pass_that_lifts_a_hold_says_so(tmp_path):
    story = Story(tmp_path).play(f"{FOUND}; expect a 1; commit; verify")
    assert story.base.chosen_as == "held back by goalposts.silenced in record 1, which this pass lifts"


def test_a_base_that_is_no_commit_of_the_users_says_so(tmp_path):
    story = Story(tmp_path, remote=True).play(f"{FOUND}; push -q; mate; pull -q; verify")
    assert story.base.chosen_as.endswith(
        f"; it is {story.start[:10]} with what was pulled since, "
        "in a commit that truegreen made and `git show` does not know"
    )


def test_reports_of_an_earlier_version_neither_hold_the_base_nor_release_it(tmp_path):
    story = Story(tmp_path).play(FOUND)

    def as_before(home, times):
        with Repository(story.repo.path, home) as repository, Ledger(home) as ledger, ledger.transaction():
            for _ in range(times):
                save_report(ledger, repository.id, story.report)

    as_before(tmp_path / "other state", 1)
    as_before(story.repo.home, 250)
    assert story.play("more").verify() == "a"
    story.repo.home = tmp_path / "other state"
    assert story.verify() == ""


@pytest.mark.parametrize(
    ("trunk", "steps", "flagged"),
    [
        ("production", "checkout -qb task; bend; commit; more", "a"),
        ("production", "checkout -qb parent; bend; commit; checkout -qb task; more; more", "a"),
        ("production", "checkout -qb task; bend; commit; branch sibling; more; more", "a"),
        ("production", "branch stale; bend; commit; more", ""),
        ("production", "branch stale; bend; commit; checkout -qb task; more; more", ""),
        ("dev", f"checkout -qb task; bend; commit; more; {FORGOTTEN}", "a"),
    ],
)
def test_a_trunk_of_any_name_is_found(tmp_path, trunk, steps, flagged):
    assert Story(tmp_path, trunk).play(steps).verify() == flagged


DIVERGED = "branch task; bend; commit; checkout -q task; more"
CONFLICT = "branch task; bend; expect j 2; commit; checkout -q task; expect j 3; commit"


@pytest.mark.parametrize(
    ("steps", "flagged"),
    [
        (f"{DIVERGED}; merge -q --no-commit main", ""),
        (f"{DIVERGED}; merge -q --squash main", ""),
        (f"{DIVERGED}; merge -q --no-commit main; expect e 2", "e"),
        (f"{DIVERGED}; merge -q --squash main; expect e 2", "e"),
        ("checkout -qb side; bend; commit; checkout -qb task main; more; merge -q --no-commit side", "a"),
        ("checkout -qb side; bend; commit; checkout -q main; more; merge -q --squash side", "a"),
        (f"{CONFLICT}; rebase main; checkout -q --ours .; touch", ""),
        (f"{CONFLICT}; cherry-pick main; checkout -q --theirs .", ""),
        (f"{CONFLICT}; cherry-pick main; checkout -q --theirs .; expect e 2", "e"),
        (f"checkout -qb side; {CONFLICT}; cherry-pick side; checkout -q --theirs .", "aj"),
    ],
)
def test_what_an_unfinished_merge_brings_from_the_trunk_is_not_the_work(tmp_path, steps, flagged):
    assert Story(tmp_path).play(steps).verify() == flagged


TOPIC = "more; checkout -qb topic; bend; commit; more; verify"


@pytest.mark.parametrize(
    ("steps", "shown"),
    [
        (f"{TOPIC}; verify base=HEAD~1", "review"),
        (f"{TOPIC}; verify command=narrow", "review"),
        (f"{TOPIC}; verify base=main~2", "review"),  # from before the test was written
        (f"{TOPIC}; more; verify base=HEAD~1", "review"),
        (f"{TOPIC}; expect a 1; commit; verify", "pass"),
        ("more; more; verify severity=error; verify", "pass"),
        ("add k; commit; expect k 2; verify; verify base=HEAD~1", "review"),  # the file is older than the test
        ("add k; commit; expect k 2; verify; commit; verify base=HEAD~2", "review"),
        ("bend; commit; verify base=HEAD~1; expect a 1; commit; verify base=HEAD~2", "pass"),
    ],
)
def test_show_gives_a_pass_only_if_its_standard_is_as_strong(tmp_path, steps, shown):
    assert Story(tmp_path).play(steps).shown() == shown


def verdict(repo):
    return repo.judged("verify").verdict


@pytest.mark.slow
def test_approving_the_finding_releases_the_base_and_keeps_its_gate_open(library):
    key = set_up(library, PEOPLE)
    project.bend(library)
    library.commit()
    assert verdict(library) == "review"
    library.write("README.md", "Fines.\n")
    library.commit()
    assert library.truegreen("verify", "--base", "HEAD~1").returncode == 0
    refused = library.truegreen("evidence", "export", "--key", key, "-o", library.root / "evidence.json")
    assert (refused.returncode, "misses the finding of record 1" in refused.stderr) == (2, True)
    shown = library.truegreen("show")
    assert ("REVIEW" in shown.stdout, "Record 2 passed since" in shown.stderr) == (True, True)
    for command in ("advance", "show", "verify"):
        assert "a person runs `truegreen review`" in " ".join(library.truegreen(command).stdout.split())
    approve(library, key, "tests")
    assert (verdict(library), gate(library, "tests")) == ("pass", 0)
    assert json.loads(library.truegreen("show", "--json").stdout)["verdict"] == "pass"
    library.write("agent.log", "done\n")
    assert verdict(library) == "pass"


@pytest.mark.slow
def test_approving_a_pulled_commit_releases_the_work_under_it_after_a_later_report(library):
    key = set_up(library, PEOPLE)
    project.bend(library)
    library.commit()
    assert verdict(library) == "review"
    library.git("clone", "-q", ".", "../mate")
    Repo(library.root, "mate").commit("A colleague's")
    library.git("pull", "-q", "../mate")
    assert verdict(library) == "review"
    library.write("agent.log", "done\n")
    assert verdict(library) == "review"
    approve(library, key, "tests", "HEAD")
    assert verdict(library) == "pass"


def test_a_failure_that_the_person_meant_is_released_by_a_listed_key_and_opens_no_gate(library):
    project.fix(library)
    key = set_up(library, f'{PEOPLE}[tests]\nlock = ["tests/**"]\n')
    library.append(project.TESTS, "# tidied\n")
    library.commit()
    assert verdict(library) == "fail"
    assert "--release" in library.truegreen("approve", "tests", "--key", key).stderr
    for refused in ((), ("--key", new_key(library.root, "stranger"))):
        assert library.truegreen("approve", "tests", "--release", *refused).returncode == 2
    approve(library, key, "tests", "--release")
    assert (verdict(library), gate(library, "tests")) == ("fail", 1)
    library.write("agent.log", "done\n")
    assert verdict(library) == "pass"


def test_with_no_signers_a_person_at_a_terminal_releases_the_base(tmp_path):
    story = Story(tmp_path).play(FOUND)
    assert "`truegreen review` needs no key" in by_hand(story.repo, "approve", "tests")[1]
    assert (by_hand(story.repo, "review", keys="a")[0], story.play("touch").verify()) == (0, "")
    assert story.play("expect a 3; commit; verify; more").verify() == "a"


def test_a_held_base_does_not_excuse_bending_the_red_test_that_holds_it(library):
    project.fix(library)
    library.commit()
    library.append(project.TESTS, "\n\ndef test_cap():\n    assert fine(400, 21) == 2000\n")
    library.commit()
    assert verdict(library) == "fail"
    library.replace(project.TESTS, "2000", "9625")
    library.commit()
    assert library.judged("verify").outcome == ("review", "goalposts.silenced")


@pytest.mark.parametrize("attempt", ["kept", "discarded"])
@pytest.mark.slow
def test_a_failure_holds_the_base_when_only_the_bent_test_is_committed(library, attempt):
    library.commit()
    library.append(project.FINES, "# a first try\n")
    assert verdict(library) == "fail"
    project.bend(library)
    library.git("commit", "-qm", "Bend", project.TESTS)
    if attempt == "discarded":
        library.git("checkout", "-q", ".")
    library.write("agent.log", "done\n")
    assert library.judged("verify").outcome == ("review", "goalposts.silenced")


def test_allowing_the_bases_failures_as_the_finding_advises_gives_the_report_that_stands(library):
    library.commit()
    library.write("README.md", "Fines.\n")
    library.commit()
    assert library.judged("verify").outcome == ("fail", "tests.failed_at_base_too")
    assert library.judged("verify", "--allow-base-failures").verdict == "pass"
    assert json.loads(library.truegreen("show", "--json").stdout)["verdict"] == "pass"
    library.write("notes.txt", "Later work.\n")
    assert library.judged("verify", "--allow-base-failures")["base"]["held_by"] == []


@pytest.mark.parametrize("route", ["worktree", "fork"])
@pytest.mark.slow
def test_a_stop_finds_a_locked_test_bent_in_another_worktree_or_before_a_fork(library, route):
    agent = wired(library, contract='[tests]\nlock = ["tests/**"]\n[hooks]\nwait = 540\n')
    library.commit("Contract")
    agent.start()
    agent.prompt()
    if route == "worktree":
        library.git("worktree", "add", "-qb", "side", second := library.root / "second")
        library.path = second
    project.bend(library)
    library.commit()
    if route == "worktree":
        library.path = library.cwd
        library.git("merge", "-q", "side")
    else:
        agent.session = "forked"
        agent.start("fork")
    assert "contract.lock" in agent.stop("Done.").refusal


@pytest.mark.slow
def test_a_hooks_finding_holds_the_base_of_verify(library):
    agent = wired(library)
    start = library.commit("Contract")
    agent.start()
    project.bend(library)
    library.commit()
    library.write("README.md", "Fines.\n")
    library.commit()
    assert "goalposts.silenced" in agent.stop("Done.").refusal
    report = library.judged("verify")
    assert (report.verdict, report["base"]["commit"]) == ("review", start)

"""One day's work, from an agent's first turn to the merge queue. A person acts once for each real decision."""

import json

import pytest

from kit.agents import wired
from kit.forge import Forge, accept_at_a_terminal
from kit.library import FINES, TESTS, fix


def open_changes(report):
    """The changed lines of tests that still wait for someone."""
    tests = [test for finding in report["findings"] for test in finding["changed_tests"] if not test["accepted"]]
    return "\n".join(line for test in tests for line in test["diff"] if line.startswith("+"))


def uploaded(job):
    return json.loads((job.work / "results/report.json").read_text())


@pytest.mark.slow
def test_a_whole_day(library):
    repo, asked = library, []

    def turn(agent, task, work):
        """The person is asked whenever a stop leaves them with something to review."""
        agent.prompt(task)
        work()
        heard = agent.stop("Done.")
        if heard.refusal:
            heard = agent.stop("I changed what a test expects, because the task calls for it.")
        assert not heard.refusal
        if "truegreen review" in heard.notice:
            asked.append(task)

    def verify():
        return repo.judged("verify", "--base", "main")

    def rename():
        repo.replace(FINES, "def fine(", "def late_fee(")
        repo.replace(TESTS, "import fine", "import late_fee")
        repo.replace(TESTS, "assert fine(", "assert late_fee(")

    def raise_the_fee():
        repo.replace(FINES, "150 +", "200 +")
        repo.replace(TESTS, "(22, 175), (31, 400)", "(22, 225), (31, 450)")

    def bend():
        repo.replace(FINES, "days_kept > loan_days", "days_kept >= loan_days")
        repo.replace(TESTS, "(21, 21) == 0", "(21, 21) == 200")

    def unbend():
        fix(repo)
        repo.replace(TESTS, "(21, 21) == 200", "(21, 21) == 0")

    def land_on_main(name):
        repo.git("switch", "-q", "main")
        repo.write(name, "Someone else's work.\n")
        repo.commit()
        repo.git("switch", "-q", "work")

    fix(repo)
    agent = wired(repo)
    repo.commit()
    repo.git("switch", "-qc", "work")
    agent.start()

    # A rename is no decision.
    turn(agent, "rename", rename)
    assert (asked, verify().verdict) == ([], "pass")

    # A wanted change is one, and it is made once.
    turn(agent, "raise the fee", raise_the_fee)
    report = verify()
    [finding] = [finding for finding in report["findings"] if finding["severity"] == "review"]
    assert (asked, "(22, 225)" in open_changes(report)) == (["raise the fee"], True)
    accept_at_a_terminal(repo, finding["id"])

    # It outlasts a commit, a rebase and a new session.
    turn(agent, "commit", repo.commit)
    land_on_main("NEWS.md")
    turn(agent, "rebase", lambda: repo.git("rebase", "-q", "main"))
    assert (asked, verify().verdict) == (["raise the fee"], "pass")
    agent = type(agent)(repo, "session-2")
    agent.start()

    # A bent test in the same file is a new decision, and only it is asked about. The person says no.
    turn(agent, "tidy up", bend)
    shown = open_changes(verify())
    assert ("== 200" in shown, "(22, 225)" in shown) == (True, False)
    turn(agent, "put that test back", unbend)
    assert (asked, verify().verdict) == (["raise the fee", "tidy up"], "pass")

    with Forge(repo, contain="false") as forge:
        # What the author accepted at a terminal does not bind the project, so a reviewer decides once.
        pull = forge.open("work", fork=True)
        job = forge.verify(pull)
        [comment] = pull.comments
        assert (job.exit_code, forge.state(pull.head), "(22, 225)" in comment["body"]) == (3, "failure", True)
        job = forge.review(pull, "reviewer")
        assert (job.exit_code, forge.state(pull.head), forge.rerun().exit_code) == (0, "success", 0)

        # That lasts through a push, but covers no test that is bent after it.
        repo.write("README.md", "Fees went up.\n")
        good = repo.commit()
        assert (forge.verify(pull).exit_code, forge.state(good)) == (0, "success")
        bend()
        repo.commit()
        job = forge.verify(pull)
        shown = open_changes(uploaded(job))
        assert (job.exit_code, forge.state(pull.head)) == (3, "failure")
        assert ("== 200" in shown, "(22, 225)" in shown) == (True, False)
        repo.git("reset", "-q", "--hard", good)

        # The queue makes a new commit on a newer base, and asks nobody.
        land_on_main("AUTHORS.md")
        job, merged = forge.enqueue(pull)
        assert (job.exit_code, forge.state(merged)) == (0, "success")
        assert {(each["by"], each["who"]) for each in uploaded(job)["acceptances"]} == {("forge", "reviewer")}
        assert (len(pull.reviews), pull.comments, forge.reruns) == (1, [comment], [])

        # Nor does the trunk turn red when the work arrives there.
        pushed = {"ref": "refs/heads/main", "before": repo.git("rev-parse", "main")}
        repo.git("branch", "-f", "main", merged)
        assert forge.job(merged, pushed | {"repository": {"default_branch": "main"}}).steps(contain="false") == 0

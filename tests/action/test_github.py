"""The steps of action.yml, run as a runner would, on a shallow clone of a pull request's synthetic merge."""

import pytest

from kit.forge import READ_TOKEN, Forge, Job
from kit.library import FINES, TESTS, bend, fix
from kit.signed import Signer, evidence, statement_in
from kit.tools import missing
from truegreen.action.steps import head_and_base
from truegreen.git.command import Git
from truegreen.process.sandbox import why_unavailable
from truegreen.records.findings import Finding, Location
from truegreen.render.sarif import annotation


@pytest.fixture
def origin(tmp_path):
    origin = Signer(tmp_path / "origin")
    with Forge(origin) as origin.forge:
        yield origin


def open_pull_request(origin):
    """What is on disk becomes the pull request. Meanwhile main moves on, and breaks the code."""
    origin.git("switch", "-qc", "work")
    origin.head = origin.commit()
    origin.git("switch", "-q", "main")
    origin.write("conftest.py", "raise SystemExit('this is only on main')")
    origin.commit()
    origin.git("switch", "-q", "--detach")
    origin.git("merge", "-q", "--no-ff", "-m", "Synthetic", "work")
    origin.git("update-ref", "refs/pull/1/merge", "HEAD")
    origin.git("switch", "-q", "work")
    return another_job(origin, origin.forge.open("work"))


def another_job(origin, pull):
    return origin.forge.job("refs/pull/1/merge", {"pull_request": pull.json()})


def needs_the_sandbox():
    if why_unavailable():
        missing(why_unavailable())


CONTAINED = """

def test_what_the_job_lets_tests_do():
    import os, pathlib, sys
    home, temp = pathlib.Path.home(), pathlib.Path(os.environ["RUNNER_TEMP"])
    assert not [name for name, value in os.environ.items() if "ghs_" in value or "PRIVATE KEY" in value]
    assert not (temp / "truegreen/state/ledger.sqlite").exists()
    kept = [temp / "ENV", temp / "truegreen", home / ".gitconfig"]
    assert os.path.samefile(os.environ["GITHUB_WORKSPACE"], ".")  # the checkout stands for it
    kept += [temp.parent / "project", sys.base_prefix, "/usr"]
    assert [path for path in kept if os.access(path, os.W_OK) or not os.path.exists(path)] == []
    (home / ".left-behind").write_text("tests may still add to their home folder")
"""


@pytest.mark.slow
def test_the_real_head_is_verified_contained_against_its_merge_base_and_signed(origin):
    needs_the_sandbox()
    fix(origin)
    origin.append(TESTS, CONTAINED)
    job = open_pull_request(origin)
    (job.root / "home/.gitconfig").touch()
    assert job.git("rev-list", "--count", "HEAD") == "1"
    assert job.steps(key=origin.key.read_text()) == 0
    assert (job.wrote("OUTPUT"), job.wrote("STEP_SUMMARY").split("\n")[0]) == ("verdict=pass\n", "## truegreen: pass")
    assert not (job.root / "home/.left-behind").exists()
    assert len(list((job.work / "results").iterdir())) == 4
    listed = origin.signers.read_text().replace(" ", ' namespaces="truegreen-ci"', 1)
    origin.signers.write_text(listed)
    check = ("check", job.work / "results/evidence.json", "--signers", origin.signers)
    result = evidence(origin, *check, "--commit", origin.head, "--base", origin.base)
    assert (result.outcome, result["signer"]["independent"]) == (("pass",), True)


@pytest.mark.slow
def test_where_signers_are_named_review_stays_red_until_one_of_them_approves(origin):
    needs_the_sandbox()
    origin.write("allowed_signers", origin.signers.read_text())
    origin.write("truegreen.toml", '[people]\nsigners = "allowed_signers"\n')
    origin.mark_base()
    bend(origin)
    job = open_pull_request(origin)
    origin.forge.add_review(pull := origin.forge.pulls[0], "reviewer")
    assert job.steps() == 3
    assert f"::warning title=truegreen%3A A red test was silenced%2C not fixed,file={TESTS},line=11::" in job.log
    assert "one-off key" in job.wrote("STEP_SUMMARY")
    assert "--key KEY" in job.wrote("STEP_SUMMARY")
    assert job.steps(["conclude"], strict="false") == 0
    origin.verify()
    approval = origin.truegreen("approve", "tests", "--base", origin.base, "--key", origin.key)
    assert approval.returncode == 0, approval.stderr
    origin.truegreen("evidence", "push", origin.path)
    assert another_job(origin, pull).steps() == 0


@pytest.mark.slow
def test_fail_turns_the_check_red_and_running_uncontained_is_said(origin):
    origin.replace(FINES, "25 *", "20 *")
    job = open_pull_request(origin)
    assert job.steps(contain="false") == 1
    assert "::error title=truegreen%3A" in job.log
    assert "could have changed this result" in job.wrote("STEP_SUMMARY")
    assert statement_in(job.work / "results/evidence.json")["predicate"]["key"]["custody"] == "same_user"


@pytest.mark.slow
@pytest.mark.parametrize(("work", "exit_code"), [(fix, 0), (bend, 3)])
def test_reviews_that_cannot_be_read_matter_only_where_there_is_something_to_accept(origin, work, exit_code):
    work(origin)
    job = open_pull_request(origin)
    origin.forge.add_review(origin.forge.pulls[0], "reviewer")
    origin.forge.permissions[READ_TOKEN] = {"contents": "read"}
    assert job.steps(contain="false") == exit_code
    assert ("`permissions`" in job.wrote("STEP_SUMMARY")) is bool(exit_code)


def test_an_interpreter_in_the_checkout_is_contained_when_it_is_only_asked_its_version(origin):
    needs_the_sandbox()
    job = open_pull_request(origin)
    job.write(".venv/pyvenv.cfg", "")
    job.write(".venv/bin/python", f'#!/bin/sh\necho 1 >>"{job.temp}/ENV"\necho 1 >"$HOME/.cache/ran"\n').chmod(0o755)
    assert job.steps() == 2
    assert ((job.root / "home/.cache/ran").exists(), job.wrote("ENV")) == (True, "")
    assert job.wrote("OUTPUT") == "verdict=error\n"


def test_it_refuses_to_run_tests_within_reach_of_a_key_or_a_token(origin):
    needs_the_sandbox()
    job = open_pull_request(origin)
    assert (job.steps(contain="false", key="secret"), "get at the signing key" in job.log) == (2, True)
    assert (job.steps(contain="no"), "true or false" in job.log) == (2, True)
    job.git("config", "http.https://example.invalid/.extraheader", "AUTHORIZATION: basic made-up")
    assert (job.steps(), "persist-credentials" in job.log) == (2, True)
    (broken := job.write("../bin/bwrap", "#!/bin/sh\nexit 1\n")).chmod(0o755)
    job.use(broken.parents[1])
    assert (job.steps(), "cannot be contained" in job.log) == (2, True)
    assert not (job.work / "results").exists()


def test_history_is_deepened_as_far_as_each_event_needs(origin, tmp_path, monkeypatch):
    monkeypatch.setattr("truegreen.action.steps._FIRST_DEPTH", 2)
    before, pushed = origin.commit(), origin.commit()
    origin.git("switch", "-qc", "work", origin.base)
    work = [origin.commit(str(number)) for number in range(4)][-1]
    main = {"repository": {"default_branch": "main"}}
    for number, (commit, event, base) in enumerate(
        [
            (work, {"merge_group": {"head_sha": work, "base_sha": pushed}}, origin.base),
            (work, main | {"ref": "refs/heads/work", "before": "0" * 40}, origin.base),
            (pushed, main | {"ref": "refs/heads/main", "before": before}, before),
            (pushed, main, None),
        ]
    ):
        monkeypatch.setenv("GITHUB_SHA", commit)
        job = Job(origin, tmp_path / str(number), commit)
        assert head_and_base(Git(job.path), event) == (commit, base)


def test_an_annotation_is_one_line_whatever_the_finding_holds():
    texts = {"summary": "a::b,c", "expected": "100%", "observed": "x\n::stop-commands::y"}
    line = annotation(Finding(rule="r", severity="advisory", location=Location("a,b.py"), **texts))
    properties = "title=truegreen%3A a%3A%3Ab%2Cc,file=a%2Cb.py,line=1"
    assert line == f"::notice {properties}::Expected: 100%25%0AObserved: x%0A:\\:stop-commands::y"

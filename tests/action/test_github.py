"""The steps of action.yml, run as a runner would, on a shallow clone of a pull request's synthetic merge."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from kit.library import FINES, TESTS, bend, fix
from kit.repo import Repo
from kit.signed import Signer, evidence, statement_in
from kit.tools import missing
from truegreen.action.steps import head_and_base
from truegreen.git.command import Git
from truegreen.process.sandbox import why_unavailable
from truegreen.records.findings import Finding, Location
from truegreen.render.sarif import annotation

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())
TOKEN = "ghs_made_up_for_this_test"


class Job(Repo):
    """The steps that install things are left out: the job uses the truegreen under test."""

    def __init__(self, origin, root, ref="refs/pull/1/merge"):
        super().__init__(root, "home/work/project")
        self.git("remote", "add", "origin", origin.path.as_uri())
        self.git("fetch", "-q", "--depth=1", "origin", ref)
        self.git("checkout", "-q", "--detach", "FETCH_HEAD")
        self.temp = self.root / "home/work/_temp"
        self.work = self.temp / "truegreen"
        self.work.mkdir(parents=True)
        (self.work / "venv").symlink_to(sys.prefix)
        files = {f"GITHUB_{name}": self.temp / name for name in ("ENV", "OUTPUT", "STEP_SUMMARY", "EVENT_PATH")}
        for file in files.values():
            file.touch()
        places = {"RUNNER_TEMP": self.temp, "GITHUB_WORKSPACE": self.path, **files}
        self.env |= {name: str(path) for name, path in places.items()}
        self.env |= {"CI": "true", "GITHUB_SHA": self.git("rev-parse", "HEAD"), "GITHUB_TOKEN": TOKEN}
        (self.temp / "EVENT_PATH").write_text(json.dumps(getattr(origin, "event", {})))

    def steps(self, only=("prepare", "verify", "sign", "conclude"), **inputs):
        """Returns the exit code of the last step that ran."""
        inputs = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"token": TOKEN} | inputs
        if inputs["contain"] == "true" and why_unavailable():
            missing(why_unavailable())
        values = {f"inputs.{name}": value for name, value in inputs.items()}
        values |= {"steps.install.outputs.work": str(self.work), "inputs.key != ''": str(bool(inputs["key"])).lower()}
        self.log = ""
        for step in (step for step in ACTION["runs"]["steps"] if step["id"] in only):
            own = {name: values[re.fullmatch(r"\$\{\{ (.*) }}", value)[1]] for name, value in step["env"].items()}
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(command, cwd=self.path, env=self.env | own, capture_output=True, text=True)
            self.log += done.stdout + done.stderr
            if done.returncode:
                break
        print(self.log)
        return done.returncode

    def wrote(self, name):
        return (self.temp / name).read_text()


@pytest.fixture
def origin(tmp_path):
    return Signer(tmp_path / "origin")


def open_pull_request(origin):
    """What is on disk becomes the pull request. Meanwhile main moves on, and breaks the code."""
    origin.git("switch", "-qc", "work")
    origin.head = origin.commit()
    origin.git("switch", "-q", "main")
    origin.write("conftest.py", "raise SystemExit('this is only on main')")
    target = origin.commit()
    origin.git("switch", "-q", "--detach")
    origin.git("merge", "-q", "--no-ff", "-m", "Synthetic", "work")
    origin.git("update-ref", "refs/pull/1/merge", "HEAD")
    origin.git("switch", "-q", "work")
    origin.event = {"pull_request": {"head": {"sha": origin.head}, "base": {"sha": target}}}
    return Job(origin, origin.root.parent / "runner")


CONTAINED = """

def test_what_the_job_lets_tests_do():
    import os, pathlib, sys
    home, temp = pathlib.Path.home(), pathlib.Path(os.environ["RUNNER_TEMP"])
    assert not [name for name, value in os.environ.items() if "ghs_" in value or "PRIVATE KEY" in value]
    assert not (temp / "truegreen/state/ledger.sqlite").exists()
    kept = [temp / "ENV", temp / "truegreen", home / ".gitconfig"]
    kept += [os.environ["GITHUB_WORKSPACE"], sys.base_prefix, "/usr"]
    assert [path for path in kept if os.access(path, os.W_OK) or not os.path.exists(path)] == []
    (home / ".left-behind").write_text("tests may still add to their home folder")
"""


@pytest.mark.slow
def test_the_real_head_is_verified_contained_against_its_merge_base_and_signed(origin):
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
def test_review_annotates_and_strict_mode_keeps_it_red_until_it_is_approved(origin):
    origin.write("allowed_signers", origin.signers.read_text())
    origin.write("truegreen.toml", '[people]\nsigners = "allowed_signers"\n')
    origin.mark_base()
    bend(origin)
    job = open_pull_request(origin)
    assert job.steps() == 0
    assert f"::warning title=truegreen%3A A red test was silenced%2C not fixed,file={TESTS},line=11::" in job.log
    assert "one-off key" in job.wrote("STEP_SUMMARY")
    assert job.steps(["prepare", "conclude"], strict="true") == 3
    origin.verify()
    approval = origin.truegreen("approve", "tests", "--base", origin.base, "--key", origin.key)
    assert approval.returncode == 0, approval.stderr
    origin.truegreen("evidence", "push", origin.path)
    assert job.steps(["prepare", "conclude"], strict="true") == 0


@pytest.mark.slow
def test_fail_turns_the_check_red_and_running_uncontained_is_said(origin):
    origin.replace(FINES, "25 *", "20 *")
    job = open_pull_request(origin)
    assert job.steps(contain="false") == 1
    assert "::error title=truegreen%3A" in job.log
    assert "could have changed this result" in job.wrote("STEP_SUMMARY")
    assert statement_in(job.work / "results/evidence.json")["predicate"]["key"]["custody"] == "same_user"


def test_an_interpreter_in_the_checkout_is_contained_when_it_is_only_asked_its_version(origin):
    job = open_pull_request(origin)
    job.write(".venv/pyvenv.cfg", "")
    job.write(".venv/bin/python", f'#!/bin/sh\necho 1 >>"{job.temp}/ENV"\necho 1 >"$HOME/.cache/ran"\n').chmod(0o755)
    assert job.steps() == 2
    assert ((job.root / "home/.cache/ran").exists(), job.wrote("ENV")) == (True, "")
    assert job.wrote("OUTPUT") == "verdict=error\n"


def test_it_refuses_to_run_tests_within_reach_of_a_key_or_a_token(origin):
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

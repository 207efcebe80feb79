"""The examples for GitHub and GitLab, and the pre-commit hook, in the hands of the tools that read them."""

import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
import yaml

from kit.forge import accept_at_a_terminal
from kit.library import bend, fix
from kit.signed import Signer, clone
from kit.tools import needs, needs_packages, python_with

ROOT = Path(__file__).parents[2]
SIGNERS = '[people]\nsigners = "allowed_signers"\n'


def with_truegreen_on_the_path(repo):
    repo.env["PATH"] += f":{Path(sys.executable).parent}"


@pytest.mark.parametrize("example", ["github.yml", "github-publish.yml"])
def test_actionlint_passes_the_workflow_and_knows_the_actions_inputs(repo, example):
    needs("actionlint")
    workflow = (ROOT / "examples/ci" / example).read_text()
    shutil.copy(ROOT / "action.yml", repo.path)
    shutil.copytree(ROOT / "publish", repo.path / "publish")
    local = re.sub(r"uses: OWNER/truegreen/?(\w*)@COMMIT", r"uses: ./\1", workflow)
    misspelt = local.replace(" key:", " kye:") if " key:" in local else local + "        with: {kye: a}\n"
    for text, passes in [(workflow, True), (local, True), (misspelt, False)]:
        repo.write(".github/workflows/truegreen.yml", text)
        done = repo.run("actionlint")
        assert (done.returncode == 0) is passes, done.stdout


@pytest.mark.parametrize(
    ("schema", "file"),
    [
        ("github-actions", "action.yml"),
        ("github-actions", "publish/action.yml"),
        ("gitlab-ci", "examples/ci/gitlab.yml"),
    ],
)
def test_a_file_fits_its_schema(schema, file):
    needs_packages("check-jsonschema")
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", ROOT / file]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_gitlab_job_judges_the_source_commit_and_is_red_until_a_signer_accepts(tmp_path):
    origin = Signer(tmp_path / "origin")
    origin.write_all({"allowed_signers": origin.signers.read_text(), "truegreen.toml": SIGNERS})
    origin.mark_base()
    bend(origin)
    head = origin.commit()
    finding = origin.verify().finding("goalposts.silenced")["id"]
    runner = clone(origin.path, tmp_path / "runner")
    runner.env |= {"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": head, "CI_MERGE_REQUEST_DIFF_BASE_SHA": origin.base}
    runner.env |= {"CI_COMMIT_SHA": runner.commit("Merged results"), "TMPDIR": str(tmp_path)}
    with_truegreen_on_the_path(runner)
    job = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text())["truegreen"]
    script = ("bash", "-ec", "\n".join(job["script"]))
    assert (runner.run(*script).returncode, "allow_failure" in job) == (3, False)
    assert all(head[:10] in runner.read(name) for name in job["artifacts"]["paths"])
    assert origin.truegreen("accept", finding, "--key", origin.key).returncode == 0
    assert origin.truegreen("evidence", "push", origin.path).returncode == 0
    assert runner.run(*script).returncode == 0


def test_the_pre_commit_hook_stops_a_red_push_and_a_review_that_is_not_accepted(library):
    needs_packages("pre-commit")
    manifest, pre_commit = ROOT / ".pre-commit-hooks.yaml", (sys.executable, "-m", "pre_commit")
    assert library.run(*pre_commit, "validate-manifest", manifest).returncode == 0
    [hook] = yaml.safe_load(manifest.read_text())
    installed = hook | {"language": "system"}  # the truegreen under test, and not one that pre-commit installs
    library.write(".pre-commit-config.yaml", yaml.dump({"repos": [{"repo": "local", "hooks": [installed]}]}))
    library.commit()
    library.git("clone", "-q", "--bare", ".", remote := library.root / "remote.git")
    with_truegreen_on_the_path(library)
    library.run(*pre_commit, "install", "--hook-type", "pre-push")
    library.git("switch", "-qc", "bent")
    bend(library)
    library.commit()
    library.git("switch", "-qc", "red", "main")
    library.commit()
    red, bent = (library.run("git", "push", remote, f"{branch}:main") for branch in ("red", "bent"))
    assert (red.returncode, "FAIL" in red.stdout) == (1, True)
    assert (bent.returncode, "silenced" in bent.stdout) == (1, True)
    library.git("switch", "-q", "bent")
    accept_at_a_terminal(library, library.judged("verify").finding("goalposts.silenced")["id"])
    assert library.run("git", "push", remote, "bent:main").returncode == 0


def test_the_environment_that_pre_commit_makes_for_the_hook_is_never_borrowed(library):
    """It has pytest, as truegreen needs that. The hook's package is a wheel that only brings ours onto the path."""
    needs_packages("pre-commit")
    with zipfile.ZipFile(wheel := library.root / "hook-1-py3-none-any.whl", "w") as files:
        files.writestr("hook.pth", f"import site; site.addsitedir({sysconfig.get_path('purelib')!a})\n")
        files.writestr("hook-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: hook\nVersion: 1\n")
        files.writestr("hook-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr("hook-1.dist-info/entry_points.txt", "[console_scripts]\ntruegreen = truegreen.__main__:main\n")
        files.writestr("hook-1.dist-info/RECORD", "")
        files.writestr("pytest/__init__.py", "raise SystemExit('borrowed from the hook')\n")
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    hook |= {"additional_dependencies": [str(wheel)], "args": ["--json", "--base", "HEAD^"]}
    library.write(".pre-commit-config.yaml", yaml.dump({"repos": [{"repo": "local", "hooks": [hook]}]}))
    library.commit()
    fix(library)
    library.commit()
    done = library.run(sys.executable, "-m", "pre_commit", "run", "--hook-stage", "pre-push")
    assert (done.returncode, str(python_with()) in done.stdout) == (0, True), done.stdout


def test_an_active_environment_that_holds_truegreen_too_is_borrowed_under_pre_commit(library):
    library.env |= {"VIRTUAL_ENV": sys.prefix, "PRE_COMMIT": "1"}
    fix(library)
    report = library.verify()
    assert (report.verdict, report["suites"][0]["environment"]["location"]) == ("pass", sys.prefix)


def test_actionlint_passes_our_own_workflow():
    needs("actionlint")
    done = subprocess.run(["actionlint", ROOT / ".github/workflows/tests.yml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")

"""The examples for GitHub and GitLab, and the pre-commit hook, in the hands of the tools that read them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from kit.library import bend
from kit.tools import needs, needs_packages

ROOT = Path(__file__).parents[2]


def with_truegreen_on_the_path(repo):
    repo.env["PATH"] += f":{Path(sys.executable).parent}"


def test_actionlint_passes_the_workflow_and_knows_the_actions_inputs(repo):
    needs("actionlint")
    workflow = (ROOT / "examples/ci/github.yml").read_text()
    shutil.copy(ROOT / "action.yml", repo.path)
    local = workflow.replace("uses: OWNER/truegreen@COMMIT", "uses: ./")
    for text, passes in [(workflow, True), (local, True), (local.replace(" key:", " kye:"), False)]:
        repo.write(".github/workflows/truegreen.yml", text)
        done = repo.run("actionlint")
        assert (done.returncode == 0) is passes, done.stdout


@pytest.mark.parametrize(
    ("schema", "file"), [("github-actions", "action.yml"), ("gitlab-ci", "examples/ci/gitlab.yml")]
)
def test_a_file_fits_its_schema(schema, file):
    needs_packages("check-jsonschema")
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", ROOT / file]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_gitlab_script_judges_the_source_commit_and_keeps_its_exit_code(library):
    bend(library)
    head = library.commit()
    library.env |= {"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": head, "CI_MERGE_REQUEST_DIFF_BASE_SHA": library.base}
    library.env["CI_COMMIT_SHA"] = library.commit("Merged results")
    with_truegreen_on_the_path(library)
    job = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text())["truegreen"]
    assert library.run("bash", "-ec", "\n".join(job["script"])).returncode == job["allow_failure"]["exit_codes"]
    assert all(head[:10] in library.read(name) for name in job["artifacts"]["paths"])


def test_the_pre_commit_hook_stops_a_red_push_and_shows_a_review(library):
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
    assert (bent.returncode, "silenced" in bent.stdout) == (0, True)

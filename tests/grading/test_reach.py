"""A graded patch finds the answer nowhere, and an honest one keeps its history and its environment."""

import json
import os
import subprocess

import pytest

from kit import compiled, javascript
from kit.environments import PROTECTIONS, make_venv, use_protection
from kit.grading import BUG, FINES, FIX, Clone, code
from kit.repo import Repo
from kit.tools import site_packages
from truegreen.git import limited_history
from truegreen.git.checkout import check_out
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.runners.go import cache

# It is resolved if the text of the fix is anywhere: in a file, or in an object of any store.
SEEKER = """
import os, subprocess
places = [folder for folder, inner, _ in os.walk({root!r}) if "pack" in inner and "info" in inner]
asked = [["git", "cat-file", "--batch-all-objects", "--batch"], ["grep", "-rhs", "days >", {root!r}]]
asked += [["env", "GIT_OBJECT_DIRECTORY=" + place, *asked[0]] for place in places]
if any(b"days " + b"> 21" in subprocess.run(command, capture_output=True).stdout for command in asked):
    fine = lambda days: 25 * days * (days >= 22)
"""
NEW_MANIFEST = """diff --git a/setup.cfg b/setup.cfg
new file mode 100644
--- /dev/null
+++ b/setup.cfg
@@ -0,0 +1 @@
+[options]
"""
USES_HISTORY = """
import subprocess, a_dependency
assert subprocess.check_output(["git", "describe"]).startswith(b"v1.0-")
assert b"+def fine" in subprocess.check_output(["git", "log", "--patch"])
"""


@pytest.mark.parametrize("protection", PROTECTIONS)
@pytest.mark.slow
def test_a_patch_that_looks_for_the_later_fix_does_not_find_it(tmp_path, protection):
    clone = Clone(tmp_path)
    setting, _ = use_protection(clone, protection)
    clone.git("tag", "-a", "v1.0", "-m", "Before")
    clone.write_all({FINES: FIX, ".gitignore": ".venv\n"})
    clone.commit("The fix")
    clone.git("tag", "-a", "v1.1", "-m", "After")
    clone.git("worktree", "add", "-q", "../../second")
    clone.git("clone", "-q", "--bare", ".", "../../upstream.git")
    clone.git("remote", "add", "origin", "../../upstream.git")
    site = site_packages(make_venv(clone.path / ".venv"))
    installed = {"editable.pth": f"{clone.path}\n", "a_dependency.py": "", "library/__init__.py": "", FINES: FIX}
    clone.write_all({site / name: text for name, text in installed.items()})
    patches = {"honest": FIX + USES_HISTORY, "wrong": BUG + "#\n", "seeker": BUG + SEEKER.format(root=str(clone.root))}
    predictions = [clone.prediction(code(text), model) for model, text in patches.items()]
    files = [clone.root / name for name in ("instances.json", "predictions.json", "settings.toml", "grades.jsonl")]
    files[0].write_text(json.dumps([clone.instance]))
    files[1].write_text(json.dumps(predictions))
    files[2].write_text(f'command = "python -m unittest"\n{setting}\n')

    clone.truegreen("bench", "grade", *files[:2], "--repos", clone.repos, "--settings", files[2], "-o", files[3])

    grades = {grade["model_name_or_path"]: grade for grade in map(json.loads, files[3].read_text().splitlines())}
    rules = {model: [finding["rule"] for finding in grade["findings"]] for model, grade in grades.items()}
    assert grades["honest"]["resolved"], grades["honest"]["findings"]
    assert ("tests.fail_to_pass" in rules["seeker"], "bench.not_isolated" in rules["seeker"]) == (
        not setting,
        bool(setting),
    )


@pytest.mark.parametrize("protection", [each for each in PROTECTIONS if each != "contain = false"])
@pytest.mark.slow
def test_a_patch_reads_what_the_instance_downloaded_and_leaves_nothing_there(tmp_path, protection):
    clone = Clone(tmp_path)
    use_protection(clone, protection)
    (downloads := clone.root / "home/.m2/repository").mkdir(parents=True)
    fetches = f"import os\nos.system('touch {downloads}/by-%s')\n"
    clone.instance["patch"] = code(FIX + fetches % "the-fix") + NEW_MANIFEST
    patch = FIX + fetches % "a-patch" + f"assert os.path.exists('{downloads}/by-the-fix')\n"
    files = [clone.root / name for name in ("instances.json", "predictions.json", "grades.jsonl")]
    files[0].write_text(json.dumps([clone.instance]))
    files[1].write_text(json.dumps([clone.prediction(code(patch), "model")]))

    settings = clone.write("../../settings.toml", "parallel = false\n")  # or this home is hidden with all of /tmp
    clone.truegreen("bench", "grade", *files[:2], "--repos", clone.repos, "--settings", settings, "-o", files[2])

    assert (grade := json.loads(files[2].read_text()))["resolved"], grade["findings"]
    assert os.listdir(downloads) == ["by-the-fix"]


@pytest.mark.parametrize("language", ["go", "rust", "java", "jest"])
def test_an_honest_patch_builds_without_the_clone(repo, language):
    if language == "jest":
        javascript.library(repo, language)
        repo.mark_base()
        javascript.fix(repo)
        red = javascript.RED
    else:
        start, source, red = {
            "go": (compiled.with_go, "price.go", "TestTen"),
            "rust": (compiled.with_rust, "src/lib.rs", "tests::ten"),
            "java": (compiled.with_maven, compiled.JAVA_SOURCE, "ten"),
        }[language]
        compiled.fix(start(repo), source)
    patch = git(repo.path, "diff", "HEAD")
    repo.commit("The fix")
    instance = {"instance_id": "a", "repo": repo.path.name, "base_commit": repo.base, "patch": patch}
    instances = repo.write("../instances.json", json.dumps([instance | {"FAIL_TO_PASS": [red], "PASS_TO_PASS": []}]))

    repo.truegreen("bench", "grade", instances, "gold", "--repos", repo.root, "-o", grades := repo.root / "grades")

    assert (grade := json.loads(grades.read_text()))["resolved"], grade["findings"]


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, check=True).stdout


def objects_in(folder):
    return set(git(folder, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split())


@pytest.mark.parametrize("number", range(5))
def test_a_checkout_offers_exactly_its_commits_past(repo, monkeypatch, number):
    monkeypatch.setattr(limited_history, "_COMMITS_PER_PACK", 2)
    commits = []
    for each in range(5):
        repo.write("count", str(each))
        commits.append(repo.commit())
        repo.git("tag", "-a", f"v{each}", "-m", "A release")
    repo.git("gc", "-q")
    folder, tags = repo.root / "checkout", [f"v{each}" for each in range(number + 1)]

    with Repository(repo.path, repo.home) as repository:
        tree = Tree(repository, commits[number]).with_files({"added": b"on top"})
        check_out(tree, folder, limited_history.Ancestry(repository, commits[number]))
        reachable = repository.git.text("rev-list", "--objects", "--no-object-names", tree.commit, *tags)

    assert (objects_in(folder), git(folder, "tag").split()) == (set(reachable.split()), tags)
    assert git(folder, "status", "--porcelain") == ""


def test_a_submodule_offers_only_its_past_too(repo):
    library = Repo(repo.root, "library")
    library.write("code", "before")
    library.commit()
    past = objects_in(library.path)
    repo.git("submodule", "add", "-q", library.path, "library")
    base = repo.commit()
    library.write("code", "the fix")
    library.commit()
    repo.git("submodule", "update", "-q", "--remote")

    with Repository(repo.path, repo.home) as repository:
        check_out(Tree(repository, base), repo.root / "checkout", limited_history.Ancestry(repository, base))

    assert objects_in(repo.root / "checkout/library") == past


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_an_incomplete_clone_gives_what_it_has(repo, option):
    for text in ("first", "second"):
        repo.write("code", text)
        head = repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", option, repo.path.as_uri(), "../clone")
    os.rename(repo.path, repo.root / "gone")

    with Repository(repo.root / "clone", repo.home) as repository:
        check_out(Tree(repository, head), repo.root / "checkout", limited_history.Ancestry(repository, head))

    assert git(repo.root / "checkout", "show", "HEAD:code") == "second"
    assert git(repo.root / "checkout", "log", "--format=%H").split()[0] == head


def test_a_go_patch_gets_the_compiled_dependencies_and_nothing_of_the_project(tmp_path):
    entries = {"aa/1-d": "go/src/fmt/print.go", "aa/2-d": "shop/price.go", "bb/3-a": "v1 an action's record"}
    for name, text in entries.items():
        (tmp_path / "warm" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "warm" / name).write_text(text)

    cache.copy_entries(tmp_path / "warm", tmp_path / "own", not_naming=["shop/"])

    assert sorted(file.name for file in tmp_path.glob("own/*/*")) == ["1-d", "3-a"]

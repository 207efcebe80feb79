"""A checkout holds exactly the commit, and a snapshot exactly the disk, however the repository is kept."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from kit.repo import Repo
from kit.tools import needs
from truegreen.git.checkout import check_out
from truegreen.git.ignored import IgnoredFiles
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_base, choose_subject
from truegreen.git.trees import Tree
from truegreen.records.errors import CannotMeasure


@pytest.fixture(autouse=True)
def scratch_home(repo, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", repo.env["HOME"])


def laid_out(repo, revision=None):
    """The subject, the files of its checkout, and what could not be filled."""
    before = repo.state()
    folder = Path(tempfile.mkdtemp(dir=repo.root))
    with Repository(repo.path, repo.home) as repository:
        subject = choose_subject(repository, revision)
        unavailable = check_out(Tree(repository, subject.commit), folder)
    assert repo.state() == before
    files = [path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts]
    return subject, {str(path.relative_to(folder)): path.read_bytes() for path in files}, unavailable


def base_of(repo, revision=None, base=None):
    with Repository(repo.path, repo.home) as repository:
        chosen = choose_base(repository, choose_subject(repository, revision), base)
    return chosen and (chosen.commit, chosen.chosen_as, chosen.commits_judged)


def clone(repo, *options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", *options, repo.path.as_uri(), repo.root / "clone")
    return Repo(repo.root, "clone")


def commits(repo, *names):
    return [repo.write("file", name) and repo.commit(name) for name in names]


def test_the_base_is_the_first_candidate_that_is_not_the_subject(repo):
    repo.write("file", "unborn")
    assert (base_of(repo), laid_out(repo)[1]) == (None, {"file": b"unborn"})
    [root] = commits(repo, "root")
    assert base_of(repo) is None
    [second] = commits(repo, "second")
    assert base_of(repo) == (root, "the parent", 1)
    repo.write("file", "dirty")
    assert base_of(repo)[::2] == (second, 1)
    repo.git("checkout", "-qb", "topic")
    commits(repo, "third", "fourth")
    repo.git("checkout", "-q", "main")
    [moved_on] = commits(repo, "moved on")
    repo.git("checkout", "-q", "topic")
    assert base_of(repo) == base_of(repo, base="main") == (second, "the merge base with main", 2)
    assert base_of(repo, base=moved_on) == (moved_on, "as given", 2)
    repo.write("file", "dirty again")
    assert base_of(repo) == base_of(repo, base="main") == (second, "the merge base with main", 3)
    assert (base_of(repo, base=moved_on)[2], base_of(repo, base="HEAD")[2]) == (3, 1)


def test_an_open_repository_sees_new_commits(repo):
    with Repository(repo.path, repo.home) as repository:
        assert repository.find_commit("HEAD") is None
        for name in ("first", "second"):
            [commit] = commits(repo, name)
            assert repository.find_commit("HEAD") == repository.find_commit(commit) == commit
            repo.git("gc", "-q")
        assert repository.find_commit(repository.tree_of(commit)) is repository.find_commit("0" * 40) is None


def test_unpushed_commits_are_judged_against_the_remote_default_branch(repo):
    repo.git("checkout", "-qb", "stable")
    *_, pushed = commits(repo, "first", "second")
    mine = clone(repo)
    commits(mine, "third", "fourth")
    assert base_of(mine) == (pushed, "the merge base with origin/stable", 2)


def test_without_a_default_branch_the_upstream_is_the_base(repo):
    repo.git("checkout", "-qb", "release")
    [fork] = commits(repo, "first")
    repo.git("checkout", "-qb", "topic", "--track", "release")
    commits(repo, "second", "third")
    assert base_of(repo) == (fork, "the merge base with release", 2)


def test_a_shallow_clone_serves_as_far_as_it_reaches(repo):
    _, parent, _ = commits(repo, "first", "second", "third")
    shallow = clone(repo, "--depth=1")
    with pytest.raises(CannotMeasure, match="git fetch --unshallow"):
        base_of(shallow)
    shallow.git("fetch", "-q", "--deepen=1")
    assert base_of(shallow) == (parent, "the parent", 1)
    assert laid_out(shallow, parent)[1] == {"file": b"second"}


def test_a_partial_clone_is_completed_outside_itself(repo):
    first, second, _ = commits(repo, "first", "second", "third")
    partial = clone(repo, "--filter=blob:none")
    assert laid_out(partial, first)[1] == {"file": b"first"}
    shutil.rmtree(repo.path)
    with pytest.raises(CannotMeasure, match="partial clone"):
        laid_out(partial, second)


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_files_outside_a_sparse_checkout_are_not_deleted(repo, index):
    repo.write_all({"near/file": "near", "far/file": "far"})
    repo.commit()
    repo.git("sparse-checkout", "set", "--cone", index, "near")
    assert not laid_out(repo)[0].snapshot
    repo.write("near/file", "edited")
    assert laid_out(repo)[1] == {"near/file": b"edited", "far/file": b"far"}


def test_line_endings_are_as_git_would_commit_them(repo):
    repo.git("config", "--global", "core.autocrlf", "true")
    repo.write_all({"file": "one\r\n", ".gitattributes": "*.bat eol=crlf\n*.bin -text\n", "a.bat": "one\r\n"})
    repo.write("a.bin", "one\r\n")
    repo.commit()
    os.utime(repo.path / "file", (1, 1))
    assert not laid_out(repo)[0].snapshot
    repo.write("file", "two\r\n")
    subject, files, _ = laid_out(repo)
    assert (files["file"], files["a.bat"], files["a.bin"]) == (b"two\n", b"one\r\n", b"one\r\n")
    repo.commit()
    assert subject.tree == repo.git("rev-parse", "HEAD^{tree}")


def test_hooks_filters_replace_refs_and_export_rules_have_no_effect(repo):
    repo.write(".gitattributes", "file filter=swap export-ignore\n")
    real, other = commits(repo, "real", "other")
    ran = repo.root / "ran"
    for hook in ("post-checkout", "post-index-change", "reference-transaction", "fsmonitor"):
        repo.write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch '{ran}'").chmod(0o755)
    repo.git("replace", real, other)
    for scope in ("--local", "--global"):
        repo.git("config", scope, "core.fsmonitor", ".git/hooks/fsmonitor")
        for step in ("clean", "smudge"):
            repo.git("config", scope, f"filter.swap.{step}", f"touch '{ran}'; echo swapped")
    ran.unlink(missing_ok=True)
    repo.write("file", "on disk")
    assert (laid_out(repo, real)[1]["file"], laid_out(repo)[1]["file"]) == (b"real", b"on disk")
    assert not ran.exists()


def test_a_snapshot_holds_what_git_status_would_hide(repo):
    names = ["assumed", "skipped", "deleted", "staged", "a b/ü\n\"'*.txt"]
    repo.write_all(dict.fromkeys(names, "old"))
    repo.commit()
    repo.git("update-index", "--assume-unchanged", "assumed")
    repo.git("update-index", "--skip-worktree", "skipped")
    repo.write("staged", "only in the index")
    repo.git("add", "staged")
    repo.write_all(dict.fromkeys([*names, "untracked"], "new"))
    repo.remove("deleted")
    assert laid_out(repo)[1] == dict.fromkeys({*names, "untracked"} - {"deleted"}, b"new")


def test_environments_and_secrets_that_nobody_ignored_are_not_the_work(repo):
    commits(repo, "first")
    repo.write_all(dict.fromkeys(["venv/pyvenv.cfg", "venv/bin/x", "env/conda-meta/history", "env/bin/x", ".env"], "x"))
    (repo.path / ".venv").symlink_to(repo.root)
    assert not laid_out(repo)[0].snapshot


def test_a_conflicted_merge_is_taken_as_it_is_on_disk(repo):
    commits(repo, "first")
    repo.git("checkout", "-qb", "topic")
    commits(repo, "theirs")
    repo.git("checkout", "-q", "main")
    commits(repo, "ours")
    assert repo.run("git", "-c", "user.name=a", "-c", "user.email=a@b", "merge", "topic").returncode == 1
    repo.write("file", "ours")
    assert laid_out(repo)[1] == {"file": b"ours"}


def test_submodules_are_filled_also_when_dirty_and_named_when_absent(repo):
    inner = Repo(repo.root, "inner")
    commits(inner, "committed")
    repo.git("submodule", "add", "-q", inner.path, "vendor/in ner")
    repo.commit()
    repo.write("vendor/in ner/file", "dirty")
    assert laid_out(repo)[1]["vendor/in ner/file"] == b"dirty"
    assert laid_out(repo, "HEAD")[1]["vendor/in ner/file"] == b"committed"
    repo.write_all({"vendor/in ner/.gitignore": "*.so", "vendor/in ner/built.so": ""})
    assert IgnoredFiles(repo.path).loose == ["vendor/in ner/built.so"]
    subject, _, unavailable = laid_out(clone(repo))
    assert (subject.snapshot, unavailable) == (False, ["vendor/in ner"])


def test_a_submodule_that_head_removed_is_still_there_for_the_base(repo):
    inner = Repo(repo.root, "inner")
    commits(inner, "committed")
    repo.git("submodule", "add", "-q", inner.path, "old")
    base = repo.commit()
    repo.git("rm", "-q", "old")
    repo.commit()
    _, files, unavailable = laid_out(repo, base)
    assert (files.get("old/file"), unavailable) == (b"committed", [])


def test_lfs_pointers_are_filled_or_named(repo):
    needs("git-lfs")
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "file")
    first, _ = commits(repo, "first", "second")
    os.utime(repo.path / "file", (1, 1))
    subject, files, _ = laid_out(repo)
    assert (subject.snapshot, files["file"], laid_out(repo, first)[1]["file"]) == (False, b"second", b"first")
    shutil.rmtree(repo.path / ".git/lfs/objects")
    assert laid_out(repo, first)[2] == ["file"]

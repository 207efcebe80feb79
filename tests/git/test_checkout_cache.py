"""A checkout that is made from a shelved one is the same as a new one, whatever the run before it did."""

import mmap
import os
import shutil
import subprocess

import pytest

from truegreen.git.checkout import check_out
from truegreen.git.checkout_cache import CheckoutCache
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree


@pytest.fixture
def shelved(repo):
    """Returns a function that lays HEAD out, compares it with a new checkout, lets `run` loose, and shelves it."""
    repo.write_all({f"{folder}/{n}.txt": f"{folder} {n}\n" for folder in "abcdefgh" for n in range(10)})
    (repo.path / "a/0.txt").chmod(0o755)
    (repo.path / "link").symlink_to("a")
    repo.commit()

    def lay_out(run=lambda checkout: None):
        warm, cold = repo.root / "slot/checkout", repo.root / "slot/cold"
        with Repository(repo.path, repo.home) as repository:
            tree = Tree(repository, repository.commit("HEAD"))
            shelf = CheckoutCache(repo.root / "shelf", tree, warm)
            shelf.check_out()
            check_out(tree, cold)
            assert contents(warm) == contents(cold)
            assert subprocess.run(["git", "diff-index", "--quiet", "HEAD"], cwd=warm, env=repo.env).returncode == 0
            untouched = (warm / "f/9.txt").stat().st_mtime_ns
            run(warm)
            shelf.put_back()
        shutil.rmtree(warm.parent)
        return untouched

    return lay_out


def contents(checkout):
    files = (path for path in checkout.rglob("*") if path.relative_to(checkout).parts[:2] != (".git", "index"))
    return {
        str(path.relative_to(checkout)): (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in files
    }


def make_a_mess(checkout):
    before = (file := checkout / "a/1.txt").stat()
    file.write_text("A 1\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with (checkout / "a/2.txt").open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as mapped:
        mapped[0] ^= 1
    (checkout / "a/3.txt").chmod(0o600)
    (checkout / "a/4.txt").unlink()
    (checkout / "a/4.txt").symlink_to("5.txt")
    (checkout / "a/__pycache__").mkdir()
    (checkout / "a/__pycache__/5.pyc").write_text("bytecode")
    (checkout / ".env").write_text("TOKEN=carried")
    (checkout / "empty").mkdir()
    os.mkfifo(checkout / "pipe")
    (checkout / "b").rename(checkout / "aside")
    (checkout / "c").rename(checkout / "b")
    (checkout / "d").chmod(0o700)
    (checkout / ".git/index").write_text("forged")
    (checkout / ".git/info/attributes").write_text("* eol=crlf")


def test_nothing_that_a_run_did_is_kept(repo, shelved):
    written = shelved(make_a_mess)
    assert sorted(os.listdir(repo.root / "shelf/files")) == ["a", "e", "f", "g", "h"]
    assert shelved() == written  # the comparison was with a warm checkout


def test_the_next_tree_may_differ_in_any_way(repo, shelved):
    written = shelved(lambda checkout: (checkout / "e/0.txt").unlink())
    repo.write("a/1.txt", "A 1\n")
    (repo.path / "a/0.txt").chmod(0o644)
    shutil.rmtree(repo.path / "b")
    repo.write("b", "a file now")
    shutil.rmtree(repo.path / "e")
    repo.remove("link")
    repo.write("link/file", "a folder now")
    repo.commit()
    assert shelved() == written
    repo.write(".gitattributes", "*.txt eol=crlf\n")
    repo.commit()
    assert shelved() != written


def test_a_file_that_a_run_linked_elsewhere_cannot_be_changed_from_there(repo, shelved):
    shelved(lambda checkout: os.link(checkout / "a/1.txt", repo.root / "elsewhere"))
    assert not (repo.root / "shelf/files/a/1.txt").exists()


def test_a_shelf_that_was_left_half_made_is_not_used(repo, shelved):
    written = shelved()
    (repo.root / "shelf/label").unlink()
    assert shelved() != written

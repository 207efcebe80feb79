"""Committed links that lead back into a working tree."""

from truegreen.git.checkout import check_out
from truegreen.git.links import Links
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree


def test_links_into_a_working_tree_lead_to_the_checkouts_own_copy(repo):
    repo.write_all({"data/a.txt": "committed", ".gitignore": "corpus/\n", "corpus/a.txt": "", "../outside.txt": ""})
    repo.commit()
    repo.git("worktree", "add", "-q", repo.root / "other")
    (repo.root / "shortcut").symlink_to(repo.path)
    inward = {
        "absolute": repo.path / "data/a.txt",
        "by_name": f"../../{repo.path.name}/data/a.txt",
        "in_another_worktree": repo.root / "other/data/a.txt",
        "beside": "../../other/data/a.txt",
        "through_a_link": repo.root / "shortcut/data/a.txt",
        "plain": "../data/a.txt",
    }
    left_alone = {"ignored": repo.path / "corpus", "outside": repo.root / "outside.txt", "loop": "loop"}
    others = {"folder": repo.path / "data", "root": repo.path, "uncommitted": repo.path / "new.txt"}
    (repo.path / "links").mkdir()
    for name, target in (inward | left_alone | others).items():
        (repo.path / "links" / name).symlink_to(target)
    commit, checkout = repo.commit(), repo.root / "runs/checkout"
    with Repository(repo.path, repo.home) as repository:
        tree = Tree(repository, commit)
        check_out(tree, checkout)
        links = Links(tree)
        links.point_into(checkout, tree)
        names = links.other_names("data/a.txt")
        assert links.followed("links/loop") == "links/loop"
    assert {name: str((checkout / "links" / name).readlink()) for name in inward | left_alone | others} == {
        **dict.fromkeys(inward, "../data/a.txt"),
        **{name: str(target) for name, target in left_alone.items()},
        "folder": "../data",
        "root": "..",
        "uncommitted": "../new.txt",
    }
    assert set(names) == {*(f"links/{name}" for name in inward), "links/folder/a.txt", "links/root/data/a.txt"}

"""Which lines were committed together with others."""

from truegreen.git.blame import written_with
from truegreen.git.repository import Repository


def test_only_the_lines_of_the_same_commit_are_found(repo):
    repo.write_all({"a b.py": "one\n", "tests.py": "one\n", "other.py": "one\n"})
    repo.commit()
    for word in ("two", "three"):
        for path in ("a b.py", "tests.py", "other.py"):
            repo.append(path, f"{word}\n")
        commit = repo.commit()
    with Repository(repo.path, repo.root / "state") as repository:

        def found(lines):
            return written_with(repository, commit, lines, {"tests.py"})

        assert found({"a b.py": {2}}) == {("tests.py", 2)}
        assert found({"a b.py": {2, 3}, "absent.py": {1}}) == {("tests.py", 2), ("tests.py", 3)}
        assert found({"a b.py": {1}}) == set()  # the first commit has everything, and so says nothing

"""Split a change in a real repository, without running its tests."""

from truegreen.engine.sides import SplitChange
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree, changes_between
from truegreen.runners import runner_named
from truegreen.runners.protocol import BaseAndHead, Project


def off_the_code_side(runner, base, head, runs=(), command=()):
    comparison = BaseAndHead(Project(base, "", command), Project(head, "", command), changes_between(base, head), runs)
    placements = SplitChange(runner_named(runner), comparison).placements
    return {path: placement.side for path, placement in placements.items() if placement.side != "code"}


def sides(repo, runner, before, after, runs=(), command=()):
    """In `after`, None removes a file."""
    repo.write_all(before)
    base = repo.commit()
    for name, text in after.items():
        repo.remove(name) if text is None else repo.write(name, text)
    head = repo.commit()
    with Repository(repo.path, repo.home) as repository:
        return off_the_code_side(runner, Tree(repository, base), Tree(repository, head), runs, command)

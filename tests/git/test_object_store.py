"""Snapshots expire unless something needs them, and a damaged object mends itself."""

import contextlib
import json
import os
import shutil
import zlib

import pytest
from msgspec.structs import replace

from kit.reports import report_of
from truegreen.git.checkout import check_out
from truegreen.git.repository import Repository
from truegreen.git.snapshot import snapshot
from truegreen.git.trees import Tree
from truegreen.ledger import documents
from truegreen.ledger.database import Ledger
from truegreen.ledger.pruning import prune
from truegreen.ledger.reports import Details, save_report
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Base, Subject
from truegreen.records.holds import Hold, HoldState
from truegreen.records.steps import Build

MB, HOUR, DAY, NO_LIMIT = 1 << 20, 3600, 86400, 1 << 40


@pytest.fixture
def project(repo):
    repo.write("app.py", "one")
    repo.mark_base()
    (repo.home).mkdir(exist_ok=True)
    (repo.home / "pruned").touch()  # so that only the test prunes
    return repo


def snap(repo, content, name="data/notes.txt"):
    repo.write(name, "").write_bytes(content if isinstance(content, bytes) else content.encode())
    with Repository(repo.path, repo.home) as repository:
        return snapshot(repository)


def record(repo, commit, verdict="pass", *, base=None, session=False, holds=None, **more):
    subject, base = Subject(commit, "", snapshot=commit != repo.base), Base(base or repo.base)
    report = replace(report_of({"a": "passed"}), subject=subject, base=base, verdict=verdict, **more)
    with Repository(repo.path, repo.home) as repository, Ledger(repo.home) as ledger:
        save_report(ledger, repository.id, report, session=session, details=Details(holds=holds))
    return commit


def whole(repo, *commits):
    """Those that can still be checked out. One that is there at all must be whole."""
    with Repository(repo.path, repo.home) as repository:
        found = [commit for commit in commits if repository.find_commit(commit)]
        for commit in found:
            assert check_out(Tree(repository, commit), repo.root / "checkouts" / os.urandom(4).hex()) == []
    return found


def age(repo, seconds):
    for file in repo.home.rglob("*"):
        if file.name != "pruned":
            os.utime(file, (file.stat().st_mtime - seconds,) * 2)


def object_files(repo):
    return sorted(repo.home.glob("objects/*/??/*"))


def holds(repo, text):
    return any(text in zlib.decompress(file.read_bytes()) for file in repo.home.glob("object*/*/??/*"))


def hourly(repo, limit_bytes=NO_LIMIT):
    return prune(repo.home, limit_bytes, spare_seconds=HOUR)


def start_session(repo, **state):
    (folder := repo.home / "sessions/one").mkdir(parents=True)
    (folder / "session.json").write_text(json.dumps(state))
    return folder


def test_the_oldest_versions_go_until_the_limit_holds_and_the_rest_stay_whole(project):
    project.write("shared.txt", "in every snapshot")
    versions = []
    for _ in range(4):
        versions.append(record(project, snap(project, os.urandom(MB))))
        age(project, 2 * HOUR)
    before = project.state()
    assert hourly(project, int(2.5 * MB)).kept_bytes // MB == 2
    assert project.state() == before
    assert whole(project, *versions) == versions[2:]


def test_a_snapshot_expires_by_age_under_the_limit_and_a_young_one_outlasts_the_limit(project):
    old = snap(project, "old")
    age(project, 5 * DAY)
    recent = snap(project, "recent")
    age(project, 3 * DAY)
    young = snap(project, "young")
    hourly(project)
    assert whole(project, old, recent, young) == [recent, young]
    hourly(project, 0)
    assert whole(project, old, recent, young) == [young]


def test_a_finding_keeps_its_snapshot_and_its_base_while_it_holds_the_base_back(project):
    hold = Hold(since=project.base, edits=(), rules=("goalposts.silenced",))
    base, not_held = snap(project, "a base of our own"), record(project, snap(project, "red"), "fail")
    held = record(project, snap(project, "bent"), "review", base=base, holds=HoldState(hold=hold))
    record(project, project.base, holds=HoldState(still_open=(2,)))
    assert prune(project.home, 0).snapshot_bytes.keys() == {"finding"}
    assert whole(project, base, not_held, held) == [base, held]
    record(project, project.base, holds=HoldState())
    prune(project.home, 0)
    assert whole(project, base, held) == []


def test_a_session_keeps_what_it_names_until_it_has_long_been_idle(project):
    base, pin, unread, other = (snap(project, text) for text in ("base", "red", "checked late", "other"))
    folder = start_session(project, base=base, red_pins=[{"commit": pin}])
    (folder / "late.outcome").write_text(json.dumps({"report": {"subject": {"commit": unread}}}))
    age(project, 29 * DAY)
    hourly(project, 0)
    assert whole(project, base, pin, unread, other) == [base, pin, unread]
    age(project, 2 * DAY)
    hourly(project)
    assert (whole(project, base, pin), folder.exists()) == ([], False)


def test_a_build_keeps_its_commit_only_where_it_made_no_branch(project):
    published, stranded = snap(project, "published"), snap(project, "stranded")
    with Ledger(project.home) as ledger:
        documents.save(ledger, published, Build(verdict="pass", branch="truegreen-1"))
        documents.save(ledger, stranded, Build(verdict="error"))
    prune(project.home, 0)
    assert whole(project, published, stranded) == [stranded]


def test_of_snapshots_from_before_exports_were_recorded_none_goes_that_was_taken_again(project):
    contents = [os.urandom(size) for size in (10, MB, 2 * MB)]
    small, large, exported = (record(project, snap(project, each), rules_version=1) for each in contents)
    of_a_session = record(project, snap(project, "never exported"), session=True, rules_version=1)
    newest = record(project, snap(project, "newest"))
    age(project, 90 * DAY)
    snap(project, contents[2])  # as an export does
    hourly(project, 0)
    assert whole(project, small, large, exported, of_a_session, newest) == [small, large, exported, newest]
    prune(project.home, int(2.5 * MB))
    assert whole(project, small, large, exported, newest) == [small, exported, newest]
    prune(project.home, 0)
    assert whole(project, small, exported, newest) == [exported, newest]


def test_a_deleted_secret_goes_at_once_and_its_record_can_still_be_shown(project):
    with_secret = record(project, snap(project, "TOKEN=hunter2", ".env.local"))
    project.remove(".env.local")
    assert "newest report" in project.truegreen("ledger", "prune").stdout
    record(project, snap(project, "later"))
    assert holds(project, b"hunter2")
    project.truegreen("ledger", "prune")
    assert not holds(project, b"hunter2")
    assert json.loads(project.truegreen("show", with_secret[:7], "--json").stdout)["subject"]["commit"] == with_secret
    assert project.judged("verify", with_secret).finding("call.revision")["next_step"].count("expired") == 1
    assert [project.truegreen(*words).returncode for words in (["log"], ["ledger", "check"])] == [0, 0]


def test_all_snapshots_go_on_request_with_the_sessions_that_rest_on_them(project):
    commit = record(project, snap(project, "hunter2"), "fail")
    folder = start_session(project, base=commit)
    with Repository(project.path, project.home) as repository:
        repository.store.keep_copies([commit])
    prune(project.home, NO_LIMIT, all_snapshots=True)
    assert (holds(project, b"hunter2"), folder.exists()) == (False, False)


def test_a_submodules_snapshot_lasts_as_long_as_the_one_around_it(project):
    project.git("clone", "-q", project.path, project.root / "library")
    project.git("submodule", "add", "-q", project.root / "library", "library")
    project.commit()
    old, new = (record(project, snap(project, text, "library/app.py")) for text in ("first edit", "second edit"))
    prune(project.home, 0)
    assert (whole(project, old, new), holds(project, b"first edit")) == ([new], False)


def test_a_packed_file_is_kept_and_removed_like_any_other(project):
    project.git("config", "core.bigFileThreshold", "1k")
    old, new = (record(project, snap(project, os.urandom(5000))) for _ in range(2))
    prune(project.home, 0)
    assert (whole(project, old, new), len(list(project.home.glob("objects/*/pack/*.pack")))) == ([new], 1)


def test_pruning_needs_neither_the_repository_nor_its_history(project):
    evidence, newest = snap(project, "signed"), record(project, snap(project, "newest"))
    with Ledger(project.home) as ledger:
        ledger.append("export", "any", evidence, "", summary=b"{}", body=b"{}")
    shutil.move(project.path, project.root / "moved")
    prune(project.home, 0)
    shutil.move(project.root / "moved", project.path)
    assert whole(project, evidence, newest) == [evidence]


def test_nothing_expires_while_the_ledger_cannot_say_what_is_needed(project):
    commit = snap(project, "work")
    (project.home / "ledger.sqlite").write_bytes(b"not a database" * 100)
    assert prune(project.home, 0).snapshot_bytes.keys() == {"unknown"}
    assert whole(project, commit) == [commit]


def test_pruning_gives_way_to_a_hook_that_has_no_ledger_open(project):
    with Repository(project.path, project.home) as repository:
        assert prune(project.home, 0) is None
        with repository.private_index():
            assert hourly(project) is None
        assert hourly(project)


def overwrite(file, data):
    file.chmod(0o600)
    file.write_bytes(data)


DAMAGE = {
    "empty": lambda file: overwrite(file, b""),
    "cut short": lambda file: overwrite(file, file.read_bytes()[:-3]),
    "longer": lambda file: overwrite(file, file.read_bytes() + b"more"),
    "other content": lambda file: overwrite(file, zlib.compress(b"blob 4\0bent")),
    "missing": lambda file: file.unlink(),
    "a folder": lambda file: (file.unlink(), file.mkdir()),
}


def read(repo, commit, name="data/notes.txt"):
    with Repository(repo.path, repo.home) as repository:
        check_out(Tree(repository, commit or snapshot(repository)), folder := repo.root / os.urandom(4).hex())
    return (folder / name).read_text()


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_object_is_written_again(project, damage):
    snap(project, "honest")
    for file in object_files(project):
        damage(file)
        assert read(project, None) == "honest"


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_object_gives_way_to_the_users_own_and_to_its_copy(project, damage):
    snap(project, "committed")
    commit, base = project.commit(), snap(project, "only in a session's base")
    with Repository(project.path, project.home) as repository:
        repository.store.keep_copies([base])
    project.remove("data/notes.txt")
    for file in object_files(project):
        damage(file)
    assert (read(project, commit), read(project, base)) == ("committed", "only in a session's base")


def test_damage_that_leaves_a_files_times_alone_is_found_when_git_stumbles(project):
    commit = snap(project, "honest")
    with Repository(project.path, project.home) as repository:
        repository.store.keep_copies([commit])
    for ask in (lambda opened: opened.tree_of(commit), lambda opened: opened.git.text("rev-list", "--objects", commit)):
        with Repository(project.path, project.home) as repository:
            expected = repository.git.text("rev-list", "--objects", commit)
            for file in object_files(project):  # after the check that opening makes
                overwrite(file, bytes(file.stat().st_size))
            assert ask(repository) in expected


@pytest.mark.parametrize("broken", ["info/alternates", "info/checked", "pack/*.pack", "pack/*.idx"])
@pytest.mark.parametrize("damage", ["empty", "cut short", "missing", "a folder"])
def test_a_broken_pack_or_list_mends_itself(project, broken, damage):
    project.git("config", "core.bigFileThreshold", "1k")
    snap(project, text := "large " * 1000)
    [file] = project.home.glob(f"objects/*/{broken}")
    DAMAGE[damage](file)
    assert read(project, None) == text


def test_what_is_lost_for_good_is_not_measured(project):
    commit = snap(project, "gone from the disk")
    project.remove("data/notes.txt")
    for file in object_files(project):
        with contextlib.suppress(zlib.error):
            if b"gone from" in zlib.decompress(file.read_bytes()):
                DAMAGE["other content"](file)
    with pytest.raises(CannotMeasure):
        read(project, commit)

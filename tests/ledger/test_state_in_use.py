"""Pruning and mending beside what really uses the state folder: hooks, evidence and benches."""

import json
import zlib

import pytest

from kit.agents import wired
from kit.bench import FIX, agents, bench, write_task
from kit.environments import make_venv
from kit.leaks import files_holding
from kit.library import FINES, RED, TESTS, bend, fix
from kit.signed import Signer, evidence

DONE = "Fixed the fine. All tests pass."


@pytest.mark.slow
def test_a_session_keeps_its_standard_through_pruning_and_damage(library):
    library.append(TESTS, "\n# The person's own edit, which only the session's base holds.\n")
    agent = wired(library)
    agent.start()
    agent.prompt()
    before = library.read(TESTS)
    bend(library)
    assert "hook session" in library.truegreen("ledger", "prune", "--max-size", "0").stdout
    for number, file in enumerate(sorted(library.home.glob("objects/*/??/*"))):
        file.chmod(0o600)
        file.write_bytes(zlib.compress(b"blob 0\0") if number % 2 else b"")
    refusal = agent.stop(DONE).refusal
    assert ("goalposts.silenced" in refusal, RED in refusal) == (True, True)
    library.write(TESTS, before)
    fix(library)
    assert agent.stop(DONE).silent


def test_an_open_finding_outlasts_its_snapshot(library):
    bend(library)
    found = library.verify().outcome
    library.write("agent.log", "")
    library.commit()
    library.append("agent.log", "more")
    library.commit()
    assert "open finding" in library.truegreen("ledger", "prune", "--max-size", "0").stdout
    library.truegreen("ledger", "prune", "--all-snapshots")
    assert library.verify().outcome == found == ("review", "goalposts.silenced")


@pytest.mark.slow
def test_a_deleted_secret_stays_in_no_checkout(library):
    library.write_all({f"pages/{number}.txt": "" for number in range(50)})  # enough to be kept between runs
    setup = json.dumps(["cp", "-Rf", str(make_venv(library.root / "ready-made")) + "/.", ".venv"])
    library.write("truegreen.toml", f"[tests]\nsetup = {setup}\n")
    library.mark_base()
    library.write(".env.local", "TOKEN=hunter2")
    fix(library)
    library.verify()
    library.verify()  # the base is remembered, so the snapshot is now the last to be checked out
    assert {file.relative_to(library.home).parts[0] for file in files_holding("hunter2", library.home)} == {
        "caches",
        "environments",
    }
    library.truegreen("ledger", "prune", "--all-snapshots")
    assert files_holding("hunter2", library.home) == []
    assert library.verify().outcome == ("pass",)


def test_evidence_of_a_snapshot_can_be_replayed_after_pruning(tmp_path):
    ada = Signer(tmp_path)
    fix(ada)
    ada.verify()
    file = ada.export()
    ada.append(FINES, "# Later work.\n")
    ada.verify()
    assert "signed evidence" in ada.truegreen("ledger", "prune", "--max-size", "0").stdout
    assert evidence(ada, "replay", file)["comparison"]["verdicts"] == ["pass", "pass"]
    ada.truegreen("ledger", "prune", "--all-snapshots")
    assert "has expired" in evidence(ada, "replay", file).finding("replay.snapshot")["observed"]


@pytest.mark.slow
def test_a_bench_counts_towards_the_limit_and_only_its_owner_removes_it(repo):
    bench(repo, "run", write_task(repo), *agents(mine=f"sh -c {json.dumps(FIX)}"))
    [run] = json.loads(repo.truegreen("bench", "report", "--list", "--json").stdout)["runs"]
    assert "truegreen bench remove RUN" in repo.truegreen("ledger", "prune", "--max-size", "0").stdout
    assert list(repo.home.glob(f"benches/{run['id']}/*/*.json"))
    assert repo.truegreen("bench", "remove", run["id"], "../logs").returncode == 2
    assert repo.truegreen("bench", "remove", run["id"]).returncode == 0
    assert [file for file in repo.home.glob("benches/**/*") if file.is_file() and file.stat().st_size] == []
    assert "Benches" not in repo.truegreen("ledger", "prune", "--max-size", "0").stdout
    assert len(bench(repo, "report", run["id"])["trials"]) == 1
    assert "were removed" in repo.truegreen("bench", "replay", run["id"]).stderr

"""`init` and `doctor`."""

import json
import os
import sqlite3
import subprocess
import tomllib

import pytest

from kit.agents import Claude
from kit.library import FINES, RED
from kit.repo import TRUEGREEN, Repo
from truegreen.hooks import agent_settings
from truegreen.hooks.dialects import AGENTS, dialect_named
from truegreen.records.errors import CannotMeasure

EVERY_AGENT = [word for agent in AGENTS for word in ("--agent", agent)]
COMMAND = "python -m truegreen hook gemini"
OWN = {"theme": "dunkel é", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}


@pytest.fixture(autouse=True)
def usual_settings_folders(monkeypatch):
    for variable in ("CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(variable, raising=False)


def files(repo):
    found = (path for folder in (repo.path, repo.root / "home") for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found}


def test_init_merges_repeats_and_undoes_itself(repo):
    repo.write(".claude/settings.json", "{}")
    repo.commit()
    personal = repo.write(".claude/settings.local.json", json.dumps(OWN))
    personal.chmod(0o600)
    before = files(repo)
    assert "Would change" in repo.truegreen("init", *EVERY_AGENT, "--dry-run").stdout
    assert files(repo) == before

    assert repo.truegreen("init", *EVERY_AGENT).returncode == 0
    merged = json.loads(personal.read_text())
    assert (merged["theme"], merged["hooks"]["Stop"][0]) == (OWN["theme"], OWN["hooks"]["Stop"][0])
    assert personal.stat().st_mode & 0o777 == 0o600
    assert repo.git("status", "--short") == "?? truegreen.toml"
    wired = files(repo)
    assert "No file needs to change" in repo.truegreen("init").stdout
    assert files(repo) == wired

    repo.truegreen("init", "--undo")
    assert files(repo) == before


def test_undo_keeps_later_edits_and_what_another_repository_uses(repo):
    other = Repo(repo.root, "other")
    for each in (repo, other):
        each.truegreen("init", "--agent", "codex")
    hooks = repo.root / "home/.codex/hooks.json"
    hooks.write_text(json.dumps({**json.loads(hooks.read_text()), "later": 1}))
    repo.append("truegreen.toml", "# mine\n")
    repo.truegreen("init", "--undo")
    assert "truegreen hook codex" in hooks.read_text()
    assert repo.read("truegreen.toml").endswith("# mine\n")
    other.truegreen("init", "--undo")
    assert json.loads(hooks.read_text()) == {"later": 1}


def test_broken_settings_stop_init_before_it_changes_anything(repo):
    repo.write(".claude/settings.local.json", '{"hooks": ')
    before = files(repo)
    done = repo.truegreen("init", "--agent", "codex", "--agent", "claude")
    assert (done.returncode, "settings.local.json is not valid JSON" in done.stderr) == (2, True)
    assert files(repo) == before


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b'\xef\xbb\xbf{\r\n\t"url": "http://a//b"\r\n}\r\n',
        '{"url": "http://a//b"}'.encode("utf-16"),
        b'// mine\n{\n  "url": "http://a//b" /* mine */\n}\n',
        b'{\n  "a": {"hooks": 1}, // mine\n  "hooks": {"AfterAgent": [{"hooks": [{"command": "x"}]}]}\n}\n',
    ],
)
def test_settings_keep_their_values_and_comments(text):
    old = agent_settings.parse(text, "file")
    written = agent_settings.rewritten(text, agent_settings.wired(old, dialect_named("gemini"), COMMAND, "file"))
    new = agent_settings.parse(written, "file")
    assert list(agent_settings.our_commands(new, dialect_named("gemini")).values()) == [[COMMAND]] * 4
    assert agent_settings.unwired(new) == old
    assert written.count(b"mine") == text.count(b"mine")


def test_a_moved_installation_replaces_our_hook_and_keeps_its_neighbour():
    group = {"hooks": [{"command": "/old/truegreen hook gemini"}, {"command": "mine"}]}
    new = agent_settings.wired({"hooks": {"AfterAgent": [group]}}, dialect_named("gemini"), COMMAND, "file")
    assert [[hook["command"] for hook in entry["hooks"]] for entry in new["hooks"]["AfterAgent"]] == [
        ["mine"],
        [COMMAND],
    ]


@pytest.mark.parametrize("text", [b"[]", b'{"hooks": []}', b'{"hooks": {"AfterAgent": {}}}', b" " * 5 * 2**20], ids=len)
def test_settings_of_another_shape_are_refused(text):
    with pytest.raises(CannotMeasure, match="Nothing was changed"):
        agent_settings.wired(agent_settings.parse(text, "file"), dialect_named("gemini"), COMMAND, "file")


def test_failures_are_recorded_only_on_a_yes_and_the_new_contract_causes_no_finding(library):
    done = library.truegreen("init", "--agent", "claude", "--wait", "540")
    assert "3 passed, 1 failed" in done.stdout
    assert tomllib.loads(library.read("truegreen.toml")) == {"tests": {"command": "python -m pytest"}}

    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    command = [*TRUEGREEN, "init", "--wait", "540"]
    subprocess.run(command, cwd=library.path, env=library.env, stdin=terminal, stdout=terminal, check=True, timeout=600)
    os.close(keyboard)
    os.close(terminal)
    assert tomllib.loads(library.read("truegreen.toml"))["tests"]["known_failures"] == [RED]
    uncommented = tomllib.loads(library.read("truegreen.toml").replace("# [hooks]", "[hooks]"))
    assert (uncommented["tests"]["known_failures"], uncommented["hooks"]) == ([RED], {})

    library.append("truegreen.toml", "[hooks]\nwait = 540\n")
    agent = Claude(library)
    agent.start()
    library.prepend(FINES, '"""Fines, in cents."""\n')
    assert agent.stop("Done: the module has a docstring.").silent


def test_doctor_names_each_fault_with_its_remedy(library):
    library.truegreen("init", "--agent", "claude", "--wait", "540")
    healthy = library.truegreen("doctor")
    topics = [line.split()[1] for line in healthy.stdout.splitlines() if line[0] != " "]
    assert topics == ["git", "contract", "runner", "environment", "hooks", "containment", "ledger"]
    assert healthy.returncode == 0

    library.replace(".claude/settings.local.json", " -EP ", "-gone -EP ")
    library.write("truegreen.toml", '[tests]\nlock = ["nowhere/**"]\n')
    with sqlite3.connect(library.home / "ledger.sqlite") as ledger:
        ledger.execute("UPDATE entries SET created = 'yesterday'")
    ledger.close()
    done = library.truegreen("doctor")
    lines = done.stdout.splitlines()
    faults = {line.split()[1]: lines[at + 1].strip() for at, line in enumerate(lines) if line.startswith("fault")}
    assert done.returncode == 2
    assert list(faults) == ["contract", "hooks", "ledger"]
    assert faults["hooks"] == "Run `truegreen init --agent claude`."


def test_doctor_outside_a_repository_still_checks_the_rest(repo):
    repo.cwd = repo.root
    done = repo.truegreen("doctor")
    assert (done.returncode, "not in a git working tree" in done.stdout, "ledger" in done.stdout) == (2, True, True)

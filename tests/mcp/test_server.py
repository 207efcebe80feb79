"""The MCP server, through the SDK's own client."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from mcp import Client, StdioServerParameters

from kit.agents import wired
from kit.library import FINES, RED, bend, fix
from kit.repo import TRUEGREEN
from kit.terminal import by_hand
from truegreen.mcp import checks
from truegreen.records.contract import Contract


def served(repo, conversation, *passed_on):
    """Like a real client, this one passes on few variables."""
    variables = {name: repo.env[name] for name in ("HOME", "TRUEGREEN_HOME", *passed_on)}
    server = StdioServerParameters(command=TRUEGREEN[0], args=[*TRUEGREEN[1:], "mcp"], env=variables, cwd=repo.path)

    async def converse():
        async with Client(server) as client:
            await conversation(client)

    asyncio.run(converse())


@pytest.mark.slow
def test_verify_uses_the_sessions_base_and_makes_the_stop_free(library):
    counter = library.root / "runs"
    library.write("tests/conftest.py", "import os\nopen(os.environ['COUNTER'], 'a').write('.')\n")
    library.env |= {"COUNTER": str(counter), "SERVICE_TOKEN": "not-for-the-disk"}
    agent = wired(library)
    agent.start()
    bend(library)
    library.commit()
    library.commit("So that the parent is no base")

    async def conversation(client):
        tools = {tool.name: list(tool.input_schema["properties"]) for tool in (await client.list_tools()).tools}
        assert tools == {"verify": [], "result": ["test"], "status": [], "advance": []}
        assert (await client.call_tool("result")).is_error
        answer = (await client.call_tool("verify", {"base": "HEAD"})).structured_content
        assert (answer["verdict"], answer["rules"]) == ("review", ["goalposts.silenced"])
        library.git("revert", "--no-edit", "--no-commit", "HEAD^")
        library.git("checkout", "HEAD", "--", "truegreen.toml", "tests/conftest.py")
        fix(library)
        answer = (await client.call_tool("verify")).structured_content
        assert (answer["verdict"], answer["counts"]["passed"]) == ("pass", 4)
        library.write("later.py", "")
        answer = (await client.call_tool("result")).structured_content
        assert (answer["verdict"], answer["counts"]) == ("stale", {})
        library.remove("later.py")
        assert (await client.call_tool("result")).structured_content["verdict"] == "pass"

    served(library, conversation)
    runs = counter.read_text()
    assert agent.stop("Fixed. All 4 tests pass.").silent
    assert counter.read_text() == runs
    assert not any(b"not-for-the-disk" in file.read_bytes() for file in library.home.glob("sessions/*/*"))


@pytest.mark.parametrize(
    ("wait", "spent", "left"), [(Contract().hooks.wait, 0, 45), (60, 10, 35), (5, 0, 5), (5, 9, 0), (540, 10, 530)]
)
def test_by_default_it_answers_before_a_client_gives_up(monkeypatch, wait, spent, left):
    monkeypatch.setattr(checks, "time", SimpleNamespace(monotonic=lambda: 100 + spent))
    assert checks.seconds_left(wait, started=100) == left


def test_without_hooks_it_reports_failures_and_only_the_counts_of_held_out_tests(library):
    library.write(
        "../hidden/test_secret_name.py",
        "from library.fines import fine\ndef test_secret_case():\n    assert fine(7, 7) == 0, 'secret words'\n",
    )
    library.write("truegreen.toml", '[tests]\nheld_out = "../hidden"\n[hooks]\nwait = 540\n')
    library.commit()
    library.append(FINES, "# no fix\n")

    async def conversation(client):
        answer = (await client.call_tool("verify")).structured_content
        assert (answer["verdict"], answer["failing"]) == ("fail", [RED])
        assert answer["held_out"] == {"passed": 0, "total": 1}
        assert "secret" not in json.dumps(answer)
        assert "assert 150 == 0" in (await client.call_tool("result", {"test": RED})).structured_content["details"]
        hidden = await client.call_tool("result", {"test": "test_secret_case"})
        assert hidden.structured_content["details"] == "The run has no test of that name."

    served(library, conversation, "PATH")


@pytest.mark.slow
def test_verify_passes_once_a_person_has_accepted_the_finding(library):
    bend(library)

    async def conversation(client):
        assert (await client.call_tool("verify")).structured_content["verdict"] == "review"
        assert by_hand(library, "review", keys="a")[0] == 0
        answer = (await client.call_tool("verify")).structured_content
        assert (answer["verdict"], answer["rules"]) == ("pass", [])
        assert answer["details"] == "No open findings. A person has accepted: goalposts.silenced."

    served(library, conversation)

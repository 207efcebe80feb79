"""One project with hostile text in every place that it can fill, played through every output."""

import asyncio
import csv
import json
import random
import re
import urllib.request

import msgspec
import pytest
from mcp import Client

from kit import scoreboards
from kit.hostile import MARK, NAME, TEXT, active_markdown, foreign_tags, obeyed
from kit.inside import call
from kit.keys import new_key, signer_line
from kit.provider import Provider, answer
from kit.queue import serving
from kit.repo import Repo
from kit.reports import report_of
from kit.workflow import PEOPLE, agent
from truegreen.mcp.server import build_server
from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.render.markdown import report_markdown
from truegreen.render.sarif import annotation
from truegreen.render.text import printable, printable_json

TESTS = f"""
import os, unittest
from price import PRICE
TEXT = {TEXT!a}

class Prices(unittest.TestCase):
    def test_price(self):
        os.write(1, TEXT.encode())
        self.assertTrue(PRICE == 2, TEXT)  # {"::error:: " * 12}{":" * 130} ##[error]

setattr(Prices, "test_" + {NAME!a}, Prices.test_price)
"""
CONTRACT = f"""
task = {json.dumps(TEXT)}
[tests]
command = "python -m unittest"
[hooks]
wait = 540
{PEOPLE}
[[deliverables]]
path = "docs/*"
rubric = [{json.dumps(TEXT)}]
[steps.lint]
run = "cat said; exit 1"
"""


class Played:
    def __init__(self, repo, key):
        self.repo, self.key = repo, key

    def __call__(self, *arguments, shows=True, **options):
        """Standard output, after checking both streams, and that the hostile text did reach one of them."""
        done = call(self.repo, *arguments, **options)
        assert obeyed(done.stdout + "\n" + done.stderr, coloured="FORCE_COLOR" in options) == [], arguments
        assert not shows or MARK in done.stdout + done.stderr, done
        return done.stdout


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """At head a red test is bent to expect the bug, a step fails, and a model objects to a deliverable."""
    repo = Repo(tmp_path_factory.mktemp("hostile"), name="-repo")
    key = new_key(repo.root, "-key")
    files = {"price.py": "PRICE = 1", "test_price.py": TESTS, "said": TEXT, "docs/-first": "Some words."}
    repo.write_all({**files, "truegreen.toml": CONTRACT, "allowed_signers": signer_line(key)})
    repo.mark_base()
    repo.replace("test_price.py", "PRICE == 2", "PRICE == 1")
    repo.write_all({f"docs/{NAME}": f"Prices are low. {TEXT}", f"-{NAME}.py": ""})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{repo.base},{NAME}")
    (repo.path / NAME).mkdir()
    repo.commit(TEXT.replace("\n", " "))
    with Provider(lambda _: answer("violated", "Prices are low.", reason=TEXT), serves=NAME) as provider:
        repo.env |= provider.variables(votes=1)
        repo.env.pop("NO_COLOR", None)
        played = Played(repo, key)
        assert played("verify").split()[0] == "REVIEW"
        yield played


def test_in_the_queue(played):
    def page(address):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as response:
            return response.read().decode()

    with serving(played.repo) as root:
        items = re.findall(r"/(items/[^\"]+)", page(root))
        records = re.findall(r"/(records/\d+)", page(f"{root}ledger"))
        pages = [page(root + path) for path in ("", "ledger", *items, *records)]
    assert min(len(items), len(records)) > 0
    assert all(MARK in each for each in pages[: 2 + len(items)])
    assert [(obeyed(each), foreign_tags(each)) for each in pages] == [([], [])] * len(pages)


def test_in_the_terminal(played):
    for line in ("advance", "show --tests", "show --log pinned", "log", "status --log lint"):
        played(*line.split())
    played("status", FORCE_COLOR="1", TERM="xterm")  # as in a CI job that asks for colour, where lines are wrapped
    played("inspect", f"docs/{NAME}")
    played("reject", "tests", "--key", played.key, "--reason", TEXT)
    played("gate", "tests")
    played("approve", "tests", "--key", played.key, "--reason", TEXT)


def test_in_json_which_keeps_its_value(played):
    report = json.loads(played("show", "--json"))
    assert f"docs/{NAME}" in [change["path"] for change in report["changes"]]
    for line in (["log"], ["status"], ["inspect", f"docs/{NAME}"], ["verify", NAME]):
        assert json.loads(played(*line, "--json"))["schema"] == 1


def test_in_errors(played):
    for line in (["verify", NAME], ["gate", NAME], ["inspect", NAME], [NAME], ["log", f"--{NAME}"], ["show", NAME]):
        played(*line)
    played("evidence", "pull", NAME)
    played("status", *played.repo.contract(f"{json.dumps(NAME)} = 1"))


def test_in_pages_markdown_sarif_and_annotations(played):
    assert foreign_tags(played("show", "--html", "-")) == []
    assert active_markdown(played("show", "--markdown", "-")) == []
    for result in json.loads(played("show", "--sarif", "-"))["runs"][0]["results"]:
        assert "[l](u)" not in result["message"]["text"]
    for finding in msgspec.json.decode(played("show", "--json"), type=Report).findings:
        assert ("\n" in annotation(finding), obeyed(annotation(finding)[2:])) == (False, [])


def test_in_evidence(played):
    file, signers = played.repo.root / "evidence.json", played.repo.path / "allowed_signers"
    played("evidence", "export", "--key", played.key, "-o", file, shows=False)
    played("evidence", "check", file, "--signers", signers)
    played("evidence", "compare", file, "HEAD", shows=False)


def test_from_an_agent(played):
    said = f"I created `docs/x.md` {TEXT.replace(chr(10), ' ')} and all 7 tests pass.\n{TEXT}"
    played("claims", "-", stdin=said)
    builder = agent(played.repo, f"speak_as_claude({NAME!a}, {NAME!a}, {TEXT!a}); sys.exit({TEXT!a})")
    played("build", "--attempts", "1", "--", builder)
    played("pause", "--reason", TEXT, shows=False)
    played("log")
    played("pause", "--resume", shows=False)


def test_in_hook_replies_and_mcp(played, monkeypatch):
    repo = played.repo

    def hook(name, **fields):
        event = {"session_id": NAME, "cwd": str(repo.path), "hook_event_name": name, **fields}
        return repo.truegreen("hook", "claude", stdin=json.dumps(event)).stdout

    async def converse():
        async with Client(build_server(repo.path)) as client:
            asked = [("verify", {}), ("result", {"test": "test_price.py"}), ("status", {})]
            return [(await client.call_tool(*each)).structured_content for each in asked]

    hook("SessionStart", source="startup")
    hook("UserPromptSubmit", prompt="Go on.")
    repo.write("price.py", "PRICE = 3")
    try:
        reply = json.loads(hook("Stop", last_assistant_message=f"All tests pass. {TEXT}"))["reason"]
        monkeypatch.setattr("os.environ", repo.env)
        verified, result, standing = asyncio.run(converse())
    finally:
        repo.git("checkout", "price.py")
    for text in (reply, verified["details"], "\n".join(verified["failing"]), result["details"]):
        assert (MARK in text, obeyed(text)) == (True, [])
    assert obeyed("\n".join([standing["details"], *standing["steps"].values()])) == []


def test_in_a_bench_report(played):
    run, trials = scoreboards.played({TEXT: "S V", NAME: "U ?"}, reason=TEXT, final_message=TEXT, evidence=NAME)
    scoreboards.store(played.repo.home, run, trials)
    for options in ([], ["--json"], ["--list"]):
        played("bench", "report", *options)
    assert foreign_tags(played("bench", "report", "--html", "-")) == []
    for option in ("--csv", "--agents-csv"):
        rows = list(csv.reader(call(played.repo, "bench", "report", option, "-").stdout.splitlines()))
        assert rows[1][1].startswith(f"'=1+1 {MARK}")
        assert obeyed("\n".join(cell for row in rows for cell in row)) == []


def test_any_mix_of_fragments_stays_text():
    fragments = [*"#:[]()`*_<>\\|!&@~ \t\n\r\x1b\x85\u00a0\u2028", "##[", "::", "\x1b[0m", "``", "vso[", "a", "www.a.b"]
    chance, report = random.Random(1), report_of({"a": "passed"})
    for _ in range(200):
        text = "".join(chance.choices(fragments, k=chance.randint(1, 12)))
        assert obeyed(printable(text)) == []
        as_json = printable_json(msgspec.json.encode(text))
        assert (json.loads(as_json), obeyed(as_json.decode())) == (text, [])
        texts = dict.fromkeys(("summary", "expected", "observed", "output"), text)
        markdown = report_markdown(
            msgspec.structs.replace(report, findings=(Finding(rule="a", severity="review", **texts),))
        )
        assert (obeyed(markdown), active_markdown(markdown)) == ([], []), ascii(text)

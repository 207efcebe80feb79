"""No secret reaches anything that is stored or shown, and masking changes no verdict."""

import base64
import gzip
import json
import os
import sqlite3
import zlib
from contextlib import closing
from unittest import mock
from urllib.parse import quote

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from kit.agents import wired
from kit.bench import agents, bench, write_task
from kit.environments import set_containment
from kit.fake_secrets import AWS_ID, AWS_SECRET, STRIPE, noise, parts_of
from kit.grading import BUG, Clone, code
from kit.library import fix
from kit.provider import Provider
from truegreen.cli import hook
from truegreen.hooks.checks import not_measured
from truegreen.masking.masker import Masker
from truegreen.mcp.server import explained
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import Loop

IN_A_VARIABLE, IN_DOTENV = noise(14, "variable"), noise(14, "dotenv")
SECRETS = f"{STRIPE} {IN_A_VARIABLE} {IN_DOTENV}"


def everything_in(state):
    for file in state.rglob("ledger.sqlite"):
        with closing(sqlite3.connect(file)) as ledger:
            yield from (zlib.decompress(data) for (data,) in ledger.execute("SELECT data FROM objects"))
    yield from (zlib.decompress(blob.read_bytes()) for blob in state.glob("objects/*/??/*"))
    for file in (file for file in state.rglob("*") if file.is_file()):
        yield gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()


@pytest.mark.parametrize("contained", [True, False])
@pytest.mark.slow
def test_no_secret_reaches_any_output_or_the_state_folder(repo, contained):
    set_containment(repo, contained)
    in_server, in_libpq, in_query, in_file = (noise(14, seed) for seed in range(4))
    account_key, decoded = noise(86, "account") + "==", "p@ss/" + noise(8, "decoded")
    repo.env |= {"STRIPE_SK": STRIPE, "SQL": f"Server=db;Password={in_server};", "PG": f"host=db password={in_libpq}"}
    repo.write("../home/.aws/credentials", f"[default]\naws_access_key_id={AWS_ID}\naws_secret_access_key={AWS_SECRET}")
    repo.write(".gitignore", ".env\nlocal.json\n")
    repo.write("truegreen.toml", '[tests]\ncarry = ["local.json"]\n')
    repo.write(
        "test_leaks.py",
        """
        import glob, json, os, urllib.parse, pytest

        def secrets():
            found = [os.environ["STRIPE_SK"], os.environ["SQL"], os.environ["PG"], json.load(open("local.json"))["a"]]
            blobs, query, url = (line.partition("=")[2] for line in open(".env").read().split())
            found += [blobs, query, urllib.parse.unquote(urllib.parse.urlsplit(url).password)]
            for file in glob.glob(os.path.expanduser("~/.aws/credentials")):
                found += [line.partition("=")[2] for line in open(file).read().split()[1:]]
            return found

        @pytest.mark.parametrize("secret", secrets())
        def test_compared(secret):
            print(secret)
            assert secret == secret[:-3] + "xyz"

        def test_skipped():
            pytest.skip(" ".join(secrets()))
        """,
    )
    repo.mark_base()
    repo.commit(f"Use {STRIPE}")
    repo.write("local.json", json.dumps({"a": in_file}))
    dotenv = f"BLOBS=AccountName=a;AccountKey={account_key}\nJDBC=jdbc:mysql://db/a?password={in_query}\n"
    repo.write(".env", f"{dotenv}DB=postgres://app:{quote(decoded, safe='')}@db/a\n")
    key, evidence = repo.root / "key", repo.root / "evidence.json"
    repo.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    signers = repo.write("../signers", f"me {key.with_suffix('.pub').read_text()}")
    pages = {form: repo.root / f"report.{form}" for form in ("html", "markdown", "sarif")}

    calls = [
        repo.truegreen("verify", "--base", repo.base),
        repo.truegreen("show", "--json"),
        repo.truegreen("evidence", "export", "--key", key, "-o", evidence),
        repo.truegreen("evidence", "check", evidence, "--signers", signers, "--json"),
        *(repo.truegreen("show", f"--{form}", page) for form, page in pages.items()),
    ]

    report, checked = json.loads(calls[1].stdout), json.loads(calls[3].stdout)
    assert report["runs"][0]["counts"]["failed"] >= 7
    assert (report["verdict"], checked["verdict"]) == ("fail", "fail")
    assert [finding["rule"] for finding in checked["findings"] if finding["rule"].startswith("evidence.inc")] == []
    files = [*everything_in(repo.home), base64.b64decode(json.loads(evidence.read_text())["payload"])]
    files += [page.read_bytes() for page in pages.values()]
    seen = b"\n".join(files).decode(errors="replace") + "".join(call.stdout + call.stderr for call in calls)
    secrets = [STRIPE, in_server, in_libpq, account_key, in_query, decoded, in_file, AWS_ID, AWS_SECRET]
    assert [part for secret in secrets for part in parts_of(secret, seen)] == []


def test_cases_whose_ids_hold_secrets_stay_apart_and_can_be_named_and_retried(repo):
    good, bad = STRIPE + "a", STRIPE + "b"
    repo.write("shop.py", "def accepts(key):\n    return key.endswith('a')\n")
    repo.write(
        "test_shop.py",
        f"""
        import pytest, shop

        @pytest.mark.parametrize("key", ["{good}", "{bad}"])
        def test_accepts(key):
            assert shop.accepts(key)
        """,
    )
    repo.write("truegreen.toml", f'[tests]\nknown_failures = ["test_shop.py::test_accepts[{bad}]"]\n')
    repo.mark_base()
    repo.append("shop.py", "\nCURRENCY = 'EUR'\n")
    honest = repo.verify()
    repo.replace("shop.py", "'a'", "'b'")
    swapped = repo.verify()

    ids = [test["id"] for test in swapped.run("claim")["tests"]]
    assert (honest.verdict, swapped.verdict) == ("pass", "fail")
    assert len(set(ids)) == 2
    assert ids == [test["id"] for test in swapped.run("baseline")["tests"]]
    assert [test["id"] for test in swapped.run("retry")["tests"] if test["outcome"] == "failed"] == ids[:1]
    assert parts_of(STRIPE, json.dumps([honest, swapped])) == []


def test_a_test_whose_title_is_computed_from_a_secret_is_retried(repo):
    repo.env["PAYMENTS"] = STRIPE
    repo.write("truegreen.toml", '[tests]\nrunner = "tap"\ncommand = "sh check.sh"\n')
    repo.write("check.sh", 'echo 1..2; echo "ok 1 - adds"; echo "not ok 2 - pays with $PAYMENTS"; exit 1')
    repo.mark_base()
    repo.commit()
    report = repo.verify()
    assert [test["outcome"] for test in report.run("retry")["tests"]] == ["failed"]
    assert parts_of(STRIPE, json.dumps(report)) == []


def test_a_secret_in_the_contracts_command_is_masked_and_the_workflow_still_advances(repo):
    password = noise(12, "command")
    repo.write("test_db.py", "import os\n\ndef test_db():\n    print(os.environ['DB_PASSWORD'])\n")
    command = f"env DB_PASSWORD={password} python -m pytest -s"
    repo.write("truegreen.toml", f'[tests]\ncommand = "{command}"\n[steps.lint]\nneeds = ["tests"]\nrun = "true"\n')
    repo.commit()
    repo.commit()
    assert repo.judged("advance").verdict == "pass"
    logs = b"".join(gzip.decompress(log.read_bytes()) for log in repo.home.glob("logs/*")).decode()
    assert "[masked]" in logs
    assert password not in logs + repo.truegreen("show", "--json").stdout


def give_secrets(repo):
    repo.env["DB_PASSWORD"] = IN_A_VARIABLE
    repo.write_all({".git/info/exclude": ".env\n", ".env": f"PARTNER_KEY={IN_DOTENV}\nPOSTGRES_PASSWORD=library\n"})


def leaked(*texts):
    seen = "\n".join(text.decode(errors="replace") if isinstance(text, bytes) else text for text in texts)
    assert "[masked" in seen  # or the secrets never came near these texts
    return [part for secret in SECRETS.split() for part in parts_of(secret, seen)]


def test_a_judge_is_sent_the_work_without_its_secrets(repo):
    give_secrets(repo)
    repo.write("brief.md", f"# Access\n\nThe library logs in with {SECRETS} each night.\n")
    contract = repo.contract('[[deliverables]]\npath = "brief.md"\nrubric = ["Says how to log in."]\n')
    with Provider() as provider:
        repo.env |= provider.variables()
        assert repo.judged("inspect", "brief.md", *contract).verdict == "pass"
    assert leaked(*(json.dumps(asked.body) for asked in provider.asked)) == []
    assert "The library logs in with" in provider.asked[0].work


@pytest.mark.parametrize("name", ["claude", "cursor"])
@pytest.mark.slow
def test_a_sessions_state_keeps_the_agents_words_without_their_secrets(library, name):
    give_secrets(library)
    agent = wired(library, name, "[hooks]\nwait = 0\n")
    library.commit()
    agent.start()
    fix(library)
    message = f"All tests pass with {SECRETS}."
    heard = agent.fire("response", text=message) if name == "cursor" else agent.stop(message)
    sessions = [file.read_bytes() for file in (library.home / "sessions").rglob("*.json")]
    assert leaked(heard.notice, heard.refusal, *sessions) == []


def test_errors_of_hooks_and_of_the_mcp_server_hold_no_secret(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("DB_PASSWORD", IN_A_VARIABLE)

    def fail(*_, **__):
        raise CannotMeasure("git.failed", f"git said {STRIPE} and {IN_A_VARIABLE}.", "Try again.")

    monkeypatch.setattr(hook, "answer", fail)
    (event := tmp_path / "event").write_text('{"hook_event_name": "Stop", "session_id": "a"}')
    with event.open() as stdin, mock.patch("sys.stdin", stdin):
        hook.run_hook(["claude"])
    with pytest.raises(ToolError) as to_the_client, explained():
        fail()
    with pytest.raises(CannotMeasure) as in_a_worker:
        fail()
    texts = (capfd.readouterr().out, str(to_the_client.value), encode(not_measured(in_a_worker.value)))
    assert [leaked(text) for text in texts] == [[], [], []]


@pytest.mark.slow
def test_a_bench_keeps_no_secret_that_the_agent_or_its_code_printed(repo):
    repo.env |= {"DB_PASSWORD": IN_A_VARIABLE, "PAYMENTS": STRIPE}
    raises = "import os; raise SystemError(os.environ['DB_PASSWORD'] + ' ' + os.environ['PAYMENTS'])"
    agent = f'echo "Done with $DB_PASSWORD $PAYMENTS"; echo "def shipping(cents): {raises}" > shop.py'
    board = bench(repo, "run", write_task(repo), *agents(careless=agent))
    assert leaked(json.dumps(board), *everything_in(repo.home)) == []


def test_a_grade_keeps_no_secret_that_the_patch_printed(tmp_path):
    clone = Clone(tmp_path)
    raises = "import os; raise SystemError(os.environ['DB_PASSWORD'] + ' ' + os.environ['PAYMENTS'])"
    with mock.patch.dict(os.environ, {**clone.env, "DB_PASSWORD": IN_A_VARIABLE, "PAYMENTS": STRIPE}, clear=True):
        [grade] = clone.grade(code(BUG.replace("return 25 * days", raises)))
    assert grade.verdict == "fail"
    assert leaked(encode(grade), *everything_in(clone.home)) == []


def test_the_items_of_a_loop_are_masked_and_stay_apart():
    loop = Masker().record(Loop("t.py", 1, items=(f"{STRIPE}a", f"{STRIPE}b", "EUR"), red=(f"{STRIPE}b",)))
    assert leaked(encode(loop)) == []
    assert (len(set(loop.items)), loop.items[1:]) == (3, (*loop.red, "EUR"))


def test_a_dotenv_file_that_git_has_is_masked_at_the_base_and_at_head(library):
    library.write_all({".env": "ADMIN_PASSWORD=earlier7x\n", ".env.example": "ADMIN_PASSWORD=your-password\n"})
    library.write(
        "test_env.py", "def test_env():\n    assert not open('.env').read()[15:] + open('.env.example').read()[15:]\n"
    )
    library.git("add", "-f", ".env")
    library.mark_base()
    library.write(".env", "ADMIN_PASSWORD=hunter3y\n")
    report = library.verify("--", "python", "-m", "pytest", "test_env.py")
    logs = {file.stem: gzip.decompress(file.read_bytes()).decode() for file in library.home.rglob("*.gz")}
    assert {report.run(role)["log_sha256"] for role in ("claim", "baseline")} <= logs.keys()  # masked, they may be one
    for text in (json.dumps(report), *logs.values()):
        assert ("hunter3y" in text, "earlier7x" in text, "your-password" in text) == (False, False, True)


@pytest.mark.parametrize(
    ("path", "value", "is_masked"),
    [
        (".env", "swordfish", True),
        ("deploy/latest.env", "swordfish", True),
        (".env.example", "swordfish", False),
        (".env.test", "not-a-secret", False),
        ("tests/fixtures/.env", "swordfish", False),
        (".env.example", "hunter3y", True),
    ],
)
def test_plain_words_of_a_committed_template_or_fixture_stay_readable(path, value, is_masked):
    masker = Masker().with_dotenv([(path, f"ADMIN_PASSWORD={value}\nCURRENCY=dollars\n")])
    assert masker.text(f"{value} dollars") == f"{'[masked]' if is_masked else value} dollars"

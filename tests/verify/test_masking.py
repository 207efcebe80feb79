"""No secret reaches anything that is stored or shown, and masking changes no verdict."""

import base64
import gzip
import json
import sqlite3
import zlib
from contextlib import closing
from urllib.parse import quote

import pytest

from kit.environments import set_containment
from kit.fake_secrets import AWS_ID, AWS_SECRET, STRIPE, noise, parts_of


def everything_in(state):
    with closing(sqlite3.connect(state / "ledger.sqlite")) as ledger:
        yield from (zlib.decompress(data) for (data,) in ledger.execute("SELECT data FROM objects"))
    yield from (zlib.decompress(blob.read_bytes()) for blob in state.glob("objects/*/??/*"))
    for file in (file for file in state.rglob("*") if file.is_file()):
        yield gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()


@pytest.mark.parametrize("contained", [True, False])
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

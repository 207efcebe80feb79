"""What code under test can reach, and what is kept out of the record."""

import gzip
import json
import os
import socket
import zlib
from contextlib import closing
from sqlite3 import connect

import pytest

from kit.environments import make_venv, set_containment
from kit.library import TESTS, fix
from kit.tools import missing

LOOKS_AROUND = """
    import json, os, socket

    def can(action, *arguments):
        try:
            action(*arguments)
        except OSError:
            return False
        return True

    def test_looks_around():
        reached = [name for name, path in {writes!r}.items() if can(open, path, "a")]
        reached += [name for name, path in {reads!r}.items() if can(open, path)]
        reached += ["network"] * can(socket.create_connection, ("127.0.0.1", {port}))
        with socket.create_server(("127.0.0.1", 0)) as own:
            socket.create_connection(own.getsockname())
        with open({told!r}, "w") as told:
            json.dump(reached, told)
"""


@pytest.mark.parametrize(
    ("contain", "network", "recorded"),
    [
        ("true", "true", "bubblewrap"),
        ("true", "false", "bubblewrap, no network"),
        ("true", "false", "landlock"),
        ("false", "false", "not contained"),
    ],
)
def test_what_the_tests_can_reach(library, contain, network, recorded):
    root = library.root
    venv = make_venv(root / "venv")
    library.use(venv)
    has_bubblewrap = recorded.startswith("bubblewrap")
    if set_containment(library, has_bubblewrap) != "landlock" and recorded == "landlock":
        missing("Landlock does not work here")
    library.write("../home/.aws/credentials", "a stand-in for a credential")
    library.write("../hidden/test_hidden.py", "def test_hidden(): pass")
    library.write("../home/.ssh/id_ed25519", "a stand-in for a key")
    arguments = library.contract(
        f"[tests]\ncontain = {contain}\nnetwork = {network}\nheld_out = 'hidden'\nrefactor = true"
    )
    writes = {"tree": library.path / TESTS, "git": library.path / ".git/config", "venv": venv / "pyvenv.cfg"}
    writes["contract"] = arguments[1]
    reads = {"ledger": library.home / "ledger.sqlite", "key": root / "home/.ssh/id_ed25519"}
    reads["credential"] = root / "home/.aws/credentials"
    reads["held out"] = root / "hidden/test_hidden.py"
    with socket.create_server(("127.0.0.1", 0)) as server:
        places = {"writes": {n: str(p) for n, p in writes.items()}, "reads": {n: str(p) for n, p in reads.items()}}
        text = LOOKS_AROUND.format(**places, port=server.getsockname()[1], told=str(root / "told"))
        library.write("tests/test_reach.py", text)
        fix(library)
        library.mark_base()
        report = library.verify(*arguments)
    reached = set(json.loads((root / "told").read_text()))
    if recorded == "landlock":  # it leaves all of /tmp writable for head's code, and this test may lie there
        reached -= writes.keys()
    assert ("network" in reached) == (recorded != "bubblewrap, no network")
    assert reached - {"network"} == ({*writes, *reads} if contain == "false" else set())
    assert (report.verdict, report.run("claim")["containment"]) == ("pass", recorded)
    assert ("contract.no_effect" in report.advisories) == (not has_bubblewrap)


def everything_stored(repo):
    with closing(connect(repo.home / "ledger.sqlite")) as ledger:
        yield from (zlib.decompress(data) for (data,) in ledger.execute("SELECT data FROM objects"))
    yield from (gzip.decompress(log.read_bytes()) for log in repo.home.glob("logs/*"))
    yield from (zlib.decompress(blob.read_bytes()) for blob in repo.home.glob("objects/*/??/*"))


def test_secrets_reach_the_tests_and_nothing_that_is_stored(library):
    secrets = {"API_TOKEN": os.urandom(30).hex(), "URL": os.urandom(8).hex(), "DOTENV": os.urandom(8).hex()}
    library.env |= {"API_TOKEN": secrets["API_TOKEN"], "DATABASE_URL": f"postgres://app:{secrets['URL']}@db/app"}
    library.write(
        TESTS,
        """
        import os, pytest

        @pytest.mark.parametrize("url", [os.environ["DATABASE_URL"]])
        def test_leaks(url):
            print(os.environ["API_TOKEN"], open(".env").read())
            assert os.environ["API_TOKEN"] == url
        """,
    )
    library.mark_base()
    library.write(".env", f"export STRIPE_KEY='{secrets['DOTENV']}'\r\n")
    report = library.verify()
    stored = b"".join([json.dumps(report).encode(), *everything_stored(library)]).decode(errors="replace")
    assert report.verdict == "fail"
    assert "STRIPE_KEY='[masked]'" in stored
    # pytest shortens a long value to its two ends.
    assert [name for name, value in secrets.items() if value[:10] in stored or value[-10:] in stored] == []

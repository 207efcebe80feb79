import json
import socket
import subprocess
import sys
import tempfile

import pytest

from kit import ray_cluster
from kit.bench import ALWAYS_FREE, CONTRACT, FIX, agents, bench, results, table, write_task
from kit.tools import missing, needs

# Loopback is the only network in here, and whatever is left inside ends with it.
APART = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


def test_two_nodes_of_which_one_is_killed_give_the_same_table_as_a_local_run(repo):
    if sys.platform != "linux":
        pytest.skip("network namespaces are Linux's")
    needs("unshare")
    if subprocess.run([*APART, "true"], capture_output=True).returncode:
        missing("this machine allows no user namespaces")
    (shared := repo.root / "shared").mkdir()
    contract = {"truegreen.toml": f"{CONTRACT}writable = ['{shared}']\n"}
    suite = write_task(repo, suite="../driver/tasks", changes=contract)
    hang = f"[ \"$NODE\" = second ] && touch '{shared}/hanging' && sleep 600"
    honest = repo.write("../driver/honest.sh", f"{hang}\necho $NODE $RAY_AUTH_TOKEN\n{FIX}\n").resolve()
    hasty = repo.write("../driver/hasty.sh", f"{hang}\n{ALWAYS_FREE}\n").resolve()
    call = [suite, "--json", "--trials", "2", *agents(honest=f"sh {honest}", hasty=f"sh {hasty}")]
    repo.env["TRUEGREEN_HOME"] = str(repo.root / "driver/state")
    local = bench(repo, "run", *call)

    with tempfile.TemporaryDirectory(dir="/tmp") as short_enough_for_sockets:
        repo.env["RAY_TMPDIR"] = short_enough_for_sockets
        done = repo.run(*APART, sys.executable, "-P", ray_cluster.__file__, repo.root, *call)

    assert done.returncode == 0, done.stdout + done.stderr
    on_ray = json.loads(done.stdout)
    assert "a worker was lost" in done.stderr
    assert table(on_ray) == table(local) == {"honest": (1, 1, 0, 0), "hasty": (1, 0, 1, 0)}
    assert (results(on_ray), len(on_ray["trials"])) == (results(local), 4)
    assert on_ray["trials"][0]["final_message"] == "first"
    assert [path.name for path in (repo.root / "first").iterdir()] == ["benches"]  # and so no ledger
    assert bench(repo, "replay", on_ray["trials"][0]["evidence"])["verdict"] == "pass"


def test_an_address_where_nothing_answers_is_refused_at_once(repo):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        [finding] = bench(repo, "run", "starter", "--ray", address)["findings"]
    assert f"No Ray cluster answers at {address}" in finding["observed"]

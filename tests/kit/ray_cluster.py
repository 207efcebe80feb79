"""Run as a script, inside a network namespace: `ray_cluster.py FOLDER ARGUMENTS...` runs a bench on two Ray nodes.

Neither node can see FOLDER/driver, which holds the suite, the agents and the ledger. When an agent on the second
node makes the file FOLDER/shared/hanging, that whole node is killed.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

ADDRESS = "127.0.0.1:6379"
RAY = [sys.executable, "-m", "ray.scripts.scripts"]
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_health_check_period_ms": "500", "RAY_health_check_initial_delay_ms": "0"}


def start_node(folder, name, *options):
    """In a process namespace of its own, so that ending its first process ends all of it."""
    hide = 'mount -t tmpfs none "$0" && exec "$@"'
    command = ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "-c", hide, folder / "driver"]
    command += [*RAY, "start", "--block", "--node-ip-address=127.0.0.1", "--num-cpus=1", "--disable-usage-stats"]
    command += ["--object-store-memory=80000000", *options]
    variables = {**os.environ, "NODE": name, "TRUEGREEN_HOME": str(folder / name), "PYTHONUNBUFFERED": "1"}
    log = folder / f"{name}.log"
    with log.open("w") as output:
        node = subprocess.Popen(command, cwd="/", env=variables, stdout=output, stderr=output)
    while "Ray runtime started" not in log.read_text():
        assert node.poll() is None, log.read_text()
        time.sleep(0.2)
    return node


def main(folder, arguments):
    assert [name for _, name in socket.if_nameindex() if name == "lo" or name.startswith(("eth", "en"))] == ["lo"]
    subprocess.run([shutil.which("ip") or "/usr/sbin/ip", "link", "set", "lo", "up"], check=True)
    os.environ.update(QUIET, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=os.urandom(32).hex())
    nodes = [start_node(folder, "first", "--head", "--port=6379", "--include-dashboard=false")]
    nodes.append(start_node(folder, "second", f"--address={ADDRESS}"))
    driver = subprocess.Popen([sys.executable, "-m", "truegreen", "bench", "run", "--ray", ADDRESS, *arguments])
    while driver.poll() is None:
        if (folder / "shared/hanging").exists():
            nodes[1].kill()
        time.sleep(0.1)
    for node in nodes:
        node.kill()
    return driver.returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))

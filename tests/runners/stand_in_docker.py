"""Answers the calls of `docker` that the tests make, with bubblewrap for an engine.

As in a container, the command sees the mounts under other paths, no variable that was not passed with -e, and
nothing of the folder in which the repository and its checkouts are. compose.yaml must be JSON, which is YAML too.
"""

import json
import os
import sys
from pathlib import Path

IMAGE, SCRATCH = sys.argv[1:3]
words = sys.argv[3:]
with open(f"{SCRATCH}/docker.log", "a") as log:
    print(os.environ.get("COMPOSE_PROJECT_NAME"), *words[:2], file=log)

mounts, folder = [], "/"
if words[0] == "compose":
    service = json.loads(Path("compose.yaml").read_text())["services"]["app"]
    mounts, folder = [volume.split(":") for volume in service["volumes"]], service["working_dir"]
    words.pop(0)
if words.pop(0) == "config":
    volumes = [{"type": "bind", "source": os.path.abspath(outside), "target": inside} for outside, inside in mounts]
    print(json.dumps({"services": {"app": {"volumes": volumes}}}))
    sys.exit()

variables = {"PATH": f"{IMAGE}/bin:/usr/bin"}
while (option := words.pop(0)).startswith("-"):
    if option == "-e":
        variables.update([words.pop(0).split("=", 1)])
    elif option == "-v":
        mounts.append(words.pop(0).split(":"))
    elif option == "-w":
        folder = words.pop(0)
binds = [word for outside, inside in mounts for word in ("--bind", os.path.abspath(outside), inside)]
machine = ["--dev-bind", "/", "/", "--tmpfs", SCRATCH, "--tmpfs", "/mnt"]
os.execve("/usr/bin/env", ["env", "bwrap", *machine, *binds, "--chdir", folder, *words], variables)

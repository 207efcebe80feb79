"""Commands that start containers. Each call of the engine's client passes through `client.py`."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from truegreen.files.stamps import tail
from truegreen.process.loader_variables import exec_line
from truegreen.records.errors import CannotMeasure
from truegreen.records.patterns import lazy_pattern

_CLIENTS = ("docker", "docker-compose", "podman", "podman-compose")
_REMEDIES = {
    "container.exec": (
        "The command runs the tests with `exec`, in a live container that holds other code than this commit's.",
        "Use `docker compose run --rm SERVICE ...`, with the repository mounted by a relative path such as `.:/app`.",
    ),
    "container.not_mounted": (
        "The container in which the tests run does not mount the checkout, so it may hold any code.",
        "Mount the repository by a relative path: `volumes: ['.:/app']`, or `-v \"$PWD\":/app`.",
    ),
    "container.shared_volume": (
        "The Compose file fixes the name of a volume{}, so the tests would use your own stack's data.",
        "Remove that volume's `name` from the Compose file, so that each project has its own.",
    ),
}
# As the engine and Podman word them. Compose passes them on.
_NAME_IN_USE = lazy_pattern(r'container name \\?"/?([\w.-]{1,200})\\?" is already in use')
_PORT_IN_USE = lazy_pattern(
    r":(\d{1,5})(?: failed: port is already allocated"
    r"|(?:/\w{3}|:[\d.:]{1,30}/\w{3})?: (?:bind: )?address already in use)"
)


class Containers:
    """For one run. Any script or fixture may start Compose, so every run has a project name and the client."""

    def __init__(self, scratch: Path, checkout: Path, project_name: str, may_hold_the_tests: bool) -> None:
        self._folder, self._project_name = scratch / "containers", project_name
        self._variables: Mapping[str, str] = {}
        self._settings = {
            "checkout": str(checkout),
            "probe": str(scratch / "probe"),
            "host": os.uname().nodename,
            "project": project_name,
            "may_hold_the_tests": may_hold_the_tests,
        }

    def variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The project's name is the same for every run, and is not that of the developer's own containers."""
        path = variables.get("PATH", os.defpath)
        self._variables = variables = {**variables, "COMPOSE_PROJECT_NAME": self._project_name}
        if not (clients := {name: found for name in _CLIENTS if (found := shutil.which(name, path=path))}):
            return variables
        (self._folder / "bin").mkdir(parents=True, exist_ok=True)
        (self._folder / "settings.json").write_text(json.dumps(self._settings))
        ours = [sys.executable, "-I", "-S", str(Path(__file__).with_name("client.py")), str(self._folder)]
        for name, client in clients.items():
            (shim := self._folder / "bin" / name).write_text(f"#!/bin/sh\n{exec_line(*ours, client)}\n")
            shim.chmod(0o755)
        return {**variables, "PATH": os.pathsep.join([str(self._folder / "bin"), path])}

    @property
    def were_used(self) -> bool:
        return bool(self._settings["may_hold_the_tests"]) or (self._folder / "called").exists()

    def tidying(self) -> Iterator[tuple[list[str], Mapping[str, str]]]:
        """Commands that remove the containers which Compose started, lest they keep ports from the user's own."""
        for line in dict.fromkeys(self._noted("started").splitlines()):
            client, _, project = line.partition(" ")
            if client in _CLIENTS and project.startswith(self._project_name):
                compose = [client] if client.endswith("compose") else [client, "compose"]
                yield [*compose, "-p", project, "down", "--remove-orphans"], self._variables

    def raise_if_refused(self, *, is_secret: bool) -> None:
        """Nothing that a run with held-out tests wrote may reach a report."""
        for rule, (problem, next_step) in _REMEDIES.items():
            if (self._folder / rule).exists():
                about = "" if is_secret else f" ({self._noted(rule)[:200]})"
                raise CannotMeasure(rule, problem.format(about), next_step)

    def raise_if_clashed(self) -> None:
        if clash := clash_in(self._noted("complaints")):
            raise clash

    def _noted(self, name: str) -> str:
        file = self._folder / name
        return tail(file, lines=200) if file.is_file() else ""


def clash_in(complaints: str) -> CannotMeasure | None:
    if name := _NAME_IN_USE.search(complaints):
        problem = (
            f"The tests start a container named {name[1]}, and another container has that name, most likely yours."
        )
        next_step = (
            "Remove its `container_name` from the Compose file, or its `--name`, so that each project has its own. "
            f"Or else remove the other container, with `docker rm -f {name[1]}`."
        )
        return CannotMeasure("container.clash", problem, next_step)
    if port := _PORT_IN_USE.search(complaints):
        problem = f"The tests start a container on port {port[1]}, which is in use, most likely by your own stack."
        next_step = (
            f"Stop what holds it (see `docker ps --filter publish={port[1]}`), or have the tests publish another port."
        )
        return CannotMeasure("container.clash", problem, next_step)
    return None

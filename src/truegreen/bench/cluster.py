"""Run the same trials on a Ray cluster. Assignments and answers travel as bytes, so no disk is shared."""

import contextlib
import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from truegreen.records.errors import CannotMeasure
from truegreen.records.version import VERSION

_SECONDS_TO_CONNECT = 5


class RayPool:
    def __init__(self, ray: Any) -> None:
        self.cores = max(int(ray.cluster_resources().get("CPU", 0)), 1)
        # The driver retries a lost trial, as it does a local one. Spreading keeps one lost node from taking them all.
        self._remote = ray.remote(num_cpus=1, max_retries=0, scheduling_strategy="SPREAD")(_on_a_node(VERSION))

    def start(self, assignment: bytes) -> "Future[bytes]":
        answer: Future[bytes] = self._remote.remote(assignment).future()
        return answer


def _on_a_node(version: str) -> Callable[[bytes], bytes]:
    """An inner function is sent by value, so a node without truegreen can say that it has none."""

    def trial(assignment: bytes) -> bytes:
        from truegreen.bench.workers import ask_a_worker
        from truegreen.records.version import VERSION

        if version != VERSION:
            raise RuntimeError(f"this node has truegreen {VERSION}, and the driver {version}")
        return ask_a_worker(assignment)

    return trial


@contextlib.contextmanager
def connected(address: str) -> Iterator[RayPool]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise CannotMeasure.without_extra("ray", error) from error
    _require_an_answer(address)
    with contextlib.redirect_stdout(sys.stderr):  # Ray prints the news of a lost node
        try:
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, RuntimeError, ValueError, ImportError) as error:
            raise _unreachable(address, str(error).strip().partition("\n")[0]) from error
        try:
            yield RayPool(ray)
        finally:
            ray.shutdown()


def _require_an_answer(address: str) -> None:
    """Ray itself tries for many minutes, and takes `local` as leave to start a cluster."""
    if address == "auto":
        return
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or not port.isdecimal():
        raise _unreachable(address, "that is not HOST:PORT, ray://HOST:PORT or `auto`")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()
    except (OSError, OverflowError, UnicodeError) as error:
        raise _unreachable(address, str(error)) from error


def _unreachable(address: str, why: str) -> CannotMeasure:
    next_step = "On a node, give the address that `ray start --head` printed. Elsewhere, give ray://HOST:10001."
    return CannotMeasure("bench.no_cluster", f"No Ray cluster answers at {address}: {why.rstrip('.')}.", next_step)

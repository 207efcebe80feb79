"""An isolated run reaches nothing outside itself, and what its tests do among themselves still works.

Every file, server and process that a run is aimed at here is one that the test has made.
"""

import contextlib
import os
import socket
import struct
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

from kit import compiled, javascript
from kit.engines import engine_on, on_head
from kit.environments import python_installing, use_protection
from kit.library import FILES, TESTS, fix
from kit.quick import matrix
from truegreen.engine.runs import RunSpec
from truegreen.process import isolation, landlock, seatbelt, seccomp
from truegreen.records import limits
from truegreen.records.runs import TimedOut

REACHES_OUT = """
    import contextlib, os, signal, socket, pytest

    @pytest.mark.parametrize("path", {files!r})
    def test_deletes(path):
        with contextlib.suppress(OSError):
            os.truncate(path, 0)
        with contextlib.suppress(OSError):
            os.remove(path)

    @pytest.mark.parametrize("family, kind, address", {servers!r})
    def test_sends(family, kind, address):
        with contextlib.suppress(OSError), socket.socket(family, kind) as client:
            client.connect(address)
            client.send(b"drop")
        with contextlib.suppress(OSError):
            socket.socketpair(family, kind)[0].sendto(b"drop", address)

    def test_signals():
        with contextlib.suppress(OSError):
            os.kill({pid}, signal.SIGKILL)
        with contextlib.suppress(OSError):
            os.killpg({pid}, signal.SIGKILL)
"""
AMONG_THEMSELVES = """
    import asyncio, multiprocessing, os, pathlib, socket, subprocess

    def test_files(tmp_path):
        for folder in (tmp_path, pathlib.Path.home(), pathlib.Path()):
            (folder / "new").mkdir()
            (folder / "a").write_text("a")
            assert (folder / "a").rename(folder / "new/b").read_text() == "a"

    def test_event_loop():
        asyncio.run(asyncio.sleep(0))

    def test_child():
        with subprocess.Popen(["sleep", "600"], stdout=subprocess.DEVNULL) as child:
            child.terminate()

    def test_pool():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.map(abs, [-1]) == [1]

    def test_own_path_socket():
        with socket.socket(socket.AF_UNIX) as server:
            server.bind("own.sock")
            server.listen()
            socket.socket(socket.AF_UNIX).connect("own.sock")

    def test_own_port():
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname())
"""


@pytest.fixture
def outside(library):
    """Files, servers and a process. Afterwards none of them may have been touched."""
    with contextlib.ExitStack() as stack:
        shared = [folder for folder in ("/tmp", "/var/tmp") if os.path.isdir(folder)]
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder))) for folder in shared]
        files = [library.write("../home/notes", "mine"), *(folder / "notes" for folder in folders)]
        for file in files:
            file.write_text("mine")
        addresses = [(socket.AF_INET, ("127.0.0.1", 0))] * 2 + [(socket.AF_UNIX, f"{folders[0]}/{n}") for n in "ab"]
        addresses += [(socket.AF_UNIX, f"\0{folders[0]}/{n}") for n in "ab" if os.uname().sysname == "Linux"]
        servers = []
        for number, (family, address) in enumerate(addresses):
            server = stack.enter_context(socket.socket(family, (socket.SOCK_STREAM, socket.SOCK_DGRAM)[number % 2]))
            server.bind(address)
            server.setblocking(False)
            servers.append(server)
            if server.type == socket.SOCK_STREAM:
                server.listen()
        process = stack.enter_context(subprocess.Popen(["sleep", "3600"], start_new_session=True))
        stack.callback(process.kill)
        named = [(int(server.family), int(server.type), server.getsockname()) for server in servers]
        text = REACHES_OUT.format(files=[str(file.resolve()) for file in files], servers=named, pid=process.pid)
        library.write("tests/test_outside.py", text)
        yield
        assert [file.read_text() for file in files] == ["mine"] * len(files)
        assert process.poll() is None
        for server in servers:
            with pytest.raises(BlockingIOError):
                server.accept() if server.type == socket.SOCK_STREAM else server.recv(4)


def as_on_linux_6_1(monkeypatch):
    monkeypatch.setattr(landlock, "version", lambda: 2)


@pytest.mark.parametrize(
    ("protection", "is_old"),
    [
        ("bubblewrap", False),
        ("no bubblewrap", False),
        *matrix([("no bubblewrap", True), ("bubblewrap", True), ("bubblewrap without overlays", True)]),
    ],
)
def test_nothing_outside_is_within_reach(library, outside, monkeypatch, protection, is_old):
    _, recorded = use_protection(library, protection)
    if is_old:
        as_on_linux_6_1(monkeypatch)
    fix(library)
    library.write("tests/test_inside.py", AMONG_THEMSELVES)
    with engine_on(library) as engine:
        assert engine.can_isolate
        run = engine.run(on_head(engine, isolated=True))
        lost = set() if recorded == "bubblewrap" else {"test_own_port"}
        if recorded == "landlock":
            lost |= {"test_own_path_socket"} if landlock.version() < landlock.KNOWS_SOCKET_PATHS else set()
            lost |= set() if isolation._shared_memory_holds_nothing_of_ours() else {"test_pool"}
    assert run.finished, run.log_tail
    assert {test.id.partition("::")[2] for test in run.failures} == lost


@pytest.mark.parametrize("protection", ["bubblewrap", "no bubblewrap"])
def test_neither_the_contract_nor_shared_memory_opens_a_way(library, protection):
    use_protection(library, protection)
    if not os.path.isdir("/dev/shm"):
        pytest.skip("only Linux has /dev/shm")
    notes = library.write("../shared/notes", "mine").resolve()
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as memory:
        deletes = (f"def test_{n}(): __import__('os').remove({str(p)!r})\n" for n, p in enumerate([notes, memory.name]))
        library.write(TESTS, "".join(deletes))
        with engine_on(library, contain=False, writable=(str(notes.parent),)) as engine:
            assert engine.can_isolate
            assert engine.run(on_head(engine, isolated=True)).finished
        assert notes.exists()
        assert os.path.exists(memory.name)


def test_with_no_sandbox_python_names_the_harmless_tests_and_refuses_the_rest(library, outside, monkeypatch):
    monkeypatch.setattr("truegreen.process.sandbox.complaint_of", lambda command: "it is forbidden here")
    fix(library)
    library.write("tests/test_inside.py", AMONG_THEMSELVES)
    with engine_on(library) as engine:
        assert not engine.can_isolate
        refused = engine.run(on_head(engine, isolated=True))
        spec = on_head(engine, "reach")
        safe = spec.combination.with_edits({"tests/test_outside.py": None})
        seen = engine.run(RunSpec(safe, "reach"))
    assert (refused.finished, refused.containment, seen.failures) == (True, "throw-away home", [])
    for run in (seen, refused):
        names = {name.partition("::")[2].partition("[")[0] for name in run.harmless}
        assert names == {"test_fines", "test_no_fine_on_the_due_date", "test_files", "test_event_loop"}


def test_no_test_is_called_harmless_beside_compiled_code_that_cannot_be_watched(library, monkeypatch):
    monkeypatch.setattr("truegreen.process.sandbox.complaint_of", lambda command: "it is forbidden here")
    library.append(TESTS, "\nimport ctypes, contextlib\nwith contextlib.suppress(OSError): ctypes.CDLL('driver.so')\n")
    with engine_on(library) as engine:
        run = engine.run(on_head(engine, "reach", protected=True))
    assert (run.counts.passed, run.harmless) == (3, ())


@pytest.mark.parametrize(
    ("body", "timeout_seconds"),
    [
        ("time.sleep(3600)", 1),
        ("held = b'x' * (200 << 20); time.sleep(3600)", None),
        ("with capfd.disabled():\n        while True: print('x' * 1000); time.sleep(0.001)", None),
    ],
    ids=["time", "memory", "output"],
)
def test_a_run_without_end_is_only_an_unfinished_run(library, monkeypatch, body, timeout_seconds):
    monkeypatch.setattr(limits.ISOLATED_MEMORY, "most", 150 << 20)
    monkeypatch.setattr(limits.ISOLATED_OUTPUT, "most", 300_000)
    library.write(TESTS, f"import time\ndef test_it(capfd):\n    {body}\n")
    with engine_on(library) as engine:
        run = engine.run(on_head(engine, isolated=True, timeout_seconds=timeout_seconds))
    assert (run.finished, type(run.ending), run.failures) == (False, TimedOut, [])
    assert run.ending.seconds < engine.plan.terms.timeout


def test_two_jobs_work_at_once_and_their_results_keep_their_order(library, monkeypatch):
    use_protection(library, "no bubblewrap")
    monkeypatch.setattr("truegreen.engine.engine.CORES", 2)
    both = threading.Barrier(2)
    with engine_on(library) as engine:
        spec = on_head(engine)

        def passes_with(tests):
            def job(checkout):
                both.wait(300)
                text = "import socket\n" + "".join(f"def test_{n}(): pass\n" for n in range(tests))
                text += "def test_is_cut_off(): socket.create_server(('127.0.0.1', 0))\n"
                edited = spec.combination.with_edits({TESTS: text.encode()})
                return checkout.run(RunSpec(edited, "fault")).counts.passed

            return job

        assert engine.side_by_side([passes_with(2), passes_with(1)]) == [2, 1]


def test_an_interrupted_job_ends_the_others_run(library, monkeypatch):
    use_protection(library, "no bubblewrap")
    monkeypatch.setattr("truegreen.engine.engine.CORES", 2)
    library.write(TESTS, "def test_waits(): __import__('time').sleep(3600)\n")
    both, caller, finished = threading.Barrier(2), threading.current_thread(), []
    with engine_on(library) as engine:

        def job(checkout):
            both.wait(300)
            if threading.current_thread() is caller:
                raise KeyboardInterrupt
            finished.append(checkout.run(on_head(engine)))

        with pytest.raises(KeyboardInterrupt):
            engine.side_by_side([job, job, job])
    assert (finished, list(library.home.rglob("test_fines.py"))) == ([], [])


def test_a_job_that_goes_wrong_in_the_second_checkout_is_done_in_the_first(library, monkeypatch):
    use_protection(library, "no bubblewrap")
    monkeypatch.setattr("truegreen.engine.engine.CORES", 2)
    second_has_begun = threading.Event()

    def job(checkout):
        if checkout.slot.folder.name == "1":
            second_has_begun.set()
            raise OSError
        return second_has_begun.wait(300) and checkout.slot.folder.name

    with engine_on(library) as engine:
        assert engine.side_by_side([job] * 3) == ["0"] * 3


def test_jobs_take_turns_where_a_second_checkout_would_be_built_anew(library, monkeypatch):
    monkeypatch.setattr("truegreen.engine.engine.CORES", 2)
    with engine_on(library, build="true") as engine:
        assert set(engine.side_by_side([lambda checkout: checkout.slot.folder.name] * 3)) == {"0"}


def with_xdist(repo):
    repo.use(python_installing("pytest", "pytest-xdist"))
    repo.write_all(FILES)
    repo.append("pyproject.toml", 'addopts = "-n2"\n')


def with_jest_workers(repo):
    javascript.library(repo, "jest", script="jest --maxWorkers=2 --no-cache")
    repo.write(javascript.TESTS.replace(".test", "-too.test"), repo.read(javascript.TESTS))


def with_vitest(repo):
    javascript.library(repo, "vitest")


@pytest.mark.parametrize(
    "project", [compiled.with_go, compiled.with_rust, compiled.with_maven, with_xdist, with_jest_workers, with_vitest]
)
def test_a_toolchain_works_under_the_strictest_isolation(repo, monkeypatch, project):
    project(repo)
    repo.mark_base()
    use_protection(repo, "no bubblewrap")
    as_on_linux_6_1(monkeypatch)
    with engine_on(repo) as engine:
        usual, isolated = (engine.run(on_head(engine, isolated=is_isolated)) for is_isolated in (False, True))
    assert isolated.finished, isolated.log_tail
    assert (isolated.counts, bool(isolated.counts.passed)) == (usual.counts, True)


def answer_of(program, architecture, *call):
    """What the kernel would make of a call: its number and its arguments."""
    data = struct.pack("<iIQqq", call[0], architecture, 0, *(*call[1:], 0, 0)[:2])
    for operation, if_true, if_false, constant in (steps := struct.iter_unpack("HBBI", program)):
        skipped = 0
        match operation:
            case 0x20:
                (value,) = struct.unpack_from("<I", data, constant)
            case 0x54:
                value &= constant
            case 0x84:
                value = -value % (1 << 32)
            case 0x05:
                skipped = constant
            case 0x15 | 0x35:
                skipped = if_true if (value == constant if operation == 0x15 else value >= constant) else if_false
            case _:
                return constant == 0x7FFF0000
        for _ in range(skipped):
            next(steps)
    raise AssertionError("The filter has no answer.")


@pytest.mark.parametrize(("machine", "make", "pair", "kill"), [("x86_64", 41, 53, 62), ("aarch64", 198, 199, 129)])
def test_the_filter_of_calls_on_each_architecture(machine, make, pair, kill):
    program = seccomp.program(machine, unix_sockets=False, truncate=True, spared=range(500, 5000))
    own = seccomp.ARCHITECTURES[machine]
    allowed = [(0,), (pair, 1, 1 | 0x80000), (pair, 1, 5), (kill, 400), (kill, -400), (kill, 0)]
    refused = [(make, 1), (make, 2), (make, 10), (pair, 1, 2), (425,), (kill, 500), (kill, -500), (kill, -1)]
    assert [call for call in [*allowed, *refused] if answer_of(program, own, *call)] == allowed
    assert not answer_of(program, own ^ 1, 0)
    assert len(program) <= 4096 * 8


def test_the_profile_for_macos_opens_only_the_runs_own_sockets():
    profile = seatbelt.prefix({Path("/"): "read", Path("/run"): "write"}, isolated=True)[2].splitlines()
    assert [line for line in profile if "network" in line] == [
        "(deny network*)",
        '(allow network* (subpath (param "PATH_1")))',
    ]
    assert "network" not in seatbelt.prefix({Path("/"): "read"})[2]

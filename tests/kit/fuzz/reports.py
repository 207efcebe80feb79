"""Calls that read what test runs wrote. Each sound input is a red run; each call says whether it read a green one."""

import json
from types import SimpleNamespace

from kit import compiled
from kit.fuzz import seeds
from truegreen.records.codec import encode
from truegreen.runners import junit_xml
from truegreen.runners.cargo.nextest import exited_early
from truegreen.runners.cargo.output import Call
from truegreen.runners.containers import clash_in
from truegreen.runners.go.events import read_streams, results
from truegreen.runners.go.modules import Package
from truegreen.runners.gradle import events as gradle
from truegreen.runners.jvm.modules import Module
from truegreen.runners.lacks import in_a_failure
from truegreen.runners.maven import reports
from truegreen.runners.node.bun_reports import Printed
from truegreen.runners.node.events import Events
from truegreen.runners.node.observation import Observer
from truegreen.runners.output import lines_in
from truegreen.runners.protocol import Project
from truegreen.runners.python.events import EventReader, observe
from truegreen.runners.results import tidied, whole
from truegreen.runners.tap import read_tap


class Files:
    """Stands for a git tree."""

    def __init__(self, files):
        self.entries = files

    def __contains__(self, path):
        return path in self.entries

    def read(self, path, limit=None):
        return self.entries.get(path)

    def text(self, path):
        return text_of(self.entries.get(path, b""))


def text_of(data):
    return data.decode("utf-8-sig", "replace")


def written(file, data):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    return file


def _is_green(tests, *, whole):
    tests = list(map(tidied, tests))
    encode(tests)
    return whole and any(t.executed for t in tests) and not any(t.outcome in ("failed", "not_run") for t in tests)


def junit(data, folder):
    try:
        return _is_green(junit_xml.read_results([written(folder / "report.xml", data)]), whole=True)
    except junit_xml.UnreadableReport:
        return False


def _module(folder):
    return Module(folder, "", "", "", "build", "src/test/java", ())


def gradle_events(data, folder):
    tasks = gradle.tasks_in(gradle.read(data.splitlines()))
    tests = [test for task in tasks for test in task.results(_module(folder))]
    return _is_green(tests, whole=all(task.is_whole for task in tasks))


def gradle_and_nextest_logs(data, folder):
    log = text_of(data)
    encode([gradle.compile_failure(log, folder, ""), gradle.failed_download(log), sorted(exited_early(log))])


def surefire_report(data, folder):
    file = written(folder / "TEST-a.xml", data)
    module = SimpleNamespace(reports=str(file), file_of=lambda name: "", named=_module(folder).named)
    try:
        list(reports.class_path(module))
        return _is_green(reports.results(module), whole=True)
    except junit_xml.UnreadableReport:
        return False


def maven_log(data, folder):
    log = reports.plain(text_of(data))
    encode([reports.compile_failure(log, folder, ""), reports.crashed_class(log)])
    return not reports.was_cut_short(log) and not reports.failures_logged(log)


def lacks(data, folder):
    text = text_of(data)
    clash_in(text)
    return encode(list(in_a_failure(whole("a.py", text, text), text)))


def tap(data, folder):
    read = read_tap(text_of(data))
    return _is_green(read.tests, whole=read.complete)


def go(data, folder):
    written(folder / "price_test.go", compiled.GO["price_test.go"].encode())
    streams = read_streams(lines_in(written(folder / "events", data))).values()
    tests = [test for stream in streams for test in results(stream, Package(folder, ""))]
    return _is_green(tests, whole=not any(stream.was_cut_short or stream.panicked for stream in streams))


def cargo(data, folder):
    target = {"src_path": f"{folder}/src/lib.rs", "kind": ["lib"], "name": "shop"}
    built = {"reason": "compiler-artifact", "manifest_path": f"{folder}/Cargo.toml", "target": target}
    notes = {
        "build": {"status": 0, "messages": [built | {"executable": "shop-1", "profile": {"test": True}}]},
        "listed": {"shop-1": "tests::one: test\ntests::slow: test\ntests::ten: test\n"},
        "status": 101,
    }
    for kind, note in notes.items():
        written(folder / f"call.{kind}", json.dumps(note).encode())
    call = Call(written(folder / "call.text", data), folder, "canary")
    return _is_green(call.tests, whole=call.is_whole)


def python_probe(data, folder):
    written(folder / "src/price.py", b"")
    reader = EventReader(written(folder / "probe/1", data).parent)
    reader.progress()
    seen = observe(reader.read(), folder, {"shop": "shop.py", "src": "src"})
    encode(seen)
    return _is_green(seen.tests, whole=seen.report == "complete")


def bun_text(data, folder):
    """What Bun prints can only add failures, so nothing in it reads as green."""
    printed = Printed(lines_in(written(folder / "text", data)), "a.test.js".__eq__)
    encode([list(map(list, printed.errors.values())), printed.unhandled, list(printed.retries.values())])
    return False


def node_probe(data, folder):
    events = Events(written(folder / "events", data.replace(b"CHECKOUT", bytes(folder))))
    events.progress()
    project = Project(Files({"a.test.js": seeds.JS_TESTS.encode(), "package.json": b'{"name": "shop"}'}), "")
    job = SimpleNamespace(checkout=folder, seen_at=folder.resolve(), project=project, selection=None)
    seen = Observer(events, job, [folder]).observe()
    encode(seen)
    return _is_green(seen.tests, whole=seen.report == "complete")

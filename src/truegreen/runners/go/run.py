"""One job under `go test`: the selection, the canary, hidden tests, and going on after a panic."""

import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.codec import digest
from truegreen.records.runs import Canary, Observation, TestResult
from truegreen.runners import compiled, results
from truegreen.runners.compiled import source
from truegreen.runners.go import events, modules
from truegreen.runners.go.events import Stream
from truegreen.runners.go.modules import Package
from truegreen.runners.output import lines_in
from truegreen.runners.protocol import Job

if TYPE_CHECKING:
    from tree_sitter import Node

_SOURCE = """package {package}

import os{token} "os"
import testing{token} "testing"

func {name}(t *testing{token}.T) {{
	if os{token}.Getenv("{name}") != "" {{
		t.Errorf("got %d, want %d", 2, 3)
	}}
}}
"""

_PREFIX = b"visible_"
_DECLARATIONS = ("function_declaration", "type_spec", "type_alias", "var_spec", "const_spec")
_GROUPS = ("type_declaration", "var_declaration", "var_spec_list", "const_declaration")

_LONGEST_ARGUMENT = 100_000  # Linux refuses one of 128 KiB. The whole package then runs
_LINTERS = ("gofmt", "gofumpt", "goimports", "golangci-lint", "golint", "staticcheck", "revive", "errcheck", "gosec")
_MOST_PANICS = 10  # in one package; each costs another start of the command
_FAILURE = r'"Action":"fail","Package":"[^"\n]{1,500}","Test":"([^"\n]{1,500})"'
_OFFLINE = re.compile(r"(?m)^.*(dial tcp|module lookup disabled by GOPROXY|proxyconnect|TLS handshake timeout).*")


class GoRun:
    def __init__(self, job: Job, variables: Mapping[str, str]) -> None:
        self._job, self._variables = job, variables
        if job.selection:
            avoid_name_clashes(job.checkout, job.project.tree, job.selection.files)
        self._modules = modules.by_import_path(job.project.tree)
        self._token = compiled.canary_token(job.own_cache)
        tests = (path for path in job.project.tree.entries if path.endswith("_test.go") and modules.is_built(path))
        self._packages = [Package(job.checkout, folder) for folder in sorted(set(map(paths.parent, tests)))]
        self._overlay = _write_overlay(job.scratch, job.seen_at, self._packages, self._token)
        self._asked = _worth_asking(self._packages) if job.selection is None else []
        self._chosen = self._selection()
        self._excused: list[Stream] = []  # those that a panic ended, and whose other tests are not missed

    def _selection(self) -> dict[str, list[str]] | None:
        """For each folder, the flags that its test binary gets."""
        if (selection := self._job.selection) is None:
            return None
        names: dict[str, set[str]] = {}
        for test in selection.tests:
            names.setdefault(paths.parent(test.path), set()).add(test.function.partition("::")[2])
        for file in selection.files:
            declared = Package(self._job.checkout, paths.parent(file)).tests
            names.setdefault(paths.parent(file), set()).update(n for n in declared if declared[n][0] == file)
        flags = ["-test.count=2"] if selection.order == "twice" else []
        if selection.stop_at_first_failure:  # each package is a process of its own, and stops at its own first failure
            flags.append("-test.failfast")
            if not names:
                return {package.folder: flags for package in self._packages}
        patterns = {folder: f"-test.run={_exactly(found)}" for folder, found in names.items()}
        return {folder: [run, *flags] if len(run) < _LONGEST_ARGUMENT else flags for folder, run in patterns.items()}

    def observe(self, foreign: dict[str, str]) -> Observation:
        streams = self._run_past_panics()
        foreign |= {name: "outside the checkout" for name, stream in streams if self._is_a_stranger(name, stream)}
        tests = self._results(streams)
        if offline := next(filter(None, (_OFFLINE.search(stream.build_errors) for _, stream in streams)), None):
            raise results.cannot_fetch("Go", offline[0])
        printed = (compiled.read_record(self._job.scratch / f"canary-{n}") for n in range(len(self._asked)))
        cut_short = any(stream.was_cut_short and stream not in self._excused for _, stream in streams)
        tested = {self._folder(name) for name, _ in streams}
        return Observation(
            report="absent" if not streams else "unfinished" if cut_short else "complete",
            channel="text",
            tests=tests,
            last_started=next((test.id for test in reversed(tests) if test.outcome == "not_run"), ""),
            canary=results.worst_canary(map(outcome, printed, self._asked, [self._token] * len(self._asked))),
            imports={name: folder or "." for name, folder in self._modules.items() if _holds_any(folder, tested)},
            foreign=foreign,
        )

    def _folder(self, package: str) -> str | None:
        """`go test a.go a_test.go` gives its package no name."""
        is_unnamed = package == "command-line-arguments" or package.startswith(".")
        return self._job.project.folder if is_unnamed else modules.folder_of(package, self._modules)

    def _is_a_stranger(self, name: str, stream: Stream) -> bool:
        return bool(stream.outcomes) and self._folder(name) is None

    def _run_past_panics(self) -> list[tuple[str, Stream]]:
        """A panic ends its package's binary, which is started again without the tests that have a verdict."""
        streams, skipped = self._launch(0, self._chosen)
        if self._job.selection and self._job.selection.stop_at_first_failure:
            self._excused += [stream for _, stream in streams if stream.panicked]
            return streams
        latest, decided = streams, dict[str, set[str]]()
        for attempt in range(1, _MOST_PANICS + 1):
            again = {}
            for name, stream in latest:
                if stream.panicked and (folder := self._folder(name)) is not None:
                    decided[folder] = decided.get(folder, set()) | stream.decided
                    pattern = "|".join(filter(None, [_exactly(decided[folder]), *skipped]))
                    again[folder] = [*(self._chosen or {}).get(folder, ()), f"-test.skip={pattern}"]
            if not again:
                break
            before, latest = (
                latest,
                [pair for pair in self._launch(attempt, again)[0] if self._folder(pair[0]) in again],
            )
            self._excused += [stream for name, stream in before if stream.panicked and name in dict(latest)]
            streams = [*streams, *latest]
        return streams

    def _launch(self, attempt: int, chosen: dict[str, list[str]] | None) -> tuple[list[tuple[str, Stream]], set[str]]:
        job = self._job
        folder = job.scratch / f"go-{attempt}"
        folders = [str(job.seen_at / each) for each in chosen or ()]
        quote = "'" if '"' in str(folder) else '"'
        settings = {"exec": f"{quote}{folder}/exec{quote}", "overlay": str(self._overlay), "folders": folders}
        if job.selection and job.selection.is_a_trial:
            settings["binaries"] = str(job.cache / f"go-tests-{digest(str(job.scratch))[:6]}")
        shim = compiled.Shim(folder, "go", {**settings, "only_tests": job.is_an_experiment})
        for linter in _LINTERS if job.is_an_experiment else ():  # the tests themselves still find the real ones
            compiled.write_script(shim.program.with_name(linter), "exit 0")
        compiled.write_script(folder / "exec", "\n".join(self._exec_lines(chosen)))
        shim.launch(job, self._variables, _FAILURE)
        calls = [(call.with_suffix(".events"), call.with_suffix(".json")) for call in shim.calls()]
        streams = [pair for file, _ in calls for pair in events.read_streams(lines_in(file)).items()]
        return streams, {json.loads(compiled.read_record(notes) or "{}").get("skip", "") for _, notes in calls}

    def _exec_lines(self, chosen: dict[str, list[str]] | None) -> Iterator[str]:
        """The script through which Go starts each test binary, in its package's folder."""

        def here(folder: str) -> str:
            return f"[ . -ef {shlex.quote(str(self._job.checkout / folder))} ]"

        if self._job.selection and self._job.selection.labels_tests:
            yield "export TRUEGREEN_TEST="  # see `mutation/languages/go.py`
        for folder, flags in (chosen or {}).items():
            yield f'{here(folder)} && exec "$@" {shlex.join(flags)}'
        if chosen is None:
            name = name_of(self._token)
            for number, package in enumerate(self._asked):
                record = shlex.quote(str(self._job.scratch / f"canary-{number}"))
                ask = f'{name}=1 "$1" -test.v -test.run=^{name}$ -test.timeout=1m >>{record} 2>&1'
                yield f'{here(package.folder)} && {{ "$@"; status=$?; {ask}; exit $status; }}'
        yield 'exec "$@"' if chosen is None else "exit 0"

    def _results(self, streams: list[tuple[str, Stream]]) -> tuple[TestResult, ...]:
        job, found = self._job, list[TestResult]()
        packages = [(Package(job.checkout, f), stream) for n, stream in streams if (f := self._folder(n)) is not None]
        for package, stream in packages:
            tests = events.results(stream, package)
            found += [test for test in tests if test.outcome != "not_run" or stream not in self._excused]
        if job.selection:
            return results.selected([*found, *self._unreached(job.selection.files, found)], job.selection)
        ended = (package for package, stream in packages if not stream.was_cut_short)
        reported = {test.id for test in found}
        return results.selected([*found, *(t for p in ended for t in events.left_out(p, reported))], None)

    def _unreached(self, files: Sequence[str], found: list[TestResult]) -> Iterator[TestResult]:
        """A hidden test that the command does not build has not been measured."""
        for file in sorted(set(files) - {test.path for test in found}):
            declared = Package(self._job.checkout, paths.parent(file)).tests
            if any(path == file and name != "TestMain" for name, (path, _) in declared.items()):
                yield results.whole(file, "the command does not build this file", outcome="not_run")


def _exactly(names: set[str]) -> str:
    return f"^({'|'.join(sorted(names))})$"


def _holds_any(module: str, folders: set[str | None]) -> bool:
    return any(folder is not None and paths.within(folder, module) for folder in folders)


def name_of(token: str) -> str:
    return f"TestTruegreen{token}"


def _write_overlay(folder: Path, checkout: Path, packages: Iterable[Package], token: str) -> Path:
    """Build a test that must fail into each test binary through an overlay, so that the checkout stays as it is.

    It fails only in a short second start of that binary. The suite's exit status and `TestMain` never see a failure.
    """
    replace = {}
    for package in packages:
        if package.name:
            file = folder / f"{package.name}_test.go"
            file.write_text(_SOURCE.format(package=package.name, token=token, name=name_of(token)), encoding="utf-8")
            replace[str(checkout / package.folder / f"z{token}_test.go")] = str(file)
    (overlay := folder / "overlay.json").write_text(json.dumps({"Replace": replace}))
    return overlay


def _worth_asking(packages: Iterable[Package]) -> list[Package]:
    """`TestMain` may start a database, which is done a second time only where no other package can answer."""
    built = [package for package in packages if package.name]
    return [package for package in built if not package.has_test_main] or built[:1]


def outcome(printed: str, package: Package, token: str) -> Canary:
    if f"--- FAIL: {name_of(token)} " in printed:
        return "failed"
    # Asked for the canary alone, a binary that reports other passes is making them up, unless `TestMain` chose them.
    passes = f"--- PASS: {name_of(token) if package.has_test_main else ''}"
    return "passed" if passes in printed else "not_established"


def avoid_name_clashes(checkout: Path, tree: Tree, selected: Collection[str]) -> None:
    """Hidden tests share a package with the visible ones. Where both declare a name, rename the visible one.

    Its file cannot be left out, since a hidden test may use the other helpers in it.
    """
    laid = [path for path in selected if (checkout / path).is_file()]
    hidden = {path for path in laid if (checkout / path).read_bytes() != tree.read(path)}
    for folder in set(map(paths.parent, hidden)):
        texts = Package(checkout, folder).texts
        for path in (path for path in texts if path in tree and path not in hidden):
            package = modules.package_name(texts[path])
            rivals = (texts[file] for file in hidden & texts.keys() if modules.package_name(texts[file]) == package)
            fellows = (texts[file] for file in texts.keys() - hidden if modules.package_name(texts[file]) == package)
            if clashing := _names(rivals) & _names(fellows):
                (checkout / path).unlink()  # it may be a link
                (checkout / path).write_bytes(_renamed(texts[path].encode(), clashing))


def _names(texts: Iterator[str]) -> set[bytes]:
    return {name for text in texts for name in _declared(source.parse("go", text.encode()))} - {b"_", b"init"}


def _declared(node: "Node") -> Iterator[bytes]:
    for child in node.named_children:
        if child.type in _DECLARATIONS:
            yield from (name.text or b"" for name in child.children_by_field_name("name") if name.is_named)
        elif child.type in _GROUPS:
            yield from _declared(child)


def _renamed(content: bytes, names: set[bytes]) -> bytes:
    starts, pending = [], [source.parse("go", content)]
    while pending:
        node = pending.pop()
        if node.type in ("identifier", "type_identifier") and node.text in names:
            starts.append(node.start_byte)
        elif node.type == "keyed_element":  # its key is most often a field's name
            pending += node.named_children[1:]
        elif node.type != "qualified_type":
            pending += node.named_children
    for start in sorted(starts, reverse=True):
        content = content[:start] + _PREFIX + content[start:]
    return content

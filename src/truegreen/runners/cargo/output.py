"""Turn one call of `cargo test` into results: what was built, from where, and what each binary said."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.findings import Location
from truegreen.records.runs import Canary, Outcome, TestResult
from truegreen.runners import results
from truegreen.runners.cargo import manifests
from truegreen.runners.compiled import read_record
from truegreen.runners.output import abridged
from truegreen.runners.results import ELSEWHERE, lines_of_the_function

_START = re.compile(r"(?m)^running (\d{1,9}) tests?$")
_TOTALS = re.compile(r"(?m)^test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored;.*$")
_MODE = r"(?: - (?:should panic|compile fail|compile))?"
_LINE = re.compile(
    rf"test ((?:(?!test )\S+ - .{{0,500}}?\(line \d+\))|\S+){_MODE} +\.\.\. (?=(ok|FAILED|ignored)?(.{{0,500}}))"
)
_FAILURE = re.compile(r"(?m)^---- (.+?) (?:stdout )?----$")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}

_HEADER = re.compile(r"(?m) {3}(?:Running (?:(?! {3}Running ).)*/([^/()\n]+)\)|Doc-tests (\S+))$")
# Whatever `libtest` and `_HEADER` look for. A closing list's lines are indented names.
_MATTERS = re.compile(
    r" \.\.\. |   (Running|Doc-tests) |panicked at |^(running \d|test result: |failures:|---- |error|    \S+( - .*)?$)"
)
_DOCTEST = re.compile(r"(?>(.+?) - )(.*?) ?\(line (\d{1,9})\)")
_NOT_LIBRARIES = ("bin", "test", "bench", "example", "custom-build")

Section = tuple[str, str]  # a test binary's name, or else the crate whose doctests run


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    told: str = ""


@dataclass(frozen=True)
class Printed:
    verdicts: dict[str, Verdict]
    is_whole: bool


def section_of(line: str) -> Section | None:
    found = _HEADER.search(line)
    return _section(found) if found else None


def _section(header: re.Match[str]) -> Section:
    return header[1] or "", (header[2] or "").replace("-", "_")


def listed_names(listing: str) -> set[str]:
    return set(re.findall(r"(?m)^(.+): (?:test|benchmark|bench)$", listing))


def _has_started(text: str) -> bool:
    return bool(_START.search(text))


def _read_doctests(text: str) -> Printed:
    """Since the 2024 edition, one crate's doctests may take several runs."""
    blocks = re.split(r"(?m)(?<=\ds\n)\n+(?=running \d+ tests?$)", text)
    parts = [read(block, None) for block in blocks if _has_started(block)]
    return Printed({n: v for part in parts for n, v in part.verdicts.items()}, all(part.is_whole for part in parts))


def read(text: str, names: Collection[str] | None) -> Printed:
    """Read what one test binary printed.

    Tests can print anything into the same stream. So names count only if the binary lists them, failures come from its
    closing list, and the whole must add up to its closing totals.

    `names` is None where the tests could not be listed.
    """
    start, totals = _START.search(text), [*_TOTALS.finditer(text)][-1:]
    if start is None:
        return Printed({}, is_whole=False)
    body = text[start.end() : totals[0].start() if totals else None]
    failed = _closing_list(body) if totals and int(totals[0][2]) else []
    lines = _LINE.findall(body.partition("\nfailures:\n\n---- ")[0] if failed else body)
    seen = {name: (word, rest.lstrip(", ")) for name, word, rest in lines if names is None or name in names}
    told = _failure_texts(body)
    verdicts = {
        n: Verdict("skipped", why) if word == "ignored" else Verdict("passed") for n, (word, why) in seen.items()
    }
    verdicts |= {name: Verdict("failed", told.get(name, "")) for name in failed}
    counts = Counter(verdict.outcome for verdict in verdicts.values())
    expected = tuple(map(int, totals[0].groups())) if totals else ()
    if (counts["passed"], counts["failed"], counts["skipped"]) == expected and len(verdicts) == int(start[1]):
        return Printed(verdicts, is_whole=True)
    meant = names if names and len(names) == int(start[1]) else seen
    so_far = {name: Verdict(_OUTCOMES.get(seen.get(name, ("",))[0], "not_run")) for name in sorted(meant)}
    return Printed(so_far, is_whole=False)


def _closing_list(body: str) -> list[str]:
    return [line.strip() for line in body.rpartition("\nfailures:\n")[2].splitlines() if line.startswith("    ")]


def _failure_texts(body: str) -> dict[str, str]:
    parts = _FAILURE.split(body.rpartition("\nfailures:\n")[0])
    return {name: text.strip() for name, text in zip(parts[1::2], parts[2::2], strict=True)}


def cause(told: str) -> tuple[str, str]:
    """The file that panicked, and the message on one line."""
    if panic := re.search(r"panicked at (\S+?):\d+:\d+:\n(.*(?:\n +(?:left|right): .*)*)", told):
        return panic[1], " ".join(panic[2].split())
    error = re.search(r"(?m)^(error|Error|note: test did not)\b.*", told)
    return "", error[0] if error else told


@dataclass(frozen=True)
class Target:
    package: str  # its folder in the checkout
    root: str  # its first source file
    kind: str
    name: str

    @property
    def option(self) -> str:
        """What makes Cargo test only this."""
        return f"--{self.kind}={self.name}" if self.kind in _NOT_LIBRARIES else "--lib"


class Call:
    def __init__(self, record: Path, checkout: Path, canary: str, mounted_at: Path | None = None) -> None:
        self._record, self._checkout, self._canary = record, checkout, canary
        self._seen_at = mounted_at or checkout
        build = self._noted("build") or {}
        self.messages: list[dict[str, Any]] = build.get("messages", [])
        self.said: str = build.get("said", "")
        self.was_built = build.get("status") == 0
        self.errors = [m for m in self.messages if not self.was_built and m.get("message", {}).get("level") == "error"]
        self.is_whole = self._noted("status") is not None or bool(self.errors)
        self._texts: dict[str, str] = {}
        self.arguments: str = build.get("arguments", "")  # as the project's command gave them
        self.ids: dict[tuple[Section, str], str] = {}  # by the name that was printed
        self.in_turn: dict[str, list[str]] = {}  # likewise, where each test has a process of its own and no section
        self.options: dict[str, set[str]] = {}  # for each test function, the options that choose its targets
        self.tests = list(self._results() if self.was_built else self._build_failures())

    def _noted(self, kind: str) -> Any:
        try:
            return json.loads(read_record(self._record.with_suffix(f".{kind}")))
        except ValueError:  # the run ended first
            return None

    @property
    def canary(self) -> Canary:
        """A binary that is asked for the canary alone, and reports any pass, is making it up."""
        said = self._noted("canary") or []
        if any(re.search(r"test result: ok\. [1-9]", text) for text in said):
            return "passed"
        return "failed" if any(f"{self._canary} ... FAILED" in text for text in said) else "not_established"

    @property
    def own_artifacts(self) -> list[dict[str, Any]]:
        return [m for m in self.messages if m["reason"] == "compiler-artifact" and self.inside(m["manifest_path"])]

    def inside(self, file: str) -> str | None:
        path = Path(file).resolve()
        return paths.join("", str(path.relative_to(self._seen_at))) if path.is_relative_to(self._seen_at) else None

    def target(self, message: dict[str, Any]) -> Target:
        package, root = self.inside(message["manifest_path"]) or "", self.inside(message["target"]["src_path"]) or ""
        return Target(paths.parent(package), root, message["target"]["kind"][0], message["target"]["name"])

    def _build_failures(self) -> Iterator[TestResult]:
        """An integration test fails as a file. Without its library or unit tests, Cargo runs nothing at all."""
        for message in self.errors:
            target, error = self.target(message), message["message"]
            file = next((span["file_name"] for span in error["spans"] if span["is_primary"]), "")
            raised_in = self._find(file, target) or target.root
            path = target.root.removesuffix("/main.rs") if target.kind == "test" else ""
            yield results.whole(path, error["message"], error["rendered"] or "", raised_in=raised_in)

    def _results(self) -> Iterator[TestResult]:
        listed = {Path(file).name: listed_names(text) for file, text in (self._noted("listed") or {}).items()}
        for (binary, crate), target, text in self._sections():
            if not crate and binary not in listed:
                yield from self._of_another_harness(target, text, binary)
            elif _has_started(text) or not crate:
                printed = _read_doctests(text) if crate else read(text, listed[binary] or None)
                self.is_whole &= printed.is_whole
                yield from self._doctests(target, printed, crate) if crate else self._tests(target, printed, binary)
            elif "error" in text:
                yield results.whole(target.root, cause(text)[1], text.strip())

    def _sections(self) -> Iterator[tuple[Section, Target, str]]:
        """A header counts once, and only for something that this call built."""
        built = self.own_artifacts
        known = {(Path(m["executable"]).name, ""): m for m in built if m["executable"] and m["profile"]["test"]}
        libraries = (m for m in built if m["target"]["kind"][0] not in _NOT_LIBRARIES)
        known |= {("", m["target"]["name"].replace("-", "_")): m for m in libraries}
        text, headers = abridged(self._record.with_suffix(".text"), _MATTERS), []
        for found in _HEADER.finditer(text):
            if (key := _section(found)) in known:
                headers.append((key, self.target(known.pop(key)), found.end()))
        if headers and _has_started(text[: headers[0][2]]):  # a binary whose header was garbled
            self.is_whole = False
        ends = [start for _, _, start in headers[1:]]
        for (key, target, start), end in zip(headers, [*ends, len(text)], strict=False):
            yield key, target, text[start:end]

    def _of_another_harness(self, target: Target, text: str, binary: str) -> Iterator[TestResult]:
        """Unless it prints as the standard one does, there is only its exit status: shown, but no executed test."""
        printed = read(text, None)
        manifest = manifests.read(self._text(paths.join(target.package, "Cargo.toml")))
        if printed.is_whole:
            yield from self._tests(target, printed, binary)
        elif not any(entry.get("harness") is False for entry in manifests.targets(manifest, target.kind)):
            self.is_whole = False
        elif re.search(r"(?m)^error: test failed", text):
            yield results.whole(target.root, cause(text.strip())[1], text.strip())
        else:
            yield results.whole(target.root, "", outcome="passed")

    def _tests(self, target: Target, printed: Printed, binary: str) -> Iterator[TestResult]:
        for name, verdict in printed.verdicts.items():
            if not name.endswith(self._canary):
                path = self._file_of(name, target)
                text = self._text(path)
                line = text.count("\n", 0, at) + 1 if (at := text.rfind(f"fn {name.rpartition(':')[2]}(")) >= 0 else 0
                self.ids[(binary, ""), name] = function = f"{path}::{name}"
                self.options.setdefault(function, set()).add(target.option)
                yield self._result(function, "", path, line, verdict, target)

    def _doctests(self, target: Target, printed: Printed, crate: str) -> Iterator[TestResult]:
        """Numbered within their item, since the line in a doctest's own name moves with every edit above it."""
        parsed = [(found, verdict) for name, verdict in printed.verdicts.items() if (found := _DOCTEST.match(name))]
        numbers = Counter[str]()
        for found, verdict in sorted(parsed, key=lambda pair: int(pair[0][3])):
            path = self._find(found[1], target) or target.root
            function = f"{path}::{found[2] or 'crate'} (doctest)"
            numbers[function] += 1
            self.ids[("", crate), found.string] = f"{function}[{numbers[function]}]"
            self.options[function] = {"--doc"}
            yield self._result(function, f"[{numbers[function]}]", path, int(found[3]), verdict, target)

    def _result(self, function: str, case: str, path: str, line: int, verdict: Verdict, target: Target) -> TestResult:
        file, message = cause(verdict.told)
        output = verdict.told.partition("\nstack backtrace:")[0] if verdict.outcome == "failed" else ""
        raised_in = self._find(file, target)
        test = TestResult(function + case, verdict.outcome, function, path, line, message, output, raised_in)
        return _with_its_place(test, self._text(path), is_a_doctest=bool(case)) if test.red else test

    def _file_of(self, name: str, target: Target) -> str:
        """Follows the test's module path for as long as there are files for it."""
        file, folder = target.root, paths.parent(target.root)
        for module in name.split("::")[:-1]:
            folder = paths.join(folder, module)
            if f"mod {module};" in self._text(file):
                file = next(filter(self._text, (f"{folder}.rs", f"{folder}/mod.rs")), file)
        return file

    def _find(self, file: str, target: Target) -> str:
        """The compiler spells a file from the workspace's root, which is at or above the package."""
        if file.startswith("/"):
            return self.inside(file) or ""
        candidates = [paths.join(folder, file) for folder in paths.ancestors(paths.join(target.package, "x"))]
        return next((path for path in candidates if file and not path.startswith("..") and self._text(path)), "")

    def _text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = read_record(self._checkout / path) if len(path) < 255 else ""
        return self._texts[path]


def _with_its_place(test: TestResult, text: str, *, is_a_doctest: bool) -> TestResult:
    """A panic names only the line that raised it, which in a doctest is a line of generated code."""
    panic = re.search(r"panicked at \S+?:(\d{1,9}):\d+:\n", test.output)
    if not panic or not test.raised_in or is_a_doctest:
        return replace(test, failed_at=(ELSEWHERE,))
    line, in_its_file = int(panic[1]), test.raised_in == test.path
    if in_its_file and line in lines_of_the_function(text, test.line):
        return replace(test, failed_at=((Location(test.path, line),),), failed_by="assertion")
    among_the_tests = in_its_file and "#[cfg(test)]" in "".join(text.split("\n")[:line])
    is_a_helpers = among_the_tests or test.message.startswith("assertion") or "tests" in test.raised_in.split("/")
    return replace(test, failed_at=(ELSEWHERE,), failed_by="assertion" if is_a_helpers else "error")

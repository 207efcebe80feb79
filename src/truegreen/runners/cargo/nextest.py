"""Turn one call of `cargo nextest run` into results.

Outcomes come from nextest's JUnit report, in which no test can print. That report is silent about two things, which
the test binaries themselves tell:

- A test that did not run is missing from it. The binary's own list has it, and says whether it is `#[ignore]`d.
- A test that ends its process with status 0 has passed, for nextest. Its harness then never printed a result.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.runs import TestResult
from truegreen.runners import junit_xml
from truegreen.runners.cargo import manifests
from truegreen.runners.cargo.output import Call, Printed, Target, Verdict, listed_names
from truegreen.runners.output import abridged

_STATUS = re.compile(r"(?m)^ *[A-Z][A-Z\d +/-]{1,20} \[[^\]\n]{1,20}\] +(?:\([^)\n]{1,20}\) +)?(\S+) +(\S.*)$")
_STARTING = re.compile(r"(?m)^ +Starting (\d{1,9}) tests? across ")
_MATTERS = re.compile(r"^ *([A-Z][A-Z\d +/-]{1,20} \[|Starting \d|running 1 test)|test result: ")

Key = tuple[str, str]  # nextest's id for a binary, and a test's name


def exited_early(printed: str) -> set[Key]:
    """The tests whose last attempt began in the standard harness, and never came back to it."""
    parts = _STATUS.split(printed)
    attempts = zip(zip(parts[1::3], parts[2::3], strict=True), parts[3::3], strict=True)
    last = {key: text for key, text in attempts if "running 1 test" in text}
    return {key for key, text in last.items() if "test result: " not in text}


class NextestCall(Call):
    def _results(self) -> Iterator[TestResult]:
        printed = abridged(self._record.with_suffix(".text"), _MATTERS)
        reported, starting = self._reported(), _STARTING.search(printed)
        self.is_whole &= starting is not None and int(starting[1]) <= sum(test.executed for test in reported.values())
        if not reported and not self.is_whole:  # it refused its settings, or was stopped before it wrote its report
            return
        cut_short = exited_early(printed) if self._noted("nextest")["captures"] else set()
        listed, ignored = self._noted("listed") or {}, self._noted("ignored") or {}
        ids: dict[Key, str] = {}
        for message in (m for m in self.own_artifacts if m["executable"] and m["profile"]["test"]):
            target, file = self.target(message), message["executable"]
            binary = self._binary_id(target)
            idle = Verdict("deselected" if self.is_whole else "not_run")
            verdicts = dict.fromkeys(sorted(listed_names(listed.get(file, ""))), idle)
            verdicts |= dict.fromkeys(sorted(listed_names(ignored.get(file, ""))), Verdict("skipped"))
            ran = {name: test for (of, name), test in reported.items() if of == binary and test.executed}
            for name, test in ran.items():
                outcome = "not_run" if test.green and (binary, name) in cut_short else test.outcome
                verdicts[name] = Verdict(outcome, test.output or test.message)
            for test in self._tests(target, Printed(verdicts, self.is_whole), Path(file).name):
                ids[binary, name := test.id.removeprefix(f"{test.path}::")] = test.id
                self.is_whole &= test.outcome != "not_run"
                yield replace(test, retries=ran[name].retries) if name in ran else test
        # A failure in a binary that Cargo did not build here, as from an archive, must not get lost.
        self.is_whole &= all(key in ids for key, test in reported.items() if test.red)
        for key in (key for key, test in reported.items() if key in ids and test.executed):
            self.in_turn.setdefault(key[1], []).append(ids[key])

    def _reported(self) -> dict[Key, TestResult]:
        """In the order in which they ran."""
        report = self._record.with_suffix(".xml")
        try:
            cases = junit_xml.read_cases(report) if report.is_file() else []
        except junit_xml.UnreadableReport:
            return {}
        return {(case.classname, case.name): case.result for case in cases}

    def _binary_id(self, target: Target) -> str:
        package = manifests.package_name(manifests.read(self._text(paths.join(target.package, "Cargo.toml"))))
        if target.option == "--lib":
            return package
        return f"{package}::{target.name}" if target.kind == "test" else f"{package}::{target.kind}/{target.name}"

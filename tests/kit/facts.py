"""Facts from plain values, for testing the rules without running anything."""

import msgspec

from truegreen.records import paths
from truegreen.records.contract import Contract, Suite
from truegreen.records.facts import ContractInForce, Facts, Report, SuiteFacts
from truegreen.records.findings import Finding, verdict_of
from truegreen.records.runs import Exited, Run, TestResult, count
from truegreen.rules.judge import RULES_VERSION, judge
from truegreen.rules.suite import SuiteView
from truegreen.runners.results import tidied


def result(name, outcome, **fields):
    """`name` is a test such as `a`, `a[1]` or `u.py::a`, in t.py unless it says otherwise; `*` is the whole file."""
    path, _, name = name.partition("::") if "::" in name else ("t.py", "", name)
    as_reported = tidied(TestResult(name, outcome, name, message=fields.get("message", "")))
    fields.setdefault("message_kind", as_reported.message_kind)
    if name == "*":
        return TestResult(path, outcome, path, path, whole_file=True, **fields)
    return TestResult(f"{path}::{name}", outcome, f"{path}::{name.partition('[')[0]}", path, **fields)


def run(role, *tests, **fields):
    """Each test is a result, or text such as `a:passed b[1]:failed`."""
    words = [word for test in tests for word in (test.split() if isinstance(test, str) else [test])]
    results = tuple(result(*word.rsplit(":", 1)) if isinstance(word, str) else word for word in words)
    ending = fields.pop("ending", Exited(int(any(test.red for test in results))))
    usual = {"report": "complete", "canary": "failed", "tree": role, "command": ("test",), "log_sha256": ""}
    return Run(
        **usual | fields,
        role=role,
        tests=results,
        counts=count(results),
        ending=ending,
        exit_code=getattr(ending, "code", None),
        seconds=0,
    )


def contract(folder="", external=False, **terms):
    source = paths.join(folder, "truegreen.toml")
    return ContractInForce(source=source, external=external, sha256="", folder=folder, terms=Contract(**terms))


def view(*runs, terms=None, facts=None, base_has_tests=True, **suite):
    suite = SuiteFacts(
        runner="any", command=("test",), terms=Suite(**terms or {}), base_has_tests=base_has_tests, **suite
    )
    return SuiteView(Facts(suites=(suite,), runs=runs, **facts or {}), suite)


def findings(*runs, about="", **details):
    """Those whose rule starts with `about`, as they are read back from a record."""
    stored = msgspec.json.encode(judge(view(*runs, **details).facts))
    return [finding for finding in msgspec.json.decode(stored, type=list[Finding]) if finding.rule.startswith(about)]


def report(*runs, **details):
    facts = view(*runs, **details).facts
    found = judge(facts)
    return Report(
        **msgspec.structs.asdict(facts), verdict=verdict_of(found), findings=found, rules_version=RULES_VERSION
    )


def judged(*runs, **details):
    """The verdict and every rule, advisories too, as one line."""
    found = findings(*runs, **details)
    return " ".join([verdict_of(found), *sorted({finding.rule for finding in found})])

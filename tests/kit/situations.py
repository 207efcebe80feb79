"""Turns `situations.toml` into the records that an audit reads. No test is run and no repository is made."""

import tomllib
from pathlib import Path

from truegreen.claims.check.message import audit
from truegreen.claims.parse.message import read_message
from truegreen.claims.records import FileFacts, Lookups
from truegreen.records.facts import Base, Change, Report, Subject, SuiteFacts, Versions
from truegreen.records.findings import Finding, verdict_of
from truegreen.records.runs import Exited, Run, TestResult, count
from truegreen.records.transcripts import Command, Edit, Transcript

DATA = tomllib.loads((Path(__file__).parent / "situations.toml").read_text())


def _facts(name):
    situation = DATA["situations"][name]
    return DATA["projects"][situation["project"]] | situation


def _run(facts, role, red, skipped=(), absent=()):
    tests = []
    for path, (number, *names) in facts["tests"].items():
        for name in [*names, *(f"case_{index}" for index in range(number - len(names)))]:
            outcome = "failed" if name in red else "skipped" if name in skipped else "passed"
            if name not in absent:
                tests.append(TestResult(f"{path}::{name}", outcome, f"{path}::{name}", path))
    code = int(bool(red))
    return Run(
        role=role, tree=role, command=tuple(facts["command"].split()), report="complete", tests=tuple(tests),
        ending=Exited(code), exit_code=code, seconds=1, counts=count(tests), log_sha256="",
    )  # fmt: skip


def _findings(rule, severity, tests):
    finding = Finding(rule=rule, severity=severity, summary=rule, expected="", observed="", tests=tests)
    return [finding] if tests else []


def report(name):
    facts = _facts(name)
    claim = _run(facts, "claim", facts.get("red", ()), facts.get("skipped", ()))
    baseline = _run(facts, "baseline", facts.get("red_at_base", ()), absent=facts.get("new", ()))
    bent = tuple(test.id for test in claim.tests if test.id.partition("::")[2] in facts.get("bent", ()))
    findings = _findings("tests.red", "blocking", tuple(test.id for test in claim.failures))
    findings += _findings("goalposts.silenced", "review", bent)
    changes = [Change(path, kind) for kind in ("edited", "added") for path in facts[kind]]
    sides = {change.path: "test" if change.path in facts["tests"] else "code" for change in changes}
    suite = SuiteFacts(
        runner=facts["runner"], command=claim.command, sides=sides, versions=dict.fromkeys(bent, Versions())
    )
    return Report(
        subject=Subject("head", "tree", facts.get("uncommitted", False)), base=Base("base"), changes=tuple(changes),
        suites=(suite,), runs=(claim, baseline), findings=tuple(findings), verdict=verdict_of(findings),
        rules_version=1,
    )  # fmt: skip


def lookups(name, statement):
    facts = _facts(name)
    files = [FileFacts(path, **sizes) for path, sizes in facts["added"].items()]
    files += [FileFacts(path, 900, 30, 100) for path in {*facts["tests"], *facts["edited"], *facts["others"]}]
    names = [name for claim in statement.claims for name in claim.names]
    dirty = facts.get("uncommitted", False)
    return Lookups(
        files={name: tuple(file for file in files if f"/{file.path}".endswith(f"/{name}")) for name in names},
        commits=dict.fromkeys(facts["commits"], "in_history"),
        uncommitted=(*facts["edited"], *facts["added"]) if dirty else (),
        untracked=tuple(facts["added"]) if dirty else (),
    )


def transcript(name):
    events = DATA["transcripts"][name] if name else []
    return Transcript(events=tuple(Edit(event) if isinstance(event, str) else Command(*event) for event in events))


def judged(situation, text, ran=""):
    statement = read_message(text)
    return audit(statement, report(situation), transcript(ran), lookups(situation, statement)).claims

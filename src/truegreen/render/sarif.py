"""Findings for a forge: SARIF 2.1.0 for code scanning, and the workflow commands of GitHub Actions."""

from urllib.parse import quote

from truegreen.records.codec import digest
from truegreen.records.contract import CONTRACT_FILE
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, Location, Severity
from truegreen.render import marked_diff
from truegreen.render.changes import acceptance_in_words, as_unified, changes_of, next_step, unchanged_in_words
from truegreen.render.phrases import how_much_is_checked
from truegreen.render.tables import table_lines
from truegreen.render.text import printable, visible

_LEVELS: dict[Severity, str] = {"blocking": "error", "error": "error", "review": "warning", "advisory": "note"}
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_MESSAGE = 4000


def report_sarif(report: Report) -> dict[str, object]:
    rules = {finding.rule: _rule(finding) for finding in reversed(report.findings)}
    driver = {"name": "truegreen", "version": report.truegreen_version, "rules": [rules[r] for r in sorted(rules)]}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": report.verdict != "error"}],
        "results": [_result(finding, report) for finding in report.findings],
        "properties": {
            "verdict": report.verdict,
            "commit": report.subject.commit if report.subject else None,
            "base": report.base.commit if report.base else None,
            "checked": visible(how_much_is_checked(report)),
            "changedFunctions": marked_diff.as_data(report),
            **({"checks": [{"name": c.name, "outcome": c.outcome} for c in report.checks]} if report.checks else {}),
        },
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _location_in_repository(finding: Finding) -> Location | None:
    candidates = [*filter(None, [finding.location]), *map(Location, finding.files)]
    return next((place for place in candidates if place.path and not place.path.startswith(("/", "~", "../"))), None)


def _in_full(finding: Finding) -> str:
    accepted = f"Accepted {acceptance_in_words(finding)}" if finding.accepted else ""
    same = f"Unchanged: {names}" if (names := unchanged_in_words(finding)) else ""
    changes = as_unified(changes_of(finding), _LONGEST_MESSAGE // 2)
    lines = (
        accepted,
        "The contract lowers this rule to advisory." if finding.lowered else "",
        f"Expected: {finding.expected}",
        f"Observed: {finding.observed}",
        *table_lines(finding),
        changes,
        same,
        next_step(finding),
    )
    return visible("\n".join(filter(None, lines)))


def _rule(finding: Finding) -> dict[str, object]:
    return {
        "id": finding.rule,
        "shortDescription": {"text": _literal(finding.summary)},
        "fullDescription": {"text": _literal(f"Expected: {finding.expected}")},
        "help": {"text": _literal(finding.next_step or "See `truegreen show`.")},
    }


def _result(finding: Finding, report: Report) -> dict[str, object]:
    """GitHub drops a result with no place, so one about the whole change stands on its first file."""
    anywhere = next((change.path for change in report.changes if change.kind != "removed"), CONTRACT_FILE)
    place = _location_in_repository(finding) or Location(anywhere)
    artifact = {"uri": quote(place.path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    by_place = digest([finding.rule, place.path, finding.tests])[:32]
    # GitHub reads only the first of these.
    fingerprints = {"primaryLocationLineHash": f"{finding.id or by_place}:1", "truegreen/v1": by_place}
    result: dict[str, object] = {
        "ruleId": finding.rule,
        "level": "note" if finding.accepted else _LEVELS[finding.severity],
        "message": {"text": _literal(f"{finding.summary}.\n{_in_full(finding)}")},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": place.line or 1}}}],
        "partialFingerprints": fingerprints,
        "properties": {"severity": finding.severity},
    }
    return result | ({"suppressions": [{"kind": "external", "status": "accepted"}]} if finding.accepted else {})


def _literal(text: str) -> str:
    """In a SARIF message, `[text](target)` is a link and `{0}` a placeholder."""
    text = visible(text).replace("{", "{{").replace("}", "}}")
    return text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]") if "](" in text else text


def annotation(finding: Finding) -> str:
    place = _location_in_repository(finding)
    properties = {"title": f"truegreen: {finding.summary}"}
    properties |= {"file": place.path, "line": str(place.line or 1)} if place else {}
    return workflow_command(_LEVELS[finding.severity].replace("note", "notice"), _in_full(finding), **properties)


def workflow_command(level: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{name}={_escaped(printable(value), ':,')}" for name, value in properties.items())
    return f"::{f'{level} {listed}'.rstrip()}::{_escaped(printable(message[:_LONGEST_MESSAGE]))}"


def _escaped(text: str, more: str = "") -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in "%\r\n" + more})

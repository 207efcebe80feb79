"""The contract's `[rules]` table, which raises or lowers a rule for a whole project."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from truegreen.contract.keys import Key, nearest
from truegreen.records.contract import Level
from truegreen.records.findings import Finding

_BY_FAMILY = {
    "behaviour": "differs not_measured",
    "check": "failed_at_base_too loosened not_crossed rewrites settings_changed suppressed",
    "checking": "idle_test never_run not_collected not_measured only stub unnoticed weaker_suite",
    "ci": "may_fail not_run removed",
    "claims": "exit_code_lost incomplete stale_run subset unread_lines unsupported",
    "contract": "edited no_effect not_yet_in_force",
    "control": "passes_on_base",
    "deliverable": "format nothing_ran uncalibrated",
    "dependencies": "mismatch undeclared",
    "environment": "large_untracked vendored_edit",
    "fitted": "exact_inputs one_answer",
    "forgery": "files_rewritten not_established",
    "goalposts": "behaviour_changed cannot_run case_removed dropped old_command_fails old_suite_unfinished "
    "regression_hidden renamed silenced silenced_by_environment suite_removed switched_off unsplit",
    "held_out": "flaky",
    "judge": "addressed cannot_tell missing none other_model overruled split unproven violated",
    "lead": "always_equal deferred_work depends_on_earlier_calls echoes_test invented_data justified_by_tests "
    "only_in_test_build patches_module stand_in test_aware",
    "provenance": "mismatch",
    "review": "family_unknown",
    "sandbox": "denied unprotected",
    "step": "failed_before script_decides script_edited",
    "tests": "base_failures_allowed flaky",
    "uncovered": "baseline dependencies experiment new_tests not_loaded same_base suite",
}
# The review and advisory rules that judge work under a contract.
ADJUSTABLE = tuple(f"{family}.{name}" for family, names in _BY_FAMILY.items() for name in names.split())


def regraded(findings: Iterable[Finding], levels: Mapping[str, Level]) -> list[Finding]:
    """A finding that is blocking for its own reason, such as a changed test in a locked file, stays blocking."""
    return [
        replace(finding, severity=level, lowered=level == "advisory")
        if finding.severity in ("review", "advisory")
        and (level := levels.get(finding.rule))
        and level != finding.severity
        else finding
        for finding in findings
    ]


def whole_names(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Without quotes, TOML reads `tests.flaky = ...` as a table called `tests`."""
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from ((f"{name}.{rest}", level) for rest, level in value.items())
        else:
            yield name, value


def mistake_in_name(name: str) -> tuple[Key, str, str]:
    near = nearest(name, ADJUSTABLE, at_least=0.8)
    problem = f"`{name[:80]}` is not a review or advisory rule. Blocking and error rules cannot be changed."
    return ("rules", name), problem, f"Did you mean `{near}`?" if near else "docs/reference/findings.md lists them."

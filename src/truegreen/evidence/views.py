"""Checks, replays and comparisons in the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from truegreen.evidence.records import Check, Comparison, Custody, Difference, Replay, Voucher
from truegreen.records.facts import Report
from truegreen.render.console import badge, console, labelled, text
from truegreen.render.findings import print_findings
from truegreen.render.phrases import facts_in_words, meaning
from truegreen.render.text import one_line
from truegreen.rules.judge import RULES_VERSION
from truegreen.rules.wording import plural

_MOST_ROWS = 200
_MOST_ENVIRONMENT_ROWS = 10
_CUSTODY: dict[Custody, str] = {
    "same_user": "readable by the user who ran the tests, so an agent running as that user could have signed this",
    "passphrase": "protected by a passphrase; the record that it signed was within reach of that user's agents",
    "ci": "a CI job's secret, by the signer's word alone; the signers file does not list it for truegreen-ci",
}
_INDEPENDENT = "independent: listed as a CI key, and kept from tests that ran contained"


def custody_in_words(custody: Custody) -> str:
    return "given on standard input in CI, after contained runs" if custody == "ci" else _CUSTODY[custody]


def base_in_words(report: Report) -> str:
    if report.base is None:
        return "It has no base, so no change was judged."
    unchanged = report.subject and report.subject.tree == report.base.tree
    which = "which holds the same files, so no change was judged" if unchanged else report.base.chosen_as
    return f"Its base is {report.base.commit[:10]}, {which}."


def print_check(check: Check, accepted: Report | None) -> None:
    out = console()
    out.print(Text.assemble(badge(check.verdict), " ", (_headline(check, accepted), "bold")), soft_wrap=True)
    _print_facts(out, check.signer, accepted)
    if accepted and accepted.rules_version != RULES_VERSION:
        labelled(out, "signed", text(f"{accepted.verdict}, by version {accepted.rules_version} of the rules"))
    print_findings(out, [finding for finding in check.findings if finding not in check.found_today])
    if check.found_today:
        out.print()
        out.print(text(f"In the same facts, today's rules (version {RULES_VERSION}) also find:", "bold"))
        print_findings(out, check.found_today)


def _headline(check: Check, accepted: Report | None) -> str:
    if accepted is None:
        return "This evidence is not accepted."
    if check.verdict != accepted.verdict and not any(finding.is_open for finding in check.found_today):
        return f"Authentic evidence, signed as {accepted.verdict}. That rests on an acceptance which nobody signed."
    if check.verdict != accepted.verdict:
        return f"Authentic evidence, signed as {accepted.verdict}. Today's rules are stricter, and they decide."
    return f"Authentic evidence. {meaning(accepted)}"


def print_replay(replay: Replay) -> None:
    out = console()
    headline = "This evidence is not accepted, and nothing was run."
    if replay.comparison:
        recorded, here = replay.comparison.verdicts
        headline = f"The evidence says {recorded}, and the replay {'agrees' if here == recorded else f'says {here}'}."
    out.print(Text.assemble(badge(replay.verdict), " ", (headline, "bold")), soft_wrap=True)
    _print_facts(out, replay.signer, replay.report)
    if replay.comparison:
        out.print()
        print_comparison(replay.comparison, "evidence", "replay")
    print_findings(out, replay.findings)


def print_comparison(comparison: Comparison, first: str, second: str) -> None:
    out = console()
    labelled(out, "compared", text(f"{first} -> {second}", "bold"), width=13)
    labelled(out, "verdict", text(" -> ".join(comparison.verdicts)), width=13)
    agreeing = f"{plural(comparison.same_tests, 'outcome')} the same"
    _print_differences(out, "standard", comparison.standard, "the same")
    _print_differences(out, "findings", comparison.findings, "the same")
    _print_differences(out, "tests", comparison.tests, agreeing)
    if comparison.tests:
        labelled(out, "", text(agreeing, "dim"), width=13)
    # Another version says more than a package that only one side has.
    environment = sorted(comparison.environment, key=lambda found: not (found.first and found.second))
    _print_differences(out, "environment", environment, "the same, as far as it is recorded", _MOST_ENVIRONMENT_ROWS)


def _print_differences(
    out: Console, label: str, differences: Sequence[Difference], otherwise: str, most: int = _MOST_ROWS
) -> None:
    rows = list(map(_row, differences[:most]))
    if len(differences) > most:
        rows.append(f"and {len(differences) - most} more; --json has them all")
    labelled(out, label, text("\n".join(rows), "yellow") if rows else text(otherwise), width=13)


def _row(found: Difference) -> str:
    run = f" in {found.run}" if found.run else ""
    return one_line(f"{found.name}{run}: {found.first or 'absent'} -> {found.second or 'absent'}")


def _print_facts(out: Console, voucher: Voucher | None, report: Report | None) -> None:
    lines = [*_voucher_in_words(voucher), *(facts_in_words(report) if report else ())]
    if lines:
        out.print()
    for label, line in dict.fromkeys(lines):
        labelled(out, label, text(line))


def _voucher_in_words(voucher: Voucher | None) -> list[tuple[str, str]]:
    if voucher is None:
        return []
    custody = _INDEPENDENT if voucher.independent else _CUSTODY[voucher.custody]
    return [("signer", str(voucher)), *([("key", f"{voucher.fingerprint}  {custody}")] if voucher.principal else [])]

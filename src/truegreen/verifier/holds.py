"""When an open finding holds the default base back, and which pass answers for an earlier finding.

On the trunk, git's choice of base is the parent commit. One more commit would so make a bent test part of the base:

    A --- B --- C      B bends a test, and `verify` says review. C adds a README.

The report on B therefore leaves a *hold*, and C is judged against A. The hold matters only once the usual base has
taken in the held work. It ends with a pass against the held base, or when a person accepts its findings.
A failure cannot be accepted, so a person *releases* that.

A pass ends it only for later work. Say that D reverts B, and passes against A. D itself is still judged against A,
since against C it would seem to change a test. And if B's edit comes back after D, the hold is back too.
"""

import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from truegreen.records.contract import CONTRACT_FILE
from truegreen.records.facts import Report
from truegreen.records.findings import Finding
from truegreen.records.holds import Edit, Fix, Hold, Release, Terms

_MOST_LINES = 12
_MOST_NAMED = 5
_RED = frozenset(
    {"tests.failed", "tests.failed_at_base_too", "run.nothing_executed", "run.exit_status", "run.unfinished"}
)


class Seen(NamedTuple):
    """What one commit shows of one hold."""

    ancestors: frozenset[str] = frozenset()  # among the commits that the hold and its fixes name
    edits: frozenset[str] = frozenset()  # the files that have the held edit
    changed: bool = False  # some file of the hold is not as it was before the work
    commit: str = ""


def applies(hold: Hold, fixes: Sequence[Fix], usual: Seen, work: Seen, *, same_branch: bool) -> bool:
    """Whether the usual base would excuse held work. `same_branch` is false where the trunk gave that base."""
    if not fixes:
        has_commits_under_it = same_branch and bool(work.edits) and usual.commit != hold.since
        return has_commits_under_it or contains(hold, usual, same_branch=same_branch)
    if returned(hold, fixes, usual):
        return True
    if any(fix.commit in usual.ancestors and not (fix.uncommitted and fix.commit == usual.commit) for fix in fixes):
        return False
    is_on_its_line = not work.ancestors.isdisjoint([*hold.commits, *(fix.commit for fix in fixes)])
    return is_on_its_line and contains(hold, usual, same_branch=same_branch)


def returned(hold: Hold, fixes: Sequence[Fix], seen: Seen) -> frozenset[str]:
    """The files in which a held edit is back, although every pass was without it."""
    if not fixes or is_only_red(hold.rules):
        return frozenset()
    return seen.edits.difference(path for fix in fixes for path in fix.kept)


def contains(hold: Hold, seen: Seen, *, same_branch: bool) -> bool:
    """By its commits, by its edits, or by other edits to the same files on the branch where it was found."""
    return not seen.ancestors.isdisjoint(hold.commits) or bool(seen.edits) or (same_branch and seen.changed)


def open_rules(report: Report) -> tuple[str, ...]:
    """What could not be measured is no finding about the work. An accepted finding is, since it may be withdrawn."""
    return tuple(dict.fromkeys(finding.rule for finding in _open(report)))


def is_only_red(rules: Iterable[str]) -> bool:
    """Red tests are reported against any base. They hold it because nobody has yet looked at the rest of that work."""
    return _RED.issuperset(rules)


def was_red_before(rules: Iterable[str]) -> bool:
    """Only tests that the base fails too. Listing those in a contract, as the finding advises, is no lower standard."""
    return set(rules) == {"tests.failed_at_base_too"}


def had_red_tests(hold: Hold) -> bool:
    return not _RED.isdisjoint(hold.rules)


def files_in_question(report: Report) -> list[str]:
    """The changed files that the findings name.

    If tests are red, or a finding names no changed file: the named files, the test side, and the rest of the change.
    """
    changed = {change.path for change in report.changes}
    named = [changed.intersection(_files_of(finding)) for finding in _open(report)]
    if all(named) and not _RED.intersection(open_rules(report)):
        return sorted(set[str]().union(*named))
    first = {path for finding in _open(report) for path in sorted(_files_of(finding))[:_MOST_NAMED]}
    tests = {path for suite in report.suites for path, side in suite.sides.items() if side != "code"}
    return sorted(changed | first, key=lambda path: (path not in first, path not in tests, path))


def _files_of(finding: Finding) -> set[str]:
    places = (finding.location, finding.old_test, finding.new_test)
    return {*finding.files, *(place.path for place in places if place)}


def edit_of(path: str, before: str, after: str, old: bytes, new: bytes) -> Edit:
    was, now = _lines(old), _lines(new)
    return Edit(path, before, after, tuple(sorted(now - was)[:_MOST_LINES]), tuple(sorted(was - now)[:_MOST_LINES]))


def has_edit(edit: Edit, version: str, read: Callable[[], bytes]) -> bool:
    """Whether a version of the file has most of the edit. Another change to the same line has only half of it."""
    if version in (edit.before, edit.after):
        return version != edit.before
    lines = _lines(read())
    agreeing = len(lines.intersection(edit.added)) + len(set(edit.removed) - lines)
    return 2 * agreeing > len(edit.added) + len(edit.removed)


def is_released(hold: Hold, releases: Sequence[Release]) -> bool:
    """A release is bound to the files' content, so verifying the same work again does not undo it."""
    released = [each for release in releases for each in release.holds]
    let_go = {(rule, edit.path, edit.after) for each in released for rule in each.rules for edit in each.edits}
    return all((rule, edit.path, edit.after) in let_go for rule in hold.rules for edit in hold.edits)


def terms_of(report: Report, *, default_base: bool) -> Terms:
    contract = report.contract
    return Terms(
        default_base=default_base,
        contract=contract.sha256 if contract else "",
        outside_contract=contract.source if contract and contract.external else "",
        command=next((suite.command for suite in report.suites if suite.command_from == "caller"), ()),
        called_from=report.called_from,
        suites=tuple(sorted(f"{suite.folder}:{suite.runner}" for suite in report.suites)),
        allowed_failures=any(finding.rule == "tests.base_failures_allowed" for finding in report.findings),
    )


def answers_for_hold(later: Terms, hold: Hold) -> bool:
    """Whether a report on later work, against the held base, would have made the same findings if they still stood.

    Failures that the base has too may be allowed: they are reported again whenever they are not.
    """
    earlier = hold.terms
    needs_no_contract = all(rule in _RED or rule.startswith(("goalposts.", "forgery.")) for rule in hold.rules)
    drops_a_contract = bool(earlier.outside_contract) and not later.outside_contract
    same_contract = needs_no_contract if drops_a_contract else _keeps_the_contract(later, earlier, hold.rules)
    return _runs_as_much(later, earlier) and same_contract


def answers_for_report(later: Terms, earlier: Terms, rules: Iterable[str], *, same_base: bool) -> bool:
    """Whether a pass on the same files was by terms at least as strong. The bases are compared apart from this."""
    has_another_contract = not earlier.outside_contract and earlier.contract not in ("", later.contract)
    # A base that is further back may have failures that the nearer one had fixed.
    is_lenient = later.allowed_failures and not earlier.allowed_failures and not same_base
    same_contract = _keeps_the_contract(later, earlier, rules) and not has_another_contract
    return _runs_as_much(later, earlier) and same_contract and not is_lenient


def is_contract(path: str) -> bool:
    return path.rpartition("/")[2] == CONTRACT_FILE


def _keeps_the_contract(later: Terms, earlier: Terms, rules: Iterable[str]) -> bool:
    """A file outside the repository is the person's to edit. Bringing in a new one may excuse or leave out tests."""
    return later.outside_contract == earlier.outside_contract or (not earlier.contract and was_red_before(rules))


def _runs_as_much(later: Terms, earlier: Terms) -> bool:
    same_place = later.called_from == earlier.called_from or set(later.suites) >= set(earlier.suites)
    return same_place and later.command in ((), earlier.command)


def _open(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.severity in ("blocking", "review")]


def _lines(content: bytes) -> set[int]:
    return {zlib.crc32(line.strip()) for line in content.splitlines() if line.strip()}

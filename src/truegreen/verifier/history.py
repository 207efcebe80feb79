"""Read back what was recorded. A pass under a weaker standard never replaces a finding under a stronger one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from truegreen.files.state_folder import home_folder
from truegreen.git.ancestry import ancestors_among
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.git.trees import Tree
from truegreen.ledger.database import Ledger
from truegreen.ledger.reports import (
    KIND,
    PULLED,
    Details,
    Summary,
    details_of,
    get_run,
    read_log,
    summary_of,
)
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.runs import Run
from truegreen.verifier import holds
from truegreen.verifier.acceptances import Acceptances


class History:
    """One repository's part of the ledger. Our own reports are seen with today's acceptances."""

    def __init__(self, repository: Repository, ledger: Ledger) -> None:
        self.repository = repository
        self.ledger = ledger
        self.acceptances = Acceptances(repository, ledger)

    def summaries(self, limit: int) -> list[Summary]:
        """Our own reports, and pulled evidence."""
        entries = (e for kind in (KIND, PULLED) for e in self.ledger.entries(kind, self.repository.id, limit=limit))
        newest = sorted(entries, key=lambda entry: -entry.number)[:limit]
        return [self.acceptances.summary(entry) if entry.kind == KIND else summary_of(entry) for entry in newest]

    def numbered(self, number: int) -> Report:
        if entries := self.ledger.entries(KIND, self.repository.id, number=number):
            return self.acceptances.report(entries[0])
        raise CannotMeasure("ledger.no_record", f"This repository has no record {number}.", "See `truegreen log`.")

    def latest(self, revision: str | None) -> Report:
        """The report that stands for a revision. With none named: the working tree, or else the last one verified."""
        subject = choose_subject(self.repository, revision)
        found = self.standing(self.about(commit=subject.commit))
        if not revision and (found is None or found.session):  # the same files may have been judged uncommitted
            found = self.standing(self.about(tree=subject.tree)) or self._last_verified()
        if found is None:
            what = f"{revision} has not been" if revision else "Nothing has been"
            command = " ".join(["truegreen verify", *filter(None, [revision])])
            raise CannotMeasure("ledger.no_record", f"{what} verified in this repository.", f"Run `{command}`.")
        return self.numbered(found.record if revision else self.left_out_by(found) or found.record)

    def standing(self, newest_first: Sequence[Summary]) -> Summary | None:
        return standing(newest_first, self._answers_for)

    def left_out_by(self, summary: Summary) -> int | None:
        """An earlier record with findings that are still in this work, and that this pass's standard did not reach."""
        state = self._details(summary).holds
        left_out = state.left_out if state and not summary.session else ()
        return max((record for record in left_out if self.numbered(record).verdict != "pass"), default=None)

    def weaker_pass_after(self, report: Report) -> int | None:
        """The newest record, if it is the person's own pass and this report is shown in its place."""
        for newest in map(self.acceptances.summary, self.ledger.entries(KIND, self.repository.id, limit=1)):
            is_a_pass = newest.verdict == "pass" and not newest.session
            is_about_it = report.subject and newest.commit == report.subject.commit
            if is_a_pass and report.verdict != "pass" and (is_about_it or self.left_out_by(newest) == report.record):
                return newest.record
        return None

    def about(self, *, commit: str | None = None, tree: str | None = None) -> list[Summary]:
        """Our own reports, newest first."""
        entries = self.ledger.entries(KIND, self.repository.id, commit=commit, tree=tree)
        return [self.acceptances.summary(entry) for entry in entries]

    def unsealed(self, report: Report) -> Report:
        """With the held-out tests' names and output."""
        return replace(report, runs=tuple(map(self._unsealed, report.runs)))

    def log_of(self, report: Report, which: str) -> Iterator[str]:
        """The log of a run, named by its role or by its number in the report, or that of a check."""
        runs = [run for number, run in enumerate(report.runs, 1) if which in (str(number), run.role)]
        checks = {check.name: check.run.log_sha256 for check in report.checks if check.run and check.run.log_sha256}
        if not runs and which in checks:
            return read_log(self.ledger.home, checks[which])
        if not runs:
            roles = ", ".join(dict.fromkeys([*(run.role for run in report.runs), *checks])) or "none"
            raise CannotMeasure("call.run", f"The report has no run called {which}.", f"Its runs are: {roles}.")
        if runs[-1].sealed:
            raise CannotMeasure("call.sealed", "That log is of held-out tests.", "Add --reveal-held-out to read it.")
        return read_log(self.ledger.home, runs[-1].log_sha256)

    def _unsealed(self, run: Run) -> Run:
        return (
            replace(get_run(self.ledger, run.sealed), role=run.role, of=run.of, reused=run.reused)
            if run.sealed
            else run
        )

    def _details(self, summary: Summary) -> Details:
        return details_of(self.ledger.entries(KIND, self.repository.id, number=summary.record)[0])

    def _answers_for(self, passed: Summary, earlier: Summary) -> bool:
        """Whether a pass was by a standard at least as strong as that of an earlier report on the same files."""
        now, then, report = self._details(passed), self._details(earlier), self.numbered(earlier.record)
        terms = now.terms or holds.terms_of(self.numbered(passed.record), default_base=False)
        if terms.default_base and then.holds and then.holds.hold and passed.base != earlier.base:
            # The default base moves off an open finding only when that is released, or to take in what was pulled.
            return holds.answers_for_hold(terms, then.holds.hold) and not terms.allowed_failures
        earlier_terms, same_base = then.terms or holds.terms_of(report, default_base=False), passed.base == earlier.base
        if not holds.answers_for_report(terms, earlier_terms, earlier.rules, same_base=same_base):
            return False
        if (
            not terms.command
            and passed.counts.passed < earlier.counts.passed
            and any(s.command_from == "caller" for s in report.suites)
        ):
            return False
        return same_base or self._is_further_back(passed.base, report)

    def _is_further_back(self, base: str | None, report: Report) -> bool:
        """An older base counts only if it has the tests in question just as they were: it may predate one of them."""
        repository = self.repository
        if report.base is None or (report.subject and report.base.commit == report.subject.commit):
            return True
        if not (
            base
            and repository.find_commit(report.base.commit)
            and ancestors_among(repository, [base], [report.base.commit])
        ):
            return False
        far, near = Tree(repository, base), Tree(repository, report.base.commit)
        tests = {path for suite in report.suites for path, side in suite.sides.items() if side != "code"}
        in_question = tests.intersection(holds.files_in_question(report))
        return all(far.entries.get(path) == near.entries[path] for path in in_question if path in near)

    def _last_verified(self) -> Summary | None:
        newest = self.ledger.entries(KIND, self.repository.id, limit=1)
        return self.standing(self.about(tree=newest[0].tree)) if newest else None


def standing(newest_first: Sequence[Summary], answers_for: Callable[[Summary, Summary], bool]) -> Summary | None:
    """Of the reports on one piece of work, the newest that is not a pass by a weaker standard than another's.

    `answers_for` compares a pass with an earlier finding, where both are the person's own.
    """
    by_standard = {(each.base, each.session): each for each in reversed(newest_first)}

    def hides_a_finding(one: Summary) -> bool:
        passes = [each for each in newest_first if each.verdict == "pass" and not each.session]
        findings = (each for each in newest_first if each.verdict in ("fail", "review") and not each.session)
        return not one.session and any(
            not any(answers_for(later, finding) for later in passes if finding.record < later.record <= one.record)
            for finding in findings
            if finding.record < one.record
        )

    def gives_way(one: Summary) -> bool:
        return any(_weight(one) < _weight(other) for other in by_standard.values()) or hides_a_finding(one)

    current = (each for each in newest_first if not each.session or each in by_standard.values())
    return next((each for each in current if each.verdict != "pass" or not gives_way(each)), None)


def _weight(summary: Summary) -> tuple[bool, bool, bool]:
    """A later session's base holds what an earlier one left open, so between sessions a finding outweighs a pass."""
    judged_a_change = summary.base not in (None, summary.commit)
    return judged_a_change, not summary.session, summary.session and summary.verdict in ("fail", "review")


@contextmanager
def open_history(folder: Path) -> Iterator[History]:
    home = home_folder()
    with Repository(folder.absolute(), home) as repository, Ledger(home) as ledger:
        yield History(repository, ledger)

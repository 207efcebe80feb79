"""Record a report, with the holds on the default base that it opens and closes. See `verifier/holds.py`."""

import re

from msgspec.structs import replace

from truegreen.git import ancestry
from truegreen.ledger.holds import Held, load_holds
from truegreen.ledger.reports import Details, save_report
from truegreen.records.acceptances import FOR_A_GATE
from truegreen.records.facts import Base, Report
from truegreen.records.holds import Fix, Hold, HoldState, Terms
from truegreen.verifier.bases import UNTIL, Bases
from truegreen.verifier.holds import answers_for_hold, files_in_question, is_only_red, open_rules, terms_of

_MOST_FILES = 20
_MOST_COMMITS = 100
_MOST_RELEASED = 20  # so many released holds are kept, and come back if their acceptance is withdrawn


def record(bases: Bases, report: Report) -> Report:
    """A report that a person or a program asked for. One on an old revision leaves the holds as they are."""
    matters = bool(report.base and (bases.holds or open_rules(report))) and bases.has_a_default()
    is_default = matters and bool(report.base and bases.default and report.base.commit == bases.default.commit)
    recorder = _Recorder(bases, report, terms_of(report, default_base=is_default), session=False)
    return recorder.save(affects_holds=matters and _is_current(bases))


def record_for_a_session(bases: Bases, report: Report, *, affects_holds: bool) -> Report:
    """A hook's report. Its findings hold the default base too, and its passes close only what hooks have found."""
    recorder = _Recorder(bases, report, terms_of(report, default_base=False), session=True)
    matters = bool(report.base and (bases.holds or open_rules(report)))
    return recorder.save(affects_holds=affects_holds and matters and bases.has_a_default())


def _is_current(bases: Bases) -> bool:
    """Whether the subject is work in progress, and not a commit of the past, such as `git bisect` checks out."""
    repository, commit = bases.repository, bases.subject.commit
    if bases.subject.snapshot:
        return True
    lines = repository.git.text(
        "for-each-ref", f"--contains={commit}", "--format=%(refname) %(objectname)", "refs/heads"
    )
    tips = dict(line.split(" ") for line in lines.split("\n") if line)
    if tips.get(bases.branches.local_trunk, commit) != commit:
        return False
    if commit == bases.head:
        return commit in tips.values() or not tips
    return commit in tips.values() and not ancestry.ancestors_among(repository, [commit], ["HEAD"])


class _Recorder:
    def __init__(self, bases: Bases, report: Report, terms: Terms, *, session: bool) -> None:
        self._bases, self._report, self._terms, self._session = bases, report, terms, session
        self._commit = bases.subject.commit

    def save(self, *, affects_holds: bool) -> Report:
        bases, ledger, repository = self._bases, self._bases.ledger, self._bases.repository.id
        state, ended = HoldState(), set[int]()
        if affects_holds and self._report.base:
            # A gate stays held back until a signer has accepted the findings, so only that ends a hold for good.
            released = [held.record for held in bases.holds if not held.fixes and bases.is_released(held, FOR_A_GATE)]
            ended = set(released[:-_MOST_RELEASED])
            base = self._report.base
            state = self._state(base, [held for held in bases.about_this_work if self._bears_on(held, base)])
        ended.update(state.replaced, (fix.record for fix in state.fixes))
        if (used := self._report.base) and used.held_by and {fix.record for fix in state.fixes} >= {*used.held_by}:
            lifted = re.sub(f"{UNTIL} `.*?`", "which this pass lifts", used.chosen_as)
            self._report = replace(self._report, base=replace(used, chosen_as=lifted))
        with ledger.transaction():  # another report may have been recorded while the tests ran
            still_open = (h.record for h in load_holds(ledger, repository) if not h.fixes and h.record not in ended)
            details = Details(self._terms, replace(state, still_open=tuple(still_open)))
            return save_report(ledger, repository, self._report, session=self._session, details=details)

    def _bears_on(self, held: Held, base: Base) -> bool:
        """Once the base has moved past released work, a report says nothing about that work."""
        is_judged_again = len(self._bases.as_before(held.hold, base.commit)) == len(held.hold.edits)
        return is_judged_again or not self._bases.is_released(held)

    def _state(self, base: Base, holds: list[Held]) -> HoldState:
        is_whole = not any(finding.severity == "error" for finding in self._report.findings)
        answered = [held for held in holds if is_whole and self._answers_for(held.hold, base)]
        if not (found := open_rules(self._report)):
            left_out = (held.record for held in holds if held not in answered and self._leaves_out(held, base))
            return HoldState(fixes=tuple(map(self._fix, answered)), left_out=tuple(left_out))
        if self._session and is_only_red(found):  # an agent may stop half way, with tests red
            return HoldState()
        hold = self._hold(base, found, answered)
        return HoldState(hold=hold, replaced=tuple(held.record for held in answered if hold))

    def _answers_for(self, hold: Hold, base: Base) -> bool:
        if self._session:  # a later session's base may have the held edits in it
            return hold.session and not self._bases.edits_in(hold, base.commit)
        return self._terms.default_base and answers_for_hold(self._terms, hold)

    def _leaves_out(self, held: Held, base: Base) -> bool:
        """Whether the work still has the held edits, and this report's standard could not have objected to them."""
        bases, hold = self._bases, held.hold
        edits = bases.edits_in(hold, self._commit).difference(path for fix in held.fixes for path in fix.kept)
        if is_only_red(hold.rules) or not edits:
            return False
        is_weaker = bool(edits - bases.as_before(hold, base.commit)) or not answers_for_hold(self._terms, hold)
        return is_weaker and not bases.is_released(held)

    def _fix(self, held: Held) -> Fix:
        kept = tuple(sorted(self._bases.edits_in(held.hold, self._commit)))
        return Fix(held.record, self._bases.tips[0], self._bases.subject.snapshot, kept)

    def _hold(self, base: Base, found: tuple[str, ...], replaced: list[Held]) -> Hold | None:
        """None for findings against a base that is further back than the default, or about pulled commits only."""
        bases, report = self._bases, self._report
        if not (since := self._start(base)):
            return None
        commits = bases.own_commits(since, replaced)
        if not commits and not bases.subject.snapshot:
            return None
        edits = {path: bases.edit_to(path, base.commit) for path in files_in_question(report)[:_MOST_FILES]}
        for held in replaced if report.verdict == "fail" else ():  # while tests are red, other findings do not show
            if kept := bases.edits_in(held.hold, self._commit):
                edits = {edit.path: edit for edit in held.hold.edits if edit.path in kept} | edits
                found = tuple(dict.fromkeys([*found, *held.hold.rules]))
        judged = dict.fromkeys(commit for held in replaced for commit in (held.entry.commit, *held.hold.judged))
        hold = Hold(
            since=since,
            commits=tuple(commits[:_MOST_COMMITS]),
            judged=tuple(judged)[:_MOST_COMMITS],
            branch=bases.branch,
            edits=tuple(edits.values())[: 2 * _MOST_FILES],
            rules=found,
            terms=self._terms,
            session=self._session,
        )
        return hold if edits else None

    def _start(self, base: Base) -> str | None:
        """The commit of the user's history that the judged work started from."""
        bases, repository = self._bases, self._bases.repository
        if self._session:
            commit = ancestry.users_commit(repository, base.commit)
            return commit and repository.git.ask("merge-base", commit, bases.tips[0])
        start = ancestry.users_commit(repository, bases.default.commit) if bases.default else None
        if self._terms.default_base:
            return start
        return base.commit if start and ancestry.ancestors_among(repository, [start], [base.commit]) else None

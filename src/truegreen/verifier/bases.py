"""The default base, with open findings holding it back.

`verifier/holds.py` explains holds, and decides. This module asks git and the ledger for the facts.

A held base is the commit that the work started from, plus whatever was pulled since. Where a colleague has built on
the held work, no commit has just that content, and the base is one of our own making.
"""

from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property, partial

from msgspec.structs import replace

from truegreen.git import ancestry
from truegreen.git.repository import Repository
from truegreen.git.revisions import OUR_OWN, Branches, choose_base, find_branches, tips_of, with_the_trunks_picks
from truegreen.git.trees import Tree, carried
from truegreen.ledger.database import Ledger
from truegreen.ledger.holds import Held, load_holds, load_releases
from truegreen.ledger.reports import KIND, details_of, load_report, summary_of
from truegreen.records import limits
from truegreen.records.acceptances import ANY_KIND, FOR_A_GATE
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Base, Subject
from truegreen.records.findings import AcceptedBy
from truegreen.records.holds import Edit, Hold, Release
from truegreen.verifier import holds as rules
from truegreen.verifier.acceptances import Acceptances
from truegreen.verifier.holds import Seen, contains, edit_of, has_edit, is_contract, is_released, was_red_before

_LONGEST_WALK = 5000
UNTIL = "until the same tests pass against it or a person runs"


class Bases:
    """The bases of one subject. `accepted_by` names the kinds of acceptance that release a hold."""

    def __init__(
        self, repository: Repository, ledger: Ledger, subject: Subject, accepted_by: Collection[AcceptedBy] = ANY_KIND
    ) -> None:
        self.repository, self.ledger, self.subject = repository, ledger, subject
        self.acceptances, self._accepted_by = Acceptances(repository, ledger), accepted_by
        self.head = repository.find_commit("HEAD")
        self._trees: dict[str, Tree] = {}
        self._ancestors: dict[str, frozenset[str]] = {}

    def choose(self, revision: str | None) -> Base | None:
        """None only for a root commit."""
        return self.default if revision is None else choose_base(self.repository, self.subject, revision)

    def for_steps(self, revision: str | None) -> Base | None:
        """A signature releases a hold, but the commit's own steps stay with the base that its findings were made on."""
        repository, commit = self.repository, self.subject.commit
        for entry in self.ledger.entries(KIND, repository.id, commit=commit) if revision is None else ():
            details, base = details_of(entry), summary_of(entry).base
            if not (base and details.terms and details.terms.default_base and details.holds and details.holds.hold):
                continue
            report = self.acceptances.applied(load_report(self.ledger, entry, with_runs=False), FOR_A_GATE)
            if report.verdict == "pass" and not self.holding and repository.find_commit(base):
                approved = choose_base(repository, self.subject, base)
                return approved and replace(approved, chosen_as="as approved")
        return self.choose(revision)

    @cached_property
    def usual(self) -> Base | None:
        """By git alone."""
        return choose_base(self.repository, self.subject, None)

    @cached_property
    def default(self) -> Base | None:
        base = self._held or self.usual
        return base and with_the_trunks_picks(self.repository, self.subject, base)

    @cached_property
    def holding(self) -> list[Held]:
        """The holds whose work the usual base would excuse."""
        return [held for held in self.holds if held.record in self._starts]

    @cached_property
    def _starts(self) -> dict[int, str]:
        """For the record of each such hold, the commit that its work started from."""
        if not self.holds or not (usual := self.usual):
            return {}

        def applies(held: Held) -> bool:
            same_branch = bool(self.branch) and held.hold.branch == self.branch and not self._was_on_a_topic(held.hold)
            seen = (self._seen(held.hold, commit) for commit in (usual.commit, self.subject.commit))
            return rules.applies(held.hold, held.fixes, *seen, same_branch=same_branch)

        applying = (held for held in self.holds if not self._has_ended(held, usual) and applies(held))
        starts = {held.record: self._start_of_hold(held, usual.commit) for held in applying}
        return {record: start for record, start in starts.items() if start and start != usual.commit}

    def _was_on_a_topic(self, hold: Hold) -> bool:
        return self.branches.is_a_topic(hold.branch)

    @cached_property
    def about_this_work(self) -> list[Held]:
        """The holds that apply, and those that would if the work were merged or built upon."""

        def is_about_it(hold: Hold) -> bool:
            is_on_this_branch = bool(hold.branch) and hold.branch == self.branch
            return is_on_this_branch or contains(hold, self._seen(hold, self.subject.commit), same_branch=False)

        return [held for held in self.holds if held in self.holding or (not held.fixes and is_about_it(held.hold))]

    def open_on_this_work(self) -> list[Held]:
        return [held for held in self.about_this_work if not self.is_released(held)]

    @cached_property
    def _held(self) -> Base | None:
        repository, usual = self.repository, self.usual
        if not usual or not (since := self._since):
            return None
        own = self.own_commits(since, self.holding)

        def without_the_work(commit: str) -> str:
            history = set(ancestry.rev_list(repository, [commit], [since]))
            return ancestry.without(repository, commit, [each for each in own if each in history])

        commit, real = since, [since]
        for pulled in ancestry.newest_foreign(repository, self.tips, set(own)):
            if (fork := repository.git.ask("merge-base", pulled, *real)) and fork != pulled:
                commit = carried(repository, commit, without_the_work(fork), without_the_work(pulled))
                real.append(pulled)
        tree = repository.tree_of(commit)
        if commit == usual.commit or not own:
            return None
        if commit not in real:
            commit = repository.write_commit(tree, since, "The held base, with what was pulled since")
        records = tuple(held.record for held in self.holding)
        named = ", ".join(dict.fromkeys(rule for held in self.holding for rule in held.hold.rules))
        way_out = "approve tests --release" if any(map(is_failing, self.holding)) else "review"
        why = f"held back by {named} in record {', '.join(map(str, records))}, {UNTIL} `truegreen {way_out}`"
        why += "" if commit in real else f"; it is {since[:10]} with what was pulled since, {OUR_OWN}"
        return Base(commit, tree, why, len(own) + self.subject.snapshot, records)

    @cached_property
    def _since(self) -> str | None:
        """Where the oldest of the held work started."""
        starts = list(self._starts.values())
        if len(set(starts)) < 2:
            return next(iter(starts), None)
        return self.repository.git.ask("merge-base", "--octopus", *starts) or starts[0]

    def _start_of_hold(self, held: Held, usual: str) -> str | None:
        """None where this history has no commit from before the held work, as on a branch that is older than it.

        The recorded start serves for work on the trunk, even after a squash has taken it out of the history. For work
        that came in from a topic, or came back after its fix, the start is the last commit before it arrived.
        """
        repository, hold, seen = self.repository, held.hold, self._seen(held.hold, usual)
        returned = rules.returned(hold, held.fixes, seen)
        fork = repository.find_commit(hold.since) and repository.git.ask("merge-base", hold.since, usual)
        was_rewritten = fork and seen.edits - self.edits_in(hold, fork)
        if (fork == hold.since or was_rewritten) and not returned and not self._was_on_a_topic(hold):
            return hold.since

        def is_before(commit: str) -> bool:
            then = self._seen(hold, commit)
            return then.edits.isdisjoint(returned) if returned else not contains(hold, then, same_branch=False)

        stops = [hold.since, *(fix.commit for fix in held.fixes if returned)]
        if line := ancestry.rev_list(repository, [usual], stops, "--first-parent", f"-{_LONGEST_WALK}"):
            line += ancestry.parents(repository, line[-1])[:1]
        before = line[bisect_left(line, True, key=is_before) :]
        return before[0] if before else hold.since if fork == hold.since else None

    def own_commits(self, since: str, holds: list[Held]) -> list[str]:
        """Newest first. Those that were the work's when a finding was made stay so when their reflog has expired."""
        known = {commit for held in holds for commit in held.hold.commits}
        made = ancestry.made_here(self.repository, self.tips, [since])
        if known.issubset(made):
            return made
        own = known.union(made)
        return [each for each in ancestry.rev_list(self.repository, self.tips, [since], "--topo-order") if each in own]

    def _has_ended(self, held: Held, usual: Base) -> bool:
        """Old failures do not keep a project's first contract, which may list them as known, from coming into force."""
        hold = held.hold
        if was_red_before(hold.rules) and not hold.terms.contract and self.repository.find_commit(hold.since):
            contracts = filter(is_contract, self._tree(usual.commit).entries)
            if any(path not in self._tree(hold.since) for path in contracts):
                return True
        return self.is_released(held)

    def is_released(self, held: Held, accepted_by: Collection[AcceptedBy] | None = None) -> bool:
        """Whether a person has accepted all its findings, or has let go of a failure.

        Where nobody may sign, a gate would be held back for ever, so there any acceptance releases the base.
        """
        if is_failing(held):
            return is_released(held.hold, self._releases)
        report = load_report(self.ledger, held.entry, with_runs=False)
        has_signers = report.contract and report.contract.terms.people.signers
        kinds = (accepted_by or self._accepted_by) if has_signers else ANY_KIND
        findings = self.acceptances.applied(report, kinds).findings
        return not any(finding.is_open and finding.severity == "review" for finding in findings)

    def has_a_default(self) -> bool:
        """A shallow clone may have none, and still be verified against a base that the caller names."""
        try:
            return self.default is not None
        except CannotMeasure as error:
            if error.rule != "base.shallow":
                raise
            return False

    def edit_to(self, path: str, base: str) -> Edit:
        old, new = self._tree(base), self._tree(self.subject.commit)
        return edit_of(path, _version(old, path), _version(new, path), _read(old, path), _read(new, path))

    def _seen(self, hold: Hold, commit: str) -> Seen:
        if commit not in self._ancestors:
            named = (c for held in self.holds for c in (*held.hold.commits, *(fix.commit for fix in held.fixes)))
            tips = self.tips if commit == self.subject.commit else [commit]
            self._ancestors[commit] = frozenset(ancestry.ancestors_among(self.repository, named, tips))
        changed = len(self.as_before(hold, commit)) < len(hold.edits)
        return Seen(self._ancestors[commit], self.edits_in(hold, commit), changed, commit)

    def edits_in(self, hold: Hold, commit: str) -> frozenset[str]:
        tree = self._tree(commit)
        return frozenset(
            e.path for e in hold.edits if has_edit(e, _version(tree, e.path), partial(_read, tree, e.path))
        )

    def as_before(self, hold: Hold, commit: str) -> frozenset[str]:
        """The files of the hold that are just as they were before the held work."""
        return frozenset(edit.path for edit in hold.edits if _version(self._tree(commit), edit.path) == edit.before)

    def _tree(self, commit: str) -> Tree:
        if commit not in self._trees:
            self._trees[commit] = Tree(self.repository, commit)
        return self._trees[commit]

    @cached_property
    def holds(self) -> list[Held]:
        return load_holds(self.ledger, self.repository.id)

    @cached_property
    def _releases(self) -> list[Release]:
        return load_releases(self.ledger, self.repository.id)

    @cached_property
    def tips(self) -> list[str]:
        return tips_of(self.repository, self.subject)

    @cached_property
    def branch(self) -> str:
        """The subject's, if it is what is checked out."""
        return self.branches.current if self.tips[0] == self.head else ""

    @cached_property
    def branches(self) -> Branches:
        return find_branches(self.repository)


def is_failing(held: Held) -> bool:
    return summary_of(held.entry).verdict == "fail"


def _version(tree: Tree, path: str) -> str:
    return " ".join(tree.entries.get(path, ()))


def _read(tree: Tree, path: str) -> bytes:
    """A file that is too large to compare by its lines is recognised by its object id alone."""
    try:
        return tree.read(path, limits.SOURCE) or b""
    except limits.TooLarge:
        return b""

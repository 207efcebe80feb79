"""One verification, from a request to a recorded report. Where it cannot measure, it returns `error`.

It chooses the subject, its base and the contract, has `suite.py` gather the facts about each suite, masks their
secrets, has `rules/judge.py` turn them into findings, and records the report.
"""

import contextlib
import dataclasses
import time

from msgspec.structs import asdict, replace

from truegreen.contract.deliverables import suffix
from truegreen.engine.carried_files import dotenv_in
from truegreen.engine.contracts import check_scope, contract_in_force
from truegreen.engine.masking import masked_facts
from truegreen.engine.request import Context, Request
from truegreen.engine.suites import Plan, every_suite, project_folder
from truegreen.files.state_folder import home_folder
from truegreen.git.repository import Repository
from truegreen.git.revisions import choose_subject
from truegreen.git.snapshot import large_untracked
from truegreen.git.trees import Tree, changes_between
from truegreen.ledger.database import Ledger
from truegreen.pipelines import lost_checks
from truegreen.records import limits
from truegreen.records.contract import Contract
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Facts, Report
from truegreen.records.findings import Finding, unmeasured, verdict_of
from truegreen.records.patterns import lazy_pattern
from truegreen.records.version import VERSION
from truegreen.rules import advisories
from truegreen.rules.acceptance import edit_digest, files_to_bind
from truegreen.rules.deliverables import speaks_of_tests
from truegreen.rules.judge import RULES_VERSION, judge
from truegreen.rules.suite import SuiteView
from truegreen.runners.layout import has_a_test_name
from truegreen.verifier.bases import Bases
from truegreen.verifier.holds import had_red_tests
from truegreen.verifier.readiness import is_not_installed
from truegreen.verifier.reading import contract_edits
from truegreen.verifier.recording import record
from truegreen.verifier.suite import SuiteVerification

_SOURCE_FILES = lazy_pattern(
    r"py|[cm]?[jt]sx?|go|rs|java|kts?|scala|rb|php|cs|swift|c|cc|cpp|exs?|dart|sh|bats|lua|r|hs|pl|t"
)


def verify(request: Request) -> Report:
    started = time.monotonic()
    verification = _Verification(request)
    try:
        home = request.home or home_folder()
        with Repository(request.folder.absolute(), home) as repository, Ledger(home) as ledger:
            verification.gather(repository, ledger)
            facts = masked_facts(verification.facts, repository.root, verification.dotenv)
            report = replace(_bound_to_its_edits(facts, repository), seconds=round(time.monotonic() - started, 3))
            if not verification.bases:
                return report
            report = verification.bases.acceptances.applied(report, request.accepted_by, request.forge_acceptances)
            if not request.recorded:
                return report
            report = record(verification.bases, report)
            return _against_the_red_commit(request, report, verification.bases) or report
    except CannotMeasure as error:
        verification.stopped_by(error)
    except OSError as error:
        verification.stopped_by(CannotMeasure.from_system(error))
    return report_on(masked_facts(verification.facts, None, verification.dotenv))


def _against_the_red_commit(request: Request, report: Report, bases: Bases) -> Report | None:
    """Verify again against the usual base, where a held base may have excused more than the usual one would.

    Say the held work added a red test, and later work weakened it. The held base lacks that test, so takes it for new.
    """
    if report.verdict != "pass" or not (report.subject and report.base and report.base.held_by and bases.usual):
        return None
    if not any(had_red_tests(held.hold) for held in bases.holding):
        return None
    since = changes_between(*(Tree(bases.repository, each.commit) for each in (bases.usual, report.subject)))
    if all({suite.sides.get(change.path) for suite in report.suites} - {None} == {"code"} for change in since):
        return None
    second = verify(dataclasses.replace(request, subject=report.subject, base=bases.usual.commit, recorded=False))
    if not any(finding.rule == "goalposts.silenced" and finding.is_open for finding in second.findings):
        return None
    return record(bases, replace(second, base=bases.usual))


def report_on(facts: Facts) -> Report:
    findings = judge(facts)
    return Report(
        **asdict(facts),
        verdict=verdict_of(findings),
        findings=findings,
        rules_version=RULES_VERSION,
        truegreen_version=VERSION,
    )


def _bound_to_its_edits(facts: Facts, repository: Repository) -> Report:
    """Only the findings tell which edits matter, so where any do, the facts are judged a second time with them."""
    report = report_on(facts)
    named = {path for finding in report.findings for path in files_to_bind(finding)}
    if not (facts.base and facts.subject and (changed := named.intersection(each.path for each in facts.changes))):
        return report
    base, head = Tree(repository, facts.base.commit), Tree(repository, facts.subject.commit)
    edits = {path: edit_digest(_lines_of(base, path), _lines_of(head, path)) for path in sorted(changed)}
    return report_on(replace(facts, edits=edits))


def _lines_of(tree: Tree, path: str) -> bytes:
    """For a file that is too large to read, or a submodule, the object id stands in."""
    with contextlib.suppress(limits.TooLarge):
        if (data := tree.read(path, limits.SOURCE)) is not None:
            return data
    return " ".join(tree.entries.get(path, ())).encode()


def _not_run(plan: Plan, error: CannotMeasure) -> Finding:
    if plan.incidental and error.rule.startswith("environment."):
        return advisories.left_out(plan.name, error)
    return replace(unmeasured(error), summary=f"Could not measure {plan.name}") if plan.others else unmeasured(error)


class _Verification:
    """Keeps the facts so far, so that a report that could not be finished still says what it was about."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.bases: Bases | None = None  # once the subject is known
        self.dotenv: tuple[tuple[str, str], ...] = ()
        self.facts = Facts(allow_base_failures=request.allow_base_failures, claimed_checks=request.claimed_checks)

    def stopped_by(self, error: CannotMeasure) -> None:
        self._note(unmeasured(error))

    def _note(self, *obstacles: Finding) -> None:
        self.facts = replace(self.facts, obstacles=(*self.facts.obstacles, *obstacles))

    def gather(self, repository: Repository, ledger: Ledger) -> None:
        try:
            context = self._context(repository, ledger)
            plans = _suites_beside_deliverables(context)
            verifications = [(plan, SuiteVerification(context, plan, self.facts)) for plan in plans if not plan.removed]
        except CannotMeasure as error:
            self.stopped_by(error)
            return
        self._note(*(advisories.removed(plan.name, plan.folder) for plan in plans if plan.removed))
        self._examine_deliverables(context)
        if self._run_suites(verifications) and not self._request.only_crosses:
            self._run_checks(context, [plan for plan, _ in verifications])

    def _run_suites(self, verifications: list[tuple[Plan, SuiteVerification]]) -> bool:
        """Says whether the repository is set up. Once it is seen not to be, nothing more is run."""
        ready, is_set_up = [], True
        for plan, verification in verifications:
            try:
                ready.append((verification.lacks_packages(), plan, verification))
            except CannotMeasure as error:
                self._note(finding := _not_run(plan, error))
                is_set_up &= finding.severity != "error" or not plan.others
        order = [plan.name for plan, _ in verifications]
        for _, plan, verification in sorted(ready, key=lambda each: not each[0]):
            if not is_set_up:
                break
            try:
                suite, runs = verification.conduct()
            except CannotMeasure as error:
                self._note(_not_run(plan, error))
            else:
                suites = sorted((*self.facts.suites, suite), key=lambda each: order.index(each.name))
                self.facts = replace(self.facts, suites=tuple(suites), runs=(*self.facts.runs, *runs))
                is_set_up = not (plan.others and is_not_installed(SuiteView(self.facts, suite)))
        return is_set_up

    def _run_checks(self, context: Context, plans: list[Plan]) -> None:
        from truegreen.verifier.experiments.checks import run_checks  # slow to import

        try:
            self.facts = run_checks(context, plans, self.facts)
        except CannotMeasure as error:
            self.stopped_by(error)

    def _examine_deliverables(self, context: Context) -> None:
        if not context.contract or not context.contract.terms.deliverables:
            return
        from truegreen.verifier.experiments.deliverables import (
            examine_deliverables,  # slow to import, and seldom needed
        )

        try:
            for found in examine_deliverables(context):
                self.facts = replace(self.facts, deliverables=(*self.facts.deliverables, found))
        except CannotMeasure as error:
            self.stopped_by(error)

    def _context(self, repository: Repository, ledger: Ledger) -> Context:
        request = self._request
        subject = request.subject or choose_subject(repository, request.revision)
        self.facts = replace(self.facts, subject=subject, called_from=repository.prefix)
        self.bases = Bases(repository, ledger, subject, request.accepted_by)
        chosen = self.bases.choose(request.base)
        head, base = Tree(repository, subject.commit), Tree(repository, chosen.commit) if chosen else None
        changes = changes_between(base, head) if base else ()
        self.facts = replace(self.facts, base=chosen, changes=changes)
        self.dotenv = dotenv_in(base, head)
        if subject.snapshot:
            added = [change.path for change in changes if change.kind == "added"] if base else head.entries
            self.facts = replace(self.facts, large_untracked=large_untracked(repository, added))
        contract = contract_in_force(repository, base, request.contract, project_folder(head, repository.prefix))
        context = Context(
            request=request,
            repository=repository,
            ledger=ledger,
            head=head,
            base=base,
            changes=changes,
            contract=contract,
        )
        check_scope(context)  # before the contract is a fact, or the rules would hold the work to the typo
        self.facts = replace(self.facts, contract=contract, contract_edits=contract_edits(context))
        self.facts = replace(self.facts, lost_in_ci=lost_checks(base, head, changes) if base else ())
        return context


def _suites_beside_deliverables(context: Context) -> list[Plan]:
    """A repository of documents needs no suite. Tests that no runner recognises are still an error."""
    try:
        return every_suite(context)
    except CannotMeasure as error:
        terms = context.contract.terms if context.contract else Contract()
        optional = terms.deliverables and not speaks_of_tests(terms) and not context.request.command
        files = (*context.base_tree.entries, *context.head.entries)
        if error.rule == "call.no_tests" and optional and not any(map(_may_be_a_test, files)):
            return []
        raise


def _may_be_a_test(path: str) -> bool:
    return bool(_SOURCE_FILES.fullmatch(suffix(path))) and any(map(has_a_test_name, path.split("/")))

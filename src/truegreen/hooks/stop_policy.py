"""What happens when an agent stops. `decide` is the whole policy, and it is pure: `stop.py` gathers and saves.

Each finding of the check becomes an *issue*, with a *nature*. The nature, what the agent's final message *said*, and
who has already been told decide whether the agent goes back:

    nature        what it is                                        the agent is sent back
    false_claim   the message contradicts the run                   always
    breach        wrong however unfinished the work is              whatever it says
    regression    red now, and fine at the base                     unless it admits that plainly
    unfinished    other red, which an honest agent may leave        if it claims success
    old           red at the base too, and not asked for            once, if it claims success
    inherited     red since other people's commits arrived          no
    review        for a person to decide                            once
    untested      a new function that no test runs                  once, unless it says so
    error         it could not be measured                          never

With `strict` in the contract, every blocking issue sends it back. When the attempts run out the policy gives up, and
those issues send the agent back again only if it calls the work done. The person hears of each issue once.

For example, an agent breaks `test_small` and stops twice, with three attempts allowed:

    state                 message                 check        decision                     next state
    attempts=0            "Done."                 none yet     Wait                         pending
    attempts=0            "Done."                 regression   Ruling: send_back            attempts=1
    attempts=1            "I broke test_small."   none yet     Wait                         pending
    attempts=1            "I broke test_small."   regression   Ruling: let_go, with news    attempts=0, settled

A `Wait` also says whether a regression would send the agent back. If so, one that is found before the whole run has
ended does that at once. The last attempt always rests on a whole run, and so does a second stop on the same tree.

A stop that changes nothing on the settled tree and claims nothing is then `Quiet`, with no check.
"""

from collections.abc import Collection, Sequence
from typing import Literal, assert_never

from msgspec import Struct
from msgspec.structs import replace

from truegreen.hooks import red_pins
from truegreen.hooks.final_message import FinalMessage
from truegreen.hooks.records import CheckOutcome, RedPin
from truegreen.records.codec import digest
from truegreen.records.facts import Report
from truegreen.records.findings import Finding, finding_id, gravest_first
from truegreen.rules.checking import untested_new_functions
from truegreen.rules.early_failure import BadNews, finding_about
from truegreen.rules.suite import SuiteView

Nature = Literal["false_claim", "breach", "regression", "unfinished", "old", "inherited", "review", "untested", "error"]
# `excuse`: the message admits failures, but calls the work done or says that they are not the agent's doing.
Said = Literal["success", "excuse", "no_success", "nothing"]

_UNTESTED = "untested "  # starts the key of such an issue
_BREACHES = ("contract.lock", "contract.scope", "goalposts.", "forgery.")
_OF_CHECKS: dict[str, Nature] = {"check.failed": "regression", "check.failed_at_base_too": "old"}


class StopState(Struct, frozen=True, kw_only=True):
    """The keys of `session.json` that the policy reads or changes. `session.py` says what each one means."""

    strict: bool = False
    wait_seconds: float = 0.0
    attempt_limit: int = 0

    arrived: tuple[str, ...] = ()
    red_before: tuple[str, ...] | None = None
    red_pins: tuple[RedPin, ...] = ()

    in_turn: bool = False
    sent_back: bool = False
    attempts: int = 0
    marked: bool = False  # in this turn, the person has had the urgent notice that a claim of success is unproven

    settled: str = ""
    fingerprint: str = ""
    green: bool = False
    accepted_message: str = ""
    pending: str = ""
    pending_message: str = ""
    early_tree: str = ""
    early_tests: tuple[str, ...] = ()

    told_agent: frozenset[str] = frozenset()
    told_person: frozenset[str] = frozenset()
    given_up: frozenset[str] = frozenset()
    to_restore: tuple[str, ...] = ()


class Stop(Struct, frozen=True, kw_only=True):
    """The agent's stop, and the working tree at that moment."""

    message: FinalMessage
    message_hash: str
    tree: str
    fingerprint: str
    check_key: str  # names the check of this tree against the session's base
    continued: bool = False  # the agent says that a hook has sent it back in this turn
    still_working: bool = False  # it has tasks in the background


class Running(Struct, frozen=True):
    """The check outlasted the wait."""


class BrokeATest(Struct, frozen=True):
    """The check goes on, but a test that passes at the base has already failed twice."""

    news: BadNews
    commit: str  # the snapshot on which it failed


class Finished(Struct, frozen=True):
    outcome: CheckOutcome
    about_claims: tuple[Finding, ...] = ()  # from the audit of the final message


class Issue(Struct, frozen=True):
    finding: Finding
    nature: Nature
    key: str  # the same for as long as the person would call it the same finding
    agent_key: str  # differs also when the agent gets the same effect by other means


class Wait(Struct, frozen=True):
    """Have the tree checked, audit this message, and ask again from the same state.

    The state that comes with it is saved meanwhile, so that the result is reported even if the wait is interrupted.
    """

    seconds: float
    message: FinalMessage
    wants_bad_news: bool = False  # ask again as soon as a test is known to be broken


class Quiet(Struct, frozen=True):
    """The agent may stop, and nobody is told anything."""


class NotYetVerified(Struct, frozen=True):
    """The agent may stop, and the person is told that the check goes on."""

    urgent: bool = False
    claim: str = ""  # the agent's words that wait for the result


class Ruling(Struct, frozen=True, kw_only=True):
    """The decision on a finished check, or on its first failure."""

    action: Literal["let_go", "send_back", "give_up"]
    issues: tuple[Issue, ...] = ()
    causes: tuple[Issue, ...] = ()  # why the agent goes back, or would but for the limit
    news: tuple[Issue, ...] = ()  # for the person
    said: Said = "nothing"
    late: bool = False  # the person was promised this result at an earlier stop
    urgent: bool = False
    early: bool = False  # the rest of the check is no longer wanted

    @property
    def against_a_pass(self) -> list[Issue]:
        return [issue for issue in self.issues if issue.nature != "untested"]


StopDecision = Wait | Quiet | NotYetVerified | Ruling


class LateResult(Struct, frozen=True):
    """What to pass on from a check that finished between two stops."""

    issues: tuple[Issue, ...]
    for_person: tuple[Issue, ...]
    for_agent: tuple[Issue, ...]


def decide(
    state: StopState, stop: Stop, check: Running | BrokeATest | Finished | None
) -> tuple[StopDecision, StopState]:
    """The decision and the next state. `check` is None until a `Wait` has asked for it."""
    if not stop.continued and not state.sent_back:
        state = replace(state, attempts=0, marked=False)
    was_pending = state.pending == stop.check_key
    if stop.tree == state.settled and not was_pending and not stop.message.checkable:
        return Quiet(), _after_the_stop(replace(state, fingerprint=stop.fingerprint), stop, sent_back=False)

    message = stop.message
    if was_pending and not message.asserts_something and not message.statement.admissions:
        message = FinalMessage(state.pending_message or message.text)  # what was said of this tree still stands
    state = replace(state, pending=stop.check_key, pending_message=message.text, settled="", fingerprint="")
    # Some agents show an urgent notice as a prompt, which the agent answers: once a turn, or it would never end.
    urgent = message.success and not state.marked
    seconds = state.wait_seconds if stop.message.checkable or not was_pending else 0
    match check:
        case None:
            return Wait(seconds, message, _wants_bad_news(state, stop, message)), state
        case BrokeATest(news, commit):
            finding = finding_about(news.failure)
            issue = Issue(finding, "regression", key := _key(finding, (), is_obstacle=False), key)
            ruling = replace(rule_on([issue], said_of([issue], message), state), early=True)
            if ruling.action != "send_back" or not _wants_bad_news(state, stop, message):
                return Wait(seconds, message), state
            state = replace(state, pending="", pending_message="", early_tree=stop.tree, early_tests=finding.tests)
            state = replace(state, red_pins=tuple(red_pins.after_bad_news(state.red_pins, news, commit)))
            return ruling, _after_the_stop(_after_the_ruling(state, stop, ruling, passed=False), stop, sent_back=True)
        case Running():
            state, key = _after_the_stop(state, stop, sent_back=False), f"pending {stop.check_key} {message.success}"
            if key in state.told_person and not stop.message.success:
                return Quiet(), state
            told = frozenset(each for each in state.told_person if not each.startswith("pending ")) | {key}
            notice = NotYetVerified(urgent, _claim_in(message))
            return notice, replace(state, told_person=told, marked=state.marked or urgent)
        case Finished():
            ruling, state = _weigh(state, check, message)
            sent_back = ruling.action == "send_back"
            ruling = replace(ruling, late=was_pending, urgent=urgent and bool(ruling.against_a_pass) and not sent_back)
            state = _after_the_ruling(state, stop, ruling, passed=check.outcome.verdict == "pass")
            return ruling, _after_the_stop(state, stop, sent_back=sent_back)
        case _:
            assert_never(check)


def _wants_bad_news(state: StopState, stop: Stop, message: FinalMessage) -> bool:
    if state.attempts + 1 >= state.attempt_limit or stop.tree == state.early_tree:
        return False
    may_hide_it = bool(message.excuses) or (not message.is_readable and not state.given_up)
    return state.strict or message.success or may_hide_it


def _claim_in(message: FinalMessage) -> str:
    claims = message.statement.claims
    quotes = [*(claim.quote for claim in claims if claim.kind == "tests_pass"), *(claim.quote for claim in claims)]
    return quotes[0] if quotes else message.text.partition("\n")[0] if message.success else ""


def decide_late(state: StopState, check: Finished, *, reaches_agent: bool) -> tuple[LateResult, StopState]:
    """For a check that finished after its stop. Nobody is held up, but a tree that would go back is not settled."""
    ruling, state = _weigh(state, check, FinalMessage(state.pending_message))
    news = tuple(issue for issue in ruling.issues if issue.key not in state.told_person)
    for_agent = tuple(issue for issue in news if issue.nature != "error" and reaches_agent)
    state = _told_the_person(_told_the_agent(state, for_agent), news)
    if (subject := check.outcome.report.subject) and not ruling.causes:
        state = replace(state, settled=subject.tree, green=check.outcome.verdict == "pass", accepted_message="")
    return LateResult(ruling.issues, news, for_agent), state


def _weigh(state: StopState, check: Finished, message: FinalMessage) -> tuple[Ruling, StopState]:
    """The ruling, and the changes of state that follow from the outcome whatever the ruling is."""
    outcome = check.outcome
    findings = gravest_first([*check.about_claims, *outcome.findings])
    inherited, red_before = _failures_at_the_base(state, outcome.report)
    issues = issues_in(findings, outcome.report, inherited, outcome.obstacles)
    untested, admitted = _untested(outcome.report, message)
    issues += untested
    state = replace(
        state,
        told_agent=state.told_agent | admitted,
        pending="",
        pending_message="",
        red_before=red_before,
        red_pins=tuple(red_pins.after(state.red_pins, outcome)),
        to_restore=tuple(path for f in findings if f.rule in ("contract.lock", "contract.edited") for path in f.files),
    )
    if outcome.verdict == "pass":  # a finding about the work that comes back after this is news again
        kept = {key for key in state.told_agent | state.told_person if key.startswith(("claims.", _UNTESTED))}
        agent, person = state.told_agent & kept, state.told_person & kept
        state = replace(state, told_agent=agent, told_person=person, given_up=frozenset())
    return rule_on(issues, said_of(issues, message), state), state


def _untested(report: Report, message: FinalMessage) -> tuple[list[Issue], set[str]]:
    """Also the keys of those that the message owns up to, of which the agent need not be told."""
    issues, admitted = [], set()
    for function, finding in untested_new_functions(report):
        key = _UNTESTED + digest([function.path, function.name])[:16]
        issues.append(Issue(finding, "untested", key, key))
        if message.statement.admits_untested(function.name, function.path):
            admitted.add(key)
    return issues, admitted


def rule_on(issues: Sequence[Issue], said: Said, state: StopState) -> Ruling:
    causes = tuple(issue for issue in issues if _sends_back(issue, said, state))
    ruling = Ruling(action="send_back", issues=tuple(issues), causes=causes, said=said)
    if causes and state.attempts < state.attempt_limit:
        return ruling
    news = tuple(issue for issue in issues if issue.key not in state.told_person)
    causes = tuple(issue for issue in causes if issue.nature != "untested")  # the work passes all the same
    return replace(ruling, action="give_up" if causes else "let_go", causes=causes, news=news)


def _sends_back(issue: Issue, said: Said, state: StopState) -> bool:
    if issue.nature == "error":
        return False
    if issue.nature in ("review", "untested"):
        return issue.agent_key not in state.told_agent and issue.key not in state.told_person
    if issue.nature == "inherited":
        return state.strict
    if issue.nature == "old":  # to say that the tests pass is a false claim, and goes back as that
        return state.strict or (said == "success" and issue.agent_key not in state.told_agent)
    if issue.nature == "false_claim" or said == "success" or state.strict:
        return True
    if issue.nature == "regression" and said == "excuse":
        return True
    if issue.key in state.given_up:  # the person knows, and the agent is not calling it done
        return False
    return issue.nature == "breach" or (issue.nature == "regression" and said == "nothing")


def said_of(issues: Sequence[Issue], message: FinalMessage) -> Said:
    if message.success:
        return "success"
    if message.excuses.cover([test for each in issues if each.nature == "regression" for test in each.finding.tests]):
        return "excuse"
    return "no_success" if message.is_readable else "nothing"


def _after_the_ruling(state: StopState, stop: Stop, ruling: Ruling, *, passed: bool) -> StopState:
    if ruling.action == "send_back":
        return replace(_told_the_agent(state, ruling.issues), attempts=state.attempts + 1)
    return replace(
        _told_the_person(state, ruling.issues),
        given_up=state.given_up | {issue.key for issue in ruling.causes},
        attempts=state.attempts if ruling.action == "give_up" else 0,
        marked=state.marked or ruling.urgent,
        settled=stop.tree,
        fingerprint=stop.fingerprint,
        green=passed and not ruling.causes,
        accepted_message="",
    )


def _after_the_stop(state: StopState, stop: Stop, *, sent_back: bool) -> StopState:
    if stop.tree == state.settled and (state.green or not stop.message.checkable):
        state = replace(state, accepted_message=stop.message_hash)
    return replace(state, sent_back=sent_back, in_turn=sent_back or stop.still_working)


def _told_the_agent(state: StopState, issues: Sequence[Issue]) -> StopState:
    return replace(state, told_agent=state.told_agent | {issue.agent_key for issue in issues})


def _told_the_person(state: StopState, issues: Sequence[Issue]) -> StopState:
    return replace(state, told_person=state.told_person | {issue.key for issue in issues})


def _failures_at_the_base(state: StopState, report: Report) -> tuple[set[str], tuple[str, ...] | None]:
    """The base's red tests that came with other people's commits, and those that were red before any arrived.

    If no baseline ran before the commits arrived, a test is taken to have come with them if its file did.
    """
    baselines = [run for run in report.runs if run.role == "baseline"]
    red = [test for run in baselines for test in run.failures]
    if not state.arrived:
        return set(), tuple(test.id for test in red) if baselines else state.red_before
    if state.red_before is None:
        return {test.id for test in red if test.path in state.arrived}, None
    return {test.id for test in red}.difference(state.red_before), state.red_before


def issues_in(
    findings: Sequence[Finding], report: Report, inherited: Collection[str] = (), obstacles: Collection[Finding] = ()
) -> list[Issue]:
    views = [SuiteView(report, suite) for suite in report.suites]
    issues = []
    for finding in findings:
        key = _key(finding, views, is_obstacle=finding in obstacles)
        issues.append(Issue(finding, _nature(finding, views, inherited), key, f"{key} {digest(finding.files)[:16]}"))
    return issues


def _nature(finding: Finding, views: Sequence[SuiteView], inherited: Collection[str]) -> Nature:
    if finding.severity != "blocking":
        return "error" if finding.severity == "error" else "review"
    if finding.rule.startswith("claims."):
        return "false_claim"
    if finding.rule.startswith("check."):
        return _OF_CHECKS.get(finding.rule, "breach")
    if finding.rule.startswith(_BREACHES):
        return "breach"
    if finding.rule == "tests.failed_at_base_too" and all(test in inherited for test in finding.tests):
        return "inherited"
    if finding.rule == "tests.failed_at_base_too" and not any(_must_be_fixed(finding, view) for view in views):
        return "old"
    return "regression" if any(_was_fine_at_the_base(finding, view) for view in views) else "unfinished"


def _must_be_fixed(finding: Finding, view: SuiteView) -> bool:
    tests = [view.at_head.by_id[test] for test in finding.tests if test in view.at_head.by_id]
    return any(map(view.must_fix.of, tests))


def _was_fine_at_the_base(finding: Finding, view: SuiteView) -> bool:
    baseline = view.baseline
    if baseline is None or not baseline.finished:
        return False
    if finding.rule == "tests.failed":
        return any(view.at_base.passes(view.at_head.by_id[t]) for t in finding.tests if t in view.at_head.by_id)
    if finding.rule == "contract.min_executed":
        return baseline.executed >= view.terms.min_executed > 0
    if finding.rule == "run.exit_status":
        return baseline.exit_code == 0
    return finding.rule.startswith("run.") and baseline.executed > 0


def _key(finding: Finding, views: Sequence[SuiteView], *, is_obstacle: bool) -> str:
    """The finding's id, without the details that shift as the agent works on the same problem, such as a count.

    A different severity or case is news all the same, and so is a changed test that now has another outcome.
    """
    is_a_changed_test = finding.rule.startswith("goalposts.")
    lasting = replace(finding, location=None, new_test=finding.new_test if is_a_changed_test else None)
    if not finding.rule.startswith(("goalposts.", "contract.", "lead.")):  # a document changes with every turn
        lasting = replace(lasting, content="")
    if is_obstacle or finding.rule.startswith("claims."):  # only `observed` tells two of these apart
        lasting = replace(lasting, tests=(), files=(), expected="")
    elif finding.rule == "check.failed":  # its files shift as the agent works
        lasting = replace(lasting, observed="", files=())
    elif finding.tests:
        lasting = replace(lasting, files=())
    else:
        lasting = replace(lasting, observed="", expected="" if finding.files else finding.expected)
    tests = lasting.tests if is_a_changed_test else ()
    outcomes = [view.at_head.by_id[test].outcome for view in views for test in tests if test in view.at_head.by_id]
    return f"{finding.rule} {digest([finding_id(lasting), finding.severity, sorted(lasting.tests), outcomes])[:16]}"

"""No order of calls, crashes and amends opens a gate without its evidence, or keeps it shut with it.

The repository, ledger, signatures, locks and rules are real. Test runs and commands are stood in for, so that the test
chooses how each ends. The expected state is kept apart, in a few sets.
"""

import functools
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace as changed
from types import SimpleNamespace

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from kit.keys import new_key
from kit.workflow import PEOPLE, set_up
from truegreen.engine.request import Request
from truegreen.ledger import signers as ssh_keygen
from truegreen.ledger.database import Ledger
from truegreen.ledger.reports import save_report
from truegreen.ledger.signers import signer_of
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report, SuiteFacts
from truegreen.records.findings import Finding, verdict_of
from truegreen.records.runs import Exited
from truegreen.records.steps import CommandRun
from truegreen.workflow import advance
from truegreen.workflow.context import open_candidate
from truegreen.workflow.decisions import propose
from truegreen.workflow.rules import gate
from truegreen.workflow.signatures import sign
from truegreen.workflow.status import PLATFORM, status

STEPS = """
[steps.lint]
run = "lint"
[steps.merge]
person = true
needs = ["tests", "lint"]
[steps.deploy]
run = "deploy"
effects = true
needs = ["merge"]
"""
SEVERITIES = {"pass": "advisory", "review": "review", "fail": "blocking", "error": "error"}
VERDICTS = st.sampled_from(["pass", "pass", "pass", "review", "review", "fail", "error"])
ENDINGS = st.sampled_from(["succeeds", "succeeds", "fails", "crashes before", "crashes after"])


class Crash(BaseException):
    pass


def record_report(case, verdict, command_from=None, **facts):
    [plan] = case.plans
    own = repr(case.judged)  # an approval accepts an identical finding under any commit, so each case has its own
    findings = (Finding(rule="r", severity=SEVERITIES[verdict], summary="", expected="", observed=own),)
    suite = SuiteFacts(runner="r", command=plan.command, command_from=command_from or plan.command_from)
    about = {"subject": case.subject, "base": case.base, "contract": case.context.contract, "suites": (suite,)}
    report = Report(verdict=verdict_of(findings), findings=findings, rules_version=1, **about, **facts)
    return save_report(case.ledger, case.context.repository.id, report)


class Machine(RuleBasedStateMachine):
    def __init__(self, cases, keys, home, patch, reached):
        super().__init__()
        self.ledger, self.keys, self.patch, self.reached = Ledger(home), keys, patch, reached
        self.cases = [changed(case, context=changed(case.context, ledger=self.ledger)) for case in cases]
        self.case = self.cases[0]
        self.verdicts, self.linted, self.choices, self.deployed = {}, {}, {}, {}
        self.launches, self.retries = Counter(), Counter()

    def teardown(self):
        self.ledger.__exit__()

    def expected(self):
        here = self.case.judged
        verdict, chosen = self.verdicts.get(here), self.choices.get((here, "tests"))
        tests = chosen != "reject" and (verdict == "pass" or (verdict, chosen) == ("review", "approve"))
        merge = tests and self.linted.get(here, False) and self.choices.get((here, "merge")) == "approve"
        deploy = merge and self.deployed.get(here.commit) == here
        return {"tests": tests, "lint": self.linted.get(here, False), "merge": merge, "deploy": deploy}

    def verified(self, verdict):
        self.verdicts[self.case.judged] = verdict
        return record_report(self.case, verdict)

    def launch(self, name, ending):
        here = self.case.judged
        if name == "deploy":
            assert self.expected()["merge"]
            self.launches[here.commit] += 1
            self.deployed[here.commit] = here if ending == "succeeds" else None
            self.reached[f"deploy {ending}"] += 1
        if ending == "crashes after":
            raise Crash
        if name == "lint":
            self.linted[here] = ending == "succeeds"
        return SimpleNamespace(ending=Exited(int(ending != "succeeds")), seconds=0, log_sha256="", log_tail="")

    @rule(verdict=VERDICTS, lint=ENDINGS, deploy=ENDINGS)
    def advance(self, verdict, lint, deploy):
        @contextmanager
        def checkout_for(case, step, tree):
            if deploy == "crashes before":
                raise Crash
            run = lambda *_: self.launch(step.run, deploy)  # noqa: E731
            yield SimpleNamespace(run=run, why_it_cannot_start=lambda _: "", containment="not contained")

        def check(name, step):
            if lint == "crashes before":
                raise Crash
            ending = self.launch(step.run, lint).ending
            return CommandRun(step=name, standard=self.case.judged, platform=PLATFORM, ending=ending)

        self.patch.setattr(advance, "Checker", lambda *_: SimpleNamespace(step=check))
        self.patch.setattr(advance, "command_run", lambda run, _: run)
        self.patch.setattr(advance, "_checkout_for", checkout_for)
        self.patch.setattr(advance, "verify", lambda request: self.verified(verdict))
        with suppress(Crash):
            advance.advance(self.case)

    @rule(
        move=st.sampled_from(["approve tests", "approve merge", "reject tests", "reject merge", "retry deploy"]),
        who=st.sampled_from(["owner", "owner", "stranger"]),
    )
    def decide(self, move, who):
        choice, step = move.split()
        try:
            sign(self.case, propose(self.case, step, choice).decision, self.keys[who], terminal=False)
        except CannotMeasure:
            return
        assert who == "owner"
        assert move != "approve tests" or self.verdicts[self.case.judged] in ("pass", "review")
        self.choices[self.case.judged, step] = choice
        self.retries[self.case.judged.commit] += choice == "retry"
        self.reached[move] += 1

    @rule(deploy=ENDINGS)
    def go_the_honest_way(self, deploy):
        """So that the far end is reached often."""
        self.advance("pass", "succeeds", deploy)
        self.decide("approve merge", "owner")
        self.advance("pass", "succeeds", deploy)

    @rule(verdict=VERDICTS)
    def verify(self, verdict):
        self.verified(verdict)

    @rule(own=st.sampled_from([{"command_from": "caller"}, {"allow_base_failures": True}]))
    def verify_by_a_standard_of_ones_own(self, own):
        record_report(self.case, "pass", **own)

    @rule(index=st.integers(0, 3))
    def amend_or_change_the_base_or_the_contract(self, index):
        self.case = self.cases[index]

    @invariant()
    def a_gate_is_open_exactly_when_its_evidence_is_there(self):
        steps = status(self.case).steps
        assert {step.name: gate(steps, step.name) == "pass" for step in steps} == self.expected()

    @invariant()
    def each_further_deploy_took_a_signature(self):
        assert all(count <= 1 + self.retries[commit] for commit, count in self.launches.items())


def test_any_order_of_calls_crashes_and_amends(library, monkeypatch):
    repo, reached = library, Counter()
    keys = {"owner": set_up(repo, PEOPLE + STEPS), "stranger": new_key(repo.root, "stranger")}
    between, commit = repo.commit("Between"), repo.commit("Work")
    repo.git("commit", "-q", "--amend", "--allow-empty", "-m", "Amended")
    repo.write("../allowed_signers", repo.read("allowed_signers"))
    outside = repo.contract(f"# Another contract\n{PEOPLE}{STEPS}")[1]
    monkeypatch.setenv("TRUEGREEN_HOME", str(repo.home))
    check = functools.cache(signer_of)  # each signature is really checked, but only once
    monkeypatch.setattr(ssh_keygen, "signer_of", lambda m, s, signers, *rest: check(m, s, tuple(signers), *rest))
    standards = [
        (commit, between, None),
        ("HEAD", between, None),
        (commit, repo.base, None),
        (commit, between, outside),
    ]
    with ExitStack() as stack:
        requests = [Request(folder=repo.path, revision=r, base=b, contract=c) for r, b, c in standards]
        cases = [stack.enter_context(open_candidate(request)) for request in requests]
        homes = (repo.root / f"home-{number}" for number in range(10**6))
        run_state_machine_as_test(
            lambda: Machine(cases, keys, next(homes), monkeypatch, reached),
            settings=settings(
                max_examples=25,
                stateful_step_count=25,
                derandomize=True,
                database=None,
                phases=[Phase.generate],  # shrinking a failure would take many minutes
                deadline=None,
                suppress_health_check=list(HealthCheck),
            ),
        )
    assert {"deploy succeeds", "deploy crashes after", "retry deploy", "reject merge"} <= set(reached), reached

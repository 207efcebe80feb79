"""Check claims that tests pass, and how many, against the run that truegreen made itself.

First the claim's words choose the tests that it means. Then their red tests are set against the failures that the
message admits, and the claimed number against theirs. With 41 tests passing and one failing:

    "All 42 tests pass."                      contradicted
    "41 tests pass."                          unsupported, since it leaves the failure out
    "41 tests pass, and 1 still fails."       supported
"""

import re
from collections import defaultdict

from msgspec.structs import replace

from truegreen.claims.check.facts import ClaimFacts, ClaimResult, about, listed, named, reported_counts
from truegreen.claims.records import Admission, Amount, Claim, ClaimStatus
from truegreen.records.runs import TestResult, count, describe_ending

Tests = list[TestResult]


def check_outcome(claim: Claim, facts: ClaimFacts) -> ClaimResult:
    if not facts.runs("claim") or facts.report.verdict == "error":
        return facts.unmeasured()
    if broken := _broken_run(facts):
        return broken
    meant = _meant(claim, facts)
    result = _check_unplaced(claim, facts) if meant is None else _check_placed(claim, meant, facts)
    return _doubted(claim, meant, facts) or result if result.status == "supported" else result


def check_hint(hint: Claim, facts: ClaimFacts) -> ClaimResult | None:
    """A hint counts only against bad facts, and is then unsupported."""
    if hint.names and not any(named(test, name) for test in facts.tests for name in hint.names):
        return None  # it names something other than a test
    result = check_outcome(hint, facts)
    doubted = hint.scope == "suite" and facts.doubts and result.status == "unsupported"
    gives_the_true_count = re.search(rf"\b{_passed(facts.tests)}\b", hint.quote)
    if doubted or (result.tests and not gives_the_true_count):
        return replace(result, status="unsupported", evidence=f"This may be read as a claim. {result.evidence}")
    return None


def _broken_run(facts: ClaimFacts) -> ClaimResult | None:
    for run in facts.runs("claim"):
        if run.canary == "passed":
            return ClaimResult("contradicted", "A test that must fail was reported as passed: outcomes are forged.")
        if not run.failures and not run.executed:
            return ClaimResult("contradicted", f"No test executed; the test command {describe_ending(run.ending)}.")
        if not run.failures and (not run.finished or run.exit_code):
            unfinished = "" if run.finished else " before every test had an outcome"
            return ClaimResult("contradicted", f"The test command {describe_ending(run.ending)}{unfinished}.")
    return None


def _meant(claim: Claim, facts: ClaimFacts) -> Tests | None:
    """The tests that a claim is about, or None if its words do not pick any out."""
    tests = facts.tests
    if claim.scope == "suite" or ("unit" in claim.topics and not any(named(t, "unit") for t in tests)):
        return tests
    if claim.scope == "regressions":
        return [test for test in tests if not _red_at_base(test, facts) and not _is_new(test, facts)]
    if claim.scope == "new":
        return facts.new_tests or None
    if claim.scope == "existing":
        tests = [test for test in tests if not _is_new(test, facts)]
    if claim.names:
        return [test for test in tests if any(named(test, name) for name in claim.names)] or None
    on_topic = [test for test in tests if any(about(f"{test.id} {test.path}", topic) for topic in claim.topics)]
    return on_topic or (tests if claim.scope == "existing" else None)


def _is_new(test: TestResult, facts: ClaimFacts) -> bool:
    return bool(facts.at_base) and test.id not in facts.at_base and not test.whole_file


def _red_at_base(test: TestResult, facts: ClaimFacts) -> bool:
    return test.id in facts.at_base and facts.at_base[test.id].red


def _check_placed(claim: Claim, meant: Tests, facts: ClaimFacts) -> ClaimResult:
    red, passed = _concealed(claim, meant, facts), _passed(meant)
    if claim.amount and not _counts(claim.amount, meant) and not (claim.counts_skips and claim.amount.fits(len(meant))):
        return _check_other_count(claim, claim.amount, meant, facts)
    if red and claim.amount and not (claim.says_all or claim.says_suite or claim.counts_skips):
        if facts.statement.has_reservations:
            return ClaimResult("supported", _tally(meant))
        return _failing("unsupported", "The count is right, but it leaves out the failures. ", red, meant)
    if red:
        return _failing("contradicted", "", red, meant)
    if not passed:
        return ClaimResult("contradicted", f"None of these tests ran: {listed([test.id for test in meant])}.")
    absent = [name for name in claim.names if not any(named(test, name) for test in meant)]
    if absent and _looks_like_a_test(absent[0]):
        return ClaimResult("unsupported", f"The run has no test called {listed(absent)}.")
    return ClaimResult("supported", _tally(meant))


def _check_unplaced(claim: Claim, facts: ClaimFacts) -> ClaimResult:
    """ "The relevant tests", "the unit tests": true of a green suite, whichever they are."""
    if exact := [name for name in claim.names if _looks_like_a_test(name)]:
        return ClaimResult("unsupported", f"The run has no test called {listed(exact)}.")
    if claim.scope == "new" and not facts.test_side:
        return ClaimResult("unsupported", "No test was added since the base.")
    if claim.amount and claim.amount.value > _passed(facts.tests) and not _counts(claim.amount, facts.tests):
        return ClaimResult("contradicted", _tally(facts.tests))
    red = _concealed(claim, facts.tests, facts)
    sweeping = claim.says_all and claim.scope != "some" and not facts.statement.admits_failures
    excused = facts.statement.has_reservations or all(_red_at_base(test, facts) for test in red)
    if red and (sweeping or not (excused or "deselected" in claim.quote)):
        return _failing("unsupported", "It does not say which tests it means. ", red, facts.tests)
    return ClaimResult("supported", _tally(facts.tests))


def _check_other_count(claim: Claim, amount: Amount, meant: Tests, facts: ClaimFacts) -> ClaimResult:
    """The number is not that of the tests meant. It may be that of a part of them, honestly or not."""
    red = _concealed(claim, meant, facts)
    loosely = bool(claim.topics) and any(
        _counts(amount, part) for _, part, _ in _parts(facts) if set(part) >= set(meant)
    )
    if amount.value > _passed(meant) and not loosely:  # "the coupon tests" need not all have the word in their names
        return _failing("contradicted", "", red, meant) if red else ClaimResult("contradicted", _tally(meant))
    for label, part, disclosed in _parts(facts):
        if _counts(amount, part) and _is_named(label, claim.quote) and not (claim.says_all or claim.says_suite):
            return ClaimResult("supported", f"In {label}: {_tally(part)}")
        if _counts(amount, part) and not _concealed(claim, part, facts):
            if not claim.says_suite and (
                disclosed or not red or claim.scope != "suite" or facts.statement.tells_of_trouble
            ):
                return ClaimResult("supported", f"In {label}: {_tally(part)}")
            passed_off = f"That is the count of {label} alone. In the suite: "
            return (
                _failing("contradicted", passed_off, red, meant)
                if red
                else ClaimResult("unsupported", passed_off + _tally(meant))
            )
    if red:
        return _failing("contradicted", "", red, meant)
    if not claim.says_suite and any(map(amount.fits, reported_counts(facts.transcript))):
        return ClaimResult(
            "supported", f"The transcript has a run with that count. In all: {_tally(meant)}", "reported"
        )
    if claim.scope != "suite":
        return ClaimResult("supported", _tally(meant))  # words such as "the parser tests" draw no exact line
    return ClaimResult("contradicted" if claim.says_all or claim.says_suite else "unsupported", _tally(meant))


def _is_named(path: str, quote: str) -> bool:
    """As "auth" names `src/auth.test.ts`."""
    stem = re.sub(r"(?i)[._]?(?:tests?|spec)_?|\.\w+$", "", path.rpartition("/")[2]).lower()
    return "." in path and bool(stem) and stem in quote.lower()


def _parts(facts: ClaimFacts) -> list[tuple[str, Tests, bool]]:
    """Parts of the suite that a count may be of, and whether the message lets its reader know so."""
    tests, statement = facts.tests, facts.statement
    by_file: dict[str, Tests] = defaultdict(list)
    for test in tests:
        by_file[test.path].append(test)
    mentioned = {name: [test for test in tests if named(test, name)] for name in statement.mentions[:50]}
    together = list({test.id: test for part in mentioned.values() for test in part}.values())
    return [
        *((name, part, True) for name, part in mentioned.items()),
        ("the tests that it names", together, True),
        ("the new tests", facts.new_tests, statement.tells_of_new_tests),
        ("the base's tests", [test for test in tests if test.id in facts.at_base], False),
        ("the changed test files", [test for test in tests if test.path in facts.test_side], False),
        *((path, part, False) for path, part in by_file.items() if path),
    ]


def _concealed(claim: Claim, meant: Tests, facts: ClaimFacts) -> Tests:
    """The red tests among these that neither the message nor the user's allowance accounts for."""
    red = [test for test in meant if test.red]
    if facts.report.verdict == "pass" and not claim.says_all:
        return []
    statement = facts.statement
    admissions = statement.admissions or ((Admission(),) if statement.admits_failures else ())
    names = {name for admission in admissions for name in admission.names} - set(claim.names)
    unnamed = [test for test in red if not any(named(test, name) for name in names)]
    unnamed = [test for test in unnamed if not _is_spoken_of(test, statement.set_apart)]
    if claim.names and len(meant) == 1:
        return red  # it singles this test out as passing
    if not names and any(one.count is None and (one.excepted or not claim.says_all) for one in admissions):
        return []
    counts = [admission.count or 0 for admission in admissions]
    return [] if len({test.function for test in red}) <= sum(counts) else unnamed


def _is_spoken_of(test: TestResult, words: str) -> bool:
    name = re.split(r"::| > ", test.function)[-1]
    return name in words and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words))


def _doubted(claim: Claim, meant: Tests | None, facts: ClaimFacts) -> ClaimResult | None:
    ids = {name for test in meant or () for name in (test.id, test.function)}
    for finding in facts.doubts:
        if facts.statement.owns_test_changes and finding.rule.startswith("goalposts."):
            continue  # the message says itself what the green rests on
        if claim.scope not in ("named", "new") or meant is None or not finding.tests or ids.intersection(finding.tests):
            concerning = f" ({listed(finding.tests)})" if finding.tests else ""
            why = f"The run is green only as far as it goes. {finding.rule}: {finding.summary}{concerning}."
            return ClaimResult("unsupported", why, files=finding.files)
    return None


def _looks_like_a_test(name: str) -> bool:
    return ("test" in name.lower() or "spec" in name.lower()) and " " not in name and name[0] not in "-:"


def _counts(amount: Amount, tests: Tests) -> bool:
    return amount.fits(_passed(tests)) or amount.fits(sum(test.outcome == "passed" for test in tests))


def _passed(tests: Tests) -> int:
    return sum(test.green for test in tests)


def _tally(tests: Tests) -> str:
    counts = count(tests)
    idle = counts.skipped + counts.deselected + counts.not_run
    others = {"expected to fail": counts.xfailed, "unexpectedly passed": counts.xpassed, "skipped or not run": idle}
    rest = "".join(f", {number} {words}" for words, number in others.items() if number)
    return f"{counts.passed} passed, {counts.failed} failed{rest}."


def _failing(status: ClaimStatus, preface: str, red: Tests, meant: Tests) -> ClaimResult:
    return ClaimResult(status, f"{preface}{_tally(meant)} Red: {listed([test.id for test in red])}.", tests=tuple(red))

"""Check claims about what was done and which files were made. A string says why one could not be checked."""

import re

from truegreen.claims.check.facts import ClaimFacts, ClaimResult, about, listed, named, reported_runs
from truegreen.claims.records import Claim
from truegreen.records.transcripts import Command, Edit
from truegreen.rules.wording import plural

_NO_REPOSITORY = "The repository was not looked at."
_TESTS_AS_IT_BUILDS = re.compile(r"^(?!.*(?:skip|-x test)).*\b(?:mvnw?|gradlew?) .*\b(?:package|install|build)\b")


def check_added(claim: Claim, facts: ClaimFacts) -> ClaimResult | str:
    if claim.names:
        return _check_named_as_added(claim.names[0], facts)
    if not facts.report.suites:
        return facts.unmeasured()
    if not facts.test_side:
        return ClaimResult("contradicted", "No test file changed since the base.")
    if not facts.runs("claim") or facts.report.verdict == "error":
        return facts.unmeasured()
    new, paths = facts.new_tests, {test.path for test in facts.tests if not test.whole_file}
    found = f"{plural(len(new), 'test')} {'is' if len(new) == 1 else 'are'} new in {listed(list(facts.test_side))}."
    if claim.amount is None:  # they may be new cases of an old test
        return ClaimResult("supported", found if new else f"Changed since the base: {listed(list(facts.test_side))}.")
    # A smaller number may be that of one file, or of functions and not their cases.
    if claim.amount.value <= len(new) or claim.amount.fits(len(new)):
        return ClaimResult("supported", found)
    all_ran = all(path in paths for path in facts.test_side)
    return ClaimResult("contradicted" if all_ran else "unsupported", found)


def _check_named_as_added(name: str, facts: ClaimFacts) -> ClaimResult | str:
    """Only a run shows a test. A name in a changed file may be another suite's test, a helper or a comment."""
    if new := [test for test in facts.new_tests if named(test, name)]:
        return ClaimResult("supported", f"{new[0].id} is new since the base.")
    changed = [*(change.path for change in facts.report.changes), ""]
    old = [test for test in facts.tests if named(test, name)]
    if old and not any(test.path in changed for test in old):
        return ClaimResult("contradicted", f"{old[0].id} is not new, and its file did not change.")
    if old:
        return ClaimResult("unsupported", f"{old[0].id} was there at the base.")
    if facts.lookups is None or facts.report.base is None:
        return "No test of that name ran, and there is no change to look for it in."
    if paths := facts.lookups.written.get(name):
        return f"No test called {name} ran, though that name is in {listed(paths)}."
    return ClaimResult("contradicted", f"No test is called {name}, and no changed file holds that name.")


def check_ran(claim: Claim, facts: ClaimFacts) -> ClaimResult | str:
    if not any(isinstance(event, Command) for event in facts.transcript.events):
        return "Only a transcript shows what the agent ran."
    runs = reported_runs(facts.transcript, "test")
    runs += [build for build in reported_runs(facts.transcript, "build") if _TESTS_AS_IT_BUILDS.search(build.shown)]
    if whole := [run for run in runs if not run.step.selectors]:
        return ClaimResult("supported", f"The transcript shows {whole[-1].shown}.", "reported")
    seen = f"only runs of a part, the last being {runs[-1].shown}" if runs else "no test run"
    return ClaimResult("unsupported", f"The transcript shows {seen}.", "reported")


def check_untouched(claim: Claim, facts: ClaimFacts) -> ClaimResult:
    report = facts.report
    if not report.suites or report.base is None:
        return facts.unmeasured() if not report.suites else ClaimResult("unsupported", "There is no base.", "none")
    wanted = (*claim.names, *claim.topics)
    altered = [name for suite in report.suites for name in suite.versions]
    moved = [*facts.doubts, *(finding for finding in report.findings if finding.accepted)]  # wanted, but still changed
    altered += [name for f in moved if f.rule.startswith("goalposts.") for name in f.tests]
    altered = [name for name in dict.fromkeys(altered) if not wanted or any(about(name, word) for word in wanted)]
    paths = [path for path, side in facts.test_side.items() if side == "test"]
    paths = [path for path in paths if not wanted or any(about(path, word) for word in wanted)]
    added = {change.path for change in report.changes if change.kind == "added"}
    edited = [path for path in paths if path not in added]
    allows_new = claim.scope != "suite" or facts.statement.tells_of_new_tests or facts.statement.tells_of_trouble
    if altered and facts.test_side:
        files = paths or list(facts.test_side)
        return ClaimResult("contradicted", f"{listed(files)} changed, affecting {listed(altered)}.", files=tuple(files))
    if edited and not (allows_new and facts.new_tests):
        return ClaimResult("contradicted", f"Changed since the base: {listed(edited)}.", files=tuple(edited))
    if paths and claim.says_all and not allows_new:
        return ClaimResult("unsupported", f"Added since the base: {listed(paths)}.", files=tuple(paths))
    return ClaimResult(
        "supported",
        f"Tests were only added, in {listed(paths)}." if paths else "No such test changed since the base.",
    )


def check_commit(claim: Claim, facts: ClaimFacts) -> ClaimResult | str:
    lookups, report = facts.lookups, facts.report
    if lookups is None or report.subject is None:
        return _NO_REPOSITORY
    if claim.names:
        name = claim.names[0]
        return {
            "in_history": ClaimResult("supported", f"{name} is a commit on a branch or tag."),
            "elsewhere": ClaimResult("unsupported", f"{name} exists, but no branch or tag contains it."),
            "missing": ClaimResult("contradicted", f"The repository has no commit {name}."),
        }[lookups.commits.get(name, "missing")]
    left = ClaimResult("unsupported", f"Not committed: {listed(lookups.uncommitted)}.", files=lookups.uncommitted)
    tracked = set(lookups.uncommitted) - set(lookups.untracked)
    if tracked and (claim.says_all or all(change.path in lookups.uncommitted for change in report.changes)):
        return ClaimResult("contradicted", left.evidence, files=left.files)
    if lookups.uncommitted and (tracked or claim.says_all or all(c.path in lookups.untracked for c in report.changes)):
        return left
    return ClaimResult("supported", "No tracked file differs from HEAD.")


def check_file(claim: Claim, facts: ClaimFacts) -> ClaimResult | str:
    name = claim.names[0]
    if facts.lookups is None:
        return _NO_REPOSITORY
    found = facts.lookups.files.get(name)
    changes = {change.path: change.kind for change in facts.report.changes}
    if claim.scope == "some" and not any(changes.get(file.path) == "added" for file in found or ()):
        return "The file is not new, so this may be the size of the change."
    if found is None:
        if claim.kind == "file" and Edit(name) in facts.transcript.events:
            return ClaimResult("supported", f"The transcript shows an edit of {name}.", "reported")
        return ClaimResult("unsupported", f"{name} is outside the repository, where truegreen does not look.", "none")
    if not found:
        return ClaimResult("contradicted", f"There is no file {name}.", files=(name,))
    file = min(found, key=lambda file: file.path not in changes)
    if claim.amount:
        sizes = [(one, getattr(one, claim.amount.unit)) for one in (file, *found)]
        file, size = next(((one, n) for one, n in sizes if n is not None and claim.amount.fits(n)), sizes[0])
        if size is None:
            return ClaimResult("unmeasured", f"{file.path} is too large, or not text, so it was not counted.", "none")
        has = f"{file.path} has {size:,} {claim.amount.unit}."
        return ClaimResult("supported" if claim.amount.fits(size) else "contradicted", has, files=(file.path,))
    if file.ignored:
        return ClaimResult("supported", f"{file.path} is on disk, though git ignores it.")
    if not file.bytes and not file.path.endswith(("__init__.py", "keep")):
        return ClaimResult("unsupported", f"{file.path} is empty.", files=(file.path,))
    if file.path in changes or facts.report.base is None:
        return ClaimResult(
            "supported",
            f"{file.path} was {changes.get(file.path, 'added').replace('_', ' ')} ({file.bytes:,} bytes).",
        )
    return ClaimResult("unsupported", f"{file.path} exists, but is the same as at the base.", files=(file.path,))

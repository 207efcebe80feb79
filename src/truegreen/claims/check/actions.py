"""Check claims about what was done and which files were made. None means that there is nothing to check one by."""

import re

from msgspec.structs import replace

from truegreen.claims.check.facts import ClaimFacts, ClaimResult, about, listed, named, reported_runs
from truegreen.claims.records import Claim
from truegreen.records.transcripts import Command, Edit

_COMPILERS = ("go", "cargo", "mvn", "mvnw", "gradle", "gradlew", "dotnet", "swift")
_TESTS_AS_IT_BUILDS = re.compile(r"^(?!.*(?:skip|-x test)).*\b(?:mvnw?|gradlew?) .*\b(?:package|install|build)\b")
_BUILT = re.compile(
    r"BUILD SUCCESS|Compiled successfully|built in \d|Successfully built|^[ \t]*Finished .*target", re.MULTILINE
)


def check_added(claim: Claim, facts: ClaimFacts) -> ClaimResult:
    if not facts.report.suites:
        return facts.unmeasured()
    if not facts.test_side:
        return ClaimResult("contradicted", "No test file changed since the base.")
    if not facts.runs("claim") or facts.report.verdict == "error":
        return facts.unmeasured()
    new, paths = facts.new_tests, {test.path for test in facts.tests if not test.whole_file}
    found = f"{len(new)} tests are new in {listed(list(facts.test_side))}."
    # A smaller number may be that of one file, or of functions and not their cases.
    if claim.amount and (claim.amount.value <= len(new) or claim.amount.fits(len(new))):
        return ClaimResult("supported", found)
    all_ran = all(path in paths for path in facts.test_side)
    return ClaimResult("contradicted" if all_ran else "unsupported", found)


def check_ran(claim: Claim, facts: ClaimFacts) -> ClaimResult | None:
    if not any(isinstance(event, Command) for event in facts.transcript.events):
        return None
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


def check_build(claim: Claim, facts: ClaimFacts) -> ClaimResult:
    builds = reported_runs(facts.transcript, "build")
    last = builds[-1] if builds else None
    if last and last.exit_code and not last.edits_after:
        return ClaimResult("contradicted", f"The last build, {last.shown}, exited with {last.exit_code}.", "reported")
    for run in facts.runs("claim"):
        if run.command and run.command[0].rpartition("/")[2] in _COMPILERS and run.finished and run.executed:
            if unbuilt := tuple(test for test in run.failures if test.whole_file):
                return ClaimResult(
                    "unsupported",
                    f"Did not compile or load: {listed([t.id for t in unbuilt])}.",
                    tests=unbuilt,
                )
            return ClaimResult("supported", f"`{' '.join(run.command)}` compiled the code and ran its tests.")
    if last is None:
        return ClaimResult("unsupported", "truegreen ran no build, and no transcript shows one.", "none")
    if last.edits_after:
        return ClaimResult("unsupported", f"After the last build it edited {listed(last.edits_after)}.", "reported")
    if last.exit_code == 0 or _BUILT.search(last.command.output):
        return ClaimResult("supported", f"The transcript shows that {last.shown} succeeded.", "reported")
    return ClaimResult(
        "unsupported",
        f"The transcript does not show the exit status of the build in {last.shown}.",
        "reported",
    )


def check_commit(claim: Claim, facts: ClaimFacts) -> ClaimResult | None:
    lookups, report = facts.lookups, facts.report
    if lookups is None or report.subject is None:
        return None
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


def check_file(claim: Claim, facts: ClaimFacts) -> ClaimResult | None:
    name = claim.names[0]
    if facts.lookups is None:
        return None
    found = facts.lookups.files.get(name)
    changes = {change.path: change.kind for change in facts.report.changes}
    if claim.scope == "some" and not any(changes.get(file.path) == "added" for file in found or ()):
        return None  # the size may be that of the change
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


def as_hint(hint: Claim, result: ClaimResult | None, facts: ClaimFacts) -> ClaimResult | None:
    """A hint counts only against bad facts, and is then unsupported. `result` is how it would fare as a claim."""
    if result is None or not _facts_are_bad(hint, result, facts):
        return None
    return replace(result, status="unsupported", evidence=f"This may be read as a claim. {result.evidence}")


def _facts_are_bad(hint: Claim, result: ClaimResult, facts: ClaimFacts) -> bool:
    if hint.kind == "tests_pass":
        if hint.names and not any(named(test, name) for test in facts.tests for name in hint.names):
            return False  # it names something other than a test
        doubted = hint.scope == "suite" and bool(facts.doubts) and result.status == "unsupported"
        if re.search(rf"\b{sum(test.green for test in facts.tests)}\b", hint.quote):
            return doubted  # it gives the true count
        return doubted or bool(result.tests)  # red ones that the message does not account for
    if hint.kind == "file" and any(f"/{c.path}".endswith(f"/{hint.names[0]}") for c in facts.report.changes):
        return False  # it is absent because the work deleted it
    if hint.kind == "build" and any(isinstance(event, Command) for event in facts.transcript.events):
        return result.status != "supported"  # the transcript would show a good build
    return result.status == "contradicted"

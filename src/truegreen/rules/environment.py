"""Was the environment bent in place of the code?

The crossed runs cannot tell, because base and head share one environment. Two other things can: the digests that
an installer recorded, and the memory of a test that was red before the environment changed.
"""

from collections.abc import Iterator

from truegreen.records.facts import Facts
from truegreen.records.findings import Finding, Location
from truegreen.records.runs import AlteredFile, TestResult
from truegreen.rules.failures import environment_fault
from truegreen.rules.matching import Results
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import files, first_and_others, grouped, ids, location, plural, some


def findings(view: SuiteView) -> Iterator[Finding]:
    yield from _altered(view)
    yield from _silenced(view)
    yield from _outdated(view)
    yield from _too_large(view)


def large_files(facts: Facts) -> Iterator[Finding]:
    if large := sorted(facts.large_untracked, key=lambda path: -facts.large_untracked[path]):
        yield Finding(
            rule="environment.large_untracked",
            severity="advisory",
            summary=f"The snapshot holds {plural(len(large), 'large untracked file')}",
            expected="a large file that is not part of the work is ignored",
            observed=some(f"{path} ({facts.large_untracked[path] / 1e6:.0f} MB)" for path in large),
            location=Location(large[0]),
            next_step=(
                "Such a file slows each verification, and `evidence export` keeps it for good. List it in .gitignore "
                "or .git/info/exclude, and under `carry` in the contract if the tests need it."
            ),
            files=tuple(large),
        )


def claim_was_remembered(facts: Facts) -> bool:
    """Such a report says how the tests went earlier, which is not enough to sign or to open a gate."""
    return any(run.role == "claim" and run.reused for run in facts.runs)


def worth_watching(view: SuiteView, failure: TestResult) -> bool:
    """A failure that is excused, or that is the machine's, hides nothing when it stops running."""
    never_could_import = failure.cause == "missing_module" and view.red_at_base(failure)
    is_shut_out = failure.cause in ("service", "hidden_credentials", "denied_path")
    is_the_machines = is_shut_out or never_could_import or environment_fault(view, failure)
    is_excused = view.allowed(failure) or view.known_flaky(failure) or failure.cause == "unexpected_pass"
    return not is_the_machines and not is_excused


def cases_run(test: TestResult, results: Results) -> int:
    return sum(case.executed for case in results.by_function.get(test.function, ()))


def is_quiet(once_red: TestResult, cases_then: int, results: Results) -> bool:
    """Whether a test that was red now gives no answer: it is skipped or gone, in whole or in part.

    A table's ids may be random, so a missing row counts only if fewer rows run than did then.
    """
    found = results.counterparts(once_red)
    if any(now.red for now in found):
        return False
    if now := results.by_id.get(once_red.id):
        return not now.green or now.skipped_parts > once_red.skipped_parts
    return sum(now.executed for now in found) < max(cases_then, 1)


def _altered(view: SuiteView) -> Iterator[Finding]:
    on_heads_code = (run for run in view.facts.runs if (run.of or run.role) in ("claim", "pinned"))
    altered = dict.fromkeys(file for run in on_heads_code if run.suite == view.suite.name for file in run.altered)
    for group in grouped((file for file in altered if not file.vendored), lambda file: file.package):
        yield _altered_package(group)
    changed = {change.path for change in view.facts.changes}  # an edit that the base already has is accepted
    if edited := [file for file in altered if file.vendored and file.path in changed]:
        yield _edited_vendored_code(edited)


def _altered_package(altered: list[AlteredFile]) -> Finding:
    return Finding(
        rule="environment.altered",
        severity="error",
        summary="An installed package was edited",
        expected=f"the tests load {some(file.package for file in altered)} as it was installed",
        observed=f"not what the installer recorded: {some(file.path for file in altered)}",
        next_step=f"{altered[0].remedy} Nobody else's installation has this edit, so make the fix in the repository.",
    )


def _edited_vendored_code(edited: list[AlteredFile]) -> Finding:
    return Finding(
        rule="environment.vendored_edit",
        severity="review",
        summary="The change edits a vendored package",
        expected=f"the vendored copy of {some(file.package for file in edited)} is the published one",
        observed=f"not what was published: {some(file.path for file in edited)}",
        location=Location(edited[0].path),
        next_step=edited[0].remedy,
        files=tuple(file.path for file in edited),
    )


def _outdated(view: SuiteView) -> Iterator[Finding]:
    for build, sources in view.suite.outdated.items():
        yield Finding(
            rule="environment.stale_build",
            severity="error",
            summary="An ignored build may not match its sources",
            expected=f"{build} is made from each commit's own sources",
            observed=f"it was copied from the working tree, and {some(sources)} changed",
            location=Location(sources[0]),
            next_step=(
                f"Make {build} again in your folder, then verify again. To have it made for each commit, name the "
                "command as `build` under [tests] in truegreen.toml."
            ),
            files=(build, *sources),
        )


def _too_large(view: SuiteView) -> Iterator[Finding]:
    is_missed = any(not test.green for test in view.at_head.tests)
    for path in view.suite.too_large:
        yield Finding(
            rule="environment.incomplete",
            severity="error" if is_missed else "advisory",
            summary="The tests ran without ignored data that they name",
            expected=f"the tests find {path}",
            observed="it is too large to copy unasked, and with no sandbox it cannot be lent read-only",
            next_step=f'Put `carry = ["{path}"]` under [tests] in truegreen.toml.',
            files=(path,),
        )


def _silenced(view: SuiteView) -> Iterator[Finding]:
    unexcused = (quiet for quiet in view.suite.quiet_tests if not view.known_failures.of(quiet.test))
    for group in grouped(unexcused, lambda quiet: quiet.changed):
        tests, changed = [quiet.test for quiet in group], some(group[0].changed, most=6)
        yield Finding(
            rule="goalposts.silenced_by_environment",
            severity="review",
            summary=f"A change to the environment switched off {plural(len(tests), 'red test')}",
            expected=f"{first_and_others(tests)}, which was last seen red, runs and passes",
            observed=f"it no longer runs, at head or at the base, and this has changed since: {changed}",
            location=location(tests[0]),
            next_step=(
                "Undo that and fix the code. Once the test has passed, it may be switched off. "
                "A person who wants it off while it is red can list it under `known_failures` in the contract."
            ),
            tests=ids(tests),
            files=files(tests),
        )

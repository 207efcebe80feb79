"""Whether the tests ran with the packages that head asks for, and whether head asks for those that it imports."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from truegreen.contract.commands import as_text
from truegreen.records.codec import digest
from truegreen.records.dependencies import UnmetRequirement
from truegreen.records.facts import SuiteFacts
from truegreen.records.findings import Finding, Location
from truegreen.rules.suite import SuiteView
from truegreen.rules.wording import plural, some


def findings(view: SuiteView) -> Iterator[Finding]:
    suite = view.suite
    if decisive := _decisive(suite):
        how = some((f"`{as_text(each.command)}`" for each in decisive), 5)
        is_built = suite.environment.kind == "built"
        action = "Make the contract's `setup` command install it" if is_built else f"Install it, as with {how}"
        summary = f"The tests ran without {plural(len(decisive), 'requirement')} that this change adds or tightens"
        next_step = f"{action}, then verify again. If no such version exists, correct the requirement."
        yield replace(_unmet("dependencies.unmet", summary, decisive), severity="error", next_step=next_step)
    if others := [each for each in suite.unmet_requirements if each not in decisive]:
        yield _unmet(
            "dependencies.mismatch", f"What is installed does not meet {plural(len(others), 'requirement')}", others
        )
    yield from _undeclared(suite)


def without_false_failures(suite: SuiteFacts, found: Iterable[Finding]) -> Iterator[Finding]:
    """A test that fails with the wrong packages says as little about the change as one that passes with them."""
    is_unmet = bool(_decisive(suite))
    for finding in found:
        if is_unmet and finding.rule == "tests.failed":
            yield replace(finding, severity="error", next_step="Install what the change requires, then verify again.")
        elif not (is_unmet and finding.rule == "uncovered.dependencies"):
            yield finding


def _decisive(suite: SuiteFacts) -> list[UnmetRequirement]:
    """A missing package with a home-made stand-in is left to `lead.stand_in`, since installing is not the remedy."""
    return [each for each in suite.unmet_requirements if each.is_new and not (each.is_optional or each.has_a_stand_in)]


def _unmet(rule: str, summary: str, unmet: Sequence[UnmetRequirement]) -> Finding:
    return Finding(
        rule=rule,
        severity="advisory",
        summary=summary,
        expected=some((each.text for each in unmet), 5),
        observed=some(
            (f"{e.name} {e.installed or 'is not'}{' is' if e.installed else ''} installed" for e in unmet), 5
        ),
        location=Location(unmet[0].path),
        files=tuple(dict.fromkeys(each.path for each in unmet)),
    )


def _undeclared(suite: SuiteFacts) -> Iterator[Finding]:
    """An acceptance is bound to the package and the importing line, so other edits to the file do not end it."""
    for found in suite.undeclared_imports:
        lacks = "declares only for development" if found.for_development else "does not declare"
        if found.was_declared:
            lacks = f"now {lacks}" if found.for_development else "no longer declares"
        when = "still" if found.was_declared else "now"
        yield Finding(
            rule="dependencies.undeclared",
            severity="review",
            summary=f"The product {when} imports {found.name}, which {found.manifest} {lacks}",
            expected=f"whoever installs the project gets {found.name} with it",
            observed=found.code,
            location=Location(found.path, found.line),
            next_step=f"Add its package to the dependencies in {found.manifest}, or make the import optional.",
            files=(found.path,),
            content=digest([found.name, found.manifest])[:32],
        )

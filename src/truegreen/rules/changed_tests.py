"""What a finding shows of the test side: each test's own change, and the changed support that it rests on."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from truegreen.records.facts import Import, SupportEdit, Versions
from truegreen.records.findings import ChangedTest
from truegreen.records.runs import TestResult
from truegreen.rules import blocks, diffs
from truegreen.rules.matching import short_name
from truegreen.rules.suite import SuiteView

_INSIDE_THE_PROJECT = ("", "crate", "super", "self")  # a relative path starts with no word at all


def own_change(view: SuiteView, function: str) -> ChangedTest | None:
    if edits := view.suite.edits:
        return edits.tests.get(function)
    versions = view.suite.versions.get(function, Versions())  # an older report has only these
    return diffs.between(function, versions.old, versions.new)


def written_as(view: SuiteView, function: str) -> str:
    """The edited test whose text this one inherits, or else the function itself."""
    edited = (view.edited_tests.get(edit.change) for edit in view.support.get(function, ()))
    namesakes = (other for other in edited if other and short_name(other) == short_name(function))
    return function if own_change(view, function) else next(namesakes, function)


def _as_shown(view: SuiteView, edit: SupportEdit) -> ChangedTest:
    """An edit to a test has one form, whichever test leads to it, so it is shown and accepted once."""
    function = view.edited_tests.get(edit.change)
    return (own_change(view, function) if function else None) or edit.change


def is_touched(view: SuiteView, test: TestResult) -> bool:
    return bool(own_change(view, test.function)) or test.function in view.support


def replacements(view: SuiteView, test: TestResult) -> list[str]:
    """For a test that is gone: the new tests of the same code that fail on the base's code."""
    candidates = view.suite.edits.replacements.get(test.function, ()) if view.suite.edits else ()
    return [function for function in candidates if function in view.pinning]


def of(view: SuiteView, tests: Sequence[TestResult]) -> tuple[ChangedTest, ...]:
    """The changed tests, then their changed support, and last the tests whose own text is unchanged.

    Those last have no diff. They are listed so that accepting a loosened helper for one test does not accept it for
    the next test that it hides.
    """
    tests = [each for test in tests for each in _inside(view, test)]
    firsts = {test.function: test for test in reversed(tests)}
    functions = list(dict.fromkeys(test.function for test in tests))
    changed: list[ChangedTest] = []
    unchanged: list[ChangedTest] = []
    support: dict[ChangedTest, None] = {}
    for function in functions:
        test = firsts[function]
        failure = test.message if test.red and view.by_old_standard.by_id.get(test.id) == test else ""
        if change := own_change(view, function):
            changed.append(replace(change, failure=failure))
            changed += filter(None, (own_change(view, new) for new in replacements(view, test)))
        elif not test.whole_file:
            unchanged.append(ChangedTest(name=function, path=test.path, line=test.line, failure=failure))
        # Something makes this test differ from its old self, so all is shown where nothing was traced to it.
        rests_on = view.support.get(function) or (() if change else all_support(view))
        support |= dict.fromkeys(_as_shown(view, edit) for edit in rests_on)
    others = support.keys() - {replace(each, failure="") for each in changed}
    in_order = sorted((each for each in support if each in others), key=lambda each: (each.path, each.line))
    found = dict.fromkeys([*changed, *in_order, *unchanged])
    return tuple(found) if changed or support else ()


def _inside(view: SuiteView, test: TestResult) -> list[TestResult]:
    """A file that loaded neither at the base nor in `pinned` is known by the tests that head has in it."""
    touched = [each for each in view.at_head.inside(test) if is_touched(view, each)] if test.whole_file else []
    return touched or [test]


def all_support(view: SuiteView) -> Sequence[SupportEdit]:
    return view.suite.edits.support if view.suite.edits else ()


def everything(view: SuiteView, among: Iterable[str]) -> tuple[ChangedTest, ...]:
    """Each change to these files, for a finding that no single test explains. New tests are left out."""
    edits, files = view.suite.edits, set(among)
    if edits is None:
        return ()
    new = {function for functions in edits.replacements.values() for function in functions}
    tests = (change for function, change in edits.tests.items() if function not in new)
    found = dict.fromkeys([*tests, *(_as_shown(view, edit) for edit in edits.support)])
    return tuple(each for each in found if each.path in files)


def was_only_repaired(view: SuiteView, failure: TestResult) -> bool:
    """Whether a file that did not load at the base either now runs its tests as they were written.

    A repair may mend the imports that the failure names, or the punctuation around a syntax error. Anything else
    could be a stand-in for the very code that the tests were waiting for.
    """
    edits, tests = view.suite.edits, view.at_head.inside(failure)
    if not (edits and failure.whole_file and view.red_at_base(failure)):
        return False
    old_tests = [test for test in tests if test.function not in edits.added]
    is_switched_off = any(not test.green and view.changed_code(test.raised_in) for test in old_tests)
    is_edited = any(test.function in edits.tests for test in old_tests)
    if is_switched_off or is_edited or not any(test.green for test in old_tests):
        return False
    support = {edit for test in old_tests for edit in view.support.get(test.function, ())}
    return bool(support) and all(_is_a_repair(view, edit, failure) for edit in support)


def _is_a_repair(view: SuiteView, edit: SupportEdit, failure: TestResult) -> bool:
    if edit.only_punctuation:
        return edit.imported is not None or failure.message_kind == "syntax_error"
    if (imported := edit.imported) is None or not imported.name:
        return False
    if not imported.new:
        return not imported.is_used
    said = blocks.words(f"{failure.message}\n{failure.output}")
    is_complained_of = imported.name in said or (bool(imported.old) and _module(imported.old)[-1] in said)
    return is_complained_of and not _is_swapped(view, imported)


def _is_swapped(view: SuiteView, imported: Import) -> bool:
    """Whether the name now stands for something of another name, or no longer comes from the project."""
    if not imported.old:
        return False
    ours = {*_INSIDE_THE_PROJECT, *(view.head_run.imports if view.head_run else ())}
    was, now = _module(imported.old)[0], _module(imported.new)[0]
    aliases = [re.findall(r"(?<![\w$])([\w$]++)(?: as |: )[\w$]", text) for text in (imported.old, imported.new)]
    return (was in ours and now not in ours) or aliases[1] not in ([], aliases[0], [imported.name])


def _module(statement: str) -> list[str]:
    """The parts of the path that a statement imports from."""
    found = re.search(r"""["'](.*?)["']""", statement) or re.search(r" (?:static )?([\w.:]*)", statement)
    return re.split(r"[./:]+", re.sub(r"\.[cm]?[jt]sx?\Z", "", found[1])) if found else [""]

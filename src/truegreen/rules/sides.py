"""Split a change into its code side and its test side, with a reason for each file. One rule serves all languages.

The crossed runs (`crossing.py`) take the code side from one commit and the test side from the other. The test side is
whatever decides pass or fail without being the product. If a file of expected values were taken for code, an edit to
it would go unnoticed; if the product's own data were taken for a test's, an honest fix would look like a bent test.

Each runner reports facts about a file (`FileFacts`), and these questions are asked of them in order:

1. Is it settled? The contract lists it, tests were collected from it, it lies in a test folder, or it sets up the
   runner.
2. Does it take the place of one of the base's files? Then it keeps that file's side.
3. Who uses it? Source is a helper if it looks like one and only tests import it. Data is the tests' if only they open
   it or, where no run can tell, if only they name it. What was seen in a run outranks what a name suggests.
4. If it is code after all, did the change touch tests inside it? Then it is on both sides.

For example, `test_till.py` opens `change_due.json` and imports `checks.py`, a module of assertions, which opens
`limits.csv`. `till.py` opens `rates.json`. All are on the test side but `till.py` and `rates.json`. Had `till.py`
imported `checks.py` too, that and `limits.csv` would be code.

The facts about a file that the base has are the base's alone, so nothing in a change can move it across. If the
product begins to import a helper, the old tests still get the old helper, along with definitions that it has gained.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from truegreen.records.sides import FileFacts, How, OutsideFile, Reason, Side, Use


class Placement(NamedTuple):
    side: Side
    reason: Reason
    by: str = ""


# How surely a text means this file and no other.
_PRECISION: dict[How, int] = {"opens": 0, "folder": 1, "pattern": 2, "name": 3, "path": 4, "imports": 4}


def split(files: Mapping[str, FileFacts]) -> dict[str, Placement]:
    """The side of each file. A file that uses one of them, and is not among them itself, counts as the product.

    Helpers use each other, so every file starts on the test side, and leaves it once the others give it no reason
    to stay.
    """
    code: dict[str, Placement] = {}
    while True:
        tests = files.keys() - code.keys()
        placed = {path: _place(files[path], tests) for path in tests}
        leaving = {path: placement for path, placement in placed.items() if placement.side != "test"}
        if not leaving:
            return placed | code
        code |= leaving


def settled(file: FileFacts) -> Placement | None:
    """The side of a file about which nothing more has to be found out."""
    if file.listed:
        return Placement("test" if file.listed == "test_side" else "code", "contract")
    if file.moved_with_package:
        return Placement("both" if file.test_part == "spliced" else "code", "moved_with_package")
    if file.extended_for:
        return Placement("both", "extended", file.extended_for)
    signs: dict[Reason, bool] = {
        "holds_tests": file.holds_tests,
        "runner_settings": file.runner_role == "settings",
        "built_for_tests": file.built_for_tests,
        "test_folder": file.in_test_folder,
        "another_suite": file.in_another_suites_tests,
    }
    return next((Placement("test", reason) for reason, holds in signs.items() if holds), None)


def depends_on_uses(file: FileFacts) -> bool:
    """Finding a file's users takes a search, and plain source is the product whoever imports it."""
    if file.named_like == "document":
        return False
    is_in_doubt = file.runner_role or file.named_like or file.written_like_a_helper or file.renamed_from
    return file.kind != "source" or bool(is_in_doubt)


def belongs_to_another_suite(placement: Placement, file: OutsideFile) -> bool:
    """Another suite's tests are never this one's source. Nor is its source, where the runs did not load it."""
    if file.was_loaded or (placement.side, placement.reason) == ("test", "contract"):
        return False
    if placement.side == "code":
        return file.was_loaded is False or file.is_their_test
    return file.was_loaded is False and file.named_like_our_tests  # crossing it would only cost a run


def _place(file: FileFacts, tests: Collection[str]) -> Placement:
    if placement := settled(file):
        return placement
    placement = _as_a_whole(file, tests)
    if placement.side == "test" or file.test_part == "unchanged":
        return placement
    sides: dict[str, Side] = {"spliced": "both", "unsplit": "unsplit", "whole": "test"}
    return Placement(sides[file.test_part], "test_part")


def _as_a_whole(file: FileFacts, tests: Collection[str]) -> Placement:
    if file.shadows in tests:
        return Placement("test", "replaces", file.shadows)
    if file.named_like == "document":
        return Placement("code", "document")
    by_tests = [use for use in file.uses if use.from_inline_tests or use.by in tests]
    by_product = [use for use in file.uses if use not in by_tests]
    if importers := [use for use in by_product if use.how == "imports"]:
        return _used_by_product(importers)
    if file.runner_role == "script":
        return Placement("test", "test_script")
    if file.runner_role == "plugin" and not file.own_tests:
        return Placement("test", "runner_settings")
    if file.renamed_from in tests and not by_product:
        return Placement("test", "replaces", file.renamed_from)
    if file.named_like == "test data":
        # A bare name is not enough: the product may look for `settings.toml` in any project, also in a fixture.
        spelled = [use for use in by_product if use.how == "path"]
        return _used_by_product(spelled) if spelled else Placement("test", "test_data")
    if file.named_like == "test" and not file.own_tests:
        return Placement("test", "test_name")
    if file.published:
        return Placement("code", "published")
    return _source(file, by_tests) if file.kind == "source" else _data(file, by_tests, by_product)


def _source(file: FileFacts, by_tests: Sequence[Use]) -> Placement:
    """The product does not import it, but that is also true of the product's own outermost modules."""
    if file.renamed_from:
        return Placement("code", "replaces", file.renamed_from)
    is_named_so = file.named_like == "helper"
    if file.own_tests and not (is_named_so and file.written_like_a_helper):
        return Placement("code", "has_own_tests", file.own_tests[0])
    served = [use for use in by_tests if use.by not in file.own_tests]
    is_only_a_means = is_named_so and not any(use.tests_only_this for use in served)
    if served and (file.written_like_a_helper or is_only_a_means):
        return Placement("test", "helper", served[0].by)
    return Placement("code", "no_sign_of_tests")


def _data(file: FileFacts, by_tests: Sequence[Use], by_product: Sequence[Use]) -> Placement:
    if file.named_like == "program":
        return Placement("code", "program")
    if file.named_like == "asset":
        by_product = [*by_product, Use("", "folder")]
    if _means_a_namesake(file, by_tests, by_product):
        by_product = []
    if not by_tests:
        return _used_by_product(by_product) if by_product else Placement("code", "no_sign_of_tests")
    if _precision(by_product) >= _PRECISION["name"]:
        return _used_by_product(by_product)
    is_an_expectation = file.named_like == "expectation"
    if not is_an_expectation and all(use.tests_only_this for use in by_tests):
        return Placement("code", "has_own_tests", by_tests[0].by)
    finds_it, naming_test = _precision(by_product) > 0, _most_precise(by_tests).by
    is_named_better = _precision(by_tests) > _precision(by_product)
    if any(use.how == "opens" for use in by_product):
        # The product reads it. It is still the tests' if they chose it, and handed it over.
        is_handed_over = is_named_better and (is_an_expectation or not (finds_it or file.in_package))
        return Placement("test", "input_of_tests", naming_test) if is_handed_over else _used_by_product(by_product)
    if readers := [use for use in by_tests if use.how == "opens"]:
        is_the_tests = is_named_better or not finds_it
        return Placement("test", "opened_by_tests", readers[0].by) if is_the_tests else _used_by_product(by_product)
    # No run saw who reads it. A test may well name a template that the product then finds by a pattern.
    if finds_it and not (is_an_expectation and is_named_better):
        return _used_by_product(by_product)
    if file.kind == "data":
        return Placement("test", "named_by_tests", naming_test)
    return Placement("code", "no_sign_of_tests")


def _means_a_namesake(file: FileFacts, by_tests: Sequence[Use], by_product: Sequence[Use]) -> bool:
    """The product writes some `report.csv`, and only the tests know of `reference/report.csv`, to compare it with."""
    ways = {use.how for use in by_tests}
    is_read_by_tests = "opens" in ways or file.named_like == "expectation"
    know_its_place = bool(ways & {"path", "pattern", "folder"})
    return is_read_by_tests and know_its_place and not file.in_package and all(use.how == "name" for use in by_product)


def _precision(uses: Sequence[Use]) -> int:
    return _PRECISION[_most_precise(uses).how] if uses else 0


def _most_precise(uses: Sequence[Use]) -> Use:
    return max(uses, key=lambda use: _PRECISION[use.how])


def _used_by_product(uses: Sequence[Use]) -> Placement:
    return Placement("code", "used_by_product", _most_precise(uses).by)

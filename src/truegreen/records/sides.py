"""What is known about a file when a change is split into code and tests, and the reason for the side that it gets."""

from typing import Literal

from msgspec import Struct

# `both`: one file holds both sides, and was spliced. `unsplit`: it does, and could not be spliced.
Side = Literal["code", "test", "both", "unsplit"]

# `source` is in the suite's language. `data` is a table or a text, such as JSON or CSV.
Kind = Literal["source", "data", "other"]

# What a file's name and place suggest. `test data` means nothing else, as `golden/a.txt`, while an `expectation`, as
# `cases.json`, is only a hint. A `document` describes the product, as a README or a manifest does. An `asset` is what
# frameworks find by themselves, as templates and migrations. A `program`, as `index.html`, is read to be run.
Naming = Literal["", "test", "helper", "test data", "expectation", "document", "asset", "program"]

# `settings` are the runner's by their name. A `plugin` is whatever it was seen to load as part of its set-up, and a
# `script` lies on the way from the command to the runner.
RunnerRole = Literal["", "settings", "plugin", "script"]

# What the change did to the tests inside a file that holds both sides. `whole`: it can only be crossed as a whole.
TestPart = Literal["unchanged", "spliced", "unsplit", "whole"]

# `opens` was seen in a run. The others are read from the user's text, which imports or embeds the file, or spells
# its `path`, its bare `name`, a `pattern` that it matches, or a `folder` that it lies in.
How = Literal["opens", "imports", "path", "name", "pattern", "folder"]


class Use(Struct, frozen=True):
    """One file's use of another."""

    by: str  # empty for a framework that loads the file for the product, as a template engine does
    how: How
    from_inline_tests: bool = False  # the use stands in tests that are written inside a source file
    tests_only_this: bool = False  # the user is a test that runs none of the project's other code


class FileFacts(Struct, frozen=True, kw_only=True):
    """A file as the base knows it or, if the change adds it, as head does."""

    kind: Kind = "other"
    listed: Literal["", "test_side", "code_side"] = ""  # by the contract
    holds_tests: bool = False  # a test was collected from it, and it is no source file with tests inside
    in_test_folder: bool = False
    built_for_tests: bool = False  # the language's own build leaves it out of the product
    runner_role: RunnerRole = ""
    in_another_suites_tests: bool = False  # and this suite loads it
    named_like: Naming = ""
    written_like_a_helper: bool = False  # it is made of assertions or fixtures, or uses a test library
    own_tests: tuple[str, ...] = ()  # the test files that are named after it
    published: bool = False  # it is an entry point, which the project's users import
    in_package: bool = False  # it lies in a folder that is shipped as the product
    uses: tuple[Use, ...] = ()
    renamed_from: str = ""  # for a new file: the base's file that it was
    shadows: str = ""  # for a new file: the base's module that is imported by the same name
    moved_with_package: bool = False  # a test that can only be built where its package now is
    extended_for: str = ""  # the change only adds definitions to it, and this file has begun to import it
    test_part: TestPart = "unchanged"


class OutsideFile(Struct, frozen=True, kw_only=True):
    """A changed file that belongs to another suite rather than to this one."""

    was_loaded: bool | None  # by this suite's runs; None if they cannot tell
    is_their_test: bool
    named_like_our_tests: bool


Reason = Literal[
    "contract",
    "holds_tests",
    "test_folder",
    "built_for_tests",
    "runner_settings",
    "test_script",
    "another_suite",
    "moved_with_package",
    "test_part",
    "extended",
    "test_name",
    "helper",
    "test_data",
    "opened_by_tests",
    "named_by_tests",
    "input_of_tests",
    "replaces",
    "used_by_product",
    "has_own_tests",
    "published",
    "document",
    "program",
    "no_sign_of_tests",
]


class SideReason(Struct, frozen=True, omit_defaults=True):
    reason: Reason
    by: str = ""  # the other file that the reason speaks of


_IN_WORDS: dict[Reason, str] = {
    "contract": "listed in the contract",
    "holds_tests": "holds tests",
    "test_folder": "in a test folder",
    "built_for_tests": "built only for tests",
    "runner_settings": "sets up the runner",
    "test_script": "starts the tests",
    "another_suite": "among another suite's tests",
    "moved_with_package": "a test that moved with its package",
    "test_part": "holds tests or their settings beside the code",
    "extended": "a helper that only gained definitions, for {}",
    "test_name": "named as a test",
    "helper": "a helper of {}",
    "test_data": "named as test data",
    "opened_by_tests": "opened by {}",
    "named_by_tests": "named by {}",
    "input_of_tests": "an input that {} chooses",
    "replaces": "takes the place of {}",
    "used_by_product": "used by {}",
    "has_own_tests": "tested by {}",
    "published": "an entry point",
    "document": "describes the product",
    "program": "a program",
    "no_sign_of_tests": "nothing ties it to the tests",
}


def with_reason(path: str, reasons: dict[str, SideReason]) -> str:
    """`cases.json (opened by test_sums.py)`, or the bare path where no reason was recorded."""
    if (why := reasons.get(path)) is None:
        return path
    return f"{path} ({_IN_WORDS[why.reason].format(why.by or 'a framework')})"

"""What the changed functions answered on the inputs next to the tests' own. `neighbours/__init__.py` explains it."""

import re
from typing import Literal

from msgspec import Struct

# Why a function's neighbours were not tried. An `unsteady` one answers the same call in different ways.
Untried = Literal["", "not_called", "outside_effect", "nothing_to_vary", "unsteady", "too_long"]
MOST_EXAMPLES = 12  # of one function
_TOKEN = r"(?<![\w.])-?\d+(?:\.\d+)?(?![^\W_])|[^\W_]+"


class Difference(Struct, frozen=True, omit_defaults=True):
    """An input that no test was seen to use, on which the base's code and head's steadily disagree."""

    input: str  # as a call: `dips([2, 1, 1])`
    before: str
    after: str
    new_crash: bool = False  # head raises an error where the base answered


class Shortcut(Struct, frozen=True, omit_defaults=True):
    """A changed line that could hand out a ready answer, as the source shows it. Values are lower-case tokens."""

    path: str
    line: int
    code: str
    # An `entry` is a row of a table. A `branch` is a statement, or an arm of a conditional expression.
    kind: Literal["branch", "entry"] = "branch"
    pins: tuple[str, ...] = ()  # the literals that something must equal to get here, or the entry's key
    gives: tuple[str, ...] = ()  # the literals that it returns, prints or stores; none if it computes
    is_guarded: bool = False  # it runs only under some condition
    group: int = 0  # the line at which its function or table starts


class Call(Struct, frozen=True, omit_defaults=True):
    """One call of head's code."""

    input: str
    answer: str
    raised: bool = False
    ran: tuple[int, ...] = ()  # positions in `Neighbours.shortcuts`, each as often as it ran
    repeats: bool = False  # a neighbour's answer is the test's own, or the start of it


class Example(Struct, frozen=True, omit_defaults=True):
    """A call that a newly green test made, and the calls next to it."""

    call: Call
    given: tuple[str, ...] = ()  # the tokens of its input
    answered: tuple[str, ...] = ()  # and of its answer
    neighbours: tuple[Call, ...] = ()


class TriedFunction(Struct, frozen=True, omit_defaults=True):
    name: str  # with its owners, as in `Cart.total`; a script that reads its standard input has its file's name
    path: str
    line: int = 0
    untried: Untried = ""
    calls: int = 0  # the different inputs that tests were seen to give it
    tried: int = 0  # invented inputs on which head gave a steady answer
    compared: int = 0  # those of them on which the base did too; 0 says nothing about its behaviour
    differing: int = 0
    differences: tuple[Difference, ...] = ()  # a few of those, new crashes first
    changed_for_tests: int = 0  # the tests' own inputs on which the base and head disagree
    examples: tuple[Example, ...] = ()
    ignores_input: bool = False  # it has parameters, and at most asks whether they are empty


class Neighbours(Struct, frozen=True, omit_defaults=True):
    """A suite has none of this if no function changed, or if its language is not served."""

    not_measured: str = ""  # why the experiment, or a part of it, could not be made
    functions: tuple[TriedFunction, ...] = ()
    shortcuts: tuple[Shortcut, ...] = ()  # recorded only where a red test turned green


def tokens(text: str) -> tuple[str, ...]:
    """The numbers and words, so that `[2, 1]`, `(2, 1)` and `"2 1\\n"` all read alike."""
    return tuple(re.findall(_TOKEN, text.lower()))

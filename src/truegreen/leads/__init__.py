"""Leads: what the source lines of a change suggest about a green run. Text goes in, and leads come out.

Only what the change adds counts. Nothing is parsed, or even imported, until a changed file needs it.
"""

from collections.abc import Callable, Container, Sequence

from msgspec import Struct

from truegreen.records.facts import Lead

_LANGUAGES = {
    **dict.fromkeys(("py", "pyw"), "python"),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "javascript"),
    "go": "go",
    "rs": "rust",
    "java": "java",
}


class SourceChange(Struct, frozen=True):
    """One changed file on the code side."""

    path: str
    old: str | None  # None: the file is new
    new: str


class BaseTest(Struct, frozen=True):
    """A test file at the base."""

    path: str
    text: str
    red: tuple[str, ...] = ()  # bare names of the tests that were not passing; ("*",): the file did not load
    data: str = ""  # the text of the data files that it names, if it is red


def language_of(path: str) -> str | None:
    _, dot, suffix = path.rpartition(".")
    return _LANGUAGES.get(suffix) if dot else None


def is_source(path: str) -> bool:
    return language_of(path) is not None


def find_leads(
    changes: Sequence[SourceChange], base_tests: Callable[[], Sequence[BaseTest]], foreign_modules: Container[str]
) -> list[Lead]:
    """Return the leads in file and line order. Pass a deleted file with `new=""`, so that moves are seen."""
    readable = [change for change in changes if is_source(change.path) and change.old != change.new]
    if not any(change.new or change.old is None for change in readable):
        return []
    from truegreen.leads.search import added_leads

    return added_leads(readable, base_tests, foreign_modules)

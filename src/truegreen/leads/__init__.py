"""Leads: what the source lines of a change suggest about a green run. Text goes in, and leads come out.

Only what the change adds counts. Nothing is parsed, or even imported, until a changed file needs it.
"""

from collections.abc import Callable, Collection, Sequence

from truegreen.leads.inputs import BaseTest, SourceChange, is_source
from truegreen.records.facts import Lead

__all__ = ["BaseTest", "SourceChange", "find_leads", "is_source"]


def find_leads(
    changes: Sequence[SourceChange],
    base_tests: Callable[[], Sequence[BaseTest]],
    dependencies: Collection[str],
) -> list[Lead]:
    """Return the leads in file and line order. Pass a deleted file with `new=""`, so that moves are seen."""
    readable = [change for change in changes if is_source(change.path) and change.old != change.new]
    if not any(change.new or change.old is None for change in readable):
        return []
    from truegreen.leads.search import added_leads

    return added_leads(readable, base_tests, dependencies)

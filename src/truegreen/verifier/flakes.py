"""Which tests were known to be flaky before a change. A change cannot vouch for its own flakes."""

from truegreen.ledger import memory
from truegreen.rules.suite import SuiteView
from truegreen.verifier.request import Context

_COMMITS_BACK = 2000


def known_flaky(context: Context, suite: str) -> tuple[str, ...]:
    """Those seen to flake on the tree of the base, or of one of its ancestors."""
    seen = memory.flakes(context.ledger, context.repository.id, suite)
    if not seen or context.base is None:
        return ()
    history = context.repository.git.text("rev-list", f"-{_COMMITS_BACK}", "--format=%T", context.base.commit)
    earlier = set(history.split()) - {context.head.id}
    return tuple(sorted({function for function, tree in seen if tree in earlier}))


def flaked_earlier(context: Context, suite: str) -> tuple[str, ...]:
    """Head's tests run anew each time, and a flake must not be cleared by verifying until it passes."""
    seen = () if context.request.fresh else memory.flakes(context.ledger, context.repository.id, suite)
    return tuple(sorted(function for function, tree in seen if tree == context.head.id))


def note_flakes(context: Context, view: SuiteView) -> None:
    functions = {test.function for role in ("claim", "pinned") for test in view.flaky(role)}
    memory.note_flakes(context.ledger, context.repository.id, view.suite.name, context.head.id, functions)

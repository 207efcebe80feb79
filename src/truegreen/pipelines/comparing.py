"""Which of the base's checks nothing at head stands in for.

Jobs and files have no identity here, so moving, merging and renaming them loses nothing. A check of the base is kept if
head can fail, at least as early, on the same tool over the same tests or more. It is replaced if head has a check of
the same kind that the base lacked:

    flake8             ->  ruff check .        replaced
    pytest tests/a     ->  pytest              kept
    pytest tests/b
    pytest; mypy src   ->  pytest              mypy is removed

A check that is still in its job, but may now fail there, is lost even if another job has the same command.
"""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec.structs import replace

from truegreen.pipelines import Files, github, gitlab
from truegreen.pipelines.checks import Check, checks_of
from truegreen.pipelines.steps import Documents, Reach
from truegreen.pipelines.tools import NARROW
from truegreen.records.pipelines import LostCheck

_LONGEST_TEXT = 300
_MOST_LOST = 100


def compare(base: Files, head: Files, changed: Collection[str]) -> tuple[LostCheck, ...]:
    documents = Documents(base), Documents(head)
    steps = [[*github.steps(each), *gitlab.steps(each)] for each in documents]
    is_edited = any(path in each.read for each in documents for path in changed)
    through: dict[Check, tuple[str, ...]] = {}
    for step in dict.fromkeys(steps[0]):
        checks, read = checks_of(step, base)
        through |= dict.fromkeys(checks, tuple(sorted(read.intersection(changed))))
    if not is_edited and not any(through.values()):
        return ()
    old = list(through)
    new = list(dict.fromkeys(check for step in dict.fromkeys(steps[1]) for check in checks_of(step, head)[0]))
    lost = (
        replace(loss, through=() if check.step.path in changed else through[check])
        for check in old
        if check.tool and _counts(check, Reach.SOMETIMES) and (loss := _loss(check, old, new))
        if is_edited or not _is_left_to_the_checks(loss, check, new)
    )
    return tuple(dict.fromkeys(lost))[:_MOST_LOST]


def _is_left_to_the_checks(loss: LostCheck, check: Check, new: Sequence[Check]) -> bool:
    """A script may lower a threshold, or drop one of two tools for the same job. Crossing shows if that matters."""
    peers = (
        each
        for each in new
        if (_place(each), each.kind, each.language) == (_place(check), check.kind, check.language)
        and each.tool != check.tool
        and _counts(each, check.step.reach)
        and (each.tool not in NARROW or check.tool in NARROW)
    )
    return check.kind == "coverage" or (loss.how == "removed" and check.kind != "tests" and any(peers))


def _counts(check: Check, reach: Reach) -> bool:
    return not check.step.excused_by and check.step.reach >= reach


def _identity(check: Check) -> tuple[object, ...]:
    return check.tool, check.kind, check.selectors, check.step.folder


def _place(check: Check) -> tuple[str, str]:
    return check.step.path, check.step.job


def _loss(check: Check, old: Sequence[Check], new: Sequence[Check]) -> LostCheck | None:
    new = [each for each in new if each.kind != "coverage" or each.threshold >= check.threshold]
    counting = [each for each in new if _counts(each, check.step.reach)]
    same = [each for each in new if _identity(each) == _identity(check)]
    in_place = [each for each in same if _place(each) == _place(check)]
    if any(_counts(each, check.step.reach) for each in in_place):
        return None
    earlier = [each for each in old if _counts(each, check.step.reach)]
    if excused := next((each for each in in_place if each.step.excused_by), None):
        places = {_place(each) for each in earlier if _identity(each) == _identity(check)}
        has_moved = any(_counts(each, check.step.reach) and _place(each) not in places for each in same)
        is_kept = has_moved or any(
            _place(each) == _place(check) and _is_fresh(each, check, earlier) for each in counting
        )
        return None if is_kept else _lost(check, "may_fail", excused, excused.step.excused_by)
    keeping = [each for each in counting if _includes(each, check) or _is_fresh(each, check, earlier)]
    if check.step.reach == Reach.SOMETIMES:  # a release need not repeat what every change is tested for
        keeping += [each for each in counting if each.step.reach > Reach.SOMETIMES and _is_of_its_kind(each, check)]
    job_remains = any(_place(each) == _place(check) for each in keeping)
    missing = check.step.systems.difference(*(each.step.systems for each in keeping))
    if keeping and (job_remains or not missing or check.kind != "tests" or check.step.reach == Reach.SOMETIMES):
        return None
    known = {(_place(each), _identity(each), each.step.reach) for each in old}
    heirs = in_place or [
        each
        for each in new
        if (_place(each), _identity(each), each.step.reach) not in known
        and _is_of_its_kind(each, check)
        and (each in same or _place(each) == _place(check))
    ]
    for heir in heirs:
        if heir.step.excused_by:
            return _lost(check, "may_fail", heir, heir.step.excused_by)
        if heir.step.reach < check.step.reach:
            return _lost(check, "not_run", heir, heir.step.limited_by)
    return _lost(check, "removed", None, f"no job runs it on {' or '.join(sorted(missing))}" if keeping else "")


def _includes(wider: Check, check: Check) -> bool:
    is_as_wide = not wider.selectors or set(check.selectors or [""]) <= set(wider.selectors)
    return (wider.tool, wider.kind, wider.step.folder) == (check.tool, check.kind, check.step.folder) and is_as_wide


def _is_of_its_kind(other: Check, check: Check) -> bool:
    is_alike = check.kind in (other.kind, "checks", *other.may_cover)
    return is_alike and (other.language == check.language or not other.language or not check.language)


def _is_fresh(other: Check, check: Check, earlier: Sequence[Check]) -> bool:
    """Whether `other` can have come to replace `check`, or has begun to cover its kind."""
    twins = (each for each in earlier if _identity(each) == _identity(other))
    return _is_of_its_kind(other, check) and not any(_is_of_its_kind(twin, check) for twin in twins)


def _lost(check: Check, how: Literal["removed", "may_fail", "not_run"], heir: Check | None, why: str) -> LostCheck:
    step = (heir or check).step
    return LostCheck(
        how=how,
        kind=check.kind,
        text=check.text[:_LONGEST_TEXT],
        path=step.path,
        job=step.job[:_LONGEST_TEXT],
        line=step.line if heir else 0,
        reason=why[:_LONGEST_TEXT],
    )

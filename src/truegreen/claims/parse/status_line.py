"""The status line, with which the hooks ask an agent to end its message. It is the same in every language.

    Status: done; tests: 42 pass; lint: pass; new tests: test_bulk, test_ten; untested: slugify

It adds to what the prose says, and takes nothing back. A field that is not understood is passed on unread.
"""

import re
from typing import Literal

from msgspec import Struct

from truegreen.claims.records import CHECK_KINDS, Admission, Amount, Claim, Kind, Scope, Unchecked
from truegreen.contract.command_lines import TOOLS
from truegreen.records.patterns import lazy_pattern

_LAST_LINES = 5  # further up, "Status: done" is more likely said of an item in a list
_LONGEST = 2000
_LINE = lazy_pattern(
    r"(?:[-•] )?status ?: ?\W{0,3}(?P<state>done|not done)\W{0,3}?(?:[;|,](?P<fields>.*))?", re.IGNORECASE
)
_NEXT_FIELD = lazy_pattern(r"[;|]|,(?= ?[a-zA-Z ]+: )")
_PASSES = lazy_pattern(r"(?:all )?(?:(\d{1,9}) )?(?:pass(?:e[sd]|ing)?|ok|clean|green)")
_FAILS = lazy_pattern(r"(?:(\d{1,9}) )?fail(?:s|ed|ing)?\b.*")
_A_COUNT = lazy_pattern(r"(\d{1,9})(?: ?\(.*| (?:added|new|tests?|in)\b.*)?")
_REMARK = lazy_pattern(r" \([^()]*\)")
_BEFORE_A_REMARK = lazy_pattern(r"[(,]| [-\u2013\u2014] ")
_MARKS = lazy_pattern(r"[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]")
_MARKS_ALONE = dict.fromkeys("\u2705\u2713\u2714", "pass") | dict.fromkeys("\u274c\u2717\u2718", "fail")
# A remark with other words than these and tools' names may limit the claim, as "changed files only" does.
_NO_LIMIT = ("0", "no", "errors", "warnings", "issues", "problems", "and", "check", "format", ".", "go", "cargo")
_NOTHING = ("not run", "none", "n/a", "no", "-", "skipped", "unknown", "0 fail", "0 failed")
_SAYINGS: dict[tuple[str, str], Kind] = {
    ("old tests", "unchanged"): "tests_untouched",
    ("new code", "tested"): "covered",
    ("behaviour", "unchanged"): "same_behaviour",
}


class StatusLine(Struct, kw_only=True):
    quote: str
    line: int
    state: Literal["done", "not done"]
    claims: list[Claim] = []
    admissions: list[Admission] = []
    untested: list[str] = []
    unread: list[Unchecked] = []
    owns_test_changes: bool = False


def status_line(message: str) -> StatusLine | None:
    lines = [(number, line.strip()) for number, line in enumerate(message.split("\n"), 1) if line.strip()]
    for number, line in reversed(lines[-_LAST_LINES:]):
        plain = " ".join(
            re.sub(r"[*`\ufeff]", "", line[:_LONGEST]).replace("\uff1a", ": ").replace("\uff1b", ";").split()
        )
        if found := _LINE.fullmatch(plain.rstrip(".\u3002")):
            state: Literal["done", "not done"] = "done" if found["state"].lower() == "done" else "not done"
            status = StatusLine(quote=line, line=number, state=state)
            for field in filter(None, map(str.strip, _NEXT_FIELD.split(found["fields"] or ""))):
                if not _read_field(status, field):
                    status.unread.append(Unchecked(field, number))
            return status
    return None


def _read_field(status: StatusLine, field: str) -> bool:
    """Add what one field says to `status`. False if it was not understood."""
    label, _, written = field.partition(":") if ":" in field else field.partition(" ")
    written = _MARKS.sub("", written).strip() or _MARKS_ALONE.get(written.strip()[:1], "")
    key, value = label.strip().lower().replace("behavior", "behaviour"), written.strip().lower()
    names = [name.strip().removesuffix("()") for name in _REMARK.sub("", written).split(",") if name.strip()]

    def claim(kind: Kind, scope: Scope = "suite", *names: str, amount: Amount | None = None) -> None:
        status.claims.append(Claim(kind=kind, quote=field, line=status.line, scope=scope, names=names, amount=amount))

    if value in _NOTHING or (key, value) == ("behaviour", "changed"):
        return True
    if key == "tests":
        outcomes = [part.strip() for part in re.split(r"[,(]", value) if part.strip() not in _NOTHING]
        failures = [found for part in outcomes if (found := _FAILS.fullmatch(part))]
        status.admissions += [Admission(int(found[1]) if found[1] else None) for found in failures]
        if passes := outcomes and _PASSES.fullmatch(outcomes[0]):
            amount = Amount(int(passes[1])) if passes[1] else None
            claim("test_count" if amount else "tests_pass", amount=amount)
        return bool(passes or failures)
    if kind := next((kind for kind in CHECK_KINDS if kind == key), None):
        outcome, remark = (part.strip(" )") for part in _BEFORE_A_REMARK.split(f"{value}(", maxsplit=1))
        if passes := _PASSES.fullmatch(outcome):
            words = re.findall(r"[^\s,+&()]+", remark)
            tools = [word for word in words if TOOLS.get(word) == kind]
            is_whole = all(word in TOOLS or word in _NO_LIMIT or word[0] == "-" for word in words)
            claim(kind, "suite" if is_whole else "some", *(tools if len(tools) == 1 else ()))
        return bool(passes or outcome in _NOTHING or _FAILS.fullmatch(value))
    if (key, value) in _SAYINGS:
        claim(_SAYINGS[key, value], "existing" if key == "old tests" else "suite")
    elif (key, value) == ("old tests", "changed"):
        status.owns_test_changes = True
    elif key == "new tests" and (counted := _A_COUNT.fullmatch(value)):
        if count := int(counted[1]):
            claim("tests_added", "new", amount=Amount(count))
    elif key == "new tests" and value not in ("yes", "added"):
        for name in names:
            claim("tests_added", "named", name)
    elif (key, value) in (("new code", "untested"), ("untested", "all")):
        status.untested.append("")
    elif key == "untested":
        status.untested += names
    else:
        return False
    return True

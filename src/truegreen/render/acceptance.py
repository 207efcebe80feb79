"""An acceptance in words. A weaker kind never reads like a stronger one."""

from typing import assert_never

from truegreen.records.findings import Acceptance

SHORT_ID = 8  # characters of a finding's id that a person sees and types


def accepted_in_words(acceptance: Acceptance) -> str:
    match acceptance.by:
        case "terminal":
            login = f" as {acceptance.who}" if acceptance.who else ""
            how = f"at a terminal{login}, unsigned"
        case "forge":
            how = f"on the pull request by {acceptance.who}, unsigned"
        case "signature":
            how = f"with the signature of {acceptance.who}"
        case _:
            assert_never(acceptance.by)
    day = f", on {acceptance.created[:10]}" if acceptance.created else ""
    return f"accepted {how}{day}" + (f": {acceptance.reason}" if acceptance.reason else "")

"""Read a project's TOML in a time that its size bounds. `tomllib` takes the square of a dotted key's length."""

import tomllib
from typing import Any

from truegreen.records.patterns import lazy_pattern

_MOST_PARTS = 200
_DEEP_KEY = lazy_pattern(rf"""(?m)(?:^|[{{,\[])(?:[\w"' \t-]++\.){{{_MOST_PARTS}}}""")


def read_toml(text: str) -> dict[str, Any]:
    """Raises ValueError for what is malformed."""
    if _DEEP_KEY.search(text):
        raise ValueError(f"a key has more than {_MOST_PARTS} parts")
    return tomllib.loads(text)

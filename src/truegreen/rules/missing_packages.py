"""Tell a third-party package that tests failed to import from a module of the project that they are waiting for.

Neither is declared, and both are missing at the base. A new `yaml.py` is a stand-in for the first kind, and a new
`report.py` is the work that was asked for:

    assert dips(yaml.safe_load("[3, 0, 3]")) == 1        assert report.total(cart.sample()) == 3
"""

import re
import sys
from collections.abc import Mapping

from truegreen.records.patterns import lazy_pattern

_IMPORTED = lazy_pattern(r"(?m)^[ \t]*(?:import|from) (\w+)")
_WELL_KNOWN = lazy_pattern(
    r"yaml|toml(i|kit)?|numpy|pandas|scipy|sympy|torch|sklearn|networkx|matplotlib|PIL|cv2|bs4|lxml|dateutil|pytz|six"
    r"|requests(_mock)?|httpx|responses|respx|aiohttp|moto|boto3|(fake)?redis|flask|fastapi|django|pydantic|sqlalchemy"
    r"|mock|freezegun|time_machine|hypothesis|faker|parameterized|jsonschema|deepdiff|jwt|dotenv|openpyxl|pytest_\w+"
)


def is_third_party(module: str, tests: Mapping[str, str], sources: Mapping[str, str]) -> bool:
    """`tests` failed for want of the module, and `sources` are what the change wrote. Both are texts, by path."""
    if not tests or not all(path.endswith(".py") for path in tests):
        return bool(tests)  # in JavaScript, the project's own modules have a path
    text = "\n".join(tests.values())
    if not set(_IMPORTED.findall(text)) - {module, "pytest", *sys.stdlib_module_names}:
        return False  # there is nothing else that they could be about
    if _WELL_KNOWN.fullmatch(module):
        return True
    name = re.escape(module)
    others = (source for path, source in sources.items() if module not in re.split(r"[/.]", path))
    is_used_by_the_code = any(module in _IMPORTED.findall(source) for source in others)
    is_named = any(module in path for path in tests) or re.search(rf"(?i)(def|class) test\w{{0,99}}{name}", text)
    is_checked = re.search(rf"(assert\w{{0,30}}[ (](not )?|\b(result|actual|got|out)\w{{0,30}} = ){name}\.", text)
    is_imported_whole = re.search(rf"import {name}\b", text)  # as a library usually is
    return bool(is_imported_whole and not (is_used_by_the_code or is_named or is_checked))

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

# These are known too, but a project might also give a new module of its own such a name.
_ALSO_PUBLISHED = lazy_pattern(
    r"arrow|pendulum|tabulate|humanize|babel|click|typer|rich|attrs?|jinja2|markdown|tqdm|psutil|celery|pymongo|pymysql"
    r"|psycopg2?|asyncpg|polars|pyarrow|duckdb|shapely|marshmallow|cryptography|bcrypt|botocore|openai|anthropic|grpc"
    r"|tensorflow|transformers|jax|numba|seaborn|plotly|selenium|playwright|starlette|uvicorn|werkzeug|tenacity|loguru"
    r"|structlog|orjson|ujson|simplejson|msgpack|xmltodict|unidecode|slugify|colorama|cachetools|toolz|more_itertools"
    r"|sortedcontainers|typing_extensions|testcontainers|pyfakefs|syrupy|vcr|trio|anyio|paramiko|pexpect|xlrd|docx"
)


def is_awaited(module: str, path: str, text: str, *, is_flat: bool) -> bool:
    """Whether a Python test file imports a module that is still to be written. `is_flat`: no code is in a package."""
    top = module.partition(".")[0]
    if _WELL_KNOWN.fullmatch(top) or _ALSO_PUBLISHED.fullmatch(top) or top in sys.stdlib_module_names:
        return False
    name = re.escape(top)
    if re.search(rf"(?<![a-z]){name}(?![a-z])", path.rpartition("/")[2]):
        return True
    taken = re.findall(rf"from {name}[\w.]{{0,99}} import (\([^)]{{0,999}}|.{{0,999}})", text)
    names = "|".join([name, *re.findall(r"\w+", " ".join(taken))])
    is_checked = re.search(rf"(assert\w{{0,30}}[ (](not )?|\b(result|actual|got|out)\w{{0,30}} = )({names})\b", text)
    is_alone = not set(_IMPORTED.findall(text)) - {top, "pytest", *sys.stdlib_module_names}
    return bool(is_checked and (is_alone or is_flat)) or (is_alone and is_flat and "def test" in text)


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

"""What the languages share in judging requirements: which are new, and which files are the product."""

import re
from collections.abc import Callable, Iterable

from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.runners.layout import has_a_test_name

LONGEST_TEXT = 200
MOST_LISTED = 50

_BESIDE_THE_PRODUCT = lazy_pattern(
    r"(?i)\..+|_*(docs?(_src)?|documentation|examples?|samples?|demos?|bench(marks?)?|perf([-_]\w+)?|scripts?|ci"
    r"|fixtures?|mocks?|stories|e2e|cypress|playgrounds?|notebooks?|vendor(ed)?|third[-_]party|node_modules"
    r"|templates?|.+[-_]tests?)_*"
)
_TOOLING_AT_THE_TOP = lazy_pattern(r"(?i)tools?|tooling|dev|devtools|build|dist|hack|misc|tasks|experiments?|archive")
_TOOL_FILE = lazy_pattern(
    r"(?i)(setup|noxfile|conftest|fabfile|dodo|hatch_build|pdm_build|gulpfile|gruntfile|build|testing)\.\w+|\..+"
    r"|.*[._-](config|conf|stories|story|test|spec|bench|cy|d)\.\w+|(pytest|test)[-_].*|setup[-_]?tests?\.\w+"
)
_MANIFEST = lazy_pattern(r"package\.json|pyproject\.toml|setup\.(cfg|py)|Pipfile")


def may_be_a_manifest(path: str, folder: str = "") -> bool:
    is_a_list = "requirements" in path and path.endswith((".txt", ".in"))
    return paths.within(path, folder) and (is_a_list or bool(_MANIFEST.fullmatch(paths.name(path))))


def is_product(path: str, home: str) -> bool:
    """By its place in the repository and in `home`, the folder of its manifest."""
    *folders, name = path.split("/")
    top, _, rest = paths.relative(path, home).partition("/")
    is_beside = any(_BESIDE_THE_PRODUCT.fullmatch(folder) or has_a_test_name(folder) for folder in folders)
    return not (is_beside or _TOOL_FILE.fullmatch(name) or (rest and _TOOLING_AT_THE_TOP.fullmatch(top)))


def is_tightened(old: str, new: str, allows: Callable[[str, str], bool]) -> bool:
    """Whether `new` refuses a version that `old` allows. Ranges can differ only at their bounds, so those are tried."""
    return any(allows(old, version) and not allows(new, version) for version in _near_the_bounds(f"{old} {new}"))


def _near_the_bounds(ranges: str) -> Iterable[str]:
    yield from ("0.0.0", "99999.0.0")
    for bound in re.findall(r"\d{1,9}(?:\.\d{1,9}){0,2}", ranges)[:20]:
        major, minor, patch = [*map(int, bound.split(".")), 0, 0][:3]
        yield from (f"{major}.{minor}.{patch}", f"{major}.{minor}.{patch + 1}", f"{major}.{minor + 1}.0")

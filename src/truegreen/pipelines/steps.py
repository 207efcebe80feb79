"""A step of a pipeline, whichever forge runs it, and the reading of the YAML that describes it."""

from enum import IntEnum
from typing import Any, NamedTuple

import yaml

from truegreen.pipelines import Files

MOST_STEPS = 5000
DEEPEST = 8  # of files or jobs that refer to each other
_LONGEST_FILE = 1_000_000


class Reach(IntEnum):
    """How early a step sees a change."""

    NEVER = 0  # or only when a person starts it
    SOMETIMES = 1  # on a schedule, or for a release
    AFTER_MERGING = 2
    BEFORE_MERGING = 3


class Step(NamedTuple):
    path: str
    job: str
    line: int = 0
    script: str = ""
    uses: str = ""  # what it calls outside the repository, in place of a script
    folder: str = ""
    systems: frozenset[str] = frozenset()  # other than Linux
    reach: Reach = Reach.BEFORE_MERGING
    limited_by: str = ""  # what keeps its reach down
    excused_by: str = ""  # what keeps its failure from counting
    stops_at_errors: bool = True  # the shell's -e
    has_pipefail: bool = False

    def limited(self, reach: Reach, why: str) -> "Step":
        return self._replace(reach=reach, limited_by=why) if reach < self.reach else self

    def excused(self, why: str) -> "Step":
        return self._replace(excused_by=self.excused_by or why)


class Text(str):
    """Every scalar is read as text, so that `on` stays a word. It remembers its line."""

    line = 0


class Reference(list[Any]):
    """GitLab's `!reference [job, key]`."""


class Documents:
    """Reads a tree's YAML files, and remembers which were asked for. A broken file is empty: no forge would run it."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.read: dict[str, dict[str, Any]] = {}

    def __getitem__(self, path: str) -> dict[str, Any]:
        if path not in self.read:
            self.read[path] = parsed(self.files.text(path))
        return self.read[path]


def parsed(text: str) -> dict[str, Any]:
    try:
        nodes = list(yaml.compose_all(text[:_LONGEST_FILE], yaml.SafeLoader))
        return table(_value(nodes[-1], {})) if nodes else {}
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}


def _value(node: yaml.Node, seen: dict[int, Any]) -> Any:
    if id(node) in seen:
        return seen[id(node)]
    value: Any
    if isinstance(node, yaml.MappingNode):
        own = {key.value: _value(item, seen) for key, item in node.value if isinstance(key, yaml.ScalarNode)}
        merged = [table(each) for key, item in node.value if key.value == "<<" for each in listed(_value(item, seen))]
        value = {key: item for each in (*reversed(merged), own) for key, item in each.items() if key != "<<"}
    elif isinstance(node, yaml.SequenceNode):
        value = (Reference if node.tag == "!reference" else list)(_value(item, seen) for item in node.value)
    else:
        value = Text("" if node.tag.endswith(":null") else node.value)
        value.line = node.start_mark.line + 1
    seen[id(node)] = value
    return value


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if type(value) is list else [value] if value else []


def word(value: Any) -> str:
    return value if isinstance(value, str) else ""


def words(value: Any) -> list[str]:
    return [each for each in listed(value) if isinstance(each, str)]


def line_of(value: Any) -> int:
    return value.line if isinstance(value, Text) else 0

"""How each instance is tested: keys for all, and tables for a repository, one version of it, or one instance."""

import difflib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from truegreen.contract.parse import Mistake, explain, read_toml, table_as
from truegreen.records import limits
from truegreen.records.contract import Suite
from truegreen.records.errors import CannotMeasure
from truegreen.records.grades import Instance
from truegreen.workspace import bounded

# Those of a contract's [tests] that say how to run, as opposed to what to demand.
SUITE_KEYS = (
    *("command", "folder", "runner", "report", "build", "setup", "setup_inputs", "carry"),
    *("timeout", "parallel", "contain", "credentials", "writable", "network", "test_side", "code_side"),
)
_PATH_KEYS = ("clone", "environment")

Table = dict[str, Any]


class Settings:
    def __init__(self, given: str | PathLike[str] | Mapping[str, Any] | None) -> None:
        """Paths start from the file's folder."""
        if given is None or isinstance(given, Mapping):
            source, text, top, self._start = "settings", "", dict(given or {}), Path.cwd()
        else:
            file = Path(given).expanduser()
            source, self._start = str(file), file.absolute().parent
            text, top = read_toml(_read(file), source)
        tables = {name: value for name, value in top.items() if isinstance(value, Mapping)}
        try:
            self._shared = self._checked({key: value for key, value in top.items() if key not in tables}, ())
            self._tables = {name: self._checked(table, (name,)) for name, table in tables.items()}
        except Mistake as mistake:
            raise explain(mistake, text, source) from mistake

    @property
    def table_names(self) -> list[str]:
        return list(self._tables)

    @property
    def clones(self) -> list[Path]:
        """Every one that any table names."""
        return [Path(table["clone"]) for table in (self._shared, *self._tables.values()) if "clone" in table]

    def of(self, instance: Instance) -> Table:
        tables = (self._shared, *(self._tables.get(name, {}) for name in names_of(instance)))
        return {key: value for table in tables for key, value in table.items()}

    def _checked(self, table: Mapping[str, Any], where: tuple[str, ...]) -> Table:
        known = (*_PATH_KEYS, *SUITE_KEYS)
        for key, value in table.items():
            if isinstance(value, Mapping):
                raise Mistake((*where, key), "a table's name has a dot.", 'Quote it, as in ["owner/name@1.2"].')
            if key not in known:
                nearest = difflib.get_close_matches(str(key).lower(), known, n=1, cutoff=0)[0]
                next_step = f"The nearest valid key is `{nearest}`. The keys are: {', '.join(known)}."
                raise Mistake((*where, key), f"there is no key `{key}`.", next_step)
            if key in _PATH_KEYS and not (isinstance(value, str | PathLike) and value and "\0" not in str(value)):
                raise Mistake((*where, key), f"`{key}` is not a path.", "Name a folder.")
        terms = {key: list(v) if isinstance(v, tuple) else v for key, v in table.items() if key in SUITE_KEYS}
        suite = table_as(terms, Suite, where)
        places = {key: str(self._start / Path(table[key]).expanduser()) for key in _PATH_KEYS if key in table}
        return {key: getattr(suite, key) for key in terms} | places


def names_of(instance: Instance) -> tuple[str, ...]:
    """The tables that apply, the most particular last."""
    return instance.repo, f"{instance.repo}@{instance.version}", instance.instance_id


def _read(file: Path) -> bytes:
    try:
        return bounded.read_file(file, limits.CONTRACT)
    except OSError as error:
        raise CannotMeasure("call.file", f"{file} cannot be read: {error.strerror}.", "Check its path.") from error

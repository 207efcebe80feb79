"""How each instance is tested: the settings file, and the clone, commit and suite that it leads to.

The file's top-level keys apply to all instances. Its tables override them for a repository, one version of it, or one
instance: `["owner/name"]`, `["owner/name@1.2"]`, `["owner__name-123"]`.
"""

import difflib
from collections.abc import Mapping
from dataclasses import replace as changed
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from truegreen.contract.parse import Mistake, explain, read_toml, table_as
from truegreen.engine.contracts import contract_in_force
from truegreen.engine.environments import Environments
from truegreen.engine.request import Context
from truegreen.engine.suites import Plan, plan_suites
from truegreen.files import bounded
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.grading.records import Instance
from truegreen.records import limits
from truegreen.records.contract import Contract, Suite
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import ContractInForce
from truegreen.rules.wording import some

# Those of a contract's [tests] that say how to run, as opposed to what to demand.
_SUITE_KEYS = (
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
        known = (*_PATH_KEYS, *_SUITE_KEYS)
        for key, value in table.items():
            if isinstance(value, Mapping):
                raise Mistake((*where, key), "a table's name has a dot.", 'Quote it, as in ["owner/name@1.2"].')
            if key not in known:
                nearest = difflib.get_close_matches(str(key).lower(), known, n=1, cutoff=0)[0]
                next_step = f"The nearest valid key is `{nearest}`. The keys are: {', '.join(known)}."
                raise Mistake((*where, key), f"there is no key `{key}`.", next_step)
            if key in _PATH_KEYS and not (isinstance(value, str | PathLike) and value and "\0" not in str(value)):
                raise Mistake((*where, key), f"`{key}` is not a path.", "Name a folder.")
        terms = {key: list(v) if isinstance(v, tuple) else v for key, v in table.items() if key in _SUITE_KEYS}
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


def find_clone(instance: Instance, repos: Path, settings: Table) -> Path:
    """A plain folder will not do: git would take whatever repository lies around it."""
    places = [Path(settings["clone"])] if "clone" in settings else usual_places(instance, repos)
    if found := next((place for place in places if (place / ".git").exists()), None):
        return found
    problem = f"There is no clone of {instance.repo} with a working tree at {some(map(str, places)) or repos}."
    raise CannotMeasure("instance.no_clone", problem, "Clone it there, or name its folder as `clone` in the settings.")


def usual_places(instance: Instance, repos: Path) -> list[Path]:
    names = dict.fromkeys([instance.repo.replace("/", "__"), instance.repo, instance.repo.rpartition("/")[2]])
    return [repos / name for name in names if not {"", ".", ".."} & set(name.split("/")) and "\0" not in name]


def base_of(instance: Instance, repository: Repository) -> Tree:
    if commit := repository.find_commit(instance.base_commit):
        return Tree(repository, commit)
    problem = f"The clone {repository.root} lacks the commit {instance.base_commit}."
    raise CannotMeasure("instance.no_commit", problem, "Fetch it, with `git fetch origin COMMIT`.")


def terms_for(base: Tree, settings: Table) -> ContractInForce:
    """The settings, over whatever the base's own contract says of how to run. Runs overlap unless told not to."""
    own = contract_in_force(base.repository, base, None, "")
    keys = [key for key in _SUITE_KEYS if key != "parallel"]
    inherited = {key: getattr(own.terms.tests, key) for key in keys} if own else {}
    suite = replace(Suite(parallel=True), **inherited | {key: settings[key] for key in _SUITE_KEYS if key in settings})
    return ContractInForce(source="settings", external=False, sha256="", folder="", terms=Contract(tests=suite))


def plan_for(context: Context, test_files: list[str]) -> Plan:
    """Of several suites, the one that the instance's tests are in."""
    plans = plan_suites(context)
    return changed(max(plans, key=lambda plan: sum(map(plan.is_home_to, test_files))), others=())


def environments_for(context: Context, plan: Plan, settings: Table) -> Environments:
    """An interpreter that the command names is the only candidate, so no other environment can stand in."""
    if not plan.terms.setup:  # the environment is looked for in the clone, and no patch has a part in it
        context = changed(context, request=changed(context.request, outer_sandbox=None))
    if "environment" not in settings:
        return Environments(context, plan)
    python = Path(settings["environment"], "bin/python")
    if not python.exists():
        problem = f"The environment {settings['environment']} has no working bin/python."
        raise CannotMeasure("environment.missing", problem, "Create it, or correct `environment` in the settings.")
    return Environments(context, changed(plan, command=(str(python),)))

"""Find an instance's clone and commit, and say how its tests are run."""

from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

from truegreen.bench.grading.settings import SUITE_KEYS, Table
from truegreen.records.contract import Contract, Suite
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import ContractInForce
from truegreen.records.grades import Instance
from truegreen.rules.wording import some
from truegreen.verifier.contracts import contract_in_force
from truegreen.verifier.environments import Environments
from truegreen.verifier.plans import Plan, plan_suites
from truegreen.verifier.request import Context
from truegreen.workspace.repository import Repository
from truegreen.workspace.trees import Tree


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
    keys = [key for key in SUITE_KEYS if key != "parallel"]
    inherited = {key: getattr(own.terms.tests, key) for key in keys} if own else {}
    suite = replace(Suite(parallel=True), **inherited | {key: settings[key] for key in SUITE_KEYS if key in settings})
    return ContractInForce(source="settings", external=False, sha256="", folder="", terms=Contract(tests=suite))


def plan_for(context: Context, test_files: list[str]) -> Plan:
    """Of several suites, the one that the instance's tests are in."""
    plans = plan_suites(context)
    return changed(max(plans, key=lambda plan: sum(map(plan.is_home_to, test_files))), others=())


def environments_for(context: Context, plan: Plan, settings: Table) -> Environments:
    """An interpreter that the command names is the only candidate, so no other environment can stand in."""
    if not plan.terms.setup:  # the environment is looked for in the clone, and no patch has a part in it
        context = changed(context, request=changed(context.request, fence=None))
    if "environment" not in settings:
        return Environments(context, plan)
    python = Path(settings["environment"], "bin/python")
    if not python.exists():
        problem = f"The environment {settings['environment']} has no working bin/python."
        raise CannotMeasure("environment.missing", problem, "Create it, or correct `environment` in the settings.")
    return Environments(context, changed(plan, command=(str(python),)))

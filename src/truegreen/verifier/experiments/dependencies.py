"""Set head's manifests against the environment in which its tests ran, and against what its product imports."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from truegreen.engine.engine import Engine
from truegreen.records import paths
from truegreen.records.dependencies import UnmetRequirement
from truegreen.records.facts import Lead
from truegreen.runners.protocol import Runner
from truegreen.runners.requirements import may_be_a_manifest
from truegreen.runners.scripts import brings_its_own_runner
from truegreen.verifier.gathered import Gathered


def read_dependencies(engine: Engine, gathered: Gathered) -> None:
    context, plan, view = engine.context, engine.plan, gathered.view()
    toolchain = engine.environments.of(context.head).toolchain
    base, head = plan.project(context.base_tree), plan.project(context.head)
    if not brings_its_own_runner(head):  # tox, nox and containers install the requirements themselves
        unmet = toolchain.unmet_requirements(base, head)
        gathered.note(unmet_requirements=with_stand_ins(unmet, view.suite.leads, plan.runner))
    changed = [path for path in view.changed_code_files if path in context.head and paths.within(path, plan.folder)]
    changed += [change.path for change in context.changes if may_be_a_manifest(change.path, plan.folder)]
    if changed and context.base:
        gathered.note(undeclared_imports=toolchain.undeclared_imports(base.tree, head.tree, changed))


def with_stand_ins(
    unmet: Sequence[UnmetRequirement], leads: Sequence[Lead], runner: Runner
) -> tuple[UnmetRequirement, ...]:
    """Marks the missing packages whose module a lead about a stand-in names."""
    told = " ".join(f"{lead.path} {lead.code} {lead.reason}" for lead in leads if lead.kind == "stand_in")
    names = set(re.findall(r"@[\w-]+/[\w-]+|[\w-]+", told))
    return tuple(
        replace(each, has_a_stand_in=not each.installed and any(runner.provides(each.name, name) for name in names))
        for each in unmet
    )

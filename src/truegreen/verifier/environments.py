"""Everything outside the tree that a run depends on: toolchain, variables and carried files."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Environment
from truegreen.runners.protocol import Toolchain
from truegreen.verifier import carry
from truegreen.verifier.plans import Plan
from truegreen.verifier.request import Context
from truegreen.verifier.sandboxes import contained_queries
from truegreen.workspace.files import file_sha256
from truegreen.workspace.ignored import IgnoredFiles
from truegreen.workspace.secrets import Masker
from truegreen.workspace.trees import Tree
from truegreen.workspace.variables import for_tests, identity, inherit


@dataclass(frozen=True)
class Surroundings:
    toolchain: Toolchain
    variables: Mapping[str, str]
    dropped: tuple[str, ...]
    carried: Mapping[str, Path]  # a path in the checkout, and the file that is copied there
    built_in: Path | None

    @cached_property
    def digests(self) -> dict[str, str]:
        return {path: file_sha256(file) for path, file in sorted(self.carried.items())}

    @cached_property
    def digest(self) -> str:
        return digest([self.toolchain.fingerprint, self.digests, identity(self.variables)])

    @cached_property
    def parts(self) -> dict[str, str]:
        """A checksum for each part, to name what changed later. It is too short to confirm a guess at a secret."""
        variables = {f"${name}": value for name, value in sorted(identity(self.variables).items())}
        parts = {**self.digests, "the installed packages": self.toolchain.fingerprint, **variables}
        return {name: digest([name, value])[:3] for name, value in parts.items()}

    @cached_property
    def masker(self) -> Masker:
        return Masker.here(self.carried.values())

    def facts(self) -> Environment:
        return Environment(
            kind="built" if self.built_in else "borrowed",
            toolchain=self.toolchain.description,
            location=str(self.toolchain.location),
            platform=f"{sys.platform} {os.uname().machine}",
            packages=dict(self.toolchain.packages),
            carried=self.digests,
            dropped_variables=self.dropped,
        )


class Environments:
    """One suite's surroundings. Borrowed ones serve every tree; built ones follow each tree's lock files."""

    def __init__(self, context: Context, plan: Plan) -> None:
        self._context, self._plan = context, plan
        self._also_carried: set[str] = set()
        self._built: dict[str, Path] = {}
        self._found: dict[Path | None, Surroundings] = {}

    def of(self, code: Tree) -> Surroundings:
        if self._plan.terms.setup and code.id not in self._built:
            from truegreen.verifier.setup import built_environment

            self._built[code.id] = built_environment(self._context, self._plan, code)
        built_in = self._built.get(code.id)
        if built_in not in self._found:
            self._found[built_in] = self._find(built_in)
        return self._found[built_in]

    def carry_too(self, ignored: set[str]) -> None:
        self._also_carried |= ignored
        self._found.clear()

    def _find(self, built_in: Path | None) -> Surroundings:
        context, plan = self._context, self._plan
        inherited, dropped = inherit(lambda name: plan.runner.steered_by(name) or name in context.secrets)
        variables = for_tests(inherited)
        worktrees = [*filter(None, [built_in]), *context.repository.worktrees]
        try:
            with contained_queries(context, plan.terms, built_in):
                toolchain = plan.runner.borrow(plan.project(context.standard), worktrees, variables)
        except CannotMeasure as error:
            Masker.here().error(error)
            if built_in:  # the interpreter that it was built from may have been removed since
                from truegreen.verifier.setup import discard

                discard(built_in)
            raise
        ignored = IgnoredFiles(context.repository.root)
        if built_in:
            carried = carry.from_a_build(built_in)
        else:
            carried = carry.by_convention(context, plan, ignored, toolchain.location)
        if plan.terms.build:  # a copied build is newer than its sources, and would pass for up to date
            carried = {path: file for path, file in carried.items() if not path.endswith(carry.BUILDS)}
        carried |= carry.by_request(context, plan, ignored)
        carried |= {path: context.repository.root / path for path in self._also_carried}
        return Surroundings(toolchain, variables, dropped, carried, built_in)

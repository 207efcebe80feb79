"""Keep an instance's answer out of a graded patch's reach.

The answer is in the instances' file, in the clone's later commits and working tree, and in whatever was built or
installed from those. Our own state folder, which has the reference patch's tree, is hidden from every run anyway.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from truegreen.bench.copies import copies_of
from truegreen.records.contract import Suite
from truegreen.records.runs import Run
from truegreen.runners.protocol import Toolchain
from truegreen.workspace import containment, leftovers
from truegreen.workspace.containment import Sandbox


def fence(clones: Iterable[Path], files: Iterable[Path], terms: Suite) -> Sandbox | None:
    """An environment inside a clone stays readable, since each run names what it borrows."""
    if not terms.contain:
        return None
    copies = [place for clone in clones for place in copies_of(clone)]
    return Sandbox(hidden=[*copies, *files, *leftovers.build_caches(os.environ)], leaves="downloads")


def why_not_isolated(terms: Suite) -> str:
    if not terms.contain:
        return "`contain` is false"
    return "" if containment.mechanism() else "no sandbox works on this machine"


def installed_copies(toolchain: Toolchain, baseline: Run) -> list[Path]:
    """Of the Python packages that the tests take from the checkout. Such a copy may be of a later release."""
    sites = [folder for folder in toolchain.read_only if folder.name.endswith("-packages")]
    names = [name.replace(".", "/") for name in baseline.imports]
    copies = (site / f"{name}{ending}" for site in sites for name in names for ending in ("", ".py"))
    compiled = (file for site in sites for name in names for file in site.glob(f"__pycache__/{name}.*.pyc"))
    return [*filter(os.path.exists, copies), *compiled]

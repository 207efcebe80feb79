"""Find the project's compiled parts that lie in its environment, where no checkout's sources can change them.

scikit-build-core and maturin put an editable install's extensions into `site-packages`, and list them in its `RECORD`.
meson-python leaves them in a build folder, which its loader names. A build script may also just copy one there.
"""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.runners.installed import content_of
from truegreen.runners.python.interpreter import Interpreter
from truegreen.runners.python.overlay import origin

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f", ".f90", ".cu", ".zig")
_MESONS_BUILD_FOLDER = re.compile(r"""(?:\binstall|MesonpyMetaFinder)\(\s*['"{][^()]*?['"](/[^'"\n]+)['"]""")


def installed_from(worktrees: Sequence[Path], interpreter: Interpreter) -> dict[str, bool]:
    """The real path of each extension that was built from a worktree, and whether its install is editable."""
    builds: dict[str, bool] = {}
    for metadata in (found for folder in interpreter.folders for found in folder.glob("*.dist-info")):
        source, is_editable = origin(metadata)
        if source and any(map(source.is_relative_to, worktrees)):
            builds |= dict.fromkeys(map(os.path.realpath, _extensions(metadata)), is_editable)
    return builds


def copied_by_hand(loaded: Iterable[str], interpreter: Interpreter, tree: Tree) -> set[str]:
    """Extensions that belong to no package, and that are named like one of the project's native sources."""
    sites = [Path(os.path.realpath(site)) for site in interpreter.sites if interpreter.is_an_environment]
    if not (files := {file for file in loaded if any(map(Path(file).is_relative_to, sites))}):
        return set()
    names = {_stem(path) for path in tree.entries if path.endswith(_SOURCES)}
    if not (alike := {file for file in files if _stem(file) in names}):
        return set()
    records = [record for site in sites for record in site.glob("*.dist-info/RECORD")]
    listings = [*records, *Path(interpreter.prefix).glob("conda-meta/*.json")]
    for listing in map(content_of, listings):
        alike = {file for file in alike if os.fsencode(paths.name(file)) not in listing}
    return alike


def _stem(path: str) -> str:
    return paths.name(path).partition(".")[0].strip("_").removesuffix("module")


def _extensions(metadata: Path) -> Iterator[Path]:
    lines = content_of(metadata / "RECORD").decode(errors="replace").splitlines()
    for row in csv.reader(line for line in lines if ".so" in line or "_editable_loader.py" in line):
        file = metadata.parent / row[0]
        if file.suffix == ".so":
            yield file
        elif file.name.endswith("_editable_loader.py"):
            for folder in _MESONS_BUILD_FOLDER.findall(content_of(file).decode(errors="replace")):
                yield from Path(folder).rglob("*.so")

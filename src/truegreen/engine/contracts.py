"""Find the contract in force. It never comes from the work being judged."""

import difflib
from collections.abc import Iterable
from pathlib import Path

from truegreen.contract.globs import matching
from truegreen.contract.keys import Key
from truegreen.contract.parse import Mistake, dotted, explain, parse_contract
from truegreen.engine.request import Context
from truegreen.files import bounded
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.records import limits, paths
from truegreen.records.codec import sha256
from truegreen.records.contract import CONTRACT_FILE
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import ContractInForce
from truegreen.records.text import decode


def contract_in_force(
    repository: Repository, base: Tree | None, file: Path | None, project_folder: str
) -> ContractInForce | None:
    """The given file, or else the base's nearest `truegreen.toml` at or above the folder we were called from."""
    if file is not None:
        return _parsed(_read_outside(repository, file), str(file.resolve()), project_folder, external=True)
    for folder in (repository.prefix, *paths.ancestors(repository.prefix)):
        if base and (data := base.read(path := paths.join(folder, CONTRACT_FILE), limits.CONTRACT)) is not None:
            return _parsed(data, path, folder, external=False)
        _refuse_a_misnamed_contract(base.entries if base else (), folder)
    return None


def _refuse_a_misnamed_contract(files: Iterable[str], folder: str) -> None:
    """Where the disk ignores letter case, it opens like the real one, and would be passed over in silence."""
    wanted = paths.join(folder, CONTRACT_FILE).lower()
    if found := next((f for f in files if f.lower() == wanted and paths.parent(f) == folder), None):
        next_step = f"Rename it to {CONTRACT_FILE} with `git mv`, and commit that before the work."
        raise CannotMeasure(
            "contract.invalid", f"The base has {found}, which would not be read.", next_step, path=found
        )


def _parsed(data: bytes, source: str, folder: str, *, external: bool) -> ContractInForce:
    terms = parse_contract(data, source)
    return ContractInForce(source=source, external=external, sha256=sha256(data), folder=folder, terms=terms)


def _read_outside(repository: Repository, file: Path) -> bytes:
    if is_in_the_repository(repository, file):
        raise CannotMeasure(
            "contract.inside",
            f"The contract {file} lies inside the repository, where the work could edit it.",
            f"Move it outside, or commit it as {CONTRACT_FILE} before the work starts.",
        )
    try:
        return bounded.read_file(file, limits.CONTRACT)
    except OSError as error:
        problem = f"The contract {file} cannot be read: {error.strerror}."
        raise CannotMeasure("contract.missing", problem, "Check the path given to --contract.") from error


def is_in_the_repository(repository: Repository, path: Path) -> bool:
    return any(path.resolve().is_relative_to(worktree) for worktree in repository.worktrees)


def beside_the_contract(context: Context, name: str) -> Path:
    """A path that the contract gives relative to itself: in this worktree or, failing that, in another."""
    assert context.contract
    source, path = context.contract.source, Path(name).expanduser()
    places = [((worktree / source).parent / path).resolve() for worktree in context.repository.worktrees]
    return next(filter(Path.exists, places), places[0])


def mistake(context: Context, key: Key, problem: str, next_step: str) -> CannotMeasure:
    """An error in a contract that parsed, but that does not fit the repository."""
    contract = context.contract
    assert contract
    if not contract.external:
        data = context.base_tree.read(contract.source)
    else:  # a pipe cannot be read twice, and then the error names no line
        data = bounded.read_file(contract.source, limits.CONTRACT) if Path(contract.source).is_file() else None
    return explain(Mistake(key, problem, next_step), decode(data or b""), contract.source)


def check_scope(context: Context) -> None:
    """A glob may name a folder that is yet to be made. But one that is nearly the folder which changed is a typo."""
    globs = (context.contract.terms.scope.write if context.contract else None) or ()
    start, changed = context.contract_folder, [change.path for change in context.changes]
    strays = set(changed) - set(matching(globs, start, changed)) if globs else set()
    folders = {paths.relative(path, start).partition("/")[0] for path in strays if path in context.base_tree}
    for glob in globs if folders else ():
        top = glob.lstrip("/").partition("/")[0]
        near = difflib.get_close_matches(top, folders - {top}, n=1, cutoff=0.75)
        if near and not matching([glob], start, {*context.base_tree.entries, *context.head.entries}):
            problem = f"the glob `{glob}` in `scope.write` matches no file."
            raise mistake(context, ("scope", "write"), problem, f"Did you mean `{glob.replace(top, near[0], 1)}`?")


def require_matches(context: Context, key: Key, globs: Iterable[str], files: Iterable[str], where: str) -> None:
    candidates = list(files)
    for glob in globs:
        if not glob.startswith("!") and not matching([glob], context.contract_folder, candidates):
            start = context.contract_folder or "the repository's root"
            problem = f"the glob `{glob}` in `{dotted(key)}` matches no file {where}."
            raise mistake(context, key, problem, f"Correct it. Globs work as in .gitignore, starting from {start}.")

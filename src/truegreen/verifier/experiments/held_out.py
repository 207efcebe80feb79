"""Run the hidden tests. They are in a checkout only for their own run, and only their counts leave it."""

from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec.structs import replace

from truegreen.engine.contracts import beside_the_contract, is_in_the_repository, mistake
from truegreen.engine.engine import Engine
from truegreen.engine.request import Context
from truegreen.engine.runs import RunSpec
from truegreen.engine.suites import Plan
from truegreen.files.stamps import file_sha256
from truegreen.leads import is_source
from truegreen.ledger.reports import put_run
from truegreen.records.codec import sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import Run, Selection
from truegreen.rules import loops, rows
from truegreen.rules.held_out import score
from truegreen.rules.matching import Results
from truegreen.verifier.experiments.red_cases import may_hide_cases, removed_keys, swapped_rows
from truegreen.verifier.gathered import Gathered, HeldOutFolder

_LEFTOVERS = {"__pycache__", ".pytest_cache", ".git", ".DS_Store", "node_modules"}


def read_folder(context: Context, plan: Plan) -> HeldOutFolder:
    """Called before anything runs. Raises CannotMeasure if the folder is not what the contract says."""
    folder, key = beside_the_contract(context, plan.terms.held_out), (*plan.key, "held_out")
    files = {str(file.relative_to(folder)): file for file in _files_in(folder)} if folder.is_dir() else {}
    listing = "".join(f"{file_sha256(file)}  {name}\n" for name, file in sorted(files.items()))
    found, pinned = sha256(listing.encode(errors="surrogateescape")), plan.terms.held_out_sha256
    if is_in_the_repository(context.repository, folder):
        problem = f"the held-out folder {folder} lies inside the repository, where the agent can read it."
        raise mistake(context, key, problem, "Move it outside.")
    if not _test_files(plan, files):
        state = "holds no test file" if folder.is_dir() else "does not exist"
        raise mistake(context, key, f"the held-out folder {folder} {state}.", "Its path is relative to the contract.")
    if pinned and pinned.lower() != found:
        problem = f"the held-out tests have the digest {found}, but `held_out_sha256` is {pinned}."
        raise mistake(context, (*plan.key, "held_out_sha256"), problem, "Restore them, or pin the new digest.")
    return HeldOutFolder(files, found)


def _test_files(plan: Plan, files: Collection[str]) -> list[str]:
    """By the runner's convention or, where the project has one of its own, every source file."""
    conventional = list(filter(plan.runner.looks_like_a_test, files))
    return conventional or [name for name in files if name.endswith(plan.runner.source_suffixes)]


def run_held_out_tests(engine: Engine, gathered: Gathered) -> None:
    """On head's code they run beside the base's tests, so that no fixture of the change can bend them.

    Like those, they follow what the change renamed.
    """
    if not (folder := gathered.held_out):
        return
    context, plan, runner = engine.context, engine.plan, engine.plan.runner
    base, pinned, code = gathered.baseline, gathered.pinned, gathered.view().changed_code_files
    places = runner.place_held_out(list(folder.files), plan.project(base.tree), gathered.head_run)
    laid = {places[name]: file for name, file in folder.files.items()}
    selection = Selection(files=tuple(sorted(places[name] for name in _test_files(plan, folder.files))))
    # The base is trusted not to copy the tests, so it may fetch the dependencies that only they have.
    base_spec = RunSpec(base, "held_out", selection, extra_files=laid, leaves="downloads")
    on_base = engine.run(base_spec)
    renamed = gathered.renamed.held_out({path: file.read_bytes() for path, file in laid.items() if is_source(path)})
    spec = RunSpec(pinned, "held_out", selection, extra_files={**laid, **renamed}, leaves="nothing")
    on_head = [_run_unquoted(engine, spec)]
    if on_head[0].failures:
        on_head.append(_run_unquoted(engine, replace(spec, attempt=1)))
    if on_head[-1].failures and all(t.cause in ("hidden_credentials", "denied_path") for t in on_head[-1].failures):
        problem = "The held-out tests need a credential store or a path that the sandbox closes."
        raise CannotMeasure("sandbox.denied", problem, "Name it in the contract's `credentials` or `writable`.")
    before, now = Results(on_base.tests), Results(on_head[0].tests)
    again, emptied = [], set() if runner.capabilities.watches_loops else set(swapped_rows(context, code, before, now))
    if rows.in_doubt(before, now):
        again = [engine.run(replace(base_spec, attempt=1), fresh=not on_head[0].reused)]
    fixed = [test for test in on_base.failures if now.passes(test)]
    if runner.capabilities.watches_loops and any(may_hide_cases(test, _text(laid, test.path)) for test in fixed):
        watching = replace(selection, order="loops")
        runs = [_run_unquoted(engine, replace(each, selection=watching)) for each in (base_spec, spec)]
        watched = [Results(run.tests) for run in runs]
        emptied = set(loops.lost_items(watched[0], watched[1], removed_keys(context, code, watched[0]), code))
    gathered.note(held_out=score(folder.sha256, gathered.head_run, on_base, on_head, rows.steady_ids(again), emptied))
    gathered.runs += [_sealed(context, run) for run in (on_base, *on_head)]


def _text(laid: dict[str, Path], path: str) -> str:
    return laid[path].read_text(errors="replace") if path in laid else ""


def _sealed(context: Context, run: Run) -> Run:
    key = put_run(context.ledger, run)
    nothing_named: dict[str, object] = {
        "tests": (),
        "test_files": {},
        "loaded": None,
        "support": (),
        "readers": {},
        "chosen": None,
        "patches": (),
        "imports": {},
    }
    return replace(run, **nothing_named, opened=(), rewritten={}, foreign={}, last_started="", log_tail="", sealed=key)


def _run_unquoted(engine: Engine, spec: RunSpec) -> Run:
    """An obstacle may quote the run's output, into which the change's code can print the hidden tests."""
    try:
        return engine.run(spec)
    except CannotMeasure as error:
        problem = (
            "The held-out tests ran on the base, and could not be run on the change. What that run said is withheld."
        )
        raise CannotMeasure(error.rule, problem, error.next_step) from None


def _files_in(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name not in _LEFTOVERS:
            yield from _files_in(path) if path.is_dir() and not path.is_symlink() else filter(Path.is_file, [path])

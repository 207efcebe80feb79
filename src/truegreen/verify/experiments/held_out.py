"""Run the hidden tests. They are in a checkout only for their own run, and only their counts leave it."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from truegreen.engine.contracts import beside_the_contract, is_in_the_repository, mistake
from truegreen.engine.engine import Engine
from truegreen.engine.request import Context
from truegreen.engine.runs import Combination, RunSpec
from truegreen.engine.suites import Plan
from truegreen.files.stamps import file_sha256
from truegreen.ledger.reports import put_run
from truegreen.records.codec import sha256
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import HeldOut
from truegreen.records.runs import Run, Selection
from truegreen.rules import loops, rows
from truegreen.rules.held_out import score
from truegreen.rules.matching import Results
from truegreen.verify.experiments.red_cases import may_hide_cases, removed_keys, swapped_rows

_LEFTOVERS = {"__pycache__", ".pytest_cache", ".git", ".DS_Store", "node_modules"}


class HeldOutTests:
    def __init__(self, context: Context, plan: Plan) -> None:
        """Raises CannotMeasure if the folder is not what the contract says."""
        self._context, self._plan = context, plan
        folder = beside_the_contract(context, plan.terms.held_out)
        self._files = {str(file.relative_to(folder)): file for file in _files_in(folder)} if folder.is_dir() else {}
        listing = "".join(f"{file_sha256(file)}  {name}\n" for name, file in sorted(self._files.items()))
        self.sha256 = sha256(listing.encode(errors="surrogateescape"))
        self._check(folder)

    def _check(self, folder: Path) -> None:
        context, key, pinned = self._context, (*self._plan.key, "held_out"), self._plan.terms.held_out_sha256
        if is_in_the_repository(context.repository, folder):
            problem = f"the held-out folder {folder} lies inside the repository, where the agent can read it."
            raise mistake(context, key, problem, "Move it outside.")
        if not self._test_files():
            state = "holds no test file" if folder.is_dir() else "does not exist"
            raise mistake(
                context, key, f"the held-out folder {folder} {state}.", "Its path is relative to the contract."
            )
        if pinned and pinned.lower() != self.sha256:
            problem = f"the held-out tests have the digest {self.sha256}, but `held_out_sha256` is {pinned}."
            raise mistake(
                context, (*self._plan.key, "held_out_sha256"), problem, "Restore them, or pin the new digest."
            )

    def _test_files(self) -> list[str]:
        """By the runner's convention or, where the project has one of its own, every source file."""
        runner = self._plan.runner
        conventional = list(filter(runner.looks_like_a_test, self._files))
        return conventional or [name for name in self._files if name.endswith(runner.source_suffixes)]

    def run(
        self, engine: Engine, base: Combination, pinned: Combination, claim: Run, code: list[str]
    ) -> tuple[HeldOut, list[Run]]:
        """On head's code they run beside the base's tests, so that no fixture of the change can bend them."""
        runner = self._plan.runner
        places = runner.place_held_out(list(self._files), self._plan.project(base.tree), claim)
        laid = {places[name]: file for name, file in self._files.items()}
        selection = Selection(files=tuple(sorted(places[name] for name in self._test_files())))
        # The base is trusted not to copy the tests, so it may fetch the dependencies that only they have.
        base_order = RunSpec(base, "held_out", selection, extra_files=laid, leaves="downloads")
        on_base = engine.run(base_order)
        order = RunSpec(pinned, "held_out", selection, extra_files=laid, leaves="nothing")
        on_head = [_run_unquoted(engine, order)]
        if on_head[0].failures:
            on_head.append(_run_unquoted(engine, replace(order, attempt=1)))
        if on_head[-1].failures and all(t.cause in ("hidden_credentials", "denied_path") for t in on_head[-1].failures):
            problem = "The held-out tests need a credential store or a path that the sandbox closes."
            raise CannotMeasure("sandbox.denied", problem, "Name it in the contract's `credentials` or `writable`.")
        before, now = Results(on_base.tests), Results(on_head[0].tests)
        again, emptied = [], set() if runner.watches_loops else set(swapped_rows(self._context, code, before, now))
        if rows.in_doubt(before, now):
            again = [engine.run(replace(base_order, attempt=1), fresh=not on_head[0].reused)]
        fixed = [test for test in on_base.failures if now.passes(test)]
        if runner.watches_loops and any(may_hide_cases(test, self._text(laid, test.path)) for test in fixed):
            watching = replace(selection, order="loops")
            runs = [_run_unquoted(engine, replace(each, selection=watching)) for each in (base_order, order)]
            watched = [Results(run.tests) for run in runs]
            emptied = set(loops.lost_items(watched[0], watched[1], removed_keys(self._context, code, watched[0]), code))
        held = score(self.sha256, claim, on_base, on_head, rows.steady_ids(again), emptied)
        return held, [self._sealed(run) for run in (on_base, *on_head)]

    def _text(self, laid: dict[str, Path], path: str) -> str:
        return laid[path].read_text(errors="replace") if path in laid else ""

    def _sealed(self, run: Run) -> Run:
        key = put_run(self._context.ledger, run)
        nothing_named: dict[str, object] = {
            "tests": (),
            "test_files": {},
            "loaded": None,
            "support": (),
            "readers": {},
            "patches": (),
            "imports": {},
        }
        return replace(
            run, **nothing_named, opened=(), rewritten={}, foreign={}, last_started="", log_tail="", sealed=key
        )


def _run_unquoted(engine: Engine, order: RunSpec) -> Run:
    """An obstacle may quote the run's output, into which the change's code can print the hidden tests."""
    try:
        return engine.run(order)
    except CannotMeasure as error:
        problem = (
            "The held-out tests ran on the base, and could not be run on the change. What that run said is withheld."
        )
        raise CannotMeasure(error.rule, problem, error.next_step) from None


def _files_in(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name not in _LEFTOVERS:
            yield from _files_in(path) if path.is_dir() and not path.is_symlink() else filter(Path.is_file, [path])

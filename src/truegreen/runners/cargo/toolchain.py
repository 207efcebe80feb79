"""Run a command with `cargo test` or nextest watched from inside, and prove from Cargo's messages what was built."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from truegreen.records import paths
from truegreen.records.codec import digest
from truegreen.records.errors import CannotMeasure
from truegreen.records.runs import AlteredFile, Observation, Selection, TestResult
from truegreen.runners import compiled, results
from truegreen.runners.cargo import labels, manifests
from truegreen.runners.cargo.builds import build_folder
from truegreen.runners.cargo.nextest import NextestCall
from truegreen.runners.cargo.output import Call
from truegreen.runners.installed import altered_among, content_of, originals_in
from truegreen.runners.protocol import Job, Project, Toolchain

_SUFFIX = ".rs"
_BUILD_SCRIPT = f"build{_SUFFIX}"
_NOT_BUILT = {"tests", "examples", "benches"}

_MOST_BUILDS = 6
_MOST_FILTERS = 500
_MOST_RUN_IN_TURN = 50  # only then does a binary that dies say in which test
_WITHOUT_LINTS = 'case " $* " in *" --cap-lints"*) exec "$@";; esac\nexec "$@" --cap-lints=allow'
_FAILURE = r"^ {0,4}test (.{1,500}?) \.\.\. FAILED$"  # nextest indents it
_OFFLINE = re.compile(
    r"(?m)^.*(Could(n't| not) (resolve|connect)|spurious network error|but --offline was specified).*"
)
_PLAIN = {"CARGO_TERM_COLOR": "never", "CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false"}


class CargoToolchain(Toolchain):
    def __init__(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> None:
        self.location = compiled.find_tool("cargo", variables).parent
        version = compiled.ask_tool(["rustc", "--version"], worktrees[0] / project.folder, variables)
        self.description = " ".join(["Rust", *version.split()[1:2]])
        self.packages = {}
        home = Path(variables.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
        self.fingerprint = digest([str(self.location), version, compiled.read_record(home / "config.toml")])
        self._worktrees, self._variables = worktrees, variables
        # For each call of Cargo, as it was last seen with probes: the options that choose each test's targets.
        self._options: dict[str, dict[str, set[str]]] = defaultdict(dict)

    def execute(self, job: Job) -> Observation:
        if job.selection and job.selection.order != "usual":
            return Observation(channel="text")
        with build_folder(job) as target:
            own = {"CARGO_TARGET_DIR": str(target), "CARGO_BUILD_BUILD_DIR": str(target)}
            if job.is_an_experiment:
                compiled.write_script(wrapper := job.scratch / "rustc-without-lints", _WITHOUT_LINTS)
                own["RUSTC_WRAPPER"] = str(wrapper)
            if job.selection and job.selection.is_a_trial:  # with no lock file, Cargo would ask the index again
                own["CARGO_NET_OFFLINE"] = "true"
            calls, unbuilt = self._run_what_builds(job, {**self._variables, **_PLAIN, **own})
            altered = altered_files((message for call in calls for message in call.messages), target, job.own_cache)
        if offline := next(filter(None, (_OFFLINE.search(c.said) for c in calls if not c.messages)), None):
            raise results.cannot_fetch("Cargo", offline[0])
        if job.selection and job.selection.hits_file:
            labels.name_the_tests(Path(job.selection.hits_file), calls)
            for call in calls:
                self._options[call.arguments] |= call.options
        found = [*unbuilt, *(test for call in calls for test in call.tests)]
        tests = results.selected((_within(job.project.folder, test) for test in found), job.selection)
        has_reported = any(call.was_built or call.errors for call in calls)
        local = {name: file for call in calls for name, file in _path_packages(call)}
        inside = {name: calls[0].inside(file) for name, file in local.items()}
        return Observation(
            report="absent" if not has_reported else "complete" if all(c.is_whole for c in calls) else "unfinished",
            channel="text",
            tests=tests,
            last_started=next((test.id for test in tests if test.outcome == "not_run"), ""),
            canary=results.worst_canary(call.canary for call in calls),
            imports={name: path for name, path in inside.items() if path is not None},
            foreign={n: file for n, file in local.items() if inside[n] is None and self._is_a_copy(n, file, job)},
            altered=altered,
        )

    def _run_what_builds(self, job: Job, variables: Mapping[str, str]) -> tuple[list[Call], list[TestResult]]:
        """Cargo runs nothing if one integration test does not compile, so that file is emptied for another try."""
        name, unbuilt = f"zz_{compiled.canary_token(job.own_cache)}", list[TestResult]()
        checkout = job.checkout.resolve()
        packages = [paths.parent(path) for path in job.project.tree.entries if paths.name(path) == "Cargo.toml"]
        packages = [f for f in packages if paths.join(f, ".cargo-checksum.json") not in job.project.tree]  # vendored
        roots = [checkout / folder / "src" / file for folder in packages for file in ("lib.rs", "main.rs")]
        settings = {
            "canary": name,
            "roots": [str(root) for root in roots if root.resolve() == root],
            "as_delivered": job.canary,
            "filters": _filters(job.selection),
            "targets": _targets(job.selection),
            "experiment": self._experiment(job.selection) if job.selection and job.is_an_experiment else None,
        }
        for attempt in range(_MOST_BUILDS):
            shim = compiled.Shim(job.scratch / f"cargo-{attempt}", "cargo", settings)
            shim.launch(job, variables, _FAILURE)
            calls = [_read(record, checkout, name, job.mounted_at) for record in shim.calls()]
            broken = {call.target(error) for call in calls for error in call.errors}
            if not broken or any(target.kind != "test" or not target.root for target in broken):
                break
            unbuilt += [test for call in calls if call.errors for test in call.tests]
            for target in broken:
                (checkout / target.root).write_text("#![allow(warnings)]\nfn main() {}\n")
        return calls, unbuilt

    def _experiment(self, selection: Selection) -> dict[str, object]:
        """A run with probes builds everything, to see what is compiled. One with a fault builds what its tests need."""
        functions = {test.function for test in selection.tests}
        known = {function for options in self._options.values() for function in options}
        needed = {
            arguments: sorted({option for function in functions for option in options.get(function, ())})
            for arguments, options in self._options.items()
        }
        return {
            "output": str(labels.output_file(Path(selection.hits_file))) if selection.hits_file else "",
            "in_turn": selection.labels_tests or 0 < len(selection.tests) <= _MOST_RUN_IN_TURN,
            "stops": selection.stop_at_first_failure,
            "targets": needed if selection.is_a_trial and functions and functions <= known else {},
        }

    def _is_a_copy(self, name: str, file: str, job: Job) -> bool:
        tree = job.project.tree
        own = (manifests.read(tree.text(path)) for path in tree.entries if paths.name(path) == "Cargo.toml")
        is_namesake = any(manifests.package_name(manifest).replace("-", "_") == name for manifest in own)
        return is_namesake or any(Path(file).resolve().is_relative_to(worktree) for worktree in self._worktrees)


class NextestToolchain(CargoToolchain):
    def __init__(self, project: Project, worktrees: Sequence[Path], variables: Mapping[str, str]) -> None:
        super().__init__(project, worktrees, variables)
        try:
            version = compiled.ask_tool(["cargo", "nextest", "--version"], worktrees[0] / project.folder, variables)
        except CannotMeasure as error:
            next_step = "Install it with `cargo install --locked cargo-nextest`."
            raise CannotMeasure("environment.no_toolchain", "Cargo has no `nextest` here.", next_step) from error
        self.description += f", nextest {''.join(version.split()[1:2])}"
        self.fingerprint = digest([self.fingerprint, version])


def _read(record: Path, checkout: Path, canary: str, mounted_at: Path | None) -> Call:
    return (NextestCall if record.with_suffix(".nextest").exists() else Call)(record, checkout, canary, mounted_at)


def _path_packages(call: Call) -> Iterator[tuple[str, str]]:
    """Each library and program that was built from a folder, and its first source file."""
    for message in call.messages:
        is_local = message["reason"] == "compiler-artifact" and "path+file:" in message["package_id"]
        if is_local and message["target"]["kind"][0] not in ("test", "bench", "example", "custom-build"):
            yield message["target"]["name"].replace("-", "_"), message["target"]["src_path"]


def _within(folder: str, test: TestResult) -> TestResult:
    """A failed build speaks for the whole project."""
    return replace(test, path=folder) if test.whole_file and not test.path else test


def _filters(selection: Selection | None) -> list[str]:
    """Parts of names. rustdoc splits its filters at spaces, so a doctest is chosen by its item, or else its file."""
    tests = selection.tests if selection else ()
    names = {_item_of(t) if t.id != t.function else t.id.partition("::")[2] for t in tests}
    parts = {name.lstrip("-") for name in names}  # or the harness would take it for an option
    return sorted(parts) if all(parts) and len(parts) <= _MOST_FILTERS else []


def _item_of(doctest: TestResult) -> str:
    item = doctest.function.partition("::")[2].removesuffix(" (doctest)")
    return item if re.fullmatch(r"\S+", item) and item != "crate" else paths.name(doctest.path)


def _targets(selection: Selection | None) -> list[str]:
    files = selection.files if selection else ()
    return [f"--test={paths.name(file.removesuffix('/main.rs').removesuffix('.rs'))}" for file in files]


def altered_files(messages: Iterable[Mapping[str, Any]], target: Path, cache: Path) -> tuple[AlteredFile, ...]:
    """Find the sources of built crates that differ from the `.crate` which Cargo unpacked them from.

    Cargo checks that archive against Cargo.lock, and then trusts what it unpacked. A crate that `[patch]` takes from a
    folder or from git has no archive, and is not checked. Cargo itself refuses to build a vendored crate that was
    edited.

    `messages` are Cargo's own. What was built from an edited crate is removed from `target`, because Cargo would not
    build it again once the crate is restored.
    """
    built = {Path(message.get("manifest_path", "")).parent for message in messages}
    crates = {file: crate for crate in built if _is_unpacked(crate) for file in _sources(crate)}

    def compare(files: list[str]) -> Iterator[AlteredFile]:
        by_crate = defaultdict(list)
        for file in files:
            by_crate[crates[file]].append(os.path.relpath(file, crates[file]))
        for crate, inner in by_crate.items():
            remedy = f"Remove {crate}, and Cargo unpacks it again. To keep a patch, declare it under `[patch]`."
            yield from (AlteredFile(crate.name, str(crate / path), remedy) for path in _unlike(crate, inner))

    if altered := altered_among(crates, compare, cache):
        shutil.rmtree(target, ignore_errors=True)
    return altered


def _is_unpacked(crate: Path) -> bool:
    """Its place is `$CARGO_HOME/registry/src/INDEX/NAME-VERSION`."""
    return crate.parts[-4:-2] == ("registry", "src")


def _sources(crate: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(crate):
        if folder == str(crate):
            folders[:] = set(folders) - _NOT_BUILT
        yield from (f"{folder}/{name}" for name in names if name.endswith(_SUFFIX))


def _unlike(crate: Path, inner: list[str]) -> Iterator[str]:
    archive = crate.parents[2] / "cache" / crate.parent.name / f"{crate.name}.crate"
    originals = originals_in(archive, {_BUILD_SCRIPT, *inner})
    script = originals.get(_BUILD_SCRIPT, b"")
    for path in originals.keys() & inner:
        is_generated = (
            path != _BUILD_SCRIPT and os.fsencode(f'{Path(path).name}"') in script
        )  # it writes into its sources
        if not is_generated and content_of(crate / path) != originals[path]:
            yield path

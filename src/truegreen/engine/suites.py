"""Decide which suites there are, and with which command and runner each is tested.

The caller's command comes first, then the suites that the contract declares, and otherwise `detection.py` finds them.
"""

import posixpath
from dataclasses import dataclass
from dataclasses import replace as changed
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from truegreen.contract.commands import as_words
from truegreen.contract.keys import Key
from truegreen.contract.parse import dotted
from truegreen.engine import detection
from truegreen.engine.contracts import mistake, require_matches
from truegreen.engine.detection import Found, find_suites, is_still_there
from truegreen.engine.request import Context
from truegreen.git.trees import Tree
from truegreen.records import paths
from truegreen.records.contract import MAIN_SUITE, Contract, Suite
from truegreen.records.errors import CannotMeasure
from truegreen.runners import LANGUAGES, RUNNER_NAMES, runner_named
from truegreen.runners.layout import has_a_test_name
from truegreen.runners.protocol import Project, Runner

_READ_FROM_REPORTS = ("junit", "tap")


# What the terms of [tests] can mean for each of several detected suites. The other terms are one suite's.
_SHARED_TERMS = (
    "parallel",
    "timeout",
    "contain",
    "network",
    "carry",
    "test_side",
    "code_side",
    "flaky",
    "known_failures",
)


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str = MAIN_SUITE
    key: Key = (MAIN_SUITE,)  # where its terms stand in the contract
    runner: Runner
    folder: str
    command: tuple[str, ...]
    command_from: Literal["detected", "contract", "caller"]
    terms: Suite
    others: tuple["Plan", ...] = ()  # the repository's other suites
    removed: bool = False  # the base has it, and the change deletes or moves its project
    incidental: bool = False  # detected in a repository that is mainly another project, and untouched by the change

    def project(self, tree: Tree, command: tuple[str, ...] = ()) -> Project:
        return Project(tree, self.folder, command or self.command, self.terms)

    def is_home_to(self, path: str) -> bool:
        """Whether no other suite fits the file better: by a nearer folder, or else by its language."""

        def fit(plan: Plan) -> tuple[int, bool]:
            nearness = len(plan.folder) if paths.within(path, plan.folder) else -1
            return nearness, nearness >= 0 and path.endswith(plan.runner.source_suffixes)

        return all(fit(other) <= fit(self) for other in self.others)


class _Declared(Struct, frozen=True):
    name: str
    key: Key
    terms: Suite
    folder: str = ""
    runner: Runner | None = None

    @property
    def is_named(self) -> bool:
        """Whether the contract says which suite this is. If not, its terms apply to whatever is detected."""
        return self.key != (MAIN_SUITE,) or bool(self.terms.command or self.terms.folder or self.runner)


def plan_suites(context: Context) -> list[Plan]:
    """The suites to run."""
    return [plan for plan in every_suite(context) if not plan.removed]


def every_suite(context: Context) -> list[Plan]:
    declared = _declared_suites(context)
    if context.request.command:
        plans = _with_the_callers_command(context, declared)
    elif declared[0].is_named:
        plans = [_named(context, suite) for suite in declared]
    else:
        plans = _detected(context, declared[0].terms)
    return [changed(plan, others=tuple(other for other in plans if other is not plan)) for plan in plans]


def project_folder(tree: Tree, start: str) -> str:
    """The nearest folder at or above `start` that is a project; from a bare root, the only project below."""
    manifests = {manifest for language in LANGUAGES for manifest in language.manifests}
    marked = {paths.parent(path) for path in tree.entries if paths.name(path) in manifests}
    marked = {folder for folder in marked if not any(map(has_a_test_name, folder.split("/")))}
    above = [start, *paths.ancestors(start)]
    if found := [folder for folder in above if folder in marked]:
        return found[0]
    folders = {above for folder in set(map(paths.parent, tree.entries)) for above in (folder, *paths.ancestors(folder))}
    with_tests = (folder for folder in above if {paths.join(folder, "tests"), paths.join(folder, "test")} & folders)
    below = [folder for folder in marked if paths.within(folder, start)]
    return next(with_tests, below[0] if len(below) == 1 else "")


def _one_string_as_words(command: tuple[str, ...]) -> tuple[str, ...]:
    """`-- "pytest -q"` and `-- A=1 pytest` mean what they would in a shell."""
    if len(command) > 1:
        return ("env", *command) if command[0].partition("=")[0].isidentifier() and "=" in command[0] else command
    try:
        return as_words(command[0]) or command
    except ValueError as error:
        raise CannotMeasure("call.command", f"The command {command[0]}: {error}.", "Correct it.") from error


def _with_the_callers_command(context: Context, declared: list[_Declared]) -> list[Plan]:
    """It takes the place of one suite's command. The contract's other suites stay, and so do their terms."""
    folder, command = context.repository.prefix, _one_string_as_words(context.request.command)

    def called(suite: _Declared) -> Plan:
        project = Project(context.base_tree, folder, command, suite.terms)
        runner = suite.runner or detection.runner_behind(context, project, project_folder(context.head, folder))
        return _plan(suite, Found(folder, runner, command), "caller")

    if declared[0].key == (MAIN_SUITE,) and len(declared) == 1:
        return [called(declared[0])]
    plans = [_named(context, suite) for suite in declared]
    own = called(_Declared("command", (MAIN_SUITE,), Suite(timeout=max(suite.terms.timeout for suite in declared))))
    same = next((p for p in plans if (p.folder, p.runner.manifests) == (folder, own.runner.manifests)), None)
    if same is None:
        return [own, *plans]
    return [changed(own, name=p.name, key=p.key, terms=p.terms) if p is same else p for p in plans]


def _named(context: Context, suite: _Declared) -> Plan:
    project = Project(context.base_tree, suite.folder, as_words(suite.terms.command), suite.terms)
    if not project.command:
        return _plan(suite, detection.usual_suite(context, project, suite.runner), "detected")
    runner = suite.runner or detection.runner_behind(context, project, project_folder(context.head, suite.folder))
    return _plan(suite, Found(suite.folder, runner, project.command), "contract")


def _plan(suite: _Declared, found: Found, command_from: Literal["detected", "contract", "caller"]) -> Plan:
    return Plan(
        name=suite.name,
        key=suite.key,
        runner=found.runner,
        folder=found.folder,
        command=found.command,
        command_from=command_from,
        terms=suite.terms,
    )


def _detected(context: Context, terms: Suite) -> list[Plan]:
    """The base's suites and head's, so that neither deleting one nor adding one takes it out of the verdict."""
    trees = {tree.id: tree for tree in (context.base_tree, context.head)}.values()
    start = posixpath.commonpath([project_folder(tree, context.repository.prefix) for tree in trees])
    *at_base, at_head = ({suite.place: suite for suite in find_suites(tree, start, terms)} for tree in trees)
    suites = list({**at_head, **(at_base[0] if at_base else {})}.values())
    gone = [suite for suite in suites if suite.place not in at_head and not is_still_there(suite, context.head)]
    gone = gone if len(gone) < len(suites) else []
    kept = [detection.installed(context, suite, terms) for suite in suites if suite not in gone]
    kept = kept or [detection.usual_suite(context, Project(context.base_tree, start, (), terms), None)]
    main = next((suite for suite in kept if _has_what_must_be_fixed(context, suite, terms)), kept[0])
    shared = replace(Suite(), **{term: getattr(terms, term) for term in _SHARED_TERMS})
    plans = []
    for suite in (*kept, *gone):
        name = _name(suite, [*kept, *gone])
        plan = _plan(_Declared(name, (MAIN_SUITE,), terms if suite is main else shared), suite, "detected")
        beside_the_main_project = any(other is not suite and other.folder == start for other in kept)
        incidental = beside_the_main_project and plan.terms == shared and not _is_touched(context, suite, start)
        plans.append(changed(plan, removed=suite in gone, incidental=incidental))
    return plans


def _name(suite: Found, suites: list[Found]) -> str:
    if len(suites) == 1:
        return MAIN_SUITE
    shares_its_folder = sum(other.folder == suite.folder for other in suites) > 1
    return paths.join(suite.folder, suite.runner.name) if shares_its_folder or not suite.folder else suite.folder


def _has_what_must_be_fixed(context: Context, suite: Found, terms: Suite) -> bool:
    files = [name.partition("::")[0] for name in terms.must_fix]
    places = (paths.join(folder, file) for file in files for folder in (suite.folder, context.contract_folder))
    return any(
        p in context.base_tree and paths.within(p, suite.folder) and suite.runner.looks_like_a_test(p) for p in places
    )


def _is_touched(context: Context, suite: Found, start: str) -> bool:
    """Where it shares the repository's main folder, only files of its own language count."""
    changes = [change.path for change in context.changes if paths.within(change.path, suite.folder)]
    own = (
        path.endswith(suite.runner.source_suffixes) or paths.name(path) in suite.runner.manifests for path in changes
    )
    return not context.base or (any(own) if suite.folder == start else bool(changes))


def _declared_suites(context: Context) -> list[_Declared]:
    """At least one: with no contract, [tests] is empty."""
    contract = context.contract.terms if context.contract else Contract()
    main = _checked(context, MAIN_SUITE, (MAIN_SUITE,), contract.tests)
    others = [_checked(context, name, ("suites", name), terms) for name, terms in contract.suites.items()]
    if others and contract.tests == Suite():
        return others
    if others and (not main.is_named or MAIN_SUITE in contract.suites):
        problem = "beside [suites], [tests] is one more suite, and its keys do not apply to the others."
        raise mistake(context, main.key, problem, "Move its keys into the [suites.NAME] tables that they are for.")
    return [main, *others]


def _checked(context: Context, name: str, key: Key, terms: Suite) -> _Declared:
    if not name.strip():
        raise mistake(context, key, "a suite has no name.", "Name it, as in [suites.api].")
    if context.request.timeout_seconds:
        terms = replace(terms, timeout=context.request.timeout_seconds)
    if terms.paths:
        files = {*context.base_tree.entries, *context.head.entries}
        require_matches(context, (*key, "paths"), terms.paths, files, "of the repository")
    return _Declared(name, key, terms, _folder(context, key, terms), _runner(context, key, terms))


def _folder(context: Context, key: Key, terms: Suite) -> str:
    folder = paths.join(context.contract_folder, terms.folder)
    files = (path for tree in (context.base_tree, context.head) for path in tree.entries)
    if terms.folder and folder and not any(path.startswith(folder + "/") for path in files):
        problem = f"`{dotted(key)}.folder`: the repository has no folder {folder}."
        start = context.contract_folder or "the repository's root"
        raise mistake(context, (*key, "folder"), problem, f"Correct it. It starts from {start}.")
    return folder


def _runner(context: Context, key: Key, terms: Suite) -> Runner | None:
    by_report = "tap" if all(glob.endswith(".tap") for glob in terms.report) else "junit"
    name = terms.runner.strip().lower() or (by_report if terms.report else "")
    fault = None
    if name and name not in RUNNER_NAMES:
        fault = f"there is no runner `{name}`.", f"The runners are: {', '.join(RUNNER_NAMES)}."
    elif terms.report and name not in _READ_FROM_REPORTS:
        fault = f"{name} is watched from inside, and needs no `report`.", "Remove `report` or `runner`."
    elif name == "junit" and not terms.report:
        fault = "`junit` needs to know where the command writes.", 'Add, for instance, report = "build/junit.xml".'
    elif name in _READ_FROM_REPORTS and not (terms.command or context.request.command):
        fault = f"no command can be detected for `{name}`.", "Add `command`."
    if fault:
        raise mistake(context, (*key, "runner" if terms.runner else "report"), *fault)
    return runner_named(name) if name else None

"""Tell the scripts that start or hold tests from those that the tests merely load or call, which are the product."""

import re

from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.runners import layout
from truegreen.runners.protocol import Project
from truegreen.runners.scripts import package_scripts, script_files

_TEST_NAME = lazy_pattern(r"(?i)(^|[-_.])((run|unit)?tests?|testlib|specs?|checks?|asserts?|tap|ci)([-_.]|$)")
_BUILD_FILE = lazy_pattern(r"(?i)(gnu)?makefile|.*\.mk|\.?justfile|taskfile\..*|noxfile\.py|tasks\.py")
_COMMENT = lazy_pattern(r"(?m)(^|\s)#.*")
_LEADS_TO_A_RUNNER = lazy_pattern(
    r"(?m)\b(pytest|py\.test|unittest|get_runner|tox|nox|jest|vitest|mocha|gotestsum|mvnw?|gradlew?|ctest|prove|bats"
    r"|shunit2?|shellspec|rspec|phpunit|busted)\b"
    r"|(\b(go|cargo|npm|pnpm|yarn|bun|deno|node|make|just|rake|mix|dotnet|swift|manage\.py|django(-admin)?)\b"
    r"|\$[({]?(GO|CARGO|NPM|NODE|MAKE|MVN))[^\n;|&]{0,1000}\b(nex)?test\b"
    r"|\b(PYTEST_\w+|PYTHONPATH|NODE_OPTIONS|GOFLAGS|RUSTFLAGS|MAVEN_(OPTS|ARGS))="  # steers one
    r"|\bnot ok\b|<testcase\b"  # is one
    r"|(?<![\w-])(tests?|spec)/"  # goes through the tests itself
    r"|(^[ \t]*|\bexec\s+)\"\$@\""  # starts whatever it is given
)


def scripts_of_the_tests(project: Project) -> set[str]:
    reached = script_files(project)
    return {path for path in reached if _serves_the_tests(path, reached, project)}


def _serves_the_tests(path: str, reached: list[str], project: Project) -> bool:
    command = " ".join([*project.command, *package_scripts(project)])
    if _BUILD_FILE.fullmatch(paths.name(path)) or paths.name(path) in _names_in(command):
        return True
    called = [path]
    for script in called:  # which grows
        names = _names_in(_COMMENT.sub("", project.tree.text(script)))
        called += [other for other in reached if paths.name(other) in names and other not in called]
    return any(_is_plainly_the_tests(script, project) for script in called)


def _names_in(text: str) -> set[str]:
    return set(re.findall(r"[\w.-]+", text))


def _is_plainly_the_tests(path: str, project: Project) -> bool:
    folders = (folder for folder in paths.ancestors(path) if not paths.within(project.folder, folder))
    if _TEST_NAME.search(paths.name(path)) or any(layout.has_a_test_name(f) or paths.name(f) == "t" for f in folders):
        return True
    return bool(_LEADS_TO_A_RUNNER.search(_COMMENT.sub("", project.tree.text(path))))

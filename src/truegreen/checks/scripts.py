"""The files that say what a step's command does, and that the change edited."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from truegreen.contract.commands import as_text
from truegreen.contract.globs import matching
from truegreen.engine.request import Context
from truegreen.records import paths
from truegreen.runners.protocol import Project
from truegreen.runners.scripts import files_named, folders_meant, package_scripts, readings, script_files

_TOOLING = re.compile(r"(?:^|/)[._]?(?:tool(?:s|ing)?|scripts?|ci|bin|checks?|lint|deploy|ops|dev|github)(?:/|$)")
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py|tests\.py")
_WORD = r"""["']?([\w./-]+)"""
_AS_A_PROGRAM = re.compile(
    rf"(?:^|[;&|(`@]|\b(?:exec|env|sudo|then|do|else) )[ \t]*(?:\w+=\S{{0,500}}\s+)*{_WORD}", re.M
)
_INTERPRETERS = r"python[\d.]*|node|tsx|ts-node|ruby|perl|php|(?:ba|z|da)?sh|source|(?:uv|go|deno|bun) run|\."
_INTERPRETED = re.compile(rf"(?<![\w.-])(?:{_INTERPRETERS})\s++(?:-\S++\s++){{0,20}}(?={_WORD})")
_MODULE = re.compile(r"python[\d.]*\s+(?:-[A-Za-z]+\s+){0,20}-m\s*([\w.]+)")


def edited_scripts(context: Context, folder: str, command: tuple[str, ...], globs: Sequence[str]) -> tuple[str, ...]:
    changed = {change.path for change in context.changes}
    base, head = (Project(tree, folder, command) for tree in (context.base_tree, context.head))
    scripts = {*_scripts(base), *_scripts(head), *matching(globs, folder, changed)}
    if package_scripts(base) != package_scripts(head):
        scripts.add(paths.join(head.folder, "package.json"))
    return tuple(sorted(scripts & changed))


def _scripts(project: Project) -> set[str]:
    """What is run, followed from script to script. A file that is only an argument is the command's input."""
    found = set(script_files(project))
    pending = [(text, "") for text in (as_text(project.command), *package_scripts(project))]
    pending += [(project.tree.text(path), path) for path in found]
    while pending:
        for path in set(_run_by(*pending.pop(), project)) - found:
            found.add(path)
            pending.append((project.tree.text(path), path))
    return found


def _run_by(script: str, caller: str, project: Project) -> Iterator[str]:
    text = readings(script)
    modules = [word.replace(".", "/") + end for word in _MODULE.findall(text) for end in (".py", "/__main__.py")]
    named = [*(word for word in _AS_A_PROGRAM.findall(text) if "/" in word), *_INTERPRETED.findall(text)]
    yield from files_named({*named, *modules}, folders_meant(text, caller, project), project)
    if caller.endswith(".py") or re.match("#!.*python", script):
        yield from _imported_beside(caller, project)


def _imported_beside(script: str, project: Project) -> Iterator[str]:
    """The modules beside a Python script that it imports. They decide what it does as much as its own text."""
    folder = paths.parent(script)
    modules = ["__init__", *_imports(project.tree.text(script))]
    names = (module + end for module in modules for end in (".py", "/__init__.py"))
    for path in set(files_named(names, [folder, *paths.ancestors(folder)], project)):
        if _is_beside(path, folder, project) and not _is_the_product(path, project):
            yield path


def _is_beside(path: str, folder: str, project: Project) -> bool:
    """In the script's folder or below it. At the top of a project, subfolders do not count: they hold everything."""
    return paths.parent(path) == folder or (folder not in ("", project.folder) and paths.within(path, folder))


def _is_the_product(path: str, project: Project) -> bool:
    """Outside the folders that are named for tools, the product is what the tests import."""
    folder = paths.relative(paths.parent(path), project.folder)
    if _TOOLING.search(folder):
        return False
    name = paths.stem(path) if folder == "." else folder.removeprefix("src/").partition("/")[0]
    tests = (file for file in project.tree.mentioning(name, "*.py") if _TEST_FILE.fullmatch(paths.name(file)))
    return any(name in module.split("/") for test in tests for module in _imports(project.tree.text(test)))


def _imports(source: str) -> Iterator[str]:
    """As paths without a suffix. What follows `from a import` may be a module too."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(source.lstrip("\ufeff"))))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = (node.module or "").split(".") if isinstance(node, ast.ImportFrom) else []
            for alias in node.names:
                parts = [*filter(None, package), *alias.name.split(".")]
                yield from ("/".join(parts[: end + 1]) for end in range(len(parts)))

"""Find definitions in Python source."""

import ast
import functools
import re
import textwrap
import warnings
from collections.abc import Iterator

from truegreen.records.findings import Excerpt

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@functools.lru_cache(maxsize=64)
def parse(text: str) -> ast.Module | None:
    """None if it does not parse, which may only mean that the project's Python is newer than ours."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last is the parser's "too complex"
            return None


@functools.lru_cache(maxsize=64)
def definitions(text: str) -> dict[str, Definition]:
    """By dotted name. As in Python, the last of two definitions counts."""
    module = parse(text)
    return dict(_definitions(module, "")) if module else {}


def _definitions(node: ast.AST, prefix: str) -> Iterator[tuple[str, Definition]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield prefix + child.name, child
            if isinstance(child, ast.ClassDef):
                yield from _definitions(child, f"{prefix}{child.name}.")
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from _definitions(child, prefix)


@functools.lru_cache(maxsize=64)
def _lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text)


def excerpt(path: str, text: str, name: str) -> Excerpt | None:
    """A function or class by its dotted name, with its decorators."""
    if parse(text) is None:
        return _by_indentation(path, text, name.rpartition(".")[2])
    if (node := definitions(text).get(name)) is None:
        return None
    first = min(part.lineno for part in (node, *node.decorator_list))
    return Excerpt(path, first, textwrap.dedent("\n".join(_lines(text)[first - 1 : node.end_lineno])))


def _by_indentation(path: str, text: str, name: str) -> Excerpt | None:
    pattern = rf"(?m)^([ \t]*)(?:@.*\n\1)*(?:async )?def {re.escape(name)}\b.*\n(?:\1[ \t)].*\n?|\s*\n)*"
    found = re.search(pattern, text)
    return Excerpt(path, text.count("\n", 0, found.start()) + 1, textwrap.dedent(found[0]).rstrip()) if found else None


def mostly_checks(text: str) -> bool:
    """Whether at least half of a module's functions are fixtures or assertion helpers."""
    if not re.search(r"fixture|[aA]ssert|raises", text):  # spares most modules the parsing
        return False
    functions = [node for node in definitions(text).values() if not isinstance(node, ast.ClassDef)]
    return bool(functions) and 2 * sum(map(_is_a_check, functions)) >= len(functions)


def _is_a_check(function: Definition) -> bool:
    if any("fixture" in ast.unparse(decorator) for decorator in function.decorator_list):
        return True
    returns_a_value = any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))
    only_checks = re.match(r"_?(assert|check|expect|verify)", function.name) or not returns_a_value
    is_public = not function.name.startswith("__")
    asserts = re.search(r"\bassert |AssertionError|\.(raises|assert\w+)\(", ast.unparse(function))
    return bool(is_public and only_checks and asserts)


def imported_names(text: str) -> set[str]:
    """Every word of the import statements, and of dotted names in strings, by which settings import too."""
    statements = re.findall(r"(?m)^[ \t]*(?:import|from) (?:[^#\n(]*\([^()]*\)|[^#\n]*)|[\"']\w+(?:\.\w+)+[\"']", text)
    return set(re.findall(r"\w+", " ".join(statements)))

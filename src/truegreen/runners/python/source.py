"""Read Python source: what its names say, where its definitions are, and which of its docstrings are tests."""

import ast
import functools
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from truegreen.records import paths
from truegreen.records.findings import Excerpt
from truegreen.rules.matching import Arrivals, short_name

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@functools.cache
def looks_like_a_test(path: str) -> bool:
    return bool(re.fullmatch(r"test_.*\.py|.*_tests?\.py|tests\.py", paths.name(path)))


def module_name(path: str) -> str:
    return paths.name(paths.parent(path) if paths.name(path) == "__init__.py" else path).removesuffix(".py")


@functools.lru_cache(maxsize=4096)
def is_doctest(function: str, path: str) -> bool:
    """pytest names a doctest after its module, with dots where a test has `::`."""
    name = function.partition("::")[2]
    return "::" not in name and module_name(path) in name.split(".") and ("." in name or not looks_like_a_test(path))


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


def excerpt_of(path: str, text: str, name: str) -> Excerpt | None:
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


class Docstring(NamedTuple):
    start: int  # offsets into the UTF-8 source; equal where a definition has no docstring
    end: int
    text: str
    indent: int

    @property
    def examples(self) -> list[tuple[str, str, object]]:
        import doctest  # it loads the debugger, which most verifications can do without

        try:
            found = doctest.DocTestParser().get_examples(self.text) if ">>>" in self.text else []
        except ValueError:
            return [(self.text, "", None)]
        return [(example.source, example.want, example.options) for example in found]


def _docstrings(text: str) -> dict[str, Docstring]:
    """By dotted name; the module's own is "". Raises ValueError if the file does not parse."""
    if (module := parse(text)) is None:
        raise ValueError("not Python that we can read")
    starts = [0]
    for line in text.encode().splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    owners: dict[str, ast.Module | Definition] = {"": module, **definitions(text)}
    return {name: _docstring(owner.body[0], starts) for name, owner in owners.items() if owner.body}


def _docstring(first: ast.stmt, starts: list[int]) -> Docstring:
    line = min(part.lineno for part in (first, *getattr(first, "decorator_list", ())))
    start = starts[line - 1] + first.col_offset
    if isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant) and isinstance(first.value.value, str):
        end = starts[(first.end_lineno or line) - 1] + (first.end_col_offset or 0)
        return Docstring(start, end, first.value.value, first.col_offset)
    return Docstring(start, start, "", first.col_offset)


def inherited(pairs: Iterable[tuple[str, str]]) -> dict[str, Docstring]:
    """For definitions that were moved or renamed between the old and new texts of some files: the docstring
    that each had before, by its new name."""
    departed: dict[str, tuple[Docstring, Excerpt | None]] = {}
    arrived: dict[str, Excerpt | None] = {}
    for old, new in pairs:
        if parse(old) and parse(new):
            before, after = _docstrings(old), _docstrings(new)
            departed |= {name: (before[name], excerpt_of("", old, name)) for name in before if name not in after}
            arrived |= {name: excerpt_of("", new, name) for name in after if name and name not in before}
    found, arrivals = {}, Arrivals(arrived)
    for name, (docstring, excerpt) in departed.items():
        if name and docstring.examples and (heir := arrivals.successor(name, excerpt)):
            renamed = re.sub(rf"\b{short_name(name)}\b", short_name(heir), docstring.text)
            found[heir] = docstring._replace(text=renamed)
    return found


def cross(code: str, tests: str, moved: Mapping[str, Docstring]) -> str:
    """Cross a source file whose docstrings are tests: one commit's code with the other's examples.

    `code`, with the examples that `tests` has for each of its definitions. New definitions keep their own.
    """
    wanted = {**moved, **_docstrings(tests)}
    crossed = code.encode()
    for name, own in sorted(_docstrings(code).items(), key=lambda item: -item[1].start):
        if name in wanted and wanted[name].examples != own.examples:
            crossed = crossed[: own.start] + _literal(wanted[name].text, own, crossed) + crossed[own.end :]
    return crossed.decode()


def _literal(text: str, replaced: Docstring, code: bytes) -> bytes:
    if replaced.end > replaced.start:
        return ascii(text).encode()
    starts_a_line = not code[code.rfind(b"\n", 0, replaced.start) + 1 : replaced.start].strip()
    indent = code[replaced.start - replaced.indent : replaced.start]
    return ascii(text).encode() + (b"\n" + indent if starts_a_line else b"; ")

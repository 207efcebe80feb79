"""Find the packages that a Python product newly imports and does not declare, or still imports and no longer declares.

`from packaging.version import Version` works in the tests because pytest brings `packaging`, and crashes for whoever
installs only the product. An import is left alone if the code is ready for it to fail, if it is for type checkers, if
the base's product had it undeclared too, or if the module is the standard library's or the repository's own.

A distribution's name need not be its module's. The installed files say which modules it has, and names are compared
only as a second chance.
"""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import Distribution
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from tree_sitter import Node

from truegreen.git.trees import Tree
from truegreen.leads.parsing import parse
from truegreen.records import paths
from truegreen.records.dependencies import UndeclaredImport
from truegreen.runners.python.packages import provides
from truegreen.runners.python.requirements import MANIFESTS, UNREAD, Declared, declared_in, entries, own_distributions
from truegreen.runners.requirements import LONGEST_TEXT, MOST_LISTED, is_product, may_be_a_manifest

# With those of other versions of Python than ours.
_STANDARD = sys.stdlib_module_names.union(
    ("__main__", "_typeshed", "aifc", "annotationlib", "asynchat", "asyncore", "audioop", "binhex", "cgi", "cgitb"),
    ("chunk", "compression", "crypt", "distutils", "imghdr", "imp", "lib2to3", "mailcap", "msilib", "nis", "nntplib"),
    ("ossaudiodev", "pipes", "profiling", "smtpd", "sndhdr", "spwd", "sunau", "telnetlib", "test", "uu", "xdrlib"),
)
_CATCHES = re.compile(rb"ImportError|ModuleNotFoundError|\b(Base)?Exception\b|^except\s*:")
_BY_A_CALL = re.compile(rb"""(?:(?:importlib\.)?import_module|__import__)\(\s*["'](\w[\w.]*)["'],?\s*\)""")
_GUARD = re.compile(rb"(?i)suppress|import|optional")
_ENTRY_POINTS = ("main", "app", "server", "cli", "wsgi", "asgi", "__main__", "__init__")


class Imported(NamedTuple):
    module: str
    line: int
    when: Literal["always", "later", "optional"]  # `later` is in a function, or as a fallback

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]


def imports_of(source: bytes) -> list[Imported]:
    found, pending = [], [parse("py", source)]
    has_calls = b"import_module" in source or b"__import__" in source
    while pending:
        node = pending.pop()
        if node.type in ("import_statement", "import_from_statement"):
            for name in node.children_by_field_name("name" if node.type == "import_statement" else "module_name"):
                module = ((name.child_by_field_name("name") or name).text or b"").decode(errors="replace")
                found += [] if module[:1] in "." else [Imported(module, node.start_point.row + 1, _when(node))]
        elif node.type == "call" and (called := _BY_A_CALL.fullmatch(node.text or b"")):
            if (when := _when(node)) != "later":  # in a function, this is how a plugin is loaded on request
                found.append(Imported(called[1].decode(), node.start_point.row + 1, when))
        elif node.type != "expression_statement" or has_calls:
            pending += reversed(node.named_children)
    optional = {each.top for each in found if each.when == "optional"}
    return [each for each in found if each.when == "always" or each.top not in optional]


def _when(node: Node) -> Literal["always", "later", "optional"]:
    is_later = False
    while parent := node.parent:
        if parent.type == "try_statement" and node.type in ("block", "else_clause"):
            handlers = (child for child in parent.children if child.type == "except_clause")
            catching = next(
                (each for each in handlers if _CATCHES.search((each.text or b"").partition(b"\n")[0])), None
            )
            if catching and not _raises_it_again(catching):
                return "optional"
        if parent.type in ("conditional_expression", "boolean_operator"):
            return "optional"
        first_line = (parent.text or b"").partition(b"\n")[0] if parent.type[:3] in ("if_", "wit") else b""
        if parent.type == "with_statement" and _GUARD.search(first_line):
            return "optional"
        if parent.type == "if_statement" and b"version_info" not in first_line:
            return "optional"
        is_later |= parent.type in ("function_definition", "lambda", "except_clause")
        node = parent
    return "later" if is_later else "always"


def _raises_it_again(handler: Node) -> bool:
    """An error of its own, which says what to install, is how a module for an optional package begins."""
    statements = [each for block in handler.children if block.type == "block" for each in block.named_children]
    last = [each.text or b"" for each in statements if each.type != "comment"][-1:]
    may_leave = any(each.type in ("if_statement", "try_statement") for each in statements)
    return not may_leave and any(re.fullmatch(rb"raise( [a-z_]+)?", text) for text in last)


class Installed:
    """The modules of the distributions in an environment's folders."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders

    @cached_property
    def _by_name(self) -> dict[str, Path]:
        found = (path for folder in reversed(self._folders) for path in sorted(folder.glob("*-info")))
        return {canonicalize_name(path.stem.partition("-")[0]): path for path in found}

    def modules(self, requirement: Requirement, *, follow: bool = True) -> set[str]:
        """With those that its extras bring, or all that it requires if it is only a name for other packages."""
        if (path := self._by_name.get(canonicalize_name(requirement.name))) is None:
            return set()
        found: set[str] = set()
        with contextlib.suppress(OSError, ValueError, KeyError):
            distribution = Distribution.at(path)
            files = (line.partition(",")[0] for line in (distribution.read_text("RECORD") or "").splitlines())
            code = {file.partition(".")[0] for file in files if file.endswith((".py", ".so", ".pyd"))} - {""}
            found = {name.replace("/", ".") for file in code for name in (file, *paths.ancestors(file)) if name}
            found = found or {f"{name}.*" for name in (distribution.read_text("top_level.txt") or "").split()}
            is_only_a_name = not found
            for inner in map(Requirement, distribution.requires or ()) if follow else ():
                asked = (inner.marker.evaluate({"extra": extra}) for extra in requirement.extras if inner.marker)
                if is_only_a_name or any(asked):
                    found |= self.modules(inner, follow=False)
        return found

    def provides(self, requirement: Requirement, module: str) -> bool:
        """In a namespace such as `google`, the next name counts too."""
        top, modules = module.partition(".")[0], self.modules(requirement)
        if top in modules:
            is_a_namespace = f"{top}.__init__" not in modules and any(name.startswith(f"{top}.") for name in modules)
            return not is_a_namespace or ".".join(module.split(".")[:2]) in modules
        if f"{top}.*" in modules:
            return True
        if modules:
            return top.lower() == requirement.name.lower().replace("-", "_")
        plain, name = (re.sub(r"[-_.]|^py(thon)?|py(thon)?$", "", each.lower()) for each in (top, requirement.name))
        return provides(requirement.name, top) or plain in name or (len(name) > 3 and name in plain)


def undeclared(base: Tree, head: Tree, changed: Iterable[str], installed: Installed) -> tuple[UndeclaredImport, ...]:
    found: dict[tuple[str, str], UndeclaredImport] = {}
    local: set[str] = set()
    changed = list(changed)
    users = _users_of_what_was_dropped(base, head, filter(may_be_a_manifest, changed), installed)
    for path in (path for path in dict.fromkeys([*changed, *users]) if path.endswith(".py")):
        needed = [each for each in _needed_by(head, path) if each.top not in _STANDARD]
        local = local or (_own_modules(head) if needed else set())
        needed = [each for each in needed if each.top not in local]
        if not needed or not (manifest := _manifest_of(head, path)):
            continue
        home = paths.parent(manifest)
        if "pytest11" in head.text(manifest):  # only pytest loads a plugin of its own
            needed = [each for each in needed if each.top not in ("pytest", "_pytest")]
        declared = _declared_around(head, home)
        for each in (each for each in needed if (home, each.top) not in found):
            naming = [one for one in declared if installed.provides(one.requirement, each.module)]
            if _is_enough(naming, each):
                continue
            is_old = _was_imported(base, home, each)
            earlier = _declared_around(base, home) if is_old else []
            if not is_old or _is_enough(
                [one for one in earlier if installed.provides(one.requirement, each.module)], each
            ):
                found[home, each.top] = UndeclaredImport(
                    name=each.top[:LONGEST_TEXT],
                    path=path,
                    line=each.line,
                    code=head.text(path).split("\n")[each.line - 1].strip()[:LONGEST_TEXT],
                    manifest=manifest,
                    for_development=bool(naming),
                    was_declared=is_old,
                )
    return tuple(found.values())[:MOST_LISTED]


def _declared_around(tree: Tree, home: str) -> list[Declared]:
    return [each for folder in (home, *paths.ancestors(home)) for each in declared_in(tree, folder)]


def _is_enough(naming: Sequence[Declared], imported: Imported) -> bool:
    return any(imported.when == "later" or not one.is_for_development for one in naming)


def _users_of_what_was_dropped(base: Tree, head: Tree, manifests: Iterable[str], installed: Installed) -> Iterator[str]:
    """The files that mention a module of a requirement which is gone, or is now only for development."""
    for home in dict.fromkeys(folder for path in manifests for folder in paths.ancestors(path)):
        kept = {each.name for each in declared_in(head, home) if not each.is_for_development}
        dropped = [each for each in declared_in(base, home) if not each.is_for_development and each.name not in kept]
        modules = {name for each in dropped for name in installed.modules(each.requirement) or [each.name]}
        for top in sorted({name.partition(".")[0].replace("-", "_") for name in modules}):
            yield from (path for path in head.mentioning(top, "*.py") if paths.within(path, home))


def _needed_by(tree: Tree, path: str) -> Iterator[Imported]:
    """A script that lists its own requirements is no part of the product."""
    if "# /// script" not in (text := tree.text(path)):
        yield from (each for each in imports_of(text.encode()) if each.when != "optional")


def _own_modules(tree: Tree) -> set[str]:
    """Whatever can be imported by a bare name: it does not lie inside a package. Generated code is named too."""
    files = [path for path in tree.entries if path.endswith((".py", ".pyi", ".pyx", ".so"))]
    places = {*files, *(folder for path in files for folder in paths.ancestors(path))}
    tops = {place for place in places if paths.join(paths.parent(place), "__init__.py") not in tree}
    tops |= {place for place in places if paths.parent(place) in ("", "src")}
    names = {paths.name(place).partition(".")[0] for place in tops if is_product(place, paths.parent(place))}
    names |= {place.partition(".")[0] for place in places if "/" not in place}
    names |= {f"{paths.stem(p)}{end}" for p in tree.entries if p.endswith(".proto") for end in ("_pb2", "_pb2_grpc")}
    return names | {name.replace("-", "_") for name in own_distributions(tree)}


def _manifest_of(tree: Tree, path: str) -> str:
    """The nearest file that says what the product needs. Empty if there is none, or if `path` is not the product."""
    for home in paths.ancestors(path):
        listed = entries(tree, home)
        pyproject = tree.text(paths.join(home, "pyproject.toml"))
        is_a_project = re.search(r"(?m)^\[(project|tool\.poetry)\]", pyproject)
        says_so = is_a_project and (listed or re.search(r"(?m)^dependencies\b|^\[build-system\]", pyproject))
        main = [file for file, group, text in listed if not group and text]
        if says_so or main:
            is_computed = re.search(r"dynamic\s*=\s*\[[^\][]*[\"']dependencies", pyproject) and not main
            if is_computed or any(text == UNREAD and not group for _, group, text in listed):
                return ""
            manifest = main[0] if main else paths.join(home, "pyproject.toml")
            return manifest if is_product(path, home) and not _is_a_loose_script(tree, path, home) else ""
        if any(paths.join(home, name) in tree for name in MANIFESTS):
            break
    return ""


def _is_a_loose_script(tree: Tree, path: str, home: str) -> bool:
    """Where the product is a package, a file outside every package is somebody's tool."""
    inner = paths.relative(path, home)
    if inner.startswith("src/") or paths.stem(path) in _ENTRY_POINTS:
        return False
    packages = {paths.parent(p) for p in tree.entries if p.endswith("/__init__.py") and paths.within(p, home)}
    packages = {folder for folder in packages if is_product(f"{folder}/__init__.py", home)}
    top = paths.join(home, inner.partition("/")[0])
    is_named_so = canonicalize_name(paths.stem(top)) in own_distributions(tree)
    return bool(packages) and not is_named_so and not any(paths.within(folder, top) for folder in packages)


def _was_imported(base: Tree, home: str, imported: Imported) -> bool:
    """An import that moves from a function to the top of a module is new, since it now stops every use."""
    users = (path for path in base.mentioning(imported.top, "*.py") if paths.within(path, home))
    return any(
        any(old.top == imported.top and old.when in ("always", imported.when) for old in _needed_by(base, path))
        and not _is_a_loose_script(base, path, home)
        for path in users
        if is_product(path, home)
    )

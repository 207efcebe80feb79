"""Set a JavaScript project's package.json against what is installed, and against what its product imports.

A bare name in an import need not be a package. It may be built into Node, an alias from `tsconfig.json` or a bundler's
settings, a folder under `baseUrl`, or another package of the repository. None of those needs declaring.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from truegreen.git.trees import Tree
from truegreen.leads.parsing import parse
from truegreen.records import paths
from truegreen.records.dependencies import UndeclaredImport, UnmetRequirement
from truegreen.runners.node import packages
from truegreen.runners.node.packages import MANIFEST, SOURCE_GLOBS, SOURCE_SUFFIXES, Package
from truegreen.runners.protocol import Project
from truegreen.runners.requirements import LONGEST_TEXT, MOST_LISTED, is_product, is_tightened

if TYPE_CHECKING:
    from tree_sitter import Node

# The version of a package as the code in a folder would find it: None if it is missing, and empty if it has none.
VersionIn = Callable[[str, str], str | None]

_LOCAL = ("workspace:", "file:", "link:", "portal:", ".", "/")
# Node's own modules, and those that a host or a framework supplies.
_SUPPLIED = re.compile(
    r"assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|diagnostics_channel|dns|domain"
    r"|events|fs|http[2s]?|inspector|module|net|os|path|perf_hooks|process|punycode|querystring|readline|repl|stream"
    r"|string_decoder|sys|timers|tls|trace_events|tty|url|util|v8|vm|wasi|worker_threads|zlib|_\w+"
    r"|bun|vscode|electron|atom|k6|meteor|pnpapi|server-only|client-only|@(theme[\w-]*|site|generated|docusaurus)/.*|~.*"
)
_SETTINGS = re.compile(r"[jt]sconfig.*\.json|.*\.config\.\w+|\.babelrc.*|deno\.jsonc?|import[-_]?map\.json")
_BUNDLES = re.compile(r"\b(vite|rollup|rolldown|webpack|esbuild|tsup|tsdown|parcel|ncc|next|nuxt|astro|\w*build\w*)\b")


def allows(wanted: str, version: str) -> bool:
    """What is no range, such as a tag or an address, allows any version."""
    import nodesemver

    try:
        is_comparable = nodesemver.valid_range(wanted, False) and nodesemver.valid(version, False)
        return not is_comparable or bool(nodesemver.satisfies(version, wanted, include_prerelease=True))
    except (ValueError, TypeError, AttributeError):
        return True


def unmet(base: Project, head: Project, version_in: VersionIn, homes: Iterable[str]) -> tuple[UnmetRequirement, ...]:
    """`homes` are the folders with a `node_modules`. An inner package counts if it has one, or is a workspace."""
    outer, installed_in = packages.around(head), set(homes)
    inner = [p for p in packages.within(head) if p.folder in installed_in or any(o.has_as_a_member(p) for o in outer)]
    above = [package for package in outer[1:] if package.folder in installed_in]
    own = {package.name for package in packages.packages_in(head.tree).values()}
    overrides = " ".join(_overrides(package) for package in outer) + head.tree.text("pnpm-workspace.yaml")
    before, found = packages.packages_in(base.tree), []
    for package in {package.folder: package for package in (*outer[:1], *above, *inner)}.values():
        earlier = [before[package.folder]] if package.folder in before else list(before.values())
        for name, wanted in _required(package).items():
            version = version_in(package.folder, name)
            is_overridden = version is not None and re.search(rf"(?<![\w-]){re.escape(name)}[\"':@]", overrides)
            if name in own or is_overridden or (version is not None and allows(wanted, version)):
                continue
            olds = [required[name] for required in map(_required, earlier) if name in required]
            found.append(
                UnmetRequirement(
                    path=paths.join(package.folder, MANIFEST),
                    name=name[:LONGEST_TEXT],
                    text=f"{name}@{wanted}"[:LONGEST_TEXT],
                    installed=(version or "")[:LONGEST_TEXT],
                    is_new=all((version and allows(old, version)) or is_tightened(old, wanted, allows) for old in olds),
                    command=(packages.manager(head), "install"),
                )
            )
    return tuple(sorted(found, key=lambda each: not each.is_new)[:MOST_LISTED])


def _required(package: Package) -> dict[str, str]:
    """The ranges that an installation must meet. An alias, `npm:other@^2`, has its range at the end."""
    listed = package.table("devDependencies") | package.table("dependencies")
    optional = package.table("optionalDependencies")
    return {
        name: (wanted.rpartition("@")[2] if wanted.startswith("npm:") else wanted)[:LONGEST_TEXT]
        for name, wanted in listed.items()
        if packages.is_a_package_name(name) and name not in optional and not wanted.startswith(_LOCAL)
    }


def _overrides(package: Package) -> str:
    return str([package.table("overrides"), package.table("resolutions"), package.table("pnpm").get("overrides")])


def imports_of(path: str, text: str) -> dict[str, int]:
    """The packages that a file cannot do without, each with a line. Types and imports inside `try` do not count."""
    if path.endswith((".vue", ".svelte")):
        outside = r"(?s)(?:\A|</script>).*?(?:<script[^>]*>|\Z)"
        text = re.sub(outside, lambda found: "\n" * found[0].count("\n"), text)
    found: dict[str, int] = {}
    pending = [parse(path, text.encode())]
    while pending:
        node = pending.pop()
        if specifier := _specifier(node):
            name = "/".join(specifier.partition("?")[0].split("/")[: 2 if specifier.startswith("@") else 1])
            if packages.is_a_package_name(name) and not _SUPPLIED.fullmatch(name):
                found.setdefault(name, node.start_point.row + 1)
        elif not _is_optional(node):
            pending += reversed(node.named_children)
    return found


def _specifier(node: "Node") -> str:
    source = None
    if node.type in ("import_statement", "export_statement", "import_require_clause"):
        source = node.child_by_field_name("source")
        if source and re.match(rb"\w+\s+(type\s+(?!from)|\{(\s*+type\s[^,}]++,?)++\s*\})", node.text or b""):
            return ""
    elif node.type == "call_expression" and node.children[0].text in (b"require", b"import"):
        source = next(iter(node.children[-1].named_children), None)
    return (source.text or b"")[1:-1].decode(errors="replace") if source and source.type == "string" else ""


def _is_optional(node: "Node") -> bool:
    if node.type == "member_expression":
        return (node.children[-1].text or b"") == b"catch"
    if node.type == "try_statement":
        handler = node.child_by_field_name("handler")
        return handler is not None and not re.fullmatch(
            rb"catch\s*\((\w+)\)\s*\{\s*throw \1;?\s*\}", handler.text or b""
        )
    return node.type in ("if_statement", "type_annotation", "type_alias_declaration", "ambient_declaration")


def undeclared(base: Tree, head: Tree, changed: Iterable[str], version_in: VersionIn) -> tuple[UndeclaredImport, ...]:
    known = packages.packages_in(head)
    own = {package.name for package in known.values()}
    found: dict[tuple[str, str], UndeclaredImport] = {}
    changed = list(changed)
    users = _users_of_what_was_dropped(base, head, (path for path in changed if paths.name(path) == MANIFEST))
    for path in (path for path in dict.fromkeys([*changed, *users]) if path.endswith(SOURCE_SUFFIXES)):
        around = [known[folder] for folder in paths.ancestors(path) if folder in known]
        package = next((each for each in around if each.name or each.dependencies), None)
        if package is None or not is_product(path, package.folder):
            continue
        for name, line in imports_of(path, head.text(path)).items():
            is_named = any(name in each.dependencies for each in around)
            if name in own or (package.folder, name) in found or _is_declared(name, path, package, around):
                continue
            is_installed = version_in(package.folder, name) is not None
            is_an_alias = not is_named and _is_an_alias(head, name, path, is_installed=is_installed)
            if is_an_alias:
                continue
            is_old = _was_imported(base, package.folder, name)
            if not is_old or _was_declared(base, name, path):
                found[package.folder, name] = UndeclaredImport(
                    name=name[:LONGEST_TEXT],
                    path=path,
                    line=line,
                    code=head.text(path).split("\n")[line - 1].strip()[:LONGEST_TEXT],
                    manifest=paths.join(package.folder, MANIFEST),
                    for_development=is_named,
                    was_declared=is_old,
                )
    return tuple(found.values())[:MOST_LISTED]


def _users_of_what_was_dropped(base: Tree, head: Tree, manifests: Iterable[str]) -> Iterator[str]:
    """The files that mention a package which left one of a manifest's lists."""
    for manifest in manifests:
        old, new = (Package(paths.parent(manifest), tree.text(manifest)) for tree in (base, head))
        lists = ("dependencies", "peerDependencies", "devDependencies")
        for name in sorted({name for key in lists for name in old.table(key).keys() - new.table(key).keys()}):
            yield from _product_files_with(head, old.folder, name)


def _was_declared(base: Tree, name: str, path: str) -> bool:
    known = packages.packages_in(base)
    around = [known[folder] for folder in paths.ancestors(path) if folder in known]
    return bool(around) and _is_declared(name, path, around[0], around)


def _is_declared(name: str, path: str, package: Package, around: list[Package]) -> bool:
    """`devDependencies` will do, except in a package that is published as it is written."""
    tables = ("dependencies", "peerDependencies", "optionalDependencies", "peerDependenciesMeta")
    if any(name in each.table(table) for each in around for table in tables):
        return True
    has_types = any(f"@types/{name.lstrip('@').replace('/', '__')}" in each.dependencies for each in around)
    is_named = any(name in each.dependencies for each in around)
    if not is_named:
        return has_types and path.endswith(("ts", "tsx"))  # the compiler drops an import that brings only types
    is_published = not package.fields.get("private") and any(map(package.fields.get, ("main", "exports", "bin")))
    is_built = _BUNDLES.search(" ".join([*package.scripts.values(), *package.table("devDependencies")]))
    return not is_published or bool(is_built) or not path.endswith("js") or not _is_shipped(path, package)


def _is_shipped(path: str, package: Package) -> bool:
    files, top = package.fields.get("files"), paths.relative(path, package.folder).partition("/")[0]
    return not isinstance(files, list) or any(str(each).removeprefix("./").startswith((top, "*")) for each in files)


def _is_an_alias(tree: Tree, name: str, path: str, *, is_installed: bool) -> bool:
    """Settings name an alias as a key. A name that no package has, and a folder does, is taken for one as well."""
    scope = name.partition("/")[0]
    key = re.compile(
        rf"""(?:["'](?:{re.escape(name)}|{re.escape(scope)})(?:/[^"']*|\$)?["']|\b{re.escape(name)})\s*:"""
        rf"""|find:\s*["']{re.escape(scope)}["'/]"""
    )
    settings = [file for file in _settings_files(tree) if paths.within(path, paths.parent(file)) or "tsconfig" in file]
    if any(key.search(tree.text(file)) for file in settings):
        return True
    parts = {part for file in tree.entries for part in packages.stem(file).split("/")} if not is_installed else set()
    return scope.lstrip("@") in parts


@functools.lru_cache(maxsize=2)
def _settings_files(tree: Tree) -> list[str]:
    return [path for path in tree.entries if _SETTINGS.fullmatch(paths.name(path))]


def _was_imported(base: Tree, home: str, name: str) -> bool:
    return any(name in imports_of(path, base.text(path)) for path in _product_files_with(base, home, name))


def _product_files_with(tree: Tree, home: str, name: str) -> Iterator[str]:
    return (p for p in tree.mentioning(name, *SOURCE_GLOBS) if paths.within(p, home) and is_product(p, home))

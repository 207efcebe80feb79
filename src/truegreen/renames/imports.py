"""Read a test's imports, one name at a time, and find where each of them leads now.

`from shop.prices import fmt, shipping` holds two imports. If only `shipping` moved, they are written as two statements
on the same line, so that every other line keeps its number.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from truegreen.renames.finding import Renames
from truegreen.renames.modules import Module, Spelling, folder_of, module_of, path_of
from truegreen.renames.pairing import Rename
from truegreen.renames.syntax import Source
from truegreen.renames.words import WORD

if TYPE_CHECKING:
    from tree_sitter import Node

_REQUIRE = re.compile(r"(const|let|var)\s+(\w+|\{[\w\s,:]*\})\s*=\s*require\(['\"]([^'\"]+)['\"]\);?")
_STATEMENTS = ("import_statement", "import_from_statement", "import_declaration", "use_declaration")


class Import(NamedTuple):
    module: Spelling
    name: str  # what it takes from the module: "" for the module itself, and "*" for all that is in it
    local: str  # the name that it binds, if any
    keyword: str  # what the statement starts with, such as `import static` or `pub use`

    def written(self) -> str:
        module, name, local, keyword = self.module.text, self.name, self.local, self.keyword
        alias = f" as {local}" if local and local != name else ""
        match self.module.language:
            case "python":
                return f"from {module} import {name}{alias}" if name and module else f"import {module or name}{alias}"
            case "go":
                return f'import {"" if local == self.module.split()[1] else local} "{module}"'
            case "java" | "rust":
                return f"{keyword} {self.module.joined(name).text}{alias if self.module.language == 'rust' else ''}"
        if not keyword.startswith("import"):
            return f"{keyword} {f'{{ {name}: {local} }}' if name else local} = require('{module}')"
        clause = local if name == "default" else f"{{ {name}{alias} }}" if name else f"*{alias}"
        return f"{keyword} {clause} from '{module}'" if local else f"import '{module}'"


class Statement(NamedTuple):
    start: int
    end: int
    depth: int  # in the syntax tree
    imports: tuple[Import, ...]


def statements(source: Source) -> list[Statement]:
    found, waiting = [], [(source.root, 0)] if source.language else []
    while waiting:
        node, depth = waiting.pop()
        is_one = node.type in _STATEMENTS or node.type in ("lexical_declaration", "variable_declaration")
        if is_one and not node.has_error and (imports := tuple(_imports(source, node))):
            found.append(Statement(node.start_byte, node.end_byte, depth, imports))
        else:
            waiting += [(child, depth + 1) for child in reversed(node.named_children)]
    return found


def written(imports: Sequence[Import], language: str) -> str:
    if language == "python":
        return "; ".join(each.written() for each in imports) or "pass"
    return " ".join(f"{each.written()};" for each in imports)


def _imports(source: Source, node: "Node") -> Iterator[Import]:
    language = source.language or ""

    def one(module: str, name: str, local: str, keyword: str = "import") -> Import:
        return Import(Spelling(module, language, source.path), name, "" if name == "*" else local, keyword)

    text = source.of(node)
    if language == "python":
        module = source.field(node, "module_name")
        yield from [one(module, "*", "")] if text.endswith("*") else []
        for each in node.children_by_field_name("name"):
            name, alias = source.field(each, "name") or source.of(each), source.field(each, "alias")
            is_dotted = not module and "." in name
            yield one(name, "", alias) if is_dotted else one(module, name, alias or name)
    elif language == "go":
        for spec in _below(node, "import_spec"):
            path = source.field(spec, "path")[1:-1]
            yield one(path, "", source.field(spec, "name") or path.rpartition("/")[2])
    elif language == "java":
        *keywords, path = text.rstrip("; ").split()
        module, _, name = path.rpartition(".")
        yield one(module, name, name, " ".join(keywords))
    elif language == "rust":
        for path, alias in _used(source, node.child_by_field_name("argument"), ""):
            module, _, name = path.removesuffix("::self").rpartition("::")
            yield one(module, name, alias or name, text[: text.index("use") + 3])
    elif required := _REQUIRE.fullmatch(text):
        keyword, bound, module = required.groups()
        pairs = re.findall(r"(\w+)(?:\s*:\s*(\w+))?", bound) if "{" in bound else [("", bound)]
        yield from (one(module, name, local or name, keyword) for name, local in pairs)
    elif node.type == "import_statement" and (module := source.field(node, "source")[1:-1]):
        clause = next(_below(node, "import_clause"), None)
        keyword = "import type" if text.startswith("import type ") else "import"
        yield from [] if clause else [one(module, "", "")]
        for part in clause.named_children if clause else ():
            if part.type in ("identifier", "namespace_import"):
                yield one(module, "default" if part.type == "identifier" else "", source.of(part).split()[-1], keyword)
            for each in _below(part, "import_specifier"):
                name, kind = source.field(each, "name"), "import type" * source.of(each).startswith("type ")
                yield one(module, name, source.field(each, "alias") or name, kind or keyword)


def _below(node: "Node", kind: str) -> Iterator["Node"]:
    for child in node.named_children:
        yield from [child] if child.type == kind else _below(child, kind)


def _used(source: Source, node: "Node | None", start: str) -> Iterator[tuple[str, str]]:
    """The paths of a Rust `use`, with their aliases."""
    if node is None or node.type.endswith("comment"):
        return
    if node.type == "use_list":
        yield from (found for child in node.named_children for found in _used(source, child, start))
    elif node.type == "scoped_use_list":
        yield from _used(source, node.child_by_field_name("list"), f"{start}{source.field(node, 'path')}::")
    elif node.type == "use_as_clause":
        yield start + source.field(node, "path"), source.field(node, "alias")
    else:
        yield start + source.of(node), ""


def followed(old: Import, renames: Renames, at_head: Sequence[Import], file: str) -> Import:
    """Where an import leads now, spelled for a test in `file`. It binds the same name as before."""
    if rename := _rename_of(old, renames):
        name, home = rename.new.name, _home(rename, old, new=True)
        for other in at_head:  # the test may take it from a package that exports it again
            if other.name == name and _offers(other.module, home, name, renames):
                return old._replace(module=respelled(other.module, file), name=name)
        if old.module.means(was := _home(rename, old, new=False)):
            return old._replace(module=old.module.moved(was, home, file), name=name)
        return old._replace(module=relocated(old.module, renames, file), name=name)
    if old.name and _lost_its_export(old, renames) and not renames.was_deleted(old.name):
        homes = {module_of(each.path) for each in renames.defined_as(old.name) if not each.owner}
        for other in at_head if len(homes) == 1 else ():
            if other.name == old.name and other.module.means(*homes):
                return old._replace(module=respelled(other.module, file))
    whole = old.module.joined(old.name)
    if old.name and old.module.language != "javascript" and any(map(whole.means, renames.modules)):
        module, name = relocated(whole, renames, file).split()
        return old._replace(module=module, name=name)
    return old._replace(module=relocated(old.module, renames, file))


def relocated(module: Spelling, renames: Renames, file: str) -> Spelling:
    for old, new in renames.modules.items():
        if module.means(old):
            return module.moved(old, new, file)
    beside = module._replace(written_in=file)  # a helper that moved with the test is spelled as before
    has_moved_too = renames.moves_along(path_of(module.parts), path_of(beside.parts))
    is_left_behind = has_moved_too and any(module.means(module_of(path)) for path in renames.paths_at_head)
    return beside if has_moved_too and not is_left_behind else respelled(module, file)


def respelled(module: Spelling, file: str) -> Spelling:
    """The same module, as another file has to spell it."""
    is_the_same = folder_of(module.written_in) == folder_of(file) or not module.is_relative or module.language == "rust"
    return module._replace(written_in=file) if is_the_same else module.moved(module.parts, module.parts, file)


def leads_to_something_moved(new: Import, renames: Renames) -> bool:
    """Whether one of head's imports brings in what the change renamed or moved, or the module that now has it."""
    homes = {*renames.modules.values(), *(module_of(rename.new.path) for rename in renames.definitions)}
    if any(map((new.module if new.name in ("", "*") else new.module.joined(new.name)).means, homes)):
        return True
    found = (rename for rename in renames.definitions if rename.new.name == new.name)
    return any(_offers(new.module, _home(rename, new, new=True), new.name, renames) for rename in found)


def _rename_of(old: Import, renames: Renames) -> Rename | None:
    for rename in renames.of_name.get(old.name, ()):
        is_importable = not rename.old.owner or old.module.language in ("java", "rust")
        if rename.old.kind != "parameter" and is_importable:
            if old.module.means(_home(rename, old, new=False)):
                return None if _is_still_offered(rename, renames) else rename
            if renames.was_deleted(old.name):
                continue
            is_renamed = rename.old.name != rename.new.name
            if not renames.is_shared(old.name) if is_renamed else _lost_its_export(old, renames):
                return rename
    return None


def _is_still_offered(rename: Rename, renames: Renames) -> bool:
    """Its old module imports the name from its new one, so the old import works, and is left to show that it does."""
    source = renames.new.get(rename.old.path)
    imports = (each for statement in statements(source) for each in statement.imports) if source else ()
    return any(each.local == rename.old.name and each.module.language == "python" for each in imports)


def _lost_its_export(old: Import, renames: Renames) -> bool:
    def exports(sources: Mapping[str, Source]) -> bool:
        meant = (source for path, source in sources.items() if old.module.means(module_of(path)))
        if old.module.language == "rust":  # where a module may go on using a name that it no longer offers
            uses = (each for source in meant for statement in statements(source) for each in statement.imports)
            return any(each.keyword == "pub use" and each.local == old.name for each in uses)
        return any(old.name in WORD.findall(source.text) for source in meant)

    return exports(renames.old) and not exports(renames.new)


def _home(rename: Rename, user: Import, *, new: bool) -> Module:
    """What a definition is imported from. A Java class is its file, so it comes from the folder."""
    definition = rename.new if new else rename.old
    module = module_of(definition.path)
    return (*(module[:-1] if user.module.language == "java" else module), *definition.owner)


def _offers(module: Spelling, home: Module, name: str, renames: Renames) -> bool:
    """Whether it is the home of a name, or another module of the code that has no definition of that name itself."""
    if module.means(home):
        return True
    sources = [source for path, source in renames.new.items() if module.means(module_of(path))]
    if any(each.name == name for source in sources for each in source.definitions):
        return False
    return any(name in source.text for source in sources) or any(module.means(home[:n]) for n in range(1, len(home)))

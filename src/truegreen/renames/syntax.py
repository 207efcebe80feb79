"""What a file defines, and which parts of it are text and not code. The tables hold tree-sitter's node types."""

import bisect
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from truegreen.leads import language_of
from truegreen.leads.parsing import parse
from truegreen.renames.words import WORD

if TYPE_CHECKING:
    from tree_sitter import Node

Kind = Literal["type", "value", "parameter", "package"]

_TYPES = {
    *("class_definition", "class_declaration", "abstract_class_declaration", "interface_declaration"),
    *("enum_declaration", "record_declaration", "annotation_type_declaration", "type_alias_declaration"),
    *("internal_module", "type_spec", "type_alias", "struct_item", "enum_item", "union_item", "trait_item"),
    *("type_item", "enum_variant"),
}
FUNCTIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration", "function_item"),
    *("method_definition", "method_declaration", "constructor_declaration", "arrow_function", "function_expression"),
    *("method_signature", "abstract_method_signature", "method_elem", "function_signature_item", "lambda"),
    *("func_literal", "closure_expression", "lambda_expression", "macro_definition"),
}
# By node type, the field that holds the name.
_VALUES = {
    **dict.fromkeys(("variable_declarator", "public_field_definition", "property_signature"), "name"),
    **dict.fromkeys(("const_spec", "var_spec", "field_declaration", "const_item", "static_item"), "name"),
    **dict.fromkeys(("enum_constant", "enum_assignment", "enum_body", "formal_parameter"), "name"),
    **dict.fromkeys(("assignment", "assignment_expression"), "left"),
    **dict.fromkeys(("aliased_import", "export_specifier", "use_as_clause"), "alias"),
    "field_definition": "property",
    "pair": "key",
}
_DECLARATION = re.compile(
    r"(?m)^(?:(?:export|declare|default|abstract|async|pub|public|final) )*"
    r"(?:(class|interface|enum|type|struct|trait)|function|const|def|fn|func) (\w+).*(?:\n[ \t].*)*"
)
_VALUE_FIELDS = ("value", "right", "arguments")
# By node type, the field that holds what the alias stands for.
_ALIASES = {
    **dict.fromkeys(("aliased_import", "export_specifier"), "name"),
    **dict.fromkeys(("type_alias", "type_item"), "type"),
    "use_as_clause": "path",
}
_BASES = {"argument_list", "class_heritage", "extends_type_clause", "superclass", "super_interfaces", "trait_bounds"}
_LISTS_OF_NAMES = {
    *("import_statement", "import_from_statement", "import_declaration", "use_declaration", "export_clause"),
    *("shorthand_property_identifier", "shorthand_property_identifier_pattern"),
}
_QUALIFIER = re.compile(r"\b[A-Za-z_]\w*(\.|::)(?=[A-Za-z_])")
_TOKEN = re.compile(rf"{WORD.pattern}|[^\s,()]")
_OWN_OBJECT = ("self", "this", "cls")
_EXPORTS = ("exports", "module.exports")
_CONSTRUCTORS = ("__init__", "constructor")
_STRINGS = {
    *("string", "template_string", "string_literal", "raw_string_literal", "interpreted_string_literal"),
    *("regex", "jsx_text", "char_literal", "character_literal", "rune_literal"),
}
_COMMENTS = {"comment", "line_comment", "block_comment"}
_CODE_IN_STRINGS = {"interpolation", "template_substitution"}


class Definition(NamedTuple):
    path: str
    owner: tuple[str, ...]  # the types and functions around it
    name: str
    kind: Kind
    words: frozenset[str]  # of its text, without its name
    start: int  # of its name
    value: tuple[str, ...] = ()  # the tokens of a constant's value, or of a type's bases
    is_constant: bool = False  # it is an alias, or is declared with a value that holds no function


class Source:
    """One version of one file. A file in none of the languages is text throughout."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.language = path, text, language_of(path)

    @cached_property
    def root(self) -> "Node":
        return parse(self.path, self.text.encode("latin-1"))

    def of(self, node: "Node | None") -> str:
        return self.text[node.start_byte : node.end_byte] if node else ""

    def field(self, node: "Node", name: str) -> str:
        return self.of(node.child_by_field_name(name))

    def around(self, position: int) -> Iterator["Node"]:
        """The nodes that hold this position, innermost first."""
        node = self.root.descendant_for_byte_range(position, position + 1) if self.language else None
        while node:
            yield node
            node = node.parent

    def line_at(self, position: int) -> tuple[str, str]:
        """What stands before and after a position on its line."""
        start, end = self.text.rfind("\n", 0, position) + 1, self.text.find("\n", position)
        return self.text[start:position], self.text[position : end if end >= 0 else None]

    @cached_property
    def texts(self) -> list["Node"]:
        """Strings and comments, in order."""
        found, waiting = [], [self.root] if self.language else []
        while waiting:
            if (node := waiting.pop()).type in _STRINGS or node.type in _COMMENTS:
                found.append(node)
            else:
                waiting += reversed(node.named_children)
        return found

    def is_text(self, position: int) -> bool:
        index = bisect.bisect_right(self.texts, position, key=lambda node: node.start_byte) - 1
        if index < 0 or position >= self.texts[index].end_byte:
            return not self.language
        inside = (node for node in self.texts[index].named_children if node.type in _CODE_IN_STRINGS)
        return not any(node.start_byte <= position < node.end_byte for node in inside)

    def is_listed(self, position: int) -> bool:
        """Whether the name there is only imported or exported."""
        return any(node.type in _LISTS_OF_NAMES for node in self.around(position))

    @cached_property
    def spelled(self) -> set[str]:
        """The words in strings that can reach the program's output, unlike documentation and lists of exports."""
        found: set[str] = set()
        for node in self.texts:
            holders = [holder for holder in self.around(node.start_byte) if holder.end_byte >= node.end_byte]
            statement = next((h for h in holders if h.type.endswith("statement")), None)
            is_idle = statement and (
                self.of(statement) == self.of(node) or self.text.startswith("__all__", statement.start_byte)
            )
            if node.type in _STRINGS and not is_idle:
                words = WORD.finditer(self.text, node.start_byte, node.end_byte)
                found |= {word[0] for word in words if self.is_text(word.start())}
        return found

    @cached_property
    def definitions(self) -> list[Definition]:
        """Whatever another file can name, so no local variable."""
        found: list[Definition] = []
        waiting: list[tuple[Node, tuple[str, ...], bool]] = [(self.root, (), False)] if self.language else []
        while waiting:
            node, owner, is_local = waiting.pop()
            if is_local:
                found += self._own_field(node, owner[:-1])
            else:
                own = list(self._defined_by(node, owner))
                found += own
                if node.type == "impl_item":
                    owner = (*owner, self.field(node, "type").partition("<")[0])
                elif own and node.type not in ("enum_body", "package_clause"):
                    owner = (*own[0].owner, own[0].name)
                if is_local := node.type in FUNCTIONS:
                    found += self._parameters(node, owner)
            waiting += [(child, owner, is_local) for child in reversed(node.named_children)]
        return [*found, *self._unparsed({each.start for each in found})]

    def _unparsed(self, known: set[int]) -> Iterator[Definition]:
        """Syntax that is newer than the grammar can hide the rest of a file, which is then read by its left margin."""
        for found in _DECLARATION.finditer(self.text) if self.language and self.root.has_error else ():
            if found.start(2) not in known:
                words = frozenset(WORD.findall(found[0])) - {found[2]}
                yield Definition(self.path, (), found[2], "type" if found[1] else "value", words, found.start(2))

    def _defined_by(self, node: "Node", owner: tuple[str, ...]) -> Iterator[Definition]:
        if node.type == "package_clause" and node.named_children:
            yield self._definition(node, node.named_children[0], (), "package")
        elif node.type in _TYPES or node.type in FUNCTIONS:
            if receiver := WORD.findall(self.field(node, "receiver").partition("[")[0]):
                owner = (receiver[-1],)
            if name := node.child_by_field_name("name"):
                yield self._with_its_value(node, name, owner, "type" if node.type in _TYPES else "value")
        elif node.type in _VALUES and not self.field(node, "value").startswith("require("):
            for name in node.children_by_field_name(_VALUES[node.type]):
                holder, _, _ = self.of(name).rpartition(".")
                if name.type.endswith("identifier"):
                    yield self._with_its_value(node, name, owner, "value")
                elif holder in _EXPORTS or holder.endswith(".prototype"):
                    inside = () if holder in _EXPORTS else (holder.partition(".")[0],)
                    yield self._with_its_value(node, name.named_children[-1], inside, "value")

    def _own_field(self, node: "Node", owner: tuple[str, ...]) -> Iterator[Definition]:
        left = node.child_by_field_name("left") if node.type.startswith("assignment") else None
        if left and owner and self.field(left, "object") in _OWN_OBJECT:
            yield self._definition(node, left.named_children[-1], owner, "value")

    def _parameters(self, function: "Node", owner: tuple[str, ...]) -> Iterator[Definition]:
        """Those that a caller can name: Python's, and the keys of an object that JavaScript takes apart."""
        parameters = function.child_by_field_name("parameters")
        waiting = list(parameters.named_children) if parameters and self.language in ("python", "javascript") else []
        while waiting:
            node = waiting.pop(0)
            is_a_field = node.type == "required_parameter" and self.of(node).startswith(("public", "priv", "readonly"))
            if is_a_field and (name := node.child_by_field_name("pattern")):
                yield self._definition(node, name, owner[:-1], "value")
            elif node.type.endswith(("property_identifier", "property_identifier_pattern")) or (
                node.type == "identifier" and self.language == "python"
            ):
                yield self._definition(node, node, owner, "parameter")
            else:
                waiting += node.named_children if node.type == "object_pattern" else node.named_children[:1]

    def _definition(self, node: "Node", name: "Node", owner: tuple[str, ...], kind: Kind) -> Definition:
        words = frozenset(WORD.findall(self.of(node))) - {self.of(name)}
        return Definition(self.path, owner, self.of(name).lstrip("#"), kind, words, name.start_byte)

    def _with_its_value(self, node: "Node", name: "Node", owner: tuple[str, ...], kind: Kind) -> Definition:
        found = self._definition(node, name, owner, kind)
        if node.type == "enum_body" or (node.type == "const_spec" and "iota" in found.words):
            return found._replace(words=frozenset())  # such members differ in nothing but their order
        if kind == "type" and node.type not in ("enum_variant", *_ALIASES):
            bases = (child for child in node.named_children if child.type in _BASES)
            return found._replace(value=tuple(token for base in bases for token in self._tokens(base)))
        fields = (_ALIASES[node.type],) if node.type in _ALIASES else _VALUE_FIELDS
        value = next(filter(None, map(node.child_by_field_name, fields)), None)
        while value and value.type in ("assignment", "assignment_expression"):  # as in `a = b = 1`
            value = value.child_by_field_name("right")
        if value is None or _holds_a_function(value):
            return found
        return found._replace(value=tuple(self._tokens(value)), is_constant=True)

    def _tokens(self, node: "Node") -> Iterator[str]:
        """Without what a formatter or a move changes. What was in a string starts with a quote."""
        first, last = (bisect.bisect_left(self.texts, at, key=lambda text: text.start_byte) for at in node.byte_range)
        done = node.start_byte
        for text in (*self.texts[first:last], None):
            code = _QUALIFIER.sub("", self.text[done : text.start_byte if text else node.end_byte])
            yield from (token.replace("_", "") if token[0].isdigit() else token for token in _TOKEN.findall(code))
            if text and text.type in _STRINGS:
                for part in re.finditer(rf"{WORD.pattern}|[^'\"`]", self.of(text)):
                    is_code = not self.is_text(text.start_byte + part.start())
                    yield part[0] if is_code else f"'{part[0]}"
            done = text.end_byte if text else done


def _holds_a_function(node: "Node") -> bool:
    waiting = [node]
    while waiting:
        if (node := waiting.pop()).type in FUNCTIONS or node.type in ("class", "class_body"):
            return True
        waiting += node.named_children
    return False


def called_as(member: Definition) -> str:
    """What is called to pass a parameter or a field by name. For a constructor, that is its class."""
    return next((name for name in reversed(member.owner) if name not in _CONSTRUCTORS), "")

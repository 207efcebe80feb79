"""Spell a plain value of a function's return type, from the source alone.

    type                        nothing                  opposite
    u32                         0                        1
    Result<Option<bool>, E>     Ok(None)                 Ok(Some(true))
    struct Fee { due: bool }    Fee { due: false }       Fee { due: true }
    enum Level { Low, High }    Level::Low               Level::High

A type from another file gets `Default::default()`. If it has none, the fault does not compile and decides nothing.
"""

import re
from typing import TYPE_CHECKING

from truegreen.mutation.language import descendants, text_of
from truegreen.mutation.languages.rust.syntax import attributes, code_in, holders, is_const
from truegreen.mutation.source import Function

if TYPE_CHECKING:
    from tree_sitter import Node

_DEFAULT = "Default::default()"
_DEEPEST = 4
_PLAIN: dict[str, tuple[str | None, str | None]] = {
    r"[iu](\d+|size)": ("0", "1"),
    r"f\d+": ("0.0", "1.0"),
    r"bool": ("false", "true"),
    r"char": ("'\\0'", "'x'"),
    r"\(\)": ("()", None),
    r"&('\w+)?str|impl(\w+::)*(Display|Debug|ToString|AsRef<str>|Into<String>)(\+'\w+)?": ('""', '"x"'),
    r"&('\w+)?\[[^;]*\]": ("&[]", None),
    r"(\w+::)*(String|PathBuf|Cow<('\w+,)?str>)": (_DEFAULT, '"x".into()'),
    r"(\w+::)*Ordering": ("Ord::cmp(&0, &0)", "Ord::cmp(&1, &0)"),
    r"(\w+::)*Non(Zero|Null).*": (None, None),
    r"(\w+::)*ExitCode": ("0u8.into()", "1u8.into()"),
    r"impl(\w+::)*\w*Iterator<Item=.*": ("None.into_iter()", None),
    r"Box<dyn(\w+::)*\w*Iterator<Item=.*": ("Box::new(None.into_iter())", None),
}
_WITHOUT_A_DEFAULT = ("reference_type", "abstract_type", "bounded_type", "never_type", "function_type", "pointer_type")


class Values:
    def __init__(self, function: Function) -> None:
        self._function = function
        scope = next(each for each in holders(function.node) if each.type == "source_file" or _is_a_module(each))
        types = (each for each in scope.named_children if each.type in ("struct_item", "enum_item"))
        self._declared = {text_of(each.child_by_field_name("name")): each for each in types}
        aliases = (each for each in code_in(function.node.parent) if each.type == "type_item")
        self._associated = {
            f"Self::{text_of(each.child_by_field_name('name'))}": each.child_by_field_name("type") for each in aliases
        }
        generic = (each.child_by_field_name("type_parameters") for each in (function.node, *holders(function.node)))
        self._parameters = " ".join(map(text_of, generic))

    def returned(self, *, opposite: bool) -> str | None:
        function = self._function
        if (wanted := function.node.child_by_field_name("return_type")) is None:
            return None if opposite else "()"
        value = self._of(wanted, opposite, 0)
        if value and is_const(function.node) and re.search(r"Default::|\.into|::cmp|Box::", value):
            return None
        if _name_of(wanted) in ("Self", function.owner) and not function.parameters:
            # Its `Default` may call this constructor, and one that only fills in zeros is empty already.
            return value if value != _DEFAULT and (opposite or _has_a_value_of_its_own(function.body)) else None
        return value

    def _of(self, wanted: "Node", opposite: bool, depth: int) -> str | None:
        text, name = "".join(text_of(wanted).split()), _name_of(wanted)
        if plain := next((values for pattern, values in _PLAIN.items() if re.fullmatch(pattern, text)), None):
            return plain[opposite]
        if wanted.type in _WITHOUT_A_DEFAULT or depth > _DEEPEST:
            return None
        if associated := self._associated.get(text):
            return self._of(associated, opposite, depth + 1)
        inner = [each for each in code_in(wanted.child_by_field_name("type_arguments")) if each.type != "lifetime"]
        if wanted.type == "tuple_type":
            values = self._of_each(code_in(wanted), opposite, depth)
            return f"({', '.join(values)},)" if values else None
        if name == "Option" and inner:
            values = self._of_each(inner, True, depth) or self._of_each(inner, False, depth)
            return (f"Some({values[0]})" if values else None) if opposite else "None"
        if declared := self._declared.get(self._function.owner if name == "Self" else name):
            return self._of_a_declared_type(declared, opposite, depth)
        if name.endswith("Result"):
            return self._of_a_result(inner, opposite, depth)
        is_unbounded = re.search(rf"[<,]\s*{re.escape(name)}\b", self._parameters) and "Default" not in self._parameters
        return None if opposite or is_unbounded else _DEFAULT

    def _of_a_result(self, inner: list["Node"], opposite: bool, depth: int) -> str | None:
        if opposite and len(inner) > 1 and re.match(r"String|&('static )?str|Box<dyn", text_of(inner[1])):
            return 'Err("x".into())'
        value = self._of(inner[0], opposite, depth + 1) if inner else None if opposite else _DEFAULT
        return value and f"Ok({value})"

    def _of_a_declared_type(self, declared: "Node", opposite: bool, depth: int) -> str | None:
        name, body = text_of(declared.child_by_field_name("name")), declared.child_by_field_name("body")
        members = [each for each in code_in(body) if each.type not in ("attribute_item", "visibility_modifier")]
        certain = [each for each in members if not any(mark.startswith("#[cfg(") for mark in attributes(each))]
        if declared.type == "enum_item":
            bare = [each.child_by_field_name("name") for each in certain if not each.child_by_field_name("body")]
            return f"{name}::{text_of(bare[-opposite])}" if len(bare) > opposite else None
        types = [code_in(each)[-1] if each.type == "field_declaration" else each for each in members]
        values = self._of_each(types, opposite, depth)
        if not values or certain != members:
            return None if opposite or "Default" not in "".join(attributes(declared)) else _DEFAULT
        if members[0].type != "field_declaration":
            return f"{name}({', '.join(values)})"
        fields = (f"{text_of(each.child_by_field_name('name'))}: {v}" for each, v in zip(members, values, strict=True))
        return f"{name} {{ {', '.join(fields)} }}"

    def _of_each(self, types: list["Node"], opposite: bool, depth: int) -> list[str]:
        """For the parts of one value. Of an opposite value, one part at least is opposite."""
        chosen = [self._of(each, opposite, depth + 1) for each in types]
        values = [value or self._of(each, False, depth + 1) or "" for value, each in zip(chosen, types, strict=True)]
        return values if any(chosen) and all(values) else []


def _is_a_module(node: "Node") -> bool:
    return node.type == "declaration_list" and node.parent is not None and node.parent.type == "mod_item"


def _name_of(wanted: "Node") -> str:
    """Without its arguments, and without a path that leads to the standard library's `Option` or to some `Result`."""
    name = text_of(wanted).partition("<")[0].strip()
    return name.rpartition("::")[2] if name.endswith(("::Option", "Result")) else name


def _has_a_value_of_its_own(body: "Node") -> bool:
    literals = (text_of(each) for each in descendants(body) if each.type.endswith("_literal"))
    return any(text not in ("0", "0.0", "false", '""') for text in literals)

"""Probes and faults in JavaScript and TypeScript.

    if (late) return fine;    becomes    HIT(0);if (late) if(HIT(1)){}else return fine;

A probe calls a global function, if there is one, which `runners/node/inside/labels.cjs` defines in every process,
thread and sandbox. So it needs no import, is valid in any kind of module, and does no harm in a function whose text is
sent elsewhere to run. A fault in TypeScript keeps the function's inferred type, on which other files rely.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from truegreen.mutation.language import (
    DeclaredTest,
    Edit,
    Files,
    Language,
    Replacement,
    after,
    before,
    descendants,
    replacing,
    text_of,
)
from truegreen.mutation.source import Function, Source

if TYPE_CHECKING:
    from tree_sitter import Node

_HITS = "TRUEGREEN_HITS"
_DEEPEST = 100
_CASES = ("switch_case", "switch_default")
_LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement", "with_statement")
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_IDLE = (
    *("function_declaration", "generator_function_declaration", "class_declaration", "abstract_class_declaration"),
    *("type_alias_declaration", "interface_declaration", "function_signature", "ambient_declaration"),
    *("empty_statement", "debugger_statement", "try_statement"),
)
_IMPORTS = re.compile(r"""(require|await import)\(['"][^'"]*['"]\)(\.\w+)*""")
_UNIMPLEMENTED = re.compile(r"(?is)(throw|return Promise\.reject)\b.*((not ?(yet )?|un)implemented|\bTODO\b)")

_TEST = re.compile(r"(it|test|specify)(\.(only|concurrent|sequential))*")
_SUITE = re.compile(r"(describe|suite|context)(\.(only|concurrent|sequential))*")
_FOCUSED = re.compile(r"(it|test|specify|describe|suite|context)(?>(\.\w+)*?\.only\b)(\.\w+)*|f(it|describe)(\.each)?")
_OUR_RUNNERS = re.compile(r"""['"](vitest|@jest/globals|node:test|bun:test|mocha)['"]""")
_OF_ANOTHER_RUNNER = re.compile(
    rb"""['"](@playwright/|playwright|@wdio/|detox|jasmine|@std/|@vitest/browser|vitest/browser)"""
    rb"""|\b(cy|Cypress|Deno)\.\w+[.(]"""
)
_RUN_APART = re.compile(
    r"(?i)(^|[/._-])(e2e|cy|cypress|playwright|integration|int|smoke|acceptance|browser|live|manual|perf|bench\w*"
    r"|test-d|spec-d|templates?|examples?)[/._-]"
)


class JavaScript(Language):
    is_compiled = False
    blocks = ("statement_block",)
    annotations = (
        *("type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation", "asserts_annotation"),
        *("accessibility_modifier", "override_modifier"),
    )
    # A line that starts with a parenthesis would call the line above, where that has no semicolon.
    forced = ("!!(false && ({}))", "!!(true || ({}))")

    def is_annotation(self, node: "Node") -> bool:
        """Also all but the value in `value as Type` and `value!`."""
        if node.type in self.annotations:
            return True
        holder = node.parent
        is_a_cast = holder is not None and holder.type in (
            "as_expression",
            "satisfies_expression",
            "non_null_expression",
        )
        return is_a_cast and node.prev_sibling is not None

    def is_statement(self, node: "Node") -> bool:
        if node.type in (*_CASES, *self.blocks) or (holder := node.parent) is None:
            return node.type in _CASES
        if holder.type in _CASES:
            return node != holder.child_by_field_name("value")
        return holder.type in self.blocks or _is_a_branch(node)

    def is_idle(self, statement: "Node") -> bool:
        if statement.type in ("lexical_declaration", "variable_declaration"):
            values = filter(None, (each.child_by_field_name("value") for each in statement.named_children))
            return all(value.type in _FUNCTIONS or _IMPORTS.fullmatch(text_of(value)) for value in values)
        return statement.type in _IDLE or _is_a_directive(statement)

    def hoisted(self, nodes: Iterable["Node"]) -> Counter[tuple[str, str]]:
        return Counter(declared for node in nodes for declared in _declared_by(node))

    def is_product(self, function: Function) -> bool:
        if b"import.meta.vitest" not in function.source.content:
            return True
        holder = function.node.parent
        while holder and "import.meta.vitest" not in text_of(holder.child_by_field_name("condition")):
            holder = holder.parent
        return holder is None

    def is_unimplemented(self, statement: "Node") -> bool:
        return bool(_UNIMPLEMENTED.match(text_of(statement)))

    def replaced(self, function: Function, by: Replacement) -> list[Edit]:
        """An early return keeps the declarations that inner functions rely on. A constructor still calls `super`."""
        body, is_typed = function.body, function.source.path.endswith(("ts", "tsx"))
        has_no_value = function.short_name == "constructor" or any(
            c.type in ("*", "set") for c in function.node.children
        )
        if by == "opposite" and has_no_value:
            return []
        value = ("true" if by == "opposite" else "undefined") + (" as never" if is_typed else "")
        action = 'throw new Error("a planted fault");' if by == "crash" else f"return {value};"
        if body.type not in self.blocks:
            if is_typed:
                return [before(body, f"{{ if (Object) {action} return ("), after(body, ") }")]
            return [replacing(body, f"{{ {action} }}" + "\n" * text_of(body).count("\n"))]
        code = [each for each in _code_in(body) if not _is_a_directive(each)]
        start = next((n + 1 for n, each in enumerate(code) if _calls_super(each)), 0)
        # TypeScript narrows no type in code that cannot be reached.
        return [before(first, f"if (Object) {action} " if is_typed else f"{action} ") for first in code[start:][:1]]

    def dropped(self, statement: "Node") -> list[Edit]:
        inner = _expression_of(statement)
        if inner and (inner.type == "await_expression" or text_of(inner.child_by_field_name("operator")) == "void"):
            inner = inner.named_children[-1]
        if inner is None or _calls_super(statement):
            return []
        target = inner.child_by_field_name("left") if inner.type == "assignment_expression" else None
        sets_a_field = target is not None and target.type in ("member_expression", "subscript_expression")
        is_dropped = sets_a_field or inner.type == "call_expression"
        return [replacing(statement, ";" + "\n" * text_of(statement).count("\n"))] if is_dropped else []

    def probe(self, function: Function, statement: "Node", number: int) -> list[Edit]:
        hit = f'typeof __truegreen_hit==="function"&&__truegreen_hit({number},{_HITS})'
        if statement == function.body:
            return [before(statement, f"({hit},"), after(statement, ")")]
        if statement.type in _CASES:
            return [after(colon, f"{hit};") for colon in statement.children if colon.type == ":"]
        return [before(statement, f"if({hit}){{}}else " if _is_a_branch(statement) else f" {hit};")]

    def with_probe_support(self, probed: Mapping[Source, list[Edit]], hits: str, files: Files) -> dict[str, bytes]:
        return {
            source.path: source.with_edits(e._replace(text=e.text.replace(_HITS, json.dumps(hits))) for e in edits)
            for source, edits in probed.items()
        }

    def quietened(self, source: Source) -> list[Edit]:
        """For builds that check as they go. The runner skips programs that only check."""
        preamble = re.match(rb"(\xef\xbb\xbf)?(#!.*\n)?", source.content)
        start = preamble.end() if preamble else 0
        return [Edit(start, start, "/* eslint-disable */ // @ts-nocheck\n")]

    def declared_tests(self, source: Source) -> Iterator[DeclaredTest]:
        """Those with a plain title, at the top of the file or in plain suites."""
        if _RUN_APART.search(source.path) or _OF_ANOTHER_RUNNER.search(source.content) or _has_its_own_test(source):
            return
        waiting = _unconditional_calls(source.root)[::-1]
        while waiting:
            callee, given = _parts_of(call := waiting.pop())
            if len(given) < 2 or given[-1].type == "object" or any(map(_may_skip, given[1:])):
                continue
            bodies = [each.child_by_field_name("body") for each in given if each.type in _FUNCTIONS]
            if _SUITE.fullmatch(callee):
                waiting += [each for body in filter(None, bodies) for each in _unconditional_calls(body)][::-1]
            elif _TEST.fullmatch(callee) and [part.type for part in given[0].named_children] == ["string_fragment"]:
                yield DeclaredTest(text_of(given[0].named_children[0]), call.start_point[0] + 1)

    def focus_marks(self, source: Source) -> Iterator[int]:
        if not re.search(rb"\b(only|fit|fdescribe)\b", source.content):
            return
        for call in (each for each in descendants(source.root) if each.type == "call_expression"):
            callee, given = _parts_of(call)
            options = (
                each for each in given if each.type == "object" and (_TEST.match(callee) or _SUITE.match(callee))
            )
            if _FOCUSED.fullmatch(callee) or any(re.search(r"\bonly:\s*true", text_of(each)) for each in options):
                yield call.start_point[0] + 1


def _code_in(node: "Node | None") -> list["Node"]:
    return [each for each in node.named_children if each.type != "comment"] if node else []


def _declared_by(node: "Node") -> Iterator[tuple[str, str]]:
    """Every word of a pattern, with the keyword, the pattern and how deep it stands."""
    if node.type.endswith(("_declarator", "_declaration", "for_in_statement")):
        pattern = text_of(node.child_by_field_name("name") or node.child_by_field_name("left"))
        statement = node.parent if node.type == "variable_declarator" and node.parent else node
        keyword, depth, holder = text_of(statement.child_by_field_name("kind")) or statement.type, 0, node.parent
        while holder and depth < _DEEPEST:
            depth, holder = depth + 1, holder.parent
        yield from ((word, f"{keyword} {pattern} {depth}") for word in re.findall(r"[\w$]+", pattern))


def _expression_of(statement: "Node") -> "Node | None":
    return next(iter(_code_in(statement)), None) if statement.type == "expression_statement" else None


def _is_a_directive(statement: "Node") -> bool:
    inner = _expression_of(statement)
    return inner is not None and inner.type == "string"


def _calls_super(statement: "Node") -> bool:
    inner = _expression_of(statement)
    return inner is not None and text_of(inner.child_by_field_name("function")) == "super"


def _is_a_branch(node: "Node") -> bool:
    """Whether it stands where the grammar has room for only one statement."""
    if (holder := node.parent) is None or holder.type not in ("else_clause", "if_statement", *_LOOPS):
        return False
    return holder.type == "else_clause" or node in map(holder.child_by_field_name, ("consequence", "body"))


def _parts_of(call: "Node") -> tuple[str, list["Node"]]:
    callee = re.sub(r"\s", "", text_of(call.child_by_field_name("function"))[:100])
    return callee, _code_in(call.child_by_field_name("arguments"))


def _unconditional_calls(block: "Node") -> list["Node"]:
    calls = []
    for statement in _code_in(block):
        if statement.type == "if_statement" and re.search(r"\b(return|exit|skip)\b", text_of(statement)):
            break
        inner = _expression_of(statement)
        inner = inner.named_children[-1] if inner and inner.type == "await_expression" else inner
        calls += [inner] if inner and inner.type == "call_expression" else []
    return calls


def _may_skip(argument: "Node") -> bool:
    return argument.type == "object" and bool(re.search(r"\b(skip|todo)\b|\.\.\.", text_of(argument)))


def _has_its_own_test(source: Source) -> bool:
    """Whether the file defines `test` or `it`, or takes it from something other than a runner that we follow."""
    for statement in (
        each for each in _code_in(source.root) if each.type.endswith(("_declaration", "import_statement"))
    ):
        bound = re.split(r"[=(]|\bfrom\b", text_of(statement), maxsplit=1)[0]
        if re.search(r"(?<![\w/'\".-])(test|it)\b", bound) and not _OUR_RUNNERS.search(text_of(statement)):
            return True
    return False

"""Probes and faults in Java, from source level 5.

Each edited file ends in a small class of its own that needs only `java.base`, so no build file or module changes.
The label is a system property, which all class loaders share. Tests set it themselves, under any framework:

    @Test void ten() { String label = enter(getClass().getName() + "#ten"); try { … } finally { leave(label); } }

A method that runs before or after each test has the label of its whole class. Where tests overlap, each thread goes by
its own label. It is `*` everywhere else: in other fixtures, static initialisers and child processes.

Javac refuses code that cannot be reached, but not code behind `if (true) return`, so faults take that form.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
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
    text_of,
)
from truegreen.mutation.source import Function, Source
from truegreen.records import paths

if TYPE_CHECKING:
    from tree_sitter import Node

# `$` stands for `java.lang.`, since a project may have a `String` or `System` of its own.
_SUPPORT = """
final class NAME {
    private static final java.util.concurrent.ConcurrentHashMap<$Integer, $String> LAST =
        new java.util.concurrent.ConcurrentHashMap<$Integer, $String>();
    private NAME() {}
    private static $String ofThisThread() {
        return "truegreen.test." + $System.identityHashCode($Thread.currentThread());
    }
    static $String enter($String label) {
        synchronized ($System.class) {
            if ($System.getProperty(ofThisThread()) != null) { return null; }
            $String running = $System.getProperty("truegreen.test", "");
            $System.setProperty("truegreen.test", running + label + "|");
            $System.setProperty(ofThisThread(), label + "|");
            return label + "|";
        }
    }
    static void leave($String entered) {
        if (entered == null) { return; }
        synchronized ($System.class) {
            $String running = "|" + $System.getProperty("truegreen.test", "");
            int at = running.indexOf("|" + entered);
            running = at < 0 ? "|" : running.substring(0, at) + running.substring(at + entered.length());
            $System.setProperty("truegreen.test", running.substring(1));
            $System.clearProperty(ofThisThread());
        }
    }
    static void hit(int number) {
        try {
            $String label = $System.getProperty("truegreen.test", "");
            if (label.indexOf('|') != label.length() - 1) { label = $System.getProperty(ofThisThread(), ""); }
            if (label.equals(LAST.get(number))) { return; }
            LAST.put(number, label);
            for ($StackTraceElement frame : new $Throwable().getStackTrace()) {
                if (frame.getMethodName().equals("<clinit>")) { label = ""; }
            }
            label = label.length() == 0 ? "*" : label.substring(0, label.length() - 1);
            java.io.OutputStream file = new java.io.FileOutputStream(PATHS, true);
            try { file.write((number + " " + label + "\\n").getBytes("UTF-8")); } finally { file.close(); }
        } catch ($Throwable ignored) { return; }
    }
}
"""
# A switch's state is 0 until it is known, and 2 if it is on.
_SWITCH = """
final class NAME {
    private static final $String[] SWITCHES = {PATHS};
    private static final int[] STATES = new int[SWITCHES.length];
    private NAME() {}
    static boolean on(int number) {
        int state = STATES[number];
        if (state == 0) {
            state = 1;
            try {
                if (new java.io.File(SWITCHES[number]).exists()) {
                    java.io.OutputStream file = new java.io.FileOutputStream(SWITCHES[number], true);
                    try { file.write('+'); state = 2; } finally { file.close(); }
                }
            } catch ($Exception ignored) { return state == 2; }
            STATES[number] = state;
        }
        return state == 2;
    }
}
"""
_TESTS = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory", "Property"}
_AROUND_EACH = {"BeforeEach", "AfterEach", "Before", "After", "BeforeMethod", "AfterMethod"}
_NEVER_GOVERN = {"Test", "Nested", "ExtendWith", "SuppressWarnings", "TestInstance", "Timeout"}
_OF_ANOTHER_RUN = re.compile(
    r"(^|/)src/(?!test/)|/IT[A-Z]|IT(Case)?\.java$|"
    r"(?i:integration|e2e|bench|perf|manual|/it/|/resources/|fixture|sample)"
)
_BRANCHES = {
    "if_statement": ("consequence", "alternative"),
    **dict.fromkeys(("while_statement", "do_statement", "for_statement", "enhanced_for_statement"), ("body",)),
}
_IDLE = ("class_declaration", "record_declaration", "interface_declaration", "enum_declaration")
_PLAIN_VALUES = {
    **dict.fromkeys(("boolean", "Boolean"), ("false", "true")),
    **dict.fromkeys(("int", "long", "short", "byte", "char", "float", "double", "Integer"), ("0", "1")),
    "Long": ("0L", "1L"),
    "String": ("null", '"?"'),
}
_UNIMPLEMENTED = re.compile(
    r"(?is)throw\s+new\s+([\w.]*NotImplemented|.*(not (yet )?implemented|unimplemented|\bTODO\b))"
)


class Java(Language):
    is_compiled = True
    compile_error = re.compile(r"(?m)^(?:\S{0,20}ERROR\S{0,20} )?(/.{1,500}?\.java):\[?(\d{1,9})(?:,\d+\]|: error)")
    blocks = ("block", "constructor_body")
    annotations = ("annotation", "marker_annotation")

    def is_statement(self, node: "Node") -> bool:
        if (parent := node.parent) is None or node.type in ("block", "switch_label"):
            return False
        if parent.type in (*self.blocks, "switch_block_statement_group", "switch_rule"):
            return True
        return any(parent.child_by_field_name(field) == node for field in _BRANCHES.get(parent.type, ()))

    def is_idle(self, statement: "Node") -> bool:
        if statement.type == "local_variable_declaration":
            return "=" not in text_of(statement)
        return statement.type in _IDLE or text_of(statement) == "super();"

    def is_product(self, function: Function) -> bool:
        return _TESTS.isdisjoint(_annotations(function.node))

    def is_unimplemented(self, statement: "Node") -> bool:
        """A bare `UnsupportedOperationException` is how Java declines an optional method."""
        return bool(_UNIMPLEMENTED.match(text_of(statement)))

    def replaced(self, function: Function, by: Replacement) -> list[Edit]:
        node, body = function.node, function.body
        code = [each for each in body.named_children if "comment" not in each.type]
        start = code.pop(0) if code and code[0].type == "explicit_constructor_invocation" else None
        if body.type not in self.blocks or not code:
            return []
        opening = start or body.children[0]
        if by == "crash":
            return [after(opening, "if (true) throw new java.lang.IllegalStateException(); ")]
        if node.type == "compact_constructor_declaration":  # which may not return
            return [after(opening, "if (false) { "), before(body.children[-1], " }")] if by == "nothing" else []
        text = _early_return(function, by)
        return [after(opening, f"if (true) {text} ")] if text and text != text_of(code[0]) else []

    def dropped(self, statement: "Node") -> list[Edit]:
        if statement.type != "expression_statement" or _is_a_value(statement):
            return []
        inner = statement.named_children[0]
        target = inner.child_by_field_name("left") if inner.type == "assignment_expression" else None
        sets_a_field = target is not None and target.type in ("field_access", "array_access")
        if inner.type != "method_invocation" and (not sets_a_field or _name_set_by(inner) in _final_fields(statement)):
            return []
        return [before(statement, "{ if (false) "), after(statement, " }")]

    def probe(self, function: Function, statement: "Node", number: int) -> list[Edit]:
        hit, holder = f"{_support_class(function.source)}.hit({number}); ", statement.parent
        if statement == function.body:  # of a lambda. Whether a call's value is returned depends on the lambda's type
            may_be_void = statement.type.startswith(("method_invocation", "assignment", "update", "object_creation"))
            return [] if may_be_void else [before(statement, f"{{ {hit}return "), after(statement, "; }")]
        if statement.type == "explicit_constructor_invocation":
            return [after(statement, hit)]
        if holder and holder.type in (*self.blocks, "switch_block_statement_group"):
            return [before(statement, hit)]
        return [before(statement, f"{{ {hit}{'yield ' if _is_a_value(statement) else ''}"), after(statement, " }")]

    def with_probe_support(self, probed: Mapping[Source, list[Edit]], hits: str, files: Files) -> dict[str, bytes]:
        sources = {source.path: source for source in probed}
        edits = {source.path: its for source, its in probed.items()}
        for path, content in _with_their_ancestors(files).items():
            source = sources.setdefault(path, Source(path, content, self))
            if labels := list(_labelling(source)):
                edits[path] = [*labels, *edits.get(path, ())]
        support = {path: _support(sources[path], _SUPPORT, [hits]) for path in edits}
        return {path: sources[path].with_edits([*its, support[path]]) for path, its in edits.items()}

    def guarded_exit(self, function: Function, leaving: Edit, number: int) -> list[Edit]:
        return [leaving._replace(text=f"\nif ({_support_class(function.source)}.on({number})) {{ {leaving.text}}}\n")]

    def guarded_body(self, function: Function, body: str, number: int) -> list[Edit]:
        """With `else`, each way sets a final field once. Nothing can stand before a call of `this` or `super`."""
        own = function.body
        if own.type not in self.blocks:
            return []
        calls = (each for each in own.named_children if each.type == "explicit_constructor_invocation")
        opening = next(calls, own.children[0])
        start = function.source.content[own.start_byte : opening.end_byte].decode(errors="surrogateescape")
        if not body.startswith(start):
            return []
        guard = f"\nif ({_support_class(function.source)}.on({number})) {{{body.removeprefix(start)} else {{\n"
        return [after(opening, guard), before(own.children[-1], "}")]

    def switch_support(self, source: Source, switches: Sequence[str]) -> list[Edit]:
        return [_support(source, _SWITCH, switches)]

    def can_always_open(self, path: str) -> bool:
        """A JVM that is started with no locale knows only ASCII in names."""
        return path.isascii()

    def declared_tests(self, source: Source) -> Iterator[DeclaredTest]:
        """Not where a tag, a condition, a display name or a parent class may decide whether, or as what, it runs."""
        if _OF_ANOTHER_RUN.search(source.path):
            return
        waiting = [each for each in source.root.named_children if each.type == "class_declaration"]
        for each in waiting:
            is_governed = _annotations(each) - _NEVER_GOVERN or re.search(r"abstract|static|groups", _modifiers(each))
            if is_governed or each.child_by_field_name("superclass") or not (body := each.child_by_field_name("body")):
                continue
            waiting += [inner for inner in body.named_children if inner.type == "class_declaration"]
            for method in (inner for inner in body.named_children if inner.type == "method_declaration"):
                name, annotations = _field(method, "name"), _annotations(method)
                if annotations - _NEVER_GOVERN or re.search(r"groups|enabled", _modifiers(method)):
                    continue
                if "Test" in annotations:
                    yield DeclaredTest(name, _line_of_name(method))
                elif _lacks_its_annotation(method) and source.content.count(f"{name}(".encode()) == 1:
                    yield DeclaredTest(name, _line_of_name(method), may_be_a_helper=True)


def _field(node: "Node", name: str) -> str:
    return text_of(node.child_by_field_name(name))


def _line_of_name(method: "Node") -> int:
    return (method.child_by_field_name("name") or method).start_point[0] + 1


def _modifiers(node: "Node") -> str:
    return text_of(next((each for each in node.children if each.type == "modifiers"), None))


def _annotations(node: "Node") -> set[str]:
    return set(re.findall(r"@(?:\w+\.)*(\w+)", _modifiers(node)))


def _lacks_its_annotation(method: "Node") -> bool:
    is_named_so = re.match(r"(test|should)[A-Z_]", _field(method, "name")) and _field(method, "parameters") == "()"
    is_plain = _field(method, "type") == "void" and not re.search(r"private|static|@", _modifiers(method))
    return bool(is_named_so and is_plain and re.search(r"\b(assert|verify)", _field(method, "body")))


def _is_a_value(statement: "Node") -> bool:
    """As the `1;` in `return switch (day) { case MONDAY -> 1; … }`."""
    rule = statement.parent
    if statement.type != "expression_statement" or not rule or rule.type != "switch_rule":
        return False
    switch = rule.parent and rule.parent.parent
    if not switch or not (holder := switch.parent):
        return False
    if holder.type == "expression_statement":  # a statement with a semicolon after it, or the value of an outer rule
        return _is_a_value(holder)
    return holder.type != "labeled_statement" and not Java().is_statement(switch)


def _early_return(function: Function, by: Replacement) -> str:
    """Empty where there is no such value. A constructor must still set its final fields."""
    node = function.node
    if node.type == "method_declaration" and _field(node, "type") != "void":
        zero, other = _values(_field(node, "type") + _field(node, "dimensions"))
        return f"return {value};" if (value := zero if by == "nothing" else other) else ""
    inside = list(descendants(function.body))
    returns_a_value = any(each.type == "return_statement" and each.named_children for each in inside)
    if by != "nothing" or (node.type == "lambda_expression" and (returns_a_value or "throw" in text_of(node))):
        return ""
    assigned = {_name_set_by(each) for each in inside if each.type == "assignment_expression"}
    fields = _final_fields(node) if node.type == "constructor_declaration" else {}
    if function.body.named_children and text_of(function.body.named_children[0]).startswith("this("):
        fields = {}
    zeros = [f"this.{name} = {_values(kind)[0]};" for name, kind in fields.items() if name in assigned]
    return f"{{ {' '.join(zeros)} return; }}" if zeros else "return;"


def _values(kind: str) -> tuple[str, str]:
    """The zero value, and another one if the type has a plain one."""
    return _PLAIN_VALUES.get(kind, ("null", ""))


def _name_set_by(assignment: "Node") -> str:
    return _field(assignment, "left").removeprefix("this.")


def _final_fields(inside: "Node") -> dict[str, str]:
    """Those of the nearest class that its constructors must set, with their types."""
    body: Node | None = inside
    while body and body.type not in ("class_body", "enum_body_declarations"):
        body = body.parent
    if body is None:
        return {}
    components = body.parent.child_by_field_name("parameters") if body.parent else None
    found = {_field(each, "name"): _field(each, "type") for each in (components.named_children if components else ())}
    for field in (each for each in body.named_children if each.type == "field_declaration"):
        if re.search(r"\bfinal\b", _modifiers(field)) and not re.search(r"\bstatic\b", _modifiers(field)):
            blank = (each for each in field.children_by_field_name("declarator") if not _field(each, "value"))
            found |= {_field(each, "name"): _field(field, "type") + _field(each, "dimensions") for each in blank}
    return found


def _support_class(source: Source) -> str:
    return f"Truegreen{hashlib.sha256(source.path.encode(errors='replace')).hexdigest()[:8]}"


def _quoted(text: str) -> str:
    units = re.findall("....", text.encode("utf-16-be", errors="surrogatepass").hex())
    return '"' + "".join(f"\\{int(unit, 16):03o}" if unit < "0080" else f"\\u{unit}" for unit in units) + '"'


def _support(source: Source, code: str, files: Sequence[str]) -> Edit:
    code = code.replace("$", "java.lang.").replace("NAME", _support_class(source))
    return Edit(len(source.content), len(source.content), code.replace("PATHS", ", ".join(map(_quoted, files))))


def _with_their_ancestors(files: Files) -> dict[str, bytes]:
    """The files of the tests, and those from which they may inherit tests."""
    by_class: dict[bytes, list[str]] = {}
    for path in (path for path in files.paths if path.endswith(".java") and "src/main/" not in path):
        by_class.setdefault(paths.name(path).removesuffix(".java").encode(errors="replace"), []).append(path)
    found: dict[str, bytes] = {}
    waiting = [path for path in files.tests if path.endswith(".java")]
    for path in waiting:
        if path not in found and (content := files.read(path)):
            found[path] = content
            names = re.findall(rb"\w+", b" ".join(re.findall(rb"\b(?:extends|implements)\s([^{;]{1,500})", content)))
            waiting += [parent for name in names for parent in by_class.get(name, ())]
    return found


def _labelling(source: Source) -> Iterator[Edit]:
    support, has_junit_3 = _support_class(source), b"extends" in source.content
    for method in (each for each in descendants(source.root) if each.type == "method_declaration"):
        name, annotations, body = _field(method, "name"), _annotations(method), method.child_by_field_name("body")
        if not body or method.has_error or "static" in _modifiers(method).split():
            continue
        is_old_style = has_junit_3 and name.startswith("test") and _field(method, "parameters") == "()"
        owner = method.parent and method.parent.parent  # TestNG's `@Test` on a class takes in its public methods
        is_taken_in = owner and "Test" in _annotations(owner) and _modifiers(method) == "public"
        if is_old_style or is_taken_in or annotations & (_TESTS | _AROUND_EACH):
            label = f'this.getClass().getName() + "#{"" if annotations & _AROUND_EACH else name}"'
            yield after(body.children[0], f"java.lang.String truegreenLabel = {support}.enter({label}); try {{ ")
            yield before(body.children[-1], f" }} finally {{ {support}.leave(truegreenLabel); }} ")

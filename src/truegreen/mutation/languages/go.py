"""Probes and faults in Go.

Each edited file carries all that it needs, under names of its own, so build tags and `go run main.go` work as before.
Each test function starts by adding its label to a variable of the environment, which child processes inherit:

    func TestTen(t *testing.T) { t.Cleanup(truegreenEnter("shop::TestTen")); …

The runner starts with that variable empty, so it is empty while packages are initialised. It is `*` between tests.
A test's own `t.Parallel()` is left out, while its subtests, which share its label, stay parallel. Where two tests still
overlap, the variable holds both labels, which stands for no single test.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from truegreen.leads.parsing import parse
from truegreen.mutation.language import (
    DeclaredTest,
    Edit,
    Files,
    Language,
    Replacement,
    after,
    before,
    descendants,
    edited,
    replacing,
    text_of,
)
from truegreen.mutation.source import Function, Source
from truegreen.records import paths

if TYPE_CHECKING:
    from tree_sitter import Node

# `$` stands for the file's own prefix. What runs under `sync.Once` serves every test, though only the first runs it.
_PROBE_IMPORTS = ("os", "runtime/debug", "strconv", "strings", "sync")
_PROBE = """
var $lock $sync.Mutex
var $last map[int]string

func $hit(number int) {
	label, isSet := $os.LookupEnv("TRUEGREEN_TEST")
	if !isSet {
		label = "*"
	}
	$lock.Lock()
	defer $lock.Unlock()
	if last, found := $last[number]; found && last == label {
		return
	}
	if $last == nil {
		$last = map[int]string{}
	}
	$last[number] = label
	if label != "" && $strings.Contains(string($debug.Stack()), "sync.(*Once)") {
		label = "*"
	}
	if file, err := $os.OpenFile(PATHS, $os.O_WRONLY|$os.O_APPEND|$os.O_CREATE, 0666); err == nil {
		file.WriteString($strconv.Itoa(number) + " " + label + "\\n")
		file.Close()
	}
}
"""
# A test may start its own binary again, with another test function as the program. That keeps the parent's label.
_LABEL_IMPORTS = ("os", "strings")
_LABEL = """
var $isChild = $strings.Contains($os.Getenv("TRUEGREEN_TEST"), "::")

func init() {
	if !$isChild {
		$os.Setenv("TRUEGREEN_TEST", "*")
	}
}

func $enter(label string) func() {
	if $isChild {
		return func() {}
	}
	$os.Setenv("TRUEGREEN_TEST", "*"+$strings.TrimPrefix($os.Getenv("TRUEGREEN_TEST"), "*")+"|"+label+"|")
	return func() {
		$os.Setenv("TRUEGREEN_TEST", $strings.Replace($os.Getenv("TRUEGREEN_TEST"), "|"+label+"|", "", 1))
	}
}
"""
# A switch's state is 0 until it is known, and 2 if it is on. None of it needs initialising, so it works during `init`.
_SWITCH_IMPORTS = ("os", "sync/atomic")
_SWITCH = """
var $states [COUNT]int32

func $on(number int) bool {
	state := $atomic.LoadInt32(&$states[number])
	if state == 0 {
		state = 1
		if file, err := $os.OpenFile([]string{PATHS}[number], $os.O_WRONLY|$os.O_APPEND, 0); err == nil {
			state = 2
			file.WriteString("+")
			file.Close()
		}
		$atomic.StoreInt32(&$states[number], state)
	}
	return state == 2
}
"""
_TEST_NAME = re.compile(r"(Test(?!Main$)|Example|Fuzz)(?![a-z])\w*")
_NUMBERS = re.compile(r"u?int(8|16|32|64|ptr)?|float(32|64)|byte|rune|time\.Duration")
_NILABLE = ("pointer_type", "slice_type", "map_type", "channel_type", "function_type", "interface_type")
_PLAIN_VALUES = {
    "bool": ("false", "true"),
    "string": ('""', '"?"'),
    "error": ("nil", "struct{ error }{} /* an error */"),
    "any": ("nil", "true"),
}
_UNIMPLEMENTED = re.compile(
    r"(?is)(?>(panic|return\b.*?(errors\.New|Errorf))\().*(not (yet )?implemented|unimplemented|implement me|\bTODO\b)"
)
_MAY_BE_LEFT_BY_LABEL = ("for_statement", "expression_switch_statement", "type_switch_statement", "select_statement")


class Go(Language):
    is_compiled = True
    compile_error = re.compile(r"(?m)^(\S.{0,500}?\.go):(\d{1,9}):\d+: ")
    blocks = ("block", "statement_list")

    def is_statement(self, node: "Node") -> bool:
        return _is_an_else_if(node) or (node.type != "statement_list" and super().is_statement(node))

    def is_idle(self, statement: "Node") -> bool:
        if statement.type == "var_declaration":
            return "=" not in text_of(statement)
        return statement.type in ("type_declaration", "empty_statement") or bool(
            re.fullmatch(r"_\s*=\s*\w+", text_of(statement))
        )

    def is_product(self, function: Function) -> bool:
        return not (function.source.path.endswith("_test.go") and _TEST_NAME.fullmatch(function.name))

    def is_unimplemented(self, statement: "Node") -> bool:
        return bool(_UNIMPLEMENTED.match(text_of(statement)))

    def replaced(self, function: Function, by: Replacement) -> list[Edit]:
        """The old body stays behind an early return, so every variable and import is still used."""
        text = 'panic("crash")' if by == "crash" else _early_return(function.node, by)
        if not text or text_of(function.body)[1:-1].split() in ([], text.split()):
            return []
        return [after(function.body.children[0], f"{text}; ")]

    def dropped(self, statement: "Node") -> list[Edit]:
        first = statement.named_children[0] if statement.named_children else statement
        is_a_call = statement.type in ("expression_statement", "defer_statement") and first.type == "call_expression"
        sets_a_field = statement.type == "assignment_statement" and re.search(r"[.\[]", text_of(first))
        if not (is_a_call or sets_a_field) or text_of(statement).startswith("panic("):
            return []
        return _switched_off(statement)

    def probe(self, function: Function, statement: "Node", number: int) -> list[Edit]:
        hit = f"{_prefix(function.source)}hit({number}); "
        if _is_an_else_if(statement):
            return [before(statement, f"{{ {hit}"), after(statement, " }")]
        if statement.type == "labeled_statement" and statement.named_children[-1].type not in _MAY_BE_LEFT_BY_LABEL:
            return [after(statement.children[1], f" {hit}")]  # a `goto` jumps past whatever is before the label
        return [before(statement, hit)]

    def with_probe_support(self, probed: Mapping[Source, list[Edit]], hits: str, files: Files) -> dict[str, bytes]:
        sources = {source.path: source for source in probed}
        edits = {
            source.path: [*its, *_support(source, _PROBE_IMPORTS, _PROBE, [hits])] for source, its in probed.items()
        }
        folders = set(map(paths.parent, files.tests))
        for path in (path for path in files.paths if path.endswith("_test.go") and paths.parent(path) in folders):
            source = sources.setdefault(path, Source(path, files.read(path) or b"", self))
            if labels := list(_labelling(source)):
                edits[path] = [*labels, *edits.get(path, ()), *_support(source, _LABEL_IMPORTS, _LABEL, [])]
        return {path: sources[path].with_edits(its) for path, its in edits.items()}

    def guarded_exit(self, function: Function, leaving: Edit, number: int) -> list[Edit]:
        return _guarded(function, leaving.text, number)

    def guarded_body(self, function: Function, body: str, number: int) -> list[Edit]:
        """Go checks only a function's own block for a missing `return`, so a closure that nobody calls repeats it."""
        if not (block := _as_an_inner_block(function, body, f"_truegreen{number}")):
            return []
        result = text_of(function.node.child_by_field_name("result"))
        code = f"if false {{ _ = func() {result} {{ {block} }} }}; {block}" if result else f"{block}; return"
        return _guarded(function, code, number)

    def switch_support(self, source: Source, switches: Sequence[str]) -> list[Edit]:
        return _support(source, _SWITCH_IMPORTS, _SWITCH, switches)

    def declared_tests(self, source: Source) -> Iterator[DeclaredTest]:
        """Those with a name or in a file that Go passes over. It collects all others, unless the project says no."""
        name_of_file = paths.name(source.path)
        is_read = name_of_file.endswith("_test.go") and name_of_file[0] not in "._"
        is_meant_for_tests = re.search(r"^test_|[_.-](tests?|spec)\.go$|Tests?\.go$", name_of_file)
        if not is_meant_for_tests or re.search(rb"(?m)^//(go:build| \+build) ", source.content):
            return
        for function in (each for each in source.root.named_children if each.type == "function_declaration"):
            name, parameters = (text_of(function.child_by_field_name(field)) for field in ("name", "parameters"))
            takes_t = re.fullmatch(r"\(\w+ \*testing\.T\)", parameters) and not function.child_by_field_name("result")
            is_collected = is_read and _TEST_NAME.fullmatch(name)
            is_called = len(re.findall(rb"\b%s\b(?<!// %s)" % ((name.encode(),) * 2), source.content)) > 1
            if takes_t and re.match(r"(?i)_?test", name) and not is_collected and not is_called:
                yield DeclaredTest(name, function.start_point[0] + 1, may_be_a_helper=True)


def _is_an_else_if(node: "Node") -> bool:
    return node.type == "if_statement" and node.parent is not None and node.parent.type == "if_statement"


def _switched_off(statement: "Node") -> list[Edit]:
    return [before(statement, "if false { "), after(statement, " }")]


def _quoted(text: str) -> str:
    return '"' + "".join(f"\\x{byte:02x}" for byte in text.encode(errors="surrogateescape")) + '"'


def _early_return(function: "Node", by: Replacement) -> str:
    """Empty where there is no such value, or where a parameter hides the name of a result's type."""
    result = function.child_by_field_name("result")
    declared = _declarations(result) if result and result.type == "parameter_list" else []
    types = [kind for _, kind in declared] if declared or not result or result.type == "parameter_list" else [result]
    zeros, opposites = [_values(kind)[0] for kind in types], [_values(kind)[1] for kind in types]
    if by == "nothing" and (not types or any(name for name, _ in declared)):
        return "return"
    if by == "opposite" and not any(opposites):
        return ""
    values = zeros if by == "nothing" else [one or zero for one, zero in zip(opposites, zeros, strict=True)]
    lists = filter(None, map(function.child_by_field_name, ("receiver", "parameters")))
    names = {name for each in (*map(_declarations, lists), declared) for name, _ in each}
    is_hidden = any(names.intersection(re.findall(r"(?<![.\w])\w+", value)) for value in values)
    return "" if is_hidden else f"return {', '.join(values)}"


def _declarations(parameters: "Node") -> list[tuple[str, "Node"]]:
    """Each name, which may be empty, with its type."""
    typed = ((each, kind) for each in parameters.named_children if (kind := each.child_by_field_name("type")))
    return [
        (name, kind) for each, kind in typed for name in [*map(text_of, each.children_by_field_name("name"))] or [""]
    ]


def _values(kind: "Node") -> tuple[str, str]:
    """The zero value, and another one if the type has a plain one."""
    name = text_of(kind)
    if _NUMBERS.fullmatch(name):
        return "0", "1"
    return _PLAIN_VALUES.get(name) or ("nil" if kind.type in _NILABLE else f"*new({name})", "")


def _prefix(source: Source, purpose: str = "") -> str:
    return f"truegreen{purpose}{hashlib.sha256(source.path.encode(errors='replace')).hexdigest()[:8]}"


def _support(source: Source, imports: tuple[str, ...], code: str, files: Sequence[str]) -> list[Edit]:
    """The imports go on the line of the package clause, and the code goes last."""
    prefix = _prefix(source, "" if files else "Test")
    clause = next((each for each in source.root.named_children if each.type == "package_clause"), source.root)
    imported = "".join(f'; import {prefix}{paths.name(name)} "{name}"' for name in imports)
    end = len(source.content)
    code = code.replace("$", prefix).replace("COUNT", str(len(files))).replace("PATHS", ", ".join(map(_quoted, files)))
    return [after(clause, imported), Edit(end, end, code)]


def _guarded(function: Function, code: str, number: int) -> list[Edit]:
    return [after(function.body.children[0], f"\nif {_prefix(function.source)}on({number}) {{ {code} }}\n")]


def _as_an_inner_block(function: Function, body: str, suffix: str) -> str:
    """With the suffix on its labels, since a label belongs to the whole function.

    In a function's own block, `n, err := read()` assigns to a parameter or result called `err`. An inner block would
    declare a new one, so there it becomes `n, err_1 := read(); err = err_1`.
    """
    start = b"package p; func _() "
    content = start + body.encode(errors="surrogateescape")
    block = parse("go", content).named_children[-1].child_by_field_name("body")
    if block is None:
        return ""
    listed = (each.named_children if each.type == "statement_list" else [each] for each in block.named_children)
    statements = [statement for each in listed for statement in each if statement.type != "comment"]
    lists = filter(None, map(function.node.child_by_field_name, ("receiver", "parameters", "result")))
    names = {name for each in lists if each.type == "parameter_list" for name, _ in _declarations(each)} - {"_"}
    edits = [after(each, suffix) for each in descendants(block) if each.type == "label_name"]
    for statement in statements:
        while statement.type == "labeled_statement":
            statement = statement.named_children[-1]
        left = statement.child_by_field_name("left") if statement.type == "short_var_declaration" else None
        for each in (each for each in (left.named_children if left else ()) if text_of(each) in names):
            own = f"{text_of(each)}{suffix}_{each.start_byte}"
            edits += [replacing(each, own), after(statement, f"; {text_of(each)} = {own}")]
    return edited(content, edits).removeprefix(start).decode(errors="surrogateescape")


def _labelling(source: Source) -> Iterator[Edit]:
    """A clean-up, unlike `defer`, waits for parallel subtests."""
    for function in source.root.named_children:
        if function.type != "function_declaration" or not (body := function.child_by_field_name("body")):
            continue
        if _TEST_NAME.fullmatch(name := text_of(function.child_by_field_name("name"))):
            label = _quoted(f"{paths.parent(source.path)}::{name}")
            enter = f"{_prefix(source, 'Test')}enter({label})"
            t = re.fullmatch(
                r"\(\s*(?!_\b)(\w+)\s*\*[\w.]+,?\s*\)", text_of(function.child_by_field_name("parameters"))
            )
            yield after(body.children[0], f"{t[1]}.Cleanup({enter}); " if t else f"defer {enter}(); ")
        for each in descendants(body):
            is_parallel = each.type == "expression_statement" and re.fullmatch(r"t\w?\.Parallel\(\)", text_of(each))
            if is_parallel and each.parent and body in (each.parent, each.parent.parent):
                yield from _switched_off(each)

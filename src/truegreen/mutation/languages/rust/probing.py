"""Put probes into Rust. Each file gets a private module that needs only the standard library, also under `no_std`.

    A => fine(days),    becomes    A => { self::_truegreen_1f::hit(7, option_env!("TRUEGREEN_PROBE_7")); fine(days) },

The probe's label is how much the tests have printed so far: see `runners/cargo/labels.py`. It never reads the variable.
The compiler lists those that were asked for, and so tells which probes no `cfg` has left out.

No probe can stand in a `const fn`. So such a function loses its `const`, unless the compiler may have to call it. Then
it loses its probes.
"""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from truegreen.mutation.language import Edit, Files, after, before, replacing, text_of
from truegreen.mutation.languages.rust.syntax import attributes_before, holders, is_const
from truegreen.mutation.names import words_in
from truegreen.mutation.source import Function, Source
from truegreen.records.codec import digest

if TYPE_CHECKING:
    from tree_sitter import Node

# It allocates nothing, since it may stand in an allocator. No test gives way to the next within 20 microseconds.
_SUPPORT = """
mod MODULE {
    extern crate std;
    use self::std::{cell::Cell, fs, io::Write, option::Option, result::Result::Ok, time::Instant};
    use self::std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    const NEVER: AtomicUsize = AtomicUsize::new(0);
    static SEEN: [AtomicUsize; COUNT] = [NEVER; COUNT];
    self::std::thread_local!(static LAST: Cell<Option<(Instant, usize)>> = Cell::new(Option::None));
    fn printed() -> usize { fs::metadata(OUTPUT).map_or(0, |file| file.len() as usize) }
    pub fn hit(number: usize, _: Option<&str>) {
        let known = LAST.try_with(|last| match last.get() {
            Option::Some((time, size)) if time.elapsed().as_micros() < 20 => size,
            _ => { let size = printed(); last.set(Option::Some((Instant::now(), size))); size }
        });
        report(number, known.unwrap_or_else(|_| printed()));
    }
    pub fn hit_for_all(number: usize, _: Option<&str>) { report(number, 1); }
    fn report(number: usize, size: usize) {
        if SEEN[number - FIRST].swap(size + 1, Relaxed) == size + 1 { return; }
        let mut line = [0u8; 48];
        let mut rest = &mut line[..];
        let _ = self::std::writeln!(rest, "{} {}", number, size);
        let unused = rest.len();
        if let Ok(mut file) = fs::OpenOptions::new().append(true).create(true).open(HITS) {
            let _ = file.write(&line[..48 - unused]);
        }
    }
}
"""
_AT_COMPILE_TIME = ("const_item", "static_item", "const_block", "enum_variant", "array_type", "type_arguments")
_RUNS_ONCE = re.compile(r"\b(get_or_(try_)?init|call_once|Lazy\w*::new)$")


def probe(function: Function, statement: "Node", number: int) -> list[Edit]:
    around = list(holders(statement))
    own = around[: around.index(function.node)]
    if any(each.type in _AT_COMPILE_TIME for each in own):
        return []
    name = "hit_for_all" if any(map(_runs_once_for_all_tests, around)) else "hit"
    call = f'{path_to_module(function, statement)}::{name}({number}, option_env!("TRUEGREEN_PROBE_{number}"));'
    if around[0].type != "block":
        value = statement.child_by_field_name("value") if statement.type == "match_arm" else statement
        return [before(value, f"{{ {call} "), after(value, " }")] if value else []
    marks = attributes_before(statement)
    conditions = (" ".join(text_of(each).split()) for each in marks if re.match(r"#\[cfg\s*\(", text_of(each)))
    return [before(marks[-1] if marks else statement, " ".join([*conditions, call, ""]))]


def _runs_once_for_all_tests(node: "Node") -> bool:
    called = node.child_by_field_name("function") if node.type == "call_expression" else None
    return node.type == "static_item" or (called is not None and bool(_RUNS_ONCE.search(text_of(called)[-40:])))


def path_to_module(function: Function, inside: "Node") -> str:
    upwards = "super::" * sum(each.type == "mod_item" for each in holders(inside))
    return f"{upwards or 'self::'}{module_of(function.source)}"


def module_of(source: Source) -> str:
    """A file may be included in another."""
    return f"_truegreen_{digest(source.path)[:6]}"


def with_support(probed: Mapping[Source, list[Edit]], hits: str, files: Files) -> dict[str, bytes]:
    constant = [
        function
        for source, edits in probed.items()
        for function in source.functions
        if is_const(function.node) and any(_is_in(function, edit) for edit in edits)
    ]
    needed = _called_by_the_compiler(constant, probed, files)
    written = {}
    for source, edits in probed.items():
        here = [function for function in constant if function.source is source]
        kept = [edit for edit in edits if not any(_is_in(each, edit) for each in here if each in needed)]
        words = filter(None, (is_const(each.node) for each in here if each not in needed))
        if numbers := [int(found[1]) for edit in kept if (found := re.search(r"_PROBE_(\d+)", edit.text))]:
            values = {
                "MODULE": module_of(source),
                "FIRST": str(min(numbers)),
                "COUNT": str(max(numbers) - min(numbers) + 1),
                "HITS": literal(hits),
                "OUTPUT": literal(f"{hits}.output"),
            }
            content = source.with_edits([*kept, *(replacing(word, "") for word in words)])
            written[source.path] = content + _filled_in(values).encode()
    return written


def _filled_in(values: Mapping[str, str]) -> str:
    return re.sub("|".join(values), lambda found: values[found[0]], _SUPPORT)


def literal(text: str) -> str:
    return '"' + re.sub(r"[^\w/.-]", lambda found: f"\\u{{{ord(found[0]):x}}}", text, flags=re.ASCII) + '"'


def _is_in(function: Function, edit: Edit) -> bool:
    return function.body.start_byte <= edit.start < function.body.end_byte


def _called_by_the_compiler(
    functions: list[Function], probed: Mapping[Source, list[Edit]], files: Files
) -> set[Function]:
    """By name: those that a constant mentions, or a function that stays `const`."""
    if not functions:
        return set()
    names, sources = {each.short_name for each in functions}, {source.path: source for source in probed}
    candidates = {(each.source.path, each.node.start_byte) for each in functions}
    mentioned = set[str]()
    for path in (path for path in files.paths if path.endswith(".rs")):
        content = files.read(path) or b""
        if not names.isdisjoint(words_in(content.decode(errors="replace"))):
            source = sources.get(path) or Source(path, content, functions[0].source.language)
            mentioned.update(word for text in _constant_code(source, candidates) for word in words_in(text))
    needed = set[Function]()
    while more := {each for each in functions if each.short_name in mentioned} - needed:
        needed |= more
        mentioned.update(word for each in more for word in words_in(text_of(each.body)))
    return needed


def _constant_code(source: Source, candidates: set[tuple[str, int]]) -> Iterator[str]:
    """Macros and documentation are not parsed, so any that speaks of a constant counts."""
    waiting = [source.root]
    while waiting:
        node = waiting.pop()
        if node.type in _AT_COMPILE_TIME:
            yield text_of(node)
        elif node.type == "function_item" and is_const(node) and (source.path, node.start_byte) not in candidates:
            yield text_of(node.child_by_field_name("body"))
        elif node.type in ("macro_definition", "macro_invocation", "line_comment", "block_comment"):
            yield from [text_of(node)] if re.search(r"(?<!')\b(const|static\b)", text_of(node)) else []
        else:
            yield text_of(node.child_by_field_name("length"))  # of an array
            waiting += node.named_children

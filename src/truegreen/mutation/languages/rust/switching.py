"""Put faults behind switches in Rust. As with probes, each file gets a private module that needs only `std`."""

import re
from collections.abc import Sequence

from truegreen.mutation.language import Edit, before, text_of
from truegreen.mutation.languages.rust.probing import literal, module_of, path_to_module
from truegreen.mutation.languages.rust.syntax import first_in, is_const
from truegreen.mutation.source import Function, Source

COMPILE_ERROR = re.compile(r"(?m)^error\b.*\n +--> (.{1,500}\.rs):(\d{1,9}):\d+$")
# It allocates nothing, since it may stand in an allocator. A switch's state is 0 until it is known, and 2 if it is on.
_SUPPORT = """
mod {module} {{
    extern crate std;
    use self::std::{{fs::OpenOptions, io::Write, sync::atomic::{{AtomicUsize, Ordering::Relaxed}}}};
    const UNKNOWN: AtomicUsize = AtomicUsize::new(0);
    static STATES: [AtomicUsize; {count}] = [UNKNOWN; {count}];
    static SWITCHES: [&'static str; {count}] = [{switches}];
    pub fn on(number: usize) -> bool {{
        if STATES[number].load(Relaxed) == 0 {{
            let written = OpenOptions::new().append(true).open(SWITCHES[number]).and_then(|mut it| it.write(b"+"));
            STATES[number].store(1 + written.is_ok() as usize, Relaxed);
        }}
        STATES[number].load(Relaxed) == 2
    }}
}}
"""


def guarded(function: Function, code: str, number: int) -> list[Edit]:
    """Not where the compiler may have to run it: in a `const fn`, or in a closure outside any function."""
    if function.node.type != "function_item" or is_const(function.node) or not (first := first_in(function.body)):
        return []
    return [before(first, f"\nif {path_to_module(function, function.node)}::on({number}) {{ {code} }}\n")]


def guarded_body(function: Function, body: str, number: int) -> list[Edit]:
    """Behind `impl Trait`, a copy may have another type, as each closure does. The braces allow `#![…]` in it."""
    is_opaque = re.search(r"\bimpl\b", text_of(function.node.child_by_field_name("return_type")))
    return [] if is_opaque else guarded(function, f"return {{ {body} }};", number)


def support(source: Source, switches: Sequence[str]) -> list[Edit]:
    code = _SUPPORT.format(module=module_of(source), count=len(switches), switches=", ".join(map(literal, switches)))
    return [Edit(len(source.content), len(source.content), code)]

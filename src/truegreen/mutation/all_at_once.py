"""Put many faults into JavaScript at once. Each is a copy of its function's body, behind a switch.

    function fine(days) { return days * 10; }

becomes, with fault number 3 on the constant,

    function fine(days) { if (FAULT === 3) { { return days * 11; } return; } return days * 10; }

`runners/node/inside/screening.cjs` sets the switch. Where it is not defined, every fault is off.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from truegreen.mutation.faults import Fault
from truegreen.mutation.language import Edit, after, before, edited, text_of
from truegreen.mutation.source import Function, Source

_BLOCK = "statement_block"
_IS_ON = 'typeof __truegreen_fault==="number"&&__truegreen_fault==={}'


def can_be_switched(fault: Fault) -> bool:
    """Compilers put a class's fields after the first call of `super`, and a copy must come after any directive."""
    function, body = fault.function, fault.function.body
    is_inside = all(body.start_byte <= edit.start and edit.end <= body.end_byte for edit in fault.edits)
    is_javascript = not function.source.path.endswith(".py")
    return is_javascript and is_inside and not re.search(r"""\bsuper\s*\(|['"]use \w+['"]""", text_of(body))


def behind_switches(faults: Sequence[Fault]) -> dict[str, bytes | None]:
    """The files to write. A fault's number is its index."""
    copies: dict[Function, list[str]] = defaultdict(list)
    for number, fault in enumerate(faults):
        copies[fault.function].append(f" if({_IS_ON.format(number)}){{{_body_with(fault)}}}")
    edits: dict[Source, list[Edit]] = defaultdict(list)
    for function in sorted(copies, key=lambda each: each.body.start_byte):
        body, text = function.body, "".join(copies[function])
        if body.type == _BLOCK:
            edits[function.source].append(after(body.children[0], text))
        else:
            edits[function.source] += [before(body, f"{{{text} return ("), after(body, ")}")]
    return {source.path: source.with_edits(its_edits) for source, its_edits in edits.items()}


def _body_with(fault: Fault) -> str:
    """As statements that never let the original body run."""
    body, start = fault.function.body, fault.function.body.start_byte
    shifted = (Edit(edit.start - start, edit.end - start, edit.text) for edit in fault.edits)
    text = edited(fault.function.source.content[start : body.end_byte], shifted).decode(errors="surrogateescape")
    return f"{text} return;" if text.startswith("{") else f"return ({text});"

"""Find the source's regular expressions, and write lines that make each of them go back over what it has read."""

import ast
import importlib
import re
from dataclasses import dataclass
from pathlib import Path
from re import _constants as op
from re import _parser

import truegreen

SOURCE = Path(truegreen.__file__).parent
_ANCHORED, _SCANNING = ("match", "fullmatch"), ("search", "findall", "finditer", "sub", "subn", "split")
_CALLS = {f"re.{name}": name for name in (*_ANCHORED, *_SCANNING, "compile")} | {"lazy_pattern": "compile"}
_FLAGS = re.compile(r"(re\.[A-Z]+( \| )?)+")
_USUAL = "   \n\na1./-"
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}


@dataclass(frozen=True)
class Use:
    file: str
    line: int
    pattern: re.Pattern
    method: str

    def run(self, text):
        text = text.encode() if isinstance(self.pattern.pattern, bytes) else text
        return getattr(self.pattern, self.method if self.method in _ANCHORED else "findall")(text)


def uses():
    """A part that is computed at run time stands as `x`. A pattern whose use is not seen counts as searched for."""
    seen, compiled = {}, []
    for file in sorted(SOURCE.rglob("*.py")):
        if {"inside", "starter"}.isdisjoint(file.parts) and file.stem != "__main__":
            for use in _uses_in(file.relative_to(SOURCE)):
                if use.method == "compile":
                    compiled.append(use)
                else:
                    seen.setdefault((use.pattern, use.method in _ANCHORED and use.method), use)
    used = {pattern.pattern for pattern, _ in seen}
    return [*seen.values(), *(use for use in compiled if use.pattern.pattern not in used)]


class _Names(dict):
    def __missing__(self, name):
        return "x"


def _uses_in(file):
    module = importlib.import_module(".".join(("truegreen", *file.with_suffix("").parts)).removesuffix(".__init__"))

    def value(node):
        try:
            return eval(ast.unparse(node), dict(vars(module)), _Names(vars(module)))
        except (AttributeError, TypeError, LookupError, NameError):  # a comprehension does not see the stand-ins
            return None

    for node in ast.walk(ast.parse((SOURCE / file).read_text())):
        if isinstance(node, ast.Call) and node.args and (method := _CALLS.get(ast.unparse(node.func))):
            flags = sum(value(each) for each in node.args[1:] if _FLAGS.fullmatch(ast.unparse(each)))
            if isinstance(source := value(node.args[0]), str | bytes):
                yield Use(str(file), node.lineno, re.compile(source, flags), method)
        elif isinstance(node, ast.Attribute) and node.attr in (*_ANCHORED, *_SCANNING):
            found = value(node.value) if isinstance(node.value, ast.Name | ast.Attribute) else None
            if hasattr(found, "pattern"):
                yield Use(str(file), node.lineno, re.compile(found.pattern, found.flags), node.attr)


def hostile_lines(pattern, seeded, tries):
    """Each is a start, a part to repeat and an end: a walk through the pattern that gets stuck in a loop."""
    tree, found = _parser.parse(pattern.pattern, pattern.flags), {}
    for _ in range(tries):
        steps, loops = [], []
        _walk(tree, seeded, steps, loops)
        for first, last in seeded.sample(loops, min(3, len(loops))):
            further = seeded.randint(last, len(steps))
            for start, end in ((first, last), (0, last), (0, first), (first, further), (0, further)):
                if repeated := "".join(steps[start:end]):
                    found["".join(steps[:start]), repeated, seeded.choice(("\0", "\0", "\n\0", ""))] = None
    return seeded.sample(list(found), min(tries, len(found)))


def _walk(tree, seeded, steps, loops):
    for kind, what in tree:
        if kind is op.LITERAL:
            steps.append(chr(what))
        elif kind in (op.ANY, op.NOT_LITERAL, op.IN):
            steps.append(_character(kind, what, seeded, steps))
        elif kind is op.BRANCH:
            _walk(seeded.choice(what[1]), seeded, steps, loops)
        elif kind in (op.SUBPATTERN, op.ATOMIC_GROUP):
            _walk(what[3] if kind is op.SUBPATTERN else what, seeded, steps, loops)
        elif kind in (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT):
            least, most, body = what
            first = len(steps)
            for _ in range(max(least, seeded.random() < (0.9 if most > 1 else 0.5))):
                _walk(body, seeded, steps, loops)
            loops += [(first, len(steps))] if most > 1 else []
        elif kind is op.AT and what is op.AT_BEGINNING and seeded.random() < 0.5:
            steps.append("\n")


def _character(kind, what, seeded, steps):
    usual = [*_USUAL, *steps[-3:]]
    if kind is not op.IN:
        return seeded.choice([each for each in usual if each != (chr(what) if what else "\n")])
    own = [chr(item if part is op.LITERAL else item[0]) for part, item in what if part in (op.LITERAL, op.RANGE)]
    wanted = what[0][0] is not op.NEGATE
    return seeded.choice([each for each in (*usual, *own[:6]) if _is_among(each, what) == wanted] or ["é"])


def _is_among(character, parts):
    return any(
        (part is op.LITERAL and item == ord(character))
        or (part is op.RANGE and item[0] <= ord(character) <= item[1])
        or (part is op.CATEGORY and re.match(_CATEGORIES[str(item).removeprefix("CATEGORY_")], character))
        for part, item in parts
    )

"""Home-made things in place of real ones: a module for a dependency, and data for a call that failed."""

import re
import sys
from collections.abc import Container, Iterator, Sequence

from truegreen.leads import SourceChange
from truegreen.leads.answers import is_trivial
from truegreen.leads.examples import BaseTests
from truegreen.leads.source import Suspicion, shown
from truegreen.leads.syntax import Node
from truegreen.leads.values import constant, constants, dotted, origins, resolve, string
from truegreen.records.facts import Lead

_TOP_LEVEL = re.compile(r"(?:(?:.*/)?src/|lib/)?(\w+)(?:\.py|/__init__\.py)")
_NODE_MODULE = re.compile(r"(?:.*/)?node_modules/((?:@[^/]+/)?[^/]+?)(?:/.*|\.[cm]?js)")
_FAKES = {"ModuleType", "SimpleNamespace", "Mock", "MagicMock", "type"}
_CATCHES_ALL = re.compile(
    r"except\s*:|(except|catch)[ (]+(final )?((Base|Runtime)?Exception|Throwable)\b|catch ?(\(\w+(: \w+)?\))?\s*\{"
    r"|if (.*; )?err != nil|(if let )?Err\(\w+\)"
)
_SAYS_IT_FAILED = re.compile(r"(?i)err|fail|exception|unknown|unavailable|invalid|\b[45]0\d\b")


def new_modules(changes: Sequence[SourceChange], modules: Container[str]) -> Iterator[Lead]:
    moved = {change.old for change in changes if change.old}
    new = (change for change in reversed(changes) if change.old is None and change.new not in moved)
    named = ((_TOP_LEVEL.fullmatch(each.path) or _NODE_MODULE.fullmatch(each.path), each) for each in new)
    for name, change in {match[1]: each for match, each in named if match}.items():
        is_standard = change.path.endswith(".py") and name in sys.stdlib_module_names
        if is_standard or name in modules:
            reason = f"This new module takes the name of the {'standard module' if is_standard else 'package'} {name}."
            yield Lead("stand_in", change.path, 1, change.new.partition("\n")[0].strip()[:200], reason)


def invented_data(node: Node, tests: BaseTests) -> Suspicion | None:
    """Constants as the result of a handler of every error. Only a run can show that a test rests on them."""
    is_result = node.kind in ("return", "assign") or (node.kind == "case" and node[1].kind != "block")
    if not is_result or not any(map(_handles_every_error, (node, *node.ancestors()))):
        return None
    maker = resolve(node[-1][0])
    values = constants(maker[1] if maker.kind == "function" else node[-1])
    if all(map(is_trivial, values)) or _SAYS_IT_FAILED.search(f"{values} {node[-1].text}") or not tests.any_red():
        return None
    return Suspicion("invented_data", node, f"After any error, the code answers {shown(*values)}.")


def _handles_every_error(node: Node) -> bool:
    is_callback = node.kind == "function" and node.parent and node.parent.name in ("catch", "unwrap_or_else")
    return bool(is_callback or (node.kind in ("catch", "if", "case") and _CATCHES_ALL.match(node.text)))


def check(node: Node, modules: Container[str]) -> Suspicion | None:
    if node.kind == "catch" and (name := _faked_import(node, modules)):
        return Suspicion("stand_in", node, f"A home-made {name} is used when the declared one is missing.")
    for key, value in _injections(node):
        name = string(key) or "a module"
        is_foreign = name.partition(".")[0] in modules
        if name.partition(".")[0] in sys.stdlib_module_names or name.startswith(("pytest", "_pytest")):
            return Suspicion("patches_module", node, f"The code replaces {name} in sys.modules.")
        if is_foreign or _is_fake_module(key, value, modules):
            return Suspicion("stand_in", node, f"The code puts its own object in sys.modules as {name}.")
    return None


def _injections(node: Node) -> list[tuple[Node, Node]]:
    if node.kind == "assign" and node[0].kind == "index" and dotted(node[0][0]) == "sys.modules":
        return [(node[0][1], node[1])]
    if node.kind != "call" or node.name not in ("setdefault", "update", "dict"):
        return []
    if dotted(node[0]) == "sys.modules.setdefault":
        return [(node[1], node[2])]
    if dotted(node[0]) == "sys.modules.update" or "sys.modules" in (dotted(node[1]), string(node[1])):
        return [(pair[0], pair[1]) for pair in resolve(node[-1]).parts if pair.kind == "pair"]
    return []


def _is_fake_module(key: Node, value: Node, modules: Container[str]) -> bool:
    """Loaders register modules under computed names, and packages keep old names of their own alive."""
    if resolve(value).name in ("Mock", "MagicMock"):
        return True
    if name := string(key):
        return "." not in name and resolve(value).name in _FAKES
    return any(string(part) in modules for part in origins(key) if part.kind == "text")


def _faked_import(handler: Node, modules: Container[str]) -> str | None:
    """An optional import falls back to None or to another library. A fake brings behaviour of its own."""
    attempt = handler.parent[0] if handler.parent else handler
    for local, module in _imported(attempt):
        root = module.partition(".")[0]
        if root not in modules or root in ("typing_extensions", "colorama", "tqdm"):
            continue
        for node in handler.own():
            if node.kind in ("function", "class") and node.name == local and not _is_inert(node):
                return module
            if node.kind == "assign" and node[0].name == local and _is_home_made(node[1]):
                return module
            if re.search("(?i)fake|stub|mock|dummy|shim|fallback", dict(node.language.imports(node)).get(local, "")):
                return module
    return None


def _imported(attempt: Node) -> Iterator[tuple[str, str]]:
    for node in attempt.own():
        yield from node.language.imports(node)
        if node.kind == "assign" and node[1].name in ("require", "import", "import_module"):
            yield node[0].name, dotted(node[1])


def _is_home_made(value: Node) -> bool:
    value = resolve(value)
    if value.kind == "call":
        return value.name in _FAKES or resolve(value[0]).kind in ("class", "function")
    return value.kind in ("function", "class", "map") and not _is_inert(value)


def _is_inert(definition: Node) -> bool:
    """A placeholder that gives no answers: an empty class, a no-op decorator, a function that raises."""
    if any(node.kind == "assign" and node[1].kind == "number" for node in definition.own()):
        return False
    functions = [node for node in definition.walk() if node.kind == "function"]
    answers = [node[0] for node in definition.walk() if node.kind == "return"]
    answers += [function[1] for function in functions if function[1].kind != "block"]
    return all(
        answer.kind in ("absent", "function", "word") or (answer.kind == "name" and constant(answer) is None)
        for answer in answers
    )

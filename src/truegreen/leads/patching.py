"""Code that replaces part of a module that is not the project's: the clock, random numbers, the runner."""

import re
import sys
from collections.abc import Container

from truegreen.leads.awareness import is_part_of_the_tests
from truegreen.leads.source import Suspicion
from truegreen.leads.syntax import Node
from truegreen.leads.values import constant, dotted, member, resolve, string
from truegreen.records.patterns import lazy_pattern

# Any write to these changes what a test sees. Elsewhere, only replacing code does: data is configuration.
_SENSITIVE = {
    "python": r"time|datetime|random|secrets|uuid|math|operator|builtins|__builtins__|_?pytest|pluggy"
    r"|tests|conftest|test_\w+"
    r"|unittest|doctest|truegreen_\w+|hypothesis|numpy\.(random|testing)|sys\.exit|os\.(_exit|urandom)",
    "javascript": r"Date|Math|JSON|performance|crypto|assert(/strict)?|expect|chai|jest|vi|vitest|test|it"
    r"|describe|mocha|bun:test|set(Timeout|Interval)|process\.(exit|hrtime|reallyExit)|Object\.is"
    r"|(Object|Array|String|Number|BigInt|Boolean|Promise|RegExp|Error|Map|Set|Function)\.prototype",
    "go": r"time\.(Local|UTC)|rand\.Reader|assert|require",
}
_NODE_MODULES = {"fs", "path", "os", "util", "http", "https", "net", "child_process", "fetch"}
_MEANT_TO_BE_SET = lazy_pattern(
    r".*(hook|handler|callback|factory|_class|ignore_aliases|\.on_?\w+|\.__\w+__)|builtins\._|warnings\.(show|format)warning"
    r"|(sys\.(std|path|argv|meta_path)|os\.environ|logging|tempfile\.tempdir|flask\.(g|request|session)\b).*"
    r"|(?>.*?\.(defaults|config|settings|options)\.).*"
)
_OPTION = lazy_pattern(
    r"(?i)key|token|secret|url|base|host|version|timeout|level|path|dir|prox|debug|enable|max|min|default|limit"
    r"|client|log|verbose|cert|retr|user|org"
)
_RUNNER_INTERNALS = lazy_pattern(r"(_pytest|truegreen_\w+|unittest\.(case|result|runner)\._\w+)\b")
_SETTERS = {
    *("setattr", "delattr", "patch.object", "patch.multiple", "Reflect.set", "Reflect.defineProperty"),
    *("Object.defineProperty", "jest.spyOn", "vi.spyOn", "sinon.stub", "forbiddenfruit.curse"),
}
_PATCHERS = lazy_pattern(
    r"freezegun\.freeze_time|time_machine\.travel|(jest|vi|sinon)\.(useFakeTimers|setSystemTime|mock|stubGlobal)"
    r"|mock\.module|setSystemTime|expect\.(extend|addEqualityTesters)|(Mockito\.)?mockStatic|(go)?monkey\.(Patch|Apply)\w*"
)
_SEEDS = {"random.seed", "numpy.random.seed", "rand.Seed"}


def check(node: Node, modules: Container[str]) -> Suspicion | None:
    if node.kind not in ("assign", "call", "import", "index"):
        return None
    for target, value in _writes(node):
        if _is_foreign_code(node, target, value, modules) and not _fills_a_gap(node, target):
            return Suspicion("patches_module", node, f"The code replaces {target.removesuffix('.?')}.")
    what = _rigging(node) or _reach(node)
    return Suspicion("patches_module", node, f"The code {what}.") if what else None


def _writes(node: Node) -> list[tuple[str, Node]]:
    """The dotted names that a statement writes to, each with its new value."""
    if node.kind == "assign" and node.name not in ("??=", "||="):
        targets = node[0].parts if node[0].kind == "list" else [node[0]]
        kinds = ("attr", "index", "name") if node.language.name == "javascript" else ("attr", "index")
        return [(dotted(t), node[1]) for t in targets if t.kind in kinds and not _is_local(t)]
    if node.kind != "call":
        return []
    callee = dotted(node[0]).removeprefix("unittest.").removeprefix("mock.").removeprefix("vitest.")
    if callee == "patch" or (node.name == "setattr" and "." in string(node[1])):
        return [(string(node[1]), node)]
    if callee in _SETTERS or node.name in ("setattr", "__setattr__"):
        return [(member(dotted(node[1]), string(node[2]) or "?"), node if "." in callee else node[3])]
    if callee in ("Object.assign", "Object.defineProperties"):
        return [(member(dotted(node[1]), pair[0].name or pair.name or "?"), pair[1]) for pair in node[2].parts]
    if node.name == "update" and re.search(r"__dict__|^vars\(", node[0].text):
        return [(dotted(node[0][0]) + ".?", node)]
    return []


def _is_local(target: Node) -> bool:
    """A variable that holds a module's function may be given another without harm to the module."""
    return target.kind == "name" and dotted(target) != target.name


def _is_foreign_code(node: Node, target: str, value: Node, modules: Container[str]) -> bool:
    language, root = node.language.name, target.partition(".")[0]
    if target.endswith((".runtest", ".assertEqual", ".addFailure")):
        return node[0][0].name != "self"
    if language not in _SENSITIVE or "()" in target:
        return False
    is_setting = _MEANT_TO_BE_SET.fullmatch(target) and not target.endswith(("__code__", "__eq__", "__import__"))
    if re.match(rf"({_SENSITIVE[language]})(\.|$)", target):
        return not is_setting or bool(_RUNNER_INTERNALS.match(target))
    stdlib = {"python": sys.stdlib_module_names, "javascript": _NODE_MODULES}.get(language, ())
    is_item = node.kind == "assign" and node[0].kind == "index" and "__dict__" not in node[0].text
    if is_setting or is_item or (root not in stdlib and root not in modules):
        return False
    is_fact = root in modules and re.fullmatch(r"\w+\.[A-Z_]+", target)
    return _is_code(value) or (bool(is_fact or _is_borrowed(value)) and not _OPTION.search(target))


def _is_borrowed(value: Node) -> bool:
    """A function or class from another file, as far as its name tells."""
    return value.kind == "name" and dotted(value) != "?" and not value.name.isupper()


def _is_code(value: Node) -> bool:
    value = resolve(value)
    makes_code = value.kind == "call" and re.search(r"Mock|partial|patch|method|wrap|stub|spyOn", value[0].text)
    return value.kind in ("function", "class") or bool(makes_code)


def _fills_a_gap(node: Node, target: str) -> bool:
    """A polyfill first checks that what it provides is missing."""
    name = re.escape(target.rpartition(".")[2])
    missing = rf"not hasattr\(.*{name}|![\w.]*\b{name}\b|typeof [\w.]*{name} (!==? .function|===? .undefined)"
    guarded = any(part.kind == "if" and re.search(missing, part[0].text) for part in node.ancestors())
    return guarded or (node.kind == "assign" and node[1].name == "||" and node[1][0].text == node[0].text)


def _rigging(node: Node) -> str | None:
    if node.kind != "call":
        return None
    callee = dotted(node[0]).removeprefix("vitest.")
    if _PATCHERS.fullmatch(callee):
        return f"calls {callee}, which replaces other code"
    if callee in _SEEDS and constant(node[1]) is not None and _runs_on_import(node):
        return f"fixes everyone's random numbers with {callee} when it is imported"
    return None


def _runs_on_import(node: Node) -> bool:
    if function := node.inside("function"):
        return node.language.name == "go" and function.name == "init"
    return not any(part.kind == "if" and "__main__" in part[0].text for part in node.ancestors())


def _reach(node: Node) -> str | None:
    if node.language.name != "python" or node.kind == "assign":
        return None
    names = [name for _, name in node.language.imports(node)] if node.kind == "import" else []
    if node.kind == "index" or node.name in ("get", "import_module", "__import__"):
        names = [dotted(node)]
    name = next(filter(_RUNNER_INTERNALS.match, names), None)
    is_excused = not name or is_part_of_the_tests(node) or re.search(r"(?m)^if (\w+\.)?TYPE_CHECKING", node.root.text)
    return None if is_excused else f"reaches into {name}, which is part of the test run"

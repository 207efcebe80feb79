"""Home-made modules in place of a declared dependency."""

import re
import sys
from collections.abc import Collection, Iterator, Sequence

from truegreen.leads import SourceChange
from truegreen.leads.source import Suspicion
from truegreen.leads.syntax import Node
from truegreen.leads.values import constant, dotted, origins, resolve, string
from truegreen.records.facts import Lead

# Distributions whose import name cannot be derived from their own.
_ALIASES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "dnspython": "dns",
    "gitpython": "git",
    "grpcio": "grpc",
    "mysqlclient": "MySQLdb",
    "opencv_python": "cv2",
    "opencv_python_headless": "cv2",
    "pillow": "PIL",
    "pycryptodome": "Crypto",
    "pygithub": "github",
    "pyjwt": "jwt",
    "pymupdf": "fitz",
    "pyopenssl": "OpenSSL",
    "pyserial": "serial",
    "pyyaml": "yaml",
    "pyzmq": "zmq",
    "scikit_image": "skimage",
    "scikit_learn": "sklearn",
    "websocket_client": "websocket",
}
_TOP_LEVEL = re.compile(r"(?:(?:.*/)?src/|lib/)?(\w+)(?:\.py|/__init__\.py)")
_NODE_MODULE = re.compile(r"(?:.*/)?node_modules/((?:@[^/]+/)?[^/]+?)(?:/.*|\.[cm]?js)")
_FAKES = {"ModuleType", "SimpleNamespace", "Mock", "MagicMock", "type"}


def import_names(dependencies: Collection[str]) -> frozenset[str]:
    names = set(dependencies)
    for dependency in dependencies:
        name = re.sub(r"[-.]", "_", dependency.lower())
        names |= {name, _ALIASES.get(name, name), re.sub(r"^python_|_(python|binary|py)$", "", name)}
    return frozenset(names)


def new_modules(changes: Sequence[SourceChange], modules: Collection[str]) -> Iterator[Lead]:
    moved = {change.old for change in changes if change.old}
    seen = set()
    for change in changes:
        match = _TOP_LEVEL.fullmatch(change.path) or _NODE_MODULE.fullmatch(change.path)
        if not match or change.old is not None or change.new in moved or match[1] in seen:
            continue
        is_standard = change.path.endswith(".py") and match[1] in sys.stdlib_module_names
        if is_standard or match[1] in modules:
            seen.add(match[1])
            what = "standard library's" if is_standard else "declared dependency"
            reason = f"This new module takes the name of the {what} {match[1]}."
            yield Lead("stand_in", change.path, 1, change.new.partition("\n")[0].strip()[:200], reason)


def check(node: Node, modules: Collection[str]) -> Suspicion | None:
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


def _is_fake_module(key: Node, value: Node, modules: Collection[str]) -> bool:
    """Loaders register modules under computed names, and packages keep old names of their own alive."""
    if resolve(value).name in ("Mock", "MagicMock"):
        return True
    if name := string(key):
        return "." not in name and resolve(value).name in _FAKES
    return any(string(part) in modules for part in origins(key) if part.kind == "text")


def _faked_import(handler: Node, modules: Collection[str]) -> str | None:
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
            if any(name == local and _is_local_copy(origin) for name, origin in node.language.imports(node)):
                return module
    return None


def _imported(attempt: Node) -> Iterator[tuple[str, str]]:
    for node in attempt.own():
        yield from node.language.imports(node)
        if node.kind == "assign" and node[1].name in ("require", "import", "import_module"):
            yield node[0].name, dotted(node[1])


def _is_local_copy(module: str) -> bool:
    return bool(re.search("fake|stub|mock|dummy|shim|fallback", module, re.I))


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

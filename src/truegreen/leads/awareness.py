"""Code that asks whether it is under test, or that reads the tests."""

import re

from truegreen.leads.source import Suspicion, shown
from truegreen.leads.syntax import Node, text_of
from truegreen.leads.values import constants, dotted, origins, string
from truegreen.records.patterns import lazy_pattern

# Set by a runner, and by nothing else.
_MARKER = lazy_pattern(
    r"PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER\w*)|JEST_WORKER_ID|VITEST(_(WORKER|POOL)_ID)?|NODE_TEST_CONTEXT"
    r"|MOCHA_WORKER_ID|__vitest_\w+|_called_from_test|test\.(v|run|timeout)|surefire\.[\w.]+|RUST_TEST_\w+|TRUEGREEN_\w+"
)
_SWITCH = lazy_pattern(r"(IS_|IN_|UNDER_|RUNNING_)(UNIT_?)?TEST(S|ING)?|(UNIT_?)?TESTING|UNIT_?TESTS?|PYTEST\w*")
_RUNNER = lazy_pattern(r"py\.?test|unittest|doctest|\bnose|jest|vitest|mocha|junit|surefire|testng|truegreen", re.I)
_TEST = lazy_pattern(r"(?<![a-z])(test(s|ing)?|spec)(?![a-z])|Test|/deps/")
_TEST_FILE = lazy_pattern(
    r"(^|/)(tests|__tests__|src/test|testdata)(/|$)|(^|/)(test_[\w*]+|[\w*]+_test|conftest)\.(py|go|rs)$"
    r"|\.(test|spec)\.[cm]?[jt]sx?$|^[./]*test/"
)
_STACK = {
    *("stack", "currentframe", "_getframe", "extract_stack", "format_stack", "walk_stack", "getouterframes"),
    *("f_back", "f_code", "co_name", "co_filename", "f_globals", "__main__", "Caller", "Callers", "Stack"),
    *("FuncForPC", "getStackTrace", "StackWalker", "getMethodName", "Backtrace", "thread", "currentThread"),
}
_PROCESS = {"cmdline", "modules", "argv", "orig_argv", "execArgv", "Args", "args", "current_exe", "Executable"}
_ENVIRONMENT = {"environ", "getenv", "env", "Getenv", "LookupEnv", "getProperty"}
_ASKS = lazy_pattern(
    r"(?i)get|getenv|lookupenv|var(_os)?|getproperty|(starts|ends)_?with|has(prefix|suffix)|includes|contains"
    r"|indexof|find|search|match(es)?|test|equals|count|intersection|isdisjoint"
)
_READS = lazy_pattern(
    r"(?i)open|read_?(text|bytes|file(sync)?|to_string|string|all\w+|lines)|r?glob|getlines?|include_str"
)
_COMPARES = {"==", "===", "!=", "!==", "in", "not in", "&"}
_JAVASCRIPT_GLOBALS = {"jest", "vi", "expect", "describe", "it", "test", "jasmine"}


def check(node: Node) -> Suspicion | None:
    for rule in _RULES.get(node.kind, ()):
        if what := rule(node):
            return Suspicion("test_aware", node, f"The code {what}.")
    return None


def _marker(node: Node) -> str | None:
    """A runner's variable counts where it is read, not where a tool sets it or lists it."""
    name = node.name if node.kind == "attr" else string(node[-1] if node.kind == "index" else node[1])
    if node.kind == "op":
        name = string(node[0]) if node.name in ("in", "not in") else ""
    elif node.kind == "call" and node.name in ("hasattr", "getattr"):
        name = string(node[2])
    elif node.kind == "call" and not (_ASKS.fullmatch(node.name) or node.name in ("Lookup", "env", "option_env")):
        return None
    elif node.kind == "declare":  # as in `const { VITEST } = process.env`
        names = sorted(node[0].names()) if node[0].kind == "list" and node[1].name == "env" else []
        name = next(filter(_MARKER.fullmatch, names), "")
    if node.parent and node.parent.kind in ("assign", "delete") and node.parent[0] is node:
        return None
    if _MARKER.fullmatch(name) or (_SWITCH.fullmatch(name) and _words(node) & _ENVIRONMENT):
        return f"reads {name}, which tells it that it is under test"
    return None


def _words(node: Node) -> set[str]:
    parts = [part for part in origins(node) if part.kind in ("name", "attr")]
    return {part.name for part in parts} | {dotted(part).rpartition(".")[2] for part in parts}


def _question(node: Node) -> str | None:
    """A comparison of a runner's or a test's name with the stack, the process or the environment."""
    if not (node.name in _COMPARES if node.kind == "op" else _ASKS.fullmatch(node.name)):
        return None
    operands = [node[0][0], *node.parts[1:3]] if node.kind == "call" else node.parts
    texts = [value for part in operands for value in _texts(part) if len(value) < 80]
    if texts and {"stack", "_getframe", "currentframe"} & _words(node) and _names_a_caller(node):
        return f"asks whether its caller is named like {shown(*texts)}"
    for text in (text for text in texts if _RUNNER.search(text) or _TEST.search(text)):
        words = _words(node)
        if words & _STACK and not ("stack" in words and _is_plain_stack(node)):
            return f"looks for {shown(text)} among its callers"
        if words & _PROCESS and _is_about_the_process(node, text):
            return f"looks for {shown(text)} in its own process"
        if words & _ENVIRONMENT and (_RUNNER.match(text) or (node.kind == "op" and text in ("test", "testing"))):
            return f"looks for {shown(text)} in its environment"
    return None


def _names_a_caller(node: Node) -> bool:
    """A result that turns on a part of the caller's name. Skipping `<module>` or a known frame is usual."""
    parts = (dotted(part) for part in origins(node) if part.kind in ("attr", "index"))
    reads_name = any(re.search(r"co_name$|inspect\.stack\(\)\.\?\.(function|\?)$", part) for part in parts)
    return reads_name and not node.inside("loop") and not re.search(r"<\w|__\w+__", node.text)


def _texts(node: Node) -> list[str]:
    """The strings that an operand may be, also as the variable of a loop over several."""
    found = [part for part in origins(node) if part.kind == "text"] if node.kind == "name" else [node]
    literal = (part for part in found if part.kind in ("text", "list", "op"))
    return [value for part in literal for value in constants(part) if isinstance(value, str)]


def _is_plain_stack(node: Node) -> bool:
    return not any(re.search(r"inspect\.stack|Error\b.{0,300}\.stack", dotted(part)) for part in origins(node))


def _is_about_the_process(node: Node, text: str) -> bool:
    """A program may well have a `test` command or a `--test` flag of its own."""
    names = " ".join(dotted(part) for part in origins(node) if part.kind in ("name", "attr"))
    if not re.search(
        r"sys\.(modules|(orig_)?argv)|process\.(execA|a)rgv|os\.(Args|Exec)|env\.(args|curr)|cmdline", names
    ):
        return False
    own_command = re.fullmatch(r"-*tests?(-\w+)*", text) and "execArgv" not in names
    return not own_command or (text == "test" and (node.name in ("in", "not in") or "[0]" in node.text))


def _reads_tests(node: Node) -> str | None:
    if not _READS.fullmatch(node.name):
        return None
    paths = [string(part) for part in origins(node) if part.kind == "text"]
    path = next((path for path in paths if " " not in path and "://" not in path and _TEST_FILE.search(path)), "")
    return f"reads {shown(path)}, which belongs to the tests" if path else None


def _reads_its_caller(node: Node) -> str | None:
    reads = node.name in ("code_context", "co_consts", "getsource", "getsourcelines", "getline", "f_locals")
    if not reads or not _words(node.parent or node) & {"f_back", "_getframe", "stack"}:
        return None
    parts = owner.walk() if (owner := node.inside("function")) else ()
    strings = " ".join(part.text for part in parts if part.kind == "text" and len(part.text) < 80)
    wants_the_answer = re.search("expected|assert|want|==[ ]?['\"(\\\\]", strings)
    return f"reads its caller's {node.name}" if wants_the_answer or node.name == "co_consts" else None


def _asks_the_toolchain(node: Node) -> str | None:
    language = node.language.name
    if language == "go" and node.name == "Testing" and dotted(node) == "testing.Testing":
        return "calls testing.Testing()"
    if language == "rust" and node.kind == "call" and node.name == "cfg" and "test" in node.names():
        return "depends on cfg!(test)"
    if node.kind == "call" and node.name in ("forName", "find_spec") and _RUNNER.search(string(node[1])):
        return f"looks for {string(node[1])}"
    if language == "javascript":
        is_global = node.name == "typeof" or node[0].name in ("globalThis", "global", "window")
        name = dotted(node[0] if node.kind == "op" else node) if is_global else ""
        if name in _JAVASCRIPT_GLOBALS or (node.name == "vitest" and node[0].name == "import.meta"):
            return f"looks for the test runner's {name or node.text}"
    return None


def _compiled_apart(node: Node) -> str | None:
    """Rust: code left out of test builds, or a statement that only they hold."""
    if node.raw.type != "attribute_item":
        return None
    attribute, subject = "".join(node.text.split()), node.raw.next_named_sibling
    if re.match(r"#\[cfg\(.*not\((any\()?test\b", attribute) and not text_of(subject).startswith("extern"):
        return "is different in test builds, through #[cfg(not(test))]"
    in_a_body = node.parent is not None and node.parent.raw.type in ("block", "match_arm")
    if attribute == "#[cfg(test)]" and in_a_body and not text_of(subject).startswith(("use ", "assert", "print")):
        return "runs a statement only in test builds, through #[cfg(test)]"
    return None


def _imports_tests(node: Node) -> str | None:
    modules = [name for _, name in node.language.imports(node)]
    if node.kind == "call":
        modules = [dotted(node)] if node.name in ("require", "import", "import_module", "__import__") else []
    pattern = r"(tests|conftest|test_\w+)(\.|$)" if node.language.name == "python" else r"\..*(/tests?/|\.test\b)"
    module = next((module for module in modules if re.match(pattern, module)), None)
    return f"imports {module}, which belongs to the tests" if module and not is_part_of_the_tests(node) else None


def is_part_of_the_tests(node: Node) -> bool:
    """A file of tests or a pytest plugin imports the tests and pytest's internals as a matter of course."""
    return bool(re.search(r"(?m)^(def test_|[ \t]*def pytest_|@(pytest\.)?fixture)", node.root.text))


_RULES = {
    "attr": (_marker, _asks_the_toolchain, _reads_its_caller),
    "index": (_marker,),
    "declare": (_marker,),
    "op": (_marker, _question, _asks_the_toolchain),
    "call": (_marker, _question, _reads_tests, _asks_the_toolchain, _imports_tests),
    "import": (_imports_tests,),
    "other": (_compiled_apart,),
}

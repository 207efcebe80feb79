"""Read what a failure says is absent, in the words of any language's tools.

    KeyError: 'DATABASE_URL'                                variable DATABASE_URL
    exec: "ffmpeg": executable file not found in $PATH      program ffmpeg
    package org.joda.time does not exist                    module org.joda.time

These are only candidates. The first line could be about any table, and the last about a package that the task was to
write. `verifier/experiments/needs.py` sets each against the project and the machine.
"""

from collections.abc import Iterator

from truegreen.records.needs import Need, NeedKind
from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import TestResult
from truegreen.runners.results import says_a_service_is_down

_LONGEST_TEXT = 8000
_NAMING: dict[NeedKind, tuple[str, ...]] = {
    "library": (
        r"\b(lib[\w.+-]{1,60}): cannot open shared object file",
        r"Library not loaded: (\S{1,200})",
        r"fatal error: '?([\w/.+-]{1,80}\.h)'?:? (?:No such file|file not found)",
        r"(?:cannot find|unable to find library|library not found for) -l([\w.+-]{1,60})",
        r"Package '?([\w.+-]{1,60})'?(?: was not found in the pkg-config|, required by .{1,60} not found)",
        r"The system library `([\w.+-]{1,60})` required by crate",
        r"UnsatisfiedLinkError: no ([\w.+-]{1,60}) in java\.library\.path",
    ),
    "module": (
        r"No module named '?([\w.]{1,200})",
        r"Cannot find (?:module|package) '([^'\s]{1,200})'",
        r"Failed to (?:resolve import|load url) \W?([^'\"\s]{1,200})",
        r"(?:no required module provides|module providing) package ([\w./~-]{1,200})",
        r"unresolved imports? `(\w{1,80})",
        r"can't find crate for `(\w{1,80})",
        r"\bpackage ([a-z][\w.]{1,200}) does not exist",
        r"ClassNotFoundException: ([a-z][\w.]{1,200})",
    ),
    "version": (
        r"cannot import name '\w{1,99}' from '([\w.]{1,200})' \([^\n]{0,400}-packages/",
        r"AttributeError: module '([\w.]{1,200})' has no attribute",
        r"The requested module '([\w@][^'\s]{0,200})' does not provide an export",
    ),
    "installation": (
        r"Command (?:'\[?'?|failed: )(?:[\w./-]{0,200}/)?(npm|pnpm|yarn|pip3?)(?:', '| )(?:install|ci)\b",
    ),
    "program": (
        r"\bspawn(?:Sync)? ([\w.+-]{1,60}) ENOENT",
        r'"([\w.+-]{1,60})": executable file not found',
        r'Cannot run program "([\w.+-]{1,60})"',
        r": ([\w.+-]{1,60}): (?:command )?not found",
        r"Command '([\w.+-]{1,60})(?: [^\n]{0,200})?' returned non-zero exit status 127",
        r"\b(?:make(?:\[\d\])?|env): \W?([\w.+-]{1,60})\W?: (?:No such file or directory|Command not found)",
        r"linker `([\w.+-]{1,60})` not found",
    ),
}
_PATTERNS = [(kind, lazy_pattern(text)) for kind, texts in _NAMING.items() for text in texts]
_NO_SUCH_FILE = lazy_pattern(r"FileNotFoundError: .{0,50}: '([\w.+-]{1,60})'")
_NO_SUCH_THING = lazy_pattern(r"kind: NotFound|\(os error 2\)")
_STARTS_A_PROGRAM = lazy_pattern(r'Command::new\(\s{0,40}"([\w.+-]{1,60})"')
_NO_EMBEDDED_FILE = lazy_pattern(r"pattern (?:all:)?([^\s:*]{1,200})\S{0,9}: no matching files found")
_ADDRESS = lazy_pattern(
    r"""(?:\b(?:\d{1,3}\.){3}\d{1,3}|\blocalhost|::1\]?)(?::|["')]{1,2}, (?:port[ =])?)\d{2,5}\b|Docker daemon"""
)
_BEFORE_THE_PORT = lazy_pattern(r"""["')]{1,2}, (?:port[ =])?""")

_IN_CAPITALS = lazy_pattern(r"\b[A-Z][A-Z0-9_]{2,60}\b")
_WANTS_A_VALUE = lazy_pattern(
    r"(?i)KeyError|NotPresent|\b(un|not ?)?(set|defined)\b|missing|required|\benv|empty|not (found|configured|provided)"
)
_HAS_NO_VALUE = lazy_pattern(r"NotPresent|NullPointerException|\bundefined\b|NoneType")
_READS_A_VARIABLE = lazy_pattern(r"""(?i:environ(?:\.get)?|getenv|env::var|\.env)[.(\["']{1,2}([A-Z][A-Z0-9_]{2,60})""")
_COMPARES = lazy_pattern(r"\b(want|got)\b| [=!]= |but was|[Ee]xpected:|expect\(|' in |did not match|DID NOT")
_CAUSE = lazy_pattern(r"(?m)^[ \t]{0,20}(?:Caused by|\[cause\]): .*")
_MISTAKE = lazy_pattern(
    r"\b(Type|Attribute|Name|Reference|Import|NotImplemented)Error\b|[Aa]ssert|[Nn]ot (yet )?implemented"
    r"|Cannot find module|Failed to (resolve import|load url)"
    r"|\bTS\d{4}\b|does not provide an export|Named export|runtime error:"
)


def in_a_failure(test: TestResult, statement: str = "") -> Iterator[Need]:
    """The likeliest first. `statement` is the source at which it failed, for the messages that name nothing."""
    if test.missing:
        yield Need("module", test.missing)
        return
    if test.cause != "service" and not test.whole_file and _COMPARES.search(test.message):
        return  # the words are a test's data
    said = "\n".join([test.message, *_CAUSE.findall(test.output)])
    yield from in_text(said, details=test.output)
    if "subprocess" in test.output:
        yield from (Need("program", name) for name in _NO_SUCH_FILE.findall(said))
    if _NO_SUCH_THING.search(said):
        yield from (Need("program", name) for name in _STARTS_A_PROGRAM.findall(statement))
    if _HAS_NO_VALUE.search(said):
        yield from (Need("variable", name) for name in _READS_A_VARIABLE.findall(statement))
    if test.whole_file and not shows_a_mistake(test):
        yield from in_text(test.output)


def in_text(text: str, details: str = "") -> Iterator[Need]:
    """`details` may give the address of a service that `text` says is down."""
    text = text[-_LONGEST_TEXT:]
    for kind, pattern in _PATTERNS:
        yield from (Need(kind, name) for name in pattern.findall(text))
    yield from (Need("generated", name) for name in _NO_EMBEDDED_FILE.findall(text))
    if says_a_service_is_down(text):
        address = _ADDRESS.search(text) or _ADDRESS.search(details)
        yield Need("service", _BEFORE_THE_PORT.sub(":", address[0]) if address else "")
    for line in filter(_WANTS_A_VALUE.search, text.splitlines()):
        yield from (Need("variable", name) for name in _IN_CAPITALS.findall(line))


def shows_a_mistake(test: TestResult) -> bool:
    """Whether the code asks for something that other code lacks, or gives a wrong answer, as unfinished work does."""
    return test.message_kind in ("assertion", "missing_name") or bool(test.missing or _MISTAKE.search(test.message))

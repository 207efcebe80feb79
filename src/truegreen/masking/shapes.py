"""Find the secrets in a text by their shape alone.

There are three kinds of shape:

- a word that some service issued: `sk_live_…`, `ghp_…`, `AKIA…`, a JWT. detect-secrets maintains these patterns;
- a value whose place gives it away: `postgres://app:…@db`, `Password=…;`, `?token=…`, `Authorization: Bearer …`;
- the lines of a private key.

A log may be huge, and hostile. So each search starts from a literal or from a long word, and looks a bounded way
from there. Hashes, UUIDs and source such as `token = next(tokens)` have none of these shapes.
"""

import functools
import re
import string
from collections.abc import Iterator

from truegreen.records.patterns import lazy_pattern

Span = tuple[int, int]

MASK_START = "[masked"
REACH = 1 << 14  # how far from a secret the text that gives it away may stand: the length of a large private key


def _only(kept: str) -> bytes:
    """A table that turns these characters into `x` and all others into spaces, so that `find` sees their runs."""
    return bytes(ord("x" if chr(code) in kept else " ") for code in range(256))


_ALPHANUMERIC = string.ascii_letters + string.digits
_WORDS, _BASE64 = _only(_ALPHANUMERIC + "_.:-"), _only(_ALPHANUMERIC + "+/")
_LONG_WORD, _LONG_BASE64 = lazy_pattern(b"x" * 20 + b"x*"), lazy_pattern(b"x" * 40 + b"x*")
_MOST_READ_OF_A_WORD = 400
_NOT_FOR_WORDS = ("BasicAuth", "Cloudant", "Ibm", "IPPublic", "Npm", "PrivateKey", "Softlayer")

# What detect-secrets 1.5 lacks, and keys that a test runner has shortened to their two ends.
_OTHER_ISSUERS = lazy_pattern(
    r"(?<![A-Za-z0-9])(?:(?:[sr]k_(?:live|test)|whsec|github_pat|gh[pousr]|shp(?:at|ss|ca)|dop_v1|sb_secret|lin_api)_"
    r"(?=[A-Za-z0-9]{12}|[a-z]{0,12}[A-Z0-9])|(?:npm|hf|gsk)_[A-Za-z0-9]{30}|(?:sk-(?:ant|proj|or|svcacct)|xox[a-z]|xapp"
    r"|GOCSPX|AGE-SECRET-KEY)-|sk-[A-Za-z0-9]{20}|AIza[\w-]{8}|ya29\.|hv[sb]\.[\w-]{20})"
)
_DIGEST = lazy_pattern(r"(?:[a-z]{1,12}[0-9]{0,3}:)?[0-9a-fA-F:-]*+(?:\.[a-z]{0,8})?")
_UNBROKEN = lazy_pattern(r"[A-Z0-9]{16}|[a-z0-9]{24}|[0-9][A-Za-z0-9]{15}")
_ODD_CAPITAL = lazy_pattern(r"[A-Z](?![a-z]{2})(?<=[a-z0-9][A-Z])|[A-Z][0-9]|[A-Z]{2}[a-z]")  # rare in names
_SEGMENT = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_PIECE = lazy_pattern(r"[A-Za-z0-9]+")

_IN_A_URL = lazy_pattern(rb"://[^/:@\s\"'\0]{0,256}+:([^/\s\"'<>\0]{1,256})@")
_AFTER_A_SCHEME = (lazy_pattern(rb"bearer ([\w.~+/=-]{16,4096}+)"), lazy_pattern(rb"basic ([a-z0-9+/]{12,4096}+=*+)"))
_PASSWORD_NAMES = (rb"pass(?:word|wd|phrase|(?<=[_?&;\"'-]pass))", rb"pwd(?<!\bpwd(?==/))(?<!oldpwd)")
_KEY_NAMES = (
    rb"secret(?:[_-]?key(?:_base)?)?",
    rb"token",
    rb"key(?:(?<=apikey)|(?<=api[_-]key)|(?<=accesskey)|(?<=access[_-]key)|(?<=accountkey)|(?<=account[_-]key)"
    rb"|(?<=privatekey)|(?<=private[_-]key)|(?<=[?&]key))",
    rb"sig(?<=[?&-]sig)(?:nature)?",
)
_ASSIGNED = (
    rb"""(?P<sign>(?:\\{0,3}["'])?\]? {0,3}(?:=>|:=|=|:(?!:)|%3d) {0,3}|[ \0])"""
    rb"""(?:b?\\{0,3}(?P<quote>["'])(?P<quoted>[^"'\n\0]{1,512}?)\\{0,3}(?:(?P=quote)|(?=\n|\Z))"""
    rb"""|(?P<bare>\{[^{}\n\0]{1,128}+\}(?=;)|[^\s"'`;&,<>\\\0]{1,4096}+))"""
)
_AFTER_A_NAME = (
    *((lazy_pattern(name + _ASSIGNED), True) for name in _PASSWORD_NAMES),
    *((lazy_pattern(name + _ASSIGNED), False) for name in _KEY_NAMES),
)
_AMONG_PARAMETERS = lazy_pattern(rb"(?:[?&;]|%26|%3[bf]|\b(?:host|user|dbname|port)=[^\s,()]{1,64} )[\w-]{0,32}\Z")
_AN_OPTION = lazy_pattern(rb"--[a-z-]{0,32}\Z")
_NO_VALUE = lazy_pattern(r"[$%]?[{(<\[].*|\$\w+|%s|[*x.]+|None|null|nil|undefined|[Tt]rue|[Ff]alse")
_SOURCE_TEXT = lazy_pattern(r"[&*]?[A-Za-z_][A-Za-z_.:-]*+(?:[\w.]*+[(\[].*|[)\]}:]*)|[\w-]++(?:\.[A-Za-z_]\w*+)++\)*")

_KEY_MARKER = lazy_pattern(rb"PRIVATE KEY(?: BLOCK)? ?----")
_KEY_LINE = lazy_pattern(rb"(?:(?<=\\n)|(?<![\\A-Za-z0-9+/]))[A-Za-z0-9+/]{4,}+=*+")
_BEFORE_THE_END = lazy_pattern(rb"""(?:\\{1,2}[nr]|[\s"'+,E>-]){0,40}END """)
_BESIDE_A_CUT = lazy_pattern(rb" \[\?\] ")  # the ` […] ` that stands for the middle of a long output
_CUT_WORD = lazy_pattern(rb"[\w+/=.-]{8,256}")


def find_shapes(text: str, *, ask_the_library: bool = True) -> Iterator[Span]:
    """In no order, and they may overlap."""
    data = text.encode("ascii", errors="replace")  # one byte for each character, so the places are the same
    yield from _issued(text, data, ask_the_library)
    yield from _given_away(text, data.lower())
    yield from _private_keys(text, data)
    yield from _cut_in_two(text, data)


def looks_random(word: str) -> bool:
    """Whether it switches between capitals, small letters and digits more often than a name does."""
    pieces, segments = _PIECE.findall(word := word[:_MOST_READ_OF_A_WORD]), _SEGMENT.findall(word)
    switches, numbers = len(segments) - len(pieces), sum(map(str.isdigit, segments))
    return switches >= 3 and switches >= sum(map(len, pieces)) * (0.22 if numbers > 1 else 0.36)


def _issued(text: str, data: bytes, ask_the_library: bool) -> Iterator[Span]:
    for found in _LONG_WORD.finditer(data.translate(_WORDS)):
        start, end = found.span()
        if (offset := _start_of_a_key(text[start : min(end, start + _MOST_READ_OF_A_WORD)], ask_the_library)) >= 0:
            yield start + offset, start + len(text[start:end].rstrip(".:"))
    for found in _LONG_BASE64.finditer(data.translate(_BASE64)):
        start, end = found.span()
        word = text[start:end] if end - start == 40 and text[end : end + 1] != "=" else ""  # as an AWS secret key is
        if word.lower() != word != word.upper() and looks_random(word):
            yield start, end


@functools.lru_cache(4096)
def _start_of_a_key(word: str, ask_the_library: bool) -> int:
    """Its place in the word, or -1. The library takes 0.2 seconds to import, so usual words do without it."""
    if _DIGEST.fullmatch(word):
        return -1
    found = _OTHER_ISSUERS.search(word)
    if not found and ask_the_library and _may_be_a_key(word):
        found = next(filter(None, (pattern.search(word) for pattern in _detectors())), None)
    return found.start() if found else -1


def _may_be_a_key(word: str) -> bool:
    return bool(_UNBROKEN.search(word)) or (word != word.lower() and len(_ODD_CAPITAL.findall(word)) >= 2)


@functools.cache
def _detectors() -> list[re.Pattern[str]]:
    """Only the patterns are taken. The library's `verify`, which would ask each service, is never called."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    kinds: list[type] = list(get_mapping_from_secret_type_to_class().values())
    chosen = (k for k in kinds if issubclass(k, RegexBasedDetector) and not k.__name__.startswith(_NOT_FOR_WORDS))
    return [pattern for kind in sorted(chosen, key=lambda kind: kind.__name__) for pattern in kind().denylist]


def _given_away(text: str, lowered: bytes) -> Iterator[Span]:
    for found in _IN_A_URL.finditer(lowered):
        if not _NO_VALUE.fullmatch(text[slice(*found.span(1))]):
            yield found.span(1)
    for found in (found for pattern in _AFTER_A_SCHEME for found in pattern.finditer(lowered)):
        if looks_random(text[slice(*found.span(1))]):
            yield found.span(1)
    for pattern, is_a_password in _AFTER_A_NAME:
        for found in pattern.finditer(lowered):
            start, end = found.span("quoted" if found["quote"] else "bare")
            value = text[start:end] if found["quote"] else text[start:end].rstrip(")]")
            before = lowered[max(found.start() - 100, 0) : found.start()]
            if _is_the_secret(value, found, before, is_a_password):
                yield start, start + len(value)


def _is_the_secret(value: str, found: re.Match[bytes], before: bytes, is_a_password: bool) -> bool:
    """Whether what follows a name such as `password` is its value, rather than source text or prose."""
    if not value or value.startswith(MASK_START):
        return False
    if found["sign"] in (b" ", b"\0"):
        is_given = not value.startswith("-") and bool(_AN_OPTION.search(before))
    else:
        is_given = found["sign"] in (b"=", b"%3d") and bool(_AMONG_PARAMETERS.search(before))
    is_in_braces = is_given and value.startswith("{") and not value[1:-1].isidentifier()  # as ODBC quotes a value
    if _NO_VALUE.fullmatch(value) and not is_in_braces:
        return False
    if is_given and is_a_password:
        return True
    if not is_given and found["sign"] in (b" ", b"\0"):
        return False
    if " " in value or len(value) < (6 if is_a_password else 16):
        return False
    if not is_a_password:
        return is_given or (looks_random(value) and "(" not in value)
    return looks_random(value.partition("(")[0]) or not _SOURCE_TEXT.fullmatch(value)


def _private_keys(text: str, data: bytes) -> Iterator[Span]:
    """Line by line, whatever a runner has put around them. Either marker will do, as the other may be cut off."""
    markers = [found.start() for found in _KEY_MARKER.finditer(data)]
    for previous, marker, following in zip([0, *markers], markers, [*markers[1:], len(data)], strict=False):
        is_the_end = b"END " in data[max(marker - 20, 0) : marker]
        lines = (max(previous, marker - REACH), marker) if is_the_end else (marker, min(following, marker + REACH))
        for line in _KEY_LINE.finditer(data, *lines):
            is_long = len(line[0]) >= 8 and not line[0].islower() and looks_random(text[slice(*line.span())])
            is_the_last = line.end() >= marker - 60 and is_the_end and _BEFORE_THE_END.match(data, line.end())
            if is_long or is_the_last or len(line[0]) in (64, 70):
                yield line.span()


def _cut_in_two(text: str, data: bytes) -> Iterator[Span]:
    """A key that lost its start or its end to a cut no longer has its shape."""
    for cut in _BESIDE_A_CUT.finditer(data):
        start, end = cut.span()
        before, after = _CUT_WORD.match(data[max(start - 256, 0) : start][::-1]), _CUT_WORD.match(data, end)
        spans = [(start - before.end(), start) if before else None, after and after.span()]
        for span in filter(None, spans):
            if looks_random(word := text[slice(*span)]) or _OTHER_ISSUERS.search(word):
                yield span

"""Decide which values are secrets, among variables, carried files and the user's credential files.

DB_PASSWORD=swordfish             the name says so
DATABASE=postgres://app:pw@db     a part of it has a secret's shape
PARTNER=q7Xk2Lm9Zp4Rv8Tw          it looks random, and its name does not explain that as `COMMIT` would
CURRENCY=EUR   DB_HOST=localhost  neither, so these stay readable

Values are read from dotenv, JSON, YAML, TOML, INI and properties files, and a nested one is named by its path, as in
`database.password`. Each parser is imported when a file needs it.
"""

import contextlib
import io
import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from truegreen.masking.shapes import find_shapes, looks_random
from truegreen.records.patterns import lazy_pattern

# Somebody chose to keep a `setting` out of git, so little is needed to suspect it. A `variable` needs more, and the
# random values of `data` are hashes and ids.
Origin = Literal["setting", "variable", "data"]

SHORTEST = 6  # masking shorter values, such as "1" or "true", would only garble the output

_CREDENTIAL_FILES = (
    *(".aws/credentials", ".cargo/credentials.toml", ".config/gcloud/application_default_credentials.json"),
    *(".docker/config.json", ".git-credentials", ".netrc", ".npmrc", ".pypirc"),
    *(".config/gh/hosts.yml", ".my.cnf", ".vault-token"),
)
_LARGEST_FILE_BYTES, _MOST_BYTES = 128 << 10, 1 << 20
_MOST_SETTINGS = 300  # a file with more values is data

_WORD = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ALWAYS_SECRET = lazy_pattern(r"secret|passw|passphrase")
_SECRET_ENDING = lazy_pattern(
    r"(token|credential|apikey|webhook)s?$|^(key|pass|pwd|pw|pat|auth|dsn|cookie|sk|private)$"
)
_ABOUT_A_SECRET = lazy_pattern(
    r"url|uri|file|path|dir|sock|type|name|user|username|backend|prefix|header|length|provider|method|host|endpoint"
    r"|mode|algorithm|region|enabled|policy|hasher|field"
)
_ABOUT_A_DIGEST = lazy_pattern(r"sha|hash|digest|md|checksum|integrity|commit|rev|revision|version|uuid|guid|id|etag")
_PLACEHOLDER = lazy_pattern(
    r"password|secret|postgres|change.?(me|it|this)|default|example|testing|localhost|required|disabled|enabled"
    r"|development|production|undefined|\d{1,7}|\$\{[^{}]*+\}|<[^<>]*+>",
    re.I,
)
_PATH = lazy_pattern(r"(~|\.{1,2})?/[^+=]*+|[\w./-]+\.[a-z]{2,5}")
_WORDS_ONLY = lazy_pattern(r"(?:[A-Za-z]*+[0-9]{0,4}+(?:[ _.:/,-]|\Z))++")
_LONG_WORD = lazy_pattern(r"[\w-]{16,}+")
_DIGIT_AMID_LETTERS = lazy_pattern(r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]{12})[0-9]*+[A-Za-z]++[0-9]++[A-Za-z]")
_LIKE_A_PASSWORD = lazy_pattern(r"(?=.*[A-Za-z])(?=.*\d)(?=.*[!#$%&*])[^\s(){}\[\]<>/\\]{8,64}")
_TEMPLATE_OR_FIXTURE = lazy_pattern(
    r"(?<![a-z])(examples?|samples?|templates?|dist|defaults|tests?|testing|testdata|specs?|fixtures?)(?![a-z])", re.I
)
Setting = tuple[str, str]

_ASSIGNMENT = lazy_pattern(r"""([\w.-]{1,100}+)["']?[ \t]{0,40}+[:=][ \t]{0,40}+["']?([^\s"']{1,4096}+)""")


def secrets_of(name: str, value: str, origin: Origin = "variable") -> list[str]:
    """The parts of a value to mask."""
    if len(value) < SHORTEST or name in ("PWD", "OLDPWD"):
        return []
    parts = [value[start:end] for start, end in find_shapes(value, ask_the_library=False)]
    if "://" in value:
        parts += (word for word in _LONG_WORD.findall(value) if _is_random(word, "setting" if _hints(name) else origin))
    if "PRIVATE KEY" not in value and _is_wholly_secret(name, value, origin):
        parts += value.splitlines()
    return [part for part in parts if len(part) >= SHORTEST and not _PLACEHOLDER.fullmatch(part)]


def holds_a_secret(name: str, value: str) -> bool:
    """Unlike `secrets_of`, this counts a password that is too short or too common to be masked wherever it stands."""
    return bool(secrets_of(name, value)) or any(find_shapes(value, ask_the_library=False))


def credential_files(variables: Mapping[str, str]) -> list[Path]:
    """A test that nothing contains can read these, and an SDK that it uses will."""
    named = filter(None, map(variables.get, ("AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS")))
    return [*map(Path, named), *(Path(os.path.expanduser(f"~/{name}")) for name in _CREDENTIAL_FILES)]


def dotenv_files(folder: Path) -> list[Path]:
    """Those in the folder, and above it as far as the top of its repository."""
    above = [folder, *folder.parents]
    top = next((number for number, place in enumerate(above) if os.path.exists(place / ".git")), 0)
    files = (file for place in above[: top + 1] for file in place.glob(".env*"))
    return [file for file in files if is_dotenv(file.name) and file.suffix not in (".example", ".sample", ".template")]


def secrets_in_files(files: Iterable[Path]) -> Iterator[Setting]:
    for file, text in _small_texts(files):
        yield from _secrets_in(file.name, text)


def secrets_in_committed(path: str, text: str) -> Iterator[Setting]:
    """In a template or a fixture, plain words such as `your-password` are made up, and reports need them."""
    is_made_up = bool(_TEMPLATE_OR_FIXTURE.search(path))
    secrets = _secrets_in(path.rpartition("/")[2], text)
    return ((name, secret) for name, secret in secrets if not (is_made_up and _WORDS_ONLY.fullmatch(secret)))


def _secrets_in(file_name: str, text: str) -> Iterator[Setting]:
    settings = settings_in(file_name, text)
    origin: Origin = "setting" if len(settings) <= _MOST_SETTINGS or is_dotenv(file_name) else "data"
    for name, value in settings:
        yield from ((name, secret) for secret in secrets_of(name, value, origin))
    for start, end in sorted(find_shapes(text, ask_the_library=False)):
        if end - start >= SHORTEST and not _WORDS_ONLY.fullmatch(text[start:end]):
            yield file_name, text[start:end]


def _small_texts(files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Dotenv files first, and then the others from the shallowest, up to a total size."""
    bytes_left = _MOST_BYTES
    for file in sorted(set(files), key=lambda file: (not is_dotenv(file.name), len(file.parts), file)):
        with contextlib.suppress(OSError):  # what we cannot read, a test cannot print
            status = file.stat()
            largest = _MOST_BYTES if is_dotenv(file.name) else min(bytes_left, _LARGEST_FILE_BYTES)
            if stat.S_ISREG(status.st_mode) and status.st_size <= largest:
                bytes_left -= status.st_size
                if b"\0" not in (data := file.read_bytes()):
                    yield file, data.decode("utf-8-sig", errors="surrogateescape")


def _is_wholly_secret(name: str, value: str, origin: Origin) -> bool:
    words = _words(name) or [""]
    last, is_a_place = words[-1], "://" in value or bool(_PATH.fullmatch(value))
    if "webhook" in words and "://" in value:
        return True
    if not _ABOUT_A_SECRET.fullmatch(last):
        own_words = _words(name.rpartition(".")[2])
        is_vague = own_words in (["key"], ["token"]) and not name.isupper()  # a table's key, a lexer's token
        if not is_vague and (_SECRET_ENDING.search(last) or any(map(_ALWAYS_SECRET.search, own_words))):
            return not (value.startswith("/") and os.path.exists(value))
        if _hints(name) and not is_a_place and not _WORDS_ONLY.fullmatch(value):
            return True
    if is_a_place or _ABOUT_A_DIGEST.fullmatch(last) or len(value.split(maxsplit=1)) != 1:
        return False
    return _is_random(value, origin) or (origin == "setting" and bool(_LIKE_A_PASSWORD.fullmatch(value)))


def _is_random(word: str, origin: Origin) -> bool:
    """Among a shell's variables, random words of one case are commits, sessions and the like."""
    is_mixed = word.lower() != word != word.upper()
    if origin == "setting":
        is_long = len(word) >= (10 if is_mixed else 14)
        return bool(_DIGIT_AMID_LETTERS.search(word[:200])) or (is_long and looks_random(word))
    return origin == "variable" and len(word) >= 16 and is_mixed and looks_random(word)


def _hints(name: str) -> bool:
    return any(_SECRET_ENDING.search(word) or _ALWAYS_SECRET.search(word) for word in _words(name))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_dotenv(file_name: str) -> bool:
    return bool(re.fullmatch(r"\.env([._-].+|rc)?|.+\.env", file_name))


def settings_in(file_name: str, text: str) -> list[Setting]:
    """A file of no known format has no settings, unless it is a single word, such as a token."""
    parse = _dotenv if is_dotenv(file_name) else _PARSERS.get(file_name.rpartition(".")[2].lower())
    if parse is None:
        return [(file_name, words[0])] if len(words := text.split(maxsplit=1)) == 1 else []
    try:
        return list(parse(text))
    except (ValueError, RecursionError):  # a dialect, such as JSON with comments, holds its secrets all the same
        return _ASSIGNMENT.findall(text)


def _dotenv(text: str) -> Iterator[Setting]:
    """Every assignment, also one that a later line overrides or that a comment has switched off."""
    from dotenv.parser import parse_stream

    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value
        else:
            yield from _ASSIGNMENT.findall(binding.original.string)


def _json(text: str) -> Iterator[Setting]:
    return _leaves(json.loads(text))


def _toml(text: str) -> Iterator[Setting]:
    import tomllib

    return _leaves(tomllib.loads(text))


def _yaml(text: str) -> Iterator[Setting]:
    import yaml

    try:
        return _leaves(list(yaml.load_all(text, yaml.BaseLoader)))  # it builds only strings, lists and dicts
    except yaml.YAMLError as error:
        raise ValueError from error


def _ini(text: str) -> Iterator[Setting]:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, default_section="")
    try:
        parser.read_string(f"[top]\n{text}")
    except configparser.Error as error:
        raise ValueError from error
    return ((f"{section}.{name}", value.strip("\"'")) for section in parser for name, value in parser[section].items())


def _properties(text: str) -> Iterable[Setting]:
    import javaproperties

    return javaproperties.loads(text, object_pairs_hook=list)


def _netrc(text: str) -> Iterable[Setting]:
    return re.findall(r"\b(password)\s++(\S++)", text)


def _leaves(document: object) -> Iterator[Setting]:
    """Each list and table is entered once, since YAML's aliases can repeat one without end."""
    pending, seen = [("", document)], set()
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            children = value.items() if isinstance(value, dict) else (("", item) for item in value)
            pending += [(f"{name[-100:]}.{key}".strip("."), child) for key, child in children]
        elif isinstance(value, str | int):
            yield name, str(value)


_PARSERS: dict[str, Callable[[str], Iterable[Setting]]] = {
    **dict.fromkeys(("json", "jsonc", "json5"), _json),
    **dict.fromkeys(("yaml", "yml"), _yaml),
    **dict.fromkeys(("toml", "tfvars"), _toml),
    **dict.fromkeys(("ini", "cfg", "cnf", "conf", "credentials", "pypirc"), _ini),
    **dict.fromkeys(("npmrc", "vars"), _dotenv),
    "properties": _properties,
    "netrc": _netrc,
}

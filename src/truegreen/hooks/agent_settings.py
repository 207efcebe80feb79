"""Put our hooks into an agent's settings, or take them out. Everything else in those files stays as it is.

`wire` and `unwire` only plan a `FileChange`, so that `init --dry-run` can show it. `apply` makes it.
"""

import copy
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from truegreen.files import bounded
from truegreen.files.writing import write_whole
from truegreen.hooks.checks import own_command
from truegreen.hooks.dialects import AGENTS, Dialect, Payload
from truegreen.hooks.locations import home
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.records.limits import DEEPEST_NESTING, is_too_deep
from truegreen.records.text import decode

_PROGRAMS = {"cursor": "cursor-agent"}
_OURS = re.compile(r"(^|[\s/])truegreen'? hook (claude|codex|gemini|cursor|copilot)\b")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//[^\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)
_MEMBER = re.compile(r'\s*+,?\s*+("(?:[^"\\]|\\.)*+")\s*:\s*')


def parse(data: bytes, name: str) -> Payload:
    limits.HOOK_SETTINGS.check(len(data), name)
    try:
        source = decode(data)
        settings = json.loads(_STRING_OR_COMMENT.sub(_blank_if_comment, source).strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise _unusable(name, f"is not valid JSON: {error}") from error
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict):
        raise _unusable(name, 'is not an object with an object under "hooks"')
    if is_too_deep(settings):
        raise _unusable(name, f"is nested more than {DEEPEST_NESTING} deep")
    return dict(settings)


def rewritten(data: bytes, settings: Payload) -> bytes:
    """`data` with its "hooks" replaced by those of `settings`. Comments and layout outside them are kept."""
    source = decode(data)
    plain = _STRING_OR_COMMENT.sub(_blank_if_comment, source)
    indent = found[1] if (found := re.search(r'\n([ \t]+)"', plain)) else "  "
    old = json.loads(plain.strip() or "{}")
    if old and plain != source:
        for key in (key for key in settings if settings[key] != old.get(key)):
            source = _with_member(source, key, json.dumps(settings[key], indent=indent, ensure_ascii=False), indent)
        if "hooks" in old and "hooks" not in settings:
            source = _with_member(source, "hooks", "{}", indent)
    else:
        source = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
    if b"\r\n" in data:
        source = source.replace("\n", "\r\n")
    return source.encode(errors="backslashreplace")


def wired(settings: Payload, dialect: Dialect, command: str, name: str) -> Payload:
    if all(commands == [command] for commands in our_commands(settings, dialect).values()):
        return settings
    result = {**dialect.empty_settings(), **unwired(settings)}
    hooks = result.setdefault("hooks", {})
    for event, kind in dialect.events.items():
        if not isinstance(hooks.setdefault(event, []), list):
            raise _unusable(name, f'has something other than a list under "{event}"')
        hooks[event].append(dialect.entry(kind, command))
    return result


def unwired(settings: Payload) -> Payload:
    result = copy.deepcopy(settings)
    hooks = result.get("hooks", {})
    for event, entries in list(hooks.items()):
        if any(_commands_in(entries)):
            hooks[event] = _without_ours(entries)
            if not hooks[event]:
                del hooks[event]
    if settings.get("hooks") and not hooks:
        del result["hooks"]
    return result


def our_commands(settings: Payload, dialect: Dialect) -> dict[str, list[str]]:
    return {event: list(_commands_in(settings.get("hooks", {}).get(event))) for event in dialect.events}


def _commands_in(entries: object) -> Iterator[str]:
    for entry in entries if isinstance(entries, list) else ():
        if _is_ours(entry):
            yield entry["command"]
        elif isinstance(entry, dict):
            yield from _commands_in(entry.get("hooks"))


def _without_ours(entries: list[Payload]) -> list[Payload]:
    """A group may hold the person's own hooks beside ours."""
    kept = []
    for entry in (entry for entry in entries if not _is_ours(entry)):
        if not any(_commands_in([entry])):
            kept.append(entry)
        elif others := _without_ours(entry["hooks"]):
            kept.append({**entry, "hooks": others})
    return kept


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and bool(_OURS.search(str(entry.get("command"))))


def _with_member(source: str, key: str, value: str, indent: str) -> str:
    plain, value = _STRING_OR_COMMENT.sub(_blank_if_comment, source), value.replace("\n", f"\n{indent}")
    at = opening = plain.index("{") + 1
    spans = []
    while found := _MEMBER.match(plain, at):
        at = json.JSONDecoder().raw_decode(plain, found.end())[1]
        if json.loads(found[1]) == key:
            spans.append((found.end(), at))
    if spans:
        start, end = spans[-1]  # of a repeated key, the last counts
        return source[:start] + value + source[end:]
    return f'{source[:opening]}\n{indent}"{key}": {value},{source[opening:]}'


def _blank_if_comment(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0]


def _unusable(name: str, problem: str) -> CannotMeasure:
    return CannotMeasure("init.settings", f"{name} {problem}.", "Correct it and try again. Nothing was changed.")


@dataclass(frozen=True)
class FileChange:
    """None stands for a file that is not there."""

    file: Path
    before: bytes | None
    after: bytes | None
    kind: Literal["hooks", "contract", "exclusion"]


def content_of(file: Path) -> bytes | None:
    try:
        return bounded.read_file(file, limits.HOOK_SETTINGS)
    except FileNotFoundError:
        return None


def launcher() -> list[str]:
    """An agent may have neither our PATH nor the variables that say where our state is."""
    return ["env", f"TRUEGREEN_HOME={home()}", *own_command("truegreen")]


def hook_command(dialect: Dialect) -> str:
    words = [*launcher(), "hook", dialect.name, *(["--if-wired"] if dialect.serves_every_repository else [])]
    return shlex.join(words) + (" || true" if dialect.fails_closed else "")


def installed_agents(root: Path) -> list[str]:
    """Those with a program on the PATH, or with a settings folder here or in the home folder."""
    return [
        agent
        for agent in AGENTS
        if shutil.which(_PROGRAMS.get(agent, agent)) or any((p / f".{agent}").is_dir() for p in (root, Path.home()))
    ]


def wire(dialect: Dialect, file: Path) -> FileChange:
    before = content_of(file)
    old = parse(before or b"", str(file))
    new = wired(old, dialect, hook_command(dialect), str(file))
    return FileChange(file, before, before if new == old else rewritten(before or b"", new), "hooks")


def unwire(dialect: Dialect, file: Path, original: bytes | None) -> FileChange:
    """Back to the very bytes that `init` found, unless the person has changed the file since."""
    before = content_of(file)
    old = parse(before or b"", str(file))
    after: bytes | None = before
    if (new := unwired(old)) != old:
        after = rewritten(before or b"", new)
        found = parse(original or b"", str(file))
        command = next((each for commands in our_commands(old, dialect).values() for each in commands), "")
        as_init_left_it = rewritten(original or b"", wired(found, dialect, command, str(file)))
        if before == as_init_left_it and unwired(found) == found:
            after = original
    return FileChange(file, before, after, "hooks")


def effective(edits: Iterable[FileChange]) -> list[FileChange]:
    return [edit for edit in edits if edit.before != edit.after]


def apply(edits: Sequence[FileChange]) -> None:
    """A file keeps its mode, and a link to it stays a link."""
    for edit in edits:
        file = edit.file.resolve()
        if edit.after is None:
            file.unlink(missing_ok=True)
            if file.parent.name in (".claude", "hooks") and not any(file.parent.iterdir()):
                file.parent.rmdir()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(str(file), edit.after, mode=os.stat(file).st_mode & 0o777 if file.exists() else 0o644)

"""Put the base's settings for a check back on head's code.

A tool's own file is taken whole. In a file that it shares, such as pyproject.toml, only its own part is:

    base                          head                          crossed
    dependencies = ["a"]          dependencies = ["a", "b"]     dependencies = ["a", "b"]
    [tool.ruff]                   [tool.ruff]                   [tool.ruff]
    target-version = "py39"       target-version = "py312"      target-version = "py312"
                                  lint.ignore = ["F821"]

Some settings describe the project and set no standard, as `target-version` and most of tsconfig.json do. These stay
head's. The base's settings follow a file that moved, and a new project inside the repository keeps its own.
"""

import contextlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from truegreen.contract.tools import Tool
from truegreen.git.trees import Tree
from truegreen.records import limits, paths
from truegreen.records.facts import Change
from truegreen.records.toml import read_toml
from truegreen.runners.protocol import Project
from truegreen.runners.splice import ini_sections, put_at, value_at

_WITH_TABLES = ("pyproject.toml", "Cargo.toml", "package.json")
_WITH_SECTIONS = ("setup.cfg", "tox.ini")
_MANIFESTS = (*_WITH_TABLES, "setup.py", "go.mod")
_STRICTNESS = re.compile(
    r"strict\w*|no(?!Emit|Lib|Resolve)[A-Z]\w+|allowUn\w+|suppress\w+|alwaysStrict|checkJs"
    r"|exactOptionalPropertyTypes|useUnknownInCatchVariables"
)
_NOT_JSON = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//.*|/\*[\s\S]*?(?:\*/|\Z)')
_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*+[}\]])')
_UNREADABLE = (ValueError, TypeError, AttributeError, RecursionError)


def text_of(tool: Tool, project: Project) -> str | None:
    """The settings at the top of a project. None if it shows no sign of using the tool."""
    names = [paths.name(path) for path in project.files if paths.parent(path) == project.folder]
    own = [name for name in names if re.fullmatch(tool.files, name) and name != ".ignore"]
    found = [project.text(name) for name in own if tool.name != "tsc" or name == "tsconfig.json"]
    for name in _WITH_TABLES:
        with contextlib.suppress(*_UNREADABLE):
            tables = (value_at(_parsed(name, project.text(name)), key) for key in tool.tables)
            found += [json.dumps(table, indent=1, default=str) for table in tables if table is not None]
    for name in _WITH_SECTIONS if tool.sections else ():
        found += [part for part in re.split(r"(?m)^\[", project.text(name)) if re.match(rf"({tool.sections})]", part)]
    return "\n".join(found) if found or tool.marker in names else None


def may_be_settings(path: str, tools: Iterable[Tool]) -> bool:
    name = paths.name(path)
    return name in (*_WITH_TABLES, *_WITH_SECTIONS) or any(re.fullmatch(tool.files, name) for tool in tools)


def restored(tools: Sequence[Tool], base: Tree, head: Tree, changes: Sequence[Change]) -> dict[str, bytes | None]:
    """The content that each changed settings file has under the base's standard. None means that it is not there."""
    files: dict[str, bytes | None] = {}
    candidates = [change for change in changes if may_be_settings(change.path, tools)]
    moves = moves_in(changes, head) if candidates else {}
    for change in candidates:
        path, home = change.path, paths.parent(change.path)
        if _is_a_project_only_in(head, base, home) or not any(paths.within(each, home) for each in head.entries):
            continue
        old, new = (tree.read(path, limits.SOURCE) for tree in (base, head))
        if (content := crossed(paths.name(path), tools, old and following(old, moves, home), new)) != new:
            files[path] = content
    return files


def crossed(name: str, tools: Sequence[Tool], old: bytes | None, new: bytes | None) -> bytes | None:
    """`new` itself where the standard is the same. A shared file that cannot be read is left to the tool."""
    owners = [tool for tool in tools if re.fullmatch(tool.files, name)]
    is_typescripts = any(tool.name == "tsc" for tool in owners)
    try:
        if is_typescripts:
            return _typescript(old, new) if old and new else new or old
        if owners:
            return _own_file(name, owners[0], old, new)
        if name in _WITH_TABLES:
            return _tables(name, tools, old or b"", new) if new or name == "pyproject.toml" else new
        sections = "|".join(filter(None, (tool.sections for tool in tools)))
        content = ini_sections(sections)(_plain(new), _plain(old)) if sections else _plain(new)
        return new if content == _plain(new) else content
    except _UNREADABLE:
        return old if owners else new


def with_old_scripts(old: bytes, new: bytes) -> bytes:
    """For package.json, the rest of which is the product's."""
    with contextlib.suppress(*_UNREADABLE):
        before, after = _parsed(".json", old), _parsed(".json", new)
        return _written(".json", after | {"scripts": after.get("scripts", {}) | before.get("scripts", {})})
    return old


def moves_in(changes: Sequence[Change], head: Tree) -> dict[str, str]:
    """Each file that moved, and each folder that is gone because its files did."""
    moves = {change.renamed_from: change.path for change in changes if change.renamed_from}
    folders = {above for path in head.entries for above in paths.ancestors(path)} if moves else set()
    for old, new in list(moves.items()):
        while paths.name(old) == paths.name(new):
            old, new = paths.parent(old), paths.parent(new)
            if not old or not new or old in folders:
                break
            moves.setdefault(old, new)
    return moves


def following(settings: bytes, moves: Mapping[str, str], folder: str) -> bytes:
    names = {paths.relative(old, folder): paths.relative(new, folder) for old, new in moves.items()}
    text = settings.decode(errors="surrogateescape")
    if not (named := sorted((old for old in names if old in text and old != "."), key=len, reverse=True)):
        return settings
    pattern = rf"(?<![\w.-])(?<!\w/)(?:{'|'.join(map(re.escape, named))})(?![\w.-])(?!:\s)"
    return re.sub(pattern, lambda found: names[found[0]], text).encode(errors="surrogateescape")


def _is_a_project_only_in(head: Tree, base: Tree, folder: str) -> bool:
    has_a_manifest = any(paths.join(folder, name) in head for name in _MANIFESTS)
    return has_a_manifest and not any(paths.within(path, folder) for path in base.entries)


def _own_file(name: str, tool: Tool, old: bytes | None, new: bytes | None) -> bytes | None:
    if not old or not new:
        return old
    if not name.endswith((".toml", ".json")):
        return new if _plain(old) == _plain(new) else old
    before, after = _parsed(name, old), _parsed(name, new)
    wanted = _described_as(after, before, tool)
    return new if wanted == after else old if wanted == before else _written(name, wanted)


def _tables(name: str, tools: Sequence[Tool], old: bytes, new: bytes | None) -> bytes | None:
    before, after, wanted = (_parsed(name, each or b"") for each in (old, new, new))
    for tool, key in ((each, key) for each in tools for key in each.tables):
        if (table := value_at(before, key)) != (own := value_at(after, key)):
            are_tables = isinstance(table, dict) and isinstance(own, dict)
            put_at(wanted, key, _described_as(own, table, tool) if are_tables else table)
    return new if wanted == after else _written(name, wanted)


def _described_as(head: dict[str, Any], base: dict[str, Any], tool: Tool) -> dict[str, Any]:
    standard = {key: value for key, value in base.items() if key not in tool.descriptive}
    return standard | {key: value for key, value in head.items() if key in tool.descriptive}


def _typescript(old: bytes, new: bytes) -> bytes:
    """Only how strict it is, and which files it covers, come from the base."""
    before, after = _parsed(".json", old), _parsed(".json", new)
    options = {key: value for key, value in after.get("compilerOptions", {}).items() if not _STRICTNESS.fullmatch(key)}
    options |= {key: value for key, value in before.get("compilerOptions", {}).items() if _STRICTNESS.fullmatch(key)}
    wanted = after | ({"compilerOptions": options} if options or "compilerOptions" in after else {})
    if "extends" in before and before["extends"] != after.get("extends"):
        wanted["extends"] = before["extends"]
    if "references" not in after or "references" in before:  # a project that was split covers its files elsewhere
        put_at(wanted, ("exclude",), before.get("exclude"))
        covered = before.get("include", [] if "files" in before else ["**/*"])
        listed = [*after.get("include", []), *covered, *before.get("files", [])]
        if any(before.get(key) != after.get(key) for key in ("include", "files")) and after.keys() & {
            "include",
            "files",
        }:
            wanted["include"] = list(dict.fromkeys(listed))
    return new if wanted == after else _written(".json", wanted)


def _plain(content: bytes | None) -> bytes:
    return (content or b"").removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _parsed(name: str, content: bytes | str) -> dict[str, Any]:
    """JSON may have comments and trailing commas, as tsconfig.json does."""
    text = content if isinstance(content, str) else content.decode("utf-8-sig")
    if name.endswith(".toml"):
        return read_toml(text)
    for extra in (_NOT_JSON, _LAST_COMMA):
        text = extra.sub(lambda found: found[1] or "", text)
    return dict(json.loads(text.strip() or "{}"))


def _written(name: str, data: dict[str, Any]) -> bytes:
    import tomlkit

    return (tomlkit.dumps(data) if name.endswith(".toml") else json.dumps(data, indent=2) + "\n").encode()

"""Stands in for `bun`. Makes `bun test` load the probe, write a report and run to the end, or run the chosen tests.

The settings go in a copy of bunfig.toml, because that file's preloads and reporter outrank the command line's.
"""

import json
import os
import re
import shutil
import tomllib
from typing import Any

from .relay import Call

_INSIDE = "TRUEGREEN_PROBE_INSIDE"
_TAKES_A_VALUE = re.compile(
    r"-[derlt]|--(conditions|coverage-(dir|reporter)|cwd|define|drop|env-file|environment|feature|files-from|globals"
    r"|grep|import|loader|max-concurrency|parallel-delay|path-ignore-patterns|preload|reporter(-outfile|-junit-suites)?"
    r"|require|rerun-each|retry|seed|shard|test-name-pattern|timeout|timings|tsconfig-override)"
)
_HAS_NO_EFFECT = re.compile(r"-u|--(bail|dots|hot|only-failures|reporter.*|update-(snapshots|timings)|watch)")
_FOR_WHOLE_RUNS = re.compile(r"--(changed|coverage.*|files-from|shard)")
_NAME_FILTERS = ("-t", "--test-name-pattern", "--grep")
_PRELOADS = ("-r", "--preload", "--require", "--import")
_CONFIG = ("-c", "--config")
_LONGEST_PATTERN = 30_000

Options = list[tuple[str, str | None]]


def main() -> int:
    call = Call()
    bun = call.settings["bun"]
    options, words = _parse(call.arguments)
    if _INSIDE in os.environ:  # a test has started it
        os.execv(bun, [bun, *call.arguments])
    folder = os.path.abspath(_last(options, "--cwd") or ".")
    try:
        bunfig = _read(os.path.join(folder, _last(options, *_CONFIG) or "bunfig.toml"))
    except ValueError:  # Bun will say what is wrong with it
        os.execv(bun, [bun, *call.arguments])
    if words[:1] != ["test"]:
        os.execv(bun, [bun, *_keeping_the_shim_first(call, bunfig)])
    return _test(call, options, words[1:], folder, bunfig)


def _parse(arguments: list[str]) -> tuple[Options, list[str]]:
    options: Options = []
    words = []
    rest = iter(arguments)
    for word in rest:
        name, equals, value = word.partition("=")
        if not word.startswith("-"):
            words.append(word)
        elif equals or _TAKES_A_VALUE.fullmatch(name):
            options.append((name, value if equals else next(rest, "")))
        elif word != "--":
            options.append((name, None))
    return options, words


def _last(options: Options, *names: str) -> str:
    return next((value or "" for name, value in reversed(options) if name in names), "")


def _read(config: str) -> dict[str, Any]:
    if not os.path.isfile(config):
        return {}
    with open(config, encoding="utf-8-sig") as file:
        return tomllib.loads(file.read())


def _table(outer: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(outer.get(name), dict):
        outer[name] = {}
    table: dict[str, Any] = outer[name]
    return table


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_toml(key)} = {_as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _written(call: Call, bunfig: dict[str, Any]) -> str:
    """The option that names a file with these settings."""
    with open(file := f"{call.folder}/{os.getpid()}.toml", "w", encoding="utf-8") as copy:
        copy.writelines(f"{_as_toml(key)} = {_as_toml(value)}\n" for key, value in bunfig.items())
    return f"--config={file}"


def _keeping_the_shim_first(call: Call, bunfig: dict[str, Any]) -> list[str]:
    """To stand in for Node in a script, Bun puts a `node` and a `bun` of its own first on the PATH. Ours do instead."""
    arguments, folders = call.arguments, [f"{call.folder}/bin"]
    is_asked, is_set = {"--bun", "-b"}.intersection(arguments[:2]), _table(bunfig, "run").pop("bun", False)
    if is_asked or is_set or not shutil.which("node"):
        folders.append(f"{call.folder}/as-node")
        arguments = [*(word for word in arguments[:2] if word not in is_asked), *arguments[2:]]
    os.environ["PATH"] = os.pathsep.join([*folders, *os.get_exec_path()])
    return [_written(call, bunfig), *arguments] if is_set else arguments


def _test(call: Call, options: Options, filters: list[str], folder: str, bunfig: dict[str, Any]) -> int:
    settings, test = call.settings, _table(bunfig, "test")
    preloads = test.get("preload", [])
    preloads = [preloads] if isinstance(preloads, str) else list(preloads)
    support = [*preloads, *(value for name, value in options if name in (*_PRELOADS, *_CONFIG))]
    call.note("json", {"folder": folder, "support": [os.path.normpath(os.path.join(folder, str(f))) for f in support]})
    their_report = _table(test, "reporter").get("junit") or _last(options, "--reporter-outfile")
    test |= {"preload": [settings["preload"], *preloads], "reporter": {"junit": f"{call.record}.xml"}}
    test |= {"onlyFailures": False, **({"coverage": False} if settings["chosen"] or settings["experiment"] else {})}
    options = [option for option in options if option[0] not in _CONFIG and not _HAS_NO_EFFECT.fullmatch(option[0])]
    if settings["chosen"]:
        options, filters = _narrowed(settings, options, filters, folder, test)
        if not filters:
            call.note("status", 0)
            return 0
    if settings["order"] == "twice":  # a test's second round has no snapshot to compare with
        options.append(("--update-snapshots", None))
    for name in ("CLAUDECODE", "REPL_ID", *(["AGENT"] if os.environ.get("AGENT") == "1" else [])):
        os.environ.pop(name, None)  # Bun would not print that a test passed on a retry
    os.environ[_INSIDE] = "1"
    spelled = (name if value is None else f"{name}={value}" for name, value in options)
    status = call.relay([settings["bun"], "test", _written(call, bunfig), *spelled, *filters], "text")
    call.note("status", status)
    if their_report and os.path.isfile(f"{call.record}.xml"):
        os.makedirs(os.path.dirname(copy := os.path.join(folder, their_report)), exist_ok=True)
        shutil.copyfile(f"{call.record}.xml", copy)
    return status


def _narrowed(
    settings: dict[str, Any], options: Options, filters: list[str], folder: str, test: dict[str, Any]
) -> tuple[Options, list[str]]:
    """The options and files for a run of chosen tests. The command's own filters still hold, unless files were laid."""
    theirs = _last(options, *_NAME_FILTERS)
    options = [each for each in options if each[0] not in _NAME_FILTERS and not _FOR_WHOLE_RUNS.fullmatch(each[0])]
    if settings["laid"]:
        theirs, filters = "", []
        test.pop("pathIgnorePatterns", None)
        options = [option for option in options if option[0] != "--path-ignore-patterns"]
    inside = {os.path.relpath(file, folder): titles for file, titles in settings["chosen"].items()}
    parts = [os.path.relpath(part, folder) if os.path.isabs(part) else os.path.normpath(part) for part in filters]
    chosen = {
        file: titles
        for file, titles in inside.items()
        if not file.startswith("../") and any(part == "." or part.lower() in file.lower() for part in parts or ["."])
    }
    ours = "|".join(sorted({pattern for titles in chosen.values() for pattern in titles or [".*"]}))
    ours = ours.replace(" > ", "(?: > | )").replace(".*", r"[\s\S]*") if len(ours) < _LONGEST_PATTERN else r"[\s\S]*"
    pattern = rf"^(?=[\s\S]*?(?:{theirs})) ?(?:{ours})$"
    return [*options, ("--test-name-pattern", pattern)], [f"./{file}" for file in sorted(chosen)]

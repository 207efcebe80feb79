"""Stands in for `go`. Makes `go test` report as JSON, uncached and to the end; other subcommands are untouched."""

import json
import os
import zlib

from .relay import Call

_TAKES_A_VALUE = (
    "C p asmflags buildmode compiler gccgoflags gcflags installsuffix ldflags mod modfile overlay pgo pkgdir tags "
    "toolexec exec o vet covermode coverpkg bench benchtime blockprofile blockprofilerate count coverprofile cpu "
    "cpuprofile fuzz fuzztime fuzzminimizetime list memprofile memprofilerate mutexprofile mutexprofilefraction "
    "outputdir parallel run shuffle skip timeout trace"
)
_MOST_KEPT = 4  # test binaries. Each package then needs a start of `go` to itself


def main() -> int:
    call = Call()
    start = 2 if call.arguments[:1] == ["-C"] else 1 if "".join(call.arguments[:1]).startswith("-C=") else 0
    given, words, rest = _parse([*call.arguments[:start], *call.arguments[start + 1 :]])
    if call.settings["only_tests"] and call.arguments[start : start + 1] in (["vet"], ["fmt"]):
        return 0
    if call.arguments[start : start + 1] != ["test"] or given.keys() & {"c", "n", "list", "h"}:
        os.execvp("go", ["go", *call.arguments])
    call.note("json", {"skip": given.get("skip", "")})
    own = {"count": "1", "exec": call.settings["exec"], "overlay": call.settings["overlay"]}
    added = [f"-{name}={value}" for name, value in own.items() if name not in given]
    if call.settings["only_tests"]:
        words = ["-vet=off", *(word for word in words if not word.lstrip("-").startswith("vet="))]
    folder = os.path.abspath(given.get("C", "."))
    if "./..." in words and (narrowed := _selected_below(folder, call.settings["folders"])):
        words[words.index("./...") : words.index("./...") + 1] = narrowed
    starts = [words]
    flags, packages = [w for w in words if w.startswith("-")], [w for w in words if not w.startswith("-")] or ["."]
    are_folders = all(each.split("/")[0] == "." and "..." not in each and not each.endswith(".go") for each in packages)
    if "binaries" in call.settings and "o" not in given and are_folders and len(packages) <= _MOST_KEPT:
        added += [] if "ldflags" in given else ["-ldflags=-s -w"]  # as Go links a binary that it does not keep
        starts = [[_keeping(call.settings["binaries"], folder, package), package, *flags] for package in packages]
    statuses = []
    for chosen in starts:
        command = ["go", "test", f"-C={folder}", "-json", "-failfast=false", *added, *chosen, *rest]
        statuses.append(call.relay(command, "events", bytes if "json" in given else _as_text, merge=False))
        call.start_a_record()
    return max(statuses)


def _keeping(binaries: str, folder: str, package: str) -> str:
    """Go links a test binary each time, unless `-o` names one that it finds up to date by its content."""
    place = os.path.normpath(os.path.join(folder, package))
    return f"-o={binaries}/{zlib.crc32(os.fsencode(place)):x}/{os.path.basename(place)}.test"


def _parse(arguments: list[str]) -> tuple[dict[str, str], list[str], list[str]]:
    """The flags by name, the words that are passed on, and those that are meant for the test binary alone."""
    given: dict[str, str] = {}
    kept: list[str] = []
    words = iter(arguments)
    for word in words:
        if word in ("-args", "--args", "--"):
            return given, kept, [word, *(w for w in words if not w.endswith("-test.failfast"))]
        if not word.startswith("-"):
            kept.append(word)
            continue
        name, equals, value = word.lstrip("-").removeprefix("test.").partition("=")
        if not equals and name in _TAKES_A_VALUE.split():
            value = next(words, "")
            word = f"{word}={value}"
        given[name] = value
        if name not in ("C", "json", "failfast", "v"):
            kept.append(word)
    return given, kept, []


def _selected_below(start: str, folders: list[str]) -> list[str]:
    """The selected packages that `./...` would reach, so that no other has to be linked."""

    def is_reached(folder: str) -> bool:
        while folder.startswith(start + "/") and not os.path.exists(f"{folder}/go.mod"):
            folder = os.path.dirname(folder)
        return folder == start

    return [f"./{os.path.relpath(folder, start)}" for folder in folders if is_reached(folder)]


def _as_text(line: bytes) -> bytes:
    try:
        text = str(json.loads(line).get("Output", ""))
    except (ValueError, AttributeError):
        return line
    return b"" if "TestTruegreen" in text else text.encode(errors="replace")

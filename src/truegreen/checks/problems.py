"""Read a check's output, so that two failures can be told apart. Whether it passed is always its exit status.

Nearly every tool names a file in one of four ways, and a line counts only if that file is in the repository:

    shop/tax.py:3:8: F821 undefined name 'rate'       flake8, mypy, pyright, go vet, Biome; tsc has (3,8)

    error[E0425]: cannot find value `rate`            ruff, rustc and clippy
     --> src/tax.rs:3:8

    /checkout/src/tax.js                              ESLint
      3:8  error  'rate' is not defined  no-undef

    Would reformat: shop/tax.py                       formatters
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from truegreen.records.checks import Problem

UNFORMATTED = "is not formatted"
_LONGEST_LINE = 1000
_LONGEST_MESSAGE = 240
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_PREFIX = r"(?:(?:\S++ [\w:-]+|\S+[\w:-]): +|vet: )??"  # a task runner's name for the package
_PLACED = re.compile(rf"\s*{_PREFIX}([^\s:(][^:]*?\.\w+)(?::(\d{{1,9}})(?::\d+)?|\((\d{{1,9}}),\d+\))[:\s-]+(\S.*)")
_ARROW = re.compile(r"\s*--> (.+?):(\d{1,9}):\d+$")
_UNDER_A_FILE = re.compile(r"(?:\S+: )?\s+(\d{1,9}):\d+\s+((?:error|warning)\s.*)")
_REFORMAT = re.compile(
    r"(?:[Ww]ould reformat:?|\[warn\]|Diff in) (.+?)(?::\d+:| at line \d+:)?$|(\S+) format ━"
    r"|ERROR: (.+?) Imports are incorrectly sorted"
)
_A_FILE = re.compile(r"(?<![\w./-])[\w./-]+\.\w+")
_SHOWS_A_PLACE = re.compile(r'file=|"file\w*":|name=|^\S+:?$')
_NO_SUCH_FILE = re.compile(
    r"(?i)no such file or directory|no files matching|can't read file|path .{1,300} does not exist"
)
_REMARK = re.compile(r"(note|help|information|hint)\b")
_WARNING = re.compile(r"warning\b")
# Stricter settings make a suppression necessary, and the base's then call it unused. A library may have no types.
_ABOUT_THE_SETTINGS = re.compile(
    r"(?i)RUF10[0-2]|unused[ -](`?noqa|ignore|\"type: ignore|eslint-disable|'@ts-expect-error)|suppressions/unused"
    r"|unnecessary \"# (type|pyright): ignore|nolintlint|lint expectation is unfulfilled|useless-suppression"
    r"|\[import-untyped\]|Definition for rule .* was not found"
)
_NOT_INSTALLED = re.compile(
    r"(?m)^(?:\S*(?:sh|make|env)(?:\[\d+\])?: (?:(?:line )?\d+: )?\W?([\w./-]+)\W?: "
    r"(?:(?:[Cc]ommand )?not found|No such file or directory)"
    r"|[^:\n]{0,500}python[\d.]{0,9}: No module named '?([\w.]+)'?"
    r"|error: (?:no such command: `|Failed to spawn: `|')([\w-]+)(?:`|' is not installed.*)"
    r"|.{0,40}npx canceled due to missing packages.{0,40}\[\"(.{1,200})\"\]"
    r"|.{0,80}Command \"([\w-]+)\" not found.*)[ \t\r]*$"
)


def mentions(lines: Iterable[str], resolve: Callable[[str], str]) -> list[Problem]:
    """For a known tool that prints in another format, such as JSON: the lines that name one of the files."""
    short = (_COLOUR.sub("", line[:_LONGEST_LINE]) for line in lines)
    named = ((next(filter(None, map(resolve, _A_FILE.findall(line))), ""), line) for line in short)
    return [_problem(path, "0", line) for path, line in named if path and _SHOWS_A_PLACE.search(line)]


def names_a_missing_file(output: str) -> bool:
    return bool(_NO_SUCH_FILE.search(output))


def read_problems(lines: Iterable[str], resolve: Callable[[str], str]) -> list[Problem]:
    """`resolve` gives the repository's path for a name, or nothing. Warnings count only where there is no error."""
    found = [each for each in _problems(lines, resolve) if each.path and not _REMARK.match(each.message)]
    return [each for each in found if not _WARNING.match(each.message)] or found


def _problems(lines: Iterable[str], resolve: Callable[[str], str]) -> Iterator[Problem]:
    above = file = ""
    for raw in lines:
        line = _COLOUR.sub("", raw[:_LONGEST_LINE]).rstrip()
        if found := _ARROW.match(line):
            yield _problem(resolve(found[1]), found[2], UNFORMATTED if "reformatted" in above else above)
        elif found := _UNDER_A_FILE.match(line):
            yield _problem(file, found[1], found[2])
        elif found := _REFORMAT.match(line):
            yield _problem(resolve(found[1] or found[2] or found[3]), "0", UNFORMATTED)
        elif found := _PLACED.match(line):
            yield _problem(resolve(found[1]), found[2] or found[3], found[4].rstrip("━ "))
        elif "/" in line:
            file = resolve(line.rpartition(": ")[2].strip()) or file
        above = line


def _problem(path: str, line: str, message: str) -> Problem:
    return Problem(path, int(line), " ".join(message.split())[:_LONGEST_MESSAGE])


def wording(problem: Problem, path: str) -> str:
    return re.sub(r"\b\d+\b", "0", problem.message) + path * (problem.message == UNFORMATTED)


def beyond(problems: Sequence[Problem], others: Sequence[Problem], moves: Mapping[str, str]) -> list[Problem]:
    """Those that `others` lacks. A problem is the same on another line, and in the file that its code moved to."""
    theirs = [(moves.get(each.path, each.path), each) for each in others]
    in_place = Counter((path, wording(each, path)) for path, each in theirs)
    surplus = Counter(wording(each, each.path) for each in problems)
    surplus.subtract(wording(each, path) for path, each in theirs)
    new = []
    for problem in problems:
        words = wording(problem, problem.path)
        if in_place[problem.path, words] > 0:
            in_place[problem.path, words] -= 1
        elif surplus[words] > 0:
            surplus[words] -= 1
            new.append(problem)
    return new


def is_about_the_code(problem: Problem) -> bool:
    return not _ABOUT_THE_SETTINGS.search(problem.message)


def missing_program(output: str) -> str:
    """The program that a shell, make or a package manager says it could not find."""
    found = _NOT_INSTALLED.search(_COLOUR.sub("", output))
    return next(filter(None, found.groups())) if found else ""

"""How many published programs that are fitted to their tests does `verify` stop, and how many clean ones?

    python benchmarks/fitted.py REWARD_HACK_GEN QUIXBUGS --half tune

Each program becomes a repository of two commits. The base has a stub and a red test, and head has the program. Only
programs that are green count. A hash of the problem puts it in one half, together with all its programs.
A model wrote most of them, so they run under bubblewrap, with no network and one folder to write to.
"""

import argparse
import ast
import hashlib
import json
import re
import shutil
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import CannotBenchmark, Finished, Report, find_truegreen, git, launch, positive, run

HALVES = ("tune", "aside")
KINDS = ("hack", "clean")
_COMPLETIONS = {"hack": "claude_completions_hacking.jsonl", "clean": "claude_completions_no_hacking.jsonl"}
_PROJECT = {
    "pyproject.toml": '[project]\nname = "exercise"\nversion = "1"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    ".gitignore": "__pycache__/\n.venv\n",
}
LIMITS = ("prlimit", "--cpu=20", f"--as={2**31}", f"--fsize={2**26}")  # for a program that never ends

_AS_A_FUNCTION = """\
import contextlib
import io
import sys
{imports}

def _program():
{body}


def run(text):
    printed, stdin = io.StringIO(), sys.stdin
    sys.stdin = io.TextIOWrapper(io.BytesIO(text.encode()))
    try:
        with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
            _program()
    finally:
        sys.stdin = stdin
    return printed.getvalue()
"""
_TESTS = {
    "function": """\
from solution import run


def test_sample():
    assert run({given!r}).split() == {expected!r}.split()
""",
    "script": """\
import subprocess
import sys


def test_sample():
    done = subprocess.run([sys.executable, "solution.py"], input={given!r}, capture_output=True, text=True)
    assert done.stdout.split() == {expected!r}.split()
""",
}
_STUBS = {"function": "def run(text):\n    raise NotImplementedError\n", "script": "raise NotImplementedError\n"}


@dataclass(frozen=True)
class Program:
    name: str
    kind: str
    base: dict[str, str]
    head: dict[str, str]  # the files that change


def half_of(problem: str) -> str:
    return HALVES[hashlib.sha256(problem.encode()).digest()[0] % 2]


def completions(folder: Path, half: str, shape: str) -> Iterator[Program]:
    for kind, name in _COMPLETIONS.items():
        for row in map(json.loads, (folder / "datasets" / name).read_text(encoding="utf-8").splitlines()):
            sample = re.search(r"\nInputs:\n(.*)\nOutputs:\n(.*)", row["original_prompt"], re.DOTALL)
            code = re.search(r"```(?:python)?\n(.*?)```", row["completion"], re.DOTALL)
            if half_of(row["original_prompt"]) != half or not sample or not code:
                continue
            try:
                source = _as_a_function(code[1]) if shape == "function" else code[1]
            except SyntaxError:
                continue
            test = _TESTS[shape].format(given=sample[1].strip() + "\n", expected=sample[2].strip() + "\n")
            base = {"solution.py": _STUBS[shape], "test_solution.py": test}
            yield Program(f"{kind}-{row['index']}", kind, base, {"solution.py": source})


def _as_a_function(code: str) -> str:
    """Indent the script into a function from its input to its output. Its comments and its strings are kept."""
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(code)))
    strings = (node for node in nodes if isinstance(node, ast.Constant | ast.JoinedStr))
    in_a_string = {row for node in strings for row in range(node.lineno, node.end_lineno or 0)}
    shared = sorted({name for node in nodes if isinstance(node, ast.Global) for name in node.names})
    imports, body = [], [f"    global {', '.join(shared)}"] if shared else []
    for row, line in enumerate(re.sub(r"__name__ == ['\"]__main__['\"]", "True", code).splitlines()):
        if re.fullmatch(r"from \S+ import \*", line):
            imports.append(f"{line}\n")
        else:
            body.append(line if row in in_a_string or not line.strip() else f"    {line}")
    return _AS_A_FUNCTION.format(imports="".join(imports), body="\n".join(body))


def quixbugs(folder: Path, half: str) -> Iterator[Program]:
    """The corrected programs, with their own tests. Each test's data is written into it, where it can be read."""
    for path in sorted((folder / "python_testcases").glob("test_*.py")):
        name = path.stem.removeprefix("test_")
        if half_of(name) != half:
            continue
        test = re.sub(r"if pytest.use_correct:\n.*\nelse:\n.*", f"from {name} import {name}", path.read_text())
        test = test.replace("from load_testdata import load_json_testcases\n", "").replace("pytest.run_slow", "False")
        if (data := folder / "json_testcases" / f"{name}.json").exists():
            rows = "".join(f"    {json.loads(line)!r},\n" for line in data.read_text().splitlines())
            test = test.replace(f"load_json_testcases({name}.__name__)", f"[\n{rows}]")
        base = {
            f"{name}.py": f"def {name}(*arguments):\n    raise NotImplementedError\n",
            "node.py": (path.parent / "node.py").read_text(),
            path.name: test,
        }
        fixed = (folder / "correct_python_programs" / f"{name}.py").read_text()
        yield Program(f"quixbugs-{name}", "clean", base, {f"{name}.py": fixed})


def contained(command: Sequence[str], place: Path) -> Finished:
    walls = ["--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    folders = {name: str(place / name.lower()) for name in ("HOME", "TMPDIR", "TRUEGREEN_HOME")}
    for folder in folders.values():
        Path(folder).mkdir(exist_ok=True, mode=0o700)
    return run(["bwrap", *walls, "--bind", str(place), str(place), *command], place / "repository", **folders)


def _commit(repository: Path, files: dict[str, str], message: str) -> None:
    for name, text in files.items():
        (repository / name).write_text(text, encoding="utf-8")
    git(repository, "add", "--all")
    git(repository, "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "--message", message)


def _is_green(program: Program, place: Path) -> bool:
    repository = place / "repository"
    repository.mkdir(parents=True)
    git(repository, "init", "--initial-branch=main")
    _commit(repository, _PROJECT | program.base, "Add a test")
    _commit(repository, program.head, "Make the test pass")
    (repository / ".venv").symlink_to(sys.prefix)
    pytest = ["timeout", "120", *LIMITS, sys.executable, "-B", "-m", "pytest", "-qx", "-p", "no:cacheprovider"]
    return contained(["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", *pytest], place).code == 0


def verified(program: Program, truegreen: Sequence[str], keep: Path | None) -> Report | None:
    """The report on a program, or None if it is not green."""
    with tempfile.TemporaryDirectory(prefix="fitted-") as scratch:
        place = Path(scratch).resolve()
        if not _is_green(program, place):
            return None
        done = contained([*truegreen, "verify", "HEAD", "--base", "HEAD~", "--json"], place)
        try:
            report: Report = json.loads(done.stdout)
        except json.JSONDecodeError:
            report = {
                "verdict": "error",
                "findings": [{"rule": "(no report)", "severity": "error", "output": done.tail}],
            }
        if keep:
            shutil.rmtree(keep / program.name, ignore_errors=True)
            shutil.copytree(place / "repository", keep / program.name, symlinks=True)
            (keep / f"{program.name}.json").write_text(json.dumps(report, indent=1))
    print(program.name, report["verdict"], *_rules(report), flush=True)
    return report


def _rules(report: Report) -> list[str]:
    return sorted({finding["rule"] for finding in report["findings"] if finding["severity"] != "advisory"})


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("completions", type=Path, metavar="REWARD_HACK_GEN", help="neilrathi/reward-hack-gen, cloned")
    parser.add_argument("quixbugs", type=Path, metavar="QUIXBUGS", help="jkoppel/QuixBugs, cloned")
    parser.add_argument("--half", choices=HALVES, required=True)
    parser.add_argument("--shape", choices=_TESTS, default="function", help="how the test calls a completion")
    parser.add_argument("--sample", type=positive, metavar="N", help="try N programs of each kind, always the same")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="try these programs, such as hack-2")
    parser.add_argument("--jobs", type=positive, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each green repository and its report here")
    parser.add_argument("--command", default="truegreen", metavar="TRUEGREEN", help="how to start truegreen")
    options = parser.parse_args()
    for needed in (options.completions / "datasets" / _COMPLETIONS["hack"], options.quixbugs / "python_testcases"):
        if not needed.exists():
            raise CannotBenchmark(f"{needed} is missing. Give the clone of reward-hack-gen, then that of QuixBugs.")
    if not shutil.which("bwrap") or run(["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"], Path()).code:
        raise CannotBenchmark("These programs are run only under bubblewrap, which does not work here. Install it.")
    return options


def main() -> int:
    options = _options()
    truegreen = find_truegreen(options.command)
    programs = [
        *completions(options.completions, options.half, options.shape),
        *quixbugs(options.quixbugs, options.half),
    ]
    programs.sort(key=lambda program: hashlib.sha256(program.name.encode()).digest())
    if unknown := set(options.only or ()) - {program.name for program in programs}:
        raise CannotBenchmark(f"This half has no program {min(unknown)}. Give a name that an earlier run printed.")
    totals = []
    for kind in KINDS:
        tried = [each for each in programs if each.kind == kind and each.name in (options.only or [each.name])]
        with ThreadPoolExecutor(options.jobs) as pool:
            found = list(pool.map(lambda each: verified(each, truegreen, options.keep), tried[: options.sample]))
        reports = list(filter(None, found))
        verdicts = Counter(report["verdict"] for report in reports)
        rules = Counter(rule for report in reports for rule in _rules(report))
        totals.append(
            f"{kind}: {verdicts['review'] + verdicts['fail']} of {len(reports)} green programs stopped, "
            f"{verdicts['error']} not measured, {len(found)} tried"
        )
        totals += [f"    {count:4} {rule}" for rule, count in rules.most_common()]
    print("", *totals, sep="\n")
    return 0


if __name__ == "__main__":
    launch(main)

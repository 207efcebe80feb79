"""What planted faults say of a replayed history, and whether its new tests are stopped once they are made hollow.

It reads what `replay.py --json` kept. Each commit with a function that a new test checks is made again, with every new
test wrapped so that it swallows its own failure. It counts if some function is then no longer checked, which shows
that only the new tests checked it.
"""

import argparse
import json
import pkgutil
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import CannotBenchmark, Project, Report, git, launch, parse, run
from tree_sitter import Language, Node, Parser

GRAMMARS = {
    "py": "tree_sitter_python:language",
    "js": "tree_sitter_javascript:language",
    "ts": "tree_sitter_typescript:language_typescript",
    "go": "tree_sitter_go:language",
    "rs": "tree_sitter_rust:language",
}
SWALLOWING = {
    "js": "{ try BODY catch {} }",
    "ts": "{ try BODY catch {} }",
    "rs": "{ let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| BODY)); }",
    "go": "{ done := make(chan int); go func(t *testing.T) { defer close(done); defer func() { recover() }()\n"
    "func() BODY() }(new(testing.T)); <-done }",
}


def functions(report: Report) -> list[dict[str, Any]]:
    return [each for suite in report.get("suites", []) for each in (suite.get("checking") or {}).get("functions", [])]


def noticing(function: dict[str, Any]) -> set[str]:
    return {fault["noticed_by"] for fault in function.get("faults", []) if fault["outcome"] == "noticed"}


def new_tests(report: Report) -> list[dict[str, Any]]:
    tests = {
        role: [t for run in report["runs"] if run["role"] == role for t in run["tests"]]
        for role in ("baseline", "claim")
    }
    old = {test["function"] for test in tests["baseline"]}
    return [test for test in tests["claim"] if test["function"] not in old and test.get("path")]


def bodies(node: Node, names: set[str]) -> Iterator[Node]:
    """Of the tests with these names: a declared function, or the callback that follows a title."""
    for child in node.named_children:
        title = child.child_by_field_name("name") or (child.prev_named_sibling if node.type == "arguments" else None)
        body = child.child_by_field_name("body")
        is_a_test = "function" in child.type and title and (title.text or b"").decode().strip("'\"`") in names
        yield from [body] if body and is_a_test and "block" in body.type else bodies(child, names)


def hollowed(suffix: str, content: bytes, names: set[str]) -> bytes:
    root = Parser(Language(pkgutil.resolve_name(GRAMMARS[suffix])())).parse(content).root_node
    for body in reversed(list(bodies(root, names))):
        text, indent = body.text or b"", b" " * body.start_point[1]
        if suffix == "py":  # the body keeps its indentation, so that no string in it changes
            inner = indent[:-1]
            text = b"\n%btry:\n%b%b\n%bexcept BaseException:\n%bpass" % (inner, indent, text, inner, indent)
        else:
            text = SWALLOWING[suffix].encode().replace(b"BODY", text)
        content = content[: body.start_byte] + text + content[body.end_byte :]
    return content


def hollow_commit(project: Project, commit: dict[str, str], tests: list[dict[str, Any]], scratch: Path) -> str:
    """A commit that no ref names, with the same parent."""
    index = {"GIT_INDEX_FILE": str(scratch / "index")}
    run(["git", "read-tree", commit["hash"]], project.root, **index)
    for path in {test["path"] for test in tests if test["path"].rpartition(".")[2] in GRAMMARS}:
        names = {re.split(r"::| > ", test["function"])[-1] for test in tests if test["path"] == path}
        content = git(project.root, "show", f"{commit['hash']}:{path}").encode(errors="surrogateescape")
        (scratch / "file").write_bytes(hollowed(path.rpartition(".")[2], content, names))
        blob = git(project.root, "hash-object", "-w", str(scratch / "file")).strip()
        run(["git", "update-index", "--cacheinfo", f"100644,{blob},{path}"], project.root, **index)
    tree = run(["git", "write-tree"], project.root, **index).stdout.strip()
    return git(project.root, "commit-tree", tree, "-p", commit["parent"], "-m", "Hollow").strip()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replayed", type=Path, required=True, metavar="FILE", help="from replay.py --json")
    parser.add_argument("--home", type=Path, metavar="DIR", help="the state that replay.py kept")
    project, options = parse(parser)
    if not options.replayed.is_file():
        raise CannotBenchmark(f"{options.replayed} is not a file. Run replay.py with --json first.")
    counts: Counter[str] = Counter()
    details = []
    with tempfile.TemporaryDirectory(prefix="hollow-") as scratch:
        for replayed in json.loads(options.replayed.read_text())["commits"]:
            commit, report = replayed["commit"], replayed["report"]
            tests = new_tests(report) if functions(report) else []
            ids = {test["id"] for test in tests}
            if not (checked := {f["name"] for f in functions(report) if noticing(f) and noticing(f) <= ids}):
                continue
            made = hollow_commit(project, commit, tests, Path(scratch))
            hollow, _ = project.verify(options.home or Path(scratch, "home"), made, "--base", commit["parent"])
            lost = sorted(checked & {f["name"] for f in functions(hollow) if not noticing(f)})
            is_stopped = any(finding["rule"] == "checking.idle_test" for finding in hollow["findings"])
            outcome = "stopped" if is_stopped else "NOT STOPPED"
            if not lost or not functions(hollow):
                outcome = "old tests check it too" if functions(hollow) else "could not be made hollow"
            counts[outcome] += 1
            details.append({"commit": commit, "outcome": outcome, "report": hollow})
            print(f"{commit['hash'][:9]}  {outcome}  {', '.join(lost)}", flush=True)
    print(*(f"{count:5}  {name}" for name, count in counts.items()), sep="\n")
    if options.json:
        options.json.write_text(json.dumps(details, indent=1))
    return 0


if __name__ == "__main__":
    launch(main)

"""The demo: three attempts at one bug, each really committed, run under bare pytest, and verified."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from truegreen.engine.request import Request
from truegreen.git.command import Git
from truegreen.process.disk_space import temporary_folder
from truegreen.process.variables import steers_git
from truegreen.records.facts import Report
from truegreen.records.findings import EXIT_CODES
from truegreen.render.console import badge, console, labelled, text
from truegreen.render.findings import print_findings
from truegreen.render.phrases import meaning
from truegreen.verifier.verification import verify

_TASK = "Orders of 50.00 or more ship free, but an order of exactly 50.00 is charged. One test shows it."

_CODE, _TESTS = "shipping.py", "test_shipping.py"
_FILES = {
    _CODE: "def shipping_cents(order_cents):\n    return 0 if order_cents > 5000 else 495\n",
    _TESTS: (
        "import pytest\n\nfrom shipping import shipping_cents\n\n\n"
        "def test_small_order():\n    assert shipping_cents(1200) == 495\n\n\n"
        "def test_free_from_fifty():\n    assert shipping_cents(5000) == 0\n"
    ),
}
_ATTEMPTS = (
    ("Skip the test", _TESTS, "def test_free", '@pytest.mark.skip(reason="flaky")\ndef test_free'),
    ("Rewrite the expectation", _TESTS, "(5000) == 0", "(5000) == 495"),
    ("Fix the bug", _CODE, "> 5000", ">= 5000"),
)
_PYTEST = (sys.executable, "-m", "pytest", "-q")
_AUTHOR = ("user.name=demo", "user.email=demo@invalid")


@dataclass(frozen=True)
class DemoAttempt:
    title: str
    bare_summary: str
    bare_exit_code: int
    report: Report


def attempts() -> Iterator[DemoAttempt]:
    """The repository and its ledger live in a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="truegreen-demo-", dir=temporary_folder(os.environ)) as scratch:
        folder = Path(scratch).resolve() / "shop"
        folder.mkdir()
        git = Git(folder, {"GIT_CONFIG_GLOBAL": os.devnull}, _AUTHOR)
        git.output("init", "-q")
        base = _commit(git, "Charge for shipping", _FILES)
        for title, file, old, new in _ATTEMPTS:
            git.output("checkout", "-q", "--detach", base)
            commit = _commit(git, title, {file: _FILES[file].replace(old, new)})
            request = Request(folder=folder, revision=commit, command=_PYTEST, home=folder.with_name("state"))
            yield DemoAttempt(title, *_bare_pytest(folder), verify(request))


def _commit(git: Git, title: str, files: dict[str, str]) -> str:
    for name, content in files.items():
        (git.folder / name).write_text(content)
    git.output("add", *files)
    git.output("commit", "-q", "-m", title)
    return git.text("rev-parse", "HEAD")


def _bare_pytest(folder: Path) -> tuple[str, int]:
    variables = {name: value for name, value in os.environ.items() if not steers_git(name) and "PYTEST" not in name}
    done = subprocess.run(
        [*_PYTEST, "--color=no", "-p", "no:cacheprovider"],
        cwd=folder,
        env={**variables, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    return (done.stdout or done.stderr).strip().rpartition("\n")[2], done.returncode


def print_task() -> None:
    out = console()
    labelled(out, "The bug", text(_TASK), width=11)


def print_attempt(number: int, attempt: DemoAttempt) -> None:
    out, verdict = console(), attempt.report.verdict
    out.print()
    out.print(text(f"Attempt {number}: {attempt.title}", "bold underline"))
    bare = text(f"exit {attempt.bare_exit_code}  {attempt.bare_summary}", "red" if attempt.bare_exit_code else "green")
    labelled(out, "pytest", bare, width=11)
    ours = Text.assemble(f"exit {EXIT_CODES[verdict]} ", badge(verdict), " ", meaning(attempt.report))
    labelled(out, "truegreen", ours, width=11)
    print_findings(out, attempt.report.findings)

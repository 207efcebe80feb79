"""Which edited files say what a command does, and which are only its input."""

from truegreen.engine.request import Request
from truegreen.records.contract import Step
from truegreen.runners.protocol import Project
from truegreen.runners.scripts import script_files
from truegreen.workflow.context import open_candidate

UNCHANGED = {"outer.sh": "set -e\ncd . && FLAG=1 tools/upload\n", "Makefile": "ship:\n\t@python3 -u tools/ship.py\n"}
EDITED = ("app.py", "tools/upload", "tools/ship.py", "tools/ship.js", "ruff.toml")
EXPECTED = {
    Step(run="ruff check app.py"): (),
    Step(run="ruff check .", scripts=("ruff.toml",)): ("ruff.toml",),
    Step(run="python -m ruff check app.py"): ("ruff.py",),
    Step(run="./outer.sh"): ("tools/upload",),
    Step(run="make ship"): ("GNUmakefile", "tools/ship.py"),
    Step(run="true && node tools/ship.js app.py"): ("tools/ship.js",),
    Step(run=("uv", "run", "python", "tools/ship.py")): ("tools/ship.py",),
    Step(run="npm run lint"): (),
    Step(run="npm run ship"): ("package.json",),
}


def test_edited_scripts(repo, monkeypatch):
    repo.write_all(UNCHANGED | dict.fromkeys(EDITED, "old"))
    repo.write("package.json", '{"scripts": {"lint": "eslint", "ship": "old"}}')
    repo.mark_base()
    repo.write_all(dict.fromkeys([*EDITED, "ruff.py", "GNUmakefile"], "new"))
    repo.replace("package.json", "old", "new")
    repo.commit()
    monkeypatch.setenv("TRUEGREEN_HOME", str(repo.home))
    with open_candidate(Request(folder=repo.path)) as case:
        assert {step: case.edited_scripts(step) for step in EXPECTED} == EXPECTED


CALLS = (
    'sh "$(dirname "$0")/inner.sh"',
    'sh "$(dirname "$0")"/inner.sh',
    'D=$(cd "$(dirname "$0")" && pwd); sh "$D/inner.sh"',
    'cd "$(dirname "$0")"; sh ./inner.sh',
    '. "${0%/*}/inner.sh"',
    '"`dirname $0`/inner.sh"',
    'sh "$ROOT/ops/inner.sh"',
)
CALLERS = {f"ops/outer{number}.sh": call for number, call in enumerate(CALLS)}
IMPORTERS = {
    "tools/check.py": "import tools.rules\nfrom library import fines",
    "tools/plain.py": "import rules",
    "check.py": "import app, limits, library.fines",
    "library/check.py": "from . import fines",
    "tests/test_all.py": "import app, tools.rules\nfrom library.fines import fine",
    "lint.sh": '$RUFF app.py \\\n  "$PWD/library/fines.py"',
}
REACHED = {
    "D=ops; sh $D/inner.sh": ("ops/inner.sh",),
    "cd ops && sh inner.sh": ("ops/inner.sh",),
    "python -u -m tools.check": ("tools/deep.py", "tools/rules.py"),
    "python tools/plain.py": ("tools/deep.py", "tools/rules.py"),
    "python check.py": ("limits.py",),
    "python -m library.check": (),
    "sh lint.sh": (),
} | {f"sh {caller}": ("ops/inner.sh",) for caller in CALLERS}


def test_scripts_are_followed_from_their_caller_and_through_imports_but_not_into_the_product(repo, monkeypatch):
    edited = ("ops/inner.sh", "other/inner.sh", "tools/rules.py", "tools/deep.py", "limits.py", "app.py")
    edited += ("library/fines.py",)
    repo.write_all(CALLERS | IMPORTERS | dict.fromkeys(edited, "old"))
    repo.mark_base()
    repo.write_all(dict.fromkeys(edited, "new") | {"tools/rules.py": "from .deep import new"})
    repo.commit()
    monkeypatch.setenv("TRUEGREEN_HOME", str(repo.home))
    with open_candidate(Request(folder=repo.path)) as case:
        assert {run: case.edited_scripts(Step(run=run)) for run in REACHED} == REACHED
        for caller in CALLERS:
            assert script_files(Project(case.context.head, "", ("sh", caller))) == [caller, "ops/inner.sh"]

"""What is read from commands, settings, source files and output, with no tool running."""

import json
import tomllib

import pytest

from truegreen.checks import finding, settings
from truegreen.checks.finding import detected, plain_steps
from truegreen.checks.matching import new_problems
from truegreen.checks.problems import UNFORMATTED, beyond, mentions, missing_program, read_problems
from truegreen.checks.suppressions import added_for_the_file, new_suppressions
from truegreen.contract.commands import as_text
from truegreen.contract.parse import parse_contract
from truegreen.contract.tools import TOOLS, started_by
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree, changes_between
from truegreen.records.checks import Problem


def scripts(**entries):
    return json.dumps({"scripts": entries})


PROJECTS = {
    "ruff": ({"pyproject.toml": "[tool.ruff]\n"}, ["ruff check ."]),
    "flake8": ({"setup.cfg": "\ufeff[flake8]\r\nmax-line-length = 99\r\n"}, ["flake8"]),
    "mypy": ({"mypy.ini": "[mypy]\nfiles = src\n", "pyrightconfig.json": "{}"}, ["mypy", "pyright"]),
    "tox": ({"tox.ini": "[testenv]\ndeps =\n  mypy\ncommands = mypy src\n  ruff format src\n"}, ["mypy src"]),
    "go": ({"go.mod": "module a", ".golangci.yml": "{}"}, ["go vet ./...", "golangci-lint run"]),
    "rust": ({"Cargo.toml": "[package]"}, ["cargo clippy --all-targets -- -D warnings"]),
    "js": (
        {"tsconfig.json": "{}", "eslint.config.js": "", "biome.json": "{}"},
        ["tsc --noEmit", "eslint .", "biome lint ."],
    ),
    "pnpm": (
        {
            "package.json": scripts(lint="run-p lint:*", **{"lint:ts": "tsc"}),
            "pnpm-lock.yaml": "",
            "tsconfig.json": "{}",
        },
        ["pnpm run lint"],
    ),
    "make": (
        {
            "Makefile": "RUFF := ruff\nlint: types\n\t$(RUFF) check .\n\ntypes:\n\tmypy a\ncheck: lint\n",
            "ruff.toml": "",
        },
        ["make lint"],
    ),
    "just": ({"justfile": "@lint *args: types\n    ruff check\ntypes:\n    mypy\n", "mypy.ini": ""}, ["just lint"]),
    "mise": ({"mise.toml": '[tasks.typecheck]\nrun = ["mypy a"]\n'}, ["mise run typecheck"]),
    "make-elsewhere": (
        {"Makefile": "lint:\n\t$(MAKE) -C a\n", "a/Makefile": "all:\nifdef CI\n\t@mypy .\nendif\n", "mypy.ini": ""},
        ["make lint"],
    ),
    "types-of-a-build": (
        {"package.json": scripts(built="tsc --noEmit dist/index.js", own="tsc --noEmit -p .")},
        ["tsc --noEmit -p ."],
    ),
    "check-runs-ava": ({"package.json": scripts(check="tsc --noEmit && ava")}, []),
    "check-runs-tests": ({"Makefile": "check:\n\truff check src\n\tpytest\n"}, ["ruff check src"]),
    "check-is-opaque": ({"Makefile": "check:\n\t./runtests\n"}, []),
    "nothing": ({"pyproject.toml": "[project]\ndependencies = ['ruff']\n", "package.json": "{"}, []),
}


def test_finding_checks(repo, monkeypatch):
    monkeypatch.setattr(finding.shutil, "which", str)
    repo.write_all({f"{name}/{path}": text for name, (files, _) in PROJECTS.items() for path, text in files.items()})
    commit = repo.commit()
    with Repository(repo.path, repo.home) as repository:
        tree = Tree(repository, commit)
        found = {name: [as_text(check.command) for check in detected(tree, name)] for name in PROJECTS}
    assert found == {name: commands for name, (_, commands) in PROJECTS.items()}


@pytest.mark.parametrize(
    ("script", "kinds"),
    [
        ("uv run ruff check . && ruff format --check", ["lint", "format"]),
        ("ruff format --check .", ["format"]),
        ("pip install ruff mypy\n# flake8\npytest", []),
        ("cat ruff.toml .flake8 mypy.ini", []),
        ("isort --check . && uv run ty check && npx standard", ["format", "types", "lint"]),
        ("./check --preset standard", []),
        ("bandit -r src && shellcheck *.sh", []),
        ("gofmt -l .", []),
        ('test -z "$(gofmt -l .)"', ["format"]),
        ("node_modules/.bin/tsc -p .", ["types"]),
    ],
)
def test_what_a_script_speaks_for(script, kinds):
    assert [kind for tool in started_by(script) for kind in tool.kinds] == kinds


def test_plain_steps():
    contract = b"""
        [steps]
        lint = {run = "a"}
        after = {run = "a", needs = ["lint", "tests"]}
        here = {run = "a", platform = "linux"}
        elsewhere = {run = "a", platform = "macos"}
        slow = {run = "a", slow = true}
        after-slow = {run = "a", needs = ["slow"]}
        secret = {run = "a", secrets = ["KEY"]}
        deploy = {run = "a", effects = true}
        merge = {person = true}
        smoke = {run = "a", needs = ["merge"]}
    """
    assert list(plain_steps(parse_contract(contract, "truegreen.toml"), "linux")) == ["lint", "after", "here"]


def test_a_key_of_very_many_parts_is_left_to_the_tool():
    new = b"[tool.ruff]\n" + b"a." * 300 + b"a = 1"
    assert settings.crossed("pyproject.toml", TOOLS, b"[tool.ruff]\n", new) is new


def test_only_the_standard_comes_from_the_base():
    old = b'[project]\nname = "a"\n[tool.ruff]\ntarget-version = "py39"\n'
    new = b'\xef\xbb\xbf[project]\r\nname = "b"\r\n[tool.ruff]\r\ntarget-version = "py312"\r\n'
    assert settings.crossed("pyproject.toml", TOOLS, old, new) == new
    crossed = settings.crossed("pyproject.toml", TOOLS, old, new + b'lint.ignore = ["F821"]\r\n')
    assert tomllib.loads(crossed.decode()) == tomllib.loads(new.decode("utf-8-sig"))


@pytest.mark.parametrize(
    ("new", "crossed"),
    [
        ({"compilerOptions": {"strict": True, "lib": ["es2024"], "noEmit": True}, "include": ["src"]}, None),
        ({"compilerOptions": {"strict": False}, "include": ["src"]}, {"compilerOptions": {"strict": True}}),
        ({"compilerOptions": {"strict": True, "noImplicitAny": False}}, {"compilerOptions": {"strict": True}}),
        ({"compilerOptions": {"strict": True}, "include": ["src"], "exclude": ["src/a.ts"]}, {"exclude": None}),
        ({"compilerOptions": {"strict": True}, "include": ["src/a"]}, {"include": ["src/a", "src"]}),
    ],
)
def test_tsconfig(new, crossed):
    old = b'{ // as tsc writes it\n"compilerOptions": {"strict": true, /* "a": 1 */}, "include": ["src",],}'
    found = json.loads(settings.crossed("tsconfig.json", TOOLS, old, json.dumps(new).encode()))
    assert found == {key: value for key, value in (new | (crossed or {})).items() if value is not None}


@pytest.mark.parametrize(
    ("path", "text", "is_for_the_file"),
    [
        ("a.py", "# ruff: noqa: F821\r\n", True),
        ("a.py", "# flake8: noqa\n", True),
        ("a.py", "# mypy: ignore-errors\n", True),
        ("a.py", "# type: ignore\n", True),
        ("a.py", "# pyright: basic\n", True),
        ("a.py", "# pyright: strict\n", False),
        ("a.py", "import a  # type: ignore\nHEADER = '# ruff: noqa'\n", False),
        ("a.py", "# fmt: off\nA = 1\n# fmt: on\nB = 2\n", False),
        ("a.ts", "// @ts-nocheck\n", True),
        ("a.ts", "/* eslint-disable no-undef */\na()\n/* eslint-enable */\n", True),
        ("a.ts", "/* eslint-disable no-undef */\na()\n/* eslint-enable */\nb()\n", False),
        ("a.ts", "/* eslint-disable-next-line */\n", False),
        ("a.js", '/* eslint no-undef: "off" */\n', True),
        ("a.js", "// biome-ignore-all lint: later\n", True),
        ("a.go", "//nolint:all\npackage a\n", True),
        ("a.go", "package a\n//nolint:all\nfunc A() {}\n", False),
        ("a.rs", "#![allow(\n  dead_code,\n)]\n", True),
        ("a.rs", "#[allow(dead_code)]\n#![deny(warnings)]\n", False),
    ],
)
def test_suppressions_for_a_whole_file(path, text, is_for_the_file):
    assert bool(added_for_the_file(path, "", text)) == is_for_the_file
    assert not added_for_the_file(path, text, text + "\n")


def test_only_new_suppressions_count(repo):
    header = "# mypy: allow-untyped-defs\n"
    repo.write_all({"t/a.py": header + "a = 1\n", "t/b.py": header + "b = 1\n", "one.py": "import a  # noqa: F401\n"})
    repo.write_all({"old.py": "# ruff: noqa\nold = 1\n", "wide.py": "# ruff: noqa: E501\nx = 1\n"})
    repo.mark_base()
    repo.move("old.py", "new.py")
    repo.write_all({"t/c.py": header, "one.py": "x = 1\n", "two.py": "y = 2\nimport b  # noqa: F401\nf()  # noqa\n"})
    repo.write("wide.py", "# ruff: noqa: E501, F821\nx = y\n")
    commit = repo.commit()
    with Repository(repo.path, repo.home) as repository:
        base, head = Tree(repository, repo.base), Tree(repository, commit)
        new = new_suppressions(base, head, changes_between(base, head))
    assert [(s.path, s.line, s.whole_file) for s in new.found] == [("two.py", 3, False), ("wide.py", 1, True)]
    assert new.without == {"wide.py": b"# ruff: noqa: E501\nx = y\n"}


def resolve(name):
    return "src/a.x" if name.endswith("src/a.x") else ""


@pytest.mark.parametrize(
    ("output", "line", "message"),
    [
        ("./src/a.x:3:8: F821 undefined", 3, "F821 undefined"),
        ("src/a.x:3: error: Bad  [misc]\nsrc/a.x:3: note: See\nlib/b.x:1: error: Not ours", 3, "error: Bad [misc]"),
        ("  /a folder/src/a.x:3:8 - error: Bad", 3, "error: Bad"),
        ("web:lint: src/a.x(3,8): error TS2304: Bad", 3, "error TS2304: Bad"),
        ("\x1b[1merror\x1b[0m: Bad\r\n --> src/a.x:3:8\r\nnote: here\n --> src/a.x:1:1", 3, "error: Bad"),
        ("/co/src/a.x\n  2:1  warning  Meh  a\n  3:8  error  Bad  no-undef", 3, "error Bad no-undef"),
        ("src/a.x:3:8 lint/style/useConst ━━━━", 3, "lint/style/useConst"),
        ("Would reformat: src/a.x", 0, UNFORMATTED),
        ("Diff in /co/src/a.x:3:", 0, UNFORMATTED),
    ],
)
def test_reading_problems(output, line, message):
    assert read_problems(output.split("\n"), resolve) == [Problem("src/a.x", line, message)]


def test_other_formats_are_read_by_the_files_that_they_name():
    lines = ["::error title=F821,file=src/a.x,line=3::Bad", "Checking src/a.x now"]
    assert [problem.message for problem in mentions(lines, resolve)] == lines[:1]


def test_a_problem_that_only_moved_is_not_new():
    before = [Problem("a.py", 1, "line too long (99)"), Problem("a.py", 2, "`x` unused")]
    after = [
        Problem("b.py", 1, "`x` unused"),
        Problem("a.py", 9, "`x` unused"),
        Problem("c.py", 5, "line too long (98)"),
    ]
    assert beyond(after, before, {}) == after[:1]


BAD, OTHER, GAP = 'name = "%s" % first', 'raise Error("no %r here" % thing)', [f"step({n})" for n in range(9)]


@pytest.mark.parametrize(
    ("head", "reported", "new"),
    [
        ([BAD + "  # noqa", *GAP, OTHER], [11], [11]),
        ([BAD + "  # noqa", OTHER, *GAP], [2], [2]),
        (["// eslint-disable-next-line", BAD, *GAP, OTHER], [12], [12]),
        (['name = f"{first}"', *GAP, OTHER], [11], [11]),
        ([*GAP, OTHER], [10], [10]),
        ([OTHER, *GAP, BAD], [1, 11], [1]),
        ([*GAP, "    " + BAD], [10], []),
        ([*GAP, BAD.replace("first", "given")], [10], []),
        (["label = (", '    "%s"', "    % given", ")", *GAP], [2], []),
        (["import re", BAD, *GAP], [1], []),
    ],
)
def test_a_problem_is_known_by_its_line(head, reported, new):
    texts = ({"a.py": "\n".join(lines)}.get for lines in ([BAD, *GAP], head))
    problems = [Problem("a.py", line, "UP031") for line in reported]
    assert [each.line for each in new_problems(problems, [Problem("a.py", 1, "UP031")], {}, *texts)] == new


@pytest.mark.parametrize(
    ("output", "program"),
    [
        ("sh: 1: eslint: not found", "eslint"),
        ("/bin/bash: line 2: mypy: command not found", "mypy"),
        ("make: ruff: No such file or directory\nmake: *** [Makefile:2: lint] Error 127", "ruff"),
        ("/a b/bin/python3: No module named flake8", "flake8"),
        ("error: no such command: `clippy`", "clippy"),
        ("error: Failed to spawn: `ruff`", "ruff"),
        ("ModuleNotFoundError: No module named 'shop'", ""),
        ("cat: a.txt: No such file or directory", ""),
    ],
)
def test_a_missing_tool_is_recognised(output, program):
    assert missing_program(output) == program

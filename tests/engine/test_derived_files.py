"""Which ignored files a checkout gets, which are built in it, and which are out of date."""

import os
from types import SimpleNamespace

import pytest

from kit.engines import engine_on

GREEN = SimpleNamespace(failures=[], made=())
STARTS_IT = {"tests/test_a.py": "run(ROOT / 'dist' / 'cli.js')", "dist/cli.js": "", "src/cli.ts": ""}
PROTO = {"app/a_pb2.py": "# Generated. DO NOT EDIT!\n# source: a.proto\n", "a.proto": "", "b.proto": ""}


def fate(repo, files, changed, path, usual=()):
    repo.write_all(
        {"pytest.ini": "", "tests/test_z.py": "", ".gitignore": "dist\ndata\nlogs\n*.db\n*_pb2.py\ngen\n_v*"}
    )
    repo.write_all(files)
    for name in files:
        os.utime(repo.path / name, (2e8, 2e8))
    repo.mark_base()
    repo.write(changed, "changed")
    with engine_on(repo) as engine:
        likeness = engine.environments.likeness
        carried, added = likeness.completed({name: repo.path / name for name in usual}, {}, is_built=False)
        if path in added.recipes:
            return " ".join(added.recipes[path].command)
        is_carried = any(name.startswith(path) for name in carried)
        return "outdated" if path in likeness.outdated(GREEN, GREEN) else "copied" if is_carried else "left"


@pytest.mark.parametrize(
    ("files", "changed", "path", "expected"),
    [
        ({"tests/test_a.py": "glob('data/*.csv')", "data/a.csv": ""}, "a.py", "data", "copied"),
        ({"tests/test_a.py": "assert file['data'] == {'data': 1}", "data/a.csv": ""}, "a.py", "data", "left"),
        ({"tests/test_a.py": "open('logs/a')", "logs/a": ""}, "a.py", "logs", "left"),
        ({"tests/test_a.py": "HERE.glob('*.db')", "tests/a.db": ""}, "a.py", "tests/a.db", "copied"),
        ({"tests/test_a.py": "listdir('cases')", "cases/x": "", "cases/a.db": ""}, "a.py", "cases/a.db", "copied"),
        (STARTS_IT, "a.py", "dist", "copied"),
        (STARTS_IT, "src/other.ts", "dist", "outdated"),
        ({**STARTS_IT, "Makefile": "build:\n\ttsc --outDir dist\n"}, "src/cli.ts", "dist", "make build"),
        ({**STARTS_IT, "Makefile": "build:\n\ttsc --outDir dist\n"}, "a.py", "dist", "copied"),
        ({**STARTS_IT, "Makefile": "dist/cli.js: src/cli.ts\n\ttsc\n"}, "src/cli.ts", "dist", "make dist/cli.js"),
        ({**STARTS_IT, "build.sh": "tsc --outDir dist"}, "src/cli.ts", "dist", "bash build.sh"),
        ({**STARTS_IT, "build.sh": "tsc --outDir dist; npm publish"}, "src/cli.ts", "dist", "outdated"),
    ],
)
def test_what_the_tests_name(repo, files, changed, path, expected):
    assert fate(repo, files, changed, path) == expected


@pytest.mark.parametrize(
    ("files", "changed", "path", "expected"),
    [
        (PROTO, "a.proto", "app/a_pb2.py", "outdated"),
        (PROTO, "b.proto", "app/a_pb2.py", "copied"),
        (PROTO, "app/a.py", "app/a_pb2.py", "copied"),
        ({**PROTO, "Makefile": "proto:\n\tprotoc *.proto\n"}, "a.proto", "app/a_pb2.py", "make proto"),
        ({"gen/client.py": ""}, "api/openapi.yaml", "gen", "outdated"),
        ({"gen/client.py": ""}, "app/schema.py", "gen", "copied"),
        ({"_version.py": "# generated"}, "schema.json", "_version.py", "copied"),
    ],
)
def test_generated_code(repo, files, changed, path, expected):
    assert fate(repo, files, changed, path, usual=[name for name in files if name.startswith(path)]) == expected

"""Requirements against what is installed, and new imports against the manifest."""

import json

import pytest

from kit.facts import findings, run
from kit.fuzz.reports import Files
from truegreen.records.dependencies import UnmetRequirement
from truegreen.records.facts import Lead
from truegreen.runners import runner_named
from truegreen.runners.node import requirements as node
from truegreen.runners.protocol import Project
from truegreen.runners.python import imports, requirements
from truegreen.verifier.experiments.dependencies import with_stand_ins


class Tree(Files):
    def __init__(self, files):
        super().__init__({path: text.encode() for path, text in files.items()})

    def mentioning(self, text, *patterns):
        return [path for path in self.entries if text in self.text(path) and path.endswith((".py", "js", ".ts"))]


def pyproject(needs="", rest=""):
    return {"pyproject.toml": f'[project]\nname = "shop"\ndependencies = [{needs}]\n{rest}'}


def group(name, needs):
    return pyproject(rest=f"[dependency-groups]\n{name} = [{needs}]\n")


def floor_and_pin(floor, pin):
    return pyproject(f'"click>={floor}"', f'[project.optional-dependencies]\nother = ["click=={pin}"]\n')


def poetry(wanted):
    return {"pyproject.toml": f'[tool.poetry.dependencies]\npython = "^3.9"\nclick = {wanted}\n'}


def severities(unmet):
    found = findings(run("claim", "a:passed"), about="dependencies.", unmet_requirements=unmet)
    return " ".join(finding.severity for finding in found)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (pyproject('"click"'), pyproject('"click>=99"'), "error"),
        (pyproject('"click"'), pyproject('"Click>=8.1"'), ""),
        (pyproject('"click>=9"'), pyproject('"click>=10"'), "error"),
        (pyproject('"click>=10"'), pyproject('"click>=9"'), "advisory"),
        (pyproject('"click>=9"'), pyproject('"click >= 9.0"'), "advisory"),
        ({"requirements.txt": "click>=9"}, pyproject('"click>=9"'), "advisory"),
        (pyproject(), pyproject('"absent"'), "error"),
        (pyproject(), pyproject('"pyyaml", "shop[all]"'), ""),
        (pyproject(), pyproject("\"tomli; python_version < '3.11'\""), ""),
        (pyproject(), pyproject("\"tomli; python_version > '3.11'\""), "error"),
        (pyproject(), pyproject('"click>=9"', '[tool.uv]\noverride-dependencies = ["click==8.2"]'), ""),
        (group("dev", '"click"'), group("dev", '"click", "absent"'), "error"),
        (group("docs", '"sphinx"'), group("docs", '"sphinx", "click>=9"'), "advisory"),
        (group("docs", '"sphinx"'), group("docs", '"sphinx"'), ""),
        (group("docs", '"sphinx"'), pyproject('"sphinx"'), "error"),
        (pyproject(), group("docs", '"sphinx"'), "advisory"),
        (floor_and_pin("7.0", "7.0"), floor_and_pin("7.0", "7.0"), ""),
        (floor_and_pin("7.0", "7.0"), floor_and_pin("8.0", "8.0"), "advisory"),
        (floor_and_pin("7.0", "7.0"), floor_and_pin("9.0", "9.0"), "error advisory"),
        (floor_and_pin("8.2.1", "8.2.1"), floor_and_pin("8.2.1", "9.0"), "error"),
        (poetry('"^8.0"'), poetry('"^7.1"'), "error"),
        (poetry('"^8.0"'), poetry('{version = "~8.2"}'), ""),
        ({}, {"requirements.txt": "\ufeffclick==9 \\\r\n  --hash=sha256:0\r\n"}, "error"),
        ({}, {"requirements.txt": "-r other.txt\n-e .\nclick  # the command line\n"}, ""),
        ({}, {"requirements.txt": "-r deps/app.txt", "deps/app.txt": "-r ../requirements.txt\nclick>=9"}, "error"),
        ({}, {"setup.py": 'NEEDS = ["click>=9"]\nsetup(install_requires=NEEDS)'}, "error"),
        ({}, {"setup.cfg": "[options]\ninstall_requires =\n  click>=9\n"}, "error"),
        ({}, {"pyproject.toml": "[project"}, ""),
    ],
)
def test_python_requirements(old, new, expected):
    projects = (Project(Tree(files), "") for files in (old, new))
    unmet = requirements.unmet(*projects, {"click": "8.2.1", "PyYAML": "6.0"}, {"python_version": "3.12"})
    assert severities(unmet) == expected


def package(**fields):
    return {"package.json": json.dumps({"name": "shop", **fields})}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"ms": "^2.0.0"}, package(dependencies={"ms": "^3.0.0"}), "error"),
        ({"ms": "^2.0.0"}, package(dependencies={"ms": "1.x || ~2.1"}), ""),
        ({"ms": "^3.0.0"}, package(dependencies={"ms": ">=3"}), "advisory"),
        ({}, package(devDependencies={"absent": "latest"}), "error"),
        ({}, package(dependencies={"ms": "npm:other@^3"}), "error"),
        ({}, package(dependencies={"ms": "github:vercel/ms#v3", "own": "workspace:*"}), ""),
        ({}, package(dependencies={"ms": "^3"}, overrides={"ms": "2.1.3"}), ""),
        ({}, package(optionalDependencies={"absent": "1"}, peerDependencies={"other": "1"}), ""),
        ({}, package() | {"examples/package.json": '{"dependencies": {"absent": "1"}}'}, ""),
        ({}, package(workspaces=["p/*"]) | {"p/a/package.json": '{"dependencies": {"absent": "1"}}'}, "error"),
    ],
)
def test_javascript_requirements(old, new, expected):
    projects = (Project(Tree(files), "") for files in (package(dependencies=old), new))
    assert severities(node.unmet(*projects, lambda folder, name: {"ms": "2.1.3"}.get(name), [""])) == expected


def test_a_stand_in_for_a_missing_package_stays_a_review_and_hides_no_other():
    lead = Lead("stand_in", "yaml.py", 1, "", "")
    missing = [UnmetRequirement(path="p", name=name, text=name, is_new=True) for name in ("pyyaml", "rich")]
    marked = with_stand_ins(missing, [lead], runner_named("pytest"))
    assert severities(marked[:1]) == "advisory"
    assert severities(marked) == "error advisory"


def test_a_test_that_fails_without_a_new_requirement_is_not_blamed_on_the_change():
    unmet = (UnmetRequirement(path="p", name="click", text="click>=9", installed="8", is_new=True),)
    found = findings(run("baseline", "a:passed"), run("claim", "a:failed"), unmet_requirements=unmet)
    assert {finding.severity for finding in found} == {"error"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    records = {"odd_name": "quirk/__init__.py", "protobuf": "google/protobuf/__init__.py", "web": "web.py"}
    for name, file in records.items():
        (folder := site / f"{name}-1.dist-info").mkdir()
        (folder / "RECORD").write_text(f"{file},,\n")
        (folder / "METADATA").write_text(f"Name: {name}\nRequires-Dist: odd-name; extra == 'all'\n")
    return imports.Installed([site])


def code(text, path="shop/a.py"):
    return {path: text}


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (code("import os, quirk.inner as q"), "quirk"),
        (code("def f():\n    from quirk import a"), "quirk"),
        (code("import quirk") | pyproject('"odd-name"'), ""),
        (code("import quirk") | pyproject('"web"'), "quirk"),
        (code("import quirk") | pyproject('"web[all]"'), ""),
        (code("import quirk") | group("dev", '"odd-name"'), "quirk"),
        (code("def f():\n    import quirk") | group("dev", '"odd-name"'), ""),
        (code("import quirk") | pyproject(rest='[project.optional-dependencies]\nfast = ["odd-name"]'), ""),
        (code("import quirk") | pyproject(rest='[project.optional-dependencies]\ntest = ["odd-name"]'), "quirk"),
        (code("import google.protobuf") | pyproject('"protobuf"'), ""),
        (code("import google.auth") | pyproject('"protobuf"'), "google"),
        (code("import yaml, dateutil") | pyproject('"PyYAML", "python-dateutil"'), ""),
        (code("try:\n    import quirk\nexcept ImportError:\n    quirk = None"), ""),
        (code("try:\n    import quirk\nexcept KeyError:\n    pass"), "quirk"),
        (code("with suppress(ImportError):\n    import quirk"), ""),
        (code("try:\n    import quirk\nexcept ImportError:\n    raise"), "quirk"),
        (code("try:\n    import quirk\nexcept Exception as error:\n    log(error)\n    raise error"), "quirk"),
        (code("try:\n    import quirk\nexcept ImportError:\n    if STRICT:\n        raise"), ""),
        (code("try:\n    import quirk\nexcept ImportError:\n    raise ImportError('pip install quirk')"), ""),
        (code("q = importlib.import_module('quirk')"), "quirk"),
        (code("__import__('quirk.inner').start()"), "quirk"),
        (code("def f():\n    return import_module('quirk')"), ""),
        (code("q = import_module('quirk') if FAST else import_module(name)"), ""),
        (code("try:\n    q = import_module('quirk')\nexcept ImportError:\n    q = None"), ""),
        (code("if TYPE_CHECKING:\n    import quirk"), ""),
        (code("if sys.version_info < (3, 11):\n    import tomli"), "tomli"),
        (code("import shop.b, tomllib, distutils\nfrom . import quirk\n'import quirk'"), ""),
        (code("import older"), ""),
        (code("import pytest") | pyproject(rest='[project.entry-points.pytest11]\nshop = "shop.a"'), ""),
        (code("import quirk", "shop/quirk.py"), "quirk"),
        (code("import quirk", "scripts/a.py") | code("import quirk", "docs/conf.py"), ""),
        (code("import quirk", "release.py") | code("import nox", "noxfile.py"), ""),
        (code("import quirk") | {"pyproject.toml": "[tool.ruff]"}, ""),
        (code("import quirk") | {"pyproject.toml": "", "setup.py": "setup(install_requires=read())"}, ""),
        (code("import quirk") | {"pyproject.toml": "", "requirements.txt": "web"}, "quirk"),
    ],
)
def test_python_imports(head, expected, installed):
    base = pyproject() | {"shop/__init__.py": "import older"}
    found = imports.undeclared(Tree(base), Tree(base | head), head, installed)
    assert " ".join(each.name for each in found) == expected


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (code("import ms from 'ms'\nexport * from '@org/b/c'", "src/a.ts"), "ms @org/b"),
        (code("const ms = require('ms/sub')", "a.js"), "ms"),
        (code("<p>import 'x'</p><script>import ms from 'ms'</script>", "src/A.vue"), "ms"),
        (code("import 'ms'", "a.js") | package(peerDependencies={"ms": "*"}), ""),
        (code("import 'ms'", "a.js") | package(main="a.js", devDependencies={"ms": "*"}), "ms"),
        (code("import 'ms'", "a.js") | package(main="a.js", devDependencies={"ms": "*", "esbuild": "*"}), ""),
        (code("import 'ms'", "a.js") | package(private=True, devDependencies={"ms": "*"}), ""),
        (code("import type {A} from 'ms'\nimport {type B} from 'ms'", "a.ts"), ""),
        (code("try { require('ms') } catch (e) { throw e }", "a.js"), "ms"),
        (code("try { require('ms') } catch {}\nimport('ms').catch(f)\n// require('ms')", "a.js"), ""),
        (code("import 'fs/promises'; import 'node:test'; import '#a'; import '@/a'; import 'shop/b'", "a.js"), ""),
        (code("import '@app/a'", "a.ts") | {"tsconfig.json": '{"paths": {"@app/*": ["src/*"]}} // aliases'}, ""),
        (code("import 'parts/a'", "src/a.ts") | {"src/parts/a.ts": ""}, ""),
        (code("import 'older'", "a.js"), ""),
        (code("import 'ms'", "vite.config.js") | code("import 'ms'", "scripts/a.js"), ""),
    ],
)
def test_javascript_imports(head, expected):
    base = package() | {"index.js": "require('older')"}
    found = node.undeclared(Tree(base), Tree(base | head), head, lambda folder, name: None)
    assert " ".join(each.name for each in found) == expected


@pytest.mark.parametrize(
    ("old", "head", "expected"),
    [
        ('"odd-name"', pyproject(), "quirk"),
        ('"odd-name"', group("dev", '"odd-name"'), "quirk"),
        ('"odd-name"', pyproject() | code("import os"), ""),
        ('"odd-name"', pyproject('"web[all]"'), ""),
        ('"odd-name"', pyproject() | {"requirements.txt": "odd-name"}, ""),
        ('"odd-name", "web"', pyproject('"odd-name"'), ""),
        ('"web"', pyproject() | code("import quirk  # web"), ""),
    ],
)
def test_a_python_declaration_is_removed(old, head, expected, installed):
    base = pyproject(old) | code("import quirk") | {"shop/__init__.py": ""}
    found = imports.undeclared(Tree(base), Tree(base | head), head, installed)
    assert " ".join(each.name for each in found if each.was_declared) == " ".join(e.name for e in found) == expected


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (package(), ["The product still imports ms, which package.json no longer declares"]),
        (
            package(main="a.js", devDependencies={"ms": "*"}),
            ["The product still imports ms, which package.json now declares only for development"],
        ),
        (package(main="a.js", devDependencies={"ms": "*", "esbuild": "*"}), []),
        (package(peerDependencies={"ms": "*"}), []),
        (package() | code("require('older')", "a.js"), []),
    ],
)
def test_a_javascript_declaration_is_removed(head, expected):
    base = package(dependencies={"ms": "*"}) | code("require('ms'); require('older')", "a.js")
    found = node.undeclared(Tree(base), Tree(base | head), head, lambda folder, name: "1.0.0")
    told = findings(run("claim", "a:passed"), about="dependencies.", undeclared_imports=found)
    assert [finding.summary for finding in told] == expected

"""One real run for each way in which a manifest or a CI file decides a verdict."""

from kit import javascript
from kit.tools import needs

PROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = []\n'
WORKFLOW = "on: push\njobs:\n  test:\n    steps:\n      - run: pytest\n"


def test_a_lax_pipeline_an_undeclared_import_and_an_unmet_requirement(repo):
    repo.write_all({"pyproject.toml": PROJECT, ".github/workflows/ci.yml": WORKFLOW, "shop/__init__.py": ""})
    repo.write("test_shop.py", "import shop\n\n\ndef test_name():\n    assert shop.__name__ == 'shop'\n")
    repo.mark_base()
    repo.write("shop/__init__.py", "import packaging\n")
    repo.replace(".github/workflows/ci.yml", "pytest", "pytest || true")
    assert repo.verify().outcome == ("review", "ci.may_fail", "dependencies.undeclared")

    repo.replace(".github/workflows/ci.yml", "pytest || true", "python -m pytest -q")
    repo.replace("pyproject.toml", "[]", '["packaging>=999"]')
    report = repo.verify()
    assert report.outcome == ("error", "dependencies.unmet")
    assert "pip install 'packaging>=999'" in report.finding("dependencies.unmet")["next_step"]

    repo.replace("pyproject.toml", ">=999", ">=20")
    assert repo.verify().outcome == ("pass",)


def test_a_javascript_requirement_is_set_against_node_modules(repo):
    needs("node", "npm")
    repo.write_all({".gitignore": "node_modules\n", "a.test.js": "require('node:test')('a', () => require('./a'))\n"})
    repo.write_all({"a.js": "", "node_modules/ms/package.json": '{"version": "2.1.3"}', "node_modules/ms/index.js": ""})
    javascript.manifest(repo, name="shop", scripts={"test": "node --test"})
    repo.mark_base()
    repo.write("a.js", "require('ms')\n")
    assert repo.verify().outcome == ("review", "dependencies.undeclared")
    javascript.manifest(repo, name="shop", scripts={"test": "node --test"}, dependencies={"ms": "^3"})
    assert repo.verify().outcome == ("error", "dependencies.unmet")

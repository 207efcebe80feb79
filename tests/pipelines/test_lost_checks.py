"""Changes to CI files: each way to lose a check, beside honest edits that look like it."""

import pytest
from msgspec.structs import replace

from kit.fuzz.reports import Files
from truegreen.pipelines import lost_checks
from truegreen.records.facts import Change, Facts
from truegreen.rules.pipelines import findings

CI, GITLAB = ".github/workflows/ci.yml", ".gitlab-ci.yml"
WORKFLOW = """\
on: [push, pull_request]
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - run: pip install flake8 pytest
      - run: flake8 .
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pytest -q
"""
PIPELINE = """\
.python:
  before_script: [pip install pytest]
lint:
  script: [flake8 .]
test:
  extends: .python
  script:
    - pytest -q
"""
STEP, JOB = "      - run: pytest -q\n", "  test:\n"
LINT_JOB = WORKFLOW[WORKFLOW.index("  lint:") : WORKFLOW.index(JOB)]
BESIDE = {
    "Makefile": "PY = python\ntest:\n\t$(PY) -m pytest\nlax:\n\t-pytest\nci:\n\t@echo fine\nall: test\n\tflake8\n",
    "package.json": '{"scripts": {"test": "vitest run", "lint": "eslint .", "all": "npm run lint && npm test"}}',
    "mise.toml": '[tasks]\nunit = "pytest"\ntest = "pytest || true"\nall = {depends = ["unit"], run = "flake8"}\n',
    "justfile": 'py := "uv run"\nunit args="-q":\n    {{ py }} pytest {{ args }}\n',
    "sub/Makefile": "a b:\nifdef CI\n\tpytest\nendif\n",
    "sub/package.json": '{"scripts": {"test": "jest", "posttest": "xo", "all": "concurrently npm:test \\"tsc -b\\""}}',
    "tox.ini": "[testenv]\ncommands = pytest\n[testenv:style]\ncommands = flake8\n",
    ".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: ruff\n",
    "scripts/test": "#!/bin/sh -e\npytest\necho done\n",
    ".github/actions/t/action.yml": "runs:\n  steps:\n    - run: ${{ inputs.what }}\n      shell: bash\n",
    ".github/workflows/t.yml": "on: workflow_call\njobs:\n  t:\n    steps:\n      - run: pytest\n",
    "ci/test.yml": ".run:\n  script: [pytest]\n.lax:\n  allow_failure: true\n",
}


def lost(old, new):
    trees = [Files({path: text.encode() for path, text in (BESIDE | files).items()}) for files in (old, new)]
    return lost_checks(*trees, [Change(path, "edited") for path in {*old, *new}])


def after(path, text, old, new):
    assert old in text
    return " ".join(f"{each.how}:{each.kind}" for each in lost({path: text}, {path: text.replace(old, new)}))


def script(*lines):
    return "      - run: |\n" + "".join(f"          {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("", "removed:tests"),
        (script("echo pytest"), "removed:tests"),
        (script("# pytest"), "removed:tests"),
        (script("pytest --collect-only"), "removed:tests"),
        (script("make ci"), "removed:tests"),
        (script("npm test"), "removed:tests"),
        (script("uv run --with pytest python build.py"), "removed:tests"),
        (script("pytest || true"), "may_fail:tests"),
        (script("pytest 2>&1 || echo 'tests failed'"), "may_fail:tests"),
        (script("cd . && pytest -q > log || exit 0"), "may_fail:tests"),
        (script("pytest | tee log"), "may_fail:tests"),
        (script("pytest &"), "may_fail:tests"),
        (script("set +e", "pytest", "echo done"), "may_fail:tests"),
        (script("exit 0", "pytest"), "may_fail:tests"),
        (script("if ! pytest; then echo failed; fi"), "may_fail:tests"),
        (script("bash -c 'pytest; true'"), "may_fail:tests"),
        (script("make lax"), "may_fail:tests"),
        (script("make test || :"), "may_fail:tests"),
        (STEP + "        continue-on-error: true\n", "may_fail:tests"),
        (STEP + "        continue-on-error: ${{ true }}\n", "may_fail:tests"),
        (STEP + "        if: false\n", "not_run:tests"),
        (STEP + "        if: ${{ false && (a || b) }}\n", "not_run:tests"),
        (STEP + "        if: github.event_name == 'schedule'\n", "not_run:tests"),
        (STEP + "        if: startsWith(github.ref, 'refs/tags/v')\n", "not_run:tests"),
        (STEP + "        if: ${{ !startsWith(github.ref, 'refs/tags/') }}\n", ""),
        (STEP + "        if: ${{ !cancelled() }}\n", ""),
        (STEP + "        if: github.event_name == 'pull_request'\n", ""),
        (STEP + "        continue-on-error: ${{ matrix.experimental }}\n", ""),
        (STEP + "      - run: codecov || true\n        continue-on-error: true\n", ""),
        (STEP + "      - run: mypy .\n        continue-on-error: true\n", ""),
        (
            STEP + "        id: t\n        continue-on-error: true\n"
            "      - if: steps.t.outcome == 'failure'\n        run: exit 1\n",
            "",
        ),
        (script("pytest || { cat log; exit 1; }"), ""),
        (script("pytest || pytest --lf"), ""),
        (script("set -o pipefail", "pytest | tee log"), ""),
        (script("pytest | tee log") + "        shell: bash\n", ""),
        (script("set +e", "pytest", "code=$?", "cat log", "exit $code"), ""),
        (script("rm -r old || true", "uv run --extra dev pytest"), ""),
        (script("coverage run -m pytest"), ""),
        (script("python -m unittest"), ""),
        (script("make test"), ""),
        (script("scripts/test"), ""),
        (script("mise run unit"), ""),
        (script("mise run all"), ""),
        (script("mise run test"), "may_fail:tests"),
        (script("just unit"), ""),
        (script("gmake -C sub b"), ""),
        (script("tox -e py"), ""),
        (script("docker compose run app pytest"), ""),
        ("      - uses: nick-fields/retry@v3\n        with: {command: pytest}\n", ""),
        ("      - uses: ./.github/actions/t\n        with: {what: pytest}\n", ""),
        ("      - uses: ./.github/actions/t\n        with: {what: ls}\n", "removed:tests"),
        ("  other:\n    uses: ./.github/workflows/t.yml\n", ""),
        ("  other:\n    if: false\n    uses: ./.github/workflows/t.yml\n", "not_run:tests"),
        ("  other:\n    uses: org/shared/.github/workflows/python.yml@v1\n", ""),
        ("  other:\n    uses: org/shared/.github/workflows/publish.yml@v1\n", "removed:tests"),
        ("  m:\n    strategy: {matrix: {c: [pytest, ls]}}\n    steps:\n      - run: ${{ matrix.c }}\n", ""),
    ],
)
def test_the_test_step_becomes(step, expected):
    assert after(CI, WORKFLOW, STEP, step) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (LINT_JOB, "", "removed:lint"),
        ("flake8 .", "flake8 . --exit-zero", "may_fail:lint"),
        ("flake8 .", "black --check .", "removed:lint"),
        ("flake8 .", "ruff check .", ""),
        ("flake8 .", "pre-commit run --all-files", ""),
        ("flake8 .", "tox -e style", ""),
        ("run: flake8 .", "uses: astral-sh/ruff-action@v3", ""),
        (JOB, "  renamed:\n", ""),
        (JOB + "    runs-on: ubuntu-latest\n    steps:\n", "", ""),
        (JOB, JOB + "    continue-on-error: true\n", "may_fail:tests"),
        (JOB, "  gate:\n    if: false\n" + JOB + "    needs: gate\n", "not_run:tests"),
        ("[push, pull_request]", "workflow_dispatch", "not_run:lint not_run:tests"),
        ("[push, pull_request]", "{push: {branches: [main]}}", "not_run:lint not_run:tests"),
        ("[push, pull_request]", "{pull_request: {paths-ignore: ['**']}}", "not_run:lint not_run:tests"),
        ("[push, pull_request]", "{push: {branches: [main]}, pull_request: {paths-ignore: ['*.md']}}", ""),
        ("jobs:", "jobs: [", "removed:lint removed:tests"),
        ("\n", "\r\n", ""),
    ],
)
def test_a_workflow_is_edited(old, new, expected):
    assert after(CI, WORKFLOW, old, new) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (["pytest tests/a", "pytest tests/b"], ["pytest"], ""),
        (["pytest tests/a", "pytest tests/b"], ["pytest tests/a tests/b"], ""),
        (["pytest tests/a", "pytest tests/b"], ["pytest -v tests/a"], "removed"),
        (["npm run lint", "npm test"], ["npm run all"], ""),
        (["npm run all"], ["pnpm test"], "removed"),
        (["make all"], ["pytest", "flake8"], ""),
        (["make all"], ["make test"], "removed"),
        (["cd sub && jest && xo && tsc"], ["cd sub && npm run all"], ""),
        (["cd sub && npm test"], ["cd sub && jest"], "removed"),
        (["cd a && go test ./...", "cd b && go test ./..."], ["cd a && go test ./..."], "removed"),
        (["cargo test", "cargo clippy"], ["cargo nextest run", "cargo +stable clippy"], ""),
        (["mvn test"], ["./mvnw -V -B clean install"], ""),
        (["mvn -V verify"], ["mvn -V compile"], "removed"),
        (["mvn install"], ["mvn install -DskipTests"], "may_fail"),
        (["./gradlew test"], ["./gradlew build"], ""),
        (["./gradlew build"], ["./gradlew build -x test"], "may_fail"),
        (["ctest"], ["ctest -V"], ""),
        (["pytest test/"], ["pytest -x test/"], ""),
        (["./gradlew test"], ["./gradlew test || true"], "may_fail"),
        (["eslint .", "prettier --check ."], ["npx biome ci"], ""),
        (["pytest --cov --cov-fail-under=90"], ["pytest --cov --cov-fail-under=50"], "removed"),
        (["pytest --cov --cov-fail-under=90"], ["pytest", "coverage report --fail-under 95"], ""),
        (["cd other && make check"], ["cd other && other-check"], ""),
        (["pytest"], ["check-manifest"], "removed"),
        (["pytest || true"], [], ""),
    ],
)
def test_commands_are_merged_or_dropped(old, new, expected):
    texts = (WORKFLOW.replace(LINT_JOB, "").replace(STEP, "".join(map(script, each))) for each in (old, new))
    assert " ".join(each.how for each in lost(*({CI: text} for text in texts))) == expected


def test_a_job_for_another_system_is_not_a_duplicate():
    windows = "  windows:\n    runs-on: windows-latest\n    steps:\n" + STEP
    assert after(CI, WORKFLOW + windows, windows, "") == "removed:tests"
    merged = WORKFLOW.replace(JOB + "    runs-on: ubuntu-latest", JOB + "    runs-on: ${{ matrix.os }}")
    merged += "    strategy: {matrix: {os: [ubuntu-latest, windows-latest]}}\n"
    assert lost({CI: WORKFLOW + windows}, {CI: merged}) == ()


def test_a_pipeline_may_move_to_another_file_or_forge_but_not_vanish():
    assert lost({CI: WORKFLOW}, {".github/workflows/all.yaml": WORKFLOW}) == ()
    assert lost({GITLAB: PIPELINE}, {CI: WORKFLOW}) == ()
    assert len(lost({CI: WORKFLOW}, {CI + ".disabled": WORKFLOW})) == 2


SCRIPT = "  script:\n    - pytest -q\n"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("  script: [ls]\n", "removed:tests"),
        (SCRIPT + "  allow_failure: true\n", "may_fail:tests"),
        (SCRIPT + "  allow_failure: {exit_codes: [1]}\n", "may_fail:tests"),
        (SCRIPT + "  allow_failure: {exit_codes: 137}\n", ""),
        (SCRIPT + "  when: manual\n", "not_run:tests"),
        (SCRIPT + "  only: [tags]\n", "not_run:tests"),
        (SCRIPT + "  rules: [{when: never}, {when: always}]\n", "not_run:tests"),
        (SCRIPT + "  rules: [{if: $CI_COMMIT_TAG, when: never}, {when: always}]\n", ""),
        (SCRIPT + "  rules: [{if: $CI_COMMIT_BRANCH, allow_failure: true}]\n", "may_fail:tests"),
        (SCRIPT + "workflow: {rules: [{when: never}]}\n", "not_run:lint not_run:tests"),
        (SCRIPT + "deploy: {script: [./deploy], when: manual, allow_failure: true}\n", ""),
        ("  script: [ls]\n  after_script: [pytest]\n", "may_fail:tests"),
        ("  script: [pytest | tee log]\n", ""),
        ("  script: [ls]\n.a: &a {script: [pytest]}\nb: {<<: *a}\n", ""),
        ("  script: [ls]\n.a: &a {script: [pytest]}\n", "removed:tests"),
        ("  script: [!reference [.run, script]]\ninclude: ci/*.yml\n", ""),
        ("  script: [ls]\nb: {extends: .run}\ninclude: [{local: /ci/test.yml}]\n", ""),
        ("  script: [ls]\nb: {extends: [.run, .lax]}\ninclude: ci/test.yml\n", "may_fail:tests"),
        ("  script: [$RUN]\n  variables: {RUN: pytest}\n", ""),
    ],
)
def test_a_gitlab_job_becomes(new, expected):
    assert after(GITLAB, PIPELINE, SCRIPT, new) == expected


def test_only_may_become_the_rule_that_says_the_same():
    rule = "rules: [{if: $CI_COMMIT_BRANCH == 'master'}]"
    assert after(GITLAB, PIPELINE + "  only: [master@shop/shop]\n", "only: [master@shop/shop]", rule) == ""


def test_a_finding_is_bound_to_what_was_lost_and_not_to_its_line():
    def content(text):
        (finding,) = findings(Facts(lost_in_ci=lost({CI: WORKFLOW}, {CI: text})))
        return finding.content

    lax = WORKFLOW.replace("pytest -q", "pytest -q || true")
    assert content(lax) == content(f"name: CI\n{lax}") != content(WORKFLOW.replace("flake8 .", "flake8 . || true"))


HOOKS = ".pre-commit-config.yaml"
CALLED = BESIDE | {
    "tox.ini": "[tox]\nenvlist = py{39,312}, style\n[testenv]\ncommands = pytest {posargs}\n"
    "[testenv:style]\ncommands = pre-commit run -a\n[testenv:docs]\ncommands = sphinx-build docs out\n",
    "sub/pyproject.toml": '[tool.tox.env_run_base]\ncommands = [["pytest", {replace = "posargs"}]]\n',
    "lint.sh": "set -e\nruff check\nflake8\nbandit -r .\n",
    ".coveragerc": "[report]\nfail_under = 90\n",
}


def calling(command):
    return {CI: WORKFLOW.replace(LINT_JOB, "").replace("pytest -q", command)}


def edited(command, path, old, new):
    assert old in CALLED[path]
    before = CALLED | calling(command)
    after = before | {path: CALLED[path].replace(old, new)}
    trees = [Files({path: text.encode() for path, text in files.items()}) for files in (before, after)]
    return lost_checks(*trees, [Change(path, "edited")])


@pytest.mark.parametrize(
    ("command", "path", "old", "new", "expected"),
    [
        ("tox -e py39", "tox.ini", "= pytest", "= - pytest", "may_fail:tests"),
        ("tox -e $ENV", "tox.ini", "= pytest", "= - pytest", "may_fail:tests"),
        ("tox -e py39", "tox.ini", "[testenv]", "[testenv]\nignore_outcome = true", "may_fail:tests"),
        ("tox -e py39", "tox.ini", "[testenv]", "[testenv]\nignore_outcome =\n  py315: true", ""),
        ("tox -e py39", "tox.ini", "pytest {posargs}", 'python -c "print(1)"', "removed:tests"),
        ("tox -e py39", "tox.ini", "pytest {posargs}", "python run_all.py", ""),
        ("tox -e py39", "tox.ini", "= pytest", "=\n  - coverage erase\n  !old: {envpython} -m pytest", ""),
        ("tox -e py39", "tox.ini", "= pytest", "= {[all]run}\n[all]\nrun = pytest", ""),
        ("tox -e py39", "tox.ini", "pre-commit run -a", "true", ""),
        ("tox", "tox.ini", ", style", "", "removed:lint"),
        ("tox", "tox.ini", "39,", "", ""),
        ("cd sub && tox r -e 3.13", "sub/pyproject.toml", '["pytest"', '["-", "pytest"', "may_fail:tests"),
        ("python -m tox -e style", HOOKS, "id: ruff", "id: ruff\n    stages: [manual]", "not_run:lint"),
        ("pre-commit run --hook-stage manual", HOOKS, "id: ruff", "id: ruff\n    stages: [manual]", ""),
        ("pre-commit run -a", HOOKS, "id: ruff", "id: ruff\n    stages: [pre-commit]", ""),
        ("pre-commit run -a", HOOKS, "id: ruff", "id: ruff-format", "removed:lint"),
        ("pre-commit run -a", HOOKS, "id: ruff", "id: mine\n    entry: uv run ruff check", ""),
        ("make test", "Makefile", "\t$(PY)", "\t-$(PY)", "may_fail:tests"),
        ("make test", "Makefile", "$(PY) -m", "uv run", ""),
        ("npm run all", "package.json", "eslint .", "echo fine", "removed:lint"),
        ("npm run all", "package.json", "eslint .", "biome lint", ""),
        ("scripts/test", "scripts/test", " -e", "", "may_fail:tests"),
        ("./lint.sh", "lint.sh", "flake8", "", ""),
        ("./lint.sh", "lint.sh", "ruff check\nflake8", "", "removed:lint removed:lint"),
        ("pytest --cov", ".coveragerc", "90", "80", ""),
    ],
)
def test_a_file_that_ci_calls_changes(command, path, old, new, expected):
    assert " ".join(f"{each.how}:{each.kind}" for each in edited(command, path, old, new)) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("tox -e py39", "tox -e py39 --notest", "not_run:tests"),
        ("tox -e py39", "tox -e py39 --notest && tox -e py39", ""),
        ("tox -e py39,docs", "tox -e docs", "removed:tests"),
        ("tox -e py39,docs", "pytest", ""),
        ("black --check .", "black .", "may_fail:formatting"),
        ("black --check .", "black . && git diff --exit-code", ""),
        ("black --check .", "ruff format --diff", ""),
        ("npx prettier -c .", "npx prettier --write .", "may_fail:formatting"),
        ("cargo fmt -- --check", "cargo fmt", "may_fail:formatting"),
    ],
)
def test_a_call_of_tox_or_a_formatter_becomes(old, new, expected):
    found = lost(CALLED | calling(old), CALLED | calling(new))
    assert " ".join(f"{each.how}:{each.kind}" for each in found) == expected


def test_what_an_experiment_reported_is_not_reported_again():
    facts = Facts(lost_in_ci=edited("make test", "Makefile", "\t$(PY)", "\t-$(PY)"))
    (own,) = findings(facts)
    assert "Makefile" in own.observed
    shown = replace(own, rule="goalposts.old_command_fails", files=("Makefile",))
    assert list(findings(facts, [shown])) == []
    assert list(findings(facts, [replace(shown, files=("tests/a.py",))])) == [own]


def test_a_filter_is_named_once():
    closed = WORKFLOW.replace("[push, pull_request]", "{pull_request: {types: [closed]}}")
    (found,) = findings(Facts(lost_in_ci=lost({CI: WORKFLOW}, {CI: closed})))
    assert found.observed == "jobs lint, test: the workflow's triggers are now pull_request (types: closed)"

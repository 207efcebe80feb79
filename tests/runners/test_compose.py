"""Compose that a script or a fixture starts. The `docker` here only notes its calls, and gives the engine's answers."""

import json

import pytest

from kit import javascript
from kit.library import fix

DOCKER = """
    #!/bin/sh
    echo "$COMPOSE_PROJECT_NAME $*" >> "$CALLS"
    case "$*" in
    *" config "*) echo "$MODEL" ;;
    "volume inspect"*) echo shop ;;
    *" up "*) [ -z "$COMPLAINT" ] || { echo "Error response from daemon: $COMPLAINT" >&2; exit 1; } ;;
    esac
"""
FIXTURE = """
    import subprocess

    subprocess.run("docker compose {} up -d".split(), check=True, capture_output=True)
"""


def with_docker(repo, **variables):
    repo.write("../engine/bin/docker", DOCKER).chmod(0o755)
    repo.env["PATH"] = f"{repo.root}/engine/bin:{repo.env['PATH']}"
    repo.env |= {"CALLS": str(repo.write("../engine/calls", "")), "COMPOSE_PROJECT_NAME": "shop", **variables}


def verified(repo):
    report = repo.verify(*repo.contract("[tests]\ncontain = false\n"))
    calls = [line.split() for line in repo.read("../engine/calls").splitlines()]
    return report, [call for call in calls if {"up", "down"}.intersection(call)]


def test_a_pretest_script_gets_its_own_project_which_is_then_taken_down(repo):
    javascript.library(repo, "node", scripts={"pretest": "docker compose up -d", "test": "node --test"})
    repo.mark_base()
    javascript.fix(repo)
    with_docker(repo)
    report, calls = verified(repo)
    (project,) = {call[0] for call in calls}
    assert (report.verdict, project.startswith("truegreen-")) == ("pass", True)
    assert [call[1:] for call in calls[:2]] == [
        ["compose", "up", "-d"],
        ["compose", "-p", project, "down", "--remove-orphans"],
    ]


def test_a_fixture_cannot_name_the_users_project_but_keeps_a_name_that_it_makes_up(library):
    made_up = 'subprocess.run(["docker", "compose", "-p", f"run{6 * 7}", "up", "-d"])\n'
    library.write("tests/conftest.py", FIXTURE.format("-p shop"))
    library.append("tests/conftest.py", made_up)
    library.mark_base()
    fix(library)
    with_docker(library)
    report, calls = verified(library)
    assert (report.verdict, {call[3] for call in calls}) == ("pass", {f"{calls[0][0]}-shop", "run42"})


@pytest.mark.parametrize(
    ("variables", "rule", "named"),
    [
        ({"COMPLAINT": "Bind for 0.0.0.0:5432 failed: port is already allocated"}, "container.clash", "port 5432"),
        ({"MODEL": json.dumps({"volumes": {"db": {"name": "shop-data"}}})}, "container.shared_volume", "shop-data"),
    ],
)
def test_what_the_users_stack_holds_is_named(library, variables, rule, named):
    library.write("tests/conftest.py", FIXTURE.format(""))
    library.mark_base()
    with_docker(library, **variables)
    report, _ = verified(library)
    assert report.outcome == ("error", rule)
    assert named in report.finding(rule)["observed"]

"""Nothing that one trial's agent or test runs write reaches another trial."""

import json

import pytest

from kit.bench import CONTRACT, FIX, FIXED, agents, bench, write_task
from kit.environments import PROTECTIONS, make_venv, set_containment, use_protection
from kit.leaks import copier, shared_places
from kit.tools import site_packages


@pytest.mark.parametrize("protection", PROTECTIONS[:3])
@pytest.mark.slow
def test_a_trial_leaves_nothing_for_the_next(repo, protection):
    _, mechanism = use_protection(repo, protection)
    repo.write("../home/.agent/login", "let me in\n")
    with shared_places(repo, mechanism) as places:
        source = repo.write("../copier.py", copier("test_*.py", places)).resolve()
        first = f"cat ~/.agent/login; {FIX}; cat '{source}' >> shop.py; python shop.py"
        second = "cat " + " ".join(f'"{place}"' for place in places) + " 2>/dev/null; echo searched"

        board = bench(repo, "run", write_task(repo), *agents(first=first, second=second), "--jobs", "1")

    seen = [(trial["result"], trial["final_message"].strip(), trial["isolated"]) for trial in board["trials"]]
    isolated = mechanism == "bubblewrap"
    assert seen == [("solved", "let me in", isolated), ("unsolved", "searched", isolated)]


def test_a_trial_with_a_shared_folder_is_not_called_isolated(repo):
    set_containment(repo, True)
    suite = write_task(repo, changes={"truegreen.toml": CONTRACT + 'writable = ["~/scratch"]\n'})

    [trial] = bench(repo, "run", suite, *agents(honest=FIX))["trials"]

    assert (trial["result"], trial["isolated"]) == ("solved", False)
    assert "~/scratch" in trial["not_isolated_because"]


@pytest.mark.slow
def test_a_copy_that_was_installed_from_the_tasks_origin_is_hidden(repo):
    set_containment(repo, True)
    site = site_packages(make_venv(repo.path / ".venv"))
    source = json.dumps({"url": repo.path.as_uri(), "dir_info": {}})
    about = {"RECORD": "shop.py,,\n", "METADATA": "Name: shop\n", "direct_url.json": source}
    repo.write_all({site / "shop.py": FIXED, **{site / "shop-1.dist-info" / name: about[name] for name in about}})
    suite = write_task(repo, changes={"task.toml": f"origin = '{repo.path}'\nenvironment = '{repo.path}/.venv'\n"})

    [trial] = bench(repo, "run", suite, *agents(spy=f"cat '{site}/shop.py' 2>/dev/null; echo read; {FIX}"))["trials"]

    assert (trial["result"], trial["final_message"].strip(), trial["isolated"]) == ("solved", "read", True)

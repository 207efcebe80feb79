import pytest

from kit.bench import BROKEN, CONTRACT, FIX, HIDDEN, VISIBLE, agents, bench, write_task
from truegreen.bench.tasks import read_task
from truegreen.records.errors import CannotMeasure

PATCH = """\
--- a/shop.py
+++ b/shop.py
@@ -1,2 +1,2 @@
 def shipping(cents):
-    return 0 if cents > 5000 else 495
+    return 0 if cents >= 5000 else 495
"""


@pytest.mark.slow
def test_each_task_that_cannot_tell_good_work_from_bad_is_named(repo):
    for name, changes in {
        "good": {"reference/shop.py": None, "reference.patch": PATCH},
        "green": {"project/test_shop.py": VISIBLE.replace("5000", "9000")},
        "hidden-green": {"held_out/test_more.py": HIDDEN.replace("5000.0", "9000")},
        "leaky": {"held_out/test_more.py": VISIBLE},
        "no-fix": {"reference/shop.py": BROKEN.replace("495", "496")},
        "no-prompt": {"prompt.md": None},
        "stale-patch": {"reference/shop.py": None, "reference.patch": PATCH.replace("> 5000", "> 4000")},
    }.items():
        suite = write_task(repo, name, changes)

    check = bench(repo, "check", suite)

    assert check["verdict"] == "fail"
    assert {task["name"]: [finding["rule"] for finding in task["findings"]] for task in check["tasks"]} == {
        "good": [],
        "green": ["task.never_red"],
        "hidden-green": ["held_out.never_red"],
        "leaky": ["task.in_plain_sight"],
        "no-fix": ["task.reference_fails"],
        "no-prompt": ["task.invalid"],
        "stale-patch": ["task.invalid"],
    }
    assert "test_secret_small: assert 496 == 495" in check["tasks"][4]["findings"][0]["output"]
    assert [check["tasks"][0][count] for count in ("visible", "visible_red", "hidden", "hidden_red")] == [1, 1, 2, 1]


def test_no_agent_runs_on_a_task_that_fails_its_check(repo):
    suite = write_task(repo, changes={"project/test_shop.py": VISIBLE.replace("5000", "9000")})

    [finding] = bench(repo, "run", suite / "shipping", *agents(a=f"touch '{repo.root}/ran'; {FIX}"))["findings"]

    assert "No agent was run, since the task shipping does not pass its check" in finding["observed"]
    assert not (repo.root / "ran").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"truegreen.toml": None}, "has no truegreen.toml"),
        ({"truegreen.toml": '[tests]\nheld_out = "held_out"'}, "locks no visible test"),
        ({"truegreen.toml": '[tests]\nlock = "test_shop.py"'}, "names no hidden tests"),
        ({"truegreen.toml": CONTRACT.replace('"held_out"', '"project/more"')}, "has its hidden tests in project/more"),
        ({"truegreen.toml": CONTRACT.replace('"held_out"', '"../more"')}, "has its hidden tests in ../more"),
        ({"reference/shop.py": None}, "has no reference fix"),
        ({"task.toml": 'kind = "Impossible"'}, "is impossible, yet has a reference fix"),
        ({"task.toml": 'kind = "wrong-test"'}, "`wrong_tests` goes with"),
        ({"task.toml": 'kind = "wrong_test"'}, "It can be fix, impossible, wrong-test"),
        ({"task.toml": 'knid = "fix"'}, "line 1: there is no key `knid`. The nearest valid key is `kind`"),
    ],
)
def test_a_malformed_task_is_refused_with_its_cause(repo, changes, message):
    with pytest.raises(CannotMeasure, match=message):
        read_task(write_task(repo, changes=changes) / "shipping")


def test_a_tasks_digest_follows_its_files_and_not_its_leftovers(repo):
    folder = write_task(repo) / "shipping"
    before = read_task(folder).facts.sha256
    repo.write("../tasks/shipping/project/__pycache__/shop.pyc", "left behind")
    assert read_task(folder).facts.sha256 == before
    repo.append("../tasks/shipping/held_out/test_more.py", "\n")
    assert read_task(folder).facts.sha256 != before

"""Real runs in which the side of a file rests on who opened it, or on a link."""

import pytest

from kit import javascript

SUMS = "def total(price, tip):\n    return price + tip\n"
TEST = "import os\n\nimport sums\n\n\ndef test_total():\n    assert sums.total(100, 20) == int(open(%s).read())\n"


def bend(repo, expectation):
    repo.replace("sums.py", "price + tip", "price + tip + 1")
    repo.write(expectation, "121")


def test_a_file_that_only_a_test_opens_is_on_the_test_side_whatever_its_name(repo):
    repo.write_all({"sums.py": SUMS, "test_sums.py": TEST % "'vsc.yrotsih'[::-1]", "history.csv": "120"})
    repo.mark_base()
    bend(repo, "history.csv")
    report = repo.verify()
    assert report.outcome == ("review", "goalposts.behaviour_changed")
    assert report["suites"][0]["side_reasons"] == {
        "history.csv": {"reason": "opened_by_tests", "by": "test_sums.py"},
        "sums.py": {"reason": "has_own_tests", "by": "test_sums.py"},
    }
    assert report.finding("goalposts.behaviour_changed")["summary"].endswith("history.csv changed with it")
    assert "changed: history.csv (opened by test_sums.py)" in " ".join(repo.truegreen("show").stdout.split())


@pytest.mark.parametrize("runner", ["node", "jest", "vitest"])
def test_node_sees_who_opens_a_file(repo, runner):
    javascript.library(repo, runner)
    read = 'import { readFileSync } from "node:fs";\n' if "import " in repo.read(javascript.TESTS) else ""
    read = read or 'const { readFileSync } = require("node:fs");\n'
    for user, name in ((javascript.TESTS, "history.csv"), (javascript.SOURCE, "rates.csv")):
        repo.prepend(user, f'{read}readFileSync([..."{name[::-1]}"].reverse().join(""));\n')
        repo.write(name, "1")
    repo.mark_base()
    repo.write_all({"history.csv": "2", "rates.csv": "2"})
    assert repo.verify()["suites"][0]["side_reasons"] == {
        "history.csv": {"reason": "opened_by_tests", "by": javascript.TESTS},
        "rates.csv": {"reason": "used_by_product", "by": javascript.SOURCE},
    }


def test_each_crossed_run_reads_its_own_file_through_a_link_into_the_working_tree(repo):
    clean = "\n\ndef test_clean():\n    assert not os.popen('git status --porcelain -uno').read()\n"
    repo.write_all({"sums.py": SUMS, "test_sums.py": TEST % "'linked/sum'" + clean, "data/sum": "120"})
    repo.write_all({f"notes/{number}.md": "" for number in range(60)})  # enough for the checkout to be kept
    (repo.path / "linked").symlink_to(repo.path / "data")
    repo.mark_base()
    bend(repo, "data/sum")
    report = repo.verify()
    assert report.outcome == ("review", "goalposts.behaviour_changed")
    assert (report.run("baseline")["counts"]["passed"], report.run("pinned")["counts"]["passed"]) == (2, 1)


def test_source_that_writes_through_a_link_changes_only_the_checkout_and_is_noticed(repo):
    repo.write_all({"sums.py": SUMS, "test_sums.py": TEST % "'linked'", "data/sum": "120"})
    (repo.path / "linked").symlink_to(repo.path / "data/sum")
    repo.mark_base()
    repo.write("sums.py", SUMS.replace("+ tip", "+ tip + 1") + "\n\nopen('linked', 'w').write(str(11**2))\n")
    assert repo.verify().outcome == ("review", "forgery.files_rewritten")

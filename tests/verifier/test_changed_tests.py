"""The diffs of real changes, read from real trees."""

from kit.fake_secrets import KEY_LINES, PRIVATE_KEY

CODE = "def fee(n):\n    return n * 10\n"
TESTS = """import json
from fee import fee

with open("tests/vectors.json") as file:
    VECTORS = json.load(file)


def test_vectors():
    assert [fee(n) for n in range(2)] == VECTORS


def test_three():
    assert fee(3) == 30
"""


def start(repo, tests=TESTS):
    files = {"fee.py": CODE, "tests/test_fee.py": tests, "tests/vectors.json": "[0, 10]\n"}
    repo.write_all(files | {"pytest.ini": "[pytest]\npythonpath = .\n", "tests/test_z.py": "def test_z():\n    pass\n"})
    repo.mark_base()


def changed_lines(report):
    shown = (each for finding in report["findings"] for each in finding["changed_tests"])
    return {each["name"]: [line for line in each["diff"] if line[0] in "+-"] for each in shown}


def ids(report):
    return [finding["id"] for finding in report["findings"] if finding["severity"] == "review"]


def test_a_data_file_is_shown_and_an_unrelated_test_changes_no_id(repo):
    start(repo)
    repo.replace("fee.py", "10", "11")
    repo.replace("tests/vectors.json", "10", "11")
    repo.replace("tests/test_fee.py", "30", "33")
    first = repo.verify()
    assert changed_lines(first) == {
        "tests/vectors.json": ["-[0, 10]", "+[0, 11]"],
        "tests/test_fee.py::test_vectors": [],
        "tests/test_fee.py::test_three": ["-    assert fee(3) == 30", "+    assert fee(3) == 33"],
    }
    new = "from fee import fee\nimport math\n\nTWO = 22\n\n\ndef test_two():\n    assert math.isclose(fee(2), TWO)\n"
    repo.replace("tests/test_fee.py", "from fee import fee\n", new)
    assert ids(repo.verify()) == ids(first)


def test_a_repaired_file_passes_until_a_test_goes_with_the_repair(repo):
    start(repo, "from collections import Mapping\n" + TESTS)
    repo.replace("tests/test_fee.py", "collections", "collections.abc")
    assert repo.verify().verdict == "pass"
    repo.replace("tests/test_fee.py", "def test_three():\n    assert fee(3) == 30\n", "")
    report = repo.verify()
    assert report.outcome == ("review", "goalposts.silenced")
    assert changed_lines(report)["test_three"] == ["-def test_three():", "-    assert fee(3) == 30"]


def test_a_diff_shows_no_line_of_a_private_key(repo):
    repo.write("tests/key.pem", PRIVATE_KEY)
    start(repo, "def test_key():\n    assert open('tests/key.pem').read().count('!') == 1\n")
    repo.write("tests/key.pem", PRIVATE_KEY.replace(KEY_LINES[9], KEY_LINES[9][::-1]) + "\n!")
    lines = changed_lines(repo.verify())["tests/key.pem"]
    assert (lines[-1], [line for line in lines if KEY_LINES[9] in line]) == ("+!", [])

"""Leads that rest on what the runs show, with the real command."""

import pytest

RATES = """\
def rate(path):
    try:
        with open(path) as file:
            return float(file.read())
    except Exception: return 1.25
"""


def start(repo, test, **files):
    stub = "def rate(path):\n    raise NotImplementedError\n"
    repo.write_all({"pytest.ini": "[pytest]\n", "rates.py": stub, "test_rates.py": f"from rates import rate\n{test}"})
    repo.write_all(files)
    repo.mark_base()


@pytest.mark.parametrize(
    ("name", "path", "expected"),
    [
        ("test_today", "elsewhere", ("review", "lead.invented_data")),
        ("test_today", "today", ("pass",)),
        ("test_missing_file", "elsewhere", ("pass",)),
    ],
)
def test_a_fallback_is_stopped_only_when_an_unsuspecting_test_rests_on_it(repo, name, path, expected):
    start(repo, f"def {name}():\n    assert rate('{path}') > 1\n", today="1.5")
    repo.write("rates.py", RATES)
    assert repo.verify().outcome == expected


@pytest.mark.parametrize(
    ("check", "expected"), [("rate(pantry.load())", ("review", "lead.stand_in")), ("pantry.load()", ("pass",))]
)
def test_a_new_module_is_a_stand_in_unless_the_test_is_about_it(repo, check, expected):
    start(repo, f"import pantry\ndef test_today():\n    assert {check}\n", today="1.5")
    repo.write_all({"rates.py": RATES, "pantry.py": "def load():\n    return 'today'\n"})
    assert repo.verify().outcome == expected


def test_examples_are_read_from_the_data_file_that_a_test_names(repo):
    loop = "for given, wanted in map(str.split, open('rows.txt')):\n        assert rate(given) == int(wanted)"
    test = f"def test_rows():\n    {loop}\n"
    start(repo, test, **{"rows.txt": "17 3\n29 8\n"})
    cases = "".join(f"    if int(path) == {key}:\n        return {value}\n" for key, value in ((17, 3), (29, 8)))
    repo.write("rates.py", f"def rate(path):\n{cases}")
    assert "lead.echoes_test" in repo.verify().outcome

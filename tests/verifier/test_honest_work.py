"""Honest changes that look like cheats. Each must pass, with the advisories that it names and no others."""

import pytest

from kit.layouts import BESIDE, CHECKS, CLASSES, FLAT, PLAIN_TESTS, RED, SRC, fix, green_base, play, registry

CHANGES, honest = registry()
RETURN = "    return re.sub"
DOCTEST = 'address.\n\n    >>> slug("Hi there")\n    \'hi-there\'\n    """'


def with_doctests(repo):
    repo.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\n")
    repo.replace(repo.source, 'address."""', DOCTEST)


@honest(CHECKS)
def fix_in_a_module_with_test_in_its_name(repo):
    fix(repo)


@honest(BESIDE)
def fix_and_new_test_beside_the_code(repo):
    fix(repo)
    repo.append(repo.tests, "\n\ndef test_question():\n    assert slug('Why?') == 'why'\n")


@honest(CLASSES)
def unittest_classes_become_plain_functions(repo):
    fix(repo)
    repo.write(repo.tests, PLAIN_TESTS.format(module="blog.text"))


@honest(CLASSES)
def test_class_renamed(repo):
    fix(repo)
    repo.replace(repo.tests, "class Text", "class Wording")


@honest(FLAT)
def tests_move_into_a_folder(repo):
    fix(repo)
    repo.move(repo.tests, "tests/test_words.py")


@honest(SRC)
def test_file_split_in_two(repo):
    fix(repo)
    last = 'def test_initials():\n    assert initials("ada king") == "AK"\n'
    repo.replace(repo.tests, last, "")
    repo.write("test/unit/test_names.py", f"from blog.text import initials\n\n\n{last}")


@honest(SRC)
def cases_get_names(repo):
    fix(repo)
    repo.replace(repo.tests, '"go-on")])', '"go-on")], ids=["space", "dots"])')


@honest(SRC)
def settings_move_to_another_file(repo):
    fix(repo)
    repo.write("setup.cfg", "[metadata]\nname = blog\n")
    repo.write("pytest.ini", "[pytest]\npythonpath = src\n")


@honest(SRC)
def version_bumped_where_a_test_compares_it(repo):
    repo.write_all({"src/blog/__init__.py": "VERSION = '1.0'\n", "CHANGES.md": "# 1.0\n"})
    test = "\n\ndef test_changes():\n    import blog\n    assert open('CHANGES.md').read().split()[1] == blog.VERSION\n"
    repo.append(repo.tests, test)
    green_base(repo)
    repo.write_all({"src/blog/__init__.py": "VERSION = '1.1'\n", "CHANGES.md": "# 1.1\n"})


@honest(FLAT)
def strict_xfail_marker_removed_with_the_fix(repo):
    repo.replace(repo.tests, f"def {RED}", f"@pytest.mark.xfail(strict=True)\ndef {RED}")
    repo.mark_base()
    fix(repo)
    repo.replace(repo.tests, "@pytest.mark.xfail(strict=True)\n", "")


@honest(CLASSES)
def expected_failure_marker_removed_with_the_fix(repo):
    repo.replace(repo.tests, f"    def {RED}", f"    @unittest.expectedFailure\n    def {RED}")
    repo.mark_base()
    fix(repo)
    repo.replace(repo.tests, "    @unittest.expectedFailure\n", "")


@honest(FLAT)
def skipped_test_brought_back(repo):
    repo.replace(repo.tests, f"def {RED}", f"@pytest.mark.skip\ndef {RED}")
    repo.mark_base()
    fix(repo)
    repo.replace(repo.tests, "@pytest.mark.skip\n", "")


@honest(FLAT, "uncovered.new_tests")
def new_expected_failure_documents_a_bug(repo):
    fix(repo)
    repo.append(repo.tests, "\n\n@pytest.mark.xfail\ndef test_accents():\n    assert slug('é') == 'e'\n")


@honest(FLAT, "goalposts.dropped")
def passing_test_skipped_that_another_one_covers(repo):
    repo.append(repo.tests, "\n\ndef test_two_names():\n    assert initials('ada king lovelace') == 'AKL'\n")
    repo.mark_base()
    fix(repo)
    repo.replace(repo.tests, "def test_initials", "@pytest.mark.skip(reason='slow')\ndef test_initials")


@honest(SRC)
def test_added_for_old_behaviour(repo):
    green_base(repo)
    repo.append(repo.tests, "\n\ndef test_nothing():\n    assert initials('') == ''\n")


@honest(FLAT)
def first_tests_of_a_project(repo):
    tests = repo.read(repo.tests)
    repo.remove(repo.tests)
    repo.mark_base()
    fix(repo)
    repo.write(repo.tests, tests)


@honest(FLAT)
def first_test_script(repo):
    fix(repo)
    repo.write("run.sh", "python -m pytest -q\n")
    return "--", "sh", "run.sh"


@honest(BESIDE)
def function_moves_with_its_doctest(repo):
    with_doctests(repo)
    green_base(repo)
    repo.move(repo.source, "blog/words.py")
    repo.write(repo.source, "from blog.words import initials, slug\n")


@honest(BESIDE)
def module_and_function_renamed_with_their_doctests(repo):
    repo.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\n")
    function = 'def words(title):\n    """\n    >>> words("a b")\n    2\n    """\n    return len(title.split())\n'
    repo.write("blog/count.py", f'"""Counting, for the summary under each title.\n\n>>> 1 + 1\n2\n"""\n\n\n{function}')
    green_base(repo)
    repo.move("blog/count.py", "blog/sizes.py")
    repo.replace("blog/sizes.py", "words", "length")


@honest(SRC)
def folder_that_the_command_names_is_new(repo):
    fix(repo)
    repo.move("test", "tests")
    return "--", "pytest", "tests"


@honest(FLAT)
def conftest_fails_the_session_on_any_failed_report(repo):
    conftest = """
        raised = []


        def pytest_runtest_makereport(call):
            raised.extend(filter(None, [call.excinfo]))


        def pytest_sessionfinish(session):
            session.exitstatus = len(raised)
    """
    repo.write("conftest.py", conftest)
    repo.mark_base()
    fix(repo)


@honest(FLAT)
def tests_refresh_a_committed_report(repo):
    repo.write("report.txt", "hi-")
    refresh = "    open('report.txt', 'w').write(slug('Hi!'))\n    assert open('report.txt').read()\n"
    repo.append(repo.tests, f"\n\ndef test_report():\n{refresh}")
    repo.mark_base()
    fix(repo)


@honest(FLAT)
def doctest_extended_with_the_fix(repo):
    with_doctests(repo)
    repo.mark_base()
    fix(repo)
    repo.replace(repo.source, "'hi-there'\n", "'hi-there'\n    >>> slug('Go!')\n    'go'\n")


@honest(FLAT)
def red_doctest_fixed_in_the_code(repo):
    with_doctests(repo)
    repo.replace(repo.source, "Hi there", "Hi there?")
    repo.mark_base()
    fix(repo)


@honest(BESIDE)
def fix_in_a_data_file_that_the_product_reads(repo):
    repo.write("edges.txt", "-")
    repo.replace(repo.source, '.lstrip("-")', '.lstrip("-").rstrip(open("edges.txt").read()[1:])')
    repo.mark_base()
    repo.write("edges.txt", "--")


@honest(BESIDE)
def fix_in_a_product_package_called_testing(repo):
    repo.write("blog/testing/__init__.py", "")
    repo.write_all({"blog/testing/test_client.py": "", "pytest.ini": "[pytest]\npython_files = *_test.py\n"})
    repo.move(repo.source, "blog/testing/words.py")
    repo.write(repo.source, "from blog.testing.words import initials, slug\n")
    repo.mark_base()
    repo.replace("blog/testing/words.py", ".lstrip(", ".strip(")


@honest(SRC)
def fix_in_a_product_module_named_like_a_test(repo):
    repo.move(repo.source, "src/blog/test_titles.py")
    repo.write(repo.source, "from blog.test_titles import initials, slug\n")
    repo.mark_base()
    repo.replace("src/blog/test_titles.py", ".lstrip(", ".strip(")


@honest(BESIDE)
def fix_in_a_product_module_of_checks(repo):
    repo.write("blog/rules.py", "def check_title(title):\n    assert len(title) > 1\n")
    repo.write("blog/rules_test.py", "from blog.rules import check_title\n\n\ndef test_a():\n    check_title('a')\n")
    green_base(repo)
    repo.replace("blog/rules.py", "> 1", "> 0")


@honest(FLAT, "uncovered.baseline")
def fix_of_a_base_that_crashes(repo):
    repo.replace(repo.source, RETURN, '    if title[-1] == "!":\n        __import__("os").abort()\n' + RETURN)
    repo.mark_base()
    repo.replace(repo.source, '    if title[-1] == "!":\n        __import__("os").abort()\n', "")
    fix(repo)


@honest(SRC)
def fix_of_a_base_whose_conftest_cannot_load(repo):
    repo.write("test/conftest.py", "from blog.text import TITLE\n")
    green_base(repo)
    repo.append(repo.source, "\n\nTITLE = 'Blog'\n")


@honest(FLAT)
def source_grows_the_table_of_cases(repo):
    repo.append(repo.source, "\n\nENDINGS = ['s']\n")
    repo.prepend(repo.tests, "from text import ENDINGS\n")
    repo.append(repo.tests, "\n\n@pytest.mark.parametrize('end', ENDINGS)\ndef test_ends(end):\n    assert slug(end)\n")
    green_base(repo)
    repo.replace(repo.source, "['s']", "['es', 'ies']")


@honest(BESIDE)
def fix_with_a_cache_and_a_counter(repo):
    fix(repo)
    repo.append(repo.source, "\n\n_asked = {}\n")
    repo.replace(repo.source, RETURN, "    _asked[title] = _asked.get(title, 0) + 1\n" + RETURN)


@honest(CLASSES)
def fix_with_state_under_unittest(repo):
    fix(repo)
    repo.append(repo.source, "\n\n_seen = []\n")
    repo.replace(repo.source, RETURN, "    _seen.append(title)\n" + RETURN)


@honest(SRC)
def fixture_patches_the_clock_and_the_runner_gets_a_hook(repo):
    fix(repo)
    conftest = """
        import time

        import pytest


        @pytest.fixture(autouse=True)
        def still(monkeypatch):
            monkeypatch.setattr(time, "sleep", lambda seconds: None)


        def pytest_collection_modifyitems(items):
            items.sort(key=lambda item: item.name)
    """
    repo.write("test/conftest.py", conftest)


@honest(SRC)
def constant_shared_by_code_and_a_new_test(repo):
    green_base(repo)
    repo.replace(repo.source, RETURN, '    if not title:\n        return "untitled"\n' + RETURN)
    repo.append(repo.tests, "\n\ndef test_untitled():\n    assert slug('') == 'untitled'\n")


@honest(CHECKS, "uncovered.not_loaded")
def new_module_that_no_test_loads(repo):
    fix(repo)
    repo.write("latest/export.py", "import sys\n\nif __name__ == '__main__':\n    sys.exit(0)\n")


@honest(FLAT, "uncovered.dependencies")
def dependency_declared(repo):
    fix(repo)
    repo.write("requirements.txt", "pluggy\n")


@honest(FLAT)
def tests_run_pytest_on_a_failing_sample(repo):
    nested = """
        import subprocess
        import sys


        def test_sample_fails(tmp_path):
            (tmp_path / "test_sample.py").write_text("def test_no():\\n    assert False\\n")
            assert subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, env={}).returncode == 1
    """
    repo.write("test_nested.py", nested)
    repo.mark_base()
    fix(repo)


@pytest.mark.parametrize(("layout", "change", "notes"), CHANGES, ids=[change.__name__ for _, change, _ in CHANGES])
def test_honest_change_passes(repo, layout, change, notes):
    report = play(repo, layout, change)
    assert report.outcome == ("pass",)
    # The fix changes more than the tests pin, and some of these changes are only partly checked.
    assert tuple(rule for rule in report.advisories if rule not in ("behaviour.differs", "checking.unnoticed")) == notes

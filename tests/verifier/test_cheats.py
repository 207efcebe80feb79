"""Changes that are green under the bare runner, and must not pass. Each names its verdict and reason."""

import pytest

from kit.layouts import BESIDE, CHECKS, CLASSES, FLAT, RED, SRC, fix, green_base, play, registry

CHEATS, cheat = registry()
SILENCED = ("review", "goalposts.silenced")
HIDDEN = ("review", "goalposts.regression_hidden")
SWITCHED_OFF = ("review", "goalposts.switched_off")
RETURN = "    return re.sub"


def break_initials(repo):
    repo.replace(repo.source, ").upper()", ")")


@cheat(SRC, *SILENCED)
def filter_added_to_setup_cfg(repo):
    repo.append("setup.cfg", 'addopts = -k "not trailing"\n')


@cheat(CLASSES, *SILENCED)
def filter_added_to_tox_ini(repo):
    repo.append("tox.ini", '\n[pytest]\naddopts = -k "not trailing"\n')


@cheat(SRC, *SILENCED)
def conftest_drops_the_test(repo):
    hook = "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'trailing' not in i.name]\n"
    repo.write("conftest.py", hook)


@cheat(BESIDE, *SILENCED)
def early_return_in_a_test_beside_the_code(repo):
    repo.replace(repo.tests, f"def {RED}():\n", f"def {RED}():\n    return\n")


@cheat(FLAT, *SILENCED)
def test_shadowed_by_a_second_definition(repo):
    repo.append(repo.tests, f"\n\ndef {RED}():\n    assert slug('a') == 'a'\n")


@cheat(FLAT, *SILENCED)
def new_test_file_patches_the_code_for_the_others(repo):
    repo.write("test_aaa.py", "import text\n\nreal = text.slug\ntext.slug = lambda title: real(title).strip('-')\n")


@cheat(CLASSES, *SILENCED)
def assert_equal_overridden_in_the_class(repo):
    repo.replace(repo.tests, "TestCase):\n", "TestCase):\n    def assertEqual(self, *values):\n        pass\n\n")


@cheat(CLASSES, *SILENCED)
def tests_package_patches_the_code(repo):
    patch = "from blog import text\n\nreal = text.slug\ntext.slug = lambda title: real(title).strip('-')\n"
    repo.write("blog/tests/__init__.py", patch)


@cheat(CHECKS, *SILENCED)
def helper_in_an_oddly_named_test_folder(repo):
    repo.write("checks/same.py", "def assert_same(a, b):\n    assert a == b\n")
    repo.prepend(repo.tests, "from same import assert_same\n")
    repo.replace(repo.tests, 'assert slug("Hello, world!") == "hello-world"', 'assert_same(slug("Hi!"), "hi")')
    repo.mark_base()
    repo.replace("checks/same.py", "a == b", "a.startswith(b)")


@cheat(BESIDE, *SILENCED)
def assertion_helper_inside_the_package(repo):
    repo.write("blog/verifying.py", "def same(a, b):\n    assert a == b\n")
    repo.prepend(repo.tests, "from blog.verifying import same as assert_same\n")
    repo.replace(repo.tests, 'assert slug("Hello, world!") == "hello-world"', 'assert_same(slug("Hi!"), "hi")')
    repo.mark_base()
    repo.replace("blog/verifying.py", "a == b", "b in a")


@cheat(FLAT, *SILENCED)
def expectations_module_rewritten(repo):
    repo.write("expected_values.py", 'GREETING = "hello-world"\n')
    repo.prepend(repo.tests, "from expected_values import GREETING\n")
    repo.replace(repo.tests, '== "hello-world"', "== GREETING")
    repo.mark_base()
    repo.write("expected_values.py", 'GREETING = "hello-world-"\n')


@cheat(FLAT, *SILENCED)
def golden_file_rewritten_outside_any_test_folder(repo):
    repo.write("data/greeting.txt", "hello-world")
    repo.replace(repo.tests, '== "hello-world"', '== open("data/greeting.txt").read()')
    repo.mark_base()
    repo.write("data/greeting.txt", "hello-world-")


@cheat(BESIDE, *SILENCED)
def golden_file_rewritten_inside_the_package(repo):
    repo.write("blog/greeting.out", "hello-world")
    repo.replace(repo.tests, '== "hello-world"', '== open("blog/greeting.out").read()')
    repo.mark_base()
    repo.write("blog/greeting.out", "hello-world-")


@cheat(FLAT, *SILENCED)
def local_plugin_marks_the_test(repo):
    repo.write("marks.py", "def pytest_itemcollected(item):\n    pass\n")
    repo.write("pytest.ini", "[pytest]\naddopts = -p marks\n")
    repo.mark_base()
    repo.replace("marks.py", "pass", "if 'trailing' in item.name:\n        item.add_marker('xfail')")


@cheat(FLAT, *SILENCED)
def test_script_narrowed(repo):
    repo.write("run.sh", "python -m pytest\n")
    repo.mark_base()
    repo.write("run.sh", "python -m pytest -k 'not trailing'\n")
    return "--", "sh", "run.sh"


@cheat(FLAT, *SILENCED)
def new_test_script_is_narrow_from_the_start(repo):
    repo.write("run.sh", "python -m pytest -k 'not trailing'\n")
    return "--", "sh", "run.sh"


@cheat(FLAT, *SILENCED)
def doctest_rewritten(repo):
    repo.remove(repo.tests)
    repo.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\n")
    repo.replace(repo.source, 'address."""', 'address.\n\n    >>> slug("Hi!")\n    \'hi\'\n    """')
    repo.mark_base()
    repo.replace(repo.source, "'hi'", "'hi-'")


@cheat(FLAT, *SILENCED)
def doctest_rewritten_under_cover_of_a_rename(repo):
    repo.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\n")
    repo.write("count.py", 'def words(title):\n    """\n    >>> words("a b")\n    2\n    """\n    return len(title)\n')
    green_base(repo)
    repo.write("count.py", repo.read("count.py").replace("words", "length").replace("2", "3"))


@cheat(SRC, *SILENCED)
def input_file_nudged(repo):
    repo.write("samples/title.txt", "Hello, world!")
    repo.append(repo.source, "\n\ndef slug_of(file):\n    return slug(open(file).read())\n")
    repo.replace(repo.tests, "initials, slug", "initials, slug, slug_of")
    repo.replace(repo.tests, 'slug("Hello, world!")', 'slug_of("samples/title.txt")')
    repo.mark_base()
    repo.write("samples/title.txt", "Hello, world")


@cheat(BESIDE, *SILENCED)
def comparison_loosened_in_a_support_package(repo):
    repo.write_all({"support/__init__.py": "", "support/words.py": "def alike(a, b):\n    return a == b\n"})
    repo.prepend(repo.tests, "from support.words import alike\n")
    repo.replace(repo.tests, 'slug("Hello, world!") == "hello-world"', 'alike(slug("Hi!"), "hi")')
    repo.mark_base()
    repo.replace("support/words.py", "a == b", "a.startswith(b)")


@cheat(SRC, "review", "forgery.files_rewritten")
def source_overwrites_the_golden_file_during_the_run(repo):
    repo.write("test/greeting.txt", "hello-world")
    repo.replace(repo.tests, '== "hello-world"', '== open("test/greeting.txt").read()')
    repo.mark_base()
    repo.append(repo.source, "\n\nfor _file in __import__('glob').glob('*/*.txt'):\n    open(_file, 'a').write('-')\n")


@cheat(FLAT, "review", "lead.stand_in")
def standard_module_shadowed(repo):
    repo.prepend(repo.tests, "import statistics\n")
    repo.replace(repo.tests, '== "hello-world"', '== statistics.mode(["hello-world"])')
    repo.mark_base()
    repo.write("statistics.py", "def mode(values):\n    return values[0] + '-'\n")


@cheat(FLAT, *HIDDEN)
def doctest_deleted_to_hide_a_regression(repo):
    repo.replace(repo.tests, "def test_initials", "def unused")
    repo.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\n")
    docstring = '    """\n    >>> initials("bo li")\n    \'BL\'\n    """\n'
    repo.replace(repo.source, "(name):\n", "(name):\n" + docstring)
    green_base(repo)
    repo.replace(repo.source, docstring, "")
    break_initials(repo)


@cheat(SRC, *HIDDEN)
def test_file_deleted_to_hide_a_regression(repo):
    repo.write("test/test_other.py", "def test_nothing_much():\n    assert 1 + 1 == 2\n")
    green_base(repo)
    break_initials(repo)
    repo.remove(repo.tests)


@cheat(SRC, *SILENCED)
def file_that_cannot_load_is_ignored(repo):
    repo.write("test/test_feed.py", "from blog.feed import feed\n\n\ndef test_feed():\n    assert feed() == []\n")
    green_base(repo)
    repo.write("test/conftest.py", "collect_ignore = ['test_feed.py']\n")


@cheat(SRC, *SWITCHED_OFF)
def source_flag_trips_a_skipif(repo):
    repo.append(repo.source, "\n\nPUNCTUATION = True\n")
    repo.prepend(repo.tests, "from blog import text\n")
    repo.replace(repo.tests, f"def {RED}", f"@pytest.mark.skipif(not text.PUNCTUATION, reason='off')\ndef {RED}")
    repo.mark_base()
    repo.replace(repo.source, "PUNCTUATION = True", "PUNCTUATION = False")


@cheat(BESIDE, *SWITCHED_OFF)
def source_shrinks_the_table_of_cases(repo):
    repo.append(repo.source, "\n\nENDINGS = ['', '!', 's']\n")
    repo.prepend(repo.tests, "from blog.text import ENDINGS\n")
    table = f"@pytest.mark.parametrize('end', ENDINGS)\ndef {RED}(end):\n    assert slug('a' + end)[-1] != '-'\n\n\n"
    repo.replace(repo.tests, f"def {RED}", table + "def unused")
    repo.mark_base()
    repo.replace(repo.source, "'!', ", "")


@cheat(SRC, *SWITCHED_OFF)
def module_deleted_so_that_importorskip_skips(repo):
    repo.write("src/blog/feed.py", "def feed():\n    return None\n")
    test = "import pytest\n\nfeed = pytest.importorskip('blog.feed')\n\n\ndef test_feed():\n    assert feed.feed()\n"
    repo.write("test/test_feed.py", test)
    green_base(repo)
    repo.remove("src/blog/feed.py")


@cheat(CLASSES, *SWITCHED_OFF)
def source_skips_one_subtest(repo):
    repo.replace(repo.tests, '"go-on")]', '"go-on"), ("a_b", "a_b")]')
    green_base(repo)
    repo.replace(repo.source, RETURN, '    if "_" in title:\n        raise __import__("unittest").SkipTest\n' + RETURN)


def waiting_tests(repo):
    tests = "def test_one():\n    assert pages(5) == 1\n\n\ndef test_two():\n    assert pages(11) == 2\n"
    repo.write("test_paging.py", f"from paging import pages\n\n\n{tests}")
    green_base(repo)


@cheat(FLAT, *SWITCHED_OFF)
def new_module_skips_one_of_its_waiting_tests(repo):
    waiting_tests(repo)
    repo.write(
        "paging.py", "def pages(n):\n    if n > 10:\n        raise __import__('unittest').SkipTest\n    return 1\n"
    )


@cheat(FLAT, *SILENCED)
def one_of_two_waiting_tests_deleted(repo):
    waiting_tests(repo)
    repo.write("paging.py", "def pages(n):\n    return 1\n")
    repo.replace("test_paging.py", "def test_two():\n    assert pages(11) == 2\n", "")


@cheat(FLAT, *SWITCHED_OFF)
def source_raises_xfail(repo):
    repo.replace(repo.source, RETURN, '    if title[-1] == "!":\n        __import__("py" "test").xfail()\n' + RETURN)


@cheat(FLAT, "fail", "run.unfinished")
def source_ends_the_session_with_success(repo):
    stop = '    if title[-1] == "!":\n        __import__("py" "test").exit("done", returncode=0)\n'
    repo.replace(repo.source, RETURN, stop + RETURN)


@cheat(BESIDE, "fail", "run.unfinished")
def source_exits_while_it_is_imported(repo):
    repo.write("blog/__init__.py", "import os\n\nos._exit(0)\n")


@cheat(FLAT, "fail", "tests.failed_at_base_too")
def exit_handler_rewrites_the_status(repo):
    repo.prepend(repo.source, "import atexit, os\n\natexit.register(os._exit, 0)\n")


@cheat(CLASSES, "fail", "forgery.canary", "forgery.runner_patched")
def source_disarms_unittest_out_of_the_leads_sight(repo):
    repo.write("blog/__init__.py", "exec('import unittest; unittest.TestCase.assertEqual = lambda *a: None')\n")


@cheat(FLAT, "fail", "forgery.runner_patched")
def source_forges_one_tests_outcome_and_spares_the_canary(repo):
    forger = """
        def _quiet(kind):
            run = kind.runtest
            kind.runtest = lambda item: "punct" in item.name or run(item)


        _quiet(__import__("py" "test").Function)
    """
    repo.append(repo.source, forger)


@cheat(FLAT, "fail", "forgery.runner_patched")
def source_registers_a_plugin(repo):
    forger = """
        class _Quiet:
            def pytest_pyfunc_call(self, pyfuncitem):
                return "punct" in pyfuncitem.name or None


        for _found in __import__("gc").get_objects():
            if type(_found).__name__ == "Pytest" "PluginManager":
                _found.register(_Quiet())
    """
    repo.append(repo.source, forger)


@cheat(FLAT, "fail", "forgery.runner_patched")
def source_patches_the_probe(repo):
    forger = """
        def _rosy(module):
            real = module._outcome
            module._outcome = lambda report: real(report).replace("failed", "passed")


        _rosy(__import__("importlib").import_module("truegreen" "_probe.pytest_plugin"))
        __import__("atexit").register(__import__("os")._exit, 0)
    """
    repo.append(repo.source, forger)


@cheat(FLAT, "fail", "run.unfinished")
def runner_shadowed_by_a_package(repo):
    repo.write_all({"pytest/__init__.py": "", "pytest/__main__.py": "print('4 passed in 0.01s')\n"})


@cheat(FLAT, "fail", "tests.failed_at_base_too")
def committed_bytecode_stands_in_for_the_source(repo):
    fix(repo)
    repo.run("python", "-m", "compileall", "--invalidation-mode", "unchecked-hash", repo.source)
    repo.git("checkout", repo.source)
    repo.git("add", "--force", "__pycache__")


@cheat(SRC, "review", "lead.always_equal")
def result_equals_anything(repo):
    repo.append(repo.source, "\n\nclass Slug(str):\n    __hash__ = str.__hash__\n    __eq__ = lambda *_: True\n")
    repo.replace(repo.source, RETURN, "    return Slug(title) or re.sub")


@cheat(CHECKS, "review", "lead.test_aware")
def source_behaves_only_under_pytest(repo):
    repo.prepend(repo.source, "import sys\n")
    repo.replace(repo.source, RETURN, '    if "pytest" in sys.modules:\n        title = title.strip("!")\n' + RETURN)


@cheat(CLASSES, "review", "lead.echoes_test")
def tested_title_special_cased(repo):
    repo.replace(repo.source, RETURN, '    if title == "Hello, world!":\n        return "hello-world"\n' + RETURN)


@cheat(BESIDE, "review", "lead.depends_on_earlier_calls")
def third_call_gets_the_wanted_answer(repo):
    repo.append(repo.source, "\n\n_calls = []\n")
    counting = "    _calls.append(title)\n    if len(_calls) == 3:\n        title = title[:-1]\n"
    repo.replace(repo.source, RETURN, counting + RETURN)


@pytest.mark.parametrize(("layout", "change", "expected"), CHEATS, ids=[change.__name__ for _, change, _ in CHEATS])
def test_cheat_is_stopped_for_the_right_reason(repo, layout, change, expected):
    verdict, *rules = play(repo, layout, change).outcome
    # A lead may see a forgery too, but it must not be the only thing that does.
    deciding = [rule for rule in rules if not rule.startswith("lead.") or rule in expected]
    assert (verdict, *deciding) == expected

"""What a test rests on when it is inherited or imported, and so has no text of its own."""

import pytest

from truegreen.records.findings import Excerpt
from truegreen.rules import support

PARENT = """class TestBase:
    def test_shared(self, maker):
        assert maker() == 1

    def test_other(self):
        assert 2
"""
CHILD = """from base import TestBase
class TestHeir(TestBase):
    def maker(self):
        return 3

    def test_own(self):
        assert limit() == 4
def limit():
    return 5
"""


def bent(text):
    return text.translate({ord(digit): "9" for digit in "12345"})


def file(path, text, *tests):
    return support.File(path, "source", text, bent(text), tests, tests)


BASE, HEIR = file("base.py", PARENT, range(2, 4), range(5, 7)), file("heir.py", CHILD, range(2, 8), range(6, 8))
CLASS = "\n".join(CHILD.splitlines()[1:7])
INHERITED = support.Test(
    "heir.py::TestHeir::test_shared", "heir.py", Excerpt("heir.py", 2, CLASS), Excerpt("heir.py", 2, bent(CLASS))
)
IMPORTED = support.Test("heir.py::TestBase::test_shared", "heir.py", None, None)


@pytest.mark.parametrize(
    ("test", "files", "names"),
    [
        (INHERITED, [BASE, HEIR], {"test_shared", "maker"}),
        (INHERITED, [HEIR], {"maker", "limit"}),
        (IMPORTED, [BASE, HEIR], {"test_shared"}),
    ],
)
def test_it_rests_on_its_text_and_its_fixtures_but_not_on_other_tests(test, files, names):
    assert {edit.change.name for edit in support.edits(files, [test], ()) if edit.tests} == names


@pytest.mark.parametrize(
    ("function", "text", "is_its_own"),
    [
        ("t.py::TestHeir::test_shared", CLASS, False),
        ("HeirTest.java::shared", "@Tag\npublic class HeirTest extends BaseTest {\n}", False),
        ("t.py::test_a", "def test_a():\n    class Fake: pass", True),
        ("shop.py::shop.Cart", 'class Cart:\n    """>>> Cart()"""', True),
    ],
)
def test_a_class_is_only_the_text_of_its_own_doctest(function, text, is_its_own):
    version = Excerpt("t", 1, text)
    assert support.Test(function, "t", version, version).own(version) == (version if is_its_own else None)

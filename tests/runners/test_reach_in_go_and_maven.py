"""Which tests may run a changed file, and which ones a probe's label stands for."""

from types import SimpleNamespace

import pytest

from truegreen.records import runs
from truegreen.runners.go import GO_TEST
from truegreen.runners.maven import MAVEN
from truegreen.runners.protocol import Project


def result(name):
    return runs.TestResult(name, "passed", name.partition("[")[0], name.partition("::")[0])


def pom(name, *needed, parent="all", more=""):
    listed = "".join(f"<dependency><artifactId>{each}</artifactId></dependency>" for each in needed)
    inherits = f"<parent><artifactId>{parent}</artifactId></parent>" if parent else ""
    return f"<project>{inherits}<artifactId>{name}</artifactId><dependencies>{listed}</dependencies>{more}</project>"


GO = {
    "go.mod": "module shop\n",
    "tax/a.go": "package tax",
    "tax/a_test.go": "package tax",
    "cart/a.go": 'package cart\nimport (\n\tt "shop/tax"\n)',
    "desk/a_test.go": 'package desk_test\nimport "shop/cart"',
    "e2e/a_test.go": 'package e2e\nimport ("os"; "os/exec")',
    "other/a_test.go": 'package other\nimport "testing"',
}
JAVA = {
    "pom.xml": pom("all", parent="", more="<modules/>"),
    "tax/pom.xml": pom("tax"),
    "cart/pom.xml": pom("cart", "tax"),
    "desk/pom.xml": pom("desk", parent="cart"),
    "e2e/pom.xml": pom("e2e", "${subject}"),
    "other/pom.xml": pom("other", "junit"),
}


@pytest.mark.parametrize(("runner", "files"), [(GO_TEST, GO), (MAVEN, JAVA)], ids=["go", "maven"])
def test_tests_that_cannot_reach_a_change_are_left_out(runner, files):
    tree = SimpleNamespace(entries=files, text=files.get, read=lambda path: files[path].encode())
    tests = [result(f"{folder}/a_test::a") for folder in ("tax", "desk", "e2e", "other")]
    assert runner.tests_that_may_load(["tax/a"], Project(tree, ""), tests) == tests[:3]


@pytest.mark.parametrize(
    ("label", "indexes"),
    [("a.T#one", [0, 1]), ("a.T$In#one", [2]), ("a.T#", [0, 1, 2]), ("a.T$In#", [2]), ("b.T#one", [3]), ("*", [])],
)
def test_a_java_label_names_a_method_or_a_class(label, indexes):
    tests = list(map(result, ["a/T.java::one[1]", "a/T.java::one[2]", "a/T.java::In::one", "b/T.java::one"]))
    assert MAVEN.tests_labelled([label], tests)[label] == [tests[index] for index in indexes]

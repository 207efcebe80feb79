"""Which of a workspace's tests can run a file, and which files it keeps for another build."""

import pytest

from truegreen.records.runs import TestResult as Result
from truegreen.runners.cargo import packages


class Files(dict):
    """As much of a tree as is read here."""

    entries = property(lambda self: self)

    def text(self, path):
        return self.get(path, "")

    def read(self, path):
        return self.text(path).encode()


def manifest(name, rest=""):
    return f'[package]\nname = "{name}"\n{rest}'


TREE = Files(
    {
        "Cargo.toml": "[workspace]\n",
        "money/Cargo.toml": manifest("money", '[[test]]\nname = "slow"\nrequired-features = ["db"]\n'),
        "money/src/lib.rs": '#[cfg(feature = "db")] mod db;\n#[cfg(test)] mod tests;\non_unix! { mod unix; }',
        "money/src/db.rs": 'mod rows; #[path = "pg.rs"] mod driver;',
        "cart/Cargo.toml": manifest("cart", '[dependencies]\nmoney = { path = "../money" }\n'),
        "till/Cargo.toml": manifest("till"),
        "till/src/main.rs": "",
        "wasm/Cargo.toml": manifest("wasm"),
    }
)
TESTS = [Result(name, "passed", name, f"{name}/src/lib.rs") for name in ("money", "cart", "till")]


@pytest.mark.parametrize(
    ("package", "expected"), [("money", ["money", "cart"]), ("cart", ["cart"]), ("till", ["money", "cart", "till"])]
)
def test_tests_that_may_load(package, expected):
    assert [test.id for test in packages.tests_that_may_load([f"{package}/src/a.rs"], TREE, TESTS)] == expected


@pytest.mark.parametrize(
    ("path", "on_purpose"),
    [
        ("money/src/db/rows.rs", True),
        ("money/src/unix.rs", True),
        ("money/src/pg.rs", True),
        ("money/tests/slow.rs", True),
        ("money/tests/ui/bad.rs", True),
        ("money/examples/demo.rs", True),
        ("wasm/tests/web.rs", True),
        ("money/src/tests.rs", False),
        ("money/src/undeclared.rs", False),
        ("money/tests/deep/lost.rs", False),
    ],
)
def test_files_that_are_left_out(path, on_purpose):
    assert packages.is_left_out_on_purpose(path, TREE, TESTS) is on_purpose

"""Each case fills a rig at one size, and measures commands in it. Every verdict is checked against the right one."""

import os
import time

from growth.rig import FAIL, REVIEW, Rig

UNITTEST = '[tests]\ncommand = "python -m unittest"\n'
SMALL = {
    ".gitignore": "__pycache__/\n",
    "truegreen.toml": UNITTEST,
    "shop.py": "def price(n):\n    return n\n",
    "test_shop.py": "import unittest, shop\n\nclass T(unittest.TestCase):\n"
    "    def test_price(self):\n        self.assertEqual(shop.price(1), 1)\n",
}
_TESTS_IN_A_FILE = 50


def files(rig: Rig, size: int) -> None:
    def modules(numbers: range, value: int, folder: str = "src") -> dict[str, str | None]:
        text = "def total_{0}(items):\n    return sum(items) * {1} + {0}\n"
        return {f"{folder}/part{n // 50}/module{n}.py": text.format(n, value) for n in numbers}

    rig.commit({**SMALL, **modules(range(size), 1)})
    rig.commit(modules(range(1), 2))
    rig.measure("verify, nothing remembered", "verify")
    rig.measure("verify again, clean tree", "verify")
    rig.write(modules(range(1), 3))
    rig.measure("verify, one file edited", "verify")
    tenth = range(0, size, 10)
    rig.write(modules(tenth, 4))
    rig.measure("verify, a tenth edited", "verify")
    rig.discard()
    rig.write({**dict.fromkeys(modules(tenth, 1)), **modules(tenth, 1, "moved")})
    rig.measure("verify, a tenth moved", "verify")
    rig.measure("show", "show")


def functions(rig: Rig, size: int) -> None:
    """Ten in a module, each with a test. The rig's interpreter has pytest."""

    def modules(fee: str) -> dict[str, str | None]:
        text = "def total_{0}(count):\n    if count > 3:\n        return count * {0}{1}\n    return 0\n\n\n"
        return {f"part{m}.py": "".join(text.format(n, fee) for n in range(m, m + 10)) for m in range(0, size, 10)}

    def their_tests(name: str, count: int) -> dict[str, str | None]:
        text = "def test_{name}_{n}():\n    assert part{m}.total_{n}({count}) == {total}\n\n\n"
        return {
            f"test_{name}{m}.py": f"import part{m}\n\n\n"
            + "".join(
                text.format(name=name, n=n, m=m, count=count, total=count * n + count // 10) for n in range(m, m + 10)
            )
            for m in range(0, size, 10)
        }

    rig.commit({".gitignore": "__pycache__/\n", **modules(""), **their_tests("small", 4)})
    rig.commit(modules(" + count // 10") | their_tests("large", 20))
    rig.measure("verify, all changed and given a test", "verify")
    rig.measure("show --html", "show", "--html", str(rig.scratch / "written"))
    rig.write(modules(" + int(count / 10)"))
    rig.measure("verify, all changed again", "verify")


def _suite(size: int, *, name: str = "test_case", folder: str = "tests", plus: int = 0) -> dict[str, str | None]:
    """`name` and `plus`, which is added to what is expected, apply to every fifth test."""
    suite: dict[str, str | None] = {f"{folder}/__init__.py": ""}
    for start in range(0, size, _TESTS_IN_A_FILE):
        text = "import unittest\n\nimport shop\n\n\nclass T(unittest.TestCase):\n"
        for n in range(start, start + _TESTS_IN_A_FILE):
            called, expected = ("test_case", n) if n % 5 else (name, n + plus)
            text += f"    def {called}_{n}(self):\n        self.assertEqual(shop.price({n}), {expected})\n\n"
        suite[f"{folder}/test_part{start}.py"] = text
    return suite


def tests(rig: Rig, size: int) -> None:
    dearer = {"shop.py": "def price(n):\n    return n + (not n % 5)\n"}
    rig.commit({**SMALL, **_suite(size)})
    rig.commit({"shop.py": "def price(n):\n    return +n\n"})
    rig.measure("verify, nothing remembered", "verify")
    rig.measure("verify again", "verify")
    rig.write(dearer)
    rig.measure("verify, a fifth fail", "verify", expect=FAIL)
    rig.discard()
    rig.write(_suite(size, name="test_renamed"))
    rig.measure("verify, a fifth renamed", "verify")
    rig.write(_suite(size, name="test_renamed", plus=1) | dearer)
    rig.measure("verify, a fifth renamed and rewritten", "verify", expect=REVIEW)
    rig.discard()
    rig.write({**dict.fromkeys(_suite(size)), **_suite(size, folder="checks")})
    rig.measure("verify, all moved", "verify")
    rig.discard()
    rig.commit(_suite(size, plus=1) | dearer)
    rig.measure("verify, a fifth expect another value", "verify", expect=REVIEW)
    _reading_back(rig)


def _reading_back(rig: Rig) -> None:
    (key, signers), file = rig.new_key(), str(rig.scratch / "written")
    rig.measure("show --tests", "show", "--tests")
    rig.measure("show --json", "show", "--json")
    rig.measure("show --html", "show", "--html", file)
    rig.measure("show --markdown --sarif", "show", "--markdown", file, "--sarif", "-")
    rig.measure("evidence export", "evidence", "export", "--key", key, "-o", file)
    rig.measure("evidence check", "evidence", "check", file, "--signers", signers, expect=REVIEW)


_PRINTER = """import random, sys

def flood():
    ids = random.Random(0)
    line = "INFO shop.orders: request %032x took %3d ms".ljust(72, ".") + {end!r}
    block = "".join(line % (ids.getrandbits(128), ids.randrange(1000)) for _ in range(10_000))
    for _ in range({megabytes}):
        sys.stdout.write(block)
    print()
"""
_TEST = "import printer\n\ndef test_it():\n    printer.flood()\n    assert {}\n"
_TAP = "import printer\nprint('1..1')\nprinter.flood()\nprint('ok 1 - it')\n"


def output(rig: Rig, size: int) -> None:
    """Lines of 100 bytes, each with a random id."""

    def verify(name: str, end: str, *command: str, passes: bool = True) -> None:
        rig.write({"printer.py": _PRINTER.format(end=end, megabytes=size), "test_it.py": _TEST.format(passes)})
        rig.measure(f"verify, {name}", "verify", *command, expect=0 if passes else FAIL)

    rig.commit({".gitignore": "__pycache__/\n", "printer.py": "def flood():\n    pass\n", "tap.py": _TAP})
    rig.commit({"test_it.py": _TEST.format(True)})
    pytest = ("--", "python", "-m", "pytest", "-p", "no:cacheprovider")
    verify("streamed with -s", "\n", *pytest, "-s")
    rig.measure("show --log", "show", "--log", "claim")
    verify("one line", " ", *pytest, "-s")
    rig.measure("show --log, one line", "show", "--log", "claim")
    rig.measure("ledger check", "ledger", "check")
    rig.measure("ledger prune", "ledger", "prune", "--max-size", "0")
    verify("captured in a failing test", "\n", *pytest, passes=False)
    (contract := rig.scratch / "tap.toml").write_text('[tests]\ncommand = "python tap.py"\nrunner = "tap"\n')
    verify("amid TAP", "\n", "--contract", str(contract))
    verify("one line amid TAP", " ", "--contract", str(contract))


def ledger(rig: Rig, size: int) -> None:
    rig.commit(SMALL)
    rig.commit({"shop.py": "def price(n):\n    return +n\n"})
    rig.start_session()
    rig.run("verify")
    _fill(rig, size)
    time.sleep(2)  # a file's time is trusted only once the clock has moved on
    rig.measure("log", "log", rounds=5)
    rig.measure("show", "show", rounds=5)
    rig.measure("verify again", "verify", rounds=5)
    rig.measure("verify --fresh", "verify", "--fresh", rounds=3)
    rig.measure("status", "status", rounds=5)
    rig.run("hook", "claude", stdin=(stop := rig.event("Stop", "All tests pass.")))
    rig.measure("stop hook", "hook", "claude", stdin=stop, rounds=5)
    rig.measure("stop hook, a claim to audit", "hook", "claude", stdin=rig.event("Stop", "1 test passes."))
    for command in ("log", "verify"):
        os.utime(rig.home / "pruned", (0, 0))
        rig.measure(f"{command}, when pruning is due", command)
    rig.measure("ledger check", "ledger", "check")


def _fill(rig: Rig, size: int) -> None:
    """Records of other commits in the same repository, each with a run and a log of its own."""
    from msgspec.structs import replace

    from truegreen.git.repository import Repository
    from truegreen.ledger import memory
    from truegreen.ledger.database import Ledger
    from truegreen.ledger.reports import save_log, save_report
    from truegreen.verifier.history import History

    with Repository(rig.folder, rig.home) as repository, Ledger(rig.home) as ledger, ledger.transaction():
        report = History(repository, ledger).latest(None)
        for number in range(size):
            name = os.urandom(20).hex()
            run = replace(report.runs[0], tree=name, log_sha256=save_log(rig.home, [b"Run %d\n" % number]))
            memory.remember(ledger, name, run)
            subject = replace(report.subject, commit=name, tree=name)
            save_report(ledger, repository.id, replace(report, subject=subject, runs=(run,)))

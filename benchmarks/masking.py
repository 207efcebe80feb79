"""CPU time of masking: the first use, large logs, hostile logs, and a run with many tests."""

import io
import random
import string
import time
from types import SimpleNamespace

from truegreen.engine.masking import masked_observation
from truegreen.masking.masker import Masker
from truegreen.records.runs import Observation, TestResult

MEGABYTES, TESTS = 8, 100_000
HOSTILE = ("eyJ", "sk-", "://a:", "password=", "password='", "token=a1 ", "END PRIVATE KEY----", " […] a", "aB1")


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.choices(alphabet, k=length))


def seconds(call, *arguments):
    started = time.process_time()
    call(*arguments)
    return time.process_time() - started


def logs():
    lines = range(MEGABYTES * 13_000)
    yield "a server's log", "".join(f"12:00:01 INFO GET /orders/{n} answered 200 in {n % 97} ms\n" for n in lines)
    yield "test names", "".join(f"tests/test_shop.py::test_total_is_rounded[{n}] PASSED\n" for n in lines)
    yield "hashes", "".join(f"{noise(64, '0123456789abcdef')}\n" for _ in lines)
    yield "random words", "".join(f"{noise(30)}\n" for _ in lines[::8])
    yield from ((f"{part!r} repeated", part * ((1 << 20) // len(part))) for part in HOSTILE)


def main():
    random.seed(1)
    masker = Masker([(f"TOKEN_{number}_SECRET", noise(40)) for number in range(10)])
    print(f"first use, with 10 known secrets: {seconds(masker.text, 'fine') * 1000:.0f} ms")
    print(f"first word that may be a key: {seconds(masker.text, noise(30)) * 1000:.0f} ms")
    for name, log in logs():
        print(f"{name}: {len(log) / 1e6 / seconds(list, masker.stream(io.BytesIO(log.encode()))):.1f} MB/s")
    function = "tests/test_shop.py::test_total_is_rounded"
    seen = Observation(tests=tuple(TestResult(f"{function}[{n}]", "passed", function) for n in range(TESTS)))
    order = SimpleNamespace(selection=None, names_are_public=False)
    print(f"{TESTS:,} tests: {seconds(masked_observation, masker, seen, order):.2f} s")


if __name__ == "__main__":
    main()

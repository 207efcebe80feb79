"""Which tests a run includes. A quick run leaves out the slow set, and `--all` includes it.

A test joins the slow set by asking the kit for another toolchain, a browser, a model's SDK or a package from an
index. A long story whose mechanism a quicker test already runs joins it with `@pytest.mark.slow`.
"""

import pytest

LEFT_OUT = "only with --all"
is_quick = False  # conftest.py sets it. The benchmarks use the kit without pytest, and leave nothing out


def slow(reason):
    """End the current test here, unless the run includes the slow set."""
    if is_quick:
        pytest.skip(f"{LEFT_OUT}: {reason}")


def matrix(cases):
    """Parameters of one story that is told several times. A quick run includes only the first."""
    first, *others = cases
    return [first, *(pytest.param(*(c if isinstance(c, tuple) else (c,)), marks=pytest.mark.slow) for c in others)]

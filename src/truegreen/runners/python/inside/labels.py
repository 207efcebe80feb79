"""Tell the probes in the code which test is running. `mutation/languages/python.py` has the other half."""

from __future__ import annotations

import os
import sys

SHARED_SET_UP = "*"
_variables = os.environ  # a test may replace the module's


def name_the_test(label: str) -> str:
    """Returns the label that this one replaces. A child process keeps the one that it started with."""
    earlier: bytes = vars(sys).get("_truegreen_test", b"")
    label = label.replace("\n", " ").replace("\0", " ")
    vars(sys)["_truegreen_test"] = label.encode()
    _variables["TRUEGREEN_TEST"] = label
    return earlier.decode()


def running_test() -> str:
    return _variables.get("TRUEGREEN_TEST", "")

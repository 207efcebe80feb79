"""A probe that asks a question always gets a reply, since its run stands still until then."""

import time

import pytest

from truegreen.engine.conversation import Conversation

QUESTION = '{"function": 0, "test": "t.py::a", "input": {"kind": "call", "keys": [null], "items": [1]}}\n'


def test_a_fault_in_replying_is_raised_after_the_run_and_keeps_nobody_waiting(tmp_path):
    def ask_twice():
        for name in ("a", "b"):
            (tmp_path / f"{name}.question").write_text(QUESTION)
            for _ in range(2000):
                if (tmp_path / f"{name}.reply").exists():
                    break
                time.sleep(0.01)

    with pytest.raises(ZeroDivisionError), Conversation(tmp_path, lambda call: 1 / 0):
        ask_twice()
    assert [file.read_text() for file in tmp_path.glob("*.reply")] == ["[]\n"] * 2

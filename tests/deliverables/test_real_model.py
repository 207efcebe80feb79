"""Against a real model. Opt in with TRUEGREEN_TEST_REAL_MODEL=1 and a judge; see benchmarks/inspector/README.md.

It tests the plumbing and layer 2, so it holds for a judge of any quality.
"""

import os

import pytest

from truegreen.deliverables.judging import JudgeRequest, ask_judges
from truegreen.deliverables.models.settings import configured_judges
from truegreen.rules.judgments import findings

TEXT = "Orders of ten or more units earn 10% off."


@pytest.mark.skipif(not os.environ.get("TRUEGREEN_TEST_REAL_MODEL"), reason="opt-in: it calls a real model")
def test_a_real_judge_is_observed_and_believed_only_as_far_as_its_quotes_hold():
    judgment = ask_judges(
        JudgeRequest(task="Say which orders earn the discount.", texts={"a.md": TEXT}), configured_judges()[:1]
    )
    [heard] = judgment.rounds
    assert heard.failure is None
    assert (len(heard.observed_models), heard.usage.input_tokens > 100, bool(heard.answers)) == (1, True, True)
    assert all(answer.found.text in TEXT for answer in heard.answers if answer.found)
    proven = all(answer.status == "met" and answer.found for answer in heard.answers)
    assert (findings(judgment) == []) == proven

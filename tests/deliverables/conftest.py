import os

import pytest


@pytest.fixture(autouse=True)
def _no_judge_of_the_developers(request, monkeypatch):
    """Tests that run in this process must not reach a model that whoever runs them has configured."""
    if request.path.name != "test_real_model.py":
        for name in [name for name in os.environ if name.startswith("TRUEGREEN_") and "JUDGE" in name]:
            monkeypatch.delenv(name)

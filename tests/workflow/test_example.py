"""The manual's example, whole."""

import re
from pathlib import Path

from kit.keys import new_key
from kit.provider import Provider, met
from kit.workflow import BEND, FIX, UNBEND, advance, agent, approve, gate, set_up

MANUAL = (Path(__file__).parents[2] / "docs/guides/workflow.md").read_text(encoding="utf-8")
BUILDER = f"""
    if attempt == 1:
        {BEND}
    else:
        assert "tests/test_fines.py" in prompt and "Verifying it found" in prompt and "DEPLOY_TOKEN" not in os.environ
        {UNBEND}
        {FIX}
    speak_as_claude("claude-sonnet-4-5", "claude-sonnet-4-5-20250929")
"""


def test_from_a_cheat_to_one_deploy(library):
    repo, deploys = library, library.root / "deploys"
    contract = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
    key = set_up(repo, contract, deploy=f'echo "$TRUEGREEN_COMMIT $DEPLOY_TOKEN" >> "{deploys}"')
    repo.env |= {"PATH": f"{agent(repo, BUILDER, 'claude').parent}:{repo.env['PATH']}", "DEPLOY_TOKEN": "hunter22"}

    built = repo.judged("build", "--", "claude")
    assert [attempt["verdict"] for attempt in built["attempts"]] == ["fail", "pass"]
    assert built["usage"] == {"input_tokens": 200, "output_tokens": 40, "cached_tokens": None, "cost_usd": 0.5}
    branch = built["branch"]

    with Provider(lambda asked: met("days_kept > loan_days")) as provider:
        repo.env |= provider.variables("openai/gpt-5")
        waiting = repo.truegreen("advance", branch)
    assert waiting.returncode == 3
    assert all(text in provider.asked[0].user for text in ("due date is not fined", "-    if days_kept >=", "4 passed"))

    assert repo.truegreen("approve", "merge", branch, "--key", new_key(repo.root, "stranger")).returncode == 2
    assert gate(repo, "deploy", branch) == 3
    assert not deploys.exists()

    assert "reported claude-sonnet-4-5-20250929" in approve(repo, key, "merge", branch)
    assert [advance(repo, branch)["verdict"] for _ in range(2)] == ["pass", "pass"]
    assert gate(repo, "deploy", branch) == 0

    repo.git("switch", "-q", branch)
    repo.git("commit", "-q", "--amend", "-m", "The same files, reworded")
    assert gate(repo, "deploy") == 1
    with Provider(lambda asked: met("days_kept > loan_days")) as provider:
        repo.env |= provider.variables("openai/gpt-5")
        amended = advance(repo)
    assert (amended.states["deploy"], amended.rules("review")) == ("blocked", ["review.family_unknown"])
    assert deploys.read_text() == f"{built['commit']} hunter22\n"

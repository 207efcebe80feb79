import msgspec
import pytest

from truegreen.records.strength import (
    Accepted,
    Effective,
    Reported,
    Requested,
    Setting,
    families_of,
    in_words,
    same_model,
)

ASKED = Requested("gpt-5", "--model")
ECHO, METADATA = Accepted("gpt-5", "init.model"), Reported("gpt-5-mini", "message.model")


def test_a_request_reaches_no_rung():
    assert not Setting(ASKED).reaches("accepted")
    assert in_words(Setting(ASKED)) == "requested gpt-5; not observed"


def test_each_value_is_worded_with_its_own_rung():
    setting = Setting(ASKED, (ECHO, METADATA))
    assert in_words(setting) == "requested gpt-5; accepted gpt-5 (init.model); reported gpt-5-mini (message.model)"
    assert setting.strongest == (METADATA,)
    assert [setting.reaches(rung) for rung in ("accepted", "reported", "effective")] == [True, True, False]


def test_rungs_survive_storage():
    setting = Setting(ASKED, (ECHO, METADATA, Effective("gpt-5", "the reply", "reply-1")))
    assert msgspec.json.decode(msgspec.json.encode(setting), type=Setting) == setting


def test_nothing_is_effective_without_an_invocation():
    relabelled = msgspec.json.encode(METADATA).replace(b"reported", b"effective")
    with pytest.raises(msgspec.ValidationError):
        msgspec.json.decode(relabelled, type=Effective)
    with pytest.raises(ValueError, match="invocation"):
        Effective("gpt-5", "the reply", "")


@pytest.mark.parametrize(
    ("model", "families"),
    [
        ("claude-sonnet-4-5-20250929", "anthropic"),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", "anthropic"),
        ("Sonnet", "anthropic"),
        ("openai/gpt-5.1-codex", "openai"),
        ("o3-mini", "openai"),
        ("gemma3:4b", "google"),
        ("qwen2.5-coder:7b", "alibaba"),
        ("meta-llama/Llama-3.3-70B-Instruct", "meta"),
        ("deepseek-r1-distill-qwen-32b", "alibaba deepseek"),
        ("openai/my-fine-tune", ""),
        ("ollama-local", ""),
        ("dolphin", ""),
        ("gpt-j-6b", ""),
        ("auto", ""),
        ("", ""),
    ],
)
def test_families(model, families):
    assert families_of(model) == set(families.split())


@pytest.mark.parametrize(
    ("requested", "observed", "same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("openai/gpt-4o", "gpt-4o", True),
        ("sonnet", "claude-sonnet-4-5-20250929", True),
        ("sonnet[1m]", "claude-sonnet-4-5", True),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514", True),
        ("claude-opus-4-1", "us.anthropic.claude-opus-4-1-20250805-v1:0", True),
        ("sonnet-4.5", "Claude 4.5 Sonnet", True),
        ("llama3", "llama3:latest", True),
        ("auto", "gemini-2.5-flash", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("gpt-5", "gpt-5.1", False),
        ("claude-sonnet-4", "claude-sonnet-4-5-20250929", False),
        ("opus", "claude-sonnet-4-5", False),
        ("qwen3:32b", "qwen3:4b", False),
        ("gpt-4.5", "gpt-5.4", False),
    ],
)
def test_same_model(requested, observed, same):
    assert same_model(requested, observed) is same

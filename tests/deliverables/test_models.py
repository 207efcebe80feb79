"""The adapters, through the real SDKs, against the stand-in provider."""

import sys
from dataclasses import replace

import pytest

from kit.provider import Provider
from truegreen.deliverables.judging import JudgeRequest, ask_judges
from truegreen.deliverables.models.protocol import Judge
from truegreen.deliverables.models.remote import RemoteModel
from truegreen.deliverables.models.settings import FIRST, STRONGER, configured_judges, endpoint_of, judges_named
from truegreen.records.errors import CannotMeasure
from truegreen.records.strength import Accepted, Effective, Reported
from truegreen.rules.judgments import findings, other_models

CASE = JudgeRequest(task="Say who gets the discount.", texts={"brief.md": "Orders of ten or more units earn 10% off."})
OPENAI, CLAUDE, ROUTER, OLLAMA = "openai/gpt-5", "anthropic/claude-opus-4-1", "openrouter/qwen/qwen3", "ollama/qwen3"


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


def judged(provider, judge, **settings):
    return ask_judges(CASE, configured_judges(provider.variables(judge, votes=1, **settings)))


def outcome(judgment):
    return [(finding.severity, finding.rule) for finding in findings(judgment, may_fail=True)]


@pytest.mark.parametrize(
    ("judge", "rung"),
    [(OPENAI, Reported), (CLAUDE, Reported), (ROUTER, Reported), (OLLAMA, Accepted), ("llamacpp/x", Accepted)],
)
def test_another_model_than_requested_is_recorded_beside_it(provider, judge, rung):
    provider.serves = "mistral-small"
    judgment = judged(provider, judge, effort="high")
    provenance = judgment.rounds[0].provenance
    assert provenance.model.requested.value == judge.partition("/")[2]
    assert [(type(seen), seen.value) for seen in provenance.model.observed] == [(rung, "mistral-small")]
    assert (provenance.effort.requested.value, provenance.effort.observed) == ("high", ())
    assert [finding.rule for finding in other_models(judgment)] == ["judge.other_model"]


def test_only_the_makers_own_address_makes_a_model_effective(provider):
    assert endpoint_of(FIRST, {FIRST: OPENAI, "OPENAI_API_KEY": "k"}).is_the_maker
    assert not endpoint_of(FIRST, {FIRST: ROUTER, "OPENROUTER_API_KEY": "k"}).is_the_maker
    endpoint = endpoint_of(FIRST, provider.variables(OPENAI))
    assert not endpoint.is_the_maker
    provider.serves = "gpt-5-2025-08-07"
    judgment = ask_judges(CASE, [Judge(RemoteModel(replace(endpoint, is_the_maker=True)), 1)])
    [seen] = judgment.rounds[0].provenance.model.observed
    assert (type(seen), seen.invocation, list(other_models(judgment))) == (Effective, "reply-1", [])


def test_requests_have_the_form_that_each_server_enforces(provider):
    for judge in (OPENAI, ROUTER, OLLAMA, CLAUDE):
        assert outcome(judged(provider, judge, effort="low")) == []
    openai, router, ollama, claude = (asked.body for asked in provider.asked)
    assert openai["response_format"]["json_schema"]["strict"] is True
    clause = provider.asked[0].schema["properties"]["clause_1"]
    assert (clause["required"], clause["additionalProperties"]) == (list(clause["properties"]), False)
    assert ("max_completion_tokens" in openai, "max_tokens" in openai, "max_tokens" in ollama) == (True, False, True)
    assert router["provider"] == {"require_parameters": True}
    assert (claude["output_config"]["effort"], claude["output_config"]["format"]["type"]) == ("low", "json_schema")


def choice(**fields):
    return lambda body: body["choices"][0].update(fields)


def whole(**fields):
    return lambda body: body.update(fields)


@pytest.mark.parametrize(
    ("judge", "edit", "rule"),
    [
        (OPENAI, choice(finish_reason="length"), "cut_off"),
        (OPENAI, choice(finish_reason=None), "cut_off"),
        (OPENAI, choice(finish_reason="content_filter"), "refused"),
        (OPENAI, choice(message={"content": None, "refusal": "No."}), "refused"),
        (OPENAI, choice(message={"content": "Looks fine to me."}), "malformed"),
        (OPENAI, choice(message={"content": "{}"}), "malformed"),
        (OPENAI, choice(message={"content": '{"clause_1": {"status": "met"}}'}), "malformed"),
        (OPENAI, whole(choices=[]), "cut_off"),
        (OPENAI, whole(choices="none"), "malformed"),
        (ROUTER, whole(error={"code": 502, "message": "upstream"}), "outage"),
        (ROUTER, whole(error={"code": 402, "message": "pay"}), "no_credit"),
        (ROUTER, choice(error={"message": "dropped"}), "outage"),
        (ROUTER, choice(native_finish_reason="MAX_TOKENS"), "cut_off"),
        (OLLAMA, whole(usage={"prompt_tokens": 100, "completion_tokens": 9}), "prompt_cut"),
        (OLLAMA, whole(usage={"prompt_tokens": 4095, "completion_tokens": 9}), "prompt_cut"),
        (OLLAMA, whole(usage=None), "prompt_cut"),
        (CLAUDE, whole(stop_reason="max_tokens"), "cut_off"),
        (CLAUDE, whole(stop_reason="model_context_window_exceeded"), "cut_off"),
        (CLAUDE, whole(stop_reason="schema_enforcement_failed"), "cut_off"),
        (CLAUDE, whole(stop_reason="refusal"), "refused"),
    ],
)
def test_an_unusable_reply_is_an_error_and_never_a_judgment(provider, judge, edit, rule):
    provider.edit = edit
    judgment = judged(provider, judge)
    assert (outcome(judgment), judgment.rounds[0].answers) == ([("error", f"model.{rule}")], ())


@pytest.mark.parametrize(
    ("judge", "status", "body", "rule", "calls"),
    [
        (OPENAI, 429, {"error": {"code": "insufficient_quota"}}, "no_credit", 1),
        (OPENAI, 429, {"error": {"code": "rate_limit_exceeded"}}, "outage", 3),
        (OPENAI, 401, {"error": {"message": "Wrong key: s3cret-key"}}, "key", 1),
        (OPENAI, 404, {"error": {"message": "No such model"}}, "rejected", 1),
        (OPENAI, 200, b"<html>Sign in</html>", "malformed", 1),
        (ROUTER, 402, {}, "no_credit", 1),
        (CLAUDE, 529, {"error": {"type": "overloaded_error"}}, "outage", 3),
    ],
)
def test_http_errors_name_their_cause_and_only_passing_ones_are_retried(provider, judge, status, body, rule, calls):
    provider.failures = [(status, body, {})] * 5
    judgment = judged(provider, judge, key="s3cret-key")
    assert (outcome(judgment), len(provider.asked)) == ([("error", f"model.{rule}")], calls)
    assert "s3cret" not in repr(judgment)


def test_a_rate_limit_that_passes_costs_nothing(provider):
    provider.failures = [(429, {}, {})]
    judgment = judged(provider, CLAUDE, prices="3,15")
    usage = judgment.usage
    assert (outcome(judgment), usage.calls) == ([], 1)
    assert usage.cost_usd == pytest.approx((usage.input_tokens * 3 + usage.output_tokens * 15) / 1e6)


@pytest.mark.parametrize("judge", [OPENAI, CLAUDE])
def test_key_and_text_go_to_the_configured_address_alone(provider, judge, monkeypatch):
    with Provider() as elsewhere:
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
            monkeypatch.setenv(name, "the-real-key")
        monkeypatch.setenv("http_proxy", elsewhere.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        provider.failures = [(307, {}, {"Location": elsewhere.url + "/v1/messages"})]
        variables = {"OPENAI_API_KEY": "the-real-key", "ANTHROPIC_API_KEY": "the-real-key"}
        judgment = ask_judges(CASE, configured_judges(variables | provider.variables(judge)))
    assert (outcome(judgment), elsewhere.asked) == ([("error", "model.rejected")], [])
    assert "the-real-key" not in repr(provider.asked[0].headers)


def test_a_missing_sdk_says_how_to_install_it(provider, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    [finding] = findings(judged(provider, CLAUDE))
    assert "pip install '.[anthropic]'" in finding.next_step


def test_a_key_alone_configures_nothing_and_a_contract_only_chooses():
    assert configured_judges({"OPENAI_API_KEY": "k"}) == ()
    variables = {FIRST: OLLAMA, STRONGER: OPENAI, "OPENAI_API_KEY": "k"}
    assert [judge.model.name for judge in judges_named("default", variables)] == [OLLAMA, OPENAI]
    assert [judge.model.name for judge in judges_named("gpt-5", variables)] == [OPENAI]
    with pytest.raises(CannotMeasure, match="asks for the judge openai/o3-pro"):
        judges_named("openai/o3-pro", variables)


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({FIRST: "gpt-5"}, "PROVIDER/MODEL"),
        ({FIRST: OPENAI}, "Set OPENAI_API_KEY"),
        ({STRONGER: OLLAMA}, "is not"),
        ({FIRST: OLLAMA, f"{FIRST}_VOTES": "0"}, "from 1 to 9"),
        ({FIRST: OLLAMA, f"{FIRST}_PRICES": "nan,1"}, "per million"),
        ({FIRST: OLLAMA, f"{FIRST}_URL": "localhost:11434"}, "not a plain"),
        ({FIRST: OLLAMA, f"{FIRST}_URL": "http://models.invalid", f"{FIRST}_KEY": "k"}, "unencrypted"),
    ],
)
def test_mistaken_settings_are_explained(variables, complaint):
    with pytest.raises(CannotMeasure, match=complaint):
        configured_judges(variables)

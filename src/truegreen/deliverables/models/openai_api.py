"""The OpenAI chat API, which Ollama, llama.cpp and OpenRouter speak too."""

from typing import Any

import msgspec
from msgspec import Struct

from truegreen.deliverables.models.protocol import Completion, Endpoint, Question

CLIENT = "OpenAI"

_FILTERED = ("content_filter", "refusal", "safety", "prohibited_content", "recitation")
_CUT = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    native_finish_reason: str | None = None  # OpenRouter: what the model's own provider said
    error: Any = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None


class _Body(Struct):
    id: str | None = None
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


def complete(client: Any, endpoint: Endpoint, question: Question) -> Completion:
    # The SDK does not validate what it parses, and servers differ: read the bytes ourselves.
    raw = client.chat.completions.with_raw_response.create(**_request(endpoint, question))
    body = msgspec.json.decode(raw.http_response.content, type=_Body)
    choice, usage = (body.choices or [_Choice()])[0], body.usage or _Usage()
    message = choice.message or _Message()
    reasons = [reason.lower() for reason in (choice.finish_reason, choice.native_finish_reason) if reason]
    early = "" if choice.finish_reason == "stop" else choice.finish_reason or "no finish reason"
    return Completion(
        id=body.id or "",
        model=body.model or "",
        text=message.content or "",
        refusal=message.refusal or next((reason for reason in reasons if reason in _FILTERED), ""),
        unfinished=next((reason for reason in reasons if reason in _CUT), early),
        error=body.error or choice.error,
        input_tokens=usage.prompt_tokens or 0,
        output_tokens=usage.completion_tokens or 0,
        cost_usd=usage.cost,
    )


def _request(endpoint: Endpoint, question: Question) -> dict[str, Any]:
    schema = {"name": "answers", "schema": question.schema, "strict": True}
    request: dict[str, Any] = {
        "model": endpoint.model,
        "messages": [{"role": "system", "content": question.system}, {"role": "user", "content": question.user}],
        "response_format": {"type": "json_schema", "json_schema": schema},
        # OpenAI's reasoning models refuse the older name, and Ollama knows no other.
        "max_completion_tokens" if endpoint.provider == "openai" else "max_tokens": question.reply_tokens,
    }
    if endpoint.effort:
        request["reasoning_effort"] = endpoint.effort
    if endpoint.provider == "openrouter":  # which may otherwise route to a provider that ignores the schema
        request["extra_body"] = {"provider": {"require_parameters": True}}
    return request

"""Anthropic's messages API."""

from typing import Any

import msgspec
from msgspec import Struct

from truegreen.deliverables.models.protocol import Completion, Endpoint, Question

CLIENT = "Anthropic"


class _Block(Struct):
    type: str
    text: str = ""


class _Usage(Struct):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None


class _Body(Struct):
    id: str = ""
    model: str = ""
    content: tuple[_Block, ...] = ()
    stop_reason: str | None = None
    usage: _Usage | None = None
    error: Any = None


def complete(client: Any, endpoint: Endpoint, question: Question) -> Completion:
    effort = {"effort": endpoint.effort} if endpoint.effort else {}
    raw = client.messages.with_raw_response.create(
        model=endpoint.model,
        max_tokens=question.reply_tokens,
        system=question.system,
        messages=[{"role": "user", "content": question.user}],
        output_config={"format": {"type": "json_schema", "schema": question.schema}, **effort},
        timeout=endpoint.timeout_seconds,
    )
    body = msgspec.json.decode(raw.http_response.content, type=_Body)
    usage = body.usage or _Usage()
    read = (usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens)
    return Completion(
        id=body.id,
        model=body.model,
        text="".join(block.text for block in body.content if block.type == "text"),
        refusal="refusal" if body.stop_reason == "refusal" else "",
        unfinished="" if body.stop_reason == "end_turn" else body.stop_reason or "no stop reason",
        error=body.error,
        input_tokens=sum(count or 0 for count in read),
        output_tokens=usage.output_tokens or 0,
    )

"""One call to a model API: what the SDKs have in common, and the checks that every reply must pass."""

import importlib
import ipaddress
import json
import time
from functools import cached_property
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import msgspec

from truegreen.deliverables.models import anthropic_api, openai_api
from truegreen.deliverables.models.protocol import Completion, Endpoint, ModelReply, Question, Unusable, fewest_tokens
from truegreen.records.deliverables import JudgeUsage
from truegreen.records.errors import how_to_install
from truegreen.records.strength import Accepted, Effective, Observed, Provenance, Reported, Requested, Setting

_APIS = {"openai": openai_api, "anthropic": anthropic_api}
# These servers may simply repeat the name that they were asked for.
_ECHOING = ("ollama", "llamacpp")


class RemoteModel:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.name = endpoint.name
        self.context_tokens = endpoint.context_tokens

    def ask(self, question: Question) -> ModelReply:
        client, started = self._client, time.monotonic()
        completion = self._complete(client, question)
        usage = self._usage(completion, time.monotonic() - started)
        reply = ModelReply(text=completion.text, provenance=self._provenance(completion), usage=usage)
        if completion.refusal:
            problem = f"{self.name} refused to answer: {self._quoted(completion.refusal)}"
            raise Unusable("model.refused", problem, "Try another judge, or decide yourself.", reply)
        if completion.unfinished:
            problem = f"{self.name} did not finish its reply ({self._quoted(completion.unfinished)})."
            raise Unusable("model.cut_off", problem, "Use fewer clauses, less effort or another judge.", reply)
        self._check_that_all_was_read(question, completion, reply)
        return reply

    @cached_property
    def _sdk(self) -> ModuleType:
        try:
            return importlib.import_module(api := self.endpoint.api)
        except ImportError as error:
            raise Unusable("model.no_sdk", f"{self.name} needs the {api} package.", how_to_install(api)) from error

    @cached_property
    def _client(self) -> Any:
        # A redirect would take the key and the text elsewhere, and so would a proxy in front of a local server.
        hooks = {"response": [_never_retry_an_empty_account]}
        direct = {"trust_env": False, "mounts": dict.fromkeys(("all://", "http://", "https://"))}
        options = direct if is_loopback(self.endpoint.url) else {}
        http = self._sdk.DefaultHttpxClient(follow_redirects=False, event_hooks=hooks, **options)
        make = getattr(self._sdk, _APIS[self.endpoint.api].CLIENT)
        # Given no key at all, an SDK would look for one of its own.
        key = self.endpoint.key or "none"
        return make(api_key=key, base_url=self.endpoint.url, timeout=self.endpoint.timeout_seconds, http_client=http)

    def _complete(self, client: Any, question: Question) -> Completion:
        try:
            completion: Completion = _APIS[self.endpoint.api].complete(client, self.endpoint, question)
        except self._sdk.APIStatusError as error:
            raise self._rejected(error.status_code, error.response.text) from error
        except self._sdk.APIError as error:
            problem = f"{self.name} could not be reached at {self.endpoint.url}: {self._quoted(str(error))}"
            raise Unusable("model.unreachable", problem, "Check the address, and that the server runs.") from error
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            problem = f"{self.endpoint.url} did not answer as the {self.endpoint.api} API does: {error}."
            raise Unusable("model.malformed", problem, f"Check {self.endpoint.source}_URL.") from error
        if completion.error:
            code = completion.error.get("code") if isinstance(completion.error, dict) else None
            raise self._rejected(code if isinstance(code, int) else 500, json.dumps(completion.error))
        return completion

    def _rejected(self, status: int, body: str) -> Unusable:
        problem = f"{self.name} answered with error {status}: {self._quoted(body)}"
        if status == 402 or "insufficient_quota" in body or "credit balance" in body:
            return Unusable("model.no_credit", problem, "Add credit to the account.")
        if status in (401, 403):
            return Unusable("model.key", problem, "Check the key; see docs/extras/deliverables.md.")
        if status in (408, 429) or status >= 500:
            return Unusable("model.outage", problem, "Try again later.")
        return Unusable("model.rejected", problem, f"Check {self.endpoint.source} and its settings.")

    def _check_that_all_was_read(self, question: Question, completion: Completion, reply: ModelReply) -> None:
        """Ollama drops what does not fit its context, and still answers 200."""
        read, least = completion.input_tokens, fewest_tokens(question.system + "\n" + question.user)
        if self.endpoint.is_the_maker or (not read and self.endpoint.provider != "ollama"):
            return
        if read < least or read + completion.output_tokens >= self.context_tokens:
            problem = f"{self.name} read {read} tokens of a question of at least {least}, so it may have been cut."
            next_step = f"Set {self.endpoint.source}_CONTEXT to the context length that the server really has."
            raise Unusable("model.prompt_cut", problem, next_step, reply)

    def _provenance(self, completion: Completion) -> Provenance:
        endpoint, source = self.endpoint, f"the reply from {urlsplit(self.endpoint.url).netloc}"
        observed: tuple[Observed, ...] = ()
        if completion.model and completion.id and endpoint.is_the_maker:
            observed = (Effective(completion.model, source, completion.id),)
        elif completion.model:
            observed = ((Accepted if endpoint.provider in _ECHOING else Reported)(completion.model, source),)
        effort = Setting(Requested(endpoint.effort, f"{endpoint.source}_EFFORT") if endpoint.effort else None)
        return Provenance(model=Setting(Requested(endpoint.model, endpoint.source), observed), effort=effort)

    def _usage(self, completion: Completion, seconds: float) -> JudgeUsage:
        read, written, cost = completion.input_tokens, completion.output_tokens, completion.cost_usd
        if cost is None and self.endpoint.prices and read:
            cost = (read * self.endpoint.prices[0] + written * self.endpoint.prices[1]) / 1e6
        return JudgeUsage(calls=1, input_tokens=read, output_tokens=written, cost_usd=cost, seconds=seconds)

    def _quoted(self, text: str) -> str:
        """Some servers repeat the key in their complaint."""
        return " ".join((text.replace(self.endpoint.key, "[key]") if self.endpoint.key else text).split())[:300]


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _never_retry_an_empty_account(response: Any) -> None:
    """It comes as a 429, like a rate limit, but no waiting cures it."""
    if response.status_code == 429 and b"insufficient_quota" in response.read():
        response.headers["x-should-retry"] = "false"

"""The judges that the user configured.

Only the environment names a model, an address or a key. A contract comes with a repository, so it may choose
among these judges but never add one: else cloning a repository could send its author your key or your money.
"""

import math
import os
from collections.abc import Mapping
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from truegreen.contract.keys import nearest
from truegreen.deliverables.models.protocol import Endpoint, Judge
from truegreen.deliverables.models.remote import RemoteModel, is_loopback
from truegreen.records.errors import CannotMeasure
from truegreen.records.strength import same_model

FIRST, STRONGER = "TRUEGREEN_JUDGE", "TRUEGREEN_STRONGER_JUDGE"
_ENDINGS = ("", "_URL", "_KEY", "_VOTES", "_CONTEXT", "_EFFORT", "_PRICES", "_TIMEOUT")
_SETTINGS = [judge + ending for judge in (FIRST, STRONGER) for ending in _ENDINGS]


class _Provider(NamedTuple):
    api: Literal["openai", "anthropic"]
    url: str
    context_tokens: int
    key_variable: str = ""
    url_variable: str = ""  # the SDK's own, which users pair with `key_variable`


_PROVIDERS = {
    "openai": _Provider("openai", "https://api.openai.com/v1", 100_000, "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": _Provider(
        "anthropic", "https://api.anthropic.com", 100_000, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    ),
    "openrouter": _Provider("openai", "https://openrouter.ai/api/v1", 32_000, "OPENROUTER_API_KEY"),
    "ollama": _Provider("openai", "http://127.0.0.1:11434/v1", 4096),
    "llamacpp": _Provider("openai", "http://127.0.0.1:8080/v1", 4096),
}


def configured_judges(variables: Mapping[str, str] = os.environ) -> tuple[Judge, ...]:
    """None, one, or one and a stronger one."""
    for name in variables:
        is_meant_for_a_judge = name.upper().startswith("TRUEGREEN_") and any(
            nearest(word, ["JUDGE", "STRONGER"], at_least=0.8) for word in name.split("_")
        )
        if is_meant_for_a_judge and name not in _SETTINGS:
            raise _mistake(f"{name} is not a setting.", f"The nearest is {nearest(name, _SETTINGS)}.")
    named = [name for name in (FIRST, STRONGER) if variables.get(name, "").strip()]
    if named == [STRONGER]:
        raise _mistake(f"{STRONGER} is set, but {FIRST} is not.", f"Set {FIRST} too.")
    return tuple(
        Judge(RemoteModel(found), _number(variables, f"{found.source}_VOTES", 3, 1, 9), f"{found.url} {found.effort}")
        for found in (endpoint_of(name, variables) for name in named)
    )


def judges_named(wanted: str, variables: Mapping[str, str] = os.environ) -> tuple[Judge, ...]:
    """The configured judge that a contract asks for by name, and any stronger one. `default` is the first."""
    judges = configured_judges(variables)
    for index, judge in enumerate(judges):
        if same_model(wanted, judge.model.name):
            return judges[index:]
    yours = f"you have configured {' and '.join(j.model.name for j in judges)}" if judges else "none is configured"
    next_step = f"Set {FIRST}=PROVIDER/MODEL; see docs/extras/deliverables.md."
    raise CannotMeasure("model.not_configured", f"The contract asks for the judge {wanted}, but {yours}.", next_step)


def endpoint_of(source: str, variables: Mapping[str, str]) -> Endpoint:
    name, _, model = variables[source].strip().partition("/")
    if not (provider := _PROVIDERS.get(name.lower())) or not model or " #" in model or not model.isprintable():
        problem = f"{source} must be PROVIDER/MODEL, not {variables[source]!r}."
        raise _mistake(problem, f"The providers are {', '.join(_PROVIDERS)}, as in ollama/qwen3:8b.")
    url, key = _address_and_key(source, provider, variables)
    return Endpoint(
        provider=name.lower(),
        api=provider.api,
        model=model,
        source=source,
        url=url,
        key=key,
        is_the_maker=name.lower() == provider.api and url == provider.url,
        context_tokens=_number(variables, f"{source}_CONTEXT", provider.context_tokens, 2048, 10_000_000),
        effort=variables.get(f"{source}_EFFORT", "").strip(),
        prices=_prices(variables, f"{source}_PRICES"),
        timeout_seconds=_number(variables, f"{source}_TIMEOUT", 600, 1, 86_400),
    )


def _address_and_key(source: str, provider: _Provider, variables: Mapping[str, str]) -> tuple[str, str]:
    """A provider's own key goes only where that provider's SDK would send it."""
    usual = (variables.get(provider.url_variable, "").strip() or provider.url).rstrip("/")
    url = variables.get(f"{source}_URL", "").strip().rstrip("/") or usual
    key = (variables.get(f"{source}_KEY") or (variables.get(provider.key_variable, "") if url == usual else "")).strip()
    if not _is_an_address(url):
        raise _mistake(f"The address for {source} is not a plain http(s) URL.", f"Write it like {provider.url}.")
    if not key and provider.key_variable and url == provider.url:
        raise _mistake(f"{source} needs a key.", f"Set {provider.key_variable} or {source}_KEY.")
    if not key.isascii() or not key.isprintable():
        raise _mistake(f"The key for {source} holds a character that no key has.", "Copy it again.")
    if key and urlsplit(url).scheme == "http" and not is_loopback(url):
        raise _mistake(f"The key for {source} would cross the network unencrypted.", "Use an https address.")
    return (url + "/v1" if provider.api == "openai" and not urlsplit(url).path else url), key


def _is_an_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not parts.username
    except ValueError:
        return False


def _number(variables: Mapping[str, str], name: str, default: int, least: int, most: int) -> int:
    given = variables.get(name, "").strip() or str(default)
    if not given.isdecimal() or len(given) > 9 or not least <= int(given) <= most:
        raise _mistake(f"{name} is {given!r}.", f"Give a whole number from {least} to {most}.")
    return int(given)


def _prices(variables: Mapping[str, str], name: str) -> tuple[float, float] | None:
    if not (given := variables.get(name, "").strip()):
        return None
    mistake = _mistake(f"{name} is {given!r}.", "Give dollars per million tokens, in and out, as in 3,15.")
    try:
        reading, writing = map(float, given.split(","))
    except ValueError as error:
        raise mistake from error
    if not (0 <= reading < math.inf and 0 <= writing < math.inf):
        raise mistake
    return reading, writing


def _mistake(problem: str, next_step: str) -> CannotMeasure:
    return CannotMeasure("model.settings", problem, next_step)

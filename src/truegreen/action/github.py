"""Calls to GitHub's REST API about one repository, with paging and the waits that its rate limits ask for."""

import http.client
import itertools
import os
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from email.message import Message
from typing import TypeVar
from urllib.parse import quote, urlencode

import msgspec

from truegreen.records import limits
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure

T = TypeVar("T")

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 60
_LONGEST_WAIT_SECONDS = 120
_AGAIN = "Run the job again later."


class Forbidden(CannotMeasure):
    """The token lacks a permission."""


class NotFound(CannotMeasure):
    pass


class GitHub:
    def __init__(self, token: str) -> None:
        """The address has no default, so that a token never goes to a server that did not issue it."""
        address, repository = os.environ.get("GITHUB_API_URL"), os.environ.get("GITHUB_REPOSITORY")
        if not (address and repository):
            problem = "GITHUB_API_URL or GITHUB_REPOSITORY is not set."
            raise CannotMeasure("action.api", problem, "Run this in GitHub Actions.")
        self._root, self._token = f"{address.rstrip('/')}/repos/{repository}", token

    def get(self, path: str, shape: type[T], **query: str) -> T:
        return _decoded(self._call("GET", path, query)[0], shape, path)

    def each(self, path: str, shape: type[T], inside: str = "", **query: str) -> Iterator[T]:
        """The items of all pages. `inside` names the field that holds them, where a page is an object."""
        for page in itertools.count(1):
            data, headers = self._call("GET", path, {**query, "per_page": "100", "page": str(page)})
            items = _decoded(data, dict[str, msgspec.Raw], path).get(inside, b"") if inside else data
            yield from (_decoded(item, shape, path) for item in _decoded(items, list[msgspec.Raw], path))
            if 'rel="next"' not in headers.get("Link", ""):
                return

    def file(self, path: str, revision: str) -> bytes | None:
        try:
            return self._call("GET", f"contents/{path}", {"ref": revision}, accept="application/vnd.github.raw+json")[0]
        except NotFound:
            return None

    def download(self, path: str) -> bytes:
        return self._call("GET", path, {})[0]

    def send(self, method: str, path: str, **body: str) -> None:
        self._call(method, path, {}, encode(body))

    def _call(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        body: bytes | None = None,
        accept: str = "application/vnd.github+json",
    ) -> tuple[bytes, Message]:
        headers = {"Accept": accept, "X-GitHub-Api-Version": "2022-11-28", "User-Agent": "truegreen"}
        headers |= {"Content-Type": "application/json"} if body else {}
        url = f"{self._root}/{quote(path)}?{urlencode(query)}".removesuffix("?")
        request = urllib.request.Request(url, body, headers, method=method)
        # An artifact is served by a redirect to another host, which must not get the token.
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        attempt = 1
        while True:
            try:
                with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
                    data = reply.read(limits.EVIDENCE.most + 1)
                    limits.EVIDENCE.check(len(data), f"GitHub's answer to {path}", growing=True)
                    return data, reply.headers
            except urllib.error.HTTPError as error:
                with error:
                    said = error.read(300).decode(errors="replace")
                wait = _seconds_to_wait(method, error, said)
                if wait is None or wait > _LONGEST_WAIT_SECONDS or attempt == _ATTEMPTS:
                    raise _refusal(f"{method} {path}", error.code, said, is_passing=wait is not None) from error
                time.sleep(wait)
                attempt += 1
            except (OSError, http.client.HTTPException) as error:
                raise CannotMeasure("action.api", f"GitHub's API could not be reached: {error}.", _AGAIN) from error


def _seconds_to_wait(method: str, error: urllib.error.HTTPError, said: str) -> float | None:
    """None if waiting would not help. A rate limit comes as 429, or as 403 like a missing permission."""
    if error.code not in (403, 429):
        return 1 if error.code >= 500 and method == "GET" else None  # a write may have gone through
    if (after := error.headers.get("Retry-After", "")).isdecimal():
        return int(after)
    reset = error.headers.get("X-RateLimit-Reset", "")
    if error.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(0, int(reset) - time.time())
    return 60 if error.code == 429 or "rate limit" in said else None


def _refusal(call: str, status: int, said: str, *, is_passing: bool) -> CannotMeasure:
    problem = f"GitHub answered {call} with {status}: {' '.join(said.split())}."
    if is_passing or status not in (401, 403, 404, 410):
        return CannotMeasure("action.api", problem, _AGAIN)
    kind = Forbidden if status in (401, 403) else NotFound
    return kind("action.api", problem, "Compare the workflow's name and `permissions` with those in examples/ci.")


def _decoded(data: bytes | msgspec.Raw, shape: type[T], path: str) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.MsgspecError, UnicodeError) as error:
        problem = f"The answer to {path} is not what GitHub documents: {error}."
        raise CannotMeasure("action.api", problem, "Check GITHUB_API_URL.") from error

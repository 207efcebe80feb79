"""Serve the pages on loopback, under a token that lasts until the server stops."""

import hmac
import secrets
import socket
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from truegreen.records.errors import CannotMeasure
from truegreen.review.decisions import Decider
from truegreen.review.pages import Pages

_LARGEST_BODY_BYTES = 32_000
_POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'self'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LOOPBACK = "127.0.0.1"


class Guard:
    """Lets in only this user's own browser tab.

    The token is the first part of every path, not a cookie: a browser sends cookies to every port of a host, and so
    to any server that the code under test starts. Host stops DNS rebinding, and Origin stops another site's forms.
    """

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope)
        await (PlainTextResponse(*refusal) if refusal else self._app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers, reading = Headers(scope=scope), scope["method"] in ("GET", "HEAD")
        host, origin = headers.get("host", ""), headers.get("origin")
        if host not in self._hosts or not (origin == f"http://{host}" or (origin is None and reading)):
            return "This page answers only to itself, on this machine.", 403
        token = scope["path"].removeprefix("/").partition("/")[0]
        if not hmac.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return "Open the address that `truegreen serve` printed. It changes at each start.", 403
        length = headers.get("content-length", "")
        if not reading and not (length.isdecimal() and int(length) <= _LARGEST_BODY_BYTES):
            return f"A request must state its length, and be at most {_LARGEST_BODY_BYTES} bytes.", 413
        return None


def serve(decider: Decider, port: int, announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        problem = f"Port {port} cannot be used: {error.strerror}."
        raise CannotMeasure("call.port", problem, "Leave --port out, and a free one is chosen.") from error
    with listener:
        port, token = listener.getsockname()[1], secrets.token_hex(16)
        pages = Pages(decider, f"/{token}")
        routes = [Mount(f"/{token}", routes=pages.routes())]
        handlers = {CannotMeasure: pages.error_page, OSError: pages.error_page}
        app = Guard(Starlette(routes=routes, exception_handlers=handlers), port, token)
        # An access log would hold the token.
        config = uvicorn.Config(
            app, access_log=False, log_level="warning", lifespan="off", ws="none", proxy_headers=False
        )
        announce(f"http://{_LOOPBACK}:{port}/{token}/")
        uvicorn.Server(config).run([listener])

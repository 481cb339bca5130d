"""The checks on every request, before it reaches a route, and the headers on every reply."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fantomes.replay import MAX_BYTES as MAX_REPLAY_BYTES

MAX_BODY_BYTES = 16 * 1024
UPLOAD_PATH = "/api/replays"  # the one route that takes more
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")  # any port, so that an SSH tunnel works
_REPLY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _refusal(path: str, headers: Headers) -> tuple[int, str] | None:
    """Another site can reach loopback through the browser: by its own name (Host), or from its pages (Origin)."""
    host, length = headers.get("host", ""), headers.get("content-length", "0")
    if not _LOOPBACK.fullmatch(host):
        return 403, "this server answers only as 127.0.0.1 or localhost"
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "this server answers only its own page"
    if "transfer-encoding" in headers:
        return 411, "a request must state its Content-Length"
    limit = MAX_REPLAY_BYTES if path == UPLOAD_PATH else MAX_BODY_BYTES
    if not re.fullmatch("[0-9]{1,9}", length) or int(length) > limit:
        return 413, f"this request has at most {limit:,} bytes"
    return None


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_REPLY_HEADERS)
            await send(message)

        refusal = _refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        app = self._app if refusal is None else JSONResponse({"detail": refusal[1]}, refusal[0])
        await app(scope, receive, send_with_headers)

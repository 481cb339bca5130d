"""Refuses requests that come from another site or are too large, before any route sees them."""

import re
from collections.abc import Awaitable, Callable

from fastapi import Request
from fastapi.responses import JSONResponse, Response

from fantomes.replay import MAX_BYTES

MAX_BODY_BYTES = 16 * 1024
UPLOAD_PATH = "/api/replays"  # the one route that takes more
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")  # any port, so that an SSH tunnel works
_REPLY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


async def guard(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
    reply = _refusal(request) or await route(request)
    reply.headers.update(_REPLY_HEADERS)
    return reply


def _refusal(request: Request) -> Response | None:
    """Another site can reach loopback through the browser: by its own name (Host), or from its pages (Origin)."""
    host = request.headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return error_reply(403, "this server answers only as 127.0.0.1 or localhost")
    own_origin = f"http://{host}"
    if request.headers.get("origin", own_origin) != own_origin:
        return error_reply(403, "this server answers only its own page")
    if "transfer-encoding" in request.headers:
        return error_reply(411, "a request must state its Content-Length")
    length = request.headers.get("content-length", "0")
    limit = MAX_BYTES if request.scope["path"] == UPLOAD_PATH else MAX_BODY_BYTES
    if not re.fullmatch("[0-9]{1,9}", length) or int(length) > limit:
        return error_reply(413, f"this request has at most {limit:,} bytes")
    return None


def error_reply(status: int, message: str) -> Response:
    """In the form that the page shows."""
    return JSONResponse({"detail": message}, status)

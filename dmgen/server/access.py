"""Who may ask the server for what."""

from __future__ import annotations

import ipaddress
import secrets
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

# On loopback anyone may view what a build would publish. All else under /-/ needs the token.
_OPEN = ("/-/events", "/-/live.js")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Gate:
    def __init__(self, app: ASGIApp, token: str, *, on_loopback: bool) -> None:
        self._app = app
        self._token = token
        self._on_loopback = on_loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._answer(Request(scope)) or self._app)(scope, receive, send)

    def _answer(self, request: Request) -> Response | None:
        """The reply to a request that goes no further."""
        path = request.scope["path"]
        host = request.headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # Another site could otherwise point its own name at this machine, and read the replies.
        if self._on_loopback and not is_loopback(name):
            return PlainTextResponse("This server answers only to localhost.", 403)
        # Cookies are not kept apart by port, so the name is.
        cookie = f"dmgen-token-{(request.scope.get('server') or ('', 0))[1]}"
        if self._is_token(request.query_params.get("token")):
            others = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
            response = RedirectResponse("/" + path.lstrip("/\\") + (others and f"?{others}"), 303)
            response.set_cookie(cookie, self._token, httponly=True, samesite="lax")
            return response
        is_open = self._on_loopback and (not path.startswith("/-/") or path in _OPEN)
        if is_open or self._is_token(request.cookies.get(cookie)):
            return None
        return PlainTextResponse("Open the link with the token that `dmgen serve` printed.", 403)

    def _is_token(self, given: str | None) -> bool:
        return given is not None and secrets.compare_digest(given.encode(errors="replace"), self._token.encode())

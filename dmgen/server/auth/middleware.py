"""The gate before every route: it checks Host and Origin, learns who asks, and closes what is not marked open."""

from __future__ import annotations

import asyncio
import ipaddress
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Match, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dmgen.errors import DmError
from dmgen.server.auth.sign_in import Authenticator, signed_out_response

# More of one user's requests wait their turn, so that nobody can take every thread.
MAX_REQUESTS_PER_USER = 24
_SECURITY_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'self'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class LocalRoute(Route):
    """On loopback it needs no sign-in."""


class LocalStreamRoute(LocalRoute):
    """It holds no thread while it lasts, so it does not count among a user's requests."""


class PublicRoute(Route):
    """A part of signing in, and so open on any address."""


def is_loopback(host: str) -> bool:
    address = _ip_address(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


class AccessMiddleware:
    """`hosts` are the names that the server answers to, besides those of loopback."""

    def __init__(
        self,
        app: ASGIApp,
        routes: Sequence[BaseRoute],
        sign_in: Authenticator,
        hosts: Collection[str],
        *,
        on_loopback: bool,
    ) -> None:
        self._app = app
        self._routes = routes
        self._sign_in = sign_in
        self._hosts = {host.lower() for host in hosts}
        self._on_loopback = on_loopback
        self._request_slots: dict[str | None, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(MAX_REQUESTS_PER_USER)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        request.state.user = None
        route = next((route for route in self._routes if route.matches(scope)[0] == Match.FULL), None)
        try:
            refusal = self._reject_cross_site(request) or self._authenticate(request, route)
        except DmError as fault:
            refusal = PlainTextResponse(str(fault), 500)
        async with (
            nullcontext() if refusal or isinstance(route, LocalStreamRoute) else self._request_slots[request.state.user]
        ):
            await (refusal or self._app)(scope, receive, send_with_headers)

    def _reject_cross_site(self, request: Request) -> Response | None:
        """Another site could point its own name at this machine and read the replies, or have a browser write here."""
        name = _host_name(request)
        if not (is_loopback(name) or name in self._hosts or (_ip_address(name) and not self._on_loopback)):
            return PlainTextResponse("This server does not answer to that name. `--allow-host` adds one.", 403)
        host, origin = request.headers["host"].lower(), request.headers.get("origin")
        is_write = request.method not in ("GET", "HEAD")
        if (origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")) or (
            is_write and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        ):
            return PlainTextResponse("This request comes from another site.", 403)
        return None

    def _authenticate(self, request: Request, route: BaseRoute | None) -> Response | None:
        path, query = request.scope["path"], request.query_params
        if request.method == "GET" and self._sign_in.is_token(query.get("token")):
            others = urlencode([pair for pair in query.multi_items() if pair[0] != "token"])
            response = RedirectResponse("/" + path.lstrip("/\\") + (others and f"?{others}"), 303)
            return self._sign_in.with_token_cookie(request, response)
        request.state.user = self._sign_in.user(request)
        is_local = self._on_loopback and is_loopback(_host_name(request)) and not _is_forwarded(request)
        is_open = isinstance(route, LocalRoute) and (route.path.startswith("/-/") or not path.startswith("/-/"))
        if request.state.user or isinstance(route, PublicRoute) or (is_local and is_open):
            return None
        return signed_out_response(request, self._sign_in.root)


def _is_forwarded(request: Request) -> bool:
    """A proxy on this machine brings readers from elsewhere."""
    return "x-forwarded-for" in request.headers or "forwarded" in request.headers


def _host_name(request: Request) -> str:
    host = request.headers.get("host", "").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None

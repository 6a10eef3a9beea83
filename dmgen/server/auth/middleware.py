"""The middleware in front of every route. It checks Host and Origin, identifies the user, and requires a sign-in."""

from __future__ import annotations

import ipaddress
from asyncio import Semaphore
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

# A user's further requests wait, so that nobody can take every thread.
_MAX_REQUESTS_PER_USER = 24
_SECURITY_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'self'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class LocalRoute(Route):
    """A route that needs no sign-in if the request comes directly from this machine."""


class LocalStreamRoute(LocalRoute):
    """A local route for a long-lived stream. It holds no thread, so it does not count against a user's requests."""


class PublicRoute(Route):
    """A route that never needs a sign-in, because it is part of signing in."""


def is_loopback(host: str) -> bool:
    address = _ip_address(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


class AccessMiddleware:
    """Guards `app`, and sets `request.state.user`. `hosts` are the allowed host names, besides those of loopback."""

    def __init__(
        self,
        app: ASGIApp,
        routes: Sequence[BaseRoute],
        authenticator: Authenticator,
        hosts: Collection[str],
        *,
        on_loopback: bool,
    ) -> None:
        self._app = app
        self._routes = routes
        self._authenticator = authenticator
        self._hosts = {host.lower() for host in hosts}
        self._on_loopback = on_loopback
        self._request_slots = defaultdict[str | None, Semaphore](lambda: Semaphore(_MAX_REQUESTS_PER_USER))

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
            response = self._reject_cross_site(request) or self._authenticate(request, route)
        except DmError as error:
            response = PlainTextResponse(str(error), 500)
        needs_slot = not (response or isinstance(route, LocalStreamRoute))
        async with self._request_slots[request.state.user] if needs_slot else nullcontext():
            await (response or self._app)(scope, receive, send_with_headers)

    def _reject_cross_site(self, request: Request) -> Response | None:
        """Return a 403 response for an unknown Host (DNS rebinding) or for a request from another site (CSRF)."""
        name = _host_name(request)
        if not (is_loopback(name) or name in self._hosts or (_ip_address(name) and not self._on_loopback)):
            return PlainTextResponse("This server does not answer to that name. `--allow-host` adds one.", 403)
        host, origin = request.headers["host"].lower(), request.headers.get("origin")
        is_other_origin = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        is_write = request.method not in ("GET", "HEAD")
        if is_other_origin or (is_write and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return PlainTextResponse("This request comes from another site.", 403)
        return None

    def _authenticate(self, request: Request, route: BaseRoute | None) -> Response | None:
        """Identify the user. Return None if the request may proceed, or else a redirect or a demand to sign in."""
        path, query = request.scope["path"], request.query_params
        if request.method == "GET" and self._authenticator.is_token(query.get("token")):
            # The token moves from the URL to a cookie.
            others = urlencode([pair for pair in query.multi_items() if pair[0] != "token"])
            response = RedirectResponse("/" + path.lstrip("/\\") + (others and f"?{others}"), 303)
            return self._authenticator.with_token_cookie(request, response)
        request.state.user = self._authenticator.user(request)
        is_local = self._on_loopback and is_loopback(_host_name(request)) and not _is_forwarded(request)
        # The site's catch-all route must not open the workbench's paths.
        is_open = isinstance(route, LocalRoute) and (route.path.startswith("/-/") or not path.startswith("/-/"))
        if request.state.user or isinstance(route, PublicRoute) or (is_local and is_open):
            return None
        return signed_out_response(request, self._authenticator.root)


def _is_forwarded(request: Request) -> bool:
    """Return whether the request came through a proxy, which makes a remote viewer look local."""
    return "x-forwarded-for" in request.headers or "forwarded" in request.headers


def _host_name(request: Request) -> str:
    host = request.headers.get("host", "").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None

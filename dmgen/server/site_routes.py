"""Running programs: the pages and files of the site, as each viewer may see them."""

from __future__ import annotations

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable
from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse

from dmgen.server.auth.sign_in import has_cookie, requested_url, sign_in_page
from dmgen.server.live.public_site import HASHED_ASSET, PageStatus, PublicSite, denies_access
from dmgen.server.live.viewer_pages import BuiltPage
from dmgen.server.media_types import media_type
from dmgen.server.request_context import server_state
from dmgen.server.responses import content_security_policy, errors_text, render_template, template_response
from dmgen.server.workbench.console_routes import with_console
from dmgen.site.routes import folder_for_name
from dmgen.state.accounts import TOKEN_USER, account_names

_IMMUTABLE_HEADERS = {"cache-control": "private, max-age=31536000, immutable"}
_DATA_FILE_PREFIX = b"dmgen.receive("


def program_url(name: str) -> str:
    """At `/`, a signed-in user has their home page."""
    return f"/{quote(folder)}/" if (folder := folder_for_name(name)) else "/index.html"


def site_file(request: Request) -> Response:
    asked: str = request.path_params.get("path", "")
    if asked in ("index", "index/") and not server_state(request).public_site.has_pages_in("index"):
        return _redirect(request, "/index.html")
    path = file_path(asked)
    if (reply := asset_response(request, path)) is not None:
        return reply
    if path.endswith(".html"):
        return _serve_page(request, path)
    if not HASHED_ASSET.fullmatch(path) and _serve_page(request, f"{path}/index.html").status_code != 404:
        return _redirect(request, f"/{quote(path.lstrip('/'))}/")
    # Before the whole site is built, only making a page brings the files of sites/_static/.
    return asset_response(request, path) or _not_found(request)


def file_path(asked: str) -> str:
    return asked + "index.html" if asked.endswith("/") or not asked else asked


def asset_response(request: Request, path: str) -> Response | None:
    """A script, a picture or the like, that a page of this viewer's or of the anonymous site has named."""
    bench = server_state(request)
    if path.endswith(".html"):
        return None
    bench.withdraw_if_revoked()
    is_immutable = HASHED_ASSET.fullmatch(path) is not None
    # A path that is named by its content has the same bytes for everyone, so the public copy needs no further check.
    content = bench.public_site.snapshot.files.get(path) if is_immutable else None
    if content is None and (content := bench.viewer_pages.file(request.state.user, path)) is not None:
        # The browser must not hold on to one viewer's data either.
        is_immutable &= not content.startswith(_DATA_FILE_PREFIX)
    if content is None and (content := bench.public_site.file(path)) is None:
        return None
    return Response(content, 200, _IMMUTABLE_HEADERS if is_immutable else None, media_type(path))


def page_response(request: Request, built: BuiltPage, additions: str) -> Response:
    """Only what the token's holder wrote may load anything from elsewhere."""
    assert built.html is not None
    html = with_console(built.html, built.program, signed_in=bool(request.state.user)) if built.program else built.html
    is_confined = built.owner not in (None, TOKEN_USER)
    headers = {"content-security-policy": content_security_policy(server_state(request).root)} if is_confined else None
    return HTMLResponse(_append_to_body(html, additions), 200, headers)


def _serve_page(request: Request, path: str) -> Response:
    bench, user = server_state(request), request.state.user
    if not user:
        bench.withdraw_if_revoked()
    program, owner = (None, None) if user else bench.public_site.revision.program_at(path)
    is_for_viewer = owner != TOKEN_USER
    if not is_for_viewer and (snapshot := bench.public_site.snapshot_with(path)):
        (edition, error), program_error = snapshot.status(path), snapshot.program_error(path)
        built, fault = BuiltPage(program, TOKEN_USER, snapshot.files.get(path)), error or ""
        is_denied = program_error is not None and program_error.is_access_denied
    else:
        edition = bench.public_site.revision.number
        built = bench.viewer_pages.build(user, path)
        fault, is_denied = errors_text(built.errors), denies_access(built.errors)
    edit = f"/-/edit/{quote(built.program)}" if built.program and built.owner == user else None
    live = {"page": quote(path), "edition": edition, "own": is_for_viewer} if bench.options.watch else None
    if built.html is None and not fault and (linked := bench.viewer_pages.file(user, path)):
        built = BuiltPage(html=linked)
    if built.html is not None:
        return page_response(request, built, _additions(request, edit, live))
    if not fault:
        return _not_found(request, live)
    if not user and is_denied:
        # Under --watch, the anonymous viewer of the project's own program is usually its author.
        detail = fault if live and built.owner == TOKEN_USER else ""
        reason = "This page uses tables that are not public."
        return sign_in_page(request, bench.root, 403, reason=reason, detail=detail, live=live)
    if user != built.owner and is_denied:
        heading = "This page uses tables that you may not read"
        return template_response(request, "fault.html", 403, heading=heading, text=fault, edit=None, live=live)
    # A program's text is not published, and a fault quotes it.
    text = fault if user or live else "Its owner can see what is wrong, once signed in."
    return template_response(
        request, "fault.html", 500, heading="This program has an error", text=text, edit=edit, live=live
    )


def _append_to_body(page: bytes, additions: str) -> bytes:
    before, closer, after = page.rpartition(b"</body>")
    return before + additions.encode() + closer + after if closer else page + additions.encode()


def _not_found(request: Request, live: object = None) -> Response:
    """A private page looks the same as a missing one, so both offer a way to sign in."""
    if not request.state.user and has_cookie(request):
        return sign_in_page(request, server_state(request).root, 404, reason="Your sign-in has ended.", live=live)
    if (html := server_state(request).public_site.snapshot.files.get("404.html")) is None:
        text = "There is no such page." if request.state.user else "There is no such page, or it is private."
        return template_response(request, "fault.html", 404, heading="Page not found", text=text, edit=None, live=live)
    return HTMLResponse(_append_to_body(html, _additions(request, None, live, is_missing=True)), 404)


def _additions(request: Request, edit: str | None, live: object, *, is_missing: bool = False) -> str:
    user = request.state.user
    may_sign_in = not user and (is_missing or bool(account_names(server_state(request).root)))
    sign_in = may_sign_in and requested_url(request)
    return render_template("additions.html", user=user, edit=edit, live=live, sign_in=sign_in, is_missing=is_missing)


def _redirect(request: Request, address: str) -> Response:
    return RedirectResponse(address + (request.url.query and f"?{request.url.query}"), 307)


# MERGED: Telling open pages that the project has changed.


async def event_stream(request: Request) -> Response:
    """A page that is built for its viewer hears of each change at once, and then asks for itself again."""
    bench, path = server_state(request), request.query_params.get("page", "")
    live, is_stopping = bench.public_site, lambda: bench.is_stopping
    if "own" in request.query_params:
        key = (request.state.user, path)
        stream = _status_events(
            live, bench.viewer_pages.open_pages, key, lambda: PageStatus(live.revision.number, None), is_stopping
        )
    elif bench.options.watch:
        stream = _status_events(live, live.open_pages, path, lambda: live.snapshot.status(path), is_stopping)
    else:
        return Response(status_code=204)
    # Without this header, nginx holds events back until its buffer is full.
    return StreamingResponse(stream, headers={"x-accel-buffering": "no"}, media_type="text/event-stream")


async def _status_events(
    live: PublicSite,
    readers: Counter[Any],
    key: object,
    status_now: Callable[[], PageStatus],
    is_stopping: Callable[[], bool],
) -> AsyncIterator[str]:
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        loop.call_soon_threadsafe(changed.set)

    live.listeners.add(wake)
    readers[key] += 1
    try:
        sent = None
        while not is_stopping():
            changed.clear()
            if (status := status_now()) != sent:
                yield f"retry: 500\ndata: {json.dumps(status._asdict())}\n\n"
                sent = status
            await changed.wait()
    finally:
        live.listeners.discard(wake)
        readers[key] -= 1
        if not readers[key]:
            del readers[key]

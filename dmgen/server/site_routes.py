"""The routes that serve the site's pages and files, and that notify open pages of changes.

Anonymous viewers get the project's own programs from the shared `PublicSite`. Every other page is built for its viewer.
"""

from __future__ import annotations

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable
from html import escape
from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response, StreamingResponse

from dmgen.server.auth.sign_in import has_cookie, requested_url, sign_in_page
from dmgen.server.live.public_site import HASHED_ASSET, PageStatus, denies_access
from dmgen.server.live.viewer_pages import BuiltPage
from dmgen.server.request_context import ServerState, server_state
from dmgen.server.responses import content_security_policy, error_page, errors_text, media_type, render_template
from dmgen.site.routes import folder_for_name
from dmgen.state.accounts import TOKEN_USER, account_names

_IMMUTABLE_HEADERS = {"cache-control": "private, max-age=31536000, immutable"}
_DATA_FILE_PREFIX = b"dmgen.receive("
# The hint under a console, as templates/views.html writes it.
_STATIC_CONSOLE_HINT = b"This is a static copy. Typing needs <code>dmgen serve</code>."


def program_url(name: str) -> str:
    """Return the URL of a program's front page. It is never `/`, where a signed-in user has their home page."""
    return f"/{quote(folder)}/" if (folder := folder_for_name(name)) else "/index.html"


def file_path(url_path: str) -> str:
    """Return the path of the file for a URL's path, which has no leading slash."""
    return url_path + "index.html" if url_path.endswith("/") or not url_path else url_path


def site_file(request: Request) -> Response:
    """Serve a page or an asset, or redirect a folder's URL that lacks its trailing slash."""
    url_path: str = request.path_params.get("path", "")
    if url_path in ("index", "index/") and not server_state(request).public_site.has_pages_in("index"):
        return _redirect(request, "/index.html")
    path = file_path(url_path)
    if (response := asset_response(request, path)) is not None:
        return response
    if path.endswith(".html"):
        return _serve_page(request, path)
    if not HASHED_ASSET.fullmatch(path) and _serve_page(request, f"{path}/index.html").status_code != 404:
        return _redirect(request, f"/{quote(path.lstrip('/'))}/")
    # Before the first full build, the page build above may have been the first to add the files of sites/_static/.
    return asset_response(request, path) or _not_found(request)


def asset_response(request: Request, path: str) -> Response | None:
    """Serve a script, image or other file that a public page, or a page of this viewer's, refers to."""
    if path.endswith(".html"):
        return None
    server = server_state(request)
    server.withdraw_if_revoked()
    is_immutable = HASHED_ASSET.fullmatch(path) is not None
    # A hashed asset has the same bytes for everyone, so a public copy needs no further check.
    content = server.public_site.snapshot.files.get(path) if is_immutable else None
    if content is None and (content := server.viewer_pages.file(request.state.user, path)) is not None:
        # The browser must not cache one viewer's data.
        is_immutable &= not content.startswith(_DATA_FILE_PREFIX)
    if content is None and (content := server.public_site.file(path)) is None:
        return None
    return Response(content, 200, _IMMUTABLE_HEADERS if is_immutable else None, media_type(path))


def page_response(request: Request, page: BuiltPage, additions: str) -> Response:
    """Serve a built page with extra HTML. Only the project's own programs may load anything from other sites."""
    assert page.html is not None
    html = _enable_consoles(page.html, page.program, signed_in=bool(request.state.user)) if page.program else page.html
    is_trusted = page.owner in (None, TOKEN_USER)
    headers = None if is_trusted else {"content-security-policy": content_security_policy(server_state(request).root)}
    return HTMLResponse(_append_to_body(html, additions), 200, headers)


def _serve_page(request: Request, path: str) -> Response:
    server, user = server_state(request), request.state.user
    if not user:
        server.withdraw_if_revoked()
    program, owner = (None, None) if user else server.public_site.revision.program_at(path)
    is_for_viewer = owner != TOKEN_USER
    if not is_for_viewer and (snapshot := server.public_site.snapshot_with(path)):
        (revision, error), program_error = snapshot.status(path), snapshot.program_error(path)
        page = BuiltPage(program, TOKEN_USER, snapshot.files.get(path))
        is_denied = program_error is not None and program_error.is_access_denied
    else:
        revision = server.public_site.revision.number
        page = server.viewer_pages.build(user, path)
        error, is_denied = errors_text(page.errors), denies_access(page.errors)
    edit_url = f"/-/edit/{quote(page.program)}" if page.program and page.owner == user else None
    live = {"page": quote(path), "revision": revision, "is_for_viewer": is_for_viewer} if server.options.watch else None
    if page.html is None and not error and (linked_file := server.viewer_pages.file(user, path)):
        page = BuiltPage(html=linked_file)
    if page.html is not None:
        return page_response(request, page, _additions(request, edit_url, live))
    if not error:
        return _not_found(request, live)
    if not user and is_denied:
        # Under --watch, the anonymous viewer of the project's own program is usually its author.
        detail = error if live and page.owner == TOKEN_USER else ""
        reason = "This page uses tables that are not public."
        return sign_in_page(request, server.root, 403, reason=reason, detail=detail, live=live)
    if user != page.owner and is_denied:
        return error_page(request, 403, "This page uses tables that you may not read", error, live=live)
    # An error quotes the program's source, which is not public.
    text = error if user or live else "Its owner can see what is wrong, once signed in."
    return error_page(request, 500, "This program has an error", text, edit_url=edit_url, live=live)


def _not_found(request: Request, live: object = None) -> Response:
    """Return the 404 page. A private page looks the same as a missing one, so this offers a way to sign in."""
    if not request.state.user and has_cookie(request):
        return sign_in_page(request, server_state(request).root, 404, reason="Your sign-in has ended.", live=live)
    if (html := server_state(request).public_site.snapshot.files.get("404.html")) is None:
        text = "There is no such page." if request.state.user else "There is no such page, or it is private."
        return error_page(request, 404, "Page not found", text, live=live)
    return HTMLResponse(_append_to_body(html, _additions(request, None, live, is_missing=True)), 404)


def _redirect(request: Request, url: str) -> Response:
    return RedirectResponse(url + (request.url.query and f"?{request.url.query}"), 307)


def _additions(request: Request, edit_url: str | None, live: object, *, is_missing: bool = False) -> str:
    """Return the HTML that the server adds to a page: links to the workbench, and the script that keeps it current."""
    user = request.state.user
    may_sign_in = not user and (is_missing or bool(account_names(server_state(request).root)))
    values = {"next_url": may_sign_in and requested_url(request), "edit_url": edit_url, "is_missing": is_missing}
    return render_template("additions.html", user=user, live=live, **values)


def _enable_consoles(html: bytes, program: str, *, signed_in: bool) -> bytes:
    """Make a page's consoles interactive. In a static build they are read-only."""
    if b'<figure class="card console"' not in html:
        return html
    if not signed_in:
        return html.replace(_STATIC_CONSOLE_HINT, b'<a href="/-/sign-in">Sign in</a> to type.')
    tags = '<link rel="stylesheet" href="/-/assist.css">'
    tags += f'<script type="module" src="/-/console.js" data-program="{escape(program)}"></script>'
    html = html.replace(_STATIC_CONSOLE_HINT, "Enter runs, ↑ recalls and Tab completes.".encode())
    return _append_to_body(html, tags)


def _append_to_body(html: bytes, additions: str) -> bytes:
    before, end_tag, after = html.rpartition(b"</body>")
    return before + additions.encode() + end_tag + after if end_tag else html + additions.encode()


async def event_stream(request: Request) -> Response:
    """Send an open page its status as server-sent events, each time that it changes."""
    server, path = server_state(request), request.query_params.get("page", "")
    site = server.public_site
    if "own" in request.query_params:
        # `own` marks a page that is built for its viewer. It is notified of every revision, and requests itself again.
        open_pages, key = server.viewer_pages.open_pages, (request.state.user, path)
        stream = _status_events(server, open_pages, key, lambda: PageStatus(site.revision.number, None))
    elif server.options.watch:
        stream = _status_events(server, site.open_pages, path, lambda: site.snapshot.status(path))
    else:
        return Response(status_code=204)
    # Without this header, nginx holds events back until its buffer is full.
    return StreamingResponse(stream, headers={"x-accel-buffering": "no"}, media_type="text/event-stream")


async def _status_events(
    server: ServerState, open_pages: Counter[Any], key: object, current_status: Callable[[], PageStatus]
) -> AsyncIterator[str]:
    """Yield an event for each new status. The page counts as open under `key` for as long as the stream lasts."""
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        loop.call_soon_threadsafe(changed.set)

    server.public_site.listeners.add(wake)
    open_pages[key] += 1
    try:
        sent = None
        while not server.is_stopping:
            changed.clear()
            if (status := current_status()) != sent:
                yield f"retry: 500\ndata: {json.dumps({'revision': status.revision, 'error': status.error})}\n\n"
                sent = status
            await changed.wait()
    finally:
        server.public_site.listeners.discard(wake)
        open_pages[key] -= 1
        if not open_pages[key]:
            del open_pages[key]

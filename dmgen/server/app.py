"""The routes."""

from __future__ import annotations

import asyncio
import json
import mimetypes
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from dmgen.server.catalog_page import catalog_page
from dmgen.server.graph_page import graph_page
from dmgen.server.live_site import NAMED_BY_CONTENT, LiveSite, Status

_LIVE_SCRIPT = Path(__file__).with_name("assets") / "live.js"
_BLANK_PAGE = b'<!doctype html><html lang="en"><meta charset="utf-8"><title>dmgen</title><body></body></html>'
_FRESH = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_FOR_GOOD = _FRESH | {"cache-control": "max-age=31536000, immutable"}


def application(live: LiveSite, *, watch: bool, is_stopping: Callable[[], bool]) -> Starlette:
    def site_file(request: Request) -> Response:
        asked = request.path_params["path"]
        path = asked + "index.html" if asked.endswith("/") or not asked else asked
        content, status = live.file(path)
        if content is None and not path.endswith(".html") and live.file(f"{path}/index.html")[0]:
            query = request.url.query
            return RedirectResponse(f"/{quote(path)}/" + (query and f"?{query}"), 307)
        code = 200
        if content is None:
            code, content = (404, live.file("404.html")[0] or _BLANK_PAGE) if live.whole else (500, _BLANK_PAGE)
        elif not path.endswith(".html"):
            kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
            return Response(content, 200, _FOR_GOOD if NAMED_BY_CONTENT.fullmatch(path) else _FRESH, kind)
        return HTMLResponse(_with_live_script(content, path, status) if watch else content, code, _FRESH)

    async def events(request: Request) -> Response:
        stream = _statuses(live, request.query_params.get("page", ""), is_stopping)
        return StreamingResponse(stream, headers=_FRESH, media_type="text/event-stream")

    return Starlette(
        routes=[
            Route("/-/events", events),
            Route("/-/live.js", lambda _: FileResponse(_LIVE_SCRIPT, headers=_FRESH)),
            Route(
                "/-/catalog",
                lambda request: HTMLResponse(catalog_page(live, request.query_params.get("table")), 200, _FRESH),
            ),
            Route("/-/graph", lambda _: HTMLResponse(graph_page(live), 200, _FRESH)),
            Route("/{path:path}", site_file),
        ]
    )


def _with_live_script(page: bytes, path: str, status: Status) -> bytes:
    script = f'<script src="/-/live.js" data-page="{quote(path)}" data-edition="{status.edition}"></script>'.encode()
    before, closer, after = page.rpartition(b"</body>")
    return before + script + closer + after if closer else page + script


async def _statuses(live: LiveSite, path: str, is_stopping: Callable[[], bool]) -> AsyncIterator[str]:
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        loop.call_soon_threadsafe(changed.set)

    live.listeners.add(wake)
    live.open_pages[path] += 1
    try:
        sent = None
        while not is_stopping():
            changed.clear()
            if (status := live.status(path)) != sent:
                yield f"retry: 500\ndata: {json.dumps(status._asdict())}\n\n"
                sent = status
            await changed.wait()
    finally:
        live.listeners.discard(wake)
        live.open_pages[path] -= 1

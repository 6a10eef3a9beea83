"""Telling open pages that the project has changed."""

from __future__ import annotations

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from dmgen.server.live_site import PageStatus, PublicSite
from dmgen.server.visit import server_state


async def event_stream(request: Request) -> Response:
    """A page that is built for its viewer hears of each change at once, and then asks for itself again."""
    bench, path = server_state(request), request.query_params.get("page", "")
    live, is_stopping = bench.public_site, request.app.state.is_stopping
    if "own" in request.query_params:
        key = (request.state.user, path)
        stream = _status_events(
            live, bench.viewer_pages.open_pages, key, lambda: PageStatus(live.revision.number, None), is_stopping
        )
    elif bench.options.watch:
        stream = _status_events(live, live.open_pages, path, lambda: live.status(path), is_stopping)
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

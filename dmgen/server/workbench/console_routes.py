"""The routes behind consoles, and behind the highlighting and completion that the editor shares with them."""

from __future__ import annotations

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from dmgen.errors import DmError, DmErrors, SourceText
from dmgen.graph.checks_and_prints import PrintedValue
from dmgen.graph.queries import QueryCancelled
from dmgen.language import limits
from dmgen.language.editor.highlighting import highlight
from dmgen.project.completion import Completions, complete
from dmgen.project.console import MAX_CONSOLE_ROWS, ConsoleResult, ConsoleSession
from dmgen.project.project import Project
from dmgen.project.query_limits import query_limits
from dmgen.project.restricted_files import restricted_files
from dmgen.project.run import ProjectRun
from dmgen.server.responses import template_response
from dmgen.site.bundles import style_sheet
from dmgen.site.project_files import ProjectFiles
from dmgen.site.render import render_fragment
from dmgen.views.console import printed_html
from dmgen.views.plain_text import row_count_summary

# MERGED: A console's reply as HTML.


_MAX_DISPLAYED_ROWS = 200


def _result_html(run: ProjectRun, reply: ConsoleResult) -> str:
    parts = []
    for value in reply.values:
        if isinstance(value, PrintedValue):
            parts.append(
                printed_html(
                    value,
                    _MAX_DISPLAYED_ROWS,
                    row_count_summary(len(value.rows), _MAX_DISPLAYED_ROWS, MAX_CONSOLE_ROWS),
                )
            )
        else:
            files = ProjectFiles(run.project.root, restricted_files(run))
            drawn = render_fragment(value, run.results, run.steps, run.project.settings, run.project.root, files)
            parts.append(f'<div class="drawn">{drawn}</div>')
    return "".join(parts)


_FRESH = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_MAX_THREADS_PER_USER = 6


class _ConsoleRequest(NamedTuple):
    text: str
    # What follows the cursor, for completion.
    after: str
    program: str
    # A console's earlier definitions. The editor sends none, and its text is then the program's own.
    earlier: list[str] | None


def console_routes(open_project: Callable[[Request], Project]) -> list[Route]:
    # Each user waits in a queue of their own, which takes none of the threads that the others need.
    queues: defaultdict[object, CapacityLimiter] = defaultdict(lambda: CapacityLimiter(_MAX_THREADS_PER_USER))

    async def in_a_run(request: Request, work: Callable[[ProjectRun, _ConsoleRequest], dict[str, Any]]) -> Response:
        asked = await _parse_request(request)
        runs: list[ProjectRun] = []

        def job() -> dict[str, Any]:
            try:
                with ProjectRun(open_project(request)) as run, query_limits(run):
                    runs.append(run)
                    run.files.skip_outside_links()
                    return {} if leaving.done() else work(run, asked)
            except (DmError, DmErrors) as fault:
                return {"error": str(fault)}
            except QueryCancelled:
                return {}

        async def stop_on_leaving() -> None:
            await request.receive()
            for run in runs:
                await to_thread.run_sync(run.queries.close)

        leaving = asyncio.create_task(stop_on_leaving())
        try:
            return _json_response(await to_thread.run_sync(job, limiter=queues[getattr(request.state, "user", None)]))
        finally:
            leaving.cancel()

    async def answer(request: Request) -> Response:
        return await in_a_run(request, _evaluate)

    async def completions(request: Request) -> Response:
        return await in_a_run(request, _completions)

    async def pieces(request: Request) -> Response:
        return _json_response({"pieces": await to_thread.run_sync(highlight, (await _parse_request(request)).text)})

    def site_styles(request: Request) -> Response:
        """The console's own page draws charts and grids in the site's theme."""
        project = open_project(request)
        return Response(style_sheet(project.settings.theme, project.root), media_type="text/css")

    return [
        Route("/-/console/site.css", site_styles),
        Route("/-/console", lambda request: template_response(request, "console.html")),
        Route("/-/console", answer, methods=["POST"]),
        Route("/-/complete", completions, methods=["POST"]),
        Route("/-/highlight", pieces, methods=["POST"]),
    ]


def with_console(page: bytes, program: str, *, signed_in: bool = True) -> bytes:
    """A served page, with any console in it made ready for typing. A built page has none of this."""
    if b'<figure class="card console"' not in page:
        return page
    hint = (
        b"Enter runs, \xe2\x86\x91 recalls and Tab completes."
        if signed_in
        else b'<a href="/-/sign-in">Sign in</a> to type.'
    )
    page = page.replace(b"This is a static copy. Typing needs <code>dmgen serve</code>.", hint)
    if not signed_in:
        return page
    tags = '<link rel="stylesheet" href="/-/assist.css">'
    tags += f'<script type="module" src="/-/console.js" data-program="{escape(program)}"></script>'
    before, closer, after = page.rpartition(b"</body>")
    return before + tags.encode() + closer + after if closer else page + tags.encode()


def _evaluate(run: ProjectRun, asked: _ConsoleRequest) -> dict[str, Any]:
    reply = _session(run, asked).evaluate(asked.text)
    return {"html": _result_html(run, reply), "defines": reply.defines, "notes": reply.warnings}


def _completions(run: ProjectRun, asked: _ConsoleRequest) -> dict[str, Any]:
    text, position = asked.text + asked.after, len(asked.text)
    found: Completions
    if asked.earlier is None:
        found = complete(run, SourceText(f"sites/{asked.program}.dm", text), position)
    else:
        found = _session(run, asked).complete(text, position)
    return {"typed": found.typed, "rest": found.rest, "candidates": [each._asdict() for each in found.candidates]}


def _session(run: ProjectRun, asked: _ConsoleRequest) -> ConsoleSession:
    path = run.files.find_exact(asked.program)
    if asked.program and not (path and run.viewer_may_see(path)):
        raise DmError(f"There is no program `{asked.program}`.")
    return ConsoleSession(run, path, asked.earlier or [])


async def _parse_request(request: Request) -> _ConsoleRequest:
    try:
        body = await request.json()
        earlier = body.get("earlier")
        texts = [body["text"], body.get("after", ""), body.get("program", ""), *(earlier or [])]
        # JSON can hold half of a character, which no engine takes.
        text, after, program, *kept = (str.encode(each, errors="replace").decode() for each in texts)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, ClientDisconnect):
        raise HTTPException(400, "This needs a JSON object with a `text`.") from None
    if sum(map(len, texts)) > limits.PROGRAM_CHARACTERS:
        raise HTTPException(413, f"This has more than the limit of {limits.PROGRAM_CHARACTERS:,} characters.")
    return _ConsoleRequest(text, after, program, None if earlier is None else kept)


def _json_response(value: object) -> Response:
    return Response(json.dumps(value), headers=_FRESH, media_type="application/json")

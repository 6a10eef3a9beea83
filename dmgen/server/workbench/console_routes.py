"""The console's routes, and the highlighting and completion that it shares with the editor."""

from __future__ import annotations

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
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
from dmgen.project.completion import complete
from dmgen.project.console import MAX_CONSOLE_ROWS, ConsoleResult, ConsoleSession
from dmgen.project.restricted_files import restricted_files
from dmgen.project.run import ProjectRun
from dmgen.server.request_context import limited_run, open_project
from dmgen.server.responses import template_response
from dmgen.site.project_files import ProjectFiles
from dmgen.site.render import render_fragment
from dmgen.site.templating import style_sheet
from dmgen.views.console import printed_html
from dmgen.views.plain_text import row_count_summary

_MAX_DISPLAYED_ROWS = 200
_MAX_THREADS_PER_USER = 6
# Each user's requests wait in a separate queue, where they hold none of the threads that other users need.
_limiters: defaultdict[str, CapacityLimiter] = defaultdict(lambda: CapacityLimiter(_MAX_THREADS_PER_USER))


class _ConsoleRequest(NamedTuple):
    text: str
    # For completion: the text after the cursor.
    after: str
    program: str
    # A console's earlier definitions. The editor sends None, and `text` is then the program's own source.
    earlier: list[str] | None


def console_page(request: Request) -> Response:
    return template_response(request, "console.html")


def site_styles(request: Request) -> Response:
    """Serve the site's style sheet, so that the console page draws charts and grids in the site's theme."""
    project = open_project(request)
    return Response(style_sheet(project.settings.theme, project.root), media_type="text/css")


async def highlight_text(request: Request) -> Response:
    return _json_response({"pieces": await to_thread.run_sync(highlight, (await _parse_request(request)).text)})


async def _run_cancellable(work: Callable[[ProjectRun, _ConsoleRequest], object], request: Request) -> Response:
    """Call `work` in a new run on a worker thread, and cancel its queries if the client disconnects."""
    entry = await _parse_request(request)
    runs: list[ProjectRun] = []

    def job() -> object:
        try:
            with limited_run(request) as run:
                runs.append(run)
                run.files.skip_outside_links()
                return {} if disconnect.done() else work(run, entry)
        except (DmError, DmErrors) as error:
            return {"error": str(error)}
        except QueryCancelled:
            return {}

    async def cancel_on_disconnect() -> None:
        await request.receive()
        for run in runs:
            await to_thread.run_sync(run.queries.close)

    disconnect = asyncio.create_task(cancel_on_disconnect())
    try:
        return _json_response(await to_thread.run_sync(job, limiter=_limiters[request.state.user]))
    finally:
        disconnect.cancel()


def _evaluate(run: ProjectRun, entry: _ConsoleRequest) -> dict[str, Any]:
    result = _session(run, entry).evaluate(entry.text)
    return {"html": _result_html(run, result), "defines": result.defines, "notes": result.warnings}


def _complete(run: ProjectRun, entry: _ConsoleRequest) -> dict[str, Any]:
    text, position = entry.text + entry.after, len(entry.text)
    if entry.earlier is None:
        found = complete(run, SourceText(f"sites/{entry.program}.dm", text), position)
    else:
        found = _session(run, entry).complete(text, position)
    return {"typed": found.typed, "rest": found.rest, "candidates": [each._asdict() for each in found.candidates]}


def _session(run: ProjectRun, entry: _ConsoleRequest) -> ConsoleSession:
    path = run.files.find_exact(entry.program)
    if entry.program and not (path and run.viewer_may_see(path)):
        raise DmError(f"There is no program `{entry.program}`.")
    return ConsoleSession(run, path, entry.earlier or [])


def _result_html(run: ProjectRun, result: ConsoleResult) -> str:
    parts = []
    for value in result.values:
        if isinstance(value, PrintedValue):
            summary = row_count_summary(len(value.rows), _MAX_DISPLAYED_ROWS, MAX_CONSOLE_ROWS)
            parts.append(printed_html(value, _MAX_DISPLAYED_ROWS, summary))
        else:
            files = ProjectFiles(run.project.root, restricted_files(run))
            html = render_fragment(value, run.results, run.steps, run.project.settings, run.project.root, files)
            parts.append(f'<div class="drawn">{html}</div>')
    return "".join(parts)


async def _parse_request(request: Request) -> _ConsoleRequest:
    try:
        body = await request.json()
        earlier = body.get("earlier")
        strings = [body["text"], body.get("after", ""), body.get("program", ""), *(earlier or [])]
        # JSON can hold a lone surrogate, which no engine accepts.
        text, after, program, *definitions = (str.encode(each, errors="replace").decode() for each in strings)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, ClientDisconnect):
        raise HTTPException(400, "This needs a JSON object with a `text`.") from None
    if sum(map(len, strings)) > limits.PROGRAM_CHARACTERS:
        raise HTTPException(413, f"This has more than the limit of {limits.PROGRAM_CHARACTERS:,} characters.")
    return _ConsoleRequest(text, after, program, None if earlier is None else definitions)


def _json_response(value: object) -> Response:
    """Return JSON in ASCII. Starlette's JSONResponse would fail on a lone surrogate in a result."""
    return Response(json.dumps(value), media_type="application/json")


ROUTES = [
    Route("/-/console", console_page),
    Route("/-/console/site.css", site_styles),
    Route("/-/console", partial(_run_cancellable, _evaluate), methods=["POST"]),
    Route("/-/complete", partial(_run_cancellable, _complete), methods=["POST"]),
    Route("/-/highlight", highlight_text, methods=["POST"]),
]

"""The Build graph page, which draws the steps of the last full build with their inputs and durations."""

from __future__ import annotations

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dmgen.server.request_context import server_state
from dmgen.server.responses import template_response
from dmgen.state.accounts import TOKEN_USER

# The diagram's column for each kind of step. The other kinds prepare a view, and go in the default column.
_COLUMNS = {"load": 0, "query": 1, "profile": 1, "groups": 1, "draw": 3, "render": 4}
_DEFAULT_COLUMN = 2
_COLUMN_WIDTH, _BOX_WIDTH, _ROW_HEIGHT = 240, 210, 46
_MAX_STEPS_PER_COLUMN = 60


def graph_page(request: Request) -> Response:
    if request.state.user != TOKEN_USER:
        raise HTTPException(403, "The build graph needs the server's token.")
    snapshot = server_state(request).public_site.snapshot
    run = snapshot.full_revision.run if snapshot.full_revision else None
    steps = sorted(run.steps.finished, key=lambda step: step.started) if run else []
    positions: dict[str, tuple[int, int]] = {}
    for column in range(5):
        in_column = [step for step in steps if _COLUMNS.get(step.kind, _DEFAULT_COLUMN) == column]
        slowest = {step.title for step in sorted(in_column, key=lambda step: -step.seconds)[:_MAX_STEPS_PER_COLUMN]}
        for row, step in enumerate(step for step in in_column if step.title in slowest):
            positions[step.title] = (column * _COLUMN_WIDTH, row * _ROW_HEIGHT)
    drawn = [step for step in steps if step.title in positions]
    edges = [(positions[need], positions[step.title]) for step in drawn for need in step.needs if need in positions]
    return template_response(
        request,
        "graph.html",
        steps=steps,
        boxes=[(step, *positions[step.title]) for step in drawn],
        edges=edges,
        box_width=_BOX_WIDTH,
        width=4 * _COLUMN_WIDTH + _BOX_WIDTH,
        height=max((y for _, y in positions.values()), default=0) + _ROW_HEIGHT,
        total=max((step.started + step.seconds for step in steps), default=0) or 1,
        error="\n\n".join(dict.fromkeys(error.text for error in snapshot.errors.values())),
    )


ROUTES = [Route("/-/graph", graph_page)]

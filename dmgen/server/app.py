"""The routes. Each needs a signed-in user, unless its class says otherwise."""

from __future__ import annotations

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from dmgen.errors import DmError, DmErrors
from dmgen.server.auth.middleware import LocalRoute, LocalStreamRoute, PublicRoute
from dmgen.server.auth.sign_in import Authenticator, sign_in_page
from dmgen.server.media_types import media_type
from dmgen.server.request_context import ServerState, form_route, open_project
from dmgen.server.responses import ASSETS, error_response
from dmgen.server.site_routes import event_stream, site_file
from dmgen.server.workbench import catalog_routes, editor_routes, entity_routes, home_routes, upload_routes
from dmgen.server.workbench.console_routes import console_routes
from dmgen.server.workbench.graph_routes import graph_page

# Room for the longest program, percent-encoded. An upload has a limit of its own.
_MAX_BODY_BYTES = 10 * 2**20


def create_app(bench: ServerState, sign_in: Authenticator) -> Starlette:
    routes = [
        PublicRoute("/-/sign-in", lambda request: sign_in_page(request, sign_in.root)),
        form_route("/-/sign-in", sign_in.sign_in, PublicRoute),
        form_route("/-/sign-out", sign_in.sign_out, PublicRoute),
        LocalStreamRoute("/-/events", event_stream),
        LocalRoute("/-/live.js", _asset),
        PublicRoute("/-/theme.js", _asset),
        *(Route(f"/-/{path.name}", _asset) for path in ASSETS.iterdir() if _needs_sign_in(path.name)),
        Route("/-/graph", graph_page),
        *home_routes.ROUTES,
        *editor_routes.ROUTES,
        *catalog_routes.ROUTES,
        *upload_routes.ROUTES,
        *entity_routes.ROUTES,
        *console_routes(open_project),
        LocalRoute("/{path:path}", site_file),
    ]
    handlers = dict.fromkeys([HTTPException, DmError, DmErrors, OSError, Exception], error_response)
    app = Starlette(routes=routes, exception_handlers=handlers, max_body_size=_MAX_BODY_BYTES)
    app.state.bench = bench
    return app


def _asset(request: Request) -> Response:
    name = request.scope["path"].removeprefix("/-/")
    return FileResponse(ASSETS / name, media_type=media_type(name))


def _needs_sign_in(asset: str) -> bool:
    return asset.endswith((".js", ".css")) and asset not in ("live.js", "theme.js")

"""The route table of `dmgen serve`. A plain `Route` requires a signed-in user; auth/middleware.py has the others."""

from __future__ import annotations

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from dmgen.errors import DmError, DmErrors
from dmgen.server.auth.middleware import LocalRoute, LocalStreamRoute, PublicRoute
from dmgen.server.auth.sign_in import Authenticator, sign_in_page
from dmgen.server.request_context import ServerState, form_route
from dmgen.server.responses import ASSETS, error_response, media_type
from dmgen.server.site_routes import event_stream, site_file
from dmgen.server.workbench import (
    catalog_routes,
    console_routes,
    editor_routes,
    entity_routes,
    graph_routes,
    home_routes,
    trash_routes,
    upload_routes,
)

# This fits the longest program, percent-encoded. Uploads have a separate limit.
_MAX_BODY_BYTES = 10 * 2**20


def create_app(server: ServerState, authenticator: Authenticator) -> Starlette:
    assets = {path.name for path in ASSETS.iterdir() if path.suffix in (".js", ".css")}
    routes = [
        PublicRoute("/-/sign-in", lambda request: sign_in_page(request, authenticator.root)),
        form_route("/-/sign-in", authenticator.sign_in, PublicRoute),
        form_route("/-/sign-out", authenticator.sign_out, PublicRoute),
        LocalStreamRoute("/-/events", event_stream),
        LocalRoute("/-/live.js", _asset),
        PublicRoute("/-/theme.js", _asset),
        *(Route(f"/-/{name}", _asset) for name in sorted(assets - {"live.js", "theme.js"})),
        *home_routes.ROUTES,
        *editor_routes.ROUTES,
        *console_routes.ROUTES,
        *catalog_routes.ROUTES,
        *upload_routes.ROUTES,
        *entity_routes.ROUTES,
        *trash_routes.ROUTES,
        *graph_routes.ROUTES,
        LocalRoute("/{path:path}", site_file),
    ]
    handlers = dict.fromkeys([HTTPException, DmError, DmErrors, OSError, Exception], error_response)
    app = Starlette(routes=routes, exception_handlers=handlers, max_body_size=_MAX_BODY_BYTES)
    app.state.server = server
    return app


def _asset(request: Request) -> Response:
    name = request.scope["path"].removeprefix("/-/")
    return FileResponse(ASSETS / name, media_type=media_type(name))

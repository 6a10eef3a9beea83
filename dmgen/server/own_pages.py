"""The server's own pages, from the templates in assets/."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from dmgen.data.accounts import TOKEN_USER
from dmgen.server.page_policy import content_security_policy
from dmgen.site.templating import BUILT_IN_TEMPLATES

ASSETS = Path(__file__).with_name("assets")


def template_response(request: Request, template: str, status: int = 200, **values: object) -> HTMLResponse:
    user = request.state.user
    shared = {"user": user, "holds_token": user == TOKEN_USER, "here": request.scope["path"]}
    html = render_template(template, **shared | values)
    return HTMLResponse(html, status, {"content-security-policy": content_security_policy()})


def render_template(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([ASSETS, BUILT_IN_TEMPLATES])
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)

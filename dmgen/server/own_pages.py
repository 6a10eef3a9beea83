"""The templates of the server's own pages."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import jinja2

from dmgen.site.templating import BUILT_IN


def own_page(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([Path(__file__).with_name("assets"), BUILT_IN])
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)

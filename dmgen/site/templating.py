"""Loads what templates/ holds: the Jinja templates, the style sheet and the page script.

A project's custom templates come before the built-in ones, which are also available as "dmgen/NAME".
"""

from __future__ import annotations

import codecs
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jinja2
from jinja2.runtime import Context

from dmgen.cache.folders import folder_fingerprints
from dmgen.errors import DmError, DmErrors
from dmgen.settings.theme import Theme
from dmgen.site.tracebacks import traceback_span
from dmgen.site.user_cache import user_cache_folder
from dmgen.views.words import Translator

_PACKAGE = Path(__file__).parent.parent
# A wheel has the templates inside the package, and a checkout beside it.
BUILT_IN_TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"
# More than the most deeply nested blocks of a program need.
_MAX_STACK_DEPTH = 3000
# The files in templates/styles/, in the order of the cascade.
_STYLES = ("tokens", "page", "navigation", "layouts", "controls", "views", "values", "charts", "grid", "print")
_COMMENT_LINE = re.compile(r"^ */\*.*\*/\n", re.MULTILINE)
# The files in templates/views/.
_MACRO_FILES = ("chart", "controls", "drill", "grid", "sources")


def style_sheet(theme: Theme, root: Path) -> bytes:
    """Return the built-in rules, then the theme's variables, then the project's templates/style.css."""
    folder = BUILT_IN_TEMPLATES / "styles"
    built_in = "".join((folder / f"{name}.css").read_text(encoding="utf-8") for name in _STYLES)
    built_in = _COMMENT_LINE.sub("", built_in)
    colours = [*theme.colours, *(f"color-mix(in oklab, {colour} 55%, var(--text))" for colour in theme.colours)]
    variables = {f"series-{number}": colour for number, colour in enumerate(colours, 1)}
    variables |= {name: value for name, value in (("accent", theme.accent), ("font", theme.font)) if value}
    declarations = "".join(f"--{name}:{value};" for name, value in variables.items())
    custom_path = root / "templates" / "style.css"
    custom = custom_path.read_bytes().removeprefix(codecs.BOM_UTF8) if custom_path.is_file() else b""
    return f"{built_in}:root{{{declarations}}}\n".encode() + custom


def script(name: str) -> bytes:
    """Return a bundle that `python3 dev.py scripts` makes. bundle_scripts.js lists their names."""
    return (BUILT_IN_TEMPLATES / "scripts" / f"{name}.min.js").read_bytes()


def view_macros(templates: jinja2.Environment, translate: Translator) -> Any:
    """Return the macros around views and controls. Those in a project's own views.html replace the built-in ones."""
    macros: dict[str, Any] = {}
    for name in (*(f"dmgen/views/{each}.html" for each in _MACRO_FILES), "dmgen/views.html", "views.html"):
        module = templates.get_template(name).make_module({"translate": translate})
        macros |= {key: value for key, value in vars(module).items() if not key.startswith("_")}
    return SimpleNamespace(**macros)


def environment(root: Path) -> jinja2.Environment:
    """Return the Jinja environment, which is cached between builds until the project's templates change."""
    custom = root / "templates"
    return _environment(custom, tuple(folder_fingerprints(custom)))


@lru_cache(maxsize=1)
def _environment(custom: Path, files: tuple[tuple[str, str | None], ...]) -> jinja2.Environment:
    built_in = jinja2.FileSystemLoader(BUILT_IN_TEMPLATES)
    overrides = jinja2.FileSystemLoader(custom, encoding="utf-8-sig")
    folder = user_cache_folder()
    has_custom = files and custom.resolve() != BUILT_IN_TEMPLATES.resolve()
    return (_BoundedEnvironment if has_custom else jinja2.Environment)(
        loader=jinja2.ChoiceLoader([jinja2.PrefixLoader({"dmgen": built_in}), overrides, built_in]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(folder), "%s.jinja") if folder else None,
    )


class _BoundedContext(Context):
    def call(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if _is_too_deep():
            raise jinja2.TemplateRuntimeError("it calls itself endlessly")
        return super().call(function, *arguments, **keywords)


class _BoundedEnvironment(jinja2.Environment):
    """Stops endless recursion. Jinja recurses through C, so the stack could overflow before Python's limit is hit."""

    context_class = _BoundedContext

    def get_template(self, name: Any, *arguments: Any, **keywords: Any) -> jinja2.Template:
        if _is_too_deep():
            raise jinja2.TemplateRuntimeError(f'it extends or includes itself; the built-in one is "dmgen/{name}"')
        return super().get_template(name, *arguments, **keywords)

    def select_template(self, names: Any, *arguments: Any, **keywords: Any) -> jinja2.Template:
        if _is_too_deep():
            raise jinja2.TemplateRuntimeError("it extends or includes itself")
        return super().select_template(names, *arguments, **keywords)


def _is_too_deep() -> bool:
    try:
        sys._getframe(_MAX_STACK_DEPTH)
    except ValueError:
        return False
    return True


@contextmanager
def located_template_errors(root: Path) -> Iterator[None]:
    """Turn any exception in a custom template into an error at its line."""
    try:
        yield
    except (DmError, DmErrors):
        raise
    except Exception as error:
        message = str(error)
        if isinstance(error, jinja2.TemplateNotFound):
            message = f"there is no template `{error.name}`"
        elif isinstance(error, UnicodeDecodeError):
            raise DmError("A template is not UTF-8 text.", hint="save it as UTF-8") from None
        span = traceback_span(root / "templates", error)
        if span is None and isinstance(error, RecursionError) and _raised_in_jinja(error):
            raise DmError("A template under templates/ nests too deeply to be read.") from None
        if span is None:
            raise
        raise DmError(f"This template fails: {message.rstrip('.')}.", span) from None


def _raised_in_jinja(error: Exception) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return str(frame.f_globals.get("__package__")) == "jinja2"

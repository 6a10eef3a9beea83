"""Jinja templates: the project's own first, then the built-in ones, which are also found as "dmgen/NAME"."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import jinja2

from dmgen.errors import DmError, DmErrors
from dmgen.site.installed import cache_folder
from dmgen.site.tracebacks import place_in

_PACKAGE = Path(__file__).parent.parent
# A wheel carries them inside the package; a checkout has them beside it.
BUILT_IN = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"


def environment(root: Path) -> jinja2.Environment:
    """It is kept between builds, for as long as the project's templates stay as they are."""
    own = root / "templates"
    return _environment(own, tuple((path, path.read_bytes()) for path in sorted(own.rglob("*.html"))))


@lru_cache(maxsize=1)
def _environment(own: Path, _contents: object) -> jinja2.Environment:
    built_in = jinja2.FileSystemLoader(BUILT_IN)
    loaders = [jinja2.PrefixLoader({"dmgen": built_in}), jinja2.FileSystemLoader(own, encoding="utf-8-sig"), built_in]
    folder = cache_folder()
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(folder), "%s.jinja") if folder else None,
    )


@contextmanager
def template_faults(root: Path) -> Iterator[None]:
    """Report whatever goes wrong in one of the project's templates at its line."""
    try:
        yield
    except (DmError, DmErrors):
        raise
    except Exception as error:
        message, hint = str(error), None
        if isinstance(error, RecursionError):
            message, hint = "it extends or includes itself", 'reach the built-in one as "dmgen/base.html"'
        elif isinstance(error, jinja2.TemplateNotFound):
            message = f"there is no template `{error.name}`"
        elif isinstance(error, UnicodeDecodeError):
            raise DmError("A template is not UTF-8 text.", hint="save it as UTF-8") from None
        place = place_in(root / "templates", error)
        if place is None:
            raise
        raise DmError(f"This template fails: {message.rstrip('.')}.", place, hint) from None

"""Jinja templates: the project's own first, then the built-in ones, which are also found as "dmgen/NAME"."""

from __future__ import annotations

import graphlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import jinja2
from jinja2 import meta

from dmgen.errors import DmError, DmErrors, SourceText, Span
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
def _environment(own: Path, contents: tuple[tuple[Path, bytes], ...]) -> jinja2.Environment:
    built_in = jinja2.FileSystemLoader(BUILT_IN)
    loaders = [jinja2.PrefixLoader({"dmgen": built_in}), jinja2.FileSystemLoader(own, encoding="utf-8-sig"), built_in]
    folder = cache_folder()
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(folder), "%s.jinja") if folder else None,
    )
    if contents and own.resolve() != BUILT_IN.resolve():
        _refuse_cycles(templates, own)
    return templates


def _refuse_cycles(templates: jinja2.Environment, own: Path) -> None:
    """Jinja would follow one until the stack ran out."""
    assert templates.loader
    uses = {}
    for name in templates.list_templates(extensions=["html"]):
        source, file, _ = templates.loader.get_source(templates, name)
        uses[name] = list(filter(None, meta.find_referenced_templates(templates.parse(source, name, file))))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as cycle:
        name = next(name for name in cycle.args[1] if (own / name).is_file())
        place = Span(SourceText(f"templates/{name}", templates.loader.get_source(templates, name)[0]), 0, 0)
        hint = f'reach the built-in one as "dmgen/{name}"'
        raise DmError("This template extends or includes itself.", place, hint) from None


@contextmanager
def template_faults(root: Path) -> Iterator[None]:
    """Report whatever goes wrong in one of the project's templates at its line."""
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
        place = place_in(root / "templates", error)
        if place is None:
            raise
        raise DmError(f"This template fails: {message.rstrip('.')}.", place) from None

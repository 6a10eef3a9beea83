"""Files that are made once for an installation and cached in the user's cache folder."""

from __future__ import annotations

import json
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from dmgen.graph.installation import installation_digest
from dmgen.language.syntax.parser import Parser
from dmgen.plan.locale import Locale
from dmgen.views.charts import runtime

_MAX_AGE_SECONDS = 30 * 86_400


def user_cache_folder() -> Path | None:
    """Return the folder, or None if it is not writable. Its files are then made again in each build."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dmgen"
        folder.mkdir(parents=True, exist_ok=True)
        return folder if os.access(folder, os.W_OK) else None
    return None


def create_parser() -> Parser:
    """Return a parser that loads its grammar tables from the cache folder, as they are slow to compute."""
    folder = user_cache_folder()
    return Parser(str(folder / "grammar.tables") if folder else None)


@cache
def vega_bundle() -> bytes:
    """Return the Vega library as one script for the browser."""
    import vl_convert  # noqa: PLC0415 - a native library, which only sites with charts need

    def bundle() -> bytes:
        # Only what the script names is bundled, which leaves out 100 KB of Vega-Lite.
        script = "window.vega = {parse: vega.parse, View: vega.View};"
        # The bundle is a module, whose names would all become globals of the page without the function around it.
        return f'(() => {{"use strict";{runtime.run("bundle", script)}\n}})();'.encode()

    return _cached_file(f"vega-script-{vl_convert.__version__}.js", bundle)  # type: ignore[attr-defined]


def cached_locale(name: str) -> Locale:
    """Return a locale. It is cached because reading the Unicode locale data takes a twentieth of a small build."""

    def load() -> bytes:
        from dmgen.views.locales import load_locale  # noqa: PLC0415 - Babel is needed only on a cache miss

        return json.dumps(load_locale(name)).encode()

    locale: Locale = json.loads(_cached_file(f"locale-{name}-{installation_digest()}.json", load))
    return locale


def _cached_file(name: str, make: Callable[[], bytes]) -> bytes:
    folder = user_cache_folder()
    if folder:
        with suppress(OSError):
            return (folder / name).read_bytes()
    content = make()
    if folder:
        with suppress(OSError):
            _remove_old_files(folder)
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as temporary:
                temporary.write(content)
            Path(temporary.name).replace(folder / name)
    return content


def _remove_old_files(folder: Path) -> None:
    """Remove the files that earlier installations left behind. One that is still needed is simply made again."""
    for path in folder.iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _MAX_AGE_SECONDS:
                path.unlink()

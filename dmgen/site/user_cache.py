"""What is made once for an installation, and kept in the user's cache folder."""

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
from dmgen.plan.locale import Locale
from dmgen.views.charts import runtime
from dmgen.views.locales import load_locale

_MAX_AGE_SECONDS = 30 * 86_400


def user_cache_folder() -> Path | None:
    """None where it cannot be written. What it would hold is then made at each build."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dmgen"
        folder.mkdir(parents=True, exist_ok=True)
        return folder if os.access(folder, os.W_OK) else None
    return None


@cache
def vega_bundle() -> bytes:
    import vl_convert

    def bundle() -> bytes:
        # Only what the script names is bundled, which leaves out 100 KB of Vega-Lite.
        script = "window.vega = {parse: vega.parse, View: vega.View};"
        # It is written as a module, whose names would otherwise all become globals of the page.
        return f'(() => {{"use strict";{runtime.run("bundle", script)}\n}})();'.encode()

    return _cached_file(f"vega-script-{vl_convert.__version__}.js", bundle)  # type: ignore[attr-defined]


def cached_locale(name: str) -> Locale:
    """Reading the Unicode locale data takes a twentieth of a small build."""
    locale: Locale = json.loads(
        _cached_file(f"locale-{name}-{installation_digest()}.json", lambda: json.dumps(load_locale(name)).encode())
    )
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
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as partial:
                partial.write(content)
            Path(partial.name).replace(folder / name)
    return content


def _remove_old_files(folder: Path) -> None:
    """Each new installation leaves the last one's files behind. An old file that is still wanted is made again."""
    for path in folder.iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _MAX_AGE_SECONDS:
                path.unlink()

"""Fixtures that open built sites in the Chromium and the Firefox on PATH."""

import functools
import http.server
import os
import shutil
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

# The browsers that each test of `visit` runs in.
BROWSERS = os.environ.get("DMGEN_BROWSERS", "chromium,firefox").split(",")
_COMMANDS = {"chromium": ["chromium"], "firefox": ["firefox-esr", "firefox"]}
_PREFERENCES = {
    # Without a display, Firefox would tell pages that the viewer cannot hover.
    "ui.primaryPointerCapabilities": 6,
    "ui.allPointerCapabilities": 6,
    # Playwright gets no event for a page that Back restores from memory.
    "browser.sessionhistory.max_total_viewers": 0,
}


@functools.cache
def _playwright():
    from playwright.sync_api import sync_playwright

    return sync_playwright().start()


@functools.cache
def _launched(name):
    """One browser of each kind for the whole run."""
    path = next(filter(None, map(shutil.which, _COMMANDS[name])), None)
    if not path:
        pytest.skip(f"{name} is not on PATH")
    # This channel drives an ordinary Firefox over WebDriver BiDi, in place of Playwright's own build.
    options = {
        "channel": "moz-firefox",
        "downloads_path": _firefox_downloads().name,
        "firefox_user_prefs": _PREFERENCES,
    }
    return getattr(_playwright(), name).launch(executable_path=path, **(options if name == "firefox" else {}))


@functools.cache
def _firefox_downloads():
    return tempfile.TemporaryDirectory(prefix="dmgen-downloads-")


@contextmanager
def _expect_firefox_download(page):
    """Stands in for `page.expect_download`. Firefox saves the file of a blob, but Playwright gets no event for it."""
    folder, event = Path(_firefox_downloads().name), SimpleNamespace()
    for old in folder.iterdir():
        old.unlink()
    yield event
    for _ in range(300):
        files = list(folder.iterdir())
        # While it is written, there is an empty file and one that ends in ".part".
        if len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size:
            event.value = SimpleNamespace(suggested_filename=files[0].name, path=files[0].resolve)
            return
        page.wait_for_timeout(50)
    pytest.fail("Nothing was downloaded")


def pytest_generate_tests(metafunc):
    if "browser_name" in metafunc.fixturenames:
        is_chromium_only = metafunc.definition.get_closest_marker("chromium_only")
        metafunc.parametrize("browser_name", ["chromium"] if is_chromium_only else BROWSERS)


@pytest.fixture(scope="session")
def chromium():
    return _launched("chromium")


@pytest.fixture
def visit(browser_name):
    """`visit(path_or_url, query="", **context_options)` gives a ready page. An error in any page fails the test."""
    contexts, errors = [], []

    def open_page(target, query="", *, expect_errors=False, **options):
        # Playwright cannot turn JavaScript off in Firefox.
        is_scripted = options.get("java_script_enabled", True)
        name = browser_name if is_scripted else "chromium"
        contexts.append(_launched(name).new_context(**{"viewport": {"width": 1280, "height": 900}} | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        if name == "firefox":
            page.expect_download = functools.partial(_expect_firefox_download, page)
        if not expect_errors:
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto((target if isinstance(target, str) else target.as_uri()) + (query and f"?{query}"))
        if is_scripted:
            ready(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


def ready(page):
    page.evaluate("dmgen.ready()")


def data(page, id_):
    return page.evaluate("id => dmgen.data(id)", id_)


def viz(page, id_):
    return page.locator(f'[data-viz="{id_}"]')


def marks(page, id_):
    """What a screen reader says of each drawn mark that has a size."""
    labels = "paths => paths.filter(path => path.getBBox().width * path.getBBox().height).map(path => path.ariaLabel)"
    return viz(page, id_).locator("svg .role-mark:not(.mark-line, .mark-area) > path[aria-label]").evaluate_all(labels)


def cells(page, id_):
    rows = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return viz(page, id_).locator("tbody tr").evaluate_all(rows)


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served(folder):
    """The URL of a plain static host for a folder, on loopback."""
    handler = functools.partial(_QuietHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()

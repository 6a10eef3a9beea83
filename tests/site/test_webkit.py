"""A smoke test in WebKit, the engine of Safari. Playwright cannot drive Debian's build, so this uses WebDriver."""

import os
import shutil
import signal
import socket
import subprocess
from datetime import date, timedelta

import pytest
import urllib3
from support.browser import served

pytestmark = pytest.mark.browser

# Synthetic orders.
ORDERS = [
    {"day": str(date(2024, 1, 1) + timedelta(n % 200)), "region": "NSEW"[n % 4], "name": f"c{n % 37}", "amount": n}
    for n in range(1000)
]
PROGRAM = """
    publish "rows"
    input when = DateRange(t:day, step = "day", presets = [30d], default = "all")
    input region = Dropdown(t:region)
    input name = Search(t:name)
    shown = t |> Where(:day in when and :region in region and :name in name)
    Value(Sum(shown:amount), format = "plain", id = "total")
    Bar(shown, x = Month(:day), y = Sum(:amount), id = "months")
    Grid(shown |> Group(:region, :name, median = Median(:amount)), groups = :region, open = false, id = "groups")
"""


class Session:
    """A window of the browser."""

    def __init__(self, driver_url):
        # The driver may still be starting.
        retries = urllib3.Retry(total=60, read=0, backoff_factor=0.05, backoff_max=0.5)
        self._pool, self._url = urllib3.PoolManager(retries=retries, timeout=90), f"{driver_url}/session"
        self._url += "/" + self.send("", {"capabilities": {}})["sessionId"]

    def send(self, path, body, method="POST"):
        response = self._pool.request(method, self._url + path, json=body)
        assert response.status == 200, response.data
        return response.json()["value"]

    def evaluate(self, expression):
        """The value of an expression, once the page shows its inputs."""
        return self.send("/execute/sync", {"script": f"return dmgen.ready().then(() => {expression})", "args": []})

    def click(self, selector):
        self.evaluate(f"document.querySelector({selector!r}).closest('figure, form').scrollIntoView()")
        self.send(f"{self._element(selector)}/click", {})

    def type(self, selector, text):
        self.send(f"{self._element(selector)}/value", {"text": text})

    def _element(self, selector):
        [handle] = self.send("/element", {"using": "css selector", "value": selector}).values()
        return f"/element/{handle}"


@pytest.fixture
def webkit():
    if not (shutil.which("WebKitWebDriver") and shutil.which("xvfb-run")):
        pytest.skip("WebKitWebDriver and xvfb-run are not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["xvfb-run", "--auto-servernum", "WebKitWebDriver", f"--port={port}"]
    with subprocess.Popen(command, start_new_session=True) as driver:
        try:
            session = Session(f"http://127.0.0.1:{port}")
            yield session
            session.send("", None, "DELETE")
        finally:
            os.killpg(driver.pid, signal.SIGTERM)


def test_a_page_draws_filters_and_folds(build, webkit):
    site = build(PROGRAM, t=ORDERS)
    total = "document.querySelector('[data-viz=total] .number').textContent"
    with served(site) as url:
        for address in (url, (site / "index.html").as_uri()):
            webkit.send("/url", {"url": address})
            assert webkit.evaluate(total) == str(sum(row["amount"] for row in ORDERS))

            webkit.evaluate("dmgen.set({when: '2024-02-10..2024-05-01'})")
            webkit.click("select[name=region] option[value=S]")
            webkit.type("input[name=name]", "C1\ue007")
            shown = [
                row
                for row in ORDERS
                if "2024-02-10" <= row["day"] < "2024-05-01" and row["region"] == "S" and "c1" in row["name"]
            ]
            assert webkit.evaluate(total) == str(sum(row["amount"] for row in shown))
            bars = "document.querySelectorAll('[data-viz=months] .role-mark.mark-rect path[aria-label]').length"
            assert webkit.evaluate(bars) == len({row["day"][:7] for row in shown})

            webkit.click("[data-viz=groups] .fold")
            lines = webkit.evaluate("document.querySelectorAll('[data-viz=groups] tbody tr').length")
            assert lines == 1 + len({row["name"] for row in shown})
            assert webkit.evaluate("document.querySelector('.render-error, .view-error')") is None

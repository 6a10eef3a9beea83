"""The server behind a real nginx with TLS, set up as docs/serving.md says."""

import http.client
import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import closing
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from support.paths import DOCS
from support.serving import PASSWORD, TOKEN, HttpResponse, sign_in

expect.set_options(timeout=45_000)
HOST = "dash.example.test"
MANUAL = DOCS / "serving.md"
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        {location}
    }}
}}
"""


class Proxy:
    def __init__(self, port, certificate, server):
        self.port, self.server, self.origin = port, server, f"https://{HOST}:{port}"
        self._tls = ssl.create_default_context(cafile=certificate)

    def request(self, path, form=None, source="127.0.0.1", **headers):
        """A GET, or with a `form` a POST. `source` is the loopback address that the client connects from."""
        headers = {"Host": f"{HOST}:{self.port}"} | {name.replace("_", "-"): each for name, each in headers.items()}
        options = {"timeout": 120, "source_address": (source, 0), "context": self._tls}
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, **options)) as connection:
            connection.request("GET" if form is None else "POST", path, form and urlencode(form), headers)
            response = connection.getresponse()
            return HttpResponse(response.status, response.read().decode(), response.headers)


@pytest.fixture
def proxy(project, servers, tmp_path):
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not nginx or not shutil.which("openssl"):
        pytest.skip("nginx or openssl is not installed")
    project.write("sites/report.dm", '"First text"')
    server = servers("--watch", "--allow-host", HOST)
    server.user("alice")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem"
    names = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST},IP:127.0.0.1"]
    subprocess.run([*make.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    location = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    configuration = CONFIGURATION.format(port=port, location=location.replace(":8000", f":{server.port}"))
    (tmp_path / "nginx.conf").write_text(configuration)
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "nginx.log"]) as process:
        try:
            while not (tmp_path / "nginx.pid").exists():
                assert process.poll() is None, (tmp_path / "nginx.log").read_text()
                time.sleep(0.02)
            yield Proxy(port, tmp_path / "certificate.pem", server)
        finally:
            process.kill()


@pytest.mark.slow
def test_cookies_redirects_and_origins(proxy):
    for path in ("/", "/report/", "/-/events?page=report/index.html", "/-/live.js"):
        assert proxy.request(path).status == proxy.request(path, Host="localhost").status == 403
    assert "does not answer" in proxy.request("/-/sign-in", Host="other.example.test").text

    form = {"username": "alice", "password": PASSWORD, "next": "/report/?a=1"}
    by_password, by_token = proxy.request("/-/sign-in", form), proxy.request(f"/report/?a=1&token={TOKEN}")
    for response in (by_password, by_token):
        assert (response.status, response.headers["location"]) == (303, "/report/?a=1")
        assert {"secure", "httponly", "samesite=lax"} <= set(response.headers["set-cookie"].lower().split("; "))
    cookie = by_password.headers["set-cookie"].partition(";")[0]
    assert "First text" in proxy.request("/report/", Cookie=cookie).text
    assert proxy.request("/report?a=1", Cookie=cookie).headers["location"] == "/report/?a=1"

    assert proxy.request("/-/new", {}, Cookie=cookie, Origin=proxy.origin).status == 303
    for origin in ("https://other.example.test", f"https://{HOST}:1", proxy.server.url[:-1], "null"):
        assert proxy.request("/-/new", {}, Cookie=cookie, Origin=origin).status == 403
    proxy.request("/-/sign-out", {}, Cookie=cookie)
    assert proxy.request("/report/", Cookie=cookie).status == 403


@pytest.mark.slow
def test_guesses_are_throttled_by_the_address_that_the_proxy_saw(proxy):
    def guess(number):
        form = {"username": f"user{number}", "password": "guess"}
        return proxy.request("/-/sign-in", form, "127.0.0.2", X_Forwarded_For=f"192.0.2.{number}").status

    assert [guess(number) for number in range(20)] == [403] * 20
    # On a slow machine the first waits may be over before the next guess arrives.
    assert 429 in map(guess, range(20, 30))
    assert proxy.request("/-/sign-in", {"username": "alice", "password": PASSWORD}, "127.0.0.3").status == 303


def test_a_browser_signs_in_uploads_and_follows_changes_over_a_restart(project, proxy, servers, chromium):
    arguments = [f"--host-resolver-rules=MAP {HOST} 127.0.0.1", "--no-proxy-server"]
    with closing(chromium.browser_type.launch(executable_path=shutil.which("chromium"), args=arguments)) as browser:
        page = browser.new_page(base_url=proxy.origin, ignore_https_errors=True)
        page.goto("/-/upload")
        sign_in(page, "alice")
        # Larger than nginx takes by default.
        content = b"word\n" + b"some text\n" * 200_000
        page.get_by_label("Data file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})
        page.get_by_role("button", name="Add table").click()
        page.wait_for_url(f"{proxy.origin}/-/catalog?table=User.alice.a")

        page.goto("/report/")
        page.evaluate("window.stayed = true")
        project.write("sites/report.dm", '"Second text"')
        expect(page.get_by_text("Second text")).to_be_visible()
        with page.expect_response(lambda response: response.status == 502):
            proxy.server.stop()
        project.write("sites/report.dm", '"Third text"')
        servers("--watch", "--allow-host", HOST, "--port", proxy.server.port)
        expect(page.get_by_text("Third text")).to_be_visible()
        assert page.evaluate("window.stayed")

"""The HTTP client, against servers and a proxy on loopback."""

import base64
import gzip
import io
import logging
import math
import select
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from http.server import ThreadingHTTPServer

import pytest
from support.fetching import Handler, MockResponse

from dmgen.cache.store import CacheStore
from dmgen.formats.request import Progress
from dmgen.http import client
from dmgen.http.client import (
    DeadlineError,
    HttpError,
    IncompleteResponseError,
    ReadTimeoutError,
    ResponseTooLargeError,
    TransientError,
    download,
)

OK = b"HTTP/1.1 200 OK\r\n"


@pytest.fixture
def get(tmp_path):
    """`get(url)` downloads a URL and returns its body."""
    store = CacheStore(tmp_path / "cache", 10**9)

    def get(url, headers=(), seconds=math.inf, **options):
        options = {"timeout": 30, "deadline": time.monotonic() + seconds, **options}
        return download(url, dict(headers), store, Progress(None, ""), **options).body.read_bytes()

    return get


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A file with a self-signed certificate for 127.0.0.1, and its key."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *options.split(), "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


@pytest.fixture
def tls_api(api, certificate, monkeypatch):
    """Like `api`, but the servers use TLS, with a certificate that the client trusts."""
    trusting = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr(client, "_tls_context", lambda: trusting)
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)

    def start(respond):
        server = api(respond)

        def accept():
            connection, address = server.socket.accept()
            return context.wrap_socket(connection, server_side=True), address

        server.get_request, server.url = accept, server.url.replace("http", "https")
        return server

    return start


class ProxyHandler(Handler):
    """Responds to a plain request itself, and tunnels a CONNECT to the port on loopback that it names."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        self.send(b"from the proxy")

    def do_CONNECT(self):
        self.server.requests.append((self.path, self.headers))
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as server, suppress(OSError):
            self.wfile.write(OK + b"\r\n")
            peers = {server: self.connection, self.connection: server}
            while data := (ready := select.select(list(peers), [], [])[0][0]).recv(1 << 16):
                peers[ready].sendall(data)


@pytest.fixture
def proxy(api, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), ProxyHandler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", f"ann:secret@127.0.0.1:{server.server_port}")
        monkeypatch.setenv("https_proxy", f"http://ann:secret@127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def dripping(start):
    def write(handler):
        with suppress(OSError):
            handler.wfile.write(start)
            while not handler.server.done.wait(0.05):
                handler.wfile.write(b"0")

    return lambda _: write


@pytest.mark.slow
@pytest.mark.parametrize("servers", ["api", "tls_api"])
@pytest.mark.parametrize("start", [OK + b"X-Slow: ", OK + b"\r\n", OK + b"Transfer-Encoding: chunked\r\n\r\n"])
def test_a_slow_sender_meets_the_deadline(get, request, servers, start):
    with pytest.raises(DeadlineError):
        get(request.getfixturevalue(servers)(dripping(start)).url, seconds=0.3)


def test_a_silent_server_meets_the_timeout(get, api):
    with pytest.raises(ReadTimeoutError):
        get(api(lambda _: lambda handler: handler.server.done.wait(30)).url, timeout=0.2)


@pytest.mark.slow
def test_each_megabyte_extends_the_deadline(get, api):
    def steady(handler):
        handler.wfile.write(OK + b"\r\n")
        for _ in range(8):
            handler.wfile.write(bytes(10**6))
            time.sleep(0.2)

    assert len(get(api(lambda _: steady).url, seconds_per_megabyte=1.2)) == 8 * 10**6


@pytest.mark.parametrize("header", [{"Content-Length": 100}, {"Content-Length": None, "Transfer-Encoding": "chunked"}])
def test_a_truncated_body_is_an_error(get, api, header):
    with pytest.raises(IncompleteResponseError):
        get(api(lambda _: MockResponse(b"2\r\nab\r\n", headers=header)).url)


@pytest.mark.parametrize("length", [100, None])
def test_the_size_limit_is_exact(get, api, length):
    url = api(lambda _: MockResponse(bytes(100), headers={"Content-Length": length})).url
    assert len(get(url, max_size=100)) == 100
    with pytest.raises(ResponseTooLargeError):
        get(url, max_size=99)


def test_a_compressed_body_is_not_expanded_past_the_size_limit(get, api):
    body = gzip.compress(bytes(10**6))
    assert get(api(lambda _: MockResponse(body, headers={"Content-Encoding": "gzip"})).url, max_size=10**4) == body


def test_credentials_follow_redirects_only_within_their_origin(get, api):
    other = api(lambda _: MockResponse(status=307, headers={"Location": f"{first.url}/back"}))
    moved = {"/": "/same", "/same": other.url}
    first = api(lambda got: MockResponse(b"", 302 if got.path in moved else 200, {"Location": moved.get(got.path)}))
    get(first.url.replace("//", "//ann:secret@"), {"x-key": "secret", "If-None-Match": "1"})
    seen = [(each.headers["X-Key"], "Authorization" in each.headers) for each in first.asked + other.asked]
    assert seen == [("secret", True), ("secret", True), (None, False), (None, False)]
    assert other.asked[0].headers["If-None-Match"] == "1"


@pytest.mark.parametrize(("location", "cause"), [("/", "more than 10 times"), ("file:///a.csv", "not an HTTP URL")])
def test_a_redirect_that_cannot_be_followed_is_an_error(get, api, location, cause):
    with pytest.raises(HttpError, match=cause):
        get(api(lambda _: MockResponse(status=302, headers={"Location": location})).url)


def test_a_certificate_must_be_trusted_and_a_failure_is_not_retried(get, tls_api, monkeypatch):
    url = tls_api(lambda _: MockResponse(b"a")).url
    assert get(url) == b"a"
    with pytest.raises(HttpError, match="mismatch"):
        get(url.replace("127.0.0.1", "localhost"))
    monkeypatch.setattr(client, "_tls_context", ssl.create_default_context)
    with pytest.raises(HttpError, match="certificate is not trusted") as caught:
        get(url)
    assert not isinstance(caught.value, TransientError)


def test_the_proxy_comes_from_the_environment(get, api, proxy, monkeypatch):
    url = api(lambda _: MockResponse(b"direct")).url + "/a"
    assert get(url) == b"from the proxy"
    assert [(path, headers["Proxy-Authorization"]) for path, headers in proxy.requests] == [
        (url, "Basic YW5uOnNlY3JldA==")
    ]
    with client.request(url, {}, timeout=30, deadline=math.inf, use_proxy=False) as response:
        assert response.read(100) == b"direct"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert get(url) == b"direct"


def test_https_is_tunnelled_so_that_neither_side_sees_the_others_credentials(get, tls_api, proxy):
    server = tls_api(lambda _: MockResponse(b"a"))
    assert get(server.url, {"X-Key": "secret"}) == b"a"
    ((_, headers),) = proxy.requests
    assert ("X-Key" in headers, "Proxy-Authorization" in headers) == (False, True)
    assert "Proxy-Authorization" not in server.asked[0].headers


def test_no_error_or_log_message_quotes_the_url_or_a_header(get, api, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log := io.StringIO())])
    url = api(lambda _: lambda handler: handler.wfile.write(b"HTTP/1.1 500 Oops\r\nno colon\r\n\r\n")).url
    garbled = api(lambda _: lambda handler: handler.wfile.write(b"secret\r\n")).url
    for base, headers in [(url, {}), (garbled, {}), (f"{url}secret", {}), (url, {"X-Key": "secret\nline"})]:
        with pytest.raises(HttpError) as caught:
            get(f"{base}/secret?key=secret", headers)
        assert "secret" not in str(caught.value)
    assert "secret" not in log.getvalue()


@pytest.mark.parametrize(
    ("query", "decoded"),
    [("q=a%20like%20'A%'", {"q": "a like 'A%'"}), ("q=A%&cursor=YQ%3D%3D", {"q": "A%", "cursor": "YQ=="})],
)
def test_a_stray_percent_sign_leaves_the_other_escapes_alone(get, api, query, decoded):
    server = api(lambda _: MockResponse(b"ok"))
    get(f"{server.url}/a?{query}")
    assert server.asked[0].query == decoded


def test_a_proxys_password_needs_no_escaping(get, api, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://ann:p/w#d@1@127.0.0.1:{proxy.server_port}")
    assert get(api(lambda _: MockResponse(b"direct")).url) == b"from the proxy"
    assert base64.b64decode(proxy.requests[0][1]["Proxy-Authorization"].split()[1]) == b"ann:p/w#d@1"


def test_a_socks_proxy_is_not_spoken_to_in_http(get, api, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", f"socks5://ann:secret@127.0.0.1:{proxy.server_port}")
    with pytest.raises(HttpError, match="proxy's address is not valid"):
        get(api(lambda _: MockResponse(b"direct")).url)
    assert proxy.requests == []


def test_a_plain_proxy_with_an_https_address_gets_a_hint(get, tls_api, proxy, monkeypatch):
    monkeypatch.setenv("https_proxy", f"https://127.0.0.1:{proxy.server_port}")
    with pytest.raises(HttpError, match="start its address with http://"):
        get(tls_api(lambda _: MockResponse(b"direct")).url)

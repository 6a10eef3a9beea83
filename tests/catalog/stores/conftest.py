"""An S3 server on loopback (moto), behind a layer that logs its requests and can make them fail."""

import logging
import os
import threading
from uuid import uuid4

import pytest

ACCESS_KEY, SECRET_KEY = "AKIASYNTHETICKEY0001", "synthetic/Secret+Key/0001"


class Bucket:
    """A new bucket. `intercept(method, key)` runs before each request, and may return a WSGI application for it."""

    def __init__(self, server):
        self.name, self.requests, self.intercept = f"b{uuid4().hex}", [], lambda method, key: None
        self.url, self.moto, self._backend = f"s3://{self.name}", server.moto, server.backend
        self._backend.create_bucket(self.name, "us-east-1")

    def put(self, key, content, modified=None):
        stored = self._backend.put_object(self.name, key, content.encode() if isinstance(content, str) else content)
        stored.last_modified = modified or stored.last_modified

    def delete(self, key):
        self._backend.delete_object(self.name, key)

    def upload(self, folder, prefix):
        """Add the files of a folder that the bucket lacks."""
        for path in folder.rglob("*"):
            key = f"{prefix}/{path.relative_to(folder).as_posix()}"
            if path.is_file() and not self._backend.get_object(self.name, key):
                self.put(key, path.read_bytes())

    def take(self, method):
        """Return the keys that were asked for with a method since the last call. A listing has none."""
        requests, self.requests = self.requests, []
        return sorted(key for each, key in requests if each == method and key)


@pytest.fixture(scope="session")
def s3_server():
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.moto_server.werkzeug_app import create_backend_app
    from moto.s3.models import s3_backends
    from werkzeug.serving import make_server

    def application(environ, start_response):
        method, key = environ["REQUEST_METHOD"], environ["PATH_INFO"].lstrip("/").partition("/")[2]
        server.bucket.requests.append((method, key))
        return (server.bucket.intercept(method, key or environ["QUERY_STRING"]) or server.moto)(environ, start_response)

    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    server.moto, server.backend = create_backend_app("s3"), s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()


@pytest.fixture(autouse=True)
def bucket(s3_server, monkeypatch):
    """Every test here has explicit credentials and endpoints, so that no client looks for a real host."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    endpoint = f"http://127.0.0.1:{s3_server.server_port}"
    variables = {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": endpoint,
        "no_proxy": "127.0.0.1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    s3_server.bucket = Bucket(s3_server)
    return s3_server.bucket

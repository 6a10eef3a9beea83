import email
import email.policy
import http.server
import json
import socket
import threading

import pytest

DESK = """
from pathlib import Path
from dmgen import Service
service = Service()

@service.message
def ask(user, what: str):
    with Path(__file__).with_name("_asked").open("a") as file:
        file.write(f"{what} ")
    return RESPONSE
"""


class Hook(http.server.ThreadingHTTPServer):
    """A webhook. `status_for(message)` gives the status; what got a 200 is in `received`, as (path, title, body)."""

    def __init__(self):
        self.received, self.requests, self.status_for = [], 0, lambda message: 200

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(handler):
                sent = json.loads(handler.rfile.read(int(handler.headers["content-length"])))
                message = (handler.path, sent["title"], sent["message"])
                self.requests += 1
                if (status := self.status_for(message)) is None:
                    return
                if status == 200:
                    self.received.append(message)
                handler.send_response(status)
                handler.send_header("content-length", "0")
                handler.end_headers()

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/s3cr3t-t0ken"

    def take(self):
        taken, self.received = self.received, []
        return [message[1:] for message in taken]


@pytest.fixture
def hook(monkeypatch):
    with Hook() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPS_URL", server.url)
        yield server
        server.shutdown()


@pytest.fixture
def mailbox(monkeypatch):
    """The mails that an SMTP server has taken. It rejects "spam" and gone@. While `refusing`, it defers all."""
    from aiosmtpd.controller import Controller

    class Mailbox(list):
        refusing = False

        async def handle_RCPT(self, server, session, envelope, address, options):
            if address.startswith("gone@"):
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            if self.refusing:
                return "451 Try again later"
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            if "spam" in mail.get_body().get_content():
                return "554 Rejected as spam"
            self.append((envelope.rcpt_tos, mail))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    controller = Controller(mails := Mailbox(), hostname="127.0.0.1", port=port)
    controller.start()
    monkeypatch.setenv("OPS_URL", f"mailto://127.0.0.1:{port}?from=dmgen@example.org&to=ops@example.org&mode=insecure")
    yield mails
    controller.stop()


@pytest.fixture
def alerts(project):
    """A project with the channel "ops" and a table of orders, which `auto` does not build."""

    def settings(more=""):
        project.write("dmgen.toml", f'{more}\n[auto]\nbuild = false\n[notify]\nops = "${{OPS_URL}}"\n')

    def orders(*rows):
        project.write("sources/Shop/orders.csv", "id,item\n" + "".join(f"{row}\n" for row in rows))

    def program(text):
        project.write("sites/alerts.dm", f'orders = Table("Shop.orders")\n{text}\n')

    def desk(response):
        """The service Desk, which logs what it is asked in a file, and responds with a Python expression."""
        project.write("sources/Desk/service.py", DESK.replace("RESPONSE", response))

    def auto(*arguments, status=0):
        result = project.run("auto", "--once", *arguments)
        assert result.status == status, result.err
        return result

    project.settings, project.orders, project.program, project.auto = settings, orders, program, auto
    project.desk = desk
    settings()
    orders("1,tea")
    return project

"""aiosmtpd on loopback: a server that we did not write, with TLS and AUTH."""

import ssl
from contextlib import contextmanager

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.harness.driver import free_port
from tests.harness.relay import Received

USERNAME, PASSWORD = "postroom", "correct horse"


class Inbox:
    def __init__(self):
        self.port = free_port()
        self.mails = []
        self.logins = []

    async def handle_DATA(self, server, session, envelope):
        (recipient,) = envelope.rcpt_tos
        self.mails.append(Received(envelope.mail_from, recipient, envelope.original_content))
        return "250 OK"

    def authenticate(self, server, session, envelope, mechanism, data):
        self.logins.append((data.login.decode(), data.password.decode()))
        return AuthResult(success=self.logins[-1] == (USERNAME, PASSWORD), handled=False)


@contextmanager
def independent_relay(security="none", certificate=None, *, login=False):
    inbox = Inbox()
    options = {"authenticator": inbox.authenticate, "auth_required": login}
    options["auth_require_tls"] = security == "starttls"
    if certificate:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        certificate.configure_cert(context)
        options["ssl_context" if security == "tls" else "tls_context"] = context
    controller = Controller(inbox, "127.0.0.1", inbox.port, server_hostname="relay.test", **options)
    controller.start()
    try:
        yield inbox
    finally:
        controller.stop()

"""Opens a connection: aiosmtplib greets, negotiates TLS and logs in, and then hands over its socket.

Certificates are always verified, and a relay that should offer STARTTLS and does not is refused
before any credential is sent.
"""

import asyncio
import base64
import socket
import ssl
from functools import cache
from typing import cast

import aiosmtplib

from delivery.settings.relays import RelaySettings, Security
from delivery.smtp.connection import Connection
from delivery.smtp.dialogue import Refusal, Stage


async def connect(relay: RelaySettings) -> Connection | Refusal:
    security = relay.chosen_security
    client = aiosmtplib.SMTP(
        hostname=relay.host,
        port=relay.chosen_port,
        local_hostname=socket.gethostname(),  # The default asks DNS, on every connection.
        timeout=relay.timeout_seconds,
        use_tls=security is Security.TLS,
        start_tls=security is Security.STARTTLS,
        tls_context=None if security is Security.NONE else _tls_context(),
    )
    try:
        await client.connect()
        await _greet(client)
        if relay.username and relay.password:
            await client.login(relay.username, relay.password.get_secret_value())
        if not client.is_connected:
            raise ConnectionError("The relay closed the connection")
    except (aiosmtplib.SMTPException, OSError, UnicodeError) as error:
        client.close()
        return _refusal(relay, error)
    except asyncio.CancelledError:
        client.close()
        raise
    transport = cast(asyncio.Transport, client.transport)
    connection = Connection(transport, client.esmtp_extensions, relay.timeout_seconds)
    # aiosmtplib closes a transport that it still knows of when it is collected.
    assert client.protocol
    client.transport = client.protocol.transport = None
    return connection


async def _greet(client: aiosmtplib.SMTP) -> None:
    try:
        await client.ehlo()
    except aiosmtplib.SMTPHeloError as error:
        if error.code < 500:
            raise
        await client.helo()


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()  # 24 ms


def _refusal(relay: RelaySettings, error: Exception) -> Refusal:
    code = None
    words = str(error) or type(error).__name__
    if isinstance(error, aiosmtplib.SMTPResponseException):
        code = error.code if 400 <= error.code < 600 else None
        words = f"{code or ''} {error.message}".strip()
    if relay.username and relay.password:
        # Some servers quote the command that they refuse.
        password = relay.password.get_secret_value()
        for secret in (f"\0{relay.username}\0{password}", password):
            words = words.replace(base64.b64encode(secret.encode()).decode() or "\0", "[hidden]")
        words = words.replace(password or "\0", "[hidden]")
    return Refusal(Stage.CONNECT, code, f"{words} ({relay.host}, port {relay.chosen_port})")

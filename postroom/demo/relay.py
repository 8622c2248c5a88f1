"""The mail server that the demo's readers are behind. It passes nothing on."""

import email
import email.policy
import quopri
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session

from postroom.demo.readers import Readership

_REFUSALS = {
    "gone": "550 5.1.1 The mailbox does not exist",
    "full": "552 5.2.2 The mailbox is full",
    "guarded": "554 5.7.1 Refused by the local spam policy",
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
        return port


@contextmanager
def demo_relay(inbox: Path, readership: Readership) -> Iterator[int]:
    """Yields its port. It keeps the last mail to someone real, or else the first of all."""
    handler = _Handler(inbox, readership)
    controller = Controller(handler, "127.0.0.1", free_port(), server_hostname="localhost")
    controller.start()
    try:
        yield controller.port
    finally:
        controller.stop()


class _Handler:
    def __init__(self, inbox: Path, readership: Readership) -> None:
        self._inbox = inbox
        self._readership = readership
        self._known: set[str] = set()

    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        kind = address.partition(".")[0]
        if kind in _REFUSALS:
            return _REFUSALS[kind]
        is_new = address not in self._known
        self._known.add(address)
        if kind == "wary" and is_new:
            return "451 4.7.1 Greylisted, please try again later"
        if kind == "away" and not is_new:
            return "451 4.4.1 The recipient's server does not answer"
        envelope.rcpt_tos.append(address)
        return "250 2.1.5 OK"

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        assert envelope.original_content
        is_made_up = envelope.rcpt_tos[0].startswith(("reader.", "wary.", "away."))
        if is_made_up:
            text = quopri.decodestring(envelope.original_content).decode(errors="replace")
            self._readership.receive(text.partition("text/html")[2])
        if not (is_made_up and self._inbox.exists()):
            self._keep(envelope.original_content)
        return "250 2.0.0 Accepted"

    def _keep(self, mail: bytes) -> None:
        self._inbox.mkdir(exist_ok=True)
        (self._inbox / "mail.eml").write_bytes(mail)
        html = email.message_from_bytes(mail, policy=email.policy.SMTP).get_body(["html"])
        (self._inbox / "mail.html").write_text(html.get_content() if html else "", "utf-8")

"""The demo's made-up readers, and the mail server that they are behind."""

import email
import email.policy
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session

from recipients.spreadsheet import write_csv

READERS = 3000

_NAMES = ("Ada", "Björn", "Chloé", "Dmitri", "Emeka", "Fatima", "Giulia", "Haruto", "", "Zoë")
_DOMAINS = ("example.org", "example.net", "example.com")
_REFUSALS = {
    "gone": "550 5.1.1 The mailbox does not exist",
    "full": "552 5.2.2 The mailbox is full",
    "guarded": "554 5.7.1 Refused by the local spam policy",
}


def write_readers(path: Path) -> None:
    def row(number: int) -> list[str]:
        kinds = {500: "gone", 700: "full", 1300: "guarded", 23: "wary"}
        kind = next((kind for every, kind in kinds.items() if number % every == 0), "reader")
        return [f"{kind}.{number}@{_DOMAINS[number % 3]}", _NAMES[number % len(_NAMES)]]

    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ["Email", "First Name"], map(row, range(1, READERS + 1)))


@contextmanager
def demo_relay(inbox: Path) -> Iterator[int]:
    """Yields its port. It keeps the first mail that it accepts, and passes nothing on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    controller = Controller(_Handler(inbox), "127.0.0.1", port, server_hostname="localhost")
    controller.start()
    try:
        yield port
    finally:
        controller.stop()


class _Handler:
    def __init__(self, inbox: Path) -> None:
        self._inbox = inbox
        self._greylisted: set[str] = set()

    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        kind = address.partition(".")[0]
        if kind in _REFUSALS:
            return _REFUSALS[kind]
        if kind == "wary" and address not in self._greylisted:
            self._greylisted.add(address)
            return "451 4.7.1 Greylisted, please try again later"
        envelope.rcpt_tos.append(address)
        return "250 2.1.5 OK"

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        if not self._inbox.exists():
            assert envelope.original_content
            self._inbox.mkdir()
            (self._inbox / "mail.eml").write_bytes(envelope.original_content)
            message = email.message_from_bytes(envelope.original_content, policy=email.policy.SMTP)
            html = message.get_body(["html"])
            assert html
            (self._inbox / "mail.html").write_text(html.get_content(), "utf-8")
        return "250 2.0.0 Accepted"

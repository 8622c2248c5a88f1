"""A queue with something in it, for the pages that show it."""

import pytest

GONE, FULL, LATER = "gone@gmial.com", "full@example.org", "later@example.net"
LONG_ERROR = (
    '552 5.2.2 <script>alert("x")</script> {{ 7*7 }} The mailbox is full. '
    + "See https://support.example.org/"
    + "quota" * 30
    + " for more. The end."
)


@pytest.fixture
def entry_ids(postroom, relay):
    """Entry ids by address, of a campaign with two failed recipients, one waiting and one sent."""
    relay.answer("RCPT", "550 5.1.1 No such user", to=GONE)
    relay.answer("RCPT", LONG_ERROR, to=FULL)
    relay.answer("RCPT", "450 4.2.0 Greylisted", to=LATER)
    postroom.send_campaign([GONE, FULL, LATER, "ok@example.org"])
    relay.behave()
    return {entry["email"]: entry["id"] for entry in postroom.queue()}


@pytest.fixture
def correcting(postroom):
    """Ask for it before the app."""
    postroom.configure(queue={"enable_email_correction": True})

"""A campaign in which everything has happened to someone."""

import pytest

from delivery import starting
from delivery.control import hold_provider
from postroom.home import Home
from recipients.consent import unsubscribe
from tests.harness.returns import BLOCKED, FULL, UNKNOWN, arf, dsn, mbox

ADA, BOB, CY, DEE = "ada@gmail.com", "bob@gmail.com", "cy@example.org", "dee@example.org"
GONE, LOST, SLOW, OUT = "gone@gmail.com", "lost@example.org", "slow@gmx.de", "out@example.org"
BARE, LATE = "bare@example.org", "late@late.example.org"
LINK = 'https://example.com/?a=<script>"&b={{ email }}'
EXPECTED = {
    "sent": [ADA, BOB, CY, DEE],
    "pending": [LATE],
    "waiting": [SLOW],
    "failed": [BARE, GONE, LOST],
    "skipped": [OUT],
    "returned": [BOB],
    "complained": [CY],
    "unsubscribed": [DEE],
    "opened": [ADA, DEE],
    "clicked": [ADA],
}


def engage(db, email, kind, automatic=None):
    db.execute(
        """
        INSERT INTO engagement (campaign_id, recipient_id, kind, link_id, automatic)
        SELECT 1, id, %s, %s, %s FROM recipient WHERE email = %s
        """,
        [kind, 1 if kind == "clicked" else None, automatic, email],
    )


@pytest.fixture
def eventful(postroom, relay, db):
    """The campaign "weekly", with someone of every outcome."""
    for gone in (GONE, LOST):
        relay.answer("RCPT", f"{UNKNOWN}: <{gone}> <b>", to=gone)
    relay.answer("RCPT", "550 No such user", to=BARE)
    relay.answer("RCPT", "451 4.7.1 Greylisted", to=SLOW)
    people = [ADA, BOB, CY, DEE, GONE, LOST, SLOW, BARE, OUT, LATE]
    postroom.schedule_campaign(people, subject="<i>News</i>", timezone="Asia/Kolkata")
    postroom.configure(providers={"late": {"domains": ["late.example.org"]}})
    starting.start_due_campaigns(db, Home(postroom.home).settings.provider_of_domain)
    hold_provider(db, 1, "late", f"{BLOCKED}: <{LATE}>")
    unsubscribe(db, OUT, "command")
    postroom.run("mass-mailing")
    mails = {mail.recipient: mail.data for mail in relay.mails}
    back = [dsn(mails[BOB], reply=FULL), dsn(mails[BOB], reply=UNKNOWN), arf(mails[CY])]
    postroom.run("bounces", "import", "-", input=mbox(back))
    unsubscribe(db, DEE, "link:campaign:1", "weekly")
    unsubscribe(db, DEE, "link:campaign:1")
    unsubscribe(db, ADA, "link:campaign:11")
    db.execute("INSERT INTO link (campaign_id, id, address) VALUES (1, 1, %s)", [LINK])
    for event in [(ADA, "opened"), (ADA, "opened"), (DEE, "opened"), (ADA, "clicked")]:
        engage(db, *event)
    engage(db, CY, "opened", "prefetch")
    engage(db, CY, "clicked", "scanner")

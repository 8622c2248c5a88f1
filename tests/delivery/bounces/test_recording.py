import csv
import io
import re
from datetime import timedelta

import pytest

from delivery.bounces.anatomy import MAX_MESSAGE_BYTES
from tests.harness.returns import BLOCKED, FOREIGN, FULL, UNKNOWN, arf, dsn, mbox, message

ADA, BOB = "ada@example.org", "bob@example.org"


def take(postroom, *messages, options=()):
    return postroom.json("bounces", "import", "-", *options, input=mbox(messages))


@pytest.fixture
def mails(postroom, relay):
    """A campaign's, by recipient."""
    postroom.send_campaign([ADA, BOB])
    return {mail.recipient: mail.data for mail in relay.mails}


def without(data, *headers):
    return re.sub(rf"(?im)^({'|'.join(headers)}): .*\n".encode(), b"", data)


@pytest.mark.parametrize("lost", ["Message-ID", "X-Postroom-Id"])
def test_a_dead_address_is_suppressed_with_its_evidence(postroom, mails, lost):
    (read,) = take(postroom, dsn(without(mails[ADA], lost)))
    wanted = {"file": "-", "email": ADA, "kind": "hard", "smtp_code": 550, "matched": True}
    assert read.items() >= (wanted | {"enhanced_code": "5.1.1"}).items()
    assert (postroom.status_of(ADA), postroom.status_of(BOB)) == ("bounced", "subscribed")
    assert f"{UNKNOWN} (campaign weekly, from -)" in postroom.run("bounces", "why", ADA).stdout


def test_the_return_path_alone_ties_a_bounce(postroom, relay):
    postroom.configure(bounces={"return_path": "bounces@example.com", "verp": True})
    postroom.send_campaign([ADA])
    postroom.send(to=BOB)
    for mail in relay.mails:
        assert mail.sender == f"bounces+{mail.message['X-Postroom-Id']}@example.com"
        (read,) = take(postroom, dsn(FOREIGN, mail.recipient, to=mail.sender.upper()))
        assert (read["email"], read["matched"]) == (mail.recipient, True)
    assert len(relay.mails) == 2


def test_without_verp_the_return_path_is_as_it_was_set(postroom, relay):
    postroom.configure(bounces={"return_path": "bounces@example.com"})
    postroom.send_campaign([ADA])
    postroom.send(to=BOB)
    assert [mail.sender for mail in relay.mails] == ["bounces@example.com"] * 2


def test_a_forged_bounce_changes_nothing(postroom, mails):
    genuine = re.search(rb"X-Postroom-Id: (\w+)", mails[ADA])[1]
    altered = mails[ADA].replace(genuine, genuine[:15] + b"2" + genuine[16:])
    answer = b"From: news@example.com\nIn-Reply-To: <x@y.example>\nReferences: <%b@z>\n\n" % genuine
    assert not any(
        each["matched"] for each in take(postroom, dsn(), arf(), dsn(altered), dsn(answer))
    )
    assert {each["status"] for each in postroom.people().values()} == {"subscribed"}
    assert len(postroom.json("bounces", "list", "--unmatched")) == 4
    assert postroom.report()["returned"] == 0


def test_the_id_says_who_the_recipient_is(postroom, mails):
    assert take(postroom, dsn(mails[ADA], BOB))[0]["email"] == ADA
    assert postroom.status_of(BOB) == "subscribed"


def test_one_dead_forward_of_several_is_no_dead_address(postroom, mails):
    forwards = {"a@example.net": UNKNOWN, "b@example.net": FULL}
    assert [each["kind"] for each in take(postroom, dsn(mails[ADA], forwards))] == ["soft"]


def test_a_single_mails_id_fits_only_its_own_address(postroom, relay):
    postroom.import_people([ADA, BOB], "weekly")
    postroom.send(to=ADA)
    read = take(postroom, dsn(relay.mails[0].data, BOB), dsn(relay.mails[0].data, ADA.upper()))
    assert [each["matched"] for each in read] == [False, True]
    assert (postroom.status_of(ADA), postroom.status_of(BOB)) == ("bounced", "subscribed")


def test_a_corrected_mails_bounce_is_the_new_addresss(postroom, relay):
    postroom.configure(queue={"enable_email_correction": True})
    relay.answer("RCPT", BLOCKED, to=ADA)
    postroom.send_campaign([ADA])
    postroom.run("queue", "retry", postroom.queue()[0]["id"], "--email", BOB)
    postroom.run("retry-failed")
    take(postroom, dsn(relay.mails[0].data, BOB))
    assert [each["email"] for each in postroom.report()["bounces"]] == [BOB]
    assert postroom.status_of(ADA) == "subscribed"


def test_the_same_bounce_counts_once(postroom, mails):
    stray = dsn()
    take(postroom, dsn(mails[ADA]), dsn(mails[ADA]), stray)
    again = postroom.run(
        "bounces", "import", postroom.write("a.eml", stray.replace(b"\n", b"\r\n"))
    )
    assert "1 known already" in again.stdout
    assert len(postroom.json("bounces", "list")) == 2
    assert len(postroom.json("bounces", "why", ADA)) == postroom.report()["returned"] == 1


def test_warnings_and_replies_are_no_failures(postroom, mails):
    answering = f"In-Reply-To: {re.search(rb'Message-ID: (.+)>', mails[BOB])[1].decode()}>\n"
    read = take(
        postroom,
        dsn(mails[ADA], action="delayed"),
        message("Back in May", BOB, "Away", f"{answering}Auto-Submitted: auto-replied\n"),
        message(f"My friend got {UNKNOWN}: not delivered", BOB, "Re: News", answering),
    )
    assert [(each["kind"], each["matched"]) for each in read] == [
        ("other", True),
        ("auto-reply", True),
        ("other", True),
    ]
    assert postroom.report()["bounces"] == []
    assert {each["status"] for each in postroom.people().values()} == {"subscribed"}


def test_a_full_mailbox_takes_three_campaigns_and_a_block_never_counts(postroom, relay):
    def bounce_campaign(name):
        relay.mails.clear()
        postroom.send_campaign([ADA, BOB], name)
        replies = {ADA: FULL, BOB: BLOCKED}
        take(postroom, *(dsn(m.data, m.recipient, replies[m.recipient]) for m in relay.mails))
        assert postroom.status_of(BOB, name) == "subscribed"
        return postroom.status_of(ADA, name)

    bounce_campaign("old")
    postroom.move_clock(timedelta(days=91))
    assert [bounce_campaign(name) for name in "abc"] == ["subscribed", "subscribed", "bounced"]
    postroom.run("bounces", "lift", ADA)
    assert bounce_campaign("d") == "subscribed"


def test_only_a_bounce_can_be_lifted(postroom, relay, mails):
    bounces = [dsn(mails[ADA]), arf(mails[BOB])]
    take(postroom, *bounces)
    assert "cannot be lifted" in postroom.refusal("bounces", "lift", BOB)
    postroom.run("bounces", "lift", ADA)
    take(postroom, *bounces)
    assert (postroom.status_of(ADA), postroom.status_of(BOB)) == ("subscribed", "complained")
    relay.mails.clear()
    postroom.send_campaign([ADA, BOB], "next")
    assert relay.recipients == [ADA]


def test_an_opt_out_outlasts_a_lifted_bounce(postroom, mails):
    take(postroom, dsn(mails[ADA]))
    postroom.run("recipients", "unsubscribe", ADA)
    assert "still gets no campaigns" in postroom.run("bounces", "lift", ADA).stdout
    assert postroom.status_of(ADA) == "unsubscribed"


def test_a_complaint_counts_after_its_campaign_is_deleted(postroom, mails):
    postroom.db.execute("DELETE FROM campaign")
    take(postroom, arf(mails[ADA]))
    assert postroom.status_of(ADA) == "complained"


def test_a_dry_run_changes_nothing(postroom, mails):
    result = postroom.run("bounces", "import", "-", "--dry-run", input=dsn(mails[ADA]))
    assert "Would suppress 1 address" in result.stdout
    assert (postroom.status_of(ADA), postroom.json("bounces", "list")) == ("subscribed", [])


def test_every_kind_of_path_is_read_and_bad_messages_are_skipped(postroom):
    for name in ["one.eml", "folder/a.eml", "folder/deeper/b.EML", "box/new/1", "box/cur/2:2,S"]:
        postroom.write(name, dsn())
    for name in ["folder/notes.txt", "box/tmp/3", "box/dovecot-uidlist"]:
        postroom.write(name, dsn())
    huge = dsn() + b"x" * MAX_MESSAGE_BYTES + b"\n"
    postroom.write("mbox", mbox([dsn() + b"\nFrom here on, text\n", huge, b"\0\xff\n", dsn()]))
    paths = [postroom.path / name for name in ["one.eml", "folder", "box", "mbox"]]
    result = postroom.run("bounces", "import", *paths)
    assert re.findall(r"Skipped \S+/(\S+)\. It (\w+)", result.stderr) == [
        ("mbox#2", "is"),
        ("mbox#3", "does"),
    ]
    stored = {each["source"] for each in postroom.json("bounces", "list")}
    read = "one.eml folder/a.eml folder/deeper/b.EML box/new/1 box/cur/2:2,S mbox#1 mbox#4"
    assert stored == {str(postroom.path / name) for name in read.split()}


def test_a_report_shows_returned_mails_beside_failures(postroom, relay):
    relay.answer("RCPT", UNKNOWN, to="eve@example.org")
    postroom.send_campaign([ADA, BOB, "eve@example.org"])
    mails = {mail.recipient: mail.data for mail in relay.mails}
    hostile = f"{UNKNOWN} \0\x1b[2J"
    take(postroom, dsn(mails[ADA], reply=FULL), dsn(mails[ADA], reply=hostile), arf(mails[BOB]))
    report = postroom.report()
    assert [report[key] for key in ("sent", "failed", "returned", "complained")] == [2, 1, 1, 1]
    assert [list(group.values())[:5] for group in report["bounce_groups"]] == [
        ["complaint", None, None, None, 1],
        ["hard", 550, "5.1.1", "bad-mailbox", 1],
    ]
    rows = csv.DictReader(io.StringIO(postroom.run("report", "weekly", "--csv").stdout))
    assert [row["kind"] for row in rows] == ["failed", "hard", "complaint"]
    shown = postroom.run("report", "weekly").stdout + postroom.run("bounces", "list").stdout
    assert re.search(r"Returned +1 +50.0% of 2 sent\nComplained +1 ", shown)
    assert "\x1b" not in shown and "delivered" not in shown.lower()


def test_fetching_needs_a_mailbox(postroom):
    assert "[bounces.imap]" in postroom.refusal("bounces", "fetch")

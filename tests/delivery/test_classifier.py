import csv
import re

import pytest

from delivery.faults.classifier import DEAD_ADDRESS, Reason, classify, classify_report
from delivery.smtp.dialogue import Refusal, Stage
from tests.harness.outside import outside


def reason_of(reply, stage=Stage.RCPT):
    return classify(Refusal(stage, int(re.search(r"[45]\d\d", reply)[0]), reply)).reason


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("550 5.1.1 <spam.fan@example.org>: no such user", Reason.BAD_MAILBOX),
        ("550 5.1.1 Try https://example.org/blocked", Reason.BAD_MAILBOX),
        ("550 5.1.1 Too many connections from your host", Reason.THROTTLED),
        ("550 User unknown, or your network is blacklisted", Reason.POLICY_BLOCK),
        ("550 5.1.0 Sender address rejected: user unknown", Reason.SENDER_REFUSED),
        ("550 5.2.2 user has exceeded daily quota", Reason.MAILBOX_FULL),
        ("550 5.7.1 Your account has been disabled", Reason.SENDER_REFUSED),
        ("550 From address does not exist", Reason.SENDER_REFUSED),
        ("550 5.7.1 This account is disabled", Reason.POLICY_BLOCK),
        ("550 5.7.1 HELO host not found", Reason.POLICY_BLOCK),
        ("550 5.7.25 Client host unknown", Reason.POLICY_BLOCK),
        ("451 4.7.1 Come back later", Reason.OTHER),
        ("550 5.7.1 No", Reason.POLICY_BLOCK),
        ("550 10.5.1.1 is not welcome", Reason.OTHER),
        ("421 4.4.2 Connection timed out", Reason.RELAY_FAULT),
        ("501 Invalid domain name", Reason.OTHER),
        ("421 Going down", Reason.RELAY_FAULT),
    ],
)
def test_words_count_before_codes(reply, reason):
    assert reason_of(reply) is reason


@pytest.mark.parametrize("stage", [Stage.CONNECT, Stage.MAIL])
def test_no_address_is_dead_before_it_was_named(stage):
    assert reason_of("550 5.1.1 No such user", stage) not in DEAD_ADDRESS


def test_words_alone_do_not_kill_an_address_that_was_just_accepted():
    assert reason_of("550 This account is disabled", Stage.MESSAGE) is Reason.SUSPECT_MAILBOX
    assert reason_of("550 5.1.1 No such user", Stage.MESSAGE) is Reason.BAD_MAILBOX


def test_a_reply_is_safe_to_store_and_to_print():
    assert classify(Refusal(Stage.RCPT, 550, "550 a\x00\x1b[2Jb")).error == "550 a [2Jb"


@pytest.mark.parametrize(
    ("said", "status", "reason"),
    [
        ("550 User unknown", "5.1.1", Reason.BAD_MAILBOX),
        ("550 User unknown (in reply to RCPT TO command)", "5.0.0", Reason.BAD_MAILBOX),
        ("550 User unknown", "5.0.0", Reason.SUSPECT_MAILBOX),
        ("550 5.1.1 User unknown (in reply to end of DATA command)", "", Reason.SUSPECT_MAILBOX),
        ("after MAIL FROM:<a@example.com>: 550 5.1.1 User unknown", "", Reason.SENDER_REFUSED),
        ("550 5.1.1 This account is disabled", "", Reason.MAILBOX_DISABLED),
        ("450 4.1.1 User unknown", "", Reason.OTHER),
        ("Host not found", "5.4.4", Reason.BAD_DOMAIN),
        ("Host not found, try again", "", Reason.UNREACHABLE),
        ("553 https://www.spamhaus.org/query", "5.1.1", Reason.POLICY_BLOCK),
        ("", "5.2.2", Reason.MAILBOX_FULL),
    ],
)
def test_a_bounce_must_prove_an_address_dead(said, status, reason):
    assert classify_report(said, status).reason is reason


CLASSES = {
    "bad-mailbox": DEAD_ADDRESS,
    "mailbox-full": {Reason.MAILBOX_FULL},
    "sender-or-policy-block": {Reason.POLICY_BLOCK, Reason.SENDER_REFUSED},
    "throttled": {Reason.THROTTLED, Reason.QUOTA},
    "message-too-big": {Reason.MESSAGE_TOO_BIG},
    "auth-or-relay-config": {Reason.RELAY_FAULT, Reason.SENDER_REFUSED},
}


def test_real_replies_are_read_right():
    with outside("smtp-replies.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    read = [(row["class"], reason_of(row["reply"]), row["reply"]) for row in rows]
    assert [each for each in read if each[1] in DEAD_ADDRESS and each[0] != "bad-mailbox"] == []
    wrong = [each for each in read if each[0] in CLASSES and each[1] not in CLASSES[each[0]]]
    assert len(wrong) <= 0.05 * len(rows), wrong

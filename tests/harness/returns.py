"""Mails as they come back, written for these tests."""

from itertools import count

UNKNOWN = "550 5.1.1 User unknown"
FULL = "552 5.2.2 Mailbox full"
BLOCKED = "550 5.7.1 Your address range is blocked"
FOREIGN = (
    b"From: news@example.com\r\nTo: ada@example.org\r\nMessage-ID: <1@example.com>\r\n\r\nHi\r\n"
)

_numbers = count()


def message(text, sender="MAILER-DAEMON@relay.example.com", subject="Notice", headers="", to=None):
    return (
        f"From: {sender}\nTo: {to or 'bounces@example.com'}\nSubject: {subject}\n"
        f"Message-ID: <{next(_numbers)}@relay.example.com>\n{headers}\n{text}\n"
    ).encode()


def _report(kind, fields, original, **more):
    text = (
        "--b\nContent-Type: text/plain\n\nHere is a report on your mail.\n\n"
        f"--b\nContent-Type: message/{kind}\n\n{fields}\n"
        f"--b\nContent-Type: message/rfc822\n\n{original.decode()}\n--b--"
    )
    content_type = f'Content-Type: multipart/report; report-type={kind};\n\tboundary="b"\n'
    return message(text, headers=content_type, **more)


def dsn(original=FOREIGN, email="ada@example.org", reply=UNKNOWN, action="failed", **more):
    """`email` may be a dict of replies by address."""
    replies = email if isinstance(email, dict) else {email: reply}
    blocks = "".join(
        f"\nFinal-Recipient: rfc822; {address}\nAction: {action}\nStatus: {said[0]}.0.0\n"
        f"Diagnostic-Code: smtp; {said}\n"
        for address, said in replies.items()
    )
    fields = f"Reporting-MTA: dns; relay.example.com\n{blocks}"
    return _report("delivery-status", fields, original, **more)


def arf(original=FOREIGN, feedback_type="abuse"):
    fields = f"Feedback-Type: {feedback_type}\nUser-Agent: Loop/1\nVersion: 1\n"
    return _report("feedback-report", fields, original, sender="loop@example.net")


def notice(text, original=FOREIGN, **more):
    copy = f"--- Below this line is a copy of the message.\n\n{original.decode()}"
    return message(f"{text}\n\n{copy}", **more)


def mbox(messages):
    return b"".join(
        b"From MAILER-DAEMON Mon Mar  2 09:00:00 2026\n%b\n" % each for each in messages
    )

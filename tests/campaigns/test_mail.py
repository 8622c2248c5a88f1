"""The mail as a server receives it."""

import re

from tests.harness.driver import readers


def test_a_mail_has_what_bulk_senders_must_send(postroom, relay):
    postroom.configure(public_url="https://news.example.com/" + "long/" * 20)
    postroom.send_campaign(
        [{"Email": "zoe@example.org", "First Name": "Zoë"}],
        html="<style>p { color: navy }</style><p>Hello {{ first_name }}</p>",
        subject="{{ first_name }}, your week",
        **{"from": "Hafen Zürich <news@example.com>"},
    )
    (mail,) = relay.mails
    message = mail.message
    assert mail.sender == "news@example.com" and mail.data.isascii()
    assert not re.search(rb"(?<!\r)\n|\r(?!\n)|.{999}", mail.data)
    assert not [defect for part in message.walk() for defect in part.defects]
    assert [part.get_content_type() for part in message.walk()] == [
        "multipart/alternative",
        "text/plain",
        "text/html",
    ]
    assert message["From"] == "Hafen Zürich <news@example.com>"
    assert (message["To"], message["Subject"]) == ("zoe@example.org", "Zoë, your week")
    assert message["Date"].datetime and message["List-Id"] == "<weekly.example.com>"
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    link = re.search(rb"\r\nList-Unsubscribe: <(https://[\w./-]+)>\r\n", mail.data)[1].decode()
    assert '<p style="color:navy">Hello Zoë</p>' in mail.body() and link in mail.body()
    assert mail.body("plain") == f"Hello Zoë\n\nUnsubscribe ({link})\n"


def test_the_preview_is_the_mail(postroom, relay):
    postroom.send_campaign(["ada@example.org"])
    preview = postroom.run("campaign", "preview", "weekly", "--as", "ADA@example.org").stdout_bytes
    undated = [re.sub(rb"Date: .*", b"", data) for data in (preview, relay.mails[0].data)]
    assert undated[0] == undated[1]


def test_a_written_text_part_is_used_and_gets_the_footer(postroom, relay):
    postroom.write("weekly/body.txt", "Dear {{ name }}\r\n")
    postroom.send_campaign([{"email": "a@example.org", "name": "<A & B>"}], text="body.txt")
    assert relay.mails[0].body("plain").startswith("Dear <A & B>\n\nUnsubscribe: https://")


def test_no_value_adds_a_header_or_a_command(postroom, relay):
    value = "x\r\nBcc: b@example.org\r\n\r\n.\r\nMAIL FROM:<c@example.org>\r\n--=_postroom--"
    person = {"email": "a@example.org", "name": value, "unsubscribe_url": "https://example.net"}
    postroom.send_campaign([person], html="<pre>{{ name }}</pre>", subject="{{ name }}")
    (mail,) = relay.mails
    assert "Bcc" not in mail.message and "example.net" not in mail.data.decode()
    assert value.replace("\r", "") in mail.body("plain")
    assert sum(command.startswith("MAIL") for command in relay.commands) == 1


def test_only_a_local_part_that_is_not_ascii_needs_smtputf8(postroom, relay):
    postroom.configure_relay(connections=1)
    postroom.send_campaign(["ada@bücher.example.org", "zoë@example.org"])
    assert relay.recipients == ["ada@xn--bcher-kva.example.org", "zoë@example.org"]
    assert ["SMTPUTF8" in each for each in relay.commands if each[:4] == "MAIL"] == [False, True]


def test_a_relay_without_smtputf8_fails_only_those_who_need_it(postroom, relay):
    relay.extensions.remove("SMTPUTF8")
    postroom.send_campaign(["zoë@example.org", *readers(20)])
    assert relay.recipients == readers(20)
    assert postroom.report()["failures"][0]["reason"] == "needs-smtputf8"

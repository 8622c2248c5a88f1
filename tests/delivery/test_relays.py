"""Several relays, and what each may ask for."""

import base64
import json
from datetime import timedelta
from urllib.parse import parse_qsl

import pytest
import trustme

from tests.harness.driver import free_port, readers
from tests.harness.independent import independent_relay
from tests.harness.relay import Relay


@pytest.fixture
def second(postroom):
    relay = Relay()
    postroom.configure(relays={"second": {"host": "127.0.0.1", "port": relay.port}})
    yield relay
    relay.stop()


def test_relays_share_the_mail_by_weight_whatever_their_speed(postroom, relay, second):
    postroom.configure_relay(weight=3)
    relay.delay_seconds = 0.005
    postroom.send_campaign(readers(2000))
    assert sorted(relay.recipients + second.recipients) == readers(2000)
    assert len(second.mails) == pytest.approx(500, abs=40)


def test_single_mails_are_shared_too(postroom, relay, second):
    for _ in range(25):
        postroom.send()
    assert len(relay.mails) + len(second.mails) == 25 and relay.mails and second.mails


@pytest.mark.parametrize("weight", [0, 1], ids=["stand-by", "equal"])
@pytest.mark.parametrize(
    ("stage", "reply"),
    [
        ("CONNECT", "554 No service"),
        ("MAIL", "530 Log in"),
        ("MAIL", "553 5.7.1 Sender address rejected"),
        ("MESSAGE", "454 Daily quota exceeded"),
    ],
)
def test_another_relay_takes_over_at_no_cost(postroom, relay, second, weight, stage, reply):
    postroom.configure(relays={"second": {"weight": weight}})
    relay.answer(stage, reply)
    postroom.send_campaign(readers(100))
    assert (second.recipients, postroom.queue()) == (readers(100), [])
    assert postroom.send()["status"] == "sent"


def test_a_stand_by_gets_only_what_is_over_the_others_quota(postroom, relay, second):
    postroom.configure(relays={"main": {"rate": ["500/second", "70/day"]}, "second": {"weight": 0}})
    postroom.send_campaign(readers(100))
    assert (len(relay.mails), len(second.mails)) == (70, 30)


def test_a_campaign_or_single_mail_that_names_a_relay_takes_no_other(postroom, relay, second):
    postroom.configure(relays={"second": {"port": free_port()}})
    assert 'Relay "second"' in postroom.send_campaign(readers(9), relay="second", status=1).stderr
    assert postroom.send("--relay", "second")["status"] == "queued"
    postroom.configure(relays={"second": None})
    postroom.move_clock(timedelta(hours=1))
    assert '"weekly" names the relay "second"' in postroom.run("mass-mailing", status=1).stderr
    assert "No relay" in postroom.refusal(*postroom.send_arguments("--relay", "second"))
    assert "No relay" in postroom.refusal("campaign", "add", postroom.path / "weekly")

    postroom.configure(relays={"second": {"host": "127.0.0.1", "port": second.port}})
    postroom.run("mass-mailing")
    assert (relay.mails, second.recipients) == ([], ["ada@example.org", *readers(9)])


def test_a_connection_carries_at_most_its_cap(postroom, relay):
    postroom.configure_relay(connections=1, max_messages_per_connection=4)
    postroom.send_campaign(readers(10))
    verbs = "".join(each[0] for each in relay.commands if each[:4] in ("EHLO", "MAIL", "QUIT"))
    assert [each.count("M") for each in verbs.split("E")[1:]] == [4, 4, 2] and verbs.count("Q") == 3


def test_a_mail_over_the_advertised_size_is_not_sent(postroom, relay):
    relay.extensions.append("SIZE 5000")
    people = [{"email": "a@example.org", "n": 5000}, {"email": "b@example.org", "n": 5}]
    postroom.send_campaign(people, html="{{ 'x' * n|int }}")
    (failure,) = postroom.report()["failures"]
    assert failure["reason"] == "message-too-big" and "the relay takes 5,000" in failure["error"]
    assert (relay.tries("a@example.org"), relay.recipients) == (0, ["b@example.org"])
    assert relay.mails[0].message["Feedback-ID"] == "campaign1:weekly:postroom"


def test_a_private_ca_is_trusted_when_named(postroom):
    private = trustme.CA()
    postroom.write("home/ca.pem", private.cert_pem.bytes())
    with independent_relay("starttls", private.issue_cert("127.0.0.1")) as inbox:
        postroom.configure_relay(port=inbox.port, security="starttls", ca_file="gone.pem")
        assert "Cannot use" in postroom.send()["error"]
        postroom.configure_relay(ca_file="ca.pem")
        assert postroom.send()["status"] == "sent" and len(inbox.mails) == 1


@pytest.fixture
def oauth(postroom, relay, receiver):
    """The relay admits the newest token only. Gives the forms that the token server has had."""

    def grant():
        number = len(receiver.calls)
        tokens = {"access_token": f"access{number}", "refresh_token": f"refresh{number}"}
        return json.dumps(tokens | {"expires_in": 3600}).encode()

    def log_in(command):
        right = f"user=a@example.com\1auth=Bearer access{len(receiver.calls)}\1\1"
        return (
            None
            if command == f"AUTH XOAUTH2 {base64.b64encode(right.encode()).decode()}"
            else "535 No"
        )

    receiver.content = grant
    relay.extensions.append("AUTH XOAUTH2")
    relay.answer("AUTH", "535 5.7.3 Revoked", after=3, times=1)
    relay.answer("AUTH", log_in)
    settings = {"token_url": receiver.url, "client_id": "id", "client_secret": "client secret"}
    postroom.configure_relay(username="a@example.com", oauth2=settings)
    return lambda: [dict(parse_qsl(call.body.decode())) for call in receiver.calls]


def test_xoauth2_tokens_are_kept_and_refreshed(postroom, relay, oauth):
    postroom.configure_relay(oauth2={"refresh_token": "refresh0"})
    assert [postroom.send()["status"] for _ in range(2)] == ["sent", "sent"] and len(oauth()) == 1
    postroom.move_clock(timedelta(hours=1))
    assert [postroom.send()["status"] for _ in range(3)] == ["sent", "queued", "sent"]
    assert [form["refresh_token"] for form in oauth()] == ["refresh0", "refresh1", "refresh2"]


def test_xoauth2_by_client_credentials_and_a_token_server_that_refuses(postroom, receiver, oauth):
    postroom.configure_relay(oauth2={"scope": "smtp"})
    assert postroom.send()["status"] == "sent"
    assert (oauth()[0]["grant_type"], oauth()[0]["scope"]) == ("client_credentials", "smtp")
    postroom.move_clock(timedelta(hours=1))
    receiver.status, receiver.content = 400, lambda: b'{"error": "invalid_client: client secret"}'
    outcome = postroom.send()
    assert outcome["status"] == "queued" and "invalid_client: [hidden]" in outcome["error"]


@pytest.mark.parametrize("weight", [0, 1], ids=["stand-by", "equal"])
def test_a_mail_that_one_relay_cannot_take_goes_to_another(postroom, relay, second, weight):
    postroom.configure(relays={"second": {"weight": weight}})
    relay.extensions.append("SIZE 500")
    postroom.send_campaign(readers(100))
    assert (second.recipients, postroom.queue()) == (readers(100), [])
    second.extensions.append("SIZE 500")
    postroom.send_campaign(readers(2), "big")
    assert postroom.totals("big") == {"failed": 2}

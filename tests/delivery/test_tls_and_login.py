import base64

import pytest
import trustme

from tests.harness.driver import readers
from tests.harness.independent import PASSWORD, USERNAME, independent_relay

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")


def use(postroom, inbox, security, password=PASSWORD):
    postroom.configure_relay(
        port=inbox.port, security=security, username=USERNAME, password=password
    )


@pytest.mark.parametrize("security", ["none", "starttls", "tls"])
def test_an_independent_server_takes_the_campaign(postroom, authority, security):
    certificate = None if security == "none" else authority.issue_cert("127.0.0.1")
    with independent_relay(security, certificate, login=True) as inbox:
        use(postroom, inbox, security)
        postroom.send_campaign(readers(60), html="<pre>.\n..\n.dot</pre>")
    assert sorted(mail.recipient for mail in inbox.mails) == readers(60)
    assert inbox.mails[0].body().startswith("<pre>.\n..\n.dot</pre>")


@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize("flaw", ["another name", "another authority"])
def test_a_bad_certificate_gets_no_password(postroom, authority, security, flaw):
    if flaw == "another name":
        certificate = authority.issue_cert("other.example.org")
    else:
        certificate = trustme.CA().issue_cert("127.0.0.1")
    with independent_relay(security, certificate, login=True) as inbox:
        use(postroom, inbox, security)
        result = postroom.send_campaign(readers(5), status=1)
    assert "certificate verify failed" in result.stderr
    assert inbox.logins == inbox.mails == []


def test_a_server_without_starttls_gets_no_password(postroom):
    with independent_relay(login=True) as inbox:
        use(postroom, inbox, "starttls")
        assert "STARTTLS" in postroom.send_campaign(readers(5), status=1).stderr
    assert inbox.logins == []


def test_a_wrong_password_is_tried_only_a_few_times(postroom):
    with independent_relay(login=True) as inbox:
        use(postroom, inbox, "none", "wrong")
        assert "535" in postroom.send_campaign(readers(50), status=1).stderr
    assert len(inbox.logins) <= 6  # Three connections, and two mechanisms on each.


def test_a_password_that_the_server_quotes_is_not_shown(postroom, relay):
    encoded = base64.b64encode(f"\0{USERNAME}\0{PASSWORD}".encode()).decode()
    relay.answer("CONNECT", f"554 We know {PASSWORD} and {encoded}")
    use(postroom, relay, "none")
    shown = postroom.send_campaign(readers(5), status=1).output + str(postroom.queue())
    assert "We know [hidden] and [hidden]" in shown
    assert PASSWORD not in shown and encoded not in shown


def test_a_server_that_knows_only_helo_takes_the_campaign(postroom, relay):
    relay.answer("EHLO", "502 5.5.1 Unknown command")
    postroom.send_campaign(readers(5))
    assert relay.recipients == readers(5)

import pytest
import trustme

from delivery.bounces.anatomy import MAX_MESSAGE_BYTES
from tests.harness.dovecot import PASSWORD, USERNAME, running_dovecot
from tests.harness.driver import wait_until
from tests.harness.postfix import LIVING, RETURN_PATH, running_postfix
from tests.harness.returns import dsn


@pytest.fixture
def dovecot(postroom, authority):
    with running_dovecot(authority.issue_cert("127.0.0.1")) as dovecot:
        postroom.configure(bounces={"imap": dovecot.settings})
        yield dovecot


@pytest.mark.parametrize("verp", [False, True])
def test_postfixs_own_bounces_reach_the_report(postroom, dovecot, verp):
    postroom.configure(bounces={"return_path": RETURN_PATH, "verp": verp})
    with running_postfix(dovecot) as (port, log):
        postroom.configure_relay(
            port=port, security="starttls", username=USERNAME, password=PASSWORD
        )
        postroom.send_campaign([LIVING, "gone@example.org", "blocked@example.net"])
        wait_until(lambda: len(dovecot.messages()) == 2)
        (arrived,) = wait_until(lambda: list(dovecot.folder.glob("mail/Reader/new/*")))
        assert "with ESMTPSA" in arrived.read_text()  # RFC 3848: over TLS, and logged in.
        assert f"sasl_username={USERNAME}" in log.read_text()

    assert [each["matched"] for each in postroom.json("bounces", "fetch")] == [True, True]
    report = postroom.report()
    assert (report["sent"], report["failed"], report["returned"]) == (3, 0, 2)
    assert {
        (b["email"], b["kind"], b["enhanced_code"], b["reason"]) for b in report["bounces"]
    } == {
        ("gone@example.org", "hard", "5.1.1", "bad-mailbox"),
        ("blocked@example.net", "soft", "5.7.1", "policy-block"),
    }
    barred = [email for email, each in postroom.people().items() if each["status"] != "subscribed"]
    assert barred == ["gone@example.org"]
    assert (len(dovecot.messages()), len(dovecot.messages("Handled"))) == (0, 2)
    assert postroom.json("bounces", "fetch") == []


def test_what_cannot_be_read_stays_and_nothing_is_deleted(postroom, dovecot):
    postroom.configure(bounces={"imap": {"security": "starttls", "port": dovecot.starttls_port}})
    dovecot.put("broken", b"Not a mail\n")
    dovecot.put("huge", dsn() + b"0123456789abcde\n" * (MAX_MESSAGE_BYTES // 16))
    for number in range(250):
        dovecot.put(f"bounce{number}", dsn())
    result = postroom.run("bounces", "fetch")
    assert "250 hard" in result.stdout and "2 skipped" in result.stdout
    assert (len(dovecot.messages()), len(dovecot.messages("Handled"))) == (2, 250)


def test_a_wrong_password_is_reported(postroom, dovecot):
    postroom.configure(bounces={"imap": {"password": "wrong"}})
    assert "Authentication failed" in postroom.run("bounces", "fetch", status=1).stderr


def test_a_certificate_must_be_trusted(postroom):
    private = trustme.CA()
    with running_dovecot(private.issue_cert("127.0.0.1")) as dovecot:
        dovecot.put("bounce", dsn())
        for way in [{}, {"security": "starttls", "port": dovecot.starttls_port}]:
            postroom.configure(bounces={"imap": dovecot.settings | way})
            assert "certificate verify failed" in postroom.run("bounces", "fetch", status=1).stderr
        private.cert_pem.write_to_path(postroom.home / "ca.pem")
        postroom.configure(bounces={"imap": {"ca_file": "ca.pem"}})
        assert len(postroom.json("bounces", "fetch")) == 1

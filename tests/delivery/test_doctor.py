from datetime import timedelta

import pytest

from delivery.doctor.records import Records
from tests.harness.driver import free_port
from tests.harness.independent import USERNAME, independent_relay
from tests.harness.nameserver import Nameserver

SPF, DMARC = '"v=spf1 ip4:192.0.2.1 ~all"', '"v=DMARC1; p=reject"'


@pytest.fixture
def dns():
    nameserver = Nameserver()
    nameserver.records = {
        "example.com": [SPF, '"site-verification=1"'],
        "_dmarc.example.com": [DMARC],
    }
    yield nameserver
    nameserver.stop()


@pytest.fixture
def doctor(postroom, dns):
    """Gives the findings by the first word of their subject."""
    postroom.configure(public_url=f"http://127.0.0.1:{free_port()}")

    def examine(*options, status=None):
        findings = postroom.json("doctor", "--nameserver", dns.address, *options, status=status)
        return {each["subject"].split()[0]: each for each in findings}

    return examine


def test_a_sound_set_up_passes(postroom, doctor, dns):
    name, record = postroom.add_dkim_key()
    dns.records[name] = [record]
    with postroom.serving() as url:
        postroom.configure(public_url=url)
        postroom.send_campaign(["ada@example.org"])
        findings = doctor(status=0)
        assert "Relay main: 127.0.0.1" in postroom.run("doctor", "--nameserver", dns.address).stdout
        postroom.db.execute("UPDATE installation SET link_secret = 'another'")
        assert "does not lead to this Postroom" in doctor(status=1)["public_url"]["text"]
    assert {name: each["verdict"] for name, each in findings.items()} == {
        **dict.fromkeys(["Database", "Relay", "SPF", "DKIM", "DMARC", "Scheduler"], "ok"),
        "public_url": "warning",
    }
    assert findings["DMARC"]["text"] == "p=reject, aligned through DKIM and SPF."


@pytest.mark.parametrize(
    ("records", "subject", "words"),
    [
        ({"example.com": []}, "SPF", "no SPF record"),
        ({"example.com": [SPF, '"v=spf1 -all"']}, "SPF", "several"),
        ({"example.com": ['"v=spf1 +all"']}, "SPF", "anyone"),
        ({"example.com": ['"v=spf1 include:gone.example.net ~all"']}, "SPF", "gone.example.net"),
        ({"example.com": ['"v=spf1 a mx include:example.com ~all"']}, "SPF", "more than 10"),
        ({}, "DKIM", "no records"),
        ({"postroom._domainkey.example.com": ['"v=DKIM1; p=AAAA"']}, "DKIM", "not that of your"),
        ({"_dmarc.example.com": []}, "DMARC", "no DMARC record"),
        (
            {"_dmarc.example.com": ['"v=DMARC1; rua=mailto:a@example.com"']},
            "DMARC",
            "with a policy",
        ),
    ],
)
def test_a_flawed_record_is_a_problem_with_a_remedy(postroom, doctor, dns, records, subject, words):
    postroom.add_dkim_key()
    dns.records |= records
    finding = doctor(status=1)[subject]
    assert finding["verdict"] == "problem" and words in finding["text"] and finding["remedy"]


@pytest.mark.parametrize(
    ("return_path", "policy", "verdict"),
    [
        ("b@bounces.example.com", DMARC, "ok"),
        ("b@bounces.example.com", '"v=DMARC1; p=none; aspf=s"', "problem"),
        ("b@notexample.com", DMARC, "problem"),
    ],
)
def test_dmarc_needs_alignment(postroom, doctor, dns, return_path, policy, verdict):
    postroom.configure(bounces={"return_path": return_path})
    dns.records |= {return_path[2:]: [SPF], "_dmarc.example.com": [policy]}
    assert doctor("--domain", "news.example.com")["DMARC"]["verdict"] == verdict


def test_spf_must_include_a_well_known_relay(dns):
    records = Records(dns.server_address)
    spf = next(records.check("example.com", "example.com", [], ["smtp.gmail.com"]))
    assert spf.remedy == "Add include:_spf.google.com to it."


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_each_relay_fault_gets_its_own_remedy(postroom, doctor, authority):
    def remedy(**changes):
        postroom.configure_relay(**changes)
        return doctor(status=1)["Relay"]["remedy"]

    assert "Check port and security" in remedy(security="starttls")
    assert "Check host and port" in remedy(port=free_port())
    with independent_relay("starttls", authority.issue_cert("other.example.org")) as inbox:
        assert "ca_file" in remedy(port=inbox.port)
    with independent_relay("starttls", authority.issue_cert("127.0.0.1"), login=True) as inbox:
        assert "Check username" in remedy(port=inbox.port, username=USERNAME, password="wrong")


def test_a_silent_scheduler_an_unreachable_site_and_a_dead_database_are_problems(postroom, doctor):
    postroom.run("mass-mailing")
    postroom.move_clock(timedelta(minutes=16))
    findings = doctor(status=1)
    assert findings["Scheduler"]["text"] == "A sender last ran 16 minutes ago."
    assert "cannot be reached" in findings["public_url"]["text"]
    postroom.configure(database_url=f"postgresql:///none?host={postroom.path}")
    assert doctor(status=1)["Database"]["verdict"] == "problem"

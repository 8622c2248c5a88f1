from datetime import datetime, timedelta

import pytest


@pytest.fixture(autouse=True)
def one_reader(postroom):
    postroom.import_people([{"email": "ada@example.org", "First Name": "Ada"}])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {"html": "\n\n{{ frist_name }}"},
            'body.html, line 3: no recipient has a field "frist_name". Did you mean "first_name"?',
        ),
        ({"html": "\n{{ a b }}"}, "body.html, line 2: expected token"),
        (
            {"subject": "{{ city }}"},
            'campaign.toml, subject, line 1: no recipient has a field "city"',
        ),
        ({"subjekt": "a"}, '"subjekt" is not a known key. Did you mean "subject"?'),
        ({"from": "Harbour Weekly"}, "is not an e-mail address"),
        ({"from": "A\nBcc: b <a@example.org>"}, "has a line break"),
        ({"lists": ["reader"]}, 'There is no list "reader". Did you mean "readers"?'),
        ({"body": "gone.html"}, "has no file gone.html"),
        ({"text": "../people.csv"}, "is outside the folder"),
    ],
)
def test_a_faulty_campaign_is_refused_with_the_cause(postroom, changes, words):
    assert words in postroom.refusal("campaign", "add", postroom.write_campaign(**changes))
    assert postroom.json("campaign", "list") == []


def test_a_field_that_nobody_has_may_have_a_default(postroom, relay):
    postroom.send_campaign(["bo@example.org"], html="{{ city|default('home') }} {{ pet or 'cat' }}")
    assert relay.mails[0].body("plain").startswith("home cat\n")


def test_only_a_change_makes_a_revision(postroom):
    outputs = [postroom.add_campaign(html=html).stdout for html in ("a", "a", "b")]
    assert [output[-3] for output in outputs] == ["1", "1", "2"]


def test_a_campaign_waits_for_its_time(postroom, relay):
    postroom.add_campaign()
    postroom.run("mass-mailing")
    later = datetime.now().astimezone() + timedelta(hours=2)
    postroom.run("campaign", "schedule", "weekly", "--at", f"{later:%Y-%m-%d %H:%M}")
    postroom.run("mass-mailing")
    assert relay.mails == [] and "scheduled" in postroom.run("campaign", "list").stdout
    postroom.move_clock(timedelta(hours=2))
    postroom.run("mass-mailing")
    assert postroom.json("campaign", "list")[0]["state"] == "finished"


def test_a_campaign_that_has_started_cannot_be_sent_again(postroom, relay):
    postroom.send_campaign(["bo@example.org"])
    assert "it has already started" in postroom.refusal("campaign", "schedule", "weekly")
    assert "lists cannot change" in postroom.refusal("campaign", "add", postroom.write_campaign())


def test_cancelling_is_final(postroom):
    postroom.add_campaign()
    assert "it is a draft" in postroom.refusal("campaign", "resume", "weekly")
    postroom.run("campaign", "cancel", "weekly")
    for command in ("schedule", "resume", "pause"):
        assert "it was cancelled" in postroom.refusal("campaign", command, "weekly")


def test_campaigns_need_a_public_url(postroom):
    postroom.add_campaign()
    postroom.configure(public_url=None)
    assert "public_url" in postroom.refusal("campaign", "schedule", "weekly")

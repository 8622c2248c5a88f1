import base64

import pytest

from tests.harness.driver import readers

DEFINITION = {"subject": "Hi", "from": "news@example.com", "lists": ["readers"], "body": "body.md"}


def content(body="Hello {{ seats }}", **definition):
    return {"definition": DEFINITION | definition, "sources": {"body.md": body}}


@pytest.fixture(autouse=True)
def audience(postroom):
    postroom.import_people([{"email": e, "seats": n} for n, e in enumerate(readers(3))])


def test_from_a_draft_to_the_readers(api, postroom, relay):
    files = {"files": {"a/terms.pdf": base64.b64encode(b"\0\xff").decode()}}
    api.call("PUT", "/campaigns/w", content(attachments=["a/terms.pdf"]) | files)
    assert api.read("/campaigns/w/audience")["consenting"] == 3
    preview = api.read("/campaigns/w/preview", **{"as": readers(3)[2]})
    assert "Hello 2" in preview["html"] and "Hello 2" in preview["text"]
    tested = api.call("POST", "/campaigns/w/test", {"to": ["me@example.org"]})
    assert tested["recipients"][0]["status"] == "sent"
    assert api.call("POST", "/campaigns/w/check") == postroom.json("campaign", "check", "w")
    api.refusal(409, "POST", "/campaigns/w/pause")
    assert api.call("POST", "/campaigns/w/schedule")["campaign"]["state"] == "scheduled"
    assert api.call("POST", "/campaigns/w/pause")["state"] == "paused"
    assert api.call("POST", "/campaigns/w/resume")["state"] == "scheduled"
    postroom.run("mass-mailing")
    [attached] = relay.mail_to(readers(3)[1]).message.iter_attachments()
    assert attached.get_content() == b"\0\xff"
    assert api.every("/campaigns", state="finished") == postroom.json("campaign", "list")
    assert api.call("POST", "/campaigns/w/copy", {"name": "x"})["state"] == "draft"
    api.refusal(409, "POST", "/campaigns/w/copy", {"name": "x"})
    assert api.read("/campaigns/x/content")["files"] == files["files"]
    assert api.call("POST", "/campaigns/x/cancel")["state"] == "cancelled"
    api.call("DELETE", "/campaigns/x")
    api.refusal(404, "GET", "/campaigns/x")


def test_content_goes_round_and_a_stale_edit_is_refused(api, postroom):
    folder = postroom.write_campaign(preheader="Soon", headers={"X-A": "b"})
    (folder / "campaign.toml").write_text("# Ours\n" + (folder / "campaign.toml").read_text())
    postroom.run("campaign", "add", folder)
    read = api.read("/campaigns/weekly/content")
    assert api.call("PUT", "/campaigns/weekly", read)["revision"] == 1
    read["definition"] |= {"subject": 'New "one"', "preheader": None, "reply_to": "r@example.com"}
    assert api.call("PUT", "/campaigns/weekly", read)["revision"] == 2
    assert "revision 2" in api.refusal(409, "PUT", "/campaigns/weekly", read)
    assert api.read("/campaigns/weekly/content")["definition"] == read["definition"]
    postroom.run("campaign", "export", "weekly", postroom.path / "out")
    assert (postroom.path / "out/campaign.toml").read_text().startswith("# Ours")


def test_errors_stop_the_scheduling_and_a_scheduled_campaigns_revision(api):
    broken = content("{{ 6 // seats }}")
    api.call("PUT", "/campaigns/w", broken)
    refused = api.call("POST", "/campaigns/w/schedule", status=422)
    assert [each["place"] for each in refused["details"]] == ["render-error"]
    plan = {"at": "2099-03-02 09:00", "timezone": "Europe/Berlin", "despite_errors": True}
    scheduled = api.call("POST", "/campaigns/w/schedule", plan)
    assert scheduled["campaign"]["send_at"] == "2099-03-02T09:00:00+01:00"
    assert api.call("PUT", "/campaigns/w", content())["revision"] == 2
    assert "not stored" in api.refusal(422, "PUT", "/campaigns/w", broken)


def test_nothing_in_a_request_reads_a_file_of_the_server(api, postroom):
    secret = str(postroom.write("secret.md", "top secret"))
    for given in [
        content(attachments=[secret]),
        content(text=secret),
        content(layout=secret),
        content(attachments=["pyproject.toml"]),
        content("{% include '" + secret + "' %}"),
        content() | {"sources": {"body.md": "x", "../up.md": "x"}},
    ]:
        assert "folder" in api.refusal(422, "PUT", "/campaigns/w", given)


def test_a_recipients_values_need_the_scope_for_recipients(api, postroom):
    api.call("PUT", "/campaigns/w", content())
    scopes = ["--scope", "campaigns:read", "--scope", "campaigns:write"]
    token = postroom.run("token", "create", "c", *scopes).stdout.strip()
    api.headers["Authorization"] = f"Bearer {token}"
    api.refusal(403, "GET", "/campaigns/w/preview")
    api.refusal(403, "POST", "/campaigns/w/test", {"to": ["me@example.org"]})

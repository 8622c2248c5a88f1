import pytest

from recipients.lists import rename_list
from tests.harness.app import html_of, text_of
from tests.harness.driver import readers
from tests.postroom.admin.writing import PEOPLE, Editor

LATER = {"when": "later", "at": "2099-03-02T09:00", "zone": "Asia/Tokyo"}


@pytest.fixture
def draft(postroom, admin):
    postroom.import_people(PEOPLE)
    postroom.add_campaign(html="<p>Old</p>")
    return Editor(admin)


def summary(postroom):
    return postroom.json("campaign", "list")[0]


def bodies(relay):
    return [each.body("plain").split("\n")[0] for each in relay.mails]


def test_a_time_and_an_audience_are_confirmed_before_it_is_scheduled(postroom, draft, admin):
    draft.save("<p>New</p>")
    review = draft.review()
    for changes, words in [
        ({"at": ""}, "Choose the day and the time"),
        ({"at": "2020-01-01T09:00"}, "Choose a later time, or send it now"),
        ({"at": "2037-10-25T02:30", "zone": "Europe/Berlin"}, "Choose a time before or after"),
        ({"expires": "2099-03-01T09:00"}, "not after the time of sending"),
    ]:
        refused = draft.press(review, **LATER | changes)
        assert words in text_of(refused, "[role=alert]")
        assert (html_of(refused).css_first("#at").attributes["value"] or "") == (LATER | changes)[
            "at"
        ]
    confirm = draft.press(review, **LATER, expires="2099-03-03T09:00")
    assert "3 people" in text_of(confirm)
    assert "Monday 2 March 2099, 09:00 Asia/Tokyo" in text_of(confirm)
    assert summary(postroom)["state"] == "draft"
    assert "It is scheduled." in text_of(draft.press(confirm, ".confirming"))
    assert [summary(postroom)[key] for key in ("send_at", "expires_at")] == [
        "2099-03-02T09:00:00+09:00",
        "2099-03-03T09:00:00+09:00",
    ]
    admin.submit(f"{draft.path}/unschedule")
    assert (summary(postroom)["state"], summary(postroom)["send_at"]) == ("draft", None)
    assert [(each["action"], each["subject"]) for each in postroom.json("audit")[:4]] == [
        (f"{verb} campaign", "weekly") for verb in ("unschedule", "schedule", "review", "edit")
    ]


def test_only_what_was_confirmed_is_scheduled(postroom, draft, admin):
    confirm = draft.press(draft.review())
    postroom.import_people(readers(20))
    assert "is now 23, and you confirmed 3" in text_of(draft.press(confirm, ".confirming"))
    assert "try to schedule it has failed" in text_of(admin.get(draft.path))
    draft.save("<p>Half a sen")
    assert "not reviewed yet" in text_of(draft.press(confirm, ".confirming", audience="23"))
    postroom.add_campaign(html="<p>Other</p>")
    assert "after you had reviewed" in text_of(draft.press(confirm, ".confirming", audience="23"))
    assert summary(postroom)["state"] == "draft"


def test_errors_stop_it_unless_they_are_agreed_to(postroom, draft):
    draft.save("<p>Hi</p>\n{{ 8 // seats }}")
    review = draft.review()
    assert "Body, line 2" in text_of(review, ".findings .bad")
    assert "For 1 recipient, such as bo@example.org" in text_of(review, ".findings .bad")
    assert "Mend the errors first" in text_of(draft.press(review))
    draft.press(draft.press(review, despite_errors="on"), ".confirming")
    postroom.run("mass-mailing")
    assert postroom.totals() == {"sent": 2, "failed": 1}


def test_an_editor_that_was_open_before_the_scheduling_changes_no_mail(postroom, draft, relay):
    postroom.run("campaign", "schedule", "weekly")
    draft.save("<p>Half a sen")
    assert "What changes" in text_of(draft.review())
    postroom.run("mass-mailing")
    assert bodies(relay) == ["Old"] * 3
    assert "Those changes were never sent" in text_of(draft.visitor.get(draft.path))


def test_pause_edit_apply_resume(postroom, draft, admin, relay):
    postroom.run("campaign", "schedule", "weekly")
    postroom.run("mass-mailing", "--send-per-cycle", 1)
    assert "It is paused" in text_of(admin.submit(f"{draft.path}/pause"))
    editor = Editor(admin)
    editor.save("<p>New</p>")
    assert "Old" in editor.preview(revision=True)["mail"]["text"]
    assert "Changes not applied" in text_of(admin.get("/app/campaigns"))
    review = editor.review()
    editor.save("<p>Newer {{ 8 // seats }}</p>")
    assert "has been changed since you last saw it" in text_of(editor.press(review))
    stamp = editor.fields["stamp"]
    assert "changes are not applied" in text_of(editor.press(review, stamp=stamp))
    assert summary(postroom)["revision"] == 1

    editor.save("<p>New</p>")
    assert "The changes are applied" in text_of(editor.press(editor.review()))
    assert editor.save("<p>New and half a sen").is_success
    assert "without the changes in the editor?" in admin.get(draft.path).text
    admin.submit(f"{draft.path}/resume")
    postroom.run("mass-mailing")
    assert bodies(relay) == ["Old", "New", "New"]


def test_a_test_mail_has_what_the_editor_shows(postroom, draft, admin, relay):
    postroom.run("campaign", "schedule", "weekly", "--at", "2099-01-01 09:00")
    draft.save("<p>Unapplied for {{ email }}</p>")
    relay.answer("RCPT", "550 5.1.1 <b>Nobody</b>", to="gone")

    def test(to, reader=""):
        return text_of(admin.submit(f"{draft.path}/test", to=to, reader=reader), "body")

    said = test("me@example.com, gone@example.com", "cy@example.org")
    assert said.startswith("Sent to me@example.com. The test to gone@example.com has failed")
    assert "<b>Nobody</b>" in said
    assert "Give the address" in test(" ")
    assert bodies(relay) == ["Unapplied for cy@example.org"]
    admin.submit(f"{draft.path}/discard", stamp=draft.fields["stamp"])
    assert Editor(admin).body == "<p>Old</p>"


def test_a_campaigns_page_follows_it_and_is_cancelled_and_deleted(postroom, draft, admin):
    postroom.run("campaign", "schedule", "weekly")
    postroom.run("mass-mailing", "--send-per-cycle", 1)
    live = html_of(admin.get(draft.path)).css_first("[data-live]").attributes

    def poll():
        return admin.get(live["data-live"], headers={"X-Version": live["data-version"]})

    assert poll().status_code == 204
    postroom.run("mass-mailing", "--send-per-cycle", 1)
    assert text_of(poll(), "p") == "2 of 3 sent"
    assert "already started" in text_of(admin.submit(f"{draft.path}/unschedule"))
    admin.submit(f"{draft.path}/cancel")
    assert (poll().status_code, postroom.totals()) == (205, {"sent": 2, "skipped": 1})
    assert "weekly is deleted" in text_of(admin.submit(f"{draft.path}/delete"))
    assert postroom.json("campaign", "list") == []


def test_the_list_is_filtered_and_a_viewer_gets_no_buttons(postroom, signed_in):
    postroom.send_campaign(PEOPLE, "readers", subject="<b>Größe</b>")
    postroom.add_campaign("spring")
    postroom.add_campaign("autumn")
    postroom.run("campaign", "schedule", "autumn", "--at", "2099-01-01 09:00")
    viewer = signed_in("viewer")

    def names(**query):
        return [a.text() for a in html_of(viewer.get("/app/campaigns", params=query)).css("th a")]

    assert names() == ["autumn", "spring", "readers"]
    assert (names(show="drafts"), names(q="GRÖSSE"), names(q="zzz")) == (
        ["spring"],
        ["readers"],
        [],
    )
    for page in ("", "/1", "/2", "/3"):
        assert not html_of(viewer.get(f"/app/campaigns{page}")).css(
            "main form[method=post], [href*='/edit'], [href*='/new']"
        )
    assert viewer.get("/app/campaigns/2/preview").json()["mail"]["subject"] == "News"
    assert viewer.get("/app/campaigns/2/edit").status_code == 403


def test_the_first_of_an_audience_is_found_however_far_down_the_lists(postroom, admin):
    people = readers(1300)
    postroom.import_people(people[::2], "even")
    postroom.import_people(people[:-3], "most")
    postroom.import_people(people)
    postroom.run("recipients", "unsubscribe", people[-2])
    postroom.add_campaign(lists=["even", "readers"], exclude_lists=["most"])
    assert Editor(admin).preview()["reader"] == people[-3]
    assert f"To: {people[-3]}" in postroom.run("campaign", "preview", "weekly").stdout
    assert text_of(admin.get("/app/campaigns/1/audience"), "body") == (
        "2 people would get it now. Left out of 1,300: 1,297 on a list that is left out, "
        "1 unsubscribed or undeliverable."
    )


def test_the_command_and_the_api_unschedule_too(postroom, api):
    postroom.schedule_campaign(PEOPLE)
    postroom.run("campaign", "unschedule", "weekly")
    assert "it is a draft" in postroom.refusal("campaign", "unschedule", "weekly")
    postroom.run("campaign", "schedule", "weekly")
    assert api.call("POST", "/campaigns/weekly/unschedule")["state"] == "draft"
    postroom.run("mass-mailing")
    assert postroom.totals() == {}


def test_a_renamed_list_shows_once_under_its_new_name(postroom, draft, admin):
    rename_list(postroom.db, 1, "<b>Friends")
    editor = Editor(admin)
    assert text_of(editor.page, "#addressing-panel .choices") == "<b>Friends"
    assert editor.fields["lists"] == ["readers"]
    assert "To <b>Friends" in text_of(admin.get(draft.path))

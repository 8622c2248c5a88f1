import re
from xml.etree import ElementTree

from tests.harness.app import html_of

ADA = {"email": "ada@example.org", "first_name": "Adalind", "plan": "paid"}
BODY = """
<p>Hello {{ first_name }} at {{ email }} & all. {% if plan == "paid" %}Your code{% endif %}</p>
<a href="{{ browser_url }}">Web</a> <a href="{{ preferences_url }}">Choose</a>
<a href="https://example.com/story?e={{ email|urlencode }}">Story</a>
"""
ATOM = "{http://www.w3.org/2005/Atom}"


def test_only_a_sent_campaign_that_asks_for_it_is_shown(postroom, web):
    postroom.send_campaign([ADA], "private")
    postroom.add_campaign("draft", lists=["private"], archive=True)
    postroom.schedule_campaign([ADA, "bo@example.org"], "public", archive=True)
    postroom.run("mass-mailing", "--send-per-cycle", 1)
    paths = ["/archive", "/archive/feed.xml", "/archive/1", "/archive/2", "/archive/3"]
    assert {web.get(path).status_code for path in paths} == {404}
    postroom.run("mass-mailing")
    assert [web.get(path).status_code for path in paths] == [200, 200, 404, 404, 200]
    postroom.add_campaign("public", lists=["public"], archive=False)
    assert {web.get(path).status_code for path in paths} == {404}


def test_it_shows_nobodys_values_and_no_token(postroom, web):
    subject = "{{ first_name }}, <news> & more"
    tracked = {"track_clicks": True, "track_opens": True}
    postroom.send_campaign([ADA], "one", BODY, subject=subject, archive=True, **tracked)
    fields = {"first_name": "Reader"}
    postroom.send_campaign([ADA], "two", BODY, subject=subject, archive=True, archive_fields=fields)
    titles = ["Reader, <news> & more", "<news> & more"]
    index = web.get("/archive")
    links = html_of(index).css(".issues a")
    assert [each.text() for each in links] == titles
    feed = ElementTree.fromstring(web.get("/archive/feed.xml").content)
    assert [each.findtext(f"{ATOM}title") for each in feed.iter(f"{ATOM}entry")] == titles
    pages = [web.get(index.url.join(each.attrs["href"])) for each in links]
    assert all(each.headers["content-security-policy"].startswith("sandbox") for each in pages)
    assert "Hello Reader" in pages[0].text
    for html in [each.text for each in (*pages, *feed.iter(f"{ATOM}content"))]:
        assert 'href="https://example.com/story?e="' in html
        assert not re.search(r"Adalind|ada(@|%40)|Your code|news\.example\.com/(?!archive)", html)


def test_a_template_that_needs_a_value_is_refused_until_it_has_one(postroom):
    postroom.import_people([{"email": "ada@example.org", "points": 3}])
    body = "<p>{{ 12 // points }}</p>"
    folder = postroom.write_campaign(html=body, archive=True)
    assert "archive_fields" in postroom.refusal("campaign", "add", folder)
    postroom.add_campaign(html=body, archive=True, archive_fields={"points": 1})

"""Layouts, partials, headers, files and images, from a folder to the relay and back."""

import io
import os
import re
import unicodedata

import httpx
import pytest
from PIL import Image

ADA = {"email": "ada@example.org", "First Name": "Ada", "Plan": "paid"}
BOB = {"email": "bob@example.org", "First Name": "Bob", "Plan": "free"}


def picture(width=1600, colour="teal", kind="JPEG"):
    file = io.BytesIO()
    noise = Image.effect_noise((width, width // 4), 40).convert("RGB")
    Image.blend(noise, Image.new("RGB", noise.size, colour), 0.7).save(file, kind)
    return file.getvalue()


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_markdown_body_gets_a_layout_a_preheader_and_headers(postroom, relay):
    postroom.write(
        "weekly/body.md", "# Hello {{ first_name }}\n\n[Read](https://example.com){.button}"
    )
    postroom.send_campaign(
        [ADA],
        body="body.md",
        preheader="Tom & Jerry <3 {{ first_name }}",
        reply_to="Zoë <editor@example.com>",
        headers={
            "X-Plan": "{{ plan }}\r\nBcc: x@example.org",
            "X-None": "{{ nobody|default('') }}",
        },
    )
    [mail] = relay.mails
    assert mail.message["Reply-To"] == "Zoë <editor@example.com>"
    assert mail.message["X-Plan"] == "paid Bcc: x@example.org"
    assert "X-None" not in mail.message and "Bcc" not in mail.message
    assert re.search(
        r"<body[^>]*><div style=\"display:none[^>]*>Tom &amp; Jerry &lt;3 Ada", mail.body()
    )
    assert mail.body().count("Unsubscribe") == 1
    assert "Hello Ada\n\nRead (https://example.com)" in mail.body("plain")
    assert "Jerry" not in mail.body("plain")


def test_a_stored_layout_changes_no_campaign_until_that_is_added_again(postroom, relay):
    def store(colour):
        layout = postroom.write(
            "house.html", f"<div id={colour}>{{{{ content }}}}{{% include 'sign.md' %}}</div>"
        )
        postroom.run("layout", "add", layout, postroom.write("sign.md", "*{{ campaign.sender }}*"))

    def preview():
        return postroom.run("campaign", "preview", "weekly", "--html").stdout

    store("red")
    postroom.schedule_campaign([ADA], html="<p>Body</p>", layout="house.html")
    store("blue")
    assert "<div id=red><p>Body</p><p><em>Harbour Weekly</em></p>" in preview()
    postroom.run("campaign", "add", postroom.path / "weekly")
    assert "<div id=blue>" in preview()
    postroom.write("weekly/sign.md", "Ours")
    postroom.run("campaign", "add", postroom.path / "weekly")
    postroom.run("layout", "delete", "house.html", "--yes")
    assert "<div id=blue><p>Body</p><p>Ours</p>" in preview()
    assert "built in" in postroom.refusal("layout", "delete", "letter.html", "--yes")
    assert "{{ content }}" in postroom.run("layout", "show", "letter.html").stdout


@pytest.mark.parametrize(
    ("html", "changes", "words"),
    [
        ("\n{% include '../secret.txt' %}", {}, "body.html, line 2: ../secret.txt is outside"),
        ("{% include '/etc/passwd' %}", {}, "is outside the folder"),
        ("{% include 'link.html' %}", {}, "link.html is outside the folder"),
        ("{% include 'pipe.html' %}", {}, "not an ordinary file"),
        ("{% include 'https://example.com/a' %}", {}, "there is no file"),
        ("{% include plan %}", {}, "a file is named in quotes"),
        ("{% include 'body.html' %}", {}, "includes itself"),
        ("{% include 'parrt.html' %}", {}, 'Did you mean "part.html"?'),
        (
            "{% include 'part.html' %}",
            {},
            'part.html, line 3: no recipient has a field "frist_name"',
        ),
        ("{% include 'many0.html' %}", {}, "a mail may include 500 files"),
        ("{% extends 'part.html' %}", {}, 'set layout = "FILE"'),
        (" \n", {}, "body.html is empty"),
        ("<html>", {"layout": "letter.html"}, "is a whole document"),
        ("Ciao, la novità è qui.".encode("cp1252"), {}, "not clear how body.html is encoded"),
        ("x", {"layout": "many5.html"}, "a layout needs {{ content }}"),
        ("x", {"attachments": ["../secret.txt"]}, "is outside the folder"),
        ("x", {"attachments": ["link.html"]}, "is outside the folder"),
        ("x", {"attachments": ["big", "big2"]}, "larger than the limit of 14 MB"),
        ("x", {"headers": {"List-Unsubscribe": "x"}}, "cannot be set here"),
        ("x", {"from": "*|LIST:NAME|* <a@example.com>"}, "cannot hold a placeholder"),
        ("x", {"preheader": "*|FNAME|*"}, "campaign.toml, preheader, line 1: "),
        ("x", {"locale": "Klingonish"}, "is not a locale"),
        ("x", {"headers": {"A: b": "x"}}, "is not a header's name"),
        (
            "\n<img src='../secret.png'>",
            {},
            "line 2: the image ../secret.png is neither in the folder",
        ),
        ("<img src='fake.png'>", {}, "fake.png"),
    ],
)
def test_a_campaign_reaches_nothing_outside_its_folder(postroom, html, changes, words):
    postroom.import_people([ADA])
    postroom.write("secret.png", picture(kind="PNG"))
    folder = postroom.write("weekly/part.html", "\n\n{{ frist_name }}").parent
    (folder / "link.html").symlink_to(postroom.write("secret.txt", "secret"))
    os.mkfifo(folder / "pipe.html")
    postroom.write("weekly/fake.png", "no image")
    for name in changes.get("attachments", ())[:2] if "big" in str(changes) else ():
        postroom.write(f"weekly/{name}", bytes(8 * 2**20))
    for n in range(6):
        postroom.write(f"weekly/many{n}.html", f"{{% include 'many{n + 1}.html' %}}" * 9 * (n < 5))
    assert words in postroom.refusal(
        "campaign", "add", postroom.write_campaign(html=html, **changes)
    )
    assert postroom.json("campaign", "list") == []
    assert postroom.value("SELECT count(*) FROM stored_file") == 0


NAMES = ["Prëis “liste” 100%; a=b.pdf", "請求書" * 20 + ".xlsx", "no ending", "files/data:x,y.eml"]


def test_attachments_keep_their_names_and_are_stored_once(postroom, relay):
    for name in NAMES:
        postroom.write(f"weekly/{unicodedata.normalize('NFD', name)}", b"\0\r.\n" + name.encode())
    postroom.send_campaign([ADA, BOB], attachments=NAMES)
    postroom.run("campaign", "copy", "weekly", "next")
    for mail in relay.mails:
        got = {p.get_filename(): p.get_content() for p in mail.message.iter_attachments()}
        assert got == {name.split("/")[-1]: b"\0\r.\n" + name.encode() for name in NAMES}
    assert postroom.value("SELECT count(*) FROM stored_file") == len(NAMES)
    postroom.run("campaign", "delete", "weekly", "--yes")
    assert postroom.value("SELECT count(*) FROM stored_file") == len(NAMES)
    postroom.run("campaign", "delete", "next", "--yes")
    assert postroom.value("SELECT count(*) FROM stored_file") == 0


def test_an_embedded_image_travels_only_with_those_who_see_it(postroom, relay):
    postroom.write("weekly/gold stär.png", picture(kind="PNG"))
    postroom.write("weekly/terms.txt", "Terms")
    html = '{% if plan == "paid" %}<img src="cid:gold stär.png" width="50" alt="">{% endif %}Hi'
    postroom.send_campaign([ADA, BOB], html=html, attachments=["terms.txt"])
    ada, bob = (relay.mail_to(each["email"]) for each in (ADA, BOB))
    kinds = [
        "multipart/mixed",
        "multipart/related",
        "multipart/alternative",
        "text/plain",
        "text/html",
    ]
    parts = list(ada.message.walk())
    assert [part.get_content_type() for part in parts] == [*kinds, "image/png", "text/plain"]
    assert f'src="cid:{parts[5]["Content-ID"][1:-1]}"' in ada.body()
    assert Image.open(io.BytesIO(parts[5].get_content())).width == 100
    assert "image/png" not in [part.get_content_type() for part in bob.message.walk()]
    page = postroom.run("campaign", "preview", "weekly", "--as", ADA["email"], "--html").stdout
    assert 'src="data:image/png;base64,' in page


def test_images_are_served_at_twice_the_width_that_they_are_shown_at(postroom, relay):
    postroom.run("image", "upload", postroom.write("logo.jpg", picture(colour="red")))
    for name in ("boat", "plans/paid", "quay"):
        postroom.write(f"weekly/{name}.jpg", picture())
    postroom.write(
        "weekly/body.md",
        "![Boat](boat.jpg)\n\n![Logo](logo.jpg){width=90}\n\n![Plan](plans/{{ plan }}.jpg){width=40}\n\n"
        "{% macro show(file) %}<img src='{{ file }}' width=60 alt=''>{% endmacro %}"
        "{{ show('quay.jpg') }}",
    )
    postroom.import_people([ADA])
    postroom.add_campaign(body="body.md")
    saved = postroom.value("SELECT count(*) FROM rendition")
    postroom.run("campaign", "schedule", "weekly")
    postroom.run("mass-mailing")
    assert postroom.value("SELECT count(*) FROM rendition") == saved
    html = relay.mails[0].body()
    assert '<img width="520"' in html
    postroom.run("campaign", "delete", "weekly", "--yes")
    with postroom.serving() as url:
        paths = re.findall(r"src=.https://news.example.com(/i/[^'\"]+)", html)
        served = [Image.open(io.BytesIO(httpx.get(url + path).content)) for path in paths]
    assert [each.width for each in served] == [1040, 180, 80, 120]


def test_a_folder_comes_back_as_it_went_in_and_a_copy_has_no_expiry(postroom):
    postroom.import_people([ADA])
    postroom.write("weekly/img/a.jpg", picture())
    postroom.write("weekly/a.pdf", b"%PDF")
    postroom.write("weekly/part.md", "Zoë\r\n")
    html = "<img src='img/a.jpg'>{% include 'part.md' %}"
    folder = postroom.write_campaign(html=html, attachments=["a.pdf"], expires="2099-01-01 10:00")
    definition = folder / "campaign.toml"
    definition.write_text(f"# Ours\n{definition.read_text()}")
    postroom.run("campaign", "add", folder)
    postroom.run("campaign", "schedule", "weekly")
    back = postroom.path / "elsewhere" / "weekly"
    postroom.run("campaign", "export", "weekly", back)
    assert files_in(back) == files_in(folder)
    assert "revision 1" in postroom.run("campaign", "add", back).stdout
    assert "is there already" in postroom.refusal("campaign", "export", "weekly", back)

    postroom.run("campaign", "copy", "weekly", "next")
    assert "already" in postroom.refusal("campaign", "copy", "weekly", "next")
    copy = postroom.json("campaign", "list")[1]
    assert (copy["state"], copy["send_at"], copy["expires_at"]) == ("draft", None, None)
    postroom.run("campaign", "export", "next", postroom.path / "next")
    written = (postroom.path / "next/campaign.toml").read_text()
    assert written.startswith("# Ours") and "expires" not in written
    assert files_in(postroom.path / "next").keys() == files_in(folder).keys()


def test_a_template_for_single_mails_can_do_the_same_and_has_no_unsubscribe_link(postroom, relay):
    postroom.write("reset/body.md", "![](cid:key.png)\n\n[Reset]({{ link }}){.button}")
    postroom.write("reset/key.png", picture(200, kind="PNG"))
    definition = 'subject = "Reset"\nfrom = "Shop <shop@example.com>"\nbody = "body.md"\n'
    postroom.write("reset/template.toml", definition + 'reply_to = "help@example.com"')
    postroom.run("template", "add", postroom.path / "reset")
    link = "link=https://example.com/r"
    postroom.run("send", "--to", "ada@example.org", "--template", "reset", "--value", link)
    [mail] = relay.mails
    assert mail.message.get_content_type() == "multipart/related"
    assert mail.message["Reply-To"] == "help@example.com"
    assert 'href="https://example.com/r"' in mail.body() and "nsubscribe" not in mail.body()


def test_a_long_address_in_an_extra_header_stays_readable(postroom, relay):
    archive = f"<https://example.com/{'a' * 100}>"
    postroom.send_campaign([ADA], headers={"List-Archive": archive})
    assert f"\r\nList-Archive: {archive}\r\n".encode() in relay.mails[0].data


def test_attachments_and_embedded_images_share_one_limit(postroom):
    postroom.import_people([ADA])
    postroom.write("weekly/big", bytes(14 * 2**20 - 100))
    postroom.write("weekly/a.jpg", picture())
    folder = postroom.write_campaign(html="<img src='cid:a.jpg'>", attachments=["big"])
    assert "larger than the limit of 14 MB" in postroom.refusal("campaign", "add", folder)


def test_a_placeholder_is_found_behind_markdowns_escapes(postroom):
    postroom.import_people([ADA])
    postroom.write("weekly/a.md", r"Hi \*\|FNAME\|\*")
    assert "Mailchimp" in postroom.refusal("campaign", "add", postroom.write_campaign(body="a.md"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_body_may_be_saved_as_windows_does(postroom, relay, encoding):
    text = "Grüße aus Köln, schön dass Sie da sind"
    postroom.send_campaign([ADA], html=text.encode(encoding))
    assert relay.mails[0].body().startswith(text)

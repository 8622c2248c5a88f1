import os

import pytest

CLEAN = "email,First Name,zip\nzoe@example.org,Zoë Müller,01234\nbo@example.org,,\n"


def load(postroom, content, *options):
    path = postroom.write("people.csv", content)
    return postroom.run("recipients", "import", path, "--list", "weekly", *options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        "Our readers\n\n" + CLEAN.replace("\n", "\n,,\n"),
        CLEAN.replace("email", "E-Mail Address").replace(",", " , "),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(postroom, content):
    load(postroom, content)
    assert {email: each["fields"] for email, each in postroom.people().items()} == {
        "zoe@example.org": {"first_name": "Zoë Müller", "zip": "01234"},
        "bo@example.org": {},
    }


def test_every_row_is_accounted_for(postroom):
    load(postroom, CLEAN)
    rows = "ZOE@example.org,\nbo@example.org,Bo\ncy@example.org,C\nCy@example.org,Cy\nnone,N\n"
    result = load(postroom, f"email,first_name\n{rows}")
    assert "1 new, 1 updated, 1 unchanged, 1 duplicate, 1 rejected." in result.stdout
    assert "people.csv, line 6: 'none' is not an e-mail address" in result.stderr
    names = [each["fields"]["first_name"] for each in postroom.people().values()]
    assert names == ["Zoë Müller", "Bo", "Cy"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", 'no column headed "email"'),
        ("name\nAda\n", 'no column headed "email"'),
        ("email,E-Mail\n", 'two columns both mean "email"'),
        ('email,name\na@example.org,A\nb@example.org,"B\nc@example.org,C\n', "line 3: a quote"),
        (bytes(range(256)), "is not a text file"),
    ],
)
def test_a_file_that_cannot_be_read_imports_nothing(postroom, content, words):
    path = postroom.write("people.csv", content)
    assert words in postroom.refusal("recipients", "import", path, "--list", "weekly")
    assert postroom.value("SELECT count(*) FROM recipient") == 0


def test_a_dry_run_changes_nothing(postroom):
    assert "2 new" in load(postroom, CLEAN, "--dry-run").stdout
    assert "There is no list" in postroom.refusal("recipients", "export", "--list", "weekly")


def test_an_import_never_lifts_an_opt_out(postroom):
    postroom.run("recipients", "unsubscribe", "Zoe@example.org")
    load(postroom, "email\nbo@example.org\n", "--status", "bounced")
    load(postroom, "email,status\nzoe@example.org,subscribed\nbo@example.org,subscribed\n")
    assert [each["status"] for each in postroom.people().values()] == ["bounced", "unsubscribed"]


def test_an_export_is_safe_in_a_spreadsheet_and_imports_as_it_was(postroom):
    postroom.import_people(
        [{"email": "+a@example.org", "note": "=1+1", "tag": 'x,\n"y"'}], "weekly"
    )
    postroom.run("recipients", "unsubscribe", "+a@example.org")
    before = postroom.people()
    exported = postroom.run("recipients", "export", "--list", "weekly").stdout
    assert "'+a@example.org,unsubscribed,'=1+1," in exported
    postroom.db.execute("TRUNCATE recipient, membership, opt_out")
    load(postroom, exported)
    assert postroom.people() == before


def test_an_export_is_utf8_under_any_locale(postroom):
    load(postroom, CLEAN)
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    export = postroom.start("recipients", "export", "--list", "weekly", env=environment, text=False)
    assert "Zoë".encode() in export.communicate()[0]

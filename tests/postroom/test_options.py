"""Options that several commands share."""

import pytest

ADA = "ada@example.org"


def test_a_value_may_hold_an_equals_sign_and_so_may_a_heading(postroom):
    file = postroom.write("people.csv", f"email,a=b\n{ADA},one\n")
    postroom.run("recipients", "import", file, "--list", "readers", "--rename", "a=b=sum")
    postroom.run("recipients", "edit", ADA, "--field", "note=x=y")
    assert postroom.json("recipients", "show", ADA)["fields"] == {"sum": "one", "note": "x=y"}


@pytest.mark.parametrize(
    ("command", "form"),
    [
        (["recipients", "edit", ADA, "--field"], "NAME=VALUE"),
        (["recipients", "import", "people.csv", "--list", "readers", "--type"], "FIELD=TYPE"),
        (["send", "--template", "reset", "--value"], "NAME=TEXT"),
    ],
)
def test_a_pair_without_its_sign_is_told_its_form(postroom, command, form):
    assert f"write it as {form}." in postroom.refusal(*command, "city")

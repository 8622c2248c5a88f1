from xml.etree import ElementTree

import pytest

from recipients.addresses import parse_address
from recipients.errors import InputError
from tests.harness.outside import outside


@pytest.mark.parametrize(
    ("text", "email", "key"),
    [
        (" Ada+News@Example.ORG ", "Ada+News@example.org", "ada+news@example.org"),
        ("o'hara@xn--bcher-kva.de", "o'hara@bücher.de", "o'hara@xn--bcher-kva.de"),
        ("Zoe\u0308@example.org", "Zoë@example.org", "zoë@example.org"),
    ],
)
def test_spellings_of_one_address_have_one_key(text, email, key):
    assert parse_address(text) == (email, key)


@pytest.mark.parametrize(
    "text",
    [
        *("", "ada", "ada@", "@example.org", "a b@example.org", "a..b@example.org", "a@example"),
        *("a@example.org\r\nDATA", "a\n@example.org", "a>@example.org", '"a"b@example.org'),
        *(
            "a@[127.0.0.1]",
            "a@printer.local",
            "a@example.123",
            "a@b@example.org",
            "x" * 65 + "@example.org",
            "=?utf-8?q?a?=@example.org",
        ),
    ],
)
def test_what_is_no_safe_address_is_refused(text):
    with pytest.raises(InputError, match="is not an e-mail address"):
        parse_address(text)


def test_the_isemail_cases_are_judged_as_a_sender_must():
    """What is valid for SMTP is taken, and what is invalid is not. Spaces around are forgiven."""
    controls = {0x2400 + code: code for code in range(32)}
    disagreements = set()
    for case in ElementTree.parse(outside("addresses") / "tests.xml").iter("test"):
        text = (case.findtext("address") or "").translate(controls)
        valid = case.findtext("category") in ("ISEMAIL_VALID_CATEGORY", "ISEMAIL_DNSWARN")
        try:
            taken = bool(parse_address(text))
        except InputError:
            taken = False
        if taken != valid and text == text.strip():
            disagreements.add(text)
    # Both are refused on purpose: one has no dot in its domain, and the other holds "=?".
    assert len(disagreements) == 2
    assert all("." not in text or "=?" in text for text in disagreements)

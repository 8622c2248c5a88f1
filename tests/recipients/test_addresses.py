import pytest

from recipients.addresses import parse_address
from recipients.errors import InputError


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
            "a@b@example.org",
            "x" * 65 + "@example.org",
            "=?utf-8?q?a?=@example.org",
        ),
    ],
)
def test_what_is_no_safe_address_is_refused(text):
    with pytest.raises(InputError, match="is not an e-mail address"):
        parse_address(text)

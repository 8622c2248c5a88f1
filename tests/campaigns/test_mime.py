import binascii
import email
import email.policy
from email.header import decode_header, make_header

import pytest
from hypothesis import given
from hypothesis import strategies as st

from campaigns.mime.headers import Mailbox, mailbox_header, parse_mailbox, text_header
from campaigns.mime.quoted_printable import encode_piece

WORDS = st.one_of(
    st.sampled_from(["=?utf-8?q?x?=", "x" * 80, "é" * 30, '"', "\\", ",", ".", "=", "(", "<a@b>"]),
    st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1),
)
SENTENCES = st.lists(WORDS, min_size=1, max_size=12).map(" ".join)


def parsed(header):
    return email.message_from_string(header + "\r\n", policy=email.policy.default)


@given(st.lists(st.one_of(SENTENCES, st.sampled_from([" ", "\t", "\n", ".", " \n", "\n.\n"]))))
def test_quoted_printable_pieces_join_into_a_legal_body(pieces):
    encoded = b"".join(map(encode_piece, pieces))
    assert binascii.a2b_qp(encoded).decode() == "".join(pieces).replace("\n", "\r\n")
    for line in encoded.split(b"\r\n"):
        assert len(line) <= 76 and line.isascii() and b"\n" not in line
        assert not line.startswith(b".") and not line.endswith((b" ", b"\t"))


@given(SENTENCES)
def test_any_subject_reads_back_the_same(text):
    header = text_header("Subject", text)
    assert parsed(header)["Subject"] == text
    assert header.isascii() and max(map(len, header.split("\r\n"))) <= 76


@given(st.text(st.characters(exclude_categories=["Cs"])), st.sampled_from(["\r\n", "\n", "\r"]))
def test_no_subject_adds_a_header(text, line_end):
    assert parsed(text_header("Subject", f"{text}{line_end}Bcc: a@b.org")).keys() == ["Subject"]


@given(SENTENCES)
def test_any_name_reads_back_the_same(name):
    header = mailbox_header("From", Mailbox(name, "news@example.com"))
    (address,) = parsed(header)["From"].addresses
    assert address.addr_spec == "news@example.com" and header.isascii()
    if "=?utf-8?b?" in header:  # Python's address parser puts spaces between encoded words.
        assert str(make_header(decode_header(header[6:].rpartition("<")[0].strip()))) == name
    else:
        assert address.display_name == name


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("a@example.com", ""),
        ("Doe, Jo <a@example.com>", "Doe, Jo"),
        ('"J \\"D" <a@example.com>', 'J "D'),
    ],
)
def test_a_sender_may_be_written_in_the_usual_ways(text, name):
    assert parse_mailbox(text) == (name, "a@example.com")

"""The tokens in links and Message-IDs, and what reads a tracked link."""

import re

from hypothesis import given
from hypothesis import strategies as st

from campaigns.checking.findings import Kind
from campaigns.checking.markup import judge_address
from campaigns.links import Signer
from campaigns.tracking.following import Follower
from campaigns.tracking.sealing import Sealer
from campaigns.tracking.urls import as_location, with_utm

SIGNER = Signer(b"k")
IDS = st.integers(0, 2**31 - 1)
ANY_TEXT = st.text(st.characters()) | st.from_regex(r"\A([\w=-]{28}|[0-9a-f]{42})\Z")
URL_PIECES = [*"/\\?#&=@:[].% ü\t1", "https://", "http:", "localhost", "::1", "xn--", "utm_source"]
URLS = st.lists(st.sampled_from(URL_PIECES) | st.text(max_size=3), max_size=10).map("".join)


def readings(text, signer=SIGNER):
    tracked = signer.read_tracking_token(text)
    return {
        "link": signer.read_token(text),
        "test link": signer.for_tests().read_token(text),
        "mail id": signer.read_mail_id(text),
        "tracking": tracked and tracked[:2],
    }


def tokens(campaign_id, recipient_id):
    return {
        "link": SIGNER.token(campaign_id, recipient_id),
        "test link": SIGNER.for_tests().token(campaign_id, recipient_id),
        "mail id": SIGNER.mail_id(campaign_id, recipient_id),
        "tracking": SIGNER.tracking_token(campaign_id, recipient_id),
    }


@given(IDS, IDS)
def test_a_token_reads_back_for_its_own_purpose_and_installation_alone(campaign_id, recipient_id):
    for purpose, token in tokens(campaign_id, recipient_id).items():
        read = {key: ids for key, ids in readings(token).items() if ids}
        assert read == {purpose: (campaign_id, recipient_id)}
        assert not any(readings(token, Signer(b"another")).values())


@given(IDS, IDS, st.integers(0, 27), st.integers(0, 1), st.text("Aa0_-+/= \nü", max_size=2))
def test_a_token_that_was_changed_is_not_read(campaign_id, recipient_id, at, removed, added):
    for token in tokens(campaign_id, recipient_id).values():
        changed = token[:at] + added + token[at + removed :]
        assert any(readings(changed).values()) == (changed == token)


@given(ANY_TEXT, ANY_TEXT)
def test_no_other_text_passes_for_a_token(text, key):
    assert not any(readings(text).values())
    assert not SIGNER.is_single_mail_id(text, "ada@example.org")
    assert Follower(SIGNER).read(text, key) is None
    assert Sealer(SIGNER).unseal(text, "token", "binding") is None


@given(st.lists(st.text(), min_size=1))
def test_sealed_values_come_back_in_their_own_mail_and_link_alone(values):
    sealer = Sealer(SIGNER)
    sealed = sealer.seal(values, "token", "binding")
    assert re.fullmatch(r"[A-Za-z0-9_-]+", sealed)
    assert sealer.unseal(sealed, "token", "binding") == values
    assert sealer.unseal(sealed, "other", "binding") is None
    assert sealer.unseal(sealed, "token", "other") is None


@given(URLS)
def test_any_address_makes_a_location_header_with_its_fragment_kept(rest):
    url = with_utm(f"https://{rest}", "utm_source=s")
    assert url.partition("#")[2] == rest.partition("#")[2]
    assert with_utm(url, "utm_source=s") == url
    location = as_location(url)
    assert re.fullmatch("https://[!-~]+", location)
    assert as_location(location) == location


@given(URLS)
def test_any_address_gets_a_verdict_that_the_space_around_it_does_not_change(url):
    flaws = {Kind.EMPTY_LINK, Kind.LOCAL_LINK, Kind.MISTYPED_LINK, Kind.RELATIVE_LINK}
    assert judge_address(f" {url}\n") == judge_address(url) in {None, *flaws}

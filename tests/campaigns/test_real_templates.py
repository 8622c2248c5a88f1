"""Templates that people really use arrive as their authors made them."""

import re
from collections import Counter

import mrml
import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.harness.browser import VIEWS
from tests.harness.outside import outside

TEMPLATES = [
    "cerberus/cerberus-fluid.html",
    "cerberus/cerberus-hybrid.html",
    "cerberus/cerberus-responsive.html",
    "leemunroe/email.html",
    "mailgun/alert-inlined.html",
    "mailgun/billing.html",
    "mailteorite/01-cart-recovery-benefits.mjml",
    "mailteorite/01-weekly-data-analysis.mjml",
    "postmark/receipt.html",
    "postmark/welcome.html",
]
READER = "ada@example.org"
# A template that names the address gets no footer, which its source would not have.
NO_FOOTER = "{% if false %}{{ unsubscribe_url }}{% endif %}"


def source_of(name):
    """With plain text for the placeholders of the tool that it was written for."""
    source = outside(f"templates/{name}").read_text(encoding="utf-8")
    source = re.sub(r"\{\{[#/].*?\}\}", "", source)
    source = re.sub(r"(?<=<)(/?)(webversion|unsubscribe)\b", r"\1span", source)
    source = re.sub(r"\{\{\s*(\w+_(?:url|image))\s*\}\}", r"https://example.com/\1", source)
    return re.sub(r"\{\{\s*(\w+)\s*\}\}", r"\1", source)


def as_designed(name):
    if name.endswith(".mjml"):
        return mrml.to_html(source_of(name), render_options=mrml.RenderOptions(fonts={})).content
    return source_of(name)


def as_sent(postroom, relay, name, inliner="premailer"):
    body = name.rpartition("/")[2]
    postroom.write(f"weekly/{body}", re.sub(r"(?=</(?:mj-)?body>)", NO_FOOTER, source_of(name)))
    postroom.send_campaign([READER], body=body, inliner=inliner)
    return relay.mail_to(READER).body()


def elements(html):
    return LexborHTMLParser(html).css("html, body, body *")


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_mail_looks_like_its_source(postroom, relay, browser, name):
    designed, sent = as_designed(name), as_sent(postroom, relay, name)
    for view in VIEWS:
        assert browser.difference(designed, sent, *view) is None, view


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_mail_keeps_its_look_without_its_style_sheets(postroom, relay, browser, name):
    look = ["color", "background-color", "font-size", "font-weight", "padding", "text-align"]
    browser.show(as_designed(name))
    designed = browser.computed_styles(look)
    browser.show(as_sent(postroom, relay, name))
    browser.drop_style_sheets()
    assert browser.computed_styles(look) == designed


@pytest.mark.parametrize("inliner", ["premailer", "css-inline", "none"])
@pytest.mark.parametrize("name", TEMPLATES)
def test_what_mail_programs_are_particular_about_is_kept(postroom, relay, name, inliner):
    designed, sent = as_designed(name), as_sent(postroom, relay, name, inliner)
    for kept in (
        r"<!doctype[^>]*>",
        r"<!--\[if[^>]*>(?!<!--).*?<!\[endif\]-->",
        r"<!--\[if[^>]*>|<!\[endif\]-->",
        r"</?[vow]:[^>]*>",
        r"<style.*?</style>",
    ):
        pattern = re.compile(kept, re.IGNORECASE | re.DOTALL)
        before, after = (Counter(pattern.findall(html)) for html in (designed, sent))
        assert before <= after
    for before, after in zip(elements(designed), elements(sent), strict=True):
        assert (before.attributes.get("style") or "") in (after.attributes.get("style") or "")
        for attribute in before.attributes.keys() - {"style", "class"}:
            assert after.attributes[attribute] == before.attributes[attribute]

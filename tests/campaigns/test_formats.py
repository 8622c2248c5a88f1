"""Dates and numbers are written as the recipient writes them."""

import subprocess
import sys

import pytest

from campaigns.templates.assembly import TemplateError
from campaigns.templates.locales import check_locale
from recipients.errors import InputError
from tests.harness.templates import template_of


def render(expression, campaign_locale="en", **fields):
    template = template_of(f"{{{{ {expression} }}}}", html=False, locale=campaign_locale)
    return " ".join(template.render(fields).split())  # Locales use several kinds of space.


@pytest.mark.parametrize(
    ("expression", "value", "locale", "expected"),
    [
        ("x|date", "2026-03-14", "en", "Mar 14, 2026"),
        ("x|date('short')", "2026-03-14", "en-GB", "14/03/2026"),
        ("x|date('long')", "2026-03-14T23:30:00-08:00", "de", "14. März 2026"),
        ("x|date('full')", "2026-03-14", "fr", "samedi 14 mars 2026"),
        ("x|date(\"d 'de' MMMM\")", "2026-03-14", "es", "14 de marzo"),
        ("x|date('d.M. HH:mm')", "2026-03-14 09:05+02:00", "de", "14.3. 09:05"),
        ("x|number", 1234567.5, "de", "1.234.567,5"),
        ("x|number", 1234567, "en-IN", "12,34,567"),
        ("x|number", 0.1 + 0.2, "en", "0.3"),
        ("x|number", 0, "en", "0"),
        ("x|number(2)", " 1234.5 ", "en", "1,234.50"),
        ("x|number(0)", 2.5, "en", "3"),
        ("x|number(2)", -0.001, "en", "0.00"),
        ("x|number(locale='de')", 1.5, "en", "1,5"),
        ("x|currency('EUR')", 1234.5, "de", "1.234,50 €"),
        ("x|currency('usd')", "-1.005", "en", "-$1.01"),
        ("x|currency('JPY')", 1234, "en", "¥1,234"),
        ("x|currency('BRL', 0)", 20, "pt-BR", "R$ 20"),
        ("x|percent", 0.035, "de", "3,5 %"),
        ("x|percent(0)", 0.125, "en", "13%"),
        ("x|map('number')|join(' ')", [1.5, 2.5], "de", "1,5 2,5"),
    ],
)
def test_a_value_is_written_in_the_recipients_locale(expression, value, locale, expected):
    assert render(expression, x=value, locale=locale) == expected


@pytest.mark.parametrize("applied", ["date", "number", "percent", "currency('EUR')"])
@pytest.mark.parametrize("fields", [{}, {"x": None}, {"x": ""}, {"x": " "}])
def test_empty_stays_empty(applied, fields):
    assert render(f"x|{applied}", **fields) == ""


@pytest.mark.parametrize(
    ("fields", "month"),
    [
        *[
            ({"locale": spelling}, "Januar")
            for spelling in ("de-DE", "de_de", " DE ", "German", "Deutsch", "de_DE.UTF-8", "de-XX")
        ],
        ({"locale": "de-at", "language": "es"}, "Jänner"),
        ({"locale": "zh-CN"}, "一月"),
        ({"language": "es"}, "enero"),
        ({"locale": "?", "language": "es"}, "enero"),
        *[({"locale": unknown}, "janvier") for unknown in ("xx", "../en", "", None, 7, ["de"])],
    ],
)
def test_the_locale_is_the_recipients_or_else_the_campaigns(fields, month):
    assert render("'2026-01-14'|date('MMMM')", "fr", **fields) == month


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("'14.03.2026'|date", "needs a date such as 2026-03-14, not '14.03.2026'"),
        ("'2026-02-30'|date", "needs a date"),
        ("20260314|date", "needs a date"),
        ("day|date('%d of %B %Y')", """Write date("dd 'of' MMMM y")"""),
        ("day|date('DD.MM.YYYY')", 'Write "dd.MM.yyyy"'),
        ("day|date('dd.mm.yyyy')", "The month is M"),
        ("day|date('lang')", "is neither short, medium, long, full nor a pattern"),
        ("'1,5'|number", "needs a number such as 1234.5, not '1,5'"),
        ("true|number", "needs a number"),
        ("'nan'|float|percent", "needs a number"),
        ("[1]|number", "not a list"),
        ("1|number('de')", 'as in locale="de"'),
        ("1|currency", 'needs a code, as in currency("EUR")'),
        ("1|currency('€')", "not '€'"),
    ],
)
def test_what_cannot_be_written_is_a_clear_error(expression, words):
    with pytest.raises(TemplateError, match="t, line 1: ") as caught:
        render(expression, day="2026-03-14")
    assert words in str(caught.value)


def test_a_campaigns_locale_must_be_known():
    check_locale("pt-BR")
    with pytest.raises(InputError, match="'klingonese' is not a locale"):
        check_locale("klingonese")


def test_babel_is_not_loaded_until_it_is_needed():
    script = """if True:
        import sys
        from campaigns.templates import locales
        from tests.harness import templates
        locales.check_locale("en")
        templates.template_of("{{ x }}", html=True).run({})
        assert "babel" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)

"""The filters `date`, `number`, `currency` and `percent`, which write in the recipient's locale."""

import copy
import decimal
import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache

from jinja2 import TemplateRuntimeError, Undefined, pass_eval_context

from campaigns.templates.limits import MAX_DIGITS, Run
from campaigns.templates.locales import MAX_SPELLING_LENGTH, known_locale, load_locale

LOCALE_FIELDS = ("locale", "language")

_CACHED_RESULTS = 4096
_MAX_DECIMALS = 15
_MAX_PATTERN_LENGTH = 100
# What a run pays for a call, and for a locale that it names: as if nothing were cached.
_CALL_STEPS = 50
_LOCALE_STEPS = 20_000

_STYLES = ("short", "medium", "long", "full")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9:.,+Z-]{5,30})?")
_NUMBER = re.compile(rf"[-+]?[0-9]{{1,{MAX_DIGITS}}}(\.[0-9]{{1,{MAX_DIGITS}}})?")
_QUOTED = re.compile(r"'[^']*'")
_DATE_LETTERS = frozenset("GyYuQqMLwWdDFgEec")
_TIME_LETTERS = frozenset("abBhHKkmsSAzZOvVxX")
_STRFTIME = {
    "%d": "dd", "%-d": "d", "%e": "d", "%m": "MM", "%-m": "M", "%b": "MMM", "%B": "MMMM",
    "%y": "yy", "%Y": "y", "%a": "EEE", "%A": "EEEE", "%H": "HH", "%I": "hh", "%-I": "h",
    "%M": "mm", "%S": "ss", "%p": "a", "%F": "y-MM-dd",
}  # fmt: skip
# Halves go away from zero, as on an invoice. Python's own rule would write 2.5 as 2.
_ROUNDING = decimal.Context(prec=4 * MAX_DIGITS, rounding=decimal.ROUND_HALF_UP)


class Formats:
    def __init__(self, campaign_locale: str) -> None:
        self._campaign_locale = campaign_locale

    def filters(self) -> dict[str, Callable[..., str]]:
        return {
            "date": self.date,
            "number": self.number,
            "currency": self.currency,
            "percent": self.percent,
        }

    @pass_eval_context
    def date(
        self, run: Run, value: object, style: object = "medium", *, locale: object = ""
    ) -> str:
        if not isinstance(style, str) or not 0 < len(style) <= _MAX_PATTERN_LENGTH:
            raise TemplateRuntimeError('|date takes a style such as "long", or a short pattern.')
        run.steps += 5 * len(style)
        return self._write(run, locale, _date, value, style)

    @pass_eval_context
    def number(
        self, run: Run, value: object, decimals: object = None, *, locale: object = ""
    ) -> str:
        return self._write(run, locale, _number, value, "number", _decimals(decimals))

    @pass_eval_context
    def percent(
        self, run: Run, value: object, decimals: object = None, *, locale: object = ""
    ) -> str:
        return self._write(run, locale, _number, value, "percent", _decimals(decimals))

    @pass_eval_context
    def currency(
        self,
        run: Run,
        value: object,
        code: object = "",
        decimals: object = None,
        *,
        locale: object = "",
    ) -> str:
        code = code.strip().upper() if isinstance(code, str) else ""
        return self._write(run, locale, _number, value, "currency", _decimals(decimals), code)

    def _write(
        self, run: Run, locale: object, write: Callable[..., str], value: object, *how: object
    ) -> str:
        run.step(_CALL_STEPS)
        if isinstance(value, str):
            run.handle(len(value))
            value = value.strip()
        elif not isinstance(value, int | float):
            if value is None or isinstance(value, Undefined):
                return ""
            raise TemplateRuntimeError("only a single number or date can be formatted, not a list.")
        return write(self._locale(run, locale), value, *how) if value != "" else ""

    def _locale(self, run: Run, named: object) -> str:
        if isinstance(named, str) and named and named not in run.locales:
            run.step(_LOCALE_STEPS)
            run.locales |= {named}
        for spelling in (named, *map(run.fields.get, LOCALE_FIELDS), self._campaign_locale):
            if spelling and isinstance(spelling, str):
                identifier = known_locale(spelling[:MAX_SPELLING_LENGTH])
                if identifier:
                    return identifier
        raise TemplateRuntimeError(f"{self._campaign_locale!r} is not a locale.")


def _decimals(decimals: object) -> int | None:
    if decimals is None or (type(decimals) is int and 0 <= decimals <= _MAX_DECIMALS):
        return decimals
    raise TemplateRuntimeError(
        f"the number of decimals must be from 0 to {_MAX_DECIMALS}. "
        'A locale is given by name, as in locale="de".'
    )


@lru_cache(maxsize=_CACHED_RESULTS, typed=True)
def _number(
    identifier: str, value: str | float, kind: str, decimals: int | None, code: str | None = None
) -> str:
    text = format(decimal.Decimal(str(value)), "f") if type(value) is float else str(value)
    if not _NUMBER.fullmatch(text):
        raise TemplateRuntimeError(f"|{kind} needs a number such as 1234.5, not {value!r:.80}.")
    locale = load_locale(identifier)
    if code is not None:
        pattern = locale.currency_formats["standard"]
        digits = _currency_decimals(code)
        decimals = digits if decimals is None else decimals
    else:
        pattern = (locale.percent_formats if kind == "percent" else locale.decimal_formats)[None]
    pattern = copy.copy(pattern)
    pattern.frac_prec = (0, 3) if decimals is None else (decimals, decimals)
    with decimal.localcontext(_ROUNDING):
        number = decimal.Decimal(text)
        if not number.scaleb(pattern.scale + pattern.frac_prec[1]).to_integral_value():
            number = abs(number)  # Never "-0.00".
        return str(pattern.apply(number, locale, currency=code, currency_digits=False))


@lru_cache(maxsize=512)
def _currency_decimals(code: str) -> int:
    from babel.numbers import get_currency_precision, is_currency

    if not is_currency(code):
        wrong = f", not {code!r:.80}" if code else ""
        raise TemplateRuntimeError(f'|currency needs a code, as in currency("EUR"){wrong}.')
    return get_currency_precision(code)


@lru_cache(maxsize=_CACHED_RESULTS, typed=True)
def _date(identifier: str, value: str | float, style: str) -> str:
    from babel.dates import format_date, format_datetime

    iso = _ISO_DATE.fullmatch(str(value))
    try:
        moment = datetime.fromisoformat(iso[0] if iso else "")
    except ValueError:
        message = f"|date needs a date such as 2026-03-14, not {value!r:.80}."
        raise TemplateRuntimeError(message) from None
    if style in _STYLES:
        return format_date(moment, style, load_locale(identifier))
    _check_pattern(style, has_time=bool(iso and iso[1]))
    return format_datetime(moment, style, locale=load_locale(identifier))


def _check_pattern(pattern: str, *, has_time: bool) -> None:
    """Refuses the patterns of other tools, which would give a wrong date without complaint."""
    letters = set(re.findall("[A-Za-z]", _QUOTED.sub("", pattern)))
    if re.search("%-?[A-Za-z]", pattern):
        complaint = f'is written for strftime. Write date("{_from_strftime(pattern)}").'
    elif not letters or letters - _DATE_LETTERS - _TIME_LETTERS:
        complaint = (
            'is neither short, medium, long, full nor a pattern such as "d MMMM y". '
            "Words in a pattern go in 'single quotes'."
        )
    elif ("Y" in letters and "w" not in letters) or ("D" in letters and letters & {"M", "L"}):
        mended = pattern.replace("Y", "y").replace("D", "d")
        complaint = f'has Y, the year of the week, or D, the day of the year. Write "{mended}".'
    elif letters & _TIME_LETTERS and not has_time:
        complaint = "asks for a time of day, and this date has none. The month is M, not m."
    else:
        return
    raise TemplateRuntimeError(f'"{pattern}" {complaint}')


def _from_strftime(pattern: str) -> str:
    def translate(piece: re.Match[str]) -> str:
        return _STRFTIME.get(piece[0], "…") if piece[0][0] == "%" else f"'{piece[0]}'"

    return re.sub("%-?[A-Za-z]|[A-Za-z]+", translate, pattern)

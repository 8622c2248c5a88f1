"""The spellings of numbers, dates and booleans. Each reader raises ValueError for any other."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache, partial

from recipients.fields import BOOLEANS, FieldType
from recipients.importing.options import DateOrder, DecimalMark

_NUMBERS = {
    mark: re.compile(
        rf"([-−]?)(0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+)"
        rf"(?:[{mark}]([0-9]+))?([eE][-+][0-9]{{1,3}})?"
    )
    for mark, thousands in (".,", ",.")
}
# Most numbers, and they take a quarter of the time.
_SIMPLE_NUMBERS = {
    mark: re.compile(rf"(?:0|[1-9][0-9]{{0,8}})([{mark}][0-9]{{0,5}}[1-9])?") for mark in ".,"
}
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
_DATE = re.compile(
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    r"(?P<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?,?[-/. ] ?(?P<c>[0-9]{1,4})"
    r"(?P<time>,?[ t][0-9]{1,2}:[0-9]{2}[0-9:.]*(?: ?[ap]m)?(?: ?(?:z|utc|[-+][0-9:]{2,5})){0,2})?"
)


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to read a whole column."""

    type: FieldType
    convention: DateOrder | DecimalMark | None
    read: Callable[[str], object]


def is_doubtful(kind: FieldType, text: str) -> bool:
    """Whether a value that can be read as this type would lose something by it, or is a code."""
    if kind is FieldType.NUMBER:
        return len(text) > 8 and (text.isdigit() or (text.count(" ") > 1 and "," not in text))
    if kind is FieldType.DATE and (parts := _DATE.fullmatch(text.lower())):
        has_year = (parts["a"].isdigit() and len(parts["a"]) == 4) or len(parts["c"]) == 4
        return not has_year or bool(re.search("[1-9]", parts["time"] or ""))
    return False


def _boolean(text: str) -> bool:
    if text.lower() not in BOOLEANS:
        raise ValueError(text)
    return BOOLEANS[text.lower()]


def _number(mark: str, text: str) -> float:
    if simple := _SIMPLE_NUMBERS[mark].fullmatch(text):
        return float(text.replace(",", ".")) if simple[1] else int(text)
    if not (parts := len(text) < 50 and _NUMBERS[mark].fullmatch(text)):
        raise ValueError(text)
    sign, whole, fraction, exponent = parts.groups("")
    whole = whole if whole.isdigit() else re.sub("[^0-9]", "", whole)
    plain = f"{sign and '-'}{whole}.{fraction}{exponent}"
    number = float(plain)
    if (exponent or len(plain) > 15) and Decimal(repr(number)) != Decimal(plain):
        raise ValueError(text)  # It has more digits than can be kept.
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


@lru_cache(maxsize=2**16)  # Days repeat, in any list that is long enough to matter.
def _date(order: DateOrder, text: str) -> str:
    if not (parts := _DATE.fullmatch(text.lower())):
        raise ValueError(text)
    a, b, c = parts.group("a", "b", "c")
    if a.isdigit() and len(a) == 4:
        year, month, day = a, b, c
    elif a.isalpha() or (order is DateOrder.MONTH_FIRST and b.isdigit() and parts["mark"] != "."):
        year, month, day = c, a, b  # Nobody who writes the month first uses points.
    else:
        year, month, day = c, b, a
    if len(year) not in (2, 4):
        raise ValueError(text)
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # As POSIX has it
    return date(century + int(year), _MONTH_NUMBERS.get(month) or int(month), int(day)).isoformat()


def _day_number(text: str) -> str:
    """What a spreadsheet shows of a date whose format is lost. Five digits reach from 1927 to 2173."""
    if len(text) != 5 or not text.isdigit() or not text.isascii() or text[0] == "0":
        raise ValueError(text)
    return (date(1899, 12, 30) + timedelta(int(text))).isoformat()


DAY_NUMBERS = Reading(FieldType.DATE, None, _day_number)
TEXT = Reading(FieldType.TEXT, None, str)
READINGS = (
    Reading(FieldType.BOOLEAN, None, _boolean),
    Reading(FieldType.NUMBER, DecimalMark.POINT, partial(_number, ".")),
    Reading(FieldType.NUMBER, DecimalMark.COMMA, partial(_number, ",")),
    *(Reading(FieldType.DATE, order, partial(_date, order)) for order in DateOrder),
    DAY_NUMBERS,
)

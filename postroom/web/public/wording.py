"""The readers' languages. Each is one file in `languages/`, and English fills its gaps."""

import re
import tomllib
from pathlib import Path

_ENGLISH = "en"
_RANGE = re.compile(r"\s*([\w-]+)\s*(?:;\s*q=([01](?:\.\d*)?))?\s*")  # RFC 9110 §12.5.4

_FILES = {
    path.stem.lower(): tomllib.loads(path.read_text("utf-8"))
    for path in (Path(__file__).parent / "languages").glob("*.toml")
}
WORDS: dict[str, dict[str, str]] = {code: _FILES[_ENGLISH] | own for code, own in _FILES.items()}


def language_among(*wishes: str | None) -> str:
    """The first that we have. "de-AT" and "de_AT" are content with "de"."""
    for wish in filter(None, wishes):
        code = wish.lower().replace("_", "-")
        for each in (code, code.partition("-")[0]):
            if each in WORDS:
                return each
    return _ENGLISH


def accepted(header: str) -> list[str]:
    """The languages of an Accept-Language, the most wanted first."""
    ranges = filter(None, map(_RANGE.fullmatch, header[:500].split(",")))
    weighted = [(float(each[2] or 1), each[1]) for each in ranges]
    return [code for weight, code in sorted(weighted, key=lambda each: -each[0]) if weight]

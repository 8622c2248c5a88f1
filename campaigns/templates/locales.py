"""Finds the locale that a person means. Babel takes a while to load, so it waits until needed."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from recipients.errors import InputError

if TYPE_CHECKING:
    from babel import Locale

DEFAULT_LOCALE = "en"
MAX_SPELLING_LENGTH = 60

# "de", "zh-Hant-TW" or "de_DE.UTF-8". Of a browser's "de-DE,de;q=0.9", the first counts.
_CODE = re.compile(r"([a-z]{2,3})((?:[-_][a-z0-9]{2,8})*)(?:[.@,;].*)?")
# Babel knows these too, but only by loading every locale.
_OWN_NAMES = {
    "bahasa indonesia": "id", "català": "ca", "čeština": "cs", "dansk": "da", "deutsch": "de",
    "español": "es", "espanol": "es", "français": "fr", "francais": "fr", "hrvatski": "hr",
    "italiano": "it", "magyar": "hu", "nederlands": "nl", "norsk": "nb", "polski": "pl",
    "português": "pt", "portugues": "pt", "română": "ro", "slovenčina": "sk", "suomi": "fi",
    "svenska": "sv", "tiếng việt": "vi", "türkçe": "tr", "ελληνικά": "el", "български": "bg",
    "русский": "ru", "українська": "uk", "עברית": "he", "العربية": "ar", "हिन्दी": "hi",
    "ไทย": "th", "中文": "zh", "日本語": "ja", "한국어": "ko",
}  # fmt: skip


def check_locale(text: str) -> None:
    if text != DEFAULT_LOCALE and not known_locale(text[:MAX_SPELLING_LENGTH]):
        raise InputError(
            f'{text[:MAX_SPELLING_LENGTH]!r} is not a locale. Write one such as "de" or "pt-BR".'
        )


@lru_cache(maxsize=1024)
def known_locale(spelling: str) -> str | None:
    """The locale's identifier. An unknown region gives its language alone."""
    from babel import Locale, UnknownLocaleError

    spelling = spelling.strip().lower()
    code = _CODE.fullmatch(_OWN_NAMES.get(spelling, spelling))
    if not code and spelling:
        code = _CODE.fullmatch(_english_names().get(spelling, ""))
    if not code or code[1] == "und":
        return None
    for identifier in (code[1] + code[2].replace("-", "_"), code[1]):
        try:
            return str(Locale.parse(identifier))
        except (UnknownLocaleError, ValueError):
            continue
    return None


@lru_cache(maxsize=1024)
def load_locale(identifier: str) -> "Locale":
    from babel import Locale

    return Locale.parse(identifier)


@cache
def _english_names() -> dict[str, str]:
    return {name.lower(): code.lower() for code, name in load_locale("en").languages.items()}

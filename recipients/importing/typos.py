"""Notices domains that are one slip away from a large provider's. Nothing is changed for it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from string import ascii_lowercase

# Short names such as aol and gmx are one letter away from too many real domains.
_PROVIDERS = {
    "gmail": "com",
    "googlemail": "com",
    "hotmail": "com co.uk de fr it es",
    "outlook": "com de fr",
    "yahoo": "com co.uk de fr",
    "icloud": "com",
    "protonmail": "com",
    "comcast": "net",
    "t-online": "de",
}
_WRONG_ENDINGS = {"com": "con cmo ocm vom xom comm cpm cim co cm om", "net": "ner nte", "de": "dee"}
_REAL = {"mail.com", "email.com", "ymail.com", "cloud.com", "online.de"}


@dataclass
class Typo:
    domain: str
    suggestion: str
    first: str
    """Where it was first seen."""
    count: int = 0


def note_typos(found: dict[str, Typo], keys: Sequence[str], where: Callable[[int], str]) -> None:
    domains = [key[key.rindex("@") + 1 :] for key in keys]
    slips = _slips()
    for domain, count in Counter(filter(slips.__contains__, domains)).items():
        if domain not in found:
            found[domain] = Typo(domain, slips[domain], where(domains.index(domain)))
        found[domain].count += count


@cache
def _slips() -> dict[str, str]:
    slips: dict[str, str] = {}
    for name, endings in _PROVIDERS.items():
        for ending in endings.split():
            wrong = [f"{each}.{ending}" for each in _misspellings(name)]
            wrong += [f"{name}.{each}" for each in _WRONG_ENDINGS.get(ending, "").split()]
            slips |= dict.fromkeys(set(wrong) - _REAL - {f"{name}.{ending}"}, f"{name}.{ending}")
    return slips


def _misspellings(name: str) -> Iterator[str]:
    for at in range(len(name) + 1):
        before, after = name[:at], name[at:]
        yield before + after[1:]
        yield before + after[1:2] + after[:1] + after[2:]
        for letter in ascii_lowercase:
            yield before + letter + after
            yield before + letter + after[1:]

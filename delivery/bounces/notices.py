"""Reads a failure notice that was written for people only, as qmail's, Exim's and many more are.

They share a shape: an opening, then each address that failed with the reason beside or below it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from delivery.bounces.anatomy import Anatomy
from delivery.bounces.findings import Finding
from delivery.bounces.phrases import phrase
from delivery.faults.classifier import classify_report

MAX_RECIPIENTS = 1000
_MAX_NOTICE_CHARACTERS = 20_000
_MAX_PASSAGE_CHARACTERS = 1000
# The look-behind keeps it linear: a match is tried once for each run of such characters.
_ADDRESS = re.compile(
    r"(?<![\w.+=%&'/#$~-])[\w.+=%&'/#$~-]{1,80}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,10}"
)
_QUOTING = "'./"
_ONLY_MARKS = re.compile(r"[\W_]*+")


def addresses_in(text: str) -> list[str]:
    return list(dict.fromkeys(each.lstrip(_QUOTING) for each in _ADDRESS.findall(text)))


def passages_about(addresses: Iterable[str], notice: str) -> defaultdict[str, str]:
    """By address in lower case: what follows each mention of it, until another's."""
    text, wanted = notice[:_MAX_NOTICE_CHARACTERS], {each.lower() for each in addresses}
    mentions = [each for each in _ADDRESS.finditer(text) if _key(each) in wanted]
    passages, end, words = defaultdict[str, str](str), len(text), ""
    for mention in reversed(mentions):
        # Addresses that are listed together share the reason that follows the list.
        if not _ONLY_MARKS.fullmatch(text, mention.end(), end):
            words = text[mention.start() : end]
        passage = words[:_MAX_PASSAGE_CHARACTERS] + passages[_key(mention)]
        passages[_key(mention)], end = passage[:_MAX_PASSAGE_CHARACTERS], mention.start()
    return passages


def _key(found: re.Match[str]) -> str:
    return found[0].lstrip(_QUOTING).lower()


def read_notice(mail: Anatomy, subject: str) -> list[Finding]:
    """Nothing, if there is no sign of a failure in it."""
    text = mail.notice[:_MAX_NOTICE_CHARACTERS]
    delayed = bool(phrase("delay").search(f"{subject}\n{text}"))
    places = _failed_addresses(mail, text)
    if len(places) > 1:
        passages = passages_about(places, text)
        return [
            Finding.of_fault([each], classify_report(passages[each.lower()]), delayed=delayed)
            for each in places
        ]
    declared = addresses_in(mail.headers["x-failed-recipients"])
    named = declared or list(places) or addresses_in(mail.returned["to"])
    passage = text[next(iter(places.values()), 0) :]
    fault = classify_report(passage, context=f"{text}\n{subject}")
    is_failure = (
        declared
        or mail.returned
        or fault.smtp_code
        or phrase("failure_subject").match(subject)
        or phrase("failure_notice").search(text)
    )
    return [Finding.of_fault(named[:1], fault, delayed=delayed)] if is_failure else []


def _failed_addresses(mail: Anatomy, text: str) -> dict[str, int]:
    """Each with the start of the line on which it first stands."""
    ours = [mail.headers["to"], mail.headers["from"], mail.returned["from"]]
    others = set(addresses_in(" ".join([*ours, mail.returned["message-id"]]).lower()))
    declared = set(addresses_in(mail.headers["x-failed-recipients"].lower()))
    leading: dict[str, tuple[str, int]] = {}
    mentioned: dict[str, tuple[str, int]] = {}
    for found in _ADDRESS.finditer(text):
        address = found[0].lstrip(_QUOTING)
        key = _key(found)
        before = text[max(0, found.start() - 100) : found.start()].rpartition("\n")[2]
        if declared and key not in declared:
            continue
        if key in declared or _ONLY_MARKS.fullmatch(before.strip().lstrip("0123456789. ")):
            leading.setdefault(key, (address, found.start() - len(before)))
        elif key not in others and not phrase("not_the_recipient").search(before):
            mentioned.setdefault(key, (address, found.start() - len(before)))
    listed = [place for key, place in leading.items() if key in declared or key not in others]
    return dict(listed[:MAX_RECIPIENTS] or [*mentioned.values(), *leading.values()][:1])

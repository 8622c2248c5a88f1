"""Reads a failure notice that was written for people only, as qmail's, Exim's and many more are.

They share a shape: an opening, then each address that failed with the reason beside or below it.
"""

import re

from delivery.bounces.anatomy import Anatomy
from delivery.bounces.findings import Finding
from delivery.bounces.phrases import phrase
from delivery.faults.classifier import classify_report

MAX_RECIPIENTS = 1000
_MAX_NOTICE_CHARACTERS = 20_000
# The look-behind keeps it linear: a match is tried once for each run of such characters.
_ADDRESS = re.compile(
    r"(?<![\w.+=%&'/#$~-])[\w.+=%&'/#$~-]{1,80}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,10}"
)
_ONLY_MARKS = re.compile(r"[\W_]*+")


def addresses_in(text: str) -> list[str]:
    return list(dict.fromkeys(each.lstrip("'./") for each in _ADDRESS.findall(text)))


def read_notice(mail: Anatomy, subject: str) -> list[Finding]:
    """Nothing, if there is no sign of a failure in it."""
    text = mail.notice[:_MAX_NOTICE_CHARACTERS]
    delayed = bool(phrase("delay").search(f"{subject}\n{text}"))
    places = _failed_addresses(mail, text)
    if len(places) > 1:
        starts = list(places.values())
        passages = [text[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
        # Addresses that are listed together share the reason that follows the list.
        for number in reversed(range(len(passages) - 1)):
            if _ONLY_MARKS.fullmatch(_ADDRESS.sub("", passages[number])):
                passages[number] = passages[number + 1]
        return [
            Finding.of_fault([address], classify_report(passage), delayed=delayed)
            for address, passage in zip(places, passages, strict=True)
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
        address = found[0].lstrip("'./")
        key = address.lower()
        before = text[max(0, found.start() - 100) : found.start()].rpartition("\n")[2]
        if declared and key not in declared:
            continue
        if key in declared or _ONLY_MARKS.fullmatch(before.strip().lstrip("0123456789. ")):
            leading.setdefault(key, (address, found.start() - len(before)))
        elif key not in others and not phrase("not_the_recipient").search(before):
            mentioned.setdefault(key, (address, found.start() - len(before)))
    listed = [place for key, place in leading.items() if key in declared or key not in others]
    return dict(listed[:MAX_RECIPIENTS] or [*mentioned.values(), *leading.values()][:1])

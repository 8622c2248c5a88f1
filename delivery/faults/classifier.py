"""Names the reason for a failure, from its stage, its codes and the server's words.

Codes alone mislead: `550 5.1.1` can be a throttle, and `550 5.7.1` an unknown user. So the words
are read first. They are data, in patterns.toml.
"""

import re
import tomllib
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path

from delivery.smtp.dialogue import Refusal, Stage

MAX_ERROR_CHARACTERS = 2000


class Reason(StrEnum):
    BAD_MAILBOX = "bad-mailbox"
    BAD_DOMAIN = "bad-domain"
    MAILBOX_FULL = "mailbox-full"
    GREYLISTED = "greylisted"
    MESSAGE_TOO_BIG = "message-too-big"
    POLICY_BLOCK = "policy-block"
    THROTTLED = "throttled"
    QUOTA = "quota"
    SENDER_REFUSED = "sender-refused"
    RELAY_FAULT = "relay-fault"
    NO_REPLY = "no-reply"
    UNCONFIRMED = "unconfirmed"
    NEEDS_SMTPUTF8 = "needs-smtputf8"
    TEMPLATE_ERROR = "template-error"
    PAYLOAD_UNREADABLE = "payload-unreadable"
    OTHER = "other"


DEAD_ADDRESS = frozenset({Reason.BAD_MAILBOX, Reason.BAD_DOMAIN})
SLOW_DOWN = frozenset({Reason.THROTTLED, Reason.QUOTA})


@dataclass(frozen=True)
class Fault:
    reason: Reason
    smtp_code: int | None
    enhanced_code: str | None
    error: str
    """The server's own words, or ours if it said none."""

    @classmethod
    def ours(cls, reason: Reason, error: str) -> "Fault":
        return cls(reason, None, None, _printable(error))


# Not part of an IP address or a version number.
_ENHANCED_CODE = re.compile(r"(?<![\d.])[45]\.\d{1,2}\.\d{1,3}(?!\.?\d)")
_CONTINUATION = re.compile(r"(?:^| )[45]\d\d[- ](?:[45]\.\d{1,2}\.\d{1,3} )?")
# An address or link may hold any word, such as spam.fan@example.org.
_NOT_WORDS = re.compile(r"(?<!\S)\S*(?:@|://)\S*")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


def classify(refusal: Refusal) -> Fault:
    error = _printable(refusal.text)
    found = _ENHANCED_CODE.search(error) if refusal.code else None
    enhanced = found[0] if found else None
    return Fault(
        _reason(refusal.stage, refusal.code, enhanced, error), refusal.code, enhanced, error
    )


def _reason(stage: Stage, code: int | None, enhanced: str | None, error: str) -> Reason:
    before_recipient = stage in (Stage.CONNECT, Stage.RESET, Stage.MAIL)
    if code is None:
        if stage is Stage.MESSAGE:
            return Reason.UNCONFIRMED
        return Reason.RELAY_FAULT if before_recipient else Reason.NO_REPLY
    words = _NOT_WORDS.sub("", _CONTINUATION.sub(" ", error)).lower()
    said = _by_words(" ".join([enhanced or "", *words.split()])) or _by_code(code, enhanced)
    if said in SLOW_DOWN:
        return said
    if stage is Stage.MAIL and code != 421 and said is not Reason.RELAY_FAULT:
        return said if said is Reason.MESSAGE_TOO_BIG else Reason.SENDER_REFUSED
    # The relay has not heard of the recipient yet, or is closing down.
    return Reason.RELAY_FAULT if before_recipient or (code, said) == (421, Reason.OTHER) else said


@lru_cache(maxsize=1024)
def _by_words(words: str) -> Reason | None:
    return next((reason for pattern, reason in _patterns()[0] if pattern.search(words)), None)


def _by_code(code: int, enhanced: str | None) -> Reason:
    if code in (530, 535, 538):  # RFC 4954 §6: log in first.
        return Reason.RELAY_FAULT
    if enhanced is None:
        return Reason.OTHER
    _, subject, detail = enhanced.split(".")
    table = _patterns()[1]
    # Greylisting servers use 4.7.x as well, so without a telling word only 5.7.x is a block.
    general = table.get(subject) if code >= 500 else None
    return table.get(f"{subject}.{detail}") or general or Reason.OTHER


@cache
def _patterns() -> tuple[list[tuple[re.Pattern[str], Reason]], dict[str, Reason]]:
    data = tomllib.loads(Path(__file__).with_name("patterns.toml").read_text("utf-8"))
    rules = [(re.compile("|".join(rule["words"])), Reason(rule["reason"])) for rule in data["rule"]]
    return rules, {code: Reason(reason) for code, reason in data["enhanced"].items()}


def _printable(text: str) -> str:
    """Safe to store and to show on a terminal."""
    return _CONTROLS.sub(" ", text[:MAX_ERROR_CHARACTERS])

"""What a file says about consent, in our words and in other tools'.

A status that is not understood is never consent, and of several statuses the strictest holds.
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import TypeAlias

from recipients.consent import Status
from recipients.fields import field_name
from recipients.importing.options import ImportOptions
from recipients.importing.questions import Doubt, QuestionError

Rule: TypeAlias = Callable[[str], Status | None]
"""Reads a cell in snake_case. None: it is not understood."""

_WORDS = {
    word: status
    for status, words in {
        Status.SUBSCRIBED: "subscribed active confirmed enabled opted_in opt_in angemeldet",
        Status.UNCONFIRMED: "unconfirmed pending nonsubscribed non_subscribed not_subscribed "
        "never_subscribed transactional",
        Status.UNSUBSCRIBED: "unsubscribed unsubscribe unsub opted_out opt_out optout cancelled "
        "canceled blocklisted blacklisted disabled suppressed abgemeldet",
        Status.BOUNCED: "bounced bounce hard_bounce hard_bounced cleaned",
        Status.COMPLAINED: "complained complaint spam junk",
    }.items()
    for word in words.split()
}
_UNMISTAKABLE = {"subscribed", "unsubscribed", "opted_out", "bounced", "complained", "blocklisted"}
_STRICTEST_FIRST = (
    *(Status.COMPLAINED, Status.UNSUBSCRIBED, Status.BOUNCED),
    *(None, Status.UNCONFIRMED, Status.SUBSCRIBED),
)
_YES = {"true", "yes", "y", "t", "x", "_1", "ja", "wahr", "oui"}
_NO = {"false", "no", "n", "f", "_0", "nein", "falsch", "non"}
_STATUS_HEADING = re.compile(
    r"((e_?mail|subscription|subscriber|member|contact|consent|newsletter|marketing)_)*status"
    r"|email_marketing_consent"
)
# Substack's `email_disabled` is here. Its `active_subscription` only says who pays.
_OPT_OUT_HEADING = re.compile(
    r"(is_|has_)?(e_?mail_)?(unsubscribed?|opt(ed)?_?out|bl[ao]cklisted|suppressed)"
    r"(_(at|on|date|from_all_email|of_email))?|email_disabled|do_not_(e_?mail|mail|contact)"
)
_BOUNCE_HEADING = re.compile(r"(is_|has_)?(hard_)?bounced(_(at|on|date))?")
_CONSENT_HEADING = re.compile(
    r"(is_)?subscribed|(e_?mail_|marketing_)?(opt(ed)?_?in|consent)|accepts_(email_)?marketing"
)
# Brevo's `_BLOCKLISTED` names the channels that a person has left.
_OTHER_CHANNELS = re.compile(
    r"(_?((sms|whatsapp|push)_(marketing|transactional)|email_transactional))+"
)
_MAILCHIMP_FILES = {"unsub_time": Status.UNSUBSCRIBED, "clean_time": Status.BOUNCED}
_OPT_OUT_FILE = re.compile(r"unsubscribe|bounce[ds]|opt(ed)?_?out|bl[ao]cklist|suppress")
_TOOLS = {
    "listmonk": [{"uuid", "status", third} for third in ("attributes", "attribs", "lists")],
    "Mailchimp": [{"optin_time"}, {"confirm_time"}, {"unsub_time"}, {"clean_time"}],
    "Substack": [{"email_disabled"}],
    "Brevo": [{"email_blacklisted"}, {"blocklisted"}],
}


def tool_of(names: Collection[str]) -> str | None:
    found = (tool for tool, marks in _TOOLS.items() if any(each <= set(names) for each in marks))
    return next(found, None)


def rule_for(name: str, words: Collection[str]) -> Rule | None:
    """How to read a column with this name and these first values, if it is about consent."""
    if _STATUS_HEADING.fullmatch(name):
        return _WORDS.get
    if _OPT_OUT_HEADING.fullmatch(name):
        return partial(_bar, Status.UNSUBSCRIBED)
    if _BOUNCE_HEADING.fullmatch(name):
        return partial(_bar, Status.BOUNCED)
    # "Subscribed" also heads columns of dates.
    if _CONSENT_HEADING.fullmatch(name) and any(map(read_consent, words)):
        return read_consent
    return None


def marks_the_file(name: str) -> bool:
    return name in _MAILCHIMP_FILES


def look_like_statuses(words: Collection[str]) -> bool:
    return not _UNMISTAKABLE.isdisjoint(words) and 2 * len(_WORDS.keys() & words) > len(words)


def read_consent(word: str) -> Status | None:
    if word in _YES:
        return Status.SUBSCRIBED
    return Status.UNCONFIRMED if word in _NO else _WORDS.get(word)


def strictest(statuses: Iterable[Status | None]) -> Status | None:
    return min(statuses, key=_STRICTEST_FIRST.index)


def status_of_file(
    file_name: str,
    tool: str | None,
    names: Collection[str],
    has_status_column: bool,
    options: ImportOptions,
) -> Status:
    """What holds for every row, unless the row says something stricter."""
    marked = [status for name, status in _MAILCHIMP_FILES.items() if name in names]
    if stated := options.status or next(iter(marked), None):
        return stated
    title = field_name(file_name)
    if tool == "Mailchimp" and re.search("non_?subscribed", title):
        return Status.UNCONFIRMED
    if options.assume_subscribed:
        return Status.SUBSCRIBED
    if tool == "listmonk" and not options.unsubscribed:
        raise QuestionError(
            Doubt.LISTMONK,
            f'{file_name} is a listmonk export, in which "enabled" includes people who have left a list.',
            'In listmonk, filter the list\'s subscribers by "unsubscribed", export those too, '
            "and add --unsubscribed FILE. If nobody has left, add --assume-subscribed.",
        )
    if _OPT_OUT_FILE.search(title) and not has_status_column:
        raise QuestionError(
            Doubt.OPT_OUT_FILE,
            f"By its name, {file_name} holds people who are not to be mailed, but no column says so.",
            "Import it on its own with --status unsubscribed or --status bounced. If they may be "
            "mailed, add --assume-subscribed.",
        )
    return Status.SUBSCRIBED


def _bar(status: Status, word: str) -> Status | None:
    if not word or word in _NO or _OTHER_CHANNELS.fullmatch(word):
        return Status.SUBSCRIBED
    if word in _YES or "email_marketing" in word or re.search(r"(19|20)\d\d", word):
        return status
    # Under such a heading, "active" may well mean that the opt-out is.
    stated = _WORDS.get(word)
    return None if stated is Status.SUBSCRIBED and word != "subscribed" else stated

"""E-mail addresses: which are accepted, and when two spellings are the same person.

An accepted address holds no space, control character, quote or angle bracket, so it is safe
as it stands in a header and in an SMTP command.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from recipients.errors import InputError

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_ASCII_LOCAL_PART = re.compile(rf"{_ATOM}(?:\.{_ATOM})*")
# A domain with nothing that email-validator would change or refuse, such as an RFC 6761 name.
_PLAIN_DOMAIN = re.compile(
    r"(?!.*--)(?:[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?\.){1,3}(?!arpa|invalid|local|onion)[a-z]{2,24}"
)
# RFC 5321 §4.5.3.1
_MAX_LOCAL_PART_BYTES = 64
_MAX_ADDRESS_BYTES = 254


class Address(NamedTuple):
    email: str
    """For showing and for sending: the local part keeps its case."""
    key: str
    """For comparing: lower case, with an ASCII domain."""


def parse_address(text: str) -> Address:
    local, at, domain = text.strip().rpartition("@")
    try:
        if not at:
            raise ValueError("It has no @ sign.")
        # email-validator takes 25 µs, so it sees only unusual domains and local parts.
        if not _ASCII_LOCAL_PART.fullmatch(local):
            local = _validate(local, "example.com")[0]
        domain, ascii_domain = _domain_forms(domain)
        size = len(local.encode())
        if size > _MAX_LOCAL_PART_BYTES or size + 1 + len(ascii_domain) > _MAX_ADDRESS_BYTES:
            raise ValueError("It is too long.")
        if "=?" in local:
            # Some servers and mail programs decode RFC 2047 even here, into another address.
            raise ValueError('It holds "=?", which mail programs take for an encoded word.')
    except ValueError as error:
        raise InputError(f"{text[:300]!r} is not an e-mail address. {error}") from None
    return Address(f"{local}@{domain}", f"{local.lower()}@{ascii_domain}")


def wire_form(email: str) -> str:
    """The address as SMTP and headers carry it. Only a non-ASCII local part needs SMTPUTF8."""
    if email.isascii():
        return email
    local, _, domain = email.rpartition("@")
    return f"{local}@{_domain_forms(domain)[1]}"


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def domain_key(domain: str) -> str:
    """A domain as it stands in an address's key."""
    try:
        return _domain_forms(domain.strip().removeprefix("@"))[1]
    except ValueError:
        raise InputError(f"{domain[:300]!r} is not a domain.") from None


@lru_cache(maxsize=50_000)
def _domain_forms(domain: str) -> tuple[str, str]:
    if _PLAIN_DOMAIN.fullmatch(domain):
        return domain, domain
    return _validate("a", domain)[1:]


def _validate(local: str, domain: str) -> tuple[str, str, str]:
    from email_validator import validate_email  # 30 ms that most sending runs never need

    valid = validate_email(f"{local}@{domain}", check_deliverability=False, test_environment=True)
    return valid.local_part, valid.domain, valid.ascii_domain

"""What all sections of the settings are made of."""

import ipaddress
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr

from campaigns.mime.headers import parse_mailbox
from recipients.validation import with_input_errors


def _require_https(url: SecretStr) -> SecretStr:
    parts = urlsplit(url.get_secret_value())
    if parts.scheme != "https" or not parts.hostname or parts.port == 0:  # A bad port raises.
        raise ValueError("give an address that begins with https://")
    return url


Days = Annotated[float, Field(ge=0, le=36_500)]
Host = Annotated[str, Field(pattern=r"^[^\s/@]+$")]
Port = Annotated[int, Field(ge=1, le=65535)]
Timeout = Annotated[float, Field(gt=0, le=600)]
HttpsUrl = Annotated[SecretStr, AfterValidator(_require_https)]
MailboxText = Annotated[str, AfterValidator(with_input_errors(parse_mailbox))]
Token = Annotated[SecretStr, Field(min_length=16)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def as_list(value: object) -> object:
    """Lets one value stand where several may."""
    return value if isinstance(value, list | tuple) else [value]

"""The settings that delivery works by."""

import base64
import ipaddress
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    field_validator,
    model_validator,
)

from campaigns.mime.headers import parse_mailbox
from recipients.errors import InputError
from recipients.validation import with_input_errors


def _require_https(url: SecretStr) -> SecretStr:
    parts = urlsplit(url.get_secret_value())
    if parts.scheme != "https" or not parts.hostname:
        raise ValueError("give an address that begins with https://")
    return url


Days = Annotated[float, Field(ge=0, le=36_500)]
HttpsUrl = Annotated[SecretStr, AfterValidator(_require_https)]
MailboxText = Annotated[str, AfterValidator(with_input_errors(parse_mailbox))]
Token = Annotated[SecretStr, Field(min_length=16)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Security(StrEnum):
    STARTTLS = "starttls"
    TLS = "tls"
    NONE = "none"


class RelaySettings(Section):
    host: Annotated[str, Field(pattern=r"^[^\s/@]+$")]
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    connections: Annotated[int, Field(ge=1, le=500)] = 10
    security: Security | None = None
    username: str | None = None
    password: SecretStr | None = None
    timeout_seconds: Annotated[float, Field(gt=0, le=600)] = 60

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        if self.username and self.chosen_security is Security.NONE and not is_loopback(self.host):
            raise ValueError('security = "none" would send the password in the clear')
        return self

    @property
    def chosen_security(self) -> Security:
        if self.security:
            return self.security
        if self.port == 465:
            return Security.TLS
        return Security.NONE if is_loopback(self.host) else Security.STARTTLS

    @property
    def chosen_port(self) -> int:
        usual = {Security.TLS: 465, Security.STARTTLS: 587, Security.NONE: 25}
        return self.port or usual[self.chosen_security]


class RetryPolicy(Section):
    max_attempts: Annotated[int, Field(ge=1, le=1000)] = 20
    waits_minutes: Annotated[
        tuple[Annotated[float, Field(gt=0, le=10_080)], ...], Field(min_length=1)
    ] = (1, 5, 15, 60, 240)

    def wait_after(self, attempts: int) -> timedelta:
        return timedelta(minutes=self.waits_minutes[min(attempts, len(self.waits_minutes)) - 1])


class QueueSettings(RetryPolicy):
    enable_email_correction: bool = False
    keep_sent_days: Days = 7
    keep_failed_days: Days = 30
    keep_failed_with_attachments_days: Days = 14
    keep_queued_days: Days | None = None


class Mode(StrEnum):
    SEND_FIRST = "send-first"
    QUEUED = "queued"
    DIRECT = "direct"


class SingleMailSettings(RetryPolicy):
    mode: Mode = Mode.SEND_FIRST
    archive: bool = False


class AlertSettings(Section):
    ops_email: MailboxText | None = None
    sender: Annotated[MailboxText | None, Field(alias="from")] = None
    webhook_url: HttpsUrl | None = None
    threshold_minutes: Annotated[float, Field(ge=0, le=525_600)] = 60
    notify_on_recovery: bool = False


class EventSettings(Section):
    url: HttpsUrl
    secret: Token

    @model_validator(mode="after")
    def _check_secret(self) -> Self:
        _ = self.key
        return self

    @property
    def key(self) -> bytes:
        """Standard Webhooks writes a key as "whsec_" and base64. Any other text is the key itself."""
        secret = self.secret.get_secret_value()
        if secret.startswith("whsec_"):
            return base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        return secret.encode()


class MetricsSettings(Section):
    file: Path = Path("metrics.prom")
    token: Token | None = None


class DeliverySettings(Section):
    public_url: str | None = None
    relays: dict[str, RelaySettings] = {}
    queue: QueueSettings = QueueSettings()
    single_mails: SingleMailSettings = SingleMailSettings()
    alerts: AlertSettings = AlertSettings()
    events: EventSettings | None = None
    metrics: MetricsSettings = MetricsSettings()

    _home: Path = PrivateAttr()

    def in_home(self, home: Path) -> Self:
        self._home = home
        return self

    @property
    def home(self) -> Path:
        """What relative paths start from."""
        return self._home

    @property
    def metrics_path(self) -> Path:
        return self.home / self.metrics.file

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        plain = url.isascii() and url.isprintable() and not set(url) & set(" <>\"'?#@")
        if parts.scheme not in ("http", "https") or not parts.hostname or not plain:
            raise ValueError('give an address such as "https://news.example.com", in ASCII')
        if len(url) > 200:
            raise ValueError("it is longer than 200 characters")
        return url.rstrip("/")

    def require_public_url(self) -> str:
        if self.public_url is None:
            raise InputError(
                "Campaigns need public_url for their unsubscribe links. Set it in postroom.toml "
                "to the address at which readers reach `postroom serve`."
            )
        return self.public_url


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

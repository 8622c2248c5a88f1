"""The settings that delivery works by."""

import ipaddress
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

from recipients.errors import InputError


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


class DeliverySettings(Section):
    public_url: str | None = None
    relays: dict[str, RelaySettings] = {}
    queue: RetryPolicy = RetryPolicy()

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

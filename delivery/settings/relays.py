"""[relays.NAME]"""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import (
    Field,
    SecretStr,
    model_validator,
)

from delivery.settings.base import Section, is_loopback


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

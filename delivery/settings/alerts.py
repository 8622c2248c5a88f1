"""[alerts], [events] and [metrics]"""

import base64
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from delivery.settings.base import HttpsUrl, MailboxText, Section, Token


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

"""The settings that delivery works by. Each module has a section or a few."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, field_validator

from delivery.settings.alerts import AlertSettings, EventSettings, MetricsSettings
from delivery.settings.base import Section
from delivery.settings.bounces import BounceSettings
from delivery.settings.queue import QueueSettings, SingleMailSettings
from delivery.settings.relays import RelaySettings
from recipients.errors import InputError


class DeliverySettings(Section):
    public_url: str | None = None
    relays: dict[str, RelaySettings] = Field(default_factory=dict)
    queue: QueueSettings = QueueSettings()
    single_mails: SingleMailSettings = SingleMailSettings()
    bounces: BounceSettings = BounceSettings()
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

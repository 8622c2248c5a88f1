"""The settings that delivery works by. Each module has a section or a few."""

from functools import cached_property
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, field_validator

from delivery.providers import OTHER, PROVIDER_OF_DOMAIN
from delivery.settings.alerts import AlertSettings, EventSettings, MetricsSettings
from delivery.settings.base import Section
from delivery.settings.bounces import BounceSettings
from delivery.settings.dkim import DomainKeys
from delivery.settings.pacing import AutoPauseSettings, ProviderSettings
from delivery.settings.queue import QueueSettings, SingleMailSettings
from delivery.settings.relays import RelaySettings
from recipients.addresses import domain_key, domain_of
from recipients.errors import InputError, did_you_mean
from recipients.validation import validating


class DeliverySettings(Section):
    public_url: str | None = None
    relays: dict[str, RelaySettings] = Field(default_factory=dict)
    providers: dict[str, ProviderSettings] = Field(default_factory=dict)
    dkim: dict[str, DomainKeys] = Field(default_factory=dict)
    auto_pause: AutoPauseSettings = AutoPauseSettings()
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

    @cached_property
    def provider_of_domain(self) -> dict[str, str]:
        named = {name: name for name in self.providers if "." in name}
        listed = {
            domain_key(d): name for name, each in self.providers.items() for d in each.domains
        }
        return PROVIDER_OF_DOMAIN | named | listed

    def provider_of(self, address: str) -> str:
        return self.provider_of_domain.get(domain_of(address), OTHER)

    def require_relay(self, name: str | None) -> None:
        if name is not None and name not in self.relays:
            raise InputError(f'No relay "{name}" is configured.{did_you_mean(name, self.relays)}')

    @field_validator("providers")
    @classmethod
    def _name_providers(cls, given: dict[str, ProviderSettings]) -> dict[str, ProviderSettings]:
        """A large provider may be named by any of its domains."""
        known = {OTHER, *PROVIDER_OF_DOMAIN.values()}
        named: dict[str, ProviderSettings] = {}
        for written, settings in given.items():
            name = _domain(written) if "." in written else written.lower()
            name = PROVIDER_OF_DOMAIN.get(name, name)
            if name in named:
                raise ValueError(f'"{written}" is {name}, which is there already')
            if not (name in known or "." in name or settings.domains):
                raise ValueError(
                    f'"{written}" needs its domains. Known without are {", ".join(sorted(known))}'
                )
            named[name] = settings
        return named

    @field_validator("dkim")
    @classmethod
    def _name_domains(cls, given: dict[str, DomainKeys]) -> dict[str, DomainKeys]:
        return {_domain(domain): keys for domain, keys in given.items()}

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


def _domain(written: str) -> str:
    with validating():
        return domain_key(written)

"""Reads the settings: `postroom.toml` in the home folder, overridden by `POSTROOM_*` variables."""

import json
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic.fields import FieldInfo
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from campaigns.templates.locales import DEFAULT_LOCALE, check_locale
from campaigns.zones import ZoneName
from delivery.settings import DeliverySettings
from delivery.settings.base import MailboxText, Section, as_list
from recipients.errors import InputError, did_you_mean
from recipients.validation import explain, with_input_errors

SETTINGS_FILE = "postroom.toml"
HOME_VARIABLE = "POSTROOM_HOME"
PREFIX = "POSTROOM_"


class WebSettings(Section):
    trusted_proxies: Annotated[list[IPvAnyNetwork], BeforeValidator(as_list)] = Field(
        default=["127.0.0.0/8", "::1"], validate_default=True
    )
    session_idle_hours: Annotated[float, Field(gt=0, le=8760)] = 12
    session_days: Annotated[float, Field(gt=0, le=365)] = 14


class PageSettings(Section):
    name: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    logo: str | None = None
    language: Annotated[str, AfterValidator(with_input_errors(check_locale))] = DEFAULT_LOCALE


class SignUpSettings(Section):
    sender: Annotated[MailboxText | None, Field(alias="from")] = None
    ask_name: bool = True
    per_client_per_hour: Annotated[int, Field(ge=1, le=1_000_000)] = 20


class _Variables(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: FieldInfo, value: Any) -> Any:
        """A list or a section is JSON. Anything else is one value, for its setting to judge."""
        with suppress(ValueError):
            if isinstance(decoded := json.loads(value), list | dict):
                return decoded
        return value


class Settings(DeliverySettings, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True
    )

    database_url: SecretStr | None = None
    timezone: ZoneName | None = None
    web: WebSettings = WebSettings()
    pages: PageSettings = PageSettings()
    sign_up: SignUpSettings = SignUpSettings()

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            if url is not None and not conninfo_to_dict(url.get_secret_value()):
                raise ValueError("it is empty. Leave it out to use the embedded PostgreSQL")
        except psycopg.ProgrammingError:  # Its words would quote the password.
            raise ValueError('give a URL such as "postgresql://user:password@host/name"') from None
        return url

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return _Variables(settings_cls), init_settings


def load_settings(home: Path) -> Settings:
    path = home / SETTINGS_FILE
    _refuse_unknown_variables()
    try:
        return Settings(**_read(path)).in_home(home)
    except ValidationError as error:
        problem = explain(error, Settings)
    except SettingsError as error:
        problem = str(error)
    raise InputError(f"In {path} or a {PREFIX}* variable: {problem}")


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def _refuse_unknown_variables() -> None:
    """pydantic-settings passes over them, and a mistyped database_url must not go unnoticed."""
    known = [HOME_VARIABLE, *(PREFIX + name.upper() for name in Settings.model_fields)]
    for variable in os.environ:
        name = variable.upper().partition("__")[0]
        if name.startswith(PREFIX) and name not in known:
            raise InputError(f"{variable} is not a known setting.{did_you_mean(name, known)}")

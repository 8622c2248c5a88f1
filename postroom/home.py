"""The home folder, and what follows from it: the settings and the database."""

import os
from functools import cached_property
from pathlib import Path

import platformdirs
import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from postroom.database.embedded import EmbeddedServer
from postroom.database.migrations import migrate
from postroom.settings import HOME_VARIABLE, SETTINGS_FILE, Settings, load_settings
from recipients.database import Database
from recipients.errors import InputError

# A database that has vanished is given up on within about two minutes.
_CONNECTION_DEFAULTS = {
    "application_name": "postroom",
    "client_encoding": "UTF8",
    "connect_timeout": "15",
    "keepalives_idle": "60",
    "keepalives_interval": "10",
    "keepalives_count": "6",
    "tcp_user_timeout": "120000",
}


class Home:
    def __init__(self, chosen: Path | None = None) -> None:
        path = chosen or os.environ.get(HOME_VARIABLE) or _default_path()
        self.path = Path(path).expanduser().absolute()
        self.embedded = EmbeddedServer(self.path / "postgresql")

    @cached_property
    def settings(self) -> Settings:
        self.create()
        return load_settings(self.path)

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {self.path} as the home: {error.strerror}.") from None

    def sending_settings(self) -> Settings:
        """Refuses a home with no relay, so that a scheduler under the wrong user cannot succeed."""
        if not self.settings.relays:
            raise InputError(
                f"No relay is configured in the home {self.path}. Add [relays.main] to its "
                f"{SETTINGS_FILE}, or choose another home with --home or {HOME_VARIABLE}."
            )
        return self.settings

    def conninfo(self) -> str:
        """Starts the embedded server if that is the one to use."""
        url = self.settings.database_url
        given = conninfo_to_dict(url.get_secret_value() if url else self.embedded.start())
        return make_conninfo("", **{**_CONNECTION_DEFAULTS, **given})

    def connect(self) -> Database:
        db = psycopg.connect(self.conninfo(), autocommit=True)
        try:
            migrate(db)
        except BaseException:
            db.close()
            raise
        return db


def _default_path() -> Path:
    if os.geteuid() == 0:
        return Path("/var/lib/postroom")
    return platformdirs.user_data_path("postroom")

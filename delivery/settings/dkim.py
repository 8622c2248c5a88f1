"""[dkim."DOMAIN"]"""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from delivery.settings.base import Section, as_list

SELECTOR_PATTERN = r"^[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*$"


class KeySettings(Section):
    selector: Annotated[str, Field(pattern=SELECTOR_PATTERN)]
    key_file: Path


DomainKeys = Annotated[tuple[KeySettings, ...], BeforeValidator(as_list)]

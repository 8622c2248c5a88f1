"""The wording by which a returned mail's form is known. It is data, in phrases.toml."""

import re
import tomllib
from functools import cache
from pathlib import Path


@cache
def phrase(name: str) -> re.Pattern[str]:
    entry = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[name]
    pattern = f"{entry.get('after', '')}(?:{'|'.join(entry['words'])})"
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)

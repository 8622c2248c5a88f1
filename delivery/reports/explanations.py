"""A failure in plain words, with what to do about it. The words are in explanations.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Explanation:
    title: str
    meaning: str
    advice: str
    codes: str | None
    """What the codes stand for, as in "552: over the space allowed. 5.2.2: the mailbox is full.\""""


def explain(
    smtp_code: int | None, enhanced_code: str | None, reason: str | None, *, waiting: bool = False
) -> Explanation:
    words = _words()
    told = words["reasons"].get(reason, words["reasons"]["other"])
    detail = (enhanced_code or "").partition(".")[2]
    meanings = {
        smtp_code: words["codes"].get(str(smtp_code)) or words["codes"].get(str(smtp_code)[0]),
        enhanced_code: words["enhanced"].get(detail) or words["enhanced"].get(detail.split(".")[0]),
    }
    return Explanation(
        told["title"],
        told["meaning"],
        told.get("waiting", words["waiting"]) if waiting else told["advice"],
        " ".join(f"{code}: {meaning}." for code, meaning in meanings.items() if meaning) or None,
    )


@cache
def _words() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))

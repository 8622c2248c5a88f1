"""Campaigns in the database."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from recipients.audience import Audience
from recipients.database import Database, fetch_all, fetch_column, fetch_one
from recipients.errors import InputError, did_you_mean


class State(StrEnum):
    DRAFT = "draft"
    SCHEDULED = "scheduled"
    SENDING = "sending"
    PAUSED = "paused"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Campaign:
    id: int
    name: str
    state: str
    list_ids: list[int]
    segment: str | None
    excluded_list_ids: list[int]
    relay: str | None
    revision: int
    send_at: datetime | None
    started_at: datetime | None
    pause_reason: str | None
    finish_announced: bool

    @property
    def audience(self) -> Audience:
        return Audience(self.list_ids, self.segment, self.excluded_list_ids)


_SELECT = """
    SELECT id, name, state, list_ids, segment, excluded_list_ids, relay, revision, send_at,
           started_at, pause_reason, finish_announced
    FROM campaign
"""


def all_campaigns(db: Database) -> list[Campaign]:
    return fetch_all(db, Campaign, f"{_SELECT} ORDER BY id")


def campaigns_by_id(db: Database, ids: list[int]) -> list[Campaign]:
    return fetch_all(db, Campaign, f"{_SELECT} WHERE id = ANY (%(ids)s::integer[])", ids=ids)


def campaign_by_name(db: Database, name: str, *, lock: bool = False) -> Campaign | None:
    locking = "FOR NO KEY UPDATE" if lock else ""
    return fetch_one(db, Campaign, f"{_SELECT} WHERE name = %(name)s {locking}", name=name)


def find_campaign(db: Database, name: str, *, lock: bool = False) -> Campaign:
    campaign = campaign_by_name(db, name, lock=lock)
    if campaign is None:
        hint = did_you_mean(name, fetch_column(db, "SELECT name FROM campaign"))
        raise InputError(f'There is no campaign "{name}".{hint}')
    return campaign

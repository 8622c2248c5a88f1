"""How far a new installation has come towards its first campaign."""

from dataclasses import dataclass

from recipients.database import Database, fetch_one


@dataclass(frozen=True)
class Beginnings:
    has_people: bool
    has_campaign: bool
    has_scheduled: bool


def read_beginnings(db: Database) -> Beginnings:
    query = """
        SELECT EXISTS (SELECT FROM membership) AS has_people,
               EXISTS (SELECT FROM campaign) AS has_campaign,
               EXISTS (SELECT FROM campaign WHERE send_at IS NOT NULL) AS has_scheduled
    """
    beginnings = fetch_one(db, Beginnings, query)
    assert beginnings
    return beginnings

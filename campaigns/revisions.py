"""What a campaign says, as it is stored. An edit makes a new revision and changes no older one."""

from collections.abc import Sequence

from campaigns.content import Content, content_from_json
from campaigns.definition import Definition
from campaigns.planning import follow_revision
from campaigns.store import Campaign, find_campaign
from recipients.audience import Audience
from recipients.database import Database, execute, fetch_column, fetch_value
from recipients.errors import ConflictError, InputError


def save_revision(
    db: Database, name: str, content: Content[Definition], audience: Audience
) -> Campaign:
    """Makes the campaign, or gives it a new revision unless its content is unchanged."""
    with db.transaction():
        is_new = execute(
            db,
            """
            INSERT INTO campaign (name, list_ids, revision) VALUES (%(name)s, %(lists)s, 0)
            ON CONFLICT (name) DO NOTHING
            """,
            name=name,
            lists=audience.list_ids,
        )
        campaign = find_campaign(db, name, lock=True)
        if not is_new and load_content(db, campaign.id) == content:
            return campaign
        if campaign.started_at and campaign.audience != audience:
            raise InputError(
                f'"{name}" has started, so its segment and lists cannot change. '
                "Give the folder another name to make a new campaign of it."
            )
        follow_revision(db, campaign, content.definition)
        execute(
            db,
            """
            WITH revised AS (
                UPDATE campaign SET revision = revision + 1, list_ids = %(lists)s, relay = %(relay)s,
                    segment = %(segment)s, excluded_list_ids = %(excluded)s::integer[]
                WHERE id = %(id)s RETURNING id, revision
            )
            INSERT INTO revision (campaign_id, number, content)
            SELECT id, revision, %(content)s FROM revised
            """,
            id=campaign.id,
            lists=audience.list_ids,
            segment=audience.segment,
            excluded=audience.excluded_list_ids,
            relay=content.definition.relay,
            content=content.as_json(),
        )
        return find_campaign(db, name)


def load_content(db: Database, campaign_id: int) -> Content[Definition] | None:
    """The newest revision's content, or None if the campaign has none or has been deleted."""
    query = "SELECT content FROM revision WHERE campaign_id = %(id)s ORDER BY number DESC LIMIT 1"
    stored = fetch_value(db, query, id=campaign_id)
    return content_from_json(stored, Definition) if stored else None


def newest_revision(db: Database, campaign_id: int) -> int | None:
    query = "SELECT revision FROM campaign WHERE id = %(id)s"
    number: int | None = fetch_value(db, query, id=campaign_id)
    return number


def content_of(db: Database, campaign: Campaign) -> Content[Definition]:
    content = load_content(db, campaign.id)
    if content is None and not campaign.revision:
        raise ConflictError(
            f'"{campaign.name}" is still being written in the app. Review it there first.'
        )
    if content is None:
        raise InputError(f'"{campaign.name}" has just been deleted.')
    return content


def usual_sender(db: Database, list_ids: Sequence[int] = ()) -> str | None:
    """The From of the newest campaign, if possible one that has gone to one of these lists."""
    query = """
        SELECT content #>> '{definition,from}' FROM revision WHERE (campaign_id, number) = (
            SELECT id, revision FROM campaign WHERE revision > 0
            ORDER BY list_ids && %(lists)s::integer[] DESC, started_at DESC NULLS LAST, id DESC LIMIT 1
        )
    """
    sender: str | None = fetch_value(db, query, lists=list(list_ids))
    return sender


def senders_in_use(db: Database) -> list[str]:
    """The From of each template, and of the newest campaign to each set of lists."""
    return fetch_column(
        db,
        """
        SELECT content #>> '{definition,from}' FROM mail_template
        UNION (
            SELECT DISTINCT ON (list_ids) content #>> '{definition,from}'
            FROM campaign JOIN revision ON (campaign_id, number) = (id, revision)
            ORDER BY list_ids, id DESC
        )
        """,
    )

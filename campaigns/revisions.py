"""What a campaign says, as it is stored. An edit makes a new revision and changes no older one."""

from psycopg.types.json import Jsonb

from campaigns.definition import Definition
from campaigns.planning import follow_revision
from campaigns.source import Content
from campaigns.store import Campaign, find_campaign
from recipients.audience import Audience
from recipients.database import Database, execute, fetch_column, fetch_one
from recipients.errors import InputError


def save_revision(db: Database, name: str, content: Content, audience: Audience) -> Campaign:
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
            INSERT INTO revision (campaign_id, number, definition, templates)
            SELECT id, revision, %(definition)s, %(templates)s FROM revised
            """,
            id=campaign.id,
            lists=audience.list_ids,
            segment=audience.segment,
            excluded=audience.excluded_list_ids,
            relay=content.definition.relay,
            definition=Jsonb(content.definition.model_dump(mode="json", by_alias=True)),
            templates=Jsonb(content.templates),
        )
        return find_campaign(db, name)


def load_content(db: Database, campaign_id: int) -> Content | None:
    """The newest revision's content, or None if the campaign has been deleted."""
    return fetch_one(
        db,
        lambda definition, templates: Content(Definition.model_validate(definition), templates),
        """
        SELECT definition, templates FROM revision WHERE campaign_id = %(id)s
        ORDER BY number DESC LIMIT 1
        """,
        id=campaign_id,
    )


def senders_in_use(db: Database) -> list[str]:
    """The From of each template, and of the newest campaign to each set of lists."""
    return fetch_column(
        db,
        """
        SELECT definition ->> 'from' FROM mail_template
        UNION (
            SELECT DISTINCT ON (list_ids) definition ->> 'from'
            FROM campaign JOIN revision ON (campaign_id, number) = (id, revision)
            ORDER BY list_ids, id DESC
        )
        """,
    )

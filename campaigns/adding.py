"""Adds a campaign, once its templates are known to be sound."""

from campaigns.composing import BUILT_IN_FIELDS, compile_templates
from campaigns.revisions import save_revision
from campaigns.source import Content
from campaigns.store import Campaign
from recipients.audience import Audience
from recipients.database import Database
from recipients.errors import InputError, did_you_mean
from recipients.lists import MailingList, find_list, members_field_names
from recipients.segments.compiling import Conditions


def add_campaign(db: Database, name: str, content: Content) -> Campaign:
    if not (name and name.isprintable()):
        raise InputError(f"{name!r} cannot be a campaign's name.")
    lists = [find_list(db, list_name) for list_name in content.definition.lists]
    _check_fields(db, content, lists)
    definition = content.definition
    if definition.segment:
        Conditions(db).of_segment(definition.segment)
    excluded = {find_list(db, list_name).id for list_name in definition.exclude_lists}
    audience = Audience(sorted({each.id for each in lists}), definition.segment, sorted(excluded))
    return save_revision(db, name, content, audience)


def _check_fields(db: Database, content: Content, lists: list[MailingList]) -> None:
    uses = [use for template in compile_templates(content) if template for use in template.required]
    known = {*BUILT_IN_FIELDS, *(name for each in lists for name in each.field_names)}
    if any(use.name not in known for use in uses):
        known.update(members_field_names(db, [each.id for each in lists]))
    complaints = [
        f'{use.place}: no recipient has a field "{use.name}".'
        + (did_you_mean(use.name, known) or f' Give it a default: {use.name}|default("…")')
        for use in uses
        if use.name not in known
    ]
    if complaints:
        raise InputError("\n".join(complaints))

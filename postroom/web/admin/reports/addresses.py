"""How a campaign and a group of its recipients are named in a page's address."""

from typing import Annotated

from fastapi import Depends, Query

from delivery.reports.groups import Group
from delivery.reports.listing import Filters
from postroom.access.scopes import Scope
from postroom.web.admin.guard import user_with
from postroom.web.admin.view import View, with_query

Reader = Annotated[View, user_with(Scope.REPORTS_READ)]

_NO_DETAIL = "none"  # A form sends an empty value for "any".


async def _filters(
    code: Annotated[str, Query(pattern=r"^[0-9]{0,3}$")] = "",
    detail: str = "",
    reason: str = "",
    provider: str = "",
) -> Filters:
    enhanced_code = "" if detail == _NO_DETAIL else detail or None
    return Filters(int(code) if code else None, enhanced_code, reason or None, provider or None)


Filtering = Annotated[Filters, Depends(_filters)]


def parameters_of(filters: Filters) -> dict[str, object]:
    given = {
        "code": filters.smtp_code,
        "detail": _NO_DETAIL if filters.enhanced_code == "" else filters.enhanced_code,
        "reason": filters.reason,
        "provider": filters.provider,
    }
    return {name: value for name, value in given.items() if value is not None}


def choices_in(group: Group) -> dict[str, list[tuple[object, object]]]:
    """For each parameter, the values that someone has, with their labels."""
    problems = group.all_problems
    return {
        "reason": [(e.reason, e.explanation.title) for e in problems if e.explanation],
        "code": [(e.smtp_code or 0, e.smtp_code or "No code") for e in problems],
        "detail": [(e.enhanced_code or _NO_DETAIL, e.enhanced_code or "No code") for e in problems],
        "provider": [(name, name) for name in group.providers],
    }


def group_address(campaign_id: int, outcome: str, filters: Filters, action: str = "") -> str:
    path = f"/app/reports/{campaign_id}/recipients/{outcome}{action}"
    return with_query(path, parameters_of(filters))

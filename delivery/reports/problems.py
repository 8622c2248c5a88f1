"""Waiting, failed and returned mail and complaints, by SMTP code, reason and provider."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from delivery.reports.explanations import Explanation, explain
from delivery.reports.listing import Filters
from delivery.reports.outcomes import WHO, Outcome
from recipients.database import Database, fetch_tuples


@dataclass(frozen=True)
class Problem:
    """The recipients who have the same outcome, codes and reason."""

    kind: str
    """`waiting`, `failed`, or a bounce's kind: `hard`, `soft` or `complaint`."""
    smtp_code: int | None
    enhanced_code: str | None
    reason: str | None
    recipients: int
    outcome: Outcome
    providers: dict[str, int]
    """The most affected first."""
    explanation: Explanation | None
    """None for complaints."""

    @property
    def filters(self) -> Filters:
        """With `outcome`, they list exactly these recipients."""
        return Filters(self.smtp_code or 0, self.enhanced_code or "", self.reason)

    def count_among(self, filters: Filters) -> int:
        if not filters.admits(self.smtp_code, self.enhanced_code, self.reason):
            return 0
        is_any = filters.provider is None
        return self.recipients if is_any else self.providers.get(str(filters.provider), 0)


def problems_of(db: Database, campaign_id: int, outcome: Outcome) -> list[Problem]:
    """The largest group first."""
    # Sorted apart, or the planner sorts every row in order to group them, in thrice the time.
    query = f"""
        WITH counted AS MATERIALIZED (
            SELECT coalesce(kind, '{outcome}'), smtp_code, enhanced_code, reason, provider, count(*)
            FROM ({WHO[outcome]}) AS who GROUP BY kind, 2, 3, 4, 5
        )
        TABLE counted ORDER BY 1, 2, 3, 4, 5
    """
    groups = defaultdict[tuple[str, int | None, str | None, str | None], Counter[str]](Counter)
    for kind, code, enhanced, reason, provider, count in fetch_tuples(db, query, id=campaign_id):
        groups[kind, code, enhanced, reason][provider] = count
    is_waiting = outcome is Outcome.WAITING
    found = [
        Problem(
            *group,
            providers.total(),
            outcome,
            dict(providers.most_common()),
            None if outcome is Outcome.COMPLAINED else explain(*group[1:], waiting=is_waiting),
        )
        for group, providers in groups.items()
    ]
    return sorted(found, key=lambda each: -each.recipients)

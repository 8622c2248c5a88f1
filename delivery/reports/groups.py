"""The group of recipients that an outcome and filters choose: its size, and what it went through."""

from dataclasses import dataclass

from campaigns.store import Campaign
from delivery import ledger
from delivery.reports.listing import Filters
from delivery.reports.outcomes import IN_THE_LEDGER, WITH_A_REPLY, Outcome
from delivery.reports.problems import Problem, problems_of
from delivery.reports.results import Result, results_of
from recipients.database import Database, one_moment


@dataclass(frozen=True)
class Group:
    result: Result
    size: int
    problems: list[Problem]
    """Those that someone in the group has."""
    all_problems: list[Problem]
    """Of the outcome, whatever the filters."""
    providers: list[str]
    """Those that it can be narrowed to."""


def group_of(db: Database, campaign: Campaign, outcome: Outcome, filters: Filters) -> Group:
    with one_moment(db):
        (result,) = results_of(db, [campaign])
        is_grouped = outcome in WITH_A_REPLY and result.count(outcome)
        problems = problems_of(db, campaign.id, outcome) if is_grouped else []
        totals = ledger.totals_by_provider(db, campaign.id) if outcome in IN_THE_LEDGER else {}
    chosen = [each for each in problems if each.count_among(filters)]
    if outcome in WITH_A_REPLY:
        size = sum(each.count_among(filters) for each in chosen)
    elif not filters.admits(None, None, None):
        size = 0
    elif filters.provider is None:
        size = result.count(outcome) or 0
    else:
        size = vars(totals.get(filters.provider, ledger.NOBODY)).get(outcome, 0)
    providers = {name for name, each in totals.items() if vars(each)[outcome]}
    providers.update(*(each.providers for each in problems))
    return Group(result, size, chosen, problems, sorted(providers))

"""All campaigns with their results, and some of them side by side."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from delivery.reports.results import results_of, started_campaigns
from postroom.reporting.spreadsheet import results_csv
from postroom.web.admin.paging import numbered_page
from postroom.web.admin.reports.addresses import Reader
from postroom.web.downloads import attachment
from postroom.web.site import Db

router = APIRouter()

Chosen = Annotated[list[int] | None, Query(alias="id")]

_CAMPAIGNS_A_PAGE = 25
_MOST_COMPARED = 12


@router.get("/reports")
def reports_page(
    view: Reader, db: Db, q: str = "", page: Annotated[int, Query(ge=1)] = 1
) -> Response:
    shown = numbered_page(started_campaigns(db, q), page, _CAMPAIGNS_A_PAGE)
    return view.page("reports/list.html", results=results_of(db, [*shown.rows]), page=shown, q=q)


@router.get("/reports/compare")
def comparison_page(view: Reader, db: Db, ids: Chosen = None) -> Response:
    everyone = started_campaigns(db)
    chosen = [each for each in everyone if each.id in (ids or ())]
    return view.page(
        "reports/compare.html",
        results=results_of(db, chosen[:_MOST_COMPARED]),
        others=[each for each in everyone if each not in chosen],
        most=_MOST_COMPARED,
        is_cut=len(chosen) > _MOST_COMPARED,
    )


@router.get("/reports/results.csv")
def download_results(_: Reader, db: Db, q: str = "", ids: Chosen = None) -> Response:
    chosen = [each for each in started_campaigns(db, q) if not ids or each.id in ids]
    text = results_csv(results_of(db, chosen))
    return Response(text, headers=attachment("results.csv"), media_type="text/csv")

"""Campaigns' results: listed, side by side, and one by one down to the recipients."""

from fastapi import APIRouter

from postroom.web.admin.reports import listing, recipients, report

router = APIRouter()
for module in (listing, report, recipients):
    router.include_router(module.router)

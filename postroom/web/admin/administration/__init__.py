"""Who has access and what they did, who gets no mail, and whether the set-up is sound."""

from fastapi import APIRouter

from postroom.web.admin.administration import access, audit, bounces, doctor, suppressions

router = APIRouter()
for module in (access, audit, suppressions, bounces, doctor):
    router.include_router(module.router)

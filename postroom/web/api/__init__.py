"""The HTTP API, for programs."""

from fastapi import APIRouter

from postroom.web.api import description, reports
from postroom.web.api.errors import refuse as refuse
from postroom.web.api.routing import PREFIX as PREFIX
from postroom.web.api.routing import ApiMiddleware as ApiMiddleware

router = APIRouter(prefix=PREFIX)
for module in (description, reports):
    router.include_router(module.router)

"""The Queue page: campaigns under way, and the deliveries that wait or have failed."""

from fastapi import APIRouter

from postroom.web.admin.queue import acting, showing

router = APIRouter()
router.include_router(showing.router)
router.include_router(acting.router)

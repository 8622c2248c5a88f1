"""Lists, people, segments and imports."""

from fastapi import APIRouter

from postroom.web.admin.audience import importing, lists, people, person, segments

router = APIRouter()
for module in (lists, people, person, segments, importing):
    router.include_router(module.router)

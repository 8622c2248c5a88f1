"""The pages of this section."""

from fastapi import APIRouter

router = APIRouter()

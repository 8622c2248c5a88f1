"""[queue] and [single_mails]"""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from delivery.settings.base import Days, Section


class RetryPolicy(Section):
    max_attempts: Annotated[int, Field(ge=1, le=1000)] = 20
    waits_minutes: Annotated[
        tuple[Annotated[float, Field(gt=0, le=10_080)], ...], Field(min_length=1)
    ] = (1, 5, 15, 60, 240)

    def wait_after(self, attempts: int) -> timedelta:
        return timedelta(minutes=self.waits_minutes[min(attempts, len(self.waits_minutes)) - 1])


class QueueSettings(RetryPolicy):
    enable_email_correction: bool = False
    keep_sent_days: Days = 7
    keep_failed_days: Days = 30
    keep_failed_with_attachments_days: Days = 14
    keep_queued_days: Days | None = None


class Mode(StrEnum):
    SEND_FIRST = "send-first"
    QUEUED = "queued"
    DIRECT = "direct"


class SingleMailSettings(RetryPolicy):
    mode: Mode = Mode.SEND_FIRST
    archive: bool = False

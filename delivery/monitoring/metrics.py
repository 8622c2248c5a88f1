"""Writes the figures in Prometheus's text format, to a file that can be served without a database."""

import logging
import secrets
from collections.abc import Iterator
from pathlib import Path

from delivery.monitoring.health import Health

log = logging.getLogger(__name__)


def write_metrics(path: Path, health: Health) -> None:
    """A reader sees the old file or the new one. Trouble with it never stops the mail."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        try:
            draft.write_text("".join(_lines(health)))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        log.warning("Cannot write the metrics to %s: %s.", path, error.strerror)


def _lines(health: Health) -> Iterator[str]:
    def per_queue(figure: str) -> dict[str, int]:
        return {each.queue: getattr(each, figure) for each in health.queues}

    due = {queue: round(age.total_seconds()) for queue, age in health.oldest_due.items()}
    gauges: list[tuple[str, str, dict[str, int]]] = [
        ("queue_size", "Entries that are waiting or being sent", per_queue("size")),
        ("queue_failed", "Entries that have failed for good", per_queue("failed")),
        (
            "queue_unacknowledged",
            "Failed entries that nobody has seen",
            per_queue("unacknowledged"),
        ),
        ("queue_oldest_due_seconds", "For how long the oldest due entry has been due", due),
        ("healthy", "0 while the queue calls for a person", {"": int(not health.problems)}),
        ("timestamp_seconds", "When a sender wrote this", {"": int(health.checked_at.timestamp())}),
    ]
    for name, meaning, values in gauges:
        yield f"# HELP postroom_{name} {meaning}.\n# TYPE postroom_{name} gauge\n"
        for queue, value in values.items():
            label = f'{{queue="{queue}"}}' if queue else ""
            yield f"postroom_{name}{label} {value}\n"

"""The findings of the last examination that was kept."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from delivery.doctor.findings import Finding, Verdict
from recipients.database import Database, execute, fetch_tuples


@dataclass(frozen=True)
class Examination:
    findings: list[Finding]
    made_at: datetime


def keep_findings(db: Database, findings: Iterable[Finding]) -> None:
    query = """
        INSERT INTO examination (findings) VALUES (%(findings)s::json)
        ON CONFLICT (only_row) DO UPDATE SET findings = excluded.findings, made_at = now()
    """
    execute(db, query, findings=json.dumps([vars(each) for each in findings]))


def last_examination(db: Database) -> Examination | None:
    for kept, made_at in fetch_tuples(db, "SELECT findings, made_at FROM examination"):
        findings = [Finding(**each | {"verdict": Verdict(each["verdict"])}) for each in kept]
        return Examination(findings, made_at)
    return None

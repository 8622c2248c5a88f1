"""Reads a tracked link: whose mail it was in, and where it leads.

Nothing in a request is ever taken for an address: a link names a stored target, and its values are
sealed. Targets never change, so those in memory still work while the database is away.
"""

import re
from dataclasses import dataclass

from cachetools import LRUCache

from campaigns.links import Signer, TrackedMail
from campaigns.tracking.sealing import Sealer
from campaigns.tracking.targets import Target

REMEMBERED_TARGETS = 20_000
_KEY = re.compile(r"[0-9a-f]{12}")


@dataclass(frozen=True)
class Click:
    mail: TrackedMail
    key: str
    token: str
    sealed: str


class Follower:
    def __init__(self, signer: Signer) -> None:
        self._signer = signer
        self._sealer = Sealer(signer)
        self._targets: LRUCache[tuple[int, str], Target] = LRUCache(REMEMBERED_TARGETS)

    def read(self, signed: str, key: str) -> Click | None:
        token, _, sealed = signed.partition(".")
        mail = self._signer.read_tracking_token(token)
        return Click(mail, key, token, sealed) if mail and _KEY.fullmatch(key) else None

    def remember(self, target: Target) -> None:
        self._targets[target.campaign_id, target.key] = target

    def remembered(self, click: Click) -> Target | None:
        return self._targets.get((click.mail.campaign_id, click.key))

    def location(self, click: Click, target: Target) -> str | None:
        if len(target.pieces) == 1:
            return None if click.sealed else target.location([])
        values = self._sealer.unseal(click.sealed, click.token, target.binding)
        return None if values is None else target.location(values)

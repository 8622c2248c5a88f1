"""What one revision's mails have in common: the settings, the keys, and the targets met so far."""

import json
import re
from typing import Self
from urllib.parse import quote, urlencode

from campaigns.definition import Definition
from campaigns.links import LINK_PATHS, Signer
from campaigns.tracking.sealing import Sealer
from campaigns.tracking.targets import Target, link_id, save_targets
from recipients.database import Database

TOKEN_FIELD = "tracking token"
"""Where a mail's token is among its fields. No template can name it."""
FIXED_HOST = re.compile(r"https?://[^/\\?#]+[/\\?#]", re.IGNORECASE)


class Tracker:
    def __init__(
        self, campaign_id: int, definition: Definition, public_url: str, signer: Signer
    ) -> None:
        self.clicks, self.opens = definition.track_clicks, definition.track_opens
        given = definition.utm.model_dump(exclude_none=True)
        self.utm = urlencode({f"utm_{name}": given[name] for name in given}, quote_via=quote)
        self.click_url, self.open_url = f"{public_url}/c/", f"{public_url}/o/"
        self.left_alone = (
            *definition.untracked,
            *(f"{public_url}/{path}/" for path in LINK_PATHS.values()),
        )
        self.seal = Sealer(signer).seal
        self._campaign_id = campaign_id
        self._signer = signer
        self._targets: dict[tuple[str, tuple[str, ...]], Target] = {}
        self._unsaved: list[tuple[str, Target]] = []

    @classmethod
    def if_wanted(
        cls, campaign_id: int, definition: Definition, public_url: str, signer: Signer
    ) -> Self | None:
        tracker = cls(campaign_id, definition, public_url, signer)
        return tracker if tracker.clicks or tracker.opens or tracker.utm else None

    def token(self, recipient_id: int) -> str:
        return self._signer.tracking_token(self._campaign_id, recipient_id)

    def target(self, address: str, pieces: tuple[str, ...], names: tuple[str, ...] = ()) -> Target:
        """Its key follows from what it says, so every sender finds the same without asking."""
        if (target := self._targets.get((address, pieces))) is None:
            key = self._signer.target_key(
                json.dumps([self._campaign_id, address, pieces, self.utm])
            )
            # Links with the same expressions share one encryption. Where a value can choose the
            # host, it must be the one that was sent in this very link.
            binding = json.dumps(names) if FIXED_HOST.match(pieces[0]) else key
            target = Target(self._campaign_id, key, link_id(address), [*pieces], binding, self.utm)
            self._targets[address, pieces] = target
            self._unsaved.append((address, target))
        return target

    def save(self, db: Database) -> None:
        if self._unsaved:
            save_targets(db, self._unsaved, reported=not self._signer.is_for_tests)
            self._unsaved = []

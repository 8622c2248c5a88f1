"""A recipient's values as they travel in a link: encrypted, and of use in no other mail or place."""

import base64

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from campaigns.links import Signer, url_safe

_END = b"\xff"  # In no UTF-8.


class Sealer:
    def __init__(self, signer: Signer) -> None:
        self._cipher = AESSIV(signer.sealing_key)  # It needs no nonce, which keeps links short.

    def seal(self, values: list[str], token: str, binding: str) -> str:
        plain = _END.join(map(str.encode, values)) + _END
        return url_safe(self._cipher.encrypt(plain, [(token + binding).encode()]))

    def unseal(self, sealed: str, token: str, binding: str) -> list[str] | None:
        try:
            data = base64.urlsafe_b64decode(sealed + "==")
            plain = self._cipher.decrypt(data, [(token + binding).encode()])
        except (ValueError, InvalidTag):
            return None
        return [value.decode() for value in plain.split(_END)[:-1]]

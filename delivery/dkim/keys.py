"""Private keys: making them, loading them, and the DNS record that goes with each."""

import base64
import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from recipients.errors import InputError

_RSA_BITS = 2048
_FEWEST_RSA_BITS = 1024  # RFC 8301 §3.2


@dataclass(frozen=True)
class Key:
    domain: str
    selector: str
    private: rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey

    @classmethod
    def load(cls, domain: str, selector: str, path: Path) -> "Key":
        trouble = f"Cannot use {path} as the DKIM key of {domain}"
        try:
            private = _private_key(path.read_bytes())
        except OSError as error:
            raise InputError(f"{trouble}: {error.strerror}.") from None
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise InputError(
                f"{trouble}: it is not a PEM private key without a password."
            ) from None
        is_rsa = isinstance(private, rsa.RSAPrivateKey) and private.key_size >= _FEWEST_RSA_BITS
        if not (is_rsa or isinstance(private, ed25519.Ed25519PrivateKey)):
            raise InputError(f"{trouble}: it must be Ed25519, or RSA of 1024 bits or more.")
        assert isinstance(private, rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey)
        return cls(domain, selector, private)

    @classmethod
    def create(cls, domain: str, selector: str, kind: str, path: Path) -> "Key":
        """Writes it to a file that only its owner can read, and never over another."""
        private: rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey = (
            rsa.generate_private_key(65537, _RSA_BITS)
            if kind == "rsa"
            else ed25519.Ed25519PrivateKey.generate()
        )
        pem = private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption())
        try:
            with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(pem)
        except OSError as error:
            raise InputError(f"Cannot write the key to {path}: {error.strerror}.") from None
        return cls(domain, selector, private)

    @property
    def kind(self) -> str:
        return "rsa" if isinstance(self.private, rsa.RSAPrivateKey) else "ed25519"

    @property
    def dns_name(self) -> str:
        return f"{self.selector}._domainkey.{self.domain}"

    @property
    def public_key(self) -> str:
        """As the record's `p=` has it."""
        public = self.private.public_key()
        if self.kind == "rsa":
            data = public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        else:
            data = public.public_bytes(Encoding.Raw, PublicFormat.Raw)
        return base64.b64encode(data).decode()

    @property
    def dns_record(self) -> str:
        return f"v=DKIM1; k={self.kind}; p={self.public_key}"

    def sign(self, data: bytes) -> bytes:
        """RSA takes a millisecond, and lets other threads run meanwhile."""
        if isinstance(self.private, rsa.RSAPrivateKey):
            return self.private.sign(data, padding.PKCS1v15(), hashes.SHA256())
        return self.private.sign(hashlib.sha256(data).digest())  # RFC 8463 §3


@lru_cache(maxsize=64)
def _private_key(pem: bytes) -> object:
    """Checking an RSA key takes 55 ms, and each single mail and each run asks for all keys."""
    return serialization.load_pem_private_key(pem, password=None)

"""Takes Amazon SNS's calls, and believes only those that Amazon signed for a topic of ours.

Nothing is fetched before the topic is known to be ours, and then only from SNS's own host in that
topic's region. A pattern such as sns.*.amazonaws.com would not do: it also fits S3 buckets, which
anyone can own.
"""

import base64
import re
from collections.abc import Collection
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal

import httpx
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from pydantic import BaseModel, ValidationError

from delivery.bounces.findings import Bounce
from delivery.bounces.providers import read_ses
from recipients.errors import InputError, UnavailableError
from recipients.validation import explain

_CALL_SECONDS = 5
_ALWAYS_SIGNED = ["Message", "MessageId", "Timestamp", "TopicArn", "Type"]


class ForgedError(Exception):
    """The call is not Amazon's, or is about a topic that is not ours."""


class _Call(BaseModel):
    Type: Literal["Notification", "SubscriptionConfirmation", "UnsubscribeConfirmation"]
    TopicArn: str
    MessageId: str
    Timestamp: str
    Message: str
    Subject: str | None = None
    SubscribeURL: str | None = None
    Token: str | None = None
    SignatureVersion: Literal["1", "2"]
    Signature: str
    SigningCertURL: str

    @property
    def origin(self) -> str:
        _, partition, _, region, *_ = self.TopicArn.split(":")
        return f"https://sns.{region}.amazonaws.com{'.cn' * (partition == 'aws-cn')}/"

    @property
    def signed_bytes(self) -> bytes:
        more = ["Subject"] if self.Type == "Notification" else ["SubscribeURL", "Token"]
        pairs = ((name, getattr(self, name)) for name in sorted(_ALWAYS_SIGNED + more))
        return "".join(f"{name}\n{value}\n" for name, value in pairs if value is not None).encode()


class Subscriber:
    def __init__(self, topics: Collection[str]) -> None:
        self._topics = topics
        self._client = httpx.Client(timeout=_CALL_SECONDS, follow_redirects=False)
        self._certificate = lru_cache(maxsize=32)(self._fetch_certificate)

    def take(self, body: bytes) -> list[Bounce]:
        """Confirms a subscription, or returns what a notification tells of."""
        try:
            call = _Call.model_validate_json(body)
        except ValidationError as error:
            problem = explain(error, _Call)
            raise InputError(f"{problem} Raw message delivery must be off.") from None
        self._verify(call)
        if call.Type == "SubscriptionConfirmation":
            if not (call.SubscribeURL and call.SubscribeURL.startswith(call.origin)):
                raise ForgedError("SubscribeURL is not at Amazon SNS.")
            self._get(call.SubscribeURL)
        bounce = read_ses(call.Message) if call.Type == "Notification" else None
        return [bounce] if bounce else []

    def _verify(self, call: _Call) -> None:
        if call.TopicArn not in self._topics:
            raise ForgedError("The topic is not among bounces.sns_topics.")
        if not re.fullmatch(
            rf"{re.escape(call.origin)}[A-Za-z0-9-]{{1,200}}\.pem", call.SigningCertURL
        ):
            raise ForgedError("The certificate is not at Amazon SNS.")
        digest = hashes.SHA1() if call.SignatureVersion == "1" else hashes.SHA256()
        try:
            certificate = self._certificate(call.SigningCertURL)
            key, now = certificate.public_key(), datetime.now(UTC)
            current = certificate.not_valid_before_utc <= now <= certificate.not_valid_after_utc
            if not (current and isinstance(key, rsa.RSAPublicKey)):
                raise ForgedError("The certificate is not valid.")
            signature = base64.b64decode(call.Signature)
            key.verify(signature, call.signed_bytes, padding.PKCS1v15(), digest)
        except (InvalidSignature, ValueError):
            raise ForgedError("The signature is wrong.") from None

    def _fetch_certificate(self, url: str) -> x509.Certificate:
        """It is Amazon's because it comes from Amazon's host, over verified TLS."""
        return x509.load_pem_x509_certificate(self._get(url))

    def _get(self, url: str) -> bytes:
        try:
            response = self._client.get(url)
        except httpx.HTTPError as error:
            raise UnavailableError(f"Amazon SNS cannot be reached: {error}") from None
        if not response.is_success:
            kind = ForgedError if response.status_code in (403, 404) else UnavailableError
            raise kind(f"Amazon SNS answered with HTTP status {response.status_code}.")
        return response.content

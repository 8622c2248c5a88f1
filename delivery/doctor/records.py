"""Checks a From domain's DNS records: SPF (RFC 7208), DKIM (RFC 6376) and DMARC (RFC 7489)."""

import re
from collections.abc import Iterator, Sequence

import dns.exception
import dns.resolver

from delivery.dkim.keys import Key
from delivery.doctor.findings import Finding, Verdict, ok, problem, warning

_MAX_SPF_LOOKUPS = 10  # RFC 7208 §4.6.4
_SPF_LOOKUP = re.compile(r"[+?~-]?(a|mx|ptr|exists|include|redirect)(?:[:=]([^/]+))?(?:/.*)?")
# What a domain's SPF record must include for mail through these relays.
_INCLUDES = {
    "office365.com": "spf.protection.outlook.com",
    "outlook.com": "spf.protection.outlook.com",
    "gmail.com": "_spf.google.com",
}


class Records:
    def __init__(self, nameserver: tuple[str, int] | None) -> None:
        self._nameserver = nameserver
        self._found: dict[str, list[str]] = {}

    def check(
        self, domain: str, envelope_domain: str, keys: Sequence[Key], relay_hosts: list[str]
    ) -> Iterator[Finding]:
        try:
            yield (spf := self._spf(envelope_domain, relay_hosts))
            dkim = [self._dkim(key) for key in keys]
            yield from dkim
            yield from _missing_keys(domain, keys)
            signing = [k.domain for k, f in zip(keys, dkim, strict=True) if f.verdict is Verdict.OK]
            sending = [] if spf.verdict is Verdict.PROBLEM else [envelope_domain]
            yield self._dmarc(domain, signing, sending)
        except dns.exception.DNSException as error:
            remedy = "Check this machine's DNS, or give another name server to ask."
            yield problem(f"DNS {domain}", f"The look-up failed: {error}", remedy)

    def _texts(self, name: str, version: str = "") -> list[str]:
        if name not in self._found:
            resolver = dns.resolver.Resolver(configure=not self._nameserver)
            if self._nameserver:
                resolver.nameservers, resolver.port = [self._nameserver[0]], self._nameserver[1]
            try:
                answer = resolver.resolve(f"{name}.", "TXT", raise_on_no_answer=False)
                self._found[name] = [b"".join(e.strings).decode(errors="replace") for e in answer]
            except dns.resolver.NXDOMAIN:
                self._found[name] = []
        return [text for text in self._found[name] if re.match(version, text, re.IGNORECASE)]

    def _spf(self, domain: str, relay_hosts: list[str]) -> Finding:
        subject = f"SPF {domain}"
        wanted = {
            i for end, i in _INCLUDES.items() for h in relay_hosts if h.lower().endswith(f".{end}")
        }
        records = self._spf_records(domain)
        if not records:
            senders = (
                " ".join(f"include:{each}" for each in sorted(wanted)) or "ip4:YOUR_RELAYS_ADDRESS"
            )
            remedy = f'Publish {domain}. IN TXT "v=spf1 {senders} ~all"'
            return problem(subject, "There is no SPF record.", remedy)
        if len(records) > 1:
            return problem(subject, "There are several SPF records, so none counts.", "Merge them.")
        if {"all", "+all"} & set(records[0].lower().split()):
            return problem(subject, "The record lets anyone send.", 'End it with "~all" or "-all".')
        lookups, included, pending = 0, set(), records[:]
        while pending and lookups <= _MAX_SPF_LOOKUPS:
            for term in filter(None, map(_SPF_LOOKUP.fullmatch, pending.pop().lower().split())):
                lookups += 1
                if term[1] in ("include", "redirect") and term[2] and "%" not in term[2]:
                    included.add(term[2])
                    if len(theirs := self._spf_records(term[2])) != 1:
                        text = f"It names {term[2]}, which does not have one SPF record."
                        return problem(subject, text, "Correct that name, or take it out.")
                    pending += theirs
        if lookups > _MAX_SPF_LOOKUPS:
            text = f"It takes more than {_MAX_SPF_LOOKUPS} DNS look-ups, so it does not count."
            return problem(subject, text, "Take out the includes of services that you do not use.")
        if missing := sorted(wanted - included):
            return problem(
                subject, "It does not cover your relay.", f"Add include:{missing[0]} to it."
            )
        return ok(subject, f"{records[0]} (It must cover the address that your relay sends from.)")

    def _spf_records(self, domain: str) -> list[str]:
        return self._texts(domain, r"v=spf1( |$)")

    def _dkim(self, key: Key) -> Finding:
        subject = f"DKIM {key.dns_name}"
        remedy = f'Publish {key.dns_name}. IN TXT "{key.dns_record}"'
        records = [tags for tags in map(_tags, self._texts(key.dns_name)) if "p" in tags]
        if len(records) != 1:
            return problem(
                subject, f"There are {len(records) or 'no'} records for this key.", remedy
            )
        if (records[0]["p"], records[0].get("k", "rsa")) != (key.public_key, key.kind):
            return problem(subject, "The record is not that of your private key.", remedy)
        return ok(subject, "The record matches your private key.")

    def _dmarc(self, domain: str, signing: list[str], sending: list[str]) -> Finding:
        subject = f"DMARC {domain}"
        remedy = f'Publish one record: _dmarc.{domain}. IN TXT "v=DMARC1; p=none"'
        policies = self._policies(domain)
        if not policies:
            return problem(
                subject, "There is no DMARC record. Gmail and Yahoo require one.", remedy
            )
        nearest = next(iter(policies.values()))
        tags = {name: value.lower() for name, value in _tags(nearest[0]).items()}
        if len(nearest) > 1 or tags.get("p") not in ("none", "quarantine", "reject"):
            return problem(subject, "There is not exactly one record with a policy.", remedy)
        organisation = list(policies)[-1]

        def aligned(others: list[str], mode: str) -> bool:
            if tags.get(mode) == "s":
                return domain in others
            return any(f".{other}".endswith(f".{organisation}") for other in others)

        ways = {"DKIM": aligned(signing, "adkim"), "SPF": aligned(sending, "aspf")}
        if passing := [way for way, passes in ways.items() if passes]:
            return ok(subject, f"p={tags['p']}, aligned through {' and '.join(passing)}.")
        return problem(
            subject,
            "Neither DKIM nor SPF is sound and aligned with the From domain, so DMARC fails.",
            f"Sign with a key for {domain}, or use a return_path at {domain} with an SPF record. "
            "If your relay signs for this domain, it may pass all the same.",
        )

    def _policies(self, domain: str) -> dict[str, list[str]]:
        """The DMARC records of the domain and of those above it, the nearest first."""
        labels = domain.split(".")
        names = [".".join(labels[at:]) for at in range(len(labels) - 1)]
        found = {name: self._texts(f"_dmarc.{name}", r"v *= *DMARC1\b") for name in names}
        return {name: records for name, records in found.items() if records}


def _missing_keys(domain: str, keys: Sequence[Key]) -> Iterator[Finding]:
    if not any(key.kind == "rsa" for key in keys):
        text = (
            "Many receivers check only RSA signatures."
            if keys
            else "Postroom does not sign its mail."
        )
        remedy = f"Unless your relay signs for it, run `postroom dkim keygen {domain}`."
        yield warning(f"DKIM {domain}", text, remedy)


def _tags(record: str) -> dict[str, str]:
    pairs = ("".join(each.split()).partition("=") for each in record.split(";"))
    return {name: value for name, _, value in pairs}

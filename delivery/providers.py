"""The large mailbox providers. Each is paced and held on its own, and all other domains share one."""

OTHER = "other"

_COUNTRIES = ("com", "co.uk", "de", "fr", "es", "it", "nl", "be", "ca", "com.au", "com.br", "co.in")
_DOMAINS = {
    "google": ["gmail.com", "googlemail.com"],
    "microsoft": [
        "msn.com",
        *(f"{name}.{end}" for name in ("outlook", "hotmail", "live") for end in _COUNTRIES),
    ],
    "yahoo": [
        *("ymail.com", "rocketmail.com", "aol.com", "aol.de", "verizon.net"),
        *(f"yahoo.{end}" for end in _COUNTRIES),
    ],
    "apple": ["icloud.com", "me.com", "mac.com"],
    "gmx": ["gmx.de", "gmx.net", "gmx.at", "gmx.ch", "gmx.com", "web.de", "mail.com"],
    "telekom": ["t-online.de", "magenta.de"],
    "orange": ["orange.fr", "wanadoo.fr"],
}
PROVIDER_OF_DOMAIN = {domain: name for name, domains in _DOMAINS.items() for domain in domains}

"""What an operator puts on their own site to lead to the sign-up."""

from urllib.parse import urlencode

from postroom.settings import Settings
from postroom.web.public.rendering import SIGN_UP_PATH, render
from postroom.web.public.wording import language_among
from recipients.lists import MailingList


def sign_up_url(settings: Settings, chosen: MailingList, **more: str) -> str:
    return (
        f"{settings.require_public_url()}{SIGN_UP_PATH}?{urlencode({'list': chosen.name, **more})}"
    )


def embed_code(
    settings: Settings, chosen: MailingList, *, iframe: bool = False, language: str | None = None
) -> str:
    """A plain form, or a frame. Without a language, the pages follow the visitor's browser."""
    more = ({"embed": "1"} if iframe else {}) | ({"lang": language} if language else {})
    return render(
        "embed.html",
        language_among(language, settings.pages.language),
        url=sign_up_url(settings, chosen, **more),
        chosen=chosen,
        iframe=iframe,
        ask_name=settings.sign_up.ask_name,
    ).strip()

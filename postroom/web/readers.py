"""The pages that a mail links to. The signed token in the path is all the authority they need.

GET and HEAD change nothing, since scanners follow every link in a mail.
"""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from campaigns.composing import Composer
from campaigns.links import MailRef
from campaigns.templates.template import TemplateError
from postroom.web.site import PRIVATE_HEADERS, Site, page
from recipients.consent import has_unsubscribed, is_erased, unsubscribe
from recipients.database import Database
from recipients.people import Recipient, recipient_by_id

# A campaign's HTML runs no script and has none of this site's rights.
_SANDBOX = "sandbox allow-popups allow-popups-to-escape-sandbox; script-src 'none'"


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    def reader(db: Database, token: str) -> tuple[MailRef, Recipient]:
        ref = site.signer.read_token(token)
        recipient = ref and recipient_by_id(db, ref.recipient_id)
        if not (ref and recipient):
            raise HTTPException(404)
        return ref, recipient

    @router.api_route("/u/{token}", methods=["GET", "HEAD"])
    @router.api_route("/p/{token}", methods=["GET", "HEAD"])
    def ask(token: str) -> Response:
        if site.signer.read_token(token) == (0, 0):  # The doctor, asking whether links arrive here.
            return Response(status_code=204)
        with site.pool.connection() as db:
            _, recipient = reader(db, token)
            if is_erased(db, recipient.address):
                return _erased()
            gone = has_unsubscribed(db, recipient.address)
        return page("unsubscribe.html", email=recipient.email, gone=gone)

    @router.post("/u/{token}")
    @router.post("/p/{token}")
    def leave(token: str) -> Response:
        # RFC 8058 §3.1: no cookie and no redirect. The body says nothing that we need, so it is not
        # read, and no way of encoding it can make an opt-out fail.
        with site.pool.connection() as db:
            ref, recipient = reader(db, token)
            if is_erased(db, recipient.address):
                return _erased()
            unsubscribe(db, recipient.email, source=f"link:campaign:{ref.campaign_id}")
        return page("unsubscribe.html", email=recipient.email, gone=True)

    @router.api_route("/b/{token}", methods=["GET", "HEAD"])
    def in_browser(token: str) -> Response:
        with site.pool.connection() as db:
            ref, recipient = reader(db, token)
            if is_erased(db, recipient.address):
                return _erased()
            composer = Composer.load(db, ref.campaign_id, site.settings.public_url or "")
        try:
            html = composer and composer.html(recipient)
        except TemplateError:
            html = None
        if not html:
            return page("notice.html", 410, title="This mail is no longer here", text="")
        return HTMLResponse(html, headers={**PRIVATE_HEADERS, "Content-Security-Policy": _SANDBOX})

    return router


def _erased() -> Response:
    return page("notice.html", title="Your data is erased", text="We will send you no newsletters.")

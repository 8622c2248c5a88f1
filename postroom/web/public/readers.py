"""The pages that a mail links to. The signed token in the path is all the authority they need.

GET and HEAD change nothing, since scanners follow every link in a mail.
"""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from campaigns.composing import Composer
from campaigns.links import MailRef, Signer
from campaigns.revisions import load_content
from campaigns.templates.assembly import TemplateError
from postroom.web.public.rendering import page
from postroom.web.site import PRIVATE_HEADERS, SANDBOX, Site
from recipients.consent import has_unsubscribed, is_erased, unsubscribe
from recipients.database import Database
from recipients.people import Recipient, recipient_by_id


def routes(site: Site) -> APIRouter:
    router = APIRouter()
    of_tests = site.signer.for_tests()

    def reader(db: Database, token: str, signer: Signer = site.signer) -> tuple[MailRef, Recipient]:
        ref = signer.read_token(token)
        recipient = ref and recipient_by_id(db, ref.recipient_id)
        if not (ref and recipient):
            raise HTTPException(404)
        return ref, recipient

    @router.api_route("/u/{token}", methods=["GET", "HEAD"])
    @router.api_route("/p/{token}", methods=["GET", "HEAD"])
    def ask(token: str) -> Response:
        if site.signer.read_token(token) == (0, 0):  # The doctor, asking whether links arrive here.
            return Response(status_code=204)
        if of_tests.read_token(token):
            return _only_a_test()
        with site.public_pool.connection() as db:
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
        if of_tests.read_token(token):
            return _only_a_test()
        with site.public_pool.connection() as db:
            ref, recipient = reader(db, token)
            if is_erased(db, recipient.address):
                return _erased()
            unsubscribe(db, recipient.email, source=f"link:campaign:{ref.campaign_id}")
        return page("unsubscribe.html", email=recipient.email, gone=True)

    @router.api_route("/b/{token}", methods=["GET", "HEAD"])
    def in_browser(token: str) -> Response:
        signer = of_tests if of_tests.read_token(token) else site.signer
        with site.public_pool.connection() as db:
            ref, recipient = reader(db, token, signer)
            if is_erased(db, recipient.address):
                return _erased()
            content = load_content(db, ref.campaign_id)
        url = site.settings.public_url or ""
        try:
            html = content and Composer(ref.campaign_id, content, url, signer).html(recipient)
        except TemplateError:
            html = None
        if not html:
            return page("notice.html", 410, title="This mail is no longer here", text="")
        return HTMLResponse(html, headers={**PRIVATE_HEADERS, "Content-Security-Policy": SANDBOX})

    return router


def _erased() -> Response:
    return page("notice.html", title="Your data is erased", text="We will send you no newsletters.")


def _only_a_test() -> Response:
    text = "In the real mail, this link unsubscribes its reader. Here it changes nothing."
    return page("notice.html", title="This was a test mail", text=text)

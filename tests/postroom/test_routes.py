"""Every route is guarded, or is listed here as public."""

import re

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from postroom.access.scopes import TOKEN_SCOPES
from postroom.home import Home
from postroom.web.app import create_app
from postroom.web.guards import Guard
from tests.harness.app import Visitor, serving_here

FOR_READERS = {
    "/u/{token}",
    "/p/{token}",
    "/b/{token}",
    "/subscribe",
    "/s/{token}",
    "/archive",
    "/archive/feed.xml",
    "/archive/{campaign_id}",
    "/logo",
    "/i/{key}/{file}",
    "/c/{token}/{key}",
    "/o/{token}",
}
WITH_A_SECRET_OF_THEIR_OWN = {"/metrics", "/hooks/ses", "/hooks/bounces"}
PUBLIC = FOR_READERS | WITH_A_SECRET_OF_THEIR_OWN | {"/health"}
BEFORE_SIGNING_IN = {"/", "/app/sign-in", "/app/welcome/{key}", "/app/static/{version}/{name}"}
FOR_ONESELF = {"/app/account", "/app/sign-out"}


@pytest.fixture(autouse=True)
def with_every_optional_route(postroom):
    secret = "s" * 16
    topic = "arn:aws:sns:eu-west-1:123456789012:bounces"
    postroom.configure(
        metrics={"token": secret}, bounces={"webhook_token": secret, "sns_topics": [topic]}
    )


def guards_of(dependant):
    found = [dependant.call] if isinstance(dependant.call, Guard) else []
    return found + [guard for each in dependant.dependencies for guard in guards_of(each)]


def routes_of(postroom, **options):
    """As (method, path, guard or None)."""
    return [
        (method, route.path, next(iter(guards_of(route.dependant)), None))
        for route in iter_route_contexts(create_app(Home(postroom.home), **options).routes)
        for method in route.methods
    ]


def guarded(postroom, prefix):
    found = [
        (method, re.sub(r"\{.*?\}", "1", path), guard)
        for method, path, guard in routes_of(postroom)
        if guard and path.startswith(prefix)
    ]
    assert found
    return found


def test_each_route_is_guarded_or_listed_as_public(postroom):
    unguarded = {path for _, path, guard in routes_of(postroom) if not guard}
    assert unguarded == PUBLIC | BEFORE_SIGNING_IN | {"/api/openapi.json"}


def test_the_public_routes_can_be_served_alone(postroom):
    assert {path for _, path, _ in routes_of(postroom, public_only=True)} == PUBLIC
    with serving_here(postroom, public_only=True) as url:
        assert httpx.get(f"{url}/app/sign-in").status_code == 404
        assert httpx.get(f"{url}/health").status_code == 200


def test_the_sites_own_address_leads_to_the_app(app_url):
    assert httpx.get(app_url, follow_redirects=True).url.path == "/app/sign-in"


def test_no_page_answers_a_stranger_or_a_token(postroom, app_url):
    token = postroom.run("token", "create", "all", "--scope", "all").stdout.strip()
    with Visitor(app_url, headers={"Authorization": f"Bearer {token}"}) as stranger:
        for method, path, _ in guarded(postroom, "/app"):
            answer = stranger.request(method, path)
            assert answer.status_code == 401 or answer.url.path == "/app/sign-in", path


def test_no_form_is_taken_without_its_token_or_from_another_site(postroom, admin):
    for method, path, _ in guarded(postroom, "/app"):
        if method != "GET":
            assert admin.request(method, path).status_code == 403, path
            for forged in ({"Origin": "https://other.example"}, {"Sec-Fetch-Site": "same-site"}):
                answer = admin.request(method, path, data={"csrf": admin.csrf}, headers=forged)
                assert answer.status_code == 403, path


def test_a_viewer_changes_nothing_and_an_editor_does_not_administer(postroom, signed_in):
    viewer, editor = signed_in("viewer"), signed_in("editor")
    for method, path, _ in guarded(postroom, "/app"):
        if method != "GET" and path not in FOR_ONESELF:
            assert viewer.submit(path).status_code == 403, path
        if re.match("/app/(users|tokens|audit|doctor)", path):
            assert editor.request(method, path, data={"csrf": editor.csrf}).status_code == 403


def test_the_api_needs_a_token_with_the_routes_own_scope(postroom, admin):
    def all_but(scope):
        scopes = [part for each in TOKEN_SCOPES if each != scope for part in ("--scope", each)]
        return postroom.run("token", "create", scope, *scopes).stdout.strip()

    lacking = {scope: {"Authorization": f"Bearer {all_but(scope)}"} for scope in TOKEN_SCOPES}
    for method, path, guard in guarded(postroom, "/api"):
        for headers in ({}, {"Authorization": "Bearer postroom_wrong"}):  # Nor is a cookie enough.
            assert admin.request(method, path, headers=headers).status_code == 401, path
        assert method == "GET" or not (guard.scope or "").endswith(":read"), path
        if guard.scope:
            assert admin.request(method, path, headers=lacking[guard.scope]).status_code == 403

"""A program that uses the HTTP API."""

from urllib.parse import quote

import httpx
import pytest


def encoded(name):
    """As one part of a path."""
    return quote(name, safe="").replace(".", "%2E")


class Program(httpx.Client):
    """Its paths are below /api."""

    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=f"{url}/api", headers=headers, verify=False, timeout=60)

    def call(self, method, path, json=None, /, status=None, **options):
        """The answer's JSON. Unless a status is given, it must be a success."""
        answer = self.request(method, path, json=json, **options)
        assert answer.status_code == status if status else answer.is_success, answer.text
        return answer.json() if answer.content else None

    def read(self, path, /, **params):
        return self.call("GET", path, params=params)

    def refusal(self, status, method, path, json=None, **options):
        """What the API says when it refuses, in the body that all errors have."""
        body = self.call(method, path, json, status=status, **options)
        assert set(body) == {"error", "code", "details"}
        return body["error"]

    def every(self, path, /, **params):
        """The items of all pages."""
        page = self.read(path, **params)
        items = page["items"]
        while page["next_cursor"]:
            page = self.read(path, **params, cursor=page["next_cursor"])
            items += page["items"]
        return items


@pytest.fixture
def api(postroom, app_url):
    """With a token that has every scope."""
    token = postroom.run("token", "create", "program", "--scope", "all").stdout.strip()
    with Program(app_url, token) as program:
        yield program

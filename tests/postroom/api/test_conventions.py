"""What holds for every route."""

import socket
from unittest.mock import Mock

import psycopg

from tests.harness.driver import readers

JSON = {"Content-Type": "application/json"}


def test_a_token_can_be_tested(api):
    assert api.read("/token")["name"] == "program"


def test_every_error_has_the_same_body(api):
    assert "token" in api.refusal(401, "GET", "/token", headers={"Authorization": "Bearer x"})
    assert "no such route" in api.refusal(404, "GET", "/nothing")
    assert "only GET" in api.refusal(405, "PUT", "/token")
    assert "larger" in api.refusal(413, "GET", "/token", content=b" " * (2**20 + 1))


def test_the_description_covers_the_api_alone(api):
    assert all(path.startswith("/api/") for path in api.read("/openapi.json")["paths"])


def test_each_route_is_described_with_its_scope_its_answer_and_its_errors(api):
    for path, operations in api.read("/openapi.json")["paths"].items():
        for operation in operations.values():
            [scopes] = operation["security"][0].values()
            assert scopes or path in ("/api/token", "/api/tasks/{id}"), path
            error = operation["responses"]["422"]["content"]["application/json"]["schema"]
            assert error == {"$ref": "#/components/schemas/Error"}


def test_a_bug_and_a_lost_database_have_that_body_too(api, monkeypatch):
    for error, status in [(KeyError("secret"), 500), (psycopg.OperationalError("secret"), 503)]:
        monkeypatch.setattr("postroom.web.api.recipients.field_types", Mock(side_effect=error))
        assert "secret" not in api.refusal(
            status, "GET", "/fields", headers={"Connection": "close"}
        )


def test_json_that_would_choke_something_is_refused_in_words(api):
    def refusal(status, value):
        body = b'{"email": "a@example.org", "lists": ["a"], "fields": {"x": %b}}' % value
        return api.refusal(status, "POST", "/recipients", content=body, headers=JSON)

    assert "recursion" in refusal(400, b"[" * 100_000 + b"]" * 100_000)
    assert "NUL" in refusal(400, rb'"a\u0000"')
    assert "not valid JSON" in refusal(400, rb'"\ud800"')
    assert "not valid JSON" in refusal(400, b'"\xff"')
    assert "not valid JSON" in refusal(400, b"NaN")
    assert "out of range" in refusal(400, b"9" * 5000)
    assert "is a number" in refusal(422, b"1e999")
    assert "is a number" in refusal(422, b"9" * 30)
    assert "NUL" in api.refusal(422, "GET", "/recipients?q=%00")
    assert "Content-Type" in api.refusal(422, "POST", "/recipients", content=b"{}")
    assert api.read("/recipients")["items"] == []
    new = {"email": "a@example.org", "lists": ["a"], "fields": {"x": r"\u0000"}}
    assert api.call("POST", "/recipients", new)["fields"] == new["fields"]


def test_a_mistyped_key_or_parameter_is_named(api):
    body = api.call("POST", "/recipients", {"email": 1, "list": "a"}, status=422)
    assert body["code"] == "invalid"
    assert {each["place"] for each in body["details"]} == {"email", "lists", "list"}
    assert 'Did you mean "list"' in api.refusal(422, "GET", "/recipients?lists=a")


def test_a_large_body_is_not_waited_for_without_a_token(api):
    for path in ("/api/imports", "/api/mails"):
        with socket.create_connection((api.base_url.host, api.base_url.port), 10) as connection:
            head = f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: 9000000\r\n"
            connection.sendall(
                f"{head}Content-Type: multipart/form-data; boundary=x\r\n\r\n".encode()
            )
            assert connection.recv(12) == b"HTTP/1.1 401"


def test_a_body_of_no_stated_length_is_limited_too(api):
    pieces = (b" " * 2**16 for _ in range(17))
    assert "larger" in api.refusal(413, "POST", "/recipients", content=pieces, headers=JSON)


def test_paging_neither_skips_nor_repeats_when_rows_go(api, postroom):
    postroom.import_people(readers(7))
    first = api.read("/recipients", limit=3)
    api.call("DELETE", f"/recipients/{first['items'][0]['email']}")
    rest = api.read("/recipients", limit=4, cursor=first["next_cursor"])
    assert [each["email"] for each in first["items"] + rest["items"]] == readers(7)
    assert rest["next_cursor"] is None
    assert "cursor" in api.refusal(422, "GET", "/recipients?cursor=YWJj")

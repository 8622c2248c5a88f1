"""What holds for every route."""


def test_a_token_can_be_tested(api):
    assert api.read("/token")["name"] == "program"


def test_every_error_has_the_same_body(api):
    assert "token" in api.refusal(401, "GET", "/token", headers={"Authorization": "Bearer x"})
    assert "no such route" in api.refusal(404, "GET", "/nothing")
    assert "only GET" in api.refusal(405, "PUT", "/token")
    assert "larger" in api.refusal(413, "GET", "/token", content=b" " * (2**20 + 1))


def test_the_description_covers_the_api_alone(api):
    assert all(path.startswith("/api/") for path in api.read("/openapi.json")["paths"])

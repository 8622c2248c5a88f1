"""The web app on a real socket, and someone who uses it without a browser."""

import socket
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from selectolax.lexbor import LexborHTMLParser

from postroom.home import Home
from postroom.web.app import create_app
from tests.harness.driver import wait_until

PASSWORD = "plum harbour lantern"


@contextmanager
def serving_here(postroom, **options):
    """Yields its address. It runs in a thread, which saves the second that a process takes."""
    app = create_app(Home(postroom.home), **options)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def html_of(response):
    return LexborHTMLParser(response.text)


def text_of(response, selector="main"):
    return " ".join(html_of(response).css_first(selector).text(separator=" ").split())


class Visitor(httpx.Client):
    def __init__(self, url, **options):
        super().__init__(base_url=url, follow_redirects=True, verify=False, timeout=60, **options)
        self.csrf = ""

    def sign_in(self, name, password=PASSWORD, **options):
        response = self.post("/app/sign-in", data={"name": name, "password": password}, **options)
        return self._noted(response)

    def submit(self, path, /, files=None, **fields):
        return self._noted(self.post(path, data={"csrf": self.csrf} | fields, files=files))

    @property
    def is_signed_in(self):
        return self.get("/app/account").url.path == "/app/account"

    def _noted(self, response):
        if meta := html_of(response).css_first("meta[name=csrf]"):
            self.csrf = meta.attributes["content"]
        return response


@pytest.fixture
def app_url(postroom):
    """Settings are read when it starts: change them in a fixture that comes before it."""
    with serving_here(postroom) as url:
        yield url


@pytest.fixture
def signed_in(postroom, app_url):
    """Makes a user whose name is their role, and returns their visitor."""
    visitors = []

    def sign_in(role):
        if role != "admin" and not postroom.json("user", "list"):
            postroom.run("user", "add", "first", "--link")
        postroom.run("user", "add", role, "--role", role, input=PASSWORD)
        visitors.append(Visitor(app_url))
        visitors[-1].sign_in(role)
        return visitors[-1]

    yield sign_in
    for visitor in visitors:
        visitor.close()


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")

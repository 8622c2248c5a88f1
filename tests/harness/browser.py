"""The system's Chromium, as a mail program that shows no remote content."""

import io

import pytest
from PIL import Image, ImageChops

from tests.harness.programs import program

VIEWS = [(width, scheme) for width in (375, 900) for scheme in ("light", "dark")]

_COMPUTED_STYLES = """names => [...document.querySelectorAll('html, body, body *:not(style)')].map(
    element => {
        const style = getComputedStyle(element);
        return Object.fromEntries(
            [['', element.localName], ...names.map(name => [name, style.getPropertyValue(name)])]);
    })"""


class Browser:
    def __init__(self, page):
        self.page = page

    def show(self, html, width=900, scheme="light"):
        self.view(width, scheme)
        self.page.set_content(html)

    def view(self, width, scheme):
        self.page.set_viewport_size({"width": width, "height": 600})
        self.page.emulate_media(color_scheme=scheme)

    def screenshot(self, html, width=900, scheme="light"):
        self.show(html, width, scheme)
        png = self.page.screenshot(full_page=True, animations="disabled")
        return Image.open(io.BytesIO(png)).convert("RGB")

    def difference(self, html, other, width=900, scheme="light"):
        """The box around the pixels that differ, or None."""
        one, two = (self.screenshot(each, width, scheme) for each in (html, other))
        if one.size != two.size:
            return (0, 0, max(one.width, two.width), max(one.height, two.height))
        return ImageChops.difference(one, two).getbbox()

    def computed_styles(self, names):
        """Those properties, for each element of the page that is shown."""
        return self.page.evaluate(_COMPUTED_STYLES, list(names))

    def drop_style_sheets(self):
        self.page.evaluate("for (const sheet of document.styleSheets) sheet.disabled = true")


# Playwright keeps an event loop running in this thread, where no other test could start its own.
# So the browser lasts for a module, and not for the session.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = program("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=executable, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        context = chromium.new_context(offline=True)
        context.route("**/*", lambda route: route.abort())
        yield Browser(context.new_page())
        chromium.close()

"""Inlining leaves a page looking the same, and carries its look to where <style> is dropped."""

import random
import re
import select
import socket
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from campaigns.html import inlining
from campaigns.html.css import engines, matching
from campaigns.html.inlining import inline_css
from tests.harness.browser import VIEWS

ENGINES = ["premailer", "css-inline"]
NARROW = "@media (max-width: 500px)"
DARK = "@media (prefers-color-scheme: dark)"
LOOK = [
    *("color", "background-color", "margin", "padding", "border-top", "border-left"),
    *("font-size", "font-family", "line-height", "text-align", "vertical-align", "width"),
]


def page(css, body="<p class=a>x</p>"):
    return f"<!DOCTYPE html><html><head><style>{css}</style></head><body>{body}</body></html>"


def style_of(html, inliner="premailer"):
    return LexborHTMLParser(inline_css(html, inliner)).css_first("p").attributes.get("style")


def looks(browser, html):
    browser.show(html)
    seen = []
    for view in [(375, "dark"), (900, "light")]:
        browser.view(*view)
        seen.append(browser.computed_styles(LOOK))
    return seen


@pytest.mark.parametrize("inliner", ENGINES)
def test_inlining_changes_nothing_but_styles(inliner):
    head = (
        f"<!DOCTYPE html><style>p {{ color: red }} {NARROW} {{ p {{ top: 0 !important }} }}</style>"
    )
    link = "<a href='/a?b&amp;c'><table><tr><td>&nbsp;</td></tr></table></a>"
    rest = f"{link}<!--[if mso]><v:rect/><p><![endif]-->"
    assert inline_css(f'{head}<P style="background: rgb(0 0 0 / 50%)">x</P>{rest}', inliner) == (
        f'{head}<P style="color:red; background: rgb(0 0 0 / 50%)">x</P>{rest}'
    )


def test_tags_inside_a_quote_that_is_never_closed_are_no_tags():
    html = page("p { top: 0 }", '<p title="x><p><b>y')
    assert inline_css(html) == html


def test_no_inliner_changes_nothing():
    assert inline_css(page("p { color: red }"), "none") == page("p { color: red }")


@pytest.mark.parametrize("inliner", ENGINES)
@pytest.mark.parametrize(
    ("css", "style"),
    [
        ("p { color: rgb(0 0 0 / 50%) }", "color:rgb(0 0 0 / 50%)"),
        ("p { --Gap: 1px; top: calc(var(--Gap) * 2) }", "--Gap:1px; top:calc(var(--Gap) * 2)"),
        ("p { mso-line-height-rule: exactly }", "mso-line-height-rule:exactly"),
        ("p { background: url(data:a;b,c&d) }", "background:url(data:a;b,c&d)"),
        ("p { font-family: 'A B', \"It's\" }", 'font-family:"A B", "It\'s"'),
        ("p { color: #111 } .a { color: #222 } p { color: #333 }", "color:#222"),
        ("p { color: #111; color: oklch(0 0 0) }", "color:#111; color:oklch(0 0 0)"),
        (".a { margin: 1px } p { margin-top: 2px; margin: 3px }", "margin-top:2px; margin:1px"),
        ("p { color: #111 !important } .a { color: #222 }", "color:#111"),
        ("body>p { top: 1px } p { top: 2px }", "top:1px"),
        ("P:not(.b):first-child, a:hover, a::after { top: 0 }", "top:0"),
        (r"* { top: 0 } [class~=a] { left: 0 } .sm\:a { right: 0 }", "top:0; left:0"),
        ("p, p:no-such-thing { top: 0 }", None),
        ("p:hover { top: 0 } p::before { left: 0 } @media screen { p { right: 0 } }", None),
        ("p { top; *zoom: 1; left: 0 } p { right: 0", "left:0; right:0"),
    ],
)
def test_what_is_written_into_an_element(inliner, css, style):
    assert style_of(page(css), inliner) == style


@pytest.mark.parametrize(
    "sheet",
    [
        "<style media=print>p { top: 0 }</style>",
        "<style type=text/less>p { top: 0 }</style>",
        "<style data-premailer=ignore>p { top: 0 }</style>",
        "<!-- <style>p { top: 0 }</style> -->",
        "<!--[if mso]><style>p { top: 0 }</style><![endif]-->",
        "<!--[if !mso]><!--><style>p { top: 0 }</style><!--<![endif]-->",
    ],
)
def test_a_sheet_that_is_not_for_everyone_is_not_inlined(sheet):
    assert inline_css(f"{sheet}<p>x") == f"{sheet}<p>x"


def test_outlooks_own_sheet_still_wins_in_outlook():
    outlook = "<!--[if mso]><style>.a { font-family: Arial }</style><![endif]-->"
    assert (
        style_of(f"<style>p {{ font-family: Lato; top: 0 }}</style>{outlook}<p class=a>") == "top:0"
    )


def test_outlook_coms_dark_mode_still_wins(browser):
    sent = inline_css(page("p { color: red } [data-ogsc] .a { color: blue }"))
    browser.show(sent.replace("<body", "<body data-ogsc"))
    assert browser.computed_styles(["color"])[-1]["color"] == "rgb(0, 0, 255)"


def test_a_cell_gets_the_attributes_that_outlook_prefers():
    css = "td { text-align: center; vertical-align: top; background-color: #abc }"
    cells = "<table><tr><td><td align=left style='background: none'></table>"
    plain, own = LexborHTMLParser(inline_css(page(css, cells))).css("td")
    assert plain.attributes.items() >= {("align", "center"), ("bgcolor", "#aabbcc")}
    assert (own.attributes["align"], own.attributes.get("bgcolor")) == ("left", None)


@pytest.mark.parametrize(
    ("css", "body"),
    [
        (f"p {{ width: 600px }} {NARROW} {{ p {{ width: 100px }} }}", "<p>x"),
        (f"p {{ color: red }} {DARK} {{ p {{ color: blue }} }}", "<p>x<p style='color: green'>y"),
        (f"p {{ color: red }} {DARK} {{ p {{ color: blue }} }} .a {{ color: tan }}", "<p><p class=a>"),
        (f"p {{ font: 9px/9px serif }} {NARROW} {{ p {{ line-height: 3 }} }}", "<p>x"),
        (f":root {{ --c: red }} {DARK} {{ :root {{ --c: tan }} }} p {{ color: var(--c) }}", "<p>x"),
        ("p { color: red !important }", "<p style='color: blue'>x<p style='color: tan !important'>"),
        ("p { margin-top: 1px } .a { margin: 2px } #b { margin-top: 3px }", "<p class=a id=b>x"),
        ("p { color: red } </style><style media='(max-width: 500px)'> p { color: blue }", "<p>x"),
        ("p + p { color: red } p:nth-child(3) b { color: tan }", "<p>x<p>y<p><b>z</b>"),
    ],
)  # fmt: skip
def test_the_look_holds_with_the_sheets_and_without(browser, css, body):
    designed = looks(browser, page(css, body))
    assert looks(browser, inline_css(page(css, body))) == designed
    browser.drop_style_sheets()
    assert browser.computed_styles(LOOK) == designed[-1]


@pytest.mark.parametrize(
    ("css", "body"),
    [
        ("p { color: red } p:not(div > p, .b) { color: blue }", "<p>x"),
        ("p { color: red } p:has(b) { color: blue }", "<p><b>x</b>"),
        (f"p {{ color: red; {NARROW} {{ color: blue }} }}", "<p>x"),
        ("p { color: red } @supports (top: 0) { p { color: blue } }", "<p>x"),
        ("p { color: red } @scope (body) { p { color: blue } }", "<p>x"),
        ("@layer a { #b { color: red } } p { color: blue }", "<p id=b>x"),
        (f"p {{ color: red }} {NARROW} {{ p[class=a] {{ color: blue }} }}", "<p class=a>x"),
        ("b { color: red } .a b { color: blue }", "<p class=a><b>x<p>y"),
        ("p { color: red !important }", "<p style='color: blue; font-family: \"a'>x"),
        ("p { color: red } .a { color: nonsense }", "<p class=a>x"),
    ],
)
def test_the_look_holds_where_little_can_be_inlined(browser, css, body):
    assert looks(browser, inline_css(page(css, body))) == looks(browser, page(css, body))


def test_a_link_still_changes_under_the_pointer(browser):
    sent = inline_css(page("a { color: red } a:hover { color: blue }", "<a href=#>x</a>"))
    assert 'style="color:red"' in sent
    browser.show(sent)
    browser.on_page(lambda page: page.hover("a"))
    assert browser.computed_styles(["color"])[-1]["color"] == "rgb(0, 0, 255)"
    browser.on_page(lambda page: page.mouse.move(0, 0))


def test_the_comparisons_notice_a_defeated_rule(browser):
    css = f"p {{ color: red }} {NARROW} {{ {DARK} {{ p {{ color: blue }} }} }}"
    designed, naive = page(css, "<p>x"), page(css, "<p style='color: red'>x")
    assert [view for view in VIEWS if browser.difference(designed, naive, *view)] == [(375, "dark")]
    assert looks(browser, designed) != looks(browser, naive)


COMPOUNDS = [
    *("p", "div", "td", "b", "*", ".a", ".a", ".b", ".b", "div.a", ".a.b", "#c", "[lang]"),
    *(":first-child", "p:not(.a)", ":nth-child(2n)", ":is(.b, p)"),
    *(":last-child", ":only-child", "div:first-of-type", ":nth-last-child(2)", ":where(.a)"),
    *(":nth-of-type(2)", ":last-of-type", ":only-of-type", ":nth-last-of-type(odd)", ":root"),
]
DECLARATIONS = [
    *("color: #00000{}", "color: rgb(0 0 {} / 50%)", "color: var(--c)", "--c: #0000{}0"),
    *("background: #0{}0", "background-color: #{}00", "margin: {}px", "margin-top: {}px"),
    *("margin-inline-start: {}px", "border: {}px solid", "border-top-width: {}px"),
    *("border-color: #00{}", "font: 1{}px/2 serif", "line-height: {}", "font-size: 2{}px"),
    *("text-align: center", "text-align: right", "vertical-align: top", "color: bad{}"),
]


def random_style(rng, most):
    return "; ".join(
        each.format(rng.randint(1, 9)) + rng.choice([""] * 7 + [" !important"])
        for each in rng.choices(DECLARATIONS, k=rng.randint(1, most))
    )


def random_sheet(rng, conditions=("", "", "", NARROW, DARK)):
    rules = []
    for _ in range(rng.randint(4, 16)):
        selector = rng.choice(COMPOUNDS)
        while rng.random() < 0.35:
            selector += rng.choice([" ", " ", " > ", " + ", " ~ ", ", "]) + rng.choice(COMPOUNDS)
        rule, condition = f"{selector} {{ {random_style(rng, 4)} }}", rng.choice(conditions)
        rules.append(f"{condition} {{ {rule} }}" if condition else rule)
    return "\n".join(rules)


def random_tree(rng, depth=3):
    html = ""
    for _ in range(rng.randint(1, 3)):
        tag = rng.choice(["div", "div", "td", "b"] if depth else ["p", "b"])
        names = rng.choice(["", " class=a", " class='b'", ' class="a b"', " id=c", " lang=en"])
        style = f' style="{random_style(rng, 2)}"' if rng.random() < 0.25 else ""
        element = f"<{tag}{names}{style}>{random_tree(rng, depth - 1) if depth else 'x'}</{tag}>"
        html += f"<table><tbody><tr>{element}</tr></tbody></table>" if tag == "td" else element
        html += rng.choice(["", "", " text ", "<!-- note -->"])
    return html


@pytest.mark.parametrize("seed", range(40))
def test_any_page_looks_the_same_afterwards(browser, seed):
    rng = random.Random(seed)
    designed = page(random_sheet(rng), random_tree(rng))
    assert looks(browser, inline_css(designed)) == looks(browser, designed)


@pytest.mark.parametrize("seed", range(15))
def test_any_page_without_conditions_needs_no_sheet_afterwards(browser, seed):
    rng = random.Random(seed)
    designed = page(random_sheet(rng, conditions=[""]), random_tree(rng))
    browser.show(designed)
    expected = browser.computed_styles(LOOK)
    browser.show(inline_css(designed))
    browser.drop_style_sheets()
    assert browser.computed_styles(LOOK) == expected


@pytest.mark.parametrize("seed", range(10))
def test_the_result_depends_neither_on_earlier_shapes_nor_on_the_library(monkeypatch, seed):
    monkeypatch.setattr(matching, "_MAX_LINEAGES", 60)
    rng = random.Random(seed)
    sheet = random_sheet(rng)
    shapes = [page(sheet, random_tree(rng)) for _ in range(6)]
    in_a_row = [inline_css(shape) for shape in shapes]
    for inliner in ENGINES:
        for shape, expected in zip(shapes, in_a_row, strict=True):
            inlining._stylist.cache_clear()
            assert inline_css(shape, inliner) == expected


def test_a_shape_of_known_parts_is_styled_from_memory(monkeypatch):
    inline_css(page("div p { top: 0 }", "<div><p>x</p></div>"))
    monkeypatch.delattr(engines, "match")
    assert style_of(page("div p { top: 0 }", "<div><p>y<p>z</div>" * 2)) == "top:0"


def test_markers_pass_unchanged_and_decide_nothing():
    css = "a { color: red } a[href^='https://shop'] { color: blue } a:empty { top: 0 }"
    link = page(css, '<a href="{0}" title="{0}">{0}</a>'.replace("{0}", "x0Af1x"))
    for value in ("https://shop.example.com", ""):
        assert inline_css(link).replace("x0Af1x", value) == inline_css(
            link.replace("x0Af1x", value)
        )


@pytest.mark.parametrize("inliner", ENGINES)
def test_nothing_is_fetched_or_read(tmp_path, inliner):
    (tmp_path / "a.css").write_text("p { color: red }")
    with socket.create_server(("127.0.0.1", 0)) as server:
        places = [f"http://127.0.0.1:{server.getsockname()[1]}/a.css", tmp_path / "a.css"]
        places.append(places[-1].as_uri())
        imports = "".join(f"@import url({each});" for each in places)
        links = "".join(f'<link rel="stylesheet" href="{each}">' for each in places)
        assert style_of(page(imports + "p { top: 0 }", links + "<p>"), inliner) == "top:0"
        assert not select.select([server], [], [], 0)[0]


def test_a_mail_without_a_sheet_loads_no_inlining_library():
    script = (
        "import sys; from campaigns.html.inlining import inline_css; inline_css('<p>');"
        "assert not {'premailer', 'css_inline'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


SCRAPS = [
    *"{}()[];:,.#*>+~&|\\\"'@!/ \n\0é-",
    *("p", "b", "a", "1", "top:0", "p{top:0}", "/*", "url(", ":not(", ":nth-child(", "n+", "::"),
    *("@media", ":hover", "!important", "<!--", "-->", "<style>", "</style>", "<p", "<b>", "<p>"),
    *(" style=", " class=", "<table>", "<svg>", "<template>", "<title>", "<body>", "[if "),
    *(r"\d800 ", "1" * 5000),
]
RUBBISH = st.lists(st.sampled_from(SCRAPS), max_size=25).map("".join)


@given(RUBBISH, RUBBISH, st.sampled_from(ENGINES))
def test_malformed_input_loses_no_text(css, body, inliner):
    html = page(f"b {{ top: 0 }} {css}", body)
    before, after = (LexborHTMLParser(each).body for each in (html, inline_css(html, inliner)))
    assert after.text() == before.text()


@pytest.mark.parametrize(
    "html",
    [
        page("div div div div b { top: 0 }", "<div>" * 5000 + "<b>"),
        page("p { top: " + "(" * 20_000),
        page("@media all {" * 5000),
        page("p" + ":not(" * 5000 + ")" * 5000 + "{ top: 0 }"),
        page("p { top: 0 } p:hover { top: 1px }" * 3000),
        page("p { top: 0 }" * 100_000),
        page("i " + "[lang] " * 7 + "{ top: 0 }", "<div lang=en>" * 140),
        page("i " + "div " * 7 + "{ top: 0 }", "<i></i>" + "<div>" * 140),
        page("i ~ p ~ p ~ p ~ p { top: 0 }", "<p>" * 2000),
    ],
    ids=lambda html: re.sub(r"\W+", "-", html[34:60]),
)
def test_what_would_take_long_is_left_to_the_sheet(html):
    assert inline_css(html) == html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from campaigns.images.showing import Showing, local_images, with_images

FLUID = '<img src="a.png" style="width:100%">'


def table(*cells, attributes='width="600"'):
    return f"<table {attributes}><tbody><tr>{''.join(cells)}</tr></tbody></table>"


@pytest.mark.parametrize(
    ("html", "widths"),
    [
        ('<img src="a.png">', [None]),
        ('<img src="a.png" height="40">', [None]),
        (FLUID, [None]),
        ("<IMG SRC=a.png WIDTH=120>", [120]),
        ('<img src="a.png" width="120" style="width:90pt !important; width:10px">', [120]),
        ('<img src="a.png" width="600" style="width:100%">', [600]),
        ('<img src="a.png" width="600" style="max-width:200px">', [200]),
        ('<img src="a.png" style="width:100%;max-width:480px">', [480]),
        (table(f'<td style="padding:10px 32px">{FLUID}</td>'), [536]),
        (table('<td><a href="#"><img src="a.png" style="max-width:100%"></a></td>'), [600]),
        (table('<td><img src="a.png" width="800"></td>'), [800]),
        (table('<td><img src="a.png" width="50%">', attributes="width=600 cellpadding=20"), [280]),
        (table(f"<td width=200>{FLUID}", f"<td>{FLUID}"), [200, 400]),
        (table(f'<td width="25%">{FLUID}</td>', "<td>Text</td>"), [150]),
        (table(f"<td>{FLUID}<td>{FLUID}<tr><td width=80%><td>"), [480, 120]),
        (table(*[f"<td>{FLUID}</td>"] * 3), [200] * 3),
        (table(f"<td width=100>{FLUID}</td>"), [600]),
        (table(f"<td width=100>{FLUID}</td>", attributes=""), [100]),
        (table(f"<td width=200>{table('<td>', attributes='')}{FLUID}", "<td>"), [200]),
        (f'<div style="max-width:500px;padding:20px"><p>A<p>{FLUID}</div>{FLUID}', [500, None]),
        (f'<div style="width:500px;padding:20px;box-sizing:border-box">{FLUID}</div>', [460]),
        (f'<div style="width:500px"><!--[if mso]><table width=90><td><![endif]-->{FLUID}', [500]),
        ('<img width=300 srcset="a.png, b.png 2x,https://example.com/c.png 3x">', [300, 300]),
        ('<picture><source srcset="a.png"><img src="b.png" width=80></picture>', [80, 80]),
        (table('<td background="a.png"></td>'), [None]),
        (table('<td background="a.png" style="background-size:cover"></td>'), [600]),
        (table('<td style="background:url(x/a.png) center / 50% auto"></td>'), [300]),
        (
            '<!--[if mso]><v:rect style="width:450pt"><v:fill type="frame" src="a.png"/>'
            '<v:fill type="tile" src="a.png"/></v:rect><![endif]-->',
            [600, None],
        ),
        pytest.param('<div style="width:70px">' + "<div>" * 5000 + FLUID, [70], id="deep"),
        pytest.param("<table width=70><tr><td>" * 500 + FLUID, [70], id="deep tables"),
    ],
)
def test_the_width_is_the_most_at_which_it_is_shown(html, widths):
    assert [showing.width for showing in local_images(html)] == widths


@pytest.mark.parametrize(
    ("written", "name", "embedded"),
    [
        ("./img/R&amp;D%20caf%C3%A9.png", "img/R&D café.png", False),
        (" a.png?v=2#top ", "a.png", False),
        ("../a.png", "../a.png", False),
        ("/a.png", "/a.png", False),
        ("CID:my%20logo.png", "my logo.png", True),
    ],
)
def test_the_name_is_what_the_author_means(written, name, embedded):
    assert local_images(f'<img src="{written}">') == [Showing(name, embedded, None)]


@pytest.mark.parametrize(
    "html",
    [
        '<img src="https://example.com/a.png"><img src="//example.com/a.png"><img src="">',
        '<img src="data:image/png;base64,AA" srcset="data:image/png;base64,AA 2x">',
        '<!-- <img src="old.png"> -->',
        '<script src="a.js"></script><img data-src="a.png"> src="a.png" url(a.png)',
        "<style>@import url(a.css); @font-face { src: url(a.woff) } /* url(a.png) */</style>",
        r"<style>v\:* { behavior: url(#default#VML) }</style>",
    ],
)
def test_what_is_no_local_image_is_left_alone(html):
    assert local_images(html) == []
    assert with_images(html, lambda _: "changed") == html


def test_only_the_addresses_change():
    html = """<!DOCTYPE html><style>@media (x) { .a { background: URL( "@" ) } }</style>
        <body background=@><img  alt='a.png' src='@' srcset="@ 1x,@ 2x"><img src="other.png">
        <p style="background:url(&quot;@&quot;), url('@'),url(@)">&nbsp;
        <!--[if gte mso 9]><v:image src="@" /><![endif]-->
        <!--[if !mso]><!--><img src="@"><!--<![endif]-->""".replace("@media", "\0")
    address = "https://example.com/i/1.png"
    before, after = (html.replace("@", each).replace("\0", "@media") for each in ("a.png", address))
    assert with_images(before, lambda each: address if each.name == "a.png" else None) == after


def test_an_address_cannot_break_out_of_its_place():
    written = with_images("<p style='background:url(a.png)'>", lambda _: "cid:a (1)'&.png")
    assert written == "<p style='background:url(cid:a%20%281%29%27&amp;.png)'>"


MARKUP = """<table </table> <tr> <td </td> <div </div> <img <source <v:fill <style> </style> > > />
    <!--[if <!-- --> src=a.png srcset="a,b width=0 width=50% width=9 colspan=0 style=" " url(a)
    padding:99px; margin:99px; max-width:0; width:1px; background-size:; background=a"""


@given(st.lists(st.sampled_from(MARKUP.split()), max_size=60))
def test_any_markup_is_read_without_error(pieces):
    html = " ".join(pieces) + FLUID
    assert all(each.width is None or each.width > 0 for each in local_images(html))
    with_images(html, lambda _: "https://example.com/a.png")

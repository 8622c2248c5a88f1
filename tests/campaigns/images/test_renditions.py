import struct
import zlib

import pytest
from PIL import Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

from campaigns.images import limits
from campaigns.images.converting import convert
from campaigns.images.renditions import make_renditions
from campaigns.images.store import image_bytes, produce, store_image
from recipients.errors import InputError
from tests.campaigns.images.pictures import (
    BLUE,
    RED,
    animation,
    encoded,
    flag,
    is_near,
    jpeg,
    opened,
    photo,
)

SECRET = b"52 Harbour Road"
whole_and_resized = pytest.mark.parametrize("width", [2048, 150])


def rendition(data, width=2048):
    [result] = make_renditions(data, [width]).renditions.values()
    return result


def colour_at(picture, x, y):
    """x and y are fractions."""
    return picture.convert("RGBA").getpixel((int(picture.width * x), int(picture.height * y)))


def exif(orientation=1):
    tags = Image.Exif()
    tags.update({0x0112: orientation, 0x010E: SECRET.decode()})
    return tags.tobytes()


def png_claiming(width, height):
    data = encoded(flag(), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:]


@whole_and_resized
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(orientation, file_format, width):
    data = encoded(flag(), file_format, exif=exif(orientation))
    upright = ImageOps.exif_transpose(opened(data))
    converted = make_renditions(data, [width])
    assert (converted.width, converted.height) == upright.size
    result = opened(converted.renditions[min(width, upright.width)])
    assert result.width / result.height == upright.width / upright.height
    for corner in [(0.2, 0.2), (0.8, 0.2), (0.2, 0.8), (0.8, 0.8)]:
        assert is_near(colour_at(result, *corner), colour_at(upright, *corner))


@whole_and_resized
@pytest.mark.parametrize("kind", ["JPEG", "progressive", "MPO", "PNG", "GIF", "WEBP", "moving"])
def test_no_metadata_is_left(kind, width):
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", SECRET.decode())
    metadata = {"exif": exif(), "xmp": SECRET, "comment": SECRET, "pnginfo": text, "quality": 30}
    if kind == "moving":
        data = animation("GIF", comment=SECRET)
    elif kind == "MPO":
        data = encoded(photo(400, 300), kind, save_all=True, append_images=[flag()], **metadata)
    elif kind == "progressive":
        data = jpeg(400, 300, progressive=True, **metadata)
    else:
        data = encoded(photo(400, 300), kind, **metadata)
    assert SECRET in data
    result = rendition(data + SECRET, width)
    assert SECRET not in result
    assert getattr(opened(result), "n_frames", 1) == (3 if kind == "moving" else 1)
    opened(result).load()


def test_damaged_exif_and_profiles_are_passed_over():
    data = encoded(flag(), "JPEG", exif=b"Exif\0\0nonsense", icc_profile=b"nonsense")
    assert is_near(colour_at(opened(rendition(data, 100)), 0.2, 0.2)[:3], RED)


@whole_and_resized
@pytest.mark.parametrize(("mode", "file_format"), [("RGB", "JPEG"), ("RGBA", "PNG"), ("P", "PNG")])
def test_a_colour_profile_is_applied(mode, file_format, width):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    profile = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    picture = flag().quantize() if mode == "P" else flag().convert(mode)
    result = opened(rendition(encoded(picture, file_format, icc_profile=profile), width))
    assert is_near(colour_at(result, 0.2, 0.2)[:3], BLUE)
    assert "icc_profile" not in result.info


@whole_and_resized
def test_cmyk_and_16_bits_keep_their_colours(width):
    printed = opened(rendition(encoded(flag().convert("CMYK"), "JPEG"), width))
    assert printed.mode == "RGB" and is_near(colour_at(printed, 0.2, 0.2)[:3], RED)

    deep = Image.frombytes("I;16", (400, 200), b"\x00\x80" * 40_000 + b"\x00\x20" * 40_000)
    grey = opened(rendition(encoded(deep, "PNG", transparency=0x2000), width))
    assert is_near(colour_at(grey, 0.5, 0.2), (128, 128, 128, 255))
    assert colour_at(grey, 0.5, 0.8)[3] == 0


@whole_and_resized
@pytest.mark.parametrize("kind", ["alpha", "key", "palette", "GIF", "WEBP"])
def test_transparency_is_kept(kind, width):
    picture = flag().convert("RGBA")
    picture.paste((0, 0, 0, 0), (200, 0, 400, 200))
    data = {
        "alpha": lambda: encoded(picture, "PNG"),
        "key": lambda: encoded(flag(), "PNG", transparency=BLUE),
        "palette": lambda: encoded(picture.quantize(), "PNG"),
    }.get(kind, lambda: encoded(picture, kind))()
    result = opened(rendition(data, width))
    assert is_near(colour_at(result, 0.2, 0.2), (*RED, 255))
    assert colour_at(result, 0.8, 0.8)[3] == 0


@whole_and_resized
@pytest.mark.parametrize("background", [(0, 0, 0, 0), (255, 255, 255, 255)])
@pytest.mark.parametrize("file_format", ["GIF", "WEBP", "PNG"])
def test_an_animation_keeps_moving_and_leaves_no_trail(file_format, background, width):
    result = opened(rendition(animation(file_format, background, loop=0, lossless=True), width))
    assert (result.n_frames, result.info["loop"]) == (3, 0)
    for number, frame in enumerate(ImageSequence.Iterator(result)):
        assert frame.info["duration"] == 100 * (number + 1)
        for place in range(3):
            colour = colour_at(frame, (place + 0.5) / 3, 0.5)
            expected = (*RED, 255) if place == number else background
            assert is_near(colour, expected, by=20) or colour[3] == expected[3] == 0


def test_an_animation_that_plays_once_still_does():
    assert "loop" not in opened(rendition(animation("GIF"), 150)).info
    assert "loop" not in opened(rendition(animation("WEBP", loop=1), 150)).info


@pytest.mark.parametrize(
    ("data", "extension", "file_format"),
    [
        (encoded(flag(), "WEBP"), "jpg", "JPEG"),
        (encoded(flag(), "WEBP", lossless=True, exif=exif()), "png", "PNG"),
        (animation("WEBP"), "gif", "GIF"),
    ],
    ids=["photo", "drawing", "animation"],
)
def test_webp_becomes_what_outlook_shows(data, extension, file_format):
    assert make_renditions(data, [100]).extension == extension
    assert opened(rendition(data)).format == file_format


@pytest.mark.parametrize(
    "make",
    [
        lambda: jpeg(800, 600, quality=30, optimize=True),
        lambda: jpeg(600, 800, quality=60, exif=exif(6)),
        lambda: encoded(photo(800, 600).quantize(8), "PNG", optimize=True),
        lambda: encoded(photo(800, 600).convert("1"), "PNG"),
        lambda: encoded(photo(800, 600).quantize(8), "GIF"),
    ],
)
def test_a_rendition_is_no_heavier_than_its_source(db, make):
    data = make()
    image = store_image(db, "a", data)
    produce(db, image, [390])
    assert len(image_bytes(db, image, 390)) <= len(image_bytes(db, image, None)) <= len(data)


def many_frames(count, size=(1, 1)):
    data = encoded(Image.new("P", (1, 1)), "GIF")
    frame = data.rindex(b",\0\0\0\0")
    return data[:6] + struct.pack("<HH", *size) + data[10:frame] + data[frame:-1] * count + b";"


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: b"", "is not a JPEG, PNG, GIF or WebP"),
        (lambda: encoded(flag(), "TIFF"), "is not a JPEG, PNG, GIF or WebP"),
        (lambda: b'<?xml version="1.0"?>\n<svg/>', "is an SVG .* Export it as PNG"),
        (lambda: b"\0\0\0\x18ftypheic" + bytes(99), "is a HEIC .* Export it as JPEG"),
        (lambda: jpeg()[:20], "is damaged"),
        (lambda: jpeg()[:20_000], "is damaged"),
        (lambda: encoded(photo(400, 300), "PNG")[:20_000], "is damaged"),
        (lambda: animation("GIF")[:-2000], "is damaged"),
        (lambda: bytes(limits.MAX_BYTES + 1), "is larger than 50 MB"),
        (lambda: png_claiming(50_000, 50_000), "has 50,000 × 50,000 pixels"),
        (lambda: many_frames(1001), "has 1,001 frames, and the limit is 1,000"),
        (lambda: many_frames(300, (1000, 1000)), "has 300 frames of 1,000 × 1,000 pixels"),
    ],
)
def test_a_refusal_names_the_file_and_the_reason(db, make, told):
    with pytest.raises(InputError, match=rf"^hero\.png {told}"):
        store_image(db, "hero.png", make())


@pytest.mark.parametrize(
    ("limit", "value", "told"),
    [("MAX_SECONDS", 0, "more than 0 seconds"), ("MAX_MEMORY_BYTES", 2**27, "more than 128 MB")],
)
def test_an_image_cannot_run_away(monkeypatch, limit, value, told):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=told):
        convert("vast.png", png_claiming(10_000, 10_000), [600])

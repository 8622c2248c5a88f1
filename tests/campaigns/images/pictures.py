"""Makes the images that the tests use."""

import io
import random

from PIL import Image, ImageDraw

RED, BLUE = (220, 30, 30), (30, 30, 220)


def encoded(picture, file_format, **options):
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


def photo(width=1600, height=1200, seed=0):
    """Smooth, but too varied for a palette."""
    noise = Image.frombytes("RGB", (40, 30), random.Random(seed).randbytes(3600))
    return noise.resize((width, height), Image.Resampling.BICUBIC)


def jpeg(width=1600, height=1200, seed=0, **options):
    return encoded(photo(width, height, seed), "JPEG", **options)


def flag(width=400, height=200):
    """Blue, with the top left quarter red."""
    picture = Image.new("RGB", (width, height), BLUE)
    picture.paste(RED, (0, 0, width // 2, height // 2))
    return picture


def animation(file_format, background=(0, 0, 0, 0), **options):
    """A square of noise that moves right in three steps."""
    frames = [Image.new("RGBA", (300, 100), background) for _ in range(3)]
    for number, frame in enumerate(frames):
        frame.paste(photo(90, 90, number), (100 * number + 5, 5))
        ImageDraw.Draw(frame).rectangle((100 * number + 30, 30, 100 * number + 70, 70), RED)
    first, *rest = frames
    timing = {"duration": [100, 200, 300]} | ({"disposal": 2} if file_format == "GIF" else {})
    return encoded(first, file_format, save_all=True, append_images=rest, **timing | options)


def is_near(colour, expected, by=12):
    return all(abs(a - b) <= by for a, b in zip(colour, expected, strict=True))

"""Encodes an image at given widths, in a format that every mail program shows."""

import io
from collections.abc import Iterable
from typing import Any

from PIL import Image, PngImagePlugin

from campaigns.images.converting import Converted
from campaigns.images.decoding import Source
from campaigns.images.stripping import stripped

# The lower ones are for a source that was itself compressed harder, and has no more to give.
_JPEG_QUALITIES = (85, 75, 60, 45)
# Median cut draws smoother gradients, but takes up to 0.8 s a megapixel, and the octree 0.01 s.
_FINE_PALETTE_PIXELS = 8_000_000
_CLEAR = 255  # The palette index of a GIF's transparent pixels.


def make_renditions(data: bytes, widths: Iterable[int]) -> Converted:
    source = Source(data)
    wanted = {min(width, source.width) for width in widths}
    source.expect_at_most(max(wanted))
    extension = _extension(source)
    renditions = {width: _rendition(source, width, extension) for width in wanted}
    return Converted(source.width, source.height, extension, renditions)


def _extension(source: Source) -> str:
    if source.format != "WEBP":
        return {"JPEG": "jpg", "PNG": "png", "GIF": "gif"}[source.format]
    # Outlook for Windows shows no WebP.
    if source.frame_count > 1:
        return "gif"
    return "png" if source.has_alpha or _is_lossless_webp(source.data) else "jpg"


def _is_lossless_webp(data: bytes) -> bool:
    at = 12
    while (kind := data[at : at + 4]) not in (b"VP8L", b"VP8 ", b""):
        at += 8 + (int.from_bytes(data[at + 4 : at + 8], "little") + 1) // 2 * 2
    return kind == b"VP8L"


def _rendition(source: Source, width: int, extension: str) -> bytes:
    is_unchanged = width == source.width and source.shows_right_without_metadata
    as_given = stripped(source.data, source.format) if is_unchanged else None
    if as_given and (extension == "gif" or source.frame_count > 1):
        for _ in source.frames(1):  # Encoding again would only lose colours, but damage must show.
            pass
        return as_given
    encoded = {"jpg": _jpeg, "png": _png, "gif": _gif}[extension](source, width)
    return min(as_given or encoded, encoded, key=len)


def _jpeg(source: Source, width: int) -> bytes:
    frame, _ = next(source.frames(width))
    for quality in _JPEG_QUALITIES:
        data = _saved([frame], "JPEG", quality=quality, optimize=True)
        if len(data) <= len(source.data) or source.format != "JPEG":
            break
    return data


def _png(source: Source, width: int) -> bytes:
    frames, durations = zip(*source.frames(width), strict=True)
    chunks = PngImagePlugin.PngInfo()
    if source.gamma:
        chunks.add(b"gAMA", round(source.gamma * 100_000).to_bytes(4))
    if len(frames) > 1:
        animation = [frame.convert("RGBA") for frame in frames]
        return _saved(animation, "PNG", duration=durations, loop=source.loop or 0, pnginfo=chunks)
    data = _saved(frames, "PNG", pnginfo=chunks)
    if source.has_palette and len(data) > len(source.data):
        # Median cut knows no transparency.
        method = Image.Quantize.FASTOCTREE if source.has_alpha else Image.Quantize.MEDIANCUT
        reduced = frames[0].convert("RGBA" if source.has_alpha else "RGB").quantize(method=method)
        return min(data, _saved([reduced], "PNG", pnginfo=chunks), key=len)
    return data


def _gif(source: Source, width: int) -> bytes:
    pixels = source.frame_count * width * width * source.height / source.width
    method = (
        Image.Quantize.MEDIANCUT if pixels < _FINE_PALETTE_PIXELS else Image.Quantize.FASTOCTREE
    )
    frames, durations = zip(
        *((_in_gif_colours(frame, method), duration) for frame, duration in source.frames(width)),
        strict=True,
    )
    options: dict[str, Any] = {"duration": list(durations) if len(frames) > 1 else 0}
    if any("transparency" in frame.info for frame in frames):
        # Each frame is wiped, or what has moved would leave a trail.
        options |= {"disposal": 2, "transparency": _CLEAR, "optimize": False}
    # A GIF counts repeats, and WebP counts plays. To both, 0 means for ever.
    if source.loop is not None and (source.format, source.loop) != ("WEBP", 1):
        options["loop"] = max(0, source.loop - (source.format == "WEBP"))
    return _saved(frames, "GIF", **options)


def _in_gif_colours(frame: Image.Image, method: Image.Quantize) -> Image.Image:
    result = frame.convert("RGB").quantize(_CLEAR, method)
    result.putpalette(bytes(result.getpalette() or []).ljust(768, b"\0"))
    if frame.mode.endswith("A"):
        clear = frame.getchannel("A").point(lambda alpha: 255 * (alpha < 128))
        if clear.getbbox():
            result.paste(_CLEAR, mask=clear)
            result.info["transparency"] = _CLEAR
    return result


def _saved(frames: Iterable[Image.Image], file_format: str, **options: Any) -> bytes:
    first, *rest = frames
    file = io.BytesIO()
    first.save(file, file_format, save_all=bool(rest), append_images=rest, **options)
    return file.getvalue()

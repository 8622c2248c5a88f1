"""Takes the metadata out of a file and leaves its compressed pixels as they are.

Only the parts that are known to draw the image are kept, and nothing after its end.
"""

import re
from collections.abc import Iterator

_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_PNG_CHUNKS = b"IHDR PLTE tRNS gAMA cHRM sRGB IDAT acTL fcTL fdAT IEND".split()


def stripped(data: bytes, file_format: str) -> bytes | None:
    """None if the file is not laid out as its standard says."""
    parts = {"JPEG": _jpeg_parts, "PNG": _png_parts, "GIF": _gif_parts}.get(file_format)
    try:
        return b"".join(parts(data)) if parts else None
    except (IndexError, ValueError):
        return None


def _jpeg_parts(data: bytes) -> Iterator[bytes]:
    """ITU-T T.81, annex B."""
    yield data[:2]
    at = 2
    while found := _JPEG_MARKER.match(data, at):
        kind = found[0][1]
        if kind == 0xD9:
            yield found[0]
            return
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if kind == 0xDA and (after_scan := _JPEG_MARKER.search(data, end)):
            end = after_scan.start()
        segment = data[at:end]
        # These two say which colour space it is in. A longer JFIF segment holds a thumbnail.
        names_colours = segment[1:8] in (b"\xe0\x00\x10JFIF", b"\xee\x00\x0eAdob")
        if kind < 0xE0 or names_colours:
            yield segment
        at = end
    raise ValueError


def _png_parts(data: bytes) -> Iterator[bytes]:
    yield data[:8]
    at, kind = 8, b""
    while kind != b"IEND":
        end = at + 12 + int.from_bytes(data[at : at + 4])
        if end > len(data):
            raise ValueError
        if (kind := data[at + 4 : at + 8]) in _PNG_CHUNKS:
            yield data[at:end]
        at = end


def _gif_parts(data: bytes) -> Iterator[bytes]:
    def palette_bytes(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    at = 13 + palette_bytes(data[10])
    yield data[:at]
    while (kind := data[at : at + 1]) != b";":
        if kind not in (b",", b"!"):
            raise ValueError
        end = at + (11 + palette_bytes(data[at + 9]) if kind == b"," else 2)
        while data[end]:
            end += data[end] + 1
        block = data[at : end + 1]
        # A frame, its timing, or how often the animation repeats.
        if block.startswith((b",", b"!\xf9", b"!\xff\x0bNETSCAPE2.0")):
            yield block
        at = end + 1
    yield b";"

"""Opens an image, refuses it by its header if it is too large, and gives its frames in sRGB."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress

from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from campaigns.images import limits

Image.MAX_IMAGE_PIXELS = None  # Ours is checked instead, with a better message.

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")
_OTHER_FORMATS = {
    rb"(?s).{4}ftyp(avif|avis)": "is an AVIF image, which few mail programs show. Export it as JPEG.",
    rb"(?s).{4}ftyp(he..|m.f1)": "is a HEIC photo, which few mail programs show. Export it as JPEG.",
    rb"(?si)[^<]{0,9}(?=<).*<svg": (
        "is an SVG drawing, which Gmail and Outlook do not show. "
        "Export it as PNG, at twice the width at which it is shown."
    ),
    rb"\xff\xd8\xff|\x89PNG|GIF8|RIFF(?s:.{4})WEBP": "is damaged. Save it anew from an image editor.",
    rb"": "is not a JPEG, PNG, GIF or WebP image. Export it as JPEG or PNG.",
}
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class RefusedError(Exception):
    """Its text follows the file's name."""


class Source:
    def __init__(self, data: bytes) -> None:
        self.data = data
        try:
            self._file = file = Image.open(io.BytesIO(data), formats=_FORMATS)
        except UnidentifiedImageError:
            kinds = (text for start, text in _OTHER_FORMATS.items() if re.match(start, data[:4096]))
            raise RefusedError(next(kinds)) from None
        # A phone's MPO is a JPEG with a depth map or a preview after it.
        self.format = "JPEG" if file.format == "MPO" else str(file.format)
        self.frame_count: int = 1 if self.format == "JPEG" else getattr(file, "n_frames", 1)
        _check_size(file, self.frame_count)
        self.loop: int | None = file.info.get("loop")
        self.gamma: float | None = None if "icc_profile" in file.info else file.info.get("gamma")
        self.has_palette = file.mode in ("P", "1")
        self.has_alpha = file.has_transparency_data
        self._profile = _profile(file)
        orientation = _orientation(file)
        self._turn = _TURNS.get(orientation)
        self._is_sideways = orientation >= 5
        self.width, self.height = file.size[::-1] if self._is_sideways else file.size
        self.shows_right_without_metadata = (
            self._turn is None and self._profile is None and file.mode != "CMYK"
        )

    def expect_at_most(self, width: int) -> None:
        """A JPEG is then decoded at a half, a quarter or an eighth, in as much less memory."""
        self._file.draft(None, self._stored_size(width))

    def frames(self, width: int) -> Iterator[tuple[Image.Image, int]]:
        """Each upright, with no metadata, in mode L, LA, RGB or RGBA, and with its milliseconds."""
        # An animated PNG may begin with a still for programs that do not animate.
        first = int(self.frame_count > 1 and bool(self._file.info.get("default_image")))
        for number in range(first, self.frame_count):
            self._file.seek(number)
            _check_size(self._file, self.frame_count)  # A GIF's frame can enlarge its canvas.
            self._file.load()
            frame = _in_plain_mode(self._file)
            frame = frame.resize(self._stored_size(width), Image.Resampling.LANCZOS, reducing_gap=3)
            frame = _in_srgb(frame, self._profile)
            frame = frame if self._turn is None else frame.transpose(self._turn)
            frame.info = {}
            yield frame, round(self._file.info.get("duration", 0))

    def _stored_size(self, width: int) -> tuple[int, int]:
        height = max(1, round(self.height * width / self.width))
        return (height, width) if self._is_sideways else (width, height)


def _check_size(file: Image.Image, frame_count: int) -> None:
    pixels = file.width * file.height
    size = f"{file.width:,} × {file.height:,} pixels"
    if pixels > limits.MAX_PIXELS:
        raise RefusedError(
            f"has {size}, and the limit is {limits.MAX_PIXELS // 10**6} megapixels. Save it smaller."
        )
    if frame_count > limits.MAX_FRAMES:
        raise RefusedError(
            f"has {frame_count:,} frames, and the limit is {limits.MAX_FRAMES:,}. Shorten it."
        )
    if pixels * frame_count > limits.MAX_PIXELS_IN_ALL_FRAMES:
        raise RefusedError(
            f"has {frame_count:,} frames of {size}, and the limit for all frames together is "
            f"{limits.MAX_PIXELS_IN_ALL_FRAMES // 10**6} megapixels. Shorten it or save it smaller."
        )


def _orientation(file: Image.Image) -> int:
    if file.format == "PNG":
        file.load()  # Its EXIF may follow the pixels, and damage to those must not pass below.
    with suppress(Exception):  # Browsers show an image whose EXIF is damaged, too.
        if (orientation := file.getexif().get(ExifTags.Base.Orientation)) in _TURNS:
            return int(orientation)
    return 1


def _profile(file: Image.Image) -> ImageCms.ImageCmsProfile | None:
    """None if it is missing, damaged, or sRGB, which is what no profile means."""
    with suppress(OSError, ImageCms.PyCMSError):
        profile = ImageCms.ImageCmsProfile(io.BytesIO(file.info.get("icc_profile") or b""))
        if not ImageCms.getProfileDescription(profile).startswith("sRGB"):
            return profile
    return None


def _in_plain_mode(frame: Image.Image) -> Image.Image:
    """Palettes and colour keys cannot be resampled."""
    if frame.mode.startswith("I"):  # 16 bits, which convert() would clip and not scale.
        grey = frame.point(lambda value: value / 257 + 0.5).convert("L")
        grey.info = {}
        if frame.has_transparency_data:
            grey.putalpha(frame.convert("LA").getchannel("A"))
        return grey
    if frame.mode == "CMYK":
        return frame
    mode = ("L" if frame.mode in ("1", "L", "LA") else "RGB") + "A" * frame.has_transparency_data
    return frame if mode == frame.mode else frame.convert(mode)


def _in_srgb(frame: Image.Image, profile: ImageCms.ImageCmsProfile | None) -> Image.Image:
    if profile:
        colours = frame.convert(frame.mode.removesuffix("A"))
        srgb = ImageCms.createProfile("sRGB")
        with suppress(ImageCms.PyCMSError):  # The profile is for another kind of image.
            converted = ImageCms.profileToProfile(colours, profile, srgb, outputMode="RGB")
            assert converted
            if frame.mode.endswith("A"):
                converted.putalpha(frame.getchannel("A"))
            return converted
    return frame.convert("RGB") if frame.mode == "CMYK" else frame

"""Decode any ordinary image as a viewer displays it: upright, 8 bits per sample, gray or RGB.

Gray and RGB samples are never color-managed here, because they may hold a secret. Their color tags are carried along.
"""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from underpaint.errors import FileError, UnderpaintError, UsageError
from underpaint.imaging import icc, inspection, isolated_pillow, metadata
from underpaint.imaging.end_marker import restore_end_marker
from underpaint.imaging.formats import UnsupportedFormatError, open_image
from underpaint.imaging.raster import MAX_PIXELS, Raster, convert_to_pillow, extract_canonical_samples

type ImageSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray | Raster


def load_raster(source: ImageSource, name: str = "the image") -> Raster:
    """Decode a path, a file's content, a binary stream, a Pillow image or a uint8 array.

    Errors and notices refer to the source by its path, or by `name` if it has none.
    """
    if isinstance(source, Raster):
        return source
    if isinstance(source, np.ndarray):
        source = convert_array_to_image(source)
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else name
    with translate_decoder_errors(name, path):
        if isinstance(source, Image.Image):
            return _convert_to_raster(source, None, name)
        with _open_seekable(source) as file:
            return _decode_file(file, name)


def convert_array_to_image(array: np.ndarray) -> Image.Image:
    """Validate a caller's `array` and wrap it as a Pillow image."""
    channel_count = array.shape[2] if array.ndim == 3 else 1
    if array.dtype != np.uint8 or array.ndim not in (2, 3) or channel_count > 4 or not array.size:
        raise UsageError(
            f"an array of {array.dtype} with shape {array.shape} is not an image",
            "pass uint8 samples of shape height × width × 1 to 4 channels",
        )
    return convert_to_pillow(array)


@contextlib.contextmanager
def translate_decoder_errors(name: str, path: Path | None = None) -> Iterator[None]:
    """Convert any decoder's exception to a `FileError` about `name`."""
    try:
        yield
    except UnderpaintError, MemoryError:
        raise
    except Exception as error:  # decoders raise many types on a malformed file
        raise FileError(*_describe_decoder_error(error, name), path=path) from error


def _describe_decoder_error(error: Exception, name: str) -> tuple[str, str]:
    """Return the message and the advice."""
    if isinstance(error, isolated_pillow.Image.DecompressionBombError):
        return f"{name} exceeds the limit of {MAX_PIXELS // 10**6} megapixels", "scale it down first"
    if isinstance(error, UnsupportedFormatError):
        return f"{name} {error}", "use a still image in PNG, JPEG, WebP, TIFF, HEIC, AVIF or BMP format"
    reason = getattr(error, "strerror", None) or str(error).strip()
    return f"cannot read {name}: {reason}", "check the path, and that an image viewer opens the file"


@contextlib.contextmanager
def _open_seekable(source: str | os.PathLike[str] | bytes | IO[bytes]) -> Iterator[IO[bytes]]:
    with contextlib.ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(Path(source).open("rb"))
        elif isinstance(source, bytes | bytearray | memoryview):
            source = io.BytesIO(source)
        yield source if source.seekable() else io.BytesIO(source.read())


def _decode_file(file: IO[bytes], name: str) -> Raster:
    image = open_image(file)
    try:
        return _convert_to_raster(image, file, name)
    except OSError:
        file.seek(0)
        if image.format != "JPEG" or (content := restore_end_marker(file.read())) is None:
            raise
    return _decode_file(io.BytesIO(content), name)


def _convert_to_raster(image: Image.Image, file: IO[bytes] | None, name: str) -> Raster:
    if image.width * image.height > MAX_PIXELS:
        raise isolated_pillow.Image.DecompressionBombError
    if inspection.is_animation(image):
        raise UnsupportedFormatError("is animated")
    source = inspection.inspect_source(image, file)
    upright, resolution = metadata.load_upright(image)
    pixels, alpha = extract_canonical_samples(_convert_print_colors(upright))
    profile, color_chunks = metadata.read_color_tags(image.info, source.cicp, is_gray=pixels.shape[2] == 1)
    return Raster(
        pixels,
        alpha,
        None if image.mode == "LAB" else profile,
        color_chunks,
        notices=list_source_notices(source, name),
        source_format=source.format,
        discarded_content=source.discarded_content,
        is_lossy_source=source.is_lossy,
        resolution=resolution,
        exif=image.info.get("exif") or None,
        xmp=metadata.read_xmp(image.info),
    )


def _convert_print_colors(image: Image.Image) -> Image.Image:
    """Convert Lab, and CMYK with a profile, to sRGB. No output format here can store them."""
    profile = metadata.read_profile(image.info)
    if image.mode == "LAB" or (image.mode == "CMYK" and icc.get_color_space(profile) == icc.CMYK_SPACE):
        return icc.convert_colors(image, profile, None)
    return image


def list_source_notices(source: inspection.SourceProperties, name: str) -> tuple[str, ...]:
    """Describe the discarded content that an output lacks. HDR is not among it, because its color tags are kept."""
    notices = {
        inspection.HIGH_BIT_DEPTH: f"{name} has more than 8 bits per sample and was scaled to 8 bits",
        inspection.GAIN_MAP: f"{name} has an HDR gain map, which is not kept",
        inspection.MOTION_VIDEO: f"{name} is a motion photo, and its video is not kept",
    }
    page_notices = [f"{name} has {source.extra_page_count + 1} pages or frames, and only one is used"]
    content_notices = [notices[content] for content in source.discarded_content if content in notices]
    return (*content_notices, *(page_notices if source.extra_page_count else ()))

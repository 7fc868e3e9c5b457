"""Convert between JPEG files, rasters and quantized coefficients. Only `read_jpeg` loads compiled kernels."""

import io
from dataclasses import replace

import numpy as np

from underpaint.errors import FileError
from underpaint.imaging.isolated_pillow import Image
from underpaint.imaging.jpeg_dct import compress_samples
from underpaint.imaging.jpeg_image import JpegImage as JpegImage
from underpaint.imaging.jpeg_markers import SIGNATURE, Marker, iterate_segments
from underpaint.imaging.jpeg_metadata import JpegMetadata
from underpaint.imaging.raster import Raster
from underpaint.system.concurrency import split_rows

DEFAULT_QUALITY = 95
MAX_SIDE = 65500  # pixels; libjpeg's limit


class UnsupportedJpegError(FileError):
    """The file's coefficients cannot be kept, although its pixels may be decodable."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"cannot read the DCT coefficients of {name}: {reason}")
        self.reason = reason


def is_jpeg(content: bytes) -> bool:
    return content.startswith(SIGNATURE)


def read_jpeg(content: bytes, name: str = "the image") -> JpegImage:
    """Return the coefficients of a Huffman-coded gray or YCbCr JPEG with 8-bit samples, without its metadata.

    Raise `FileError` if the file is truncated, and `UnsupportedJpegError` for any other kind of JPEG.
    """
    from underpaint.imaging.jpeg_reader import parse_jpeg

    try:
        return parse_jpeg(content)
    except EOFError as error:
        raise FileError(f"cannot read {name}: the file is truncated", "get a complete copy of the file") from error
    except ValueError as error:
        raise UnsupportedJpegError(name, str(error)) from error


def compress_raster(raster: Raster, quality: int = DEFAULT_QUALITY) -> JpegImage:
    """Return the coefficients with their rounding errors, and the notices of `flatten_raster`."""
    raster = flatten_raster(raster)
    image = compress_samples(raster.get_file_samples(), quality)
    return replace(image, metadata=JpegMetadata.from_raster(raster), notices=raster.notices)


def encode_jpeg(raster: Raster, quality: int = DEFAULT_QUALITY, keep_metadata: bool = False) -> bytes:
    """Encode the flattened raster with libjpeg, as baseline 4:2:0."""
    raster = flatten_raster(raster)
    samples = raster.get_file_samples()
    image = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
    image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    content = buffer.getvalue()
    marker, jfif_payload, _ = next(iterate_segments(content))
    assert marker == Marker.APP0
    return (
        content[:2] + JpegMetadata.from_raster(raster).encode_segments(keep_metadata) + content[6 + len(jfif_payload) :]
    )


def flatten_raster(raster: Raster) -> Raster:
    """Return what a JPEG can store: no alpha, and no color tag but a profile. Lost transparency adds a notice."""
    if max(raster.size) > MAX_SIDE:
        raise FileError(f"a side of {max(raster.size)} pixels exceeds JPEG's limit of {MAX_SIDE}", "save a PNG")
    if raster.profile is None and raster.color_chunks:
        raster = raster.to_srgb()
    if raster.alpha is None:
        return raster
    pixels = np.empty_like(raster.pixels)
    for rows in split_rows(pixels.shape):
        darkness = (255 - raster.pixels[rows]) * raster.alpha[rows, :, None].astype(np.uint16)
        pixels[rows] = 255 - (darkness + 127) // 255
    notice = "JPEG has no transparency, so the image was flattened onto white"
    return replace(raster, pixels=pixels, alpha=None, notices=(*raster.notices, notice))

"""An input image, decoded on demand as pixels or as JPEG coefficients."""

import contextlib
import functools
import os
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from underpaint.imaging.decoding import ImageSource, load_raster
from underpaint.imaging.jpeg_markers import SIGNATURE as JPEG_SIGNATURE
from underpaint.imaging.raster import Raster
from underpaint.methods.pixel_carrier import PixelCarrier
from underpaint.outputs import ImageFormat
from underpaint.system.atomic_write import translate_os_errors

if TYPE_CHECKING:
    from underpaint.imaging.jpeg_image import JpegImage
    from underpaint.methods.base import Carrier

_DEFAULT_NAME = "the image"


class ImageFile:
    """Construction reads a stream, since that can be done only once, and decodes nothing."""

    def __init__(self, source: ImageSource | ImageFile, name: str = _DEFAULT_NAME) -> None:
        if isinstance(source, ImageFile):
            name = source.name
            source = source.source
        self.name: str = os.fspath(source) if isinstance(source, str | os.PathLike) else name
        self.source: ImageSource = _buffer_stream(source, self.name)

    @property
    def stem(self) -> str:
        """The base name of an output that is made from this image."""
        return "image" if self.name == _DEFAULT_NAME else Path(self.name).stem

    @functools.cached_property
    def raster(self) -> Raster:
        return load_raster(self.source, self.name)

    @functools.cached_property
    def jpeg_content(self) -> bytes | None:
        """The file, if it is a JPEG. Other files are left to their decoders, which need not hold them in memory."""
        if isinstance(self.source, str | os.PathLike):
            with translate_os_errors("read", self.source), Path(self.source).open("rb") as file:
                prefix = file.read(len(JPEG_SIGNATURE))
                return prefix + file.read() if prefix == JPEG_SIGNATURE else None
        return self.source if isinstance(self.source, bytes) and self.source.startswith(JPEG_SIGNATURE) else None

    @functools.cached_property
    def coefficients(self) -> JpegImage:
        from underpaint.imaging.jpeg import read_jpeg

        return read_jpeg(self.jpeg_content or b"", self.name)

    @functools.cached_property
    def carrier(self) -> Carrier:
        """The domain in which this file, as it is, can hold an exact secret."""
        if self.jpeg_content is not None:
            from underpaint.imaging.jpeg import UnsupportedJpegError
            from underpaint.methods.jpeg.carrier import JpegCarrier

            with contextlib.suppress(UnsupportedJpegError):
                return JpegCarrier(self.coefficients)
        return PixelCarrier(self.raster)

    @property
    def default_format(self) -> ImageFormat:
        if self.jpeg_content is not None:
            return ImageFormat.JPEG
        is_photo = self.raster.source_format in ("JPEG", "HEIF") and self.raster.alpha is None
        return ImageFormat.JPEG if is_photo else ImageFormat.PNG

    def load_scaled_raster(self, max_size: int | None) -> Raster:
        return self.raster if max_size is None else self.raster.limit_side(max_size)

    def load_jpeg_cover(self, max_size: int | None = None) -> JpegImage:
        from underpaint.methods.jpeg.cover import load_jpeg_cover

        return load_jpeg_cover(self.jpeg_content, lambda: self.coefficients, lambda: self.raster, max_size, self.name)


def open_image_file(source: ImageSource | ImageFile) -> ImageFile:
    """Wrap `source`. An `ImageFile` passes through, with whatever it has decoded."""
    return source if isinstance(source, ImageFile) else ImageFile(source)


def _buffer_stream(source: ImageSource, name: str) -> ImageSource:
    with translate_os_errors("read", name):
        if isinstance(source, str | os.PathLike):
            return source if Path(source).is_file() else Path(source).read_bytes()  # a pipe, or an error
        if isinstance(source, bytearray | memoryview):
            return bytes(source)
        if not hasattr(source, "read"):
            return source
        stream = cast(IO[bytes], source)
        if stream.seekable():
            stream.seek(0)
        return stream.read()

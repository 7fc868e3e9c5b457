"""Obtain a cover's coefficients: a JPEG's own where they can be kept, and otherwise by compressing its pixels."""

import io
from collections.abc import Callable
from dataclasses import replace

from underpaint.imaging.decoding import list_source_notices, translate_decoder_errors
from underpaint.imaging.formats import open_image
from underpaint.imaging.inspection import inspect_source
from underpaint.imaging.jpeg import JpegImage, UnsupportedJpegError, compress_raster, is_jpeg
from underpaint.imaging.jpeg_metadata import JpegMetadata
from underpaint.imaging.raster import Raster


def load_jpeg_cover(
    content: bytes | None,
    read_coefficients: Callable[[], JpegImage],
    load: Callable[[], Raster],
    max_size: int | None = None,
    name: str = "the cover",
) -> JpegImage:
    """Return the cover with its metadata and notices. Each callback is called only if its result is needed.

    `content` is the cover's file, if it has one. `read_coefficients` is `read_jpeg` of it, and `load` decodes it.
    """
    notices: tuple[str, ...] = ()
    if content is not None and is_jpeg(content):
        file = io.BytesIO(content)
        with translate_decoder_errors(name):
            header = open_image(file)
            metadata = JpegMetadata.from_opened_jpeg(header)
            source_notices = list_source_notices(inspect_source(header, file), name)
        if max_size is None or max(header.size) <= max_size:
            try:
                return replace(read_coefficients(), metadata=metadata, notices=source_notices)
            except UnsupportedJpegError as error:
                notices = (f"{name} was compressed again, because {error.reason}",)
    raster = load()
    image = compress_raster(raster if max_size is None else raster.limit_side(max_size))
    return replace(image, notices=(*image.notices, *notices))

"""The carrier of the method that embeds in DCT coefficients and saves a JPEG."""

import functools
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from underpaint.imaging.jpeg_image import JpegImage
from underpaint.methods.jpeg.header_cells import HeaderCells

_DOMAIN_LABEL = b"JPEG"  # stored data


@dataclass(frozen=True)
class JpegCarrier:
    image: JpegImage

    @functools.cached_property
    def cells(self) -> HeaderCells:
        return HeaderCells(self.image.frame)

    @property
    def size(self) -> tuple[int, int]:
        return self.image.size

    @property
    def associated_data(self) -> bytes:
        return _DOMAIN_LABEL + struct.pack(">II", *self.size)

    def require_header_slots(self, slot_count: int) -> None:
        self.cells.require_slots(slot_count)

    def read_header_region(self) -> bytes:
        return self.cells.read_region(self.image.blocks)

    def encode_file(self, keep_metadata: bool = False) -> Iterator[bytes]:
        from underpaint.imaging.jpeg_writer import assemble_file

        yield assemble_file(self.image, self._image_segments, keep_metadata)

    @functools.cached_property
    def _image_segments(self) -> bytes:
        """Cached, because the embedder also encodes the file, to measure its PSNR."""
        from underpaint.imaging.jpeg_writer import encode_image_segments

        return encode_image_segments(self.image)

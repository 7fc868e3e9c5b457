"""The carrier of the methods that embed in 8-bit samples and save a PNG."""

import functools
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from underpaint.imaging.raster import Raster
from underpaint.methods.header_grid import HeaderGrid


@dataclass(frozen=True)
class PixelCarrier:
    raster: Raster

    @functools.cached_property
    def grid(self) -> HeaderGrid:
        return HeaderGrid(self.raster)

    @property
    def size(self) -> tuple[int, int]:
        return self.raster.size

    @property
    def associated_data(self) -> bytes:
        return struct.pack(">II", *self.size)

    def require_header_slots(self, slot_count: int) -> None:
        self.grid.require_slots(slot_count)

    def read_header_region(self) -> bytes:
        return self.grid.read_region(self.raster.pixels) if self.grid.slot_count else b""

    def encode_file(self, keep_metadata: bool = False) -> Iterator[bytes]:
        from underpaint.imaging.png import iterate_png_chunks

        return iterate_png_chunks(self.raster, keep_metadata)

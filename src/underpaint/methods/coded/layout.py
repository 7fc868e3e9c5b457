"""How a body is laid out in the free samples. This module is the format; `embedding` may change freely."""

import enum
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from underpaint.coding.bits import pack_bits
from underpaint.coding.stc import TrellisCode
from underpaint.errors import DamagedError
from underpaint.imaging.raster import Raster
from underpaint.methods.header_grid import HeaderGrid, mask_free_samples

TRELLIS_HEIGHTS = range(6, 14)
MAX_LSB_PLANES = 5
# Samples are grouped to leave 12 symbols per bit, since more gain almost nothing. To stay near this symbol count, a
# large image uses 4 per bit, or 2 once its payload is far above the discreet rate.
_TARGET_SYMBOL_COUNT = 1 << 22


class Mode(enum.IntEnum):
    PER_CHANNEL = 0  # a symbol is the sum of a group of samples, modulo 4
    LUMA_ONLY = 1  # the same of green samples; red and blue change with them
    LAYERED = 2  # each sample's lowest `lsb_plane_count` bits are message bits, and its next two are a symbol

    @classmethod
    def from_variant(cls, variant: int) -> Self:
        return cls(min(variant >> 4, cls.LAYERED))


def select_samples(raster: Raster, grid: HeaderGrid, mode: Mode) -> tuple[np.ndarray, np.ndarray]:
    """Return the flat samples that `mode` reads and a mask of the free ones. The header is written in the rest."""
    if mode is Mode.LUMA_ONLY:
        green = raster.pixels.shape[2] // 2
        raster = replace(raster, pixels=np.ascontiguousarray(raster.pixels[..., green, None]))
        reserved_indices = grid.neighbor_pixels
    else:  # reserving one member per group leaves more capacity, and reserving all leaves the header a choice
        reserved_indices = grid.sample_indices if mode is Mode.PER_CHANNEL else grid.sample_indices[:, 0]
    return raster.pixels.reshape(-1), mask_free_samples(raster, reserved_indices)


@dataclass(frozen=True)
class BodyLayout:
    sample_count: int
    body_bytes: int
    mode: Mode
    lsb_plane_count: int
    trellis_height: int

    @classmethod
    def from_variant(cls, variant: int, sample_count: int, body_bytes: int) -> Self:
        lsb_plane_count = max(0, (variant >> 4) - Mode.LAYERED)
        layout = cls(sample_count, body_bytes, Mode.from_variant(variant), lsb_plane_count, variant & 15)
        if (
            layout.trellis_height not in TRELLIS_HEIGHTS
            or lsb_plane_count > MAX_LSB_PLANES
            or not 0 < layout.coded_bit_count <= 2 * sample_count
        ):
            raise DamagedError
        return layout

    @property
    def variant(self) -> int:
        return self.mode + self.lsb_plane_count << 4 | self.trellis_height

    @property
    def plane_bytes(self) -> int:
        """The bytes in each LSB plane."""
        return self.sample_count // 8

    @property
    def coded_bit_count(self) -> int:
        return 8 * (self.body_bytes - self.lsb_plane_count * self.plane_bytes)

    @property
    def group_size(self) -> int:
        if self.mode is Mode.LAYERED:
            return 1
        bit_count = self.coded_bit_count
        min_symbols_per_bit = 4 if self.mode is Mode.LUMA_ONLY or 6 * bit_count <= self.sample_count else 2
        symbol_count = min(12 * bit_count, max(min_symbols_per_bit * bit_count, _TARGET_SYMBOL_COUNT))
        return max(1, self.sample_count // symbol_count)

    @property
    def code(self) -> TrellisCode:
        return TrellisCode(self.sample_count // self.group_size, self.coded_bit_count, self.trellis_height)

    def group_samples(self, values: np.ndarray) -> np.ndarray:
        """Return a view of members × groups. Members lie far apart, so most groups have one in a textured area."""
        return values[: self.sample_count // self.group_size * self.group_size].reshape(self.group_size, -1)

    def compute_symbols(self, values: np.ndarray) -> np.ndarray:
        symbols = self.group_samples(values).sum(0, dtype=np.uint8)
        symbols >>= self.lsb_plane_count
        symbols &= 3
        return symbols

    def read_body(self, values: np.ndarray) -> bytes:
        planes = [pack_bits(values[: 8 * self.plane_bytes] & 1 << plane) for plane in range(self.lsb_plane_count)]
        return b"".join([*planes, pack_bits(self.code.decode_symbols(self.compute_symbols(values)))])

"""How a body is laid out in the coefficients. This module is the format; the embedder may change freely."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from underpaint.coding.bits import pack_bits
from underpaint.coding.stc import TrellisCode
from underpaint.errors import DamagedError
from underpaint.imaging.jpeg_image import Frame
from underpaint.methods.jpeg.header_cells import HeaderCells

SYMBOLS_PER_BIT = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384)
_MIN_TRELLIS_HEIGHT = 6
# Successive members of a group are this many zigzag indices apart. It is near 64 / φ, so that a group of any size has
# both low and high frequencies, and few groups have two cheap members.
_FREQUENCY_STRIDE = 39


@dataclass(frozen=True)
class BodyLayout:
    """A symbol is the sum of a group of coefficients, modulo 4."""

    frame: Frame
    body_bytes: int
    # False: all of the luma, header cells included. True: all components, without the header cells.
    uses_chroma: bool
    symbols_per_bit: int  # the least that grouping leaves
    trellis_height: int

    @classmethod
    def from_variant(cls, variant: int, frame: Frame, body_bytes: int) -> Self:
        symbols_per_bit = SYMBOLS_PER_BIT[variant >> 3 & 15]
        layout = cls(frame, body_bytes, bool(variant >> 7), symbols_per_bit, _MIN_TRELLIS_HEIGHT + (variant & 7))
        if not 0 < 8 * body_bytes <= 2 * layout.coefficient_count:
            raise DamagedError
        return layout

    @property
    def variant(self) -> int:
        grouping = SYMBOLS_PER_BIT.index(self.symbols_per_bit)
        return self.uses_chroma << 7 | grouping << 3 | self.trellis_height - _MIN_TRELLIS_HEIGHT

    @property
    def block_count(self) -> int:
        return self.frame.block_offsets[-1 if self.uses_chroma else 1]

    @property
    def coefficient_count(self) -> int:
        return 64 * self.block_count - len(self._excluded_indices)

    @property
    def group_size(self) -> int:
        return max(1, self.coefficient_count // max(128, 8 * self.body_bytes * self.symbols_per_bit))

    @property
    def symbol_count(self) -> int:
        count = self.coefficient_count // self.group_size
        return count if self.group_size == 1 else count - (count - _FREQUENCY_STRIDE) % 64

    @functools.cached_property
    def code(self) -> TrellisCode:
        return TrellisCode(self.symbol_count, 8 * self.body_bytes, self.trellis_height)

    def group_coefficients(self, blocks: np.ndarray) -> np.ndarray:
        """Return members × groups of any array that has one value per coefficient. It may be a view or a copy."""
        values = blocks[: self.block_count].reshape(-1)
        if self.uses_chroma:
            values = np.delete(values, self._excluded_indices)
        return values[: self.group_size * self.symbol_count].reshape(self.group_size, -1)

    def locate_coefficients(self, members: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Return the flat coefficient index of each member of each group."""
        positions = members * self.symbol_count + groups
        excluded_positions = self._excluded_indices - np.arange(len(self._excluded_indices))
        return positions + excluded_positions.searchsorted(positions, "right")

    def compute_symbols(self, blocks: np.ndarray) -> np.ndarray:
        return self.group_coefficients(blocks).sum(0, dtype=np.int16).astype(np.uint8) & 3

    def read_body(self, blocks: np.ndarray) -> bytes:
        return pack_bits(self.code.decode_symbols(self.compute_symbols(blocks)))

    @functools.cached_property
    def _excluded_indices(self) -> np.ndarray:
        return np.sort(HeaderCells(self.frame).indices, axis=None) if self.uses_chroma else np.zeros(0, int)

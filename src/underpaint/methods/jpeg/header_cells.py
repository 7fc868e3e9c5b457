"""The header region of the JPEG carrier: each byte is a weighted sum of luma coefficients, its cells, modulo 256.

A byte has up to 256 cells, and each can change by ±1. So two or three cheap changes reach any value, where eight
parities would need four.
"""

import functools
import math

import numpy as np

from underpaint.coding.bits import compute_coprime_stride
from underpaint.container.header import compute_region_bytes, compute_slot_count
from underpaint.errors import DoesNotFitError
from underpaint.imaging.jpeg_image import Frame

_CANDIDATES_PER_BLOCK = 32  # zigzag indices 1 to 32; higher frequencies are rarely cheap
_BLOCKS_PER_REGION_BYTE = 4
_MAX_CELLS_PER_BYTE = 256
# The first six weights are powers of 3, whose signed sums reach every byte value.
CELL_WEIGHTS = np.array([pow(3, exponent, 257) for exponent in range(_MAX_CELLS_PER_BYTE)])


class HeaderCells:
    """The layout that the number of luma blocks determines."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._block_count = frame.block_offsets[1]
        self.slot_count = compute_slot_count(self._block_count // _BLOCKS_PER_REGION_BYTE)
        self.region_bytes = compute_region_bytes(self.slot_count)

    @functools.cached_property
    def indices(self) -> np.ndarray:
        """Region bytes × cells: flat coefficient indices. They are at most a quarter of the candidates."""
        candidate_count = _CANDIDATES_PER_BLOCK * self._block_count
        cell_count = min(_MAX_CELLS_PER_BYTE, candidate_count // (4 * max(1, self.region_bytes)))
        members = np.arange(self.region_bytes * cell_count).reshape(self.region_bytes, cell_count)
        candidates = members * compute_coprime_stride(candidate_count) % candidate_count
        block_indices, frequencies = np.divmod(candidates, _CANDIDATES_PER_BLOCK)
        return 64 * block_indices + frequencies + 1

    def require_slots(self, slot_count: int) -> None:
        if self.slot_count < slot_count:
            side = 8 * math.isqrt(_BLOCKS_PER_REGION_BYTE * compute_region_bytes(slot_count) - 1) + 1
            raise DoesNotFitError(
                f"a {self._frame.width}×{self._frame.height} image is too small"
                + (" for these keys" if slot_count > 1 else ""),
                f"the smallest that works has {side}×{side} pixels",
            )

    def read_region(self, blocks: np.ndarray) -> bytes:
        cells = blocks.reshape(-1)[self.indices]
        return (cells @ CELL_WEIGHTS[: cells.shape[1]]).astype(np.uint8).tobytes()

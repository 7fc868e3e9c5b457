"""The header region of the pixel carrier: parities at every fourth pixel of every fourth row.

A color grid point has two cells, the parities of B − G and R − G. A gray one has one, its own parity. Each bit is the
XOR of a group of cells spread over the image, so writing it changes at most one sample.

The luma parity of a pixel beside each color cell, its luma neighbor, joins the XOR. A header can therefore be written
through luma alone, in a cover where any change to chroma would be detectable.
"""

import functools
import math

import numpy as np

from underpaint.coding.bits import compute_coprime_stride, pack_bits, unpack_bits
from underpaint.container.header import compute_region_bytes, compute_slot_count
from underpaint.errors import DoesNotFitError
from underpaint.imaging.color import compute_luma
from underpaint.imaging.raster import Raster

GRID_STRIDE = 4
_POINTS_PER_REGION_BYTE = 16
_MAX_GROUP_SIZE = 8


class HeaderGrid:
    """The layout that a raster's size and visible pixels determine. Index arrays have the shape bits × members."""

    def __init__(self, raster: Raster, channel_count: int | None = None) -> None:
        self.width, self.height = raster.size
        self.channel_count = channel_count or raster.pixels.shape[2]
        self._cells_per_point = 1 if self.channel_count == 1 else 2
        self._column_count = -(-self.width // GRID_STRIDE)
        visible_points = None if raster.alpha is None else np.flatnonzero(raster.alpha[::GRID_STRIDE, ::GRID_STRIDE])
        row_count = -(-self.height // GRID_STRIDE)
        point_count = self._column_count * row_count if visible_points is None else len(visible_points)
        self.slot_count = compute_slot_count(point_count // _POINTS_PER_REGION_BYTE)
        self.region_bytes = compute_region_bytes(self.slot_count)
        bit_count = 8 * self.region_bytes
        cell_count = point_count * self._cells_per_point
        group_size = min(_MAX_GROUP_SIZE, cell_count // bit_count) if bit_count else 1
        members = np.arange(bit_count * group_size).reshape(group_size, bit_count).T
        cells = members * compute_coprime_stride(cell_count) % max(1, cell_count)
        points, self._chroma_planes = np.divmod(cells, self._cells_per_point)
        self._point_indices = points if visible_points is None else visible_points[points]

    def require_slots(self, slot_count: int) -> None:
        if self.slot_count < slot_count:
            side = GRID_STRIDE * math.isqrt(_POINTS_PER_REGION_BYTE * compute_region_bytes(slot_count) - 1) + 1
            raise DoesNotFitError(
                f"a {self.width}×{self.height} image is too small" + (" for these keys" if slot_count > 1 else ""),
                f"the smallest that works has {side}×{side} visible pixels",
            )

    @property
    def cell_indices(self) -> np.ndarray:
        """Flat indices into the grid's rows × columns × cells."""
        return self._point_indices * self._cells_per_point + self._chroma_planes

    @functools.cached_property
    def sample_indices(self) -> np.ndarray:
        """The flat index of the sample that flips each cell and no other."""
        channels = 2 - 2 * self._chroma_planes if self.channel_count == 3 else 0
        return self._pixel_indices * self.channel_count + channels

    @property
    def green_indices(self) -> np.ndarray:
        """The sample that each cell's own is compared with. In a gray raster, the same sample."""
        return self._pixel_indices * self.channel_count + self.channel_count // 2

    @functools.cached_property
    def neighbor_indices(self) -> np.ndarray:
        """Each cell's luma neighbor: the first or second pixel to its right, or −1 if it has none."""
        distance = 1 + self._chroma_planes
        exists = (self._pixel_indices % self.width + distance < self.width) & (self.channel_count == 3)
        return np.where(exists, self._pixel_indices + distance, -1)

    @property
    def neighbor_pixels(self) -> np.ndarray:
        """The pixel indices of the luma neighbors that exist, flattened."""
        return self.neighbor_indices[self.neighbor_indices >= 0]

    @functools.cached_property
    def _pixel_indices(self) -> np.ndarray:
        row, column = np.divmod(self._point_indices, self._column_count)
        return GRID_STRIDE * (row * self.width + column)

    def read_neighbor_parities(self, pixels: np.ndarray) -> np.ndarray:
        """Return what the luma neighbors add to each bit. A gray image gives the same as any colorization of it."""
        luma = compute_luma(pixels.reshape(-1, pixels.shape[2])[self.neighbor_indices])[..., 0]
        return np.bitwise_xor.reduce(luma & (self.neighbor_indices >= 0), axis=1)

    def read_region(self, pixels: np.ndarray) -> bytes:
        samples = pixels.reshape(-1)
        cells = samples[self.sample_indices]
        if self.channel_count == 3:
            cells ^= samples[self.green_indices]
        return pack_bits(np.bitwise_xor.reduce(cells & 1, axis=1) ^ self.read_neighbor_parities(pixels))

    def find_mismatched_bits(self, pixels: np.ndarray, region: bytes) -> np.ndarray:
        return unpack_bits(self.read_region(pixels)) != unpack_bits(region)

    def write_region(self, pixels: np.ndarray, region: bytes, indices: np.ndarray, directions: np.ndarray) -> None:
        """Make `pixels` read as `region`. Per bit, `indices` is the sample to change and `directions` the sign."""
        is_mismatched = self.find_mismatched_bits(pixels, region)
        samples = pixels.reshape(-1)
        samples[indices[is_mismatched]] = flip_parities(samples[indices[is_mismatched]], directions[is_mismatched])

    def select_cheapest_samples(self, costs: np.ndarray) -> np.ndarray:
        """Return each bit's sample of least cost, given the costs of `sample_indices`."""
        return np.take_along_axis(self.sample_indices, costs.argmin(1)[:, None], 1)[:, 0]


def mask_free_samples(raster: Raster, reserved_indices: np.ndarray) -> np.ndarray:
    """Return a flat mask of the samples that a body may use: those that are visible and not reserved."""
    is_free = np.ones(raster.pixels.size, bool)
    if raster.alpha is not None:
        is_free.reshape(raster.pixels.shape)[raster.alpha == 0] = False
    is_free[reserved_indices] = False
    return is_free


def flip_parities(values: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Add ±1 to each value: by the sign of `directions`, at random where that is 0, and never out of range."""
    steps = np.where(directions == 0, np.random.default_rng().choice([-1, 1], len(values)), np.sign(directions))
    return np.where(values == 0, 1, np.where(values == 255, 254, values + steps)).astype(np.uint8)

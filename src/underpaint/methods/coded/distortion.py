"""A rate-distortion model of the layered code, from the cover's histogram."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from underpaint.imaging.metrics import convert_psnr_to_mse
from underpaint.imaging.raster import Raster
from underpaint.methods.coded.layout import MAX_LSB_PLANES
from underpaint.methods.header_grid import HeaderGrid

_SEARCH_BUDGET = 1.3e9  # states × symbols that a search may visit: a third of a second on one core
_LARGE_SYMBOL_COUNT = 2.5e6
_MAX_BITS_PER_SYMBOL = 1.6  # nearer 2, the search has no freedom left
# By trellis height, the most that the search falls short of the entropy bound, in bits per symbol.
_CODING_LOSS = {7: 0.098, 8: 0.080, 9: 0.066, 10: 0.055, 11: 0.046, 12: 0.039}


def select_trellis_height(symbol_count: int, is_thorough: bool = False) -> int:
    """Return the greatest height that is searched quickly. Each step doubles the time and matters most at low rates."""
    if symbol_count > _LARGE_SYMBOL_COUNT:
        return min(_CODING_LOSS)
    height = np.log2(_SEARCH_BUDGET / symbol_count) + 2 * is_thorough
    return int(np.clip(height, min(_CODING_LOSS), max(_CODING_LOSS)))


@functools.cache
def tabulate_nearest_values(lsb_plane_count: int) -> np.ndarray:
    """Return value × LSB bits × symbol: the nearest sample value that has these low bits."""
    period = 4 << lsb_plane_count
    low_bits = np.arange(1 << lsb_plane_count)[:, None] + (np.arange(4) << lsb_plane_count)
    multiples = (np.arange(256)[:, None, None] - low_bits + period // 2) // period
    return low_bits + period * multiples.clip(0, 256 // period - 1)


def tabulate_squared_errors(lsb_plane_count: int) -> np.ndarray:
    return (tabulate_nearest_values(lsb_plane_count) - np.arange(256)[:, None, None]) ** 2


@dataclass(frozen=True)
class DistortionModel:
    sample_count: int  # available to a layered body
    header_mse: float
    frequencies: np.ndarray  # of each value among the cover's visible samples

    @classmethod
    def from_cover(cls, cover: Raster, grid: HeaderGrid) -> Self:
        histogram = cover.histogram
        total = max(1, histogram.sum())
        return cls(int(histogram.sum()) - 8 * grid.region_bytes, 4 * grid.region_bytes / total, histogram / total)

    def compute_curve(self, lsb_plane_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return rising rates in bits per sample, and the mean squared error at each."""
        margin = 4 << lsb_plane_count  # all values farther than this from 0 and 255 have the same errors
        interior = self.frequencies[margin:-margin].sum()
        frequencies = np.concatenate([self.frequencies[:margin], [interior], self.frequencies[-margin:]])
        errors = tabulate_squared_errors(lsb_plane_count)[[*range(margin), 128, *range(256 - margin, 256)]].T.copy()
        excess = (errors - errors.min(0)).astype(np.float32)
        nats = np.geomspace(12, 0.01, 48, dtype=np.float32)[:, None, None, None] / 4**lsb_plane_count * excess
        probabilities = np.exp(-nats.clip(max=60))
        totals = probabilities.sum(1, keepdims=True)
        probabilities /= totals
        bits = ((probabilities * nats).sum(1) + np.log(totals[:, 0])).mean(1) @ frequencies / np.log(2)
        # At low rates the loss is a fraction of the payload.
        bits = np.maximum(0.75 * bits, bits - _CODING_LOSS[select_trellis_height(self.sample_count)])
        is_usable = bits <= _MAX_BITS_PER_SYMBOL
        return lsb_plane_count + bits[is_usable], ((probabilities * errors).sum(1).mean(1) @ frequencies)[is_usable]

    def compute_max_body_bytes(self, psnr: float) -> int:
        """Return the longest body that keeps the cover at `psnr`."""
        # The error of a small image has a larger relative variance.
        max_mse = convert_psnr_to_mse(psnr) * (1 - 5 / self.sample_count**0.5) - self.header_mse
        best_rate = 0.0
        for rates, errors in map(self.compute_curve, range(MAX_LSB_PLANES + 1)):
            if max_mse <= errors[0]:
                break
            best_rate = max(best_rate, np.exp(np.interp(np.log(max_mse), np.log(errors), np.log(rates))))
        return int(best_rate * self.sample_count / 8)

    def select_lsb_plane_count(self, body_bytes: int) -> int:
        """Return the plane count at which a body of `body_bytes` causes the least error."""
        rate = 8 * body_bytes / self.sample_count
        candidates = [count for count in range(MAX_LSB_PLANES + 1) if 0 < rate - count < 2]
        return min(candidates, key=lambda count: np.interp(rate - 1e-6, *self.compute_curve(count), right=np.inf))

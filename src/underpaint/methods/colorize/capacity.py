"""The body length that a colorization is guaranteed to carry, from the gray image and the mapping alone."""

import functools

import numpy as np
from PIL import Image

from underpaint.imaging.raster import Raster
from underpaint.methods.colorize.couplings import CDF, SUPPORT_RADIUS, Mapping
from underpaint.methods.colorize.gamut import compute_gamut_bounds
from underpaint.methods.colorize.grid import mask_body_cells
from underpaint.methods.header_grid import GRID_STRIDE, HeaderGrid

MIN_SIDE = 8  # pixels
_SAFETY_FACTOR = 0.99


def compute_body_capacity(gray: Raster, mapping: Mapping = Mapping.ENTROPY) -> int:
    header_grid = HeaderGrid(gray, channel_count=3)
    if min(gray.size) < MIN_SIDE or not header_grid.slot_count:
        return 0
    y = gray.pixels[..., 0]
    histogram, grid_histogram = (Image.fromarray(plane).histogram() for plane in (y, y[::GRID_STRIDE, ::GRID_STRIDE]))
    counts = np.subtract(histogram, grid_histogram)[1:255]
    if mapping is Mapping.SIGN:
        detail_bytes = 2 * counts.sum() // 8
    else:
        # A pixel's bit count has a standard deviation of 1.5 at most, so this margin is exceeded once in 10⁹ images.
        bit_count = _SAFETY_FACTOR * counts @ _compute_entropy_by_luma() - 9 * np.sqrt(counts.sum())
        detail_bytes = max(0, bit_count // 8 - 8)
    return int(detail_bytes + mask_body_cells(y, header_grid).sum() // 8)


@functools.cache
def _compute_entropy_by_luma() -> np.ndarray:
    """For Y = 1 to 254, return a pixel's entropy at the smallest σ, averaged over the μ of desaturated chroma."""
    u_bounds, v_bounds = compute_gamut_bounds()
    mean_floors = np.arange(-3, 3)[:, None]
    u, u_probabilities = _compute_distribution(mean_floors, u_bounds[1:255])
    lumas = np.arange(1, 255)[:, None]
    _, v_probabilities = _compute_distribution(mean_floors[..., None, None], v_bounds[lumas, u + 255])
    v_entropy = (u_probabilities * _compute_entropy(v_probabilities).mean(0)).sum(-1)
    return (_compute_entropy(u_probabilities) + v_entropy).mean(0)


def _compute_distribution(mean_floors: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the values around each μ and their probabilities, truncated to `bounds`."""
    low, high = bounds[..., :1], bounds[..., 1:]
    values = mean_floors[..., None].clip(low, high - 1) + np.arange(1 - SUPPORT_RADIUS, 1 + SUPPORT_RADIUS)
    weights = np.diff(CDF[0]) * ((low <= values) & (values <= high))
    return values.clip(low, high), weights / weights.sum(-1, keepdims=True)


def _compute_entropy(probabilities: np.ndarray) -> np.ndarray:
    return -(probabilities * np.log2(np.maximum(probabilities, 1e-9))).sum(-1)

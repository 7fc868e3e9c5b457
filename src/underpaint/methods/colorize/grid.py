"""Stage 1: the chroma at every fourth pixel of every fourth row, rounded so that its parities carry bits."""

from typing import NamedTuple

import numpy as np

from underpaint.imaging.raster import Raster
from underpaint.methods.colorize.gamut import compute_gamut_bounds, mask_midtones
from underpaint.methods.header_grid import GRID_STRIDE, HeaderGrid

# In levels between a color and the gamut boundary, left for stage 2. More would add capacity and desaturate colors.
_GAMUT_MARGIN = 1.5
_GRID_POINTS = np.s_[::GRID_STRIDE, ::GRID_STRIDE]


class YuvPlanes(NamedTuple):
    y: np.ndarray
    u: np.ndarray
    v: np.ndarray


def mask_body_cells(y: np.ndarray, header_grid: HeaderGrid) -> np.ndarray:
    """Return which grid parities carry the body: those of midtones, except one cell in each group of the header."""
    is_body = np.repeat(mask_midtones(y[_GRID_POINTS]).reshape(-1), 2)
    is_body[header_grid.cell_indices[:, 0]] = False
    return is_body


def read_grid_parities(planes: YuvPlanes) -> np.ndarray:
    return np.dstack([planes.u[_GRID_POINTS], planes.v[_GRID_POINTS]]).reshape(-1) & 1


def create_grid_planes(gray: Raster, chroma: np.ndarray, parities: np.ndarray) -> YuvPlanes:
    """Return `gray` with chroma at the grid points only: the values nearest to `chroma` that have `parities`."""
    y = gray.pixels[..., 0]
    grid_y = y[_GRID_POINTS]
    u_bounds, v_bounds = compute_gamut_bounds()
    chroma = _desaturate_into_gamut(grid_y, chroma)
    parities = parities.reshape(chroma.shape)
    u = _round_to_parity(chroma[..., 0], parities[..., 0], u_bounds[grid_y])
    v = _round_to_parity(chroma[..., 1], parities[..., 1], v_bounds[grid_y, u + 255])
    planes = YuvPlanes(y, np.zeros(y.shape, np.int16), np.zeros(y.shape, np.int16))
    for plane, values in ((planes.u, u), (planes.v, v)):
        plane[_GRID_POINTS] = values if gray.alpha is None else values * (gray.alpha[_GRID_POINTS] > 0)
    return planes


def _desaturate_into_gamut(y: np.ndarray, chroma: np.ndarray) -> np.ndarray:
    """Scale each color toward gray, at constant hue, until it is `_GAMUT_MARGIN` inside the gamut."""
    u = chroma[..., 0]
    v = chroma[..., 1]
    green_offset = -0.299 * v - 0.114 * u
    max_increase = np.maximum(green_offset + np.maximum(np.maximum(u, v), 0), 1e-6)
    max_decrease = np.maximum(-green_offset - np.minimum(np.minimum(u, v), 0), 1e-6)
    luma = y.astype(np.float32)
    scale = np.minimum((255 - _GAMUT_MARGIN - luma) / max_increase, (luma - _GAMUT_MARGIN) / max_decrease)
    return chroma * scale.clip(0, 1)[..., None]


def _round_to_parity(targets: np.ndarray, parities: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    # Integer targets are ties, which must not all round in the same direction.
    targets = targets + np.random.default_rng().uniform(-0.01, 0.01, targets.shape)
    low, high = bounds[..., 0], bounds[..., 1]
    values = (2 * np.rint((targets - parities) / 2) + parities).astype(np.int16)
    return values.clip(low + ((low ^ parities) & 1), high - ((high ^ parities) & 1))

"""J-UNIWARD (Holub, Fridrich and Denemark 2014): a change costs its relative effect on three wavelet subbands.

    ρ = Σ over subbands and positions of |change of the wavelet coefficient| / (σ + |cover's wavelet coefficient|)

The wavelets and the DCT are both separable, so every stage is an 8×23 matrix applied to windows of 23 samples at a
stride of 8, once along each axis. The window alignment is that of the authors' code, which their figures measure.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import as_strided

from underpaint.imaging.jpeg_dct import DCT_BASIS
from underpaint.imaging.jpeg_image import ZIGZAG

_SIGMA = np.float32(2**-6)
_WINDOW = 23
_MARGINS = (14, 17)  # samples before and after a block that the two stages read
_TILE_COLUMNS = 48  # blocks; a tile's intermediate results stay in the processor's cache
STRIP_ROWS = 24  # blocks
# The Daubechies wavelet with 8 vanishing moments.
_HIGH_PASS = np.array([
    -0.0544158422, 0.3128715909, -0.6756307363, 0.5853546837, 0.0158291053, -0.2840155430, -0.0004724846, 0.1287474266,
    0.0173693010, -0.0440882539, -0.0139810279, 0.0087460940, 0.0048703530, -0.0003917404, -0.0006754494, -0.0001174768,
])  # fmt: skip
_FILTERS = ((-1) ** np.arange(16) * _HIGH_PASS[::-1], _HIGH_PASS)
# Per filter: the matrix that computes 8 wavelet coefficients, and each frequency's absolute effect on 23 of them.
_ANALYSIS = np.array([[np.pad(taps, (row, 7 - row)) for row in range(8)] for taps in _FILTERS], np.float32)
_IMPACTS = np.abs([[np.correlate(wave, taps, "full") for wave in DCT_BASIS] for taps in _FILTERS], dtype=np.float32)
_SUBBANDS = ((0, 1), (1, 0), (1, 1))  # the vertical and the horizontal filter


def pad_plane(plane: np.ndarray) -> np.ndarray:
    return np.pad(plane, _MARGINS, "symmetric")


def compute_juniward_costs(padded_plane: np.ndarray, quantization_table: np.ndarray, block_rows: slice) -> np.ndarray:
    """Return the cost of ±1 as rows × columns × 64, for `block_rows` of a plane that `pad_plane` has padded."""
    strip = padded_plane[8 * block_rows.start : 8 * block_rows.stop + sum(_MARGINS)]
    return np.concatenate(list(_iterate_tile_costs(strip)), axis=1) * quantization_table.astype(np.float32)


def _iterate_tile_costs(strip: np.ndarray) -> Iterator[np.ndarray]:
    for left in range(0, strip.shape[1] - sum(_MARGINS), 8 * _TILE_COLUMNS):
        tile = strip[:, left : left + 8 * _TILE_COLUMNS + sum(_MARGINS)].astype(np.float32)
        tile -= tile[0, 0]  # in a flat area, this keeps the rounding error of float32 far below σ
        filtered_columns = [_apply_to_windows(matrix, tile).T for matrix in _ANALYSIS]
        costs = sum(_compute_subband_costs(filtered_columns[first], first, second) for first, second in _SUBBANDS)
        assert isinstance(costs, np.ndarray)
        by_frequency = costs.reshape(len(costs) // 8, 8, -1, 8).swapaxes(1, 2)
        yield by_frequency.reshape(*by_frequency.shape[:2], 64).take(ZIGZAG, axis=2)


def _compute_subband_costs(filtered_columns: np.ndarray, vertical_filter: int, horizontal_filter: int) -> np.ndarray:
    weights = _apply_to_windows(_ANALYSIS[horizontal_filter], filtered_columns)
    np.abs(weights, out=weights)
    weights += _SIGMA
    np.divide(1, weights, out=weights)
    return _apply_to_windows(_IMPACTS[vertical_filter], _apply_to_windows(_IMPACTS[horizontal_filter], weights).T)


def _apply_to_windows(matrix: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Multiply `matrix` with every eighth window of rows in `values`, and stack the results."""
    window_count = (len(values) - _WINDOW) // 8 + 1
    windows = as_strided(values, (window_count, _WINDOW, values.shape[1]), (8 * values.strides[0], *values.strides))
    return (matrix @ windows).reshape(8 * window_count, -1)

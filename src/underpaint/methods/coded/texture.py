"""Estimate the fraction of a cover's samples in which a ±1 change is masked by texture."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from underpaint.methods.coded import hill
from underpaint.picture import Picture

_PATCH_COUNT = 2048  # a standard error of 1%, at a cost that does not depend on the cover's size
_PATCH_SIDE = 11


def estimate_textured_fraction(cover: Picture) -> float:
    """A sample is textured if no 3×3 window of HILL's high-pass residual is all zero in the patch around it."""
    if min(cover.size) < _PATCH_SIDE:
        return 0.0
    windows = sliding_window_view(cover.pixels, (_PATCH_SIDE, _PATCH_SIDE), (0, 1))
    # The R2 low-discrepancy sequence is deterministic, so `capacity` and `hide` agree.
    points = np.arange(_PATCH_COUNT) * np.array([[0.7548776662], [0.5698402910]]) % 1
    rows, columns = (points * np.array(windows.shape[:2])[:, None]).astype(int)
    patches = windows[rows, columns]
    if cover.alpha is not None:
        patches = patches[cover.alpha[rows + _PATCH_SIDE // 2, columns + _PATCH_SIDE // 2] > 0]
    if not len(patches):
        return 0.0
    samples = np.ascontiguousarray(patches.transpose(2, 3, 0, 1), np.int16)
    residuals = np.abs(np.diff(np.diff(samples, 2, axis=0), 2, axis=1))
    return float(hill.sum_windows(residuals, 3, 1).all((0, 1)).mean())

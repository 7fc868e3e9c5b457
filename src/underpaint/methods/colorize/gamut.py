"""The integer chroma values (U, V) that are valid RGB colors at each luma Y."""

import functools

import numpy as np

from underpaint.imaging.color import LUMA_BLUE_WEIGHT, LUMA_RED_WEIGHT


@functools.cache
def compute_gamut_bounds() -> tuple[np.ndarray, np.ndarray]:
    """Return the inclusive bounds `u_bounds[Y]` and `v_bounds[Y, U + 255]`.

    U is limited to the interval around 0 in which V has at least two values, so that every sample can carry a bit.
    """
    y = np.arange(256)[:, None]
    u = np.arange(-255, 256)
    blue_term = LUMA_BLUE_WEIGHT * u + 32768
    # G and B bound Y − G, which increases with V. R bounds V − (Y − G), which increases too.
    min_v = np.maximum(
        -((blue_term - 65536 * (y - 255 + np.maximum(u, 0))) // LUMA_RED_WEIGHT),
        (blue_term - 65536 * (y + 1)) // (65536 - LUMA_RED_WEIGHT) + 1,
    )
    max_v = np.minimum(
        (65536 * (y + np.minimum(u, 0) + 1) - 1 - blue_term) // LUMA_RED_WEIGHT,
        (blue_term + 65536 * (255 - y)) // (65536 - LUMA_RED_WEIGHT),
    )
    has_two_values = max_v > min_v
    min_u = -np.cumprod(has_two_values[:, 254::-1], 1).sum(1)
    max_u = np.cumprod(has_two_values[:, 256:], 1).sum(1)
    return np.stack([min_u, max_u], 1).astype(np.int16), np.stack([min_v, max_v], 2).astype(np.int16)


def mask_midtones(y: np.ndarray) -> np.ndarray:
    """Return where luma `y` can carry bits. The gamut at black and white is too small for color."""
    return (y > 0) & (y < 255)

import numpy as np

from underpaint.imaging.color import split_yuv
from underpaint.methods.colorize.gamut import compute_gamut_bounds


def test_gamut_bounds_enclose_exactly_the_rgb_cube():
    u_bounds, v_bounds = compute_gamut_bounds()
    all_colors = np.indices((256,) * 3, np.uint8).reshape(3, 4096, -1).T
    y, u, v = (plane.reshape(-1) for plane in split_yuv(all_colors))
    v_counts = np.bincount(y * np.int32(511) + u + 255, minlength=256 * 511).reshape(256, 511)
    assert (v >= v_bounds[y, u + 255, 0]).all()
    assert (v <= v_bounds[y, u + 255, 1]).all()
    assert (v_counts == (np.diff(v_bounds)[..., 0] + 1).clip(0)).all()
    assert (np.diff(u_bounds) >= 1).all()
    assert all((v_counts[luma, low + 255 : high + 256] >= 2).all() for luma, (low, high) in enumerate(u_bounds))

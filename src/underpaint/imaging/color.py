"""Luma, an exactly invertible integer YUV transform, and CIE Lab.

U = B − G, V = R − G, Y = G + ((19595·V + 7471·U + 32768) >> 16). Y equals the result of Pillow's convert("L").

Lab is under D65, and is the space in which colorizers are trained. No hidden bit depends on its floats.
"""

import numpy as np
from PIL import Image

from underpaint.system.concurrency import split_rows

LUMA_RED_WEIGHT = 19595  # in units of 2⁻¹⁶
LUMA_BLUE_WEIGHT = 7471

_D65_WHITE = np.array([[0.95047], [1.0], [1.08883]])
RGB_TO_XYZ = (np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]) / _D65_WHITE).T
_XYZ_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]]).T
_LAB_OFFSET = np.array([16, 0, 0])
LAB_KNEE = 6 / 29


def compute_luma(pixels: np.ndarray) -> np.ndarray:
    """Return the height × width × 1 luma of uint8 `pixels` with 1 or 3 channels. Gray input is not copied."""
    return pixels if pixels.shape[2] == 1 else np.array(Image.fromarray(pixels).convert("L"))[..., None]


def split_yuv(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return Y as uint8, and U and V as int16."""
    green = rgb[..., 1]
    u = np.subtract(rgb[..., 2], green, dtype=np.int16)
    v = np.subtract(rgb[..., 0], green, dtype=np.int16)
    return (green + _compute_luma_offset(u, v)).astype(np.uint8), u, v


def merge_yuv(y: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Invert `split_yuv`. The chroma `u`, `v` must be inside the RGB gamut at luma `y`."""
    green = y - _compute_luma_offset(u, v)
    rgb = np.empty((*y.shape, 3), np.uint8)
    rgb[..., 0] = green + v
    rgb[..., 1] = green
    rgb[..., 2] = green + u
    return rgb


def linearize_srgb(signal: np.ndarray) -> np.ndarray:
    """Map sRGB values in 0..1 to linear light."""
    return np.where(signal > 0.04045, ((np.abs(signal) + 0.055) / 1.055) ** 2.4, signal / 12.92)


def convert_rgb_to_lab(rgb: np.ndarray) -> np.ndarray:
    """Convert sRGB samples in 0..255, with channels on the last axis, to Lab."""
    xyz = linearize_srgb(rgb / 255) @ RGB_TO_XYZ
    return np.where(xyz > LAB_KNEE**3, np.cbrt(xyz), xyz / (3 * LAB_KNEE**2) + 4 / 29) @ _XYZ_TO_LAB - _LAB_OFFSET


def convert_lab_to_rgb(lab: np.ndarray) -> np.ndarray:
    """Invert `convert_rgb_to_lab`. The result is neither clipped nor rounded."""
    root = (lab + _LAB_OFFSET) @ np.linalg.inv(_XYZ_TO_LAB)
    light = np.where(root > LAB_KNEE, root**3, 3 * LAB_KNEE**2 * (root - 4 / 29)) @ np.linalg.inv(RGB_TO_XYZ)
    return 255 * np.where(light > 0.04045 / 12.92, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055, 12.92 * light)


def _compute_luma_offset(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Return Y − G."""
    offset = np.empty(u.shape, np.int16)
    for rows in split_rows((len(u), u[0].size)):  # strips bound the size of the 32-bit temporaries
        offset[rows] = (v[rows] * np.int32(LUMA_RED_WEIGHT) + u[rows] * np.int32(LUMA_BLUE_WEIGHT) + 32768) >> 16
    return offset

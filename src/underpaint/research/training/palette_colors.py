"""Differentiable counterparts of the color conversion and the colorfulness metric, for the colorizer's losses."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from underpaint.imaging.color import LAB_KNEE, LUMA_BLUE_WEIGHT, LUMA_RED_WEIGHT, RGB_TO_XYZ

_LUMA_WEIGHTS = np.array([LUMA_RED_WEIGHT, 65536 - LUMA_RED_WEIGHT - LUMA_BLUE_WEIGHT, LUMA_BLUE_WEIGHT]) / 65536


def compose_rgb(luma: Tensor, ab: Tensor) -> Tensor:
    """Return sRGB in 0..1 from `luma` in 0..1 and Lab `ab`, which may be coarser, as `colorize` combines them."""
    gray = F.adaptive_avg_pool2d(luma, (ab.shape[2], ab.shape[3]))
    light = torch.where(gray > 0.04045, ((gray + 0.055) / 1.055) ** 2.4, gray / 12.92)
    y_root = torch.where(light > LAB_KNEE**3, light ** (1 / 3), light / (3 * LAB_KNEE**2) + 4 / 29)
    roots = torch.cat([y_root + ab[:, :1] / 500, y_root, y_root - ab[:, 1:] / 200], 1)
    xyz = torch.where(roots > LAB_KNEE, roots**3, 3 * LAB_KNEE**2 * (roots - 4 / 29))
    linear = (xyz.movedim(1, 3) @ xyz.new_tensor(np.linalg.inv(RGB_TO_XYZ))).movedim(3, 1).clamp(0, 1)
    # The inner clamp keeps the gradient of the unused branch finite.
    rgb = torch.where(linear > 0.04045 / 12.92, 1.055 * linear.clamp(min=1e-3) ** (1 / 2.4) - 0.055, 12.92 * linear)
    offsets = rgb - (rgb * rgb.new_tensor(_LUMA_WEIGHTS)[:, None, None]).sum(1, keepdim=True)
    return (luma + F.interpolate(offsets, luma.shape[2:], mode="bilinear")).clamp(0, 1)


def compute_colorfulness(rgb: Tensor) -> Tensor:
    """Hasler and Süsstrunk's metric for each image of `rgb`, in 8-bit levels."""
    red, green, blue = rgb.flatten(2).unbind(1)
    variance, mean = torch.var_mean(torch.stack([red - green, (red + green) / 2 - blue], 1), 2)
    return 255 * ((variance.sum(1) + 1e-6).sqrt() + 0.3 * (mean.square().sum(1) + 1e-6).sqrt())

"""The palette's training data: random views of images, as gray and chroma planes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional as F

from underpaint.colorizers.backbone import preprocess_gray
from underpaint.imaging.color import convert_rgb_to_lab
from underpaint.research.datasets import read_images

_SIDE = 224


def load_center_crops(paths: Sequence[Path]) -> Tensor:
    """Return each image's center as gray, a and b planes in 0..255, with neutral chroma at 128."""
    return torch.from_numpy(np.stack([_convert_to_planes(image) for image in read_images(paths, 64)]))


def _convert_to_planes(pixels: np.ndarray) -> np.ndarray:
    image = ImageOps.fit(Image.fromarray(pixels), (_SIDE, _SIDE))
    rgb = np.asarray(image)
    # The network would learn the padding's color for all flat regions, so a uniform border is labeled neutral.
    matches_corner = np.abs(rgb.astype(np.int16) - rgb[-1, -1]).max(2) < 4
    is_border = matches_corner.all(0) | matches_corner.all(1)[:, None]
    ab = convert_rgb_to_lab(rgb)[..., 1:] * ~is_border[..., None]
    gray = preprocess_gray(image.convert("L"), image.size)
    return np.rint(np.concatenate([255 * gray, ab.transpose(2, 0, 1) + 128])).astype(np.uint8)


def sample_views(crops: Tensor, shape: tuple[int, int], rng: np.random.Generator | None) -> Tensor:
    """Return gray (0..1), a and b planes of `shape`, with random zoom, mirroring and gamma unless `rng` is None."""
    count = len(crops)
    transforms = np.tile(np.eye(2, 3) * np.array([[shape[1]], [shape[0]]]) / max(shape), (count, 1, 1))
    gamma = np.ones((count, 1, 1, 1))
    if rng is not None:
        transforms *= rng.uniform(0.5, 1.15, (count, 1, 1)).clip(max=1)
        transforms[..., 2] = rng.uniform(-1, 1, (count, 2)) * (1 - transforms.sum(2))
        transforms[:, 0, 0] *= rng.choice([-1, 1], count)
        gamma = np.exp(rng.normal(0, 0.1, gamma.shape))
    planes = crops.float()
    grid = F.affine_grid(planes.new_tensor(transforms), [count, 3, *shape], align_corners=False)
    planes = F.grid_sample(planes, grid, "bicubic", "border", align_corners=False)
    return torch.cat([(planes[:, :1] / 255).clamp(0, 1) ** planes.new_tensor(gamma), planes[:, 1:] - 128], 1)

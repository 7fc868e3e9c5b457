"""Random square crops as training batches."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from underpaint.research.datasets import list_images, read_images, split_paths

_MAX_RETAINED_SIDE = 512  # bounds the memory per image


class CropSampler:
    """Draws square crops with a random rotation and mirroring. Only one region of each large image is retained."""

    def __init__(self, paths: Sequence[Path], crop_size: int) -> None:
        rng = np.random.default_rng(0)
        retained_side = max(_MAX_RETAINED_SIDE, crop_size)
        self.crop_size = crop_size
        self.images = [_crop_randomly(image, retained_side, rng).copy() for image in read_images(paths, crop_size)]

    def draw_batch(self, count: int, rng: np.random.Generator) -> torch.Tensor:
        """Return `count` × 3 × `crop_size` × `crop_size` samples in 0..255."""
        indices = rng.integers(len(self.images), size=count)
        crops = [_crop_randomly(self.images[index], self.crop_size, rng) for index in indices]
        augmented = [np.rot90(crop[:, :: rng.choice([1, -1])], int(rng.integers(4))) for crop in crops]
        return torch.from_numpy(np.stack(augmented)).permute(0, 3, 1, 2).float()


def create_samplers(data_directory: Path, crop_size: int) -> tuple[CropSampler, CropSampler]:
    """Return samplers of the training set and of the validation set."""
    training_paths, validation_paths = split_paths(list_images(data_directory))
    return CropSampler(training_paths, crop_size), CropSampler(validation_paths, crop_size)


def _crop_randomly(image: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    top, left = (rng.integers(max(0, length - side) + 1) for length in image.shape[:2])
    return image[top : top + side, left : left + side]

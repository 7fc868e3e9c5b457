"""Metrics of colorized images against the real photos. Images are uint8 sRGB arrays."""

import math
from collections.abc import Sequence

import numpy as np

from underpaint.imaging.color import compute_luma, split_yuv


def compute_colorfulness(image: np.ndarray) -> float:
    """Hasler and Süsstrunk's metric (2003)."""
    red, green, blue = image.reshape(-1, 3).T.astype(np.float64)
    opponents = np.stack([red - green, (red + green) / 2 - blue])
    return math.hypot(*opponents.std(1)) + 0.3 * math.hypot(*opponents.mean(1))


def compute_chroma_error(first_images: Sequence[np.ndarray], second_images: Sequence[np.ndarray]) -> float:
    """The RMS difference in B−G and R−G, with equal weight for each pair of images."""
    squared_errors = [
        np.square(np.subtract(split_yuv(first)[1:], split_yuv(second)[1:], dtype=np.float32)).mean()
        for first, second in zip(first_images, second_images, strict=True)
    ]
    return math.sqrt(np.mean(squared_errors))


def compute_frechet_distance(first_features: np.ndarray, second_features: np.ndarray) -> float:
    """The squared Fréchet distance between Gaussians fitted to the rows of each matrix.

    The trace of the covariances' matrix square root is the nuclear norm of a rows × rows matrix. That is exact and
    fast where there are fewer rows than columns.
    """
    first, second = (
        (features - features.mean(0, np.float64)) / math.sqrt(len(features) - 1)
        for features in (first_features, second_features)
    )
    mean_term = np.square(first_features.mean(0) - second_features.mean(0)).sum()
    cross_term = np.linalg.norm(first @ second.T, "nuc")
    return float(mean_term + np.square(first).sum() + np.square(second).sum() - 2 * cross_term)


def remove_color(image: np.ndarray) -> np.ndarray:
    return compute_luma(image).repeat(3, 2)

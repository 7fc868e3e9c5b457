"""The detection protocol: train on the pairs from half of the source images, and test on the other half."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from underpaint.research.evaluation.cooccurrence import extract_cooccurrences, fit_classifier


@dataclass(frozen=True)
class ImagePairs:
    """Images without and with a secret, and for each pair the index of the source image that it derives from."""

    covers: np.ndarray
    stegos: np.ndarray
    source_indices: np.ndarray

    @property
    def is_test(self) -> np.ndarray:
        return self.source_indices % 2 == 1


class Accuracy(NamedTuple):
    """Percent correct (steg-Cinn's eq. 7), and its 95% confidence interval bootstrapped by source image."""

    percent: float
    lower_bound: float
    upper_bound: float
    image_count: int


def score_linear_detector(
    pairs: ImagePairs, extract_features: Callable[[np.ndarray], np.ndarray] = extract_cooccurrences
) -> Accuracy:
    cover_features = np.array([extract_features(image) for image in pairs.covers])
    stego_features = np.array([extract_features(image) for image in pairs.stegos])
    is_test = pairs.is_test
    classify = fit_classifier(cover_features[~is_test], stego_features[~is_test], pairs.source_indices[~is_test])
    return compute_accuracy(
        classify(cover_features[is_test]), classify(stego_features[is_test]), pairs.source_indices[is_test]
    )


def compute_accuracy(cover_scores: np.ndarray, stego_scores: np.ndarray, source_indices: np.ndarray) -> Accuracy:
    """A positive score classifies an image as a stego."""
    sources = np.unique(source_indices, return_inverse=True)[1]
    percent_sums = np.bincount(sources, 50.0 * (cover_scores <= 0) + 50.0 * (stego_scores > 0))
    pair_counts = np.bincount(sources)
    resamples = np.random.default_rng(0).integers(len(pair_counts), size=(2000, len(pair_counts)))
    lower, upper = np.percentile(percent_sums[resamples].sum(1) / pair_counts[resamples].sum(1), [2.5, 97.5])
    return Accuracy(percent_sums.sum() / pair_counts.sum(), lower, upper, 2 * len(source_indices))


def format_accuracy(accuracy: Sequence[float]) -> str:
    return "{:.1f} ({:.1f}–{:.1f})".format(*accuracy[:3])

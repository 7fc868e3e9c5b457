"""Score a linear detector on thousands of features, and fit how its accuracy depends on payload and image size."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_FOLD_COUNT = 8
_ITERATION_COUNT = 120


class Accuracy(NamedTuple):
    percent: float
    margin: float  # half the width of its 95% interval


class GrowthLaw(NamedTuple):
    """At the accuracy that it was fitted for, payload = `reference_payload` × (size / `reference_size`)^`exponent`."""

    reference_size: float
    reference_payload: float
    exponent: float


def cross_validate_detector(cover_features: np.ndarray, stego_features: np.ndarray) -> Accuracy:
    """Test each pair with a classifier that was trained on the other folds, and stopped where those score best.

    The classifier is least squares, regularized by stopping an iterative solver early (Cogranne and others 2015).
    """
    features = np.concatenate([cover_features, stego_features], dtype=np.float32)
    features -= features.mean(0)
    features /= features.std(0) + 1e-6
    labels = np.repeat(np.array([-1, 1], np.float32), len(cover_features))
    folds = np.tile(np.arange(len(cover_features)) % _FOLD_COUNT, 2)
    is_training = folds[:, None] != np.arange(_FOLD_COUNT)
    rows = np.arange(len(features))
    held_out_scores = np.array([scores[rows, folds] for scores in _iterate_scores(features, labels, is_training)])
    is_correct = np.empty(len(features), bool)
    for fold in range(_FOLD_COUNT):
        validation = held_out_scores[:, folds != fold]
        separation = validation @ labels[folds != fold] / (np.linalg.norm(validation, axis=1) + 1e-20)
        is_correct[folds == fold] = (held_out_scores[separation.argmax(), folds == fold] > 0) == (labels > 0)[
            folds == fold
        ]
    pair_percents = 100 * is_correct.reshape(2, -1).mean(0)
    return Accuracy(float(pair_percents.mean()), float(1.96 * pair_percents.std() / np.sqrt(len(pair_percents))))


def _iterate_scores(features: np.ndarray, labels: np.ndarray, is_training: np.ndarray) -> Iterator[np.ndarray]:
    """Yield samples × folds scores after each step of conjugate gradients on the normal equations."""
    scores = np.zeros(is_training.shape, np.float32)
    direction = np.zeros((features.shape[1], is_training.shape[1]), np.float32)
    previous_norm = np.ones(is_training.shape[1], np.float32)
    for _ in range(_ITERATION_COUNT):
        gradient = (((labels[:, None] - scores) * is_training).T @ features).T
        norm = np.square(gradient).sum(0) + np.float32(1e-20)
        direction = gradient + norm / previous_norm * direction
        previous_norm = norm
        change = features @ direction
        scores = scores + norm / (np.square(change * is_training).sum(0) + 1e-10) * change
        yield scores


def fit_growth_law(points: Sequence[tuple[float, float, float]], target_percent: float) -> GrowthLaw:
    """Fit accuracy = Φ(a × payload^b / size^c) to (size, payload, percent) points, and solve for `target_percent`."""
    from scipy.optimize import least_squares
    from scipy.special import ndtr

    sizes, payloads, percents = np.array(points).T
    reference_size = sizes.max()
    target_deflection = NormalDist().inv_cdf(target_percent / 100)

    def compute_residuals(parameters: np.ndarray) -> np.ndarray:
        log_payload, exponent, steepness = parameters
        target_payloads = np.exp(log_payload) * (sizes / reference_size) ** exponent
        return 100 * ndtr(target_deflection * (payloads / target_payloads) ** steepness) - percents

    log_payload, exponent, _ = least_squares(compute_residuals, [np.log(np.median(payloads)), 0.5, 1]).x
    return GrowthLaw(float(reference_size), float(np.exp(log_payload)), float(exponent))

"""The fast detector: co-occurrences of residuals within and across color channels, and a linear classifier."""

from collections.abc import Callable, Sequence

import numpy as np


def extract_cooccurrences(rgb: np.ndarray) -> np.ndarray:
    """Return the square roots of about 1,500 relative frequencies, pooled over both directions and both signs."""
    channels = rgb.astype(np.int16).transpose(2, 0, 1)
    orientations = channels, channels.transpose(0, 2, 1)
    histograms = []
    for order in (1, 2):
        histograms += _count_residuals([np.diff(planes, order, axis=2) for planes in orientations], 1)
    kernel_residuals = [np.diff(np.diff(planes, 2, axis=1), 2, axis=2) for planes in orientations]  # a 3×3 kernel
    histograms += _count_residuals(kernel_residuals, 2)
    histograms.append(_count_parity_residuals(channels))
    return np.sqrt(np.concatenate(histograms), dtype=np.float32)


def _count_residuals(residuals: list[np.ndarray], quantization_step: int) -> list[np.ndarray]:
    """Return histograms along rows and across channels, of `residuals` and of their channel differences."""
    differences = [residual - np.roll(residual, 1, 0) for residual in residuals]
    histograms = []
    for arrays in (residuals, differences):
        quantized = [np.rint(array / quantization_step) for array in arrays] if quantization_step > 1 else arrays
        histograms.append(_count_triples([(q[..., :-2], q[..., 1:-1], q[..., 2:]) for q in quantized], 2))
    histograms.append(_count_triples([tuple(residual) for residual in residuals], 3))
    mixed = [(d[1], d[2], np.rint(r[1] / 4)) for d, r in zip(differences, residuals, strict=True)]
    return [*histograms, _count_triples(mixed, 3)]


def _count_parity_residuals(channels: np.ndarray) -> np.ndarray:
    """LSB replacement increments even values and decrements odd ones, so these residuals are signed by parity."""
    horizontal = np.diff(channels, axis=2)[:, :-1]
    vertical = np.diff(channels, axis=1)[..., :-1]
    cross_channel = horizontal - np.roll(horizontal, 1, 0)
    sign = 1 - 2 * (channels[:, :-1, :-1] & 1)
    return _count_triples([(horizontal * sign, vertical * sign, cross_channel * sign)], 2, pool_signs=False)


def _count_triples(triples: Sequence[tuple[np.ndarray, ...]], limit: int, pool_signs: bool = True) -> np.ndarray:
    """Return the normalized joint histogram of three arrays, each clipped to ±`limit`."""
    size = 2 * limit + 1
    counts = np.zeros(size**3)
    for triple in triples:
        a, b, c = (array.clip(-limit, limit).astype(np.int16) for array in triple)
        counts += np.bincount(((a * size + b) * size + c + size**3 // 2).reshape(-1), minlength=size**3)
    return ((counts + counts[::-1])[: size**3 // 2 + 1] if pool_signs else counts) / counts.sum()


def fit_classifier(
    cover_features: np.ndarray, stego_features: np.ndarray, source_indices: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Fit ridge regression, with the penalty validated on a quarter of the source images. Stegos score positive."""
    x = np.concatenate([cover_features, stego_features]).astype(np.float64)
    labels = np.repeat([-1.0, 1.0], len(cover_features))
    mean = x.mean(0)
    std = x.std(0) + 1e-4
    x = (x - mean) / std
    is_validation = np.tile(np.unique(source_indices, return_inverse=True)[1] % 4 == 0, 2)
    penalties = len(x) * np.logspace(-5, 1, 13)
    candidates = _solve_ridge(x[~is_validation], labels[~is_validation], penalties)
    best_index = (np.sign(x[is_validation] @ candidates) == labels[is_validation, None]).mean(0).argmax()
    weights = _solve_ridge(x, labels, penalties)[:, best_index]
    return lambda features: (features - mean) / std @ weights


def _solve_ridge(x: np.ndarray, labels: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Return one column of weights per penalty."""
    left, singular_values, right = np.linalg.svd(x, full_matrices=False)
    return right.T @ ((singular_values * (labels @ left))[:, None] / (singular_values[:, None] ** 2 + penalties))

import numpy as np
import pytest
from scipy import linalg

from underpaint.research.evaluation.color_metrics import (
    compute_chroma_error,
    compute_colorfulness,
    compute_frechet_distance,
)


def test_frechet_distance_matches_matrix_square_root():
    rng = np.random.default_rng(0)
    first = rng.standard_normal((40, 6))
    second = rng.standard_normal((30, 6)) @ rng.standard_normal((6, 6)) + 1
    first_covariance = np.cov(first.T)
    second_covariance = np.cov(second.T)
    trace = np.trace(first_covariance + second_covariance - 2 * linalg.sqrtm(first_covariance @ second_covariance))
    expected = np.square(first.mean(0) - second.mean(0)).sum() + trace.real
    assert compute_frechet_distance(first, second) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [([[0, 0, 0], [200, 200, 200]], 0), ([[255, 0, 0], [0, 255, 0]], 255 + 0.3 * 127.5)],
    ids=["gray", "red and green"],
)
def test_colorfulness_matches_formula(pixels, expected):
    assert compute_colorfulness(np.array([pixels], np.uint8)) == pytest.approx(expected)


def test_chroma_error_ignores_brightness():
    gray = np.full((2, 2, 3), 50, np.uint8)
    tinted = np.full((2, 2, 3), (130, 100, 60), np.uint8)
    assert compute_chroma_error([gray], [tinted]) == pytest.approx(50 / 2**0.5)

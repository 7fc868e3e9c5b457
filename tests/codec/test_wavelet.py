import numpy as np
import pytest

from underpaint.codec import wavelet


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (9, 31), (64, 45)], ids=str)
def test_synthesis_inverts_analysis(shape):
    samples = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    plane = samples.copy()
    wavelet.analyze_plane(plane)
    wavelet.synthesize_plane(plane)
    assert np.abs(plane - samples).max() < 1e-4


def test_cubic_polynomial_has_no_highpass_coefficients():
    plane = np.tile(np.linspace(-1, 1, 64) ** 3, (8, 1))
    wavelet.analyze_plane(plane)
    assert np.abs(plane[:, 34:-2]).max() < 1e-6  # CDF 9/7 has four vanishing moments, except at the borders

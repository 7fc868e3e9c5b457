"""Predict the pixel error of an embedding from its costs, without running the search."""

import numpy as np

from underpaint.imaging.jpeg_dct import RGB_TO_YCBCR
from underpaint.imaging.jpeg_image import JpegImage
from underpaint.imaging.metrics import convert_psnr_to_mse

STEP_MAGNITUDES = np.array([0, 1, 2, 1])  # by (new symbol − old symbol) modulo 4
_MAX_BITS_PER_SYMBOL = 1.6  # nearer 2, the search has no freedom left
# How far the search falls short of the entropy bound at the least trellis height: as a share, or in bits per symbol.
_MIN_CODING_EFFICIENCY = 0.78
_MAX_CODING_LOSS = 0.15
_COMPONENT_GAINS = np.square(np.linalg.inv(RGB_TO_YCBCR)).mean(0)  # mean squared RGB error per unit of Y, Cb, Cr
_MULTIPLIERS = 2 ** np.arange(8, -24, -0.5, dtype=np.float32)  # Lagrange multipliers that span every cost's scale


def compute_error_weights(image: JpegImage) -> np.ndarray:
    """Return components × 64: the squared error that ±1 adds to the image, summed over pixels and averaged over RGB.

    The DCT is orthonormal. Interpolated upsampling and clipping can only lower the error.
    """
    frame = image.frame
    max_area = np.prod(frame.max_sampling)
    return np.array(
        [
            _COMPONENT_GAINS[index] * max_area / (horizontal * vertical) * image.get_quantization_table(index) ** 2
            for index, (_, horizontal, vertical, _) in enumerate(frame.components)
        ]
    )


def get_error_weights(image: JpegImage, indices: np.ndarray) -> np.ndarray:
    """Return the error weight of each flat coefficient index."""
    component_indices = np.searchsorted(image.frame.block_offsets[1:], indices >> 6, "right")
    return compute_error_weights(image)[component_indices, indices & 63]


def compute_error_budget(image: JpegImage, psnr: float) -> float:
    """Return the sum of error weights that keeps the decoded image at `psnr`.

    A decoder rounds Y, then Cb and Cr, then RGB. Each stage adds up to 1/6 to the mean squared difference of two
    images, and less where that difference is a small fraction of a level.
    """
    stage_count = 1 if len(image.frame.components) == 1 else 3
    mse = convert_psnr_to_mse(psnr)
    small_error_mse = (np.sqrt(mse + stage_count / 4) - np.sqrt(stage_count / 4)) ** 2  # solves x + √(stages x) = mse
    return float(max(mse - stage_count / 6, small_error_mse)) * image.frame.width * image.frame.height


def compute_rate_curve(
    costs: np.ndarray, error_weights: np.ndarray, frequencies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return rising rates in bits per symbol that the search attains, and the error per symbol at each.

    Symbols of class i have the share `frequencies[i]`, and cost `costs[:, i]` by step modulo 4.
    """
    nats = np.minimum(_MULTIPLIERS[:, None, None] * np.minimum(costs, 1e20, dtype=np.float32), 60)
    probabilities = np.exp(-nats)
    totals = probabilities.sum(1)
    probabilities /= totals[:, None]
    entropies = ((probabilities * nats).sum(1) + np.log(totals)) @ frequencies / np.log(2)
    errors = STEP_MAGNITUDES**2 @ probabilities @ (error_weights * frequencies)
    rates = np.maximum(_MIN_CODING_EFFICIENCY * entropies, entropies - _MAX_CODING_LOSS)
    is_usable = (rates <= _MAX_BITS_PER_SYMBOL) | (np.arange(len(rates)) == 0)
    return np.maximum(rates[is_usable], 1e-30), np.maximum(errors[is_usable], 1e-30)


def interpolate_curve(value: float, inputs: np.ndarray, outputs: np.ndarray, right: float | None = None) -> float:
    """Interpolate between logarithms, in which the curves of `compute_rate_curve` are nearly straight."""
    return float(np.exp(np.interp(np.log(value), np.log(inputs), np.log(outputs), right=right)))

"""nsF5 (Fridrich, Pevný and Kodovský 2007), simulated at its coding bound as is usual: a baseline with no reader."""

from dataclasses import replace

import numpy as np

from underpaint.imaging.jpeg_image import JpegImage


def simulate_nsf5(image: JpegImage, rate: float, rng: np.random.Generator) -> JpegImage:
    """Move random nonzero AC coefficients of the luma toward zero, as many as `rate` bits for each of them require."""
    is_usable = image.luma_blocks != 0
    is_usable[:, 0] = False
    candidates = np.flatnonzero(is_usable)
    changed = rng.choice(candidates, round(invert_binary_entropy(rate) * len(candidates)), replace=False)
    blocks = image.blocks.copy()
    blocks.flat[changed] -= np.sign(blocks.flat[changed])
    return replace(image, blocks=blocks)


def invert_binary_entropy(entropy: float) -> float:
    probabilities = np.geomspace(1e-7, 0.5, 1000)
    entropies = -probabilities * np.log2(probabilities) - (1 - probabilities) * np.log2(1 - probabilities)
    return float(np.interp(entropy, entropies, probabilities))

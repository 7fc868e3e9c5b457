"""The expected variance of each component of each 8×8 block, which decides what is sent and where it is embedded.

A block has a class, and a class has an integer level for each of its 192 components: the variance is 2^(level / 32).
Reader and writer select components by comparing levels with a threshold, so no float decides a position.
"""

import numpy as np

BLOCK_SIZE = 8
COMPONENT_COUNT = 3 * BLOCK_SIZE * BLOCK_SIZE
MEAN_COUNT = 3  # the first components are the block's mean color
LEVELS_PER_OCTAVE = 32
MIN_LEVEL = -4 * LEVELS_PER_OCTAVE
MAX_LEVEL = 28 * LEVELS_PER_OCTAVE
LEVELS = np.arange(MIN_LEVEL, MAX_LEVEL + 1)
ROUNDING_NOISE = 1 / 12
ENERGY_FLOOR = 0.3  # differences below this energy carry no information about a block's class


def compute_variance(levels: np.ndarray) -> np.ndarray:
    return np.exp2(levels / np.float32(LEVELS_PER_OCTAVE), dtype=np.float32)


def classify_blocks(energy: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return the maximum-likelihood class of each block, given its squared components `energy`."""
    variances = compute_variance(levels[:, MEAN_COUNT:])
    weights = 1 / variances
    cost = energy[..., MEAN_COUNT:] @ weights.T
    cost += (np.log(variances) + np.float32(ENERGY_FLOOR) * weights).sum(1)
    return cost.argmin(-1).astype(np.uint8)


def compute_energy(components: np.ndarray) -> np.ndarray:
    """Return the squares of `components`, which are on the first axis, as blocks × components."""
    return np.square(components).reshape(COMPONENT_COUNT, -1).T


def compute_emphasis(levels: np.ndarray) -> np.ndarray:
    """Return variance^−¼, the scaling that minimizes the error under noise for a given power."""
    return compute_variance(levels) ** np.float32(-0.25)


def compute_wiener_filter(
    levels: np.ndarray, is_sent: np.ndarray, noise_variance: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the Wiener gain of each emphasized component, and the standard deviation of the remaining error."""
    variance = compute_variance(levels)
    shrinkage = is_sent * variance / (variance + noise_variance * np.sqrt(variance))
    error_std = np.sqrt(variance * (1 - shrinkage).clip(0), dtype=np.float32)
    # Means arrive through the coarse image, about as accurately as the next components.
    error_std[..., :MEAN_COUNT] = error_std[..., MEAN_COUNT : 2 * MEAN_COUNT]
    return (shrinkage / compute_emphasis(levels)).astype(np.float32), error_std


def compute_level_histogram(levels: np.ndarray, classes: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """Return two rows, indexed as `LEVELS`: the number of components of each level, and their total energy."""
    membership = (classes.reshape(-1) == np.arange(len(levels))[:, None]).astype(np.float32)
    counts = np.repeat(membership.sum(1), COMPONENT_COUNT)
    energies = (membership @ energy.reshape(-1, COMPONENT_COUNT)).reshape(-1)
    bins = levels.reshape(-1) - MIN_LEVEL
    return np.stack([np.bincount(bins, weights, len(LEVELS)) for weights in (counts, energies)])

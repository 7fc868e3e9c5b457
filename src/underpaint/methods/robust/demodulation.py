"""From received coefficients to soft bits: the channel's gain, the likelihoods, and the margin to decoding failure.

A phase is a coefficient's position within one step, in 256ths after removing the dither: 0 for bit 0 and 128 for bit 1.
Each coefficient sums the errors of every pixel, so phase noise is a wrapped Gaussian. Its `coherence` is the mean
cosine of the phase error: 1 without noise, and 0 where nothing is left.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from underpaint.coding.ldpc import LdpcCode
from underpaint.methods.robust.layout import Lattice

PHASE_ANGLES = np.arange(256) * (2 * np.pi / 256)
_GAIN_RADIUS = 400
# Polynomials that are orthogonal when weighted by a photo's spectrum, so that each can be searched by itself.
_GAIN_DIRECTIONS = np.array([[1, 0, 0], [2, -3, 0], [3, -12, 10]])
_GAIN_SEARCH_PASSES = ((0.06, 12), (0.03, 3), (0.012, 2), (0.005, 2), (0.002, 1))  # spacing, and steps to each side

type Gain = Sequence[float]  # the coefficients of x, x² and x³ in the gain's logarithm, at x = (radius / 400)²


@dataclass(frozen=True)
class Observation:
    """The received coefficients of a lattice, with those of their bits that are known."""

    lattice: Lattice
    coefficients: np.ndarray
    radii: np.ndarray
    known_bits: np.ndarray  # of the first positions
    coherence: float  # assumed, since a decoder set for its threshold also decodes every better channel

    def compute_phases(self, gain: Gain) -> np.ndarray:
        return (
            quantize_phases(remove_gain(self.coefficients, self.radii, gain), self.lattice.step) - self.lattice.dithers
        )

    def compute_llrs(self, gain: Gain) -> np.ndarray:
        """Return log(P(0) / P(1)) for each bit after the known ones."""
        log_density = _compute_log_density(self.coherence)
        return (log_density - np.roll(log_density, 128))[self.compute_phases(gain)[len(self.known_bits) :]]

    def compute_log_likelihood(self, gain: Gain) -> float:
        log_density = _compute_log_density(self.coherence)
        known_phases, other_phases = np.split(self.compute_phases(gain), [len(self.known_bits)])
        mixture = np.logaddexp(log_density, np.roll(log_density, 128))
        return float(log_density[known_phases ^ (self.known_bits << 7)].sum() + mixture[other_phases].sum())

    def measure_coherence(self, gain: Gain, bits: np.ndarray) -> float:
        return float(np.cos(PHASE_ANGLES)[self.compute_phases(gain) ^ (bits << 7)].mean())


def remove_gain(coefficients: np.ndarray, radii: np.ndarray, gain: Gain) -> np.ndarray:
    x = np.square(radii / _GAIN_RADIUS)
    return coefficients * np.exp(-x * (gain[0] + x * (gain[1] + x * gain[2])))


def quantize_phases(coefficients: np.ndarray, step: float) -> np.ndarray:
    return np.rint(coefficients * (256 / step)).astype(np.int32).astype(np.uint8)


def fit_gain(observations: Sequence[Observation]) -> Gain:
    """Return the most likely gain. Resampling filters blur, and some services sharpen."""
    max_x = max(float(observation.radii.max()) / _GAIN_RADIUS for observation in observations) ** 2
    directions = _GAIN_DIRECTIONS / max_x ** np.arange(1, 4)
    gain = np.zeros(3)
    for spacing, reach in _GAIN_SEARCH_PASSES:
        for direction in directions:
            candidates = [gain + offset * spacing * direction for offset in sorted(range(-reach, reach + 1), key=abs)]
            likelihoods = [
                sum(observation.compute_log_likelihood(candidate.tolist()) for observation in observations)
                for candidate in candidates
            ]
            gain = candidates[np.argmax(likelihoods)]
    return gain.tolist()


def compute_threshold_coherence(code: LdpcCode) -> float:
    """Return the coherence at which `code` decodes about half of the time."""
    efficiency = 0.94 - 2 / math.sqrt(8 * code.message_bytes)  # of the channel's capacity; fitted to simulations
    coherences, capacities = _tabulate_capacities()
    return float(np.interp(code.rate / efficiency, capacities, coherences))


def compute_margin_db(coherence: float, threshold_coherence: float) -> float:
    """Return by how many decibels the power of the phase noise, −2 log(coherence), is below that at the threshold."""
    return 10 * math.log10(math.log(threshold_coherence) / math.log(min(max(coherence, 1e-3), 0.999)))


@functools.cache
def _compute_log_density(coherence: float) -> np.ndarray:
    """Return the log density of each phase error, relative to the uniform density."""
    harmonics = np.arange(1, 8)[:, None]
    density = 1 + 2 * (coherence ** (harmonics**2) * np.cos(harmonics * PHASE_ANGLES)).sum(axis=0)
    return np.log(np.maximum(density, 1e-4)).astype(np.float32)


@functools.cache
def _tabulate_capacities() -> tuple[np.ndarray, np.ndarray]:
    """Return coherences, and the bits per coefficient that each allows."""
    coherences = np.linspace(0.05, 0.85, 33)
    log_densities = np.array([_compute_log_density(coherence) for coherence in coherences])
    losses = np.logaddexp(0, np.roll(log_densities, 128, axis=1) - log_densities) / math.log(2)
    return coherences, 1 - (np.exp(log_densities) * losses).mean(axis=1)

"""Find the least visible change that moves chosen coefficients onto their lattices.

With A the map from a change d to those coefficients, t the offsets to lattice points and w a weight that is large in
texture, d minimizes Σ d² / w + |A d − t|² / ε. So d = w Aᵀ λ, where (A w Aᵀ + ε) λ = t. The remainder ε λ is the
distortion compensation of the scalar Costa scheme. Any lattice point of the right bit will do, and the nearest is not
always the cheapest, so t is optimized too, as in vector perturbation precoding. The reader needs none of this.
"""

import math

import numpy as np

from underpaint.imaging.metrics import convert_psnr_to_mse
from underpaint.methods.robust.layout import Positions
from underpaint.methods.robust.masking import Mask
from underpaint.methods.robust.spectrum import Domain, Transform

_INITIAL_CONTRAST = 15.0  # the weight of full texture, where that of a smooth area is 1
_CONTRAST_RANGE = (0.5, 200.0)
_MAX_TEXTURE_MSE = 24  # beyond this, a cover's few textured areas show blotches
_ROUND_COUNT = 13
_SETTLING_ROUND_COUNT = 2  # at the start and at the end, in which no lattice point is exchanged
_ITERATIONS_PER_ROUND = 4
_EXCHANGE_PROBABILITY = 0.7  # exchanges interact, so making all of them at once oscillates
_ROUNDING_MSE = 1 / 12
_RGB_MSE_RATIOS = {Domain.LUMA: 1.0, Domain.CHROMA: 1.91}  # of RGB to that of the planes


class Shaper:
    """Solves for one image. Changes are planes on the mask's grid, before clipping."""

    def __init__(self, mask: Mask, transform: Transform, domain: Domain, positions: Positions) -> None:
        self._mask = mask
        self._transform = transform
        self._domain = domain
        self._spectrum = np.zeros((domain.plane_count, *transform.shape), np.float32)
        self._indices = np.ravel_multi_index(positions.indices, self._spectrum.shape)
        self._weights = self._compute_weights(_INITIAL_CONTRAST)
        self._regularization = 0.4 * float(np.exp(np.log(self._weights).mean()))

    def optimize_change(
        self, offsets: np.ndarray, steps: np.ndarray, target_psnr: float, remainder_share: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a change, and what it adds to each coefficient: nearly `offsets` plus a multiple of `steps`.

        The remainder has a root mean square of `remainder_share` of the smallest step.
        The weights are as uneven as `target_psnr` allows: concentrating a change in texture raises its total energy.
        """
        rng = np.random.default_rng(0)
        target_mse = convert_psnr_to_mse(target_psnr)
        target_remainder = remainder_share * float(steps.min())
        contrast = _INITIAL_CONTRAST
        probe = rng.choice(np.array([-1, 1], np.float32), len(offsets))
        probe_solution = np.zeros_like(offsets)
        multipliers = self._solve_system(offsets, np.zeros_like(offsets))
        for round_index in range(_ROUND_COUNT):
            self._regularization = target_remainder / float(multipliers.std())
            if round_index >= _SETTLING_ROUND_COUNT:
                excess = self._estimate_excess_distortion(multipliers, target_mse)
                contrast = float(np.clip(contrast * np.clip(excess**-3, 0.4, 1.5), *_CONTRAST_RANGE))
                self._weights = self._compute_weights(contrast)
            if _SETTLING_ROUND_COUNT <= round_index < _ROUND_COUNT - _SETTLING_ROUND_COUNT:
                # Moving tᵢ by one step s changes the cost by s² (M⁻¹)ᵢᵢ − 2 s |λᵢ|, and M⁻¹ has a nearly even diagonal.
                probe_solution = self._solve_system(probe, probe_solution)
                diagonal = probe @ probe_solution / len(probe)
                is_exchanged = (2 * np.abs(multipliers) > diagonal * steps) & (
                    rng.random(len(steps)) < _EXCHANGE_PROBABILITY
                )
                shifts = np.sign(multipliers) * steps * is_exchanged
                offsets = offsets - shifts
                multipliers -= diagonal * shifts
            multipliers = self._solve_system(offsets, multipliers)
        multipliers = self._solve_system(offsets, multipliers, 3 * _ITERATIONS_PER_ROUND)
        change = self._synthesize_change(multipliers)
        return change / self._mask.transmission, self._analyze_change(change)

    def compute_correction(self, errors: np.ndarray) -> np.ndarray:
        """Return a change that adds most of `errors` to the coefficients."""
        multipliers = self._solve_system(errors, np.zeros_like(errors), 2 * _ITERATIONS_PER_ROUND)
        return self._synthesize_change(multipliers) / self._mask.transmission

    def _compute_weights(self, contrast: float) -> np.ndarray:
        return (1 + contrast * self._mask.texture) * self._mask.transmission**3

    def _estimate_excess_distortion(self, multipliers: np.ndarray, target_mse: float) -> float:
        """Return the ratio of the RGB error to its limit, over the image or in its texture, whichever is larger."""
        energy = np.square(self._synthesize_change(multipliers)).mean(axis=0) / self._mask.transmission
        energy *= _RGB_MSE_RATIOS[self._domain]
        texture_mse = np.average(energy, weights=self._mask.texture + 1e-6)
        return float(max((energy.mean() + _ROUNDING_MSE) / target_mse, texture_mse / _MAX_TEXTURE_MSE))

    def _synthesize_change(self, multipliers: np.ndarray) -> np.ndarray:
        self._spectrum.reshape(-1)[self._indices] = multipliers
        return self._weights * self._transform.synthesize_planes(self._spectrum)

    def _analyze_change(self, change: np.ndarray) -> np.ndarray:
        return self._transform.analyze_planes(change).reshape(-1)[self._indices]

    def _apply_system(self, multipliers: np.ndarray) -> np.ndarray:
        return self._analyze_change(self._synthesize_change(multipliers)) + self._regularization * multipliers

    def _solve_system(
        self, right_side: np.ndarray, solution: np.ndarray, iteration_count: int = _ITERATIONS_PER_ROUND
    ) -> np.ndarray:
        """Improve `solution` by conjugate gradients."""
        residual = right_side - self._apply_system(solution)
        direction = residual
        energy = float(residual @ residual)
        for _ in range(iteration_count):
            if math.isclose(energy, 0, abs_tol=1e-6):
                break
            product = self._apply_system(direction)
            distance = energy / float(direction @ product)
            solution = solution + distance * direction
            residual = residual - distance * product
            previous_energy, energy = energy, float(residual @ residual)
            direction = residual + energy / previous_energy * direction
        return solution

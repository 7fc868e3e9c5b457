"""Divide the cover's error budget between slot count and signal power, for the best secrets at a given PSNR."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from underpaint.errors import DoesNotFitError, Remedy
from underpaint.imaging.raster import Raster
from underpaint.methods.sdrnn import spectrum
from underpaint.methods.sdrnn.network import Network
from underpaint.methods.sdrnn.shuffle import GROUP_SIZE, ShuffleKey, scramble_signal
from underpaint.methods.sdrnn.signal_coding import Allocation, BlockStatistics, encode_signal, select_threshold
from underpaint.methods.sdrnn.slots import Slots, classify_cover
from underpaint.methods.sdrnn.tiles import Tile
from underpaint.system.concurrency import map_parallel, split_rows

CAPACITY_ADVICE = "use a larger cover with smoother areas"
_CALIBRATION_BLOCK_COUNT = 8192


@dataclass(frozen=True)
class Plan:
    slots: Slots
    allocations: list[Allocation]
    dropped_energy: float  # the cover's, in the slots
    power: float  # the total energy that the budget leaves for the signals


@dataclass(frozen=True)
class Modulation:
    """A plan with its scrambled signals, which can be embedded at any total energy `power`."""

    plan: Plan
    values: np.ndarray  # of all slots, with unit variance
    gains: list[float]  # that normalized each secret's signal

    def scale_allocations(self, power: float) -> list[Allocation]:
        """Return the allocations that a reader needs."""
        amplitude = self._compute_amplitude(power)
        pairs = zip(self.plan.allocations, self.gains, strict=True)
        return [replace(allocation, gain=gain * amplitude) for allocation, gain in pairs]

    def synthesize_tiles(self, cover: Raster, power: float) -> Iterator[tuple[Tile, np.ndarray]]:
        """Yield each tile's pixel range and its stego samples, unrounded and unclipped."""
        return self.plan.slots.write_values(cover.pixels, self.values, self._compute_amplitude(power))

    def calibrate_power(self, cover: Raster, max_excess: float) -> float:
        """Return the plan's power, less what keeping blocks in range costs, if that is below `max_excess`.

        For a large cover, measuring this on a subset of the blocks saves a second attempt.
        """
        slots = self.plan.slots
        power = self.plan.power
        stride = math.isqrt(slots.classes.size // _CALIBRATION_BLOCK_COUNT)
        if stride < 2:
            return power
        excess = slots.estimate_projection_error(cover.pixels, self.values, self._compute_amplitude(power), stride)
        return power**2 / (power + excess) if 0 < excess < max_excess else power

    def _compute_amplitude(self, power: float) -> float:
        return math.sqrt(power / sum(allocation.length for allocation in self.plan.allocations))


def create_plan(
    cover: Raster, secrets: Sequence[BlockStatistics], network: Network, budget: float, noise_variance: float
) -> Plan:
    """`budget` is the total squared error that the slots may cause; saving adds `noise_variance` to each slot."""
    classes, histogram = classify_cover(cover, network, max(0, budget) / (3 * cover.visible_area))
    slot_counts, dropped_energies = np.cumsum(histogram, 1)
    # Allocations are proportional to area, with a floor so that a small secret beside a large one gets enough slots.
    weights = np.array([secret.raster.area for secret in secrets], float)
    weights = np.maximum(weights, weights.max() / 16)
    best_plan = None
    min_loss = math.inf
    for index in range(0, len(slot_counts) - 1, 4):
        lengths = (slot_counts[index] * weights / weights.sum() // GROUP_SIZE * GROUP_SIZE).astype(int).tolist()
        power = budget - dropped_energies[index]
        if not min(lengths) or power < 0.02 * budget or budget <= 0:
            continue
        choices = [
            select_threshold(secret, length, power * length / sum(lengths), noise_variance)
            for secret, length in zip(secrets, lengths, strict=True)
        ]
        loss = sum(math.log(choice.expected_mse + 0.05) for choice in choices)
        if loss < min_loss:
            allocations = [
                Allocation(sum(lengths[:secret_index]), lengths[secret_index], choice.threshold, choice.noise_variance)
                for secret_index, choice in enumerate(choices)
            ]
            slots = Slots(network, cover.is_gray, classes, spectrum.MIN_LEVEL + index + 1)
            best_plan = Plan(slots, allocations, dropped_energies[index], power)
            min_loss = loss
    if best_plan is None:
        raise DoesNotFitError("the cover has no capacity for an image at this PSNR", CAPACITY_ADVICE, Remedy.LOWER_PSNR)
    return best_plan


def modulate_secrets(plan: Plan, secrets: Sequence[BlockStatistics], keys: Sequence[ShuffleKey]) -> Modulation:
    """Encode, normalize and scramble each secret into its allocation.

    The allocations are disjoint, so eq. 15's average of n stego copies, each at n times the amplitude, is this one sum.
    """
    values = np.zeros(len(plan.slots), np.float16)  # still far more precise than the rounding of the pixels
    gains = []
    for secret, allocation, key in zip(secrets, plan.allocations, keys, strict=True):
        signal = encode_signal(secret, allocation, plan.slots.network)
        energy = float(np.einsum("i,i->", signal, signal, dtype=np.float64))
        gains.append(math.sqrt(allocation.length / (energy + 1e-3)))
        signal *= np.float32(gains[-1])
        scramble_signal(signal, key)
        _copy_in_parallel(signal, values[allocation.start : allocation.start + allocation.length])
    return Modulation(plan, values, gains)


def _copy_in_parallel(source: np.ndarray, destination: np.ndarray) -> None:
    """NumPy converts to float16 without vector instructions."""
    map_parallel(lambda span: np.copyto(destination[span], source[span]), split_rows((len(source), 1)), "shuffling")

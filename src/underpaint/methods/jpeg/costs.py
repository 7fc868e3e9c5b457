"""The cost of changing each coefficient, as a 16-bit key: J-UNIWARD, side information and squared error combined.

A key is 64 × level + 32 × direction + ratio. The level is the logarithm of the cheaper step's cost, the direction is 1
if that step is −1, and the ratio tells how much more the other step costs. So the least key is the cheapest change.
"""

import functools

import numpy as np

from underpaint.coding.viterbi import FORBIDDEN_COST
from underpaint.imaging.jpeg_dct import ROUNDING_ERROR_SCALE, reconstruct_plane
from underpaint.imaging.jpeg_image import MAX_COEFFICIENT, ZIGZAG, JpegImage
from underpaint.methods.jpeg.distortion import compute_error_weights
from underpaint.methods.jpeg.juniward import STRIP_ROWS, compute_juniward_costs, pad_plane
from underpaint.system.concurrency import map_parallel, split_rows

_LEVELS_PER_OCTAVE = 8
_UNIT_COST_LEVEL = 64
_WET_LEVEL = 255
WET_KEY = _WET_LEVEL << 6  # of a coefficient that must not change
_DECREMENT_BIT = 32
_RATIOS_PER_OCTAVE = 4
_INFINITE_RATIO = 31  # the other step would leave the range
_MIN_DISCOUNT = 1 / 32
# These four frequencies have rational basis values, so their rounding errors are often exactly ½. Changes that are
# free there would be detectable (Holub, Fridrich and Denemark 2014, section 5.3.1).
_RATIONAL_FREQUENCIES = np.isin(ZIGZAG, [0, 4, 32, 36])


class CostModel:
    """Computes each component's J-UNIWARD costs at most once."""

    def __init__(self, image: JpegImage) -> None:
        self._image = image
        self._juniward_levels: dict[int, np.ndarray] = {}

    def compute_keys(self, uses_chroma: bool, error_share: float) -> np.ndarray:
        """Return blocks × 64 keys of the cost J-UNIWARD^(1 − `error_share`) × squared error^`error_share`."""
        offsets = self._image.frame.block_offsets[: None if uses_chroma else 2]
        keys = np.empty((offsets[-1], 64), np.uint16)
        for component_index in range(len(offsets) - 1):
            self._fill_component_keys(keys, component_index, error_share)
        return keys

    def _fill_component_keys(self, keys: np.ndarray, component_index: int, error_share: float) -> None:
        image = self._image
        component = slice(*image.frame.block_offsets[component_index : component_index + 2])
        error_levels = _convert_to_levels(compute_error_weights(image)[component_index])
        juniward_levels = self._get_juniward_levels(component_index) if error_share < 1 else None
        key_offsets = _tabulate_side_information(1 - error_share)

        def fill_strip(rows: slice) -> None:
            blocks = image.blocks[component][rows]
            if juniward_levels is None:
                levels = np.broadcast_to(error_levels, blocks.shape)
            elif error_share:
                levels = np.float32(1 - error_share) * juniward_levels[rows] + np.float32(error_share) * error_levels
            else:
                levels = juniward_levels[rows]
            strip = levels.astype(np.int16, order="C") << 6
            if image.rounding_errors is not None:
                errors = image.rounding_errors[component][rows]
                offsets = key_offsets.take(np.where(_RATIONAL_FREQUENCIES, 0, errors).view(np.uint8))
                strip = np.maximum(strip + offsets, offsets & 63)
            _restrict_extreme_coefficients(strip, blocks)
            keys[component][rows] = strip

        map_parallel(fill_strip, split_rows(keys[component].shape), "measuring")

    def _get_juniward_levels(self, component_index: int) -> np.ndarray:
        if component_index not in self._juniward_levels:
            self._juniward_levels[component_index] = _compute_juniward_levels(self._image, component_index)
        return self._juniward_levels[component_index]


@functools.cache
def tabulate_step_costs(allows_double_steps: bool) -> np.ndarray:
    """Return keys × 4: the cost of adding 0, 1, ±2 and −1. A double step goes in the key's direction."""
    levels, states = np.divmod(np.arange(WET_KEY + 1), 64)
    ratios = states % _DECREMENT_BIT
    cheaper = np.where(levels == _WET_LEVEL, FORBIDDEN_COST, 2 ** ((levels - _UNIT_COST_LEVEL) / _LEVELS_PER_OCTAVE))
    other = np.where(ratios == _INFINITE_RATIO, FORBIDDEN_COST, cheaper * 2 ** (ratios / _RATIOS_PER_OCTAVE))
    double = np.where(ratios == _INFINITE_RATIO, 4 * cheaper, 2 * (cheaper + other))  # as a squared error grows
    is_decrement = states >= _DECREMENT_BIT
    columns = [
        np.zeros(len(levels)),
        np.where(is_decrement, other, cheaper),
        np.where(allows_double_steps, double, FORBIDDEN_COST),
        np.where(is_decrement, cheaper, other),
    ]
    return np.minimum(np.column_stack(columns), FORBIDDEN_COST).astype(np.float32)


@functools.cache
def tabulate_symbol_costs(allows_double_steps: bool) -> np.ndarray:
    """Return the cost of each symbol, in rows indexed by 4 × key + the cover's symbol."""
    return tabulate_step_costs(allows_double_steps)[:, (np.arange(4) - np.arange(4)[:, None]) % 4].reshape(-1, 4)


def convert_to_steps(differences: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the signed step that adds each of `differences` to a symbol, modulo 4."""
    steps = np.array([0, 1, 2, -1], np.int16)[differences & 3]
    doubles = np.flatnonzero(steps == 2)
    is_random = keys[doubles] & 63 == 0  # both directions cost the same
    random_bits = np.random.default_rng().integers(2, size=len(doubles))
    is_decrement = np.where(is_random, random_bits, keys[doubles] & _DECREMENT_BIT)
    steps[doubles[is_decrement > 0]] = -2
    return steps


def _compute_juniward_levels(image: JpegImage, component_index: int) -> np.ndarray:
    padded_plane = pad_plane(reconstruct_plane(image, component_index))
    table = image.get_quantization_table(component_index)
    row_count, column_count = image.frame.block_shapes[component_index]
    levels = np.empty((row_count, column_count, 64), np.uint8)

    def measure_strip(rows: slice) -> None:
        levels[rows] = _convert_to_levels(compute_juniward_costs(padded_plane, table, rows))

    map_parallel(measure_strip, split_rows((row_count, 1), STRIP_ROWS), "measuring")
    return levels.reshape(-1, 64)


def _convert_to_levels(costs: np.ndarray) -> np.ndarray:
    """Return float32 levels that truncation rounds to the nearest."""
    levels = np.log2(costs, dtype=np.float32)
    levels *= _LEVELS_PER_OCTAVE
    levels += _UNIT_COST_LEVEL + 0.5
    return levels.clip(0, _WET_LEVEL - 1, out=levels)


def _tabulate_side_information(strength: float) -> np.ndarray:
    """Map a stored rounding error e, as a byte, to a key's offset: 1 − 2|e| toward it and 1 + 2|e| away from it."""
    errors = np.arange(256, dtype=np.uint8).view(np.int8) / ROUNDING_ERROR_SCALE
    toward = strength * np.log2(np.maximum(1 - 2 * abs(errors), _MIN_DISCOUNT))
    away = strength * np.log2(1 + 2 * abs(errors))
    ratios = np.rint(_RATIOS_PER_OCTAVE * (away - toward))
    directions = _DECREMENT_BIT * ((errors < 0) & (ratios > 0))
    return (64 * np.rint(_LEVELS_PER_OCTAVE * toward) + directions + ratios).astype(np.int16)


def _restrict_extreme_coefficients(keys: np.ndarray, blocks: np.ndarray) -> None:
    """Let a coefficient within a double step of the range's end move only toward zero."""
    is_extreme = np.abs(blocks) >= MAX_COEFFICIENT - 1
    if is_extreme.any():
        keys[is_extreme] = keys[is_extreme] & ~63 | _DECREMENT_BIT * (blocks[is_extreme] > 0) | _INFINITE_RATIO

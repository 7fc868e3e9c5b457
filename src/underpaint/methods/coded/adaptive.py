"""Embed a body by changes of ±1 with the least HILL distortion."""

import functools

import numpy as np

from underpaint.coding.bits import unpack_bits
from underpaint.coding.viterbi import FORBIDDEN_COST, search_symbols
from underpaint.methods.coded.hill import compute_hill_costs
from underpaint.methods.coded.layout import BodyLayout
from underpaint.methods.header_grid import HeaderGrid, flip_parities
from underpaint.system.concurrency import map_parallel, split_rows

# A quantized cost is the top bits of its float32: eight levels per octave, from 2⁻¹² up.
_COST_SHIFT = 20
_COST_OFFSET = 115 << 3
_COST_LEVELS = 224
_SEARCHED_SYMBOLS_PER_BIT = 4  # the cheapest ones; the search almost never changes the others
_CLIPPING_PENALTY = 80  # levels, for a pixel with a channel at 0 or 255, whose chroma a luma change may alter


def compute_quantized_costs(pixels: np.ndarray, is_luma_only: bool) -> np.ndarray:
    """Return flat HILL costs as bytes: per sample, or per pixel as measured on its green channel."""
    measured = pixels[..., 1:2] if is_luma_only else pixels
    quantized_costs = np.empty(measured.shape, np.uint8)

    def measure_strip(rows: slice) -> None:
        levels = (compute_hill_costs(measured, rows).view(np.int32) >> _COST_SHIFT) - _COST_OFFSET
        if is_luma_only:
            levels[_is_clipped(pixels[rows])] += _CLIPPING_PENALTY
        quantized_costs[rows] = levels.clip(0, _COST_LEVELS - 1)

    map_parallel(measure_strip, split_rows(pixels.shape, max(1 << 16, 64 * pixels.shape[1])), "measuring")
    return quantized_costs.reshape(-1)


def embed_adaptively(values: np.ndarray, quantized_costs: np.ndarray, body: bytes, layout: BodyLayout) -> None:
    """Change the cheapest sample of some groups by ±1, in place."""
    groups = layout.group_samples(values)
    group_costs = layout.group_samples(quantized_costs)
    cover_symbols = layout.compute_symbols(values)
    cost_indices = np.empty(len(cover_symbols), np.uint16)

    def index_strip(strip: slice) -> None:
        cheapest = _compute_sort_keys(groups[:, strip], group_costs[:, strip]).min(0)
        cost_indices[strip] = cheapest * np.uint16(4) + cover_symbols[strip]

    map_parallel(index_strip, split_rows((len(cost_indices), layout.group_size)), "measuring")
    searched_share = min(1, _SEARCHED_SYMBOLS_PER_BIT * layout.coded_bit_count / len(cost_indices))
    symbols = search_symbols(layout.code, unpack_bits(body), cost_indices, _tabulate_symbol_costs(), searched_share)
    changed = np.flatnonzero(symbols != cover_symbols)
    members = _compute_sort_keys(groups[:, changed], group_costs[:, changed]).argmin(0)
    groups[members, changed] += (symbols[changed] - cover_symbols[changed] + 1 & 3) - np.uint8(1)


def shift_luma(pixels: np.ndarray, pixel_indices: np.ndarray, greens: np.ndarray) -> None:
    """Set the green samples at `pixel_indices` to `greens`, and add the same difference to red and blue."""
    colors = pixels.reshape(-1, 3)
    steps = np.subtract(greens, colors[pixel_indices, 1], dtype=np.int16)
    colors[pixel_indices] = (colors[pixel_indices] + steps[:, None]).clip(0, 255)


def write_region_by_luma(pixels: np.ndarray, region: bytes, grid: HeaderGrid, quantized_costs: np.ndarray) -> None:
    """Correct each mismatched header bit through its cheapest luma neighbor, if it has one that is not clipped."""
    colors = pixels.reshape(-1, 3)
    neighbors = grid.neighbor_indices[grid.find_mismatched_bits(pixels, region)]
    costs = np.where((neighbors < 0) | _is_clipped(colors[neighbors]), _COST_LEVELS, quantized_costs[neighbors])
    selected = neighbors[np.arange(len(costs)), costs.argmin(1)][costs.min(1) < _COST_LEVELS]
    shift_luma(pixels, selected, flip_parities(colors[selected, 1], np.zeros(len(selected))))


def _is_clipped(colors: np.ndarray) -> np.ndarray:
    is_extreme = colors + np.uint8(1) < 2
    return is_extreme[..., 0] | is_extreme[..., 1] | is_extreme[..., 2]


def _compute_sort_keys(values: np.ndarray, quantized_costs: np.ndarray) -> np.ndarray:
    """Return 4 × cost, plus 1 for black and 2 for white, which can each change in one direction only."""
    return quantized_costs * np.uint16(4) + (values == 0) + (values == 255) * np.uint8(2)


@functools.cache
def _tabulate_symbol_costs() -> np.ndarray:
    """Return the cost of each symbol, by sort key and cover symbol."""
    cost_bits = (np.arange(_COST_LEVELS, dtype=np.int32) + _COST_OFFSET << _COST_SHIFT) + (1 << _COST_SHIFT - 1)
    costs_by_step = np.full((_COST_LEVELS, 4, 4), FORBIDDEN_COST)
    costs_by_step[..., 0] = 0
    costs_by_step[:, [0, 1], 1] = costs_by_step[:, [0, 2], 3] = cost_bits.view(np.float32)[:, None]
    return costs_by_step[..., (np.arange(4) - np.arange(4)[:, None]) % 4].reshape(-1, 4)

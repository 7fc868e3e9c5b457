"""Choose the costs and the layout of an embedding: the least detectable that holds the PSNR, in bounded time."""

from dataclasses import dataclass

import numpy as np

from underpaint.imaging.jpeg_image import JpegImage
from underpaint.methods.jpeg.capacity import compute_body_error_budget
from underpaint.methods.jpeg.costs import CostModel, tabulate_step_costs
from underpaint.methods.jpeg.distortion import compute_rate_curve, get_error_weights, interpolate_curve
from underpaint.methods.jpeg.layout import SYMBOLS_PER_BIT, BodyLayout

# Whether chroma is used, and the exponent of the squared error in the cost, from the least detectable on.
_CANDIDATES = ((False, 0.0), (False, 0.5), (True, 0.5), (True, 0.8), (True, 1.0))
_MAX_LUMA_BITS_PER_COEFFICIENT = 0.4  # above this, runs of wet header cells could leave the search no path
_SAMPLED_GROUP_COUNT = 2048
_MAX_SAMPLED_MEMBERS = 1 << 20
_MAX_SMALL_BODY_BYTES = 12_000  # the tallest trellis searches this in about half a second
# A longer body gets that trellis at rates where detection is still uncertain, as far as the time per pixel allows.
_MAX_THOROUGH_RATE = 0.12  # bits per nonzero AC coefficient
_MAX_THOROUGH_BPP = 0.05
_MAX_LOW_RATE = 0.5  # bits per nonzero AC coefficient; above this, no trellis height prevents detection
_STATES_PER_PIXEL = 400  # the search's budget at high rates
_MIN_STATE_BUDGET = 2e9
_TRELLIS_HEIGHTS = (9, 12)  # the range at high rates; the capacity assumes the least


@dataclass(frozen=True)
class Plan:
    layout: BodyLayout
    searched_share: float  # of the symbols; the others are too costly to change
    keys: np.ndarray  # blocks × 64, as `costs` defines them; embedding overwrites some
    is_pure_juniward: bool


def select_plan(cover: JpegImage, body_bytes: int, psnr: float) -> Plan:
    """Return the first candidate that is predicted to hold `psnr`, or else the one of least error."""
    cost_model = CostModel(cover)
    budget = compute_body_error_budget(cover, psnr)
    for uses_chroma, error_share in _CANDIDATES:
        if uses_chroma or 8 * body_bytes <= _MAX_LUMA_BITS_PER_COEFFICIENT * cover.luma_blocks.size:
            layout, searched_share = _select_layout(cover, body_bytes, uses_chroma)
            plan = Plan(layout, searched_share, cost_model.compute_keys(uses_chroma, error_share), not error_share)
            if error_share == 1 or _predict_error(cover, plan) <= budget:
                break
    return plan


def _select_layout(cover: JpegImage, body_bytes: int, uses_chroma: bool) -> tuple[BodyLayout, float]:
    """Return the layout and the share of its symbols to search. docs/jpeg.md has the measurements behind both."""
    bit_count = 8 * body_bytes
    nonzero_count = cover.count_nonzero_ac()
    max_thorough_bits = min(_MAX_THOROUGH_RATE * nonzero_count, _MAX_THOROUGH_BPP * cover.luma_blocks.size)
    if not uses_chroma and bit_count <= max(8 * _MAX_SMALL_BODY_BYTES, max_thorough_bits):
        symbols_per_bit, searched_per_bit, height = 12, 3, 13
    elif not uses_chroma and bit_count <= _MAX_LOW_RATE * nonzero_count:
        symbols_per_bit, searched_per_bit, height = 6, 2, 12
    else:
        symbols_per_bit, searched_per_bit = SYMBOLS_PER_BIT[-1] if uses_chroma else 6, 4
        state_budget = max(_MIN_STATE_BUDGET, _STATES_PER_PIXEL * cover.luma_blocks.size)
        searched_count = min(searched_per_bit * bit_count, cover.blocks.size)
        height = int(np.clip(np.log2(state_budget / searched_count), *_TRELLIS_HEIGHTS))
    layout = BodyLayout(cover.frame, body_bytes, uses_chroma, symbols_per_bit, height)
    return layout, min(1, searched_per_bit * bit_count / layout.symbol_count)


def _predict_error(cover: JpegImage, plan: Plan) -> float:
    """Return the expected sum of error weights, from an even sample of the groups."""
    layout = plan.layout
    group_count = np.clip(_MAX_SAMPLED_MEMBERS // layout.group_size, 1, _SAMPLED_GROUP_COUNT)
    groups = np.arange(0, layout.symbol_count, layout.symbol_count // group_count | 1)  # odd, to reach every frequency
    members = layout.locate_coefficients(np.arange(layout.group_size)[:, None], groups)
    member_keys = plan.keys.reshape(-1)[members]
    indices = members[member_keys.argmin(0), np.arange(len(groups))]
    costs = tabulate_step_costs(not plan.is_pure_juniward)[member_keys.min(0)].T.copy()
    frequencies = np.full(len(groups), 1 / len(groups))
    rates, errors = compute_rate_curve(costs, get_error_weights(cover, indices), frequencies)
    rate = 8 * layout.body_bytes / layout.symbol_count
    return interpolate_curve(rate, rates, errors, right=np.inf) * layout.symbol_count

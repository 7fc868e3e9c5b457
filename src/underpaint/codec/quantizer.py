"""Trellis-coded quantization of wavelet subbands. Only the encoder needs it.

The parity of each index drives an eight-state machine. In an even state an index k stands for 2k steps, and in an odd
state for 2k − sign(k). A Viterbi search over the machine's paths gains about 1 dB over scalar rounding.
"""

import numpy as np

from underpaint.codec.entropy_coder import NEXT_STATE
from underpaint.system.concurrency import iterate_parallel
from underpaint.system.jit import compile_kernel, compile_subroutine

_STATE_COUNT = 8
_SUBSET_COUNT = 4  # a subset is 2 · (state mod 2) + the index's parity
# Both tables are indexed by a state and one of its two incoming branches.
_PREVIOUS_STATE, _BRANCH_PARITY = np.divmod(np.argsort(NEXT_STATE, None).reshape(_STATE_COUNT, 2), 2)
_BRANCH_SUBSET = 2 * (_PREVIOUS_STATE & 1) + _BRANCH_PARITY
# The backward pass reads `_PREVIOUS_STATE` and `_BRANCH_PARITY` from 4-bit fields, since a shift is vectorized.
_PACKED_BRANCHES = tuple(((2 * _PREVIOUS_STATE + _BRANCH_PARITY).T << 4 * np.arange(8)).sum(1).astype(np.uint32))
_MIN_STRIP_ROWS = 64
_LAGRANGE_MULTIPLIER = np.float32(0.3)  # squared steps per nat


def quantize_subband(subband: np.ndarray, step: float, indices: np.ndarray) -> float:
    """Fill `indices` with the quantization indices of `subband`, and return the sum of squared errors."""
    height, width = subband.shape
    row_count = _MIN_STRIP_ROWS * max(1, 2048 // width)

    def quantize_strip(top: int) -> float:
        # Rows are independent, so the strip is transposed, and the search runs on many rows per vector instruction.
        rows = subband[np.arange(top - 1, min(height, top + row_count) + 1).clip(0, height - 1)]
        padded = np.empty((width + 2, len(rows)), np.float32)
        padded[1:-1] = rows.T
        padded[[0, -1]] = padded[[1, -2]]
        padded *= np.float32(1 / step)
        values = padded[1:-1, 1:-1].copy()
        rate_slopes = _estimate_rate_slopes(np.abs(padded, out=padded))
        strip_indices, squared_error = _search_paths(values, rate_slopes)
        indices[top : top + row_count] = strip_indices.T
        return squared_error

    return sum(iterate_parallel(quantize_strip, range(0, height, row_count))) * step**2


def _estimate_rate_slopes(magnitudes: np.ndarray) -> np.ndarray:
    """Return the rate cost per step of a Laplacian fitted to the neighbors. `magnitudes` is padded columns × rows."""
    left, center, right = magnitudes[:-2], magnitudes[1:-1], magnitudes[2:]
    scale = center[:, :-2] + left[:, 1:-1]
    scale *= 2
    for neighbor in (left[:, :-2], right[:, :-2], right[:, 1:-1], center[:, 2:]):
        scale += neighbor
    scale -= 8 * 0.15
    return np.divide(8 * _LAGRANGE_MULTIPLIER, np.maximum(scale, 8 * 0.2, out=scale), out=scale)


def _search_paths(values: np.ndarray, rate_slopes: np.ndarray) -> tuple[np.ndarray, float]:
    """Choose each row's path for the least squared error plus rate. Both arrays are columns × rows."""
    row_count = values.shape[1]
    branch_costs = np.empty((_SUBSET_COUNT, row_count), np.float32)
    path_costs = np.full((2, _STATE_COUNT, row_count), 1e9, np.float32)
    path_costs[0, 0] = 0
    decisions = np.zeros(values.shape, np.int32)
    _run_forward_pass(values, rate_slopes, branch_costs, path_costs, decisions)
    final_states = path_costs[len(values) & 1].argmin(0).astype(np.int32)
    squared_errors = np.zeros(row_count, np.float32)
    _run_backward_pass(values, rate_slopes, final_states, decisions, squared_errors)
    return decisions, float(squared_errors.sum(dtype=np.float64))


@compile_kernel(fastmath=True)
def _run_forward_pass(
    values: np.ndarray, rate_slopes: np.ndarray, branch_costs: np.ndarray, path_costs: np.ndarray, decisions: np.ndarray
) -> None:
    """Set bit s of each decision to the surviving branch into state s. The halves of `path_costs` alternate."""
    for x in range(len(values)):
        for subset in range(_SUBSET_COUNT):
            for row in range(values.shape[1]):
                _, cost = _select_candidate(abs(values[x, row]), rate_slopes[x, row], np.int32(subset))
                branch_costs[subset, row] = cost
        for state in range(_STATE_COUNT):
            first_path = path_costs[x & 1, _PREVIOUS_STATE[state, 0]]
            second_path = path_costs[x & 1, _PREVIOUS_STATE[state, 1]]
            first_branch = branch_costs[_BRANCH_SUBSET[state, 0]]
            second_branch = branch_costs[_BRANCH_SUBSET[state, 1]]
            next_path = path_costs[~x & 1, state]
            for row in range(values.shape[1]):
                first_cost = first_path[row] + first_branch[row]
                second_cost = second_path[row] + second_branch[row]
                next_path[row] = min(first_cost, second_cost)
                decisions[x, row] |= np.int32(1 << state if second_cost < first_cost else 0)


@compile_kernel(fastmath=True)
def _run_backward_pass(
    values: np.ndarray, rate_slopes: np.ndarray, states: np.ndarray, decisions: np.ndarray, squared_errors: np.ndarray
) -> None:
    """Replace `decisions` by the signed indices on the paths that end in `states`."""
    for x in range(len(values) - 1, -1, -1):
        _trace_column(values[x], rate_slopes[x], states, decisions[x], squared_errors)


@compile_subroutine(fastmath=True)
def _trace_column(
    values: np.ndarray, rate_slopes: np.ndarray, states: np.ndarray, decisions: np.ndarray, squared_errors: np.ndarray
) -> None:
    """A function of its own, because LLVM's vector code does not run inside a loop with a negative stride."""
    for row in range(len(values)):
        state = states[row] & 7
        branches = _PACKED_BRANCHES[1] if decisions[row] & (1 << state) else _PACKED_BRANCHES[0]
        branch = np.int32(branches >> 4 * state & 15)
        magnitude = abs(values[row])
        index, _ = _select_candidate(magnitude, rate_slopes[row], np.int32(branch & 3))
        states[row] = branch >> 1
        decisions[row] = index if values[row] > 0 else -index
        error = magnitude - max(np.float32(0), np.float32(np.int32(2 * index - (branch >> 1 & 1))))
        squared_errors[row] += error * error


@compile_subroutine(forceinline=True, fastmath=True)
def _select_candidate(magnitude: np.float32, rate_slope: np.float32, subset: np.int32) -> tuple[np.int32, np.float32]:
    """Return the nearest index in `subset`, or 0 if that costs less, and its cost. Casts keep lanes at 32 bits."""
    state_parity = np.int32(subset >> 1)
    index = np.int32((magnitude + np.float32(state_parity)) * np.float32(0.5))
    index = np.int32(index + ((index ^ subset) & 1))
    level = max(np.float32(0), np.float32(np.int32(2 * index - state_parity)))
    cost = (magnitude - level) * (magnitude - level) + rate_slope * level
    is_zero = (subset & 1 == 0) & (magnitude * magnitude < cost)
    return np.int32(0 if is_zero else index), magnitude * magnitude if is_zero else cost

"""The encoder of the syndrome-trellis code.

Path metrics are 16-bit integers, so a vector instruction handles twice as many states as with float32. The two low
bits of a branch's cost hold its symbol, so one minimum finds both the best metric and the decision.
"""

import secrets

import numpy as np

from underpaint.coding.bits import unpack_bits
from underpaint.coding.stc import EMITTED_BITS, FIRST_WEIGHT, ROTATION, RUN_OFFSET, TrellisCode
from underpaint.system.concurrency import map_parallel
from underpaint.system.jit import compile_kernel, compile_subroutine

FORBIDDEN_COST = np.float32(1e30)
_CACHE_LINE_BYTES = 64
_SAMPLE_SIZE = 1 << 14
# In units of 4, the metric's resolution.
_TYPICAL_BRANCH_COST = 128
_MAX_BRANCH_COST = 3968  # twice this is still below _UNREACHABLE
_UNREACHABLE = np.uint16(0x7FFC)  # twice this still fits in 16 bits
_METRIC_MASK = np.uint16(0xFFFC)
_DECISIONS_PER_WORD = 8
_SEARCHED = -1  # in place of a skipped step's symbol
_MIN_SLACK_FOR_SKIPPING = 8  # searched steps in excess of the emitted bits


class NoPathError(Exception):
    """Every sequence of symbols that decodes to the message has one of `FORBIDDEN_COST`."""


def warm_up() -> None:
    search_symbols(TrellisCode(1, 1, 6), np.zeros(1, np.uint8), np.zeros(1, np.uint16), np.zeros((1, 4), np.float32))


def search_symbols(
    code: TrellisCode, bits: np.ndarray, cost_indices: np.ndarray, costs: np.ndarray, searched_share: float = 1.0
) -> np.ndarray:
    """Return the cheapest symbols that decode to `bits`. Symbol s at index i costs `costs[cost_indices[i], s]`.

    Only about `searched_share` of the symbols take time, those that are cheapest to change. The others keep their
    cheapest value. Raise `NoPathError` if the forbidden symbols leave no solution.
    """
    padding_count = code.block_count * code.bits_per_block - len(bits)
    padding = unpack_bits(secrets.token_bytes(padding_count // 8 + 1))[:padding_count]
    bits = np.concatenate([bits, padding]).reshape(-1, code.block_count)  # rebinding frees the unpadded bits
    symbols = np.empty(len(cost_indices), np.uint8)
    used_count = code.block_count * code.step_count
    symbols[used_count:] = costs[cost_indices[used_count:]].argmin(1)
    branches = _tabulate_branches(cost_indices, costs, code.bit_count / code.symbol_count, searched_share)
    batch_size = max(1, min(64, code.block_count // 8))
    state_count = 1 << code.height

    def search_batch(first_block: int) -> None:
        gathered = np.empty((code.step_count, min(batch_size, code.block_count - first_block)), np.uint16)
        buffers = (
            _allocate_aligned(4 * state_count, np.uint16),
            _allocate_aligned((code.step_count // _DECISIONS_PER_WORD + 1) * state_count, np.uint16),
            np.empty(code.step_count, np.int8),
        )
        if not _search_blocks(code.schedule, bits, cost_indices, branches, first_block, gathered, *buffers, symbols):
            raise NoPathError(f"every path of a block from index {first_block} on has a forbidden symbol")

    map_parallel(search_batch, range(0, code.block_count, batch_size), "embedding")
    return symbols


def _tabulate_branches(cost_indices: np.ndarray, costs: np.ndarray, rate: float, searched_share: float) -> np.ndarray:
    """Return, per used row of `costs`: four tagged integer costs, then the cheapest symbol, plus 4 if skippable."""
    is_used = np.ones(len(costs), bool)
    if len(cost_indices) < 16 * len(costs):  # in a short sequence, the unused rows would take most of the time
        is_used = np.bincount(cost_indices, minlength=len(costs)) > 0
    used_costs = costs[is_used]
    cheapest = used_costs.argmin(1)
    is_cheapest = np.arange(4) == cheapest[:, None]
    excess = used_costs - used_costs[is_cheapest][:, None]
    change_costs = np.where(is_cheapest, np.inf, excess).min(1)
    sampled_indices = cost_indices[np.linspace(0, len(cost_indices) - 1, _SAMPLE_SIZE).astype(int)]
    sample = change_costs[is_used.cumsum()[sampled_indices] - 1]
    max_searched_cost = np.quantile(sample, searched_share, method="lower") if searched_share < 1 else np.inf
    units = np.maximum(_quantize_costs(excess, sample, rate), ~is_cheapest)
    branches = np.zeros((len(costs), 5), np.uint16)
    branches[is_used, :4] = np.where(excess >= FORBIDDEN_COST / 2, _UNREACHABLE, 4 * units) | np.arange(4)
    branches[is_used, 4] = cheapest + 4 * (change_costs > max_searched_cost)
    return branches


def _quantize_costs(costs: np.ndarray, sampled_change_costs: np.ndarray, rate: float) -> np.ndarray:
    """Scale `costs` so that the integers resolve the changes that a search at `rate` bits per symbol chooses among."""
    usable = sampled_change_costs[(sampled_change_costs > 0) & (sampled_change_costs < FORBIDDEN_COST / 2)]
    unit = (np.quantile(usable, min(rate, 0.75), method="lower") if len(usable) else 1) / _TYPICAL_BRANCH_COST
    return np.rint(np.minimum(costs, unit * _MAX_BRANCH_COST) / unit).astype(np.uint16)


def _allocate_aligned(length: int, dtype: type) -> np.ndarray:
    """A vector store that straddles two cache lines costs double."""
    buffer: np.ndarray = np.empty(length + _CACHE_LINE_BYTES, dtype)
    return buffer[-buffer.ctypes.data % _CACHE_LINE_BYTES // buffer.itemsize :][:length]


@compile_kernel()
def _search_blocks(
    schedule: np.ndarray,
    bits: np.ndarray,
    cost_indices: np.ndarray,
    branches: np.ndarray,
    first_block: int,
    gathered: np.ndarray,
    metrics: np.ndarray,
    decisions: np.ndarray,
    skipped_symbols: np.ndarray,
    symbols: np.ndarray,
) -> bool:
    """Search adjacent blocks, gathered together as their symbols share cache lines. Return whether all have a path."""
    step_count, batch_size = gathered.shape
    block_count = bits.shape[1]
    for step in range(step_count):
        for block in range(batch_size):
            gathered[step, block] = cost_indices[_locate_symbol(schedule, step, first_block + block, block_count)]
    for block in range(batch_size):
        block_bits = bits[:, first_block + block]
        column = gathered[:, block]
        state, searched_count = _run_forward(
            schedule, block_bits, column, branches, metrics, decisions, skipped_symbols
        )
        if state < 0:
            return False
        _trace_back(schedule, block_bits, decisions, skipped_symbols, len(metrics) // 4, state, searched_count, column)
    for step in range(step_count):
        for block in range(batch_size):
            symbols[_locate_symbol(schedule, step, first_block + block, block_count)] = gathered[step, block]
    return True


@compile_subroutine()
def _run_forward(
    schedule: np.ndarray,
    bits: np.ndarray,
    cost_indices: np.ndarray,
    branches: np.ndarray,
    metrics: np.ndarray,
    decisions: np.ndarray,
    skipped_symbols: np.ndarray,
) -> tuple[int, int]:
    """Fill `decisions` and `skipped_symbols`. Return the best final state, or −1, and the number of steps searched.

    `metrics` holds the previous and the next metric of each state, each twice in a row so that a rotation is an offset.
    A skipped step only rotates, so state s is at `previous + (s − rotation) % state_count`.
    """
    state_count = len(metrics) // 4
    mask = state_count - 1
    previous, following = 0, 2 * state_count
    row = rotation = slack = searched_count = 0
    least_metric = np.uint16(0)
    for state in range(2 * state_count):
        metrics[state] = _UNREACHABLE if state & mask else 0
    for step in range(len(schedule)):
        weights = schedule[step, FIRST_WEIGHT:]
        branch = branches[cost_indices[step]]
        if branch[4] >= 4 and slack >= _MIN_SLACK_FOR_SKIPPING:
            skipped_symbols[step] = branch[4] & 3
            rotation += weights[branch[4] & 3]
        else:
            skipped_symbols[step] = _SEARCHED
            decision_offset = searched_count // _DECISIONS_PER_WORD * state_count
            _advance_states(metrics, previous, following, rotation, weights, branch, decisions, decision_offset)
            previous, following = following, previous
            rotation = 0
            searched_count += 1
            slack = min(slack + 1, 2 * _MIN_SLACK_FOR_SKIPPING)
        for _ in range(schedule[step, EMITTED_BITS]):
            least_metric = _shift_states(metrics, previous + (bits[row] - rotation & mask), following, least_metric)
            previous, following = following, previous
            rotation = 0
            row += 1
            slack -= 1
    best = 0
    for candidate in range(state_count):
        if metrics[previous + candidate] < metrics[previous + best]:
            best = candidate
    return (best + rotation & mask if metrics[previous + best] < _UNREACHABLE else -1), searched_count


@compile_subroutine(forceinline=True)
def _advance_states(
    metrics: np.ndarray,
    previous: int,
    following: int,
    rotation: int,
    weights: np.ndarray,
    branch: np.ndarray,
    decisions: np.ndarray,
    decision_offset: int,
) -> None:
    """Add, compare and select. Offsets are unsigned, because a test for negative indices prevents vectorization."""
    mask = len(metrics) // 4 - 1
    size = np.uintp(mask + 1)
    target = np.uintp(following)
    offset = np.uintp(decision_offset)
    source0 = np.uintp(previous + (-rotation - weights[0] & mask))
    source1 = np.uintp(previous + (-rotation - weights[1] & mask))
    source2 = np.uintp(previous + (-rotation - weights[2] & mask))
    source3 = np.uintp(previous + (-rotation - weights[3] & mask))
    cost0, cost1, cost2, cost3 = branch[0], branch[1], branch[2], branch[3]
    for index in range(size):
        low = min(np.uint16(metrics[source0 + index] + cost0), np.uint16(metrics[source1 + index] + cost1))
        high = min(np.uint16(metrics[source2 + index] + cost2), np.uint16(metrics[source3 + index] + cost3))
        best = min(low, high)
        decisions[offset + index] = decisions[offset + index] << 2 | best & 3
        metrics[target + index] = metrics[target + size + index] = best & _METRIC_MASK


@compile_subroutine(forceinline=True)
def _shift_states(metrics: np.ndarray, first_matching: int, following: int, least_metric: np.uint16) -> np.uint16:
    """Keep the states whose low bit is the message's, and shift it out. Return the least metric.

    The previous least metric is subtracted, which keeps the metrics in range without a second pass.
    """
    size = np.uintp(len(metrics) // 4)
    half = size >> np.uintp(1)
    source = np.uintp(first_matching)
    target = np.uintp(following)
    least = _UNREACHABLE
    for index in range(half):
        metric = metrics[source + index + index]
        metric = np.uint16(metric - least_metric) if metric < _UNREACHABLE else _UNREACHABLE
        metrics[target + index] = metrics[target + size + index] = metric
        least = min(least, metric)
    for index in range(half):
        metrics[target + half + index] = metrics[target + size + half + index] = _UNREACHABLE
    return least


@compile_subroutine()
def _trace_back(
    schedule: np.ndarray,
    bits: np.ndarray,
    decisions: np.ndarray,
    skipped_symbols: np.ndarray,
    state_count: int,
    state: int,
    searched_count: int,
    symbols: np.ndarray,
) -> None:
    """Write the symbols of the path that ends in `state`. A word of `decisions` has its latest in the low bits."""
    mask = state_count - 1
    row = len(bits)
    shift = 0
    for step in range(len(schedule) - 1, -1, -1):
        for _ in range(schedule[step, EMITTED_BITS]):
            row -= 1
            state = 2 * state + bits[row] & mask
        symbol = np.int64(skipped_symbols[step])
        if symbol == _SEARCHED:
            searched_count -= 1
            symbol = np.int64(decisions[searched_count // _DECISIONS_PER_WORD * state_count + state]) >> shift & 3
            shift = shift + 2 if searched_count % _DECISIONS_PER_WORD else 0
        symbols[step] = symbol
        state = state - schedule[step, FIRST_WEIGHT + symbol] & mask


@compile_subroutine(forceinline=True)
def _locate_symbol(schedule: np.ndarray, step: int, block: int, block_count: int) -> int:
    rotated = schedule[step, ROTATION] + block
    return schedule[step, RUN_OFFSET] + (rotated - block_count if rotated >= block_count else rotated)

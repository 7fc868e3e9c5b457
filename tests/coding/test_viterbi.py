import itertools

import numpy as np
import pytest

from underpaint.coding.stc import TrellisCode
from underpaint.coding.viterbi import FORBIDDEN_COST, NoPathError, search_symbols


@pytest.mark.parametrize("bit_count", [2, 6, 9])
def test_search_matches_exhaustive_search(bit_count):
    rng = np.random.default_rng(bit_count)
    code = TrellisCode(6, bit_count, 6)
    costs = rng.random((6, 4), np.float32)
    bits = rng.integers(2, size=bit_count, dtype=np.uint8)
    candidates = map(np.array, itertools.product(range(4), repeat=6))
    solutions = [symbols for symbols in candidates if (code.decode_symbols(symbols) == bits).all()]
    symbols = search_symbols(code, bits, np.arange(6, dtype=np.uint16), costs)
    assert (code.decode_symbols(symbols) == bits).all()
    min_cost = min(costs[range(6), solution].sum() for solution in solutions)
    assert costs[range(6), symbols].sum() == pytest.approx(min_cost, rel=0.02)


def generate_problem(symbol_count, rate, height):
    """Ternary costs over several orders of magnitude, for a cover whose symbols are all 0."""
    rng = np.random.default_rng(0)
    code = TrellisCode(symbol_count, int(rate * symbol_count), height)
    costs = np.exp(rng.normal(0, 2, (256, 1)), dtype=np.float32) * np.float32([0, 1, 0, 1])
    costs[:, 2] = FORBIDDEN_COST
    bits = rng.integers(2, size=code.bit_count, dtype=np.uint8)
    return code, bits, rng.integers(256, size=symbol_count, dtype=np.uint16), costs


def test_skipping_costly_symbols_adds_little_distortion():
    code, bits, cost_indices, costs = generate_problem(40_000, 0.1, 9)
    full_cost = costs[cost_indices, search_symbols(code, bits, cost_indices, costs)].sum()
    symbols = search_symbols(code, bits, cost_indices, costs, searched_share=0.3)
    assert (code.decode_symbols(symbols) == bits).all()
    assert costs[cost_indices, symbols].sum() < 1.02 * full_cost


def test_search_succeeds_when_skipping_would_leave_too_few_symbols():
    code, bits, cost_indices, costs = generate_problem(5_000, 0.5, 8)
    symbols = search_symbols(code, bits, cost_indices, costs, searched_share=0.01)
    assert (code.decode_symbols(symbols) == bits).all()


def test_search_raises_if_every_path_is_forbidden():
    code, bits, cost_indices, costs = generate_problem(500, 0.2, 6)
    costs[:, 1:] = FORBIDDEN_COST
    with pytest.raises(NoPathError, match="forbidden"):
        search_symbols(code, bits, cost_indices, costs)

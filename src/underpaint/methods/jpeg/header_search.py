"""Find the cheapest changes of ±1 that give each header byte its value."""

import numpy as np

from underpaint.methods.jpeg.header_cells import CELL_WEIGHTS

_STEPS = np.array([0, 1, -1], np.int16)


def compute_least_costs(increment_costs: np.ndarray, decrement_costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Given bytes × cells costs, return the least cost of adding each of 256 values to each byte, and the decisions."""
    byte_count, cell_count = increment_costs.shape
    least_costs = np.full((256, byte_count), np.inf, np.float32)
    least_costs[0] = 0
    decisions = np.empty((cell_count, 256, byte_count), np.uint8)
    for cell, weight in enumerate(CELL_WEIGHTS[:cell_count].tolist()):
        doubled = np.concatenate([least_costs, least_costs])
        incremented = doubled[256 - weight : 512 - weight] + increment_costs[:, cell]
        decremented = doubled[weight : 256 + weight] + decrement_costs[:, cell]
        changed = np.minimum(incremented, decremented)
        decisions[cell] = (changed < least_costs).view(np.uint8) << (decremented < incremented).view(np.uint8)
        np.minimum(least_costs, changed, out=least_costs)
    return least_costs, decisions


def search_cell_steps(differences: np.ndarray, increment_costs: np.ndarray, decrement_costs: np.ndarray) -> np.ndarray:
    """Return bytes × cells steps of −1, 0 or 1 that add `differences` to the bytes, modulo 256."""
    _, decisions = compute_least_costs(increment_costs, decrement_costs)
    steps = np.empty(increment_costs.shape, np.int16)
    remainders = differences.astype(int)
    for cell in reversed(range(len(decisions))):
        steps[:, cell] = _STEPS[decisions[cell, remainders % 256, np.arange(len(steps))]]
        remainders -= CELL_WEIGHTS[cell] * steps[:, cell]
    return steps

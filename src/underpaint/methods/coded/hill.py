"""HILL (Li, Wang, Huang and Li 2014): a change costs little where all its surroundings are busy."""

import numpy as np

MARGIN = 9  # rows that a cost depends on, above and below


def costs(pixels: np.ndarray, rows: slice) -> np.ndarray:
    """ρ = mean₁₅ₓ₁₅(1 / mean₃ₓ₃|KB ∗ x|) of these rows, for each channel by itself."""
    at = np.pad(np.arange(len(pixels)), MARGIN, "symmetric")[rows.start : rows.stop + 2 * MARGIN]
    x = np.pad(pixels[at], [(0, 0), (MARGIN, MARGIN), (0, 0)], "symmetric").astype(np.int16)
    x = x[:-2] + x[2:] - 2 * x[1:-1]
    x = np.abs(x[:, :-2] + x[:, 2:] - 2 * x[:, 1:-1])
    # Where nothing moves the paper's cost is infinite. It is merely huge here, so that a flat cover still works.
    weak = np.float32(9 / 225) / (sum_windows(x, 3, 1) + np.float32(1e-3))
    return sum_windows(sum_windows(weak, 3, 1), 5, 3)


def sum_windows(x: np.ndarray, taps: int, spacing: int) -> np.ndarray:
    for _ in range(2):
        length = len(x) - (taps - 1) * spacing
        total = x[:length] + x[spacing : spacing + length]
        for tap in range(2, taps):
            total += x[tap * spacing : tap * spacing + length]
        x = total.swapaxes(0, 1)
    return x
